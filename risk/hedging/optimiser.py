"""The best sizes for a given choice of instruments, and the explanation when the limits allow none."""

from dataclasses import replace

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.core.errors import listing
from risk.core.gram import Gram, minimise_factored
from risk.core.qp import NoSolution, Region, interior_point, pivot_from
from risk.hedging.problem import (
    LEAST_VARIANCE,
    HedgeProblem,
    IllPosed,
    NoHedge,
    OverLimits,
    ScaledProblem,
    ScenarioPnL,
)

MOST_LEVERAGE = 4.0
"""A neutral hedge may trade this many times the gross DV01 that it hedges, or half that if it adds risk."""

_MOST_NAMED = 64  # with more candidates, a conflict lists their limits without testing each one
_RANK = 1e-11  # a smaller singular value of the unit-length conditions counts as zero
_AT_LIMIT = 1e-7


def solve(problem: HedgeProblem, chosen: Ints) -> Floats:
    """The unrounded size of every candidate, when only the `chosen` are traded."""
    scaled = problem.scaled(chosen)
    found = (
        _solve_factored(scaled) if isinstance(scaled.matrix, Gram) else _solve_dense(problem, scaled, chosen)
    )
    if found is None:
        raise OverLimits("No hedge meets the limits.")
    sizes = np.zeros(len(problem.names))
    found = np.where(np.abs(found) < 1e-10, 0.0, found)
    sizes[chosen] = np.clip(found * scaled.unit, problem.lower[chosen], problem.upper[chosen])
    if scaled.neutral.labels:
        _check_leverage(problem, sizes, scaled)
    return sizes


def _solve_factored(problem: ScaledProblem, *, cheapest: bool = False) -> Floats | None:
    """The sizes of least variance, or of least cost, for too many candidates to form their covariance."""
    matrix, cross = (None, 0 * problem.cross) if cheapest else (problem.matrix, problem.cross)
    costs = problem.costs, problem.costs
    try:
        found = minimise_factored(matrix, cross, problem.region, costs, problem.budget, float(cheapest))
    except NoSolution as failure:
        raise NoHedge(f"{failure} Or use fewer instruments.") from None
    return None if found is None else _snap_to_bounds(problem, found)


def _solve_dense(problem: HedgeProblem, scaled: ScaledProblem, chosen: Ints) -> Floats | None:
    """Solve without limits first. That shows whether neutrality can be reached, and is often the answer."""
    neutral, names = scaled.neutral, [problem.names[i] for i in chosen]
    free = least_squares_neutral(scaled.matrix, scaled.cross, neutral.rows, neutral.exposure)
    if (np.abs(neutral.rows @ free + neutral.exposure) > 1e-9 * (neutral.gross + np.abs(free).sum())).any():
        raise IllPosed(
            f"{listing(names)} cannot offset {listing(neutral.labels)} at once: that "
            f"takes {len(neutral.labels)} instruments with different exposures."
        )
    if len(chosen) and scaled.scenarios is not None:
        return _least_shortfall(scaled, scaled.scenarios, free)
    return free if scaled.allows(free) else _least_variance(scaled, free)


def least_squares_neutral(matrix: Floats, cross: Floats, rows: Floats, exposure: Floats) -> Floats:
    """Minimise x @ matrix @ x + 2 cross @ x, among the x that bring rows @ x + exposure nearest to zero.

    The SVD of `rows` gives one such x and the null space along which it may move. The variance is then
    minimised in that null space.
    """
    if not rows.size:
        return np.linalg.solve(matrix, -cross)
    left, values, right = np.linalg.svd(rows)
    rank = np.count_nonzero(values > _RANK)
    start, free = -(exposure @ left[:, :rank] / values[:rank]) @ right[:rank], right[rank:]
    return start - np.linalg.solve(free @ matrix @ free.T, free @ (cross + matrix @ start)) @ free


