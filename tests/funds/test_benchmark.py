"""A book against its benchmark: netting, tracking error, units and each relative analysis."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import risk
from risk.cli.main import main
from risk.factors import forecast_covariance
from risk.ingest import sample_files
from risk.pricing import active_pricer

FORD = {"issuer": "Ford Motor Co", "rating": "BBB", "sector": "Consumer"}
CREDIT = [
    {"id": "345370CA6", "coupon": 7.45, "maturity": "2031-07-16", "price": 108.0, "notional": 3e6, **FORD},
    {"id": "XS2013574384", "coupon": 5.0, "maturity": "2034-03-01", "price": 99.0, "notional": 2e6, **FORD},
    {"id": "91282CJZ5", "coupon": 4.0, "maturity": "2034-02-15", "price": 99.5, "notional": 5e6},
]
EVERY_KIND = [
    *CREDIT,
    {"id": "Callable", "coupon": 5, "maturity": "2036-06-15", "call_date": "2028-06-15", "notional": 2e6},
    {"id": "Pool", "type": "mbs", "coupon": 5.5, "maturity": "2055-06-01", "notional": 4e6},
    {"id": "CMBS", "type": "proxy", "value": 1e6, "duration": 4.0, "spread": 90},
    {"id": "Lot", "coupon": 6, "maturity": "2030-01-15", "spread": 200, "notional": 1e6},
    {"id": "Lot", "coupon": 6, "maturity": "2030-01-15", "spread": 210, "notional": -4e5},
    {
        "id": "CDX.NA.IG 5Y",
        "type": "cds",
        "coupon": 1,
        "maturity": "2031-12-20",
        "spread": 55,
        "notional": -2e6,
    },
    {"id": "Hedge", "type": "swap", "side": "pay", "maturity": "10Y", "notional": 3e6},
    {"id": "Payer", "type": "swaption", "side": "pay", "expiry": "1Y", "maturity": "5Y", "notional": 2e6},
    {"id": "Cash", "type": "cash", "notional": 1e6},
]


def book_of(rows, **options):
    return risk.Book(pd.DataFrame([{"type": "bond", **row} for row in rows]), **options)


def treasuries(**notionals):
    rows = [{"id": name, "maturity": name[1:], "coupon": 4.0, "notional": x} for name, x in notionals.items()]
    return book_of(rows)


def value(book, market):
    return risk.price(book, market)["value"].sum()


@pytest.fixture(scope="module")
def market():
    return risk.sample()[1]


@pytest.fixture(scope="module")
def pair():
    return treasuries(T2Y=6e6, T30Y=4e6), treasuries(T2Y=1e9, T5Y=3e9, T10Y=5e9)


def returns_per_bp(book, market):
    """By central differences of full revaluation, and so without the pricer's derivatives."""
    drivers = tenors(market)
    bumps = pd.DataFrame(0.01 * np.eye(len(drivers)), drivers, drivers)
    change = risk.revalue(book, market, bumps) - risk.revalue(book, market, -bumps)
    return change / 0.02 / value(book, market)


def test_tracking_error_and_beta_of_a_linear_book_are_the_closed_form(market, pair):
    ours, theirs = (returns_per_bp(each, market) for each in pair)
    covariance = forecast_covariance(market, list(ours.index), 252)
    active = ours - theirs
    found = risk.tracking_error(*pair, market)
    assert found.annual == pytest.approx(np.sqrt(active @ covariance @ active), rel=1e-6)
    assert found.beta == pytest.approx(ours @ covariance @ theirs / (theirs @ covariance @ theirs), rel=1e-6)
    shares = active * (covariance @ active) / found.annual
    assert found.by_driver.to_numpy() == pytest.approx(shares.to_numpy(), abs=1e-8)
    assert found.by_factor["convexity"] == 0
    assert found.by_position.sum() == pytest.approx(found.annual, rel=1e-12)


