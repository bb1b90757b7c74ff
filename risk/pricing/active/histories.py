"""A book against its benchmark on each date of a history."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import date

import pandas as pd

from risk.core.bundled import profile
from risk.core.errors import InputError
from risk.core.provenance import Provenance
from risk.dates.days import to_timestamp
from risk.market.market import Market
from risk.pricing.active.pricer import ActivePricer, active_book, active_pricer
from risk.pricing.book import Book
from risk.pricing.book_pricer import BookPricer
from risk.pricing.history.history import BookHistory, book_on
from risk.pricing.published import headed

Books = Book | BookHistory
Day = date | str | None


def active_books(
    book: Books, market: Market, benchmark: Books | None, units: str, start: Day = None, end: Day = None
) -> tuple[Books, Callable[[Provenance], Provenance]]:
    """Give what a replay takes for a book that is against a benchmark, or in shares of its net assets.

    Parameters
    ----------
    book : Book or BookHistory
        The positions. Of a history, each date is netted and scaled by itself.
    market : Market
        It prices them on each date.
    benchmark : Book or BookHistory or None
        As for `active_pricer`.
    units : {"money", "percent", "bp"}
        As for `active_pricer`.
    start, end : date or "YYYY-MM-DD", optional
        The dates of a history that are wanted.

    Returns
    -------
    tuple of (Book or BookHistory, callable)
        The active positions, and a function that gives a result's provenance its benchmark and its units.

    Raises
    ------
    InputError
        As `active_pricer` does.
    """
    if benchmark is None and units == "money":
        return book, lambda provenance: provenance
    if not isinstance(book, BookHistory):
        held = active_book(book, accepting_past(market), benchmark, units)
        return held, _labeller(held.compiled.provenance, [])
    history, last, notes = side_history("active", book, market, benchmark, units, start, end)
    if book.is_blotter or book.trades(start, end)["price"].notna().any():
        notes.append("Trades count at the day's closing marks, and not at their dealt prices.")
    return history, _labeller(last.provenance, notes)


def side_history(
    side: str, book: BookHistory, market: Market, benchmark: Books | None, units: str, start: Day, end: Day
) -> tuple[BookHistory, BookPricer, list[str]]:
    """Follow one side through the dates of a history. The benchmark is scaled afresh on each.

    Parameters
    ----------
    side : {"active", "benchmark"}
        Whose positions are wanted.
    book : BookHistory
        The books as they were.
    market : Market
        It prices them on each date.
    benchmark : Book or BookHistory or None
        As for `active_pricer`.
    units : {"money", "percent", "bp"}
        As for `active_pricer`.
    start, end : date or "YYYY-MM-DD" or None
        The first and last date that is wanted.

    Returns
    -------
    tuple of (BookHistory, BookPricer, list of str)
        That side's books, the active pricer of the last date, and notes.

    Raises
    ------
    InputError
        If no date can be priced.
    """
    dates, notes = _dates(book, benchmark, market, start, end), []
    earlier = None
    if isinstance(benchmark, Book) and not (benchmark.as_of and benchmark.as_of <= dates[0].date()):
        earlier = _on_earlier_days(book_on(book, dates[-1]), benchmark, accepting_past(market))
        notes.append("The benchmark has one set of holdings, which is used on every date.")
    pricers: list[BookPricer] = []
    failures: list[InputError] = []

    def books() -> Iterator[tuple[pd.Timestamp, Book]]:
        for day in dates:
            try:
                then = accepting_past(market.at(day))
                other = earlier(then) if earlier else benchmark
                pricers[:] = [active_pricer(book_on(book, day).dated(day), then, other, units)]
            except InputError as error:
                failures.append(error)
            else:
                yield day, _side(pricers[0], side)
        if not pricers:
            raise failures[-1]

    history = BookHistory(books(), source=book.source)
    if failures:
        cause = failures[-1].cause.partition("\n")[0]
        notes.append(f"{len(failures):,} dates hold the active positions of the date before. {cause}")
    return history, pricers[0], notes


def accepting_past(market: Market) -> Market:
    """Accept the doubtful quotes from before the market's date, which valuing a book that day does not use.

    An analysis that does use those quotes still asks about them.

    Parameters
    ----------
    market : Market
        On the day.

    Returns
    -------
    Market
        With its earlier doubtful quotes accepted.

    Raises
    ------
    InputError
        As `Market.answering` does.
    """
    past = [each.question.answer("accept") for each in market.screened.open if not each.current]
    return market.answering(past) if past else market


def _dates(book: BookHistory, benchmark: Books | None, market: Market, start: Day, end: Day) -> pd.Index:
    """The dates on which either side changed, from the last that is a week before `start` up to `end`."""
    dates, first = book.dates, max(book.dates[0], market.dates[0])
    if isinstance(benchmark, BookHistory):
        dates, first = dates.union(benchmark.dates), max(first, benchmark.dates[0])
    if start is not None:
        first = max([first, *dates[dates <= to_timestamp(start, "start") - pd.Timedelta(days=7)]])
    last = min(to_timestamp(end or market.as_of, "end"), pd.Timestamp(market.as_of))
    if first > last:
        raise InputError(f"The books, the benchmark and the market share no date up to {last:%Y-%m-%d}.")
    return dates[(dates > first) & (dates <= last)].insert(0, first)


def _on_earlier_days(book: Book, benchmark: Book, market: Market) -> Callable[[Market], Book]:
    """Make a function that gives today's benchmark on an earlier market, with that day's spreads."""
    pricer = active_pricer(book.dated(market.as_of), market, benchmark)
    assert isinstance(pricer, ActivePricer)
    side = pricer.benchmark
    frame, held = side.dated_positions(), side.positions.size != 0
    facts = {"source": benchmark.source, "as_of": None, "net_assets": None, "filing": None}

    def on(then: Market) -> Book:
        moved = (
            side.portable.with_levels_moved(side.snapshot, then.snapshot()).terms.spread
            - side.portable.terms.spread
        )
        dated = frame.assign(spread=frame["spread"] + moved) if "spread" in frame else frame
        return side.book._like(dated[held], **facts)

    return on


def _side(pricer: BookPricer, side: str) -> Book:
    """One side's book, without dealt prices. Those belong to the book's own trades, which had other sizes."""
    book = pricer.book
    if isinstance(pricer, ActivePricer) and side == "benchmark":
        book = pricer.holdings.book.resized(pricer.holdings.benchmark * pricer.provenance.scale)
    frame = book.positions
    dealt = headed(frame, profile("book_history")["headers"]["trade_date"])
    dealt += headed(frame, profile("book_history")["headers"]["dealt_price"])
    unread = [name for name in dealt if not book.terms.declares(name).any()]
    return book._like(frame.drop(columns=unread), net_assets=None, filing=None)


def _labeller(active: Provenance, notes: list[str]) -> Callable[[Provenance], Provenance]:
    """Make a function that copies the benchmark and the units of `active` into a result's provenance."""
    kept = ("currency", "benchmark", "units", "net_assets", "coverage", "left_out", "simulated")

    def label(provenance: Provenance) -> Provenance:
        named = replace(provenance, **{name: getattr(active, name) for name in kept}, notes=active.notes[:1])
        return named.noting([*notes, *provenance.notes])

    return label
