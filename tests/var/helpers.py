"""Seeded markets whose true distribution is known."""

import numpy as np
import pandas as pd

import risk

TENORS = ["1Y", "2Y", "3Y", "5Y", "7Y", "10Y", "20Y", "30Y"]
YEARS = np.array([1, 2, 3, 5, 7, 10, 20, 30.0])
COVARIANCE = 25 * np.exp(-0.15 * np.abs(np.subtract.outer(np.log(YEARS), np.log(YEARS))))


def curve_moves(days=1500, seed=0):
    """Independent normal moves in bp, with covariance COVARIANCE."""
    return np.random.default_rng(seed).multivariate_normal(np.zeros(len(TENORS)), COVARIANCE, days)


def yields_from(moves, freq="B"):
    """Yields that end at 4% on every tenor."""
    levels = np.vstack([np.zeros(moves.shape[1]), moves.cumsum(axis=0)]) / 100
    dates = pd.date_range(end="2024-06-28", periods=len(levels), freq=freq)
    return pd.DataFrame(4 + levels - levels[-1], dates, TENORS)


def stock_prices(dates, count=6, seed=1, volatility=1.0):
    """One common factor and as much of each stock's own, both in percent a day."""
    random = np.random.default_rng(seed)
    returns = volatility * (random.normal(size=(len(dates), 1)) + random.normal(size=(len(dates), count)))
    return pd.DataFrame(100 * np.exp(returns.cumsum(axis=0) / 100), dates, [f"S{n}" for n in range(count)])


def market_of(yields=None, prices=None, quote="par", **more):
    yields = yields_from(curve_moves()) if yields is None else yields
    return risk.Market(risk.CurveHistory(yields, quote=quote, currency="USD"), prices, **more)


def book_of(*rows):
    return risk.Book(pd.DataFrame(list(rows)))


def bond(maturity, notional=1e6, **more):
    return {"type": "bond", "maturity": maturity, "notional": notional, **more}


def stock(ticker, quantity=1000.0, **more):
    return {"type": "equity", "ticker": ticker, "quantity": quantity, **more}
