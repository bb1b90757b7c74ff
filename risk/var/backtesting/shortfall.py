"""Acerbi and Szekely's tests of expected shortfall, with critical values for the sample's own size.

Under a right model each day's loss / ES beyond VaR has a mean of one. It is taken to follow the Student t
that has the forecasts' ratio of ES to VaR, and the distribution of its sum is found by Fourier transform.
"""

from dataclasses import dataclass

import numpy as np

from risk.core.arrays import Floats

_STEP = 0.004  # of the grid of loss / ES
_LARGEST = 60.0  # a larger loss / ES counts as this
_DEGREES = 1 / np.linspace(1e-4, 1 / 2.5, 200)


@dataclass(frozen=True)
class ShortfallTest:
    """A statistic that is 0 on average if ES is right, and negative if it is too low.

    A right model falls below `critical` in 5% of samples of this size, and below `critical_red` in 0.01%.
    """

    value: float
    p_value: float
    critical: float
    critical_red: float


def acerbi_szekely(pnl: Floats, var: Floats, es: Floats, tail: float) -> dict[str, ShortfallTest]:
    """Z2, on the number and size of breaches, and if there are any, Z1 on their size alone.

    ES must be positive on the days of the breaches.
    """
    hits, positive = pnl < -var, var > 0
    total, count = float((-pnl[hits] / es[hits]).sum()), int(hits.sum())
    severity = _severity(float(np.median(es[positive] / var[positive])) if positive.any() else 1.0, tail)
    tests = {"Z2": _judge(total, len(pnl), tail, severity)}
    return tests | ({"Z1": _judge(total, count, 1.0, severity)} if count else {})


def _severity(ratio: float, tail: float) -> Floats:
    """The probability of each grid step of loss / ES, given a breach, if ES / VaR is `ratio`."""
    from scipy.stats import t

    quantiles = t.isf(tail, _DEGREES)
    means = t.pdf(quantiles, _DEGREES) * (_DEGREES + quantiles**2) / (_DEGREES - 1) / tail
    best = np.abs(means - ratio * quantiles).argmin()
    edges = (np.arange(int(_LARGEST / _STEP)) + 0.5) * _STEP
    return np.diff(1 - np.minimum(t.sf(edges * means[best], _DEGREES[best]) / tail, 1), prepend=0, append=1)


def _judge(total: float, trials: int, chance: float, severity: Floats) -> ShortfallTest:
    """The statistic 1 - total / its expected value, with its p-value and critical values.

    Under a right model, each of `trials` adds a draw from `severity` with probability `chance`. The Fourier
    transform of that sum is the transform of one trial to the power `trials`. The inverse transform wraps
    around its grid, so it is rolled to start ten standard deviations below the mean.
    """
    mean = trials * chance
    reach = 10 * np.sqrt(mean * (severity @ (np.arange(len(severity)) * _STEP) ** 2))
    first, size = int(max(mean - reach, 0) / _STEP), 1 << int((2 * reach + 2 * _LARGEST) / _STEP).bit_length()
    wrapped = np.fft.irfft((1 - chance + chance * np.fft.rfft(severity, size)) ** trials, size)
    at_least = np.cumsum(np.maximum(np.roll(wrapped, -first), 0)[::-1])[::-1]
    totals = (first + np.arange(size)) * _STEP
    critical, red = (1 - totals[np.argmax(at_least <= level) - 1] / mean for level in (0.05, 1e-4))
    p_value = min(float(np.interp(total, totals, at_least)), 1.0)
    return ShortfallTest(1 - total / mean, p_value, float(critical), float(red))
