"""What every result can do: a summary table, a chart, and a display for terminals and notebooks."""

import html
from abc import ABC, abstractmethod
from datetime import date
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from risk.core.json_values import json_ready
from risk.core.provenance import Provenance

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


def format_figure(value: object) -> str:
    """Format a table cell: counts and amounts from 1,000 whole, others to four digits, NaN as a dash."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return "-"
    if isinstance(value, pd.Timestamp):
        return str(value.date())
    if isinstance(value, bool) or not isinstance(value, Real):
        return str(value)
    number = float(value)
    if isinstance(value, Integral) or abs(number) >= 1000:
        return f"{number:,.0f}"
    return np.format_float_positional(round(number, 6) + 0.0, 4, fractional=False, trim="-")


class Result(ABC):
    """Base of results. Subclasses are `@dataclass(frozen=True, repr=False, eq=False)`."""

    provenance: Provenance
    _json_fields: ClassVar[tuple[str, ...]] = ()
    """The attributes that `to_dict` adds under their own names."""

    @abstractmethod
    def summary(self) -> pd.DataFrame:
        """The main figures, unrounded."""

    @abstractmethod
    def plot(self) -> "Figure":
        """The main chart, returned and never shown."""

    @property
    def as_of(self) -> date | None:
        """The date of the figures."""
        return self.provenance.as_of

    @property
    def currency(self) -> str | None:
        """The currency of the amounts."""
        return self.provenance.currency

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON values: its provenance, its summary and its main figures, unrounded."""
        figures = {name: getattr(self, name) for name in self._json_fields}
        return json_ready({**figures, **self.provenance.to_dict(), "summary": self.summary(), **figures})

    def __repr__(self) -> str:
        table = self.summary().map(format_figure).to_string(max_rows=80)
        return "\n".join([table, *self.provenance.lines()])

    def _repr_html_(self) -> str:
        lines = "<br>".join(map(html.escape, self.provenance.lines()))
        table = self.summary().map(format_figure).to_html(max_rows=80)
        return f'<div class="tex2jax_ignore mathjax_ignore">{table}<p><small>{lines}</small></p></div>'
