"""Loans that a bank holds: fixed or floating, with amortisation, limits on the rate and prepayment."""

import numpy as np

from risk.core.arrays import Mask
from risk.dates.daycounts import THIRTY_360
from risk.dates.days import NO_DAY
from risk.pricing import pool_terms
from risk.pricing.columns import BookCells, Column
from risk.pricing.engines.coupons import AMORTISATION, ANNUITY, BULLET, LINEAR
from risk.pricing.mapping import Mapper
from risk.pricing.market_values import market_value_columns
from risk.pricing.product import register
from risk.pricing.products.account import Account, account_column, parse_rate, resolve_rate
from risk.pricing.published import published_columns
from risk.pricing.terms import Changes, Terms

_CPR = next(column for column in pool_terms.COLUMNS if column.name == "cpr")
_REPAYMENT = (
    Column("interest_only_until", "date", "A loan's last payment of interest alone.", elsewhere="screened"),
    Column(
        "amortises_to", "date", "When instalments would repay a loan with a balloon.", elsewhere="screened"
    ),
    account_column(
        "balloon", "What a loan repays at maturity, beside its instalment.", -1e18, 1e18, unit="amount"
    ),
    account_column("instalment", "A loan's regular payment, without escrow.", -1e18, 1e18, unit="amount"),
)


def is_marked(cells: BookCells) -> Mask:
    """The rows that have a price, a market value or a published duration, as a fund's holdings do."""
    names = ("price", *market_value_columns(cells.frame), *published_columns(cells.frame))
    return np.any([cells.filled(name) for name in names], axis=0)


@register
class Loan(Account):
    """A loan. With no maturity it runs off in a straight line, with an average life of `life`."""

    name = "loan"
    synonyms = "^loans$"
    columns = (*Account.columns, AMORTISATION, _CPR, *_REPAYMENT)
    identity = (*Account.identity, "amortisation", "cpr", "balloon_share", "instalment_share")
    prices = (*Account.prices, "prepayment", "a schedule of repayments")

    @staticmethod
    def claims(cells: BookCells) -> Mask:
        """A fund's loan that has a market value but no repayment terms is left to be a proxy.

        Such loans float and prepay in ways that a holdings file does not show.
        """
        return ~is_marked(cells) | np.any(
            [cells.filled(name) for name in ("amortisation", "cpr", "life")], axis=0
        )

    @staticmethod
    def parse(terms: Terms, cells: BookCells) -> Changes:
        """Check how it is repaid. A balloon, an instalment or `amortises_to` implies level payments."""
        changes, flag = parse_rate(terms, cells), cells.problems.flag
        cause = "coupon is empty. Give the loan's current rate, in percent."
        flag(terms, np.isnan(terms.coupon) & ~changes["floats"], cause)
        cause = (
            "maturity is empty. Give it, or for a revolving balance its average life in years, under life."
        )
        flag(terms, ~terms.maturity.given & np.isnan(terms.life), cause)
        if 0 < np.nanmax(terms.cpr, initial=0) < 1:
            cause = "cpr is {0:g}, which means {0:g}% a year. Write {1:g} for {1:g}%."
            flag(terms, terms.cpr > 0, cause, terms.cpr, 100 * terms.cpr)

        size = np.where(terms.size == 0, np.inf, np.abs(terms.size))
        balloon, instalment = (
            np.abs(x) / np.where(x == 0, np.nan, size) for x in (terms.balloon, terms.instalment)
        )
        ways = np.sum([~np.isnan(balloon), ~np.isnan(instalment), terms.amortises_to.given], axis=0)
        flag(terms, ways > 1, "balloon, instalment and amortises_to each set the payment. Give only one.")
        flag(terms, balloon > 1 + 1e-9, "balloon is more than the balance. Check both.")
        early = (terms.amortises_to.day != NO_DAY) & (terms.amortises_to.day < terms.maturity.day - 31)
        flag(
            terms,
            early,
            "amortises_to is before maturity. Give the date on which a balloon would be paid off.",
        )
        implied = (ways > 0) | terms.interest_only_until.given
        stated = cells.filled("amortisation")[terms.row]
        cause = "it is a bullet, but has an instalment or amortises_to. Clear one of them."
        flag(terms, stated & (terms.amortisation == BULLET) & (ways > 0) & np.isnan(balloon), cause)
        style = np.where(implied & ~stated, ANNUITY, terms.amortisation)
        interest = terms.coupon / 100 / terms.frequency
        cause = "instalment does not cover the interest. A balance that grows is not priced."
        flag(terms, (style == ANNUITY) & (instalment < 0.95 * interest) & (size < np.inf), cause)
        return changes | {
            "amortisation": np.where(terms.maturity.given, style, LINEAR),
            "frequency": np.where(terms.maturity.given, terms.frequency, 12),
            "balloon_share": balloon,
            "instalment_share": instalment,
        }

    @staticmethod
    def resolve(terms: Terms, mapper: Mapper) -> Changes:
        """Find its index, and note the defaults that it takes."""
        unstated = (terms.amortisation == BULLET) & ~mapper.cells.filled("amortisation")[terms.row]
        mapper.assume(terms, unstated, "Loans taken to be repaid at maturity (give amortisation)")
        text = "Loans that amortise with no prepayment (give cpr)"
        mapper.assume(terms, (terms.amortisation == ANNUITY) & np.isnan(terms.cpr), text)
        text = "Loans discounted on the curve, margins included, with no credit risk (give spread)"
        mapper.assume(terms, np.isnan(terms.spread) & np.isnan(terms.price) & ~terms.names_series, text)
        return resolve_rate(terms, mapper, THIRTY_360)
