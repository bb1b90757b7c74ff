"""Costs, lots and limits in a table of instruments, and the limits on its size."""

import contextlib
import io

import numpy as np
import pandas as pd
import pytest

import risk
from risk.core.limits import SizeLimit
from risk.hedging import walk_forward
from tests.fuzzing import damaged_copies
from tests.hedging.helpers import MARKET, bonds

BOOK = bonds(1, 10, long=True)
PLAIN = """id,maturity,coupon,cost,lot,min,max
A,2031-02-15,4.25,0.5,100000,-2000000,5000000
B,2045-02-15,4.5,1.25,250000,-90000000,5000000
"""
LAYOUTS = {
    "plain": PLAIN,
    "titles": PLAIN.replace("cost,lot,min,max", "Cost (bp),Lot Size,Min,Max holding"),
    "german": """id;maturity;coupon;cost;lot;min;max
A;15.02.2031;4,25;0,5;100.000;-2.000.000;5.000.000
B;15.02.2045;4,5;1,25;250.000;-90.000.000;5.000.000
""",
    "typed": """id,maturity,coupon,cost,lot,min,max
A,2031-02-15,4.25,0.5bp,"100,000","(2,000,000)",5m
B,2045-02-15,4.5,0.0125%,250k,-90m,5m
""",
}
CASES = 60


@pytest.mark.parametrize("layout", LAYOUTS)
def test_columns_do_what_the_arguments_do(layout):
    terms = pd.read_csv(io.StringIO(PLAIN))[["id", "maturity", "coupon"]]
    limits = {"A": (-2e6, 5e6), "B": (-90e6, 5e6)}
    stated = risk.hedge(
        BOOK, MARKET, terms, cost={"A": 0.5, "B": 1.25}, lot={"A": 1e5, "B": 2.5e5}, limits=limits
    )
    sources = [io.StringIO(LAYOUTS[layout])]
    if layout in ("titles", "typed"):
        sized = pd.read_csv(io.StringIO(LAYOUTS[layout]), dtype=str).assign(notional=1e6)
        sources.append(risk.read_book(sized))
    for source in sources:
        found = risk.hedge(BOOK, MARKET, source)
        assert found.sizes.tolist() == stated.sizes.tolist()
        assert found.cost == pytest.approx(found.tickets["dv01"].abs() @ [0.5, 1.25])


def test_the_cost_basis_and_tax_lot_of_a_holding_do_not_say_how_to_trade_it():
    held = risk.Book(BOOK.positions.assign(cost=98.5, Lot=7))
    found = risk.hedge(held, MARKET, ["1", "2"])
    assert found.cost == pytest.approx(0.25 * found.tickets["dv01"].abs().sum())
    assert not (found.sizes % 1000).any()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (",0.5,", ",985000,", "amount of money"),
        (",-2000000,", ",-2%,", "line 2: min is '-2%'"),
        (",min,", ",Trading cost,", "both give the cost"),
        (",min,", ",minimum,", "a hedge cannot apply"),
    ],
)
def test_settings_that_cannot_be_applied_are_refused(old, new, cause):
    with pytest.raises(risk.InputError, match=cause):
        risk.hedge(BOOK, MARKET, io.StringIO(PLAIN.replace(old, new)))


def test_too_many_candidates_are_refused(monkeypatch):
    rows = "maturity,coupon\n" + "2031-02-15,4\n" * 100_001
    for instruments in (["10Y"] * 100_001, io.StringIO(rows)):
        with pytest.raises(risk.InputError, match="limit of 100,000 candidates"):
            risk.hedge(BOOK, MARKET, instruments)
    monkeypatch.setattr("risk.funds.trades.problem.CANDIDATES", SizeLimit(5, "candidates", ""))
    with pytest.raises(risk.InputError, match="limit of 5 candidates"):
        risk.tracking_trades(BOOK, BOOK, MARKET)


def test_a_walk_forward_test_with_too_many_sizes_is_refused():
    methods = {f"method {number}": {} for number in range(400)}
    with pytest.raises(risk.InputError, match="limit of 50,000,000 sizes"):
        walk_forward(BOOK, MARKET, bonds(2, 400), methods, rebalance="daily")


@pytest.mark.slow
def test_damaged_instruments_give_finite_figures_or_an_input_error():
    for text in damaged_copies(list(LAYOUTS.values()), CASES, seed="instruments"):
        with contextlib.suppress(risk.InputError):
            found = risk.hedge(BOOK, MARKET, io.StringIO(text))
            assert np.isfinite([*found.sizes, found.cost]).all(), text


@pytest.mark.slow
def test_damaged_candidates_give_finite_figures_or_an_input_error():
    samples = [text.replace("cost", "minimum") for text in (PLAIN, LAYOUTS["german"])]
    for text in damaged_copies(samples, CASES // 2, seed="candidates"):
        with contextlib.suppress(risk.InputError):
            found = risk.tracking_trades(None, BOOK, MARKET, io.StringIO(text), cash=8e6)
            assert np.isfinite([*found.sizes, found.after.annual]).all(), text
