"""Changes to the book: a grid of positions, and trades added from other pages."""

import hashlib
from collections.abc import Sequence

import pandas as pd
import streamlit as st

from risk.core.arrays import Mask
from risk.core.errors import InputError
from risk.ingest.typed_rows import as_text, read_typed_rows
from risk.pricing import Book, book_columns, book_types, pricer_for
from risk.workbench import controls, editable_grid, persistence, show
from risk.workbench.calls import page_run, run
from risk.workbench.dataset import edited
from risk.workbench.visit import current
from risk.workbench.wording import escaped, heading

USUAL_COLUMNS = ("id", "type", "notional", "maturity", "coupon", "side", "ticker", "quantity")
_ADDED, _MOST_REMEMBERED = "added trades", 20


def _typed_grid(
    name: str, shown: pd.DataFrame, more: Sequence[str], pending: str | None = None
) -> pd.DataFrame:
    """Show positions in an editable grid, and return the rows that are not blank. `more` are further columns.

    Every cell is text, because the grid's own number and choice columns drop or alter what they cannot read.
    """
    names = list(dict.fromkeys([*USUAL_COLUMNS[:5], *shown, *USUAL_COLUMNS, *more]))
    config = {
        name: st.column_config.TextColumn(
            help=column.help or None, alignment="right" if column.kind == "number" else None
        )
        for name, column in book_columns().items()
    }
    config["type"] = st.column_config.TextColumn(help=f"One of: {', '.join(book_types())}.", default="bond")
    rows = editable_grid.grid(
        name, shown.reindex(columns=names).astype("str"), pending=pending, column_config=config
    )
    rows = rows.replace(r"^\s*$", None, regex=True)
    return rows[rows.drop(columns="type").notna().any(axis=1)]


def edit_book() -> pd.DataFrame:
    """The book in a grid. Gives its rows as text, for `apply`."""
    held = current().book_to_change
    _, shown = current().cached(("as text", id(held)), lambda: (held, as_text(_rows_of(held))))
    others = {name: name for name in ("desk", *book_columns()) if name not in (*shown, *USUAL_COLUMNS)}
    return _typed_grid("book", shown, controls.pick_many("More columns", others), "not applied yet")


def _rows_of(book: Book | None) -> pd.DataFrame:
    return pd.DataFrame() if book is None else book.positions.reset_index()


def apply(typed: pd.DataFrame) -> None:
    """Make the rows of `edit_book` the visitor's book, and say what that changed."""
    held = current().book_to_change
    before = _rows_of(held)
    rows, changed = read_typed_rows(typed, before, "The grid")
    is_held = rows["id"].isin(before.get("id", [])) & ~rows["id"].duplicated()
    counts = {
        "changed": (changed & is_held).sum(),
        "added": (~is_held).sum(),
        "removed": len(before) - is_held.sum(),
    }
    if not any(counts.values()):
        st.info("Nothing has changed, so there is nothing to apply.", icon=":material/info:")
        return
    rows = rows.dropna(axis=1, how="all")
    try:
        book = Book(rows, source="The grid") if held is None else edited(held, rows, source="The grid")
        if held is not None and _count_unpriced(book) > _count_unpriced(held):
            # The book may skip what its file could not price. A row mistyped here must be refused.
            _count_unpriced(
                edited(held, rows[changed], source="The grid", skip_unsupported=False, skipped=None)
            )
        _count_unpriced(book)
    except InputError as error:
        raise InputError(error.cause) from None  # its remedies are options of a file's reader
    words = ", ".join(f"{count:,} {done}" for done, count in counts.items() if count)
    book.source = "the editor" if held is None else held.source
    with editable_grid.applying("book"):
        current().change_book(book, f"Edited the book: {words}")
    show.rerun_with_message(f"Edited the book: {words}.")


def _count_unpriced(book: Book) -> int:
    """Count the positions that get no price. This raises an error unless the book may skip them."""
    if current().data.market is None:
        return len(book.skipped)
    coverage = pricer_for(book, current().market).provenance.coverage
    return coverage.left_out if coverage else 0


