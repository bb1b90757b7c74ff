"""A report's table as its page shows it: in words, with signs, shares, bars and a total."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from risk.core.result import format_figure
from risk.market.labels import as_title, in_words
from risk.report.config import MEASURES
from risk.report.layout import TAG, ReportTable, Style

_GAINS = ("pnl", "actual", "hypothetical", "per_bp", "per_sd", "carry", "roll", "of_net_assets")
_SHOWN_IF_HELD = ("cs01", "vega", "equity_1pc", "fx_1pc")
# Columns of our own labels, and of the user's, which are shown as they were written.
_TITLED = ("factor", "cause", "component", "class", "type", "action", "side")
_AS_WRITTEN = ("id", "name", "group", "issuer", "position", "scope", "series", "source", "curve")
_STATUSES = ("status", "verdict", "severity")
_LONG = {"detail", "meaning", "period", "sha256"}  # columns that need the whole width
_NARROW, _DENSE = 6, 11  # the most columns that fit half the page, and the whole at the usual size


class Span(NamedTuple):
    """A bar's left end, its width and the place of zero, in percent of its track."""

    left: float
    width: float
    zero: float


class Cell(NamedTuple):
    """Its text and its classes, and any bar or status that it is drawn as."""

    text: str
    kind: str = ""
    bar: Span | None = None
    is_status: bool = False


class Row(NamedTuple):
    """Its cells, and "total", "others" or ""."""

    cells: list[Cell]
    kind: str = ""


class TableView(NamedTuple):
    """`kind` has its classes, and `more` counts the rows that only the Excel and JSON files have."""

    title: str
    kind: str
    headings: list[Cell]
    rows: list[Row]
    more: int


def spans(amounts: Iterable[float], *, stepped: bool = False) -> list[Span]:
    """Bars on one scale, from zero. If `stepped`, all but the last start where the one before ended."""
    sizes = np.nan_to_num(np.array(list(amounts), dtype=float))
    starts = np.zeros(len(sizes))
    if stepped:
        starts[1:-1] = np.cumsum(sizes)[:-2]
    ends = starts + sizes
    low, high = ends.min(initial=0), ends.max(initial=0)
    scale = 100 / (high - low or 1)
    return [
        Span(*(round(float(scale * length), 1) for length in (min(start, end) - low, abs(end - start), -low)))
        for start, end in zip(starts, ends, strict=True)
    ]


def tone(text: str, rising: str = "gain") -> str:
    """The CSS class of a signed figure: "gain", "loss" or "". It follows the sign as printed."""
    if not rising or text[:1] not in ("+", "-") or not text[1:]:
        return ""
    return "gain" if text.startswith("+") == (rising == "gain") else "loss"


def views(table: ReportTable) -> list[TableView]:
    """A table for the page, or one for each tag if it is stacked by tag."""
    frame = table.frame if table.on_page is None else table.on_page
    if "tag" not in frame:
        return [_view(table, frame, table.title)]
    return [
        _view(table, rows.drop(columns="tag"), table.title.replace("group", str(tag)), str(tag))
        for tag, rows in frame.groupby("tag", sort=False)
    ]


def _view(table: ReportTable, frame: pd.DataFrame, title: str, tag: str = "") -> TableView:
    names = [name for name in frame if not _is_blank(frame[name].iloc[: table.shown])]
    shown, kinds = _with_totals(table, frame[names])
    labels = shown.iloc[:, 0].tolist() if names else []
    headings, columns = [], []
    for name in names:
        style = table.style(name, frame[name])
        kind = "number" if style else name.partition(":")[0]
        headings.append(Cell(_heading(table, name, tag), kind))
        rising = _rising(table, name)
        role = "type" if name == "group" and tag == "type" else name
        columns.append(
            [
                _figure(value, table.row_formats.get(label, style), "" if label in table.unsigned else rising)
                if style
                else _text(value, role, kind)
                for label, value in zip(labels, shown[name], strict=True)
            ]
        )
        if name in table.share and (shares := _shares(shown[name], frame[name], kinds)):
            headings.append(Cell(shares[0], "number"))
            columns.append(shares[1])
        if name == table.bars:
            headings.append(Cell("", "track"))
            columns.append(_bars(shown[name].where(np.array(kinds) == ""), rising, shown.get("status")))
    rows = [
        Row(list(cells), "total" if label in table.strong else kind)
        for label, kind, *cells in zip(labels, kinds, *columns, strict=True)
    ]
    is_wide = len(columns) > _NARROW or not _LONG.isdisjoint(names)
    kind = "wide dense" if len(columns) > _DENSE else "wide" if is_wide else ""
    return TableView(title, kind, headings, rows, max(len(frame) - table.shown, 0))


