"""Finds suspect quotes in a history, and the day on which each became suspect.

A large move is no evidence by itself, as crises have them too. A quote is suspect only if the neighbouring
tenors did not move with it, if it has the ratio of a split or of another unit, if a later quote reverses it
almost exactly, or if no market of its kind has moved so far.

Each `Doubt` records the row on which every piece of its evidence arrived. So one scan of a whole history
gives what was known on each of its days, and a backtest uses no later quote.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.market.moves.arithmetic import mean_of_known, runs
from risk.market.quality.splits import UNITS, likely_ratio, recorded_splits, split_name
from risk.market.quality.steps import NARROW_CURVE, THRESHOLDS, LoneMove, Steps, Thresholds
from risk.market.risk_factors import EQUITY, FIXING, FX, RATES, Kind

NEVER = 2**31
"""The row of something that does not happen."""


class Doubt(NamedTuple):
    """A suspect quote in `column` at row `first`, and the rows on which later quotes settled it.

    It is a question for the user from row `asked`, is known to be wrong from row `certain`, and is taken as
    real from row `confirmed`. On row `back` the series returned to its old level. Each is `NEVER` if it does
    not happen.

    `shift` is the jump that an answer may undo: a factor if `scaled`, and otherwise a difference. `size` is
    the move in multiples of the usual one.
    """

    problem: str
    column: int
    first: int
    detail: str
    size: float = np.inf
    shift: float = 1.0
    scaled: bool = True
    asked: int = NEVER
    certain: int = NEVER
    confirmed: int = NEVER
    back: int = NEVER

    def description(self, dates: pd.Index, now: int) -> str:
        """The `detail`, with the date of the return to the old level if that has come by row `now`."""
        returned = self.first < self.certain and self.back <= now
        return self.detail + (f", taken back on {dates[self.back]:%Y-%m-%d}" if returned else "")


_UNUSUAL, _JUMP = 8, 12  # times the usual size
_LONE_FLOOR, _BILL_FLOOR, _FIRST_BILL_FLOOR = 25, 45, 90  # bp beyond the neighbours' moves
_NEW_BENCHMARK = 45  # bp by which a change of benchmark bond may move one tenor
_LONE_EXTREME = 80  # bp, from which no later quote confirms a tenor's lone move
_SOON = 3  # quotes within which a spike is taken back
_CONFIRMING_QUOTES = 5  # later quotes that confirm a jump
_LEAST_PEERS = 4  # shares whose median shows what the market did


def find_doubts(table: pd.DataFrame, kind: Kind) -> list[Doubt]:
    """Scan a date x series table of one kind for suspect quotes."""
    values, zeros = table.to_numpy(), _false_zeros(table, kind)
    found = []
    for column, first, last in runs(zeros):
        detail = f"is {values[first, column]:g}, which must stand for a missing value"
        found.append(Doubt("zero for missing", column, first, detail, certain=first, back=last + 1))
    if len(table) < 2:
        return found
    splits = (
        {(row, column): factor for row, column, factor in recorded_splits(table)} if kind == EQUITY else {}
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        return [*found, *_suspect_moves(Steps(table.mask(zeros) if found else table, kind), splits)]


def _false_zeros(table: pd.DataFrame, kind: Kind) -> Mask:
    """Zeros that stand for missing values. Rates do reach zero, but only from nearby."""
    values = table.to_numpy()
    if THRESHOLDS[kind].logarithmic:
        return values <= 0
    zeros = values == 0
    if (rows := zeros.any(axis=1)).any():
        quotes = np.where(zeros, np.nan, values)
        sizes = np.abs(quotes[rows]) * kind.per_level
        earlier = np.abs(pd.DataFrame(quotes, copy=False).ffill().to_numpy()[rows]) * kind.per_level
        across = pd.DataFrame(sizes.T)
        beside = np.fmin(across.ffill().to_numpy(), across.bfill().to_numpy()).T
        whole_row = np.isnan(sizes).all(axis=1) & (zeros[rows].sum(axis=1) >= 4)
        far = np.where(np.isnan(earlier), (beside > 100) & (kind != FIXING), whole_row[:, None])
        zeros[rows] &= far | (earlier > (100 if kind == FIXING else 35))
    return zeros


def _unit_jumps(steps: Steps) -> Mask:
    """Mark jumps of 50 times or more, which only a change of unit makes. Shares are tested apart."""
    if steps.kind == EQUITY:
        return np.zeros_like(steps.values, dtype=bool)
    ratios = steps.values / steps.earlier
    jumped = ((ratios > 50) & (ratios < np.inf)) | ((ratios > 0) & (ratios < 1 / 50))
    if jumped.any() and not steps.thresholds.logarithmic:  # a rate near zero can grow 100 times in a day
        large = np.maximum(np.abs(steps.values), np.abs(steps.earlier)) * steps.kind.per_level >= 150
        together = jumped.sum(axis=1) > np.maximum((~np.isnan(ratios)).sum(axis=1) / 2, 2)
        jumped &= large | together[:, None]
    return jumped


def _suspect_moves(steps: Steps, splits: dict[tuple[int, int], float]) -> Iterator[Doubt]:
    """The doubts about moves, by row. `splits` has the new price over the old at each split on record."""
    lone, rescaled = steps.lone_moves() if steps.kind == RATES else {}, _unit_jumps(steps)
    marked = rescaled | (np.abs(steps.moves) >= steps.thresholds.spike)
    for cell in (*lone, *splits):
        marked[cell] = not np.isnan(steps.moves[cell])
    rows, columns = np.nonzero(marked)
    usual, sizes = steps.usual(rows, columns), np.abs(steps.moves[rows, columns])
    # Most large moves are ordinary for their series, and are passed over here, all at once.
    odd = rescaled[rows, columns] | (sizes >= NARROW_CURVE.spike_size * usual)
    odd |= steps.thresholds.logarithmic & (sizes >= 60)
    returns: dict[int, list[int]] = {}
    for at, cell in enumerate(zip(rows.tolist(), columns.tolist(), strict=True)):
        row, column = cell
        if not (odd[at] or cell in lone or cell in splits) or row in returns.get(column, ()):
            continue
        move = _Move(steps, row, column, float(usual[at]))
        doubt = (
            (move.recorded(splits[cell]) if cell in splits else None)
            or (move.rescaled() if rescaled[cell] else None)
            or (move.lone(lone[cell]) if cell in lone else None)
            or move.by_size()
        )
        if doubt and not doubt.asked == doubt.back == NEVER:
            # A bad quote within a stretch of bad quotes ends when that stretch does.
            doubt = doubt._replace(
                back=min([doubt.back, *(end for end in returns.get(column, ()) if end > row)])
            )
            returns.setdefault(column, []).append(doubt.back)
        if doubt:
            yield doubt


class _Move:
    """One large move, and the tests that may cast doubt on it."""

    def __init__(self, steps: Steps, row: int, column: int, usual: float) -> None:
        self.steps, self.row, self.column, self.usual = steps, row, column, usual
        self.move = float(steps.moves[row, column])
        self.old, self.new = float(steps.earlier[row, column]), float(steps.values[row, column])
        self.size = abs(self.move) / usual
        # Thresholds widen for a move over several days. Extremes grow more slowly than the root of time.
        self.widening = max(int(steps.days(np.array(row), np.array(column))) - 1, 1) ** 0.35

    @cached_property
    def later(self) -> Ints:
        """The rows of the series' later quotes."""
        return self.row + 1 + np.flatnonzero(~np.isnan(self.steps.values[self.row + 1 :, self.column]))

    def recorded(self, factor: float) -> Doubt | None:
        """Test a split on record. It counts only if the jump is there, as prices may be adjusted."""
        jump = 100 * np.log(factor)
        if (rest := abs(self.move - jump)) >= abs(self.move):
            return None
        doubt = self._doubt("split", f" on the day of its recorded {split_name(factor)}", shift=factor)
        clear = abs(jump) >= 5 * self.usual and rest < min(abs(jump) / 2, 30)
        return doubt._replace(asked=NEVER, certain=self.row) if clear else doubt

    def rescaled(self, factor: float | None = None) -> Doubt:
        """A change of unit, by `factor` or else by the nearest of the `UNITS`."""
        powers = np.log10(np.abs(self.steps.values[:, self.column] / self.steps.earlier[:, self.column]))
        power = powers[self.row]
        factor = factor or float(
            min(UNITS, key=lambda unit: abs(np.log10(unit) - abs(power))) ** np.sign(power)
        )
        back = self._reversal_row(powers, 0.15 * abs(power))
        doubt = self._doubt("jump of 100 times", ", as if its unit changed", shift=factor, scaled=True)
        return doubt._replace(back=back, certain=self._if_soon(back))

    def lone(self, lone: LoneMove) -> Doubt | None:
        """Test a tenor's move that its neighbours did not share. Bills need a larger move than bonds."""
        excess, first_bill = lone.excess / self.widening, lone.bill and lone.at_end
        floor = _FIRST_BILL_FLOOR if first_bill else _BILL_FLOOR if lone.bill else _LONE_FLOOR
        if lone.excess < (6.5 if first_bill else 2.5) * self.usual:
            return None
        if first_bill:  # near a debt limit or in a squeeze, the shortest bill jumps alone for weeks
            lately = self.steps.recent(np.array([self.row]), np.array([self.column]), 20)
            if lone.excess < 1.5 * np.nanmax(lately, initial=0) and excess < self.steps.thresholds.jump:
                return None
        if excess < floor and (lone.excess < 4 * self.usual or (lone.bill and excess < _LONE_FLOOR)):
            return None
        own = self.steps.moves[:, self.column] - mean_of_known(self.steps.moves[:, list(lone.beside)])
        doubt = self._doubt("jump", " that the tenors beside it did not share", shift=own[self.row] / 100)
        tolerance = 0.3 * abs(own[self.row])
        if excess < floor:  # too small to ask about, unless the next quote takes it back
            back = self._reversal_row(own, tolerance, 1)
            return None if back == NEVER else doubt._replace(asked=NEVER, back=back)
        confirmed = NEVER
        if excess < max(_LONE_EXTREME, 1.5 * floor):
            confirmed = self._row_after(1 if excess < _NEW_BENCHMARK else _CONFIRMING_QUOTES)
        back = self._reversal_row(own, tolerance, None if confirmed == NEVER else _CONFIRMING_QUOTES)
        sure = back == self._row_after(1) and lone.excess >= 4 * self.usual
        return doubt._replace(confirmed=confirmed, back=back, certain=back if sure else NEVER)

    def by_size(self) -> Doubt | None:
        """Test for a move that is too large for its market, or a large one that is soon reversed."""
        steps, limits = self.steps, self.steps.thresholds_at(self.row, self.column)
        daily_size, moves = abs(self.move) / self.widening, steps.moves[:, self.column]
        doubt = self._share_jump() if steps.kind == EQUITY else self._jump(limits, daily_size)
        if doubt and doubt.problem == "jump of 100 times":
            return doubt
        back = NEVER
        if doubt:
            back = self._reversal_row(
                moves, 0.2 * abs(self.move), None if doubt.confirmed == NEVER else _CONFIRMING_QUOTES
            )
        elif daily_size >= limits.spike and self.size >= (
            limits.spike_size if daily_size < 3 * limits.spike else 6
        ):
            # A real squeeze unwinds too, but seldom exactly. One in an overnight rate nearly does, so a
            # fixing must come back more exactly to be suspect.
            tolerance = max(2 * self.usual, 0 if steps.kind == FIXING else 0.15 * abs(self.move))
            back = self._reversal_row(moves, tolerance, _SOON)
        if back != NEVER:
            certain = self._if_soon(back) if daily_size >= limits.extreme and self.size >= _JUMP else NEVER
            return (doubt or self._doubt("spike", "", asked=NEVER))._replace(back=back, certain=certain)
        if not doubt and self.size >= _JUMP and daily_size >= limits.spike:
            return self._doubt("large move", ", taken as real", asked=NEVER)
        return doubt

    def _share_jump(self) -> Doubt | None:
        market = self.steps.market(self.row, self.column, _LEAST_PEERS)
        if factor := likely_ratio(self.move, market, self.usual):
            if round(max(factor, 1 / factor)) in UNITS:
                return self.rescaled(factor)
            return self._doubt("split", f", almost exactly that of a {split_name(factor)}", shift=factor)
        # A share can lose nearly all its value in a day, so only a rise is suspect.
        if self.move >= self.steps.thresholds.jump * self.widening:
            return self._doubt("jump", ", far beyond a real day's")
        return None

    def _jump(self, limits: Thresholds, daily_size: float) -> Doubt | None:
        inverse = self.steps.kind == FX and abs(100 * np.log(self.old * self.new)) < 3 * self.usual
        if inverse and self.size >= _UNUSUAL:
            return self._doubt("jump", ", as if it were quoted upside down")
        if daily_size < limits.jump or self.size < (_UNUSUAL if daily_size >= limits.extreme else _JUMP):
            return None
        extreme = daily_size >= limits.extreme or not 1 / 5 < self.new / (self.old or np.inf) < 5
        if not extreme and self.steps.market(self.row, self.column, 1) / self.move >= 0.25:
            return None
        return self._doubt(
            "jump",
            ", far beyond a real day's",
            confirmed=NEVER if extreme else self._row_after(_CONFIRMING_QUOTES),
        )

    def _doubt(self, problem: str, why: str, **fields: Any) -> Doubt:
        """A doubt that is a question from the move's own row, unless `fields` say otherwise."""
        scaled = self.steps.thresholds.logarithmic
        moved = f"{100 * np.expm1(self.move / 100):+,.1f}%" if scaled else f"{self.move:+,.0f} bp"
        times = f"{self.size:,.0f} times the usual size"
        detail = f"is {self.new:g} after {self.old:g}, a move of {moved} ({times}){why}"
        shift = self.new / self.old if scaled else self.new - self.old
        return Doubt(problem, self.column, self.row, detail, self.size, shift, scaled, self.row)._replace(
            **fields
        )

    def _reversal_row(self, moves: Floats, tolerance: float, within: int | None = None) -> int:
        """The first later row whose move undoes this one in a single step, give or take `tolerance`."""
        rows, move = self.later[:within], moves[self.row]
        steps = moves[rows]
        left = np.minimum(np.abs(move + steps), np.abs(move + steps.cumsum()))
        undone = rows[(left <= tolerance) & (-steps / move > 0.7)]
        return int(undone[0]) if len(undone) else NEVER

    def _row_after(self, quotes: int) -> int:
        """The row by which so many further quotes have come."""
        return int(self.later[quotes - 1]) if quotes <= len(self.later) else NEVER

    def _if_soon(self, back: int) -> int:
        """The row `back` if it is within the next three quotes, and else `NEVER`."""
        return back if back in self.later[:_SOON] else NEVER
