"""Each way of saving work gives the figures of the plain way."""

import gc
import os
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import risk
from benchmarks import inputs
from benchmarks.callable_inputs import callables
from benchmarks.pages import mixed_positions
from risk.config.var import VaRConfig
from risk.core import parallel
from risk.pricing import Pricer, netting, pricer_for
from risk.pricing.revaluation.model_runs import ModelFamily
from risk.var import analysis, engine, incremental, parts, screening, simulation
from risk.var.measures import tail_measures
from risk.var.sampler import Sampler
from risk.var.tails import Tail


@pytest.fixture(scope="module")
def market():
    curves = inputs.history(3, 700)
    return risk.Market(curves, prices=inputs.prices(3, 10, 700), fixings=inputs.fixings(curves))


def straddle(notional):
    option = {"type": "swaption", "expiry": "1M", "maturity": "10Y", "notional": notional, "vol": 100}
    return pd.DataFrame([option | {"side": side} for side in ("pay", "receive")])


BOOKS = {
    "bonds": lambda: inputs.bonds(1, 200),
    "swaptions": lambda: inputs.swaptions(2, 60),
    "caps": lambda: inputs.caps(3, 8),
    "short straddle": lambda: straddle(-1e8),
    "long straddle": lambda: straddle(1e8),
    "mixed": lambda: mixed_positions(4, 200, with_options=True),
}


@pytest.mark.parametrize(("horizon", "confidence"), [(1, 0.99), (10, 0.95)])
@pytest.mark.parametrize("name", BOOKS)
def test_valuing_only_the_tail_gives_the_var_of_every_scenario_in_full(market, name, horizon, confidence):
    book = risk.Book(BOOKS[name]())
    result = risk.value_at_risk(book, market, confidence, horizon, paths=20_000)
    moves = risk.var.simulated_scenarios(book, market, horizon, paths=20_000)
    losses = -np.sort(result.pricer.pnl(moves.to_numpy(), scale_back=True))[
        : round(20_000 * (1 - confidence)) + 1
    ]
    assert result.var == pytest.approx(losses[-2:].mean(), rel=1e-9)
    assert result.es == pytest.approx(losses[:-1].mean(), rel=1e-9)
    assert np.sort(result.pnl)[-50:] == pytest.approx(
        np.sort(result.pricer.pnl(moves.to_numpy(), scale_back=True))[-50:]
    )


def in_the_tail(value, seed):
    """The share that a screen values, once it gives the plain figures. First order sees 1 driver of 60."""
    valued = []

    def counted(moves):
        valued.append(len(moves))
        return value(moves), 0

    unit, tail = np.eye(60), Tail.plain(1.0)
    sampler, settings = (
        Sampler(unit[0], unit[0], tail, unit[1:], None, np.zeros(60), np.arange(60), 5),
        VaRConfig(seed=seed),
    )
    found = simulation.simulate(sampler, counted, settings, options=1000)
    share, plain = sum(valued) / found.scenarios, simulation.simulate(sampler, counted, settings)
    assert (found.var, found.es, found.std_error) == pytest.approx(
        (plain.var, plain.es, plain.std_error), rel=1e-12
    )
    return share


def test_a_smooth_book_is_valued_in_few_scenarios():
    assert in_the_tail(lambda moves: moves[:, 0] - 0.01 * moves[:, 0] ** 2, 0) < 0.04


@pytest.mark.parametrize("strike", [3, 4, 5, 7, 9])
@pytest.mark.parametrize("size", [0.3, 10])
def test_a_far_strike_on_a_driver_that_first_order_does_not_see_is_not_missed(strike, size):
    assert in_the_tail(lambda moves: moves[:, 0] - size * np.maximum(moves[:, 37] - strike, 0), strike) < 2


def test_an_edge_that_proves_too_low_starts_again_in_full(market, monkeypatch):
    rows, fit = inputs.swaptions(2, 60), screening.Screen.fit
    expected = risk.value_at_risk(risk.Book(rows), market, paths=20_000).var
    monkeypatch.setattr(simulation.Screen, "fit", lambda *given: fit(*given[:-1], 0.001))
    again = risk.value_at_risk(risk.Book(rows), market, paths=20_000)
    assert again.outcome.in_full is None
    assert again.var == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("horizon", [1, 20])
def test_parts_in_one_pass_have_the_figures_of_each_by_itself(market, monkeypatch, horizon):
    cash = pd.DataFrame(
        [{"type": "cash", "notional": 1e6}, {"type": "equity", "ticker": "S0001", "quantity": 9e4}]
    )
    for rows in (
        inputs.bonds(5, 12),
        pd.concat([inputs.bonds(5, 6), inputs.swaps(6, 4), cash], ignore_index=True),
    ):
        with monkeypatch.context() as patch:
            together = risk.var.incremental_var(risk.Book(rows), market, horizon=horizon)
            patch.setattr(incremental, "in_one_pass", lambda *_: False)
            singly = risk.var.incremental_var(risk.Book(rows), market, horizon=horizon)
        pd.testing.assert_frame_equal(together.table, singly.table, rtol=1e-8, atol=1e-4)
        pd.testing.assert_frame_equal(together.es_table, singly.es_table, rtol=1e-8, atol=1e-4)


