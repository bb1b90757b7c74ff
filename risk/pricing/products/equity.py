"""Shares, and the currency and unit of their prices."""

from functools import partial

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.core.bundled import profile
from risk.core.errors import InputError
from risk.market.risk_factors import EQUITY, RiskFactor
from risk.pricing import columns as c
from risk.pricing.flows import PricedBatch, PricingContext
from risk.pricing.mapping import Mapper, NotInMarket
from risk.pricing.product import Product, register
from risk.pricing.products.cash import currency_and_unit, major_currency
from risk.pricing.terms import NONE, Changes, Terms

_RECENT = 260  # days of prices, which is about a year
_OTHER_UNIT = 20  # the least ratio between two prices of a share that is taken for a change of unit


@register
class Equity(Product):
    """A number of shares at the market's price. `coupon` is ignored, since exports put a dividend there."""

    name = "equity"
    columns = (c.TICKER, c.COUPON)
    required = (c.TICKER,)
    curve_kind = ""
    has_quantity = True

    @staticmethod
    def resolve(terms: Terms, mapper: Mapper) -> Changes:
        """Find each share's prices, and their currency."""
        share = mapper.each(terms, partial(_share, mapper), "ticker")
        mapper.load(terms, EQUITY, share)
        found = currency_and_unit(
            terms,
            mapper,
            mapper.each(terms, partial(_listed_in, mapper), "currency", share, where=share != NONE),
        )
        _check_own_prices(terms, mapper, terms.price / found["price_unit"], share)
        return found

    @staticmethod
    def value(terms: Terms, context: PricingContext) -> PricedBatch:
        """The quantity times the price."""
        price = terms.loadings(EQUITY).total(context.levels) * terms.price_unit
        return PricedBatch([context.cash(terms.size * price)], {}, np.zeros(len(terms), dtype=bool))


def _share(mapper: Mapper, ticker: str) -> str:
    if label := mapper.history(EQUITY, ticker):
        return label
    prices = mapper.market.prices
    if prices is not None and ticker in prices and (dates := prices[ticker].dropna().index).size:
        raise NotInMarket(
            f"{ticker} has no price near {mapper.market.as_of}; its prices run from {dates[0]:%Y-%m-%d} to "
            f"{dates[-1]:%Y-%m-%d}, so choose an as_of between."
        )
    raise NotInMarket(f"the market has no prices for {ticker}.")


def _listed_in(mapper: Mapper, stated: str, share: int) -> str:
    """The currency, or the minor unit, in which a share's prices are quoted.

    It is the one that the price history records, else the one that the row states, else that of the exchange
    in the ticker.
    """
    ticker, attrs = RiskFactor.parse(mapper.labels[share]).name, getattr(mapper.market.prices, "attrs", {})
    records = attrs.get("currency") or attrs.get("currencies")
    if isinstance(records, dict) and (recorded := records.get(ticker)):
        if stated and major_currency(stated)[0] != major_currency(recorded)[0]:
            raise InputError(f"it is in {stated}, but its prices are in {recorded}. Change the currency.")
        return recorded
    if stated:
        return stated
    name, suffixes = ticker.upper().removesuffix(" EQUITY"), profile("listings")["suffixes"]
    listed = next((code for code, endings in suffixes.items() if name.endswith(tuple(endings))), "")
    currency, unit = major_currency(listed)
    if unit != 1:
        raise InputError(
            f"the prices of {ticker} do not say their unit. Give the currency: {currency} if they are in "
            f"whole units, or {listed} if they are in hundredths, as its exchange quotes them."
        )
    if not listed and mapper.market.currency != "USD":
        mapper.notes.append(f"Shares that state no currency are taken to be in {mapper.default_currency()}.")
    return listed or mapper.default_currency()


def _check_own_prices(terms: Terms, mapper: Mapper, own: Floats, share: Ints) -> None:
    """Refuse a share whose `own` price is far below every recent market price, as pounds are below pence."""
    market = mapper.market
    levels = np.array([*(mapper.snapshot.levels.get(label, np.nan) for label in mapper.labels), np.nan])[
        share
    ]
    for row in np.flatnonzero((own > 0) & (own * _OTHER_UNIT < levels)):
        assert market.prices is not None
        ticker = RiskFactor.parse(mapper.labels[share[row]]).name
        recent = market.prices[ticker].loc[: str(market.as_of)].dropna().iloc[-_RECENT:]
        if own[row] * _OTHER_UNIT < recent.min():
            mapper.problems.add(
                terms.row[[row]],
                f"its price is far below the market's {levels[row]:g} for {ticker}, so they are in different "
                "units. Give the currency of the market's prices (GBX for pence), or clear the price.",
            )
