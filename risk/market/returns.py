"""Return matrices: yield changes at any maturity, and price returns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import InputError, choose, listing
from risk.core.limits import TENORS
from risk.market import panels
from risk.market.spacing import HOLIDAY_SPAN, periods, spacing_of
from risk.market.tenors import parse_tenor, tenor_years


@dataclass(frozen=True)
class Moves:
    """Yields in percent at both ends of each period, period x maturity; NaN where the move is unknown.

    `curves` has the quotes at the two ends, on those of the `quoted` tenors that both ends have.
    """

    dates: pd.DatetimeIndex
    days: Ints
    labels: pd.Index
    years: Floats
    before: Floats
    after: Floats
    quoted: pd.Index
    curves: tuple[Floats, Floats]

    def table(self, values: Floats) -> pd.DataFrame:
        """Values labelled by each period's last date and by maturity."""
        return pd.DataFrame(values, self.dates, self.labels, copy=False)


def yield_moves(
    yields: pd.DataFrame, tenors: Sequence[str] | None, frequency: str | None, extrapolate: bool, source: str
) -> Moves:
    """A history's yields at chosen maturities, paired across each period.

    A tenor of the history keeps its own quotes and gaps. Any other is interpolated.
    """
    rows, whole = periods(yields.index, frequency, source)
    values, dates = yields.to_numpy()[rows], yields.index[rows]
    unknown = np.isnan(values[:-1] + values[1:]) | ~whole[:, None]
    curves = np.where(unknown, np.nan, values[:-1]), np.where(unknown, np.nan, values[1:])
    labels = yields.columns if tenors is None else _maturities(tenors, yields.columns)
    years, quoted = np.array(tenor_years(labels)), np.array(tenor_years(yields.columns))
    own = yields.columns.get_indexer(labels)
    if not extrapolate and (outside := (years < quoted[0]) | (years > quoted[-1])).any():
        raise InputError(
            f"{source} runs from {yields.columns[0]} to {yields.columns[-1]}, so {listing(labels[outside])} "
            "cannot be interpolated. Choose other maturities, or pass extrapolate=True for flat ends.",
            "extrapolate",
            (True,),
        )
    before, after = (curve[:, own] for curve in curves)
    if (other := own < 0).any():
        for end, curve in zip((before, after), curves, strict=True):
            end[:, other] = interpolated(curve, quoted, years[other], extrapolate)
    return Moves(
        dates[1:],
        (dates[1:] - dates[:-1]).days.to_numpy(),
        labels,
        years,
        before,
        after,
        yields.columns,
        curves,
    )


def yield_changes(moves: Moves, relative: bool) -> pd.DataFrame:
    """Changes in bp, or as fractions of a starting yield that is above zero."""
    change = moves.after - moves.before
    return moves.table(
        change / np.where(moves.before > 0, moves.before, np.nan) if relative else change * 100
    )


def price_returns(
    prices: pd.DataFrame, frequency: str | None = None, *, log: bool = False, calendar: str = "each"
) -> pd.DataFrame:
    """Returns as fractions, date x ticker, from adjusted prices. NaN before a listing and across a gap.

    Parameters
    ----------
    frequency : {"daily", "weekly", "monthly", "quarterly", "yearly"}, optional
        By default that of the prices. A last period that has not ended is left out.
    log : bool
        Give logarithmic returns.
    calendar : {"each", "common"}
        With "each", a market has NaN on its own holidays and its next return spans them. "common" leaves
        out the dates on which any listed market was closed, so that a row's returns span the same days.

    Examples
    --------
    >>> days = pd.to_datetime(["2024-07-03", "2024-07-04", "2024-07-05"])
    >>> prices = pd.DataFrame({"US": [100, None, 102], "UK": [50, 51, 51]}, days)
    >>> price_returns(prices).round(4).to_dict("list")
    {'US': [nan, 0.02], 'UK': [0.02, 0.0]}
    """
    table = panels.checked(prices, "prices", positive=True).dropna(how="all")
    if table.empty:
        raise InputError("prices holds no values. Give a table of prices by date and ticker.")
    spacing = spacing_of(table.index)
    if choose("calendar", calendar, ("each", "common")) == "common":
        table = table[~_closed(table).any(axis=1)]
    rows, whole = periods(table.index, frequency, "prices", spacing)
    levels, seen = panels.align(table, table.index[rows], whole_rows=spacing != "daily")
    returns = levels[1:] / levels[:-1] - 1
    if (frequency or spacing) == "daily":
        whole = (np.diff(seen, axis=0) <= HOLIDAY_SPAN) & ~np.isnan(table.to_numpy()[1:])
    else:
        fresh = panels.weekday_numbers(table.index[rows])[:, None] - seen < HOLIDAY_SPAN
        whole = whole[:, None] & fresh[1:] & fresh[:-1]
    returns[~whole] = np.nan
    result = pd.DataFrame(
        np.log1p(returns) if log else returns, table.index[rows][1:], table.columns, copy=False
    )
    result.attrs = dict(prices.attrs)
    return result


def _closed(table: pd.DataFrame) -> Mask:
    """Blanks that are holidays: those that a single daily move may span."""
    weekday = table.notna().mul(panels.weekday_numbers(table.index), axis=0).where(table.notna())
    return (table.isna() & (weekday.bfill() - weekday.ffill() <= HOLIDAY_SPAN)).to_numpy()


def _maturities(tenors: Sequence[str], own: pd.Index) -> pd.Index:
    listed = list(tenors) if pd.api.types.is_list_like(tenors) else [tenors]
    labels = pd.Index(list(dict.fromkeys(str(parse_tenor(tenor)) for tenor in listed)), name=own.name)
    TENORS.check(len(labels), "tenors")
    return labels if len(labels) else own


def interpolated(curves: Floats, quoted: Floats, years: Floats, flat: bool) -> Floats:
    """Each row's yields at `years`, linear between its own quotes; beyond them flat, or else NaN."""
    years = np.broadcast_to(years, (len(curves), years.shape[-1]))
    count, known = len(quoted), ~np.isnan(curves)
    columns = np.arange(count)
    below = np.maximum.accumulate(np.where(known, columns, -1), axis=1)
    above = np.minimum.accumulate(np.where(known, columns, count)[:, ::-1], axis=1)[:, ::-1]
    place = np.searchsorted(quoted, years)
    low = np.take_along_axis(np.pad(below, ((0, 0), (1, 0)), constant_values=-1), place, axis=1)
    high = np.take_along_axis(np.pad(above, ((0, 0), (0, 1)), constant_values=count), place, axis=1)
    inside = (low >= 0) & (high < count)
    low, high = np.where(low < 0, high, low) % count, np.where(high == count, low, high) % count
    along = (years - quoted[low]) / np.where(inside, quoted[high] - quoted[low], np.inf)
    first, second = np.take_along_axis(curves, low, axis=1), np.take_along_axis(curves, high, axis=1)
    return np.where(inside | flat, first + along * (second - first), np.nan)
