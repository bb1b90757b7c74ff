"""The measured figures of docs/portfolios.md: `python -m benchmarks.studies.portfolios DATA_FOLDER`."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import risk
from risk import portfolios


def strategies() -> dict[str, dict]:
    """Every method with its defaults, and minimum variance under each cleaning."""
    table: dict[str, dict] = {}
    for side, long_only in (("long only", True), ("long-short", False)):
        for cleaning in portfolios.CLEANINGS:
            options = {"method": "min-variance", "cleaning": cleaning, "long_only": long_only}
            table[f"min-variance, {side}, {cleaning}"] = options
    return table | {name: {} for name in portfolios.STRATEGIES if name != "min-variance"}


def stocks(folder: Path) -> None:
    returns = portfolios.asset_returns(risk.read_prices(folder / "us_large_caps_adj_close_2005_2023.csv"))
    market = risk.read_returns(folder / "french_3_factors_daily.csv")["Mkt-RF"]
    for basis in ("covariance", "correlation"):
        found = risk.principal_portfolios(returns, basis=basis)
        worst = np.abs(found.returns.corr() - np.eye(found.returns.shape[1])).max(axis=None)
        print(
            f"{basis}: largest cross-correlation {worst:.1e}; {found.above_noise.sum()} above noise; "
            f"PP1 with the market factor {found.returns['PP1'].corr(market):.3f}"
        )
    twins = portfolios.estimate_covariance(returns).correlation.loc["GOOG", "GOOGL"]
    print(f"GOOG with GOOGL, cleaned: {twins:.3f}")
    print(portfolios.walk_forward(returns, strategies()).summary().round(2).to_string())
    for cost in (0, 10):
        daily = portfolios.walk_forward(returns, "mean-reversion", rebalance=1, cost=cost)
        print(f"\nDaily trading at {cost} bp\n{daily.summary().round(2).to_string()}")


def indexes(folder: Path) -> None:
    prices = risk.read_prices(sorted((folder / "indexes_yfinance_3row").glob("*.csv")))
    returns = portfolios.asset_returns(prices)
    found = {
        "daily": returns.corr(),
        "market_structure": portfolios.market_structure(returns).correlation,
        "monthly": prices.resample("ME").last().pct_change().corr(),
    }
    table = pd.DataFrame({name: matrix["^GSPC"] for name, matrix in found.items()})
    print(f"\nCorrelation with the S&P 500\n{table.round(2).to_string()}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the real test data, which holds equities/")
    equities = parser.parse_args().folder / "equities"
    stocks(equities)
    indexes(equities)
