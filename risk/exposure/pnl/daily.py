"""A book's P&L on each day, hypothetical and actual."""

import copy
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from risk.core import theme
from risk.core.errors import InputError
from risk.core.parallel import Progress, run_in_chunks
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.dates.days import to_timestamp
from risk.exposure.pnl.distress import may_be_distressed
from risk.exposure.pnl.lines import CLOSING, LINE_TITLES, OPENING, PNL_LINES, gathered, in_order
from risk.exposure.pnl.step import Step, held_step
from risk.exposure.pnl.walk import SKIPPED, close_on, held_note, held_since, period, steps_through
from risk.exposure.replay import attempt_each
from risk.market.market import Market
from risk.pricing import Book, BookHistory, Close, Pricer, ResolvedBook, pricer_for

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_SERIES = ("hypothetical", "actual")


@dataclass(frozen=True, repr=False, eq=False)
class DailyPnL(Result):
    """The bridge of each day, in the reporting currency. One day's closing value is the next one's opening.

    Attributes
    ----------
    days : DataFrame
        By closing date: `since`, which is the opening date; the lines of `PnLExplain.bridge`; the
        `hypothetical` P&L of the opening book, held with no trade and no mark; and the `actual` P&L.
    by_group : DataFrame or None
        Date x group: the actual P&L, if a tag was asked for. For a list the columns are (tag, group).
    is_actual : bool
        Whether it follows the books as they were, or holds one book throughout.
    provenance : Provenance
        The date, currency, sources and notes.
    """

    days: pd.DataFrame
    by_group: pd.DataFrame | None
    is_actual: bool
    provenance: Provenance
    _json_fields = ("pnl", "is_actual", "days", "by_month", "by_group")

    @property
    def actual(self) -> pd.Series:
        """By closing date: the P&L with trades and marks."""
        return self.days["actual"]

    @property
    def hypothetical(self) -> pd.Series:
        """By closing date: the P&L of the opening book, with its carry."""
        return self.days["hypothetical"]

    @property
    def pnl(self) -> float:
        """The actual P&L of all the days."""
        return float(self.actual.sum())

    @property
    def by_month(self) -> pd.DataFrame:
        """Month x line: each month's bridge, and its hypothetical and actual P&L."""
        return _bridged(self.days, pd.DatetimeIndex(self.days.index).strftime("%Y-%m").rename("month"))

    @property
    def to_date(self) -> pd.DataFrame:
        """Line x period: the bridge of the last day, its month and its year, as far back as `days` go."""
        dates = pd.DatetimeIndex(self.days.index)
        year = dates.year == dates[-1].year
        spans = {
            "Day": dates == dates[-1],
            "Month to date": year & (dates.month == dates[-1].month),
            "Year to date": year,
        }
        parts = [_bridged(self.days[rows], pd.Index([name] * rows.sum())) for name, rows in spans.items()]
        return pd.concat(parts).T.rename_axis("line")

    def summary(self) -> pd.DataFrame:
        """`to_date`, with titles."""
        names = LINE_TITLES | {name: f"{name.capitalize()} P&L" for name in _SERIES}
        return self.to_date.rename(index=names).rename_axis(f"{self.currency}, to {self.as_of}")

    def plot(self) -> "Figure":
        """Each day's P&L as a bar, and the running totals as lines."""
        title = f"Daily P&L since {self.days['since'].iloc[0]:%Y-%m-%d}"
        chart, dates = theme.figure(title, "", self.currency or "", self.provenance), self.days.index
        colours = np.where(self.actual < 0, theme.LOSS, theme.GAIN)
        chart.add_bar(x=dates, y=self.actual, marker_color=colours, name="Each day")
        running = {
            "Actual, in all": (self.actual, "solid"),
            "Hypothetical, in all": (self.hypothetical, "dot"),
        }
        if not self.is_actual:
            running = {"In all": (self.actual, "solid")}
        for name, (series, dash) in running.items():
            line = {"color": "#607080", "dash": dash}
            chart.add_scatter(x=dates, y=series.cumsum(), mode="lines", name=name, line=line)
        return chart.update_layout(hovermode="x unified").update_yaxes(hoverformat=",.0f")


def _bridged(days: pd.DataFrame, spans: pd.Index) -> pd.DataFrame:
    """The days added up into one bridge for each label of `spans`."""
    amounts = days.drop(columns="since")
    how = dict.fromkeys(amounts.columns, "sum") | {OPENING: "first", CLOSING: "last"}
    return amounts.groupby(spans).agg(how)


