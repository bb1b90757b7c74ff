"""Results on a Dask cluster of separate worker processes on loopback equal the local ones."""

import json
import os
import signal
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import risk
from risk.cli.main import main


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(processes=True, **options) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture(scope="module")
def mixed():
    return risk.sample("mixed")


def test_each_analysis_gives_the_local_figures(client, mixed):
    book, market = mixed
    shocks = pd.DataFrame(np.random.default_rng(0).normal(0, 3, (40_000, 2)), columns=["UST:10Y", "SOFR:5Y"])
    analyses = [
        lambda **on: risk.value_at_risk(book, market, horizon=10, **on).by_position,
        lambda **on: risk.value_at_risk(book, market, horizon=60, paths=4096, **on).by_position,
        lambda **on: risk.revalue(book, market, shocks, **on),
        lambda **on: risk.stress_test(book, market, **on).pnl,
        lambda **on: risk.backtest(book, market, market.dates[-20], **on).days,
    ]
    for analysis in analyses:
        assert analysis(executor=client.get_executor(pure=False)).equals(analysis())


def _macro_stress(**on):
    history, scenario = risk.stress.sample_macro()
    return risk.stress.macro_stress(risk.ingest.sample_banks(), risk.sample()[1], history, scenario, **on)


def _report(book, market, **on):
    config = risk.report.ReportConfig(analysis={"paths": 4096, "backtest_days": 2})
    sections = risk.report.build_report(book, market, config, **on).to_dict()["sections"]
    return SimpleNamespace(to_dict=lambda: sections)


TRADE = {"type": "bond", "maturity": "10Y", "notional": -5e6}
LONG_ANALYSES = {
    "fund": {
        "value_at_risk": risk.value_at_risk,
        "a year's VaR": partial(risk.value_at_risk, horizon=250, paths=1024),
        "backtest": lambda b, m, **on: risk.backtest(b, m, m.dates[-3], **on),
        "daily_pnl": lambda b, m, **on: risk.daily_pnl(b, m, m.dates[-4], **on),
        "what_if": partial(risk.var.what_if, trade=TRADE, paths=4096),
        "explain_var_change": partial(risk.var.explain_var_change, paths=4096),
        "incremental_var": partial(risk.var.incremental_var, by="type", paths=4096),
        "report": _report,
    },
    "bonds": {
        "incremental_var by position": risk.var.incremental_var,
        "daily_pnl of bonds": lambda b, m, **on: risk.daily_pnl(b, m, m.dates[-30], **on),
        "simulate_curves": lambda _, m, **on: risk.simulate_curves(m, paths=5000, **on),
        "macro_stress": lambda *_, **on: _macro_stress(**on),
    },
    "bank": {
        "net_interest_income": risk.net_interest_income,
        "earnings_at_risk": partial(risk.earnings_at_risk, paths=200),
        "outlier_tests": risk.outlier_tests,
        "repricing_gap": risk.repricing_gap,
    },
    "pension": {
        "surplus_at_risk": partial(risk.surplus_at_risk, paths=2048),
        "funding_stress": risk.funding_stress,
        "collateral_calls": risk.collateral_calls,
        "hedge_liabilities": risk.hedge_liabilities,
    },
}


@pytest.mark.parametrize(
    ("sample", "name"), [(key, name) for key, own in LONG_ANALYSES.items() for name in own]
)
def test_each_long_analysis_gives_the_local_result(client, sample, name):
    analysis = LONG_ANALYSES[sample][name]
    remote = analysis(*risk.sample(sample), executor=client.get_executor(pure=False))
    assert remote.to_dict() == analysis(*risk.sample(sample)).to_dict()


def test_the_command_takes_a_scheduler(client, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["var", "--json", "--scheduler", client.scheduler.address])
    assert json.loads(capsys.readouterr().out)["var"] == risk.value_at_risk(*risk.sample()).var


def test_a_worker_killed_midway_changes_nothing(client, mixed):
    victim, killed_at = next(iter(client.run(os.getpid).values())), []

    def kill_once(done, total):
        if done == 3:
            os.kill(victim, signal.SIGKILL)
            killed_at.append(done / total)

    executor = client.get_executor(pure=False)
    remote = risk.value_at_risk(*mixed, paths=400_000, executor=executor, progress=kill_once)
    local = risk.value_at_risk(*mixed, paths=400_000)
    assert killed_at[0] < 0.1
    assert (remote.var, remote.es, remote.std_error) == (local.var, local.es, local.std_error)
