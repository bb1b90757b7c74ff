"""The settings of a covariance forecast, and the filters that apply them to a series."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from risk.core.arrays import Floats

LONGEST_LAG = 20
"""Periods over which serial correlation is measured. Longer horizons grow by a square root from there."""


@dataclass(frozen=True)
class ForecastModel:
    """How the past is weighted. Variance is a mixture of exponentially weighted means of squared moves.

    Parameters
    ----------
    decays, shares : tuple of float
        Each mean's decay per period, fastest first, and its share of the next period's variance.
    persistence : tuple of float
        How much of each share is left one period further ahead. The rest passes to the slowest mean.
    serial_decay : float
        The decay per period of the estimate of serial correlation.
    skew : float
        How far a run of one-sided moves widens that side of a book's distribution.
    lag : int
        The latest periods to leave out.
    serial_prior : float
        The weight, in periods, of the prior that periods are independent.
    skew_decay : float
        The decay per period of the measure of one-sidedness.
    tail_window : int
        The latest periods whose standardised residuals shape a book's tails.
    tail_prior : float
        The weight, in periods, of the prior that those tails are a Student t's.
    degrees : float
        That Student t's degrees of freedom.
    events : bool
        Whether scheduled events are taken out of the past, and those in the horizon added.
    event_decay : float
        The decay per day of a past event's weight in what its kind adds.
    event_prior : float
        The weight, in events, of the prior that a kind adds nothing.

    Notes
    -----
    `benchmarks/studies/fit_model.py` refits the defaults on real markets.
    """

    decays: tuple[float, ...] = (0.8, 0.96, 0.995)
    shares: tuple[float, ...] = (0.27, 0.58, 0.15)
    persistence: tuple[float, ...] = (0.95, 0.995, 1.0)
    serial_decay: float = 0.995
    skew: float = 0.8
    lag: int = 0
    serial_prior: float = 100
    skew_decay: float = 0.98
    tail_window: int = 2500
    tail_prior: float = 500
    degrees: float = 5
    events: bool = True
    event_decay: float = 0.9995
    event_prior: float = 5

    def mix(self, periods: float) -> Floats:
        """The share of each exponentially weighted mean in the variance, averaged over the next `periods`."""
        ahead = np.arange(max(round(periods), 1))
        shares = np.array(self.shares) * (np.array(self.persistence)[:, None] ** ahead).mean(axis=1)
        shares[-1] += 1 - shares.sum()
        return shares

    def weights(self, count: int, periods: float = 1) -> Floats:
        """The weight of each of `count` past moves, oldest first, in the variance over `periods`."""
        means = [decay_weights(decay, count) for decay in self.decays]
        return self.mix(periods) @ np.array([mean / mean.sum() for mean in means])

    def variances(self, squares: Floats, periods: float = 1) -> Floats:
        """After each row of `squares`, the mean variance per period forecast for the next `periods`."""
        means = zip(self.mix(periods), self.decays, strict=True)
        return sum((share * running_mean(squares, decay) for share, decay in means), np.zeros_like(squares))

    def variance_ratios(self, moves: Floats, variances: Floats, lag: int, *, last: bool = False) -> Floats:
        """The variance of a sum of `lag` moves over the sum of their variances, after each row or the `last`.

        The ratio is above 1 if moves trend and below 1 if they reverse, and is shrunk towards 1 by
        `serial_prior`. Moves are first divided by their volatility, so that one crisis does not decide the
        answer.
        """
        standardised = np.divide(moves, np.sqrt(variances), out=np.zeros_like(moves), where=variances > 0)
        variance_of_sums, sum_of_variances = (
            decay_weights(self.serial_decay, len(sums)) @ sums
            if last
            else _decayed_sum(sums, self.serial_decay)
            for sums in (running_sum(standardised, lag) ** 2, running_sum(standardised**2, lag))
        )
        return (variance_of_sums / lag + self.serial_prior) / (sum_of_variances / lag + self.serial_prior)


CURRENT = ForecastModel()
"""The default: follows today's volatility."""


def serial_lag(periods: float) -> int:
    """The number of periods over which serial correlation and tails are measured for a horizon."""
    return min(max(round(periods), 1), LONGEST_LAG)


def decay_weights(decay: float, count: int) -> Floats:
    """Exponential weights of `count` rows, oldest first: `decay` to the power of each row's age."""
    return _powers(decay, count.bit_length())[:count][::-1]


def running_mean(series: Floats, decay: float) -> Floats:
    """The exponentially weighted mean of each column up to each row."""
    totals = (1 - decay * decay_weights(decay, len(series))[::-1]) / (1 - decay)
    return (_decayed_sum(series, decay).T / totals).T


def running_sum(series: Floats, count: int) -> Floats:
    """The sum of each row and the `count` - 1 before it."""
    sums = series.copy("K")
    # Sums of 1, 2, 4 ... rows make up any count, in far fewer passes than adding one row at a time.
    covered = 1
    for bit in f"{count:b}"[1:]:
        sums[covered:] += sums[:-covered].copy("K")
        covered *= 2
        if bit == "1":
            sums[covered:] += series[:-covered]
            covered += 1
    return sums


@lru_cache(maxsize=64)
def _powers(decay: float, bits: int) -> Floats:
    """The first 2**bits powers of `decay`. Lengths are rounded up so that few arrays need to be cached."""
    powers = decay ** np.arange(2**bits)
    powers[powers < 1e-100] = 0.0  # subnormal numbers would slow every product
    powers.flags.writeable = False
    return powers


def _decayed_sum(series: Floats, decay: float) -> Floats:
    """y[t] = series[t] + decay * y[t-1], solved as a banded system: scipy.signal is slow to import."""
    from scipy.linalg.lapack import dtbtrs

    bands = np.full((2, len(series)), -decay, order="F")
    return dtbtrs(bands, series.reshape(len(series), -1), uplo="L", diag="U")[0].reshape(series.shape)
