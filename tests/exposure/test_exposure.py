import numpy as np
import pandas as pd
import pytest

import risk
from benchmarks import inputs


@pytest.fixture(scope="module")
def mixed():
    return risk.sample("mixed")


def one(**row):
    return risk.Book(pd.DataFrame([{"notional": 1e6, **row}]))


def test_sensitivities_match_bump_and_reprice(mixed):
    book, market = mixed
    result = risk.sensitivities(book, market)
    drivers = result.delta.index
    bumps = pd.DataFrame(np.eye(len(drivers)) / 100, drivers, drivers)
    bumped = 50 * (risk.revalue(book, market, bumps) - risk.revalue(book, market, -bumps))
    assert list(result.delta) == pytest.approx(list(bumped), rel=1e-6, abs=1e-3)
    totals, tenors = result.positions.sum(), result.key_rate.columns
    assert list(result.key_rate.sum()) == pytest.approx(list(-bumped[tenors]), rel=1e-6, abs=1e-3)
    assert totals["cs01"] == pytest.approx(-bumped.filter(like="spread:").sum())
    assert totals["vega"] == pytest.approx(bumped.filter(like="vol:").sum())
    parallel = risk.revalue(book, market, pd.DataFrame(dict.fromkeys(tenors, (1, -1))))
    assert totals["gamma"] == pytest.approx(parallel.sum(), rel=1e-3)
    rates = drivers.isin(tenors)
    assert result.pricer.gamma()[np.ix_(rates, rates)].sum() == pytest.approx(parallel.sum(), rel=1e-3)


def test_key_rates_sum_to_dv01_and_groups_to_the_book(mixed):
    result = risk.sensitivities(*mixed)
    assert list(result.key_rate.sum(axis=1)) == pytest.approx(
        list(risk.price(*mixed)["dv01"]), rel=1e-7, abs=1e-6
    )
    for tag in ("desk", "curve", "currency"):
        assert list(result.by(tag).sum()) == pytest.approx(list(result.positions.sum()))
    assert result.partial_durations.sum() == pytest.approx(
        result.dv01 * 1e4 / result.positions["value"].sum()
    )


def test_factor_exposure_is_the_pnl_of_one_bp_of_score():
    book, market = risk.sample()
    loadings = risk.factors.factor_basis(market).loadings.T / 100
    bumped = 50 * (risk.revalue(book, market, loadings) - risk.revalue(book, market, -loadings))
    assert list(risk.sensitivities(book, market).factor.sum()) == pytest.approx(list(bumped))


def test_carry_and_roll_of_a_zero_coupon_bond_in_closed_form():
    yields = pd.DataFrame({"1Y": 3.0, "5Y": 4.0}, pd.to_datetime(["2025-03-03"]))
    market = risk.Market(risk.CurveHistory(yields, quote="zero"))
    ours = risk.sensitivities(one(maturity="5Y", coupon=0), market, horizon=10).positions.iloc[0]
    days, forward = 1826, (0.04 * 1826 - 0.03 * 365) / (1826 - 365)
    assert ours["carry"] == pytest.approx(ours["value"] * np.expm1(0.04 * 14 / 365))
    rolled = 1e6 * np.exp(-(0.04 * days - forward * 14) / 365)
    assert ours["carry"] + ours["roll"] == pytest.approx(rolled - ours["value"])


def test_the_ladder_holds_each_coupon_and_the_principal():
    result = risk.sensitivities(
        one(maturity="2028-05-15", coupon=5, spread=90), risk.Market(inputs.history(1))
    )
    assert list(result.cash_flows.index.strftime("%Y-%m-%d")) == [
        "2026-11-15",
        "2027-05-15",
        "2027-11-15",
        "2028-05-15",
    ]
    assert list(result.ladder()["USD"]) == pytest.approx([25e3, 50e3, 1025e3])


def test_risk_beyond_the_curve_is_measured():
    market = risk.Market(inputs.history(1))
    result = risk.sensitivities(one(maturity="50Y", coupon=0) + one(maturity="10Y"), market)
    assert result.dv01_beyond_last_pillar == pytest.approx(result.positions["dv01"].iloc[0])


def test_explain_sums_to_the_change_in_value_plus_what_was_paid():
    curves = inputs.history(1)
    prices = inputs.prices(1, 1)
    market = risk.Market(curves, prices, fixings=inputs.fixings(curves))
    rows = [
        {"type": "bond", "notional": 1e6, "coupon": 5, "maturity": "2036-05-15"},
        {"type": "bill", "notional": 1e6, "maturity": "2026-06-01"},
        {"type": "swap", "notional": 1e6, "coupon": 4, "start": "2025-11-03", "maturity": "2032-11-03"},
        {
            "type": "swaption",
            "notional": 1e6,
            "coupon": 4,
            "expiry": "2027-06-01",
            "maturity": "2032-06-03",
            "side": "pay",
            "vol": 90,
        },
        {"type": "equity", "quantity": 100, "ticker": "S0000"},
    ]
    book = risk.Book(pd.DataFrame(rows))
    result = risk.explain_pnl(book, market, "2026-03-02")
    change = risk.price(book, market)["value"] - risk.price(book, market.at("2026-03-02"))["value"]
    assert list(result.by_position.sum(axis=1)) == pytest.approx(
        list(change + np.array([25e3, 1e6, 0, 0, 0])), abs=1e-6
    )
    assert result.by_factor["equity"] == pytest.approx(change.iloc[-1])
    assert result.summary().iloc[-1, 0] == pytest.approx(result.pnl)


def test_explain_of_a_future_is_its_variation_margin():
    market = risk.Market(inputs.history(1))
    book = one(type="future", ticker="ZN", quantity=7, expiry="2026-12-31", basket="4 2033-08-15")
    prices = [risk.price(book, market.at(day))["clean_price"].iloc[0] for day in ("2026-06-01", None)]
    assert risk.explain_pnl(book, market, "2026-06-01").pnl == pytest.approx(7000 * (prices[1] - prices[0]))


def test_explain_on_the_mixed_book_has_every_cause(mixed):
    result = risk.explain_pnl(*mixed, "2026-11-02")
    causes = [
        "carry",
        "roll",
        "shift",
        "twist",
        "curvature",
        "residual",
        "convexity",
        "equity",
        "fx",
        "spread",
        "volatility",
    ]
    assert list(result.by_factor.index) == causes
    assert result.by_factor.abs().min() > 0
    assert result.by("desk").sum(axis=None) == pytest.approx(result.pnl)


def test_the_end_of_the_30_year_quote_is_not_a_loss(treasury):
    market = risk.Market(treasury, as_of="2002-02-19")
    result = risk.explain_pnl(one(maturity="2031-02-15", coupon=5.375), market)
    assert abs(result.pnl) < 5e3  # extrapolating on one date only would cost six points


def test_charts_draw(mixed):
    result = risk.sensitivities(*mixed)
    assert len(result.plot().data) == 4
    assert {trace.name for trace in result.plot_ladder().data} == {"USD", "EUR"}
    assert risk.explain_pnl(*mixed).plot().data[0].y[-1] == "Total"


def test_a_book_without_rates_has_no_key_rates():
    market = risk.Market(inputs.history(1), inputs.prices(1, 1))
    result = risk.sensitivities(one(type="equity", ticker="S0000", quantity=10) + one(type="cash"), market)
    assert result.key_rate.shape == result.factor_sd.shape == (2, 0)
    assert result.summary().loc["Equity (per +1%)"].item() == pytest.approx(market.prices.iloc[-1, 0] / 10)
    assert result.ladder().empty
    assert not result.plot().data
