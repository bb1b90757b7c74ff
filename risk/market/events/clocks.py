"""Each market's closing time and trading days, which decide the day's move that an event falls in.

A *clock* names the market whose hours apply to a driver. It is a currency or, for FX rates and for shares
listed outside the Americas, a region such as "Europe".
"""

from functools import cache, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from risk.core.arrays import Ints
from risk.core.bundled import profile
from risk.dates.calendars import calendar
from risk.dates.days import to_days
from risk.market.events.shipped import PAYROLLS, shipped_days
from risk.market.risk_factors import EQUITY, FX, RATES, VOL, RiskFactor

_ELSEWHERE = "Europe"
_LAST_TRADING_DAY = int(to_days("2300-01-01"))
_FIRST_TRADING_DAY = int(to_days("1899-01-01"))


def clock_of(label: str, currencies: dict[str, str]) -> str:
    """The clock of a driver. `currencies` has each curve's currency, and the first is the default."""
    factor, home = RiskFactor.parse(label), next(iter(currencies.values()))
    if factor.kind == RATES:
        return currencies.get(factor.name, home)
    if factor.kind == EQUITY:
        return _listed_in(factor.name)
    if factor.kind == FX:  # the usual fixings are taken in London's afternoon
        return _ELSEWHERE
    if factor.kind == VOL and factor.name in currencies.values():
        return factor.name
    return next((word for word in factor.name.upper().split() if word in currencies.values()), home)


def first_close_after(moments: pd.DatetimeIndex, clock: str) -> Ints:
    """The calendar day of a market's first closing time after each moment, trading day or not."""
    close = _close(clock)
    local = moments.tz_convert(close["zone"]).tz_localize(None)
    return to_days(local - pd.Timedelta(f"{close['time']}:00")) + 1


@cache
def trading_days(clock: str) -> Ints:
    """The days on which a market has closing quotes."""
    days = calendar(clock).between(_FIRST_TRADING_DAY, _LAST_TRADING_DAY)
    if clock == "USD":  # Treasuries trade on a Good Friday that has payrolls
        payrolls = shipped_days(PAYROLLS)
        places = np.searchsorted(days, payrolls)
        closed = days[places] != payrolls
        days = np.insert(days, places[closed], payrolls[closed])
    return days


def horizon_end(day: int, horizon: int, clock: str) -> int:
    """The day that is `horizon` trading days after `day`."""
    days = trading_days(clock)
    first = int(np.searchsorted(days, day, side="right"))
    return int(days[min(first + horizon, len(days)) - 1])


def _close(clock: str) -> dict[str, Any]:
    closes = profile("events")["closes"]
    listed = (close for region, close in closes.items() if clock == region or clock in close["currencies"])
    return next(listed, closes[_ELSEWHERE])


@lru_cache(maxsize=2**16)
def _listed_in(ticker: str) -> str:
    """By Yahoo's suffix or index symbol. A ticker with neither is a US listing."""
    mark = ticker[max(ticker.rfind("."), 0) :].upper()
    regions = (region for region, marks in profile("closing_hours").items() if mark in marks)
    return {"Americas": "USD"}.get(region := next(regions, "USD"), region)
