"""How much of a book, in money, is priced exactly, by proxy and not at all."""

import re

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Mask
from risk.core.bundled import profile
from risk.core.provenance import Coverage
from risk.market.snapshot import Snapshot
from risk.pricing.book import Book
from risk.pricing.call_signs import has_signs, is_flagged
from risk.pricing.columns import BookCells, numbers_in
from risk.pricing.credit.vocabulary import CORPORATE, MUNICIPAL
from risk.pricing.fx import fx_rates_of
from risk.pricing.products.bond import Bond
from risk.pricing.proxying import kinds_of
from risk.pricing.published import market_values, reported_values
from risk.pricing.row_words import says
from risk.pricing.valuation import Valuation
from risk.tables import words

_MOST_REASONS = 5
_SHOWS_CALLS = re.compile(r"^(is |next |nxt |first )?call(able|s| date| dt| schedule| type| style| flag)?\b")
_SHORTEST = 186  # days: so near maturity, a call changes little
_NEAR_PAR = 100.5  # up to this price, yields to a call and to maturity are too close to tell apart


def coverage(book: Book, valuation: Valuation) -> Coverage:
    """Add up gross values in the reporting currency, so that longs and shorts do not cancel."""
    terms, sizes = valuation.book.terms, np.abs(valuation.values)
    by_proxy = terms.trait("is_proxy").astype(bool)
    if "proxy_reason" in book.positions:  # such as cash that stands in for a bond in a currency with no curve
        by_proxy = by_proxy | book.positions["proxy_reason"].notna().to_numpy()[terms.row]
    missing = _left_out(book, valuation) if len(book.skipped) or len(valuation.book.left_out) else np.zeros(0)
    return Coverage(
        valuation.snapshot.currency,
        exact=float(sizes[~by_proxy].sum()),
        proxy=float(sizes[by_proxy].sum()),
        not_priced=float(np.nansum(missing)),
        left_out=len(missing),
        unvalued=int(np.isnan(missing).sum()),
        calls_unknown=float(sizes[_calls_unknown(book, valuation)].sum()),
    )


def _calls_unknown(book: Book, valuation: Valuation) -> Mask:
    """The bonds that are priced to maturity although they may well be callable.

    There are two kinds. One is any bond that is flagged as callable, but has no published duration to check
    ours against. The other is a corporate or a municipal in a book with no call columns, unless a published
    figure would have revealed its call. A yield to worst reveals one only above par, since at or below par
    the worst date is maturity whether or not there is a call.
    """
    terms, frame = valuation.resolved, book.positions
    plain = (terms.product == terms.products.index(Bond)) & book.terms.trait("is_security")[terms.row]
    plain &= terms.maturity.day > valuation.snapshot.day + _SHORTEST
    cells = BookCells(frame)
    unknown = plain & (is_flagged(cells, "callable") & ~has_signs(cells, "duration"))[terms.row]
    if any(_SHOWS_CALLS.match(words(name)) for name in frame):
        return unknown
    shown = has_signs(cells, "duration", "ytc")[terms.row]
    shown |= has_signs(cells)[terms.row] & (valuation.clean_price > _NEAR_PAR)
    return plain & np.isin(terms.credit_class, (CORPORATE, MUNICIPAL)) & ~shown


def proxy_notes(book: Book, valuation: Valuation) -> list[str]:
    """A sentence on the largest reasons for which rows were carried as proxies, if any were."""
    if "proxy_reason" not in book.positions:
        return []
    reasons = book.positions["proxy_reason"].iloc[valuation.book.terms.row].astype("str")
    # Group by the middle of each reason. Its start quotes the row's own cell, and its end may be advice.
    shown = reasons.str.replace(r"(?s)^.*', which shows |\. [A-Z].*$", "", regex=True).to_numpy()
    groups = pd.Series(np.abs(valuation.values)).groupby(shown).agg(["size", "sum"])
    groups = groups.sort_values("sum", ascending=False)
    parts = [
        f"{why} ({count:,}, {valuation.snapshot.currency} {total:,.0f})"
        for why, count, total in groups.itertuples()
    ]
    if len(parts) > _MOST_REASONS:
        parts[_MOST_REASONS:] = [f"and {len(parts) - _MOST_REASONS} more in the tag proxy_reason"]
    return [f"Carried as proxies: {'; '.join(parts)}."] if parts else []


def _left_out(book: Book, valuation: Valuation) -> Floats:
    """The size of each row that is left out: its market value, or else debt's face amount, or else NaN."""
    frame = pd.concat([book.positions, book.skipped], ignore_index=True)
    rows: Mask = frame.index.isin(valuation.book.left_out) | (frame.index >= len(book))
    part, snapshot = frame[rows], valuation.snapshot
    own = _rates(pd.Series(part.get("currency"), part.index, dtype="str"), snapshot)
    reported, currency = reported_values(frame)
    derivative = says(kinds_of(part["type"]), profile("proxies")["never"])
    sizes = [
        reported[rows] * _rates(currency[rows], snapshot),
        np.where(derivative, np.nan, market_values(frame)[rows] * own),
        np.where(derivative, np.nan, numbers_in(part, "notional") * own),
    ]
    return np.abs(pd.DataFrame(np.transpose(sizes)).bfill(axis=1)[0].to_numpy())


def _rates(currencies: pd.Series, snapshot: Snapshot) -> Floats:
    """The value of a unit of each currency, or NaN. A blank one is that of the market's first curve."""
    codes = currencies.fillna("").str.upper().replace("", next(iter(snapshot.curves.values())).currency)
    return fx_rates_of(codes, snapshot)
