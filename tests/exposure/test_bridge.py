"""Each line of the bridge, pinned to a value that is worked out by hand."""

import numpy as np
import pandas as pd
import pytest

import risk
from benchmarks import inputs

DATES = pd.bdate_range(end="2025-06-18", periods=80)
BEFORE, TODAY = DATES[-2:]
RATES = pd.Series(4 + 0.05 * (np.arange(80)[::-1] % 2), DATES)  # 4.05% and then 4%
CURVES = risk.CurveHistory(pd.DataFrame(dict.fromkeys(["1Y", "5Y", "30Y"], RATES)), quote="zero")
MARKET = risk.Market(CURVES)
NOTE = {"id": "note", "type": "bond", "notional": 1e7, "coupon": 4, "maturity": "2030-02-15"}
SWAP = {"id": "swap", "type": "swap", "notional": 1e8, "side": "receive", "coupon": 4}
SWAP |= {"start": "2025-06-20", "maturity": "2035-06-20"}


def book(rows, day=TODAY):
    return risk.Book(pd.DataFrame(rows), as_of=day)


def value(row, day=TODAY, market=MARKET):
    return risk.price(book([row], day), market.at(day))["value"].sum()


def bridge(before, after, market=MARKET, days=(BEFORE, TODAY)):
    found = risk.explain_pnl(book(after, days[1]), market, earlier_book=book(before, days[0]))
    assert found.lines.iloc[:, :-1].sum(axis=1).to_numpy() == pytest.approx(
        found.lines.iloc[:, -1], abs=0.005
    )
    assert found.bridge["unexplained"] == 0
    return found


def test_swaps_dealt_at_the_close_make_nothing():
    market = risk.Market(inputs.history(4, 200, quote="swap"))
    old = SWAP | {"start": "2025-03-03", "maturity": "2033-03-03", "coupon": 3}
    rate = market.curves[next(iter(market.curves))].yields["10Y"].iloc[-1]
    new = {"id": "new", "type": "swap", "notional": 5e8, "side": "pay", "maturity": "10Y", "coupon": rate}
    days = market.dates[-2:]
    found = bridge([NOTE, old], [NOTE, new], market, days)
    assert found.pnl == pytest.approx(risk.explain_pnl(book([NOTE, old], days[0]), market).pnl, abs=0.01)
    assert found.bridge["purchases"] == pytest.approx(-value(old, days[1], market))
    assert found.bridge_by("type").loc["Total", "pnl"] == pytest.approx(found.pnl)


def test_a_swap_is_dealt_at_its_own_rate_unless_it_is_far_from_the_market():
    assert bridge([NOTE], [NOTE, SWAP | {"coupon": 4.1}]).bridge["new trades"] == pytest.approx(
        value(SWAP | {"coupon": 4.1})
    )
    found = bridge([NOTE], [NOTE, SWAP | {"coupon": 6}])
    assert "new trades" not in found.bridge
    assert "dealt at the close" in str(found)


def test_a_corrected_rate_is_an_amendment_and_a_roll_is_not():
    corrected = SWAP | {"coupon": 4.2}
    assert bridge([SWAP], [corrected]).bridge["amended trades"] == pytest.approx(
        value(corrected) - value(SWAP)
    )
    assert "amended trades" not in bridge([NOTE], [NOTE | {"maturity": "2035-02-15"}]).bridge


def test_carry_is_the_yield_and_the_same_as_in_sensitivities():
    zero = NOTE | {"coupon": 0}
    found = bridge([zero], [zero]).bridge
    years = (pd.Timestamp(zero["maturity"]) - TODAY).days / 365
    assert found["carry"] == pytest.approx(1e7 * np.exp(-0.0405 * years) * -np.expm1(-0.0405 / 365))
    assert found["shift"] == pytest.approx(1e7 * np.exp(-0.0405 * years) * 0.0005 * years)
    assert found["carry"] == pytest.approx(
        risk.sensitivities(book([zero], BEFORE), MARKET.at(BEFORE)).positions["carry"].sum()
    )


