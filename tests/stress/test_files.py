"""Scenario files and macro tables: each layout gives the stated shocks, and each size has a limit."""

from dataclasses import replace

import pandas as pd
import pytest

import risk
from risk import stress
from risk.stress import files
from tests.readers.helpers import file
from tests.stress.scenario_files import SCENARIO_FILES, SHOCKS, credit_and_options


@pytest.mark.parametrize("name", SCENARIO_FILES)
def test_each_layout_gives_the_shocks_that_it_states(name):
    book, market = credit_and_options()
    result = risk.stress_test(book, market, file(SCENARIO_FILES[name], name))
    credit, prices = (result.shocks.loc[scenario] for scenario in SHOCKS)
    assert credit[["UST:10Y", "spread:HY", "issuer:own", "basis:USD swap"]].tolist() == [-12.5, 150, 2, -8]
    assert prices[["vol:USD:1Y:10Y", "CPI:5Y"]].tolist() == [20.5, 40]
    assert result.pnl.tolist() == pytest.approx(risk.stress_test(book, market, SHOCKS).pnl.tolist())


def test_a_name_in_another_case_is_the_same_scenario_and_a_total_is_no_driver():
    text = "scenario,driver,shock\nRates +1,2Y,10\nRATES +1.,10Y,20\nRates -1,2Y,-10\nRates -1,Total,-10\n"
    found = {each.name: each.shocks for each in stress.read_scenarios(file(text))}
    assert found == {"Rates +1": {"2Y": 10, "10Y": 20}, "Rates -1": {"2Y": -10}}


def test_a_failed_look_up_is_not_taken_for_no_shock():
    with pytest.raises(risk.InputError, match="line 3: 2Y is a spreadsheet's error"):
        stress.read_scenarios(file("scenario,2Y,10Y\nA,1,2\nB,#N/A,5\n"))


def test_a_macro_scenario_finds_its_series_whatever_their_case_and_punctuation():
    history, scenario = stress.sample_macro()
    retyped = scenario.iloc[:2].rename(columns=lambda name: name.upper().replace("-", " "))
    rises = scenario["10-year Treasury yield"].iloc[:2] - history["10-year Treasury yield"].iloc[-1]
    moves = stress.macro_stress(*risk.sample("bonds"), history, retyped).moves
    assert moves["10Y"].tolist() == pytest.approx((100 * rises).tolist())


@pytest.mark.parametrize(
    ("limit", "name", "unit"),
    [
        ("SCENARIOS", "wide.csv", "scenarios"),
        ("SCENARIOS", "named.toml", "scenarios"),
        ("SHOCK_CELLS", "long.csv", "cells"),
    ],
)
def test_a_file_past_a_limit_is_refused(monkeypatch, limit, name, unit):
    monkeypatch.setattr(files, limit, replace(getattr(files, limit), most=1))
    with pytest.raises(risk.InputError, match=f"{name}.* past the limit of 1 {unit}"):
        stress.read_scenarios(file(SCENARIO_FILES[name], name))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a." * 50_000 + "b = 1", "dots in a key"),
        ("a = " + "[" * 50_000, "TOML"),
        ("a = " + "9" * 5000, "TOML"),
        ("#" * 5_000_000, "past the limit of 5,000,000 characters"),
    ],
    ids=["dotted key", "nested lists", "long number", "long text"],
)
def test_toml_that_is_costly_to_parse_is_refused(line, message):
    with pytest.raises(risk.InputError, match=message):
        stress.read_scenarios(file(f"[Rise]\n{line}", "a.toml"))


def test_macro_tables_past_a_limit_are_refused():
    history, scenario = stress.sample_macro()
    months = pd.DataFrame({"10Y": 4.0}, pd.date_range("1700-01-31", periods=3601, freq="ME"))
    with pytest.raises(risk.InputError, match="3,601 periods is past the limit"):
        stress.macro_factors(months.iloc[[*range(30), -1]])  # the limit is on the span, and not on the rows
    with pytest.raises(risk.InputError, match="2,001 series is past the limit"):
        stress.macro_factors(pd.DataFrame(1.0, history.index[:3], [f"s{n}" for n in range(2001)]))
    long = scenario.reindex(pd.date_range(scenario.index[0], periods=401, freq="QE"), method="ffill")
    with pytest.raises(risk.InputError, match="401 periods is past the limit"):
        stress.macro_stress(*risk.sample(), history, long)
