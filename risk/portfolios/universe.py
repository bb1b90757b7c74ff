"""Gathers the returns of stocks and curve tenors into one table."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

import risk
from risk.core.errors import InputError, unknown
from risk.dates.days import to_timestamp
from risk.market.history import CurveHistory
from risk.market.market import Market
from risk.market.moves.arithmetic import scale_moves
from risk.market.moves.spacing import step_lengths
from risk.market.quality.questions import read_answers
from risk.market.returns import SPANNING, returns_of, screened_prices
from risk.market.risk_factors import EQUITY, FX, RATES, RiskFactor
from risk.market.tenors import Tenor, find_tenor, parse_tenor


def asset_returns(
    source: Market | CurveHistory | pd.DataFrame,
    *,
    tenors: Sequence[str] | str | None = None,
    start: date | str | None = None,
    end: date | str | None = None,
    answers: Iterable[Any] | None = None,
) -> pd.DataFrame:
    """Simple returns from a table of adjusted prices, a curve or a market, screened as a `Market` screens.

    Parameters
    ----------
    source : Market, CurveHistory or DataFrame
        A curve gives its tenors' constant-maturity total returns. A market gives its stocks up to
        `as_of`, or its first curve if it has none.
    tenors : list of str, or "all", optional
        Such as "10Y" or "EUR:10Y"; "all" is every tenor of the first curve. They go beside a market's
        stocks, on its calendar and in its currency.
    start, end : date or "YYYY-MM-DD", optional
        The first and last dates, both included.
    answers : list, optional
        What to do with doubtful quotes, as for `Market`.

    Returns
    -------
    DataFrame
        Date x asset, as fractions. NaN where an asset has no return.

    Raises
    ------
    InputError
        If a doubtful quote needs an answer, a tenor or a curve is unknown, or the dates hold no return.
    """
    if isinstance(tenors, str) and tenors != "all":
        tenors = [tenors]
    given = read_answers(answers)
    if isinstance(source, Market):
        market = source.answering(given) if given else source
        (table, used), found = _of_market(market, tenors), market.screened
    elif isinstance(source, CurveHistory):
        curve = replace(source, answers=(*source.answers, *given)) if given else source
        table, (_, found) = curve.returns(None if tenors == "all" else tenors), curve.screened()
        used = _quotes_used(table.columns, curve.tenors)
    elif tenors is None:
        prices, found = screened_prices(source, given)
        table, used = returns_of(prices), [RiskFactor(EQUITY, ticker).label for ticker in prices]
    else:
        raise InputError("tenors need a curve. Give risk.Market(curves, prices) in place of the prices.")
    table = between(table, start, end)
    found.require_answers(used, table.index[0], table.index[-1])
    table.attrs["notes"] = list(dict.fromkeys([*table.attrs.get("notes", ()), *found.notes]))
    return table


def asset_groups(sectors: Mapping[Any, str] | pd.Series, assets: Sequence[Any]) -> pd.Series:
    """The sectors of these assets, with tenors that have none under "Bonds".

    Parameters
    ----------
    sectors : Series or dict by asset
        It may hold other assets too.
    assets : sequence
        Such as the columns of a table of returns.

    Returns
    -------
    Series
        By asset. NaN for a stock that has no sector.

    Raises
    ------
    ValueError
        If `sectors` lists an asset twice.
    """
    groups = pd.Series(sectors, dtype=object).reindex(assets)
    bonds = pd.Series([tenor_of(asset) is not None for asset in assets], groups.index)
    return groups.mask(groups.isna() & bonds, "Bonds")


def tenor_of(asset: object) -> Tenor | None:
    """The maturity in a label such as "10Y" or "UST:10Y", or None."""
    factor = RiskFactor.find(asset)
    return find_tenor(factor.coordinates[0]) if factor and factor.kind == RATES else None


def between(returns: pd.DataFrame, start: date | str | None, end: date | str | None) -> pd.DataFrame:
    """The rows from `start` to `end`, both included."""
    first, last = (None if day is None else to_timestamp(day) for day in (start, end))
    if (rows := returns.loc[first:last]).empty:
        span = f"from {start or 'the start'} to {end or 'the end'}"
        raise InputError(f"There are no returns {span}. Widen the dates.")
    return rows


def loaded(returns: Any) -> Any:
    """The table of returns that an argument stands for: a market's, a curve's, a file's, or itself."""
    if isinstance(returns, Market | CurveHistory):
        return asset_returns(returns)
    if isinstance(returns, str | os.PathLike) or hasattr(returns, "readline"):
        return risk.read_returns(returns)
    return returns.to_frame() if isinstance(returns, pd.Series) else returns


