"""The flows of bonds whose coupon steps or later floats, and their value with any calls and puts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.dates.days import NO_DAY
from risk.pricing.engines.calls import Periods, Side, bond_rights, sides
from risk.pricing.engines.coupons import (
    Coupons,
    bond_dates,
    coupon_periods,
    ex_dividend,
    repayments,
    settlement_dates,
)
from risk.pricing.engines.dated_values import DatedValues, with_dates
from risk.pricing.engines.exercise import Lattices, joined_flows, keyed, some_flows
from risk.pricing.engines.hull_white_calibration import calibrate, key_swaption
from risk.pricing.engines.spreads import at_spread, flat_rate, security_batch, stated_spreads
from risk.pricing.flows import Flows, PricedBatch, PricingContext
from risk.pricing.terms import Changes, Terms, When

NEVER = -NO_DAY
SCHEDULES = ("call_schedule", "put_schedule", "coupon_schedule")
_DATES = ("call_date", "par_call_date", "put_date", "step_date", "next_reset")


def tenor_origin(terms: Terms, day: int) -> Ints:
    """The day from which a bond's tenors count: its start if it has one."""
    start = terms.start.counted_from(day)
    return np.where(start == NO_DAY, day, start)


def coupon_steps(terms: Terms, origin: Ints) -> DatedValues:
    """The coupons in percent that hold from later dates."""
    return DatedValues.of(terms.coupon_schedule, origin, (terms.step_date, terms.step_coupon))


def key_swaption_of(both: Sequence[Side], maturity: Ints, day: int) -> tuple[Floats, Floats]:
    """The expiry and tenor that matter most to bonds with these calls and puts."""
    first = np.min([np.where(side.first == NO_DAY, maturity, side.first) for side in both], axis=0)
    last = np.minimum(np.max([side.last for side in both], axis=0), maturity)
    return key_swaption(day, first, last, maturity)


@dataclass(frozen=True)
class BondLegs:
    """What bonds pay per 1 of face if they are never called or put, at no spread.

    `earned` has the day on which each of `flows` is earned. Coupons float from `floats_from`, and `accrued`
    is per 1.
    """

    flows: Flows
    earned: Ints
    periods: Periods
    floats_from: Ints
    accrued: Floats
    resolved: Changes


def fixed_legs(terms: Terms, context: PricingContext, reset: Ints) -> BondLegs:
    """The fixed coupons, up to maturity, or to an earlier day on which they `reset` or are `redeemed`."""
    start, maturity = bond_dates(terms, context.day)
    context.check_maturity(terms, start, maturity)
    repaid = np.where(terms.redeemed.given, terms.redeemed.day, maturity)
    coupons = coupon_periods(terms, start, np.minimum(repaid, reset), context.day, context.since)
    coupons = ex_dividend(terms, coupons, settlement_dates(terms, context.since))
    owner, (balance, principal) = coupons.owner, repayments(terms, coupons)
    principal *= reset[owner] >= repaid[owner]
    steps = coupon_steps(terms, tenor_origin(terms, context.day))
    rate = steps.on(owner, coupons.start, terms.coupon[owner]) / 100
    flows = context.payments(owner, coupons.pay).times(rate * coupons.years * balance + principal)
    periods = Periods(coupons, rate, np.broadcast_to(balance, rate.shape), principal)
    accrued = coupons.total(rate * coupons.elapsed * balance)
    return BondLegs(flows, coupons.end, periods, reset, accrued, {"start": start, "maturity": maturity})


def floating_legs(notes: PricedBatch, rows: Ints, fixed: BondLegs | None = None) -> BondLegs:
    """The legs of floating-rate `notes` of 1 at no spread, joined to the `rows` of any `fixed` legs.

    A floating period is treated as ending on its pay day, and the bond can be called or put only then.
    """
    floating = joined_flows([part.into(rows[part.owner]) for part in notes.flows])
    known = notes.flows[0].into(rows[notes.flows[0].owner])
    count, none = len(fixed.accrued) if fixed else len(rows), np.zeros(len(known.pay))
    last = np.diff(known.owner, append=-1) != 0
    columns = [known.owner, known.pay, known.pay, known.pay, none, none, none, none + 1, 1.0 * last]
    accrued = np.zeros(count)
    accrued[rows] = notes.accrued / 100  # type: ignore[operator]
    if fixed:
        own = fixed.periods
        before = [getattr(own.coupons, name) for name in ("owner", "start", "end", "pay", "years", "elapsed")]
        before += [own.rate, own.balance, own.principal]
        columns = [np.concatenate(pair) for pair in zip(before, columns, strict=True)]
    order = np.argsort(keyed(columns[0], columns[2]), kind="stable")
    owner, start, end, pay, years, elapsed, rate, balance, principal = (column[order] for column in columns)
    coupons = Coupons(owner, start, end, pay, years, elapsed, np.bincount(owner, minlength=count))
    periods = Periods(coupons, rate, balance, principal)
    if not fixed:
        return BondLegs(floating, floating.pay, periods, np.full(count, NO_DAY), accrued, notes.resolved)
    flows, earned = joined_flows([fixed.flows, floating]), np.concatenate([fixed.earned, floating.pay])
    return replace(fixed, flows=flows, earned=earned, periods=periods, accrued=fixed.accrued + accrued)


