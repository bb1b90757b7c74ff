import numpy as np
import pandas as pd
import pytest

import risk
from risk.ingest import read_sectors
from risk.portfolios import asset_returns, estimate_covariance, market_structure
from tests.portfolios.helpers import large_caps, sectors_of, simulated


def test_planted_sectors_are_found_and_arbitrary_ones_are_not():
    rng = np.random.default_rng(0)
    moves = rng.normal(size=(800, 1)) + np.repeat(rng.normal(size=(800, 3)), 12, axis=1)
    returns = pd.DataFrame(moves + rng.normal(size=(800, 36))) / 100
    planted = pd.Series(np.repeat(["a", "b", "c"], 12))
    found = market_structure(returns, planted)
    assert (pd.crosstab(found.clusters, planted).max() == 12).all()
    assert found.clusters.nunique() == 3
    assert (found.p_values[["PC2", "PC3"]].min(axis=1) < 1e-6).all()
    assert (market_structure(returns, sectors_of(returns)).p_values > 0.05).all(axis=None)
    assert market_structure(returns).p_values.empty


def test_a_market_that_closes_earlier_keeps_its_true_correlation():
    rng = np.random.default_rng(0)
    halves = rng.normal(0, 0.007, 8001)
    own = rng.normal(0, 0.007 * np.sqrt(2 / 3), (4000, 3))  # makes every true correlation 0.75
    early, late = halves[:-1].reshape(-1, 2).sum(axis=1), halves[1:].reshape(-1, 2).sum(axis=1)
    returns = pd.DataFrame(np.column_stack([early, late, late]) + own, pd.bdate_range("2008", periods=4000))
    assert returns.corr().loc[0, 1] < 0.4
    for found in (market_structure(returns), estimate_covariance(returns)):
        assert found.correlation.loc[0, 1] == pytest.approx(0.75, abs=0.06)
        assert "other hours" in repr(found)
    np.testing.assert_allclose(found.volatility, returns.std() * np.sqrt(252), rtol=0.06)
    assert market_structure(returns, horizon=1).correlation.loc[0, 1] == pytest.approx(
        returns.corr().loc[0, 1]
    )


def test_synchronous_returns_stay_daily():
    assert {estimate_covariance(simulated(30, 252, seed)[0]).horizon for seed in range(40)} == {1}


def test_tokyo_is_correlated_with_new_york(real_data):
    prices = risk.read_prices(sorted((real_data / "equities" / "indexes_yfinance_3row").glob("*.csv")))
    found = market_structure(asset_returns(prices))
    monthly = prices.resample("ME").last().pct_change().corr()
    assert asset_returns(prices).corr().loc["^N225", "^GSPC"] < 0.2
    assert found.correlation.loc["^N225", "^GSPC"] == pytest.approx(monthly.loc["^N225", "^GSPC"], abs=0.06)
    assert market_structure(asset_returns(prices).iloc[-252:]).horizon == 5
    assert found.clusters["^FCHI"] == found.clusters["^GDAXI"] != found.clusters["^HSI"]


def test_real_sectors_stand_apart(real_data):
    sectors = read_sectors(real_data / "equities" / "sp500_constituents_sectors_2026.csv")
    found = market_structure(large_caps(real_data), {**sectors, "MMC": "Financials"}, 4)
    assert (
        found.p_values.loc[["Consumer Staples", "Information Technology", "Financials"]].min(axis=1) < 1e-3
    ).all()
    assert found.clusters["JPM"] == found.clusters["BAC"] != found.clusters["KO"] == found.clusters["PEP"]
