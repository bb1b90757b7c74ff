"""Allocation against skfolio and PyPortfolioOpt, each from returns to weights, and at 3,000 stocks."""

import numpy as np
import pandas as pd

import risk
from benchmarks.harness import Bench


def stock_returns(assets: int, days: int, seed: int) -> pd.DataFrame:
    """A market, ten sectors and fat-tailed residuals."""
    rng = np.random.default_rng(seed)
    market = rng.normal(4e-4, 0.01, (days, 1)) * rng.normal(1, 0.3, assets)
    sectors = rng.normal(0, 0.006, (days, 10))[:, np.arange(assets) % 10]
    own = rng.standard_t(6, (days, assets)) * rng.uniform(0.007, 0.02, assets)
    dates = pd.bdate_range("2010-01-04", periods=days)
    return pd.DataFrame((market + sectors + own).clip(-0.9), dates).add_prefix("S")


def run(bench: Bench) -> None:
    from pypfopt import EfficientFrontier
    from skfolio.optimization import MeanRisk, RiskBudgeting

    assets, days = (60, 300) if bench.quick else (500, 2500)
    returns, size = stock_returns(assets, days, bench.seed), f"{assets} assets x {days:,} days"
    covariance = returns.cov().to_numpy()

    def ours(method: str) -> np.ndarray:
        return risk.allocate(returns, method, cleaning="sample").weights.to_numpy()

    def pyportfolioopt() -> np.ndarray:
        frontier = EfficientFrontier(None, returns.cov() * 252)
        frontier.min_volatility()
        return frontier.weights

    def imbalance(weights: np.ndarray) -> float:
        return np.ptp(weights * (covariance @ weights))

    def as_even(mine: np.ndarray, theirs: np.ndarray) -> bool:
        return np.allclose(mine, theirs, atol=1e-4) and imbalance(mine) <= imbalance(theirs)

    def as_low(mine: np.ndarray, theirs: np.ndarray) -> bool:
        theirs = theirs.clip(0) / theirs.clip(0).sum()  # a peer may gain by breaking the limits slightly
        return (
            np.allclose(mine, theirs, atol=5e-3)
            and mine @ covariance @ mine <= theirs @ covariance @ theirs + 1e-16
        )

    for job, method, name, peer, same, target in (
        ("Risk parity", "risk-parity", "skfolio", lambda: RiskBudgeting().fit(returns).weights_, as_even, 5),
        (
            "Long-only minimum variance",
            "min-variance",
            "skfolio",
            lambda: MeanRisk().fit(returns).weights_,
            as_low,
            2,
        ),
        ("Long-only minimum variance", "min-variance", "PyPortfolioOpt", pyportfolioopt, as_low, 2),
    ):
        ours(method)  # so that imports are not timed
        bench.compare(
            f"{job}, {size}", lambda method=method: ours(method), name, peer, same=same, target=target
        )
    bench.time(f"Minimum variance with shrinkage, {size}", lambda: risk.allocate(returns, "min-variance"))
    bench.time(
        f"Efficient frontier of 25 points, {size}", lambda: risk.portfolios.efficient_frontier(returns)
    )

    assets, days = (200, 100) if bench.quick else (3000, 750)
    wide, size = stock_returns(assets, days, bench.seed), f"{assets:,} assets x {days} days"
    bench.time(f"Principal portfolios, {size}", lambda: risk.principal_portfolios(wide))
    for method in ("risk-parity", "min-variance"):
        bench.time(f"{method} with shrinkage, {size}", lambda method=method: risk.allocate(wide, method))
    listed = np.where(np.arange(assets) % 5, 0, np.linspace(0, days - 40, assets))
    late = wide.mask(np.arange(days)[:, None] < listed)
    bench.time(f"min-variance, a fifth listed late, {size}", lambda: risk.allocate(late, "min-variance"))
