"""A ledger of interest income in plain Python, one position and one month at a time.

It shares no code with the product, and follows docs/banks.md. Loans and deposits take their months from
ledger.py, and swaps their dates from QuantLib.
"""

import math
from bisect import bisect
from collections import namedtuple
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from itertools import pairwise

import QuantLib as ql

from tests.alm import ledger
from tests.alm.ledger import plus_months

DAY = timedelta(1)
Period = namedtuple("Period", "start end balance years rate repaid")
"""`rate` is in percent, or a function of the day that gives it."""


@dataclass
class World:
    """One scenario: one of Basel's shocks to dollar rates, or a parallel move of zero rates, and any ramp."""

    today: object
    zero_rates: dict
    months: int = 12
    shock: str = None
    parallel: float = 0
    ramp: int = 0
    forwards: bool = False
    renews: bool = True

    def __post_init__(self):
        self.ends = [plus_months(self.today, k) for k in range(self.months + 1)]
        self.base = ledger.discounter(self.today, self.zero_rates)
        self.shocked = ledger.discounter(self.today, self.zero_rates, self.shock)
        self.shocked, self.base = cache(self.shocked), cache(self.base)
        self.multipliers = ledger.MULTIPLIERS.get(self.shock, (1, 1))

    def month(self, day):
        return min(max(bisect(self.ends, day) - 1, 0), self.months - 1)

    def curve(self, day):
        """Discount factors as the curve stands in a day's month, for dates counted as if it were today."""
        month = self.month(day)
        share = min((month + 0.5) / self.ramp, 1) if self.ramp else 1

        def moved(when):
            shift = math.exp(-self.parallel * (when - self.today).days / 365e4)
            return self.base(when) * (self.shocked(when) / self.base(when) * shift) ** share

        if not self.forwards:
            return moved
        middle = (self.ends[month] - self.today).days + (self.ends[month + 1] - self.ends[month]).days / 2
        ahead = timedelta(math.floor(middle)), timedelta(math.ceil(middle))
        return lambda when: math.sqrt(math.prod(moved(when + k) / moved(self.today + k) for k in ahead))

    def index(self, name, day):
        return ledger.forward(
            self.curve(day), name, self.today, self.today + DAY if name in ("SOFR", "PRIME") else None
        )

    def compounded(self, day, months):
        """The overnight rate as simple ACT/360 interest over a period."""
        days = months * 365 / 12
        return 100 * ((1 + self.index("SOFR", day) / 36000) ** days - 1) * 360 / days

    def par(self, discount, term, step, basis):
        def after(months):
            days, part = divmod(months * 365 / 12, 1)
            return (
                discount(self.today + days * DAY) ** (1 - part)
                * discount(self.today + (days + 1) * DAY) ** part
            )

        annuity = sum(min(k, step) / 12 * after(k) for k in range(term, 0, -step))
        return 100 * (1 - after(term)) / annuity * basis / 365

    def accrue(self, periods, renewal=None):
        """Income by month. `renewal` is (months between resets, rate on a day, days a year)."""
        income = [0.0] * self.months
        for period in periods:
            day, last = max(period.start, self.today), min(period.end, self.ends[-1])
            while day < last:  # a rate is the same on all the days of a month
                until = min(last, self.ends[self.month(day) + 1])
                rate = period.rate(day) if callable(period.rate) else period.rate
                share = (until - day) / (period.end - period.start)
                income[self.month(day)] += period.balance * period.years * rate / 100 * share
                day = until
            if renewal and self.renews and period.repaid:
                self._renew(income, period.end, period.repaid, *renewal)
        return income

    def _renew(self, income, placed, amount, term, rate_on, basis):
        """Time is in months here, since new business resets at the same point of a later month."""
        if placed >= self.ends[-1]:
            return
        lengths, first = [(b - a).days for a, b in pairwise(self.ends)], self.month(placed)
        opens = first + (placed - self.ends[first]).days / lengths[first]
        while opens < self.months:
            closes, rate = opens + term if term else int(opens) + 1, rate_on(self.ends[int(opens)])
            for month in range(int(opens), min(int(closes) + 1, self.months)):
                days = (min(month + 1, closes) - max(month, opens)) * lengths[month]
                income[month] += amount * rate / 100 * days / basis
            opens = closes


def _by_month(world, rate_on):
    """The same function, worked out once for each month."""
    rates = [rate_on(day) for day in world.ends[:-1]]
    return lambda day: rates[world.month(day)]


