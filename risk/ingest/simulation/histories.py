"""Ten simulated years of curves, stocks, spreads, a volatility and an exchange rate.

Every series wanders around a slow invented path. Its daily shocks are Student t, scaled by a volatility
that drifts and that jumps in three crises. One "risk appetite" shock ties the markets together.
"""

import numpy as np
import pandas as pd
from pandas.tseries.holiday import GoodFriday, USFederalHolidayCalendar

from risk.core.arrays import Floats
from risk.market.tenors import tenor_years

SEED = 9
FIRST, LAST = "2017-01-03", "2026-12-31"
_DEGREES = 7

# Each crisis: its first day, the jump in log volatility, and the mean risk appetite at its height.
_CRISES = [("2019-05-06", 0.7, -0.45), ("2021-09-13", 1.15, -0.6), ("2024-10-07", 0.6, -0.4)]

# The slow paths, in percent, at equal steps through the ten years.
_USD_SHORT = [1.4, 2.3, 2.9, 1.9, 1.5, 0.8, 2.4, 4.7, 4.9, 4.0, 3.6]
_USD_LONG = [3.3, 3.5, 3.4, 2.9, 3.0, 2.5, 3.6, 4.2, 4.3, 4.7, 4.8]
_EUR_SHORT = [0.1, 0.2, 0.3, -0.3, -0.4, -0.6, 0.4, 2.6, 3.1, 2.3, 2.0]
_EUR_LONG = [1.6, 1.7, 1.5, 0.9, 0.8, 0.4, 1.6, 2.6, 2.7, 3.0, 3.2]

# Shift, twist, curvature and the money market: moves in bp per standard deviation, by years to maturity.
_KNOTS = [1 / 12, 0.25, 0.5, 1, 2, 3, 5, 7, 10, 20, 30]
_SHAPES = np.array(
    [
        [0.4, 0.9, 1.6, 2.7, 3.9, 4.3, 4.7, 4.8, 4.6, 4.2, 4.0],
        [-0.5, -0.8, -1.2, -1.7, -1.9, -1.6, -0.8, 0.0, 0.7, 1.6, 2.0],
        [-0.5, -0.7, -0.9, -0.9, -0.2, 0.3, 0.8, 0.7, 0.3, -0.4, -0.8],
        [1.3, 1.2, 0.8, 0.3, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0],
    ]
)
_QUOTE_NOISE = [2.4, 1.2, 0.8, 0.5, 0.45, 0.3, 0.3, 0.3, 0.3, 0.4, 0.4]

# Sector: the stem of its tickers, its beta, and the daily volatility of its own factor in percent.
_SECTORS = {
    "Technology": ("TECH", 1.25, 0.75),
    "Financials": ("FINL", 1.15, 0.65),
    "Energy": ("ENGY", 1.0, 1.1),
    "Health care": ("HLTH", 0.8, 0.55),
    "Consumer": ("CONS", 0.9, 0.5),
    "Utilities": ("UTIL", 0.55, 0.7),
}
_STOCKS_A_SECTOR = 5


def sectors() -> pd.Series:
    """The sector of each invented ticker."""
    members = range(1, _STOCKS_A_SECTOR + 1)
    tickers = {f"{stem}{n}": sector for sector, (stem, _, _) in _SECTORS.items() for n in members}
    return pd.Series(tickers, name="sector").rename_axis("ticker")


def _business_days() -> pd.DatetimeIndex:
    closed = USFederalHolidayCalendar().holidays(FIRST, LAST).union(GoodFriday.dates(FIRST, LAST))
    return pd.bdate_range(FIRST, LAST, name="date").difference(closed).rename("date")


def _wander(shocks: Floats, half_life: float) -> Floats:
    """The running sum of shocks, each of which fades with a half-life in days."""
    from scipy.signal import lfilter

    return lfilter([1.0], [1.0, -(0.5 ** (1 / half_life))], shocks, axis=0)


def _across(tenors: list[str], values: Floats | list[float]) -> Floats:
    return np.interp(np.log(tenor_years(tenors)), np.log(_KNOTS), values)


