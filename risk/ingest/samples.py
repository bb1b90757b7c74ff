"""The simulated sample that ships with the library. None of it is market data."""

from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from risk.core.bundled import bundled
from risk.core.errors import check_choice
from risk.ingest.liabilities import read_liabilities
from risk.market.history import CurveHistory
from risk.market.market import Market
from risk.pricing import Book

SAMPLES = ("bonds", "mixed", "fund", "bank", "pension")
FILE_PREFIX = "simulated_"
"""Starts each file's name, so that a result read from one names its source as simulated."""

_SOURCE = "simulated sample"
_CURVES: dict[str, dict[str, Any]] = {
    "UST": {"currency": "USD"},
    "SOFR": {"currency": "USD", "quote": "swap"},
    "TIPS": {"currency": "USD", "kind": "real"},
    "EUR": {"currency": "EUR", "quote": "zero"},
}


class SampleBank(NamedTuple):
    """An invented bank.

    Attributes
    ----------
    book : Book
        Its balance sheet, with liabilities as short positions.
    tier1 : float
        Its Tier 1 capital in USD.
    """

    book: Book
    tier1: float


def sample(name: str = "bonds") -> tuple[Book, Market]:
    """A simulated book and ten years of its market, to 2026-12-31. It needs no network.

    Parameters
    ----------
    name : {"bonds", "mixed", "fund", "bank", "pension"}
        "bonds" is Treasury bonds and bills on one USD par curve, with the prices of 30 stocks beside it.
        "mixed" holds bonds, derivatives and shares, on the curves UST, SOFR, TIPS and EUR, with the stocks,
        EURUSD, the spreads IG and HY, the normal volatility USD, and overnight fixings.
        "fund" is an aggregate-style bond fund, with credit, calls and mortgage pools, on the curve of
        "bonds" with the spreads IG and HY.
        "bank" is a regional bank's loans, securities and deposits, on the curves UST and SOFR. The book's
        `net_assets` are its capital.
        "pension" is a pension fund's assets and hedges with its fixed and linked liabilities, on the market
        of "mixed" with a flat zero rate beyond each curve.

    Returns
    -------
    book : Book
        Its positions.
    market : Market
        Its histories, which are marked as simulated.

    Raises
    ------
    InputError
        If there is no such sample.
    """
    check_choice("sample", name, SAMPLES)
    if name == "bank":
        return _bank()
    if name == "bonds":
        market = Market(_curve("UST"), _history("prices"))
    elif name == "fund":
        market = Market(_curve("UST"), spreads=_history("spreads"))
    else:
        series = {table: _history(table) for table in ("fx", "spreads", "vols", "fixings")}
        curves = {curve: _curve(curve) for curve in _CURVES}
        beyond = "flat-zero" if name == "pension" else None
        market = Market(curves, _history("prices"), currency="USD", extrapolation=beyond, **series)
    positions = pd.read_csv(_path(f"book_{name}"))
    if name == "pension":
        owed = read_liabilities(_path("liabilities_pension"), currency="USD").positions.reset_index()
        positions = pd.concat([positions, owed.assign(sleeve="Liabilities")], ignore_index=True)
    return _book(positions), market


def sample_benchmark() -> Book:
    """The invented aggregate index that the sample "fund" follows. That sample's market prices it.

    Returns
    -------
    Book
        Its bonds and pools, at their amounts outstanding.
    """
    return _book(pd.read_csv(_path("benchmark_fund")), "simulated index")


def sample_sectors() -> pd.Series:
    """The sector of each of the sample's invented tickers.

    Returns
    -------
    Series
        Sector by ticker.
    """
    return _marked(pd.read_csv(_path("sectors"), index_col="ticker")["sector"])


def sample_banks() -> dict[str, SampleBank]:
    """Three invented banks by name, from little rate risk to much. Any sample's market prices them.

    Returns
    -------
    dict of SampleBank
        By the bank's name.
    """
    positions = pd.read_csv(_path("book_banks"))
    capital = pd.read_csv(_path("bank_capital"), index_col="bank")["tier1"]
    return {
        bank: SampleBank(_book(rows.reset_index(drop=True)), float(capital[bank]))
        for bank, rows in positions.groupby("bank")
    }


def sample_files() -> dict[str, Path]:
    """The sample's CSV files by name ("ust", "prices", "book_mixed"...), to open or to use as templates.

    Returns
    -------
    dict of Path
        By name.
    """
    paths = sorted((bundled("data") / "sample").glob(f"{FILE_PREFIX}*.csv"))
    return {path.stem.removeprefix(FILE_PREFIX): path for path in paths}


def _bank() -> tuple[Book, Market]:
    book = _book(pd.read_csv(_path("book_bank")))
    book.net_assets = float(book.terms.size[~book.terms.trait("has_side")].sum())
    curves = {curve: _curve(curve) for curve in ("UST", "SOFR")}
    return book, Market(curves, vols=_history("vols"), fixings=_history("fixings")[["USD"]])


def _path(table: str) -> Path:
    return bundled("data") / "sample" / f"{FILE_PREFIX}{table}.csv"


def _marked(table: Any) -> Any:
    table.attrs.update(simulated=True, source=_SOURCE)
    return table


def _history(table: str) -> pd.DataFrame:
    return _marked(pd.read_csv(_path(table), index_col="date", parse_dates=True, date_format="ISO8601"))


def _curve(name: str) -> CurveHistory:
    return CurveHistory(_history(name.lower()), source=_SOURCE, simulated=True, **_CURVES[name])


def _book(positions: pd.DataFrame, source: str = _SOURCE) -> Book:
    amounts = dict.fromkeys(positions.select_dtypes("integer"), float)
    return Book(positions.astype(amounts), source=source, simulated=True)
