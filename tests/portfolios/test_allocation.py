import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import risk
from risk.portfolios import METHODS, asset_returns, efficient_frontier, estimate_covariance
from tests.portfolios.helpers import sectors_of, simulated

RETURNS = simulated(30, 600)[0] + 0.001
SECTORS = sectors_of(RETURNS)
LIMITS = {"max_weight": 0.08, "min_weight": 0.005, "sectors": SECTORS, "max_sector": {"sector 0": 0.15}}
TIGHT = {"solver_params": {"tol_gap_abs": 1e-12, "tol_gap_rel": 1e-12, "tol_feas": 1e-12}}


def skfolio_weights(method, **limits):
    from skfolio.optimization import MeanRisk, ObjectiveFunction, RiskBudgeting

    if method == "risk-parity":
        return RiskBudgeting(**limits, **TIGHT).fit(RETURNS).weights_
    aim = ObjectiveFunction.MAXIMIZE_RATIO if method == "max-sharpe" else ObjectiveFunction.MINIMIZE_RISK
    return MeanRisk(objective_function=aim, **limits, **TIGHT).fit(RETURNS).weights_


@pytest.mark.parametrize("method", ["risk-parity", "min-variance", "max-sharpe"])
def test_agrees_with_skfolio_on_the_same_covariance(method):
    ours = risk.allocate(RETURNS, method, cleaning="sample").weights
    np.testing.assert_allclose(ours, skfolio_weights(method), atol=1e-5)
    np.testing.assert_allclose(
        risk.allocate(RETURNS, method, covariance=RETURNS.cov() * 252).weights, ours, atol=1e-9
    )


@pytest.mark.parametrize("method", ["min-variance", "max-sharpe"])
def test_agrees_with_skfolio_under_limits(method):
    groups = {asset: [sector.replace(" ", "")] for asset, sector in SECTORS.items()}
    limits = {
        "min_weights": 0.005,
        "max_weights": 0.08,
        "groups": groups,
        "linear_constraints": ["sector0 <= 0.15"],
    }
    ours = risk.allocate(RETURNS, method, cleaning="sample", **LIMITS).weights
    np.testing.assert_allclose(ours, skfolio_weights(method, **limits), atol=1e-5)


def test_long_short_closed_forms():
    inverse = np.linalg.inv(estimate_covariance(RETURNS).matrix)
    safest, best = inverse.sum(axis=1), inverse @ (np.linspace(0.04, 0.12, 30) - 0.02)
    np.testing.assert_allclose(
        risk.allocate(RETURNS, "min-variance", long_only=False).weights, safest / safest.sum()
    )
    options = {"long_only": False, "expected_returns": np.linspace(0.04, 0.12, 30), "risk_free": 0.02}
    np.testing.assert_allclose(risk.allocate(RETURNS, "max-sharpe", **options).weights, best / best.sum())


def test_risk_budgets_are_met_across_very_different_volatilities():
    returns = RETURNS * np.geomspace(1e-3, 1, 30) * np.where(np.arange(30) % 5, 1, -1)
    budgets = pd.Series(np.arange(1.0, 31), RETURNS.columns)
    np.testing.assert_allclose(
        risk.allocate(returns, budgets=budgets).risk_shares, budgets / budgets.sum(), rtol=1e-8
    )


def test_risk_parity_under_limits_keeps_the_unlimited_assets_equal():
    found = risk.allocate(
        RETURNS, max_weight={"S1": 0.01, "S2": 0.0}, sectors=SECTORS, max_sector={"sector 0": 0.1}
    )
    assert found.weights[["S1", "S2"]].tolist() == pytest.approx([0.01, 0])
    assert found.by_sector().loc["sector 0", "weight (%)"] == pytest.approx(10)
    free = found.risk_shares[SECTORS != "sector 0"].drop(["S1", "S2"])
    np.testing.assert_allclose(free, free.mean(), rtol=1e-6)


@pytest.mark.parametrize("basis", ["covariance", "correlation"])
def test_principal_risk_parity_holds_equal_bets(basis):
    found = risk.allocate(RETURNS, space="principal", n_components=4, long_only=False, basis=basis)
    np.testing.assert_allclose(found.diversification().by_portfolio.iloc[:4], 0.25)
    assert found.diversification().bets == pytest.approx(4)
    long = risk.allocate(RETURNS, "principal-risk-parity", n_components=4, basis=basis)
    assert long.weights.min() >= 0
    assert long.diversification().bets > 1.5 * risk.allocate(RETURNS, basis=basis).diversification().bets


