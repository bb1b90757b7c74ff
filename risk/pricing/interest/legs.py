"""The common form of every product for interest: accrual periods, repayments, and the terms of renewal."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.dates.daycounts import ACT_360
from risk.dates.days import NO_DAY
from risk.pricing.engines.coupons import Coupons
from risk.pricing.engines.structured_bonds import NEVER
from risk.pricing.flows import PricingContext
from risk.pricing.interest.rates import DAYS_A_MONTH, MonthlyCurves, rate_keys
from risk.pricing.terms import Terms

IN_ADVANCE, DAILY, AVERAGED = range(3)
"""When a floating period reads its market rate: as it starts, day by day, or once as the mean of its days."""


@dataclass(frozen=True)
class Accruals:
    """Periods of interest. Each earns `weight` times its rate in percent, evenly from `start` to `end`.

    With no `key`, the rate is `rate`. Otherwise it is `rate` plus `slope` times the market rate that `key`
    names, kept between `floor` and `cap`. A rate that is read in advance is set on `set_on`, or by default on
    `start`. Each field is an array over the periods, or one number for all of them.
    """

    owner: Ints
    start: Ints
    end: Ints
    weight: Floats
    rate: Any
    key: Any = None
    reads: int = IN_ADVANCE
    slope: Any = 1.0
    floor: Any = -np.inf
    cap: Any = np.inf
    set_on: Any = None

    def __getitem__(self, rows: Any) -> "Accruals":
        return replace(self, **{name: each[rows] for name, each in vars(self).items() if np.ndim(each)})


@dataclass(frozen=True)
class SteppedAccruals:
    """Floating periods, in order, whose rate has a periodic cap.

    `coupon` is each position's rate today. `steps` is position x 4: the most that the rate may rise and fall
    at a later reset, and then the most that it may rise and fall at the first.
    """

    periods: Accruals
    coupon: Floats
    steps: Floats


@dataclass(frozen=True)
class Repayments:
    """Principal that comes back to the bank, or that it repays if negative."""

    owner: Ints
    day: Ints
    amount: Floats

    def __getitem__(self, rows: Any) -> "Repayments":
        return Repayments(self.owner[rows], self.day[rows], self.amount[rows])

    def plus(self, other: "Repayments") -> "Repayments":
        """These repayments, followed by some others."""
        return Repayments(*map(np.append, vars(self).values(), vars(other).values()))


@dataclass(frozen=True)
class Renewal:
    """The terms of the new business that replaces each position's repaid principal.

    It pays `margin` plus `slope` times the market rate `key`, and at least `floor`. It does not amortise. Its
    rate is reset every `months` months, and accrues over `days_a_year`. Both default to those of the market
    rate.
    """

    key: Ints
    margin: Any
    slope: Any = 1.0
    floor: Any = -np.inf
    months: Any = None
    days_a_year: Any = None


class EarlyRepayment(Protocol):
    """Calls, puts or prepayments that depend on the scenario."""

    def survival(self, curves: MonthlyCurves) -> tuple[Ints, Floats]:
        """The day of repayment, position x month, and the share left after it, with a scenario axis."""

    def expected(self, scheduled: Repayments) -> Repayments:
        """The repayments that are expected today."""


@dataclass(frozen=True)
class Leg:
    """One stream of interest of some positions, in the reporting currency, with the principal behind it.

    `reprices` is the day on which each position's rate is next set, and `pass_through` is the share of a
    market move that it then takes. `scheduled` are the repayments if there is no `early_repayment`. An option
    has no principal, and so no repayments.
    """

    accruals: list[Accruals]
    scheduled: Repayments | None = None
    renewal: Renewal | None = None
    reprices: Any = NEVER
    early_repayment: EarlyRepayment | None = None
    pass_through: Any = 1.0
    stepped: SteppedAccruals | None = None


@dataclass(frozen=True)
class Horizon:
    """What legs are built for: a number of `months`, or whole lives if that is None.

    If the balance sheet `renews`, balances with no maturity are held constant. `prepayment` and `redemption`
    multiply loans' prepayment and term deposits' early redemption.
    """

    months: int | None = None
    renews: bool = False
    prepayment: float = 1.0
    redemption: float = 1.0


def keys_on(context: PricingContext, curve: int, term: Any, period: Any, basis: Any) -> Ints:
    """`rate_keys` on the curve that has this code among the book's labels."""
    return rate_keys(list(context.snapshot.curves).index(context.labels[curve]), term, period, basis)


def todays_rates(context: PricingContext, keys: Ints) -> Floats:
    """Market rates in percent."""
    return MonthlyCurves(context.snapshot.curves).rates(keys)[:, 0, 0]


def original_months(terms: Terms, day: int) -> Ints:
    """The months from start to maturity, or from `day` for a position with no start."""
    start = np.where(terms.start.day == NO_DAY, day, terms.start.day)
    return np.maximum(np.rint((terms.maturity.day - start) / (365.25 / 12)), 1).astype(np.int64)


def par_keys(terms: Terms, context: PricingContext, curve: int, period: Any = None) -> Ints:
    """The par rates for the positions' original terms, in their own conventions."""
    period = 12 // np.maximum(terms.frequency, 1) if period is None else period
    basis = np.where(terms.day_count == ACT_360, 360, 365)
    return keys_on(context, curve, original_months(terms, context.day), period, basis)


def steps_down(periods: Any, balance: Floats) -> Repayments:
    """The repayments that these balances imply, at the ends of periods that are in order by position."""
    follows = np.diff(periods.owner, append=-1) == 0
    return Repayments(periods.owner, periods.end, balance - np.where(follows, np.roll(balance, -1), 0))


def first_days(owner: Ints, day: Ints, count: int) -> Ints:
    """Each position's earliest day, or `NEVER`."""
    days = np.full(count, NEVER)
    np.minimum.at(days, owner, day)
    return days


def fixed_accruals(coupons: Coupons, balance: Floats, rate: Floats) -> Accruals:
    """Periods on known balances, at known rates in percent."""
    return Accruals(coupons.owner, coupons.start, coupons.end, balance * coupons.years / 100, rate)


def months_left(day: Ints | int, maturity: Ints) -> Ints:
    """Whole months from a day, and at least one."""
    return np.maximum(np.rint((maturity - day) / DAYS_A_MONTH), 1).astype(np.int64)
