"""Finds the securities and the issuers that a book and its benchmark have in common.

The two files come from different publishers, and write the same security differently. So rows are matched
first by CUSIP or ISIN, and then by their issuer and their parsed terms.
"""

from typing import Any

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.dates.days import NO_DAY
from risk.pricing.book_pricer import BookPricer
from risk.pricing.credit.identity import connected_groups
from risk.pricing.history.matching import RowKeys, column_hash
from risk.pricing.mapping import Mapper
from risk.pricing.market_values import market_value_columns
from risk.pricing.product import book_columns
from risk.pricing.terms import NONE, When
from risk.pricing.text_search import headers_of

# A US or Canadian ISIN contains a CUSIP. An identifier may have a spreadsheet's quote mark before it, or a
# suffix such as " (2)" after it.
_IDENTIFIER = (
    r"^'?\s*(?:(?:US|CA)(?P<held>[0-9A-Z]\d{2}[0-9A-Z]{5}\d)\d|(?P<cusip>[0-9A-Z]\d{2}[0-9A-Z]{5}\d)"
    r"|(?P<isin>[A-Z]{2}[0-9A-Z]{9}\d))(?: |$)"
)
_PLACEHOLDER = r"(?:[A-Z]{2})?(?:0{8,}|9{8,})\d?"
_MATURITY_DAYS = 35  # a file may give only the month
_COUPON_GAP = 0.011  # a file may round 4.125 to two places
# Sizes and quotes are not terms of a security. The other columns here are compared as pricing resolved them,
# and not as they were written.
_NOT_COMPARED = (
    *("id", "type", "notional", "quantity", "side", "price", "spread", "fixed_on", "priced_on"),
    *("currency", "curve", "coupon", "index_ratio", "next_reset"),
)
_CONVENTIONS = ("frequency", "day_count", "calendar")


class BookSide:
    """The identifiers and terms by which one book's priced positions are matched with another's."""

    def __init__(self, pricer: BookPricer) -> None:
        self.pricer, self.terms, self.held = pricer, pricer._valuation.resolved, pricer.positions
        self.frame = pricer.book.positions.iloc[pricer.rows]
        self.currency = pricer.groups("currency").to_numpy(object)
        self.is_proxy: Mask = self.terms.trait("is_proxy")
        self.is_debt: Mask = self.held.is_security & ~self.terms.trait("is_derivative")
        # What a forward purchase is worth depends on its own deal.
        self.is_debt &= ~(self.terms.declares("trade_price") & ~np.isnan(self.terms.trade_price))
        self.issuer = self.held._issuer_keys
        self.identifiers = [self._identifiers(name) for name in headers_of(self.frame, "identifiers")]

    def _identifiers(self, name: str) -> pd.Series:
        """The CUSIP, or else the ISIN, that a column gives each bond, indexed by the bond's place."""
        rows = np.flatnonzero(self.is_debt)
        cells = self.frame.index if name == "id" else self.frame[name]
        texts = pd.Series(cells.array[rows], rows).astype("str").str.upper()
        parts = texts[texts.str.contains(r"^'?\s*\w{8,11}\d\b", na=False)].str.extract(_IDENTIFIER)
        found = parts["held"].fillna(parts["cusip"]).fillna(parts["isin"]).dropna().astype("str")
        return found[~found.str.fullmatch(_PLACEHOLDER)]

    def stated_prices(self) -> Floats:
        """The price that each position states, or that its market value gives."""
        book, by_face = self.pricer.book, self.is_debt & ~self.is_proxy
        stated = book.terms.price[self.pricer.rows]
        if (by_face & np.isnan(stated)).any() and market_value_columns(self.frame):
            stated = Mapper(book, self.pricer.market).resolved().terms.price
        return np.where(by_face, stated, np.nan)

    def listed(self) -> pd.DataFrame:
        """A row for each bond and each of its identifiers, with the terms on which a match must agree."""
        found = pd.concat(self.identifiers)
        rows = found.index.to_numpy(int)
        maturity = np.where(self.held.maturity == NO_DAY, np.nan, self.held.maturity)
        fixed = np.where(self.held.is_fixed_coupon, self.held.coupon, np.nan)
        columns = {"currency": self.currency[rows], "maturity": maturity[rows], "coupon": fixed[rows]}
        return pd.DataFrame({"row": rows, "identifier": found.array, **columns}).drop_duplicates()

    def contracts(self, issuers: Floats) -> tuple[Ints, Ints, Ints]:
        """Three hashes of each position: of its terms and its issuer, of its quotes, and of its id."""
        held, terms, book = self.held, self.terms, self.pricer.book
        keys, unnamed = RowKeys(book), issuers == ""
        parts = {
            "type": held.type,
            "issuer": issuers,
            "class": held.credit_class,
            "rating": np.where(unnamed, held.rating, ""),
            "sector": np.where(unnamed, held.sector, ""),
            "government": np.where(held.credit_class == "government", held.issuer, ""),
            "curve": held.curve,
            "currency": self.currency,
            "pays": np.where(held.type == "frn", np.nan, np.round(held.coupon, 6)),
            "side": np.where(held.is_option, terms.side, NONE),
        }
        parts |= {name: self._term(name) for name in book_columns() if name not in _NOT_COMPARED}
        quotes = {"implied": np.round(held.spread, 6), "price": np.where(self.is_debt, np.nan, terms.price)}
        ids = np.zeros_like(keys.stated) if keys.is_counter else keys.stated
        return _hashed(parts), _hashed(quotes), ids[self.pricer.rows]

    def _term(self, name: str) -> pd.Series:
        """A column's values for hashing, on the rows whose product reads it.

        Dates and conventions are taken as resolved, since one file may leave blank what the other spells out.
        """
        column, rows = book_columns()[name], self.terms.declares(name)
        if not rows.any():
            return pd.Series(np.nan, range(len(rows)))
        term = getattr(self.terms, name, None)
        if isinstance(term, When) or name in _CONVENTIONS:
            return pd.Series(getattr(term, "day", term), dtype=float).where(rows)
        cells = pd.Series(self.frame.get(name), self.frame.index).reset_index(drop=True).where(rows)
        if column.kind != "number":
            return cells.astype("str").str.upper().mask(self.is_debt & (name == "ticker"))
        numbers = pd.to_numeric(cells, errors="coerce").astype(float)
        sizes = np.where(self.held.size == 0, np.nan, self.held.size)
        return (numbers / sizes if column.unit == "amount" else numbers).round(9)


