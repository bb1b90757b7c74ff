"""Option prices under Bachelier's and Black's models, and the normal volatility that gives a Black price.

Rates and volatilities are decimals here. A deviation is a volatility times the root of the time to expiry.
"""

import math
from collections.abc import Callable

import numpy as np

from risk.core.arrays import Floats, Ints

TINY = 1e-12
_HALVINGS = 48


def bachelier(money: Floats, deviation: Floats) -> Floats:
    """The mean of max(x, 0) for a normal x with mean `money`."""
    from scipy.special import ndtr

    score = money / deviation
    value = ndtr(score)
    value *= money
    score *= score
    score *= -0.5
    np.exp(score, out=score)
    score *= deviation / math.sqrt(2 * math.pi)
    value += score
    return value


def black(forward: Floats, strike: Floats, deviation: Floats, payer: Ints) -> Floats:
    """Black's formula on shifted rates. A forward below zero leaves only intrinsic value."""
    from scipy.special import ndtr

    up = np.log(np.maximum(forward, TINY) / strike) / deviation + deviation / 2
    return payer * (forward * ndtr(payer * up) - strike * ndtr(payer * (up - deviation)))


def time_value(forward: Floats, strike: Floats, deviation: Floats, *, is_black: bool = False) -> Floats:
    """An option's time value, taken as the price of the out-of-the-money option at its strike.

    Subtracting the intrinsic value from an in-the-money price would lose the digits that fix the volatility.
    """
    deviation = np.maximum(deviation, TINY)
    if is_black:
        return black(forward, strike, deviation, np.where(strike >= forward, 1, -1))
    return bachelier(-np.abs(forward - strike), deviation)


def solve_rising(price: Callable[[Floats], Floats], target: Floats, low: Floats, high: Floats) -> Floats:
    """Where a rising function meets each target, or else the nearer bound.

    Bisection needs no vega, which vanishes far from the money, and takes all options at once.
    """
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        above = price(middle) > target
        low, high = np.where(above, low, middle), np.where(above, middle, high)
    return (low + high) / 2


def normal_of_black(vol: Floats, forward: Floats, strike: Floats, years: Floats) -> Floats:
    """The normal volatility with the same price as a Black one. NaN unless both shifted rates are above 0."""
    valid = np.minimum(forward, strike) > 0
    forward, strike = np.where(valid, forward, 1.0), np.where(valid, strike, 1.0)
    root_time, log_ratio = np.sqrt(np.maximum(years, 1 / 365)), np.log(forward / strike)
    # At short expiries the answer is vol times the logarithmic mean of the two rates, and later it is less.
    near = np.abs(log_ratio) < 1e-8
    limit = vol * np.where(near, forward, (forward - strike) / np.where(near, 1, log_ratio))
    target = time_value(forward, strike, vol * root_time, is_black=True)
    found = solve_rising(
        lambda x: time_value(forward, strike, x * root_time), target, 0 * limit, 1.01 * limit
    )
    return np.where(valid, np.where(target > 1e-100, found, limit), np.nan)


def days_in_arrears(first: Ints, last: Ints) -> Floats:
    """The days of full variance in a rate that compounds from `first` to `last` days ahead.

    Until the period starts, the whole rate is uncertain. After that, a move reaches only the share of the
    period that is left, so volatility falls in a straight line to zero at the last fixing. The integral of
    its square is a third of the period (Lyashenko and Mercurio, "Looking forward to backward-looking rates").
    """
    before = np.maximum(first, 0)
    return before + np.maximum(last - before, 0) ** 3 / (3 * np.maximum(last - first, 1) ** 2)
