"""Callables and Bermudans beside converged QuantLib prices, with shocks of 300 bp, and a lattice's cost."""

import time

import numpy as np
import pandas as pd

import risk
from benchmarks import callable_inputs, inputs
from tests import callable_oracle
from tests.oracle import Oracle

SHOCKS = (0, -300, 300)
TARGET = 0.02  # per 100


def _with_features(rows, rng):
    """A third become puttable, a third get falling call prices, and the rest a coupon that steps up."""
    kind, rows = rng.integers(0, 3, len(rows)), rows.assign(call_price=np.nan)
    first = rows["call_date"]
    later = (first + pd.DateOffset(months=6)).dt.strftime("%Y-%m-%d")
    return rows.assign(
        put_date=first.where(kind == 0),
        put_style=rows["call_style"].where(kind == 0),
        call_date=first.where(kind == 2),
        call_schedule=(first.dt.strftime("%Y-%m-%d 102; ") + later + " 100").where(kind == 1),
        coupon_schedule=(later + " " + (rows["coupon"] + 1).round(3).astype(str)).where(kind == 2),
    )


def _sweep(bench, job, rows, level, build, settings):
    """`settings` make QuantLib coarser and finer. Their gap shows how far the finer has converged."""
    curves = inputs.history(bench.seed, 60, level=level, quote="zero", currency="GBP")
    # A semi-annual sterling bond would go ex-dividend as a gilt does, and QuantLib's here does not.
    book = risk.Book(rows.assign(notional=100, ex_dividend_days=0))
    pricer = risk.pricing.pricer_for(book, risk.Market(curves))
    ours = pricer.values + pricer.pnl_by_position(np.outer(SHOCKS, pricer.unit_shock("rates")))
    oracle = Oracle(inputs.AS_OF, curves.yields.iloc[-1], "zero", "GBP")
    theirs = []
    start = time.perf_counter()
    for shock in SHOCKS:
        oracle.move(np.full(len(inputs.TENORS), shock))
        theirs.append(
            [[build(oracle, row, *own).NPV() for row in rows.to_dict("records")] for own in settings]
        )
    coarse, fine = np.moveaxis(theirs, 1, 0)
    gaps = {"worst_gap": np.abs(ours - fine).max(), "quantlib_moved": np.abs(fine - coarse).max()}
    bench.record(f"QuantLib on {len(rows)} {job}", time.perf_counter() - start, **gaps, target=TARGET)
    if gaps["worst_gap"] > TARGET:
        raise AssertionError(f"{job}: our price differs from QuantLib's by {gaps['worst_gap']:.4f} per 100")


def _cost(bench, count):
    market = risk.Market(inputs.history(bench.seed))
    rows = callable_inputs.callables(bench.seed, count, calibrated=True)
    quoted = rows.drop(columns="spread").assign(
        price=risk.price(risk.Book(rows), market)["clean_price"].array
    )
    for job, frame in (("values at a spread", rows), ("OAS from prices", quoted)):
        bench.time(
            f"{job}, {count:,} callables", lambda f=frame: risk.pricing.pricer_for(risk.Book(f), market)
        )
    pricer = risk.pricing.pricer_for(risk.Book(rows), market)
    shocks = np.outer(np.linspace(-100, 100, 32), pricer.unit_shock("rates"))
    bench.time(f"{count:,} callables x 32 scenarios on the lattice", lambda: pricer.pnl_by_position(shocks))


def run(bench):
    count, seed, rng = 2 if bench.quick else 12, bench.seed, np.random.default_rng(bench.seed)
    tree, steps = callable_oracle.callable_bond, [(400,), (800,)] if bench.quick else [(750,), (1500,)]
    for level in (4, 1):
        rows = callable_inputs.callables(seed + level, count, styles=("bermudan", "european"), level=level)
        _sweep(bench, f"callables, rates near {level}%", rows, level, tree, steps)
        rows = callable_inputs.bermudans(seed + level, 2 * count, level=level)
        _sweep(
            bench, f"Bermudans, rates near {level}%", rows, level, callable_oracle.bermudan, [(48,), (96,)]
        )
    rows = _with_features(callable_inputs.callables(seed, count, longest=20), rng)
    _sweep(bench, "puts, schedules and steps", rows, 4, tree, steps)
    rows = callable_inputs.callables(seed, count, styles=("american",), longest=8)
    rows.loc[::3, "call_date"] = inputs.AS_OF - pd.Timedelta(days=100)
    _sweep(bench, "American calls", rows, 4, tree, [(1, 4), (1, 2)])
    _cost(bench, 100 if bench.quick else 1000)
