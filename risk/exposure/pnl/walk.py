"""Walks a book, or a history of books, from close to close."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date

import numpy as np
import pandas as pd

from risk.core.errors import InputError
from risk.dates.days import to_timestamp
from risk.exposure.pnl.distress import before_pull_to_par
from risk.exposure.pnl.step import Step, actual_step
from risk.market.market import Market
from risk.market.snapshot import Snapshot
from risk.pricing import Book, BookHistory, Close, Pricer, book_on, pricer_for

SKIPPED = "The P&L of dates on which the book cannot be valued is in the next date's"


def period(market: Market, start: date | str | None, end: date | str | None) -> tuple[pd.Timestamp, Market]:
    """The market's date for `start`, by default the one before `end`, and the market as of `end`."""
    closing = market if end is None else market.at(end)
    if closing.as_of > market.as_of:
        raise InputError(f"end is {end}, after the market's date {market.as_of}. Use a market as of then.")
    opened = pd.Timestamp(market.snapshot(closing.dates[-2:][0] if start is None else start).day, unit="D")
    if opened.date() >= closing.as_of:
        raise InputError(f"start {opened.date()} is not before end {closing.as_of}. Give an earlier start.")
    return opened, closing


def held_since(book: Book, market: Market, first: Snapshot, snapshot: Snapshot) -> Close:
    """One book at the opening of a period: its stated sizes, valued on that day's `snapshot`.

    Spreads and volatilities are taken back to their levels in `first`, the same day's snapshot with all its
    tenors.
    """
    today = pricer_for(book, market)
    positions = today.portable.with_levels_moved(today.snapshot, first)
    no_marks = np.zeros(len(positions))
    opening = Close(Pricer(positions, snapshot), today.book, no_marks)
    return before_pull_to_par(opening, Close(today, today.book, no_marks))


def held_note(book: Book, opened: pd.Timestamp) -> str:
    """The note that says which book a result holds when it was given one book and no history."""
    fixed = "sizes" if book.as_of else "sizes, tenors and par coupons"
    return (
        f"The book is held from {opened:%Y-%m-%d} with no trades, and its {fixed} are taken as that day's. "
        "It then ages and repays, so a run from another start can give another P&L for the same day."
    )


def close_on(history: BookHistory, market: Market, when: date | str | pd.Timestamp) -> Close:
    """The book of a date on its market. A holiday's book is valued on the day before."""
    stamp = to_timestamp(when)
    return Close.of(book_on(history, stamp), market, market.dates[market.dates <= stamp][-1])


def steps_through(
    history: BookHistory, market: Market, opening: Close, dates: Iterable[pd.Timestamp]
) -> Iterator[tuple[Close, Close, Step] | InputError]:
    """For each date, its opening, its close and the step between, or why the book cannot be valued on it."""
    for stamp in dates:
        try:
            closing = close_on(history, market, stamp)
            step = actual_step(opening, closing, history, market)
        except InputError as error:
            yield error
        else:
            yield opening, closing, step
            opening = closing


def book_dates(history: BookHistory, dates: pd.DatetimeIndex, start: pd.Timestamp) -> Sequence[pd.Timestamp]:
    """The market's dates after `start` and before its last on which a new book counts."""
    rows = np.unique(dates.searchsorted(history.dates[history.dates > start]))
    return list(dates[rows[rows < len(dates) - 1]])
