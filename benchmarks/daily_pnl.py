"""A year of daily P&L on 10,000 positions, against the backtest of the same year."""

from functools import partial

import numpy as np
import pandas as pd

import risk
from benchmarks import inputs
from benchmarks.harness import best_time


def run(bench):
    days, count = (20, 200) if bench.quick else (252, 10_000)
    market = risk.Market(inputs.history(bench.seed))
    dates = market.dates[-days - 1 :]
    rows = pd.concat([inputs.bonds(bench.seed, count * 4 // 5), inputs.swaps(bench.seed, count // 5)])
    rows = rows.set_axis(pd.Index([f"P{number}" for number in range(count)], name="id"))
    books = {"one book": risk.Book(rows), "a book for each day": _traded(rows, dates, bench.seed)}
    for name, book in books.items():
        backtest, _ = best_time(partial(risk.backtest, book, market, dates[1]), 1)
        seconds, found = best_time(partial(risk.daily_pnl, book, market, dates[0]), 1)
        if len(found.days) != days:
            raise AssertionError(f"{len(found.days):,} of {days:,} days were valued")
        bench.record(
            f"daily P&L: {count:,} positions, {days} days, {name}",
            seconds,
            target_seconds=backtest,
            share_of_backtest=seconds / backtest,
        )


def _traded(rows, dates, seed):
    """A history in which one position in a hundred changes its size each day."""
    rng = np.random.default_rng(seed)
    sizes = np.cumprod(np.where(rng.random((len(dates), len(rows))) < 0.01, 1.25, 1.0), axis=0)
    books = (risk.Book(rows.assign(notional=rows["notional"] * scale)) for scale in sizes)
    return risk.BookHistory(zip(dates, books, strict=True))
