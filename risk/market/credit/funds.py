"""Spread histories implied from the prices of bond funds. Each day's figure uses no later price.

Take a fund's return, less its carry and the part that rates explain. That, over its spread duration and with
the opposite sign, is the move of its spread.

The move is noisy, because the fund trades at a premium to its bonds and closes later than they do. The noise
reverses within days, so monthly moves are right and daily ones are too large. An exponential average of the
path removes it and leaves monthly moves nearly whole. Let the path be a random walk with daily variance q,
plus noise whose changes have variance r q. A weight a on the latest day then leaves daily moves of variance q
a (1 + r a) / (2 - a). The weight is chosen so that this is the same share of q as in the class's own index,
with r measured on earlier days.

Prices do not give the spread's level. It starts at the class's usual level and follows the moves. Spreads
move in proportion to their level, so the size of recent moves also implies a level, towards which it is
slowly drawn.
"""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from risk.core.arrays import Floats
from risk.core.bundled import profile
from risk.market.credit.classes import CLASSES, CreditClass
from risk.market.credit.names import fund_ticker, implied_name
from risk.market.moves.arithmetic import interpolated
from risk.market.moves.spacing import BUSINESS_DAYS, spacing_of
from risk.market.risk_factors import EQUITY, SPREAD
from risk.market.tenors import tenor_years

_FUNDS = profile("credit")["funds"]
_MONTH, _FORTNIGHT, _WEEK = 21, 10, 5  # business days
_NOISE_HALF_LIFE, _DURATION_HALF_LIFE, _LEVEL_MEMORY = 500, 125, 500  # business days
_PRIOR = 60  # business days of evidence that a starting value counts for
# The mean absolute value of a Student t with unit variance, times how much more a fund moves than its index.
_MEAN_SIZE = 0.72 * 1.2


def with_implied_spreads(
    tables: Mapping[str, pd.DataFrame], curves_of: Callable[[str], list[str]]
) -> Mapping[str, pd.DataFrame]:
    """Add a spread history to a market's tables for each credit class that has a bond fund among the prices.

    `curves_of` gives the names of a currency's government curves. Of two funds of one class, the one with the
    longer history is used.
    """
    prices = tables.get(EQUITY.name, pd.DataFrame())
    order = list(_FUNDS)
    held = {column: ticker for column in prices if (ticker := fund_ticker(column))}
    implied: dict[tuple[str, str], pd.Series] = {}
    for column in sorted(held, key=lambda c: (prices[c].notna().argmax(), order.index(held[c]))):
        fund = _FUNDS[held[column]]
        key = fund["class"], fund.get("currency", "USD")
        if key not in implied and (curves := curves_of(key[1])):
            moves = excess_moves(held[column], prices[column], tables[curves[0]])
            if len(moves) > _WEEK:
                implied[key] = implied_spread(moves, CLASSES[key[0]]).rename(implied_name(*key, column))
    if not implied:
        return tables
    given = tables.get(SPREAD.name)
    added = [series for series in implied.values() if given is None or series.name not in given]
    return {**tables, SPREAD.name: pd.concat([given, *added], axis=1, sort=True)}


def excess_moves(ticker: str, prices: pd.Series, yields: pd.DataFrame) -> pd.Series:
    """The moves in bp of a fund's spread as its adjusted prices show them, noise and all. The first is 0."""
    fund, years = _FUNDS[ticker], np.array(tenor_years(yields.columns))
    rates = pd.Series(100 * interpolated(yields.to_numpy(), years, fund["maturity"])[:, 0], yields.index)
    both = pd.concat([prices, rates], axis=1, join="inner").dropna()
    if len(both) <= _WEEK:
        return pd.Series(dtype=float)
    price, rate = both.to_numpy().T
    elapsed = np.diff(both.index.to_numpy("datetime64[D]")).astype(float) / 365
    carry = (rate[:-1] + profile("credit")["fund_carry"][fund["class"]]) * elapsed
    returns, changes, duration = 1e4 * np.diff(np.log(price)) - carry, np.diff(rate), fund["duration"]
    to_rates = (
        _duration(returns, changes, duration, _days_per_step(both))
        if fund["class"] == "mortgage"
        else duration
    )
    return pd.Series(np.append(0, -(returns + to_rates * changes) / duration), both.index)


def implied_spread(moves: pd.Series, own: CreditClass) -> pd.Series:
    """The spread in bp that a fund's `excess_moves` imply for its class."""
    days, path = _days_per_step(moves), moves.cumsum()
    fortnight = max(round(_FORTNIGHT / days), 1)
    usual = _MEAN_SIZE * own.deviation[1] / 100 * np.sqrt(fortnight * days / _FORTNIGHT)
    suggested = (path.diff(fortnight).abs() / usual).tolist()  # NaN at first, which suggests nothing
    memory = np.minimum(_PRIOR + days * np.arange(len(path)), _LEVEL_MEMORY) / days
    levels, level, smooth = [], own.level, 0.0
    steps = zip(path.tolist(), _weights(path, own, days).tolist(), suggested, memory.tolist(), strict=True)
    for raw, weight, evidence, periods in steps:
        step = weight * (raw - smooth)
        smooth += step
        if not own.proportional:
            level += step + (own.level - level) * days / _LEVEL_MEMORY
        else:
            # The cap keeps a crisis, which the moves already show, from being counted twice.
            pull = min(evidence, 3 * level) - level if evidence >= 0 else 0.0
            level = max(level + step + pull / periods, own.floor / 2)
        levels.append(level)
    return pd.Series(levels, path.index)


def _days_per_step(table: pd.Series | pd.DataFrame) -> float:
    return BUSINESS_DAYS[spacing_of(table.index)]


def _weights(path: pd.Series, own: CreditClass, days: float) -> Floats:
    """The weight of each day's figure in the exponential average, from the days before it."""
    if (month := round(_MONTH / days)) <= 1:
        return np.ones(len(path))
    monthly = path.diff(month)
    squares = pd.DataFrame({"short": path.diff().where(monthly.notna()) ** 2, "long": monthly**2 / month})
    short, long = squares.ewm(halflife=_NOISE_HALF_LIFE / days).mean().shift().to_numpy().T
    # short = q (1 + r) and long = q (1 + r / month)
    walk = np.maximum(long - (short - long) / (month - 1), short / 20)
    noise = np.divide(short - walk, walk, out=np.zeros(len(path)), where=walk > 0).clip(min=0)
    seen = days * np.arange(len(path))
    noise *= seen / (seen + _PRIOR)
    share = min(_MONTH * (own.deviation[0] / own.deviation[2]) ** 2, 1) if days == 1 else 1
    # The positive root a of a (1 + noise * a) / (2 - a) = share.
    return 4 * share / (1 + share + np.sqrt((1 + share) ** 2 + 8 * share * noise))


def _duration(returns: Floats, changes: Floats, usual: float, days: float) -> Floats:
    """A mortgage fund's duration, which prepayments keep changing, by regression on earlier weeks."""
    weeks = pd.DataFrame({"returns": returns, "changes": changes}).rolling(max(round(_WEEK / days), 1)).sum()
    products = weeks.mul(weeks["changes"], axis=0).ewm(halflife=_DURATION_HALF_LIFE / days).mean().shift()
    slope = (-products["returns"] / products["changes"]).clip(0, 2 * usual).fillna(usual).to_numpy()
    seen = days * np.arange(len(slope))
    return usual + (slope - usual) * seen / (seen + _PRIOR)
