"""The earlier books that a report needs for its P&L and its backtest.

They come from the book history that the config names, and before that history starts from stored runs.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import pandas as pd

from risk.core.errors import InputError
from risk.ingest.inputs import by_key
from risk.market.market import Market
from risk.pricing import Book, BookHistory, BookPricer, book_on
from risk.report.runs import ROWS, StoredRun, as_stored, cached_table, stored_book

# A backfill asks for the keys of one history again for each of its dates.
_HISTORY_KEYS: WeakKeyDictionary[BookHistory, dict[pd.Timestamp, str]] = WeakKeyDictionary()


class PastBooks:
    """The book of each date up to the market's, which is `as_of`.

    `history` is the book history that the config names, if it starts before `as_of`. `dates` are the dates
    that have a book. Runs cache their daily results, and `key` lets a later run tell whether a cached day's
    book has changed since.
    """

    def __init__(self, today: BookPricer, runs: Sequence[StoredRun], history: BookHistory | None) -> None:
        self.today, self.as_of = today, pd.Timestamp(today.market.as_of)
        self.history, self._history_from = None, pd.Timestamp.max
        if history is not None:
            # A blotter that starts flat is known to hold nothing at the close before its first trade.
            before = today.market.dates[today.market.dates < history.dates[0]]
            start = before[-1] if history.starts_flat and len(before) else history.dates[0]
            if start < self.as_of:
                self.history, self._history_from = history, start
        self._runs = {pd.Timestamp(run.as_of): run for run in runs}
        self._loaders: dict[pd.Timestamp, Callable[[], Book]] = {
            day: partial(self._of_run, run) for day, run in self._runs.items() if day < self._history_from
        }
        if self.history is None:
            self._loaders[self.as_of] = self._as_it_will_be_stored
        else:
            days = [self._history_from, *self.history.dates[self.history.dates <= self.as_of]]
            self._loaders |= {day: partial(self.history.at, day) for day in days}
        self.dates = pd.DatetimeIndex(sorted(self._loaders))
        self._keys: dict[pd.Timestamp, str] = {}
        self._histories: dict[tuple[pd.Timestamp, ...], BookHistory] = {}

    @property
    def first(self) -> pd.Timestamp:
        """The first date that has a book."""
        return self.dates[0]

    @property
    def has_stable_ids(self) -> bool:
        """Whether an id means the same position in every run. Row numbers in a changing file do not."""
        stated = self.today.book.stated_ids
        if self.history is not None or (stated.notna().all() and stated.is_unique):
            return True
        return len({self.key(day) for day in self.dates}) == 1 or len(self.dates) == 2

    def has_book(self, day: pd.Timestamp) -> bool:
        """Whether that date has a book of its own. A blotter gives one for every date."""
        return day in self.dates or (self._in_history(day) and self._is_blotter)

    def has_actual_pnl(self, start: pd.Timestamp, end: pd.Timestamp) -> bool:
        """Whether the books of two dates give the actual P&L of just the time between them.

        They do not if a monthly file is reported on daily: the day on which it is replaced shows a whole
        month's trades and marks.
        """
        if not (self.has_book(start) and self.has_book(end)):
            return False
        rows = self.today.market.dates.searchsorted(
            [start, end, *map(self._stated_date, (start, end))], "right"
        )
        return bool(rows[3] - rows[2] <= rows[1] - rows[0])

    @property
    def first_with_positions(self) -> pd.Timestamp:
        """The first date with a book, other than the empty one before a blotter's first trade."""
        if self.history is not None and self.first == self._history_from:
            return self.history.dates[0]
        return self.first

    def at(self, day: pd.Timestamp) -> Book:
        """The book that was held on a date."""
        return book_on(self.between(day, day), day)

    def between(self, start: pd.Timestamp, end: pd.Timestamp) -> BookHistory:
        """A history with the books that were held from `start` to `end`."""
        if self.history is not None and self._in_history(start):
            return self.history
        days = tuple(self.dates[(self.dates >= self._latest_book_date(start)) & (self.dates <= end)])
        if days not in self._histories:
            books = ((day, self._loaders[day]()) for day in days)
            self._histories[days] = BookHistory(books, source=self.today.book.source)
        return self._histories[days]

    def key(self, day: pd.Timestamp) -> str:
        """A hash of the book that was held on a date. A date before the first book takes that book's."""
        day = self._latest_book_date(day)
        if day not in self._keys:
            self._keys[day] = self._key(day)
        return self._keys[day]

    def rows(self) -> pd.DataFrame:
        """What a later P&L bridge needs beside the positions: their stated ids and their marks' dates."""
        rows = self.today.book.stated_ids.loc[self.today.ids].to_frame("stated_id")
        if self.history is None and len(self.dates) > 1:
            with suppress(InputError):  # the P&L says why the last book cannot be followed
                held = self.between(self.dates[-2], self.as_of).latest.positions
                if "priced_on" in held:
                    rows["priced_on"] = held["priced_on"].to_numpy()
        return rows

    @property
    def _is_blotter(self) -> bool:
        return self.history is not None and self.history.is_blotter

    def _in_history(self, day: pd.Timestamp) -> bool:
        return day >= self._history_from

    def _stated_date(self, day: pd.Timestamp) -> pd.Timestamp:
        """The date that a day's book states for itself, which is earlier if the file is old."""
        if self._in_history(day):
            return day
        stated = self.today.book.as_of if day == self.as_of else self._runs[day].summary.get("book_as_of")
        return min(pd.Timestamp(stated or day), day)

    def _latest_book_date(self, day: pd.Timestamp) -> pd.Timestamp:
        """The last date with a book on or before `day`, or else the first."""
        return self.dates[max(int(self.dates.searchsorted(day, "right")) - 1, 0)]

    def _key(self, day: pd.Timestamp) -> str:
        if self.history is not None and self._in_history(day):
            known = _HISTORY_KEYS.setdefault(self.history, {})
            if day not in known:
                trades = [self.history.trades(day - pd.Timedelta(days=1), day)] if self._is_blotter else []
                known[day] = short_key(*map(table_digest, [self.history.at(day).positions, *trades]))
            return known[day]
        if day == self.as_of:
            return short_key(table_digest(self.today.book.positions))
        summary = self._runs[day].summary
        return str(summary.get("book_key", summary["generated"]))

    def _of_run(self, run: StoredRun) -> Book:
        return self._restored(run.positions(), run.summary, cached_table(run, ROWS))

    def _as_it_will_be_stored(self) -> Book:
        """Today's book as a later run will read it back.

        Both ends of a P&L bridge then have their terms in the same form, and hold only priced positions.
        """
        book, ids = self.today.book, self.today.ids
        summary = {
            "as_of": self.as_of.date(),
            "book_as_of": book.as_of,
            "book_labels": book.labels,
            "book_fund": book.fund_facts,
            "simulated": book.simulated,
        }
        stated = book.stated_ids.loc[ids].to_frame("stated_id")
        return self._restored(as_stored(book.positions.loc[ids]), summary, stated)

    def _restored(self, positions: pd.DataFrame, summary: dict[str, Any], rows: pd.DataFrame | None) -> Book:
        if rows is not None and "priced_on" in rows:
            positions = positions.assign(priced_on=rows["priced_on"])
        if str(summary.get("book_as_of") or "") > str(summary["as_of"]):  # holdings newer than their curves
            summary = summary | {"book_as_of": summary["as_of"]}
        book = stored_book(positions, summary, None if rows is None else rows["stated_id"])
        rules = self.today.book.credit_rules
        return book.with_credit_rules(rules, strict=False) if rules else book


