"""The whole `value_at_risk` call and `revalue`, beside QuantLib and beside NumPy on netted payment dates."""

import itertools

import numpy as np
import pandas as pd

import risk
from benchmarks import inputs
from tests.oracle import Oracle


def _beside_quantlib(bench, job, rows, quote, target):
    """QuantLib builds its instruments once, relinks one handle, and is timed on a few scenarios."""
    paths, few = (2_000, 2) if bench.quick else (100_000, 8)
    curves = inputs.history(bench.seed, 2500, quote=quote)
    fixings = inputs.fixings(curves)
    oracle = Oracle(inputs.AS_OF, curves.yields.iloc[-1], quote, fixings=fixings).build(rows)
    base, shocks = oracle.values().sum(), curves.changes().iloc[-few:]
    expected = risk.revalue(risk.Book(rows), risk.Market(curves, fixings=fixings), shocks)

    def loop():
        return [(oracle.move(shock), oracle.values().sum() - base)[1] for shock in shocks.to_numpy()]

    def ours():  # a new market and seed each time, so that nothing is cached
        market = risk.Market(curves, fixings=fixings)
        return risk.value_at_risk(book, market, paths=paths, seed=next(seeds)).positions

    book, seeds = risk.Book(rows), itertools.count(bench.seed + len(bench.rows) * 100)
    bench.compare(
        f"value_at_risk, {job} x {paths:,} paths",
        ours,
        "QuantLib",
        loop,
        same=lambda _, theirs: np.abs(expected - theirs).max() < 1e-9 * rows["notional"].abs().sum(),
        scale=paths / few,
        target=target,
    )


def _beside_numpy(bench, rows):
    """The peer is given the netted flows and interpolation weights, and only does the scenarios."""
    paths, few = (2_000, 256) if bench.quick else (100_000, 20_000)
    curves = inputs.history(bench.seed, quote="zero")
    book, market = risk.Book(rows), risk.Market(curves)
    shocks = pd.DataFrame(np.random.default_rng(bench.seed).normal(0, 10, (paths, 13)), columns=curves.tenors)
    flows, curve = risk.sensitivities(book, market).cash_flows["USD"], market.snapshot().curves["USD"]
    days, pillars = (flows.index - inputs.AS_OF).days.to_numpy(), np.append(0, curve.pillar_days)
    values = flows.to_numpy() * np.exp(curve.log_discount(days))
    weights = np.array([np.interp(days, pillars, -unit * pillars / 365e4) for unit in np.eye(14)[1:]])

    def blocked():
        blocks = np.array_split(shocks.to_numpy()[:few], few // 16)
        return np.concatenate([np.exp(block @ weights) @ values for block in blocks]) - values.sum()

    bench.compare(
        f"revalue on a zero curve, {len(rows):,} bonds x {paths:,} scenarios",
        lambda: risk.revalue(book, risk.Market(curves), shocks),
        "NumPy on netted dates",
        blocked,
        same=lambda ours, theirs: np.abs(ours[:few] - theirs).max() < 1e-11 * rows["notional"].abs().sum(),
        scale=paths / few,
        target=10,
    )


def run(bench):
    count, seed = 200 if bench.quick else 10_000, bench.seed
    bonds = inputs.bonds(seed, count)
    mixed = pd.concat([bonds[: count // 2], inputs.swaps(seed, count // 2)], ignore_index=True)
    _beside_quantlib(bench, f"{count:,} bonds", bonds, "par", 50_000)
    _beside_quantlib(bench, f"{count:,} bonds and swaps", mixed, "swap", 10_000)
    _beside_quantlib(bench, f"{count // 10:,} swaptions", inputs.swaptions(seed, count // 10), "swap", 5_000)
    _beside_numpy(bench, bonds)