def _quotes_used(maturities: Iterable[str], tenors: list[str]) -> list[str]:
    """The quotes behind returns at these maturities: their own, or all if one is interpolated."""
    return list(maturities) if set(maturities) <= set(tenors) else tenors


def _of_market(market: Market, tenors: Sequence[str] | str | None) -> tuple[pd.DataFrame, list[str]]:
    """A market's returns, and the labels of the drivers behind them."""
    notes, prices, curves = list(market.provenance.notes), market.tables.get(EQUITY.name), market.curves
    used = [] if prices is None else [RiskFactor(EQUITY, ticker).label for ticker in prices]
    if prices is not None and tenors is None:
        table = returns_of(between(prices, None, market.as_of))
    else:
        labels = market.curve_drivers(next(iter(curves))) if tenors is None or tenors == "all" else tenors
        wanted: dict[str, list[str]] = {}
        for label in labels:
            if (factor := RiskFactor.parse(str(label).strip())).kind != RATES:
                raise InputError(f"tenors: {label} is not a tenor. Write it like 10Y or UST:10Y.")
            wanted.setdefault(factor.name or next(iter(curves)), []).extend(factor.coordinates)
        table = pd.concat([_stocks(market, used), *(_bonds(market, *own) for own in wanted.items())], axis=1)
        table = table.loc[table.first_valid_index() :]
        for name, own in wanted.items():
            quotes = _quotes_used([str(parse_tenor(tenor)) for tenor in own], curves[name].tenors)
            used += [RiskFactor.of_column(name, tenor, len(curves) > 1).label for tenor in quotes]
            used.append(RiskFactor(FX, market.currencies[name]).label)
        notes += [f"{name} returns leave out inflation." for name in wanted if curves[name].kind == "real"]
    origin = {name: getattr(market.provenance, name) for name in ("source", "simulated", "currency")}
    table.attrs = {**origin, "notes": notes, SPANNING: market.spacing == "daily"}
    return table, used


def _simple_returns(market: Market, labels: list[str]) -> pd.DataFrame:
    """Returns of shares or currencies as fractions, between the market's dates however far apart they are."""
    moves, lengths = market.changes()[labels], np.nan_to_num(step_lengths(market.dates), nan=1)
    return pd.DataFrame(scale_moves(moves.to_numpy(), np.sqrt(lengths), EQUITY) / 100, moves.index, labels)


def _stocks(market: Market, labels: list[str]) -> pd.DataFrame:
    """The shares' returns by ticker, blank where one was closed and others were not."""
    returns = _simple_returns(market, labels)
    if labels:
        returns = returns.mask(market.joint.closed(EQUITY.name, slice(1, len(market.dates))))
    return returns.rename(columns=lambda label: RiskFactor.parse(label).name)


def _bonds(market: Market, name: str, tenors: list[str]) -> pd.DataFrame:
    """A curve's returns, compounded from each of the market's dates to the next."""
    if name not in market.curves:
        raise unknown("curve", name, market.curves)
    own = market.curves[name].between(end=market.as_of).returns(tenors)
    periods = market.dates.searchsorted(own.index)
    growth = (1 + own).groupby(periods).prod(skipna=False).reindex(range(1, len(market.dates)))
    growth = growth.set_axis(market.dates[1:])
    if (currency := market.currencies[name]) != market.currency:
        label = market.driver(RiskFactor(FX, currency).label)
        growth = growth.mul(1 + _simple_returns(market, [label])[label], axis=0)
    several = len(market.curves) > 1
    return growth.rename(columns=lambda tenor: RiskFactor.of_column(name, tenor, several).label) - 1
