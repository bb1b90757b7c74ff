"""Credit drivers in every forecast, against the figures measured on the ICE BofA indexes."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import risk
from benchmarks.studies import credit as credit_study
from benchmarks.studies.credit_defaults import load
from risk.config.var import METHODS
from risk.factors import forecast_covariance
from risk.factors.covariance import Forecast
from risk.var import simulated_scenarios, stressed_var
from tests.var.helpers import bond, book_of, curve_moves, market_of, stock_prices, yields_from

YIELDS = yields_from(curve_moves(1500))
MARKET = market_of(YIELDS)
# The 1st and 99th percentiles of log changes, in percent, by rating and horizon.
PERCENTILES = {
    ("A", 1): (-3.2, 4.0),
    ("A", 10): (-13.9, 20.8),
    ("B", 1): (-4.3, 5.2),
    ("B", 10): (-15.0, 20.7),
}
SPREADS = {"A": 90.0, "B": 380.0}


@cache
def hedged(rating="A", sign=1, issuers=100, spread=None):
    """Five-year zeros of many issuers, against a government's of the same value."""
    spread = spread or SPREADS[rating]
    terms = {"coupon": 0.0, "spread": spread, "rating": rating}
    bonds = [bond("5Y", sign * 1e8 / issuers, issuer=f"Firm {n}", **terms) for n in range(issuers)]
    return book_of(*bonds, bond("5Y", -sign * 1e8 * np.exp(-5e-4 * spread), coupon=0.0))


@cache
def loss_when_spreads_move(rating, percent, sign=1):
    moved = SPREADS[rating] * np.exp(percent / 100)
    before, after = (
        risk.price(hedged(rating, sign, 1, spread), MARKET)["value"].iloc[0]
        for spread in (SPREADS[rating], moved)
    )
    return before - after


def history(level, volatility=1.45, days=750, seed=3):
    path = np.random.default_rng(seed).normal(0, volatility / 100, days).cumsum()
    return pd.Series(level * np.exp(path - path[-1]), YIELDS.index[-days:])


def correlations(covariance):
    sizes = np.sqrt(np.diag(covariance))
    return covariance / np.outer(sizes, sizes)


@pytest.mark.parametrize("method", ["monte-carlo", "through-the-cycle", "historical", "filtered-historical"])
@pytest.mark.parametrize(("rating", "horizon"), PERCENTILES)
def test_a_hedged_book_loses_what_the_measured_percentiles_imply(rating, horizon, method):
    for sign, percent in zip((-1, 1), PERCENTILES[rating, horizon], strict=True):
        found = risk.value_at_risk(hedged(rating, sign), MARKET, horizon=horizon, method=method, paths=4096)
        # A historical figure rests on five scenarios, in which issuers' own moves fall by chance.
        within = 0.25 if "historical" in method else 0.08
        assert found.var == pytest.approx(loss_when_spreads_move(rating, percent, sign), rel=within)


@pytest.mark.parametrize("method", METHODS)
def test_one_issuer_against_another_has_their_own_moves(method):
    terms = {"coupon": 0.0, "spread": 100.0, "rating": "A", "sector": "energy"}
    book = book_of(bond("5Y", 1e8, issuer="One", **terms), bond("5Y", -1e8, issuer="Two", **terms))
    result = risk.value_at_risk(book, MARKET, method=method, paths=4096)
    cs01 = 5e-4 * risk.price(book, MARKET)["value"].iloc[0]
    assert 2.2 < result.var / (cs01 * 1.45 * np.sqrt(2)) < 2.7  # between a normal's quantile and a t's
    assert result.by_factor["issuer"] == pytest.approx(result.var, rel=0.02)


