import numpy as np
import pandas as pd
import pytest
import QuantLib as ql

import risk
from risk.market.returns import price_returns

NAN = np.nan


def history(rows, days=None, tenors=("2Y", "5Y", "10Y"), **terms):
    days = pd.bdate_range("2024-01-08", periods=len(rows)) if days is None else pd.DatetimeIndex(days)
    return risk.CurveHistory(pd.DataFrame(rows, days, list(tenors), dtype=float), **terms)


def test_a_tenor_with_a_gap_is_not_filled_and_shortens_no_other():
    changes = history([[1, 2, 3], [1.1, NAN, 3.3], [1.2, 2.4, 3.1], [1.2, 2.5, 3.1]]).changes()
    np.testing.assert_allclose(changes, [[10, NAN, 30], [10, NAN, -20], [0, 10, 0]])


def test_other_maturities_are_interpolated_on_tenors_quoted_on_both_dates():
    curves = history([[1, 2, 3], [1.1, 2.4, 3.3], [1.1, NAN, 3.7], [1.1, 2.0, NAN]])
    np.testing.assert_allclose(curves.changes(["72m", "3Y"]), [[38, 20], [20, 5], [NAN, NAN]])
    assert list(curves.changes(["120M", "18M"], extrapolate=True).columns) == ["10Y", "18M"]


def test_extrapolation_must_be_asked_for():
    curves = history([[1, 2, 3], [1.1, 2.4, 3.3]])
    with pytest.raises(risk.InputError, match="30Y cannot be interpolated"):
        curves.returns(["30Y"])
    np.testing.assert_allclose(curves.changes(["1Y", "30Y"], extrapolate=True), [[10, 30]])


def test_relative_changes_need_a_positive_yield():
    np.testing.assert_allclose(history([[-1, 0, 4], [1, 1, 5]]).changes(relative=True), [[NAN, NAN, 0.25]])


def test_easter_is_one_move_but_a_missing_week_is_not():
    days = ["2024-03-26", "2024-03-27", "2024-03-28", "2024-04-02", "2024-04-03", "2024-04-11"]
    curves = history(np.arange(18).reshape(6, 3) / 10, days)
    assert curves.changes()["2Y"].isna().tolist() == curves.returns()["2Y"].isna().tolist() == [0, 0, 0, 0, 1]


def test_monthly_changes_use_month_ends_and_leave_out_part_months():
    days = pd.bdate_range("2024-01-02", "2024-07-10")
    days = days[(days < "2024-04-05") | (days > "2024-04-30")]
    changes = history(np.outer(days.day_of_year, [0.01] * 3), days).changes(frequency="monthly")["2Y"]
    assert changes.index.strftime("%m-%d").tolist() == ["02-29", "03-29", "04-04", "05-31", "06-28"]
    np.testing.assert_allclose(changes, [29, 29, NAN, NAN, 28])


def test_monthly_data_has_no_daily_moves():
    curves = history(np.ones((14, 3)), pd.date_range("2023-01-01", periods=14, freq="MS"))
    assert curves.changes(frequency="quarterly").index.month.tolist() == [6, 9, 12]
    with pytest.raises(risk.InputError, match="is monthly"):
        curves.changes(frequency="daily")


@pytest.mark.parametrize(("bought", "sold"), [(4.0, 4.57), (-0.5, -0.2), (0.1, 0.0), (12.0, 9.0)])
def test_total_return_of_a_par_bond_matches_quantlib(bought, sold):
    issue, sale = ql.Date(15, 5, 2023), ql.Date(16, 5, 2023)
    schedule = ql.MakeSchedule(issue, ql.Date(15, 5, 2033), ql.Period("6M"))
    count = ql.ActualActual(ql.ActualActual.ISMA)
    flows = ql.FixedRateBond(0, 100, schedule, [bought / 100], count).cashflows()
    rate = ql.InterestRate(sold / 100, count, ql.Compounded, ql.Semiannual)
    expected = ql.CashFlows.npv(flows, rate, False, sale, sale) / 100 - 1
    found = history([[bought] * 3, [sold] * 3], ["2023-05-15", "2023-05-16"]).returns()["10Y"].iloc[0]
    # A curve discounts by actual days and a yield by equal half-years, which differ by a day or so.
    assert found == pytest.approx(expected, rel=2e-4)


