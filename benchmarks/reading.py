"""Reading files, beside bare `pandas.read_csv` with date parsing, and how soon the limits refuse."""

import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import risk
from benchmarks.harness import Bench
from benchmarks.real_data import optional_folder

TREASURY = [f"{n} Mo" for n in (1, 1.5, 2, 3, 4, 6)] + [f"{n} Yr" for n in (1, 2, 3, 5, 7, 10, 20, 30)]
AT_MOST_THREE_TIMES = 1 / 3


def treasury_file(folder: Path, rng: np.random.Generator) -> Path:
    """The real 36-year file if RISK_TEST_DATA has it; otherwise a random walk of its size and layout."""
    real = (optional_folder() or folder) / "curves" / "ust_par_1990_2026_joined.csv"
    if real.exists():
        return real
    days = pd.bdate_range(end="2026-08-21", periods=9167, name="Date")
    yields = 4 + np.linspace(0, 2, len(TREASURY)) + rng.normal(0, 0.02, (len(days), 1)).cumsum(axis=0)
    path = folder / "treasury.csv"
    pd.DataFrame(yields, days, TREASURY)[::-1].to_csv(path, float_format="%.2f", date_format="%m/%d/%Y")
    return path


def positions(count: int, rng: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "id": [f"B{i:07d}" for i in range(count)],
            "type": "bond",
            "notional": rng.integers(-50, 200, count) * 100_000,
            "maturity": pd.Timestamp("2027-01-15") + pd.to_timedelta(rng.integers(30, 10_950, count), "D"),
            "coupon": rng.integers(1, 56, count) / 8,
            "desk": rng.choice(["Rates", "Credit", "Treasury"], count),
        }
    )


def export(book: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """The same positions as a fund would publish them."""
    amounts = book["notional"].map(lambda x: f"({-x:,.2f})" if x < 0 else f"{x:,.2f}")
    return pd.DataFrame(
        {
            "CUSIP": book["id"],
            "Name": "TREASURY NOTE " + book["coupon"].astype(str),
            "Asset Class": "Fixed Income",
            "Par Value": amounts,
            "Price": rng.uniform(80, 110, len(book)).round(2),
            "Coupon (%)": book["coupon"],
            "Maturity": book["maturity"].dt.strftime("%b %d, %Y"),
        }
    )


def refusal(read, source) -> str:
    try:
        read(source)
    except risk.InputError as error:
        if "limit" not in str(error):
            raise
        return str(error)
    raise AssertionError("input past the limit was accepted")


def run(bench: Bench) -> None:
    rng = np.random.default_rng(bench.seed)
    count = 10_000 if bench.quick else 100_000
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        curve = treasury_file(folder, rng)
        risk.read_curves(curve)
        bench.compare(
            "read_curves, 36 years of Treasury yields",
            lambda: risk.read_curves(curve),
            "pandas.read_csv",
            lambda: pd.read_csv(curve, parse_dates=["Date"]),
            same=lambda ours, theirs: np.isclose(ours.yields["10Y"].sum(), theirs["10 Yr"].sum()),
            target=AT_MOST_THREE_TIMES,
        )
        book = positions(count, rng)
        for label, frame, dated, coupon in (
            ("documented columns", book, "maturity", "coupon"),
            ("a fund's export", export(book, rng), "Maturity", "Coupon (%)"),
        ):
            path = folder / "book.csv"
            frame.to_csv(path, index=False)
            risk.read_book(path)
            bench.compare(
                f"read_book, {count:,} positions, {label}",
                lambda path=path: risk.read_book(path),
                "pandas.read_csv",
                lambda path=path, dated=dated: pd.read_csv(path, parse_dates=[dated]),
                same=lambda ours, theirs, c=coupon: ours.positions["coupon"].sum() == theirs[c].sum(),
                target=AT_MOST_THREE_TIMES,
            )
        days = pd.bdate_range(end="2026-08-21", periods=2500, name="Date")
        walks = 100 * np.exp(rng.normal(0, 0.01, (len(days), count // 100)).cumsum(axis=0))
        prices = folder / "prices.csv"
        pd.DataFrame(walks, days).add_prefix("S").to_csv(prices, float_format="%.4f")
        bench.compare(
            f"read_prices, 2,500 days x {count // 100:,} tickers",
            lambda: risk.read_prices(prices),
            "pandas.read_csv",
            lambda: pd.read_csv(prices, parse_dates=["Date"], index_col=0),
            same=np.allclose,
        )
        _limits(bench, folder)


def _limits(bench: Bench, folder: Path) -> None:
    dates = np.datetime64("1700-01-01") + np.arange(200_002)
    texts = {
        "2,000,001 positions": (risk.read_book, "notional,maturity,coupon\n" + "1000,10Y,4\n" * 2_000_001),
        "200,002 dates": (risk.read_curves, "date,10Y\n" + "".join(f"{day},4.1\n" for day in dates)),
        "1,001 tenors": (risk.read_curves, _wide([f"{n}D" for n in range(1, 1002)])),
        "20,001 assets": (risk.read_prices, _wide([f"S{n}" for n in range(20_001)])),
        "501 MB": (risk.read_curves, ""),
    }
    for label, (read, text) in texts.items():
        path = folder / "large.csv"
        path.write_text(text)
        if not text:
            os.truncate(path, 501 * 10**6)
        bench.time(f"refusing {label}", lambda read=read, path=path: refusal(read, path), memory=False)


def _wide(names: list[str]) -> str:
    return f"date,{','.join(names)}\n" + "".join(f"2024-08-{day}{',4.1' * len(names)}\n" for day in (28, 29))
