"""Swaps of a fixed rate against the compounded overnight rate, on a notional that may change."""

from typing import ClassVar

import numpy as np

from risk.pricing import columns as c
from risk.pricing.columns import BookCells
from risk.pricing.engines import notionals
from risk.pricing.engines.swaps import SwapLegs, convention_of, swap_dates, swap_legs
from risk.pricing.flows import PricedBatch, PricingContext
from risk.pricing.mapping import Mapper
from risk.pricing.product import Product, register
from risk.pricing.products.bond import require_coupon
from risk.pricing.terms import NONE, Changes, Terms


def assume_start(terms: Terms, mapper: Mapper) -> Changes:
    """Note the positions that give a maturity date but no start."""
    unstarted = ~terms.start.given & ~terms.maturity.is_tenor & ~terms.declares("expiry")
    mapper.assume(terms, unstarted, "With no start, taken to have begun on their last roll date")
    return {}


def sign_by_side(terms: Terms, cells: BookCells) -> Changes:
    """Check the fixed rate. The side gives the size its sign."""
    require_coupon(terms, cells)
    cause = "side and a negative notional both give the direction. Make the notional positive."
    cells.problems.flag(terms, (terms.side != NONE) & (terms.size < 0), cause)
    return {"size": np.where(terms.side == c.PAY, -terms.size, terms.size)}


@register
class Swap(Product):
    """An overnight index swap. A positive size receives fixed. With a tenor and no rate it is at par."""

    name = "swap"
    columns: ClassVar[tuple[c.Column, ...]] = (*c.SCHEDULE, c.SIDE, c.MARGIN, *notionals.COLUMNS)
    defaults: ClassVar = {"frequency": 1}
    derived: ClassVar = notionals.DERIVED
    identity = (*Product.identity, *notionals.IDENTITY)
    prices: ClassVar[tuple[str, ...]] = (notionals.TERM,)
    curve_kind = "swap"
    batch_by: ClassVar[tuple[str, ...]] = ("calendar",)
    has_side = has_fixed_flows = True
    lacks = staticmethod(notionals.lacks_schedule)
    tidy = staticmethod(notionals.tidy_schedules)
    shift_dates = staticmethod(notionals.shift_notionals)

    @staticmethod
    def parse(terms: Terms, cells: BookCells) -> Changes:
        """The side gives the size its sign."""
        notionals.check_notionals(terms, cells)
        return sign_by_side(terms, cells)

    @staticmethod
    def resolve(terms: Terms, mapper: Mapper) -> Changes:
        """Note the swaps that have no start or no side, and set the date of each notional."""
        assume_start(terms, mapper)
        mapper.assume(
            terms, terms.side == NONE, "Swaps with no side, which receive fixed if the notional is positive"
        )
        return notionals.date_notionals(terms, mapper)

    @staticmethod
    def value(terms: Terms, context: PricingContext) -> PricedBatch:
        """The fixed coupons and the margin are known amounts, and the rest of the floating leg compounds."""
        convention = convention_of(terms, context)
        start, maturity = swap_dates(
            terms, context, convention, convention.spot(np.full(len(terms), context.day))
        )
        legs = swap_legs(terms, context, convention, start, maturity)
        amounts = notionals.Notionals(terms, context, convention, (start, maturity), terms.frequency)
        shares = amounts.of(legs.periods)
        owner, grown = legs.unit.owner, legs.grown.times(shares)
        margin = np.nan_to_num(terms.margin)[owner] * (grown.end - grown.start) / convention.days_a_year / 1e4
        legs = SwapLegs(
            legs.annuity.times(shares), grown, legs.unit.times((1 - margin) * shares), legs.periods
        )
        coupon = np.where(np.isnan(terms.coupon), legs.par_rates(len(terms)), terms.coupon)
        size = terms.size[owner]
        known = legs.unit.worth(size * (coupon[owner] / 100 * legs.annuity.value + legs.unit.value))
        matured = np.bincount(owner, minlength=len(terms)) == 0
        return PricedBatch(
            [known, grown.times(-size)],
            {"coupon": coupon, "start": start, "maturity": maturity, **amounts.resolved},
            matured,
        )
