"""Lays a table out for reading: headings, totals, decimal places, widths and colour."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import streamlit as st

from risk.core import theme
from risk.core.result import format_figure
from risk.core.totals import column_totals, shares_of_total
from risk.workbench.wording import cells_in_words, heading

Columns = bool | Collection[str]
"""Some columns by name, or with True every column of numbers."""

TOTAL, OPEN, OPEN_PIXELS = "Total", "open_row", 40
_SHARE = "share_of_total"
_PLACES = {
    **dict.fromkeys(["clean_price", "price", "accrued", "coupon", "yield", "ytm", "ytw", "p_value"], 3),
    **dict.fromkeys(["duration", "effective_duration", "spread_duration", "average_life", "z_score"], 2),
    **dict.fromkeys(["convexity", "effective_convexity", "spread", "vol", "cpr", "life_cpr"], 1),
    **dict.fromkeys(["positions", "large"], 0),
}
_AMOUNTS = {
    "value",
    "notional",
    "exposure",
    "pnl",
    "dv01",
    "cs01",
    "dts",
    "vega",
    "var",
    "es",
    "carry",
    "roll",
}
_STATUSES = {
    **dict.fromkeys(["ok", "green", "pass", "passed"], "ok"),
    **dict.fromkeys(["warning", "amber", "yellow"], "warning"),
    **dict.fromkeys(["breach", "red", "fail", "failed", "reject", "outlier"], "breach"),
}
_STATUS_COLUMNS = ("status", "zone", "verdict")
_LETTER, _PADDING, _NARROWEST, _WIDEST = 6.5, 20, 60, 620  # pixels
_WIDEST_AMONG_MANY, _MANY_COLUMNS, _MANY_ROWS = 220, 8, 50
_RISE, _FALL = (f"background-color: rgba({rgb}, 0.13);" for rgb in ("230, 159, 0", "0, 114, 178"))
_MOST_STYLED = 3000  # cells: pandas styles each in Python, so a longer table has signs but no colour


@dataclass(frozen=True)
class TableStyle:
    """How to show a table. The fields are the keywords of `show.table`."""

    percent: Collection[str] = ()
    places: int | Mapping[str, int] | None = None
    rows: int = 14
    total: Columns | Mapping[str, float] = False
    share: str | None = None
    signed: Columns = False
    changes: Collection[str] = ()
    headings: Mapping[str, str] | None = None
    wide: bool = False
    can_open: bool = False


class Grid(NamedTuple):
    """A table ready to show, its columns' settings, and its width in pixels.

    `labels` are the rows' original labels, with None for the total.
    """

    data: Any
    columns: dict[str, Any]
    width: int
    labels: list[Any]


def for_reading(frame: pd.DataFrame, labelled: bool, style: TableStyle) -> Grid:
    """Lay a table out. Its index is shown if it is `labelled`."""
    shown = frame.set_axis([_joined(name) for name in frame.columns], axis=1)
    shown.attrs = {}
    numeric = [name for name, values in shown.items() if values.dtype.kind in "fiu"]
    counts = [name for name in numeric if shown[name].dtype.kind in "iu" and name not in style.percent]
    for name in shown.columns.difference(numeric):
        shown[name] = cells_in_words(_texts(shown[name]))
    dated = isinstance(frame.index, pd.DatetimeIndex)
    shown.index = _row_labels(frame.index)
    labels, titles = frame.index.tolist(), dict(style.headings or {})

    stated = style.total if isinstance(style.total, Mapping) else {}
    added = [name for name in _chosen(style.total, numeric) if name not in stated]
    percent = [*style.percent, _SHARE]
    if style.share in numeric and (shares := shares_of_total(shown[style.share])).notna().any():
        shown.insert(list(shown.columns).index(str(style.share)) + 1, _SHARE, shares)
        numeric.append(_SHARE)
        titles[_SHARE] = "Share (%)"
    total_row = None
    if style.total and len(shown) > 1:
        totals = {**column_totals(shown, [*added, _SHARE]), **stated}
        # In a table that scrolls, a total at the foot would be out of sight.
        total_row = 0 if len(shown) >= style.rows else len(shown)
        shown = _with_row(shown, totals, total_row, labelled)
        labels.insert(total_row, None)

    columns: dict[str, Any] = {}
    width = 0
    if labelled:
        label = heading(frame.index.name or ("date" if dated else " "))
        width = min(_text_pixels(label, shown.index.to_series(), shown.shape[1]), _WIDEST // 2)
        columns["_index"] = st.column_config.TextColumn(label, width=width)
    amounts = [name for name in numeric if name in (*_AMOUNTS, *added) and name not in percent]
    amount_places = _places(shown[amounts].stack()) if amounts else 0
    signed = [name for name in numeric if name in _chosen(style.signed, numeric) or name == "pnl"]
    for name, values in shown.items():
        label = titles.get(name) or heading(name)
        if name in percent and not re.search("%|percent", label):
            label += " (%)"
        if name in numeric:
            values = values.mask(values.abs() == np.inf)  # such as the half-life of what never reverts
            values = values * 100 if name in percent else values
            usual = amount_places if name in amounts else _PLACES.get(name, _places(values))
            digits = _digits(name, usual, style.places, is_count=name in counts)
            shown[name] = values.mask(values.abs() < 0.5 * 10.0**-digits, 0)  # or it would show as -0
            sign = "+" if name in (*signed, *style.changes) else ""
            pixels = _pixels(label, len(f"-{values.abs().astype(float).max():,.{digits}f}"))
            columns[name] = st.column_config.NumberColumn(
                label, format=f"%{sign},.{digits}f", width=pixels, alignment="right"
            )
        else:
            pixels = _text_pixels(label, values, shown.shape[1])
            columns[name] = st.column_config.TextColumn(label, width=pixels)
        width += pixels
    if style.can_open:
        shown.insert(0, OPEN, [None if label is None else ":material/chevron_right:" for label in labels])
        width += OPEN_PIXELS
    return Grid(
        _coloured(shown, signed, [name for name in numeric if name in style.changes], total_row),
        columns,
        width,
        labels,
    )


def _digits(name: str, usual: int, places: int | Mapping[str, int] | None, is_count: bool) -> int:
    """A column's decimal places. Those that a page gives for a whole table do not apply to counts."""
    if isinstance(places, Mapping) and name in places:
        return places[name]
    if name == _SHARE:
        return 1
    if is_count:
        return 0
    return places if isinstance(places, int) else usual


