"""Tests of how many breaches there were, and of when they came.

The tests of timing have simulated p-values, since chi-squared ones reject right models too often. To score
thousands of simulated samples at once, their statistics take `places`, an array of sample x breach. It holds
the days of each sample's breaches in order, padded with days past the end.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from risk.config.var import VaRConfig
from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import check_int

BASEL_DAYS = 250
"""The latest forecasts on which the traffic light and P&L attribution are judged."""

ZONES = ("green", "amber", "red", "too short")
"""Basel's zones, and what stands for one while the forecasts are too few."""

LAGS = 4
"""Past breaches among the regressors of the dynamic quantile test."""

_FEWEST_DAYS = 100
_FEWEST_SAMPLES, _SAMPLES, _CELLS = 199, 3999, 2**20  # simulated samples, and breaches in all of them

# For 4 or fewer breaches in 250 days at 99%, then 5 to 9, then 10 or more.
_MULTIPLIERS_1996 = (3.0, 3.4, 3.5, 3.65, 3.75, 3.85, 4.0)
_MULTIPLIERS_FRTB = (1.5, 1.7, 1.76, 1.83, 1.88, 1.92, 2.0)
_DESK_LIMITS = {0.99: 12, 0.975: 30}


class Statistic(NamedTuple):
    """A test's statistic, and the probability that a right model gives one as extreme."""

    value: float
    p_value: float


@dataclass(frozen=True)
class TrafficLight:
    """The Basel zone of a count of breaches.

    Attributes
    ----------
    zone : {"green", "amber", "red", "too short"}
        Amber from a `probability` of 95%, and red from 99.99%. Under 100 forecasts (more above 99%
        confidence) are too short, unless their breaches would be amber or red even in 250.
    breaches, days : int
        The losses that passed VaR, and the forecasts.
    probability : float
        The probability that a right model gives this many breaches or fewer.
    multiplier, frtb_multiplier : float or None
        The capital multipliers of the 1996 rules and of FRTB, for 250 one-day forecasts at 99% only.
    desk_limit : int or None
        FRTB's most breaches for a desk, in 250 one-day forecasts at 99% or 97.5%.
    """

    zone: str
    breaches: int
    days: int
    probability: float
    multiplier: float | None
    frtb_multiplier: float | None
    desk_limit: int | None


def traffic_light(
    breaches: int, days: int = BASEL_DAYS, confidence: float = VaRConfig.confidence, horizon: int = 1
) -> TrafficLight:
    """The Basel zone for a count of breaches in any number of forecasts.

    Parameters
    ----------
    breaches : int
        The losses that passed VaR.
    days : int
        The number of forecasts.
    confidence : float
        Of the VaR, as a fraction.
    horizon : int
        Of the VaR, in business days.

    Returns
    -------
    TrafficLight
        The zone and, for 250 one-day forecasts at 99%, the capital multipliers.

    Raises
    ------
    InputError
        If there are more breaches than days, or an argument is out of range.

    Examples
    --------
    >>> light = traffic_light(5)
    >>> light.zone, round(light.probability, 4), light.multiplier, light.frtb_multiplier
    ('amber', 0.9588, 3.4, 1.7)
    """
    from scipy.special import bdtr

    settings, days = VaRConfig(confidence, horizon, "parametric"), check_int("days", days)
    breaches = check_int("breaches", breaches, 0, days)
    basel, step = days == BASEL_DAYS and settings.horizon == 1, min(max(breaches - 4, 0), 6)
    capital = basel and settings.confidence == 0.99
    return TrafficLight(
        ZONES[int(zone_codes(np.array(breaches), days, settings.tail))],
        breaches,
        days,
        float(bdtr(breaches, days, settings.tail)),
        _MULTIPLIERS_1996[step] if capital else None,
        _MULTIPLIERS_FRTB[step] if capital else None,
        _DESK_LIMITS.get(settings.confidence) if basel else None,
    )


def zone_codes(breaches: Ints, days: int, tail: float) -> Ints:
    """Each count's place in `ZONES`. A count of zero is never amber, whatever its probability."""
    from scipy.special import bdtr

    # A short series is amber or red only if it would still be so after quiet days had brought it to 250.
    is_short = days < fewest_for_zone(tail)
    probability = bdtr(breaches, BASEL_DAYS if is_short else days, tail)
    codes = np.where(breaches, np.searchsorted([0.95, 0.9999], probability, side="right"), 0)
    return np.where(is_short & (codes == 0), ZONES.index("too short"), codes)


def fewest_for_zone(tail: float) -> int:
    """The fewest forecasts for a green zone: enough to expect one breach, from 100 up to Basel's 250."""
    return min(max(round(1 / tail), _FEWEST_DAYS), BASEL_DAYS)


