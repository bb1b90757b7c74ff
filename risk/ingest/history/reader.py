"""Reads a history of books, whichever form it has."""

import os
from collections import defaultdict
from collections.abc import Mapping
from datetime import date
from functools import reduce
from operator import add
from pathlib import Path
from typing import Any

import numpy as np

import risk
from risk.core.errors import InputError, check_choice, listing
from risk.dates.days import to_date, to_timestamp
from risk.ingest.books import BookReader
from risk.ingest.history.blotters import Blotter
from risk.ingest.history.files import Survey
from risk.ingest.history.names import is_pattern
from risk.pricing import Book, BookHistory, history_of_trades

LAYOUTS = ("books", "trades")


def read_book_history(
    source: Any,
    *,
    opening: Any = None,
    layout: str | None = None,
    start: date | str | None = None,
    end: date | str | None = None,
    **options: Any,
) -> BookHistory:
    r"""Read the books that were held through time. Any file that `read_book` reads may be one of them.

    Parameters
    ----------
    source : path, pattern, folder, file object, DataFrame, a list of these, or a dict of date to book
        Files that each have a date, in their name or inside, as with "positions/{date}.csv"; one table with
        a column of dates; a blotter, with a column of trade dates; or the folder of a scheduled report.
    opening : path, file object, DataFrame or Book, optional
        The book on top of which a blotter's trades are done. Trades up to its own date are in it already.
    layout : {"books", "trades"}, optional
        Whether each date's rows are the whole book or only that day's trades, if the file leaves a doubt.
    start, end : date or "YYYY-MM-DD", optional
        Read only the dated files that are needed for these days.
    **options
        As for `read_book`. `columns` may also name a "trade_date", "action", "dealt_price" or "cash".

    Returns
    -------
    BookHistory
        Its `at` gives the book of a date, and `backtest` and `explain_pnl` take it in place of a book.

    Raises
    ------
    InputError
        If a file has no date or leaves a doubt, a row is faulty, a trade acts on nothing that is held, or
        the history is past the limit of 10,000 books or 200 million cells that change.

    Examples
    --------
    >>> import io
    >>> text = "trade date,id,action,notional,coupon,maturity,price\n"
    >>> text += "2024-01-02,A,buy,5000000,4,2034-02-15,99.5\n2024-01-05,A,unwind,2000000,,,99.75\n"
    >>> history = read_book_history(io.StringIO(text))
    >>> [float(history.at(day).positions["notional"].sum()) for day in ("2024-01-04", "2024-01-05")]
    [5000000.0, 3000000.0]
    """
    found = _read(source, opening, layout, start, end, options, as_history=True)
    assert isinstance(found, BookHistory)
    return found


def read_books(
    source: Any,
    *,
    opening: Any = None,
    layout: str | None = None,
    start: date | str | None = None,
    end: date | str | None = None,
    **options: Any,
) -> Book | BookHistory:
    """Read a history if the source shows more than one date, or trades, and otherwise one book.

    Parameters
    ----------
    source : as for `read_book_history`
        What to read.
    opening : path, file object, DataFrame or Book, optional
        As for `read_book_history`. Holdings that are given beside a blotter are its opening book too.
    layout : {"books", "trades"}, optional
        Likewise. With it or `opening`, the source is always a history.
    start, end : date or "YYYY-MM-DD", optional
        Likewise.
    **options
        As for `read_book`.

    Returns
    -------
    Book or BookHistory
        Whichever the source holds.

    Raises
    ------
    InputError
        As either reader does.
    """
    if isinstance(source, Book) and opening is None:
        return source
    return _read(source, opening, layout, start, end, options, as_history=opening is not None or bool(layout))


def _read(
    source: Any,
    opening: Any,
    layout: str | None,
    start: Any,
    end: Any,
    options: dict[str, Any],
    as_history: bool,
) -> Book | BookHistory:
    if layout is not None:
        check_choice("layout", layout, LAYOUTS)
    reader = BookReader.of(**options)
    if isinstance(source, BookHistory):
        return source
    if isinstance(source, Book):
        if source.as_of is None:
            raise InputError(f"{source.source} has no date. Give it as {{date: book}}.")
        source = {source.as_of: source}
    if isinstance(source, Mapping):
        books = {day: risk.read_book(given, **options) for day, given in source.items()}
        return BookHistory({day: book if book.as_of else book.dated(day) for day, book in books.items()})
    if folder := _report_folder(source):
        return _of_runs(folder)
    first, last = (day and to_timestamp(day, name).date() for name, day in (("start", start), ("end", end)))
    survey = Survey(source, reader, first, last)
    places = source if isinstance(source, list | tuple) else [source]
    as_history = as_history or survey.passed_over or any(map(is_pattern, places))
    if reader.filings:
        return _of_filings(reader, survey, as_history)
    survey.settle("trades" if opening is not None and layout is None else layout, as_history=as_history)
    if survey.of_kind("trades"):
        return _of_blotters(survey, opening, options)
    if opening is not None or layout == "trades":
        raise InputError(f"{_name(source, survey)} has no trade dates, so it is no blotter. Add that column.")
    if as_history or survey.has_several_dates:
        return BookHistory(survey.books(first, last), source=_name(source, survey))
    return reader.book([survey.table(sheet) for sheet in survey.sheets])


