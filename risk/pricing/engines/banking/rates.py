"""The rates that loans and deposits are expected to pay, and the model of their caps and floors.

At a reset the rate is set to X = pass_through * index + over_index. The index is normal about its forward,
with one volatility. Within lifetime limits the rate is Y = clip(X, floor, cap), whose mean is Bachelier's.

Periodic limits make the rate lag Y. Write L = Y - rate. Then D = (Y - the last Y) + (the last L) is the step
that the rate would have to take, and the new L is the part of D beyond the limits. D is taken to be normal.
Its variance is that of the last L, plus the index's since the last reset times the chance that Y is free to
move. That is exact for the first reset, for lifetime limits alone and with no volatility.
"""

from dataclasses import dataclass

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.dates.days import NO_DAY, add_months
from risk.market.curve import Curve
from risk.market.indices import overnight_index
from risk.pricing.engines.banking.indices import Fixings, families
from risk.pricing.engines.banking.schedule import Schedule, banking_schedule
from risk.pricing.flows import DateFactors, ModelShocks, PathModel
from risk.pricing.terms import NONE, Terms, cases

LIMITS = ("rate_floor", "rate_cap", "periodic_cap", "periodic_floor", "first_cap")
_YIELD_MONTHS = 12


def has_limits(terms: Terms) -> Mask:
    """The floating rates that have a cap or a floor."""
    return terms.floats & ~np.isnan([getattr(terms, name) for name in LIMITS]).all(axis=0)


def is_yield(terms: Terms) -> Mask:
    """The rates that follow a bond's yield or a swap rate, and not a rate of the money market."""
    of_term_index = np.array([bool(each.market and each.market.is_term) for each in families()])
    return terms.floats & (terms.index_months >= _YIELD_MONTHS) & ~of_term_index[terms.index_family]


def rate_terms(terms: Terms) -> Floats:
    """Position x the nine terms that `kernels._rates` unpacks, in percent. A missing limit is infinite."""
    floor, cap, rise, fall, first = (getattr(terms, name) for name in LIMITS)
    fall = np.where(np.isnan(fall), rise, fall)
    steps = rise, fall, np.where(np.isnan(first), rise, first), np.where(np.isnan(first), fall, first)
    limits = [np.nan_to_num(each, nan=np.inf) for each in (cap, *steps)]
    own = terms.coupon, terms.pass_through, terms.over_index, np.nan_to_num(floor, nan=-np.inf)
    return np.column_stack([*own, *limits])


def index_basis(terms: Terms, curve: Curve) -> int:
    """The days in a year on the day count of a batch's index."""
    family = families()[terms.index_family[0]]
    return (
        365 if family.curve == "nominal" else (family.market or overnight_index(curve.currency)).days_a_year
    )


def _fixings(terms: Terms, curve: Curve, start: Ints, end: Ints, years: Floats, share: Floats) -> Fixings:
    """The `Fixings` of the index that a batch shares."""
    basis = index_basis(terms, curve)
    return Fixings(curve.day, start, end, years, share, int(terms.index_months[0]), is_yield(terms)[0], basis)


def _logs(curve: Curve, fixings: Fixings) -> Floats:
    return curve.log_discount(np.arange(fixings.end.max(initial=curve.day) - curve.day + 1))[:, None]


def index_today(terms: Terms, curve: Curve) -> float:
    """The level in percent that a curve gives the index of a batch."""
    start, still = np.array([curve.day]), np.zeros(1)
    end = np.maximum(add_months(start, int(terms.index_months[0])), start + 1)
    fixings = _fixings(terms, curve, start, end, still, still)
    return float(fixings.rates(_logs(curve, fixings))[0, 0])