def _months_between(start, end):
    return max(round((end - start).days / 30.4375), 1)


def _at_par(world, start, maturity, step, basis, margin=0.0, coupon=None):
    """Fixed business of the same original term: at a margin, or at a coupon plus the move from today."""
    term = _months_between(start or world.today, maturity)
    if coupon is not None:
        margin = coupon - world.par(world.base, term, step, basis)
    return term, _by_month(world, lambda day: world.par(world.curve(day), term, step, basis) + margin), basis


def account(position, world):
    today, index = world.today, position.get("index", "SOFR" if position.get("beta") else None)
    if world.renews and "maturity" not in position:  # the balance stays
        floor = {"rate_floor": 0} if "core" in position else {}
        kept = {name: value for name, value in position.items() if name not in ("core", "life")}
        position = floor | kept | {"maturity": plus_months(today, 120)}

    def rows(index_on):
        return list(ledger.months(position, today, world.base, index_on, *world.multipliers))

    tenor = index and ledger.INDICES[index][0]
    cycle = ledger.PERIODS[position["reset_frequency"]] if "reset_frequency" in position else tenor
    level = index and _by_month(world, lambda day: world.index(index, day))
    months = rows(lambda _, start, end: level(start))
    rates = [month.rate for month in months]
    if index and not cycle:  # it floats daily, so each day has its own month's index
        by_month = [rows(lambda *_, day=day: level(day)) for day in world.ends[:-1]]
        rates = [lambda day, k=k: by_month[world.month(day)][k].rate for k in range(len(months))]
    periods = [
        Period(each.start, each.end, each.balance, each.years, rate, each.scheduled + each.prepaid)
        for each, rate in zip(months, rates, strict=True)
    ]
    leaving = position["notional"] * ledger.overnight_share(position, world.multipliers[1])
    periods.append(Period(today, today + DAY, leaving, 1 / 365, position["coupon"], leaving))
    if not world.renews:
        return world.accrue(periods)

    basis, step = ledger._basis(position) or 365, 12 // position.get("frequency", 12)
    fixed_until = position.get("next_reset", today) if index else position["maturity"]
    if not index or fixed_until > plus_months(today, cycle + 1):
        stated = (
            {"margin": position["new_margin"] / 100}
            if "new_margin" in position
            else {"coupon": position["coupon"]}
        )
        return world.accrue(
            periods, _at_par(world, position.get("start"), fixed_until, step, basis, **stated)
        )
    beta, still = position.get("beta", 1), World(today, world.zero_rates)
    margin = position.get("margin", 0) / 100 + ledger.INDICES[index][2]
    if "margin" not in position or (index == "PRIME" and position["coupon"] > position.get("rate_floor", 0)):
        margin = position["coupon"] - beta * still.index(index, today)
    return world.accrue(periods, (cycle, lambda day: beta * level(day) + margin, basis))


def _coupon_dates(maturity, step, after):
    dates = [maturity]
    while dates[-1] > after:
        dates.append(plus_months(maturity, -step * len(dates)))
    return list(zip(dates[:0:-1], dates[-2::-1], strict=True))


def bond(position, world, called=None):
    """With half-yearly coupons, any step or equal repayments, and any coupon date on which it is `called`."""
    size, step_date = position["notional"], position.get("step_date", position["maturity"])
    dates = _coupon_dates(position["maturity"], 6, world.today)
    periods, left = [], size
    for start, end in dates:
        rate = position["coupon"] if start < step_date else position["step_coupon"]
        repaid = (
            size / len(dates)
            if position.get("amortisation")
            else left * (end in (called, position["maturity"]))
        )
        periods.append(Period(start, end, left, 0.5, rate, repaid))
        left -= repaid
    margin = position.get("spread", 0) / 100
    return world.accrue(periods, _at_par(world, position.get("start"), position["maturity"], 6, 365, margin))


def bill(position, world):
    size, maturity, today = position["notional"], position["maturity"], world.today
    daily = world.base(maturity) ** (-1 / (maturity - today).days)
    days = [today + k * DAY for k in range((maturity - today).days)]
    periods = [
        Period(
            day,
            day + DAY,
            size * daily ** -(maturity - day).days,
            daily - 1,
            100,
            size * (day + DAY == maturity),
        )
        for day in days
    ]
    return world.accrue(periods, _at_par(world, position.get("start"), maturity, 12, 365))


