"""Simulated curves: their law, their bounds and drift, their joint drivers, and their files."""

import json
import math
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import risk
from benchmarks.studies import paths as paths_study
from risk.cli.main import main
from risk.factors import forecast_covariance
from risk.factors.dynamics import DriverDynamics
from risk.report import ReportConfig
from risk.report.measures import Measures
from risk.report.paths import paths_section

TENORS = ["3M", "1Y", "2Y", "5Y", "10Y", "20Y", "30Y"]
USUAL = [3.0, 3.2, 3.4, 3.7, 4.0, 4.2, 4.3]


def history(last=USUAL, days=800, bp=5.0, end="2024-06-28", **options):
    """A random walk of level and slope that ends on `last`."""
    shapes = np.vstack([np.ones(7), np.linspace(-0.5, 0.5, 7), 0.1 * np.eye(7)])
    walk = np.cumsum(np.random.default_rng(1).normal(0, bp / 100, (days, 9)) @ shapes, axis=0)
    yields = pd.DataFrame(walk - walk[-1] + last, pd.bdate_range(end=end, periods=days), TENORS)
    return risk.CurveHistory(yields, **options)


@pytest.fixture(scope="module")
def market():
    return risk.Market(history())


@pytest.fixture(scope="module")
def mixed():
    return risk.sample("mixed")[1]


@pytest.fixture(scope="module")
def decade(market):
    return risk.simulate_curves(market, 2520, 120, 1000)


def test_yields_are_path_by_step_by_tenor_in_percent_about_today(market):
    paths = risk.simulate_curves(market, paths=2001)
    assert paths.yields.shape == (2001, 12, 7)
    assert paths.tenors == TENORS
    assert paths.dates[-1] == pd.Timestamp("2024-06-28") + pd.offsets.BDay(250)
    assert np.median(paths.yields[:, -1], axis=0) == pytest.approx(USUAL, abs=0.01)


def test_paths_join_the_twenty_day_forecast(mixed):
    labels = ["UST:3M", "UST:10Y", "SOFR:10Y", "EUR:2Y", "fx:EUR", "equity:TECH4", "spread:HY"]
    model = DriverDynamics.of(mixed, labels, [20, 21])
    moves = np.concatenate([model.draw(chunk) for chunk in model.chunks(20_000, 0)])
    forecast = forecast_covariance(mixed, labels, 20).to_numpy()
    sizes = np.sqrt(np.diag(forecast))
    assert moves[:, 0].std(axis=0) == pytest.approx(sizes, rel=0.04)
    assert np.corrcoef(moves[:, 0].T) == pytest.approx(forecast / np.outer(sizes, sizes), abs=0.04)
    assert moves[:, 1].std(axis=0) / moves[:, 0].std(axis=0) == pytest.approx(math.sqrt(21 / 20), abs=0.02)


def test_the_law_at_the_horizon_does_not_depend_on_the_steps(market):
    one, daily = (risk.simulate_curves(market, 125, steps, 6000).summary()["std"] for steps in (1, 125))
    assert daily.to_numpy() == pytest.approx(one.to_numpy(), rel=0.06)


def test_the_short_end_trends_volatility_clusters_and_the_slope_reverts(decade):
    def persistence(changes):
        return np.corrcoef(changes[:, :-1].ravel(), changes[:, 1:].ravel())[0, 1]

    bills, bonds = (np.diff(decade.levels(tenor), axis=1) for tenor in ("3M", "30Y"))
    assert persistence(bills) > 0.25
    assert abs(persistence(bonds)) < 0.1
    assert persistence(np.abs(bonds)) > 0.08
    slopes = (decade.levels("10Y") - decade.levels("2Y")).std()
    assert slopes.iloc[119] < 1.15 * slopes.iloc[59]  # a random walk's would be 1.41 times


def test_no_later_data_is_used():
    whole = history()
    day = whole.dates[600]
    cut, dated = risk.Market(whole.between(None, day)), risk.Market(whole, as_of=day)
    assert np.array_equal(*(risk.simulate_curves(each, paths=50).yields for each in (cut, dated)))


