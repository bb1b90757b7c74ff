"""Yields to maturity and to worst of bonds that may be called, or whose coupon changes."""

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.dates.days import NO_DAY
from risk.market.indices import overnight_index
from risk.pricing.engines.calls import AMERICAN, NEAR, USUAL_NOTICE, bond_rights, sides
from risk.pricing.engines.dated_values import DatedValues
from risk.pricing.engines.exercise import keyed
from risk.pricing.engines.structured_bonds import NEVER, ExercisedBonds, coupon_steps
from risk.pricing.terms import NONE, Changes, When
from risk.pricing.yields import BondFlows


def _coupons(bonds: ExercisedBonds) -> DatedValues:
    """Each bond's coupon steps. A later floating coupon is one step, to its mean forward rate plus margin."""
    terms, context, floats = bonds.terms, bonds.context, bonds.legs.floats_from != NEVER
    if not floats.any():
        return coupon_steps(terms, bonds.origin)
    code = terms.projection[0]
    curve = context.curve if code == NONE else context.on(code).curve
    first = np.where(floats, np.maximum(bonds.legs.floats_from, context.day), context.day)
    last = np.maximum(terms.maturity.day, first + 1)
    forward = np.log(curve.discount(first) / curve.discount(last)) * 365 / (last - first)
    margin = terms.margin / 100 * 365 / overnight_index(context.currency).days_a_year
    rate = 100 * terms.frequency * np.expm1(forward / terms.frequency) + margin
    reset = When.dated(np.where(floats, bonds.legs.floats_from, NO_DAY))
    return DatedValues.of(
        terms.coupon_schedule, bonds.origin, (terms.step_date, terms.step_coupon), (reset, rate)
    )


def _workouts(bonds: ExercisedBonds, steps: DatedValues) -> tuple[Ints, Ints, Floats]:
    """The owners, days and prices of the calls that could give the worst yield.

    While the call price and the coupon stay the same, the yield to a call is monotonic in its date. So only
    the first call after each change of either needs to be tried.
    """
    terms, settle, legs, day = bonds.terms, bonds.terms.settle, bonds.legs, bonds.context.day
    # By convention, a bond that is callable now is taken to be called at the usual notice, even if its price
    # shows that it will not be.
    earliest = np.where(
        terms.call_style == AMERICAN, np.minimum(terms.earliest_call.day, day + USUAL_NOTICE), NO_DAY
    )
    both = sides(terms.replace(earliest_call=When.dated(earliest)), bonds.origin)
    side = both[0]  # the calls
    rights, _ = bond_rights(terms, both, legs.periods, legs.floats_from, day, day)
    calls = rights[~rights.is_put & (rights.day > settle[rights.owner])]
    owner = np.concatenate([np.arange(len(settle)), side.prices.owner, steps.owner])
    days = np.concatenate([settle, side.prices.day, steps.day - NEAR])
    keys = keyed(calls.owner, calls.day)
    at = np.unique(np.searchsorted(keys, keyed(np.tile(owner, 2), np.concatenate([days, days - NEAR]))))
    calls = calls[at[at < len(keys)]]
    return calls.owner, calls.day, side.price_on(calls.owner, calls.day)


def measures_to_worst(bonds: ExercisedBonds) -> Changes:
    """`ytm`, `ytw`, and the modified `duration` and `convexity` to worst, at `terms.clean_price`."""
    terms, steps, count = bonds.terms, _coupons(bonds), len(bonds.terms)
    owner, day, price = _workouts(bonds, steps)
    each, par = np.arange(count), np.full(count, 100.0)
    repaid = np.where(terms.redeemed.given, terms.redeemed.day, terms.maturity.day)
    # Three sets of cases: to maturity, to the expected repayment, and to each call. The worst is sought among
    # the last two.
    owner = np.concatenate([each, each, owner])
    until, price = np.concatenate([terms.maturity.day, repaid, day]), np.concatenate([par, par, price])
    cases = terms[owner].replace(redemption=price / 100)
    flows = BondFlows(cases, cases.settle, steps.for_owners(owner), until)
    ytm, duration, convexity = flows.measures(cases.clean_price + flows.accrued)
    order = count + np.lexsort((ytm[count:], owner[count:]))
    worst = order[np.searchsorted(owner[order], each)]
    # A bond that is taken to be repaid early has no later yield.
    to_maturity = np.fmax(ytm[:count], ytm[worst])
    return {"ytm": to_maturity, "ytw": ytm[worst], "duration": duration[worst], "convexity": convexity[worst]}
