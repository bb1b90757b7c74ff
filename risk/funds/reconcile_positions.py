"""Compares the figures that a file publishes for each position with ours, and marks large differences."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Mask
from risk.pricing import BookPricer, Comparable

UNITS = {"price": "per 100", "value": "money", "yield": "percent", "duration": "years"}
"""The unit of each kind of figure."""

_EFFECTIVE = "Effective duration"
_WORST = "Modified duration to worst"
_MATURITY = "Modified duration to maturity"
_MACAULAY, _SPREAD = "Macaulay duration", "Spread duration"
# What each header may mean, with the usual meaning first.
_YIELDS = {
    "ytw": ("Yield to worst",),
    "ytm": ("Yield to maturity",),
    "real_yield": ("Yield to maturity",),
    "yield": ("Yield to worst", "Yield to maturity", "Current yield"),
}
_DURATIONS = {
    "real_duration": (_WORST, _EFFECTIVE),
    "effective_duration": (_EFFECTIVE,),
    "duration": (_EFFECTIVE, _WORST, _MATURITY, _MACAULAY),
    "duration_to_worst": (_WORST,),
    "modified_duration": (_WORST, _MATURITY),
    "duration_to_maturity": (_MATURITY,),
    "macaulay_duration": (_MACAULAY,),
    "spread_duration": (_SPREAD,),
}
# A difference is large beyond both an amount and a share of the published figure. Two vendors' models of
# a call or of prepayment differ by much more than their arithmetic on fixed payments does.
_YEARS, _YEARS_WITH_OPTIONS = (0.75, 0.2), (2.0, 0.35)
_PERCENT, _PERCENT_WITH_OPTIONS = (0.5, 0.1), (1.25, 0.2)
_OF_PRICE = 0.03  # for a price or a value
_LEAST_OF_PRICE = 0.005  # a yield's difference must be worth this much, since near maturity a cent is many bp
_OF_NOTIONAL, _OF_BOOK = 0.03, 0.001  # for a derivative's value
_LEAST_INFLATION = 0.75  # percent: linkers' yields that are this far above ours must include inflation
_DISTRESSED_YIELD = 25  # percent
_SAME = 0.03  # a figure that was our input is taken to be reproduced if it is this close


@dataclass(frozen=True)
class _Pair:
    """A column of the file (`theirs`), and the `readings`: each figure of ours that its header may mean."""

    kind: str
    header: str
    theirs: Floats
    readings: dict[str, Floats]

    @property
    def title(self) -> str:
        """The reading that fits the whole column best. The first is kept unless another is clearly better.

        One reading serves all rows, since a position that could choose its own would hide its errors.
        """
        gaps = {title: pd.Series(np.abs(ours - self.theirs)) for title, ours in self.readings.items()}
        misfit = pd.Series({title: gap.clip(upper=gap.quantile(0.9)).mean() for title, gap in gaps.items()})
        usual = next(iter(self.readings))
        return str(misfit.idxmin()) if misfit.min() < 0.8 * misfit[usual] else usual

    @property
    def least_gap(self) -> Floats:
        """How far the file's figure lies outside the range of the readings."""
        ours = np.array(list(self.readings.values()))
        return np.maximum(np.fmax(np.fmin.reduce(ours) - self.theirs, self.theirs - np.fmax.reduce(ours)), 0)


