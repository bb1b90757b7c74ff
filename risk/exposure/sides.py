"""For results against a benchmark: the portfolio's and the benchmark's own figures beside the active."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Self

import pandas as pd

from risk.core.errors import InputError
from risk.pricing import ActivePricer, BookPricer


def relative_pricer(pricer: BookPricer) -> ActivePricer:
    """The pricer as an `ActivePricer`, or an `InputError` if it has no benchmark."""
    if not isinstance(pricer, ActivePricer):
        raise InputError("This result is not against a benchmark.", "benchmark", purpose="To give one")
    return pricer


class WithSides:
    """A mixin for a dataclass whose figures all come from its `pricer`, which may have a benchmark."""

    pricer: BookPricer

    @property
    def is_relative(self) -> bool:
        """Whether the figures are the book's less a benchmark's."""
        return isinstance(self.pricer, ActivePricer) and self.pricer.side == "active"

    @cached_property
    def portfolio(self) -> Self:
        """Against a benchmark: the same result for the book alone, with the same ids."""
        return replace(self, pricer=relative_pricer(self.pricer).portfolio)  # type: ignore[type-var]

    @cached_property
    def benchmark(self) -> Self:
        """Against a benchmark: the same result for the benchmark alone, scaled to the book's net assets."""
        return replace(self, pricer=relative_pricer(self.pricer).benchmark)  # type: ignore[type-var]

    def _side_by_side(self, figures: Callable[[Self], pd.Series], absent: float = 0.0) -> pd.DataFrame:
        sides = {"portfolio": self.portfolio, "benchmark": self.benchmark, "active": self}
        return pd.concat({name: figures(side) for name, side in sides.items()}, axis=1).fillna(absent)
