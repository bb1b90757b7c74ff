"""The balances of loans and deposits, month by month. Value and income both start from these.

Balances do not depend on the path of rates: a floating annuity amortises as it would at today's coupon, and
prepayment has its stated speed. A scenario changes them only through its two multipliers.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.dates.daycounts import ACT_360, ACT_365_BOND, ACT_365F, ISDA
from risk.dates.days import NO_DAY, is_month_end, join, split
from risk.pricing.engines.coupons import ANNUITY, BULLET
from risk.pricing.terms import Terms

_NEVER = 10**6  # months


@dataclass(frozen=True)
class Schedule:
    """Loans and deposits, with a row for each month of each. Amounts are per 1 of today's balance.

    A position's months follow each other from the valuation date, and end on its own day of the month. So the
    first is short. Its interest for a month is balance * years * rate, and is paid on `pay`.

    Attributes
    ----------
    edges : array of int
        Position i has the rows from `edges[i]` up to `edges[i + 1]`.
    start, end, pay : array of int
        Day numbers. `pay` is `end` if interest is paid monthly.
    reset : array of int
        The day on which the month's rate is set from the index, or `NO_DAY` while it is still `coupon`. A
        rate that floats daily has `start`, and is the index's mean over the month.
    years : array
        The month's length, by the position's day count.
    balance : array
        Outstanding during the month.
    scheduled, prepaid : array
        The principal that is repaid on `end`. The run-off of a core deposit is scheduled.
    overnight : array
        By position: the share that is repaid on the next day, and is in no month. That is the part of a
        deposit that is not core or is redeemed early, and anything overdue.
    accrued_years : array
        By position: the time for which interest has run unpaid, at `coupon`.
    maturity : array of int
        By position: the end of its last month.
    """

    edges: Ints
    start: Ints
    end: Ints
    pay: Ints
    reset: Ints
    years: Floats
    balance: Floats
    scheduled: Floats
    prepaid: Floats
    overnight: Floats
    accrued_years: Floats
    maturity: Ints

    @cached_property
    def owner(self) -> Ints:
        """The position of each row."""
        return np.repeat(np.arange(len(self.overnight)), np.diff(self.edges))


def with_multipliers(terms: Terms, prepayment: float, redemption: float) -> Terms:
    """The terms with loans' prepayment and term deposits' early redemption scaled, to at most 100%."""
    return terms.replace(
        cpr=np.where(terms.trait("is_banking"), np.minimum(terms.cpr * prepayment, 100), terms.cpr),
        early_redemption=np.minimum(terms.early_redemption * redemption, 100),
    )


def banking_schedule(
    terms: Terms, day: int, months: int | None = None, prepayment: float = 1.0, redemption: float = 1.0
) -> Schedule:
    """List the months of loans and deposits.

    Parameters
    ----------
    terms : Terms
        Some loans and deposits of `Pricer.resolved`. Each month of each takes 72 bytes, so give a block at a
        time.
    day : int
        The day number on which their sizes are outstanding.
    months : int, optional
        Give only the rows that cover so many months from `day`. By default all.
    prepayment, redemption : float
        Multiply `cpr` and `early_redemption`.

    Returns
    -------
    Schedule
        Per 1 of each position's size.
    """
    from risk.pricing.engines.banking import kernels

    if (prepayment, redemption) != (1, 1):
        terms = with_multipliers(terms, prepayment, redemption)
    grid = _Grid(terms, day)
    overnight = np.where(terms.overdue, 1.0, np.nan_to_num(terms.early_redemption) / 100)
    overnight = np.where(np.isnan(terms.core), overnight, 1 - terms.core)
    overnight[grid.maturity <= day] *= terms.overdue[grid.maturity <= day]
    counts = np.where(overnight < 1, np.minimum(grid.count, _NEVER if months is None else months + 1), 0)
    edges = np.append(0, np.cumsum(counts))

    basis = np.select(
        [terms.day_count == ACT_360, np.isin(terms.day_count, (ACT_365F, ISDA, ACT_365_BOND))], [360, 365], 0
    )
    unamortised, instalment, rate = _instalments(terms, grid, basis)
    # A rate that is set on the date that ends month j applies from month j + 1.
    first_reset = np.where(terms.next_reset.given, grid.nearest(terms.next_reset.counted_from(day)) + 1, 0)
    first_reset = np.where(terms.floats, first_reset, _NEVER)
    low = int(grid.month.min(initial=split(np.array(day))[0])) - 1
    firsts = join(low + np.arange(counts.max(initial=0) + 16), 1)
    dates = grid.month - low, grid.roll, grid.count, grid.maturity, grid.step, unamortised, first_reset
    survival = (1 - np.nan_to_num(terms.cpr) / 100) ** (1 / 12)
    days, amounts = np.full((3, edges[-1]), NO_DAY), np.empty((4, edges[-1]))
    kernels.run_down(
        firsts,
        day,
        edges,
        np.column_stack([*dates, np.maximum(terms.reset_months, 1), basis]),
        np.column_stack([1 - overnight, instalment, rate, survival]),
        days,
        amounts,
    )
    start = np.roll(days[0], 1)
    start[edges[:-1][counts > 0]] = day
    accrued = _accrued_years(terms, grid, day, basis)
    (end, pay, reset), (years, balance, scheduled, prepaid) = days, amounts
    return Schedule(
        edges, start, end, pay, reset, years, balance, scheduled, prepaid, overnight, accrued, grid.maturity
    )


def run_off_months(life: Floats) -> Ints:
    """The equal monthly instalments whose average life is `life` years, or up to half a month less."""
    return np.maximum(np.floor(24 * np.nan_to_num(life) + 1e-9) - 1, 1).astype(np.int64)


class _Grid:
    """Each position's monthly dates after a day: `count` of them, from `month` on, on the day `roll`.

    `roll` is the day of the month of the next reset, or else of maturity. The last date is maturity itself. A
    payment is due every `step` months, counted back from maturity.
    """

    def __init__(self, terms: Terms, day: int) -> None:
        maturity, runs_off = terms.maturity.counted_from(day), ~terms.maturity.given
        anchor = np.where(terms.next_reset.given, terms.next_reset.counted_from(day), maturity)
        anchor = np.where(anchor == NO_DAY, day, anchor)
        self.roll = np.where(is_month_end(anchor), 31, split(anchor)[1])
        this_month = np.full(len(terms), split(np.array(day))[0])
        self.month = this_month + (join(this_month, self.roll) <= day)
        self.maturity = np.where(runs_off, self.date(run_off_months(terms.life) - 1), maturity)
        self.count = np.where(self.maturity > day, np.maximum(self.nearest(self.maturity) + 1, 1), 0)
        self.step = 12 // terms.frequency

    def date(self, place: Ints | int) -> Ints:
        """The regular date in each position's month at `place`."""
        return join(self.month + place, self.roll)

    def nearest(self, days: Ints) -> Ints:
        """The place of the date that is nearest to each day."""
        days = np.where(days == NO_DAY, self.date(-1), days)
        place = split(days)[0] - self.month
        gap = days - self.date(place)
        return place + (gap > 15) - (gap < -15)

    def payments(self, first: Ints, last: Ints) -> Ints:
        """How many payments fall on the dates from place `first` to place `last`."""
        return (last - self.count + 1) // self.step - (first - self.count) // self.step


