"""The moves from quote to quote in a table, and what they are judged against.

A move is compared with the series' usual move, with fixed thresholds for its kind, and on a curve with the
moves of the neighbouring tenors. Nothing at a row uses a later row.
"""

from contextlib import suppress
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints
from risk.core.errors import InputError
from risk.market.moves.arithmetic import latest_marked, mean_of_known
from risk.market.moves.spacing import weekday_numbers
from risk.market.risk_factors import EQUITY, FIXING, FX, RATES, SPREAD, VOL, Kind
from risk.market.series import currency_pair
from risk.market.tenors import tenor_years


class Thresholds(NamedTuple):
    """Sizes of a day's move: in bp or, if `logarithmic`, in 100 times the change of the logarithm.

    `typical` stands in for the usual move until a series has a history. A move that is soon reversed is a
    question from `spike`, if it is also `spike_size` times the usual one. Any move is a question from `jump`,
    unless other series moved with it or later quotes confirm it. From `extreme` it is a question even then.
    """

    logarithmic: bool
    typical: float
    spike: float
    jump: float
    extreme: float
    spike_size: float = 12


_FIVEFOLD = 100 * np.log(5)
THRESHOLDS = {
    RATES: Thresholds(False, 5, 30, 160, 160),
    FIXING: Thresholds(False, 5, 90, 300, 1000),  # SOFR rose by 282 bp on 2019-09-17
    SPREAD: Thresholds(False, 5, 25, 60, 300),
    EQUITY: Thresholds(True, 2, 15, _FIVEFOLD, _FIVEFOLD),
    FX: Thresholds(True, 0.6, 4, 55, 55),  # the lira lost 52 in logarithms on 2001-02-22
    VOL: Thresholds(True, 3, 20, 35, 110),
}
"""A new kind of risk factor needs a row here, measured on its histories. It has no default."""
NARROW_CURVE = THRESHOLDS[RATES]._replace(jump=90, extreme=90, spike_size=6)  # no neighbours to judge by
_BILLS = THRESHOLDS[RATES]._replace(spike=90, jump=250, extreme=250)
_MAJOR_FX = THRESHOLDS[FX]._replace(jump=7.5, extreme=22)
_CURRENCIES = dict.fromkeys(("USD", "EUR", "JPY", "GBP", "CAD", "AUD", "NZD", "SEK", "NOK", "DKK"), _MAJOR_FX)
_CURRENCIES["CHF"] = _MAJOR_FX._replace(jump=22)  # it rose by a fifth when its cap went, on 2015-01-15

_FEWEST = 10  # moves that can set the usual size
_LEAST_EXCESS = 20  # bp: no smaller move beyond the neighbours' is looked at
_WIDEST = 4  # neighbouring tenors that may have slipped together
_LONGEST_BLANK = 5  # rows; a tenor that returns after more cannot be compared with the others


class LoneMove(NamedTuple):
    """A move that lies `excess` bp outside those of the two columns `beside` it.

    `at_end` says that both are on one side, and `bill` that the tenors that moved include one under a year.
    """

    excess: float
    beside: tuple[int, int]
    at_end: bool
    bill: bool


