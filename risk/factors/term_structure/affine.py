"""Adrian, Crump and Moench's three regressions, on arrays. Rates are continuous fractions a month.

The factors X follow X[t+1] = Phi X[t] + v, with a mean of zero and v of covariance S. A bond's excess return
over a month is regressed on a constant, v and X[t], which gives a, beta and c, and errors of variance s2.
No arbitrage then makes the prices of risk

    lambda0 = the regression of a + (beta' S beta + s2) / 2 on beta,    lambda1 = that of c on beta,

and the log price of an n-month bond A[n] + B[n]' X, where with the one-month rate delta0 + delta1' X

    A[n+1] = A[n] - B[n]' lambda0 + (B[n]' S B[n] + s2) / 2 - delta0,
    B[n+1]' = B[n]' (Phi - lambda1) - delta1'.

The same recursion without prices of risk gives the risk-neutral yields, and the premium is the difference.
"""

from dataclasses import dataclass

import numpy as np

from risk.core.arrays import Floats
from risk.pca.eigen import sorted_eigh

_FIRST_FITTED = 2  # the components are those of yields from three months out
_MOST_PERSISTENT = 0.999  # a month: beyond 1, expected rates would grow without bound


@dataclass(frozen=True, eq=False)
class AffineModel:
    """A fitted model, whose factors are (yields - mean) @ weights.

    `fitted` and `neutral` are (1 + factor) x maturity loadings, which turn a `state` into the model's yields
    and the risk-neutral yields. `was_explosive` says that the factors' persistence had to be capped.
    """

    mean: Floats
    weights: Floats
    fitted: Floats
    neutral: Floats
    was_explosive: bool

    def state(self, yields: Floats) -> Floats:
        """Date x (1 + factor), from yields at each monthly maturity."""
        return _with_constant((yields - self.mean) @ self.weights)


def fit_affine(yields: Floats, count: int) -> AffineModel:
    """Fit `count` factors to month x maturity, from 1 month out. A month that is missing is a row of NaN."""
    known = np.isnan(yields).sum(axis=1) == 0
    mean, months = yields[known].mean(axis=0), np.arange(1, yields.shape[1] + 1)
    variances, vectors = sorted_eigh(np.cov(yields[known, _FIRST_FITTED:].T), count)
    weights = np.vstack([np.zeros((_FIRST_FITTED, count)), vectors / np.sqrt(variances.clip(1e-24))])
    factors, log_prices = (yields - mean) @ weights, -yields * months
    before = np.flatnonzero(known[:-1] & known[1:])
    after = before + 1

    persistence = _regression(_with_constant(factors[before]), factors[after])[1:].T
    shocks = factors[after] - factors[before] @ persistence.T
    covariance = shocks.T @ shocks / len(shocks)

    priced = np.append(6, months[11::12]) - 1  # the columns of the bonds whose returns are priced
    excess = log_prices[after][:, priced - 1] - log_prices[before][:, priced] - yields[before, :1]
    design = _with_constant(np.hstack([shocks, factors[before]]))
    slopes = _regression(design, excess)
    noise = float(((excess - design @ slopes) ** 2).mean())
    constant, betas, predictable = slopes[0], slopes[1 : count + 1].T, slopes[count + 1 :].T

    lambda0 = _regression(betas, constant + (np.vecdot(betas @ covariance, betas) + noise) / 2)
    lambda1 = _regression(betas, predictable)
    short_rate = _regression(_with_constant(factors[known]), yields[known, 0])

    def loadings(drift: Floats, transition: Floats) -> Floats:
        a, b, found = -short_rate[0], -short_rate[1:], []
        for maturity in months:
            found.append(-np.append(a, b) / maturity)
            a += b @ drift + (b @ covariance @ b + noise) / 2 - short_rate[0]
            b = b @ transition - short_rate[1:]
        return np.column_stack(found)

    spectral_radius = np.abs(np.linalg.eigvals(persistence)).max()
    stable = persistence * min(1, _MOST_PERSISTENT / spectral_radius)
    fitted, neutral = loadings(-lambda0, persistence - lambda1), loadings(np.zeros(count), stable)
    return AffineModel(mean, weights, fitted, neutral, bool(spectral_radius > _MOST_PERSISTENT))


def _with_constant(columns: Floats) -> Floats:
    return np.column_stack([np.ones(len(columns)), columns])


def _regression(design: Floats, targets: Floats) -> Floats:
    return np.linalg.lstsq(design, targets)[0]
