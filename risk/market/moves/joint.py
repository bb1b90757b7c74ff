"""Every driver's level and move on one calendar."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.dates.days import EARLIEST, to_days
from risk.market.moves.arithmetic import (
    difference,
    fill_blank_tenors,
    latest_marked,
    on_every_tenor,
    one_period,
)
from risk.market.moves.spacing import (
    HOLIDAY_SPAN,
    spacing_of,
    step_lengths,
    weekday_numbers,
    weekdays_between,
)
from risk.market.risk_factors import RATES, RiskFactor, kind_of_group
from risk.market.tenors import tenor_years

STALE_AFTER = 7
"""Weekdays for which a series' last value stands while its market is closed."""

_CARRIED_DAYS = 5  # after which a blank tenor is taken to be discontinued
_SKIPPING = 10  # steps for which a table that skipped dates is expected to go on doing so


@dataclass(frozen=True, eq=False)
class JointTable:
    """The levels of all drivers on the market's calendar, as date x driver arrays. Curves come first.

    `seen` is the number of the weekday on which each level was quoted, which is earlier than its date if the
    series' market was closed. `estimated` marks the yields that were blank and were filled from their
    neighbours.

    `columns` has the columns of each curve or kind, and `others` those after the curves. `years` has each
    curve's maturities, and `own_dates` each table's dates before it was joined.
    """

    dates: pd.DatetimeIndex
    labels: Any
    levels: Floats
    seen: Ints
    estimated: Mask
    columns: dict[str, slice]
    years: dict[str, Floats]
    others: slice
    own_dates: dict[str, pd.DatetimeIndex]

    @classmethod
    def of(cls, tables: Mapping[str, pd.DataFrame], dates: pd.DatetimeIndex) -> "JointTable":
        """Join tables that are named by their curve, or by their kind."""
        curves = [name for name in tables if kind_of_group(name) == RATES]
        years = {name: np.array(tenor_years(tables[name])) for name in curves}
        labels: list[str] = []
        columns, parts, estimated = {}, [], []
        for name, table in tables.items():
            columns[name] = slice(len(labels), len(labels) + table.shape[1])
            labels += [RiskFactor.of_column(name, column, len(curves) > 1).label for column in table.columns]
            if name not in years:
                parts.append(align(table, dates, whole_rows=False))
                continue
            levels, seen = align(carried_yields(table), dates, whole_rows=True)
            blank = np.isnan(table.to_numpy())[table.index.searchsorted(dates, side="right") - 1]
            parts.append((levels, seen))
            estimated.append(blank & ~np.isnan(levels))
        levels, seen = (np.hstack(arrays) for arrays in zip(*parts, strict=True))
        levels.flags.writeable = False
        others = slice(columns[curves[-1]].stop, None)
        names = np.array(labels, dtype=object)
        own_dates = {name: table.index for name, table in tables.items()}
        return cls(dates, names, levels, seen, np.hstack(estimated), columns, years, others, own_dates)

    @cached_property
    def weekdays(self) -> Ints:
        """The number of each date, in the count of weekdays that `seen` uses."""
        return weekday_numbers(self.dates)

    @cached_property
    def padded(self) -> Floats:
        """Levels in which a whole curve, or any other series, keeps its nearest level where it has none."""
        levels = self.levels.copy()
        levels[:, self.others] = pd.DataFrame(levels[:, self.others]).ffill().bfill()
        for name in self.years:
            own = levels[:, self.columns[name]]
            quoted = np.count_nonzero(~np.isnan(own), axis=1) > 0
            own[:] = own[np.maximum(latest_marked(quoted), quoted.argmax())]
        return levels

    def changes(self, rows: int) -> pd.DataFrame:
        """One-period moves over the first `rows` dates, NaN where unknown. Each uses no later date."""
        dates, seen = self.dates[:rows], self.seen[:rows]
        moves = np.empty((rows - 1, len(self.labels)))
        for name, columns in self.columns.items():
            quotes = self.levels[:rows, columns]
            if name in self.years:
                quotes = np.where(self.estimated[:rows, columns], np.nan, quotes)
            moves[:, columns] = one_period(quotes, self.lengths(name, rows), kind_of_group(name))
        if spacing_of(dates) == "daily":
            longest = np.maximum(weekdays_between(dates), HOLIDAY_SPAN)[:, None].astype(seen.dtype)
            stale = seen[1:] <= (self.weekdays[1:rows, None] - HOLIDAY_SPAN).astype(seen.dtype)
            moves[(np.diff(seen, axis=0) > longest) | stale] = np.nan
        return pd.DataFrame(moves, dates[1:], self.labels, copy=False)

    def lengths(self, name: str, rows: int) -> Floats:
        """The periods that a curve's or a kind's move spans at each step; NaN where it has none.

        These are the calendar's steps, except where the table skips dates more often than holidays explain.
        """
        dates = self.dates[:rows]
        lengths, own = step_lengths(dates), self.own_dates[name]
        own = own[: own.searchsorted(dates[-1], side="right")]
        if own.equals(dates) or spacing_of(dates) != "daily":
            return lengths
        if not (long := step_lengths(own, "daily") > 1).any():
            return lengths
        latest = own.searchsorted(dates, side="right") - 1
        skipping = np.append(False, np.convolve(long, np.ones(_SKIPPING))[: len(long)] > 0)[latest[1:]]
        spans = weekdays_between(own[np.maximum(latest, 0)])
        return np.where(skipping & ~np.isnan(lengths), np.where(spans > 0, spans, np.nan), lengths)

    def between(self, starts: Ints, ends: Ints, labels: Sequence[str]) -> Floats:
        """The moves of `labels` from each row of `starts` to that of `ends`; NaN where a level is unknown.

        A tenor that is not on both dates takes the move interpolated from those that are.
        """
        places = pd.Index(self.labels).get_indexer(labels)
        moves = np.full((len(starts), len(places)), np.nan, order="F")
        for name, columns in self.columns.items():
            if not (wanted := (places >= columns.start) & (places < columns.stop)).any():
                continue
            own, chosen = self.levels[:, columns], places[wanted] - columns.start
            if name in self.years:
                whole = on_every_tenor(difference(own[starts], own[ends], RATES), self.years[name])
                moves[:, wanted] = whole[:, chosen]
            else:
                before, after = own[np.ix_(starts, chosen)], own[np.ix_(ends, chosen)]
                moves[:, wanted] = difference(before, after, kind_of_group(name))
        return moves

    def closed(self, kind: str, rows: slice) -> Mask:
        """Date x series of one kind: whether it kept an earlier level while another of them was quoted."""
        columns = self.columns[kind]
        seen, live = self.seen[rows, columns], ~np.isnan(self.levels[rows, columns])
        return live & (seen < seen.max(axis=1, keepdims=True, where=live, initial=0))


