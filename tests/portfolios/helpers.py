"""Simulated returns whose true covariance is known, and the real stocks."""

from functools import cache

import numpy as np
import pandas as pd

import risk


def simulated(assets, days, seed=0, factors=3):
    """Daily returns from a factor model, and their true annual covariance."""
    rng = np.random.default_rng(seed)
    betas = np.column_stack([rng.normal(1, 0.3, assets), rng.normal(0, 0.5, (assets, factors - 1))]) / 100
    own = rng.uniform(0.008, 0.02, assets)
    values = rng.standard_normal((days, factors)) @ betas.T + rng.standard_normal((days, assets)) * own
    names = [f"S{place}" for place in range(assets)]
    returns = pd.DataFrame(values + 6e-4, pd.bdate_range("2012-01-02", periods=days), names)
    return returns, pd.DataFrame((betas @ betas.T + np.diag(own**2)) * 252, names, names)


def with_covariance(covariance, days=300):
    """Returns whose sample covariance is exactly this daily one."""
    noise = np.random.default_rng(0).standard_normal((days, len(covariance)))
    white = np.linalg.qr(noise - noise.mean(axis=0)).Q * np.sqrt(days - 1)
    return pd.DataFrame(white @ np.linalg.cholesky(covariance).T, pd.bdate_range("2020-01-01", periods=days))


def sectors_of(returns, count=4):
    return pd.Series([f"sector {place % count}" for place in range(returns.shape[1])], returns.columns)


@cache
def large_caps(real_data):
    prices = risk.read_prices(real_data / "equities" / "us_large_caps_adj_close_2005_2023.csv")
    return risk.portfolios.asset_returns(prices)
