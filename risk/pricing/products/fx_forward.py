"""FX forwards: an exchange of two fixed amounts in two currencies on one date."""

from dataclasses import replace
from functools import partial
from typing import ClassVar

import numpy as np

from risk.core.arrays import Mask
from risk.dates.days import NO_DAY
from risk.market.risk_factors import FX, RiskFactor
from risk.pricing import columns as c
from risk.pricing.columns import BookCells, Column
from risk.pricing.flows import PricedBatch, PricingContext
from risk.pricing.mapping import Mapper
from risk.pricing.product import Product, register
from risk.pricing.terms import NONE, Changes, Terms

NO_CURVE = "none"
_FARTHEST = 10  # a dealt rate this many times above or below spot has its amounts or currencies mixed up

OTHER_NOTIONAL = Column(
    "other_notional",
    "number",
    "Of an FX forward: the amount of the other currency. Negative is paid.",
    synonyms=("other amount", "counter notional", "counter amount", "contra amount", "notional 2"),
    unit="amount",
    if_empty="Give the amount of the other currency, negative if it is paid.",
)
OTHER_CURRENCY = Column(
    "other_currency",
    "text",
    "Of an FX forward: the currency of other_notional.",
    synonyms=(
        "other ccy",
        "counter currency",
        "counter ccy",
        "contra currency",
        "contra ccy",
        "currency 2",
        "ccy 2",
    ),
)


@register
class FxForward(Product):
    """Receives `notional` of `currency` and `other_notional` of `other_currency` on `maturity`.

    One amount is negative. Each is discounted on its own currency's curve, with no cross-currency basis.
    `dealt_rate` is the price of one of `currency` in the other.
    """

    name = "fx_forward"
    synonyms = "(fx|currency|foreign exchange) ?(forwards?|fwds?|outrights?)"
    implied_by = OTHER_CURRENCY.name
    columns = (c.MATURITY, OTHER_NOTIONAL, OTHER_CURRENCY, Column("other_curve", "text"))
    required = (c.MATURITY, c.CURRENCY, OTHER_NOTIONAL)
    derived: ClassVar = {"second_curve": NONE, "dealt_rate": np.nan}
    identity = ("dealt_rate",)
    curve_kind = "swap"
    batch_by = ("second_curve",)

    @staticmethod
    def claims(cells: BookCells) -> Mask:
        """The rows that give both legs. Funds' files often put each leg on a row of its own."""
        return cells.filled(OTHER_CURRENCY.name)

    @staticmethod
    def parse(terms: Terms, cells: BookCells) -> Changes:
        """Check that it pays one currency and receives another."""
        signs = np.sign(terms.size) + np.sign(terms.other_notional)
        cause = "an FX forward pays one amount and receives the other. Make the one that is paid negative."
        cells.problems.flag(terms, np.abs(signs) > 0, cause)
        own, other = (cells.each(name, str.upper)[terms.row] for name in ("currency", OTHER_CURRENCY.name))
        cells.problems.flag(terms, own == other, "currency and other_currency are the same. Change one.")
        return {"dealt_rate": -terms.other_notional / np.where(terms.size == 0, np.nan, terms.size)}

    @staticmethod
    def resolve(terms: Terms, mapper: Mapper) -> Changes:
        """Find the other leg's curve and FX rate, and compare the dealt rate with today's."""
        find = partial(mapper.curve, kind="swap", column="other_curve")
        curve = mapper.each(terms, find, "other_curve", OTHER_CURRENCY.name)
        other = mapper.use_curves(terms, curve)
        levels = {**mapper.snapshot.levels, RiskFactor(FX, mapper.market.currency).label: 1.0}
        worth = np.array(
            [*(levels.get(RiskFactor(FX, name).label, np.nan) for name in mapper.labels), np.nan]
        )
        spot = worth[terms.currency] / worth[other]
        mapper.problems.flag(
            terms,
            (terms.dealt_rate > spot * _FARTHEST)
            | (terms.dealt_rate * _FARTHEST < spot) & (terms.dealt_rate > 0),
            "its amounts make a rate of {:g}, where today's is {:g}. Check which is in which currency.",
            terms.dealt_rate,
            spot,
        )
        return {"second_curve": curve}

    @staticmethod
    def value(terms: Terms, context: PricingContext) -> PricedBatch:
        """Two payments on the exact date. A tenor counts from the valuation date."""
        maturity = terms.maturity.counted_from(context.day)
        context.check_maturity(terms, np.full(len(terms), NO_DAY), maturity)
        live = np.flatnonzero(maturity > context.since)
        legs = ((context, terms.size), (context.on(terms.second_curve[0]), terms.other_notional))
        flows = [leg.payments(live, maturity[live]).times(amount[live]) for leg, amount in legs]
        return PricedBatch(flows, {"maturity": maturity}, maturity <= context.since)


@register
class UndiscountedForward(FxForward):
    """A forward whose `other_curve` is "none". Neither amount is discounted, so it has only FX risk."""

    derived: ClassVar = {**FxForward.derived, "second_currency": NONE}
    curve_kind = ""
    batch_by = ("second_currency",)

    @staticmethod
    def claims(cells: BookCells) -> Mask:
        """The rows whose `other_curve` is "none"."""
        return FxForward.claims(cells) & cells.each("other_curve", lambda text: text.lower() == NO_CURVE)

    @staticmethod
    def resolve(terms: Terms, mapper: Mapper) -> Changes:
        """Find the two FX rates."""
        own, other = (mapper.each(terms, str.upper, name) for name in ("currency", OTHER_CURRENCY.name))
        return {
            "currency": mapper.use_currencies(terms, own),
            "second_currency": mapper.use_currencies(terms, other),
        }

    @staticmethod
    def value(terms: Terms, context: PricingContext) -> PricedBatch:
        """The two amounts as cash, which are worth the same before and after maturity."""
        other = replace(context.cash(terms.other_notional), currency=context.labels[terms.second_currency[0]])
        resolved = {"maturity": terms.maturity.counted_from(context.day)}
        return PricedBatch([context.cash(terms.size), other], resolved, np.zeros(len(terms), dtype=bool))
