"""Turns loans and deposits into flows, and gives their yields and lives."""

from dataclasses import replace

import numpy as np

from risk.core.arrays import Floats
from risk.dates.days import NO_DAY
from risk.pricing.engines.banking.indices import families
from risk.pricing.engines.banking.rates import LimitedRates, Projection, index_today, is_yield
from risk.pricing.engines.banking.schedule import Schedule, banking_schedule
from risk.pricing.engines.options import USUAL_VOLATILITY
from risk.pricing.engines.spreads import security_batch, semiannual_yield
from risk.pricing.flows import Flows, PricedBatch, PricingContext
from risk.pricing.terms import Changes, Terms

KEY_OPTION = np.array([3.0]), np.array([1.0])
"""The expiry and the tenor, in years, of the swaption whose volatility prices caps and floors."""


def _market_terms(terms: Terms, context: PricingContext) -> Changes:
    """The terms that today's market gives a floating batch: any missing margin, coupon or volatility."""
    curve = context.snapshot.curves[context.labels[terms.projection[0]]]
    index = terms.pass_through * index_today(terms, curve)
    usual = np.nan_to_num(terms.margin) / 100 + families()[terms.index_family[0]].over
    over = np.where(terms.follows_coupon, terms.coupon - index, usual)
    over = np.where(np.isnan(terms.over_index), over, terms.over_index)
    fresh = np.fmin(np.fmax(index + over, terms.rate_floor), terms.rate_cap)
    found = {"over_index": over, "coupon": np.where(np.isnan(terms.coupon), fresh, terms.coupon)}
    if terms.is_limited[0]:
        quoted = np.nan_to_num(context.snapshot.atm_volatility(curve.name, *KEY_OPTION), nan=USUAL_VOLATILITY)
        key_vol = np.where(np.isnan(terms.key_vol), quoted, terms.key_vol)
        found["key_vol"] = np.where(np.isnan(terms.vol), key_vol, terms.vol)
    return found


def _payments(terms: Terms, schedule: Schedule, rates: Floats) -> Floats:
    """Each month's principal and interest at these rates, per 1. The first includes accrued interest."""
    paid = schedule.balance * schedule.years * rates / 100 + schedule.scheduled + schedule.prepaid
    live = np.flatnonzero(np.diff(schedule.edges))
    accrued = (1 - schedule.overnight) * schedule.accrued_years * terms.coupon / 100
    paid[schedule.edges[live]] += accrued[live]
    return paid


def value_accounts(terms: Terms, context: PricingContext) -> PricedBatch:
    """Value loans or deposits that share an index. A share that leaves overnight is repaid with interest."""
    day, since, floats = context.day, context.since, terms.floats[0]
    names = ("maturity", "start", "next_reset", "interest_only_until", "amortises_to")
    resolved: Changes = {name: getattr(terms, name).counted_from(day) for name in names}
    context.check_maturity(terms, np.full(len(terms), NO_DAY - 1), resolved["maturity"])
    resolved |= _market_terms(terms, context) if floats else {}
    terms = terms.updated([(np.arange(len(terms)), resolved)])
    schedule = banking_schedule(terms, since)
    owner, unit = schedule.owner, context.payments(schedule.owner, schedule.pay)
    if floats:
        curve = context.snapshot.curves[context.labels[terms.projection[0]]]
        rates = Projection(terms, schedule, curve)
        flows = _floating(terms, schedule, rates, unit, curve.name)
    else:
        flows = [unit.times(_payments(terms, schedule, terms.coupon[owner]))]
    accrued = schedule.accrued_years * terms.coupon / 100
    if len(leaving := np.flatnonzero(schedule.overnight)):
        repaid = schedule.overnight * (1 + accrued + terms.coupon / 36500)
        flows.append(context.payments(leaving, np.full(len(leaving), since + 1)).times(repaid[leaving]))
    batch = security_batch(terms, context, flows, accrued, resolved)
    if not floats or not len(rates.rows) or not (terms.is_limited[0] or is_yield(terms)[0]):
        return batch
    # A flow of 0 for each position tells revaluation which positions and curves the model is for.
    each, today = np.arange(len(terms)), np.full(len(terms), day)
    placeholders = Flows(
        each, 0.0 * each, today, context.currency, context.curve.name, today, today + 1, curve.name
    )
    at_spreads = terms.replace(spread=batch.resolved["spread"])
    model = LimitedRates(
        placeholders, np.arange(len(rates.logs)), at_spreads, since, context.curve, curve, len(owner)
    )
    return replace(batch, models=[model])


def _floating(
    terms: Terms, schedule: Schedule, rates: Projection, unit: Flows, projection: str
) -> list[Flows]:
    """The flows of floating rates.

    A rate that is not yet set is a flow that grows with its index, plus a known amount that brings it to its
    expected value. The flows name no index, since `ageing/repricing.py` resets these rates itself, within
    their limits.
    """
    rows = rates.rows[rates.slopes[rates.fixing[rates.rows]] > 0]
    fixing, owner = rates.fixing[rows], schedule.owner[rows]
    growing = (schedule.balance * schedule.years)[rows] * terms.pass_through[owner] / 100
    growing *= (rates.slopes * rates.growth)[fixing]
    known = _payments(terms, schedule, rates.rates)
    known[rows] -= growing
    dates = rates.fixings.start[fixing], rates.fixings.end[fixing]
    value = unit.value[rows] * growing
    return [
        unit.times(known),
        Flows(owner, value, unit.pay[rows], unit.currency, unit.curve, *dates, projection),
    ]


def account_measures(terms: Terms, context: PricingContext) -> Changes:
    """The average life and the speed, and for a fixed rate the semi-annual yield, duration and convexity."""
    schedule, count = banking_schedule(terms, context.day), len(terms)
    owner = np.append(schedule.owner, np.arange(count))
    years = np.append(schedule.pay - context.day, np.ones(count)) / 365.25
    principal = np.append(schedule.scheduled + schedule.prepaid, schedule.overnight)
    found = {
        "average_life": np.bincount(owner, principal * years, count),
        "cpr": terms.cpr,
        "life_cpr": terms.cpr,
    }
    if terms.floats[0]:
        return found
    leaving = schedule.overnight * (1 + terms.accrued / 100 + terms.coupon / 36500)
    paid = np.append(_payments(terms, schedule, terms.coupon[schedule.owner]), leaving)
    dirty = (terms.clean_price + terms.accrued) / 100
    return found | semiannual_yield(owner, paid, years, dirty)
