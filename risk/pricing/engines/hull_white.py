"""The Hull-White model, dr = (theta(t) - a r) dt + sigma dW, and its calibration to swaptions.

It is written in Hagan's linear Gaussian form, in which today's curve is an input and theta never appears.
A driftless normal state x has the variance zeta(t) at time t, and a payment of 1 at T is then worth

    D(T) exp(-H(T) x - H(T)^2 zeta(t) / 2)

in today's money, where D is today's discount factor. Rates are normal, so negative ones are ordinary. Times
are ACT/365 years, and rates and volatilities are decimals.
"""

import numpy as np

from risk.core.arrays import Floats
from risk.dates.daycounts import ACT_360
from risk.market.curve import Curve
from risk.market.indices import overnight_index

MEAN_REVERSION = 0.03
_LEAST_REVERSION = 1e-7  # stands in for zero, at which the formulas divide 0 by 0
_ANNUITY_NODES = 8


def decay(mean_reversion: Floats | float, years: Floats) -> Floats:
    """H(T) = (1 - exp(-a T)) / a: the fall of a zero-coupon bond's log price per unit of short rate."""
    reversion = np.maximum(mean_reversion, _LEAST_REVERSION)
    return -np.expm1(-reversion * years) / reversion


def unit_variance(mean_reversion: Floats | float, years: Floats) -> Floats:
    """zeta(t) = (exp(2 a t) - 1) / 2a, the state's variance at a constant short-rate volatility of 1."""
    reversion = np.maximum(mean_reversion, _LEAST_REVERSION)
    return np.expm1(2 * reversion * years) / (2 * reversion)


def calibrated_volatility(
    curve: Curve,
    mean_reversion: Floats | float,
    expiry: Floats,
    tenor: Floats,
    normal_vol: Floats,
    offset: Floats | float = 0.0,
    fixed_leg: tuple[Floats | int, Floats | int] | None = None,
) -> Floats:
    """The constant short-rate volatility at which the model prices each swaption as `normal_vol` does.

    A swaption is an option to exchange par for a coupon bond. In the model that bond's forward price is
    nearly lognormal, with a standard deviation of its mean H times the square root of zeta. Matching
    Bachelier's price gives that deviation in closed form.

    `expiry` and `tenor` are flat arrays, and `offset` is the strike less the forward rate. `fixed_leg` has
    the payments a year and the day count, which are by default those of the curve's standard swap.
    """
    index, expiry = curve.index or overnight_index(curve.currency), np.maximum(expiry, 1 / 365)
    frequency, day_count = fixed_leg or (index.fixed_frequency, index.fixed_day_count)
    # By the midpoint rule, payments at 1, 2, ..., n periods span 1/2 to n + 1/2. Gauss-Legendre quadrature
    # over that span serves any tenor at the same cost.
    points, weights = np.polynomial.legendre.leggauss(_ANNUITY_NODES)
    years = (np.minimum(tenor, 1 / frequency) + tenor * (1 + points[:, None])) / 2
    start = curve.log_discount(365 * expiry)
    values = weights[:, None] / 2 * tenor * np.exp(curve.log_discount(365 * (expiry + years)) - start)
    annuity = values.sum(axis=0) * np.where(day_count == ACT_360, 365 / 360, 1)
    principal = np.exp(curve.log_discount(365 * (expiry + tenor)) - start)
    bond = np.maximum(1 + offset * annuity, principal / 2)
    shares = np.vstack([values / values.sum(axis=0) * (bond - principal), principal]) / bond
    decays = decay(mean_reversion, np.vstack([years, tenor]))
    mean = np.maximum((shares * decays).sum(axis=0), 1e-9)
    # The bond's mean H falls as rates rise. Use its average over the way from the forward price to par.
    exposure = mean - (shares * (decays - mean) ** 2).sum(axis=0) * np.log(bond) / mean / 2
    # The lognormal deviation that gives the same option price is the normal one over the logarithmic mean of
    # the forward price and par, with a small correction for its own size.
    excess = np.where(np.abs(bond - 1) < 1e-9, 1e-9, bond - 1)
    deviation = normal_vol * np.sqrt(expiry) * annuity * np.log1p(excess) / excess
    deviation *= 1 + deviation**2 / 24
    # The variance of the short rate at expiry is zeta exp(-2 a t), which is H(t) at twice the reversion.
    return deviation / np.maximum(exposure, 1e-9) / np.sqrt(decay(2 * mean_reversion, expiry))
