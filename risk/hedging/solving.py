"""Sizes for a given choice of instruments, and the reason when there are none."""

from dataclasses import replace

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.core.errors import listing
from risk.hedging import programmes
from risk.hedging.problem import IllPosed, Neutrality, OverLimits, Problem, Scaled

MOST_LEVERAGE = 4.0
"""A neutral hedge may trade this many times the gross DV01 that it hedges; half as many if it adds risk."""

_MOST_NAMED = 64


def solve(problem: Problem, chosen: Ints) -> Floats:
    """The unrounded size of every candidate, when only the `chosen` are traded."""
    scaled = problem.scaled(chosen)
    neutral, names = scaled.neutral, [problem.names[i] for i in chosen]
    found: Floats | None
    found = free = programmes.on_face(scaled.matrix, scaled.cross, neutral.rows, neutral.exposure)
    if (np.abs(neutral.rows @ free + neutral.exposure) > 1e-9 * (neutral.gross + np.abs(free).sum())).any():
        raise IllPosed(
            f"{listing(names)} cannot offset {listing(neutral.labels)} at once: that "
            f"takes {len(neutral.labels)} instruments with different exposures."
        )
    if len(chosen) and scaled.scenarios is not None:
        found = programmes.least_shortfall(scaled, scaled.scenarios, free)
    elif not scaled.allows(free):
        found = programmes.least_variance(scaled)
    if found is None:
        raise OverLimits("No hedge meets the limits.")
    sizes = np.zeros(len(problem.names))
    found = np.where(np.abs(found) < 1e-10, 0.0, found)
    sizes[chosen] = np.clip(found * scaled.unit, problem.lower[chosen], problem.upper[chosen])
    if neutral.labels:
        _refuse_huge(problem, sizes, neutral)
    return sizes


def _refuse_huge(problem: Problem, sizes: Floats, neutral: Neutrality) -> None:
    traded = np.abs(sizes - np.clip(0, problem.lower, problem.upper)) * problem.dv01
    adds_risk = problem.variance_left(sizes) > problem.variance
    if not problem.book_dv01 or traded.sum() <= problem.book_dv01 * MOST_LEVERAGE / (1 + adds_risk):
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
        f"{traded.sum() / problem.book_dv01:,.1f} times the book's gross DV01{' and add risk' * adds_risk}."
    )


def conflict(problem: Problem) -> OverLimits:
    """The error that names limits which cannot hold together, and none that plays no part."""
    chosen = problem.usable
    scaled, parts = problem.scaled(chosen), []
    for label in scaled.neutral.labels:
        neutral = scaled.neutral
        others = np.array(neutral.labels) != label
        fewer = Neutrality(
            [name for name in neutral.labels if name != label],
            *(part[others] for part in (neutral.rows, neutral.exposure, neutral.gross)),
        )
        if _feasible(looser := replace(scaled, neutral=fewer)):
            parts.append(f"neutrality to {label}")
        else:
            scaled = looser
    if (cheapest := programmes.least_cost(looser := replace(scaled, budget=np.inf))) is not None:
        needed = problem.costs[chosen] @ np.abs(cheapest * scaled.unit)
        parts.append(f"a budget of {problem.budget:,.6g} (at least {needed:,.0f} is needed)")
    else:
        scaled = looser
    for side, words, endless in (("lower", "at least", -np.inf), ("upper", "at most", np.inf)):
        for place in np.flatnonzero(np.isfinite(getattr(scaled, side))):
            bounds = getattr(scaled, side).copy()
            bounds[place] = endless
            if len(chosen) <= _MOST_NAMED and not _feasible(looser := replace(scaled, **{side: bounds})):
                scaled = looser
            else:
                name, size = problem.names[chosen[place]], getattr(problem, side)[chosen[place]]
                barred = f"no {'sale' if side == 'lower' else 'purchase'} of {name}"
                parts.append(f"a trade in {name} of {words} {size:+,.0f}" if size else barred)
    rest = f"; and {len(parts) - 12} more limits" if len(parts) > 12 else ""
    return OverLimits(
        f"These cannot all hold: {'; '.join(parts[:12])}{rest}. Loosen one of them, add instruments, or use "
        'the method "min-variance", which goes as far as the limits allow.'
    )


def _feasible(scaled: Scaled) -> bool:
    return programmes.least_cost(scaled) is not None
