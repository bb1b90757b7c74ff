"""Return matrices: yield changes at any maturity, and price returns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import InputError, check_choice, listing
from risk.core.limits import TENORS
from risk.market.moves.arithmetic import interpolated
from risk.market.moves.joint import align
from risk.market.moves.spacing import (
    HOLIDAY_SPAN,
    drop_filled_days,
    periods,
    spacing_of,
    weekday_numbers,
    weekdays_between,
)
from risk.market.quality.questions import Answer, read_answers
from risk.market.quality.screen import ScreenResult, screened
from risk.market.risk_factors import EQUITY
from risk.market.series import checked
from risk.market.tenors import parse_tenor, tenor_years

SPANNING = "spans_holidays"
"""A key in the `attrs` of returns. If true, the return after a holiday's blank covers the holiday too."""


@dataclass(frozen=True)
class PeriodYields:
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
) -> PeriodYields:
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
            "cannot be interpolated. Choose other maturities.",
            "extrapolate",
            (True,),
            purpose="To hold the curve flat beyond its ends",
        )
    before, after = (curve[:, own] for curve in curves)
    if (other := own < 0).any():
        for end, curve in zip((before, after), curves, strict=True):
            end[:, other] = interpolated(curve, quoted, years[other], extrapolate)
    days = (dates[1:] - dates[:-1]).days.to_numpy()
    return PeriodYields(dates[1:], days, labels, years, before, after, yields.columns, curves)


def yield_changes(moves: PeriodYields, relative: bool) -> pd.DataFrame:
    """Changes in bp, or as fractions of a starting yield that is above zero."""
    change = moves.after - moves.before
    if relative:
        return moves.table(change / np.where(moves.before > 0, moves.before, np.nan))
    return moves.table(change * 100)


def price_returns(
    prices: pd.DataFrame, frequency: str | None = None, *, log: bool = False, calendar: str = "each"
) -> pd.DataFrame:
    """Returns as fractions, date x ticker, from adjusted prices. NaN before a listing and across a gap.

    Prices that cannot be right count as missing, and rows that repeat the last close are left out.

    Parameters
    ----------
    prices : DataFrame
        Date x ticker, adjusted for splits and dividends.
    frequency : {"daily", "weekly", "monthly", "quarterly", "yearly"}, optional
        By default that of the prices. A last period that has not ended is left out.
    log : bool
        Give logarithmic returns.
    calendar : {"each", "common"}
        With "each", a market has NaN on its own holidays and its next return spans them. "common" leaves
        out the dates on which any listed market was closed, so that a row's returns span the same days.

    Returns
    -------
    DataFrame
        Date x ticker, with 0.01 for 1%. Each return is dated at the end of its period.

    Raises
    ------
    InputError
        If the prices are not positive numbers by date, or the frequency is finer than theirs.

    Examples
    --------
    >>> days = pd.to_datetime(["2024-07-03", "2024-07-04", "2024-07-05"])
    >>> prices = pd.DataFrame({"US": [100, None, 102], "UK": [50, 51, 51]}, days)
    >>> price_returns(prices).round(4).to_dict("list")
    {'US': [nan, 0.02], 'UK': [0.02, 0.0]}
    """
    table, _ = screened_prices(prices)
    return returns_of(table, frequency, log=log, calendar=calendar)


def screened_prices(
    prices: pd.DataFrame, answers: tuple[Answer, ...] = ()
) -> tuple[pd.DataFrame, ScreenResult]:
    """A user's prices without filled days and bad quotes, and the result of screening them.

    Answers about doubtful quotes come from `answers` and from `prices.attrs["answers"]`.
    """
    table = checked(prices, "prices", positive=True).dropna(how="all")
    if table.empty:
        raise InputError("prices holds no values. Give a table of prices by date and ticker.")
    table = drop_filled_days(table, EQUITY)
    answers = read_answers([*prices.attrs.get("answers", ()), *answers])
    found = screened({EQUITY.name: table}, table.index[-1], answers)
    mended = found.mended.get(EQUITY.name, table).copy(deep=False)
    mended.attrs = dict(prices.attrs)
    return mended, found


def returns_of(
    prices: pd.DataFrame, frequency: str | None = None, *, log: bool = False, calendar: str = "each"
) -> pd.DataFrame:
    """`price_returns` of prices that have been screened."""
    table = prices.dropna(how="all")
    spacing = spacing_of(table.index)
    if check_choice("calendar", calendar, ("each", "common")) == "common":
        table = table[~holidays_in(table).any(axis=1)]
    rows, whole = periods(table.index, frequency, "prices", spacing)
    dates = table.index[rows]
    levels, seen = align(table, dates, whole_rows=spacing != "daily")
    returns = levels[1:] / levels[:-1] - 1
    if (frequency or spacing) == "daily":
        longest = np.where(whole, np.maximum(weekdays_between(table.index), HOLIDAY_SPAN), HOLIDAY_SPAN)
        whole = (np.diff(seen, axis=0) <= longest[:, None]) & ~np.isnan(table.to_numpy()[1:])
    else:
        fresh = weekday_numbers(dates)[:, None] - seen < HOLIDAY_SPAN
        whole = whole[:, None] & fresh[1:] & fresh[:-1]
    returns[~whole] = np.nan
    result = pd.DataFrame(np.log1p(returns) if log else returns, dates[1:], table.columns, copy=False)
    result.attrs = {**prices.attrs, SPANNING: (frequency or spacing) == "daily"}
    return result


def holidays_in(table: pd.DataFrame) -> Mask:
    """Mark the blanks that are holidays: those between two quotes that are at most three weekdays apart."""
    weekday = table.notna().mul(weekday_numbers(table.index), axis=0).where(table.notna())
    return (table.isna() & (weekday.bfill() - weekday.ffill() <= HOLIDAY_SPAN)).to_numpy()


def _maturities(tenors: Sequence[str], own: pd.Index) -> pd.Index:
    listed = list(tenors) if pd.api.types.is_list_like(tenors) else [tenors]
    labels = pd.Index(list(dict.fromkeys(str(parse_tenor(tenor)) for tenor in listed)), name=own.name)
    TENORS.check(len(labels), "tenors")
    return labels if len(labels) else own
