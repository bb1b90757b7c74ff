"""Rounds a hedge to whole lots, adding as little risk as it can."""

import numpy as np

from risk.core.arrays import Floats
from risk.hedging.optimiser import least_squares_neutral
from risk.hedging.problem import MOST_DENSE, HedgeProblem, ScaledProblem

_FINE_LOT = 1e-7  # a trade is simply rounded if one lot has less than this share of the book's variance
_MOST_STEPS = 200


def in_lots(problem: HedgeProblem, sizes: Floats, lots: Floats) -> Floats:
    """Round `sizes` to multiples of `lots`, within the bounds and the budget. A lot of 0 allows any size.

    The trade with the coarsest lot is rounded first, and the others are solved again to make up for it. Then
    one or two trades at a time move by a lot, for as long as that lowers the risk. The bounds must be whole
    lots themselves.
    """
    traded = np.flatnonzero(sizes)
    if not lots[traded].any():
        return sizes
    if len(traded) > MOST_DENSE:  # among so many trades, the errors of rounding mostly cancel
        nearest = np.clip(nearest_lots(sizes, lots), problem.lower, problem.upper)
        if problem.costs @ np.abs(nearest) <= problem.budget:
            return nearest
        return np.clip(_towards_zero(sizes, lots), problem.lower, problem.upper)
    scaled = problem.scaled(traded)
    exact, step = sizes[traded] / scaled.unit, lots[traded] / scaled.unit
    rounded = _round_in_turn(scaled, exact, step)
    # Only a hedge of least variance can gain on its unrounded sizes. Any other just stays close to them.
    least_variance = problem.neutral is None and problem.scenarios is None
    slope = scaled.cross + scaled.matrix @ exact if least_variance else 0.0
    result = np.zeros(len(sizes))
    result[traded] = _step_by_lots(scaled, rounded, exact, step, slope) * scaled.unit
    return nearest_lots(result, lots)


def _round_in_turn(scaled: ScaledProblem, exact: Floats, step: Floats) -> Floats:
    """Round each trade, coarsest first, and let those that are still free offset the error."""
    rounded, free = exact.copy(), np.ones(len(exact), dtype=bool)
    for place in np.argsort(-step)[: np.count_nonzero(step)]:
        rounded[place], free[place] = np.round(rounded[place] / step[place]) * step[place], False
        if free.any() and step[place] ** 2 > _FINE_LOT:
            error, rows = (rounded - exact) * ~free, scaled.neutral.rows
            rows = rows if free.sum() > len(rows) else rows[:0]  # too few are left to stay neutral
            matrix = scaled.matrix[np.ix_(free, free)]
            rounded[free] = exact[free] + least_squares_neutral(
                matrix, (scaled.matrix @ error)[free], rows[:, free], rows @ error
            )
            rounded = np.clip(rounded, scaled.lower, scaled.upper)
    return rounded if scaled.allows(rounded) else _towards_zero(exact, step)


def _step_by_lots(
    scaled: ScaledProblem, rounded: Floats, exact: Floats, step: Floats, slope: Floats | float
) -> Floats:
    """Take the best step of one lot, in one trade or in two, until none helps.

    With e = rounded - exact, the variance that rounding adds is 2 slope @ e + e @ matrix @ e. `changes` holds
    its change for every pair of steps, and on the diagonal for every single step.
    """
    rounded = rounded.copy()
    coarse = np.flatnonzero(step**2 > _FINE_LOT)
    owner, move = np.tile(coarse, 2), np.concatenate([step[coarse], -step[coarse]])
    pairs = np.where(
        owner[:, None] == owner, np.inf, 2 * np.outer(move, move) * scaled.matrix[np.ix_(owner, owner)]
    )
    for _ in range(_MOST_STEPS if len(coarse) else 0):
        moved = rounded[owner] + move
        change = move * (
            2 * (slope + scaled.matrix @ (rounded - exact))[owner] + move * scaled.matrix[owner, owner]
        )
        change[(moved < scaled.lower[owner] - 1e-10) | (moved > scaled.upper[owner] + 1e-10)] = np.inf
        charge = scaled.costs[owner] * (np.abs(moved) - np.abs(rounded[owner]))
        changes, charges = change[:, None] + change + pairs, charge[:, None] + charge
        np.fill_diagonal(changes, change)
        np.fill_diagonal(charges, charge)
        changes[charges > scaled.budget - scaled.costs @ np.abs(rounded)] = np.inf
        if changes.min() > -1e-14:
            break
        for chosen in set(divmod(int(changes.argmin()), len(owner))):
            rounded[owner[chosen]] += move[chosen]
    return rounded


def _towards_zero(sizes: Floats, lots: Floats) -> Floats:
    """Round each size towards zero, which cannot raise the cost."""
    whole = np.trunc(np.round(sizes / np.where(lots > 0, lots, 1), 9)) * lots
    return np.where(lots > 0, whole, sizes)


def nearest_lots(sizes: Floats, lots: Floats | float) -> Floats:
    """Each size at its nearest multiple of its lot, or as it is where the lot is 0."""
    return np.where(lots, np.round(sizes / np.where(lots, lots, 1)) * lots, sizes) + 0.0


def whole_lots(lower: Floats, upper: Floats, lots: Floats) -> tuple[Floats, Floats]:
    """Tighten bounds to multiples of the lots. They stay as they are where the lot is 0."""
    step = np.where(lots > 0, lots, 1)
    least, most = np.ceil(lower / step - 1e-9) * step, np.floor(upper / step + 1e-9) * step
    return np.where(lots > 0, least, lower), np.where(lots > 0, most, upper)


def default_lot(largest: float) -> float:
    """1,000 of face, or a smaller power of ten where the largest trade is under 10 million."""
    return min(10.0 ** np.floor(np.log10(largest) - 4), 1000.0) if largest else 0.0
