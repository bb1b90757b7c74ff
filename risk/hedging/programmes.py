"""The convex programmes behind a hedge: least variance, least ES and least cost, within limits."""

from dataclasses import replace
from typing import Any

import numpy as np

from risk.core.arrays import Floats, Mask
from risk.hedging.problem import NoHedge, Scaled, Scenarios, tail_count

_RANK = 1e-11  # a smaller singular value of the unit-length conditions counts as zero
_AT_LIMIT = 1e-7


def on_face(matrix: Floats, cross: Floats, rows: Floats, exposure: Floats) -> Floats:
    """The least x @ matrix @ x + 2 cross @ x among the x that bring rows @ x + exposure nearest to zero."""
    if not rows.size:
        return np.linalg.solve(matrix, -cross)
    left, values, right = np.linalg.svd(rows)
    rank = np.count_nonzero(values > _RANK)
    start, free = -(exposure @ left[:, :rank] / values[:rank]) @ right[:rank], right[rank:]
    return start - np.linalg.solve(free @ matrix @ free.T, free @ (cross + matrix @ start)) @ free


def least_variance(problem: Scaled) -> Floats | None:
    """The sizes within the limits, or None if there are none."""
    sizes = _conic(problem, problem.matrix, problem.cross)
    if sizes is None:
        return None
    sizes, free = _snapped(problem, sizes)
    rows, exposure = problem.neutral.rows, problem.neutral.exposure
    if problem.costs @ np.abs(sizes) > problem.budget - _AT_LIMIT:
        rows, exposure = (
            np.vstack([rows, problem.costs * np.sign(sizes)]),
            np.append(exposure, -problem.budget),
        )
    # An interior-point method stops just short of the limits that bind. On them, the answer is exact.
    exact = np.where(free, 0.0, sizes)
    exact[free] = on_face(
        problem.matrix[np.ix_(free, free)],
        (problem.cross + problem.matrix @ exact)[free],
        rows[:, free],
        exposure + rows @ exact,
    )
    return exact if problem.allows(exact) else sizes


def least_shortfall(problem: Scaled, scenarios: Scenarios, start: Floats) -> Floats | None:
    """Rockafellar and Uryasev's programme, on a growing set of the scenarios that can reach the tail."""
    count, size = tail_count(scenarios), len(start)
    working = np.zeros(len(scenarios.book), dtype=bool)
    working[:: len(working) // 64] = True
    sizes: Floats | None = start
    while sizes is not None:
        worst = np.argsort(scenarios.book + scenarios.units @ sizes)
        if sizes is not start and working[worst[:count]].all():
            return _snapped(problem, sizes)[0]
        working[worst[: 2 * count]] = True
        some = replace(scenarios, book=scenarios.book[working], units=scenarios.units[working], tail=count)
        sizes = _conic(problem, 1e-9 * np.eye(size), np.zeros(size), tail=some)
    return None


def least_cost(problem: Scaled) -> Floats | None:
    """The cheapest sizes that are neutral and within the limits, or None if there are none."""
    size = len(problem.cross)
    return _conic(problem, np.zeros((size, size)), np.zeros(size), charge=1.0)


def _snapped(problem: Scaled, sizes: Floats) -> tuple[Floats, Mask]:
    """Sizes that all but touch a bound or zero, put on it; and which others are left."""
    free = np.ones(len(sizes), dtype=bool)
    for level in (np.zeros(len(sizes)), problem.lower, problem.upper):
        near = np.abs(sizes - level) < _AT_LIMIT
        sizes, free = np.where(near, level, sizes), free & ~near
    return sizes, free


def _conic(
    problem: Scaled, matrix: Floats, cross: Floats, *, charge: float = 0.0, tail: Scenarios | None = None
) -> Floats | None:
    """Clarabel's solution. Sizes are followed by their absolute values, then VaR and the losses beyond it.

    `tail.tail` is here a number of scenarios.
    """
    import clarabel
    from scipy import sparse

    size, neutral = len(cross), problem.neutral
    eye, capped, floored = np.eye(size), np.isfinite(problem.upper), np.isfinite(problem.lower)
    rows = np.vstack([neutral.rows, eye[capped], -eye[floored]])
    levels = np.concatenate([-neutral.exposure, problem.upper[capped], -problem.lower[floored]])
    if charge or np.isfinite(problem.budget):
        rows = np.block([[rows, np.zeros(rows.shape)], [eye, -eye], [-eye, -eye]])
        levels, cross = (
            np.append(levels, np.zeros(2 * size)),
            np.append(cross, charge * problem.costs + 1e-12),
        )
    if np.isfinite(problem.budget):
        rows = np.vstack([rows, np.append(np.zeros(size), problem.costs)])
        levels = np.append(levels, problem.budget)
    limits: Any = sparse.csc_matrix(rows)
    if tail is not None:
        count = len(tail.book)
        losses, beyond = np.pad(-tail.units, ((0, 0), (0, len(cross) - size))), -sparse.identity(count)
        limits = sparse.bmat(
            [[limits, None, None], [losses, -np.ones((count, 1)), beyond], [None, None, beyond]], format="csc"
        )
        levels = np.concatenate([levels, tail.book, np.zeros(count)])
        cross = np.concatenate([cross, [1.0], np.full(count, 1 / tail.tail)])
    squares = sparse.csc_matrix(np.triu(matrix))
    squares.resize(len(cross), len(cross))
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-11
    cones = [
        clarabel.ZeroConeT(len(neutral.labels)),
        clarabel.NonnegativeConeT(len(levels) - len(neutral.labels)),
    ]
    found = clarabel.DefaultSolver(squares, cross, limits, levels, cones, settings).solve()
    status = str(found.status)
    if status.endswith("PrimalInfeasible"):
        return None
    if not status.endswith("Solved"):
        raise NoHedge(
            f"The optimiser found no hedge ({status}). Loosen the limits, or use fewer instruments."
        )
    return np.array(found.x[:size])