class Steps:
    """The moves in a date x series table.

    For each of its `values`, `earlier` is the series' previous quote, `before` is that quote's row, and
    `moves` is the move from it, in the units of `Thresholds`.
    """

    def __init__(self, table: pd.DataFrame, kind: Kind) -> None:
        self.table, self.kind, self.thresholds = table, kind, THRESHOLDS[kind]
        self.values, self.earlier = table.to_numpy(), table.ffill().shift().to_numpy()
        self.before = np.full_like(self.values, -1, dtype=np.int32)
        self.before[1:] = latest_marked(~np.isnan(self.values[:-1]))
        self._weekdays = weekday_numbers(table.index)
        if self.thresholds.logarithmic:
            self.moves = np.log(self.values / self.earlier) * 100
        else:
            self.moves = (self.values - self.earlier) * kind.per_level

    @cached_property
    def years(self) -> Floats:
        """The maturities of a curve's columns."""
        return np.array(tenor_years(self.table.columns))

    def thresholds_at(self, row: int, column: int) -> Thresholds:
        """The kind's thresholds, or those of a bill, a curve of few tenors or a major currency."""
        if self.kind == RATES and self.years[column] < 1:
            return _BILLS
        if self.kind == RATES and (~np.isnan(self.moves[row])).sum() < 3:
            return NARROW_CURVE
        if self.kind == FX:
            currencies: tuple[str, ...] = (self.table.columns[column],)
            with suppress(InputError):  # a market's columns are currencies, and a file's are pairs
                currencies = currency_pair(currencies[0])
            return max(
                (_CURRENCIES.get(code, self.thresholds) for code in currencies), key=attrgetter("jump")
            )
        return self.thresholds

    def days(self, rows: Ints, columns: Ints) -> Ints:
        """The weekdays that each of these moves spans."""
        return np.maximum(self._weekdays[rows] - self._weekdays[self.before[rows, columns]], 1)

    def recent(self, rows: Ints, columns: Ints, count: int) -> Floats:
        """Cell x `count`: the sizes of the moves before each, scaled to its own span. NaN where unknown."""
        past = np.maximum(rows[:, None] - np.arange(1, count + 1), 0)  # the first row has no move
        spans = self.days(rows, columns)[:, None] / self.days(past, columns[:, None])
        return np.abs(self.moves[past, columns[:, None]]) * np.sqrt(spans)

    def usual(self, rows: Ints, columns: Ints) -> Floats:
        """The 80th percentile of the sizes of the last 60 moves, which a few slips do not disturb."""
        sizes = np.sort(self.recent(rows, columns, 60), axis=1)
        counts = (~np.isnan(sizes)).sum(axis=1)
        found = sizes[np.arange(len(sizes)), (0.8 * np.maximum(counts - 1, 0)).astype(int)]
        assumed = self.thresholds.typical * np.sqrt(self.days(rows, columns))
        return np.where(counts < _FEWEST, np.fmax(found, assumed), np.maximum(found, assumed / 6))

    def market(self, row: int, column: int, least: int) -> float:
        """The median move of the other series on a row, or 0 if fewer than `least` have one."""
        others = np.delete(self.moves[row], column)
        others = others[~np.isnan(others)]
        return float(np.median(others)) if len(others) >= least else 0.0

    def lone_moves(self) -> dict[tuple[int, int], LoneMove]:
        """By row and column, each move that a tenor made alone, or in a block of a few neighbours.

        A crisis moves a whole curve, and a typing error does not. For each block of one to four tenors, the
        `excess` is how far its moves lie outside those of the two nearest tenors.
        """
        moves = self._since_the_row_before()
        rows = np.flatnonzero(np.fmax.reduce(moves, axis=1) - np.fmin.reduce(moves, axis=1) >= _LEAST_EXCESS)
        moves = moves[rows]
        # Each row's quoted tenors are packed to the left, so that neighbours are adjacent whatever is blank.
        order = np.argsort(np.isnan(moves), axis=1, kind="stable")
        packed, counts = np.take_along_axis(moves, order, axis=1), (~np.isnan(moves)).sum(axis=1)[:, None]
        found: dict[tuple[int, int], LoneMove] = {}
        for width in range(1, min(_WIDEST, len(self.years) - 2) + 1):
            start = np.arange(len(self.years) - width + 1)[None]
            blocks = np.array([packed[:, offset : offset + start.size] for offset in range(width)])
            low, high = blocks.min(axis=0), blocks.max(axis=0)
            first, last = start == 0, start + width >= counts
            left = np.where(first, width + 1, start - 1).repeat(len(rows), axis=0)
            right = np.where(last, start - 2, start + width)
            one, other = (np.take_along_axis(packed, side, axis=1) for side in (left, right))
            excess = np.maximum(low - np.maximum(one, other), np.minimum(one, other) - high)
            # A neighbour that went the other way, as when two cells are swapped, did not share the move.
            neighbours = np.maximum(one * np.sign(low), other * np.sign(low))
            neighbours = np.maximum(neighbours, np.minimum(np.abs(one), np.abs(other)))
            alone = (excess >= _LEAST_EXCESS) & (excess > 1.5 * neighbours) & (counts >= width + 2)
            alone &= (low * high > 0) & (np.minimum(np.abs(low), np.abs(high)) >= excess / 2)
            for at, place in np.argwhere(alone).tolist():
                columns = order[at, place : place + width].tolist()
                at_end, bill = place == 0 or bool(last[at, place]), bool(self.years[columns[0]] < 1)
                if bill and width > 2:  # the whole money market does move without the bonds
                    continue
                beside = int(order[at, left[at, place]]), int(order[at, right[at, place]])
                lone = LoneMove(float(excess[at, place]), beside, at_end, bill)
                for cell in ((int(rows[at]), column) for column in columns):
                    found[cell] = max(lone, found.get(cell, lone))
        return found

    def _since_the_row_before(self) -> Floats:
        """The moves, less what the rest of the curve did while a tenor was blank."""
        moves = self.moves.copy("K")
        moves[1:][np.isnan(self.values[:-1])] = np.nan
        level = mean_of_known(moves).cumsum()
        rows, columns = np.nonzero(np.isnan(moves) & ~np.isnan(self.moves))
        before = self.before[rows, columns]
        rest = self.moves[rows, columns] - (level[rows - 1] - level[before])
        moves[rows, columns] = np.where(rows - before - 1 <= _LONGEST_BLANK, rest, np.nan)
        return moves
