"""The period of a P&L, which ends on the chosen date unless the visitor gives both ends."""

from collections.abc import Iterable

import pandas as pd
import streamlit as st

from risk.core.errors import InputError
from risk.pricing import BookHistory
from risk.workbench import controls
from risk.workbench.visit import current

_NAMES = {"day": "Day", "week": "Week", "month": "Month to date", "year": "Year to date", "other": "Other"}


def choose(default: str = "day", label: str = "Period", offered: Iterable[str] = _NAMES) -> tuple[str, str]:
    """Ask for a period, and return its opening and closing dates as YYYY-MM-DD."""
    period = controls.switch(label, {name: _NAMES[name] for name in offered}, default)
    if period == "other":
        dates = _dates()
        return controls.day("From", min(5, len(dates) - 1)), controls.day("To", 0)
    start = opening(period)
    if start > str(_last_before(period).date()):
        st.caption(f"From {start}, the first close with a book and a market.", width="content")
    return start, str(current().market.as_of)


def opening(period: str) -> str:
    """The last close before the current day, week, month or year, or else the first close with a book."""
    dates = _dates()
    return str(dates[max(dates.searchsorted(_last_before(period), "right") - 1, 0)].date())


def closes_ago(count: int) -> str:
    """The close `count` dates before the chosen one, or else the first close with a book."""
    return str(_dates()[-count - 1 :][0].date())


def _last_before(period: str) -> pd.Timestamp:
    end = pd.Timestamp(current().market.as_of)
    days = {"day": 1, "week": 7, "month": end.day, "year": end.day_of_year}
    return end - pd.Timedelta(days=days[period])


def _dates() -> pd.DatetimeIndex:
    """The market's dates on which there was a book."""
    visit = current()
    dates, books = visit.market.dates, visit.books
    if isinstance(books, BookHistory):
        # A blotter with no opening book starts from nothing, at the close before its first trade.
        dates = dates[max(dates.searchsorted(books.dates[0]) - int(books.starts_flat), 0) :]
    if len(dates) < 2:
        raise InputError(
            f"There is no date before {visit.market.as_of} with both a book and a market, so there is no P&L "
            "yet. Choose a later date, or add an earlier book."
        )
    return dates
