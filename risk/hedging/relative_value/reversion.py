"""Mean reversion: how far series are from their means, and how fast they have returned to them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.core.autoregression import column_slopes, fit_ar1

STATIONARY_AT = 0.05
"""The p-value below which a series is called stationary."""

_TOLERANCE = 1e-6  # bp


@dataclass(frozen=True, eq=False)
class Reversion:
    """Statistics of each column of `series` (period x series, in bp), as of its last row."""

    series: Floats

    @cached_property
    def moving(self) -> Mask:
        """Which series vary by more than rounding."""
        return self.series[:-1].std(axis=0) > _TOLERANCE

    @cached_property
    def deviation(self) -> Floats:
        """The last value less the mean."""
        return (self.series[-1] - self.series.mean(axis=0)) * self.moving

    @property
    def z_score(self) -> Floats:
        """`deviation` in standard deviations."""
        return self.deviation / np.maximum(self.series.std(axis=0, ddof=1), _TOLERANCE)

    @cached_property
    def _fit(self) -> tuple[Floats, Floats]:
        """The slope b of an AR(1), and the standard deviation of its residuals.

        Least squares understates b by about (1 + 3b) / n in a sample of n (Kendall), so that is added back.
        """
        _, slope, residuals = fit_ar1(self.series)
        corrected = np.clip(slope + (1 + 3 * slope) / len(residuals), 0, 1)
        return np.where(self.moving, corrected, 1.0), residuals.std(axis=0, ddof=2)

    @property
    def half_life(self) -> Floats:
        """The periods in which a deviation is expected to halve; infinite if it does not revert."""
        with np.errstate(divide="ignore"):
            return np.log(2) / np.log(1 / self._fit[0])

    def expected_move(self, periods: float) -> Floats:
        """The move towards the mean over the next `periods`."""
        return (self._fit[0] ** periods - 1) * self.deviation

    def volatility(self, periods: float) -> Floats:
        """The standard deviation of the move over the next `periods`."""
        slope, noise = self._fit
        span = np.divide(1 - slope ** (2 * periods), 1 - slope**2, out=0 * slope + periods, where=slope < 1)
        return noise * np.sqrt(span)

    def p_values(self, columns: Ints) -> Floats:
        """The p-values of the augmented Dickey-Fuller test of a unit root, with a constant and one lag.

        The test regresses each step on the level before it and on the last step. The constant and the last
        step are regressed out of both sides first, so that all the series are tested at once.
        """
        from statsmodels.tsa.adfvalues import mackinnonp

        steps = np.diff(self.series[:, columns], axis=0)
        step, level, lagged = (
            x - x.mean(axis=0) for x in (steps[1:], self.series[1:-1, columns], steps[:-1])
        )
        step, level = (x - lagged * column_slopes(lagged, x) for x in (step, level))
        slope = column_slopes(level, step)
        noise = (step - slope * level).std(axis=0, ddof=3)
        statistics = slope * np.linalg.norm(level, axis=0) / np.maximum(noise, 1e-300)
        return np.where(self.moving[columns], [mackinnonp(statistic) for statistic in statistics], 1.0)
