"""What the paths assume beyond the market's own history. `benchmarks/studies/paths.py` scores it."""

from dataclasses import dataclass

import numpy as np

from risk.core.arrays import Floats

YEAR = 252
"""The number of business days in a year."""


@dataclass(frozen=True)
class Priors:
    """The settings of the dynamics. Times are in years, and sizes in bp a year.

    Attributes
    ----------
    tenors, volatilities : tuple of float
        The annualised volatility of monthly shocks by maturity, for a curve at `usual_level`.
    decorrelation : float
        How quickly the correlation of two tenors falls with the log of their ratio.
    usual_level, level_power : float
        Volatility goes as this power of the ten-year yield's height above its bound, in percent.
    own_shape, own_size : float
        The greatest weights of a curve's own history: in its covariance, and in the size of the prior.
    prior_years : float
        The length of history that earns half of those weights.
    forecast_halflife : float
        The half-life of the weight of today's covariance, as it gives way to the long-run one.
    cycle_gain, cycle_halflife : float
        The further move of the policy rate that follows each bp of shock at `cycle_tenor`, and its half-life.
    cycle_tenor, cycle_reach : float
        The maturity whose shocks start a cycle, and that at which a cycle's effect has fallen to 1/e.
    cycle_limit : float
        If those shocks' volatility exceeds this (at the usual level), the gain is cut in proportion.
    cycle_under_way, cycle_trend : float
        The two parts of the standard deviation of the move that is left in today's cycle: one in bp, and one
        for each bp that the yield has moved in the last half year.
    level_halflife, slope_halflife, hump_halflife, kink_halflife : float
        The half-life of each kind of departure from the central curve.
    clustering, clustering_halflife : float
        The standard deviation of log volatility, and its half-life.
    size_uncertainty : float
        The standard deviation of the log of long-run volatility between paths, given a long history.
    speed_uncertainty : float
        Reversion and cycles run faster or slower by up to this share, path by path.
    mean_years : float
        The mean is as uncertain as if it were estimated from the history and this many more years.
    """

    tenors: tuple[float, ...] = (0.25, 1, 2, 5, 10, 30)
    volatilities: tuple[float, ...] = (66, 62, 95, 106, 102, 95)
    decorrelation: float = 0.07
    usual_level: float = 4.0
    level_power: float = 0.4
    own_shape: float = 0.25
    own_size: float = 0.75
    prior_years: float = 2.0
    forecast_halflife: float = 0.7
    cycle_gain: float = 3.2
    cycle_halflife: float = 0.3
    cycle_tenor: float = 1.0
    cycle_reach: float = 2.5
    cycle_limit: float = 125.0
    cycle_under_way: float = 90.0
    cycle_trend: float = 1.5
    level_halflife: float = 10.0
    slope_halflife: float = 1.5
    hump_halflife: float = 1.0
    kink_halflife: float = 0.25
    clustering: float = 0.35
    clustering_halflife: float = 0.5
    size_uncertainty: float = 0.2
    speed_uncertainty: float = 0.5
    mean_years: float = 20.0

    def covariance(self, years: Floats) -> Floats:
        """The covariance of a year's shocks at these maturities, in bp squared, at the usual level."""
        sizes = np.interp(np.log(years), np.log(self.tenors), self.volatilities)
        # A quarter is added so that bills, which all follow the next few meetings, stay close together.
        place = np.log(years + 0.25)
        apart = np.abs(place[:, None] - place)
        return np.exp(-self.decorrelation * apart**1.7) * np.outer(sizes, sizes)

    def credibility(self, years: float) -> float:
        """From 0 to 1: how far a history of this length is trusted."""
        return years / (years + self.prior_years)


PRIORS = Priors()

SHARE_OF_NOMINAL = {"real": 0.7, "inflation": 0.3}
"""The part of a nominal yield's move that a curve of each kind takes. Any other kind takes all of it."""

GAP_HALFLIVES = {"real": 3.0, "inflation": 3.0, "nominal": 1.5, "swap": 1.5}
"""The half-life in years of the gap between a curve of each kind and the curve that leads its currency."""

SERIES_HALFLIVES = {"spread": 3.0, "dispersion": 3.0, "issuer": 3.0, "basis": 1.5, "vol": 1.0}
"""The half-life in years of mean reversion, by kind of driver. Shares and exchange rates do not revert."""


def daily_rate(halflife: float) -> float:
    """The rate of decay per business day, for a half-life in years."""
    return float(np.log(2) / (halflife * YEAR))
