"""Replays a book through history, with the market as it was known on each day.

The VaR backtest and the walk-forward tests use this. Each chooses its periods here, and supplies only
what it decides at the start of a period and how it scores the move that follows. Dates are named by their
row in the market's calendar.
"""

import copy
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from datetime import date
from functools import cache, lru_cache, partial
from itertools import pairwise
from typing import TypeVar

import numpy as np
import pandas as pd

from risk.core.arrays import Floats
from risk.core.errors import InputError, check_choice, check_int, listing
from risk.core.parallel import Progress, run_in_chunks
from risk.dates.days import to_timestamp
from risk.factors.covariance import first_date
from risk.market.credit.links import with_linked
from risk.market.market import Market
from risk.market.moves.spacing import BUSINESS_DAYS, step_lengths, weekdays_between
from risk.market.quality.questions import DoubtfulQuotes
from risk.pricing import BookPricer, Pricer, ResolvedBook

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

BookAt = Callable[[date], ResolvedBook]
"""The book that is held on a date. It must pickle."""

Period = tuple[int, int]
"""The row on which something is decided, and the row up to which it is held."""

_CALENDARS = {"daily": "D", "weekly": "W", "monthly": "M", "quarterly": "Q", "yearly": "Y"}
_WARM_UP = 250  # moves to learn from before the first period, or half of a short history
_ROWS_KEPT = 128  # snapshots, so that the books of one chunk of periods share their bootstrapped curves


def constant_maturity(book: ResolvedBook, today: date, day: date) -> ResolvedBook:
    """Today's book on another `day`, with the same remaining lives. Bind the first two for a `BookAt`."""
    return book.shifted((day - today).days)


