"""Floating periods, which notes, swaps and options share."""

from dataclasses import replace
from typing import Any

import numpy as np

from risk.core.arrays import Floats
from risk.market.indices import Index
from risk.pricing.flows import PricingContext
from risk.pricing.interest.legs import DAILY, Accruals, Leg, Renewal, first_days, keys_on, steps_down
from risk.pricing.products.term_index import TERM_INDICES, fixing_days, floating_coupons
from risk.pricing.terms import Terms


def floating_leg(
    terms: Terms,
    context: PricingContext,
    index: Index,
    periods: Any,
    balance: Floats,
    years: Floats,
    stated: Floats | None = None,
) -> Leg:
    """A leg that pays an index plus `margin`, on the curve `projection`. `stated` are rows' fixings."""
    owner, count, margin = periods.owner, len(terms), np.nan_to_num(terms.margin) / 100
    period = index.months or 12 // terms.frequency
    keys = keys_on(context, terms.projection[0], np.full(count, index.months), period, index.days_a_year)
    accruals = Accruals(owner, periods.start, periods.end, balance * years / 100, margin[owner], keys[owner])
    leg = Leg([replace(accruals, reads=DAILY)], steps_down(periods, balance), Renewal(keys, margin))
    if not index.is_term:
        return replace(leg, reprices=np.maximum(first_days(owner, periods.start, count), context.day))

    bare = terms.replace(index=np.full(count, TERM_INDICES.index(index)), margin=np.zeros(count))
    stated = np.full(len(owner), np.nan) if stated is None else stated
    fixing = 100 * floating_coupons(bare, context, periods, years, periods.end, stated)[1]
    is_fixed = (fixing_days(index, periods.start) < context.day) | (fixing != 0)
    known = replace(accruals, rate=accruals.rate + fixing, key=None)[is_fixed]
    reprices = first_days(owner[~is_fixed], periods.start[~is_fixed], count)
    return replace(leg, accruals=[known, accruals[~is_fixed]], reprices=reprices)
