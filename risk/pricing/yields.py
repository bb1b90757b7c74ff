"""Yields to maturity, durations and convexities of fixed-coupon bonds and bills."""

from datetime import date

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import InputError, check_choice, check_float
from risk.dates.daycounts import ACT_365_BOND, ICMA
from risk.dates.days import add_months, to_day, to_timestamp
from risk.pricing.book import Book
from risk.pricing.columns import BookCells
from risk.pricing.conventions import with_conventions
from risk.pricing.engines.coupons import (
    bond_dates,
    coupon_periods,
    cut_short,
    ex_dividend,
    repayments,
    settlement_dates,
)
from risk.pricing.engines.dated_values import DatedValues
from risk.pricing.engines.spreads import flat_rate
from risk.pricing.engines.structured_bonds import coupon_steps, tenor_origin
from risk.pricing.flows import expected_flows, in_blocks
from risk.pricing.issuers import bond_currencies, identify
from risk.pricing.terms import Terms


class BondFlows:
    """Bonds' remaining payments per 100 of face, and the years to each from their `settle` dates.

    `steps` gives coupons that change. With `until`, the principal that is outstanding on that day is repaid
    then, at `terms.redemption`.
    """

    def __init__(
        self, terms: Terms, settle: Ints, steps: DatedValues | None = None, until: Ints | None = None
    ) -> None:
        self.terms, self.settle = terms, settle
        start, self.maturity = bond_dates(terms, settle)
        coupons = ex_dividend(terms, coupon_periods(terms, start, self.maturity, settle, settle), settle)
        balance, principal = repayments(terms, coupons)
        if until is not None:
            coupons, kept = cut_short(terms, coupons, until)
            balance = np.broadcast_to(balance, kept.shape)[kept]
            last_one = coupons.end >= until[coupons.owner]
            principal = np.where(last_one, balance * terms.redemption[coupons.owner], principal[kept])
        else:
            principal *= terms.redemption[coupons.owner]
        self.owner, self.pay, self._total = coupons.owner, coupons.pay, coupons.total
        owner, self._principal = self.owner, principal
        rate = terms.coupon[owner] if steps is None else steps.on(owner, coupons.start, terms.coupon[owner])
        self.amount = rate * coupons.years * balance + 100 * principal
        self.accrued = self._total(rate * coupons.elapsed * balance)
        # This day count accrues by 365ths, but its yield discounts by whole periods.
        if (equal := terms.day_count == ACT_365_BOND).any():
            by_periods = terms.replace(day_count=np.where(equal, ICMA, terms.day_count))
            coupons = coupon_periods(by_periods, start, self.maturity, settle, settle)
            coupons = coupons if until is None else cut_short(by_periods, coupons, until)[0]
        left = coupons.years - coupons.elapsed
        before = np.cumsum(self._total(left)) - self._total(left)
        years = np.cumsum(left) - before[owner] + np.maximum(start - settle, 0)[owner] / 365
        # The periods of a long coupon are all paid at the end of its last one.
        ends = np.flatnonzero((np.diff(owner, append=-1) != 0) | (np.diff(coupons.pay, append=0) != 0))
        self.years = np.repeat(years[ends], np.diff(ends, prepend=-1))
        live = np.flatnonzero(coupons.counts)
        last = np.cumsum(coupons.counts)[live] - 1
        first = last + 1 - coupons.counts[live]
        final = (coupons.pay[first] == coupons.pay[last]) & (self.years[last] * terms.frequency[live] < 1.05)
        # The bonds in their last period, and the years left in it. That is at least a day, since under 30/360
        # no time passes between the 30th and the 31st.
        self._final, self._left = live[final], np.maximum(self.years[last[final]], 1 / 366)

    def measures(self, dirty: Floats) -> tuple[Floats, Floats, Floats]:
        """Street yield in percent, modified duration and convexity, at dirty prices. NaN once matured."""
        frequency = self.terms.frequency
        # `rate` is the continuous yield, so growth = 1 + y / frequency for the compounded yield y.
        rate = flat_rate(self.owner, self.amount, self.years, dirty)
        with np.errstate(all="ignore"):
            value = self.amount * np.exp(-rate[self.owner] * self.years)
            growth = np.exp(rate / frequency)
            duration = self._total(value * self.years) / dirty / growth
            convexity = (
                self._total(value * self.years * (self.years + 1 / frequency[self.owner])) / dirty / growth**2
            )
            ytm = 100 * frequency * (growth - 1)
        # In its last period a bond yields simple interest: dirty = payment / (1 + y t).
        final, gain = self._final, self._total(self.amount)[self._final] / dirty[self._final]
        ytm[final], duration[final] = 100 * (gain - 1) / self._left, self._left / gain
        convexity[final] = 2 * duration[final] ** 2
        bills = np.flatnonzero(self.terms.trait("is_bill") & (self.maturity > self.settle))
        ytm[bills] = _investment_rate(dirty[bills], self.settle[bills], self.maturity[bills])
        return ytm, duration, convexity

    def average_lives(self) -> Floats:
        """The mean years to the repayment of principal. NaN once matured."""
        repaid, days = self._total(self._principal), self._total(self._principal * self.pay)
        return (days / np.where(repaid > 0, repaid, np.nan) - self.settle) / 365.25

    def clean_prices(self, ytm: float, convention: str) -> Floats:
        """Per 100, at a yield in percent."""
        frequency = self.terms.frequency[self.owner]
        periods, rate = self.years * frequency, ytm / 100 / frequency
        stub = periods - np.floor(periods + 1e-9) if convention == "treasury" else 0
        dirty = self._total(self.amount / (1 + stub * rate) / (1 + rate) ** (periods - stub))
        dirty[self._final] = self._total(self.amount)[self._final] / (1 + ytm / 100 * self._left)
        return dirty - self.accrued


