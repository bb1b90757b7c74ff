"""Lays a table out for reading: headings, decimal places and widths."""

from collections.abc import Collection
from typing import Any

import pandas as pd
import streamlit as st

from risk.core.result import format_figure
from risk.workbench.wording import heading

_PLACES = {"clean_price": 3, "price": 3, "p_value": 3}
_LETTER, _PADDING, _WIDEST = 7, 26, 620  # pixels


def for_reading(
    frame: pd.DataFrame, labelled: bool, percent: Collection[str], places: int | None
) -> tuple[pd.DataFrame, dict[str, Any], int]:
    """The table to show, the settings of its columns, and the width in pixels that it needs."""
    shown = frame.set_axis([_joined(name) for name in frame.columns], axis=1)
    shown.attrs = {}
    columns: dict[str, Any] = {}
    width = 0
    if labelled:
        index = frame.index
        dated = isinstance(index, pd.DatetimeIndex)
        shown.index = index.strftime("%Y-%m-%d") if dated else index.map(_joined).astype("str")
        label = heading(index.name or ("date" if dated else " "))
        width = min(_pixels(label, shown.index.str.len().max()), _WIDEST // 2)
        columns["_index"] = st.column_config.TextColumn(label, width=width)
    for name, values in shown.items():
        label = heading(name)
        if values.dtype.kind in "fiu":
            values, label = (values * 100, f"{label} (%)") if name in percent else (values, label)
            digits = _PLACES.get(name, _places(values)) if places is None else places
            shown[name] = values.mask(values.abs() < 0.5 * 10.0**-digits, 0)  # or it would show as -0
            columns[name] = st.column_config.NumberColumn(label, format=f"%,.{digits}f")
            longest = len(f"-{values.abs().astype(float).max():,.{digits}f}")
        else:
            shown[name] = _texts(values)
            columns[name] = st.column_config.TextColumn(label)
            longest = shown[name].str.len().max()
        width += max(_pixels(label, longest), 100)
    return shown, columns, width


def _joined(label: object) -> str:
    return ", ".join(map(str, label)) if isinstance(label, tuple) else str(label)


def _pixels(label: str, longest: float) -> int:
    return min(_PADDING + _LETTER * max(len(label), 0 if pd.isna(longest) else int(longest)), _WIDEST)


def _texts(values: pd.Series) -> pd.Series:
    if values.dtype.kind == "M":
        return values.dt.strftime("%Y-%m-%d")
    if values.dtype.kind == "b":
        return values.map({True: "yes", False: "no"}).astype("str")
    return (values.map(format_figure) if values.dtype.name == "object" else values).astype("str")


def _places(values: pd.Series) -> int:
    """Decimal places that give a column's largest figure about four digits or more."""
    largest = values.abs().replace(float("inf"), 0).max()
    if values.dtype.kind != "f" or pd.isna(largest) or largest >= 1000 or largest < 1e-9:
        return 0
    return 2 if largest >= 10 else 3 if largest >= 0.1 else 4
