"""The instruments that a hedge may use, each as a position of size one."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from risk.core.errors import InputError, listing
from risk.core.limits import SizeLimit
from risk.hedging.request import find_name
from risk.hedging.settings import setting_of, with_numeric_settings
from risk.hedging.tickets import book_like
from risk.ingest.books import BookReader
from risk.ingest.weights import with_stand_in_sizes
from risk.market.market import Market
from risk.market.risk_factors import EQUITY, FX, RATES, RiskFactor
from risk.market.tenors import parse_tenor
from risk.pricing import Book, BookPricer, names_contract
from risk.tables import Source

Instruments: TypeAlias = Book | Source | Sequence[str] | None

BENCHMARKS = (2, 5, 10, 30)
"""The maturities of the default instruments, in years."""

CANDIDATES = SizeLimit(100_000, "candidates", "List only the instruments that you would trade.")

# Shares of gross DV01, which is the sum of the key rates without their signs.
_LEAST_SHARE = 0.01  # a curve that only discounts or projects gets no instrument below this share
_SHORT_DATED = 0.25  # a short instrument is added if more than this share lies within a year


def candidates_for(instruments: Instruments, held: BookPricer) -> Book:
    """Turn labels, a book, a table or a file into a book of unit positions."""
    if isinstance(instruments, str) and not os.path.exists(instruments):
        labels = [label.strip() for label in instruments.split(",")]
        if all(RiskFactor.find(label) or label in held.ids or names_contract(label) for label in labels):
            return from_labels(labels, held)
    elif isinstance(instruments, list | tuple | set | pd.Index | np.ndarray):
        labels = [str(label).strip() for label in instruments]
        CANDIDATES.check(len(labels), "instruments")
        if not labels:
            raise InputError("instruments is empty. Name at least one, or leave it out for the benchmarks.")
        if not all(map(os.path.isfile, labels)):
            return from_labels(sorted(labels) if isinstance(instruments, set) else labels, held)
    return _read(instruments)


def _read(source: Any) -> Book:
    """The instruments in a table, which need not give sizes."""
    book = source
    if not isinstance(source, Book):
        reader = BookReader.of()
        tables = reader.tables(source)
        CANDIDATES.check(sum(map(len, tables)), listing((table.name for table in tables), 3))
        book = reader.book([with_stand_in_sizes(with_numeric_settings(table)) for table in tables])
    CANDIDATES.check(len(book), book.source)
    if not len(book):
        raise InputError(f"{book.source} holds no instruments. List at least one to hedge with.")
    return book.resized(np.ones(len(book)))


def benchmarks(
    held: BookPricer, maturities: Sequence[float] = BENCHMARKS, *, whole_curve: bool = False
) -> list[str]:
    """The labels of the default instruments: on each of the book's curves, the tenors nearest `maturities`.

    Unless `whole_curve`, they stop at the first tenor that is as long as the book's risk.
    """
    labels, terms, delta = [], held.positions, np.abs(held.delta())
    for placed in held.curves:
        name, years, risk = placed.curve.name, placed.curve.years, delta[placed.rows]
        incidental = (
            risk.sum() < _LEAST_SHARE * (delta @ held.unit_shock("rates")) and name not in terms.curve
        )
        if incidental or name not in terms.priced_on:
            continue
        if (index := placed.curve.index) and index.is_term:
            # The short quotes of a term index are deposits. Their rates fix today, so they hedge nothing.
            years = np.where(np.round(12 * years) > index.months, years, np.inf)
        places = sorted({int(np.abs(np.log(years / maturity)).argmin()) for maturity in maturities})
        if risk.any() and not whole_curve:
            longest = np.flatnonzero(risk > 1e-4 * risk.sum())[-1]
            places = places[: np.searchsorted(places, longest) + 1]
        short = np.where(years <= 1, risk, 0)
        if len(maturities) > 1 and short.sum() > _SHORT_DATED * risk.sum():
            places = sorted({int(short.argmax()), *places})
        labels += [held.drivers[placed.rows][place] for place in places]
    if not labels:
        raise InputError(
            f"{held.book.source} holds nothing that is priced on a curve, so it has no benchmark hedge. "
            "Name the shares or currencies to hedge with.",
            advice='Write them like ["equity:SPY", "fx:EUR"].',
        )
    return labels


def from_labels(labels: Sequence[str], held: BookPricer) -> Book:
    """Unit positions for "10Y" (on each held curve), "SOFR:5Y", "equity:SPY", "fx:EUR", "ZNH7" or an id."""
    market, terms = held.market, held.positions
    rows, held_ids = {}, []
    quoted, several = list(market.snapshot().curves), len(market.curves) > 1
    curves = [on.curve.name for on in held.curves if on.curve.name in terms.priced_on] or quoted
    derivatives = terms.has_side | terms.is_option
    only_swaps = set(np.unique(terms.curve[derivatives])) - set(np.unique(terms.curve[~derivatives]))
    for label in labels:
        factor = RiskFactor.find(label)
        if label not in held.ids and names_contract(label, with_month=True):
            rows[label] = {"type": "future", "ticker": label, "quantity": 1.0}
        elif factor and factor.kind in (EQUITY, FX):
            factor = RiskFactor.parse(market.driver(label))
            share = {"type": "equity", "ticker": factor.name, "quantity": 1.0}
            cash = {"type": "cash", "currency": factor.name, "notional": 1.0}
            rows[factor.label] = share if factor.kind == EQUITY else cash
        elif factor and factor.kind == RATES and (not factor.name or label not in held.ids):
            tenor = str(parse_tenor(factor.coordinates[0]))
            for curve in [find_name("curve", factor.name, quoted)] if factor.name else curves:
                name = RiskFactor.of_column(curve, tenor, several).label
                rows[name] = par_terms(market, curve, tenor, curve in only_swaps)
        elif label in held.ids:
            held_ids.append(label)
        else:
            raise InputError(
                f"instruments: {label!r} is neither a tenor (10Y, SOFR:5Y), a share (equity:SPY), a currency "
                f"(fx:EUR), a future with its month (ZNH7), a file nor an id of the book "
                f"({listing(held.ids[:3])}...). Give one of those."
            )
    if not held_ids:
        return unit_book(rows)
    chosen = _read(held.book.select(list(dict.fromkeys(held_ids))))
    # Among holdings, a cost is what was paid and a lot is a tax lot. Neither says how to trade.
    if unrelated := [name for name in chosen.positions if setting_of(name) in ("cost", "lot")]:
        chosen = book_like(chosen.positions.drop(columns=unrelated), chosen)
    return unit_book(rows) + chosen if rows else chosen


def unit_book(rows: dict[str, dict[str, Any]]) -> Book:
    """A book of unit positions, from the columns of each id."""
    return Book(pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="id")), source="benchmarks")


def par_terms(market: Market, curve: str, tenor: str, as_swap: bool = False) -> dict[str, Any]:
    """One unit of a curve's own kind of instrument at par: a swap, a linker, a bill or a bond."""
    quotes = market.snapshot().curves[curve]
    terms = {"notional": 1.0, "maturity": tenor, "currency": market.currencies[curve], "curve": curve}
    if quotes.kind == "inflation":
        return {"type": "inflation_swap", **terms}
    if quotes.index and quotes.index.is_term:
        with suppress(InputError):  # without an overnight curve its swaps have no price, so bonds stand in
            market.index_curves(quotes.index)
            return {"type": "swap", "index": quotes.index.name, **terms}
    elif quotes.kind == "swap" or as_swap:
        return {"type": "swap", **terms}
    # A par curve states how often its bonds pay. Other conventions are those of the curve's market.
    paying = {"frequency": quotes.coupons_per_year} if quotes.quote == "par" else {}
    if quotes.kind == "real":
        return {"type": "linker", **terms, **paying, "index_ratio": 1.0}
    if parse_tenor(tenor).years <= 0.5:
        return {"type": "bill", **terms}
    return {"type": "bond", **terms, **paying}
