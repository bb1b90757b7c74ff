"""The Student t distribution with unit variance that the simulation starts from, in forms quick to call."""

from functools import cache

import numpy as np

from risk.core.arrays import Floats

DEGREES = 5
_UNIT = np.sqrt((DEGREES - 2) / DEGREES)
_REACH = 7.0  # normal scores that the tables cover: a probability of 1e-12
_STEPS = 2048


def quantile(probability: Floats | float) -> Floats:
    """The value below which `probability` lies."""
    from scipy.special import stdtrit

    return stdtrit(DEGREES, probability) * _UNIT


def mean_shortfall(level: Floats) -> Floats:
    """E[max(level - T, 0)], which is also the integral of the distribution function up to `level`."""
    from scipy.special import beta, stdtr

    t = level / _UNIT
    density = (1 + t * t / DEGREES) ** (-(DEGREES + 1) / 2) / (np.sqrt(DEGREES) * beta(DEGREES / 2, 0.5))
    return _UNIT * (t * stdtr(DEGREES, t) + (DEGREES + t * t) / (DEGREES - 1) * density)


def from_normal(scores: Floats) -> Floats:
    """The values with the same probabilities as standard normal `scores`."""
    return _read(_tables()[0], scores)


def spread_given(first: Floats, scores: Floats) -> Floats:
    """Draws of the factor that turns normals into the other axes of a multivariate t, given its `first`."""
    return np.sqrt(DEGREES - 2 + first * first) * _read(_tables()[1], scores)


@cache
def _tables() -> tuple[Floats, Floats]:
    """Exact inverses cost a microsecond a point; these are within 1e-5 of them at a hundredth of that."""
    from scipy.special import chdtri, ndtr

    scores = np.linspace(-_REACH, _REACH, _STEPS + 1)
    return -np.sign(scores) * quantile(ndtr(-np.abs(scores))), chdtri(DEGREES + 1, ndtr(scores)) ** -0.5


def _read(table: Floats, scores: Floats) -> Floats:
    place = np.clip((scores + _REACH) * (_STEPS / (2 * _REACH)), 0, _STEPS - 1e-9)
    low = place.astype(np.intp)
    return table[low] + np.diff(table)[low] * (place - low)
