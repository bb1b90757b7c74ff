from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import risk
from risk.portfolios import STRATEGIES, walk_forward
from tests.portfolios.helpers import large_caps, simulated


@pytest.mark.parametrize("lag", [0, 2])
def test_matches_a_ledger_of_shares_and_cash(lag):
    returns, _ = simulated(3, 100)
    prices, target = (1 + returns).cumprod().to_numpy(), np.array([0.7, 0.4, -0.3])
    shares, cash, values = np.zeros(3), 1.0, []
    for day in range(29 + lag, 99):
        if (day - 29 - lag) % 10 == 0:
            worth = shares @ prices[day] + cash
            worth -= 0.0025 * np.abs(target * worth - shares * prices[day]).sum()
            shares, cash = target * worth / prices[day], 0.2 * worth
        cash *= 1 + 0.03 / 252
        values.append(shares @ prices[day + 1] + cash)
    options = {"window": 30, "rebalance": 10, "cost": 25, "lag": lag, "risk_free": 0.03}
    found = walk_forward(returns, {"fixed": lambda past: target}, **options)
    np.testing.assert_allclose(found.wealth["fixed"], values)
    row, path = found.summary().loc["fixed"], np.array([1, *values])
    daily = path[1:] / path[:-1] - 1
    assert row["return (%)"] == pytest.approx(100 * (values[-1] ** (252 / len(values)) - 1))
    assert row["Sharpe ratio"] == pytest.approx(
        (daily.mean() * 252 - 0.03) / daily.std(ddof=1) / np.sqrt(252)
    )
    assert row["worst drawdown (%)"] == pytest.approx(100 * (1 - path / np.maximum.accumulate(path)).max())
    assert found.turnover["fixed"].iloc[0] == pytest.approx(1.4)


def test_changing_the_future_changes_no_earlier_decision():
    returns, _ = simulated(12, 300)
    returns.iloc[:130, 0] = np.nan
    other = returns.copy()
    other.iloc[200:] = simulated(12, 100, seed=9)[0].to_numpy()
    other.iloc[200:, 1] = np.nan
    first, second = (walk_forward(table, STRATEGIES, window=100, rebalance=20) for table in (returns, other))
    last = returns.index[199]
    pd.testing.assert_frame_equal(first.returns[:last], second.returns[:last])
    for name in STRATEGIES:
        pd.testing.assert_frame_equal(first.weights[name][:last], second.weights[name][:last])
        assert not first.weights[name].equals(second.weights[name])
    assert first.weights["equal-weight"]["S0"].iloc[[0, -1]].tolist() == pytest.approx([0, 1 / 12])
    assert "without a return" in repr(second)


def test_each_decision_is_a_fresh_allocation_and_the_benchmark_has_no_limits():
    returns, _ = simulated(8, 400)
    steps = []
    with ThreadPoolExecutor(2) as pool:
        options = {"executor": pool, "progress": lambda *step: steps.append(step)}
        found = walk_forward(returns, "min-variance", max_weight={"S0": 0.05}, **options)
    day = found.turnover.index[3]
    fresh = risk.allocate(returns[:day].iloc[-252:], "min-variance", max_weight={"S0": 0.05})
    np.testing.assert_allclose(found.weights["min-variance"].loc[day], fresh.weights, atol=1e-12)
    np.testing.assert_allclose(found.weights["equal-weight"], 1 / 8)
    assert steps[-1] == (2, 2)


def test_ruin_ends_a_strategy():
    returns, _ = simulated(3, 100)
    returns.iloc[50, 0] = -0.6
    found = walk_forward(returns, {"levered": lambda past: {"S0": 3.0}}, window=30)
    assert found.summary().loc["levered", ["return (%)", "worst drawdown (%)"]].tolist() == [-100, 100]
    assert "lost everything" in repr(found)


def test_cleaning_lowers_out_of_sample_volatility_on_real_stocks(real_data):
    strategies = {
        (cleaning, long_only): {"method": "min-variance", "cleaning": cleaning, "long_only": long_only}
        for cleaning in ("shrinkage", "sample")
        for long_only in (True, False)
    }
    found = walk_forward(large_caps(real_data), dict(zip("abcd", strategies.values(), strict=True)), cost=0)
    cleaned, cleaned_short, sample, sample_short, equal = found.volatility
    assert cleaned < sample < equal
    assert cleaned_short < min(sample_short, equal)


def twins():
    """S1 always returns twice what S0 does, so its missing returns have one right stand-in."""
    returns, _ = simulated(3, 160)
    return returns.assign(S1=2 * returns["S0"])


def holding_s1(returns):
    return walk_forward(returns, {"S1": lambda past: {"S1": 1.0}}, window=100, rebalance=20, cost=0)


def test_a_missing_return_takes_what_similar_assets_explain():
    whole, gappy = twins(), twins()
    gappy.iloc[125:135, 1] = np.nan
    np.testing.assert_allclose(holding_s1(gappy).returns["S1"], whole["S1"].iloc[100:], atol=1e-12)


@pytest.mark.parametrize("row", [110, 119])  # within a holding period, and on its last day
def test_a_holiday_is_bridged_so_that_wealth_ends_at_the_next_quote(row):
    whole, closed = twins(), twins()
    closed.iloc[row : row + 2, 1] = [np.nan, (1 + whole["S1"].iloc[row : row + 2]).prod() - 1]
    found = holding_s1(closed).wealth["S1"]
    np.testing.assert_allclose(found, (1 + whole["S1"].iloc[100:]).cumprod(), rtol=1e-9)


@pytest.mark.parametrize(("rebalance", "lag"), [(1, 0), (1, 3), (2, 1), (7, 0)])
def test_each_window_ends_lag_rows_before_its_trade_however_the_work_is_cut(rebalance, lag):
    returns, _ = simulated(2, 80)
    latest = {"latest": lambda past: {"S0": past["S0"].iloc[-1], "S1": past["S1"].iloc[0]}}
    weights = walk_forward(returns, latest, window=30, rebalance=rebalance, lag=lag).weights["latest"]
    assert list(weights.index) == list(returns.index[29 + lag : -1 : rebalance])
    np.testing.assert_allclose(weights["S0"], returns["S0"].shift(lag)[weights.index])
    np.testing.assert_allclose(weights["S1"], returns["S1"].shift(lag + 29)[weights.index])


@pytest.mark.parametrize(
    ("strategies", "cause"),
    [
        ([lambda returns: [1, 0], lambda returns: [0, 1]], "Two strategies are called <lambda>"),
        ({"own": {"method": holding_s1, "max_weight": 0.3}}, "max_weight has no effect"),
    ],
)
def test_no_strategy_or_option_is_dropped(strategies, cause):
    with pytest.raises(risk.InputError, match=cause):
        walk_forward(twins(), strategies)
