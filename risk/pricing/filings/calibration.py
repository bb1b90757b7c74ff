"""Calibrates a filing's derivatives and linkers to their filed values, on the filing's own date.

One term of each position is solved for, such as a swap's margin. It absorbs whatever the filing or the market
does not show.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.dates.days import add_months
from risk.market.market import Market
from risk.market.risk_factors import BASIS
from risk.market.snapshot import Snapshot
from risk.pricing.columns import numbers_in, with_cells
from risk.pricing.filings.cells import VALUE, is_type, with_many, written_dates
from risk.pricing.filings.missing_curves import dollar_rate
from risk.pricing.mapping import ResolvedBook
from risk.pricing.problems import positions
from risk.pricing.valuation import Valuation

_WIDEST_MARGIN = 200.0  # bp
# Bp: the largest that is usual on a stand-in curve, and on the swap's own curve.
_USUAL_MARGINS = (150.0, 25.0)
_LONGEST_SWAP = 50  # years
_WIDEST_STRIKE, _WIDEST_INFLATION = 1.0, 15.0  # percent
_VOLATILITIES = (30.0, 400.0)  # bp
_FARTHEST_LEG = 0.25  # of its amount: a year of a high-yielding currency's interest
_INDEXED = 0.04  # a price within this share of the curve's means that the filed balance includes inflation
_HALVINGS = 18

Valuer = Callable[[Floats], Floats]


class Calibration:
    """Rewrites a filing's table, whose mapping on its own date is `mapped`."""

    def __init__(self, frame: pd.DataFrame, mapped: ResolvedBook, then: Market) -> None:
        self.frame, self.mapped, self.snapshot = frame, mapped, then.snapshot()
        self.marks = numbers_in(frame, VALUE)[mapped.terms.row] * dollar_rate(then)
        self._missed = 0

    def run(self) -> tuple[pd.DataFrame, list[str]]:
        """The calibrated table, and notes."""
        terms = self.mapped.terms
        swaps, options = self._of("swap") & ~np.isnan(terms.coupon), self._of("swaption")
        off_curve = terms.loadings(BASIS).held
        later = self._later_starts(swaps & ~terms.start.given, np.where(off_curve, *_USUAL_MARGINS))
        # A margin stands for the swap spread, the index's basis and whatever has accrued.
        self._linear(swaps, "margin", np.zeros(len(terms)), _WIDEST_MARGIN)
        self._linear(self._of("inflation_swap"), "coupon", terms.coupon, _WIDEST_INFLATION)
        leg = terms.other_notional
        self._linear(self._of("fx_forward"), "other_notional", leg, _FARTHEST_LEG * np.abs(leg))
        # Off its own curve an option's moneyness is wrong by the swap spread, which no volatility can mend.
        self._bisect(
            options & off_curve, "coupon", terms.coupon - _WIDEST_STRIKE, terms.coupon + _WIDEST_STRIKE
        )
        self._bisect(options & ~off_curve, "vol", *(np.full(len(terms), vol) for vol in _VOLATILITIES))
        self._index_ratios(self._of("linker") & ~np.isnan(terms.price))
        notes = []
        if (swaps & ~terms.start.given).any():
            notes.append(
                f"A filing gives no start dates. Swaps are taken to be running, apart from {later:,} "
                "whose values show a later start. Any other that starts later has too long a duration."
            )
        if self._missed:
            notes.append(
                f"No believable terms give the filed value of {positions(self._missed)} in derivatives, "
                "which are valued from the market."
            )
        return self.frame, notes

    def _of(self, name: str) -> Mask:
        """The positions of a type that have a filed value."""
        return is_type(self.frame, name)[self.mapped.terms.row] & ~np.isnan(self.marks)

    def _valuer(self, rows: Mask, name: str) -> Valuer:
        """Make a function from values of one term to the positions' model values less their filed values."""
        part = self.mapped.select(rows)
        return lambda values: _values(part, self.snapshot, **{name: values}) - self.marks[rows]

    def _linear(self, rows: Mask, name: str, start: Floats, widest: Floats | float) -> None:
        """Solve for a term by Newton steps, and reject a result more than `widest` from `start`.

        One step is exact for a linear term. An inflation swap's rate compounds, so it takes three.
        """
        if not rows.any():
            return
        gaps, reach = self._valuer(rows, name), np.broadcast_to(widest, len(rows))[rows]
        found, step = start[rows], reach / 1000
        for _ in range(3 if name == "coupon" else 1):
            here = gaps(found)
            slope = (gaps(found + step) - here) / step
            found = found - np.divide(here, slope, out=np.zeros(len(here)), where=slope != 0)
            found = np.clip(found, start[rows] - 2 * reach, start[rows] + 2 * reach)
        self._write(rows, name, np.where(np.abs(found - start[rows]) <= reach, found, np.nan))

    def _later_starts(self, rows: Mask, usual: Floats) -> int:
        """Give a forward start to each swap that would need more than the `usual` margin if it were running.

        The candidates are whole years before maturity. The earliest that needs no more than the usual margin
        is chosen, or else the one that needs the least. Returns the number of swaps that were changed.
        """
        if not len(places := np.flatnonzero(rows)):
            return 0
        doubtful = places[np.abs(self._margins(self.mapped.select(places), places)) > usual[places]]
        maturity = self.mapped.terms.maturity.day[doubtful]
        years = np.arange(_LONGEST_SWAP, 0, -1)
        starts = add_months(np.repeat(maturity, len(years)), np.tile(-12 * years, len(maturity)))
        ahead = starts > self.snapshot.day
        owners, starts = np.repeat(doubtful, len(years))[ahead], starts[ahead]
        if not len(owners):
            return 0
        margins = np.abs(self._margins(_starting(self.mapped.select(owners), slice(None), starts), owners))
        best = pd.Series(np.fmax(margins, usual[owners])).groupby(owners).idxmin().to_numpy()
        best = best[margins[best] <= _WIDEST_MARGIN]
        self.mapped = _starting(self.mapped, owners[best], starts[best])
        written = pd.Series(written_dates(starts[best]), self.mapped.terms.row[owners[best]])
        cells = written.reindex(range(len(self.frame)))
        self.frame = with_cells(self.frame, "start", cells.notna().to_numpy(), cells.array)
        return len(best)

    def _margins(self, swaps: ResolvedBook, places: Ints) -> Floats:
        """The margins in bp that give some swaps the filed values at `places`."""
        flat, wider = (_values(swaps, self.snapshot, margin=np.full(len(swaps), bp)) for bp in (0.0, 1.0))
        gaps = self.marks[places] - flat
        return np.divide(gaps, wider - flat, out=np.zeros(len(gaps)), where=wider != flat)

    def _bisect(self, rows: Mask, name: str, low: Floats, high: Floats) -> None:
        if not rows.any():
            return
        gaps, low, high = self._valuer(rows, name), low[rows], high[rows]
        below = gaps(low) < 0
        bracketed = below != (gaps(high) < 0)
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            same = (gaps(middle) < 0) == below
            low, high = np.where(same, middle, low), np.where(same, high, middle)
        self._write(rows, name, np.where(bracketed, (low + high) / 2, np.nan))

    def _index_ratios(self, rows: Mask) -> None:
        """Infer the index ratio of each linker whose filed price includes inflation.

        Some filers put the inflation in the balance, and others in the price. A price well above that of the
        real curve shows the second kind, and the ratio of the two prices is the index ratio.
        """
        if not rows.any():
            return
        part = self.mapped.select(rows)
        on_curve = part.terms.replace(price=np.full(len(part), np.nan), spread=np.zeros(len(part)))
        ratios = part.terms.price / Valuation(replace(part, terms=on_curve), self.snapshot).clean_price
        ratios = self._by_row(rows, np.where((ratios > 1 + _INDEXED) & (ratios < 20), ratios, np.nan))
        prices = numbers_in(self.frame, "price") / ratios
        self.frame = with_many(self.frame, ~np.isnan(ratios), index_ratio=ratios, price=prices)

    def _by_row(self, rows: Mask, values: Floats) -> Floats:
        cells = np.full(len(self.frame), np.nan)
        cells[self.mapped.terms.row[rows]] = values
        return cells

    def _write(self, rows: Mask, name: str, values: Floats) -> None:
        self._missed += int(np.isnan(values).sum())
        cells = self._by_row(rows, values)
        self.frame = with_cells(self.frame, name, ~np.isnan(cells), cells)


def _values(book: ResolvedBook, snapshot: Snapshot, **terms: Floats) -> Floats:
    return Valuation(replace(book, terms=book.terms.replace(**terms)), snapshot).values


def _starting(book: ResolvedBook, rows: Ints | slice, days: Ints) -> ResolvedBook:
    return replace(book, terms=book.terms.updated([(np.arange(len(book))[rows], {"start": days})]))
