"""Minimum variance, the best reward for risk, and risk parity, on plain arrays."""

from dataclasses import replace

import numpy as np

from risk.core.arrays import Floats
from risk.portfolios.quadratic import NoSolution, Programme, Region

_MOST_STEPS = 100


def least_variance(matrix: Floats, region: Region) -> Floats:
    """The point of the region with the least variance."""
    return Programme().solve(matrix, np.zeros(len(matrix)), region)


def best_ratio(matrix: Floats, gains: Floats, region: Region) -> Floats | None:
    """The point with the greatest gains @ x over volatility, or None if no point attains a positive one.

    It is the point of the frontier where the appetite t in min x'Px / 2 - t gains @ x equals variance / gain.
    """
    from scipy.optimize import brentq

    programme = Programme()

    def surplus(appetite: float) -> float:
        x = programme.solve(matrix, appetite * gains, region)
        return float(appetite * gains @ x - x @ matrix @ x)

    safest = programme.solve(matrix, 0 * gains, region)
    variance = safest @ matrix @ safest
    if not gains.any() or variance <= 1e-14 * matrix.diagonal().min():
        return None
    low, high = 0.0, variance / np.abs(gains).max()
    for _ in range(30):
        if surplus(high) > 0:
            return programme.solve(matrix, brentq(surplus, low, high, xtol=1e-13 * high) * gains, region)
        low, high = high, 2 * high
    return None


def risk_parity(matrix: Floats, budgets: Floats, region: Region) -> Floats:
    """Long weights whose shares of risk are the budgets, or as near as the region allows.

    Under limits it minimises w'Pw / 2 - t budgets @ log(w), with the t at which the weights sum to one by
    themselves (Richard and Roncalli, 2019). Assets that no limit touches keep their budgets' proportions.
    """
    held, weights = budgets > 0, np.zeros(len(budgets))
    if not held.all():
        rest = replace(region, lower=region.lower[held], upper=region.upper[held], rows=region.rows[:, held])
        weights[held] = risk_parity(matrix[np.ix_(held, held)], budgets[held], rest)
        return weights
    weights = _unlimited_parity(matrix, budgets)
    return weights if region.excess(weights) < 1e-12 else _fitted_parity(matrix, budgets, region, weights)


def _fitted_parity(matrix: Floats, budgets: Floats, region: Region, weights: Floats) -> Floats:
    from scipy.optimize import brentq

    region = replace(region, lower=np.maximum(region.lower, 1e-6 * np.minimum(weights, region.upper)))
    programme, start = Programme(), np.log(weights @ matrix @ weights)
    free = replace(region, rows=region.rows[1:], least=region.least[1:], most=region.most[1:])
    region.highest(np.zeros(len(weights)))  # refuses conflicting limits

    def surplus(log_appetite: float) -> float:
        nonlocal weights
        weights = _limited_parity(matrix, np.exp(log_appetite) * budgets, free, weights, programme)
        return float(weights.sum() - 1)

    gap = surplus(start)
    appetite, step = start, -np.sign(gap) * max(4 * abs(gap), 1e-3)
    while abs(gap) > 1e-12 and abs(step) < 16:
        if (further := surplus(appetite + step)) * gap < 0:
            appetite = brentq(surplus, appetite, appetite + step, xtol=1e-10)
            break
        appetite, gap, step = appetite + step, further, 2 * step
    return _limited_parity(matrix, np.exp(appetite) * budgets, region, weights, Programme())


def _unlimited_parity(matrix: Floats, budgets: Floats) -> Floats:
    """Newton's method on x'Px / 2 - budgets @ log(x), by conjugate gradients: nothing is factorised."""
    from scipy.sparse.linalg import LinearOperator, cg

    variances, size = matrix.diagonal(), len(matrix)
    x = np.sqrt(budgets / variances)
    x /= np.sqrt(max(x @ matrix @ x, 1e-12))
    for _ in range(_MOST_STEPS):
        slope = matrix @ x - budgets / x
        if (error := np.abs(slope * x / budgets).max()) < 1e-10:
            return x / x.sum()
        if (x * x * variances).max() > 1e12:
            break
        bend = budgets / x**2
        hessian = LinearOperator((size, size), lambda v, bend=bend: matrix @ v + bend * v, dtype=float)
        scaling = LinearOperator((size, size), lambda v, bend=bend: v / (variances + bend), dtype=float)
        step = cg(hessian, -slope, rtol=min(1e-2, error), M=scaling)[0]
        x = _damped(matrix, budgets, x, step)
    raise NoSolution(
        "Risk parity does not exist here: some long portfolio has no risk. Clean the covariance, or remove "
        "assets that exactly offset each other."
    )


def _limited_parity(
    matrix: Floats, budgets: Floats, region: Region, x: Floats, programme: Programme
) -> Floats:
    for _ in range(_MOST_STEPS):
        hessian = matrix.copy()
        np.fill_diagonal(hessian, matrix.diagonal() + budgets / x**2)
        target = programme.solve(hessian, 2 * budgets / x, region)
        if np.abs(target / x - 1).max() < 1e-6:
            return target
        x = target if region.excess(x) > 1e-9 else _damped(matrix, budgets, x, target - x)
    raise NoSolution("Risk parity did not settle under these limits. Loosen them.")


def _damped(matrix: Floats, budgets: Floats, x: Floats, step: Floats) -> Floats:
    """Go as far along `step` as keeps x positive and lowers the objective."""
    change = step / x
    if np.abs(change).max() < 0.1:
        return x + step
    length = 0.9 / max(0.9, -change.min())
    pull = matrix @ step
    while length * (x + length / 2 * step) @ pull > budgets @ np.log1p(length * change) and length > 1e-9:
        length /= 2
    return x + length * step