def _chosen(columns: Columns, numeric: list[str]) -> list[str]:
    return [name for name in numeric if columns is True or name in (columns or ())]


def _with_row(table: pd.DataFrame, totals: Mapping[str, float], place: int, labelled: bool) -> pd.DataFrame:
    """Insert the row of totals at `place`. If the index is hidden, the first text column labels it."""
    texts = [name for name, values in table.items() if values.dtype == "str"]
    words = dict.fromkeys(texts, "") | ({} if labelled else dict.fromkeys(texts[:1], TOTAL))
    row = pd.DataFrame([{**totals, **words}], [TOTAL]).reindex(columns=table.columns)
    return pd.concat([table.iloc[:place], row, table.iloc[place:]])


def _coloured(table: pd.DataFrame, signed: list[str], changes: list[str], total_row: int | None) -> Any:
    """Gains, losses and statuses in their colours, rises and falls tinted, and the total in bold."""
    statuses = [name for name in table if name.lower() in _STATUS_COLUMNS and table[name].dtype == "str"]
    if not (signed or changes or statuses or total_row is not None) or table.size > _MOST_STYLED:
        return table
    if table.index.has_duplicates:  # a Styler refuses them, and a group may well be called Total
        repeats = pd.Series(0, table.index).groupby(level=0).cumcount()
        table = table.set_axis([label + " " * count for label, count in repeats.items()])
    colours = {tone: f"color: {colour};" for tone, colour in theme.TEXT.items()}
    styles = pd.DataFrame("", table.index, table.columns)
    for name in signed:
        values = table[name].to_numpy(float, na_value=np.nan)
        styles[name] = np.select([values > 0, values < 0], [colours["gain"], colours["loss"]], "")
    for name in changes:
        values = table[name].to_numpy(float, na_value=np.nan)
        styles[name] = np.select([values > 0, values < 0], [_RISE, _FALL], "")
    for name in statuses:
        styles[name] = table[name].str.lower().map(_STATUSES).map(colours).fillna("")
    if total_row is not None:
        styles.iloc[[total_row]] += "font-weight: 700; background-color: rgba(128, 128, 128, 0.12);"
    return table.style.apply(lambda _: styles, axis=None).format(na_rep="-")


def _row_labels(index: pd.Index) -> pd.Index:
    if isinstance(index, pd.DatetimeIndex):
        return index.strftime("%Y-%m-%d")
    labels = (index.map(_joined) if index.nlevels > 1 else index).astype("str")
    return pd.Index(cells_in_words(pd.Series(labels)))


def _joined(label: object) -> str:
    return ", ".join(map(str, label)) if isinstance(label, tuple) else str(label)


def _pixels(label: str, longest: float) -> int:
    letters = max(len(label), 0 if pd.isna(longest) else longest)
    return int(np.clip(_PADDING + _LETTER * letters, _NARROWEST, _WIDEST))


def _text_pixels(label: str, texts: pd.Series, columns: int) -> int:
    """A few long names must not push the figures out of sight. A click on a cell shows all of it."""
    pixels = _pixels(label, texts.str.len().quantile(0.9 if len(texts) > _MANY_ROWS else 1))
    return min(pixels, _WIDEST_AMONG_MANY) if columns > _MANY_COLUMNS and len(texts) > _MANY_ROWS else pixels


def _texts(values: pd.Series) -> pd.Series:
    if values.dtype.kind == "M":
        return values.dt.strftime("%Y-%m-%d")
    if values.dtype.kind == "b":
        return values.map({True: "yes", False: "no"}).astype("str")
    return (values.map(format_figure) if values.dtype.name == "object" else values).astype("str")


def _places(values: pd.Series) -> int:
    """The decimal places for a column: none from a thousand up, four below one, and otherwise two."""
    largest = values.abs().max()
    if values.dtype.kind != "f" or pd.isna(largest) or largest >= 1000 or largest < 1e-9:
        return 0
    return 2 if largest >= 1 else 4