def test_tracking_error_is_the_volatility_that_made_the_history():
    random, days = np.random.default_rng(0), pd.bdate_range("2020-01-01", periods=1500)
    level = 5 + np.cumsum(random.normal(0, 0.03, len(days)))
    curves = pd.DataFrame({"2Y": level, "5Y": level + 0.1, "10Y": level + 0.2}, days)
    market, bond = risk.Market(risk.read_curves(curves)), treasuries(T10Y=1e6)
    duration = risk.price(bond, market)["effective_duration"].iloc[0]
    cash = book_of([{"type": "cash", "notional": 1.0}])
    found = risk.tracking_error(bond, cash, market, memory="through-the-cycle")
    assert found.annual == pytest.approx(duration * 3e-4 * np.sqrt(252), rel=0.15)


def test_a_book_of_every_kind_has_no_risk_against_a_scaled_and_shuffled_copy(market):
    book, copy = book_of(EVERY_KIND), book_of(EVERY_KIND[::-1]) * 37.3
    found = risk.tracking_error(book, copy, market)
    assert (found.annual, found.beta, found.active_share) == (0, 1, 0)
    assert not found.by_position.any()
    assert risk.value_at_risk(book, market, paths=1024, benchmark=copy).headline_var == 0
    assert not risk.stress_test(book, market, {"parallel": 100}, benchmark=copy).pnl.any()


def test_a_hedged_straddle_has_the_tracking_error_of_its_gamma(market):
    option = {"type": "swaption", "expiry": "5Y", "maturity": "10Y", "notional": 1e8}
    straddle = book_of([option | {"side": side} for side in ("pay", "receive")])
    cash = book_of([{"type": "cash", "notional": 1e8}])
    found = risk.tracking_error(straddle + cash, cash, market)
    moves = np.random.default_rng(1).multivariate_normal(
        np.zeros(len(found.pricer.drivers)), found.forecast.matrix / 12, 40_000
    )
    monthly = risk.revalue(straddle, market, pd.DataFrame(moves, columns=found.pricer.drivers))
    assert found.annual == pytest.approx(monthly.std() * np.sqrt(12) / found.net_assets, rel=0.02)
    assert found.by_factor["convexity"] > 0
    assert found.by("type").sum() == pytest.approx(found.annual, rel=1e-12)


def test_the_same_bonds_net_under_other_names_identifiers_and_prices(market):
    text = (
        "ISIN,Name,Par,Cpn,Maturity,Price\n"
        "US345370CA64,F 7.45 07/31,300,7.45,2031-07-16,108.4\n"
        "XS2013574384,FMCC 5 03/34,200,5,2034-03-01,98.7\n"
        "US91282CJZ59,T 4 02/34,500,4,2034-02-15,99.45\n"
    )
    assert risk.tracking_error(book_of(CREDIT), risk.read_book(io.StringIO(text)), market).annual == 0


def test_an_issuer_that_a_shared_bond_shows_to_be_one_nets_across_its_other_bonds(market):
    other = CREDIT[1] | {"id": "XS2100000001", "maturity": "2034-06-01"}
    book = book_of([CREDIT[1], other | {"id": "XS2200000002", "maturity": "2034-05-01"}])

    def own_risk(*rows):
        return risk.tracking_error(book, book_of(rows), market).by_factor["issuer"]

    respelt = {"issuer": "Dearborn Credit"}
    linked, apart = own_risk(CREDIT[1] | respelt, other | respelt), own_risk(CREDIT[1], other | respelt)
    assert linked == pytest.approx(own_risk(CREDIT[1], other), rel=1e-9)
    assert linked < apart / 20


def test_other_bonds_under_the_same_ids_do_not_net(market):
    bond = {"id": "B00000001", "coupon": 5, "maturity": "2031-01-15", "spread": 100, "notional": 1e6, **FORD}
    for change in ({"maturity": "2041-01-15"}, {"id": "A", "issuer": "Boeing Co"}):
        assert len(active_pricer(book_of([bond]), market, book_of([bond | change])).ids) == 2


