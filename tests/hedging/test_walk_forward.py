from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import risk
from benchmarks.studies.hedging import INSTRUMENTS, START, random_book
from risk.hedging import walk_forward
from tests.backtest.test_history import DATES, PRICES, YIELDS
from tests.hedging.helpers import BENCHMARKS, MARKET, par_book
from tests.var.helpers import bond, book_of, market_of, stock

BOOK = par_book(y3=2e7, y7=3e7, y20=1e7)


@pytest.fixture(scope="module")
def record():
    return walk_forward(BOOK, MARKET, BENCHMARKS, start="2026-03-31", cost=0.5)


def test_a_month_equals_hedging_then_and_revaluing(record):
    then = MARKET.at("2026-04-30")
    hedge = risk.hedge(BOOK, then, BENCHMARKS)
    assert list(record.sizes["min-variance"].loc["2026-04-30"]) == pytest.approx(list(hedge.sizes), abs=1000)
    pnl = risk.revalue(hedge.hedged, then, MARKET.move("2026-04-30", "2026-05-29")).iloc[0]
    assert record.pnl.loc["2026-05", "min-variance"].sum() == pytest.approx(pnl, abs=20)


def test_costs_follow_the_change_of_sizes(record):
    sizes = record.sizes["dv01"]
    assert list(sizes.columns[sizes.any()]) == ["10Y"]
    dv01 = risk.price(par_book(y10=1), MARKET.at(sizes.index[1]))["dv01"].iloc[0]
    traded = abs(sizes["10Y"].iloc[1] - sizes["10Y"].iloc[0]) * dv01
    assert (record.turnover["dv01"].iloc[1], record.costs["dv01"].iloc[1]) == pytest.approx(
        (traded, traded / 2)
    )
    assert record.plot().data[-1].y[0] == record.monthly_risk["dv01"].iloc[0]
    net = record.pnl["dv01"].sum() - record.costs["dv01"].sum()
    assert record.plot_pnl().data[-1].y[-1] == pytest.approx(net)


def test_later_data_changes_nothing(record):
    cut = risk.Market(MARKET.curves["USD"].between(end="2026-06-15"))
    with ThreadPoolExecutor(2) as pool:
        early = walk_forward(BOOK, cut, BENCHMARKS, start="2026-03-31", cost=0.5, executor=pool)
    pd.testing.assert_frame_equal(early.pnl, record.pnl.loc[:"2026-06-15"])


def test_refused_hedges_are_counted_and_named():
    methods = {"tight": {"method": "dv01", "limits": 10}, "best": {"best": 1}}
    result = walk_forward(BOOK, MARKET, methods=methods, start="2026-07-01", rebalance=20)
    assert result.summary()["refused"].to_dict() == {"unhedged": 0, "tight": 2, "best": 0}
    assert result.pnl["tight"].equals(result.pnl["unhedged"])
    assert "cannot all hold" in result.refusals["reason"][0]


@pytest.mark.parametrize(
    "options",
    [{"start": "2030-01-01"}, {"rebalance": "often"}, {"methods": []}, {"costs": 1}, {"start": "2000-01-01"}],
)
def test_bad_arguments_are_refused(options):
    with pytest.raises(risk.InputError):
        walk_forward(BOOK, MARKET, **options)


def test_the_default_beats_duration_and_key_rate_hedges_on_treasuries(treasury):
    book, methods = random_book(np.random.default_rng(0), False), ["min-variance", "key-rate", "dv01"]
    summary = walk_forward(book, risk.Market(treasury), INSTRUMENTS, methods, start=START).summary()
    left = summary["risk"]
    assert left["min-variance"] < min(left["dv01"] / 3, left["key-rate"])
    assert summary["months riskier"]["min-variance"] == 0


SHARES = book_of(bond("10Y"), stock("S0"))
LATELY = {"methods": "min-variance", "start": DATES[360], "rebalance": 10}


def test_a_later_split_is_no_loss():
    prices = PRICES.copy()
    prices.iloc[:385, 0] *= 4
    prices.attrs["splits"] = {"S0": {f"{DATES[385]:%F}": 4.0}}
    found = walk_forward(book_of(stock("S0")), market_of(YIELDS, prices), ["equity:S0"], **LATELY)
    # Each period holds 1,000 shares as they were quoted at its start: up to row 390, before the split.
    shares = np.where(np.arange(361, 401) <= 390, 4000, 1000)
    np.testing.assert_allclose(found.pnl["unhedged"], shares * PRICES["S0"].diff().iloc[361:])
    assert found.left_out.empty


@pytest.mark.parametrize(("row", "lost"), [(375, range(375, 377)), (380, range(380, 391))])
def test_a_slip_is_no_pnl_and_costs_only_the_days_that_rest_on_it(row, lost):
    yields = YIELDS.copy()
    yields.loc[DATES[row], "10Y"] += 1
    found, clean = (walk_forward(SHARES, market_of(each, PRICES), **LATELY) for each in (yields, YIELDS))
    assert list(found.left_out.index) == list(DATES[lost])
    assert found.left_out.str.contains("proved wrong").all()
    np.testing.assert_allclose(found.pnl["unhedged"], clean.pnl["unhedged"].drop(DATES[lost]), atol=1e-6)
    assert found.years < clean.years


def test_the_move_across_a_gap_is_not_a_days_pnl():
    found = walk_forward(book_of(bond("10Y")), market_of(YIELDS.drop(DATES[373:388])), **LATELY)
    assert list(found.left_out.index) == [DATES[388]]
    assert len(found.pnl) == 40 - 15 - 1


def test_a_wrong_setting_is_refused_by_its_name():
    with pytest.raises(risk.InputError, match="Unknown instrument '11Y'"):
        walk_forward(SHARES, market_of(YIELDS, PRICES), cost={"11Y": 1}, **LATELY)