def test_a_lone_tenor_is_a_flat_curve():
    lone, flat = history([[4], [4.5]], tenors=["10Y"]), history([[4] * 3, [4.5] * 3])
    np.testing.assert_allclose(lone.returns()["10Y"], flat.returns()["10Y"], rtol=2e-4)


def test_zero_and_bill_returns_match_their_prices():
    days, held = ["2024-01-05", "2024-01-08"], 3 / 365
    zero = history([[2, 3, 4], [2, 3.1, 4.2]], days, quote="zero").returns()["10Y"].iloc[0]
    assert zero == pytest.approx(np.exp(-(0.042 - 0.011 / 5 * held) * (10 - held)) / np.exp(-0.4) - 1)
    bill = history([[5], [5.2]], days, ["3M"]).returns()["3M"].iloc[0]
    assert bill == pytest.approx((1 + 0.05 / 4) / (1 + 0.052 * (0.25 - held)) - 1)


def test_on_a_still_curve_the_return_is_carry_and_roll():
    curves = history([[3.98, 3.99, 4]] * 2)
    total, carry, roll, price = (
        curves.returns(part=p)["10Y"].iloc[0] for p in ("total", "carry", "roll", "price")
    )
    assert carry == pytest.approx(1.02 ** (2 / 365) - 1)
    assert roll == pytest.approx((1 - 1.02**-20) / 0.04 * 0.00002 / 365, rel=1e-3)
    assert (price, total) == (0, pytest.approx(carry + roll))


def test_treasury_returns_agree_with_bonds_priced_on_the_bootstrapped_curve(treasury):
    market, returns, errors = risk.Market(treasury), treasury.returns(), []
    for row in range(4100, len(treasury.dates), 50):
        before, after = treasury.dates[row - 1 : row + 1]
        terms = {"type": "bond", "notional": 1.0, "maturity": before + pd.DateOffset(years=10)}
        book = risk.Book(pd.DataFrame([terms | {"coupon": treasury.yields.loc[before, "10Y"]}]))
        errors.append(risk.price(book, market.at(after))["value"].iloc[0] - 1 - returns.loc[after, "10Y"])
    print(
        f"{len(errors)} days: worst {np.abs(errors).max() * 1e4:.2f} bp, mean {np.mean(errors) * 1e4:.3f} bp"
    )
    assert np.abs(errors).max() < 1e-4


def test_prices_across_calendars_listings_and_suspensions():
    days = pd.bdate_range("2024-07-01", periods=8)
    prices = pd.DataFrame(
        {
            "holiday": [100, 110, NAN, 121, 121, 121, 121, 121],
            "open": [10, 10, 11, 22, 22, 22, 22, 22],
            "late": [NAN, NAN, NAN, NAN, 5, 6, 6, NAN],
            "suspended": [1, 1, NAN, NAN, NAN, NAN, 2, 3],
        },
        days,
    )
    each, common = price_returns(prices), price_returns(prices, calendar="common")
    np.testing.assert_allclose(each["holiday"][:3], [0.1, NAN, 0.1])
    np.testing.assert_allclose(each["late"], [NAN] * 4 + [0.2, 0, NAN])
    np.testing.assert_allclose(each["suspended"], [0] + [NAN] * 5 + [0.5])
    np.testing.assert_allclose(common.loc["2024-07-04", ["holiday", "open"]], [0.1, 1.2])
    assert len(common) == len(each) - 1


def test_weekly_log_returns_add_up_the_daily_ones():
    prices = risk.sample()[1].prices
    weekly, daily = price_returns(prices, "weekly", log=True), price_returns(prices, log=True)
    np.testing.assert_allclose(weekly, daily.resample("W").sum().iloc[1:-1], atol=1e-12)
    assert weekly.attrs["simulated"]


def test_apple_on_the_worst_day_of_2020(real_data):
    prices = risk.read_prices(real_data / "equities" / "us_large_caps_adj_close_2005_2023.csv")
    assert price_returns(prices).loc["2020-03-16", "AAPL"] == pytest.approx(-0.1286, abs=5e-5)
