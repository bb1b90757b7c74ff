"""The prepayment model's loops. Import this module inside a function, since it loads Numba."""

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.core.compiled import compiled
from risk.pricing.engines.mortgages.cohorts import CohortWeights
from risk.pricing.engines.mortgages.prepayment import SEASONED, Borrowers, Parameters

_REFINANCING_RAMP = 10  # months: few borrowers refinance a loan that they have just taken out


@compiled
def _s_curve(x: float) -> float:
    """An S-curve from 0 at x = 0 to 1 at x = 1. Two derivatives are continuous, and it needs no exp."""
    x = min(max(x, 0.0), 1.0)
    return x * x * x * (10 + x * (6 * x - 15))


@compiled
def _loan_rate(model: Parameters, loans: Borrowers, k: int) -> float:
    """The rate that group k compares with the mortgage rate."""
    return loans.rate[k] + (model.government_incentive if loans.is_government[k] else 0.0)


@compiled
def _responses(model: Parameters, incentive: float) -> tuple[float, float]:
    """Turnover and refinancing at an incentive, as shares of their top speeds."""
    locked_in = (1 - model.locked_in) * _s_curve(incentive * (-1 / model.lock_in_width))
    return 1 - locked_in, _s_curve((incentive - model.threshold) * (1 / model.refinancing_width))


@compiled
def _top_speeds(model: Parameters, loans: Borrowers, k: int, month: int) -> tuple[float, float]:
    """The top monthly speeds of turnover and of refinancing for group k's fast borrowers."""
    age = loans.age[k] + month - loans.first[k] + 1
    turnover = model.turnover * model.season[month % 12] * min(age / SEASONED, 1.0)
    refinancing = model.refinancing * min(age / _REFINANCING_RAMP, 1.0)
    if loans.is_government[k]:
        turnover *= model.government_turnover
        refinancing *= model.government_refinancing
    return turnover * loans.multiplier[k] / 1200, refinancing * loans.multiplier[k] / 1200


@compiled
def _staying(model: Parameters, turnover: float, refinancing: float) -> tuple[float, float]:
    """The shares of fast and of slow borrowers that do not prepay in a month."""
    return 1 - turnover - refinancing, 1 - turnover - model.slow_speed * refinancing


@compiled
def on_paths(model: Parameters, loans: Borrowers, start: int, rates: Floats, weights: Floats) -> Floats:
    """The share of each group's loans that survives, as a weighted mean over paths.

    `rates` and `weights` are month x path, from the month `start`. The result is group x (the month's
    opening, its close) x (fast borrowers, slow ones) x month. Most of the work is in the responses to the
    incentive, so neighbouring groups with the same rate share them.
    """
    left = np.zeros((len(loans.rate), 2, 2, len(rates)))
    moving, refinancing, last_rate = np.empty_like(rates), np.empty_like(rates), np.inf
    for k in range(len(loans.rate)):
        rate = _loan_rate(model, loans, k)
        if rate != last_rate:
            last_rate = rate
            for t in range(len(rates)):
                for path in range(rates.shape[1]):
                    moving[t, path], refinancing[t, path] = _responses(model, rate - rates[t, path])
        fast, slow = np.ones(rates.shape[1]), np.ones(rates.shape[1])
        for t in range(loans.first[k] - start, loans.end[k] - start):
            most_moving, most_refinancing = _top_speeds(model, loans, k, start + t)
            month = np.uintp(t)  # an index that cannot be negative lets the loop be vectorised
            open_fast = open_slow = close_fast = close_slow = 0.0
            for path in range(len(fast)):
                fast_stay, slow_stay = _staying(
                    model, most_moving * moving[month, path], most_refinancing * refinancing[month, path]
                )
                weight, were_fast, were_slow = weights[month, path], fast[path], slow[path]
                are_fast, are_slow = were_fast * fast_stay, were_slow * slow_stay
                fast[path], slow[path] = are_fast, are_slow
                open_fast += weight * were_fast
                open_slow += weight * were_slow
                close_fast += weight * are_fast
                close_slow += weight * are_slow
            left[k, 0, 0, t], left[k, 0, 1, t] = open_fast, open_slow
            left[k, 1, 0, t], left[k, 1, 1, t] = close_fast, close_slow
    return left


