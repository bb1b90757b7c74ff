"""Pools against published examples, closed forms, QuantLib and the market's own history."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest
import QuantLib as ql

import risk
from benchmarks import inputs, pool_inputs
from benchmarks.studies import mortgage_data as facts
from risk.core.bundled import profile
from risk.pricing import pricer_for
from risk.pricing.engines.mortgages import cohorts
from risk.pricing.engines.mortgages.rates import MortgageRate, Paths

HISTORY = inputs.history(3, days=700)
MARKET = risk.Market(HISTORY)
POOL = {"type": "mbs", "agency": "UMBS", "notional": 100.0, "coupon": 5.5, "maturity": "2054-08-01"}


def book(*rows, **options):
    return risk.Book(pd.DataFrame([POOL | row for row in rows or [{}]]), **options)


def ladder(held, market):
    return pricer_for(held, market).cash_flows()["USD"]


def weekly(rate):
    return pd.DataFrame({"MORTGAGE30US": rate}, pd.date_range(end="2026-08-20", periods=200, freq="7D"))


def test_sifmas_example():
    # SIFMA, Standard Formulas for the Analysis of Mortgage-Backed Securities (1999): Ginnie Mae I at 150 PSA.
    row = {"agency": "Ginnie I", "coupon": 9, "wac": 9.5, "maturity": "30Y", "psa": 150, "price": 100}
    held, market = book(row), MARKET.at("2026-07-01")
    flows, found = ladder(held, market), risk.price(held, market).iloc[0]
    assert (len(flows), flows.index[0]) == (360, pd.Timestamp("2026-08-15"))
    assert flows.iloc[[0, 1, 2, 359]].tolist() == pytest.approx([0.8242, 0.8491, 0.8738, 0.0562], abs=5e-5)
    measures = found[["ytm", "average_life", "duration"]].tolist()
    assert measures == pytest.approx([9.10675, 9.77844, 5.48186], abs=5e-6)
    assert found["convexity"] == pytest.approx(54.4326, abs=5e-5)


@pytest.mark.parametrize(
    ("psa", "principal"),
    [(90, [508_169.52, 1_174_160.00, 1_458_719.34]), (300, [1_075_931.20, 3_224_472.44, 1_510_072.17])],
)
def test_fabozzis_example(psa, principal):
    # Fabozzi's $400m pass-through with 357 months left, in months 1, 12 and 101.
    row = {"notional": 4e8, "coupon": 7.5, "wac": 8.125, "maturity": "357M", "psa": psa}
    balance, repaid = 4e8, []
    for payment in ladder(book(row), MARKET):
        repaid.append(payment - balance * 7.5 / 1200)
        balance -= repaid[-1]
    assert np.take(repaid, [0, 11, 100]) == pytest.approx(principal, abs=0.0051)
    assert balance == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize(
    ("agency", "day"),
    [("Fannie Mae", 25), ("FHLMC", 25), ("Freddie Gold", 15), ("GNMA I", 15), ("Ginnie", 20)],
)
def test_each_programme_pays_with_its_delay(agency, day):
    held = book({"agency": agency, "cpr": 0, "wac": 5.5, "maturity": "2036-08-01"})
    flows = ladder(held, MARKET)
    assert flows.index[0] == pd.Timestamp(2026, 9, day)
    assert flows.to_numpy() == pytest.approx([100 * 5.5 / 1200 / (1 - (1 + 5.5 / 1200) ** -120)] * 120)
    assert risk.price(held, MARKET)["accrued"].iloc[0] == pytest.approx(5.5 * 20 / 360)


def test_a_model_that_is_scaled_to_nothing_gives_the_scheduled_payments():
    held = book({"prepay_multiplier": 0, "spread": 20}, {"cpr": 0, "spread": 20})
    prices = risk.price(held, MARKET)[["value", "dv01", "ytm", "average_life"]]
    assert prices.iloc[0].tolist() == pytest.approx(prices.iloc[1].tolist(), rel=1e-7)


def test_the_paths_price_a_bond_option_as_quantlib_does():
    sigma, reversion, ahead = 0.01, 0.03, np.arange(130) * 365 // 12
    with mock.patch.dict(profile("mortgages")["mortgage_rate"], tenors=[10], weights=[1.0]):
        rates, weights = Paths(ahead, reversion).at(sigma)
    flat = ql.FlatForward(0, ql.NullCalendar(), 0.0, ql.Actual365Fixed())
    model = ql.HullWhite(ql.YieldTermStructureHandle(flat), reversion, sigma)
    for years in (2, 5, 10):
        bond, weight = np.exp(-rates[12 * years] / 10), weights[12 * years]
        assert weight @ bond == pytest.approx(1, abs=0.004)
        call = model.discountBondOption(ql.Option.Call, 1.0, years, years + 10)
        put = model.discountBondOption(ql.Option.Put, 1.0, years, years + 10)
        assert weight @ np.abs(bond - 1) == pytest.approx(call + put, rel=0.05)


def test_the_seeded_paths_agree_with_many_random_ones():
    rows = [{"coupon": coupon, "spread": 30} for coupon in (2.5, 4, 5.5, 7)]
    few = risk.price(book(*rows), MARKET)
    steps = np.random.default_rng(0).normal(size=(520, 2000))
    with mock.patch(
        "risk.pricing.engines.mortgages.rates._seeded_steps", return_value=np.hstack([steps, -steps])
    ):
        many = risk.price(book(*rows), MARKET)
    assert few["clean_price"].to_numpy() == pytest.approx(many["clean_price"], abs=0.1)
    assert few["effective_duration"].to_numpy() == pytest.approx(many["effective_duration"], abs=0.12)


def test_cohorts_agree_with_running_each_pool():
    rows = pool_inputs.pools(5, 40).assign(prepay_multiplier=np.linspace(0.73, 1.41, 40))
    shocks = [dict.fromkeys(inputs.TENORS, move) for move in (-60, 15)]

    def pnl():
        pricer = pricer_for(risk.Book(rows), MARKET)
        return pricer.pnl_by_position(pricer.shock_array(pd.DataFrame(shocks))) / rows["notional"].to_numpy()

    blended = pnl()
    with mock.patch.object(cohorts, "_neighbours", lambda values, nodes: [(values, np.ones(len(values)))]):
        exact = pnl()
    assert blended.sum(axis=1) == pytest.approx(exact.sum(axis=1), rel=0.003)
    assert (np.abs(blended - exact) < 0.02 * np.abs(exact).mean(axis=1, keepdims=True)).all()


def test_a_pools_figures_are_the_same_in_any_book():
    rows = pool_inputs.pools(6, 30)
    whole, alone = (risk.price(risk.Book(part), MARKET).iloc[0] for part in (rows, rows[:1]))
    assert whole[["value", "dv01", "cpr"]].tolist() == pytest.approx(alone[["value", "dv01", "cpr"]].tolist())


@pytest.mark.parametrize("move", [-150, 40])
def test_a_scenario_gives_the_value_on_the_moved_curve(move):
    rows = [{"coupon": 3, "vol": 95, "spread": 30}, {"vol": 95, "spread": 50, "settlement": "2026-10-14"}]
    yields = HISTORY.yields.copy()
    tilt = move * np.linspace(0.5, 1, len(inputs.TENORS))
    yields.iloc[-1] += tilt / 100
    real = [(tenor, "2026-08-21", "accept") for tenor in inputs.TENORS]
    before = risk.Market(HISTORY, mortgage_rates=weekly(6.4))
    after = risk.Market(risk.CurveHistory(yields, currency="USD"), mortgage_rates=weekly(6.4), answers=real)
    held = book(*rows)
    gain = risk.revalue(held, before, dict(zip(inputs.TENORS, tilt, strict=True))).iloc[0]
    values = [risk.price(held, market)["value"].sum() for market in (before, after)]
    assert gain == pytest.approx(values[1] - values[0], rel=2e-3)


def speed(market=MARKET, **row):
    return risk.price(book(row), market)["cpr"].iloc[0]


def test_each_part_of_the_model_moves_the_speed_its_own_way():
    steady = risk.Market(HISTORY, mortgage_rates=weekly(6.25))
    locked_in, level, refinancing = (speed(steady, coupon=coupon, age=40) for coupon in (2, 5.5, 7))
    assert 3 < locked_in < 0.6 * level < 0.3 * refinancing
    assert speed(steady, coupon=3, age=1) < 0.4 * speed(steady, coupon=3, age=40)
    just_fallen = risk.Market(HISTORY, mortgage_rates=weekly([8.0] * 190 + [6.25] * 10))
    assert refinancing < 0.9 * speed(just_fallen, coupon=7, age=40)
    flows = ladder(book({"coupon": 2, "age": 60, "maturity": "2051-08-01"}), steady)
    assert flows["2027-07-25"] > 1.1 * flows["2027-02-25"]
    assert speed(steady, coupon=2, age=40, prepay_multiplier=2) == pytest.approx(2 * locked_in, rel=0.04)


def test_volatility_costs_the_holder_and_spreads_are_a_risk():
    held = book({"price": 100})
    found = risk.revalue(held, MARKET, pd.DataFrame({"vol:USD": [20, 0], "spread:mortgage": [0, 20]}))
    assert (found < -0.2).all()
    spread = risk.price(held, MARKET)["spread"].iloc[0]
    wider = risk.price(book({"spread": spread + 20}), MARKET)["clean_price"].iloc[0]
    assert wider - 100 == pytest.approx(found.iloc[1], rel=1e-4)


def test_no_later_mortgage_rate_is_used():
    def value(rates):
        market = risk.Market(HISTORY, mortgage_rates=rates, as_of="2026-06-12")
        return risk.price(book(), market)["value"].iloc[0]

    assert value(weekly([6.4] * 190 + [5.4] * 10)) == value(weekly(6.4)[:"2026-06-12"])
    assert value(weekly([6.4] * 189 + [5.9] * 11)) < value(weekly(6.4))


def test_the_mortgage_rate_is_the_published_one_moved_with_the_curve():
    yields = pd.DataFrame(4.0, pd.bdate_range(end="2026-08-21", periods=30), ["2Y", "10Y"])
    yields.iloc[-1] += 0.12
    curves = risk.CurveHistory(yields, quote="zero", currency="USD")
    snapshot = risk.Market(curves, mortgage_rates=weekly(6.4)).snapshot()
    assert MortgageRate(snapshot, *snapshot.curves.values()).today == pytest.approx(6.52)


def test_a_tba_is_a_forward_on_a_pool():
    terms = {"maturity": None, "age": 3, "price": 99.0, "settlement": "2026-10-14"}
    held = book(terms, terms | {"trade_price": 99.0}, terms | {"trade_price": 98.0})
    prices, flows = risk.price(held, MARKET), ladder(held.select(["2"]), MARKET)
    due = np.array([np.datetime64("2026-10-14", "D").astype(int)])
    discount = MARKET.snapshot().curves["USD"].discount(due)[0]
    assert prices["value"].tolist() == pytest.approx(
        [(99 + 5.5 * 13 / 360) * discount, 0, discount], 2e-3, 1e-8
    )
    assert flows.iloc[0] == pytest.approx(-99 - 5.5 * 13 / 360)
    assert list(flows.index[:2]) == [pd.Timestamp("2026-10-14"), pd.Timestamp("2026-11-25")]
    assert prices["effective_duration"].iloc[1] == pytest.approx(
        prices["effective_duration"].iloc[0], abs=0.2
    )


def test_agency_cmbs_pay_interest_and_a_balloon():
    flows = ladder(book({"type": "agency_cmbs", "coupon": 3.6, "maturity": "2027-03-25"}), MARKET)
    assert flows.tolist() == pytest.approx([0.31, 0.30, 0.31, 0.30, 0.31, 0.31, 100.28])


@pytest.mark.parametrize("speed", [{"cpr": 12}, {"vol": 90}])
def test_explained_pnl_is_the_new_value_and_the_payments_less_the_old_value(speed):
    row, start, end = {"coupon": 6, "wac": 6.75, "spread": 35} | speed, "2026-03-10", "2026-06-29"
    market = risk.Market(HISTORY, mortgage_rates=weekly(6.4))
    face, paid = 100.0, 0.0
    for day in ("2026-03-10", "2026-04-10", "2026-05-11"):  # a month's payment is known once it has begun
        payment = ladder(book(row | {"notional": face}), market.at(day)).iloc[0]
        face, paid = face - (payment - face * 6 / 1200), paid + payment
    first, last = (
        risk.price(book(row | {"notional": size}), market.at(day))["value"].iloc[0]
        for size, day in ((100, start), (face, end))
    )
    explained = risk.explain_pnl(book(row), market.at(end), start=start)
    assert explained.pnl == pytest.approx(last + paid - first, abs=0.02 if "vol" in speed else 1e-8)


def test_a_pool_earns_about_its_yield_on_every_day_even_at_a_months_end():
    pricer = pricer_for(book({"coupon": 4, "spread": 30}), MARKET)
    values = [
        pricer.aged(pricer.snapshot.rolled(pricer.snapshot.day + days)).values[0] for days in range(8, 14)
    ]
    assert np.diff(values) / values[0] * 36_500 == pytest.approx([4.5] * 5, abs=2)


def test_a_backtest_keeps_a_pools_age_and_remaining_life():
    today = pricer_for(book({"age": 5, "maturity": "2056-03-15", "psa": 200}), MARKET)
    earlier = MARKET.snapshot("2025-08-21")
    then = risk.pricing.Pricer(today.portable.shifted(-365), earlier)
    same = book({"age": 5, "maturity": "2055-03-15", "psa": 200})
    assert then.values == pytest.approx(pricer_for(same, MARKET.at("2025-08-21")).values)


def test_a_pool_that_has_matured_is_worth_nothing():
    prices = risk.price(book({"maturity": "2026-08-01", "price": 100}, {}), MARKET)
    assert (prices["matured"].tolist(), prices["value"].iloc[0]) == ([True, False], 0)
    assert risk.price(book({"maturity": "2020-08-01"}), MARKET)["value"].iloc[0] == 0


def test_one_days_curve_is_enough():
    market = risk.Market(risk.CurveHistory(HISTORY.yields[-1:], currency="USD"))
    prices = risk.price(book(), market)
    assert 2 < prices["effective_duration"].iloc[0] < 6
    assert any("volatility of 90 bp" in note for note in prices.attrs["provenance"]["notes"])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"wac": 0.06}, "below the coupon"),
        ({"coupon": 0.055}, "net coupon in percent"),
        ({"psa": 150, "cpr": 6}, "only one"),
        ({"cpr": 0.06}, "Write 6"),
        ({"psa": 1.5}, "Write 150"),
        ({"age": -3}, "age is -3"),
        ({"prepay_multiplier": 120}, "1.2 makes"),
        ({"agency": "Acme"}, "Fannie, Freddie"),
        ({"maturity": "2090-01-01"}, "41 years"),
        ({"settlement": "2036-01-14"}, "over a year"),
        ({"vol": 0.01}, "in bp"),
    ],
)
def test_a_faulty_term_is_refused(row, cause):
    with pytest.raises(risk.InputError, match=cause):
        risk.price(book(row), MARKET)


def test_a_pools_columns_are_only_tags_on_a_bond():
    bond = {"type": "bond", "agency": "Moody's", "age": "old", "settlement": "T+1"}
    assert risk.price(book({"age": 30}, bond), MARKET)["type"].tolist() == ["mbs", "bond"]


@pytest.mark.parametrize("published", [True, False])
def test_the_tbas_of_march_2023(real_data, published):
    umbs = facts.tba_measures(real_data, published).loc["UMBS"].loc[2.0:6.0]
    assert np.ptp(umbs["spread"]) < 50
    assert umbs["duration"].is_monotonic_decreasing
    assert (umbs["convexity"][umbs["clean_price"].between(95, 103)] < 0).all()


@pytest.mark.parametrize("published", [True, False])
def test_a_seasoned_pool_extends_from_2020_to_2023(real_data, published):
    short, long = facts.seasoned_durations(real_data, published).to_numpy().T
    assert (short < 3.5).all()
    assert ((long > 6) & (long < 8.5)).all()


def test_the_feds_pools_run_off_as_it_reports(real_data):
    table = facts.fed_runoff(real_data)
    assert table["model"].to_numpy() == pytest.approx(table["reported"], rel=0.15)
