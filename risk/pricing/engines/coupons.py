"""Coupon schedules of bonds, with odd coupons, settlement, ex-dividend periods and amortisation."""

from dataclasses import dataclass, replace

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.dates.calendars import CALENDARS, calendar
from risk.dates.daycounts import ACT_365_BOND, ICMA, year_fractions
from risk.dates.days import NO_DAY
from risk.dates.schedules import roll_back
from risk.pricing.columns import BookCells, Column
from risk.pricing.terms import NONE, Terms, codes_in_use

BULLET, LINEAR, ANNUITY = range(3)
_AMORTISATIONS = {"bullet": BULLET, "none": BULLET, "linear": LINEAR, "annuity": ANNUITY}
_CYCLE_SLACK = 5  # days by which a coupon date leaves its cycle when a backtest shifts every date
_LONGEST_EX_PERIOD = 60  # days


def _amortisations(cells: BookCells, name: str) -> Ints:
    return np.maximum(cells.words(name, _AMORTISATIONS), BULLET)


AMORTISATION = Column("amortisation", "text", read=_amortisations)


@dataclass(frozen=True)
class Coupons:
    """The unpaid accrual periods of some bonds. A long coupon is several that share a `pay` date.

    `years` is each period's length by its day count, and `elapsed` the part of it that has accrued.
    """

    owner: Ints
    start: Ints
    end: Ints
    pay: Ints
    years: Floats
    elapsed: Floats
    counts: Ints

    def total(self, by_period: Floats) -> Floats:
        """Each bond's sum over its periods."""
        totals, live = np.zeros(len(self.counts)), self.counts > 0
        totals[live] = np.add.reduceat(by_period, (np.cumsum(self.counts) - self.counts)[live])
        return totals


def bond_dates(terms: Terms, day: Ints | int) -> tuple[Ints, Ints]:
    """Start and maturity. A maturity tenor counts from the start if there is one."""
    start = terms.start.counted_from(day)
    return start, terms.maturity.counted_from(np.where(start == NO_DAY, day, start))


