"""Seeded markets and books of any size, for benchmarks and tests."""

import numpy as np
import pandas as pd

import risk
from risk.market.tenors import tenor_years

TENORS = ["1M", "2M", "3M", "4M", "6M", "1Y", "2Y", "3Y", "5Y", "7Y", "10Y", "20Y", "30Y"]
AS_OF = pd.Timestamp("2026-08-21")


def history(seed, days=1500, tenors=TENORS, level=4.0, **fields):
    """A mean-reverting curve with three factors, noise and fat tails, ending on `AS_OF`."""
    rng = np.random.default_rng(seed)
    years = np.array(tenor_years(tenors)) / 3
    slope = (1 - np.exp(-years)) / years
    shapes = np.array([np.ones(len(years)), -slope, slope - np.exp(-years)])
    moves = rng.standard_t(5, (days, 3)) * [0.04, 0.035, 0.07] @ shapes + rng.normal(
        0, 0.004, (days, len(years))
    )
    path = pd.DataFrame(moves * 250).shift(fill_value=0).ewm(alpha=1 / 250, adjust=False).mean().to_numpy()
    yields = pd.DataFrame(
        level - 0.8 * slope + path - path[-1], pd.bdate_range(end=AS_OF, periods=days), tenors
    )
    return risk.CurveHistory(yields, **{"currency": "USD", "source": "seeded", "simulated": True, **fields})


def prices(seed, count, days=1500):
    """Shares that follow one market factor."""
    rng = np.random.default_rng(seed)
    returns = rng.normal(0, 0.01, (days, 1)) * rng.uniform(0.5, 1.5, count) + rng.normal(
        0, 0.012, (days, count)
    )
    names = [f"S{i:04}" for i in range(count)]
    return pd.DataFrame(100 * np.exp(returns.cumsum(axis=0)), pd.bdate_range(end=AS_OF, periods=days), names)


def _dates(rng, count, first_year, last_year):
    return AS_OF + pd.to_timedelta(rng.integers(int(first_year * 365), int(last_year * 365), count), unit="D")


def _rows(rng, count, kind, coupons=(0.5, 7), **columns):
    notional = rng.integers(1, 100, count) * 1e5 * rng.choice([1, 1, -1], count)
    coupon = np.round(rng.uniform(*coupons, count), 3)
    desk = rng.choice(["Rates", "Credit", "Treasury", "Macro"], count)
    return pd.DataFrame({"type": kind, "notional": notional, "coupon": coupon, "desk": desk, **columns})


def bonds(seed, count, longest=30):
    """Bonds that mature on any day."""
    rng = np.random.default_rng(seed)
    return _rows(rng, count, "bond", maturity=_dates(rng, count, 0.05, longest))


def swaps(seed, count, coupons=(2, 6)):
    """Running and forward-starting swaps."""
    rng = np.random.default_rng(seed)
    start = _dates(rng, count, -2, 2)
    maturity = [
        day + pd.DateOffset(years=int(n)) for day, n in zip(start, rng.integers(3, 29, count), strict=True)
    ]
    rows = _rows(
        rng,
        count,
        "swap",
        coupons,
        start=start,
        maturity=maturity,
        side=rng.choice(["pay", "receive"], count),
    )
    return rows.assign(notional=rows["notional"].abs())


def swaptions(seed, count, coupons=(3, 5)):
    """Long and short swaptions with expiries up to five years."""
    rng = np.random.default_rng(seed)
    expiry = _dates(rng, count, 0.1, 5)
    start = expiry + pd.Timedelta(days=7)
    maturity = [
        day + pd.DateOffset(years=int(n)) for day, n in zip(start, rng.integers(1, 21, count), strict=True)
    ]
    sides, vols = rng.choice(["pay", "receive"], count), rng.uniform(60, 130, count)
    return _rows(
        rng, count, "swaption", coupons, expiry=expiry, start=start, maturity=maturity, side=sides, vol=vols
    )


def caps(seed, count, coupons=(3, 5)):
    """Forward-starting caps and floors."""
    rng = np.random.default_rng(seed)
    start = _dates(rng, count, 0.05, 2)
    maturity = [
        day + pd.DateOffset(years=int(n)) for day, n in zip(start, rng.integers(1, 8, count), strict=True)
    ]
    kinds, vols = rng.choice(["cap", "floor"], count), rng.uniform(60, 130, count)
    return _rows(rng, count, kinds, coupons, start=start, maturity=maturity, vol=vols)


def fixings(curves):
    """Overnight rates that follow the curve's short end."""
    return curves.yields.iloc[:, 0].rename(curves.currency) - 0.03
