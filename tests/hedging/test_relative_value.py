import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import QuantLib as ql

import risk
from benchmarks import inputs
from risk.hedging import bond_curve, curve_trades, rich_cheap
from risk.hedging.relative_value.reversion import Reversion
from risk.tables import write_csv
from tests.hedging.helpers import MARKET, factor_exposure

CURVES = MARKET.curves["USD"]


def bumped(tenor, bp):
    yields = CURVES.yields.copy()
    yields.loc[yields.index[-1], tenor] += bp / 100
    return risk.Market(replace(CURVES, yields=yields))


def test_a_planted_cheap_tenor_is_found_and_bought():
    market = bumped("7Y", 15)
    tenors = rich_cheap(market).tenors
    assert tenors["z_score"].idxmax() == "7Y"
    assert tenors["view"]["7Y"] == "cheap"
    assert curve_trades(market).weights["7Y"].iloc[0] > 0


def test_half_lives_and_the_unit_root_test_on_known_processes():
    from scipy.signal import lfilter

    noise = np.random.default_rng(0).normal(size=(250, 200))
    reverting, walking = (
        Reversion(lfilter([1], [1, -(0.5 ** (1 / 5))], noise, axis=0)),
        Reversion(noise.cumsum(0)),
    )
    assert np.median(reverting.half_life) == pytest.approx(5, rel=0.08)
    assert (reverting.p_values(np.arange(60)) < 0.05).mean() > 0.8
    assert (walking.p_values(np.arange(100)) < 0.05).mean() < 0.12


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_p_values_equal_statsmodels():
    from statsmodels.tsa.stattools import adfuller

    result = curve_trades(MARKET)
    expected = [adfuller(series, 1, autolag=None)[1] for _, series in result.levels.items()]
    assert list(result.trades["p_value"]) == pytest.approx(expected, rel=1e-6)


def test_signals_use_no_later_data():
    day = "2026-02-02"
    for analysis in (rich_cheap, curve_trades):
        cut, whole = analysis(CURVES.between(end=day)), analysis(MARKET.at(day))
        pd.testing.assert_frame_equal(cut.summary(), whole.summary())


@pytest.mark.parametrize("quote", ["par", "zero", "swap"])
def test_tickets_are_neutral_to_their_factors(quote):
    market = risk.Market(replace(CURVES, quote=quote))
    for kind, neutral in (("spread", 1), ("butterfly", 2)):
        screen = curve_trades(market, kind=kind, top=2)
        assert screen.trades["score"].is_monotonic_decreasing
        tickets = risk.read_book(io.StringIO(write_csv(screen.tickets(1, 5000, lot=0).positions, index=True)))
        assert len(tickets) == neutral + 1
        assert abs(risk.price(tickets, market)["dv01"].iloc[1]) == pytest.approx(5000)
        assert factor_exposure(tickets, market).iloc[:neutral].abs().max() < 1e-8 * 5000


def test_a_trade_earns_its_level_and_on_a_flat_curve_no_carry():
    screen = curve_trades(MARKET, top=1)
    move = MARKET.move(*MARKET.dates[-2:])
    side, change = np.sign(screen.trades["deviation"].iloc[0]), screen.levels.iloc[:, 0].diff().iloc[-1]
    pnl = risk.revalue(screen.tickets(0, 1000), MARKET, move / 1000).iloc[0]
    assert pnl == pytest.approx(-side * change, abs=2e-3)
    yields = CURVES.yields - CURVES.yields.iloc[-1] + 4
    flat = curve_trades(replace(CURVES, yields=yields, quote="zero")).trades
    assert flat[["carry", "roll"]].abs().max().max() < 1e-8


def test_roll_on_a_straight_zero_curve_is_its_slope():
    years = np.array([risk.market.tenors.parse_tenor(tenor).years for tenor in CURVES.tenors])
    yields = CURVES.yields - CURVES.yields.iloc[-1] + 0.1 * years
    screen = curve_trades(replace(CURVES, yields=yields), tenors=["2Y", "3Y"], horizon=250)
    # With 10 bp a year of slope, a bond rolls down 10 bp in a year, on the duration that it has left.
    rolls = np.array([1 / 2, 2 / 3]) * 10 * 350 / 365
    assert screen.trades["roll"].iloc[0] == pytest.approx(screen.weights.iloc[0] @ rolls, abs=0.25)


def svensson(t, b0=4.8, b1=-1.2, b2=-2.0, b3=2.5, tau1=1.8, tau2=11.0):
    x, y = t / tau1, t / tau2
    first, second = (1 - np.exp(-x)) / x, (1 - np.exp(-y)) / y
    return b0 + b1 * first + b2 * (first - np.exp(-x)) + b3 * (second - np.exp(-y))


