"""The markets and linear books of the model benchmark. Each book is its P&L by day at constant exposure."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import risk
from risk.market.events import clock_of
from risk.market.tenors import tenor_years

# Name: file, how to read it, first and last date, and the two shortest tenors that are quoted steadily.
TUNED = {
    "Treasury": ("ust_par_1990_2026_joined.csv", {}, None, None, ("1M", "3M")),
    "ECB": ("ecb_aaa_spot_2004_2024.csv", {"quote": "zero", "unit": "decimal"}, None, None, ("3M", "6M")),
    "Gilt": ("boe_spot_2000_2024.csv", {"quote": "zero", "unit": "decimal"}, None, None, ("9M", "1Y")),
    "JGB": ("japan_mof_jgbcme_all.csv", {}, "1992-01-01", None, ("1Y", "2Y")),
}
HELD_OUT = {
    "Treasury 1977-89": ("fed_h15_treasury_1962_2024.csv", {}, "1977-03-01", "1989-12-31", ("3M", "1Y")),
    "Fed zero curve": ("fed_gsw_zero_yields_1961_2023.csv", {}, "1986-01-01", None, ("1Y", "2Y")),
    "Canada": ("boc_bond_yields_2001_2021.csv", {}, None, None, ("2Y", "3Y")),
    "USD swaps": ("fed_h15_usd_swaps_2000_2011.csv", {}, None, None, ("1Y", "2Y")),
}
CURRENCIES = {"ECB": "EUR", "Gilt": "GBP", "JGB": "JPY", "Canada": "CAD"}  # the others are in dollars
FITTED_ON = 500  # the first days, which set the hedge ratios and are never scored

Books = dict[tuple[str, str], pd.Series]


def markets(folder: Path, seed: int) -> Iterator[tuple[str, bool, Books]]:
    """Each market's name, whether it was held out of tuning, and its books by family and name."""
    random = np.random.default_rng(seed)
    for name, (file, options, start, end, short) in (TUNED | HELD_OUT).items():
        moves = risk.read_curves(folder / "curves" / file, **options).between(start, end).changes()
        yield name, name in HELD_OUT, _pnl(-moves, curve_books(moves, short, random))
    stocks = risk.read_prices(folder / "equities" / "us_large_caps_adj_close_2005_2023.csv")
    returns = stocks.dropna(axis=1).pct_change().iloc[1:] * 100
    yield "US stocks", False, _pnl(returns, stock_books(returns, random))
    files = sorted((folder / "equities" / "indexes_yfinance_3row").glob("*.csv"))
    indexes = {file.stem: risk.read_prices(file).iloc[:, 0].dropna() for file in files}
    yield "World indexes", True, {("outright", n): p.pct_change().dropna() * 100 for n, p in indexes.items()}


def clock(market: str, book: str) -> str:
    """The clock on which events reach a book."""
    currencies = {"": CURRENCIES.get(market, "USD")}
    return clock_of(f"equity:^{book}" if market == "World indexes" else "10Y", currencies)


def curve_books(moves: pd.DataFrame, short: tuple[str, str], random: np.random.Generator) -> dict:
    """Twelve books as DV01 by tenor. Each is run long and short."""
    steady = [t for t in moves.columns if moves[t].notna().mean() > 0.85 and 1 <= tenor_years([t])[0] <= 25]
    far = "20Y" if "20Y" in steady else steady[-1]
    books = {
        **{("bills", tenor): {tenor: 1} for tenor in short},
        ("outright", "5Y"): {"5Y": 1},
        ("outright", far): {far: 1},
        ("outright", "ladder"): dict.fromkeys(steady, 1),
        ("slope", "2s10s"): {"2Y": 1, "10Y": -1},
        ("slope", f"3Y-{far}"): {"3Y": 1, far: -1},
        ("butterfly", "2s5s10s"): {"2Y": -1, "5Y": 2, "10Y": -1},
        ("butterfly", "3s5s7s"): {"3Y": -1, "5Y": 2, "7Y": -1},
    }
    early = moves[steady].dropna().iloc[:FITTED_ON]
    loadings = risk.principal_components(early, 3).loadings
    hedges = ["2Y", "5Y", far]
    ratios = np.linalg.solve(loadings.loc[hedges].T, -loadings.loc["7Y"])
    books["hedged", "7Y on three factors"] = {"7Y": 1, **dict(zip(hedges, ratios, strict=True))}
    for number in (1, 2):
        books["random", f"random {number}"] = dict(zip(steady, random.normal(size=len(steady)), strict=True))
    return books


def stock_books(returns: pd.DataFrame, random: np.random.Generator) -> dict:
    """Twelve books as amounts by ticker. Each is run long and short."""
    tickers, count = returns.columns, returns.shape[1]
    books = {("outright", "all stocks"): dict.fromkeys(tickers, 1)}
    for number in (1, 2):
        books["outright", f"ten stocks {number}"] = dict.fromkeys(
            random.choice(tickers, 10, replace=False), 1
        )
        first, second = random.choice(tickers, 2, replace=False)
        books["pair", f"{first}-{second}"] = {first: 1, second: -1}
        books["random", f"random {number}"] = dict(zip(tickers, random.normal(size=count), strict=True))
    for ticker in random.choice(tickers, 3, replace=False):
        books["single", ticker] = {ticker: 1}
    loadings = risk.principal_components(returns.iloc[:FITTED_ON], 3).loadings
    for number in (1, 2):
        weights = pd.Series(random.exponential(size=count), tickers)
        books["hedged", f"hedged {number}"] = (weights - loadings @ (loadings.T @ weights)).to_dict()
    return books


def _pnl(moves: pd.DataFrame, books: dict) -> Books:
    """Each book's P&L on the days when all that it holds was quoted."""
    return {key: moves[list(held)].dropna() @ pd.Series(held, dtype=float) for key, held in books.items()}