def day_keys(books: PastBooks, market: Market, days: pd.DatetimeIndex) -> pd.Series:
    """For each date, a hash of its book, its quotes and the answers about those quotes."""
    quotes = pd.Series(0, days, "uint64")
    for held in by_key(market).values():
        table = held if isinstance(held, pd.DataFrame) else held.yields
        if isinstance(table.index, pd.DatetimeIndex) and table.index.is_unique:  # a list of issues is not
            quotes += pd.util.hash_pandas_object(table.reindex(days))
    shared = market.currency, books.today.book.credit_rules

    def key(day: pd.Timestamp) -> str:
        own = [each for each in market.answers if str(each.date) == str(day.date())]
        return short_key(books.key(day), int(quotes[day]), own, shared)

    return pd.Series([key(day) for day in days], days, "str")


def consecutive_dates(days: pd.DatetimeIndex, wanted: pd.DatetimeIndex) -> Iterator[pd.DatetimeIndex]:
    """Split the `wanted` dates into stretches that are consecutive among `days`."""
    chosen = pd.Series(days.isin(wanted), days)
    for _, run in chosen[chosen].groupby((~chosen).cumsum()[chosen]):
        yield pd.DatetimeIndex(run.index)


def short_key(*parts: object) -> str:
    """A short hash of the parts."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def table_digest(table: pd.DataFrame) -> str:
    """The SHA-256 of a table's headings and rows."""
    rows = pd.util.hash_pandas_object(table).to_numpy().astype("<u8")
    return hashlib.sha256(repr(list(table.columns)).encode() + rows.tobytes()).hexdigest()