def least_cost(problem: ScaledProblem) -> float | None:
    """The cost in currency of the cheapest neutral sizes within the limits, or None if there are none."""
    size = len(problem.cross)
    if isinstance(problem.matrix, Gram):
        sizes = _solve_factored(problem, cheapest=True)
    else:
        sizes = _minimise(problem, np.zeros((size, size)), np.zeros(size), cost_weight=1.0)
    return None if sizes is None else float(problem.costs @ np.abs(sizes)) * problem.cost_unit


def _least_variance(problem: ScaledProblem, unlimited: Floats) -> Floats | None:
    """The sizes within the limits, or None if there are none. `unlimited` are the best without limits."""
    region, gains = problem.region, -problem.cross
    if np.isinf(problem.budget) and (exact := pivot_from(unlimited, problem.matrix, gains, region)):
        return exact[0]
    sizes = _minimise(problem, problem.matrix, problem.cross)
    if sizes is None:
        return None
    sizes = _snap_to_bounds(problem, sizes)
    if problem.costs @ np.abs(sizes) > problem.budget - _AT_LIMIT:
        # Once the side of each trade is known, the budget is a linear limit.
        lower = np.where(sizes < 0, region.lower, np.maximum(region.lower, 0))
        upper = np.where(sizes > 0, region.upper, np.minimum(region.upper, 0))
        region = replace(region, lower=lower, upper=upper)
        region = region.limited(problem.costs * np.sign(sizes), -np.inf, problem.budget)
    exact = pivot_from(sizes, problem.matrix, gains, region)
    return exact[0] if exact and problem.allows(exact[0]) else sizes