def test_marks_are_the_class_move_and_the_issuers_own():
    rows = [NOTE | {"id": name, "issuer": name, "rating": "A", "coupon": 0, "spread": 100} for name in "XYZ"]
    years = (pd.Timestamp(NOTE["maturity"]) - TODAY).days / 365

    def worth(spread):
        return 1e7 * np.exp(-(0.04 + spread / 1e4) * years)

    marked = [
        row | {"spread": None, "price": worth(s) / 1e5} for row, s in zip(rows, (120, 120, 400), strict=True)
    ]
    found = bridge(rows, marked)
    assert found.by_position["spread"].tolist() == pytest.approx([worth(120) - worth(100)] * 3)
    assert found.by_position["issuer"].tolist() == pytest.approx([0, 0, worth(400) - worth(120)], abs=0.01)
    assert found.pnl - found.hypothetical == pytest.approx(2 * worth(120) + worth(400) - 3 * worth(100))


def test_a_treasury_and_a_swap_keep_their_marks():
    note = NOTE | {"name": "US TREASURY NOTE", "coupon": 0}
    before = [note | {"price": value(note, BEFORE) / 1e5}, SWAP | {"market_value": value(SWAP, BEFORE) + 500}]
    after = [note | {"price": value(note) / 1e5 - 0.25}, SWAP | {"market_value": value(SWAP) + 2000}]
    found = bridge(before, after).bridge
    assert (found["bond residual"], found["marks"]) == pytest.approx((-25_000, 1500))


def test_a_bond_that_leaves_on_its_call_date_was_called_and_one_that_stays_was_not():
    row = NOTE | {
        "coupon": 9,
        "maturity": "2035-06-18",
        "call_date": "2025-06-18",
        "call_price": 102,
        "spread": 0,
    }
    row |= {"call_style": "european"}
    called = bridge([NOTE | {"id": "other"}, row], [NOTE | {"id": "other"}]).lines.loc["note"]
    assert (called["coupons"], called["principal"]) == pytest.approx((-450_000, -1.02e7))
    stays = bridge([row], [row])
    assert stays.pnl == pytest.approx(value(row) + 450_000 - value(row, BEFORE))


def test_a_coupon_that_reaches_the_cash_row_counts_once():
    row, cash = NOTE | {"maturity": "2030-06-18"}, {"id": "cash", "type": "cash", "notional": 1e6}
    found = bridge([row, cash], [row, cash | {"notional": 1.2e6}])
    assert found.pnl == pytest.approx(found.end_value - found.start_value)
    assert (found.bridge["coupons"], found.bridge["cash balances"]) == pytest.approx((-2e5, 2e5))


def test_a_future_makes_its_margin_from_its_own_prices():
    row = {"id": "ZN", "type": "future", "ticker": "ZNU5", "quantity": 10, "basket": "4 2032-08-15"}
    found = bridge([row | {"price": 111}], [row | {"price": 111.5}])
    assert (found.pnl, found.bridge["margin"], found.end_value) == pytest.approx((5000, -5000, 0))


def test_a_swap_that_replaces_its_swaption_a_day_late_loses_no_day():
    swap = SWAP | {"coupon": 6}
    found = bridge([swap | {"id": "option", "type": "swaption", "expiry": BEFORE, "vol": 90}], [swap])
    assert found.pnl == pytest.approx(value(swap) - value(swap, BEFORE))
    assert found.bridge["exercises"] == pytest.approx(0, abs=0.01)
    assert not len(found.trades)


def test_a_blotter_has_round_trips_and_flat_days():
    deals = [(DATES[-5], 1e7, 99.0), (DATES[-5], -1e7, 99.1), (DATES[-3], 1e7, 99.0), (DATES[-2], -1e7, 99.5)]
    rows = [
        NOTE | {"coupon": 0, "trade_date": d, "notional": n, "dealt_price": p, "desk": "A"}
        for d, n, p in deals
    ]
    history = risk.read_book_history(pd.DataFrame(rows))
    found = risk.daily_pnl(history, MARKET, by="desk")
    assert (found.actual.iloc[0], found.pnl) == pytest.approx((10_000, 60_000))
    assert found.by_group["A"].sum() == pytest.approx(60_000)
    assert risk.explain_pnl(history, MARKET, DATES[-6]).by("desk").loc["A"].sum() == pytest.approx(60_000)