def _floating_rate(position, world, step):
    """The rate of the period that starts on a day, and the renewal of such a leg, each with no margin."""
    if "index" in position:
        level = _by_month(world, lambda day: world.index(position["index"], day))
        return level, (ledger.INDICES[position["index"]][0], level, 360)
    level = _by_month(world, lambda day: world.compounded(day, step))
    return (lambda start: level), (0, level, 360)


def _plus(rate, margin):
    return (lambda day: rate(day) + margin) if callable(rate) else rate + margin


def floater(position, world):
    """Paid quarterly. On a term index, the running period has its `coupon`."""
    size, margin = position["notional"], position["margin"] / 100
    rate_from, (term, level, basis) = _floating_rate(position, world, 3)
    periods = [
        Period(
            start,
            end,
            size,
            (end - start).days / 360,
            position["coupon"]
            if start < world.today and "index" in position
            else _plus(rate_from(start), margin),
            size * (end == position["maturity"]),
        )
        for start, end in _coupon_dates(position["maturity"], 3, world.today)
    ]
    return world.accrue(periods, (term, _plus(level, margin), basis))


def _swap_dates(position, step):
    start, end = (ql.Date.from_date(position[name]) for name in ("start", "maturity"))
    calendar, rule = ql.UnitedStates(ql.UnitedStates.SOFR), ql.ModifiedFollowing
    schedule = ql.Schedule(
        start, end, ql.Period(step, ql.Months), calendar, rule, rule, ql.DateGeneration.Backward, False
    )
    dates = [each.to_date() for each in schedule]
    return [(start, end, (end - start).days / 360, end == dates[-1]) for start, end in pairwise(dates)]


def swap(position, world):
    """An annual ACT/360 fixed leg. One on a term index must be yet to start."""
    size = position["notional"] * (-1 if position["side"] == "pay" else 1)
    rate_from, renewal = _floating_rate(position, world, 12)
    fixed = [
        Period(a, b, size, years, position["coupon"], size * last)
        for a, b, years, last in _swap_dates(position, 12)
    ]
    floating = [
        Period(a, b, -size, years, rate_from(a), -size * last)
        for a, b, years, last in _swap_dates(position, renewal[0] or 12)
    ]
    legs = (
        world.accrue(fixed, _at_par(world, position["start"], position["maturity"], 12, 360)),
        world.accrue(floating, renewal),
    )
    return [sum(month) for month in zip(*legs, strict=True)]


def option(position, world):
    """A quarterly cap or floor that is yet to start."""
    rate_from, sign = _floating_rate(position, world, 3)[0], 1 if position["type"] == "cap" else -1
    periods = []
    for start, end, years, _ in _swap_dates(position, 3):
        rate, days = rate_from(start), (end - start).days
        rate = sum(rate(start + k * DAY) for k in range(days)) / days if callable(rate) else rate
        periods.append(
            Period(start, end, position["notional"], years, max(sign * (rate - position["coupon"]), 0), 0)
        )
    return world.accrue(periods)


def pool(position, world, renewed_at, speed=None):
    """Level payments at a constant `cpr`, or at `speed(month)`. New pools pay `renewed_at` today."""
    opens, balance, periods = world.today.replace(day=1), position["notional"], []
    left = _months_between(opens, position["maturity"].replace(day=1))
    for month in range(world.months + 1):
        growth = position["wac"] / 1200
        scheduled = balance * growth / ((1 + growth) ** (left - month) - 1)
        share = speed(month) if speed else 1 - (1 - position["cpr"] / 100) ** (1 / 12)
        repaid = scheduled + (balance - scheduled) * share
        periods.append(
            Period(
                plus_months(opens, month),
                plus_months(opens, month + 1),
                balance,
                1 / 12,
                position["coupon"],
                repaid,
            )
        )
        balance -= repaid
    return world.accrue(
        periods, _at_par(world, None, plus_months(world.today, 120), 1, 365, coupon=renewed_at)
    )


def cash(position, world):
    margin = position["coupon"] - World(world.today, world.zero_rates).index("SOFR", world.today)
    rate, days = (
        _by_month(world, lambda day: world.index("SOFR", day) + margin),
        (world.ends[-1] - world.today).days,
    )
    return world.accrue([Period(world.today, world.ends[-1], position["notional"], days / 360, rate, 0)])


LEDGERS = {
    "loan": account,
    "deposit": account,
    "bond": bond,
    "bill": bill,
    "frn": floater,
    "swap": swap,
    "cap": option,
    "floor": option,
    "cash": cash,
}


def income(position, world):
    """By month."""
    return LEDGERS[position["type"]](position, world)