def _least_shortfall(problem: ScaledProblem, scenarios: ScenarioPnL, start: Floats) -> Floats | None:
    """The sizes of least ES, by Rockafellar and Uryasev's linear programme.

    Only scenarios in the tail affect the answer. So the programme starts on a few, and the worst under each
    solution are added until all of that solution's tail is among them.
    """
    count, size = scenarios.tail, len(start)
    working = np.zeros(len(scenarios.book), dtype=bool)
    working[:: len(working) // 64] = True
    sizes: Floats | None = start
    while sizes is not None:
        worst = np.argsort(scenarios.book + scenarios.units @ sizes)
        if sizes is not start and working[worst[:count]].all():
            return _snap_to_bounds(problem, sizes)
        working[worst[: 2 * count]] = True
        some = ScenarioPnL(scenarios.book[working], scenarios.units[working], count)
        sizes = _minimise(problem, 1e-9 * np.eye(size), np.zeros(size), scenarios=some)
    return None


def _snap_to_bounds(problem: ScaledProblem, sizes: Floats) -> Floats:
    """Put the sizes that are within rounding of a bound, or of zero, exactly on it."""
    for level in (0.0, problem.lower, problem.upper):
        sizes = np.where(np.abs(sizes - level) < _AT_LIMIT, level, sizes)
    return sizes


def _minimise(
    problem: ScaledProblem,
    matrix: Floats,
    cross: Floats,
    cost_weight: float = 0.0,
    scenarios: ScenarioPnL | None = None,
) -> Floats | None:
    """The x of least x @ matrix @ x / 2 + cross @ x + cost_weight * cost, plus ES in any `scenarios`."""
    from scipy import sparse

    size, region = len(cross), problem.region
    if cost_weight or np.isfinite(problem.budget):
        # Cost is linear in further variables a, which stand for |x|: a + x >= 0 and a - x >= 0.
        eye, free, none = np.eye(size), np.full(size, np.inf), np.zeros(size)
        region = Region(
            np.append(region.lower, -free),
            np.append(region.upper, free),
            np.block([[region.rows, 0 * region.rows], [eye, eye], [-eye, eye], [none, problem.costs]]),
            np.concatenate([region.least, none, none, [-np.inf]]),
            np.concatenate([region.most, free, free, [problem.budget]]),
        )
        cross = np.append(cross, cost_weight * problem.costs + 1e-12)
    if scenarios is not None:
        # ES is the least of v + sum(u) / tail, where each scenario has u >= 0 and P&L + v + u >= 0.
        count = len(scenarios.book)
        pnl = np.pad(scenarios.units, ((0, 0), (0, len(cross) - size)))
        region = Region(
            np.concatenate([region.lower, [-np.inf], np.zeros(count)]),
            np.append(region.upper, np.full(count + 1, np.inf)),
            sparse.bmat([[region.rows, None, None], [pnl, np.ones((count, 1)), sparse.identity(count)]]),
            np.append(region.least, -scenarios.book),
            np.append(region.most, np.full(count, np.inf)),
        )
        cross = np.concatenate([cross, [1.0], np.full(count, 1 / scenarios.tail)])
    try:
        found = interior_point(matrix, -cross, region, 1e-11)
    except NoSolution as failure:
        raise NoHedge(f"{failure} Or use fewer instruments.") from None
    return None if found is None else found[:size]


def _check_leverage(problem: HedgeProblem, sizes: Floats, scaled: ScaledProblem) -> None:
    """Refuse a neutral hedge whose trades are out of all proportion to the risk that they offset."""
    neutral, traded = scaled.neutral, np.abs(sizes - np.clip(0, problem.lower, problem.upper)) * problem.dv01
    adds_risk = problem.variance_left(sizes) > problem.variance
    leverage, worse = (MOST_LEVERAGE / 2, " and add risk") if adds_risk else (MOST_LEVERAGE, "")
    if not problem.book_dv01 or traded.sum() <= problem.book_dv01 * leverage:
        return
    large = [problem.names[i] for i in np.flatnonzero(traded > 0.1 * traded.max())]
    cause = (
        f"{listing(large)} respond to them in nearly the same proportions "
        f"(condition number {np.linalg.cond(neutral.rows):,.0f}), so the trades mostly offset each other"
        if len(large) > 1 and len(neutral.labels) > 1
        else f"{listing(large)} barely responds to it"
    )
    raise IllPosed(
        f"Neutrality to {listing(neutral.labels)} is nearly singular: {cause}. It would take "
        f"{traded.sum() / problem.book_dv01:,.1f} times the book's gross DV01{worse}."
    )


def conflict(problem: HedgeProblem) -> OverLimits:
    """The error that names a set of limits which cannot all hold.

    Each limit is dropped in turn. If the problem is still infeasible, that limit plays no part and stays
    dropped. Otherwise it is put back and named.
    """
    chosen = problem.usable
    scaled, parts = problem.scaled(chosen), []
    for label in scaled.neutral.labels:
        looser = replace(scaled, neutral=scaled.neutral.without(label))
        if least_cost(looser) is not None:
            parts.append(f"neutrality to {label}")
        else:
            scaled = looser
    looser = replace(scaled, budget=np.inf)
    if (needed := least_cost(looser)) is not None:
        parts.append(f"a budget of {problem.budget:,.6g} (at least {needed:,.0f} is needed)")
    else:
        scaled = looser
    for side, words, no_limit in (("lower", "at least", -np.inf), ("upper", "at most", np.inf)):
        for place in np.flatnonzero(np.isfinite(getattr(scaled, side))):
            bounds = getattr(scaled, side).copy()
            bounds[place] = no_limit
            looser = replace(scaled, **{side: bounds})
            if len(chosen) <= _MOST_NAMED and least_cost(looser) is None:
                scaled = looser
            else:
                name, size = problem.names[chosen[place]], getattr(problem, side)[chosen[place]]
                barred = f"no {'sale' if side == 'lower' else 'purchase'} of {name}"
                parts.append(f"a trade in {name} of {words} {size:+,.0f}" if size else barred)
    if len(parts) > 12:
        parts[12:] = [f"and {len(parts) - 12} more limits"]
    return OverLimits(
        f"These cannot all hold: {'; '.join(parts)}. Loosen one of them, or add instruments.",
        also=[LEAST_VARIANCE] if problem.neutral else [],
    )