def test_parts_widen_their_margin_for_a_loss_that_the_pilot_does_not_show(market):
    pricer, settings = pricer_for(risk.Book(inputs.bonds(5, 12)), market), VaRConfig(paths=4096)
    delta, forecast = pricer.delta(), analysis.forecast_for(pricer, settings)
    linear = engine.scenario_moves(delta, forecast, settings) @ delta
    deviation = linear.std()

    def with_hidden_loss(pnl):
        """Ordinary moves, which are neither the worst by first order nor the largest, lose the most."""
        return pnl - 10 * deviation * np.maximum(1 - np.abs(pnl) / (0.5 * deviation), 0)

    groups = SimpleNamespace(delta=delta[None], evaluate=lambda m: (with_hidden_loss(m @ delta)[:, None], 0))
    found = parts.measure_parts(groups, np.ones((1, 1)), forecast, settings)[0]
    assert found == pytest.approx(tail_measures(np.sort(with_hidden_loss(linear)), 40.96), rel=1e-6)


def test_netted_bonds_have_the_value_and_the_risk_of_the_bonds(monkeypatch):
    monkeypatch.setattr(netting, "LEAST_PAYMENTS", 100)
    curves = {"USD": inputs.history(1, 400), "EUR": inputs.history(2, 400, currency="EUR")}
    market = risk.Market(
        curves, fx=inputs.prices(1, 1, 400).set_axis(["EURUSD"], axis=1) / 90, currency="USD"
    )
    rows = inputs.bonds(7, 90, longest=45).assign(currency=["USD", "EUR", "USD"] * 30)
    rows = rows.assign(spread=[np.nan, np.nan, 150] * 30, rating=[None, None, "BBB"] * 30)
    whole = pricer_for(risk.Book(rows), market)
    net = Pricer(netting.netted(whole.portable, whole.snapshot), whole.snapshot)
    assert (net.positions.type == "bond").sum() == 30  # those with credit risk
    shocks = np.random.default_rng(0).normal(0, 10, (5, len(whole.drivers)))
    assert net.values.sum() == pytest.approx(whole.values.sum(), rel=1e-12)
    assert net.pnl(shocks) == pytest.approx(whole.pnl(shocks), rel=1e-9)


def test_a_backtest_of_netted_bonds_is_that_of_the_bonds(market, monkeypatch):
    book, start = risk.Book(inputs.bonds(8, 100).eval("notional = abs(notional)")), market.dates[-15]
    plain = risk.backtest(book, market, start).days
    monkeypatch.setattr(netting, "LEAST_PAYMENTS", 100)
    net = risk.backtest(book, market, start).days
    assert net["var"].to_numpy() == pytest.approx(plain["var"].to_numpy(), rel=1e-4)
    assert 0 < (net["pnl"] - plain["pnl"]).abs().max() < 1e-4 * plain["var"].min()


def test_a_result_in_use_is_not_worked_out_again_and_cannot_be_spoilt(market, monkeypatch):
    book, measure, calls = risk.Book(inputs.bonds(9, 20)), analysis.measure_checked, []
    monkeypatch.setattr(analysis, "measure_checked", lambda *a, **k: calls.append(1) or measure(*a, **k))
    first = risk.value_at_risk(book, market, paths=2000)
    first.positions.loc[:, "var"] = 0.0
    risk.price(book, market.at(market.dates[-2]))
    second = risk.value_at_risk(book, market, paths=2000)
    assert (len(calls), second.by_position.sum()) == (1, pytest.approx(first.var))
    assert risk.value_at_risk(book, market, 0.95, paths=2000).var < first.var
    with ThreadPoolExecutor(1) as executor:
        risk.value_at_risk(book, market, paths=2000, executor=executor)
    del first, second
    gc.collect()
    risk.value_at_risk(book, market, paths=2000)
    assert len(calls) == 4


def test_a_book_with_a_trade_runs_the_models_only_to_check_its_tail(market, monkeypatch):
    rows, run, runs = callables(1, 10), ModelFamily.run, []
    trade = pd.DataFrame([{"type": "bond", "maturity": "10Y", "notional": -1e7}])
    traded = pd.concat([rows, trade], ignore_index=True)
    expected = risk.value_at_risk(risk.Book(traded), market.at(None), paths=2000).var
    book = risk.Book(rows)
    risk.value_at_risk(book, market, paths=2000)
    monkeypatch.setattr(ModelFamily, "run", lambda *a, **k: runs.append(a[1].shape[1]) or run(*a, **k))
    assert risk.value_at_risk(risk.Book(traded), market, paths=2000).var == pytest.approx(expected, rel=1e-12)
    assert max(runs) <= 6
    risk.value_at_risk(risk.Book(rows.assign(vol=rows["vol"] + 1)), market, paths=2000)
    assert max(runs) > 6


def _until_helped(items):
    """Past its first chunks, the calling process waits until another has taken one."""
    first, caller, signal = items[0]
    if os.getpid() != caller and first:
        signal.touch()
    deadline = time.monotonic() + 60
    while first >= 5 and not signal.exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    return [(number, os.getpid()) for number, *_ in items]


def test_other_processes_join_in_from_the_end(monkeypatch, tmp_path):
    monkeypatch.setattr(parallel, "_WORTH_PROCESSES", 0.0)
    monkeypatch.setattr(parallel, "cores", lambda: 2)
    items = [(number, os.getpid(), tmp_path / "started") for number in range(100)]
    numbers, processes = zip(*parallel.run_in_chunks(_until_helped, items), strict=True)
    assert numbers == tuple(range(100))
    assert processes[0] == os.getpid() != processes[-1]
