"""Chooses the best n of many instruments, by branch and bound.

A subset's least variance without limits is cheap to find for all subsets at once, and limits can only raise
it. So it is a lower bound. Subsets are solved in full in the order of their bounds, until no bound is below
the best variance found. If there are too many for that, a local search swaps one instrument at a time.
"""

from dataclasses import replace
from math import comb

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import listing
from risk.core.gram import Gram
from risk.hedging.optimiser import solve
from risk.hedging.problem import MOST_DENSE, HedgeProblem, IllPosed, NoHedge, OverLimits, ScaledProblem

_MOST_CELLS = 2e7  # numbers in memory while the subsets are bounded
_MOST_SOLVES = 2000  # subsets solved in full for least variance
_MOST_SHORTFALLS = 128  # the same for least ES, which is slower and has no bound
_MOST_SWAP_CELLS = 2_000_000  # cells in the matrices of all the swaps that are solved
_PROMISING = 200  # candidates kept out of thousands
_PENALTY = 1e4  # on exposure that must be neutral. A neutral hedge pays none, so any value gives a true bound


def best_subset(problem: HedgeProblem, count: int) -> tuple[Floats, bool]:
    """Unrounded sizes of the best hedge of at most `count` instruments, and whether that is proven."""
    usable = problem.usable
    if count >= len(usable):
        return solve(problem, usable), True
    forced = problem.forced[usable]
    if forced.sum() > count:
        raise OverLimits(
            f"The limits require trades in {listing(np.array(problem.names)[problem.forced])}, but best is "
            f"{count}. Allow more instruments, or loosen those limits."
        )
    scaled = _relaxed(problem, usable)
    pool = _shortlist(scaled, forced, count)
    subsets, gains = _gains(scaled.matrix[np.ix_(pool, pool)], scaled.cross[pool], count)
    complete = forced[pool][subsets].sum(axis=1) == forced.sum() if forced.any() else slice(None)
    subsets, gains = pool[subsets[complete]], gains[complete]
    search, money = _SubsetSearch(problem), problem.variance or 1.0
    unhedged = problem.variance / money + scaled.neutral.exposure @ scaled.neutral.exposure
    bounds = unhedged - gains
    search.attempt(usable[subsets[bounds.argmin()]])
    if problem.scenarios is None:
        undecided = np.flatnonzero(bounds < search.risk**2 / money + 1e-8)
        subsets, bounds = subsets[undecided], bounds[undecided] + _cost_of_limits(scaled, subsets[undecided])
    most = _MOST_SOLVES if problem.scenarios is None else _MOST_SHORTFALLS
    proven = len(pool) == len(usable)
    for place, row in enumerate(np.argsort(bounds)):
        if problem.scenarios is None and bounds[row] > search.risk**2 / money + 1e-8:
            break
        if place == most:
            proven = False
            break
        search.attempt(usable[subsets[row]])
    if not proven and problem.scenarios is None:
        search.exchange(usable, scaled, unhedged)
    if search.sizes is None:
        kind = OverLimits if isinstance(search.refusal, OverLimits) else IllPosed
        raise kind(f"No {count} of the {len(usable)} instruments will do. {search.refusal} Raise best.")
    return search.sizes, proven