def test_the_seed_alone_settles_the_figures(market):
    def run(**options):
        return risk.simulate_curves(market, 42, 2, 4500, **options).yields

    with ThreadPoolExecutor(3) as executor:
        assert np.array_equal(run(), run(executor=executor))
    assert not np.array_equal(run(), run(seed=1))
    assert len(np.unique(run()[:, -1, 0])) == 4500


@pytest.mark.parametrize(
    ("currency", "end", "bound"),
    [("USD", "2024-06-28", -0.25), ("EUR", "2013-06-28", -0.25), ("EUR", "2024-06-28", -1.0)],
)
def test_the_bound_is_the_currencys_as_known_on_the_date(currency, end, bound):
    curves = history(np.linspace(0.8, 2, 7), bp=0.5, end=end, currency=currency)
    paths = risk.simulate_curves(curves, 750, 3, 2000)
    assert list(paths.lower_bounds.values()) == [bound]
    assert bound < paths.yields.min() < bound + 0.25


def test_the_bound_lies_under_negative_yields_and_real_curves_have_none():
    low = np.linspace(-1.6, -0.2, 7)
    assert risk.simulate_curves(history(low, bp=1), paths=200).yields[:, :, 0].min() < -1.6
    assert risk.simulate_curves(history(low, kind="real"), paths=200).lower_bounds == {"USD": -math.inf}


def test_a_users_bound_changes_only_the_paths_near_it(market):
    free, bounded = (risk.simulate_curves(market, paths=500, lower_bound=b).yields for b in (-math.inf, 2))
    assert free.min() < 2 < bounded.min()
    assert bounded[free > 2.5] == pytest.approx(free[free > 2.5])


def test_curves_at_high_rates_bootstrap_and_reprice_their_par_bonds():
    paths = risk.simulate_curves(history([11, 11.5, 12, 12.5, 13, 13.3, 13.5], bp=10), 2520, 5, 400)
    factors = paths.discount_factors(maturities=[f"{6 * n}M" for n in range(1, 61)])
    par = 200 * (1 - factors) / factors.cumsum(axis=2)
    assert par[:, :, [9, 19, 59]] == pytest.approx(paths.yields[:, :, [3, 4, 6]], abs=0.01)


def test_forwards_are_those_of_todays_zero_curve():
    paths = risk.simulate_curves(history(quote="zero"), 261, 1, 2, drift="forwards", lower_bound=-math.inf)
    assert paths.levels("1Y").mean().iloc[0] == pytest.approx(2 * 3.4 - 3.2, abs=0.005)
    assert paths.zero_rates() == pytest.approx(paths.yields)


def test_a_view_is_met_on_its_date_and_carries_to_the_currencys_swaps(mixed):
    view = {"6M": {"UST:2Y": 2.0, "UST:10Y": 3.5}}
    table = risk.simulate_curves(mixed, 250, 4, 400, drift=view)
    median, today = pd.DataFrame(np.median(table.values, axis=0), columns=table.drivers), table.today
    halfway = (today["UST:2Y"] + 2) / 2
    assert median["UST:2Y"].tolist() == pytest.approx([halfway, 2, 2, 2], abs=0.01)
    assert median["SOFR:10Y"][3] - today["SOFR:10Y"] == pytest.approx(3.5 - today["UST:10Y"], abs=0.01)
    assert median["EUR:10Y"][3] == pytest.approx(today["EUR:10Y"], abs=0.01)


def test_a_spread_without_a_history_keeps_its_measured_tie_to_rates(market):
    paths = risk.simulate_curves(market, 250, 1, 20_000, drivers="spread:HY")
    # The high-yield index's correlation with the ten-year yield over ten days, 1997 to 2025.
    assert paths.levels("spread:HY").corrwith(paths.levels("10Y")).iloc[0] == pytest.approx(-0.39, abs=0.06)


