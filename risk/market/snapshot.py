"""The market on one day, as arrays: all that pricing needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from risk.core.arrays import Floats
from risk.core.read_only import ReadOnlyDict
from risk.market.curve import Curve
from risk.market.fixings import Fixings
from risk.market.moves.arithmetic import difference, interpolated
from risk.market.price_indices import ReferenceIndex
from risk.market.risk_factors import RATES, RiskFactor
from risk.market.volatility.sources import Volatilities


@lru_cache(maxsize=4096)
def _rate_label(name: str, tenor: str, several: bool) -> str:
    return RiskFactor.of_column(name, tenor, several).label


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The market on one day.

    Attributes
    ----------
    day : int
        The date, as a day number.
    known : int
        The last day whose data may be used. It is earlier than `day` once the snapshot has been rolled.
    currency : str
        The reporting currency.
    curves : mapping of Curve by name
        Those that have quotes on the date.
    levels : mapping of float by label
        Of the other drivers. An FX level is units of `currency` for one of the other.
    fixings : mapping of Fixings by curve name
        The past of each curve's index, for every curve of the market.
    volatilities : Volatilities
        Those of options on each curve, from a surface or else by default.
    mortgage_rates : DataFrame or None
        The market's whole history of them, in percent. Only dates up to `known` may be used.
    cpi : mapping of ReferenceIndex by name
        The market's whole histories of price indices. `IndexPath` reads what was published by `known`.
    """

    day: int
    known: int
    currency: str
    curves: Mapping[str, Curve]
    levels: Mapping[str, float]
    fixings: Mapping[str, Fixings]
    volatilities: Volatilities = field(default_factory=Volatilities)
    mortgage_rates: pd.DataFrame | None = None
    cpi: Mapping[str, ReferenceIndex] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # A copy with rolled or shortened curves must link each term index to its own overnight curve.
        curves = dict(self.curves)
        for name, curve in self.curves.items():
            linked = curve.discount_curve
            if linked and curves.get(linked.name) is not linked:
                curves[name] = replace(curve, discount_curve=curves.get(linked.name))
        object.__setattr__(self, "curves", ReadOnlyDict(curves))
        if self.volatilities.levels is not self.levels:
            object.__setattr__(self, "volatilities", replace(self.volatilities, levels=self.levels))

    def curve_drivers(self, name: str) -> list[str]:
        """The labels of a curve's quotes."""
        several = len(self.fixings) > 1
        return [_rate_label(name, tenor, several) for tenor in self.curves[name].tenors]

    @property
    def drivers(self) -> list[str]:
        """The label of every quote and level."""
        return list(self._drivers)

    @cached_property
    def _drivers(self) -> list[str]:
        return [label for name in self.curves for label in self.curve_drivers(name)] + list(self.levels)

    def atm_volatility(self, curve: str, expiry: Floats, tenor: Floats) -> Floats:
        """At-the-money normal volatilities in bp a year, for expiries and tenors in years that broadcast.

        They come from the surface of the curve's currency, else from a series that is named after that
        currency, else from the curve's realised volatility. They are NaN if its history is too short.
        """
        return self.volatilities.at(curve, expiry, tenor)

    def volatility_source(self, curve: str) -> str:
        """Where `atm_volatility` comes from, in words that fit after "from"."""
        return self.volatilities.source(curve)

    def rolled(self, day: int) -> "Snapshot":
        """The same quotes and levels on a later day."""
        return replace(
            self, day=day, curves={name: replace(curve, day=day) for name, curve in self.curves.items()}
        )

    def move(self, start: "Snapshot", end: "Snapshot", drivers: Sequence[str]) -> Floats:
        """The move of this snapshot's `drivers` from `start` to `end`, in bp or percent; NaN if unknown.

        A tenor that is not quoted on both dates takes the move interpolated from those that are, or
        that of the nearest one beyond their ends.
        """
        moves: dict[str, float] = {}
        for name, curve in self.curves.items():
            before, after = start.curves.get(name), end.curves.get(name)
            if before and after:
                later = dict(zip(after.tenors, after.quotes, strict=True))
                change = difference(
                    before.quotes, np.array([later.get(t, np.nan) for t in before.tenors]), RATES
                )
                if not curve.tenors == before.tenors == after.tenors:
                    change = interpolated(change[None], before.years, curve.years)[0]
                moves.update(zip(self.curve_drivers(name), change, strict=True))
        for label in drivers:
            if label in start.levels and label in end.levels:
                moves[label] = difference(
                    start.levels[label], end.levels[label], RiskFactor.parse(label).kind
                )
        return np.array([moves.get(label, np.nan) for label in drivers])
