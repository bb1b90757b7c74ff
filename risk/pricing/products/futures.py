"""Futures on government bonds and on overnight rates, by contract code."""

from datetime import date
from typing import ClassVar

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import InputError, listing
from risk.core.limits import SizeLimit
from risk.dates.days import EARLIEST, LATEST, NO_DAY, to_date, to_day
from risk.pricing import columns as c
from risk.pricing.columns import BookCells, Column
from risk.pricing.engines.dated_values import check_list_lengths
from risk.pricing.futures.baskets import Basket, Baskets
from risk.pricing.futures.codes import Code, find_code
from risk.pricing.futures.contracts import CONTRACTS, PERIODS, POINTS
from risk.pricing.futures.conversion import Bonds
from risk.pricing.futures.dates import contract_month, delivery_days, reference_periods
from risk.pricing.futures.valuers import option_years, value_bond_futures, value_rate_futures
from risk.pricing.mapping import Mapper
from risk.pricing.product import Product, register
from risk.pricing.terms import NONE, Changes, Terms, alike, codes_in_use
from risk.pricing.volatility import by_curve, load_volatility

BASKET_BONDS = SizeLimit(500, "bonds", "List only the bonds that the contract can deliver.")

_LEAST_COUPON = 0.1  # percent: no deliverable bond pays less, unless it pays nothing
_BOND_PRICES, _RATE_PRICES = (20, 400), (70, 110)


def parse_basket(text: str) -> Floats | None:
    """Rows of coupon in percent and maturity day, from "4.25 2031-06-30; 4 2033-08-15"."""
    try:
        bonds = [part.split() for part in text.split(";") if part.strip()]
        basket = np.array([(float(c.rstrip("%")), to_day(date.fromisoformat(m))) for c, m in bonds])
    except ValueError:
        return None
    valid = len(basket) and ((basket >= (0, EARLIEST)) & (basket <= (50, LATEST))).all()
    return basket if valid else None


def _baskets(cells: BookCells, name: str) -> Floats:
    """An object array of `parse_basket` results."""
    if name not in cells.frame:
        return cells.constant(None)
    codes, texts = cells.distinct(name)
    check_list_lengths(cells, name, [text.rstrip("; ").count(";") + 1 for text in texts], BASKET_BONDS)
    baskets = np.fromiter(map(parse_basket, texts), dtype=object, count=len(texts))
    bad = np.array([bool(text) and basket is None for text, basket in zip(texts, baskets, strict=True)])
    cells.refuse(bad[codes], name, 'List coupons and maturities like "4.25 2031-06-30; 4 2033-08-15".')
    return baskets[codes]


def _basket_text(basket: Floats) -> str:
    return "; ".join(f"{coupon:g} {to_date(day)}" for coupon, day in basket)


def _parse_contracts(terms: Terms, cells: BookCells, prices: tuple[float, float]) -> Changes:
    """Read each ticker's contract and month, and check that its price is within `prices`, or 0 for none."""
    (tickers, texts), (currencies, names) = cells.distinct("ticker"), cells.distinct("currency")
    contract, month = np.full((2, len(terms)), NONE)
    for rows in alike(tickers[terms.row], currencies[terms.row]):
        row = terms.row[rows[0]]
        text = texts[tickers[row]]
        contract[rows], month[rows] = find_code(text, names[currencies[row]].upper()) or Code(NONE, NONE)
    unknown = np.isin(np.arange(len(cells.frame)), terms.row[contract == NONE]) & cells.filled("ticker")
    known = listing((each.codes[0] for each in CONTRACTS), len(CONTRACTS))
    cells.refuse(unknown, "ticker", f"Use a known contract, with its month as in ZNH7: {known}.")
    cells.problems.flag(
        terms,
        (terms.price != 0) & ((terms.price < prices[0]) | (terms.price > prices[1])),
        "price is {:g}. Give the contract's quoted price in points, such as 96.25, or clear it.",
        terms.price,
    )
    price = np.where(terms.price == 0, np.nan, terms.price)
    return {"contract": contract, "contract_month": month, "point_value": POINTS[contract], "price": price}