def test_other_drivers_stay_positive_and_swaps_near_bonds(mixed):
    labels = ["spread:HY", "fx:EUR", "equity:TECH4", "vol:USD:1Y:10Y"]
    paths = risk.simulate_curves(mixed, 1260, 5, 4000, drivers=labels)
    assert paths.values[:, :, -4:].min() > 0
    assert paths.levels("fx:EUR").mean().iloc[-1] == pytest.approx(paths.today["fx:EUR"], rel=0.01)
    assert (paths.levels("SOFR:10Y") - paths.levels("UST:10Y")).std().max() < 0.25


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"paths": 10**9}, "past the limit"),
        ({"horizon": 7560, "steps": 1, "paths": 10**7}, "shorten the horizon"),
        ({"horizon": 5}, "Set steps to 5"),
        ({"drift": "forward"}, "forwards"),
        ({"drift": {"1Y": {"10Y": 400}}}, "in percent"),
        ({"drift": {"2020-01-01": {"10Y": 4}}}, "after the market's"),
        ({"drift": {"10Y": 4}}, "by date and tenor"),
        ({"lower_bound": math.nan}, "finite number"),
        ({"lower_bound": 3.5}, "Give a bound below"),
        ({"drivers": "equity"}, "no history"),
        ({"drivers": "equity:NONE"}, "Unknown"),
        ({"curves": "GILT"}, "Unknown curve"),
    ],
)
def test_refusals(market, options, words):
    with pytest.raises(risk.InputError, match=words):
        risk.simulate_curves(market, **options)


def test_the_history_must_be_as_long_as_the_horizon_up_to_two_years():
    with pytest.raises(risk.InputError, match="at most 99 days"):
        risk.simulate_curves(history(days=100))
    assert risk.simulate_curves(history(days=100), 99, paths=2).horizon == 99
    assert risk.simulate_curves(history(days=500), 2520, paths=2).horizon == 2520


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_files_hold_every_path_and_keep_names_as_text(tmp_path, suffix):
    paths = risk.simulate_curves(risk.Market({"=A": history(), "B": history(kind="real")}), 42, 2, 5)
    read, file = getattr(pd, f"read_{suffix}"), tmp_path / f"paths.{suffix}"
    paths.save(file)
    wide = read(file)
    assert wide.columns[3] == ("'=A:3M" if suffix == "csv" else "=A:3M")
    assert wide.iloc[:, 3:10].to_numpy().reshape(5, 2, 7) == pytest.approx(paths.yields)
    paths.save(file, "discount_factors", "long")
    long = read(file).set_index(["path", "step", "driver"])["value"]
    assert long[3, 2, "B:10Y"] == pytest.approx(paths.discount_factors("B")[3, 1, 4])


def test_the_command_takes_a_view_and_saves(tmp_path, capsys):
    with pytest.raises(SystemExit) as stop:
        main(["simulate", "--paths=100", "--view=1Y:10Y=6", f"--save={tmp_path / 'a.csv'}", "--json"])
    assert stop.value.code == 0
    assert "10Y" in json.loads(capsys.readouterr().out)["quantiles"]
    assert pd.read_csv(tmp_path / "a.csv").query("step == 12")["10Y"].median() == pytest.approx(6)


def test_the_reports_section(market):
    analysis = ReportConfig(analysis={"curve_paths": 60}).analysis
    section = paths_section(Measures.of(risk.sample()[0], market, analysis))
    assert section.tables["at_horizon"].frame["50%"].tolist() == pytest.approx(USUAL)
    assert [chart().layout.title.text[:9] for chart in section.charts] == ["Simulated"] * 2


def test_one_year_volatilities_are_near_the_treasurys(real_data):
    dates = list(paths_study.starts(Path(real_data), paths_study.TUNED["Treasury"], 190))
    _, moments = paths_study.score(dates, 512)
    assert (moments["sd"] / moments["history's sd"]).to_numpy() == pytest.approx(1, abs=0.25)