def test_principal_space_matches_cvxpy():
    found = risk.allocate(RETURNS, "min-variance", space="principal", n_components=5, max_weight=0.06)
    span, mix = np.linalg.eigh(found.covariance)[1][:, -5:], cp.Variable(5)
    limits = [cp.sum(span @ mix) == 1, span @ mix >= 0, span @ mix <= 0.06]
    cp.Problem(cp.Minimize(cp.quad_form(span @ mix, found.covariance.to_numpy())), limits).solve(
        "CLARABEL", **TIGHT["solver_params"]
    )
    np.testing.assert_allclose(found.weights, span @ mix.value, atol=1e-5)


def test_frontier_matches_pyportfolioopt():
    from pypfopt import EfficientFrontier

    frontier = efficient_frontier(RETURNS, 6, cleaning="sample", max_weight=0.2)
    assert frontier.points["expected_return"].iloc[-1] == pytest.approx(
        RETURNS.mean().nlargest(5).mean() * 252
    )
    for point in (1, 3, 4):
        target, volatility = frontier.points.loc[point, ["expected_return", "volatility"]]
        peer = EfficientFrontier(RETURNS.mean() * 252, RETURNS.cov() * 252, (0, 0.2), solver="CLARABEL")
        peer.efficient_return(float(target))
        assert volatility == pytest.approx(peer.portfolio_performance()[1], rel=1e-6)
        alone = risk.allocate(
            RETURNS, "min-variance", cleaning="sample", max_weight=0.2, target_return=target
        )
        np.testing.assert_allclose(alone.weights, frontier.weights[point], atol=1e-9)


@given(st.integers(4, 25), st.sampled_from([15, 120]), st.floats(1, 4), st.booleans(), st.integers(0, 99))
def test_limits_hold_and_minimum_variance_is_least(assets, days, slack, long_only, seed):
    returns, _ = simulated(2 * assets, days, seed)
    sectors, cap = sectors_of(returns, 2), slack / (2 * assets)
    limits = {"max_weight": cap, "sectors": sectors, "max_sector": 0.52, "long_only": long_only}
    found = {m: risk.allocate(returns, m, **limits) for m in METHODS if m != "max-sharpe"}
    for allocation in found.values():
        assert allocation.weights.sum() == pytest.approx(1, abs=1e-8)
        assert allocation.weights.between(0 if long_only else -np.inf, cap + 1e-12).all()
        assert allocation.weights.groupby(sectors).sum().max() <= 0.52 + 1e-8
        assert allocation.volatility >= found["min-variance"].volatility - 1e-8


def test_assets_that_cannot_be_held_get_no_weight_and_are_named():
    returns = RETURNS.assign(cash=0.0001)
    returns.iloc[:-5, 0] = returns.iloc[-50:, 1] = np.nan
    found = risk.allocate(returns)
    assert found.weights[found.weights == 0].index.tolist() == ["S0", "S1", "cash"]
    assert "S0 (fewer than 20 returns); cash (no variation); S1 (no recent return)" in repr(found)


@pytest.mark.parametrize(
    ("name", "tenors"), [("bonds", ["3M", "2Y", "10Y"]), ("mixed", ["UST:5Y", "EUR:10Y"])]
)
def test_stocks_and_tenors_become_a_book_worth_the_weights(name, tenors):
    _, market = risk.sample(name)
    allocation = risk.allocate(asset_returns(market, tenors=tenors), max_weight=0.3)
    book = allocation.to_book(market, 5e6)
    priced = risk.price(book, market)
    np.testing.assert_allclose(priced["value"][allocation.weights.index], allocation.weights * 5e6)
    np.testing.assert_allclose(priced["clean_price"][tenors], 100, atol=1e-6)
    assert book.positions["type"].value_counts().to_dict() == {"equity": 30, "bond": len(tenors)}


def test_the_books_history_has_the_allocations_volatility():
    _, market = risk.sample()
    returns = asset_returns(market, tenors=["2Y", "10Y", "30Y"]).iloc[-250:]
    allocation = risk.allocate(returns, cleaning="sample")
    pnl = risk.revalue(
        allocation.to_book(market), market, market.changes().iloc[-250:][market.drivers].fillna(0)
    )
    assert pnl.std() * np.sqrt(252) / 1e6 == pytest.approx(allocation.volatility, rel=0.03)


def test_a_book_needs_every_price_and_no_later_returns():
    _, market = risk.sample()
    with pytest.raises(risk.InputError, match="no price or curve for S0"):
        risk.allocate(RETURNS).to_book(market)
    with pytest.raises(risk.InputError, match="look ahead"):
        risk.allocate(market).to_book(market.at("2024-06-28"))
