"""Nelson-Siegel factors, their forecasts and the term premium, against published values and closed forms."""

import json

import numpy as np
import pandas as pd
import pytest
import QuantLib as ql
from statsmodels.regression.linear_model import OLS
from typer.testing import CliRunner

import risk
from risk.cli.main import build_app

TENORS = ["3M", "6M", "1Y", "2Y", "3Y", "5Y", "7Y", "10Y", "20Y", "30Y"]
YEARS = np.array([0.25, 0.5, 1, 2, 3, 5, 7, 10, 20, 30])
TAU = 1 / (12 * 0.0609)
MEANS = np.array([5, -2, 1])


def svensson(betas, taus, years=YEARS):
    first, second = years / taus[0], years / taus[-1]
    slope = (1 - np.exp(-first)) / first
    humps = [slope - np.exp(-first), (1 - np.exp(-second)) / second - np.exp(-second)]
    return betas @ np.array([np.ones(len(years)), slope, *humps])[: betas.shape[-1]]


def zero_curves(rates, tenors=TENORS):
    dates = pd.date_range("1960-01-01", periods=len(rates), freq="BME")
    return risk.CurveHistory(pd.DataFrame(rates, dates, tenors), quote="zero", currency="USD")


def reverting(months, persistence, size, seed, count=3):
    shocks = np.random.default_rng(seed).normal(0, size, (months, count))
    for month in range(1, months):
        shocks[month] += persistence * shocks[month - 1]
    return shocks


@pytest.fixture(scope="module")
def fed_zeros(real_data):
    return risk.read_curves(real_data / "curves" / "fed_gsw_zero_yields_1961_2023.csv")


def test_known_factors_are_recovered_whichever_tenors_are_quoted():
    betas = MEANS + reverting(60, 0.9, 0.1, 0)
    rates = svensson(betas, [TAU])
    rates[:20, -2:] = rates[30:50, 0] = np.nan
    fit = risk.nelson_siegel(zero_curves(rates))
    np.testing.assert_allclose(fit.factors, betas, atol=1e-6)
    np.testing.assert_allclose(fit.fitted, rates, atol=1e-6)


@pytest.mark.parametrize("decay", ["history", "date"])
@pytest.mark.parametrize(("model", "taus"), [("nelson-siegel", [2.2]), ("svensson", [1.1, 9.0])])
def test_decay_times_are_found(model, taus, decay):
    betas = np.array([5, -2, 3, -2.5])[: 2 + len(taus)] + reverting(30, 0.9, 0.05, 1, 2 + len(taus))
    fit = risk.nelson_siegel(zero_curves(svensson(betas, taus)), model=model, decay=decay)
    np.testing.assert_allclose(fit.decays.median(), taus, rtol=1e-3)
    assert fit.rms_error.max() < 0.2


def test_par_yields_are_fitted_as_the_zero_rates_that_quantlib_finds():
    curves = next(iter(risk.sample()[1].curves.values()))
    fit, day = risk.nelson_siegel(curves), curves.dates[-700]
    quotes = curves.yields.loc[day].dropna()
    today = ql.Settings.instance().evaluationDate = ql.Date(day.day, day.month, day.year)
    helpers = []
    for tenor, rate in quotes.items():
        end = today + ql.Period(tenor)
        bill = end - today < 190
        period = ql.Period(ql.Once) if bill else ql.Period("6M")
        rule = (ql.NullCalendar(), ql.Unadjusted, ql.Unadjusted, ql.DateGeneration.Backward, False)
        basis = ql.Actual365Fixed() if bill else ql.ActualActual(ql.ActualActual.ISMA)
        price = ql.QuoteHandle(ql.SimpleQuote(100))
        schedule = ql.Schedule(today, end, period, *rule)
        helpers.append(ql.FixedRateBondHelper(price, 0, 100, schedule, [rate / 100], basis, ql.Unadjusted))
    curve = ql.PiecewiseLogLinearDiscount(today, helpers, ql.Actual365Fixed())
    ends = [today + ql.Period(tenor) for tenor in quotes.index]
    expected = [100 * curve.zeroRate(end, ql.Actual365Fixed(), ql.Continuous).rate() for end in ends]
    np.testing.assert_allclose(fit.zeros.rates.loc[day, quotes.index], expected, atol=0.015)


def test_svensson_follows_the_feds_published_parameters_below_its_shortest_tenor(real_data, fed_zeros):
    published = pd.read_excel(
        real_data / "term_structure" / "gsw_ns_params.xlsx", index_col=0, engine="calamine"
    )
    fit = risk.nelson_siegel(fed_zeros, "2016-01-01", "2016-12-31", model="svensson", decay="date")
    years, gaps = np.array([0.25, 0.5, 1.5]), []
    for day, row in (
        published.set_axis(pd.to_datetime(published.index)).reindex(fit.factors.index).dropna().iterrows()
    ):
        ours = svensson(fit.factors.loc[day].to_numpy(), fit.decays.loc[day].to_numpy(), years)
        gaps.append(100 * abs(ours - svensson(row.to_numpy()[:4], row.to_numpy()[4:], years)).max())
    assert len(gaps) > 200
    assert np.median(gaps) < 0.5  # bp


def test_level_moves_with_shift_and_slope_against_twist(treasury):
    likeness = risk.nelson_siegel(treasury).against_components
    assert likeness.loc["level", "shift"] > 0.7
    assert likeness.loc["slope", "twist"] < -0.5


