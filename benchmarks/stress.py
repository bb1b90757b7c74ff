"""The standard set with P&L by position, beside a QuantLib loop, and the other stress analyses alone."""

import numpy as np
import pandas as pd

import risk
from benchmarks import inputs
from tests.oracle import Oracle


def _beside_quantlib(bench, job, rows, quote):
    """QuantLib is given its instruments and the shocks, and only reprices. Ours is timed with the book
    already compiled, as QuantLib's is, and again with the market, compilation and factor fit included.

    QuantLib takes Basel's six as moves of quotes, which is the same work but not quite the same figure.
    """
    curves = inputs.history(bench.seed, 2500, quote=quote)
    fixings, book = inputs.fixings(curves), risk.Book(rows)

    def ours(market):
        result = risk.stress_test(book, market)
        return result, result.by_position

    ready = risk.Market(curves, fixings=fixings)
    shocks = ours(ready)[0].shocks
    compared = ~shocks.index.str.startswith("Basel")
    oracle = Oracle(inputs.AS_OF, curves.yields.iloc[-1], quote, fixings=fixings).build(rows)
    tolerance = 1e-8 * rows["notional"].abs().max()
    calls = {
        "compiled": lambda: ours(ready),
        "from scratch": lambda: ours(risk.Market(curves, fixings=fixings)),
    }
    for how, call in calls.items():
        bench.compare(
            f"stress_test by position, {job} x {len(shocks)} scenarios, {how}",
            call,
            "QuantLib",
            lambda: oracle.pnl(shocks),
            same=lambda mine, theirs: np.abs(mine[1].to_numpy().T - theirs)[compared].max() < tolerance,
            target=50,
        )


def run(bench):
    count, seed = 200 if bench.quick else 10_000, bench.seed
    bonds = inputs.bonds(seed, count)
    mixed = pd.concat([bonds[: count // 2], inputs.swaps(seed, count // 2)], ignore_index=True)
    _beside_quantlib(bench, f"{count:,} bonds", bonds, "par")
    _beside_quantlib(bench, f"{count:,} bonds and swaps", mixed, "swap")

    book, market = risk.Book(bonds), risk.Market(inputs.history(seed, 9000))
    bench.time(
        f"stress_test with plausibility, {count:,} bonds", lambda: risk.stress_test(book, market).summary()
    )
    bench.time(
        f"worst_windows, {count:,} bonds x 9,000 days", lambda: risk.stress.worst_windows(book, market)
    )
    options = risk.Book(inputs.swaptions(seed, count // 10))
    loss = -risk.stress_test(options, market, "curve").pnl.min()
    bench.time(
        f"reverse_stress, {count // 10:,} swaptions", lambda: risk.reverse_stress(options, market, loss)
    )