@compiled
def on_one_path(
    model: Parameters, loans: Borrowers, start: int, rates: Floats, fast_share: Floats
) -> tuple[Floats, Floats]:
    """The share that prepays (SMM) as group x month from `start`, and the last share of fast borrowers.

    The first `rates` may be NaN, but not the last. The mortgage rate is then taken to have gone in a straight
    line from the loans' own rate, when they were made, to the first that is known.
    """
    speeds, share = np.zeros((len(loans.rate), len(rates))), fast_share.copy()
    unknown = int(np.isnan(rates).sum())
    for k in range(len(loans.rate)):
        made = loans.first[k] - loans.age[k] - start
        for month in range(loans.first[k], loans.end[k]):
            most_moving, most_refinancing = _top_speeds(model, loans, k, month)
            t = month - start
            incentive = _loan_rate(model, loans, k) - rates[max(t, unknown)]
            if t < unknown:
                incentive *= (t - made) / (unknown - made)
            moving, refinancing = _responses(model, incentive)
            fast_stay, slow_stay = _staying(model, most_moving * moving, most_refinancing * refinancing)
            stay = share[k] * fast_stay + (1 - share[k]) * slow_stay
            speeds[k, t] = 1 - stay
            share[k] *= fast_stay / stay
    return speeds, share


@compiled
def _add_pool_payments(
    left: Floats, mix: CohortWeights, pool: int, opening: Floats, closing: Floats, paid: Floats
) -> None:
    """Add a pool's payments to `paid`, for as many months as that has."""
    for corner in range(mix.cohort.shape[1]):
        weight, k = mix.weight[pool, corner], mix.cohort[pool, corner]
        if weight != 0:
            fast = weight * mix.fast_share[pool]
            slow = weight - fast
            for t in range(len(paid)):
                opened = fast * left[k, 0, 0, t] + slow * left[k, 0, 1, t]
                closed = fast * left[k, 1, 0, t] + slow * left[k, 1, 1, t]
                paid[t] += opening[pool, t] * opened - closing[pool, t] * closed


@compiled
def payments(left: Floats, mix: CohortWeights, opening: Floats, closing: Floats) -> Floats:
    """Pool x month: `opening` times the share of loans left at its start, less `closing` at its end."""
    paid = np.zeros_like(opening)
    for pool in range(len(paid)):
        _add_pool_payments(left, mix, pool, opening, closing, paid[pool, : mix.months[pool]])
    return paid


@compiled
def summed_payments(
    left: Floats,
    mix: CohortWeights,
    opening: Floats,
    closing: Floats,
    calendar: Ints,
    factors: Floats,
    spread: Floats,
    years: Floats,
) -> Floats:
    """Pool x k: the sums of those `payments` times `factors`, discounted at each pool's `spread`.

    `factors` are calendar x k x month and `years` calendar x month, for the `calendar` on which a pool pays.
    """
    sums, scratch = np.zeros((len(opening), factors.shape[1])), np.empty(opening.shape[1])
    for pool in np.argsort(mix.cohort[:, 0]):  # so that their cohorts stay in the cache
        paid, own = scratch[: mix.months[pool]], calendar[pool]
        paid[:] = 0.0
        _add_pool_payments(left, mix, pool, opening, closing, paid)
        if spread[pool] != 0:
            paid *= np.exp(-spread[pool] * years[own, : len(paid)])
        for k in range(factors.shape[1]):
            total = 0.0
            for t in range(len(paid)):
                total += paid[t] * factors[own, k, t]
            sums[pool, k] = total
    return sums