class _Day(NamedTuple):
    since: int
    totals: dict[str, float]
    by_group: dict[str, pd.Series]
    notes: list[str]


def daily_pnl(
    book: Book | BookHistory,
    market: Market,
    start: date | str | None = None,
    end: date | str | None = None,
    *,
    by: str | Sequence[str] | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> DailyPnL:
    """Bridge a book's value over each of the market's dates, as `explain_pnl` does over one period.

    Shift, twist and curvature are those known on each day. A date on which the book cannot be valued has
    no row, and its P&L is in the next one's.

    Parameters
    ----------
    book : Book or BookHistory
        The books as they were. One book is held from `start`, with its stated sizes on that day: it ages and
        repays, and nothing is reinvested.
    market : Market
        Its history covers the period.
    start, end : date or "YYYY-MM-DD", optional
        The first opening and the last close. By default `end` is the market's date, and `start` the first
        date of a history, or for one book the end of the year before.
    by : str or list of str, optional
        A tag, or "type", "curve", "currency" or "id", by which to split each day's actual P&L, or several.
    executor : concurrent.futures.Executor, optional
        Runs chunks of days. By default a long run starts a process for each core.
    progress : callable, optional
        Called with the days done and their total.

    Returns
    -------
    DailyPnL
        By day, by month and to date, in the reporting currency. A gain is positive.

    Raises
    ------
    InputError
        If the dates are out of order or not in the history, or the book cannot be valued on `start`, or on
        no later date.
    """
    if not isinstance(book, Book | BookHistory) or not isinstance(market, Market):
        pricer_for(book, market)  # raises the error that says which types are expected
    start = _usual_start(book, market, end) if start is None else start
    opened, closing = period(market, start, end)
    dates = closing.dates[closing.dates >= opened]
    today = pricer_for(book, closing if isinstance(book, BookHistory) else market)
    tags = [] if by is None else [by] if isinstance(by, str) else list(dict.fromkeys(by))
    groups = {tag: today.groups(tag) for tag in tags}
    if isinstance(book, BookHistory):
        stamps = pd.DatetimeIndex([to_timestamp(start), *dates[1:]])
        work = partial(_actual_days, book, market, stamps, tags)
        outcomes = run_in_chunks(work, range(1, len(dates)), executor, progress)
    else:
        outcomes = _held_days(book, market, dates, groups, executor, progress)
    found = {stamp: day for stamp, day in zip(dates[1:], outcomes, strict=True) if isinstance(day, _Day)}
    if not found:
        raise next(error for error in outcomes if isinstance(error, InputError))
    index = pd.DatetimeIndex(list(found), name="date")
    days = pd.DataFrame([day.totals for day in found.values()], index).fillna(0.0)
    days = days[[*in_order(days.columns), *_SERIES]]
    days.insert(0, "since", pd.to_datetime([day.since for day in found.values()], unit="D"))
    by_group = None
    if tags:
        tables = {tag: _stacked([day.by_group[tag] for day in found.values()], index, tag) for tag in tags}
        by_group = tables[by] if isinstance(by, str) else pd.concat(tables, axis=1, names=["tag", "group"])
    notes = gathered(note for day in found.values() for note in day.notes)
    if errors := [error for error in outcomes if isinstance(error, InputError)]:
        skipped = gathered(f"{SKIPPED}\t{stamp.date()}" for stamp in dates[1:] if stamp not in found)
        notes.append(f"{skipped[0]} The last cause: {errors[-1]}")
    if isinstance(book, Book):
        notes.append(held_note(book, opened))
    provenance = replace(today.provenance, as_of=index[-1].date()).noting(notes)
    return DailyPnL(days, by_group, isinstance(book, BookHistory), provenance)


def _usual_start(book: Book | BookHistory, market: Market, end: date | str | None) -> pd.Timestamp:
    dates = market.dates if end is None else market.at(end).dates
    if isinstance(book, BookHistory):
        before = dates[dates < book.dates[0]]
        return before[-1] if book.starts_flat and len(before) else max(book.dates[0], dates[0])
    return dates[max(dates.searchsorted(pd.Timestamp(dates[-1].year, 1, 1)) - 1, 0)]


def _stacked(days: list[pd.Series], dates: pd.Index, tag: str) -> pd.DataFrame:
    table = pd.concat(days, axis=1, ignore_index=True, sort=True).fillna(0.0).T
    return table.set_axis(dates).rename_axis(columns=tag)


def _day(since: int, step: Step, groups: dict[str, pd.Series]) -> _Day:
    totals = {line: float(amounts.sum()) for line, amounts in step.lines.items()}
    causes = [line for line in step.lines if line in PNL_LINES]
    totals |= {"hypothetical": step.hypothetical, "actual": sum(totals[line] for line in causes)}
    pnl = pd.Series(sum(step.lines[line] for line in causes), step.ids) if groups else pd.Series()
    by_group = {
        tag: pnl.groupby(own.reindex(step.ids, fill_value="(none)")).sum() for tag, own in groups.items()
    }
    return _Day(since, totals, by_group, step.notes)


def _held_days(
    book: Book,
    market: Market,
    dates: pd.DatetimeIndex,
    groups: dict[str, pd.Series],
    executor: Executor | None,
    progress: Progress | None,
) -> list[_Day | InputError]:
    """Each day of one held book. Chunks of days run apart if no day depends on the day before."""
    first, rows = market.snapshot(dates[0]), range(1, len(dates))
    opening = held_since(book, market, first, first)
    if opening.keeps_sizes and market.spreads is None and not may_be_distressed(opening).any():
        bare = copy.copy(opening.book)  # a copy drops the cached pricer, which workers do not need
        work = partial(_held_chunk, bare, opening.pricer.resolved, market, dates, groups)
        return run_in_chunks(work, rows, executor, progress)
    # Each day depends on the one before, which says what has been called or prepaid and where spreads stand.
    return _held_from(opening, market, dates, groups, rows, progress)


def _held_chunk(
    book: Book,
    positions: ResolvedBook,
    market: Market,
    dates: pd.DatetimeIndex,
    groups: dict[str, pd.Series],
    rows: Sequence[int],
) -> list[_Day | InputError]:
    """The days at consecutive `rows` of `dates`, for `positions` that were fixed on the first date."""

    def held_on(stamp: pd.Timestamp) -> Close:
        snapshot = market.snapshot(stamp)
        pricer = Pricer(positions.with_levels_moved(market.snapshot(dates[0]), snapshot), snapshot)
        return Close(pricer, book, np.zeros(len(positions)))

    return _held_from(_last_close(held_on, dates[: rows[0]]), market, dates, groups, rows)


def _held_from(
    opening: Close,
    market: Market,
    dates: pd.DatetimeIndex,
    groups: dict[str, pd.Series],
    rows: Sequence[int],
    progress: Progress | None = None,
) -> list[_Day | InputError]:
    def next_day(row: int) -> _Day:
        nonlocal opening
        if progress:
            progress(row, len(rows))
        since = opening.day
        step, opening = held_step(opening, market.snapshot(dates[row]), market)
        return _day(since, step, groups)

    return attempt_each(next_day, rows)


def _actual_days(
    history: BookHistory,
    market: Market,
    dates: pd.DatetimeIndex,
    tags: list[str],
    rows: Sequence[int],
) -> list[_Day | InputError]:
    """The days at consecutive `rows` of `dates`, from the last earlier close that can be valued."""
    outcomes: list[_Day | InputError] = []
    opening = _last_close(partial(close_on, history, market), dates[: rows[0]])
    for found in steps_through(history, market, opening, dates[list(rows)]):
        if isinstance(found, InputError):
            outcomes.append(found)
        else:
            opened, closed, step = found
            outcomes.append(_day(opened.day, step, _groups(closed, step, tags)))
    return outcomes


def _last_close(value_on: Callable[[pd.Timestamp], Close], dates: pd.DatetimeIndex) -> Close:
    """The close on the latest of `dates` on which the book can be valued."""
    for stamp in dates[:0:-1]:
        (close,) = attempt_each(value_on, [stamp])
        if isinstance(close, Close):
            return close
    return value_on(dates[0])


def _groups(closing: Close, step: Step, tags: list[str]) -> dict[str, pd.Series]:
    """By tag, each position's group at the close, or its last group if it has left the book."""
    if not tags:
        return {}
    tables = [closing.labels(np.arange(len(closing.ids))), *step.departed]
    labels = pd.concat([table.reindex(columns=tags).astype("str") for table in tables])
    labels = labels[~labels.index.duplicated()].fillna("(none)").replace("", "(none)")
    return {tag: step.ids.to_series() if tag == "id" else labels[tag] for tag in tags}