def _hashed(columns: dict[str, Any]) -> Ints:
    return np.sum([column_hash(name, pd.Series(cells)) for name, cells in columns.items()], axis=0)


def common_securities(ours: BookSide, theirs: BookSide) -> tuple[Ints, tuple[Floats, Floats]]:
    """Number the securities of both books, and reconcile their issuers.

    The first result has a number for each position, ours first. Lots of one security share a number. The
    second has each position's issuer key for each book. An issuer that the books spell differently gets one
    key, if a pair of matched bonds links the spellings.
    """
    count = len(ours.held)
    pairs = ours.listed().merge(theirs.listed(), on=["identifier", "currency"], suffixes=("", "_2"))
    # Made-up ids can look like CUSIPs, and two books may give the same ones to other bonds.
    differ = (pairs["maturity"] - pairs["maturity_2"]).abs() > _MATURITY_DAYS
    differ |= (pairs["coupon"] - pairs["coupon_2"]).abs() > _COUPON_GAP
    one, other = (pairs.loc[~differ, name].to_numpy(int) for name in ("row", "row_2"))
    issuers = _linked_issuers(ours.issuer, theirs.issuer, one, other)
    number = connected_groups(count + len(theirs.held), one, count + other)

    keys, is_listed = [], []
    for side, own in zip((ours, theirs), issuers, strict=True):
        terms, quotes, ids = side.contracts(own)
        # Where nothing names the borrower, only the id tells two bonds with the same terms apart.
        anonymous = (side.held.spread_factor != "") & (own == "") & (side.held.credit_class != "mortgage")
        by_terms = side.is_debt & ~side.is_proxy & (~anonymous | (ids != 0))
        keys.append(terms + ids * anonymous + quotes * ~by_terms)
        is_listed.append(np.isin(np.arange(len(terms)), pd.concat(side.identifiers).index))
    return _joined_by_terms(number, np.concatenate(keys), np.concatenate(is_listed), count), issuers


def _joined_by_terms(number: Ints, keys: Ints, is_listed: Mask, count: int) -> Ints:
    """Renumber positions, so that those which no identifier matched share a number if their `keys` agree."""
    side = (np.arange(len(number)) >= count).astype(int)
    code = pd.factorize(keys)[0]
    unmatched = np.bincount(number)[number] == 1
    # Two bonds that both have identifiers, and different ones, are two bonds whatever their terms.
    listed = np.zeros((2, len(code)), dtype=bool)
    listed[side[unmatched & is_listed], code[unmatched & is_listed]] = True
    free = unmatched & ~((listed[0] & listed[1])[code] & is_listed)
    return pd.factorize(np.where(free, len(number) + code, number))[0]


def _linked_issuers(ours: Floats, theirs: Floats, one: Ints, other: Ints) -> tuple[Floats, Floats]:
    """Both sides' issuer keys, with one key for issuers that a pair of matched bonds shows to be one."""
    codes, keys = pd.factorize(np.concatenate([ours, theirs]))
    named = (ours[one] != "") & (theirs[other] != "")
    group = connected_groups(len(keys), codes[one[named]], codes[len(ours) + other[named]])
    linked = keys[np.unique(group, return_index=True)[1]][group][codes]
    return linked[: len(ours)], linked[len(ours) :]


def security_numbers(ours: BookPricer, theirs: BookPricer) -> tuple[Ints, Ints]:
    """Number the securities of two books, as a book and its benchmark are matched.

    Parameters
    ----------
    ours, theirs : BookPricer
        On one market.

    Returns
    -------
    tuple of two arrays of int
        A number for each position of each, which positions in the same security share.
    """
    first, second = np.split(common_securities(BookSide(ours), BookSide(theirs))[0], [len(ours.ids)])
    return first, second