def _instalments(terms: Terms, grid: _Grid, basis: Ints) -> tuple[Ints, Floats, Floats]:
    """The months before any principal is due, the level instalment, and the rate of interest within it.

    An instalment A that leaves a balloon B after n payments at a rate i solves A (1 - v^n) / i + B v^n = 1,
    with v = 1 / (1 + i). Straight-line repayment is the case i = 0.
    """
    day = grid.date(-1)
    until, last = terms.interest_only_until, terms.amortises_to
    unamortised = np.where(until.given, np.maximum(grid.nearest(until.counted_from(day)) + 1, 0), 0)
    final = np.where(last.given, grid.nearest(last.counted_from(day)), grid.count - 1)
    payments = np.maximum(grid.payments(unamortised, final), 1)
    rate = np.where(terms.amortisation == ANNUITY, terms.coupon / 1200 * grid.step, 0.0)
    rate *= np.where(basis == 360, 365 / 360, 1)
    discount = (1 + rate) ** -payments
    annuity = np.divide(1 - discount, rate, out=payments.astype(float), where=np.abs(rate) > 1e-10)
    level = (1 - np.nan_to_num(terms.balloon_share) * discount) / annuity
    level = np.where(np.isnan(terms.instalment_share), level, terms.instalment_share)
    return unamortised, np.where(terms.amortisation == BULLET, 0.0, level), rate


def _accrued_years(terms: Terms, grid: _Grid, day: int, basis: Ints) -> Floats:
    whole = grid.step - 1 - (grid.count - 1) % grid.step  # months since the last payment
    paid, opened = grid.date(-1 - whole), grid.date(-1)
    days = np.maximum(day - np.maximum(paid, terms.start.counted_from(day)), 0)
    in_months = (whole + (day - opened) / (grid.date(0) - opened)) * days / np.maximum(day - paid, 1)
    return np.where(basis > 0, days / np.maximum(basis, 1), in_months / 12) * (grid.count > 0)
