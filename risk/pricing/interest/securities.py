"""The legs of bonds, bills, floating-rate notes, mortgage pools and cash."""

from dataclasses import replace

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.dates.days import add_months, join
from risk.market.indices import overnight_index
from risk.pricing.engines.coupons import coupon_periods, repayments
from risk.pricing.engines.dated_values import ranges
from risk.pricing.engines.mortgages.pools import Pools
from risk.pricing.engines.mortgages.rates import MortgageRate
from risk.pricing.engines.structured_bonds import NEVER, fixed_legs
from risk.pricing.flows import PricingContext
from risk.pricing.interest.early_repayment import PoolPrepayments
from risk.pricing.interest.floating import floating_leg
from risk.pricing.interest.legs import (
    DAILY,
    Accruals,
    Horizon,
    Leg,
    Renewal,
    Repayments,
    fixed_accruals,
    keys_on,
    months_left,
    par_keys,
    steps_down,
    todays_rates,
)
from risk.pricing.products.callable import later_notes
from risk.pricing.products.term_index import TERM_INDICES, stated_fixings
from risk.pricing.terms import NONE, Terms

_POOL_TERM = 120  # months: new pools' coupons follow about this rate


def _spreads(terms: Terms) -> Floats:
    """Each security's spread over the curve today, in percent."""
    return np.nan_to_num(terms.spread) / 100


def _accretion(terms: Terms, context: PricingContext, maturity: Ints) -> Accruals:
    """Month by month, the growth of a single payment's value at today's yield."""
    day = context.day
    days = np.maximum(maturity - day, 1)
    daily = _spreads(terms) / 36_500 - context.curve.log_discount(days) / days
    owner, month = ranges(months_left(day, maturity) + 1)
    start, end = (
        np.minimum(add_months(np.full(len(owner), day), month + k), maturity[owner]) for k in (0, 1)
    )
    opening, closing = (np.exp(daily[owner] * (each - maturity[owner])) for each in (start, end))
    return Accruals(owner, start, end, terms.amount[owner] * (closing - opening), 1.0)[end > start]


def payment_legs(terms: Terms, context: PricingContext, horizon: Horizon) -> list[Leg]:
    """Bills and single payments earn their discount."""
    maturity = terms.maturity.day
    repaid = Repayments(np.arange(len(terms)), maturity, terms.amount)
    renewal = Renewal(par_keys(terms, context, terms.curve[0], 12), _spreads(terms))
    return [Leg([_accretion(terms, context, maturity)], repaid, renewal)]


def bond_legs(terms: Terms, context: PricingContext, horizon: Horizon) -> list[Leg]:
    """Coupons on the face amount, with any steps and any later floating ones. A zero earns its discount."""
    terms = terms.replace(ex_dividend_days=np.zeros(len(terms), dtype=np.int64))
    may_float = terms.declares("next_reset")[0]
    reset, notes = later_notes(terms, context.day) if may_float else (np.full(len(terms), NEVER), None)
    periods = fixed_legs(terms, context, reset).periods
    coupons, amount = periods.coupons, terms.amount[periods.coupons.owner]
    accruals = [fixed_accruals(coupons, amount * periods.balance, 100 * periods.rate)]
    repaid = Repayments(coupons.owner, coupons.end, amount * periods.principal)
    renewal = Renewal(par_keys(terms, context, terms.curve[0]), _spreads(terms))
    if (zeros := np.flatnonzero((coupons.total(np.abs(periods.rate)) == 0) & (reset == NEVER))).size:
        accreted = _accretion(terms[zeros], context, terms.maturity.day[zeros])
        accruals.append(replace(accreted, owner=zeros[accreted.owner]))
    if notes:
        rows, (later,) = np.flatnonzero(reset != NEVER), note_legs(notes, context, horizon)
        assert later.scheduled is not None
        accruals += [replace(each, owner=rows[each.owner]) for each in later.accruals]
        repaid = repaid.plus(replace(later.scheduled, owner=rows[later.scheduled.owner]))
        reset[rows] = later.reprices
    return [Leg(accruals, repaid, renewal, reset)]


def note_legs(terms: Terms, context: PricingContext, horizon: Horizon) -> list[Leg]:
    """Floating-rate notes, on a term index or the overnight rate."""
    if terms.index[0] == NONE:
        index, terms = overnight_index(context.currency), terms.replace(projection=terms.curve)
    else:
        index = TERM_INDICES[terms.index[0]]
    day = context.day
    coupons = coupon_periods(terms, terms.start.day, terms.maturity.day, day, day, index.day_count)
    balance = terms.amount[coupons.owner] * repayments(terms, coupons)[0]
    return [
        floating_leg(terms, context, index, coupons, balance, coupons.years, stated_fixings(terms, coupons))
    ]


def pool_legs(terms: Terms, context: PricingContext, horizon: Horizon) -> list[Leg]:
    """Pools pay down on the first of each month, at their stated speeds or else at the model's."""
    pools, is_stated = Pools(terms, context.day, context.day), terms.is_fixed_speed[0]
    opening, _ = pools.balances(pools.stated_speeds() if is_stated else None)
    owner, month = np.nonzero(pools.live)
    start, end = (join(pools.months[month] + k, 1) for k in (0, 1))
    interest = terms.amount[owner] * (pools.with_interest(opening) - opening)[pools.live]
    held_from = np.maximum(start, pools.settlement[owner])
    accruals = Accruals(owner, held_from, end, interest * (end - held_from) / (end - start), 1.0)
    repaid = steps_down(accruals, terms.amount[owner] * opening[pools.live])
    keys = keys_on(context, terms.curve[0], np.full(len(terms), _POOL_TERM), 1, 365)
    # A new pass-through's coupon is today's mortgage rate less the same fees. Its OAS would leave out what
    # the holder is paid for the borrowers' option.
    mortgage_rate = MortgageRate(context.snapshot, context.curve)
    current = mortgage_rate.today - (terms.wac - terms.coupon) - todays_rates(context, keys)
    renewal = Renewal(keys, np.where(terms.is_balloon, _spreads(terms), current))
    return [
        Leg(
            [accruals],
            repaid,
            renewal,
            early_repayment=None if is_stated else PoolPrepayments(terms, mortgage_rate),
        )
    ]


def cash_legs(terms: Terms, context: PricingContext, horizon: Horizon) -> list[Leg]:
    """Cash at a stated rate, which moves as the overnight rate does. It stays for the whole projection."""
    each, day = np.arange(len(terms)), np.full(len(terms), context.day)
    basis = overnight_index(context.currency).days_a_year
    keys = keys_on(context, terms.curve[0], 0 * each, 0, basis)
    margin, amount = terms.coupon - todays_rates(context, keys), terms.amount
    end = add_months(day, (horizon.months or 0) + 1)
    accruals = Accruals(each, day, end, amount * (end - day) / basis / 100, margin, keys, DAILY)
    return [Leg([accruals], Repayments(each, np.full(len(terms), NEVER), amount), reprices=day)]
