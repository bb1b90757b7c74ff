"""Gathers the returns of stocks and curve tenors into one table."""

import os
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import pandas as pd

import risk
from risk.core.errors import InputError, unknown
from risk.market.history import CurveHistory, to_timestamp
from risk.market.market import Market
from risk.market.returns import price_returns
from risk.market.snapshot import curve_label
from risk.market.tenors import Tenor, find_tenor


def asset_returns(
    source: Market | CurveHistory | pd.DataFrame,
    *,
    tenors: Sequence[str] | str | None = None,
    start: date | str | None = None,
    end: date | str | None = None,
) -> pd.DataFrame:
    """Simple returns as fractions, date x asset, from a table of adjusted prices, a curve or a market.

    A curve gives its tenors' constant-maturity total returns. A market gives its stocks up to `as_of`, or
    its first curve if it has none. Naming `tenors` ("10Y", "EUR:10Y", or "all" of the first curve) puts those
    beside the stocks, on the market's calendar and in its currency.
    """
    if isinstance(tenors, str) and tenors != "all":
        tenors = [tenors]
    if isinstance(source, Market):
        table = _of_market(source, tenors)
    elif isinstance(source, CurveHistory):
        table = source.returns(None if tenors == "all" else tenors)
    elif tenors is None:
        table = price_returns(source)
    else:
        raise InputError("tenors need a curve. Give risk.Market(curves, prices) in place of the prices.")
    return between(table, start, end)


def asset_groups(sectors: Mapping[Any, str] | pd.Series, assets: Sequence[Any]) -> pd.Series:
    """The sectors of these assets, with tenors that have none under "Bonds"."""
    groups = pd.Series(sectors, dtype=object).reindex(assets)
    bonds = pd.Series([tenor_of(asset) is not None for asset in assets], groups.index)
    return groups.mask(groups.isna() & bonds, "Bonds")


def tenor_of(asset: object) -> Tenor | None:
    """The maturity in a label such as "10Y" or "UST:10Y", or None."""
    try:
        return find_tenor(str(asset).rpartition(":")[2])
    except InputError:  # a code that is too long to be a maturity
        return None


def between(returns: pd.DataFrame, start: date | str | None, end: date | str | None) -> pd.DataFrame:
    """The rows from `start` to `end`, both included."""
    first, last = (None if day is None else to_timestamp(day) for day in (start, end))
    if (rows := returns.loc[first:last]).empty:
        raise InputError(
            f"There are no returns from {start or 'the start'} to {end or 'the end'}. Widen the dates."
        )
    return rows


def loaded(returns: Any) -> Any:
    """The table of returns that an argument stands for: a market's, a curve's, a file's, or itself."""
    if isinstance(returns, Market | CurveHistory):
        return asset_returns(returns)
    if isinstance(returns, str | os.PathLike) or hasattr(returns, "readline"):
        return risk.read_returns(returns)
    return returns.to_frame() if isinstance(returns, pd.Series) else returns


def _of_market(market: Market, tenors: Sequence[str] | str | None) -> pd.DataFrame:
    notes = list(market.provenance.notes)
    if market.prices is not None and tenors is None:
        table = price_returns(between(market.prices, None, market.as_of))
    else:
        labels = (
            market.curve_drivers(next(iter(market.curves))) if tenors is None or tenors == "all" else tenors
        )
        stocks = market.changes().filter(regex="^equity:").rename(columns=lambda name: name.partition(":")[2])
        wanted: dict[str, list[str]] = {}
        for label in labels:
            name, _, tenor = str(label).strip().rpartition(":")
            wanted.setdefault(name or next(iter(market.curves)), []).append(tenor)
        table = pd.concat([stocks / 100, *(_bonds(market, *asked) for asked in wanted.items())], axis=1)
        table = table.loc[stocks.first_valid_index() : stocks.last_valid_index()]
        notes += [
            f"{name} returns leave out inflation." for name in wanted if market.curves[name].kind == "real"
        ]
    origin = market.provenance
    table.attrs = {
        "source": origin.source,
        "simulated": origin.simulated,
        "currency": market.currency,
        "notes": notes,
    }
    return table


def _bonds(market: Market, name: str, tenors: list[str]) -> pd.DataFrame:
    """A curve's returns, compounded from each of the market's dates to the next."""
    if name not in market.curves:
        raise unknown("curve", name, market.curves)
    own = market.curves[name].between(end=market.as_of).returns(tenors)
    periods = market.dates.searchsorted(own.index)
    growth = (1 + own).groupby(periods).prod(skipna=False).reindex(range(1, len(market.dates)))
    growth = growth.set_axis(market.dates[1:])
    if (currency := market.currencies[name]) != market.currency:
        growth = growth.mul(1 + market.changes()[market.driver(f"fx:{currency}")] / 100, axis=0)
    return growth.rename(columns=lambda tenor: curve_label(name, tenor, len(market.curves) > 1)) - 1