class ExercisedBonds:
    """Bonds whose calls and puts are exercised optimally, at a given spread or that implied by a price."""

    def __init__(self, terms: Terms, context: PricingContext, legs: BondLegs) -> None:
        self.terms, self.context, self.legs = terms, context, legs
        self.origin = tenor_origin(terms, context.day)
        self.sides = sides(terms, self.origin)
        since = np.maximum(terms.held_through, context.since)
        self.rights, self._called_principal = bond_rights(
            terms, self.sides, legs.periods, legs.floats_from, since, context.day
        )
        self.live = np.bincount(self.rights.owner, minlength=len(terms)) > 0
        self.flows = [legs.flows]
        self._vols: Changes = {}
        if not self.live.any():
            return
        maturity, optional = legs.resolved["maturity"], self.live[legs.flows.owner]
        maturity = np.where(terms.redeemed.given, terms.redeemed.day, maturity)
        key = key_swaption_of(self.sides, maturity, context.day)
        calibration, self._vols = calibrate(terms, context, self.live, key, maturity)
        exercised = context.payments(self.rights.owner, self.rights.pay).times(self.rights.amount)
        self.lattices = Lattices(
            some_flows(legs.flows, optional),
            legs.earned[optional],
            self.rights,
            exercised,
            calibration,
            context.day,
        )
        self.lattices.check(terms, context.problems)
        dirty = terms.price / 100 + legs.accrued
        expected = self.lattices.expected(self._first_spreads(dirty), dirty)
        self.flows = [*([] if optional.all() else [some_flows(legs.flows, ~optional)]), expected]

    def _first_spreads(self, dirty: Floats) -> Floats:
        """The first guess at each OAS: the spread to maturity if there is a price, else the stated one."""
        stated, flows = stated_spreads(self.terms, self.context), self.legs.flows
        if np.isnan(dirty).all():
            return stated
        to_maturity = 1e4 * flat_rate(flows.owner, flows.value, (flows.pay - self.context.day) / 365, dirty)
        return np.where(np.isnan(to_maturity), stated, to_maturity)

    def batch(self) -> PricedBatch:
        """The expected payments, and the model that moves them."""
        terms = self.terms
        resolved = self.legs.resolved | self._vols
        resolved |= {name: When.dated(getattr(terms, name).counted_from(self.origin)) for name in _DATES}
        resolved |= {name: with_dates(getattr(terms, name), self.origin) for name in SCHEDULES}
        batch = security_batch(terms, self.context, self.flows, self.legs.accrued, resolved)
        if not self.live.any():
            return batch
        return replace(
            batch, models=[self.lattices.model(batch.flows[-1], terms.size, batch.resolved["spread"])]
        )

    def average_lives(self) -> Floats:
        """The mean years to the repayment of principal, over all paths of rates."""
        periods, day, count = self.legs.periods, self.context.day, len(self.terms)
        coupons, rights = periods.coupons, self.rights
        repaid = coupons.total(periods.principal)
        years = coupons.total(periods.principal * (coupons.pay - day) / 365.25)
        if self.live.any():
            # Exercise brings forward all the principal that is scheduled after it.
            weighted = np.append(0, np.cumsum(periods.principal * (coupons.pay - day) / 365.25))
            after = np.searchsorted(
                keyed(coupons.owner, coupons.end), keyed(rights.owner, rights.day), "right"
            )
            later = weighted[np.cumsum(coupons.counts)[rights.owner]] - weighted[after]
            sooner = later - self._called_principal * (rights.pay - day) / 365.25
            years -= np.bincount(
                rights.owner, self.lattices.exercise_probabilities()[: len(sooner)] * sooner, count
            )
        return years / np.where(repaid > 0, repaid, np.nan)


def par_coupons(
    terms: Terms, context: PricingContext, legs_at: Callable[[Terms, PricingContext], BondLegs]
) -> Floats:
    """The coupons that make the clean prices 100, options and all, by the secant method."""
    open_rows, unpriced = np.isnan(terms.coupon), terms.replace(price=np.full(len(terms), np.nan))
    spread = stated_spreads(terms, context)

    def excess(coupon: Floats) -> Floats:
        trial = unpriced.replace(coupon=coupon)
        bonds = ExercisedBonds(trial, context, legs_at(trial, context))
        dirty = sum(at_spread(part, spread, context.day).totals(len(terms)) for part in bonds.flows)
        return np.where(open_rows, dirty - bonds.legs.accrued - 1, 0)

    level = context.curve.quotes.min() + spread / 100
    last, coupon = (np.where(open_rows, level - below, terms.coupon) for below in (1, 0))
    before = excess(last)
    for _ in range(30):
        now = excess(coupon)
        moving = (np.abs(now) > 1e-10) & (now != before)
        if not moving.any():
            break
        step = np.divide(now * (coupon - last), now - before, out=np.zeros(len(now)), where=moving)
        last, before, coupon = coupon, now, coupon - np.clip(step, -3, 3)
    return coupon
