"""Measures the figures that `data/profiles/credit.toml` marks as measured.

    python -m benchmarks.studies.credit_defaults FOLDER

FOLDER holds the real market data that `RISK_TEST_DATA` names. Funds' prices and swap rates are taken at other
hours than Treasury yields, and that noise swells their daily moves. So every standard deviation is the
monthly one, scaled by the square root of time, and shorter moves only lend their shape and correlations.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import risk
from risk.core.bundled import profile
from risk.market.credit import CLASSES
from risk.market.credit.funds import excess_moves, implied_spread

FUNDS = {"IG": "LQD", "HY": "HYG", "emerging": "EMB", "mortgage": "MBB", "municipal": "MUB"}
_MONTH, _YEAR = 21, 250
_SWAP_TENORS = ["2Y", "5Y", "10Y"]
_BASIS_LIFE = 5 * _YEAR  # of the typical position on a term index, in business days


def load(folder: Path) -> tuple[risk.CurveHistory, pd.DataFrame]:
    """The Treasury curve and the funds' adjusted prices."""
    curve = risk.read_curves(folder / "curves" / "ust_par_1990_2026_joined.csv")
    return curve, risk.read_prices(folder / "funds" / "bond_etf_adj_close_2002_2026.csv")


def figures(path: pd.Series, others: pd.DataFrame, *, same_hour: bool = True) -> dict[str, Any]:
    """A class's figures from the path of its spread, beside those of rates, shares and credit.

    Unless they are quoted at about the `same_hour`, correlations are those of monthly moves.
    """
    monthly = path.diff(_MONTH).std()
    deviation = [monthly * np.sqrt(days / _MONTH) for days in (1, 10, _MONTH)]
    shapes = [path.diff(days) * size / path.diff(days).std() for days, size in zip((1, 10), deviation)]  # noqa: B905
    found = {
        "deviation": [round(size, 2) for size in deviation],
        "down": [round(moves.quantile(0.01), 1) for moves in shapes],
        "up": [round(moves.quantile(0.99), 1) for moves in shapes],
    }
    for name, other in others.reindex(path.index).items():
        spans = (1, 10) if same_hour else (_MONTH, _MONTH)
        found[name] = [round(path.diff(days).corr(other.diff(days)), 2) for days in spans]
    return found | {"stressed": stressed(path)}


def stressed(path: pd.Series) -> float:
    """The size of ten-day moves in their worst twelve months, over that in the whole history."""
    squares = path.diff(10) ** 2
    return round(np.sqrt(squares.rolling(_YEAR).mean().max() / squares.mean()), 1)


def worst_year(path: pd.Series) -> dict[str, list[float]]:
    """The 1st and 99th percentiles of one-day and ten-day moves, each in the year when it was furthest."""
    years = [path.diff(days).rolling(_YEAR) for days in (1, 10)]
    return {
        "stressed_down": [round(year.quantile(0.01).min(), 1) for year in years],
        "stressed_up": [round(year.quantile(0.99).max(), 1) for year in years],
    }


def measure(folder: Path) -> dict[str, dict[str, Any]]:
    """The measured figures, by the table of the profile that they go in."""
    curve, prices = load(folder)
    yields, funds = 100 * curve.yields, profile("credit")["funds"]
    found: dict[str, dict[str, Any]] = {"fund_carry": {}}
    levels = {}
    for name, ticker in FUNDS.items():
        moves = excess_moves(ticker, prices[ticker], curve.yields)
        # The true carry leaves the spread with no trend, and it stands at its usual level on the median day.
        drift = moves.sum() / ((moves.index[-1] - moves.index[0]).days / 365) * funds[ticker]["duration"]
        found["fund_carry"][name] = round(profile("credit")["fund_carry"][name] - drift, -1)
        path = (moves - moves.mean()).cumsum()
        levels[name] = path - path.median() + CLASSES[name].level
    paths = {
        name: 100 * np.log(level.clip(lower=CLASSES[name].floor)) if CLASSES[name].proportional else level
        for name, level in levels.items()
    }
    others = pd.DataFrame(
        {"with_rates": yields["10Y"], "with_shares": np.log(prices["SPY"]), "with_credit": paths["IG"]}
    )
    for name, path in paths.items():
        own = {"stressed": stressed(path)} if name in ("IG", "HY") else figures(path, others)
        # Single days matter here, so this is the path from which the fund's noise has been taken.
        implied = implied_spread(excess_moves(FUNDS[name], prices[FUNDS[name]], curve.yields), CLASSES[name])
        found[f"classes.{name}"] = own | worst_year(
            100 * np.log(implied) if CLASSES[name].proportional else implied
        )

    # The H.15 file has swap rates from 1 to 30 years, and then deposits of 1, 3 and 6 months.
    names = ["date", "1Y", "2Y", "3Y", "4Y", "5Y", "7Y", "10Y", "30Y", "1M", "3M", "6M"]
    file = folder / "curves" / "fed_h15_usd_swaps_2000_2011.csv"
    libor = pd.read_csv(file, skiprows=6, names=names, index_col=0, parse_dates=True, na_values=["ND", "NC"])
    over_treasuries = 100 * libor - yields
    swap_spread = over_treasuries[_SWAP_TENORS].dropna().mean(axis=1)
    found["classes.swap"] = figures(swap_spread, others, same_hour=False)
    found["classes.basis"] = figures(_over_its_life(over_treasuries["3M"].dropna()), others, same_hour=False)

    # In the months when high yield as a whole stood past the threshold, it moved as distressed bonds do.
    high_yield, rules = levels["HY"], profile("credit")["distressed"]
    moves = high_yield.diff(_MONTH)[high_yield.shift(_MONTH) > rules["spread"]] * funds["HYG"]["duration"]
    cap = np.sqrt((moves**2).mean()) / (CLASSES["HY"].deviation[2] / 100)
    found["distressed"] = {"duration_times_spread": round(cap, -2)}

    macro = pd.read_csv(folder / "macro" / "fred_md_2023-09.csv", skiprows=[1], index_col=0, parse_dates=True)
    moodys = 100 * macro.loc["1997":, ["AAA", "BAA"]].sub(macro.loc["1997":, "GS10"], axis=0)
    found["codes"] = {f"{rating}10Y": round(level) for rating, level in moodys.median().items()}
    return found


def _over_its_life(spot: pd.Series) -> pd.Series:
    """A spot basis as its expected mean over a position's life, if it reverts at its month-to-month rate."""
    speed = -np.log(spot.autocorr(_MONTH)) / _MONTH * _BASIS_LIFE
    return spot * -np.expm1(-speed) / speed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    for table, entries in measure(parser.parse_args().folder).items():
        print(f"\n[{table}]")
        for key, value in entries.items():
            print(f"{key} = {np.array(value).tolist()}")


if __name__ == "__main__":
    main()
