"""What must hold of calls, puts, steps and later floating coupons, whatever the model."""

import numpy as np
import pandas as pd
import pytest

import risk
from benchmarks import callable_inputs, inputs
from risk import InputError
from tests.callables.helpers import OWN_MODEL, TODAY, bond, book, flat_market, priced, swaption

CALL = {"call_date": "2028-06-16"}


@pytest.fixture(scope="module")
def market():
    return flat_market()


def values(market, *rows):
    return priced(market, *rows)["value"].to_numpy()


def test_more_rights_are_worth_more_to_whoever_has_them(market):
    calls = [bond(**CALL, call_style=style) for style in ("american", "bermudan", "european")]
    quarterly = bond(**CALL, call_frequency="quarterly")
    puts = [bond(put_date="2028-06-16", put_style=style) for style in ("european", "bermudan", "american")]
    notice = bond(**CALL, call_notice=60)
    assert (np.diff(values(market, calls[0], quarterly, calls[1], notice, calls[2], bond(), *puts)) > 0).all()


def test_a_call_and_a_put_at_one_price_end_the_bond_on_that_day(market):
    both = bond(**CALL, call_style="european", put_date=CALL["call_date"])
    table = priced(market, both, bond(maturity=CALL["call_date"]))
    for name in ("value", "effective_duration", "average_life"):
        assert table[name].iloc[0] == pytest.approx(table[name].iloc[1], rel=1e-4)


def test_a_call_less_a_put_is_a_forward(market):
    called, put, long, short = values(
        market,
        bond(**CALL, call_style="european"),
        bond(put_date="2028-06-16"),
        bond(),
        bond(maturity="2028-06-16"),
    )
    assert called + put == pytest.approx(long + short, abs=1e-4)


@pytest.mark.parametrize("terms", [{}, {"amortisation": "linear"}, {"calendar": "USD"}, {"coupon": 0}])
def test_a_call_that_is_never_used_leaves_the_bond_as_it_is(market, terms):
    table = priced(market, bond(**terms, **CALL, call_price=290), bond(**terms))
    names = ["value", "accrued", "dv01", "ytm", "ytw", "duration", "effective_convexity", "average_life"]
    assert table[names].iloc[0].tolist() == pytest.approx(table[names].iloc[1].tolist(), rel=1e-4)


def test_a_call_that_is_sure_to_be_used_pays_its_price_and_the_accrued_coupon(market):
    row = bond(coupon=20, call_date="2025-09-16", call_price=101, call_style="american", day_count="30/360")
    assert values(market, row)[0] == pytest.approx((101 + 5) * np.exp(-0.04 * 92 / 365), abs=1e-4)


def test_the_oas_of_a_price_gives_that_price():
    market = risk.Market(inputs.history(3, 100))
    rows = callable_inputs.callables(2, 40, calibrated=True, styles=("bermudan", "american", "european"))
    rows.loc[::5, "put_date"] = rows["call_date"]
    at_spread = risk.price(risk.Book(rows), market)
    quoted = rows.drop(columns="spread").assign(price=at_spread["clean_price"].to_numpy())
    assert risk.price(risk.Book(quoted), market)["spread"].tolist() == pytest.approx(rows["spread"], abs=1e-3)


def test_risk_measures_are_those_of_pricing_again_on_other_markets(market):
    row = bond(**CALL, **OWN_MODEL, coupon=4.5, spread=30)
    table, held = priced(market, row).iloc[0], book(row)
    up, down = (values(flat_market(4 + move), row)[0] for move in (0.25, -0.25))
    assert table["effective_duration"] == pytest.approx((down - up) / 5e-3 / table["value"], rel=5e-3)
    assert table["effective_convexity"] == pytest.approx(
        (down + up - 2 * table["value"]) / 25e-4**2 / table["value"], rel=1e-3
    )
    assert table["effective_convexity"] < 0
    for shock, changed in (({"vol:USD": 25}, {"vol": 125}), ({"spread:IG": 150}, {"spread": 180})):
        moved = values(market, row | changed)[0] - table["value"]
        assert risk.revalue(held, market, shock).iloc[0] == pytest.approx(moved, abs=1e-4)


