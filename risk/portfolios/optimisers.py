"""The weights of each allocation method, on plain arrays: minimum variance, Sharpe ratio and risk parity."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from risk.core.arrays import Floats
from risk.core.qp import NoSolution, PivotingSolver, Region

INFEASIBLE = (
    "No fully invested portfolio meets all the limits. Loosen the weight or sector limits or the target "
    "return; in principal space, use more components or allow short sales."
)
_MOST_STEPS = 100
_RISKLESS = 1e-10  # of the variance that the same weights would have in uncorrelated assets


def singular() -> NoSolution:
    """The error for a covariance under which some portfolio has no risk."""
    cause = "The covariance is singular: some mix of these assets shows no risk at all."
    return NoSolution(cause, "cleaning", ["shrinkage"], purpose="Give more dates than assets, or else")


@dataclass(frozen=True, eq=False)
class AllocationProblem:
    """An annual covariance `matrix`, `expected` returns, and the `region` that the limits allow.

    With a `span`, the weights are a mixture of its columns, and the solver searches over that mixture.
    """

    matrix: Floats
    expected: Floats
    risk_free: float
    region: Region
    span: Floats | None = None

    @cached_property
    def _searched(self) -> tuple[Floats, Region]:
        if self.span is None:
            return self.matrix, self.region
        return self.span.T @ self.matrix @ self.span, self.region.spanned(self.span)

    @cached_property
    def _least_variance(self) -> Floats:
        """The point of least variance. A portfolio with no risk is refused, since it shows a lack of data."""
        matrix, region = self._searched
        point = PivotingSolver().solve(matrix, np.zeros(len(matrix)), region)
        weights = self._weights(point)
        if weights @ self.matrix @ weights < _RISKLESS * (weights**2 @ self.matrix.diagonal()):
            raise singular()
        return point

    def _gains(self, by_asset: Floats) -> Floats:
        return by_asset if self.span is None else by_asset @ self.span

    def _weights(self, point: Floats) -> Floats:
        return point if self.span is None else (self.span @ point).clip(self.region.lower, self.region.upper)

    def min_variance(self, target: float | None = None) -> Floats:
        """The least volatile weights that expect at least `target`."""
        matrix, region = self._searched
        point, gains = self._least_variance, self._gains(self.expected)
        if target is not None and gains @ point < target:
            if (top := region.highest(gains)) is not None and gains @ top < target - 1e-12:
                raise NoSolution(
                    f"target_return is {target:.2%}, but at most {gains @ top:.2%} is in reach. Lower it."
                )
            point = PivotingSolver().solve(matrix, 0 * gains, region.limited(gains, target, target))
        return self._weights(point)

    def max_sharpe(self) -> Floats:
        """The weights with the greatest expected excess return for their volatility."""
        refusal = (
            "No portfolio has the highest Sharpe ratio: within the limits none expects more than "
            f"risk_free ({self.risk_free:.2%}), or the ratio keeps rising with leverage. Change "
            "expected_returns or the limits, or use min-variance."
        )
        return self._best_ratio(self.expected - self.risk_free, refusal)

    def nearest(self, ideal: Floats) -> Floats:
        """The weights whose returns are most correlated with those of `ideal`."""
        if ideal.sum() > 0 and self.region.excess(ideal / ideal.sum()) < 1e-12:
            return ideal / ideal.sum()
        refusal = "No fully invested portfolio holds these principal portfolios. Change n_components."
        return self._best_ratio(self.matrix @ ideal, refusal)

    def _best_ratio(self, by_asset: Floats, refusal: str) -> Floats:
        """The weights with the greatest gain over volatility, or the `refusal` if none has a positive one.

        It is the point of the frontier where the risk tolerance t in min x'Px / 2 - t gains @ x equals
        variance / gain.
        """
        from scipy.optimize import brentq

        (matrix, region), gains, solver = self._searched, self._gains(by_asset), PivotingSolver()

        def surplus(risk_tolerance: float) -> float:
            x = solver.solve(matrix, risk_tolerance * gains, region)
            return float(risk_tolerance * gains @ x - x @ matrix @ x)

        safest = solver.solve(matrix, 0 * gains, region)
        variance = safest @ matrix @ safest
        if gains.any() and variance > 1e-14 * matrix.diagonal().min():
            doubling = variance / np.abs(gains).max() * 2.0 ** np.arange(30)
            for low, high in pairwise([0.0, *doubling]):
                if surplus(high) > 0:
                    risk_tolerance = brentq(surplus, low, high, xtol=1e-13 * high)
                    return self._weights(solver.solve(matrix, risk_tolerance * gains, region))
        raise NoSolution(refusal)

    def frontier(self, points: int) -> Floats:
        """Point x asset weights, at even steps of expected return up from the least variance."""
        matrix, region = self._searched
        gains, solver = self._gains(self.expected), PivotingSolver()
        found = [self._least_variance]
        lowest, top = gains @ found[0], region.highest(gains)
        highest = gains @ top if top is not None else max(self.expected.max(), lowest + np.ptp(self.expected))
        if highest - lowest > 1e-10:
            # If expected returns tie, the top corner may not be the least volatile. Stop just short of it.
            corner = [top] if top is not None and len(np.unique(gains)) == len(gains) else []
            targets = np.linspace(lowest, highest - 1e-7 * (highest - lowest), points)
            for target in targets[1 : points - len(corner)]:
                found.append(solver.solve(matrix, 0 * gains, region.limited(gains, target, target)))
            found += corner
        return np.array([self._weights(point) for point in found])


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
    return (
        weights if region.excess(weights) < 1e-12 else _parity_within_limits(matrix, budgets, region, weights)
    )


def _parity_within_limits(matrix: Floats, budgets: Floats, region: Region, weights: Floats) -> Floats:
    """Find the t at which the weights sum to one without being made to, starting from `weights`."""
    from scipy.optimize import brentq

    region = replace(region, lower=np.maximum(region.lower, 1e-6 * np.minimum(weights, region.upper)))
    solver, start = PivotingSolver(), np.log(weights @ matrix @ weights)
    free = replace(region, rows=region.rows[1:], least=region.least[1:], most=region.most[1:])
    region.highest(np.zeros(len(weights)))  # refuses conflicting limits

    def surplus(log_tolerance: float) -> float:
        nonlocal weights
        weights = _constrained_newton(matrix, np.exp(log_tolerance) * budgets, free, weights, solver)
        return float(weights.sum() - 1)

    gap = surplus(start)
    log_tolerance, step = start, -np.sign(gap) * max(4 * abs(gap), 1e-3)
    while abs(gap) > 1e-12 and abs(step) < 16:
        if (further := surplus(log_tolerance + step)) * gap < 0:
            log_tolerance = brentq(surplus, log_tolerance, log_tolerance + step, xtol=1e-10)
            break
        log_tolerance, gap, step = log_tolerance + step, further, 2 * step
    return _constrained_newton(matrix, np.exp(log_tolerance) * budgets, region, weights, PivotingSolver())


def _unlimited_parity(matrix: Floats, budgets: Floats) -> Floats:
    """Newton's method on x'Px / 2 - budgets @ log(x)."""
    variances = matrix.diagonal()
    x = np.sqrt(budgets / variances)
    x /= np.sqrt(max(x @ matrix @ x, 1e-12))
    for _ in range(_MOST_STEPS):
        slope = matrix @ x - budgets / x
        if (error := np.abs(slope * x / budgets).max()) < 1e-10:
            return x / x.sum()
        if (x * x * variances).max() > 1e12:
            break
        x = _damped(matrix, budgets, x, _newton_step(matrix, budgets / x**2, slope, min(1e-2, error)))
    raise NoSolution(
        "Risk parity does not exist here: some long portfolio has no risk. Clean the covariance, or remove "
        "assets that exactly offset each other."
    )


def _newton_step(matrix: Floats, second_derivative: Floats, slope: Floats, tolerance: float) -> Floats:
    """Solve (matrix + diag(second_derivative)) @ step = -slope by conjugate gradients."""
    from scipy.sparse.linalg import LinearOperator, cg

    diagonal = matrix.diagonal() + second_derivative
    hessian = LinearOperator(matrix.shape, lambda v: matrix @ v + second_derivative * v, dtype=float)
    scaling = LinearOperator(matrix.shape, lambda v: v / diagonal, dtype=float)
    return cg(hessian, -slope, rtol=tolerance, M=scaling)[0]


def _constrained_newton(
    matrix: Floats, budgets: Floats, region: Region, x: Floats, solver: PivotingSolver
) -> Floats:
    """Minimise x'Px / 2 - budgets @ log(x) in a region. Each Newton step is a quadratic programme."""
    for _ in range(_MOST_STEPS):
        hessian = matrix.copy()
        np.fill_diagonal(hessian, matrix.diagonal() + budgets / x**2)
        target = solver.solve(hessian, 2 * budgets / x, region)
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
    product = matrix @ step
    while length * (x + length / 2 * step) @ product > budgets @ np.log1p(length * change) and length > 1e-9:
        length /= 2
    return x + length * step