class Projection:
    """The floating rates of a batch, projected on `curve`.

    `fixing` gives each month's place among the `fixings`, or `NONE` while the month pays the coupon. `set_on`
    is the day of each fixing. A rate that floats daily is a mean over its month, whose days are in `lengths`.
    """

    def __init__(self, terms: Terms, schedule: Schedule, curve: Curve) -> None:
        from risk.pricing.engines.banking import kernels

        day, months = curve.day, int(terms.index_months[0])
        self.rows = np.flatnonzero(schedule.reset != NO_DAY)
        reset, self.fixing = schedule.reset[self.rows], np.full(len(schedule.reset), NONE)
        # A rate that floats daily is the mean over its month. Days that have passed count at today's level.
        daily = terms.reset_months[0] == 0 and months == 0
        lengths = schedule.end[self.rows] - reset if daily else np.zeros_like(reset)
        self.fixing[self.rows], example = cases(reset, lengths)
        self.set_on, self.lengths = reset, lengths = reset[example], lengths[example]
        start = np.maximum(reset, day)
        if daily:
            left = np.maximum(reset + lengths - start, 0)
            # The variance of a mean is that of the rate after a third of its period.
            end, years, share = start + np.maximum(left, 1), (start - day + left / 3) / 365, left / lengths
        else:
            end, years, share = add_months(start, max(months, 1)), (start - day) / 365, 1.0 * (reset > day)
            if terms.reset_months[0] == 0:  # it follows its index daily, so a shock reaches it at once
                share = 1.0 * (add_months(reset, 1) > day)
        self.fixings = _fixings(terms, curve, start, end, years, share)
        self.logs, self.terms = _logs(curve, self.fixings), rate_terms(terms)
        self.index, self.growth = self.fixings.rates(self.logs)[:, 0], self.fixings.growth(self.logs)[:, 0]
        self.slopes, self.vol = self.fixings.slopes(self.growth), np.nan_to_num(terms.key_vol) / 100
        self.rates = kernels.expected_rates(
            schedule.edges, self.fixing, self.index, years, self.terms, self.vol
        )


def interest_weights(terms: Terms, schedule: Schedule, curve: Curve) -> tuple[Floats, Ints]:
    """By month: the value of a rate of 1% at the position's spread, and the days until it is paid."""
    owner, ahead = schedule.owner, np.maximum(schedule.pay - curve.day, 0)
    weight = schedule.balance * schedule.years * (terms.size / 100)[owner] * curve.discount(schedule.pay)
    return weight * np.exp(terms.spread[owner] * ahead / -365e4) if terms.spread.any() else weight, ahead


@dataclass(frozen=True)
class LimitedRates(PathModel):
    """What caps, floors and the convexity of a par yield add to a batch's floating flows in a scenario.

    To save memory it keeps the positions' terms and rebuilds their months for each run. So `expected` has
    only one flow of 0 for each position, which names the position and its curves.
    """

    terms: Terms
    since: int
    curve: Curve
    projection: Curve
    months: int

    @property
    def size(self) -> int:
        """The months of all its positions."""
        return self.months

    def changes(self, shocks: ModelShocks, factors: DateFactors) -> Floats:
        """Position x scenario x k."""
        from risk.pricing.engines.banking import kernels

        terms, schedule = self.terms, banking_schedule(self.terms, self.since)
        today = Projection(terms, schedule, self.projection)
        fixings, logs = today.fixings, today.logs + shocks.projection[: len(today.logs)]
        index = today.index + fixings.share * (fixings.rates(logs).T - today.index)
        linear = today.slopes * (fixings.growth(logs).T - today.growth)
        weight, ahead = interest_weights(terms, schedule, self.curve)
        days = np.arange(ahead.max() + 1)
        return kernels.rate_changes(
            schedule.edges,
            today.fixing,
            np.ascontiguousarray(index),
            np.ascontiguousarray(linear),
            fixings.years,
            today.terms,
            np.maximum(today.vol[:, None] + shocks.vol / 100, 0),
            today.rates,
            weight,
            ahead,
            shocks.spread,
            np.ascontiguousarray(factors(days, days, days).transpose(1, 0, 2)),
        )
