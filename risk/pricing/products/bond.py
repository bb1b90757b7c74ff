"""Fixed-coupon bonds and bills. A cash row with a later maturity and a coupon is also priced as a bond."""

from typing import ClassVar

import numpy as np

from risk.core.arrays import Ints, Mask
from risk.dates.days import NO_DAY
from risk.market.bond_markets import curve_governments
from risk.pricing import columns as c
from risk.pricing.columns import BookCells, Column
from risk.pricing.engines.coupons import (
    AMORTISATION,
    BULLET,
    Coupons,
    bond_dates,
    coupon_periods,
    ex_dividend,
    repayments,
    settlement_dates,
)
from risk.pricing.engines.spreads import Security, at_spread, security_batch, stated_spreads
from risk.pricing.flows import PricedBatch, PricingContext
from risk.pricing.mapping import Mapper
from risk.pricing.product import register
from risk.pricing.products.cash import due_later
from risk.pricing.terms import Changes, Terms

_NO_TINY_COUPONS = ("USD", "GBP", "CAD", "AUD")  # no long bond in these pays under 0.1%

BondDates = tuple[Ints, Ints, Coupons]
"""The start dates, the maturities and the unpaid coupon periods of some bonds."""


def require_coupon(terms: Terms, cells: BookCells) -> None:
    """Refuse an empty coupon beside a maturity date. Only a position with a tenor can be priced at par."""
    cells.problems.flag(
        terms,
        np.isnan(terms.coupon) & (terms.maturity.day != NO_DAY),
        "coupon is empty. Give it in percent, 0 for a zero-coupon bond, or a tenor as maturity for par.",
    )


def schedule(terms: Terms, context: PricingContext) -> BondDates:
    """The bonds' dates, and the periods whose coupons the holder has yet to get."""
    start, maturity = bond_dates(terms, context.day)
    context.check_maturity(terms, start, maturity)
    coupons = coupon_periods(terms, start, maturity, context.day, context.since)
    if (terms.ex_dividend_days > 0).any():
        coupons = ex_dividend(terms, coupons, settlement_dates(terms, context.since))
    return start, maturity, coupons


def value_bonds(terms: Terms, context: PricingContext, dates: BondDates | None = None) -> PricedBatch:
    """Bonds at their spreads. One without a coupon gets the coupon that makes its clean price 100."""
    start, maturity, coupons = dates or schedule(terms, context)
    balance, principal = repayments(terms, coupons)
    if (terms.redemption != 1).any():
        principal *= terms.redemption[coupons.owner]
    interest, elapsed = coupons.years * balance, coupons.total(coupons.elapsed * balance)
    unit, coupon = context.payments(coupons.owner, coupons.pay), terms.coupon
    if np.isnan(coupon).any():
        spread = stated_spreads(terms, context)
        risky = at_spread(unit, spread, context.day).value
        paid = at_spread(context.payments(np.arange(len(terms)), start), spread, context.day).value
        annuity = coupons.total(interest * risky) - elapsed
        par = 100 * (paid - coupons.total(principal * risky)) / np.where(annuity == 0, np.inf, annuity)
        coupon = np.where(np.isnan(coupon), par, coupon)
    unit = unit.times(np.repeat(coupon / 100, coupons.counts) * interest + principal)
    resolved = {"coupon": coupon, "start": start, "maturity": maturity, "redemption": terms.redemption}
    return security_batch(terms, context, [unit], elapsed * coupon / 100, resolved)


