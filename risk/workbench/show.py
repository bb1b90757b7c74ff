"""Puts cards, charts, tables and errors on a page."""

import logging
import math
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import pandas as pd
import streamlit as st
from plotly.graph_objects import Figure

from risk.core.charts import least_height, with_values
from risk.core.errors import InputError
from risk.core.provenance import Coverage
from risk.market.labels import chart_in_words
from risk.market.quality.questions import DoubtfulQuotes
from risk.tables import write_csv
from risk.workbench import persistence, prompts, table_layout, wording
from risk.workbench.calls import page_run
from risk.workbench.dataset import file_name
from risk.workbench.visit import MissingInput, current

FAULT = (
    "Eigenrisk failed here through a fault of its own. "
    "Your data is unchanged, and the server's log has the details."
)
_VALUES_ON_A_PHONE = 9
_TALLEST = 1000  # pixels of a chart
_ROW_PIXELS, _HEADER_PIXELS = 30, 37
_CARD_PIXELS, _SCROLL_PIXELS = 148, 14
_DELTA_COLOURS: dict[str | None, Any] = {"good": "normal", "bad": "inverse", None: "off"}
STATUS_ICONS = {
    "ok": ":material/check_circle:",
    "warning": ":material/warning:",
    "breach": ":material/error:",
}
_SIMULATED, _SMALL_PRINT = " (simulated data)", "font-size:12px;font-weight:400"


class Headline(NamedTuple):
    """A figure in a card. `change` is shown beneath with its sign, and `note` in grey.

    `tone` colours the figure: a "gain" or a "loss", which has its sign, or "ok", "warning" or "breach", which
    has an icon. `rise` says whether a positive change is "good" or "bad".
    """

    label: str
    value: str
    note: str | None = None
    change: str | None = None
    tone: str | None = None
    rise: str | None = None


def title(name: str, how_to_read: str) -> None:
    """A page's name, and a line on how to read it."""
    with st.container(horizontal=True, vertical_alignment="center", key="title"):
        st.title(name, anchor=False, width="content")
        st.caption(how_to_read, width="stretch")


@contextmanager
def errors_in_place() -> Iterator[None]:
    """Show any error that stops the block where the block is, and go on with the rest of the page."""
    try:
        yield
    except MissingInput as missing:
        st.info(str(missing), icon=":material/add_circle:")
        if missing.links_to_data:
            prompts.link_to_data("Go to Data")
    except DoubtfulQuotes as doubt:
        prompts.ask_about_quotes(doubt.questions)
        st.info("These figures wait for your answer about the doubtful quotes.", icon=":material/help:")
    except InputError as error:
        prompts.show_error(error)
    except Exception:
        logging.getLogger(__name__).exception("A page failed")
        st.error(FAULT, icon=":material/bug_report:")


def rerun_with_message(message: str) -> None:
    """Draw the whole app again after a change of data, and say what happened."""
    st.session_state["toast"] = wording.escaped(message)
    st.rerun()


def tabs(parts: Mapping[str, Callable[[], None]]) -> None:
    """A tab for each part. Only the open tab's function is called."""
    drawn = st.tabs(list(parts), **persistence.tabs(f"{page_run().page}.view", list(parts)))
    for tab, part in zip(drawn, parts.values(), strict=True):
        if tab.open:
            with tab, errors_in_place():
                part()


def headlines(*cards: Headline) -> None:
    """Figures side by side, in as many rows as the screen's width needs."""
    grid = st.grid(len(cards), min_column_width=_CARD_PIXELS, gap="xsmall")
    for card in cards:
        grid.container(key=page_run().key(f"tone-{card.tone}"), height="stretch").metric(
            wording.escaped(card.label),
            wording.escaped(card.value).removeprefix("\\"),
            card.change,
            delta_color=_DELTA_COLOURS[card.rise],
            delta_description=card.note and wording.escaped(card.note),
            icon=STATUS_ICONS.get(card.tone or ""),
            border=True,
            height="stretch",
        )


def tone_of(figure: str) -> str | None:
    """Whether a figure that is written with its sign is a gain or a loss."""
    return {"+": "gain", "-": "loss"}.get(figure[:1]) if figure.strip("+-0.% bp") else None


def money(
    label: str,
    value: float,
    note: str | None = None,
    *,
    signed: bool = False,
    was: float | None = None,
    rise: str | None = None,
) -> Headline:
    """A card for an amount in the page's unit, with its change from what it `was`.

    A `signed` amount is a gain or a loss. `rise` is as for `Headline`.
    """
    change = None if was is None else wording.amount(value - was, signed=True)
    unit, figure = page_run().unit or current().market.currency, wording.amount(value, signed)
    tone = tone_of(figure) if signed else None
    return Headline(f"{label} ({unit.removesuffix(' of net assets')})", figure, note, change, tone, rise)


def number(value: float, form: str) -> str:
    """A figure for a card in a `form` such as "{:.2f}%", or a dash if there is none."""
    return form.format(value) if math.isfinite(value) else "-"


def priced(coverage: Coverage) -> Headline:
    """A card for the share of the book's gross value that is in the figures."""
    shares, count = coverage.shares, coverage.left_out
    share = min(1 - shares["not_priced"], 0.999 if count else 1)  # so that rounding never makes it whole
    notes = [f"{shares['proxy']:.1%} by proxy"] * bool(coverage.proxy) + [f"{count:,} left out"] * bool(count)
    note = ", ".join(notes) or "all exactly"
    return Headline("Share priced", f"{share:.1%}", note, tone="warning" if count else "ok")


