"""Prices from market values, for the bonds of a holdings file that gives no price or spread."""

import re
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Mask
from risk.core.bundled import either, profile
from risk.pricing.columns import numbers_in, with_cells
from risk.pricing.fx import fx_rate
from risk.pricing.terms import NONE, Terms
from risk.tables import words

_HEADERS = profile("book_columns")
_BELIEVABLE = (0.01, 400)  # prices per 100
_ACCRUED = 0.04  # the largest share of a value that accrued interest could explain


def market_value_columns(frame: pd.DataFrame) -> list[str]:
    """The columns of market values, best first. Those in each position's own currency come before others."""
    units = either(_HEADERS["own_currency"], _HEADERS["currencies"], "base|in", *_HEADERS["scales"].values())
    spellings = ["market value", *_HEADERS["synonyms"]["market_value"]]
    headers = {name: _words(name) for name in frame}
    likely = {name: text for name, text in headers.items() if re.match(either(spellings), text)}
    found = [
        name
        for each in spellings
        for name, text in likely.items()
        if re.fullmatch(f"{each}( ({units}))*", text)
    ]
    return sorted(
        dict.fromkeys(found), key=lambda name: (frame[name].dtype.kind not in "fiu", not is_local(name))
    )


def _words(header: str) -> str:
    return words(header.replace("£", " gbp ").replace("€", " eur ").replace(" (tag)", ""))


def is_local(header: str) -> bool:
    """Whether a header, such as "Market Value Local", says that each value is in its row's currency."""
    return bool(re.search(rf"\b({_HEADERS['own_currency']})\b", _words(header)))


def currency_in(header: str) -> str:
    """The currency that a header names by its code or its symbol, or ""."""
    named = re.search(rf"\b({_HEADERS['currencies']})\b", _words(header))
    return named[0].upper() if named else ""


def with_values_scaled(frame: pd.DataFrame, factors: Floats, terms: Terms) -> pd.DataFrame:
    """Scale the market values of resized positions, so that they imply the same prices."""
    for name in market_value_columns(frame):
        values = numbers_in(frame, name)
        frame = with_cells(frame, name, ~np.isnan(values) & ~terms.declares(name), values * factors)
    return frame


def with_values_in_step(edited: pd.DataFrame, original: pd.DataFrame) -> pd.DataFrame:
    """Scale the market value of each position whose notional was edited while its value was not.

    A market value can set a bond's price. If the value stayed while the notional doubled, the price would
    halve. A price or a value that was itself edited is a new mark, so its old `priced_on` is cleared.

    Parameters
    ----------
    edited, original : DataFrame
        Positions. The first may have its ids in a column.

    Returns
    -------
    DataFrame
        `edited`, with those values changed.
    """
    before = original.reindex(edited.get("id", edited.index))
    if "priced_on" in edited and "priced_on" in before:
        is_new = np.zeros(len(edited), bool)
        for name in ("price", *market_value_columns(edited)):
            is_new |= ~np.isclose(numbers_in(edited, name), numbers_in(before, name), 1e-12, equal_nan=True)
        days, old_days = (
            pd.to_datetime(f["priced_on"], format="ISO8601", errors="coerce") for f in (edited, before)
        )
        edited = edited.assign(priced_on=edited["priced_on"].mask(is_new & (days.array == old_days.array)))
    faces = numbers_in(before, "notional")
    factors = numbers_in(edited, "notional") / np.where(faces == 0, np.nan, faces)
    for name in market_value_columns(edited):
        values = numbers_in(edited, name)
        stale = np.isclose(values, numbers_in(before, name)) & (np.abs(factors - 1) > 0)
        edited = with_cells(edited, name, stale, values * factors)
    return edited


