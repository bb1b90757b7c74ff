"""The books by date: what is held, and the ways to add to them."""

from collections.abc import Iterable
from datetime import date
from typing import Any

import pandas as pd
import streamlit as st

from risk.core.errors import listing
from risk.pricing import Book, BookHistory
from risk.workbench import controls, data_loads, show, uploads
from risk.workbench.dataset import Loaded
from risk.workbench.visit import current

_LAYOUTS = {"books": "Holdings", "trades": "A blotter"}
_UNDATED = "it takes the date that the market had when it was loaded, and stays only if no book is earlier"
_HINTS = {
    "books": "A file for each date, with the date in its name or inside, or one file with a date column.",
    "trades": "A row for each trade, with its trade date and any dealt price.",
}


def view() -> None:
    """The dates that have a book, and a place to add more."""
    with st.container(border=True), show.errors_in_place():
        st.subheader("Books by date", anchor=False)
        _list_books()
    with st.container(border=True), show.errors_in_place():
        st.subheader("Add dates", anchor=False)
        _add()


def note_date_of_edits() -> None:
    """If the books are a history, say which date's book an edit changes."""
    visit = current()
    if isinstance(books := visit.data.books, BookHistory) and (book := visit.book_to_change) is not None:
        has_later = books.dates[-1] > pd.Timestamp(book.as_of)
        later = " The books of later dates stay as they are." if has_later else ""
        st.caption(f"Changes are saved as the book of {book.as_of}.{later}")


def _list_books() -> None:
    visit = current()
    books = visit.data.assets
    if isinstance(books, BookHistory):
        st.caption("Every page takes the latest book on or before the date in the sidebar.")
        trades = pd.to_datetime(books.trades()["date"]).value_counts().reindex(books.dates, fill_value=0)
        stored = visit.workspace.contents().reindex(books.dates.strftime("book@%Y-%m-%d"))
        table = stored[["holds", "source"]].set_axis(books.dates).assign(trades=trades)
        show.table("Books", table.loc[:, table.ne("").any()].iloc[::-1], rows=8)
    else:
        st.caption("There is no history yet. With one, P&L is the actual one, with trades and marks.")
    with controls.row():
        if books is not None and visit.loaded_market is not None:
            day = visit.loaded_market.as_of
            is_kept = isinstance(books, BookHistory) and pd.Timestamp(day) in books.dates
            if st.button(f"Save the book as that of {day}", icon=":material/save:", disabled=is_kept):
                visit.change_book(visit.without_liabilities(visit.book), "Saved the book", day)
                show.rerun_with_message(f"The book of {day} is saved.")
        if isinstance(books, BookHistory):
            dates = list(books.dates.strftime("%Y-%m-%d")[::-1])
            chosen = st.selectbox("Book to remove", dates, None, placeholder="A date", width=170)
            if st.button("Remove it", disabled=chosen is None):
                visit.change(
                    f"Removed the book of {chosen}", lambda workspace: workspace.remove("book", chosen)
                )
                show.rerun_with_message(f"The book of {chosen} is removed.")


def _add() -> None:
    visit = current()
    assets = None if visit.data.sample else visit.data.assets
    own = assets.latest if isinstance(assets, BookHistory) else assets
    with controls.row():
        layout = controls.switch("These files are", _LAYOUTS)
        on_top = (
            layout == "trades"
            and own is not None
            and controls.toggle("Dealt on top of the latest book", True)
        )
    files = controls.files("Dated files", several=True, help="CSV, TSV, Excel or Parquet.")
    if not files:
        st.caption(_HINTS[layout])
        return

    def read(options: dict[str, Any]) -> Loaded:
        if layout == "trades":
            return Loaded.of_blotters(files, own if on_top else None, options)
        return Loaded.of_files("book", files, options)

    if (loaded := uploads.read("book", files, read, layout, own if on_top else None)) is None:
        return
    if isinstance(loaded.value, BookHistory) and loaded.value.recorded and layout == "books":
        st.info("These are trades. Choose **A blotter** above.", icon=":material/swap_horiz:")
        return
    day = _date_of(loaded.value) if isinstance(loaded.value, Book) else None
    data_loads.list_effects(_effects([day] if day else loaded.value.dates.date))
    if st.button("Add to the history", type="primary"):
        visit.add_books(loaded, f"Added to the history: {loaded.value.source}", day)
        show.rerun_with_message("The books are added. Undo takes that back.")
    uploads.preview(loaded.value)


def _effects(days: Iterable[date]) -> list[data_loads.Effect]:
    """What books of these dates would do to those in use."""
    data = current().data
    books = None if data.sample else data.assets
    found = data_loads.leaving_sample() if data.sample else []
    held = set(books.dates.date) if isinstance(books, BookHistory) else {books and books.as_of}
    if isinstance(books, Book) and not books.as_of:
        found.append(data_loads.Effect("Replace", "The book with no date", _UNDATED))
    for action, is_held in (("Replace", True), ("Add", False)):
        if dates := [str(day) for day in days if (day in held) == is_held]:
            found.append(data_loads.Effect(action, "Books", listing(dates, 4)))
    return found


def _date_of(book: Book) -> date | None:
    """The date of one book: its own, or else the one that the visitor gives."""
    if book.as_of:
        return book.as_of
    market = current().loaded_market
    return st.date_input(
        "Held at the close of",
        market.as_of if market else "today",
        date(1900, 1, 1),
        format="YYYY-MM-DD",
        width=170,
    )
