"""A batch of pools month by month: dates, scheduled balances, speeds and yields.

The formulas are SIFMA's (Standard Formulas, 1999). Month t's payment, per 1 of face, is

    B(t) L(t) (1 + coupon / 1200) - B(t + 1) L(t + 1),

where B is the scheduled balance as the month opens and L the share of loans that have not prepaid by then.
"""

from functools import cached_property

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.core.bundled import profile
from risk.dates.daycounts import ACT_360
from risk.dates.days import NO_DAY, join, split
from risk.pricing.engines.mortgages.prepayment import Borrowers, fitted_parameters, fixed_speeds, rate_days
from risk.pricing.engines.mortgages.rates import MortgageRate
from risk.pricing.engines.spreads import semiannual_yield
from risk.pricing.terms import NONE, Changes, Terms


def by_programme(name: str) -> Floats:
    """A setting of each programme in `mortgages.toml`, as an array that the term `agency` indexes."""
    return np.array([programme[name] for programme in profile("mortgages")["programme"]])


class Pools:
    """The monthly tables of some pools. Each face is as of the month of `since`, or of a later settlement.

    Tables are pool x month, over the calendar `months`. A buyer gets the payment for the month in which the
    trade settles, and it is paid in the month after. So the first month that counts is that of `since`, or of
    settlement.
    """

    def __init__(self, terms: Terms, day: int, since: int) -> None:
        self.terms, self.day = terms, day
        self.settlement: Ints = np.maximum(terms.settlement.counted_from(since), since)
        self.maturity: Ints = terms.maturity.counted_from(self.settlement)
        self.first: Ints = split(self.settlement)[0]
        self.end: Ints = np.maximum(split(self.maturity)[0], self.first)
        self.start = int(split(np.array(since))[0])
        self.months: Ints = np.arange(self.start, max(self.end.max(), self.start + 1))
        dated = terms.originated != NO_DAY
        made = np.where(dated, split(np.where(dated, terms.originated, day))[0], self.end - terms.term)
        self.age: Floats = np.maximum(self.first - made, 0).astype(float)
        pay_days, calendar = np.unique(by_programme("pay_day"), return_inverse=True)
        self.calendar: Ints = calendar[terms.agency]
        self.pay: Ints = join(self.months + 1, pay_days[:, None])  # calendar x month

    @cached_property
    def live(self) -> Mask:
        """The months for which each pool is paid."""
        return (self.months >= self.first[:, None]) & (self.months < self.end[:, None])

    @cached_property
    def _actual_days(self) -> Mask:
        """Pass-throughs accrue by 30/360, and balloons by ACT/360 unless they say otherwise."""
        return self.terms.is_balloon & np.isin(self.terms.day_count, (NONE, ACT_360))

    def accrued_on(self, days: Ints) -> Floats:
        """Per 1 of face, since the first of the month."""
        return np.where(self.end > self.first, self.terms.coupon * (split(days)[1] - 1) / 36_000, 0.0)

    def balances(self, speeds: Floats | None = None) -> tuple[Floats, Floats]:
        """Per 1 of face as each month opens and closes, after prepayment at any `speeds` (SMM)."""
        growth = np.log1p(np.maximum(self.terms.wac, 1e-9) / 1200)[:, None]
        balance = np.append(self.months, self.months[-1] + 1.0) - self.end[:, None]  # minus the months left
        np.minimum(balance, 0, out=balance)
        balance *= growth
        np.expm1(balance, out=balance)
        balance /= np.expm1(-growth * np.maximum(self.end - self.first, 1)[:, None])
        balance[self.terms.is_balloon] = balance[self.terms.is_balloon] > 0
        if speeds is not None:
            balance[:, 1:] *= np.cumprod(1 - speeds * self.live, axis=1)
        return balance[:, :-1] * self.live, balance[:, 1:] * self.live

    def with_interest(self, opening: Floats) -> Floats:
        """Opening balances, with the month's net interest."""
        days: Floats | int = 30
        if self._actual_days.any():
            days = np.where(self._actual_days[:, None], join(self.months + 1, 1) - join(self.months, 1), 30)
        return opening * (1 + self.terms.coupon[:, None] / 36_000 * days)

    def stated_speeds(self) -> Floats:
        """The SMM at each pool's `psa` or `cpr`."""
        loan_month = self.months + (self.age - self.first + 1)[:, None]
        return fixed_speeds(self.terms.psa[:, None], self.terms.cpr[:, None], loan_month)

    @cached_property
    def borrowers(self) -> Borrowers:
        """The pools as the prepayment model sees them."""
        terms, below = self.terms, profile("mortgages")["rate_below_30_years"]
        rate = terms.wac + np.interp(terms.term, [int(term) for term in below], list(below.values()))
        multiplier = np.nan_to_num(terms.prepay_multiplier, nan=1.0)
        return Borrowers(
            rate, self.age, multiplier, by_programme("is_government")[terms.agency], self.first, self.end
        )

    def fast_share(self, mortgage_rate: MortgageRate) -> Floats:
        """The share of fast borrowers that is left after the rates that each pool has lived through."""
        from risk.pricing.engines.mortgages import kernels

        made, model = self.first - self.age.astype(np.int64), fitted_parameters()
        past = self.borrowers._replace(
            age=np.zeros(len(made)), multiplier=np.ones(len(made)), first=made, end=self.first
        )
        months = np.arange(made.min(), max(self.first.max(), self.start + 2) + 1)
        rates = mortgage_rate.past(rate_days(months))
        rates[-1] = mortgage_rate.today
        return kernels.on_one_path(model, past, months[0], rates, np.full(len(made), model.fast_share))[1]

    def projected_speeds(self, mortgage_rate: MortgageRate) -> Floats:
        """The model's SMM if the mortgage rate stays where it is today."""
        from risk.pricing.engines.mortgages import kernels

        rates = np.nan_to_num(mortgage_rate.past(rate_days(self.months)), nan=mortgage_rate.today)
        shares = self.fast_share(mortgage_rate)
        return kernels.on_one_path(fitted_parameters(), self.borrowers, self.start, rates, shares)[0]

    def measures(self, speeds: Floats, dirty: Floats) -> Changes:
        """Yield measures at `dirty` prices per 1, with payments held at these speeds. Time is by 30/360.

        The yield is semi-annual. `cpr` is the speed of the next twelve months, and `life_cpr` the average of
        all months, weighted by their balances.
        """
        opening, closing = self.balances(speeds)
        days = by_programme("pay_day")[self.terms.agency] - split(self.settlement)[1]
        years = (30 * (self.months + 1 - self.first[:, None]) + days[:, None]) / 360
        owner, times = np.nonzero(self.live)[0], years[self.live]
        amounts = (self.with_interest(opening) - closing)[self.live]
        yields = semiannual_yield(owner, amounts, times, dirty)

        def cpr(weights: Floats) -> Floats:
            return 100 * (1 - (1 - (weights * speeds).sum(axis=1) / weights.sum(axis=1)) ** 12)

        with np.errstate(invalid="ignore"):
            return yields | {
                "ytw": yields["ytm"],
                "average_life": ((opening - closing) * years).sum(axis=1) / opening.max(axis=1),
                "cpr": cpr(opening * (self.months < self.first[:, None] + 12)),
                "life_cpr": cpr(opening),
            }