def kupiec(breaches: int, days: int, tail: float) -> Statistic:
    """Kupiec's likelihood ratio for the share of breaches, against chi-squared with one degree."""
    return chi_squared(float(coverage_ratio(np.array(breaches), np.array(days), tail)), 1)


def coverage_ratio(breaches: Ints, days: Ints, tail: float) -> Floats:
    """Twice the log of how much likelier the counts are at their own rate than at `tail`."""
    from scipy.special import rel_entr

    return 2 * (rel_entr(breaches, days * tail) + rel_entr(days - breaches, days * (1 - tail)))


def christoffersen(hits: Mask) -> Statistic:
    """Christoffersen's likelihood ratio for a breach being as likely after a breach as after none."""
    from scipy.special import rel_entr

    pairs = np.bincount(2 * hits[:-1] + hits[1:], minlength=4).reshape(2, 2)
    independent = np.outer(pairs.sum(axis=1), pairs.sum(axis=0)) / max(pairs.sum(), 1)
    return chi_squared(2 * float(rel_entr(pairs, independent).sum()), 1)


def chi_squared(value: float, degrees: int) -> Statistic:
    """A likelihood ratio with its large-sample p-value."""
    from scipy.special import chdtrc

    return Statistic(max(value, 0.0), float(chdtrc(degrees, max(value, 0.0))))


def time_between_failures(hits: Mask, tail: float) -> Statistic:
    """Haas's test: the sum of Kupiec's ratios for the wait before each breach."""

    def statistic(places: Ints) -> Floats:
        waits = np.diff(places, axis=1, prepend=-1)
        return (coverage_ratio(np.array(1), waits, tail) * (places < len(hits))).sum(axis=1)

    return _against_chance(statistic, hits, tail)


def dynamic_quantile(hits: Mask, var: Floats, tail: float) -> Statistic:
    """Engle and Manganelli's test that neither the day's VaR nor the last four breaches predict a breach."""
    days, level = len(hits), var[LAGS:] - var[LAGS:].mean()
    level = level / level.std() if level.std() > 1e-12 * np.abs(var).max() else 0 * level
    plain = np.zeros((2, days + LAGS + 1))  # the constant and VaR, zero outside the rows of the regression
    plain[0, LAGS:days], plain[1, LAGS:days] = 1, level

    def statistic(places: Ints) -> Floats:
        """The statistic h'X (X'X)^+ X'h / (tail (1 - tail)), where h is the breach indicator less `tail`.

        Breaches are rare, so the cross products are summed over the breaches and not over the days. Their
        rows and columns are the constant, VaR, and the breach indicator at lags 0 to 4.
        """
        products = np.zeros((len(places), LAGS + 3, LAGS + 3))
        products[:, :2, :2] = plain @ plain.T
        lagged = [plain[:, np.minimum(places, days) + lag] for lag in range(LAGS + 1)]
        for lag, columns in enumerate(lagged, 2):
            products[:, :2, lag] = products[:, lag, :2] = columns.sum(axis=2).T
            products[:, lag, lag] = products[:, 0, lag]
        follows = np.zeros((LAGS + 1, *places.shape), dtype=bool)  # another breach came k days earlier
        for back in range(1, LAGS + 1):
            apart = places[:, back:] - places[:, :-back]
            follows[:, :, back:] |= apart == np.arange(LAGS + 1)[:, None, None]
        for near, far in combinations(range(LAGS + 1), 2):
            both = (lagged[near][0] * follows[far - near]).sum(axis=1)
            products[:, near + 2, far + 2] = products[:, far + 2, near + 2] = both
        regressors = np.delete(np.arange(LAGS + 3), 2)
        moments = (products[:, 2] - tail * products[:, 0])[:, regressors]
        inverse = np.linalg.pinv(products[:, regressors[:, None], regressors], rcond=1e-11, hermitian=True)
        return np.einsum("si,sij,sj->s", moments, inverse, moments) / (tail * (1 - tail))

    return _against_chance(statistic, hits, tail)


def _against_chance(statistic: Callable[[Ints], Floats], hits: Mask, tail: float) -> Statistic:
    """The statistic, and its rank among those of seeded samples with independent breaches."""
    expected = len(hits) * tail
    width = int(expected + 6 * np.sqrt(expected)) + 6
    samples = min(max(_CELLS // width, _FEWEST_SAMPLES), _SAMPLES)
    chance = statistic(np.random.default_rng(0).geometric(tail, (samples, width)).cumsum(axis=1) - 1)
    value = float(statistic(np.append(np.flatnonzero(hits), len(hits))[None])[0])
    return Statistic(value, (1 + int((chance >= value - 1e-9 * (1 + value)).sum())) / (1 + samples))
