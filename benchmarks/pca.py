"""Principal components beside scikit-learn and statsmodels, and curve factors on every date.

Rolling factors use the Treasury history in RISK_TEST_DATA, or else the sample.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from statsmodels.multivariate.pca import PCA as StatsmodelsPCA

import risk
from benchmarks.harness import Bench, best_time
from risk.factors import rolling_factors
from risk.pca import subspace_angle

YEAR = 252
ACCURACY = 1e-8
SHAPES = [
    (250, 14),
    (9000, 14),
    (250, 500),
    (2500, 100),
    (2500, 500),
    (500, 5000),
    (2500, 2500),
    (2500, 5000),
]


def returns(rows: int, columns: int, seed: int, factors: int = 20) -> np.ndarray:
    """A market factor, weaker sector factors and each asset's own noise."""
    generator = np.random.default_rng(seed)
    strength = np.r_[1.0, 0.5 * 0.88 ** np.arange(factors - 1)][:factors]
    common = (
        generator.standard_normal((rows, factors)) * strength @ generator.standard_normal((factors, columns))
    )
    return common + generator.standard_normal((rows, columns))


def error(loadings: np.ndarray, exact: np.ndarray) -> float:
    return float(np.abs(loadings * np.sign(np.vecdot(loadings, exact, axis=0)) - exact).max())


def beside_scikit_learn(bench: Bench, table: np.ndarray, count: int, label: str, target: float) -> None:
    """Against its default, and against its fastest solver that is accurate to 1e-8. Both give scores too."""
    rows, columns = table.shape
    job = f"{count} components of {rows:,} x {columns:,}, {label}"
    solvers = ["auto", "arpack"] + ["covariance_eigh"] * (columns <= 2500) + ["full"] * (rows * columns < 2e6)
    peers = {}
    for solver in solvers:
        peer = PCA(count, svd_solver=solver, random_state=0)
        peers[solver] = best_time(lambda peer=peer: peer.fit_transform(table), 3)[0], peer.components_.T

    def ours() -> np.ndarray:
        fit = risk.principal_components(table, count)
        assert fit.scores.shape == (rows, count)
        return fit.loadings.to_numpy()

    exact = peers["arpack"][1]
    seconds, loadings = best_time(ours, 5)
    assert error(loadings, exact) < ACCURACY, f"{job}: our answer differs from scikit-learn's"
    best = min(
        (name for name in peers if error(peers[name][1], exact) < ACCURACY), key=lambda name: peers[name][0]
    )
    bench.record(
        job,
        seconds,
        peer=f"scikit-learn ({best})",
        peer_seconds=peers[best][0],
        times_faster=peers[best][0] / seconds,
        target=target,
        times_its_default=peers["auto"][0] / seconds,
        its_default_error=error(peers["auto"][1], exact),
    )


def rolling(bench: Bench) -> None:
    folder = os.environ.get("RISK_TEST_DATA")
    if folder:
        curves = risk.read_curves(Path(folder) / "curves" / "ust_par_1990_2026_joined.csv")
    else:
        (curves,) = risk.sample()[1].curves.values()
    moves = curves.changes().dropna(how="all").to_numpy()
    ends = range(YEAR, len(moves) + 1, 40 if bench.quick else 1)

    def loop() -> np.ndarray:
        for end in ends:
            window = moves[end - YEAR : end]
            fit = PCA(3).fit(window[:, ~np.isnan(window).any(axis=0)])
        return fit.explained_variance_

    bench.compare(
        f"rolling factors, {len(moves) - YEAR + 1:,} one-year windows of {curves.source}",
        lambda: rolling_factors(curves).volatility,
        "scikit-learn loop",
        loop,
        # The loop leaves out tenors with gaps and names nothing, so only the first component is comparable.
        same=lambda ours, theirs: (
            abs(ours["shift"].iloc[ends[-1] - len(moves) - 1] ** 2 / theirs[0] - 1) < 0.02
        ),
        scale=ends.step,
        target=15,
    )


def gaps(bench: Bench) -> None:
    """Degrees between the first three components of a table with a fifth of its cells hidden, and the whole's."""
    whole = returns(1000, 30, bench.seed, factors=3)
    table = pd.DataFrame(whole).mask(np.random.default_rng(bench.seed).random(whole.shape) < 0.2)
    exact = risk.principal_components(whole, 3).loadings.to_numpy()
    fits = {
        "em": lambda: risk.principal_components(table, 3, solver="em"),
        "nipals": lambda: risk.principal_components(table, 3, solver="nipals"),
        "statsmodels fill-em": lambda: StatsmodelsPCA(table, 3, standardize=False, missing="fill-em"),
    }
    for name, fit in fits.items():
        seconds, found = best_time(fit, 3)
        degrees = float(subspace_angle(found.loadings.to_numpy(), exact))
        bench.record(f"3 components of 1,000 x 30 with 20% gaps, {name}", seconds, degrees_off=degrees)


def run(bench: Bench) -> None:
    rolling(bench)
    for shape in SHAPES[:5] if bench.quick else SHAPES:
        target = 2 if shape == (2500, 500) else 1
        beside_scikit_learn(bench, returns(*shape, bench.seed), 10, "factor returns", target)
    for shape in [] if bench.quick else [(2500, 500), (2500, 5000)]:
        beside_scikit_learn(bench, returns(*shape, bench.seed, factors=1), 10, "one factor and noise", 1)
    gaps(bench)