class PositionComparison:
    """The comparison: `table` has a row for each position and figure, and `notes` say how columns were read.

    Only `current` positions are compared: those whose figures have the pricer's date.
    """

    def __init__(self, pricer: BookPricer, current: Mask) -> None:
        self._pricer, self._own, self._current = pricer, Comparable(pricer), current
        self._size = np.abs(self._own.worth)
        self.notes: list[str] = []
        parts = [*self._prices(), *self._values(), *self._yields(), *self._durations()]
        empty = self._rows(_Pair("price", "", self._size * np.nan, {"": self._size}), 0.0, False, False)
        table = pd.concat([part for part in parts if len(part)] or [empty])
        table = table.sort_values("effect", key=abs, ascending=False, kind="stable")
        self.table = table.sort_values("large", ascending=False, kind="stable")

    def _rows(
        self, pair: _Pair, per_unit: Floats | float, large: Mask | bool, fitted: Mask | bool
    ) -> pd.DataFrame:
        """The rows for one column. `per_unit` turns a difference into money. `fitted` marks our inputs."""
        title = pair.title
        ours = pair.readings[title]
        table = pd.DataFrame(
            {
                "figure": title,
                "column": pair.header,
                "unit": UNITS[pair.kind],
                "published": pair.theirs,
                "ours": ours,
                "difference": ours - pair.theirs,
                "effect": (ours - pair.theirs) * per_unit,
                "value": self._own.worth,
                "calibrated": fitted & ~np.asarray(large),
                "large": large,
            },
            self._pricer.ids,
        )
        return table[np.isfinite(ours - pair.theirs) & self._current & ~self._pricer.positions.matured]

    def _prices(self) -> Iterator[pd.DataFrame]:
        if found := self._own.published.get("price"):
            held = self._pricer.positions
            pair = _Pair("price", *found, {"Clean price": held.clean_price})
            large = pair.least_gap > _OF_PRICE * pair.theirs
            yield self._rows(pair, held.size * self._own.fx / 100, large, ~np.isnan(held.quoted_price))

    def _values(self) -> Iterator[pd.DataFrame]:
        if not (found := self._own.published.get("value")):
            return
        own, held, (header, theirs) = self._own, self._pricer.positions, found
        readings = {"Clean value": own.clean_worth, "Value with accrued interest": own.worth}
        pair = _Pair("value", header, np.where(own.is_derivative, np.nan, theirs), readings)
        # A filing has no prices but those that its values give.
        stated = own.published.get("price", ("", np.nan))[1]
        from_value = ~np.isnan(held.quoted_price) & (np.isnan(stated) | bool(self._pricer.book.filing))
        large = pair.least_gap > _OF_PRICE * np.abs(theirs) + 1e-6 * self._size.sum() + 1
        yield self._rows(pair, 1.0, large, from_value | own.is_proxy | held.is_cash)

        notional = np.abs(held.size) * own.fx
        # Some files put a derivative's notional, or the value of one leg, in this column.
        is_value = own.is_derivative & ~(np.abs(theirs) > 0.7 * notional)
        pair = _Pair("value", header, np.where(is_value, theirs, np.nan), {"Derivatives' value": own.worth})
        large = pair.least_gap > np.fmax(_OF_NOTIONAL * notional, _OF_BOOK * self._size.sum())
        yield self._rows(pair, 1.0, large, pair.least_gap < 1e-3 * np.abs(theirs))

    def _yields(self) -> Iterator[pd.DataFrame]:
        own = self._own
        for name, titles in _YIELDS.items():
            if name not in own.published:
                continue
            header, theirs = own.published[name]
            pair = _in_percent(_Pair("yield", header, theirs, {title: own.yields[title] for title in titles}))
            pair = self._of_linkers(pair) if name != "real_yield" else pair
            years = np.abs(own.durations[_WORST])
            large = self._beyond(pair, _PERCENT, _PERCENT_WITH_OPTIONS)
            large &= (pair.least_gap * years / 100 > _LEAST_OF_PRICE) & ~self._distressed()
            fitted = own.end_was_implied & (name == "ytw") & (pair.least_gap < _SAME)
            yield self._rows(pair, self._size * years / 100, large, fitted)

    def _of_linkers(self, pair: _Pair) -> _Pair:
        """Our yield of a linker is real. Many publishers add the inflation that they expect."""
        linker = self._own.is_linker
        excess = pd.Series((pair.theirs - self._own.yields["Yield to maturity"])[linker]).dropna()
        if not len(excess) or not (excess.median() > _LEAST_INFLATION or "real_yield" in self._own.published):
            return pair
        self.notes.append(f"Linkers are not compared on {pair.header}, which seems to include inflation.")
        return replace(pair, theirs=np.where(linker, np.nan, pair.theirs))

    def _durations(self) -> Iterator[pd.DataFrame]:
        own, seen = self._own, np.zeros(len(self._size), dtype=bool)
        real = ~np.isnan(own.published.get("real_duration", ("", self._size * np.nan))[1]) & own.is_linker
        for name, titles in _DURATIONS.items():
            if name not in own.published:
                continue
            header, theirs = own.published[name]
            effective = own.durations[_EFFECTIVE]
            if name == "duration" and "modified_duration" in own.published:
                titles = (_EFFECTIVE, _MACAULAY)
            # Some files give a short position a negative duration.
            theirs = np.where((own.worth < 0) & (effective > 0), np.abs(theirs), theirs)
            # A file with a real duration scales down a linker's other durations, so those are not compared.
            theirs = np.where(real & (name != "real_duration"), np.nan, theirs)
            # A floater or a proxy has no yield to take a duration from. Its effective one stands in, unless
            # a better column has already been set beside that.
            stand_in = np.where(seen | (name == "spread_duration"), np.nan, effective)
            readings = {t: np.where(np.isnan(own.durations[t]), stand_in, own.durations[t]) for t in titles}
            pair = _Pair("duration", header, theirs, readings)
            seen |= ~np.isnan(theirs)
            large = self._beyond(pair, _YEARS, _YEARS_WITH_OPTIONS) & ~self._distressed()
            fitted = (own.is_proxy | own.end_was_implied) & (pair.least_gap < _SAME * (np.abs(theirs) + 1))
            yield self._rows(pair, own.worth / 100, large, fitted)

    def _beyond(self, pair: _Pair, plain: tuple[float, float], with_options: tuple[float, float]) -> Mask:
        fixed, modelled = (
            np.fmax(least, share * np.abs(pair.theirs)) for least, share in (plain, with_options)
        )
        return pair.least_gap > np.where(self._own.has_options, modelled, fixed)

    def _distressed(self) -> Mask:
        """Publishers cap or blank the figures of bonds that trade on their recovery."""
        return self._own.yields["Yield to maturity"] > _DISTRESSED_YIELD


def _in_percent(pair: _Pair) -> _Pair:
    """The column in percent. It is in decimals or in bp if it is typically a hundred times off ours."""
    ours = next(iter(pair.readings.values()))
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = pd.Series(np.abs(ours / pair.theirs)).dropna()
    typical = ratios.median() if len(ratios) else 1
    if 30 < typical < 300:
        return replace(pair, theirs=pair.theirs * 100)
    return replace(pair, theirs=pair.theirs * 0.01) if 1 / 300 < typical < 1 / 30 else pair