class _World:
    """The calendar, the volatility and the risk appetite that all markets share."""

    def __init__(self, seed: int) -> None:
        # NumPy keeps this generator's stream the same in every release.
        self.random = np.random.RandomState(seed)
        self.dates = _business_days()
        jumps = np.zeros((len(self.dates), 2))
        for day, *sizes in _CRISES:
            jumps[self.dates.get_loc(day)] = sizes
        drifting = _wander(self.random.standard_normal(len(self.dates)) * 0.055, 40)
        volatility = np.exp(drifting + _wander(jumps[:, 0], 25) - 0.15)
        tails = np.sqrt((_DEGREES - 2) / self.random.chisquare(_DEGREES, len(self.dates)))
        self.scale = (volatility * tails)[:, None]
        self.appetite = self.shocks(1) + (_wander(jumps[:, 1], 12) * volatility)[:, None]
        self.appetite -= self.appetite.mean()

    def shocks(self, count: int) -> Floats:
        """Date x `count` uncorrelated shocks of about unit variance."""
        return self.random.standard_normal((len(self.dates), count)) * self.scale

    def tied(self, leader: Floats, correlation: Floats | float) -> Floats:
        """Shocks that have a given correlation with `leader`'s."""
        return correlation * leader + np.sqrt(1 - correlation**2) * self.shocks(leader.shape[1])

    def path(self, steps: list[float]) -> Floats:
        """A smooth column through values at equal steps."""
        from scipy.interpolate import PchipInterpolator

        curve = PchipInterpolator(np.linspace(0, 1, len(steps)), steps)
        return curve(np.linspace(0, 1, len(self.dates)))[:, None]

    def curve(self, tenors: list[str], short: Floats, long: Floats, factors: Floats) -> Floats:
        """Date x tenor yields in percent: the slow path plus the factors' fading moves."""
        years = np.array(tenor_years(tenors))
        shapes = np.array([_across(tenors, shape) for shape in _SHAPES])
        moves = _wander(factors[:, :2], 90) @ shapes[:2] + _wander(factors[:, 2:], 40) @ shapes[2:]
        return long + (short - long) * np.exp(-years / 7) + moves / 100

    def quotes(self, yields: Floats, tenors: list[str], noise: float, digits: int) -> pd.DataFrame:
        """Yields as published: each with a passing error of its own, largest in bills, and rounded."""
        errors = _wander(self.shocks(len(tenors)), 8) * _across(tenors, _QUOTE_NOISE) * noise / 100
        return self.table(yields + errors, tenors, digits)

    def table(self, values: Floats, columns: list[str], digits: int) -> pd.DataFrame:
        """Rounded values by date, with no negative zero."""
        return pd.DataFrame(values.round(digits) + 0.0, self.dates, columns)


def _rates(world: _World, usd: Floats) -> dict[str, pd.DataFrame]:
    coupons = ["1Y", "2Y", "3Y", "5Y", "7Y", "10Y", "20Y", "30Y"]
    every, real, euro = ["1M", "3M", "6M", *coupons], coupons[3:], ["3M", "6M", *coupons]
    short, long = world.path(_USD_SHORT), world.path(_USD_LONG)
    treasury = world.curve(every, short, long, usd)
    spreads = world.curve(every, 0 * short - 0.02, 0 * long - 0.6, world.shocks(4) * 0.16)
    linked = world.curve(real, short - 2.3, long - 2.25, world.tied(usd, 0.85) * 0.85)
    ties = np.array([0.65, 0.4, 0.2, 0.0])
    bunds = world.curve(euro, world.path(_EUR_SHORT), world.path(_EUR_LONG), world.tied(usd, ties) * 0.75)
    swaps = treasury + spreads
    overnight = np.c_[swaps[:, 0], bunds[:, 0]] + world.shocks(2) * 0.008 - 0.02
    return {
        "ust": world.quotes(treasury, every, 1.0, 2),
        "sofr": world.quotes(swaps, every, 0.35, 3),
        "tips": world.quotes(linked, real, 1.3, 2),
        "eur": world.quotes(bunds, euro, 0.4, 3),
        "fixings": world.table(overnight, ["USD", "EUR"], 2),
    }


def _stocks(world: _World, shift: Floats) -> pd.DataFrame:
    sector = sectors()
    _, betas, swings = zip(*_SECTORS.values(), strict=True)
    own = world.shocks(len(_SECTORS))
    for name, correlation in (("Financials", 0.3), ("Utilities", -0.35)):
        own[:, [list(_SECTORS).index(name)]] = world.tied(shift, correlation)
    count = len(sector)
    beta = np.repeat(betas, _STOCKS_A_SECTOR) * world.random.uniform(0.8, 1.2, count)
    common = world.appetite * beta + np.repeat(own * swings, _STOCKS_A_SECTOR, axis=1)
    news = (
        world.random.standard_t(5, common.shape)
        * np.sqrt(world.scale)
        * world.random.uniform(0.6, 1.1, count)
    )
    growth = np.cumsum(0.012 + 0.02 * beta + common + news, axis=0) / 100
    return world.table(world.random.uniform(40, 160, count) * np.exp(growth), list(sector.index), 2)


def simulate(seed: int = SEED) -> dict[str, pd.DataFrame]:
    """The sample's histories by name, each date x series, in the units that `Market` takes."""
    world = _World(seed)
    usd = np.c_[world.tied(world.appetite, 0.3), world.shocks(3)]
    credit = world.tied(-world.appetite, 0.55)
    widening = _wander(np.c_[credit * 0.013, world.tied(credit, 0.85) * 0.018], 120)
    fear = _wander(world.tied(-world.appetite, 0.35) * 0.018, 70)
    euro = _wander(world.tied(-usd[:, :1], 0.2) * 0.0046, 400)
    return {
        **_rates(world, usd),
        "prices": _stocks(world, usd[:, :1]),
        "fx": world.table(1.13 * np.exp(euro), ["EURUSD"], 4),
        "spreads": world.table(np.exp(widening) * [110, 380], ["IG", "HY"], 1),
        "vols": world.table(85 * np.exp(fear), ["USD"], 1),
    }
