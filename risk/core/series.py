"""The exponential's power series, cut where the next term is lost in rounding."""

import math

import numpy as np

from risk.core.arrays import Floats, Ints

_TOLERANCE = 1e-15
_ORDERS = np.arange(1, 150)
FACTORIALS = np.array([float(math.factorial(n)) for n in range(151)])
# The largest |x| for which the term x^n / n! is under the tolerance, for each order n.
_REACH = (_TOLERANCE * FACTORIALS[_ORDERS]) ** (1 / _ORDERS)


def terms_needed(reach: Floats) -> Ints:
    """How many terms of 1 + x + x^2/2 + ... give exp(x) for every |x| up to `reach`."""
    return np.searchsorted(_REACH, reach) + 1