def _reference_days(terms: Terms, mapper: Mapper) -> Ints:
    """The day from which each row's tenors and one-digit year count."""
    stated = terms.fixed_on.counted_from(mapper.snapshot.day)
    return np.where(stated == NO_DAY, to_day(mapper.book.as_of or mapper.market.as_of), stated)


class Future(Product):
    """The base of bond futures and rate futures. `contract` and `contract_month` are as in `Code`.

    `point_value` is the money value of one point of one contract, and `settled` is the price at which the
    position was last settled.
    """

    name = "future"
    columns: ClassVar[tuple[Column, ...]] = (c.TICKER, c.MATURITY, c.COUPON, c.START, c.EXPIRY, c.SPREAD)
    required = (c.TICKER,)
    derived: ClassVar = {
        **dict.fromkeys(["contract", "contract_month"], NONE),
        **dict.fromkeys(["point_value", "settled"], np.nan),
        "deliverables": None,
    }
    identity = ("coupon", "contract")
    has_quantity = is_margined = True

    @staticmethod
    def find_curve(terms: Terms, mapper: Mapper) -> Changes:
        """Find the curve of the contract's currency."""

        def find(named: str, stated: str, code: int, product: int) -> str:
            own = CONTRACTS[code].currency
            if stated.upper() not in ("", own):
                cause = f"the {CONTRACTS[code].title} future is in {own}, but currency is {stated}."
                raise InputError(f"{cause} Correct the ticker, or clear the currency.")
            return mapper.curve(named, own, terms.products[product].curve_kind)

        return {"curve": mapper.each(terms, find, "curve", "currency", terms.contract, terms.product)}


@register
class BondFuture(Future):
    """A contract to deliver the cheapest bond of a basket."""

    columns = (*Future.columns, c.usual_column("basket", "text", read=_baskets, write=_basket_text))
    value = staticmethod(value_bond_futures)

    @staticmethod
    def parse(terms: Terms, cells: BookCells) -> Changes:
        """Read the contract. The row must give a delivery month or date."""
        found = _parse_contracts(terms, cells, _BOND_PRICES)
        dated = (found["contract_month"] != NONE) | terms.expiry.given | terms.maturity.given
        cells.problems.flag(
            terms,
            (found["contract"] != NONE) & ~dated,
            "a bond future needs a month code such as ZNH7, or expiry (its delivery date).",
        )
        return found

    @staticmethod
    def resolve(terms: Terms, mapper: Mapper) -> Changes:
        """Find the delivery day and the basket: the row's own, else listed issues, else a synthetic bond."""
        _, given = np.unique([0 if each is None else id(each) for each in terms.basket], return_inverse=True)
        has_basket = np.array([each is not None for each in terms.basket])
        days = _reference_days(terms, mapper)
        delivery, maturity = delivery_days(terms, days, has_basket, mapper.problems)
        # A book of an earlier date is also priced on that date, so it must not see bonds issued since.
        known = min(to_day(mapper.book.as_of or mapper.market.as_of), mapper.snapshot.day)
        builders = {
            code: Baskets(mapper.market, mapper.labels[code], known) for code in codes_in_use(terms.curve)
        }
        baskets, coupon = np.full(len(terms), None), np.where(maturity == NO_DAY, 0, terms.coupon)
        for rows in alike(terms.contract, terms.curve, delivery, given, maturity, coupon):
            row, own = rows[0], terms[rows]
            contract = CONTRACTS[terms.contract[row]].as_of(delivery[row])
            month = contract_month(contract, delivery[row])
            stated_coupons = terms.basket[row][:, 0] if has_basket[row] else coupon[[row]]
            if (odd := stated_coupons[(stated_coupons < _LEAST_COUPON) & (stated_coupons != 0)]).size:
                cause = f"a deliverable bond's coupon is {odd[0]:g}. Give it in percent: 4.25 for 4.25%."
                mapper.problems.add(own.row, cause)
            elif has_basket[row]:
                bonds = Bonds.regular(*terms.basket[row].T)
                if (bonds.maturity <= delivery[row] + 31).any():
                    mapper.problems.add(own.row, "a bond of the basket matures by delivery. Take it out.")
                    continue
                baskets[rows] = Basket.of(bonds, contract, month)
            elif maturity[row] != NO_DAY:
                baskets[rows] = Basket.of(Bonds.regular(coupon[[row]], maturity[[row]]), contract, month)
            elif terms.contract_month[row] != NONE and month % 3 != 2:
                cause = "bond futures are for March, June, September and December. Correct the month code."
                mapper.problems.add(own.row, cause)
            elif terms.curve[row] != NONE:
                baskets[rows] = basket = builders[terms.curve[row]].of(contract, month)
                mapper.assume(own, delivery[rows] > mapper.snapshot.day, basket.note)
        stated = np.where(maturity == NO_DAY, terms.maturity.counted_from(days), maturity)
        return {"expiry": delivery, "maturity": stated, "deliverables": baskets}

    @staticmethod
    def shift_dates(terms: Terms, days: int) -> Changes:
        """Shift the deliverable bonds. Positions that shared a basket still share one afterwards."""
        shifted = {basket: basket and basket.shifted(days) for basket in set(terms.deliverables)}
        return {"deliverables": np.fromiter(map(shifted.get, terms.deliverables), object, len(terms))}