def coupon_periods(
    terms: Terms, start: Ints, maturity: Ints, day: Ints | int, since: Ints | int, day_count: int = ICMA
) -> Coupons:
    """The periods paid after `since`, on their coupon cycle, and their accrual up to `day`."""
    first_coupon, adjusted = terms.first_coupon.day, terms.calendar != NONE
    after = np.maximum(start, np.where(first_coupon > since - 10 * adjusted, NO_DAY, since - 10 * adjusted))
    penultimate, odd_last = terms.penultimate_coupon.day, terms.cycle.day != NO_DAY
    long_last = (penultimate != NO_DAY) & (after < maturity)
    after = np.where(long_last, np.minimum(after, penultimate), after)
    cycle = np.where(odd_last, terms.cycle.day, maturity) if odd_last.any() else None
    periods = roll_back(maturity, 12 // terms.frequency, after, month_end=True, cycle=cycle)
    owner, begin, end, pay, counts = periods.owner, periods.start, periods.end, periods.end, periods.counts
    icma_year = (end - begin) * periods.repeat(terms.frequency)
    if cycle is not None:
        end = pay = np.minimum(end, periods.repeat(maturity))
    if (start != NO_DAY).any():
        begin, pay = np.maximum(begin, periods.repeat(start)), np.maximum(end, periods.repeat(first_coupon))
    if long_last.any():
        is_last = periods.repeat(long_last) & (end > periods.repeat(penultimate + _CYCLE_SLACK))
        pay = np.where(is_last, periods.repeat(maturity), pay)
    if adjusted.any():
        pay = pay.copy()
        for code in np.unique(terms.calendar[adjusted]):
            rows = periods.repeat(terms.calendar == code)
            pay[rows] = calendar(CALENDARS[code]).advance(pay[rows])
        keep = pay > periods.repeat(np.broadcast_to(since, counts.shape))
        owner, begin, end, pay, icma_year = (array[keep] for array in (owner, begin, end, pay, icma_year))
        counts = np.bincount(owner, minlength=len(terms))
    codes = np.repeat(np.where(terms.day_count == NONE, day_count, terms.day_count).astype(np.int8), counts)
    today = np.broadcast_to(day if np.isscalar(day) else np.repeat(day, counts), begin.shape)
    running = np.flatnonzero(begin < today)
    running = running[pay[running] > today[running]]
    elapsed = np.zeros(len(owner))
    elapsed[running] = year_fractions(
        codes[running], begin[running], np.minimum(today[running], end[running]), icma_year[running]
    )
    years = year_fractions(codes, begin, end, icma_year)
    if (terms.day_count == ACT_365_BOND).any():
        regular = 1 / terms.frequency[owner]
        equal = (codes == ACT_365_BOND) & ((end - begin) * terms.frequency[owner] == icma_year)
        # Late in a long half-year, accrual counts back from the coupon so that it never passes it.
        elapsed = np.where(equal & (elapsed > regular), regular - (years - elapsed), elapsed)
        years = np.where(equal, regular, years)
    return Coupons(owner, begin, end, pay, years, elapsed, counts)


def ex_dividend(terms: Terms, coupons: Coupons, settle: Ints) -> Coupons:
    """The periods as they are for a buyer who settles on `settle`.

    A coupon that goes to the seller is given a length of zero. The days left until it is paid count as
    negative accrued interest.
    """
    if not (terms.ex_dividend_days > 0).any():
        return coupons
    owner = coupons.owner
    near = np.flatnonzero(
        (terms.ex_dividend_days[owner] > 0) & (coupons.pay < settle[owner] + _LONGEST_EX_PERIOD)
    )
    gone = near[record_dates(terms, owner[near], coupons.pay[near]) < settle[owner[near]]]
    years, elapsed = coupons.years.copy(), coupons.elapsed.copy()
    elapsed[gone] -= years[gone]
    years[gone] = 0
    return replace(coupons, years=years, elapsed=elapsed)


def years_accrued(terms: Terms, coupons: Coupons, period: Ints, day: Ints) -> Floats:
    """By their day counts, the years from the starts of some periods to a day in each."""
    start, years = coupons.start[period], coupons.years[period]
    codes = terms.day_count[coupons.owner[period]]
    icma_year = np.maximum(coupons.end[period] - start, 1) / np.maximum(years, 1e-12)
    accrued = year_fractions(np.where(codes == NONE, ICMA, codes), start, np.maximum(day, start), icma_year)
    return np.minimum(accrued, years)


def cut_short(terms: Terms, coupons: Coupons, until: Ints) -> tuple[Coupons, Mask]:
    """The periods of bonds that are repaid early on the days `until`, and a mask of the periods kept."""
    day = until[coupons.owner]
    kept, cut = coupons.start < day, np.flatnonzero((coupons.start < day) & (day < coupons.end))
    years, end, pay = coupons.years.copy(), coupons.end.copy(), coupons.pay.copy()
    years[cut], end[cut], pay[cut] = years_accrued(terms, coupons, cut, day[cut]), day[cut], day[cut]
    columns = (column[kept] for column in (coupons.owner, coupons.start, end, pay, years, coupons.elapsed))
    owner, start, end, pay, years, elapsed = columns
    return Coupons(owner, start, end, pay, years, elapsed, np.bincount(owner, minlength=len(until))), kept


def repayments(terms: Terms, coupons: Coupons) -> tuple[Floats | float, Floats]:
    """The balance during each period and the principal repaid at its end, per 1 outstanding now."""
    last = np.cumsum(coupons.counts)
    principal = np.zeros(len(coupons.owner))
    if not terms.amortisation.any():
        principal[last[coupons.counts > 0] - 1] = 1
        return 1.0, principal
    owner = coupons.owner
    left, total = last[owner] - np.arange(len(owner)), coupons.counts[owner]
    style, rate = terms.amortisation[owner], (terms.coupon / 100 / terms.frequency)[owner]
    opening, closing = (
        np.where(style == BULLET, payments > 0, amortised_balance(style, rate, payments, total))
        for payments in (left, left - 1)
    )
    return opening, opening - closing


def amortised_balance(style: Ints, rate: Floats, left: Ints, total: Ints) -> Floats:
    """The share of a balance that remains with `left` of `total` payments to go, at `rate` a period.

    An annuity's is (1 - v^left) / (1 - v^total), with v = 1 / (1 + rate). Any other falls in equal steps.
    """
    level = (style == ANNUITY) & (np.abs(rate) > 1e-12)
    growth = np.log1p(np.where(level, rate, 1.0))
    return np.where(level, np.expm1(-left * growth) / np.expm1(-total * growth), left / total)


def _add_business_days(days: Ints, count: Ints, calendars: Ints) -> Ints:
    """Each day moved by its `count` of business days: later if positive, and not at all if 0."""
    moved = days.copy()
    for code in codes_in_use(calendars[count != 0]):
        for step in np.unique(count[(calendars == code) & (count != 0)]).tolist():
            rows = (calendars == code) & (count == step)
            later = int(step > 0)  # counted from the next day, so that starting on a holiday adds nothing
            moved[rows] = calendar(CALENDARS[code]).advance(days[rows] + later, step - later)
    return moved


def settlement_dates(terms: Terms, day: Ints | int) -> Ints:
    """The day on which a trade made on `day` settles."""
    return _add_business_days(np.full(len(terms), day), terms.settlement_days, terms.trade_calendar)


def record_dates(terms: Terms, owner: Ints, pay: Ints) -> Ints:
    """For coupons of the bonds `owner` that are due on `pay`: the last settlement date that gets each."""
    days = terms.ex_dividend_days[owner]
    business_days = np.where(terms.record_calendar_days[owner], 0, days)
    return _add_business_days(pay - (days - business_days), -business_days, terms.trade_calendar[owner])
