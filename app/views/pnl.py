"""The P&L page: the bridge between two closes, trades and payments, and P&L by day."""

from typing import Any

import pandas as pd
import streamlit as st

import risk
from risk.exposure import CASH_LINES, LINE_TITLES, PNL_LINES
from risk.workbench import controls, periods, relative, show
from risk.workbench.calls import run
from risk.workbench.visit import current
from risk.workbench.wording import amount, escaped

GAINS = [LINE_TITLES.get(line, line) for line in (*PNL_LINES, "hypothetical", "actual")]
# Opening and closing values do not add up over time.
THROUGH_TIME: dict[str, Any] = {
    "total": [*GAINS, *(LINE_TITLES.get(line, line) for line in CASH_LINES)],
    "signed": GAINS,
}

visit = current()
show.title(
    "P&L",
    "From the opening value to the closing value. "
    "P&L is the change in value plus the cash that the book paid out, less the cash put into it.",
)
market, book, books = visit.market, visit.book, visit.books
currency = market.currency
if not isinstance(books, risk.BookHistory):
    st.caption("There is one book, so it is taken as held throughout. Add books by date on Data, History.")


def nonzero_lines(table: pd.DataFrame) -> pd.DataFrame:
    """The table without the lines of P&L that are under a cent in every row."""
    return table.loc[:, (table.abs() >= 0.005).any()].rename(columns=LINE_TITLES)


def value_elsewhere(closing_value: float) -> None:
    """Explain any gap between the closing value and the value that the other pages give."""
    value = run("prices", risk.price, book, market)["value"].sum()
    if abs(value - closing_value) >= 0.5:
        cause = (
            "The book has no date, so they strike its tenors, par coupons and prices afresh, while here it "
            "has aged. To fix them once, save the book under a date on Data, History."
            if book.as_of is None
            else f"They hold the book as it was on {book.as_of}, while here it has aged over the period."
        )
        st.info(
            f"The other pages give a value of {amount(value)}, {amount(value - closing_value, True)} from "
            f"this. {cause}",
            icon=":material/event:",
        )


def bridge() -> None:
    against = relative.options()
    currency, is_own = relative.unit(), against == {"benchmark": None, "units": "money"}
    with controls.row():
        start, end = periods.choose()
        tag = controls.pick("Split by", [*controls.groupings(book), "position"])
    explained = run("explained", risk.explain_pnl, books, market, start, end, **against)
    lines, kind = explained.bridge, "actual" if explained.is_actual else "of the book held"
    show.headlines(
        show.money("Opening value", explained.start_value, str(explained.start)),
        show.money("P&L", explained.pnl, kind, signed=True),
        show.money("Payments and trades", lines.filter(CASH_LINES).sum(), "not P&L", signed=True),
        show.money("Closing value", explained.end_value, str(explained.end)),
    )
    if is_own and not explained.is_actual and explained.end == market.as_of:
        value_elsewhere(explained.end_value)
    left, right = st.columns([0.64, 0.36], gap="medium")
    with left:
        show.chart(explained.plot(), 340)
        show.chart(explained.plot_bridge(), 220)
    with right:
        show.table(f"Bridge ({currency})", lines.rename(LINE_TITLES).rename_axis("line"), places=2, rows=24)
    groups = run("groups", explained.bridge_by, "id" if tag == "position" else tag)
    shown = nonzero_lines(groups)
    show.table(f"Bridge by {tag} ({currency})", shown.iloc[:-1], total=True, share="pnl", signed=GAINS)


def trades_and_payments() -> None:
    with controls.row():
        start, end = periods.choose()
    explained = run("explained", risk.explain_pnl, books, market, start, end)
    span = f"from {explained.start} to {explained.end}"
    if len(explained.trades):
        show.table(f"Trades {span} ({currency})", explained.trades.dropna(axis=1, how="all"), total=["pnl"])
    else:
        st.info(f"No trades {span}.", icon=":material/swap_horiz:")
    cash = run("positions", explained.bridge_by, "id").iloc[:-1].filter(CASH_LINES)
    if (moved := (cash.abs() >= 0.005).any(axis=1)).any():
        st.caption("Each amount is its effect on the book's value, so cash that is received is negative.")
        show.table(f"Payments {span} ({currency})", nonzero_lines(cash[moved]), total=True)
    else:
        st.info(f"No payments {span}.", icon=":material/payments:")


def by_day() -> None:
    with controls.row():
        start, end = periods.choose("month", "Days of", ("month", "year", "other"))
        tag = controls.pick("Also by", {None: "Nothing", **{tag: tag for tag in controls.groupings(book)}})
    daily = run("daily", risk.daily_pnl, books, market, start, end, by=tag)
    show.chart(daily.plot(), 340)
    show.table(
        f"By day ({currency})",
        nonzero_lines(daily.days.select_dtypes("number")).iloc[::-1],
        rows=10,
        **THROUGH_TIME,
    )
    if daily.by_group is not None:
        show.table(
            f"By day and {tag} ({currency})", daily.by_group.iloc[::-1], rows=10, total=True, signed=True
        )


def to_date() -> None:
    daily = run("daily", risk.daily_pnl, books, market, periods.opening("year"))
    st.caption(
        escaped(f"Each day's P&L, added up since the close of {daily.days['since'].iloc[0]:%Y-%m-%d}.")
    )
    with show.beside(daily.plot(), 420, 0.5):
        show.table(f"To date ({currency})", daily.summary(), rows=24)
    show.table(f"By month ({currency})", nonzero_lines(daily.by_month), **THROUGH_TIME)


show.tabs(
    {
        "Bridge": bridge,
        "Trades and payments": trades_and_payments,
        "By day": by_day,
        "Month and year to date": to_date,
    }
)
