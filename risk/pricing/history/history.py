"""The books that were held on each date."""

import copy
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

import pandas as pd

from risk.core.errors import InputError, listing
from risk.core.limits import HISTORY_CELLS, HISTORY_DATES
from risk.dates.days import to_day, to_timestamp
from risk.pricing.book import Book
from risk.pricing.history.dating import lasting_ids, with_fixing_dates
from risk.pricing.history.matching import Matching, RowKeys, match_keys
from risk.pricing.history.storage import StoredTable, TableStore
from risk.pricing.history.trades import TRADE_COLUMNS, trades_between

Day = date | str
_BOOKS_KEPT = 4


@dataclass(frozen=True)
class _Entry:
    """One date of a history: its positions, its book's settings, its trades, and each trade's instrument."""

    table: StoredTable
    settings: dict[str, Any]
    trades: pd.DataFrame | None
    dealt: pd.DataFrame | None


class BookHistory:
    """The books that were held at the close of each date. `read_book_history` makes one from files.

    A position keeps one id throughout, even if its rows have none. Its tenors and its par coupon are fixed
    on the date on which it first appears. What does not change from one date to the next is stored once.

    Parameters
    ----------
    books : dict of date to Book, or an iterable of such pairs in the order of their dates
        A book with no date of its own may be a standing file, so its prices date from when they last changed.
    source : str, optional
        How messages and results name the history.
    trades : dict of date to (DataFrame, DataFrame), optional
        A blotter's own record, as `recorded` gives it. By default trades are the differences between books.

    Attributes
    ----------
    dates : DatetimeIndex
        The dates that have a book, ascending.

    Raises
    ------
    InputError
        If there is no book, two are of one date, a book is of a later date than it is given for, or the
        history is past the size limit.
    """

    def __init__(
        self,
        books: Mapping[Any, Book] | Iterable[tuple[Day, Book]],
        *,
        source: str | None = None,
        trades: Mapping[Any, tuple[pd.DataFrame, pd.DataFrame]] | None = None,
    ) -> None:
        if isinstance(books, Mapping):
            books = sorted(books.items(), key=lambda pair: to_timestamp(pair[0]))
        # `history_of_trades` passes an empty dict and fills it as `books` is consumed, so an empty one must
        # be kept and not copied.
        recorded = {to_timestamp(day).date(): pair for day, pair in trades.items()} if trades else trades
        recorded = {} if recorded is None else recorded
        self._entries: list[_Entry] = []
        self._books: dict[int, Book] = {}
        self._fixed_before: dict[Any, pd.DataFrame] = {}
        stamps: list[pd.Timestamp] = []
        store, used = TableStore(), set[str]()
        last: tuple[RowKeys, Book] | None = None
        for when, given in books:
            stamp = _checked_date(when, given, stamps)
            keys, day = RowKeys(given, sure_ids=stamp.date() in recorded), to_day(stamp.date())
            matching = match_keys(last[0], keys) if last else None
            frame = with_fixing_dates(keys, last, matching, day)
            if last and matching:
                frame.index = lasting_ids(given, last[1].positions.index, matching, used)
            else:
                used.update(frame.index)
            book = given._redated(frame, stamp.date(), frame.index.to_series())
            record = recorded.get(stamp.date(), (None, None))
            if last and matching and stamp.date() not in recorded and not _unchanged(matching):
                record = trades_between(last[1], book, matching, (to_day(stamps[-1].date()), day))
            self._entries.append(_Entry(store.add(frame), self._settings(given), *record))
            stamps.append(stamp)
            last = keys, book
            HISTORY_DATES.check(len(stamps), source or given.source)
            HISTORY_CELLS.check(store.cells, source or given.source)
        if not stamps:
            raise InputError(f"{source or 'The history'} has no books. Give the book of at least one date.")
        self._recorded = frozenset(map(pd.Timestamp, recorded))
        self.dates = pd.DatetimeIndex(stamps, name="date")
        self.source = source or listing(dict.fromkeys(entry.settings["source"] for entry in self._entries), 2)

    def _settings(self, book: Book) -> dict[str, Any]:
        settings = book._settings()
        if self._entries and book.skipped.equals(skipped := self._entries[-1].settings["skipped"]):
            settings["skipped"] = skipped
        return settings

    def at(self, when: Day) -> Book:
        """Give the book that was held at the close of a date.

        Parameters
        ----------
        when : date or str
            Any date from the first of `dates`. Before a blotter with no opening book, nothing is held.

        Returns
        -------
        Book
            The latest on or before it. Its `as_of` is its own date.

        Raises
        ------
        InputError
            If the history starts later.
        """
        if self.starts_flat and to_timestamp(when) < self.dates[0]:
            return self._book(
                0, self._entries[0].table.frame().iloc[:0], skipped=None, as_of=to_timestamp(when)
            )
        place = self._place(when)
        if (book := self._books.get(place)) is None:
            book = self._book(place, self._entries[place].table.frame())
            self._books = dict([*self._books.items(), (place, book)][-_BOOKS_KEPT:])
        return book

    @property
    def is_blotter(self) -> bool:
        """Whether it has its own record of trades. If so, a date without a book is a date without trades."""
        return bool(self._recorded)

    @property
    def starts_flat(self) -> bool:
        """Whether nothing was held before the first date, as on a blotter with no opening book."""
        return self.dates[0] in self._recorded

    @property
    def latest(self) -> Book:
        """The book of the last date."""
        return self.at(self.dates[-1])

    def trades(self, start: Day | None = None, end: Day | None = None) -> pd.DataFrame:
        """List the trades that lead from the book of one date to the book of another.

        Parameters
        ----------
        start, end : date or str, optional
            The trades after `start`, up to and on `end`. By default all. An opening book has none.

        Returns
        -------
        DataFrame
            A row for each trade, in order. `date` is that of the first book to show it. `action` is "new",
            "resized", "closed", "amended" or "cancelled"; an amendment is two rows, which take out the old
            terms and put in the new. `size` is the signed change in notional or quantity, and a positive
            swap receives fixed. `price` is the dealt price, clean and per 100 for debt, and `cash` the whole
            amount received in the position's currency; either may be NaN. `trade_date` is as stated.
        """
        first = 0 if start is None else self.dates.searchsorted(to_timestamp(start, "start"), "right")
        stop = None if end is None else self.dates.searchsorted(to_timestamp(end, "end"), "right")
        tables = [entry.trades for entry in self._entries[first:stop] if entry.trades is not None]
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=TRADE_COLUMNS)

    def dealt(self, when: Day) -> Book:
        """Give what was dealt on a date, as a book.

        Parameters
        ----------
        when : date or str
            One of `dates`.

        Returns
        -------
        Book
            A position for each of that date's `trades`, in their order and of their `size`, with the latest
            marks. The opening book and this one together have the closing book's cash flows.
        """
        place = self._place(when)
        entry = self._entries[place]
        if entry.trades is None or entry.dealt is None or self.dates[place] != to_timestamp(when):
            return self._book(place, entry.table.frame().iloc[:0], skipped=None)
        return self._book(place, entry.dealt, skipped=None).resized(entry.trades["size"])

    @property
    def recorded(self) -> dict[date, tuple[pd.DataFrame, pd.DataFrame]]:
        """A blotter's trades and their instruments, by date. Pass it as `trades` to rebuild the history."""
        return {
            stamp.date(): (entry.trades, entry.dealt)
            for stamp, entry in zip(self.dates, self._entries, strict=True)
            if stamp in self._recorded and entry.trades is not None and entry.dealt is not None
        }

    def with_credit_rules(self, rules: Any, *, strict: bool = True) -> "BookHistory":
        """Override some positions' credit on every date, as `Book.with_credit_rules` does.

        Parameters
        ----------
        rules : list of dict, or the path of a TOML file
            The rules.
        strict : bool
            Refuse a rule on a column that the latest book lacks.

        Returns
        -------
        BookHistory
            The same books, with these rules.
        """
        ruled = {"credit_rules": self.latest.with_credit_rules(rules, strict=strict).credit_rules}
        history = copy.copy(self)
        history._books = {}
        history._entries = [_Entry(e.table, e.settings | ruled, e.trades, e.dealt) for e in self._entries]
        return history

    def rows_on(self, when: Day) -> pd.DataFrame:
        """Give the rows of all that was held at the close of a date, or dealt on it.

        Parameters
        ----------
        when : date or str
            One of `dates`.

        Returns
        -------
        DataFrame
            By id, as the books give them.
        """
        entry = self._entries[self._place(when)]
        rows = entry.table.frame() if entry.dealt is None else pd.concat([entry.table.frame(), entry.dealt])
        return rows[~rows.index.duplicated()]

    def of_positions(
        self, ids: pd.Index, changes: Callable[[pd.DataFrame, tuple[str, ...]], dict[str, Any]]
    ) -> "BookHistory":
        """Keep some positions and their trades on every date. `part_of` chooses them by their labels.

        Parameters
        ----------
        ids : Index
            The positions.
        changes : callable
            From a book's `skipped` and `notes` to the arguments of `Book` that differ for the part.

        Returns
        -------
        BookHistory
            On the same dates. It shares its rows with this one.
        """

        def part(entry: _Entry) -> _Entry:
            trades, dealt = entry.trades, entry.dealt
            if trades is not None and dealt is not None:
                kept = trades["id"].isin(ids).to_numpy()
                trades, dealt = trades[kept].reset_index(drop=True), dealt[kept]
            settings = entry.settings | changes(entry.settings["skipped"], entry.settings["notes"])
            return _Entry(entry.table.of_ids(ids), settings, trades, dealt)

        history = copy.copy(self)
        history._books, history._entries = {}, [part(entry) for entry in self._entries]
        return history

    def _place(self, when: Day) -> int:
        stamp = to_timestamp(when)
        if stamp < self.dates[0]:
            raise InputError(
                f"{self.source} starts on {self.dates[0]:%Y-%m-%d}, so it has no book for {stamp:%Y-%m-%d}. "
                "Choose a later date, or add the earlier books."
            )
        return int(self.dates.searchsorted(stamp, "right")) - 1

    def _book(self, place: int, frame: pd.DataFrame, **changes: Any) -> Book:
        settings = {"as_of": self.dates[place], **self._entries[place].settings, **changes}
        book = Book(frame, stated_ids=frame.index, **settings)
        book.fixed_before = self._fixed_before
        return book

    def __len__(self) -> int:
        return len(self.dates)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_books": {}}

    def __repr__(self) -> str:
        span = f"{self.dates[0]:%Y-%m-%d} to {self.dates[-1]:%Y-%m-%d}"
        return f"BookHistory from {self.source}: {len(self):,} book(s), {span}\nLatest: {self.latest!r}"


