"""What must hold for any book: parities, par, additivity, and agreement between the ways to get P&L."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import risk
from benchmarks import inputs
from risk.pricing import pricer_for


def book_of(*rows, **shared):
    return risk.Book(pd.DataFrame([{"notional": 1e6, **shared, **row} for row in rows]))


def random_shocks(drivers, count, size=10, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(0, size, (count, len(drivers))), columns=drivers)


@pytest.fixture(scope="module")
def mixed():
    return risk.sample("mixed")


@given(st.dates(pd.Timestamp("2023-01-01").date(), pd.Timestamp("2029-01-01").date()), st.floats(-1, 12))
def test_a_par_bond_at_each_pillar_prices_at_100_and_has_only_that_risk(day, level):
    tenors = ["9M", "1Y", "18M", "2Y", "5Y", "10Y", "30Y"]
    quotes = level + np.linspace(0, 0.6, 7)
    market = risk.Market(
        risk.CurveHistory(pd.DataFrame([[level, *quotes]], pd.to_datetime([day]), ["3M", *tenors]))
    )
    book = book_of(*({"maturity": t, "coupon": q} for t, q in zip(tenors, quotes, strict=True)))
    assert list(risk.price(book, market)["clean_price"]) == pytest.approx([100] * 7, abs=1e-10)
    key_rate = risk.sensitivities(book, market).key_rate[tenors].to_numpy()
    assert np.abs(key_rate - np.diag(np.diag(key_rate))).max() < 1e-8


@pytest.mark.parametrize("currency", ["USD", "EUR", "GBP", "JPY"])
def test_a_swap_struck_at_par_has_the_quoted_rate(currency):
    curves = inputs.history(1, quote="swap", currency=currency)
    prices = risk.price(book_of(*({"maturity": t} for t in curves.tenors), type="swap"), risk.Market(curves))
    assert list(prices["coupon"]) == pytest.approx(list(curves.yields.iloc[-1]), abs=1e-10)
    assert prices["value"].abs().max() < 1e-6


@pytest.mark.parametrize("model", [{"vol": 90}, {"vol": 20, "model": "black", "shift": 3}])
def test_parities_hold_in_every_scenario(model):
    market = risk.Market(inputs.history(1, quote="swap"))
    dates = {"start": "2027-09-01", "maturity": "2034-09-01", "coupon": 3.7}
    swaption = {"type": "swaption", "expiry": "2027-08-30", **model}
    books = [
        book_of(
            {**swaption, "side": "pay"},
            {**swaption, "side": "receive", "notional": -1e6},
            {"type": "swap", "side": "receive"},
            **dates,
        ),
        book_of(
            {"type": "cap", **model},
            {"type": "floor", "notional": -1e6, **model},
            {"type": "swap", "side": "receive", "frequency": 4},
            **{**dates, "start": "2025-09-02"},
        ),
    ]
    for book in books:
        values = risk.price(book, market)["value"]
        assert abs(values.sum()) < 1e-7 < 1e3 < values.abs().max()
        assert (
            risk.revalue(book, market, random_shocks([*market.drivers, "vol:USD"], 20, 40)).abs().max() < 1e-6
        )


def test_every_route_to_pnl_agrees(mixed):
    pricer = pricer_for(*mixed)
    shocks = random_shocks(pricer.drivers, 300, 8).to_numpy()
    by_position, weights = pricer.pnl_by_position(shocks), np.random.default_rng(1).random(300)
    codes = np.arange(len(pricer.ids)) % 4 - 1
    close = {"abs": 1e-13 * np.abs(pricer.values).sum() * 300}
    assert pricer.pnl(shocks) == pytest.approx(by_position.sum(axis=1), **close)
    assert pricer.mean_pnl_by_position(shocks, weights) == pytest.approx(weights @ by_position, **close)
    assert pricer.grouping(codes, 3).evaluate(shocks)[0] == pytest.approx(
        by_position @ (codes[:, None] == np.arange(3)), **close
    )
    assert pickle.loads(pickle.dumps(pricer)).pnl(shocks) == pytest.approx(pricer.pnl(shocks), **close)


def test_a_scenario_equals_pricing_in_the_moved_market(mixed):
    book, market = mixed
    pricer = pricer_for(book, market)
    earlier = market.snapshot(market.dates[-120])
    move = np.nan_to_num(pricer.snapshot.move(pricer.snapshot, earlier, pricer.drivers))
    resolved = pricer.resolved.with_levels_moved(pricer.snapshot, earlier)
    moved = risk.pricing.Pricer(resolved, earlier.rolled(pricer.snapshot.day), pricer.snapshot.day)
    # Futures are worth nothing in any market, and past fixings are those known on the earlier day.
    same = pricer.groups("type").isin(["bond", "bill", "linker", "swaption", "equity", "cash"]).to_numpy()
    assert pricer.pnl_by_position(move[None])[0][same] == pytest.approx(
        (moved.values - pricer.values)[same], abs=1e-5
    )


def test_a_book_and_its_opposite_cancel_and_pnl_scales(mixed):
    book, market = mixed
    shocks = random_shocks(market.drivers, 10)
    pnl = risk.revalue(book, market, shocks)
    assert risk.revalue(book - book, market, shocks).abs().max() < 1e-5
    assert list(risk.revalue(book * 2.5, market, shocks)) == pytest.approx(list(2.5 * pnl))


def test_the_order_of_rows_and_columns_does_not_matter(mixed):
    book, market = mixed
    shocks = random_shocks(market.drivers, 10)
    shuffled = risk.Book(book.positions.sample(frac=1, random_state=1).iloc[:, ::-1])
    assert list(risk.revalue(shuffled, market, shocks.iloc[:, ::-1])) == pytest.approx(
        list(risk.revalue(book, market, shocks))
    )


def test_threads_do_not_change_a_result():
    book, market = risk.Book(inputs.bonds(1, 50)), risk.Market(inputs.history(1))
    shocks = random_shocks(market.drivers, 40_000)
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(3) as three:
        assert risk.revalue(book, market, shocks, executor=one).equals(
            risk.revalue(book, market, shocks, executor=three)
        )


def test_foreign_shares_and_cash_compound_price_and_fx_moves():
    curves = inputs.history(1)
    flat = pd.DataFrame(index=curves.dates)
    market = risk.Market(curves, flat.assign(SAP=200.0), fx=flat.assign(EURUSD=1.1, USDJPY=150.0))
    book = book_of(
        {"type": "equity", "ticker": "SAP", "quantity": 10, "currency": "EUR"},
        {"type": "cash", "currency": "JPY"},
    )
    assert list(risk.price(book, market)["value"]) == pytest.approx([2200, 1e6 / 150])
    pnl = risk.revalue(book, market, {"equity:SAP": -20, "fx:EUR": 10, "fx:JPY": 3}).iloc[0]
    assert pnl == pytest.approx(2200 * (0.8 * 1.1 - 1) + 0.03e6 / 150)
    in_yen = risk.Market(curves, market.prices, fx=market.fx, currency="JPY")
    assert list(risk.price(book, in_yen)["value"]) == pytest.approx([2200 * 150, 1e6])


def test_a_spread_shock_equals_pricing_at_the_wider_spread():
    market = risk.Market(inputs.history(1))
    rows = inputs.bonds(2, 40, 60).assign(spread=120.0)
    rows.loc[:9, "type"] = "frn"
    before, after = (risk.price(risk.Book(rows.assign(spread=s)), market)["value"].sum() for s in (120, 620))
    assert risk.revalue(risk.Book(rows), market, {"spread:other": 500}).iloc[0] == pytest.approx(
        after - before, rel=1e-11
    )


def test_a_linker_is_a_bond_on_the_real_curve_times_its_index_ratio():
    real = inputs.history(2, level=1.5, kind="real")
    market = risk.Market({"UST": inputs.history(1), "TIPS": real})
    terms = {"maturity": "2036-01-15", "coupon": 1.75}
    plain = risk.price(book_of(terms), risk.Market(risk.CurveHistory(real.yields))).iloc[0]
    linker = risk.price(book_of({**terms, "type": "linker", "index_ratio": 1.25}), market).iloc[0]
    assert linker[["value", "dv01", "ytm"]].tolist() == pytest.approx(
        [1.25 * plain["value"], 1.25 * plain["dv01"], plain["ytm"]]
    )


def test_a_zero_rate_shift_discounts_each_flow_exactly():
    market = risk.Market(inputs.history(1))
    pricer = pricer_for(book_of({"maturity": "2030-02-19", "coupon": 0}), market)
    years = (pd.Timestamp("2030-02-19") - inputs.AS_OF).days / 365
    pnl = pricer.pnl_by_position(
        np.zeros((1, 13)), zero_shift={"USD": lambda t: 300 * np.exp(-t / 4)[:, None]}
    )
    assert pnl[0, 0] == pytest.approx(pricer.values[0] * np.expm1(-0.03 * np.exp(-years / 4) * years))


def test_an_unsolvable_scenario_is_refused_or_scaled_back_and_counted():
    book, market = risk.Book(inputs.bonds(1, 20)), risk.Market(inputs.history(1))
    with pytest.raises(risk.InputError, match="30Y"):
        risk.revalue(book, market, {"30Y": 600})
    pricer = pricer_for(book, market)
    pnl, scaled = pricer.simulate(pricer.shock_array(pd.DataFrame({"30Y": [600, 10, 5000]})))
    assert scaled == 2
    assert np.isfinite(pnl).all()
    assert pnl[1] == pytest.approx(risk.revalue(book, market, {"30Y": 10}).iloc[0])


@pytest.mark.parametrize("quote", ["par", "zero", "swap"])
@pytest.mark.parametrize("tenor", ["3M", "10Y"])
def test_a_curve_of_one_tenor_is_a_flat_forward_rate(tenor, quote):
    market = risk.Market(inputs.history(1, 30, [tenor], quote=quote))
    book = book_of({"maturity": "365D", "coupon": 0}, {"maturity": "7300D", "coupon": 0})
    near, far = risk.price(book, market)["value"] / 1e6
    assert far == pytest.approx(near**20)
    assert near == pytest.approx(np.exp(-market.levels().iloc[-1, 0] / 100), abs=1e-3)


def test_a_swap_traded_today_is_at_par_when_written_with_its_maturity_date():
    market = risk.Market(inputs.history(1, quote="swap"))
    resolved = risk.price(book_of({"type": "swap", "maturity": "10Y"}), market).iloc[0]
    dated = book_of({"type": "swap", "maturity": resolved["maturity"], "coupon": resolved["coupon"]})
    assert risk.price(dated, market)["value"].item() == pytest.approx(0, abs=1e-6)


def test_the_reporting_currency_only_converts(mixed):
    book, market = mixed
    tables = {name: getattr(market, name) for name in ("prices", "fx", "spreads", "vols", "fixings")}
    in_euros = risk.price(book, risk.Market(market.curves, **tables, currency="EUR"))["value"]
    assert list(in_euros * market.fx["EURUSD"].iloc[-1]) == pytest.approx(
        list(risk.price(book, market)["value"]), abs=1e-6
    )


@pytest.mark.parametrize("column", ["spread", "spread_series"])
def test_a_named_history_gives_the_spread_and_moves_it(column, tmp_path):
    curves, path = inputs.history(1), tmp_path / "book.csv"
    market = risk.Market(curves, spreads=pd.DataFrame({"IG": 110.0}, curves.dates))
    path.write_text(f"notional,coupon,maturity,{column}\n1000000,5,2035-02-15,IG\n1000000,5,2035-02-15,\n")
    book = risk.read_book(path)
    assert list(risk.price(book, market)["spread"]) == [110, 0]
    values = risk.price(book, market)["value"]
    assert risk.revalue(book, market, {"spread:IG": -110}).item() == pytest.approx(values.diff().iloc[1])


def test_a_lone_curve_of_unstated_currency_takes_the_reporting_one_beside_fx_rates():
    curves = inputs.history(1, currency=None)
    market = risk.Market(curves, fx=pd.DataFrame({"EURUSD": 1.1}, curves.dates))
    assert risk.price(book_of({"type": "cash", "currency": "EUR"}), market)["value"].item() == pytest.approx(
        1.1e6
    )
    assert "USD is assumed" in market.provenance.notes[0]
    with pytest.raises(risk.InputError, match="curve A does not say its currency"):
        risk.Market({"A": curves, "B": curves}, fx=market.fx)