def chart(figure: Figure, height: int | None = None) -> None:
    """A chart as wide as its place, in the page's light or dark theme."""
    name = (figure.layout.title.text or "").replace(
        _SIMULATED, f"<span style='{_SMALL_PRINT}'>{_SIMULATED}</span>"
    )
    with_values(chart_in_words(figure)).update_layout(
        height=max(height or figure.layout.height or 400, min(least_height(figure), _TALLEST)),
        font={"family": '"Source Sans", sans-serif', "size": 13},
        title={"text": name, "xref": "container", "x": 0, "y": 1, "pad": {"t": 14}, "font": {"weight": 600}},
        hoverlabel={"bgcolor": "white", "font": {"color": "#222"}},
        legend={"font": {"size": 12}, "xref": "container", "x": 0},
        margin={"t": 44, "b": 30},
    )
    figure.for_each_xaxis(_small_axis_title).for_each_yaxis(_small_axis_title)
    options = {"displaylogo": False, "modeBarButtonsToRemove": ["select2d", "lasso2d"]}
    upright = [
        bar for bar in figure.data if bar.type == "bar" and bar.orientation != "h" and bar.text is not None
    ]
    kind = "crowded" if sum(len(bar.text) for bar in upright) > _VALUES_ON_A_PHONE else "chart"
    st.plotly_chart(figure, theme=None, config=options, key=page_run().key(kind))


def _small_axis_title(axis: Any) -> None:
    axis.update(title={"font": {"size": 13}, "standoff": 8}, ticklabelstandoff=4)


def charts(*figures: Figure, height: int | None = None, shares: list[int] | None = None) -> None:
    """Charts side by side, in equal `shares` of the width by default."""
    for column, figure in zip(st.columns(shares or len(figures), gap="medium"), figures, strict=True):
        with column:
            chart(figure, height)


def download(label: str, data: Callable[[], str | bytes], name: str, **style: Any) -> None:
    """A button that makes a file only when it is pressed."""
    style = {"icon": ":material/download:", "key": page_run().key("download"), **style}
    st.download_button(label, data, name, on_click="ignore", **style)


def table(
    name: str,
    data: pd.DataFrame | pd.Series,
    *,
    on_open: Callable[[Any], object] | None = None,
    control: Callable[[], object] | None = None,
    **style: Any,
) -> None:
    """A table under its name, rounded for reading, with a download of every digit.

    A column called status, zone or verdict is coloured by its words.

    Parameters
    ----------
    name : str
        With the unit of its amounts.
    data : DataFrame or Series
        An index of row numbers is hidden.
    on_open : callable, optional
        Gives each row a button, which calls this with the row's label.
    control : callable, optional
        Draws a small control beside the name.
    **style
        `percent` columns hold fractions. `places` fixes the decimals, of all columns or by name, and
        `headings` gives columns other headings. It scrolls past so many `rows`, and if `wide` fills its
        place. `total` names the columns that add up, or maps columns to totals that are given, and `share` is
        the one to show as shares of its total. `signed` columns are gains and losses, as `pnl` always is, and
        `changes` are rises and falls. For `total` and `signed`, True means every column of numbers.
    """
    frame = data.to_frame() if isinstance(data, pd.Series) else data
    labelled = frame.index.dtype.kind not in "iu" or frame.index.name is not None
    stem = re.sub(r"[^a-z0-9]+", "_", name.partition(" (")[0].lower().replace("p&l", "pnl")).strip("_")
    file = file_name(f"{stem[:60]}.csv", current().data.simulated)
    layout = table_layout.TableStyle(**style, can_open=on_open is not None)
    key = page_run().key("open")
    grid = table_layout.for_reading(frame, labelled, layout)
    if on_open:

        def open_row() -> None:
            on_open(grid.labels[st.session_state[key]["row"]])

        grid.columns[table_layout.OPEN] = st.column_config.ButtonColumn(
            " ",
            width=table_layout.OPEN_PIXELS,
            type="tertiary",
            key=key,
            on_click=open_row,
        )
    # Headings are set left and figures right, so a stretched column would put them far apart.
    width: Any = "stretch" if layout.wide else max(grid.width + _SCROLL_PIXELS, 7 * len(name) + 90, 340)
    with st.container(gap="xxsmall", width=width, key=None if layout.wide else page_run().key("sized")):
        with st.container(
            horizontal=True, horizontal_alignment="distribute", vertical_alignment="center", wrap=False
        ):
            st.markdown(f"**{wording.escaped(wording.readable(name))}**", width="stretch")
            if control:
                control()
            download("CSV", lambda: csv_bytes(frame, labelled), file, type="tertiary")
        st.dataframe(
            grid.data,
            column_config=grid.columns,
            hide_index=not labelled,
            row_height=_ROW_PIXELS,
            height=min(max(len(grid.labels), 1), layout.rows) * _ROW_PIXELS + _HEADER_PIXELS,
            placeholder="-",
            alt=name,
        )


def csv_bytes(frame: pd.DataFrame, index: bool = False) -> bytes:
    """A table as a CSV file that is safe to open in a spreadsheet."""
    text = write_csv(frame, index=index)
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


@contextmanager
def beside(figure: Figure, height: int | None = None, share: float = 0.6) -> Iterator[None]:
    """A chart that takes a `share` of the width, with the block to its right."""
    left, right = st.columns([share, 1 - share], gap="medium")
    with left:
        chart(figure, height)
    with right:
        yield