def with_prices_from_values(terms: Terms, mapper: Any) -> Terms:
    """Give each bond that has only a market value the clean price that this value implies."""
    by_face = terms.is_debt & mapper.book.terms.trait("is_security")  # and not cash that is due later
    by_face &= (terms.currency != NONE) & (terms.size != 0)
    struck_at_par = terms.trait("is_fixed_coupon") & np.isnan(terms.coupon)
    unquoted = by_face & np.isnan(terms.price) & np.isnan(terms.spread) & ~struck_at_par
    if not unquoted.any():
        return terms
    frame, price = mapper.cells.frame, terms.price.copy()
    face = np.where(by_face, terms.size, np.nan) * np.where(
        terms.declares("index_ratio"), terms.index_ratio, 1
    )
    for name in market_value_columns(frame.drop(columns=list(mapper.book.labels), errors="ignore")):
        values = numbers_in(frame, name)
        # Some files leave a short's value unsigned, and write 0 for a value that they lack.
        local = 100 * np.abs(np.where(values == 0, np.nan, values) / face)
        rows = unquoted & ~np.isnan(local)
        # A column that only repeats the face amounts is not a valuation, so it is ignored.
        if not np.allclose(local[rows], 100, rtol=1e-12, atol=0):
            price[rows], unquoted = _prices(local, rows, terms, mapper, name)[rows], unquoted & ~rows
    return terms.replace(price=price)


def _prices(local: Floats, rows: Mask, terms: Terms, mapper: Any, header: str) -> Floats:
    """The prices that a column of values implies for `rows`. `local` are those with no FX conversion."""
    readings = _readings(local, terms, mapper, header)
    currency, prices = next(iter(readings.items()))
    if len(readings) > 1:
        mapper.problems.add(
            terms.row[rows],
            f"it has no price, and the currency of {header} is unclear. Add a price, or rename that column "
            f"'{header} {mapper.market.currency}' or '{header} Local'.",
        )
    believable = (prices > _BELIEVABLE[0]) & (prices < _BELIEVABLE[1])
    cause = (
        "it has no price, and its market value makes one of {:.4g} per 100. Check its size, or add a price."
    )
    mapper.problems.flag(terms, rows & ~believable & ~np.isnan(prices), cause, prices)
    cause = f"it has no price, and the market has no FX rate for the {currency} of its market value."
    mapper.lacking.add(terms.row[rows & np.isnan(prices)], cause)
    read_as = f"a clean value in {currency}" if currency else "a clean value"
    mapper.assume(terms, rows, f"With no price or spread, priced from {header}, read as {read_as}")
    return np.where(believable, prices, np.nan)


def _readings(local: Floats, terms: Terms, mapper: Any, header: str) -> dict[str, Floats]:
    """The implied prices under each currency that best fits the values. The key "" is each bond's own.

    A fund reports every value in one currency, which the header seldom names. Rows that have both a value and
    a price show which currency it is. With no such rows it is the bonds' own, if they share one. More than
    one entry means that the currency is unclear.
    """
    market, dated = mapper.market, mapper.book.as_of
    covered = dated and market.dates[0].date() <= dated < market.as_of
    rate = partial(fx_rate, snapshot=market.snapshot(dated) if covered else mapper.snapshot)
    held = [mapper.labels[code] for code in np.unique(terms.currency[~np.isnan(local)])]

    def read_in(currency: str) -> Floats:
        rates = [
            rate(currency) / rate(label) if currency not in ("", label) else 1.0 for label in mapper.labels
        ]
        return local * np.array(rates)[terms.currency]

    named = currency_in(header)
    choices = [named] if named else ["", market.currency, *held]
    choices = [""] if is_local(header) else choices
    readings = {
        name: read_in(name) for name in dict.fromkeys("" if held == [each] else each for each in choices)
    }
    checked = ~np.isnan(local * terms.price)

    def misfit(prices: Floats) -> float:
        if checked.any():
            return float((np.abs(np.log(prices / terms.price)) > _ACCRUED).sum())
        # With no price to go by, only a gross misfit counts, such as that of dollars taken for yen.
        return float((np.abs(np.log(prices / 100)) > np.log(4)).sum())

    misfits = {name: misfit(prices) for name, prices in readings.items()}
    best = [name for name in readings if misfits[name] == min(misfits.values())]
    return {name: readings[name] for name in (best[:1] if len(held) == 1 else best)}
