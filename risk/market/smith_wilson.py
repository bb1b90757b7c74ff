"""Smith-Wilson discount factors past the last liquid point, for many scenarios at once.

With w the ultimate forward rate, write a discount factor as P(t) = exp(-w t) Q(t). Smith and Wilson take

    Q(t) = 1 + sum_j b_j H(t, u_j),
    H(t, u) = alpha min(t, u) - exp(-alpha max(t, u)) sinh(alpha min(t, u)),

with the b that fit the discount factors at the liquid maturities u. Past the last of them, U, each H is a
constant plus a multiple of exp(-alpha t). So the level and the slope of Q at U settle the whole tail:

    Q(t) = Q(U) * (1 + gap * (1 - exp(-alpha (t - U))) / alpha),    gap = Q'(U) / Q(U).

`gap` is w less the forward rate at U. The slope Q'(U) is a weighted sum of the Q(u) - 1, whose weights depend
only on alpha and the maturities. For EIOPA's rule each scenario needs its own alpha, so the weights are
tabulated once as a Chebyshev series in log alpha, and no scenario solves a system.
"""

from functools import cached_property

import numpy as np
from numpy.polynomial import chebyshev

from risk.config.extrapolation import Extrapolation
from risk.core.arrays import Floats

LEAST_SHARE = 1e-4
"""The floor on Q(t) / Q(U). A forward rate more than a stated alpha above the UFR would take it below 0."""

_LEAST_ALPHA, _MOST_ALPHA = 0.05, 1.0
_TOLERANCE = 1e-4  # between the forward rate at the convergence point and the UFR
_DEGREE = 24
_HALVINGS = 48


class SmithWilson:
    """The method on the liquid maturities `years`. Its `convergence` point is in years from today."""

    def __init__(self, choice: Extrapolation, years: Floats, convergence: float) -> None:
        self._years, self._alpha, self._span = years, choice.alpha, convergence - years[-1]
        self._ufr = np.log1p((choice.ufr or 0) / 100)

    def shares(self, logs: Floats, years: Floats) -> Floats:
        """Q(t) / Q(U), time x scenario, from the liquid log discount factors, maturity x scenario."""
        alpha, gap = self.solve(logs)
        return 1 - gap / alpha * np.expm1(-np.outer(years - self._years[-1], alpha))

    def tail(self, logs: Floats, years: Floats) -> Floats:
        """Log discount factors at later times, in the same shape."""
        at_ufr = logs[-1] - self._ufr * (years - self._years[-1])[:, None]
        return at_ufr + np.log(np.maximum(self.shares(logs, years), LEAST_SHARE))

    def solve(self, logs: Floats) -> tuple[Floats, Floats]:
        """Each scenario's alpha and gap."""
        excess = np.expm1(logs + self._ufr * self._years[:, None])
        excess /= 1 + excess[-1]
        if self._alpha is not None:
            return np.full(logs.shape[1], self._alpha), self._slope_weights(self._alpha) @ excess
        series = self._series @ excess
        # Bisection, on the series' own axis, for the least alpha that converges in time.
        place, step = np.ones(logs.shape[1]), 1.0
        for _ in range(_HALVINGS):
            alpha, gap = _alpha_at(place - step), chebyshev.chebval(place - step, series, tensor=False)
            left = np.exp(-alpha * self._span)
            place -= step * (np.abs(gap) * left <= _TOLERANCE * (1 + gap * (1 - left) / alpha))
            step /= 2
        return _alpha_at(place), chebyshev.chebval(place, series, tensor=False)

    def _slope_weights(self, alpha: float) -> Floats:
        years = self._years
        early, late = np.minimum.outer(years, years), np.maximum.outer(years, years)
        wilson = alpha * early - np.exp(-alpha * late) * np.sinh(alpha * early)
        return np.linalg.solve(wilson, alpha * np.exp(-alpha * years[-1]) * np.sinh(alpha * years))

    @cached_property
    def _series(self) -> Floats:
        places = chebyshev.chebpts1(_DEGREE + 1)
        return chebyshev.chebfit(places, [self._slope_weights(a) for a in _alpha_at(places)], _DEGREE)


def _alpha_at(place: Floats) -> Floats:
    """From -1 to 1 over the range of alpha, evenly in its logarithm."""
    return _LEAST_ALPHA * (_MOST_ALPHA / _LEAST_ALPHA) ** ((place + 1) / 2)
