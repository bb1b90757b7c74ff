"""The standard credit default swap under a flat hazard rate, as in the ISDA standard model.

Each date stands for the end of its day, so a period that accrues from day a up to day b covers defaults from
a - 1 to b - 1. The last period includes the maturity date.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.dates.calendars import calendar
from risk.dates.days import join, split
from risk.market.curve import Curve
from risk.pricing.engines.dated_values import ranges

_ROLL_DAY, _MARCH, _SETTLEMENT_DAYS = 20, 2, 3
_HIGHEST_HAZARD = 1000.0


def _last_roll(days: Ints, months: int) -> Ints:
    """The month of the latest 20th on or before each day, among those every `months` from March."""
    month, day_of_month = split(days)
    month = month - (day_of_month < _ROLL_DAY)
    return month - (month - _MARCH) % months


def standard_maturity(traded: Ints, months: Ints) -> Ints:
    """The maturity of a contract of some months. It rolls each 20 March and 20 September, as since 2015."""
    return join(_last_roll(traded, 6) + 3 + months, _ROLL_DAY)


@dataclass(frozen=True)
class Premiums:
    """The unpaid periods of `count` contracts. Each accrues from `start` to `end`, and is paid on `pay`."""

    owner: Ints
    start: Ints
    end: Ints
    pay: Ints
    count: int

    @classmethod
    def of(cls, maturity: Ints, since: int) -> "Premiums":
        """The quarters between IMM dates that are paid after `since`."""
        weekdays = calendar("WEEKENDS")
        # One quarter earlier, since a weekend can put off the payment of the one that has just ended.
        first = _last_roll(np.array([since]), 3)[0] - 3
        counts = np.maximum((_last_roll(maturity - 1, 3) - first) // 3 + 1, 0)
        owner, turn = ranges(counts)
        start, end = (weekdays.advance(join(first + 3 * (turn + k), _ROLL_DAY)) for k in (0, 1))
        last = turn == counts[owner] - 1
        end = np.where(last, maturity[owner] + 1, np.minimum(end, maturity[owner] + 1))
        pay = weekdays.advance(np.where(last, maturity[owner], end))
        keep = (pay > since) & (end > start)
        return cls(owner[keep], start[keep], end[keep], pay[keep], len(maturity))

    @property
    def years(self) -> Floats:
        """The length of each period on ACT/360."""
        return (self.end - self.start) / 360

    def total(self, values: Floats) -> Floats:
        """By contract, the sum of a figure of its periods."""
        return np.bincount(self.owner, values, self.count).astype(float)


class CdsLegs:
    """Both legs of some contracts on a curve, per 1 of notional.

    By period, `first` and `last` are the days ahead between which it covers defaults, and `elapsed` is the
    years of it that have accrued by tomorrow, when a buyer steps in. `settlement` is the discount factor of
    the day on which a trade's upfront and accrued premium are paid. `shift` is added to the zero rates.
    """

    def __init__(self, premiums: Premiums, curve: Curve, day: int, shift: float = 0.0) -> None:
        def discount(days: Ints) -> Floats:
            return curve.discount(days) * np.exp(-shift * np.maximum(days - day, 0) / 365)

        self.premiums = premiums
        self.first, self.last = (np.maximum(days - 1 - day, 0) for days in (premiums.start, premiums.end))
        self.elapsed = np.clip(day + 1 - premiums.start, 0, premiums.end - premiums.start) / 360
        self.settlement = discount(calendar("WEEKENDS").advance(np.array([day + 1]), _SETTLEMENT_DAYS - 1))[0]
        self._paid, self._opening = discount(premiums.pay), discount(day + self.first)
        self._interest = np.log(self._opening / discount(day + self.last))

    def at(self, hazard: Floats) -> tuple[Floats, Floats]:
        """By period: the clean value of a premium of 1 a year, and the value of 1 that is paid on default."""
        rate, days = hazard[self.premiums.owner] / 365, self.last - self.first
        # The forward rate is flat within a period, so the density of discounted defaults is an exponential.
        decay = rate * days + self._interest
        small = np.abs(decay) < 1e-4
        safe = np.where(small, 1.0, decay)
        mean = np.where(small, 1 - decay / 2 + decay**2 / 6, -np.expm1(-safe) / safe)
        moment = np.where(small, 1 / 2 - decay / 3, (mean - np.exp(-safe)) / safe)
        density = self._opening * np.exp(-rate * self.first) * rate * days
        # The standard model takes a default to come at noon, with half a day's more premium.
        on_default = density * (mean * (self.elapsed + 0.5 / 360) + moment * days / 360)
        surviving = self.premiums.years * self._paid * np.exp(-rate * self.last)
        annuity = surviving + on_default - self.elapsed * self.settlement
        return np.where(days > 0, annuity, 0.0), density * mean

    def totals(self, hazard: Floats) -> tuple[Floats, Floats]:
        """The risky annuity, and the value of 1 that is paid on default, by contract."""
        annuity, default = self.at(hazard)
        return self.premiums.total(annuity), self.premiums.total(default)

    def hazard(self, coupon: Floats, loss: Floats, upfront: Floats) -> Floats:
        """The hazard rate at which protection is worth the premiums plus an upfront, or NaN if there is none.

        All are decimals. A quoted spread is the coupon that needs no upfront.
        """

        def excess(hazard: Floats) -> Floats:
            annuity, default = self.totals(hazard)
            return loss * default - coupon * annuity - upfront * self.settlement

        return _root(excess, coupon / loss)


def _root(rising: Callable[[Floats], Floats], guess: Floats) -> Floats:
    """Newton's method on many increasing functions at once. NaN where it does not converge."""
    at, step = guess, np.zeros(len(guess))
    with np.errstate(all="ignore"):
        for _ in range(60):
            here, bump = rising(at), 1e-7 * (1 + np.abs(at))
            step = np.where(here == 0, 0, here * bump / (rising(at + bump) - here))
            at = np.clip(at - step, -1, _HIGHEST_HAZARD)
            if not (np.abs(step) > 1e-10 * (1 + np.abs(at))).any():
                break
    return np.where(np.abs(step) <= 1e-8 * (1 + np.abs(at)), at, np.nan)