class CouponBond(Security):
    """The base of bonds and linkers. `redemption` is the amount that is repaid for 1 of principal."""

    columns = (
        *Security.columns,
        *c.SCHEDULE,
        Column("first_coupon", "date"),
        Column("penultimate_coupon", "date"),
        c.usual_column("ex_dividend_days", "number", read=BookCells.whole_days),
    )
    derived: ClassVar = {"redemption": 1.0}
    identity = (*Security.identity, "amortisation")
    is_fixed_coupon = has_fixed_flows = True
    value = staticmethod(value_bonds)

    @staticmethod
    def parse(terms: Terms, cells: BookCells) -> Changes:
        """Check the coupon and its dates. A frequency of 0 means a zero-coupon bond."""
        Security.parse(terms, cells)
        t = terms.replace(coupon=np.where(cells.numbers("frequency")[terms.row] == 0, 0.0, terms.coupon))
        require_coupon(t, cells)
        first = t.first_coupon.day
        last = t.penultimate_coupon.day
        start = t.start.day
        maturity = t.maturity.day
        cells.problems.flag(
            t,
            (t.amortisation != BULLET)
            & (t.first_coupon.given | t.penultimate_coupon.given | np.isnan(t.coupon)),
            "only a bond with a stated coupon and no odd coupon can amortise. Change those, "
            "or clear amortisation.",
        )
        cells.problems.flag(
            t,
            t.first_coupon.given
            & t.maturity.given
            & ~((start != NO_DAY) & (start < first) & (first <= maturity)),
            "first_coupon must be a date after a start date and up to the maturity date.",
        )
        ordered = (np.maximum(start + 1, first) <= last) & (last < maturity) & (maturity - last < 2 * 366)
        cause = "penultimate_coupon must be the last coupon date before maturity."
        cells.problems.flag(t, t.penultimate_coupon.given & ~ordered, cause)
        return {"coupon": t.coupon}

    @staticmethod
    def resolve(terms: Terms, mapper: Mapper) -> Changes:
        """Note the bonds whose irregular last coupon is assumed to be short."""
        mapper.assume(
            terms,
            terms.cycle.given & ~terms.penultimate_coupon.given,
            "Paying a short last coupon, since first_coupon is not a whole number of periods before maturity "
            "(for a long one, give penultimate_coupon)",
        )
        return {}


def check_coupons(terms: Terms, mapper: Mapper) -> None:
    """Refuse a coupon that looks like a decimal, and note the bonds whose conventions are assumed."""
    curves = [*(mapper.snapshot.curves.get(label) for label in mapper.labels), None]
    high = np.array([bool(k and k.currency in _NO_TINY_COUPONS and k.quotes.max() > 1.5) for k in curves])
    long = (terms.maturity.day > mapper.snapshot.day + 3 * 365) | (terms.maturity.months > 36)
    tiny = (terms.coupon > 0.01) & (terms.coupon < 0.1) & long & high[terms.curve]
    cause = "coupon is {0:g}, which means {0:g}%. Write {1:g} for {1:g}%."
    mapper.problems.flag(terms, tiny, cause, terms.coupon, 100 * terms.coupon)
    CouponBond.resolve(terms, mapper)
    unknown = np.array([not (k and curve_governments(k.currency)) for k in curves])[terms.curve]
    mapper.assume(
        terms,
        unknown & (terms.coupon > 0) & np.isnan(mapper.cells.numbers("frequency")[terms.row]),
        "On semi-annual ACT/ACT, since their market's conventions are not known (give frequency)",
    )


@register
class Bond(CouponBond):
    """A bond with a fixed coupon, which may amortise."""

    name = "bond"
    columns = (*CouponBond.columns, AMORTISATION)

    @staticmethod
    def takes_over(terms: Terms, day: int) -> Mask:
        """Cash that is due later and earns a coupon, which is a term deposit."""
        return due_later(terms, day) & (np.abs(terms.coupon) > 0)

    @staticmethod
    def resolve(terms: Terms, mapper: Mapper) -> Changes:
        """Check coupons against the curve's level."""
        check_coupons(terms, mapper)
        return {}


@register
class Bill(Security):
    """A single payment, whose yield is quoted as the US Treasury quotes a bill's."""

    name = "bill"
    columns = (*Security.columns, c.COUPON, c.START, c.CALENDAR)
    is_fixed_coupon = is_bill = is_sovereign = has_fixed_flows = True
    value = staticmethod(value_bonds)

    @staticmethod
    def parse(terms: Terms, cells: BookCells) -> Changes:
        """Refuse a coupon."""
        Security.parse(terms, cells)
        cause = "a bill pays no coupon. Clear the coupon, or make the type bond."
        cells.problems.flag(terms, np.abs(terms.coupon) > 0, cause)
        return {"coupon": 0.0, "frequency": 2}