def book_on(book: Book | BookHistory, when: Day) -> Book:
    """Give the book that an analysis of one date takes.

    Parameters
    ----------
    book : Book or BookHistory
        A book is returned as it is.
    when : date or str
        The date of the analysis.

    Returns
    -------
    Book
        Of that date, or the latest before it. A blotter's is current however long ago its last trade was.

    Raises
    ------
    InputError
        If the history starts later.
    """
    if not isinstance(book, BookHistory):
        return book
    held = book.at(when)
    return held.dated(when) if book.is_blotter and held.as_of != to_timestamp(when).date() else held


def _unchanged(matching: Matching) -> bool:
    return not len(matching.new) and not len(matching.closed) and bool(matching.held.all())


def _checked_date(when: Day, book: Book, earlier: list[pd.Timestamp]) -> pd.Timestamp:
    stamp = to_timestamp(when)
    if not isinstance(book, Book):
        raise InputError(f"The book of {stamp:%Y-%m-%d} is a {type(book).__name__}. Load it with read_book.")
    if earlier and stamp <= earlier[-1]:
        raise InputError(
            f"{book.source} is given for {stamp:%Y-%m-%d}, after the book of {earlier[-1]:%Y-%m-%d}. "
            "Give one book for each date, in order."
        )
    if book.as_of and book.as_of > stamp.date():
        raise InputError(
            f"{book.source} is dated {book.as_of}, so it was not held on {stamp:%Y-%m-%d}. Correct one date."
        )
    return stamp
