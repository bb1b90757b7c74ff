"""Changes to the book: a grid of positions, and trades added from other pages."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from risk.pricing import Book, pricer_for
from risk.pricing import columns as c
from risk.workbench import show
from risk.workbench.dataset import dates_as_text
from risk.workbench.visit import current

USUAL_COLUMNS = ("id", "type", "notional", "maturity", "coupon", "side", "ticker", "quantity")
_HELP = {
    "notional": "Face amount. Negative is short.",
    "maturity": "A date such as 2036-11-15, or a tenor such as 10Y.",
    "coupon": "In percent; also a swap's fixed rate or an option's strike. Blank with a tenor means at par.",
    "side": "Of a swap or swaption: pay or receive fixed.",
    "quantity": "Shares or futures contracts.",
    "price": "Clean, per 100.",
    "spread": "In bp.",
    "vol": "Normal volatility in bp.",
}


def edit_positions(positions: pd.DataFrame, key: str, more: Sequence[str] = ()) -> pd.DataFrame:
    """The rows as the visitor has left them, without blank rows and columns. `more` are further columns."""
    frame = dates_as_text(positions).reindex(
        columns=list(dict.fromkeys([*USUAL_COLUMNS[:5], *positions, *USUAL_COLUMNS, *more]))
    )
    config = {}
    for name, values in frame.items():
        if name in c.NUMBER_COLUMNS:
            frame[name] = values.astype(float)
            config[name] = st.column_config.NumberColumn(format="localized", help=_HELP.get(name))
        else:
            frame[name] = values.astype("str")
            config[name] = st.column_config.TextColumn(help=_HELP.get(name))
    config["type"] = st.column_config.SelectboxColumn(options=c.TYPES, default="bond", required=True)
    changed = st.data_editor(
        frame, key=key, column_config=config, num_rows="dynamic", hide_index=True, placeholder=""
    )
    changed = changed.replace("", None)
    filled = changed.drop(columns="type").notna().any(axis=1)
    return changed[filled].dropna(axis=1, how="all").reset_index(drop=True)


def hold(book: Book, news: str) -> None:
    """Make this the visitor's book, unless the market cannot price it."""
    visit = current()
    if visit.data.market is not None:
        _ = pricer_for(book, visit.market).values
    visit.change_book(book)
    show.done(news)


def add_to_book(label: str, trades: Book) -> None:
    """A button that adds trades to the book."""
    if st.button(label, type="primary", icon=":material/add:"):
        held = current().data.book
        count = f"{len(trades):,} position{'s' * (len(trades) != 1)}"
        hold(trades if held is None else held + trades, f"Added {count} to the book.")