def edit_trade(example: pd.DataFrame, more: Sequence[str]) -> Book | None:
    """A grid of trades that starts from an example. Gives them as a book, or None if there are none."""
    typed = _typed_grid("trade", as_text(example), more)
    if typed.empty:
        return None
    rows = read_typed_rows(typed, pd.DataFrame(), "The trade")[0].dropna(axis=1, how="all")
    try:
        trade = run("trade", Book, rows, source="The trade")
        _count_unpriced(trade)
    except InputError as error:
        raise InputError(error.cause) from None
    return trade


def _fingerprint(trades: Book) -> str:
    return hashlib.sha256(trades.positions.to_csv().encode()).hexdigest()


def is_added(trades: Book) -> bool:
    """Whether `add_to_book` has added exactly these trades, and the book still holds them."""
    held, ids = current().book_to_change, current().drafts.get(_ADDED, {}).get(_fingerprint(trades))
    return bool(held is not None and ids and pd.Index(ids).isin(held.positions.index).all())


def add_to_book(label: str, trades: Book) -> None:
    """A button that adds trades to the book once, beside a box for their desk."""
    visit = current()
    held = visit.book_to_change
    with controls.row():
        if is_added(trades):
            st.markdown(":green-badge[:material/check: Added to the book]", width="content")
            if st.button("Add the same again", type="tertiary"):
                _remember(trades, [])
                st.rerun()
            return
        tags = _ask_owner_tags(held)
        if not pressed_once(label):
            return
    tagged = _tagged(trades, tags)
    book = tagged if held is None else held + tagged
    _count_unpriced(book)
    _remember(trades, list(book.positions.index[-len(trades) :]))
    words = "Added 1 position" if len(trades) == 1 else f"Added {len(trades):,} positions"
    visit.change_book(book, f"{words} to the book")
    show.rerun_with_message(f"{words} to the book.")


def rebalance(label: str, book: Book, words: str) -> None:
    """A button that makes a rebalanced book the visitor's, beside a box for the desk of its new holdings."""
    with controls.row():
        tags = _ask_owner_tags(current().book_to_change)
        if not pressed_once(label):
            return
    book = _tagged(book, tags, ~book.positions.index.isin(current().book.positions.index))
    _count_unpriced(book)
    current().change_book(current().without_liabilities(book), words)
    show.rerun_with_message(f"{words}.")


def pressed_once(label: str, icon: str = "add", disabled: bool = False) -> bool:
    """A button whose key changes with each saved change, so that a double click acts only once."""
    visit = current()
    state = visit.saving.revision, len(visit.saving.unsaved)
    return st.button(
        label, controls.key(label, *state), type="primary", icon=f":material/{icon}:", disabled=disabled
    )


def _ask_owner_tags(held: Book | None) -> dict[str, str]:
    """Ask which desk or portfolio the trades belong to: one of the book's, or a new one."""
    chosen = {}
    for tag in (held.owner_tags[:3] if held is not None else []) or ["desk"]:
        known = held.positions.get(tag, pd.Series()) if held is not None else pd.Series()
        names = sorted(known.dropna().astype("str").unique())
        chosen[tag] = st.selectbox(
            escaped(heading(tag)),
            names,
            index=0 if len(names) == 1 else None,
            placeholder="None",
            accept_new_options=True,
            width=170,
            **persistence.control(f"{page_run().page}.goes to.{tag}"),
        )
    return {tag: name.strip() for tag, name in chosen.items() if name and name.strip()}


def _tagged(trades: Book, tags: dict[str, str], new: Mask | bool = True) -> Book:
    """The trades with these tags, on each `new` row that has none of its own."""
    if not tags:
        return trades
    rows = trades.positions
    own = rows.reindex(columns=list(tags)).astype("str")
    filled = {tag: own[tag].mask(own[tag].isna() & new, name) for tag, name in tags.items()}
    return edited(trades, rows.assign(**filled), credit_rules=trades.credit_rules)


def _remember(trades: Book, ids: list[str]) -> None:
    """Record the ids under which trades were added, so that `is_added` knows them after a reload."""
    drafts, own = current().drafts, set(ids)
    others = [pair for pair in drafts.get(_ADDED, {}).items() if own.isdisjoint(pair[1])]
    drafts.put(_ADDED, dict(others[-_MOST_REMEMBERED:]) | {_fingerprint(trades): ids})