@pytest.mark.parametrize(
    ("horizon", "sizes", "between"),
    [
        (1, [1.45, 1.76], [-0.24, -0.52, -0.26, -0.41, 0.59]),
        (10, [6.5, 7.1], [-0.27, -0.39, -0.54, -0.64, 0.79]),
    ],
)
def test_defaults_have_the_measured_sizes_and_correlations(horizon, sizes, between):
    rates = YIELDS["10Y"].diff().fillna(0) / 0.05
    shares = 0.3 * rates + 0.95 * np.random.default_rng(5).normal(size=len(rates))
    market = market_of(YIELDS, (100 * np.exp(shares.cumsum() / 100)).to_frame("SPY"))
    drivers = ["10Y", "equity:SPY", "dispersion:IG", "dispersion:HY"]
    covariance = forecast_covariance(market, drivers, horizon, model=risk.factors.forecast.THROUGH_THE_CYCLE)
    assert np.sqrt(np.diag(covariance))[2:] == pytest.approx(sizes)
    assert correlations(covariance.to_numpy())[[0, 0, 1, 1, 2], [2, 3, 2, 3, 3]] == pytest.approx(
        between, abs=0.04
    )


def test_any_mix_of_drivers_has_a_valid_covariance():
    spreads = pd.DataFrame({"BBB": history(150), "A": history(90, seed=4), "Acme": history(200, seed=5)})
    market = market_of(YIELDS, stock_prices(YIELDS.index), spreads=spreads)
    pool = [*market.drivers, "spread:HY", "dispersion:BBB", "dispersion:EUR HY", "spread:municipal"]
    pool += ["spread:GBP IG", "spread:agency", "issuer:own", "basis:USD swap", "basis:EURIBOR 6M"]
    random = np.random.default_rng(0)
    for _ in range(20):
        drivers = list(random.choice(pool, 9, replace=False))
        covariance = forecast_covariance(market, drivers, int(random.integers(1, 300))).to_numpy()
        assert np.linalg.eigvalsh(correlations(covariance)).min() > -1e-9


def test_a_history_moves_in_proportion_to_its_level():
    spreads = history(400, 1.0) * np.geomspace(0.2, 1, 750)
    market = market_of(YIELDS, spreads=spreads.to_frame("BAMLC0A0CM"))
    moves = simulated_scenarios(hedged(), market, method="historical")
    relative = spreads.pct_change().iloc[-500:].to_numpy()
    np.testing.assert_allclose(moves["spread:BAMLC0A0CM"], 400 * relative)
    np.testing.assert_allclose(moves["dispersion:BAMLC0A0CM"], 100 * relative)


def test_a_class_without_a_history_leans_on_one_that_has_it():
    sizes = []
    for volatility in (1.45, 4.35):
        market = market_of(YIELDS, spreads=history(100, volatility).to_frame("IG"))
        covariance = forecast_covariance(market, ["dispersion:HY", "dispersion:IG"]).to_numpy()
        assert correlations(covariance)[0, 1] == pytest.approx(0.59)
        sizes.append(np.sqrt(covariance[0, 0]))
    assert 1.5 < sizes[1] / sizes[0] < 3
    assert "tied to IG: HY credit spread" in " ".join(
        risk.value_at_risk(hedged("B"), market).provenance.notes
    )


def test_three_years_of_spreads_keep_their_trend_and_their_tie_to_rates():
    rates = 100 * YIELDS["10Y"].diff().iloc[-400:]
    trending = pd.Series(np.random.default_rng(1).normal(size=400), rates.index).ewm(alpha=0.4).mean()
    spreads = (100 * np.exp((2 * trending - 0.1 * rates).cumsum() / 100)).to_frame("IG")
    drivers, model = ["dispersion:IG", "10Y"], risk.factors.forecast.THROUGH_THE_CYCLE
    for horizon in (1, 10):
        long, short = (
            forecast_covariance(market_of(yields, spreads=spreads), drivers, horizon, model=model).to_numpy()
            for yields in (YIELDS, YIELDS.iloc[-400:])
        )
        assert np.sqrt(long[0, 0] / short[0, 0]) == pytest.approx(1, abs=0.12)
        assert correlations(long)[0, 1] == pytest.approx(correlations(short)[0, 1], abs=0.05)


def test_a_forecast_from_before_a_history_starts_takes_the_defaults():
    market = market_of(YIELDS, spreads=history(90, 4.0, days=100).to_frame("IG"))
    forecast = Forecast.of(market, ["10Y", "spread:IG", "dispersion:IG"])
    earlier = forecast.as_known_on(market, market.at(YIELDS.index[-200]))
    assert earlier.volatility[1:] == pytest.approx([0.9 * 1.45, 1.45])