class _SubsetSearch:
    """The best of the subsets solved so far."""

    def __init__(self, problem: HedgeProblem) -> None:
        self.problem, self.risk = problem, np.inf
        self.sizes: Floats | None = None
        self.chosen: Ints = np.zeros(0, dtype=int)
        self.refusal: NoHedge | None = None

    def attempt(self, chosen: Ints) -> bool:
        """Solve one subset, and say whether it is the best so far."""
        try:
            sizes = solve(self.problem, np.sort(chosen))
        except NoHedge as refusal:
            self.refusal = self.refusal or refusal
            return False
        risk = self.problem.risk_left(sizes)
        if risk >= self.risk * (1 - 1e-9):
            return False
        self.risk, self.sizes, self.chosen = risk, sizes, chosen
        return True

    def exchange(self, usable: Ints, scaled: ScaledProblem, unhedged: float) -> None:
        """Swap one instrument for another while that helps, up to a fixed number of attempts.

        Swaps are tried in the order of their bounds, which come from `scaled` and its `unhedged` variance.
        """
        left = min(2 * _MOST_SOLVES, _MOST_SWAP_CELLS // max(len(self.chosen), 1) ** 2)
        money, improved = self.problem.variance or 1.0, len(self.chosen) > 0
        while improved:
            chosen, improved = self.chosen, False
            bounds = unhedged - _gains_by_swap(scaled, usable.searchsorted(chosen))
            bounds[self.problem.forced[chosen]] = np.inf
            promising = np.flatnonzero(bounds < self.risk**2 / money + 1e-8)
            for swap in promising[np.argsort(bounds.flat[promising])][:left]:
                place, other = divmod(swap, len(usable))
                left -= 1
                if improved := self.attempt(np.where(chosen == chosen[place], usable[other], chosen)):
                    break


def _gains_by_swap(scaled: ScaledProblem, chosen: Ints) -> Floats:
    """Member x candidate: the variance that the subset removes if that candidate replaces that member.

    Limits are ignored. Dropping member i gives back size_i^2 / inverse_ii. Adding a candidate then removes
    its squared covariance with the remaining risk, over the part of its variance that the other members
    cannot replicate.
    """
    rows = scaled.matrix[chosen]
    inverse = np.linalg.inv(rows[:, chosen])
    sizes, slopes, own = -inverse @ scaled.cross[chosen], inverse @ rows, inverse.diagonal()[:, None]
    covariance = scaled.cross + sizes @ rows - slopes * sizes[:, None] / own
    spare = scaled.matrix.diagonal() - (rows * slopes).sum(axis=0) + slopes**2 / own
    gains = (
        covariance**2 / np.maximum(spare, 1e-13) - sizes[:, None] ** 2 / own - scaled.cross[chosen] @ sizes
    )
    gains[:, chosen] = -np.inf
    return gains


def _relaxed(problem: HedgeProblem, usable: Ints) -> ScaledProblem:
    """The problem that gives the bounds, in which a penalty replaces the conditions of neutrality.

    Key-rate conditions differ from subset to subset, so they are dropped instead.
    """
    if problem.neutral and problem.neutral(usable).labels != problem.neutral(usable[:0]).labels:
        problem = replace(problem, neutral=None)
    scaled = problem.scaled(usable)
    rows, exposure = (_PENALTY**0.5 * part for part in (scaled.neutral.rows, scaled.neutral.exposure))
    neutral = replace(scaled.neutral, rows=rows, exposure=exposure)
    matrix, cross = scaled.matrix + rows.T @ rows, scaled.cross + exposure @ rows
    return replace(scaled, matrix=matrix, cross=cross, neutral=neutral)


def _shortlist(scaled: ScaledProblem, forced: Floats, count: int) -> Ints:
    """Every candidate, or if their subsets are too many, those that forward selection takes first."""
    size = room = len(forced)
    while room > count and comb(room - 1, count - 1) * room * count > _MOST_CELLS:
        room -= 1
    if room == size:
        return np.arange(size)
    return _forward_selection(scaled, forced, room)


def promising(problem: HedgeProblem, count: int | None) -> Mask:
    """Mark the few, out of thousands of candidates, among which to look for the best `count` or least ES."""
    usable, offered = problem.usable, np.zeros(len(problem.names), dtype=bool)
    if count is not None and 2 * count > MOST_DENSE:
        risks = np.abs(solve(problem, usable)) * np.sqrt(problem.matrix.diagonal())
        offered[np.argsort(-np.where(problem.forced, np.inf, risks), kind="stable")[:count]] = True
    else:
        room = min(max(_PROMISING, 2 * (count or 0)), len(usable))
        selected = _forward_selection(problem.scaled(usable), problem.forced[usable], room, bounded=True)
        offered[usable[selected]] = True
    return offered | problem.forced


def _forward_selection(scaled: ScaledProblem, forced: Floats, room: int, *, bounded: bool = False) -> Ints:
    """Choose `room` candidates, each time the one that removes most of the variance left.

    If `bounded`, a candidate is passed over when its limits forbid the side that would help.
    """
    # A Cholesky factor grows by a row for each one taken, so the whole matrix is never updated.
    size, matrix = len(forced), scaled.matrix
    spare, cross, taken = matrix.diagonal().copy(), scaled.cross.copy(), np.zeros(size, dtype=bool)
    factor = np.zeros((room, size))
    for step in range(room):
        barred = bounded & np.where(cross < 0, scaled.upper <= 0, scaled.lower >= 0)
        gain = np.where(forced, np.inf, ~barred * cross**2 / np.maximum(spare, 1e-10))
        best = np.where(taken, -1, gain).argmax()
        taken[best], root = True, np.sqrt(max(spare[best], 1e-10))
        row = matrix.block(np.array([best]))[0] if isinstance(matrix, Gram) else matrix[best]
        factor[step] = (row - factor[:step, best] @ factor[:step]) / root
        cross -= factor[step] * cross[best] / root
        spare -= factor[step] ** 2
    return np.flatnonzero(taken)


def _gains(matrix: Floats, cross: Floats, count: int) -> tuple[Ints, Floats]:
    """Every subset of `count` candidates, and the variance that each removes without limits.

    With L the Cholesky factor of a subset's matrix, that is |L^-1 cross|^2. Subsets that start with the same
    members share the first rows of L, so they are all built together, one member at a time.
    """
    size = len(cross)
    subsets, last, gains = np.zeros((1, 0), dtype=int), np.array([-1]), np.zeros(1)
    factor, spare, left = np.zeros((1, 0, size)), matrix.diagonal()[None], cross[None]
    for depth in range(count):
        parent, last = np.nonzero(last[:, None] < np.arange(size - count + depth + 1))
        root = np.sqrt(np.maximum(spare[parent, last], 1e-13))
        score = left[parent, last] / root
        subsets, gains = np.column_stack([subsets[parent], last]), gains[parent] + score**2
        if depth < count - 1:
            row = (matrix[last] - np.vecmat(factor[parent, :, last], factor[parent])) / root[:, None]
            factor = np.concatenate([factor[parent], row[:, None]], axis=1)
            spare, left = spare[parent] - row**2, left[parent] - score[:, None] * row
    return subsets, gains


def _cost_of_limits(scaled: ScaledProblem, subsets: Ints) -> Floats:
    """For each subset, the variance added by its most costly single limit. This tightens its bound.

    Moving the optimum by d to meet one limit a @ x <= b adds d^2 / (a @ inverse @ a).
    """
    inverse = np.linalg.inv(scaled.matrix[subsets[:, :, None], subsets[:, None, :]])
    sizes = -np.matvec(inverse, scaled.cross[subsets])
    excess = sizes - np.clip(sizes, scaled.lower[subsets], scaled.upper[subsets])
    prices = (excess**2 / inverse.diagonal(axis1=1, axis2=2)).max(axis=1)
    charge = scaled.costs[subsets] * np.sign(sizes)
    over = np.maximum(np.vecdot(charge, sizes) - scaled.budget, 0)
    return np.maximum(prices, over**2 / np.maximum(np.vecdot(charge, np.matvec(inverse, charge)), 1e-300))
