"""Cash: an amount of a currency."""

from typing import ClassVar

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.core.bundled import profile
from risk.pricing import columns as c
from risk.pricing.columns import BookCells
from risk.pricing.flows import PricedBatch, PricingContext
from risk.pricing.mapping import Mapper
from risk.pricing.product import Product, register
from risk.pricing.terms import Changes, Terms

_OVERNIGHT_DAYS = 5  # a night can span a long weekend


def due_later(terms: Terms, day: int) -> Mask:
    """The cash rows whose maturity is more than a few days ahead, and so are not cash in hand."""
    dated = terms.trait("is_cash") & terms.maturity.given
    return dated & (terms.maturity.counted_from(day) > day + _OVERNIGHT_DAYS) if dated.any() else dated


def major_currency(code: str) -> tuple[str, float]:
    """The currency of a code, and the value in it of one unit: ("GBP", 0.01) for pence."""
    code = "GBX" if code == "GBp" else code.upper()
    major = profile("listings")["minor_units"].get(code)
    return (major, 0.01) if major else (code, 1.0)


def currency_and_unit(terms: Terms, mapper: Mapper, listed: Ints) -> Changes:
    """The `currency` and `price_unit` of holdings. `listed` has codes of currencies or of minor units."""
    units: Floats = np.array([*(major_currency(label)[1] for label in mapper.labels), 1.0])[listed]
    currencies = mapper.derive(terms, lambda code: major_currency(code)[0], listed)
    return {"currency": mapper.use_currencies(terms, currencies), "price_unit": units}


@register
class Cash(Product):
    """Cash, which earns nothing. If it is `due_later`, it is priced as a bond or a cashflow instead."""

    name = "cash"
    columns = (c.MATURITY, c.COUPON)
    required = ()
    derived: ClassVar = {"price_unit": 1.0}
    curve_kind = ""
    is_cash = True

    @staticmethod
    def parse(terms: Terms, cells: BookCells) -> Changes:
        """Ignore the price, which files show as 100 or 1. A term deposit has no ex-dividend period."""
        return {"price": np.nan, "ex_dividend_days": 0}

    @staticmethod
    def resolve(terms: Terms, mapper: Mapper) -> Changes:
        """Find the currency."""
        return currency_and_unit(
            terms, mapper, mapper.each(terms, lambda code: code or mapper.default_currency(), "currency")
        )

    @staticmethod
    def value(terms: Terms, context: PricingContext) -> PricedBatch:
        """Cash is worth its amount."""
        return PricedBatch(
            [context.cash(terms.size * terms.price_unit)], {}, np.zeros(len(terms), dtype=bool)
        )
