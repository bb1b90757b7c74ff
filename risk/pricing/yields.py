"""Yields to maturity, durations and convexities of fixed-coupon bonds and bills."""

from datetime import date

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints
from risk.core.errors import InputError, choose, finite
from risk.dates.days import add_months, to_day
from risk.market.history import to_timestamp
from risk.pricing import columns as c
from risk.pricing.book import Book
from risk.pricing.instruments.bonds import bond_dates, coupon_periods, repayments
from risk.pricing.instruments.spreads import flat_rate
from risk.pricing.terms import Terms


class BondFlows:
    """The remaining payments of bonds per 100 of face, with their times in years by each one's day count."""

    def __init__(self, terms: Terms, day: int) -> None:
        self.terms, self.day = terms, day
        start, self.maturity = bond_dates(terms, day)
        coupons = coupon_periods(terms, start, self.maturity, day, day)
        self.owner = owner = coupons.owner
        self._total = coupons.total
        balance, principal = repayments(terms, coupons)
        self.amount = terms.coupon[owner] * coupons.years * balance + 100 * principal
        self.accrued = terms.coupon * self._total(coupons.elapsed * balance)
        steps = coupons.years - coupons.elapsed
        before = np.cumsum(self._total(steps)) - self._total(steps)
        years = np.cumsum(steps) - before[owner] + np.maximum(start - day, 0)[owner] / 365
        key = (owner << 32) + (coupons.pay - day)
        self.years = years[np.searchsorted(key, key, side="right") - 1]  # a long coupon is paid at its end

    def measures(self, dirty: Floats) -> tuple[Floats, Floats, Floats]:
        """Street yield in percent, modified duration and convexity, at dirty prices. NaN once matured."""
        frequency = self.terms.frequency
        rate = flat_rate(self.owner, self.amount, self.years, dirty)
        value = self.amount * np.exp(-rate[self.owner] * self.years)
        with np.errstate(all="ignore"):
            growth = np.exp(rate / frequency)
            duration = self._total(value * self.years) / dirty / growth
            convexity = (
                self._total(value * self.years * (self.years + 1 / frequency[self.owner])) / dirty / growth**2
            )
            ytm = 100 * frequency * (growth - 1)
        bills = np.flatnonzero((self.terms.type == c.BILL) & (self.maturity > self.day))
        ytm[bills] = _investment_rate(dirty[bills], self.day, self.maturity[bills])
        return ytm, duration, convexity

    def clean_prices(self, ytm: float, convention: str) -> Floats:
        """Per 100, at a yield in percent."""
        frequency = self.terms.frequency[self.owner]
        periods, rate = self.years * frequency, ytm / 100 / frequency
        stub = periods - np.floor(periods + 1e-9) if convention == "treasury" else 0
        return self._total(self.amount / (1 + stub * rate) / (1 + rate) ** (periods - stub)) - self.accrued


def _investment_rate(price: Floats, day: int, maturity: Ints) -> Floats:
    """The Treasury's bond-equivalent yield of bills in percent (31 CFR 356, Appendix B)."""
    today = np.array([day])
    days, year = maturity - day, add_months(today, 12) - day
    gain, term = 100 / price - 1, days / year
    compounded = 2 * gain / (term + np.sqrt(np.maximum(term**2 + (2 * term - 1) * gain, 0)))
    return 100 * np.where(maturity <= add_months(today, 6), gain / term, compounded)


def price_from_yield(book: Book, ytm: float, settle: date | str, convention: str = "street") -> pd.Series:
    """The clean price per 100 of each fixed-coupon bond at a yield in percent, by id.

    "street" compounds over the part period to the next coupon; "treasury" takes simple interest
    there, as Treasury auctions do.
    """
    choose("convention", convention, ("street", "treasury"))
    terms = book.terms
    if (
        not np.isin(terms.type, c.FIXED_BONDS).all()
        or np.isnan(terms.coupon).any()
        or finite("ytm", ytm) <= -100
    ):
        raise InputError(
            f"{book.source}: give only bonds with stated coupons, and a yield above -100 percent."
        )
    flows = BondFlows(terms, to_day(to_timestamp(settle, "settle")))
    return pd.Series(flows.clean_prices(ytm, convention), book.positions.index, name="clean_price")


def bill_from_discount(discount: float, settle: date | str, maturity: date | str) -> tuple[float, float]:
    """A bill's price per 100 and its bond-equivalent yield in percent, from its discount rate in percent.

    Examples
    --------
    >>> price, ytm = bill_from_discount(7.65, "1990-06-07", "1991-06-06")
    >>> round(price, 3), round(ytm, 3)
    (92.265, 8.237)
    """
    day, end = to_day(to_timestamp(settle, "settle")), to_day(to_timestamp(maturity, "maturity"))
    price = round(100 - finite("discount", discount) * (end - day) / 360, 6)
    if end <= day or price <= 0:
        raise InputError(
            f"No bill settles on {settle} and matures on {maturity} at {discount}%. Check all three."
        )
    return price, float(_investment_rate(np.array([price]), day, np.array([end]))[0])