@register
class RateFuture(Future):
    """A contract on the overnight rate of a month or a quarter."""

    curve_kind = "swap"
    value = staticmethod(value_rate_futures)

    @staticmethod
    def claims(cells: BookCells) -> Mask:
        """The tickers of contracts that have a reference period."""
        return cells.each("ticker", lambda text: bool((code := find_code(text)) and PERIODS[code.contract]))

    @staticmethod
    def parse(terms: Terms, cells: BookCells) -> Changes:
        """Read the contract. The row must give its month, or the start or end of its reference period."""
        found = _parse_contracts(terms, cells, _RATE_PRICES)
        cells.problems.flag(
            terms,
            (found["contract_month"] == NONE) & ~terms.start.given & ~terms.maturity.given,
            "a SOFR future needs a month code such as SR3H7, or the start or maturity of its "
            "reference period. So does a Fed funds future.",
        )
        return found

    @staticmethod
    def resolve(terms: Terms, mapper: Mapper) -> Changes:
        """Find the reference period, and the volatility that sets the convexity adjustment."""
        start, end = reference_periods(terms, _reference_days(terms, mapper), mapper.problems)
        expiry, tenor = option_years(start, end, mapper.snapshot.day)
        live, has_vol = end > mapper.snapshot.day, np.zeros(len(terms), dtype=bool)
        for rows, curve in by_curve(terms, mapper, live & (end > start) & (terms.curve != NONE)):
            has_vol[rows] = ~np.isnan(mapper.snapshot.atm_volatility(curve, expiry[rows], tenor[rows]))
            if has_vol[rows].any():
                text = f"Convexity is from {mapper.snapshot.volatility_source(curve)} for"
                mapper.assume(terms[rows], has_vol[rows], text)
        load_volatility(terms, mapper, expiry, tenor, has_vol)
        text = "With no volatility in the market and too short a history for one, there is no convexity in"
        mapper.assume(terms, live & ~has_vol, text)
        for code in codes_in_use(terms.contract):
            if index := CONTRACTS[code].index:
                text = f"{index} is taken to move with the overnight rate of the curve for"
                mapper.assume(terms, live & (terms.contract == code), text)
        return {"start": start, "maturity": end}
