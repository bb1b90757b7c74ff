"""The month-by-month loops of loans and deposits. Importing this module imports Numba."""

from math import erfc, exp, inf, pi, sqrt

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.core.compiled import compiled

_FAR = 7.0  # standard deviations, beyond which a limit is never or always reached


@compiled
def run_down(
    firsts: Ints, since: int, edges: Ints, dates: Ints, shares: Floats, days: Ints, amounts: Floats
) -> None:
    """Fill `days` (end, pay, reset) and `amounts` (years, balance, scheduled, prepaid), each by month.

    `firsts` has the first day of each calendar month. `dates` and `shares` have a row for each position, with
    the columns that `banking_schedule` lists. The reset day of a month that still pays the coupon is left
    unchanged.
    """
    for position in range(len(dates)):
        month, roll, count, maturity, step, unamortised, first_reset, reset_step, basis = dates[position]
        kept, instalment, rate, survival = shares[position]
        start, owed, staying, contract = since, kept, 1.0, 1.0
        for j in range(edges[position + 1] - edges[position]):
            row, at = edges[position] + j, month + j
            regular = min(firsts[at] + roll, firsts[at + 1]) - 1
            end = maturity if j == count - 1 else regular
            length = 12 * (regular - min(firsts[at - 1] + roll, firsts[at]) + 1)
            wait = (count - 1 - j) % step
            days[0, row] = end
            due = min(firsts[at + wait] + roll, firsts[at + wait + 1]) - 1
            days[1, row] = maturity if j + wait == count - 1 else due
            if j >= first_reset:
                days[2, row] = start if j == 0 or (j - first_reset) % reset_step == 0 else days[2, row - 1]
            amounts[0, row] = (end - start) / (basis if basis else length)
            amounts[1, row] = owed
            staying *= survival
            scheduled = prepaid = 0.0
            if j == count - 1:
                scheduled = owed
            elif wait == 0:
                # `contract` is what would be owed with no prepayment. Prepayment removes whole loans, so
                # those that remain keep their instalments.
                if j >= unamortised and contract > 0:
                    repaid = min(max(instalment - contract * rate, 0.0), contract)
                    scheduled, contract = owed * repaid / contract, contract - repaid
                prepaid, staying = (owed - scheduled) * (1 - staying), 1.0
            amounts[2, row], amounts[3, row] = scheduled, prepaid
            start, owed = end, owed - scheduled - prepaid


@compiled
def _positive_part(mean: float, deviation: float) -> tuple[float, float, float]:
    """For a normal X: the probability that X > 0, and the means of max(X, 0) and of its square."""
    if mean <= -_FAR * deviation:
        return 0.0, 0.0, 0.0
    if mean >= _FAR * deviation:
        return 1.0, mean, mean * mean + deviation * deviation
    chance = erfc(-mean / deviation / sqrt(2.0)) / 2
    density = deviation * exp(-0.5 * (mean / deviation) ** 2) / sqrt(2 * pi)
    return chance, mean * chance + density, (mean * mean + deviation * deviation) * chance + mean * density


@compiled
def _clipped(mean: float, deviation: float, low: float, high: float) -> tuple[float, float]:
    """For a normal X: the mean of X clipped to two limits, and the probability that X is between them."""
    above, over, _ = _positive_part(mean - high, deviation)
    below, under, _ = _positive_part(low - mean, deviation)
    return mean - over + under, 1 - above - below


@compiled
def _rates(fixing: Ints, index: Floats, years: Floats, own: Floats, vol: float, rates: Floats) -> None:
    """Fill one position's expected `rates` by month, in percent. `rates.py` derives them."""
    coupon, gearing, over, floor, cap, rise, fall, first_rise, first_fall = own
    rate, last, target, lag, lag_variance, waited = coupon, -1, 0.0, 0.0, 0.0, 0.0
    variance = (gearing * vol) ** 2  # a year
    for j in range(len(fixing)):
        if fixing[j] >= 0 and fixing[j] != last:
            mean, time = gearing * index[fixing[j]] + over, years[fixing[j]]
            before, deviation = target - lag if last >= 0 else coupon, sqrt(variance * time)
            target, inside = _clipped(mean, deviation, floor, cap)
            up, down = (rise, fall) if last >= 0 else (first_rise, first_fall)
            if up < inf or down < inf:
                step_deviation = sqrt(max(inside, 0.0) * variance * (time - waited) + lag_variance)
                _, short, short_square = _positive_part(target - before - up, step_deviation)
                _, past, past_square = _positive_part(before - target - down, step_deviation)
                lag, lag_variance = short - past, max(short_square + past_square - (short - past) ** 2, 0.0)
                if last < 0 or deviation == 0:
                    low, high = min(max(before - down, floor), cap), min(max(before + up, floor), cap)
                    lag = target - _clipped(mean, deviation, low, high)[0]
            else:
                lag = lag_variance = 0.0
            rate, last, waited = target - lag, fixing[j], time
        rates[j] = rate


@compiled
def expected_rates(
    edges: Ints, fixing: Ints, index: Floats, years: Floats, terms: Floats, vol: Floats
) -> Floats:
    """Each month's expected rate in percent.

    `fixing` is each month's place in `index` and `years`, or -1 for a month that pays the coupon.
    """
    rates = np.empty(len(fixing))
    for position in range(len(terms)):
        own = slice(edges[position], edges[position + 1])
        _rates(fixing[own], index, years, terms[position], vol[position], rates[own])
    return rates


@compiled
def rate_changes(
    edges: Ints,
    fixing: Ints,
    index: Floats,
    linear: Floats,
    years: Floats,
    terms: Floats,
    vol: Floats,
    today: Floats,
    weight: Floats,
    ahead: Ints,
    spread: Floats,
    factors: Floats,
) -> Floats:
    """Position x scenario x k: the value of the part of each rate's change that the floating flows miss.

    `index` has the fixings, scenario x fixing, and `linear` the changes of them that the flows already give.
    `vol` and `spread` are position x scenario, and `factors` is scenario x day `ahead` x k. By month,
    `weight` is the value of a rate of 1%, and `today` is the expected rate with no shock.
    """
    changes = np.zeros((len(terms), len(index), factors.shape[2]))
    rates = np.empty(np.diff(edges).max())
    for scenario in range(len(index)):
        for position in range(len(terms)):
            first, last, move = edges[position], edges[position + 1], spread[position, scenario]
            _rates(
                fixing[first:last], index[scenario], years, terms[position], vol[position, scenario], rates
            )
            for row in range(first, last):
                if fixing[row] >= 0:
                    change = (
                        rates[row - first] - today[row] - terms[position, 1] * linear[scenario, fixing[row]]
                    )
                    change *= weight[row] * (exp(move * ahead[row] / -365e4) if move else 1.0)
                    for k in range(factors.shape[2]):
                        changes[position, scenario, k] += change * factors[scenario, ahead[row], k]
    return changes
