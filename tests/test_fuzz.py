"""Damaged scenarios, macro paths, P&L series, configs and labels give finite figures or an `InputError`."""

import contextlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import risk
from risk.core.bundled import bundled
from risk.market.tenors import parse_tenor
from tests.fuzzing import damaged_copies
from tests.readers.helpers import file
from tests.stress.scenario_files import SCENARIO_FILES, credit_and_options


def without_comments(text):
    return "\n".join(line for line in text.splitlines() if not line.startswith("#"))


@pytest.mark.parametrize("name", [*SCENARIO_FILES, "example.toml"])
def test_scenario_files(name):
    book, market = credit_and_options()
    sample = SCENARIO_FILES.get(name) or without_comments(risk.stress.example_file().read_text("utf-8"))
    for text in damaged_copies([sample], 60, seed=name):
        with contextlib.suppress(risk.InputError):
            scenarios = risk.stress.read_scenarios(file(text, name))
            assert np.isfinite(risk.stress_test(book, market, scenarios).pnl).all(), text


def test_macro_scenarios():
    book, market = risk.sample()
    history, scenario = risk.stress.sample_macro()
    model = risk.stress.macro_factors(history, market)
    for text in damaged_copies([scenario.iloc[:3].to_csv()], 20, seed=1):
        with contextlib.suppress(risk.InputError):
            result = risk.stress.macro_stress(book, market, model, file(text))
            assert all(np.isfinite(table).all(axis=None) for table in (result.pnl, result.moves)), text


def test_macro_histories():
    for text in damaged_copies([risk.stress.sample_macro()[0].iloc[-30:].to_csv()], 15, seed=2):
        with contextlib.suppress(risk.InputError):
            assert np.isfinite(risk.stress.macro_factors(file(text)).betas).all(axis=None), text


def test_own_pnl_and_var():
    pnl = np.random.default_rng(0).normal(0, 1000, 15).round()
    columns = {"P&L": pnl, "VaR 99%": 1100.5, "ES": 1400, "RTPL": pnl + 10}
    sample = pd.DataFrame(columns, pd.bdate_range("2024-01-02", periods=15, name="Date")).to_csv()
    for text in damaged_copies([sample], 20, seed=3):
        with contextlib.suppress(risk.InputError):
            tests = risk.var.backtest_series(file(text)).tests
            assert np.isfinite(tests[["statistic", "p_value"]]).all(axis=None), text


def test_configs():
    sample = without_comments((bundled("data") / "report.toml").read_text(encoding="utf-8"))
    for text in damaged_copies([sample], 400, seed=4):
        with contextlib.suppress(risk.InputError):
            config = risk.report.ReportConfig.from_toml(text)
            assert risk.report.ReportConfig.from_toml(config.to_toml()).to_toml() == config.to_toml()


@settings(max_examples=400)
@given(st.text("0123456789.DWMYdy -e", max_size=12))
def test_tenors(label):
    with contextlib.suppress(risk.InputError):
        tenor = parse_tenor(label)
        assert parse_tenor(tenor) == tenor
