"""The tables of docs/hedging.md: `RISK_TEST_DATA=... python -m benchmarks.studies.hedging [TABLE ...]`."""

import argparse
from functools import cache, partial
from itertools import pairwise

import numpy as np
import pandas as pd

import risk
from benchmarks.real_data import required_folder
from risk.factors.covariance import Forecast, MoveHistory
from risk.hedging import walk_forward
from risk.var.tails import book_tail

ZERO = {"quote": "zero", "unit": "decimal"}
HISTORIES = {
    "Treasury": ("ust_par_1990_2026_joined.csv", {}),
    "ECB": ("ecb_aaa_spot_2004_2024.csv", {**ZERO, "currency": "EUR"}),
    "Gilt": ("boe_spot_2000_2024.csv", {**ZERO, "currency": "GBP"}),
}
INSTRUMENTS = ["2Y", "5Y", "10Y", "30Y"]
MATURITIES = ["1Y", "2Y", "3Y", "5Y", "7Y", "10Y", "20Y", "30Y"]
START = "2007-12-31"


def random_book(random: np.random.Generator, anywhere: bool) -> risk.Book:
    """Long par bonds of random notionals: at eight benchmark maturities, or at twelve random ones."""
    maturities = [f"{months}M" for months in random.integers(12, 361, 12)] if anywhere else MATURITIES
    return risk.Book(
        pd.DataFrame({"maturity": maturities, "notional": random.uniform(0, 1e7, len(maturities))})
    )


def walk(market: risk.Market, books: list[risk.Book]) -> pd.DataFrame:
    """By method, means over the books. Risk is daily, in bp of the book's latest DV01."""
    tables = []
    for book in books:
        test = walk_forward(book, market, INSTRUMENTS, start=START)
        summary, months, dv01 = test.summary(), test.monthly_risk, risk.sensitivities(book, market).dv01
        columns = {
            "risk (bp)": summary["risk"] / dv01,
            "of duration hedge": summary["risk"] / summary["risk"]["dv01"],
            "worst month of unhedged": months.div(months["unhedged"], axis=0).max(),
            "months riskier": summary["months riskier"],
            "turnover (DV01s a year)": summary["turnover a year"] / dv01,
            "refused": summary["refused"],
        }
        tables.append(pd.DataFrame(columns))
    grouped = pd.concat(tables).groupby(level=0, sort=False)
    return grouped.mean().assign(**grouped[["worst month of unhedged", "months riskier"]].max())


def next_day(market: risk.Market, random: np.random.Generator, step: int) -> list[bool]:
    """Each day a fresh book is hedged. Was its `after` VaR breached by the next day's full revaluation?"""
    breached = []
    for day, following in list(pairwise(market.dates[market.dates >= START]))[::step]:
        then = market.at(day)
        hedged = risk.hedge(random_book(random, bool(random.integers(2))), then, INSTRUMENTS)
        pnl = risk.revalue(hedged.hedged, then, then.move(day, following)).iloc[0]
        breached.append(-pnl > hedged.after.var)
    return breached


def held(market: risk.Market, random: np.random.Generator) -> list[bool]:
    """Each month a fresh book of each kind is hedged. Was each day's first-order VaR breached?"""
    dates, breached = market.dates[market.dates >= START], []
    ends = np.flatnonzero(np.diff(dates.month))
    history = cache(lambda drivers: MoveHistory(market, drivers))
    for first, last in pairwise(ends):
        then = market.at(dates[first])
        left = [risk.hedge(random_book(random, k), then, INSTRUMENTS).delta["after"] for k in (False, True)]
        drivers, today = then.drivers, then.snapshot()
        for day, following in pairwise(dates[first : last + 1]):
            forecast = Forecast(history(tuple(drivers)).until(day.date()), drivers)
            move = today.move(market.snapshot(day), market.snapshot(following), drivers)
            breached += [-move @ e > book_tail(forecast, e).var(0.99) for e in map(np.asarray, left)]
    return breached


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["walk", "held", "next-day"])
    parser.add_argument("--curves", nargs="*", default=list(HISTORIES), choices=list(HISTORIES))
    parser.add_argument("--books", type=int, default=3, help="of each kind")
    parser.add_argument("--step", type=int, default=1, help="days between next-day tests")
    options = parser.parse_args()
    for name in options.curves:
        file, reading = HISTORIES[name]
        market = risk.Market(risk.read_curves(required_folder() / "curves" / file, **reading))
        for anywhere in (False, True) if "walk" in options.tables else ():
            random = np.random.default_rng(0)
            table = walk(market, [random_book(random, anywhere) for _ in range(options.books)])
            kind = "random" if anywhere else "benchmark"
            print(f"\n{name}, {kind} maturities\n{table.round(3).to_string()}", flush=True)
        for title, test in (("held", held), ("next-day", partial(next_day, step=options.step))):
            if title in options.tables:
                found = test(market, np.random.default_rng(0))
                print(f"{name}, {title}: {sum(found)} of {len(found):,}, {np.mean(found):.2%}", flush=True)


if __name__ == "__main__":
    main()
