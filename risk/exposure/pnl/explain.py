"""Why a book's value changed between two dates."""

from dataclasses import replace
from datetime import date
from functools import partial

import pandas as pd

from risk.core.errors import InputError
from risk.dates.days import to_timestamp
from risk.exposure.pnl.lines import CLOSING, OPENING, gathered, in_order
from risk.exposure.pnl.market_moves import on_common_tenors
from risk.exposure.pnl.relative import explain_relative
from risk.exposure.pnl.result import PnLExplain
from risk.exposure.pnl.step import Step, held_step
from risk.exposure.pnl.walk import SKIPPED, book_dates, close_on, held_note, held_since, period, steps_through
from risk.market.credit.links import observed_move
from risk.market.market import Market
from risk.pricing import TRADE_COLUMNS, Book, BookHistory, BookPricer, book_on, pricer_for


def explain_pnl(
    book: Book | BookHistory,
    market: Market,
    start: date | str | None = None,
    end: date | str | None = None,
    *,
    earlier_book: Book | None = None,
    benchmark: Book | BookHistory | None = None,
    units: str = "money",
) -> PnLExplain:
    """Bridge a book's value from `start` to `end`, with its P&L split into causes.

    With a history or an `earlier_book` the P&L is the actual one: it has the trades, at their dealt prices if
    given, and the books' own marks. One book alone is held throughout, with its stated sizes on `start`. Its
    tenors and par coupons are then fixed on its date, or on `start` if it has none.

    The causes are carry, roll, shift, twist, curvature, residual and convexity, and the others of
    `risk.exposure.PNL_LINES` where they apply. A swaption or a future that expires in between is settled at
    its value then. A spread or a volatility that has neither a history nor marks stands still, and the notes
    name it.

    Parameters
    ----------
    book : Book or BookHistory
        The positions on `end`, or those of each date. A history is bridged from each book to the next.
    market : Market
        Its history covers both dates.
    start, end : date or "YYYY-MM-DD", optional
        By default `end` is the market's date, and `start` the date of `earlier_book`, or else the date
        before `end`.
    earlier_book : Book, optional
        The positions on `start`. They are matched with `book` by id, and by terms where they have none.
    benchmark : Book or BookHistory, optional
        Gives the book's P&L less this one's. It is scaled to the book's net assets on `start`, and again on
        each date of a history.
    units : {"money", "percent", "bp"}
        Of every amount: the reporting currency, or shares of the book's net assets on `start`.

    Returns
    -------
    PnLExplain
        By position and line, in the reporting currency. A gain is positive.

    Raises
    ------
    InputError
        If the dates are out of order or not in the history, or a book cannot be priced on its date.
    """
    if not isinstance(book, Book | BookHistory) or not isinstance(market, Market):
        pricer_for(book, market)  # raises the error that says which types are expected
    if earlier_book is not None:
        if not isinstance(earlier_book, Book) or not isinstance(book, Book):
            raise InputError(
                "earlier_book and book must each be from risk.read_book. A history needs only start."
            )
        start = earlier_book.as_of if start is None else start
    opened, closing = period(market, start, end)
    if benchmark is not None or units != "money":
        books = book if earlier_book is None else _as_history(book, earlier_book, market, start, end)[0]
        return explain_relative(
            partial(explain_pnl, market=market, start=start, end=end), books, market, benchmark, units
        )
    if isinstance(book, Book) and earlier_book is None:
        first, last = market.snapshot(opened), closing.snapshot()
        opening = held_since(book, market, first, on_common_tenors(first, last))
        step, _ = held_step(opening, on_common_tenors(last, first), market)
        result = _result(step, opened, closing, pricer_for(book, market), step.move, [])
        return replace(result, provenance=result.provenance.noting([held_note(book, opened)]))

    book, since, until = _as_history(book, earlier_book, market, start, end)
    dates, steps, notes = [*book_dates(book, closing.dates, since), until], [], []
    opening = close_on(book, market, since)
    for stamp, found in zip(dates, steps_through(book, market, opening, dates), strict=True):
        if not isinstance(found, InputError):
            steps.append(found[2])
        elif stamp == until:
            raise found
        else:
            notes.append(f"{SKIPPED}\t{stamp.date()}")
        if len(steps) > 1:
            steps = [_chained(*steps)]
    move = steps[0].move
    if len(dates) > 1:
        ends = market.snapshot(opened), closing.snapshot()
        move = pd.Series(observed_move(ends[1], *ends, list(move.index)), move.index)
    pricer = pricer_for(book_on(book, until), closing.at(closing.as_of))
    return _result(steps[0], opened, closing, pricer, move, [*opening.notes, *notes])


def _as_history(
    book: Book | BookHistory,
    earlier_book: Book | None,
    market: Market,
    start: date | str | None,
    end: date | str | None,
) -> tuple[BookHistory, pd.Timestamp, pd.Timestamp]:
    """The books, and the dates of the first and the last that are wanted."""
    opened, closing = period(market, start, end)
    # A book may be dated on a holiday, whose market is the day before's.
    since, until = to_timestamp(start or opened, "start"), to_timestamp(end or closing.as_of, "end")
    if isinstance(book, Book) and earlier_book is not None:
        if book.as_of and book.as_of > until.date() and market.at(book.as_of).as_of == closing.as_of:
            until = pd.Timestamp(book.as_of)
        book = BookHistory({since: earlier_book, until: book})
    assert isinstance(book, BookHistory)
    return book, since, until


def _chained(earlier: Step, later: Step) -> Step:
    """Two consecutive steps as one."""
    first, second = earlier.table, later.table
    ids = first.index.union(second.index, sort=False)
    columns = in_order({*first.columns, *second.columns})
    first, second = (table.reindex(ids, columns=columns, fill_value=0.0) for table in (first, second))
    both = (first + second).assign(**{OPENING: first[OPENING], CLOSING: second[CLOSING]})
    trades = [each for each in (earlier.trades, later.trades) if each is not None and len(each)]
    return Step(
        ids,
        {line: both[line].to_numpy() for line in columns},
        earlier.hypothetical + later.hypothetical,
        earlier.move.combine_first(later.move),
        list(dict.fromkeys([*earlier.notes, *later.notes])),
        pd.concat(trades, ignore_index=True) if trades else later.trades,
        [*earlier.departed, *later.departed],
    )


def _result(
    step: Step, opened: pd.Timestamp, closing: Market, pricer: BookPricer, move: pd.Series, notes: list[str]
) -> PnLExplain:
    departed = pd.concat(step.departed) if step.departed else pd.DataFrame()
    return PnLExplain(
        opened.date(),
        closing.as_of,
        step.trades is not None,
        step.table,
        step.hypothetical,
        pd.DataFrame(columns=[*TRADE_COLUMNS, "pnl"]) if step.trades is None else step.trades,
        move.fillna(0.0).rename("move"),
        pricer,
        departed[~departed.index.duplicated(keep="last")],
        replace(pricer.provenance, as_of=closing.as_of).noting(gathered([*step.notes, *notes])),
    )
