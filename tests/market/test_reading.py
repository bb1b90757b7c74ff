"""Slips in the market's files are named, and each kind of file has a limit on its size."""

import io
import math

import numpy as np
import pandas as pd
import pytest

import risk
from risk.market.events import EventCalendar
from tests.market.samples import CPI_BY_PERIOD, CPI_BY_YEAR, EIOPA, EVENTS, VOLS


def read(reader, text, **options):
    return reader(io.StringIO(text), **options)


@pytest.mark.parametrize(
    ("reader", "text", "cause"),
    [
        (risk.read_cpi, CPI_BY_YEAR.replace("312.332", "x312.332"), "line 6: the value is 'x312.332'"),
        (risk.read_cpi, CPI_BY_YEAR.replace("312.332", "#REF!"), "line 6: the value is '#REF!'"),
        (risk.read_cpi, CPI_BY_YEAR.replace("2024", "2O24"), "line 6: the year is '2O24'"),
        (risk.read_cpi, CPI_BY_YEAR.replace("2023", "23"), "line 5: the year is '23'"),
        (risk.read_cpi, CPI_BY_YEAR.partition("2023")[0], "no figures for its months"),
        (risk.read_cpi, CPI_BY_PERIOD.replace("M01", "N01"), "line 5: the period is 'N01'"),
        (risk.read_cpi, CPI_BY_PERIOD.replace("M12", "M11"), "line 3: there are two figures for one month"),
        (risk.read_curves, EIOPA.replace(",4,", ",4x,"), "line 10 has a rate but no maturity"),
        (risk.read_curves, EIOPA.replace("0.02602", "2.602"), "line 8: the rate 2.602 would be 260%"),
        (risk.read_curves, EIOPA.replace("30_06", "31_06"), "no valid date"),
        (risk.read_vols, VOLS["pairs"].replace("1Mx2Y", "1Mx2"), "line 2 has figures but no expiry"),
        (risk.read_vols, "Expiry,2Y,10Y\n1X,95,93\n1Y,91,90\n", "line 2 has figures but no expiry"),
        (risk.read_vols, VOLS["grid"].replace("5Y,10Y", "5Y,1OY"), "the heading '1OY' is no tenor"),
        (risk.read_vols, VOLS["smile"].replace("+50", "+5O"), "the heading '\\+5O' is no strike"),
        (risk.read_vols, VOLS["stacked"].replace("-50bp", ""), "1Y:2Y is 118.5, but an earlier table"),
    ],
)
def test_a_slip_is_refused_and_not_passed_over(reader, text, cause):
    with pytest.raises(risk.InputError, match=cause):
        read(reader, text)


def test_the_last_of_two_cpi_figures_can_be_kept():
    table = read(risk.read_cpi, CPI_BY_PERIOD.replace("M12", "M11"), duplicates="last")
    assert table["USCPI"].tolist() == [306.746, 308.417]


def test_eiopas_rates_may_be_saved_in_percent():
    in_percent = EIOPA.replace("0.02", "2.").replace("0.04", "4.")
    continuous = 100 * np.log([1.02501, 1.02602, 1.02703, 1.02804])
    for curve in (read(risk.read_curves, EIOPA), read(risk.read_curves, in_percent, unit="percent")):
        assert curve.yields.loc["2026-06-30"].tolist() == pytest.approx(continuous)


def test_a_country_that_is_not_known_is_not_in_the_euro():
    assert read(risk.read_curves, EIOPA.replace("UK_", "IL_"), series="United Kingdom").currency is None


def test_a_strike_may_have_an_exponent():
    assert read(risk.read_vols, VOLS["smile"].replace("-50", "-5.00E+01"))["1Y:10Y:-50bp"].item() == 103.1


def flat_curve(days):
    return risk.CurveHistory(pd.DataFrame({"1Y": 3.0, "30Y": 3.0}, days), quote="zero", currency="EUR")


