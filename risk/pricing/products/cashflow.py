"""Dated payments, such as a pension fund's liabilities."""

from typing import ClassVar

import numpy as np

from risk.config.extrapolation import EXAMPLES, FLAT_ZERO, Extrapolation
from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import InputError, Remedy
from risk.market.curve import FLAT_ZERO_BY_DEFAULT
from risk.market.risk_factors import RATES, SPREAD
from risk.market.snapshot import Snapshot
from risk.pricing import columns as c
from risk.pricing.columns import BookCells, Column
from risk.pricing.engines.coupons import bond_dates
from risk.pricing.engines.spreads import Security, security_batch
from risk.pricing.flows import Flows, PricedBatch, PricingContext
from risk.pricing.mapping import Mapper
from risk.pricing.product import register
from risk.pricing.products.cash import due_later
from risk.pricing.terms import Changes, Terms, codes_in_use

_OVER_A_YEAR = 370  # days


def _extrapolations(cells: BookCells, name: str) -> Floats:
    """Each row's extrapolation in its standard spelling, or None."""
    codes, texts = cells.distinct(name)
    found = np.full(len(texts), None)
    for code, text in enumerate(texts):
        try:
            found[code] = str(Extrapolation.of(text)) if text else None
        except InputError as error:
            cells.problems.add(codes == code, error.cause)
    return found[codes] if len(texts) > 1 else cells.constant(None)


EXTRAPOLATION = Column(
    "extrapolation",
    "text",
    f"Of a cashflow past its curve's last tenor: {', '.join(EXAMPLES)}.",
    read=_extrapolations,
    if_elsewhere="For the other types, choose the extrapolation of their curve.",
)


def extrapolation_of(terms: Terms) -> str:
    """The extrapolation of a batch, as `Curve.extended` takes it."""
    return terms.extrapolation[0] or FLAT_ZERO_BY_DEFAULT


def payments(snapshot: Snapshot, curve: str, extrapolation: str, owner: Ints, pay: Ints) -> Flows:
    """Payments of 1, on a curve with this extrapolation."""
    own = snapshot.curves[curve].extended(extrapolation)
    return Flows(owner, own.discount(pay), pay, own.currency, curve, extrapolation=extrapolation)


def check_extrapolation(terms: Terms, mapper: Mapper) -> None:
    """Note how payments past the curve are discounted, and refuse a book that mixes the two defaults.

    A flat forward rate carries the slope of the last segment out to every later date. A payment in 50 years
    then has key-rate durations such as -106 at 20 years and +164 at 30. Cashflows therefore default to a flat
    zero rate. Other products default to a flat forward rate, so a bond that exactly matched such a payment
    would seem not to hedge it.
    """
    book, today, loaded = mapper.book.terms, mapper.snapshot.day, mapper.loadings(RATES).factor
    ahead, follows = bond_dates(book, today)[1], np.equal(terms.extrapolation, np.array(None))
    others = ~(book.declares(EXTRAPOLATION.name) | book.trait("is_cash") | book.trait("is_proxy"))
    for code in codes_in_use(loaded[terms.row]):
        curve = mapper.snapshot.curves[mapper.labels[code]]
        if curve.extrapolation:
            continue
        past = (loaded == code).any(axis=1) & (ahead > today + curve.pillar_days[-1] + _OVER_A_YEAR)
        where = f"the {curve.tenors[-1]} tenor of {curve.name}"
        mapper.assume(terms, past[terms.row] & follows, f"Discounted at a flat zero rate past {where}")
        if (past[terms.row] & follows).any() and (past & others).any():
            raise InputError(
                f"{mapper.book.source}: cashflows and other positions, such as "
                f"{mapper.book.row_names(int((past & others).argmax()))}, lie past {where}. By default the "
                "first take a flat zero rate there and the others a flat forward rate, so they would not "
                "offset.",
                also=[
                    Remedy("extrapolation", (str(FLAT_ZERO), *EXAMPLES[1:]), "To give the market one rule")
                ],
            )
    for text in dict.fromkeys(terms.extrapolation[~follows]):
        mapper.assume(terms, terms.extrapolation == text, f"With an extrapolation of their own, {text}")


@register
class Cashflow(Security):
    """`notional` is paid on `maturity`, and is negative for a liability. It may be discounted at a spread."""

    name = "cashflow"
    synonyms = "^(cash ?flows?|payments?)$"
    implied_by = "payment"
    columns = (*Security.columns, c.COUPON, EXTRAPOLATION)
    batch_by: ClassVar[tuple[str, ...]] = (EXTRAPOLATION.name,)
    is_fixed_coupon = has_fixed_flows = spread_is_margin = True
    has_issuer = False

    @staticmethod
    def parse(terms: Terms, cells: BookCells) -> Changes:
        """Refuse a coupon."""
        cause = "a cashflow is one payment, with no coupon. Clear the coupon, or make the type bond."
        cells.problems.flag(terms, np.abs(terms.coupon) > 0, cause)
        return Security.parse(terms, cells) | {"coupon": 0.0}

    @staticmethod
    def takes_over(terms: Terms, day: int) -> Mask:
        """Cash that is due later and earns no coupon."""
        return due_later(terms, day) & ~(np.abs(terms.coupon) > 0)

    @staticmethod
    def resolve(terms: Terms, mapper: Mapper) -> Changes:
        """Note how it is discounted. The coupon is set to 0 again, for rows that began as cash."""
        check_extrapolation(terms, mapper)
        mapper.assume(
            terms,
            (np.abs(terms.spread) > 0) & ~mapper.loadings(SPREAD).held[terms.row],
            "Discounted at a fixed margin over the curve, with no credit risk (for that risk, give "
            "spread_series or a rating)",
        )
        return {"coupon": 0.0}

    @staticmethod
    def value(terms: Terms, context: PricingContext) -> PricedBatch:
        """The payment, on its exact date. A tenor counts from the start if there is one."""
        start, maturity = bond_dates(terms, context.day)
        context.check_maturity(terms, start, maturity)
        unpaid = np.flatnonzero(maturity > context.since)
        unit = payments(
            context.snapshot, context.curve.name, extrapolation_of(terms), unpaid, maturity[unpaid]
        )
        return security_batch(
            terms, context, [unit], np.zeros(len(terms)), {"start": start, "maturity": maturity}
        )