def test_prices_are_smooth_in_the_curve(market):
    pricer = risk.pricing.pricer_for(book(bond(**CALL), swaption(exercise="bermudan")), market)
    pnl = pricer.pnl_by_position(np.outer(np.arange(-200, 201, 5), pricer.unit_shock("rates")))
    second = np.diff(pnl, 2, axis=0)
    assert (np.abs(np.diff(second, 2, axis=0)).max(axis=0) < 0.01 * np.abs(second).max(axis=0)).all()


def test_a_bond_without_a_coupon_is_struck_at_par_with_its_call(market):
    table = priced(
        market, bond(coupon=None, maturity="10Y", call_date="2Y"), bond(coupon=None, maturity="10Y")
    )
    assert table["clean_price"].tolist() == pytest.approx([100, 100])
    assert table["coupon"].iloc[0] > table["coupon"].iloc[1] + 0.2


def test_steps_are_the_sum_of_plain_bonds(market):
    steps = bond(coupon=3, step_date="2030-06-16", step_coupon=6)
    stepped, high, early, none = values(
        market,
        steps,
        bond(coupon=6),
        bond(coupon=3, maturity="2030-06-16"),
        bond(coupon=0, maturity="2030-06-16"),
    )
    assert stepped == pytest.approx(high - (early - none))


@pytest.mark.parametrize("index", [None, "TERM SOFR 3M"])
def test_a_coupon_that_later_floats_at_no_margin_is_repaid_at_its_reset(market, index):
    table = priced(market, bond(next_reset="2030-06-17", margin=0, index=index), bond(maturity="2030-06-17"))
    for name in ("value", "dv01"):
        assert table[name].iloc[0] == pytest.approx(table[name].iloc[1], rel=1e-3)
    assert table["average_life"].iloc[0] == pytest.approx(10, abs=0.01)


def test_a_bond_that_resets_is_called_if_its_margin_is_above_its_spread(market):
    resets = {"spread": 150, "next_reset": "2030-06-16"}
    called = {"call_date": "2030-06-16"}
    rich, short, poor, long = values(
        market,
        bond(**resets, **called, margin=250),
        bond(spread=150, maturity="2030-06-16"),
        bond(**resets, **called, margin=50),
        bond(**resets, margin=50),
    )
    assert (rich, poor) == pytest.approx((short, long), abs=1e-4)
    assert poor < rich - 3


def test_a_callable_floater_is_worth_the_less_of_its_two_lives(market):
    note = {"type": "frn", "notional": 100, "margin": 100, "maturity": "2031-06-16"}
    for spread, life in ((40, "2028-06-16"), (160, "2031-06-16")):
        called, plain = values(
            market, note | CALL | {"spread": spread}, note | {"spread": spread, "maturity": life}
        )
        assert called == pytest.approx(plain, abs=1e-4)


def test_only_the_par_call_after_a_make_whole_call_counts(market):
    par_call = bond(call_date="2035-03-16", call_style="american")
    same = [
        par_call | {"call_style": "make-whole"},
        bond(call_date="2025-07-16", make_whole="Y", par_call_date="2035-03-16"),
    ]
    none = [bond(call_style="make-whole"), bond(call_style="Make Whole", call_date="2025-07-16")]
    found = values(market, par_call, *same, bond(), *none)
    assert found[:3] == pytest.approx(found[0])
    assert found[3:] == pytest.approx(found[3])
    assert 0.01 < found[3] - found[0] < 0.5


def test_a_perpetual_that_cannot_be_called_is_worth_its_coupon_over_its_yield(market):
    row = bond(maturity="perpetual", callable="N", coupon=8, spread=400)
    assert values(market, row)[0] == pytest.approx(4 / np.expm1(0.04), rel=1e-3)
    with pytest.raises(InputError, match=r"no final maturity\. Give its call_date"):
        book(bond(maturity="perpetual"))