def test_weights_alone_are_shares_of_value_on_their_own_date(market, pair):
    text = "Name,Coupon,Maturity,Weight (%)\nUST A,1,2029-01-31,60\nUST B,7,2046-11-15,40\nTotal,,,100\n"
    weights = risk.read_book(io.StringIO(text))
    assert active_pricer(pair[0], market, weights).weights["benchmark"].tolist() == pytest.approx(
        [0, 0, 0.6, 0.4]
    )
    now, then = (risk.price(weights_as_faces(), m)["value"] for m in (market, market.at("2026-09-30")))
    drifted = np.array([0.6, 0.4]) * now / then
    found = active_pricer(pair[0], market, weights.dated("2026-09-30")).weights["benchmark"].iloc[2:]
    assert found.tolist() == pytest.approx((drifted / drifted.sum()).tolist())
    with pytest.raises(risk.InputError, match="only be a benchmark"):
        risk.value_at_risk(weights, market)


def test_a_value_that_copies_the_face_amount_sets_no_price_at_any_size(market):
    text = "Name,Coupon,Maturity,Face,Market Value\nUST A,1,2029-01-31,100000000,100000000\n"
    book = risk.read_book(io.StringIO(text))
    for size in np.random.default_rng(0).uniform(1e5, 1e9, 12):
        assert risk.price(book.resized([size]), market)["spread"].tolist() == [0]


def test_a_broad_index_may_give_its_weights_as_small_fractions(market, pair):
    rows = [f"UST {n},4,{2028 + n % 20}-02-15,99.5,0.005" for n in range(200)]
    index = risk.read_book(io.StringIO("\n".join(["Name,Coupon,Maturity,Price,Weight", *rows])))
    weights = active_pricer(pair[0], market, index).weights["benchmark"]
    assert (weights.iloc[2:].tolist(), index.notes) == (pytest.approx([0.005] * 200), ())


def test_weights_may_have_a_row_of_units_and_a_blank_one_is_named():
    head = "Name,Coupon,Maturity,Weight (%)\n"
    read = risk.read_book(io.StringIO(f"{head},(%),,(%)\nA,1,2029-01-31,60\nB,7,2046-11-15,40\n"))
    assert read.positions["value_weight"].astype(float).tolist() == [60, 40]
    with pytest.raises(risk.InputError, match=r"line 3: Weight \(%\) is empty"):
        risk.read_book(io.StringIO(f"{head}A,1,2029-01-31,60\nB,7,2046-11-15,\n"))


def weights_as_faces():
    terms = ((1, "2029-01-31"), (7, "2046-11-15"))
    return book_of([{"name": "UST", "coupon": c, "maturity": m, "notional": 1e6} for c, m in terms])


def test_sectors_with_weights_and_durations_make_a_benchmark(market, pair):
    sectors = risk.read_book(io.StringIO("Sector,Duration,Weight\nTreasury,6,0.75\nCorporate,8,0.25\n"))
    table = risk.characteristics(pair[0], market, benchmark=sectors).table
    assert table.loc["duration", "benchmark"] == pytest.approx(6.5)


def test_a_benchmark_in_another_currency_is_short_that_currency():
    market = risk.sample("mixed")[1]
    dollars, euros = (book_of([{"type": "cash", "notional": 1e6, "currency": x}]) for x in ("USD", "EUR"))
    deviation = np.sqrt(forecast_covariance(market, ["fx:EUR"], 252).iloc[0, 0]) / 100
    assert risk.tracking_error(dollars, euros, market).by_factor["fx"] == pytest.approx(deviation)


def test_relative_analyses_are_those_of_the_difference_in_any_unit(market, pair):
    book, benchmark = pair
    assets = value(book, market)
    difference = book - benchmark * (assets / value(benchmark, market))
    figures = [
        lambda b, **k: risk.value_at_risk(b, market, paths=2048, **k).var,
        lambda b, **k: risk.sensitivities(b, market, **k).dv01,
        lambda b, **k: risk.stress_test(b, market, {"30Y": 40}, **k).pnl.iloc[0],
        lambda b, **k: risk.reverse_stress(b, market, distance=2, **k).pnl,
        lambda b, **k: risk.backtest(b, market, "2026-12-28", **k).days["pnl"].iloc[-1],
    ]
    for figure in figures:
        expected = figure(difference)
        assert figure(book, benchmark=benchmark) == pytest.approx(expected, rel=1e-6)
        assert figure(book, benchmark=benchmark, units="bp") == pytest.approx(
            1e4 * expected / assets, rel=1e-6
        )
    assert figures[1](book, units="percent") == pytest.approx(100 * figures[1](book) / assets)


