"""The exponential's power series, cut where the next term is lost in rounding."""

import math

import numpy as np

from risk.core.arrays import Floats, Ints

_TOLERANCE = 1e-15
_ORDERS = np.arange(1, 150)
FACTORIALS = np.array([float(math.factorial(n)) for n in range(151)])
_REACH = (_TOLERANCE * FACTORIALS[_ORDERS]) ** (1 / _ORDERS)


def terms_needed(reach: Floats) -> Ints:
    """How many terms of 1 + x + x^2/2 + ... give exp(x) for every |x| up to `reach`."""
    return np.searchsorted(_REACH, reach) + 1


def exp_outer(weights: Floats, x: Floats) -> Floats:
    """exp(weights[:, None] * x) for weights in [-1, 1], as one matrix product where that is quicker."""
    if len(weights) * len(x) > 2048 and len(weights) > 2:
        order = int(terms_needed(np.abs(x).max()))
        if order <= 16:
            powers = np.empty((order, len(x)))
            powers[0] = 1
            for n in range(1, order):
                np.multiply(powers[n - 1], x, out=powers[n])
            return (np.vander(weights, order, increasing=True) / FACTORIALS[:order]) @ powers
    return np.exp(weights[:, None] * x)