def test_a_few_days_of_spreads_give_a_level_and_default_moves():
    market = market_of(YIELDS, spreads=history(90, days=5).to_frame("IG"))
    found, expected = (risk.value_at_risk(hedged(), each, paths=4096).var for each in (market, MARKET))
    assert found == pytest.approx(expected, rel=0.01)


def test_a_swap_curve_beside_a_governments_is_the_history_of_the_swap_spread():
    gap = 0.03 * np.random.default_rng(2).normal(size=(len(YIELDS), 1)).cumsum(axis=0)
    curves = {"UST": risk.CurveHistory(YIELDS), "SOFR": risk.CurveHistory(YIELDS + gap, quote="swap")}
    market = risk.Market(curves)
    rates = forecast_covariance(market, ["SOFR:10Y", "UST:10Y"]).to_numpy()
    assert forecast_covariance(market, ["basis:USD swap"]).iloc[0, 0] == pytest.approx(
        [1, -1] @ rates @ [1, -1]
    )


def test_a_backtest_holds_what_can_be_observed_and_names_the_rest():
    spreads = history(120)
    market, book = market_of(YIELDS, spreads=spreads.to_frame("IG")), hedged(issuers=1)
    result = risk.backtest(book, market, start=YIELDS.index[-8], method="parametric")
    losses = [loss_when_spreads_move("A", 100 * move) for move in np.log(spreads).diff().iloc[-8:]]
    assert -result.days["pnl"].to_numpy() == pytest.approx(losses, rel=0.02, abs=300)
    # With the issuer's own move, which the P&L cannot hold, VaR would be half as large again.
    assert result.days["var"].mean() == pytest.approx(loss_when_spreads_move("A", 2.33 * 1.45), rel=0.2)
    assert any("Not tested" in note and "issuers' own moves" in note for note in result.provenance.notes)
    blind = risk.backtest(book, MARKET, start=YIELDS.index[-5], method="parametric")
    assert blind.days["var"].max() < 0.02 * result.days["var"].min()


def test_explain_moves_a_bond_in_proportion_to_its_class():
    spreads = history(200)
    market, start = market_of(YIELDS, spreads=spreads.to_frame("IG")), YIELDS.index[-8]
    result = risk.explain_pnl(hedged(issuers=1), market, start)
    expected = loss_when_spreads_move("A", 100 * np.log(spreads[start] / 200))
    assert result.by_factor["spread"] == pytest.approx(expected, rel=0.03)


def test_a_stress_period_before_the_spreads_start_has_stressed_defaults():
    calm = market_of(YIELDS, spreads=history(90, 0.5).to_frame("IG"))
    for market in (MARKET, calm):
        result = stressed_var(hedged(), market)
        assert result.var == pytest.approx(loss_when_spreads_move("A", 14.8), rel=0.15)
        assert result.es == pytest.approx(result.search["es"].max())


def test_stressed_defaults_are_as_bad_as_the_real_funds_worst_year(real_data):
    curve, prices = load(real_data)
    markets = [risk.Market(curve, prices=each, as_of="2026-06-30") for each in (None, prices[["LQD", "HYG"]])]
    for rating in SPREADS:
        on_defaults, on_funds = (
            stressed_var(hedged(rating), market, horizon=10, end="2020-12-31") for market in markets
        )
        assert "bond funds" in str(on_funds)
        assert on_defaults.var == pytest.approx(on_funds.var, rel=0.2)


def test_a_history_that_ends_too_early_to_serve_is_named():
    ended = history(90).iloc[:-15]
    notes = risk.value_at_risk(hedged(), market_of(YIELDS, spreads=ended.to_frame("IG")), paths=4096)
    assert f"quotes end by {ended.index[-1]:%Y-%m-%d}: IG." in str(notes)


def test_no_spread_falls_below_zero_over_years():
    assert simulated_scenarios(hedged(), MARKET, 1000, paths=2048)["dispersion:IG"].min() > -100


def test_credit_covers_real_funds_weeks_that_rates_alone_do_not(real_data):
    var, returns = credit_study.study(real_data, ["HYG"], "2015-09", "2016-01")
    breaches = (credit_study.breaches(var, returns).loc["HYG"] * len(returns) / 100).round()
    assert breaches["rates only"] >= 3
    assert breaches[["defaults", "ETF"]].max() <= 1