def carried_yields(yields: pd.DataFrame) -> pd.DataFrame:
    """A curve in which a blank is the last quote moved with its neighbours.

    That lasts for five days, or for one period of a weekly or slower history.
    """
    most = _CARRIED_DAYS if spacing_of(yields.index) == "daily" else 1
    levels = fill_blank_tenors(yields.to_numpy(), np.array(tenor_years(yields.columns)), most)
    return pd.DataFrame(levels, yields.index, yields.columns, copy=False)


def align(table: pd.DataFrame, dates: pd.DatetimeIndex, *, whole_rows: bool) -> tuple[Ints, Ints]:
    """A table's latest values on each of `dates`, NaN once stale, and the weekday on which each was seen.

    With `whole_rows`, a blank beside other values stays blank: that tenor was not quoted that day.
    """
    values = table.to_numpy()
    row = (table.index.searchsorted(dates, side="right") - 1)[:, None]
    blank = np.isnan(values)
    if whole_rows or not blank.any():
        latest = values[row[:, 0]]
    else:
        row = np.where(row < 0, -1, latest_marked(~blank)[row[:, 0]])
        latest = np.take_along_axis(values, row, axis=0)
    seen = weekday_numbers(table.index).astype(np.int32)[row]
    np.copyto(latest, np.nan, where=(row < 0) | (weekday_numbers(dates)[:, None] - seen > STALE_AFTER))
    return latest, np.broadcast_to(seen, latest.shape)


def joint_calendar(curves: Sequence[pd.DataFrame], prices: pd.DataFrame | None = None) -> pd.DatetimeIndex:
    """The first curve's dates and, before it starts, the weekdays of longer curves and prices."""
    dates = curves[0].index
    for table in [*curves[1:], *([] if prices is None else [prices])]:
        if table.index[0] < dates[0] and spacing_of(table.index) == spacing_of(curves[0].index):
            earlier = table.index[table.index < dates[0]]
            weekdays = (earlier.day_of_week < 5) | (spacing_of(dates) != "daily")
            dates = earlier[weekdays & (to_days(earlier) >= EARLIEST)].append(dates)
    return dates