def test_relative_pnl_is_the_difference_of_the_returns(market, pair):
    book, benchmark = (each.dated("2026-11-30") for each in pair)
    ours, theirs = (risk.explain_pnl(each, market, "2026-11-30") for each in (book, benchmark))
    expected = 1e4 * (ours.pnl / ours.start_value - theirs.pnl / theirs.start_value)
    for books in (book, risk.BookHistory({"2026-11-30": book})):
        found = risk.explain_pnl(books, market, "2026-11-30", benchmark=benchmark, units="bp")
        assert found.pnl == pytest.approx(expected, rel=1e-6)


def test_a_trade_is_paid_for_so_that_buying_the_benchmark_ends_the_risk(market):
    cash, bond = book_of([{"type": "cash", "notional": 1e6}]), treasuries(T10Y=1e6)
    trade = bond * (1e6 / value(bond, market))
    found = risk.var.what_if(cash, market, trade, benchmark=bond, units="bp", paths=1024)
    assert found.after.var == pytest.approx(0, abs=1e-6)
    assert found.alone.var > 10


def test_characteristics_weigh_by_value_and_count_derivatives_in_duration(market, pair):
    book = pair[0] + book_of([{"type": "swap", "side": "pay", "maturity": "10Y", "notional": 5e6}])
    rows = risk.price(book, market)
    found = risk.characteristics(book, market).table["portfolio"]
    assert found["yield"] == pytest.approx(np.average(rows["ytw"].iloc[:2], weights=rows["value"].iloc[:2]))
    up, down = (risk.revalue(book, market, dict.fromkeys(tenors(market), x)) for x in (1, -1))
    assert found["duration"] == pytest.approx(1e4 * (down - up).iloc[0] / 2 / rows["value"].sum(), rel=1e-4)


def tenors(market):
    return market.curve_drivers(next(iter(market.curves)))


def test_stated_net_assets_scale_the_benchmark_and_a_book_of_swaps_needs_them(market, pair):
    swap = [{"type": "swap", "side": "pay", "maturity": "10Y", "notional": 5e6}]
    with pytest.raises(risk.InputError, match="net_assets"):
        risk.tracking_error(book_of(swap), pair[1], market)
    found = risk.sensitivities(book_of(swap, net_assets=2e6), market, benchmark=pair[1])
    assert found.benchmark.value == pytest.approx(2e6)


def test_commands_take_a_benchmark_and_units(tmp_path, capsys):
    index = tmp_path / "index.csv"
    index.write_text("Name,Coupon,Maturity,Weight\nUST A,4,2031-01-31,1\n")
    files = sample_files()
    data = ["--curves", str(files["ust"]), "--book", str(files["book_bonds"]), "--benchmark", str(index)]

    def printed(*words):
        with pytest.raises(SystemExit, match="0"):
            main([*words, *data, "--json"])
        return json.loads(capsys.readouterr().out)

    book, market = risk.sample()
    expected = risk.tracking_error(book, risk.read_book(index), market).annual
    assert printed("tracking-error")["annual"] == pytest.approx(expected)
    duration = printed("characteristics")["active"]["duration"]
    assert printed("exposures", "--units", "bp")["dv01"] == pytest.approx(duration)
    assert "benchmark" not in printed("exposures", "--absolute")


def test_counts_are_integers(market):
    fund, index = treasuries(T2Y=1e6, T10Y=1e6), treasuries(T2Y=1e6, T5Y=1e6, T10Y=1e6)
    found = risk.characteristics(fund, market, benchmark=index).to_dict()
    assert [repr(found[side]["positions"]) for side in ("portfolio", "benchmark", "active")] == [
        "2",
        "3",
        "-1",
    ]
    trades = risk.tracking_trades(fund, index, market).summary()["Tracking trades"]
    assert repr(trades["Securities held before"]) == "2"