def test_a_forecast_is_a_regression_on_earlier_months_alone():
    betas = MEANS + reverting(120, 0.9, 0.2, 2)
    rates = svensson(betas, [TAU])
    found = risk.diebold_li(zero_curves(rates), months=[6])

    def forecast(month):
        fits = [OLS(b[6 : month + 1], np.c_[np.ones(month - 5), b[: month - 5]]).fit() for b in betas.T]
        return svensson(
            np.array([fit.params @ [1, b] for fit, b in zip(fits, betas[month], strict=True)]), [TAU]
        )

    np.testing.assert_allclose(found.forecast.loc[6], forecast(119), atol=1e-6)
    np.testing.assert_allclose(found.errors.iloc[0], 100 * (forecast(41) - rates[47]), atol=1e-4)
    np.testing.assert_allclose(found.walk_errors.iloc[0], 100 * (rates[41] - rates[47]))


@pytest.mark.parametrize(("persistence", "ratio"), [(0.5, 0.75**0.5), (1.0, 1.0)])
def test_the_score_is_the_closed_form_ratio(persistence, ratio):
    # An AR(1) forecast has (1 + persistence) / 2 of the squared error of a forecast of no change.
    curves = zero_curves(svensson(MEANS + reverting(900, persistence, 0.1, 3), [TAU]))
    score = risk.diebold_li(curves, months=[1]).summary().loc[1]
    assert score["ratio"] == pytest.approx(ratio, abs=0.03)
    assert persistence == 1 or score["p-value"] < 1e-4


def test_the_count_of_forecasts_is_a_whole_number():
    # Of 60 months, the first 36 pairs train the regression and the last month has no outcome.
    found = risk.diebold_li(zero_curves(svensson(MEANS + reverting(60, 0.9, 0.2, 4), [TAU])), months=[1])
    for counts in (found.summary()["forecasts"], found.scores["forecasts"]):
        assert counts.dtype.kind == "i"
        assert set(counts) == {60 - 36 - 1}


def test_a_missing_month_is_not_taken_for_the_next():
    curves = zero_curves(svensson(MEANS + reverting(100, 0.9, 0.2, 4), [TAU]))
    whole, holed = (
        risk.diebold_li(c, months=[1])
        for c in (curves, risk.CurveHistory(curves.yields.drop(curves.dates[70]), quote="zero"))
    )
    assert len(holed.errors) == len(whole.errors) - 2
    pd.testing.assert_frame_equal(holed.walk_errors, whole.walk_errors.loc[holed.walk_errors.index])


def test_the_premium_of_a_vasicek_economy_is_its_closed_form():
    # The short rate reverts to 4%, and bonds are priced as if to 6%.
    persistence, months = 0.9, np.arange(3, 121, 3)
    short = reverting(2400, persistence, 0.1, 5, 1)
    short -= short.mean()
    weights = (1 - persistence**months) / (1 - persistence) / months
    dates = pd.date_range("1960-01-01", periods=len(short), freq="BME")
    rates = pd.DataFrame(6 + (short + 4 - 6) * weights, dates, [f"{n}M" for n in months])
    found = risk.term_premium(risk.CurveHistory(rates, quote="zero"), factors=1)
    np.testing.assert_allclose(found.premium.mean(), 2 * (1 - weights[3::4]), atol=0.02)
    assert found.premium.std().max() < 0.02


def test_the_ten_year_premium_follows_the_new_york_feds(real_data, fed_zeros):
    path = real_data / "term_structure" / "ACMTermPremium_monthly.csv"
    theirs = pd.read_csv(path, index_col=0, parse_dates=True, date_format="%d-%b-%Y")["ACMTP10"]
    both = pd.concat([risk.term_premium(fed_zeros).premium["10Y"], theirs], axis=1, join="inner")
    assert len(both) > 700
    assert both.diff().corr().iloc[0, 1] > 0.98
    assert (both["10Y"] - both["ACMTP10"]).abs().mean() < 0.05


def test_a_market_gives_no_data_after_its_date():
    market = risk.sample()[1]
    day, curves = market.dates[-300], next(iter(market.curves.values()))
    pd.testing.assert_frame_equal(
        risk.term_premium(market.at(day)).premium, risk.term_premium(curves.between(end=day)).premium
    )


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda c: risk.term_premium(c.between("2000-01-01", c.dates[300])), "48 month ends"),
        (
            lambda c: risk.term_premium(risk.CurveHistory(c.yields[["2Y", "5Y", "10Y", "30Y"]])),
            "span 1Y to 7Y",
        ),
        (lambda c: risk.diebold_li(c.between("2000-01-01", c.dates[300])), "longer history"),
        (lambda c: risk.nelson_siegel(risk.CurveHistory(c.yields[["2Y", "10Y"]])), "no date with 3 tenors"),
        (lambda c: risk.nelson_siegel(c.yields), "read_curves"),
        (lambda c: risk.diebold_li(c, months=6), "Give a list"),
    ],
)
def test_refusals_say_what_is_lacking(call, words):
    with pytest.raises(risk.InputError, match=words):
        call(next(iter(risk.sample()[1].curves.values())))


@pytest.mark.parametrize("name", ["term_premium", "nelson_siegel", "diebold_li"])
def test_the_commands_give_the_librarys_figures(name):
    done = CliRunner().invoke(build_app(), [name.replace("_", "-"), "--json"])
    result = getattr(risk, name)(risk.sample()[1])
    assert json.loads(done.stdout)["summary"] == result.to_dict()["summary"]
    assert result.plot().data


def test_the_report_has_the_section_when_asked():
    config = risk.report.ReportConfig(analysis={"term_structure": True, "backtest_days": 0, "hedge": False})
    section = risk.report.build_report(*risk.sample(), config).to_dict()["sections"]["term_structure"]
    premium = risk.term_premium(risk.sample()[1]).premium["10Y"].iloc[-1]
    assert section["term_premium"][-1]["premium"] == pytest.approx(premium)
