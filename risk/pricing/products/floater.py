"""Floating-rate notes that pay the compounded overnight rate plus a margin."""

from typing import ClassVar

import numpy as np

from risk.core.arrays import Floats
from risk.market.indices import overnight_index
from risk.pricing import columns as c
from risk.pricing.engines.coupons import bond_dates, coupon_periods, repayments
from risk.pricing.engines.spreads import Security, security_batch
from risk.pricing.flows import PricedBatch, PricingContext
from risk.pricing.mapping import Mapper
from risk.pricing.product import register
from risk.pricing.terms import Changes, Terms, codes_in_use


def default_margins(terms: Terms) -> Floats:
    """Margins in bp. A note with no margin that takes its class's spread pays that, and so is near par."""
    return np.where(np.isnan(terms.margin), np.where(terms.at_class_level, terms.spread, 0), terms.margin)


@register
class Floater(Security):
    """A note whose coupons are projected on its curve, and discounted on it at its spread."""

    name = "frn"
    columns = (*Security.columns, *c.SCHEDULE, c.MARGIN)
    defaults: ClassVar = {"frequency": 4}
    curve_kind = "swap"
    has_fixed_flows = True

    @staticmethod
    def resolve(terms: Terms, mapper: Mapper) -> Changes:
        """Infer an empty margin from the current coupon, if the note has a price or a spread.

        With neither, the margin would not be discounted at any credit spread and would overstate the value.
        """
        unstated = (terms.coupon > 0) & np.isnan(terms.margin)
        quoted = ~np.isnan(terms.price) | (np.abs(terms.spread) > 0)
        margin = default_margins(terms)
        for code in codes_in_use(terms.curve[unstated & quoted]):
            curve = mapper.snapshot.curves[mapper.labels[code]]
            rows = unstated & quoted & (terms.curve == code)
            growth = 1 / curve.discount(np.array([curve.day + 91]))[0] - 1
            rate = 100 * growth * overnight_index(curve.currency).days_a_year / 91
            margin[rows] = 100 * np.maximum(terms.coupon[rows] - rate, 0)
        mapper.assume(
            terms,
            unstated & quoted,
            "Floating-rate notes whose margin is their coupon less the curve's three-month rate "
            "(give margin)",
        )
        mapper.assume(
            terms,
            unstated & ~quoted,
            "Floating-rate notes with no margin, price or spread, taken to reset at par",
        )
        return {"margin": margin}

    @staticmethod
    def value(terms: Terms, context: PricingContext) -> PricedBatch:
        """The margin and the principal are known amounts, and the rest of each coupon compounds."""
        start, maturity = bond_dates(terms, context.day)
        context.check_maturity(terms, start, maturity)
        day_count = overnight_index(context.currency).day_count
        coupons = coupon_periods(terms, start, maturity, context.day, context.since, day_count)
        owner, rows = coupons.owner, terms.row[coupons.owner]
        margin, unit = terms.margin[owner] / 1e4, context.payments(owner, coupons.pay)
        flows = [
            unit.times(margin * coupons.years + repayments(terms, coupons)[1] - 1),
            context.compounded(unit, rows, coupons.start, coupons.end),
        ]
        running = np.flatnonzero(coupons.elapsed)
        earned = context.compounding(coupons.start[running], rows[running])
        earned /= context.compounding(np.minimum(coupons.end[running], context.day), rows[running])
        accrued = np.bincount(owner[running], earned - 1 + (margin * coupons.elapsed)[running], len(terms))
        return security_batch(terms, context, flows, accrued, {"start": start, "maturity": maturity})
