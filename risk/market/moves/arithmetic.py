"""The arithmetic of moves, on arrays: between two levels, over one period, and along a curve."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.market.moves.spacing import HOLIDAY_SPAN
from risk.market.risk_factors import RATES, Kind

_LEAST_FROZEN_TENORS = 4  # fewer may all stand still by chance


def difference(before: Any, after: Any, kind: Kind) -> Any:
    """The move between numbers or arrays of levels, in the unit of their kind."""
    change = after - before
    change *= kind.per_level / before if kind.relative else kind.per_level
    return change


def additive(moves: Floats, kind: Kind) -> Floats:
    """Moves in a form that adds up over time, which for prices is 100 times the logarithm."""
    return 100 * np.log1p(np.maximum(moves / 100, -1 + 1e-12)) if kind.relative else moves


def compounded(sums: Floats, kind: Kind) -> Floats:
    """The inverse of `additive`."""
    return 100 * np.expm1(sums / 100) if kind.relative else sums


def scale_moves(moves: Floats, factor: Floats, kind: Kind) -> Floats:
    """Scale each row of moves by its `factor`.

    Prices are scaled in logarithms, so none falls below zero. A row whose factor is 1 is left exactly as it
    is.
    """
    if not (rows := factor != 1).any():
        return moves
    moves = moves.copy()
    moves[rows] = compounded(additive(moves[rows], kind) * factor[rows, None], kind)
    return moves


def latest_marked(marked: Mask) -> Ints:
    """For each cell, the latest marked row of its column up to its own, or -1: a forward fill's index."""
    return np.maximum.accumulate(np.where(marked.T, np.arange(len(marked), dtype=np.int32), -1).T)


def runs(marked: Mask) -> Iterator[tuple[int, int, int]]:
    """The column, first row and last row of each unbroken run of marks."""
    columns, rows = np.nonzero(np.diff(marked.T, axis=1, prepend=False, append=False))
    return zip(columns[::2].tolist(), rows[::2].tolist(), (rows[1::2] - 1).tolist(), strict=True)


def mean_of_known(moves: Floats) -> Floats:
    """The mean of each row's moves that are not NaN, or 0 if it has none."""
    known = ~np.isnan(moves)
    return moves.sum(axis=1, where=known) / np.maximum(known.sum(axis=1), 1)


def interpolated(
    curves: Floats, quoted: Floats, years: Floats, flat: bool = True, *, leave_out: bool = False
) -> Floats:
    """Each row's values at `years`, linear between its own quotes; beyond them flat, or else NaN.

    `curves` is row x `quoted` maturity. With `leave_out`, a quote at the very maturity is not used, which
    gives what the tenors on either side imply for it.
    """
    years = np.atleast_2d(years)  # maturities that every row shares are looked up once
    # A blank column at each end stands for "no quote on this side".
    padded = np.pad(curves, ((0, 0), (1, 1)), constant_values=np.nan)
    maturities = np.pad(quoted.astype(float), 1, constant_values=np.nan)
    columns, blank = np.arange(len(maturities)), np.isnan(padded)
    below = np.maximum.accumulate(np.where(blank, 0, columns), axis=1)
    above = np.minimum.accumulate(np.where(blank, columns[-1], columns)[:, ::-1], axis=1)[:, ::-1]
    low = np.take_along_axis(below, quoted.searchsorted(years), axis=1)
    high = np.take_along_axis(above, quoted.searchsorted(years, "right" if leave_out else "left") + 1, axis=1)
    first, second = np.take_along_axis(padded, low, axis=1), np.take_along_axis(padded, high, axis=1)
    between = first + (years - maturities[low]) / (maturities[high] - maturities[low]) * (second - first)
    return np.where(np.isnan(between), np.fmax(first, second), between) if flat else between


def on_every_tenor(moves: Floats, years: Floats) -> Floats:
    """A curve's moves, row x tenor, in which a blank takes the move interpolated from the other tenors."""
    rows = np.flatnonzero(np.isnan(moves).any(axis=1))
    moves = moves.copy()
    moves[rows] = np.where(np.isnan(moves[rows]), interpolated(moves[rows], years, years), moves[rows])
    return moves


def fill_blank_tenors(yields: Floats, years: Floats, most: int) -> Floats:
    """Fill each blank yield with the one before it plus its neighbours' move, for up to `most` rows."""
    blank = np.isnan(yields)
    rows = 1 + np.flatnonzero((blank[1:] & ~blank[:-1]).any(axis=1))
    if not len(rows):
        return yields
    levels, age = yields.copy(), np.zeros(yields.shape, dtype=int)
    for step in range(1, most + 1):
        due = blank[rows] & ~np.isnan(levels[rows - 1]) & (age[rows - 1] == step - 1)
        rows, due = rows[due.any(axis=1)], due[due.any(axis=1)]
        if not len(rows):
            break
        moves = np.nan_to_num(interpolated(yields[rows] - yields[rows - 1], years, years))
        levels[rows] = np.where(due, levels[rows - 1] + moves, levels[rows])
        age[rows] += step * due
        rows = rows[rows < len(yields) - 1] + 1
    return levels


def stopped_feed_rows(moves: Floats) -> Mask:
    """Mark the rows on which a curve's feed had stopped updating, and the move that catches up afterwards.

    Such rows would otherwise pass for calm days. A feed counts as stopped from the third day running on which
    the whole curve repeats, provided that the curve had moved before.
    """
    moved = (np.abs(moves) > 0).any(axis=1)
    repeats = ~moved & ((moves == 0).sum(axis=1) >= _LEAST_FROZEN_TENORS) & np.logical_or.accumulate(moved)
    dead = np.arange(len(moves)) - latest_marked(~repeats) >= HOLIDAY_SPAN
    dead[1:] |= dead[:-1].copy()
    return dead


def one_period(levels: Floats, lengths: Floats, kind: Kind) -> Floats:
    """The move from each row of levels to the next, as one period's; NaN where it is not known.

    `lengths` are those of `spacing.step_lengths`. A move over k periods is divided by the root of k.
    """
    moves = difference(levels[:-1], levels[1:], kind)
    if kind == RATES:
        moves[stopped_feed_rows(moves)] = np.nan
    moves[np.isnan(lengths)] = np.nan
    return scale_moves(moves, np.nan_to_num(lengths, nan=1) ** -0.5, kind)
