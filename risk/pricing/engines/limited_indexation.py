"""The growth of a payment that follows a price index within a yearly floor and cap (LPI).

The index is cut into years from the payment's start, with a shorter period at the end. Each period's growth
G is held within (1 + floor)^f and (1 + cap)^f, where f is its length in years, and the periods compound. They
are taken as independent and normal about the forward growth, with a deviation of vol * sqrt(f * r), where r
is the part of the period that is still to come. So the expected payment is a product of collars,

    E[min(max(G, low), high)] = G + put(low) - call(high).

The forward index on a day is I / N: the present value of 1 that follows the index, over that of a plain 1.
Both are sums of flows, so scenarios move them as they do any others, and the cap and floor bind more or less.
With no limits the product is just I / N, which serves a payment that is discounted on a third curve.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.dates.days import add_months
from risk.market.volatility.formulas import TINY, bachelier
from risk.pricing.flows import Payoff


@dataclass(frozen=True)
class Collar:
    """A yearly floor and cap on inflation, NaN where there is none, and its volatility, all as decimals."""

    floor: float
    cap: float
    vol: float

    def expected(self, growth: Floats, years: Floats, to_come: Floats) -> Floats:
        """Period x scenario: the mean of the limited growth, from the forward `growth`."""
        deviation, mean = np.maximum(self.vol * np.sqrt(years * to_come), TINY)[:, None], growth
        for limit, side in ((self.floor, 1), (self.cap, -1)):
            if not np.isnan(limit):
                mean = mean + side * bachelier(side * ((1 + limit) ** years[:, None] - growth), deviation)
        return mean


@dataclass(frozen=True)
class IndexPeriods:
    """The periods of payments that share a start.

    `anniversaries` are those of the start, and `last` is the place of the last one before each day in `pay`.
    """

    collar: Collar
    anniversaries: Ints
    last: Ints
    pay: Ints

    @classmethod
    def of(cls, collar: Collar, start: int, pay: Ints) -> "IndexPeriods":
        """Payments with no limits need only their start."""
        count = 1 if np.isnan([collar.floor, collar.cap]).all() else (pay.max() - start) // 365 + 1
        days = add_months(np.full(count, start), 12 * np.arange(count))
        days = days[days < pay.max()]
        return cls(collar, days, days.searchsorted(pay) - 1, pay)

    @property
    def days(self) -> Ints:
        """The days on which the index is read: the anniversaries, and then the payment days."""
        return np.append(self.anniversaries, self.pay)

    def growth(self, levels: Floats, today: int) -> Floats:
        """Payment x scenario: the expected growth since the start, from the index on the `days`."""
        count = len(self.anniversaries)
        # The whole years come first, and then each payment's last period.
        begins = np.append(np.arange(count - 1), self.last)
        first, ends = self.anniversaries[begins], self.days[1:]
        a_year = add_months(first, np.full(len(first), 12)) - first
        years, to_come = (ends - first) / a_year, np.clip(ends - today, 0, ends - first) / a_year
        each = self.collar.expected(levels[1:] / levels[begins], years, to_come)
        so_far = np.cumprod(np.vstack([np.ones(levels.shape[1]), each[: count - 1]]), axis=0)
        return so_far[self.last] * each[count - 1 :]

    def accreted(self, levels: Floats, today: int) -> Floats:
        """Each payment's growth up to `today`. `levels` is the index on the `days`, or today if earlier."""
        reached = np.maximum(np.minimum(self.pay, today), self.anniversaries[0] + 1)
        last = np.minimum(self.anniversaries.searchsorted(reached) - 1, self.last)
        return IndexPeriods(self.collar, self.anniversaries, last, reached).growth(levels[:, None], today)[
            :, 0
        ]


@dataclass(frozen=True)
class LimitedPayments(Payoff):
    """The payments of one `schedule`, less the fully indexed flows that represent them in the book.

    The sums are I on each of the schedule's days, then N on each, and then each payment's discount factor. A
    payment is worth `amount` times its discount factor and its growth. The flow that represents it is worth
    `indexed_amount` times its I.
    """

    schedule: IndexPeriods
    today: int
    amount: Floats
    indexed_amount: Floats

    def value(self, sums: Floats, vol_shocks: Floats | None) -> Floats:
        """Zero today, and in a scenario the error of the fully indexed flows."""
        count = len(self.schedule.days)
        indexed, plain, discount = np.split(sums, [count, 2 * count])
        paid = self.amount[:, None] * discount * self.schedule.growth(indexed / plain, self.today)
        return paid - self.indexed_amount[:, None] * indexed[-len(self.owner) :]


@dataclass(frozen=True)
class LimitedPayoffs(Payoff):
    """Several `LimitedPayments`, whose sums follow one another."""

    each: Sequence[LimitedPayments]

    def parts(self, most: int) -> Sequence[tuple[Payoff, slice]]:
        """The payoffs as they are, since each is already small enough."""
        ends = np.cumsum([len(part.sum_owner) for part in self.each]).tolist()
        return [(part, slice(a, b)) for part, a, b in zip(self.each, [0, *ends], ends, strict=False)]
