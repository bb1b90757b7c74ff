"""Hedging a large book, against the time of one VaR."""

import numpy as np

import risk
from benchmarks import inputs
from benchmarks.harness import Bench, best_time


def run(bench: Bench) -> None:
    count, curves = 1_000 if bench.quick else 10_000, inputs.history(bench.seed)
    book, candidates = risk.Book(inputs.bonds(bench.seed, count)), risk.Book(inputs.bonds(bench.seed + 1, 30))

    def market() -> risk.Market:
        """A new one for each run, so that no compiled book or forecast is reused."""
        return risk.Market(curves)

    def with_var() -> tuple[float, float]:
        hedged = risk.hedge(book, market(), candidates, best=4)
        return hedged.before.var, hedged.after.var

    risk.value_at_risk(book, market())
    one_var = best_time(lambda: risk.value_at_risk(book, market()), 5)[0]
    bench.record(f"value_at_risk, {count:,} bonds", one_var)
    jobs = {
        "tickets": lambda: risk.hedge(book, market(), candidates, best=4),
        "tickets and VaR before and after": with_var,
    }
    for name, call in jobs.items():
        seconds = best_time(call, 5)[0]
        bench.record(
            f"best 4 of 30, {count:,} bonds: {name}", seconds, times_one_var=seconds / one_var, at_most=3
        )

    hedged = risk.hedge(book, market(), candidates, best=4)
    limit = 0.7 * np.abs(hedged.sizes).max()
    bench.time(
        "best 4 of 30 within limits", lambda: risk.hedge(book, market(), candidates, best=4, limits=limit)
    )
    options = risk.Book(inputs.swaptions(bench.seed, count // 50))
    bench.time(f"least ES, {len(options)} swaptions", lambda: risk.hedge(options, market(), method="min-es"))
    small = risk.Book(inputs.bonds(bench.seed, count // 10))
    bench.time(
        f"walk-forward, four methods monthly over five years, {len(small):,} bonds",
        lambda: risk.hedging.walk_forward(small, market()),
        memory=False,
    )
    bench.time("screen of spreads and butterflies", lambda: risk.hedging.curve_trades(market()))
