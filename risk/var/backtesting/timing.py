"""Tests of when breaches came. P-values are simulated: chi-squared ones reject right models too often.

Statistics take `places`, sample x breach: the ascending rows of the breaches, padded with rows past the end.
"""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.var.backtesting.coverage import Statistic, coverage_ratio

LAGS = 4
"""Past breaches among the regressors of the dynamic quantile test."""

_SAMPLES = 3999
_FEWEST_SAMPLES = 199
_CELLS = 2**20


def time_between_failures(hits: Mask, tail: float) -> Statistic:
    """Haas's test: the sum of Kupiec's ratios for the wait before each breach."""

    def statistic(places: Ints) -> Floats:
        waits = np.diff(places, axis=1, prepend=-1)
        return (coverage_ratio(np.array(1), waits, tail) * (places < len(hits))).sum(axis=1)

    return _against_chance(statistic, hits, tail)


def dynamic_quantile(hits: Mask, var: Floats, tail: float) -> Statistic:
    """Engle and Manganelli's test that neither the day's VaR nor the last four breaches predict a breach."""
    days, level = len(hits), var[LAGS:] - var[LAGS:].mean()
    level = level / level.std() if level.std() > 1e-12 * np.abs(var).max() else 0 * level
    plain = np.zeros((2, days + LAGS + 1))  # the constant and VaR, zero outside the rows of the regression
    plain[0, LAGS:days], plain[1, LAGS:days] = 1, level

    def statistic(places: Ints) -> Floats:
        """From the cross products of the constant, VaR, and breaches at lags 0 to 4, which are sparse."""
        products = np.zeros((len(places), LAGS + 3, LAGS + 3))
        products[:, :2, :2] = plain @ plain.T
        lagged = [plain[:, np.minimum(places, days) + lag] for lag in range(LAGS + 1)]
        for lag, columns in enumerate(lagged, 2):
            products[:, :2, lag] = products[:, lag, :2] = columns.sum(axis=2).T
            products[:, lag, lag] = products[:, 0, lag]
        follows = np.zeros((LAGS + 1, *places.shape), dtype=bool)  # a breach came so many rows earlier
        for back in range(1, LAGS + 1):
            apart = places[:, back:] - places[:, :-back]
            follows[:, :, back:] |= apart == np.arange(LAGS + 1)[:, None, None]
        for near, far in combinations(range(LAGS + 1), 2):
            both = (lagged[near][0] * follows[far - near]).sum(axis=1)
            products[:, near + 2, far + 2] = products[:, far + 2, near + 2] = both
        regressors = np.delete(np.arange(LAGS + 3), 2)
        surprise = (products[:, 2] - tail * products[:, 0])[:, regressors]
        inverse = np.linalg.pinv(products[:, regressors[:, None], regressors], rcond=1e-11, hermitian=True)
        return np.einsum("si,sij,sj->s", surprise, inverse, surprise) / (tail * (1 - tail))

    return _against_chance(statistic, hits, tail)


def _against_chance(statistic: Callable[[Ints], Floats], hits: Mask, tail: float) -> Statistic:
    """The statistic, and its rank among those of seeded samples with independent breaches."""
    expected = len(hits) * tail
    width = int(expected + 6 * np.sqrt(expected)) + 6
    samples = min(max(_CELLS // width, _FEWEST_SAMPLES), _SAMPLES)
    chance = statistic(np.random.default_rng(0).geometric(tail, (samples, width)).cumsum(axis=1) - 1)
    value = float(statistic(np.append(np.flatnonzero(hits), len(hits))[None])[0])
    return Statistic(value, (1 + int((chance >= value - 1e-9 * (1 + value)).sum())) / (1 + samples))