def test_the_days_of_one_book_add_up_to_its_period():
    held, market = risk.sample("mixed")
    found, whole = (each(held, market, market.dates[-12]) for each in (risk.daily_pnl, risk.explain_pnl))
    assert found.pnl == pytest.approx(whole.pnl, abs=0.01)
    assert found.to_date.loc["closing value", "Day"] == pytest.approx(whole.end_value, abs=0.01)
    assert "unexplained" not in found.days
    assert whole.plot().data[0].measure[-1] == "total"
    assert found.plot().data
    assert whole.plot_bridge().data


def test_a_default_volatility_that_is_estimated_again_is_volatility():
    market = risk.Market(inputs.history(4, 300))
    row, days = (
        NOTE | {"maturity": "2036-02-15", "call_date": "2028-02-15", "spread": 50},
        market.dates[[-21, -1]],
    )
    assert abs(bridge([row], [row], market, days).bridge["volatility"]) > 100


def test_a_floating_proxy_is_still_held_after_its_reset_and_one_that_matures_repays_principal():
    proxy = {"type": "proxy", "value": 1e6, "spread": 0}
    rows = [
        proxy | {"id": "floater", "proxy_model": "floater", "maturity": "2035-01-15"},
        proxy | {"id": "short", "maturity": "2025-05-15"},
    ]
    start, held = DATES[1], risk.Book(pd.DataFrame(rows))
    daily = risk.daily_pnl(held, MARKET, start)
    grown = 1e6 * np.exp(0.04025 * (TODAY - start).days / 365)
    assert daily.days["closing value"].iloc[-1] == pytest.approx(grown, rel=2e-4)
    assert daily.days["principal"].sum() == pytest.approx(-1e6 * np.exp(0.04 * 75 / 365), rel=5e-4)
    assert "coupons" not in daily.days or not daily.days["coupons"].any()


def last_days(row):
    """One position's P&L on the last day: by the one-day bridge, and at the end of a longer walk."""
    held = risk.Book(pd.DataFrame([row]))
    return risk.explain_pnl(held, MARKET), risk.daily_pnl(held, MARKET, DATES[-15])


def test_a_bond_with_dates_has_one_pnl_for_a_day_whatever_the_start():
    day, walk = last_days(NOTE | {"price": 97})
    assert walk.actual.iloc[-1] == pytest.approx(day.pnl, abs=0.01)


def test_a_tenor_counts_from_the_start_and_each_result_says_so():
    day, walk = last_days(NOTE | {"coupon": 0, "maturity": "10Y"})
    for result, pnl, start in ((day, day.pnl, BEFORE), (walk, walk.actual.iloc[-1], DATES[-15])):
        years = (start + pd.DateOffset(years=10) - TODAY).days / 365
        assert pnl == pytest.approx(
            1e7 * (np.exp(-0.04 * years) - np.exp(-0.0405 * (years + 1 / 365))), abs=5
        )
        assert f"held from {start:%Y-%m-%d}" in str(result)


def test_a_pool_has_its_stated_face_at_the_start_and_then_prepays():
    pool = {"type": "mbs", "notional": 1e7, "coupon": 5, "maturity": "2054-01-01", "cpr": 30, "spread": 50}
    day, walk = last_days(pool)
    left = 1 + walk.days["principal"].sum() / 1e7
    assert left == pytest.approx(0.7 ** (1 / 12), abs=0.002)  # one month's prepayment, and a little scheduled
    assert walk.actual.iloc[-1] == pytest.approx(left * day.pnl, rel=1e-3)


@pytest.mark.parametrize(("rating", "coupon_earned"), [("D", 0), ("CC", 8)])
def test_a_held_distressed_bond_earns_at_most_its_coupon_and_is_not_pulled_to_par(rating, coupon_earned):
    still = risk.Market(risk.CurveHistory(pd.DataFrame(4.0, DATES, ["1Y", "5Y", "30Y"]), quote="zero"))
    row, start = NOTE | {"coupon": 8, "price": 30, "issuer": "X", "rating": rating}, DATES[-15]
    earned = 1e7 * coupon_earned / 100 * (TODAY - start).days / 365
    for priced_on in (start, TODAY):
        held = book([row], priced_on)
        whole, walk = risk.explain_pnl(held, still, start), risk.daily_pnl(held, still, start)
        assert [whole.pnl, whole.hypothetical, walk.pnl] == pytest.approx([earned] * 3, abs=5)
        stated = whole.start_value if priced_on == start else walk.days["closing value"].iloc[-1]
        assert stated == pytest.approx(value(row, priced_on, still), rel=1e-4)