def _of_filings(reader: BookReader, survey: Survey, as_history: bool) -> Book | BookHistory:
    """A history from filings of several dates, or one book from those of one date and any other files."""
    by_date = defaultdict(list)
    for book in reader.filings.values():
        by_date[book.as_of].append(book)
    if survey.sheets or len(by_date) == 1:
        book = reader.book([survey.table(sheet) for sheet in survey.sheets])
        return BookHistory({book.as_of: book}) if as_history else book
    return BookHistory({day: reduce(add, books) for day, books in by_date.items()})


def _name(source: Any, survey: Survey) -> str:
    if isinstance(source, str | os.PathLike):
        return "/".join(Path(source).parts[-2:]) if is_pattern(source) else Path(source).name
    return listing(dict.fromkeys(Path(sheet.name).name for sheet in survey.sheets), 2)


def _report_folder(source: Any) -> Path | None:
    """The folder of a scheduled report, given that or its folder of runs."""
    if not isinstance(source, str | os.PathLike):
        return None
    path = Path(os.path.expanduser(source))
    folder = path.parent if path.name == "runs" else path
    return folder if any(folder.glob("runs/????-??-??/*/summary.json")) else None


def _of_runs(folder: Path) -> BookHistory:
    """The book of each date's last run. Runs of another book, or on simulated data, are left out."""
    runs = risk.report.stored_runs(folder)
    if not runs:
        raise InputError(f"{folder} has no run that can be opened. Restore its files.")
    # Holdings may be a day newer than the curves that they were measured on.
    dated = {
        max(str(run.as_of), str(run.summary.get("book_as_of") or "")): run
        for run in runs
        if risk.report.same_series(run.summary, runs[-1].summary)
    }
    books = ((day, dated[day].book()) for day in sorted(dated))
    return BookHistory(books, source=f"the runs in {folder.resolve().name}")


def _of_blotters(survey: Survey, opening: Any, options: dict[str, Any]) -> BookHistory:
    """The history that the blotters' trades make, on top of any opening book."""
    schedules = [survey.table(sheet) for sheet in survey.of_kind("schedule")]
    held = _opening_book(survey, opening, options)
    known = set() if held is None else {*held.stated_ids.dropna(), *held.skipped.index}
    futures = set() if held is None else _ids_of_futures(held)
    books, events = [] if held is None else [held], []
    sheets = sorted(
        survey.of_kind("trades"), key=lambda s: min(map(s.days.__getitem__, s.traded), default=date.min)
    )
    for sheet in sheets:
        blotter = Blotter(survey.in_order(survey.table(sheet)), survey.reader, schedules, known, futures)
        events += (own := blotter.events(sum(map(len, books))))
        known |= {name for event in own for name in (event.name, event.security)}
        if blotter.book is not None:
            books.append(blotter.book)
            futures |= _ids_of_futures(blotter.book)
    name = listing(dict.fromkeys(Path(sheet.name).name for sheet in sheets), 2)
    if not books:
        raise InputError(
            f"{name} opens no position. Give the opening book that its trades act on.", "opening"
        )
    if held is not None:
        before: Any = np.busday_offset(to_date(min(event.day for event in events)), -1, "forward").item()
        books = [book.dated(held.as_of or before) for book in books]
        name = f"{held.source} and {name}"
    return history_of_trades(reduce(add, books), 0 if held is None else len(held), events, name)


def _ids_of_futures(book: Book) -> set[str]:
    return set(book.stated_ids[(book.positions["type"] == "future").to_numpy()].dropna())


def _opening_book(survey: Survey, opening: Any, options: dict[str, Any]) -> Book | None:
    """The book that a blotter starts from: `opening`, or else the holdings among its files."""
    sheets = survey.of_kind("books")
    if len({day for sheet in sheets for day in sheet.dates}) + (opening is not None and bool(sheets)) > 1:
        raise InputError(
            f"A blotter is given with several books ({listing((Path(s.name).name for s in sheets), 3)}). "
            "Give it with one opening book, or give the holdings alone."
        )
    if opening is not None:
        if isinstance(opening, Book):
            return opening
        # The blotter's own headers and sheet are not the opening book's.
        own = BookReader.of(
            **{name: value for name, value in options.items() if name not in ("columns", "sheet")}
        )
        survey = Survey(opening, own, None, None)
        survey.settle("books", as_history=False)
        return _opening_book(survey, None, options)
    if not sheets:
        return None
    book = survey.book([survey.table(sheet) for sheet in sheets])
    return book if book.as_of or not sheets[0].dates else book.dated(sheets[0].dates[0])
