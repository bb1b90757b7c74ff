"""Principal components beside scikit-learn and statsmodels, and curve factors on every date.

Rolling factors use the Treasury history in RISK_TEST_DATA, or else the sample. The measures of accuracy have
fixed seeds, so that the figures in the docs can be reproduced.
"""

import time

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from sklearn.decomposition import PCA
from statsmodels.multivariate.pca import PCA as StatsmodelsPCA

import risk
from benchmarks.harness import Bench, best_time
from benchmarks.real_data import optional_folder
from risk.factors import rolling_factors
from risk.pca import bootstrap_bands, subspace_angle

FILES = {
    "Treasury": "ust_par_1990_2026_joined.csv",
    "ECB": "ecb_aaa_spot_2004_2024.csv",
    "gilt": "boe_spot_2000_2024.csv",
    "JGB": "japan_mof_jgbcme_all.csv",
}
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
        target=1,
        times_its_default=peers["auto"][0] / seconds,
        target_for_default=target,
        its_default_error=error(peers["auto"][1], exact),
    )


def real_curves(name: str) -> risk.CurveHistory | None:
    folder = optional_folder()
    quote = "zero" if "spot" in FILES[name] else None
    return risk.read_curves(folder / "curves" / FILES[name], quote=quote) if folder else None


def rolling(bench: Bench) -> None:
    curves = real_curves("Treasury") or next(iter(risk.sample()[1].curves.values()))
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
    """Degrees by which hiding a fifth of a table's cells turns its first three components."""
    fits = {
        "em": lambda table: risk.principal_components(table, 3, solver="em"),
        "nipals": lambda table: risk.principal_components(table, 3, solver="nipals"),
        "statsmodels fill-em": lambda table: StatsmodelsPCA(table, 3, standardize=False, missing="fill-em"),
    }
    for name, fit in fits.items():
        found = []
        for seed in range(10):
            whole = returns(1000, 30, seed, factors=3)
            table = pd.DataFrame(whole).mask(np.random.default_rng(seed).random(whole.shape) < 0.2)
            seconds, loadings = best_time(lambda fit=fit, table=table: fit(table).loadings.to_numpy(), 1)
            found.append((seconds, subspace_angle(loadings, PCA(3).fit(whole).components_.T)))
        seconds, degrees = np.mean(found, axis=0)
        bench.record(f"3 components of 1,000 x 30 with 20% gaps, {name}", seconds, degrees_off=degrees)


def coverage(bench: Bench) -> None:
    """How often 95% bands hold the truth, on 1,000 rows with a lag-one correlation of 0.6."""
    truth = np.linalg.qr(np.random.default_rng(0).standard_normal((4, 4))).Q
    variances = np.array([16.0, 4, 1, 0.25])
    for label, block in {"blocks": None, "single rows": 1}.items():
        held, start = [], time.perf_counter()
        for seed in range(3 if bench.quick else 100):
            shocks = np.random.default_rng(seed).standard_normal((1000, 4))
            fit = risk.principal_components(
                lfilter([1], [1, -0.6], shocks, axis=0) * variances**0.5 @ truth.T
            )
            bands = bootstrap_bands(fit, 4, draws=200, block=block)
            loadings = truth * np.sign(np.vecdot(truth, fit.loadings, axis=0))
            shares = variances / variances.sum()
            inside = (bands.explained["lower"] < shares) & (bands.explained["upper"] > shares)
            held.append((np.mean((bands.lower < loadings) & (bands.upper > loadings)), inside.mean()))
        loadings_held, shares_held = np.mean(held, axis=0)
        seconds = (time.perf_counter() - start) / len(held)
        bench.record(
            f"95% bands, resampling {label}", seconds, loadings_held=loadings_held, shares_held=shares_held
        )


def stability(bench: Bench) -> None:
    """How often all three shapes are named, and the least cosine between a factor and its last loadings."""
    for name in FILES:
        curves = real_curves(name)
        seconds, found = best_time(lambda curves=curves: rolling_factors(curves), 1)
        named, cosines = found.named.all(axis=1), []
        for factor in found.named:
            loadings = found.loadings[factor].dropna(how="all")
            now, before = loadings.where(loadings.shift().notna()), loadings.shift().where(loadings.notna())
            cosines.append(
                ((now * before).sum(axis=1) / ((now**2).sum(axis=1) * (before**2).sum(axis=1)) ** 0.5).min()
            )
        bench.record(
            f"stability of {len(named):,} {name} windows",
            seconds,
            named=named.mean(),
            named_since_2000=named["2000":].mean(),
            least_cosine=min(cosines),
        )


def bad_ticks(bench: Bench, treasury: risk.CurveHistory) -> None:
    """Ten trials with fifty quotes wrong for a day: the spoilt changes found, and the loadings' turn."""
    clean, yields = treasury.changes(), treasury.yields
    ordinary = risk.principal_components(clean, 3).loadings
    for low, high in [(100, 500), (25, 100)]:
        trials = []
        for seed in range(1 if bench.quick else 10):
            generator, errors = np.random.default_rng(seed), np.zeros(yields.size)
            cells = generator.choice(np.flatnonzero(yields.notna()), 50, replace=False)
            errors[cells] = generator.uniform(low, high, 50) * generator.choice([-1, 1], 50)
            table = clean + np.diff(errors.reshape(yields.shape), axis=0)
            seconds, fit = best_time(
                lambda table=table: risk.principal_components(table, 3, method="robust"), 1
            )
            spoilt, flagged = ((table - clean).abs() > 0).loc[fit.sparse.index], fit.sparse != 0
            cosines = [
                (f.loadings * ordinary).sum().abs().min() for f in (fit, risk.principal_components(table, 3))
            ]
            counts = [cells.sum(axis=None) for cells in (spoilt, spoilt & flagged, flagged & ~spoilt)]
            trials.append([*counts, *np.degrees(np.arccos(cosines))])
        planted, found, others, robust, plain = np.transpose(trials)
        bench.record(
            f"robust fit, Treasury quotes wrong by {low} to {high} bp",
            seconds,
            found=f"{found.sum():.0f}/{planted.sum():.0f}",
            most_others=others.max(),
            median_degrees=np.median(robust),
            worst_degrees=robust.max(),
            ordinary_fit_median_degrees=np.median(plain),
        )


def run(bench: Bench) -> None:
    rolling(bench)
    for shape in SHAPES[:5] if bench.quick else SHAPES:
        target = 2 if shape == (2500, 500) else 1
        beside_scikit_learn(bench, returns(*shape, bench.seed), 10, "factor returns", target)
    for shape in [] if bench.quick else [(2500, 500), (2500, 5000)]:
        beside_scikit_learn(bench, returns(*shape, bench.seed, factors=1), 10, "one factor and noise", 1)
    gaps(bench)
    coverage(bench)
    if treasury := real_curves("Treasury"):
        stability(bench)
        bad_ticks(bench, treasury)