def quote_dates(terms: Terms, day: int, quoted: Mask) -> Ints:
    """The date that each price is for: its settlement date if it is `quoted`, and otherwise `day`."""
    settle = settlement_dates(terms, day)
    return np.where(quoted & (settle < terms.maturity.day), settle, day)


def yield_measures(terms: Terms, settle: Ints, clean: Floats) -> Floats:
    """Yield, duration, convexity and average life as four rows, for dated bonds at clean prices."""
    measures = np.empty((4, len(terms)))
    for rows in in_blocks(np.arange(len(terms)), expected_flows(terms, int(settle.max(initial=0)))):
        flows = BondFlows(terms.part(rows), settle[rows])
        measures[:, rows] = *flows.measures(clean[rows] + flows.accrued), flows.average_lives()
    return measures


def _investment_rate(price: Floats, day: Ints, maturity: Ints) -> Floats:
    """The Treasury's bond-equivalent yield of bills in percent (31 CFR 356, Appendix B)."""
    days, year = maturity - day, add_months(day, 12) - day
    gain, term = 100 / price - 1, days / year
    # Past six months, y solves price (1 + y / 2) (1 + y (term - 1 / 2)) = 100. This form of the quadratic's
    # root stays finite at half a year.
    compounded = 2 * gain / (term + np.sqrt(np.maximum(term**2 + (2 * term - 1) * gain, 0)))
    return 100 * np.where(maturity <= add_months(day, 6), gain / term, compounded)


def price_from_yield(book: Book, ytm: float, settle: date | str, convention: str = "street") -> pd.Series:
    """The clean price per 100 of each fixed-coupon bond at a yield to maturity in percent, by id.

    "street" compounds over the part period to the next coupon; "treasury" takes simple interest
    there, as Treasury auctions do. Both take simple interest in a bond's last period.

    Parameters
    ----------
    book : Book
        Bonds with stated coupons. Open conventions are those of each issuer's market, or else the dollar's.
    ytm : float
        In percent.
    settle : date or str
        The settlement date.
    convention : {"street", "treasury"}
        How to discount over the part period.

    Returns
    -------
    Series
        Clean prices per 100, by id.

    Raises
    ------
    InputError
        If the book holds anything else.
    """
    check_choice("convention", convention, ("street", "treasury"))
    terms = book.terms
    if (
        not terms.trait("is_fixed_coupon").all()
        or (np.isnan(terms.coupon) | terms.next_reset.given).any()
        or check_float("ytm", ytm) <= -100
    ):
        raise InputError(
            f"{book.source}: give only bonds with stated coupons, and a yield above -100 percent."
        )
    issuers = identify(book.positions, terms.trait("is_security"), terms.trait("is_sovereign"))
    codes, currencies = bond_currencies(BookCells(book.positions), issuers, "USD")
    curves = {code: (currency.upper() or "USD", "", "") for code, currency in enumerate(currencies)}
    terms, _ = with_conventions(terms, issuers, codes, curves)
    day = to_day(to_timestamp(settle, "settle"))
    steps = coupon_steps(terms, tenor_origin(terms, day))
    flows = BondFlows(terms, np.full(len(terms), day), steps)
    return pd.Series(flows.clean_prices(ytm, convention), book.positions.index, name="clean_price")


def bill_from_discount(discount: float, settle: date | str, maturity: date | str) -> tuple[float, float]:
    """A bill's price per 100 and its bond-equivalent yield in percent, from its discount rate in percent.

    Parameters
    ----------
    discount : float
        In percent, on ACT/360.
    settle, maturity : date or str
        The bill's dates.

    Returns
    -------
    tuple of (float, float)
        The price, rounded to six places as the Treasury does, and the yield.

    Raises
    ------
    InputError
        If it does not mature after it settles, or the price would not be positive.

    References
    ----------
    31 CFR Part 356, Appendix B.

    Examples
    --------
    >>> price, ytm = bill_from_discount(7.65, "1990-06-07", "1991-06-06")
    >>> round(price, 3), round(ytm, 3)
    (92.265, 8.237)
    """
    day, end = to_day(to_timestamp(settle, "settle")), to_day(to_timestamp(maturity, "maturity"))
    price = round(100 - check_float("discount", discount) * (end - day) / 360, 6)
    if end <= day or price <= 0:
        raise InputError(
            f"No bill settles on {settle} and matures on {maturity} at {discount}%. Check all three."
        )
    return price, float(_investment_rate(np.array([price]), np.array([day]), np.array([end]))[0])
