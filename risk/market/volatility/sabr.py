"""The SABR model's implied volatilities, and its fit to a smile.

The expansions are those of Hagan, Kumar, Lesniewski and Woodward, "Managing smile risk" (2002). Rates and
volatilities are decimals, and the rates are already shifted.
"""

import numpy as np

from risk.core.arrays import Floats

PARAMETERS = ("alpha", "beta", "rho", "nu")
FITTED_BETA, FITTED_SHIFT = 0.5, 0.03
"""What a fit holds fixed. Beta and rho both tilt a smile, so quotes cannot tell the two apart."""
FEWEST_STRIKES = 3

_LEAST_RATE = 1e-4
_MOST_RHO = 0.999
_AT_THE_MONEY = 10  # the weight of the quote nearest the forward, since a surface anchors the smile there


def sabr_volatility(
    forward: Floats | float,
    strike: Floats,
    years: Floats | float,
    parameters: Floats,
    *,
    is_black: bool = False,
) -> Floats:
    """The normal or Black volatility at each strike. `parameters` are `PARAMETERS`, along the first axis."""
    alpha, beta, rho, nu = parameters
    forward, strike = np.maximum(forward, _LEAST_RATE), np.maximum(strike, _LEAST_RATE)
    mean, log_ratio = np.sqrt(forward * strike), np.log(forward / strike)
    black_level = alpha / mean ** (1 - beta)
    z = nu / black_level * log_ratio
    near = np.abs(z) < 1e-6
    far = np.where(near, 1.0, z)
    distance = np.log((np.sqrt(1 - 2 * rho * far + far**2) + far - rho) / (1 - rho))
    smile = np.where(near, 1 - rho * z / 2, far / distance)
    curvature = (1 - beta) ** 2 if is_black else -beta * (2 - beta)
    drift = (
        curvature * black_level**2 / 24 + rho * beta * nu * black_level / 4 + (2 - 3 * rho**2) * nu**2 / 24
    )
    vol = black_level * smile * (1 + drift * years) / _sinh_ratio((1 - beta) * log_ratio)
    return vol if is_black else vol * mean * _sinh_ratio(log_ratio)


def _sinh_ratio(x: Floats) -> Floats:
    """The first terms of sinh(x / 2) / (x / 2)."""
    return 1 + x**2 / 24 + x**4 / 1920


def fit_sabr(forward: float, strikes: Floats, years: float, vols: Floats) -> Floats:
    """The `PARAMETERS` whose normal volatilities are nearest to `vols`, by least squares.

    Quotes count for less beyond two standard deviations from the forward, where they are seldom traded.
    """
    from scipy.optimize import least_squares

    level = float(np.interp(forward, strikes, vols))
    weights = 1 / np.sqrt(1 + ((strikes - forward) / (2 * level * np.sqrt(years))) ** 2)
    weights[np.abs(strikes - forward).argmin()] = _AT_THE_MONEY

    def parameters(free: Floats) -> Floats:
        return np.array(
            [
                level / forward**FITTED_BETA * np.exp(free[0]),
                FITTED_BETA,
                _MOST_RHO * np.tanh(free[1]),
                np.abs(free[2]),
            ]
        )

    def errors(free: Floats) -> Floats:
        return weights * (sabr_volatility(forward, strikes, years, parameters(free)) - vols) / level

    return parameters(least_squares(errors, [0.0, 0.0, 0.5 / max(years, 0.1) ** 0.4], method="lm").x)