def _heading(table: ReportTable, name: str, tag: str) -> str:
    text = tag if name == "group" and tag else table.heading(name)
    return text[:1].upper() + text[1:] if name == "group" or name.startswith(TAG) else text


def _rising(table: ReportTable, name: str) -> str:
    """What a positive amount in a column is: "gain", "loss" or neither."""
    return "loss" if name in table.losses else "gain" if name in (*_GAINS, *table.signed) else ""


def _with_totals(table: ReportTable, frame: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The rows that are shown, then the sum of the others and of all; and the kind of each row."""
    shown, rest = frame.iloc[: table.shown].astype(object), frame.iloc[table.shown :]
    kinds, summed = [""] * len(shown), [name for name in table.total if name in frame]
    if not summed or len(frame) < 2:
        return shown, kinds
    parts = {"others": (f"{len(rest):,} more", rest)} if len(rest) else {}
    parts["total"] = "Total", frame
    sums = [
        dict.fromkeys(frame, "") | {frame.columns[0]: label, **rows[summed].sum(min_count=1)}
        for label, rows in parts.values()
    ]
    return pd.concat([shown, pd.DataFrame(sums, dtype=object)], ignore_index=True), [*kinds, *parts]


def _shares(shown: pd.Series, whole: pd.Series, kinds: list[str]) -> tuple[str, list[Cell]] | None:
    """Shares of the total, or of the gross where amounts mostly offset each other and would dwarf it."""
    net, gross = whole.sum(), whole.abs().sum()
    if not gross > 0:
        return None
    if abs(net) >= gross / 2:
        heading, shares = "Share", shown.astype(float) / net
    else:
        heading, shares = "Share of gross", shown.astype(float).abs() / gross
        row_kinds = np.array(kinds)
        shares[row_kinds == "others"] = 1 - shares[row_kinds == ""].sum()
        shares[row_kinds == "total"] = 1.0
    return heading, [Cell("-" if pd.isna(share) else f"{share:z.1%}", "number quiet") for share in shares]


def _bars(amounts: pd.Series, rising: str, statuses: pd.Series | None) -> list[Cell]:
    """Bars in the colour of their status, or of a gain or a loss. A limit's is full when it is used up."""
    if statuses is None:
        placed, kinds = spans(amounts), [tone(f"{amount:+}", rising) for amount in amounts]
    else:
        placed, kinds = spans([*amounts.clip(upper=1), 1])[:-1], [f"gauge {each}" for each in statuses]
    return [
        Cell("", f"track {kind}", bar if pd.notna(amount) else None)
        for amount, bar, kind in zip(amounts, placed, kinds, strict=True)
    ]


def _figure(value: Any, style: Style, rising: str) -> Cell:
    if isinstance(value, str) or pd.isna(value):
        return Cell(format_figure(value), "number")
    if not rising:
        return Cell(format(value, style.text), "number")
    text = format(value, "+" + style.text.removeprefix("+"))
    text = text if text.strip("+0.%") else text.lstrip("+")
    return Cell(text, f"number {tone(text, rising)}".strip())


def _text(value: Any, name: str, kind: str) -> Cell:
    text = ("yes" if value else "no") if isinstance(value, bool | np.bool_) else format_figure(value)
    if name in _STATUSES:
        return Cell(text, kind, is_status=bool(text))
    if name in _AS_WRITTEN or name.startswith(TAG):
        return Cell(text, kind)
    return Cell(as_title(text) if name in _TITLED else in_words(text), kind)


def _is_blank(column: pd.Series) -> bool:
    if column.name == "measure" and column.isin(MEASURES).all():  # a limit's name says as much
        return True
    return bool(column.isin(["", 0] if column.name in _SHOWN_IF_HELD else [""]).all())
