"""A daily Monte Carlo backtest of 1,000 bonds over 25 years, and the analyses on top of VaR."""

import time

import numpy as np

import risk
from benchmarks import inputs
from risk.cli.output import progress_bar


def run(bench):
    days, count = (100, 100) if bench.quick else (25 * 252, 1000)
    market = risk.Market(inputs.history(bench.seed, days + 501))
    book = risk.Book(inputs.bonds(bench.seed, count))

    began = time.perf_counter()
    with progress_bar("Backtesting") as progress:
        result = risk.backtest(book, market, market.dates[501], progress=progress)
    tests = result.tests
    seconds = time.perf_counter() - began
    if len(result.days) != days:
        raise AssertionError(f"{len(result.days):,} of {days:,} days were scored")
    bench.record(
        f"backtest: {count:,} bonds, {days:,} days, Monte Carlo, all tests",
        seconds,
        target_seconds=30,
        breach_rate=result.breach_rate,
        kupiec_p=float(tests.loc["Kupiec", "p_value"]),
        worst_gap_to_full_paths=_gap(market),
    )
    for job, call in {
        "stressed VaR, search of the whole history": lambda: risk.var.stressed_var(book, market),
        "stand-alone and incremental VaR by desk": lambda: risk.var.incremental_var(book, market, "desk"),
        "stand-alone and incremental VaR by position": lambda: risk.var.incremental_var(book, market),
        "what-if": lambda: risk.var.what_if(
            book, market, {"maturity": "10Y", "notional": 1e7, "type": "bond"}
        ),
        "why VaR changed": lambda: risk.var.explain_var_change(book, market, market.dates[-22]),
    }.items():
        bench.time(f"{job}: {count:,} bonds", call, memory=False)


def _gap(market):
    """How far a backtest's VaR on its fewer paths lies from `value_at_risk`'s, as a share, over ten days."""
    book = risk.read_book(inputs.bonds(0, 30).assign(maturity=[f"{years}Y" for years in range(1, 31)]))
    daily = risk.backtest(book, market, market.dates[-10]).days["var"]
    return float(
        np.abs(
            daily / [risk.value_at_risk(book, market.at(day)).var for day in market.dates[-11:-1]] - 1
        ).max()
    )