@pytest.mark.parametrize("shifts", [(0.01, 0.03), (0.03, 0.01)])
def test_each_date_has_its_own_shift(shifts):
    days = pd.bdate_range(end="2024-03-19", periods=40)
    by_day = pd.Series(np.repeat(shifts, [38, 2]), days)
    lines = [
        f"{day:%Y%m%d} SWAPTION/RATE_SLNVOL/EUR/1Y/10Y/ATM 0.15\n"
        f"{day:%Y%m%d} SWAPTION/SHIFT/EUR/10Y {shift}\n"
        for day, shift in by_day.items()
    ]
    # A normal volatility at the money is about the Black one times the shifted forward rate.
    expected = 1e4 * 0.15 * (np.expm1(0.03) * 360 / 365 + by_day)
    for order in (lines, lines[::-1]):
        market = risk.Market(flat_curve(days), vols=read(risk.read_vols, "".join(order)))
        assert market.levels()["vol:EUR:1Y:10Y"].tolist() == pytest.approx(expected.tolist(), rel=2e-3)
        assert risk.vol_surface(market).vol("1Y", "10Y") == pytest.approx(expected.iloc[-1], rel=2e-3)


@pytest.mark.parametrize("first_30y", [3.0, np.nan])
def test_black_quotes_past_the_curves_end_are_converted_on_their_own_days_curve(first_30y):
    days = pd.bdate_range(end="2024-06-28", periods=40)
    yields = pd.DataFrame({"1Y": 3.0, "20Y": 3.0, "30Y": np.linspace(3, 4, 40)}, days)
    yields.iloc[0, -1] = first_30y
    vols = pd.DataFrame({"EUR:20Y:30Y:black": np.linspace(25, 26, 40)}, days)
    market = risk.Market(risk.CurveHistory(yields, quote="zero", currency="EUR"), vols=vols)
    # On the first day the curve is flat. Black's price at the money is F * (2 * N(deviation / 2) - 1).
    forward, deviation = np.expm1(0.03) * 360 / 365, 0.25 * math.sqrt(20)
    normal = forward * math.erf(deviation / math.sqrt(8)) * math.sqrt(2 * math.pi / 20)
    assert market.levels()["vol:EUR:20Y:30Y"].iloc[0] == pytest.approx(1e4 * normal, rel=1e-3)


def test_a_later_answer_may_name_a_volatility_as_its_file_does():
    market = risk.Market(flat_curve(pd.bdate_range(end="2024-03-19", periods=2)))
    assert market.answering([("vol:1Yx10Y", "2024-03-19", "drop")]).answers[0].series == "vol:EUR:1Y:10Y"


def test_events_of_one_kind_may_be_at_different_times():
    text = EVENTS["timed"].replace("2027-02-17,UK CPI,07:00", "2027-02-17,UK CPI,17:00")
    arrivals = EventCalendar.of(read(risk.read_events, text)).schedules["UK CPI"].arrivals("GBP")
    assert arrivals.astype("datetime64[D]").astype(str).tolist() == ["2027-01-20", "2027-02-18"]


@pytest.mark.slow
def test_the_limits():
    today = pd.to_datetime(["2024-03-19"])
    sparse = pd.DataFrame({f"{n}Mx{n}M": 100.0 for n in range(1, 102)}, today)
    strikes = pd.DataFrame({f"{n % 100 + 1}Mx{n % 100 + 1}M {n / 1000}%": 100.0 for n in range(2001)}, today)
    indices = "Series ID,Year,Period,Value\n" + "".join(f"S{n},2024,M01,100\n" for n in range(10_001))
    maturities = EIOPA + "".join(f",{n},0.03,0.03\n" for n in range(5, 1002))
    events = pd.DataFrame({"date": today[0], "kind": np.arange(100_001).astype(str)})
    series = "date,name,rate\n" + "".join(f"2024-03-19,S{n},100\n" for n in range(20_001))
    for load, cause in [
        (lambda: risk.Market(flat_curve(today), events=events), "100,001 events"),
        (lambda: risk.read_events(events[:101]), "101 kinds of event"),
        (lambda: read(risk.read_series, series, unit="bp"), "20,001 assets"),
        (lambda: risk.Market(flat_curve(today), vols=sparse), "10,201 expiries times tenors"),
        (lambda: risk.Market(flat_curve(today), vols=strikes), "20,010,000 nodes times strikes"),
        (lambda: read(risk.read_vols, "Expiry,2Y\n1M,100\n" * 3001), "3,001 tables of quotes"),
        (lambda: read(risk.read_cpi, indices), "10,001 price indices"),
        (lambda: read(risk.read_curves, maturities), "1,001 tenors"),
        (
            lambda: risk.Market(flat_curve(today), answers=[("1Y", today[0], "drop")] * 10_001),
            "10,001 answers",
        ),
    ]:
        with pytest.raises(risk.InputError, match=f"{cause}.* is past the limit"):
            load()
