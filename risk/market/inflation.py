"""A price index as known on one date: its published levels, and elsewhere the inflation that curves imply."""

from dataclasses import dataclass

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.dates.days import NO_DAY, to_days
from risk.market.price_indices import PriceIndex, ReferenceIndex
from risk.market.snapshot import Snapshot
from risk.market.tenors import tenor_years


@dataclass(frozen=True)
class IndexPath:
    """A reference index through time, from no data after the snapshot's `known` day.

    Outside its published history, the index grows each day at that day's breakeven rate. So the growth over
    two periods in turn is the growth over the whole, whichever day it is seen from, and daily P&L adds up.

    Attributes
    ----------
    snapshot : Snapshot
        The market.
    index : PriceIndex or None
        None in a currency whose index is not known.
    curve : str
        A real curve, or one of inflation swaps.
    nominal : str
        The nominal curve beside a real one. Without it the index does not grow.
    """

    snapshot: Snapshot
    index: PriceIndex | None
    curve: str
    nominal: str

    @property
    def history(self) -> ReferenceIndex | None:
        """The market's history of the index, if it has one."""
        return self.snapshot.cpi.get(self.index.name) if self.index else None

    @property
    def known_through(self) -> int:
        """The last day whose level is published, or `NO_DAY`."""
        through = self.history.known_through(self.snapshot.known) if self.history else NO_DAY
        return through if self.history and through >= self.history.first else NO_DAY

    def published(self, days: Ints) -> Floats:
        """Each day's level, and NaN where it is not published."""
        return self.history.on(days, self.snapshot.known) if self.history else np.full(len(days), np.nan)

    def levels(self, days: Ints) -> Floats:
        """Each day's level, published or implied. NaN throughout if nothing is published."""
        nearest = self._nearest(days)
        return self.published(nearest) * self._implied(nearest, days)

    def growth(self, start: Ints, end: Ints) -> Floats:
        """The level on each `end` over that on its `start`."""
        if self.known_through == NO_DAY:
            return self._implied(start, end)
        return self.levels(end) / self.levels(start)

    def _nearest(self, days: Ints) -> Ints:
        through = self.known_through
        return np.clip(days, self.history.first, through) if self.history and through != NO_DAY else days

    def _implied(self, start: Ints, end: Ints) -> Floats:
        moving, growth = start != end, np.ones(len(start))
        if moving.any():
            start, end = start[moving], end[moving]
            first, last = min(start.min(), end.min()), max(start.max(), end.max())
            rates = self._breakevens(np.minimum(np.arange(first, last), self.snapshot.known))
            logs = np.append(0, np.cumsum(rates)) / 365
            growth[moving] = np.exp(logs[end - first] - logs[start - first])
        return growth

    def _breakevens(self, days: Ints) -> Floats:
        """Each day's continuous breakeven rate, at the shortest tenor that the curve quoted on that day."""
        years, quotes, row = self._quotes(self.curve, days)
        shortest = np.isnan(quotes).argmin(axis=1)
        own = quotes[np.arange(len(quotes)), shortest][row]
        if self.snapshot.curves[self.curve].kind == "inflation":
            return np.log1p(own)
        if not self.nominal:
            return np.zeros(len(days))
        tenor, (years, quotes, row) = years[shortest][row], self._quotes(self.nominal, days)
        # Interpolate the nominal yield between the nearest quoted tenors on either side. Where one side has
        # none, both picks are the nearest tenor, so the curve is flat there.
        gap = np.where(np.isnan(quotes[row]), np.nan, years - tenor[:, None])
        distance = np.nan_to_num(np.abs(gap), nan=np.inf)
        below, above = ((distance + 1e3 * wrong_side).argmin(axis=1) for wrong_side in (gap > 0, gap < 0))
        share = (tenor - years[below]) / np.where(above == below, np.inf, years[above] - years[below])
        nominal = quotes[row, below] + share * (quotes[row, above] - quotes[row, below])
        return self._continuous(self.nominal, nominal) - self._continuous(self.curve, own)

    def _quotes(self, name: str, days: Ints) -> tuple[Floats, Floats, Ints]:
        """A curve's tenors in years, some rows of its quotes as decimals, and the latest row on each day."""
        table = self.snapshot.fixings[name].yields
        quotes = table.to_numpy()
        quoted = np.flatnonzero(~np.isnan(quotes).all(axis=1))
        latest = np.maximum(to_days(table.index)[quoted].searchsorted(days, side="right") - 1, 0)
        rows, row = np.unique(latest, return_inverse=True)
        return np.array(tenor_years(table.columns)), quotes[quoted[rows]] / 100, row

    def _continuous(self, name: str, rates: Floats) -> Floats:
        past, curve = self.snapshot.fixings[name], self.snapshot.curves.get(name)
        if past.quote == "zero":
            return rates
        if past.quote == "swap":
            return np.log1p(rates * 365 / past.index.days_a_year)
        times = curve.coupons_per_year if curve else 2
        return times * np.log1p(rates / times)