@pytest.fixture(scope="module")
def priced():
    """Bonds that QuantLib prices on a known Svensson curve."""
    rows, today = inputs.bonds(0, 60), ql.Date.from_date(MARKET.as_of)
    prices = []
    for maturity, coupon in zip(rows["maturity"], rows["coupon"], strict=True):
        terms = (
            ql.Period("6M"),
            ql.NullCalendar(),
            ql.Unadjusted,
            ql.Unadjusted,
            ql.DateGeneration.Backward,
            True,
        )
        schedule = ql.Schedule(today - 800, ql.Date.from_date(maturity.date()), *terms)
        bond = ql.FixedRateBond(0, 100, schedule, [coupon / 100], ql.ActualActual(ql.ActualActual.ISMA))
        t, amounts = np.array(
            [((f.date() - today) / 365, f.amount()) for f in bond.cashflows() if f.date() > today]
        ).T
        prices.append(amounts @ np.exp(-svensson(t) * t / 100) - bond.accruedAmount(today))
    return rows.assign(price=prices)


@pytest.mark.parametrize(
    ("model", "tolerance"), [("svensson", 0.01), ("spline", 1.0), ("nelson-siegel", 8.0)]
)
def test_a_known_curve_is_recovered(priced, model, tolerance):
    result = bond_curve(risk.Book(priced), MARKET, model)
    years = np.arange(2.0, 26)
    assert result.error < tolerance
    assert 100 * np.abs(result.zero_rates(years) - svensson(years)).max() < 2 * tolerance


def test_a_cheap_bond_stands_out_without_bending_the_curve(priced):
    row = (priced["maturity"] - pd.Timestamp("2041-01-01")).abs().idxmin()
    cheap = priced.assign(price=priced["price"] - 3 * (priced.index == row))
    before, after = (risk.price(risk.Book(rows), MARKET)["ytm"].iloc[row] for rows in (priced, cheap))
    residual = bond_curve(risk.Book(cheap), MARKET).bonds["residual"]
    assert residual.index[0] == str(row + 1)
    assert residual.iloc[0] == pytest.approx(100 * (after - before), abs=0.5)
    assert residual.iloc[1:].abs().max() < 0.5


def test_prices_are_fitted_on_their_own_date(priced):
    later = risk.Market(replace(CURVES, yields=CURVES.yields.shift(30, freq="B")))
    result = bond_curve(risk.Book(priced, as_of=MARKET.as_of), later.at(later.as_of))
    assert result.as_of == MARKET.as_of
    assert result.error < 0.01


@pytest.mark.parametrize(
    "call",
    [
        lambda: rich_cheap(MARKET, "EUR"),
        lambda: rich_cheap(MARKET, window=5),
        lambda: rich_cheap(MARKET.at(MARKET.dates[10])),
        lambda: rich_cheap(replace(CURVES, yields=CURVES.yields[["2Y", "10Y"]])),
        lambda: rich_cheap("curves.csv"),
        lambda: curve_trades(MARKET, tenors=["4Y", "5Y"]),
        lambda: curve_trades(MARKET, tenors=["2Y", "5Y"], kind="butterfly"),
        lambda: curve_trades(MARKET).tickets("1Y-99Y"),
        lambda: bond_curve(risk.Book(inputs.bonds(0, 20)), MARKET),
    ],
)
def test_bad_arguments_are_refused(call):
    with pytest.raises(risk.InputError):
        call()


def test_a_new_tenor_is_named_and_not_scored(treasury):
    result = rich_cheap(risk.Market(treasury, as_of="2006-03-31"))
    assert "30Y" not in result.tenors.index
    assert "Too few quotes to be scored: 30Y." in result.provenance.notes
    assert result.tenors.notna().all().all()


def test_bills_that_drift_with_policy_are_not_scored():
    # A steady rise of the bills alone is a run of hikes that the rest of the curve had already priced.
    yields, bills = CURVES.yields.copy(), ["1M", "2M", "3M", "4M", "6M"]
    yields.loc[yields.index[-250:], bills] += np.linspace(0, 4, 250)[:, None]
    result = rich_cheap(replace(CURVES, yields=yields))
    assert list(result.tenors.index) == list(result.residuals) == list(yields.columns.drop(bills))
    assert result.tenors["residual"].abs().max() < 10
    assert "Not scored, since the factors are fitted from one year out: 1M, 2M" in repr(result)


def test_treasury_residuals_after_a_year_of_hikes_are_a_few_bp(treasury):
    tenors = rich_cheap(risk.Market(treasury, as_of="2023-03-31")).tenors
    assert tenors.index[0] == "1Y"
    assert tenors["residual"].abs().max() < 5
