"""A workspace's books: a single one, or one for each date.

A single book is the entry "book", and a dated one an entry such as "book@2026-12-31". If one source gave many
dates, as a blotter does, the entry "books" has its files, and each of those dates is marked `from_history`.
"""

from dataclasses import replace
from datetime import date
from typing import Any

import pandas as pd

from risk.core.errors import InputError
from risk.dates.days import to_timestamp
from risk.pricing import Book, BookHistory
from risk.workspace.changes import State
from risk.workspace.parquet import from_parquet, get_value, to_parquet
from risk.workspace.sources import IncomingTable

BOOK, HISTORY = "book", "books"
_DATED = "book@"
Record = tuple[pd.DataFrame, pd.DataFrame]
"""A blotter's trades of one date, and the row of each one's position."""


def dated_key(day: Any) -> str:
    """The key of a date's book."""
    return f"{_DATED}{to_timestamp(day):%Y-%m-%d}"


def dated_entries(state: State) -> dict[str, Any]:
    """The entries of the dated books by ISO date, oldest first."""
    keys = sorted(key for key in state.entries if key.startswith(_DATED))
    return {key.removeprefix(_DATED): state.entries[key] for key in keys}


def book_keys(state: State) -> list[str]:
    """The keys of all books, and of their source."""
    return [key for key in state.entries if key in (BOOK, HISTORY) or key.startswith(_DATED)]


def set_books(state: State, incoming: IncomingTable) -> None:
    """Store a book or a history in place of all books."""
    state.drop(book_keys(state))
    if isinstance(incoming.value, BookHistory):
        add_history(state, incoming)
        return
    # An undated book is valued on the market's last date. It takes that date if dated books are added.
    ends = [entry["last_date"] for key, entry in state.entries.items() if key.startswith("curves")]
    state.entries[BOOK] = incoming.entry(state) | {"market_date": max(filter(None, ends), default=None)}


def add_history(state: State, incoming: IncomingTable, refreshing: bool = False) -> None:
    """Store each of a history's books. When `refreshing`, books that the user added one by one stay."""
    history, recorded = incoming.value, incoming.value.recorded
    first = f"{history.dates[0]:%Y-%m-%d}"
    _date_lone_book(state, first)
    state.entries[HISTORY] = incoming.entry(state, with_value=False) | {"books": len(history)}
    covered = {day: entry for day, entry in dated_entries(state).items() if refreshing and day >= first}
    state.drop(map(dated_key, covered))
    for stamp in history.dates:
        entry = IncomingTable(history.at(stamp)).entry(state) | {"from_history": True}
        if stamp.date() in recorded:
            entry["trades"] = _put_record(state, recorded[stamp.date()])
        elif "trades" in state.entries.get(dated_key(stamp), {}):
            # A day's blotter opens with the book of the day before, whose stored trades must stay.
            _put_book(state, f"{stamp:%Y-%m-%d}", entry)
            continue
        state.entries[dated_key(stamp)] = entry
    for day, entry in covered.items():
        if not entry.get("from_history"):
            _put_book(state, day, {name: value for name, value in entry.items() if name != "trades"})


def add_book(state: State, incoming: IncomingTable, when: Any) -> None:
    """Store a book for the date `when`, by default its own, beside those of other dates."""
    book = incoming.value
    if isinstance(book, BookHistory):
        if when is not None:
            raise InputError(
                f"{book.source} has books of {len(book):,} dates, so it takes no date. Leave it out."
            )
        add_history(state, incoming)
        state.log_lines.append(f"Added {incoming.description}")
        return
    if when is None and book.as_of is None:
        if not dated_entries(state):
            state.log_lines.append(
                f"{'Replaced' if BOOK in state.entries else 'Added'} the book: {incoming.description}"
            )
            set_books(state, incoming)
            return
        raise InputError(
            f"{book.source} does not say which date it is of.", "date", purpose="To say when it was held"
        )
    day = f"{to_timestamp(when or book.as_of, 'date'):%Y-%m-%d}"
    BookHistory({day: book})  # refuses a book that is of a later date
    _date_lone_book(state, day)
    verb = "Replaced" if dated_key(day) in state.entries else "Added"
    state.log_lines.append(f"{verb} the book of {day}: {incoming.description}")
    _put_book(state, day, incoming.entry(state))


def remove_book(state: State, when: Any) -> None:
    """Remove a date's book. In a blotter, its trades move to the next date."""
    day = f"{to_timestamp(when, 'date'):%Y-%m-%d}"
    if dated_key(day) not in state.entries:
        raise InputError(f"There is no book of {day}. Give a date that has one.")
    state.log_lines.append(f"Removed the book of {day}")
    before, following = _neighbours(state, day)
    if following and "trades" in (later := state.entries[dated_key(following)]):
        own = _record(state, day) or (before and _differences(state, before, day))
        if own:
            later["trades"] = _put_record(state, _joined(following, own, _record(state, following)))
        else:  # it is now the opening book
            del later["trades"]
    state.drop([dated_key(day)])
    if not any(entry.get("from_history") for entry in dated_entries(state).values()):
        state.drop([HISTORY])