def test_a_price_above_an_open_call_has_a_believable_spread(market):
    table = priced(market, bond(spread=None, price=102, call_date="2020-06-16", call_style="american"))
    assert table["clean_price"].iloc[0] == pytest.approx(102)
    assert -600 < table["spread"].iloc[0] < 0
    assert table["ytw"].iloc[0] == pytest.approx(5 - 2 * 12, rel=0.1)  # the premium is lost in a month
    assert 0.08 < table["effective_duration"].iloc[0] < 1
    assert "taken not to be called" in str(table.attrs["provenance"]["notes"])


def test_a_market_of_one_day_needs_a_volatility_but_for_a_par_call():
    market = flat_market(days=3)
    with pytest.raises(InputError, match="needs a volatility"):
        priced(market, bond(**CALL))
    late, plain, own = values(market, bond(call_date="2035-03-16"), bond(), bond(**CALL, vol=90))
    assert own < late == pytest.approx(plain)


@pytest.mark.parametrize(
    ("terms", "cause"),
    [
        ({"call_price": 1.02}, "per 100 of face"),
        ({"call_date": "2040-01-01"}, "after maturity"),
        ({"call_style": "asian"}, "bermudan, american"),
        ({"call_schedule": "2029-06-16 103; 2030-06-16"}, "dates with one figure each"),
        ({"mean_reversion": 0.03}, "Write 3 for 3%"),
        ({"vol": 0.01}, "bp a year"),
        ({"name": "ACME STEP UP"}, "steps"),
        ({"name": "ACME PUTTABLE"}, "put_date"),
        ({"Next Call Price": 103}, "call or put"),
        ({"index": "CMT", "margin": 200}, "index"),
        ({"coupon_schedule": "2029-06-16 0.055"}, "in percent"),
    ],
)
def test_a_call_date_excuses_no_other_term(terms, cause):
    with pytest.raises(InputError, match=cause):
        book(bond(**CALL | terms))


@pytest.mark.parametrize(("coupon", "is_called"), [(9, True), (1, False)])
def test_a_call_date_that_passes_pays_the_call_or_lets_the_bond_run_on(coupon, is_called):
    market = flat_market(end="2025-06-20")
    row = bond(coupon=coupon, maturity="2035-06-18", call_date="2025-06-18", call_style="european")
    before = market.at(TODAY)
    now, plain = priced(before, row)["value"].iloc[0], book(bond(coupon=coupon, maturity="2035-06-18"))
    found = risk.explain_pnl(book(row), market, start=TODAY).pnl
    expected = 100 + coupon / 2 - now if is_called else risk.explain_pnl(plain, market, start=TODAY).pnl
    assert found == pytest.approx(expected, abs=1e-4)


def test_a_bermudan_outlives_its_first_date():
    market, terms = flat_market(), {"maturity": "2032-01-15", "exercise": "bermudan", **OWN_MODEL}
    running = swaption(**terms, expiry="2023-01-12", start="2023-01-17")
    fresh = swaption(**terms, expiry="2026-01-13", start="2026-01-15")
    lapsed = running | {"maturity": "2026-01-15"}
    table = priced(market, running, fresh, lapsed)
    assert table["value"].tolist() == pytest.approx([table["value"].iloc[1]] * 2 + [0])
    assert table["matured"].tolist() == [False, False, True]


def test_the_ladder_holds_the_expected_payments(market):
    ladder = risk.pricing.pricer_for(
        book(bond(**CALL, coupon=4, call_style="european")), market
    ).cash_flows()["USD"]
    called = (ladder[pd.Timestamp("2028-06-16")] - 2) / 100
    assert 0.4 < called < 0.6
    assert ladder.iloc[-1] / 102 == pytest.approx(1 - called, abs=0.05)
