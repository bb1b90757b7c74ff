"""Puts headlines, charts, tables and refusals on a page."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import pandas as pd
import streamlit as st
from plotly.graph_objects import Figure

from risk.core.errors import InputError
from risk.core.result import format_figure
from risk.tables import write_csv
from risk.workbench import wording
from risk.workbench.calls import drawing
from risk.workbench.visit import Lacking, current

FAULT = "Eigenrisk failed here through a fault of its own. Your data is unchanged, and the server's log has the details."
_ROW_PIXELS, _MOST_ROWS = 31, 14


class Headline(NamedTuple):
    """A figure in a card. `change` is shown beneath with its sign, and `note` in grey."""

    label: str
    value: str
    note: str | None = None
    change: str | None = None


def title(name: str, how_to_read: str) -> None:
    """A page's name, and a line on how to read it."""
    with st.container(gap="xsmall"):
        st.title(name, anchor=False)
        st.caption(how_to_read)


@contextmanager
def problems() -> Iterator[None]:
    """Show what stops the block in its place, and go on with the rest of the page."""
    try:
        yield
    except Lacking as lack:
        st.info(str(lack), icon=":material/add_circle:")
        if drawing().page != "data":
            st.page_link("views/data.py", label="Go to Data", icon=":material/database:")
    except InputError as error:
        refusal(error)
        if error.option == "skip_unsupported" and current().data.book is not None:
            st.button("Go on without them", on_click=_skip, key=drawing().key("skip"))
    except Exception:
        logging.getLogger(__name__).exception("A page failed")
        st.error(FAULT, icon=":material/bug_report:")


def _skip() -> None:
    visit = current()
    visit.load(visit.data.skipping(), visit.as_of)


def refusal(error: InputError) -> None:
    """The library's message, as text."""
    st.error(wording.plain(error), icon=":material/error:")


def done(message: str) -> None:
    """Draw the whole app again after a change of data, and say what happened."""
    st.session_state["news"] = wording.plain(message)
    st.rerun()


def views(parts: Mapping[str, Callable[[], None]]) -> None:
    """A tab for each part. Only the open one is worked out."""
    tabs = st.tabs(list(parts), key=f"{drawing().page}.view", on_change="rerun")
    for tab, part in zip(tabs, parts.values(), strict=True):
        if tab.open:
            with tab, problems():
                part()


def headlines(*cards: Headline) -> None:
    """Figures side by side."""
    for column, card in zip(st.columns(len(cards)), cards, strict=True):
        column.metric(
            wording.plain(card.label),
            wording.plain(card.value).removeprefix("\\"),
            card.change,
            delta_color="off",
            delta_description=card.note and wording.plain(card.note),
            border=True,
            height="stretch",
        )


def money(
    label: str, value: float, note: str | None = None, *, signed: bool = False, was: float | None = None
) -> Headline:
    """A card for an amount in the reporting currency, with its change from what it `was`."""
    change = None if was is None else wording.amount(value - was, signed=True)
    return Headline(f"{label} ({current().market.currency})", wording.amount(value, signed), note, change)


def chart(figure: Figure, height: int | None = None) -> None:
    """A chart as wide as its place, in the page's light or dark theme."""
    figure.update_layout(height=height or figure.layout.height or 400)
    options = {"displaylogo": False, "modeBarButtonsToRemove": ["select2d", "lasso2d"]}
    st.plotly_chart(figure, theme=None, config=options, key=drawing().key("chart"))


def charts(*figures: Figure, height: int | None = None) -> None:
    """Charts side by side."""
    for column, figure in zip(st.columns(len(figures), gap="medium"), figures, strict=True):
        with column:
            chart(figure, height)


def download(label: str, data: Callable[[], str | bytes], name: str, **look: Any) -> None:
    """A button that makes a file only when it is pressed."""
    look = {"icon": ":material/download:", "key": drawing().key("download"), **look}
    st.download_button(label, data, name, on_click="ignore", **look)


def table(
    name: str, data: pd.DataFrame | pd.Series, *, percent: tuple[str, ...] = (), mixed: bool = False
) -> None:
    """A table under its name, rounded for reading, with a download of every digit.

    `percent` columns hold fractions. In a `mixed` table each row has a unit of its own.
    """
    frame = data.to_frame() if isinstance(data, pd.Series) else data
    labelled = frame.index.dtype.kind not in "iu" or frame.index.name is not None
    stem = re.sub(r"[^a-z0-9]+", "_", name.partition(" (")[0].lower().replace("p&l", "pnl")).strip("_")
    simulated = "simulated_" * current().data.simulated
    with st.container(gap="xxsmall"):
        with st.container(
            horizontal=True, horizontal_alignment="distribute", vertical_alignment="center", wrap=False
        ):
            st.markdown(f"**{wording.plain(name)}**")
            download(
                "CSV", lambda: csv_bytes(frame, labelled), f"{simulated}{stem[:60]}.csv", type="tertiary"
            )
        shown, columns = _for_reading(frame, labelled, percent, mixed)
        rows = min(max(len(shown), 1), _MOST_ROWS) + 1
        st.dataframe(
            shown,
            column_config=columns,
            hide_index=not labelled,
            row_height=_ROW_PIXELS,
            height=rows * _ROW_PIXELS + 4,
            placeholder="-",
        )


def csv_bytes(frame: pd.DataFrame, index: bool = False) -> bytes:
    """A table as a CSV file that is safe to open in a spreadsheet."""
    text = write_csv(frame, index=index)
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def _for_reading(
    frame: pd.DataFrame, labelled: bool, percent: tuple[str, ...], mixed: bool
) -> tuple[pd.DataFrame, dict[str, Any]]:
    shown = frame.set_axis(
        [" ".join(map(str, c)) if isinstance(c, tuple) else str(c) for c in frame.columns], axis=1
    )
    shown.attrs = {}
    columns: dict[str, Any] = {}
    if labelled:
        index = frame.index
        dated = isinstance(index, pd.DatetimeIndex)
        labels = (
            index.strftime("%Y-%m-%d")
            if dated
            else [" ".join(map(str, i)) if isinstance(i, tuple) else str(i) for i in index]
        )
        shown.index = pd.Index(labels, dtype="str")
        columns["_index"] = st.column_config.TextColumn(
            wording.heading(index.name or ("date" if dated else " "))
        )
    for name, values in shown.items():
        label = wording.heading(name)
        if values.dtype.kind == "M":
            columns[name] = st.column_config.DateColumn(label, format="YYYY-MM-DD")
        elif values.dtype.kind in "fiu" and not mixed:
            values, label = (values * 100, f"{label} (%)") if name in percent else (values, label)
            places = _places(values)
            shown[name] = values.mask(values.abs() < 0.5 * 10.0**-places, 0)  # or it would show as -0
            columns[name] = st.column_config.NumberColumn(label, format=f"%,.{places}f")
        else:
            if mixed or values.dtype == object:
                shown[name] = values.map(format_figure).astype("str")
            columns[name] = st.column_config.Column(label, alignment="right" if mixed else None)
    return shown, columns


def _places(values: pd.Series) -> int:
    """Decimal places that give a column's largest figure four digits or more."""
    largest = values.abs().max()
    if values.dtype.kind != "f" or pd.isna(largest) or largest >= 1000 or largest < 1e-9:
        return 0
    return 2 if largest >= 10 else 3 if largest >= 0.1 else 4