def read_history(state: State, start: Any, end: Any, skip_unsupported: bool) -> BookHistory:
    """The dated books as one history, from the latest on or before `start` up to `end`."""
    entries = dated_entries(state)
    if any("trades" in entry for entry in entries.values()):
        start = end = None  # a blotter that was cut would seem to start from nothing
    start, end = (day and f"{to_timestamp(day):%Y-%m-%d}" for day in (start, end))
    first = max((day for day in entries if start and day <= start), default=min(entries))
    later = [day for day in entries if first < day <= (end or day)]
    entries = {day: entries[day] for day in (first, *later)}
    trades = {date.fromisoformat(day): record for day in entries if (record := _record(state, day))}
    return BookHistory(((day, _book(state, day, skip_unsupported)) for day in entries), trades=trades)


def refresh_book(state: State, key: str, incoming: IncomingTable) -> None:
    """Store what a book's source now holds. A book of a new date is added, and the earlier one stays."""
    book, stored = incoming.value, state.entries[key]
    if isinstance(book, BookHistory):
        before = dict(state.entries)
        add_history(state, incoming, refreshing=True)
        if state.entries == before:
            return
    elif key == HISTORY:  # its other files have been moved away
        add_book(state, replace(incoming, origin=()), None)
        return
    elif isinstance(book, Book) and book.as_of and stored["last_date"] not in (None, str(book.as_of)):
        state.entries[key] = stored | {"origin": []}
        add_book(state, incoming, None)
        return
    elif key == BOOK:
        set_books(state, incoming)
    else:
        _put_book(state, key.removeprefix(_DATED), incoming.entry(state))
    state.log_lines.append(f"Refreshed the book: {incoming.description}")


def _date_lone_book(state: State, following: str) -> None:
    """Give the single book a date, since dated books are coming. If none can be found, remove it."""
    if (lone := state.entries.pop(BOOK, None)) is None:
        return
    day = lone["last_date"] or lone["market_date"]
    if lone["value"] and day and (lone["last_date"] or day < following):
        state.entries[dated_key(day)] = lone
        state.log_lines.append(f"Kept the book as that of {day}")
    else:
        state.log_lines.append("Removed the book that had no date")


def _put_book(state: State, day: str, entry: dict[str, Any]) -> None:
    """Store a date's book.

    In a blotter, each book must equal the one before plus that date's trades. So trades at the close are
    added to this date to reach the new book, and to the next date to undo them.
    """
    before, following = _neighbours(state, day)
    trades_after, trades_on_day = following and _record(state, following), _record(state, day)
    held = day if dated_key(day) in state.entries else before
    old = _book(state, held) if held and (trades_on_day or trades_after) else None
    state.entries[dated_key(day)] = entry
    if old is not None and trades_on_day:
        entry["trades"] = _put_record(
            state, _joined(day, trades_on_day, _trades(old, _book(state, day), day))
        )
    if following and trades_after:
        new = _book(state, day)
        undoing = _trades(new, new.select([]) if old is None else old, day)
        state.entries[dated_key(following)]["trades"] = _put_record(
            state, _joined(following, undoing, trades_after)
        )


def _neighbours(state: State, day: str) -> tuple[str | None, str | None]:
    days = dated_entries(state)
    before = max((each for each in days if each < day), default=None)
    return before, min((each for each in days if each > day), default=None)


def _book(state: State, day: str, skip_unsupported: bool = False) -> Book:
    book = get_value(state, state.entries[dated_key(day)]["value"], skip_unsupported)
    return book if book.as_of else book.dated(day)


def _record(state: State, day: str) -> Record | None:
    if (names := state.entries.get(dated_key(day), {}).get("trades")) is None:
        return None
    return from_parquet(state.get(names[0]))[0], from_parquet(state.get(names[1]))[0]


def _put_record(state: State, record: Record) -> list[str]:
    return [state.put(to_parquet(table)) for table in record]


def _differences(state: State, before: str, day: str) -> Record:
    return _trades(_book(state, before), _book(state, day), day)


def _trades(old: Book, new: Book, day: str) -> Record:
    """The trades, at the close, that turn one book into another."""
    following = pd.Timestamp(day) + pd.Timedelta(days=1)
    pair = BookHistory({day: old, following: new})
    trades = pair.trades()
    return trades, pair.dealt(following).positions.set_axis(pd.Index(trades["id"], name="id"))


def _joined(day: str, *records: Record | None) -> Record:
    """Several records of trades as one record of `day`."""
    given = [record for record in records if record is not None]
    given = [record for record in given if len(record[0])] or given[:1]
    trades = pd.concat([trades for trades, _ in given], ignore_index=True)
    return trades.assign(date=pd.Timestamp(day)), pd.concat([rows for _, rows in given])
