"""How old the data is, in business days, and whether that is too old to pass as today's."""

from collections.abc import Iterable
from datetime import date

import numpy as np
import pandas as pd

from risk.core.errors import listing
from risk.dates.calendars import calendar
from risk.dates.days import to_day
from risk.market.history import CurveHistory
from risk.market.history_kinds import HISTORY_KINDS
from risk.market.market import Market
from risk.market.moves.arithmetic import stopped_feed_rows
from risk.market.moves.spacing import spacing_of
from risk.pricing import Book, book_columns
from risk.report.config import Freshness

_USUAL_AGE = {"daily": 1, "weekly": 7, "monthly": 46, "quarterly": 132, "yearly": 524}
_OLDEST_FILING = 130  # business days: filings are quarterly and come 60 days late, so the latest is newer


def age(day: date, today: date, currencies: Iterable[str], holidays: Iterable[date] = ()) -> int:
    """0 for today's data, 1 for the last business day's, and one more for each business day missed.

    A business day is one on which the markets of all `currencies` are open.

    >>> age(date(2026, 12, 24), date(2026, 12, 28), ["USD"])  # over Christmas and a weekend
    1
    """
    if day >= today:
        return 0
    due = np.setdiff1d(np.arange(to_day(day) + 1, to_day(today)), [to_day(closed) for closed in holidays])
    for currency in set(currencies):
        due = np.intersect1d(due, calendar(currency).between(to_day(day), to_day(today)))
    return 1 + len(due)


def overdue(market: Market, rules: Freshness, today: date) -> list[str]:
    """A sentence for each history that ends too long before `today`."""
    found = []
    for name, curve in market.curves.items():
        what = f"The yield history of {name}" if len(market.curves) > 1 else "The yield history"
        found += _overdue_series(
            f"{what} ({curve.source})", _live_dates(curve), [market.currencies[name]], 0, rules, today
        )
    for name, kind in HISTORY_KINDS.items():
        if (table := getattr(market, name)) is not None and kind.is_series:
            dates, everywhere = table.dropna(how="all").index, list(market.currencies.values())
            found += _overdue_series(
                f"The history of {name}", dates, everywhere, kind.days_late, rules, today
            )
    return found


def overdue_book(book: Book, market: Market, rules: Freshness) -> list[str]:
    """A sentence if the book states a date too long before the market's."""
    days = age(book.as_of or market.as_of, market.as_of, [market.currency], rules.holidays)
    late = f"The positions are those of {book.as_of}, {_days(days)} before the market's date."
    by_default = rules.max_book_age == Freshness().max_book_age
    return [late] if days > (_OLDEST_FILING if book.filing and by_default else rules.max_book_age) else []


def overdue_holdings(book: Book, market: Market, rules: Freshness, today: date) -> list[str]:
    """Sentences on the late series, such as one share's prices, that the book needs.

    `overdue` misses these, since their table as a whole is current.
    """
    found = []
    currencies = list({*market.currencies.values(), *_names_in(book, "currency")})
    for name, kind in HISTORY_KINDS.items():
        if (table := getattr(market, name)) is not None and kind.named_in:
            names = tuple(_names_in(book, kind.named_in) - {market.currency})
            labels = table.columns.astype("str").str.upper()
            in_pair = labels.str.startswith(names) | labels.str.endswith(names)
            needed = in_pair if name == "fx" else labels.isin(names)
            known = table.loc[:, needed].notna()
            ends = known.iloc[::-1].idxmax()[known.any()]
            for last, group in ends[ends < table.dropna(how="all").index[-1]].groupby(ends):
                what = f"The history of {listing(group.index, 4)}"
                found += _overdue_series(what, table.loc[:last].index, currencies, 0, rules, today)
    return found


def _names_in(book: Book, column: str) -> set[str]:
    """The values of a column and of its second-leg twin, such as currency and other_currency, in capitals."""
    cells = book.positions.filter([name for name in book_columns("text") if name.endswith(column)])
    return {str(label).upper() for _, labels in cells.items() for label in labels.dropna().unique()}


def _live_dates(curve: CurveHistory) -> pd.Index:
    """The history's dates, without any last ones that only repeat the quotes before them."""
    moves = np.diff(curve.yields.to_numpy(), axis=0)
    moved = np.flatnonzero((np.abs(moves) > 0).any(axis=1))
    return curve.dates[: moved[-1] + 2] if stopped_feed_rows(moves)[-1:].any() else curve.dates


def _overdue_series(
    what: str, dates: pd.Index, currencies: list[str], lag: int, rules: Freshness, today: date
) -> list[str]:
    allowed = (_USUAL_AGE[spacing_of(dates)] if rules.max_age is None else rules.max_age) + lag
    last = pd.Timestamp(dates[-1]).date()
    days = age(last, today, currencies, rules.holidays)
    return [f"{what} ends on {last}, {_days(days)} before {today}."] if days > allowed else []


def _days(count: int) -> str:
    return "1 business day" if count == 1 else f"{count:,} business days"