def rows_to_replay(
    pricer: BookPricer,
    start: date | str | None,
    end: date | str | None,
    most: int,
    span: int = 0,
    step: int = 1,
) -> range:
    """The rows, `step` apart, that lie `span` rows before the dates from `start` to `end`.

    With no `start` they are the latest `most` after a warm-up on the history of the pricer's book.
    """
    dates = pricer.market.dates
    stop = (len(dates) if end is None else dates.searchsorted(to_timestamp(end, "end"), "right")) - span
    if start is not None:
        return range(max(dates.searchsorted(to_timestamp(start, "start")) - span, 0), stop, step)
    begin = dates.searchsorted(first_date(pricer.market, pricer.drivers, pricer.delta()))
    earliest = max(begin + min(_WARM_UP, (stop - 1 - begin) // 2), 0)
    return range(stop - 1, earliest - 1, -step)[:most][::-1]


def holding_periods(dates: pd.Index, rows: range, rebalance: str | int) -> list[Period]:
    """Cut consecutive `rows` of `dates` at the last date of each calendar period, or every so many rows."""
    if isinstance(rebalance, str):
        calendar = _CALENDARS[check_choice("rebalancing frequency", rebalance, _CALENDARS)]
        cuts = [rows[at] for at in np.flatnonzero(np.diff(dates[rows].to_period(calendar).asi8))]
    else:
        cuts = list(rows[:: check_int("rebalance", rebalance)])
    return list(pairwise(sorted({rows[0], *cuts, rows[-1]})))


class KnownMarket:
    """A market as it was known on each row of its calendar, without making a `Market` for each.

    The data-quality screen revises past quotes only on a day when it mends a bad quote or adjusts for a
    split. Between two such days, one `Market` serves every day, since its history is what each of them knew.

    Attributes
    ----------
    market : Market
        As it is known today.
    dates : DatetimeIndex
        Its calendar.
    screened : callable
        From a row to the screened quotes, and the open questions, as they stood on that day.
    on : callable
        From a row to a market whose history up to that row is the one that was known on it.
    snapshot : callable
        From such a market and a row to its quotes on that row.
    """

    def __init__(self, market: Market) -> None:
        self.market, self.dates, screen = market, market.dates, market.screened.screen
        self.screened = cache(lambda row: screen.on(self.dates[row]))
        self.on = lru_cache(_ROWS_KEPT)(self._on)
        self._revisions = cache(lambda row: {edit for edit in self.screened(row).edits if edit.hindsight})
        self._at = lru_cache(4)(market.at)  # rows are replayed in order, so a few at a time are enough
        self.snapshot = lru_cache(_ROWS_KEPT)(lambda seen, row: seen.snapshot(self.dates[row]))
        self._proved_wrong = [
            (screen.label(edit.table, edit.column), screen.tables[edit.table].index[edit.start : edit.stop])
            for edit in market.screened.edits
            if edit.hindsight and edit.factor is None
        ]
        lengths, usual = step_lengths(self.dates), round(BUSINESS_DAYS[market.spacing])
        stub = (lengths == 1) & (weekdays_between(self.dates) < usual * 3 // 5)  # such as part of a week
        self._gaps = np.isnan(lengths) | stub

    def pricer(self, book_at: BookAt, row: int) -> Pricer:
        """The book of that day, on that day's quotes."""
        return Pricer(book_at(self.dates[row].date()), self.snapshot(self.on(row), row))

    def moves(self, drivers: Sequence[str], start: int, ends: Sequence[int], known_on: int) -> Floats:
        """End x driver: the move from row `start` to each of `ends`, in bp or percent; NaN where unknown.

        All the quotes are as they were on row `known_on`, so that a split adjusted by then is no loss.
        """
        market = self.on(known_on)
        joint = replace(market.joint, levels=market.joint.padded)
        between = partial(joint.between, np.full(len(ends), start), np.array(ends))
        return with_linked(self.snapshot(market, start), drivers, between)

    def check(self, drivers: Collection[str], start: int, end: int, *, forecast: bool = True) -> None:
        """Refuse a move across a gap, or from or to a quote that was in doubt or has since proved wrong.

        With `forecast`, also refuse any doubt that would have stopped an analysis on `start`.
        """
        if self._gaps[start:end].any():
            raise InputError("The history has a gap before this date.")
        if not (self._proved_wrong or self.screened(start).open or self.screened(end).open):
            return
        days = self.dates[start], self.dates[end]
        for label, wrong in self._proved_wrong:
            if label in drivers and any(wrong[0] <= day <= wrong[-1] for day in days):
                raise InputError(f"The quote of {label} on {wrong[0]:%Y-%m-%d} has since proved wrong.")
        if forecast:
            self.screened(start).require_answers(drivers)
        self.screened(end).require_answers(drivers, *days)

    def _on(self, row: int) -> Market:
        """The latest market that has the same revisions of past quotes as were known on `row`."""
        rows, known = range(len(self.dates)), self._revisions(row)
        revised = bisect_left(rows, True, key=lambda later: later > row and self._revisions(later) != known)
        return self.market if revised == len(rows) else self._at(self.dates[revised - 1])


def replay(
    score: Callable[[KnownMarket, Pricer, int, int], Outcome],
    books: Mapping[str, BookAt],
    market: Market,
    periods: Sequence[Period],
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> dict[str, Sequence[Outcome | InputError]]:
    """Score each book over each period. No period depends on another, so any executor gives the same.

    Parameters
    ----------
    score : callable
        Takes the market as it was known, the book priced on a period's first row, and the period's two
        rows. It raises `InputError` to leave the period out, as `KnownMarket.check` does. It must pickle.
    books : dict of str to callable
        For each name, the function from a date to the book held on it.
    market : Market
        Its history up to `as_of` is replayed.
    periods : sequence of (int, int)
        Rows of its calendar, in order.
    executor : concurrent.futures.Executor, optional
        By default a long run starts a process for each core.
    progress : callable, optional
        Called with the periods done and their total.

    Returns
    -------
    dict of str to sequence
        For each book and period, the score or the error that left it out.
    """
    by_period = run_in_chunks(partial(_chunk, score, books, market.padded()), periods, executor, progress)
    return dict(zip(books, zip(*by_period, strict=True), strict=True))


def _chunk(
    score: Callable[..., Outcome], books: Mapping[str, BookAt], market: Market, periods: Sequence[Period]
) -> list[tuple[Outcome | InputError, ...]]:
    known = market.memo("as known", lambda: KnownMarket(market))

    def scored(book_at: BookAt, period: Period) -> Outcome:
        return score(known, known.pricer(book_at, period[0]), *period)

    # A book goes through all the periods before the next one does, so that its random draws are reused.
    by_book = [attempt_each(partial(scored, book_at), periods) for book_at in books.values()]
    return list(zip(*by_book, strict=True))


def attempt_each(
    work: Callable[[Item], Outcome], items: Iterable[Item], refusal: type[InputError] = InputError
) -> list[Outcome | InputError]:
    """The result of `work` on each item, or else the error of type `refusal` that it raised."""
    outcomes: list[Outcome | InputError] = []
    for item in items:
        try:
            outcomes.append(work(item))
        except refusal as error:
            outcomes.append(copy.copy(error))  # without the frames that raised it, and their arrays
    return outcomes


class LeftOut:
    """The days of a replay that have no figures, and why.

    Parameters
    ----------
    outcomes : Series
        By date, an `InputError` for each such day, and anything else for the others.

    Attributes
    ----------
    scored : array of bool
        Which of `outcomes` have figures.
    kept : Series
        Those outcomes.
    reasons : Series
        By date, for the rest.
    questions : tuple of Question
        The doubtful quotes that kept days out, each once.
    notes : list of str
        What a result says about them.
    """

    def __init__(self, outcomes: pd.Series) -> None:
        self.scored = np.array([not isinstance(each, InputError) for each in outcomes], dtype=bool)
        self._errors = errors = outcomes[~self.scored]
        self.kept = outcomes[self.scored]
        reasons = [error.cause for error in errors]
        self.reasons = pd.Series(reasons, errors.index, dtype="str", name="reason")
        doubts = [error for error in errors if isinstance(error, DoubtfulQuotes)]
        asked = {f"{each.series} on {each.date}": each for doubt in doubts for each in doubt.questions}
        self.questions, self.notes = tuple(asked.values()), []
        if doubts:
            cells = listing(asked, 4)
            self.notes.append(f"{len(doubts):,} days are not scored until you answer about {cells}.")
        if reasons:
            latest = f"{errors.index.astype('str')[-1]}: {reasons[-1]}"
            self.notes.append(f"{len(reasons):,} more could not be scored. The latest is {latest}")

    def refusal(self, what: str) -> InputError:
        """The error for a run in which no day was scored. It asks the questions, if there are any."""
        if self.questions:
            return DoubtfulQuotes(self.questions)
        return self._errors.iloc[-1].within(f"No day could be tested for {what}")
