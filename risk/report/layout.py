"""Sections and tables, and how each column is headed and shown. HTML, Excel and JSON are drawn from these."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from risk.core.json_values import json_ready

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

TAG = "tag:"
"""Starts the name of a column that holds one of the book's tags."""


class Style(NamedTuple):
    """A number's format in Python and in Excel."""

    text: str
    excel: str


AMOUNT, SMALL = Style("z,.0f", "#,##0"), Style("z,.2f", "#,##0.00")
SHARE, FINE, MOVE = Style("z.1%", "0.0%"), Style("z,.3f", "#,##0.000"), Style("+z,.1f", "+0.0;-0.0;0.0")
_STYLES = {
    **dict.fromkeys(
        ["use", "use_as_given", "mean_use", "peak", "warning", "share", "explained", "exposure_share"], SHARE
    ),
    **dict.fromkeys(["yield", "statistic", "p_value", "coupon", "price"], FINE),
    **dict.fromkeys(["spread", "recovery"], AMOUNT),
    **dict.fromkeys(["move_bp", "move_sd"], MOVE),
    **dict.fromkeys(["volatility_bp", "distance"], SMALL),
}
HEADINGS = {
    "var": "VaR",
    "es": "ES",
    "dv01": "DV01",
    "cs01": "CS01",
    "dts": "DTS",
    "recovery": "Recovery (%)",
    "pnl": "P&L",
    "coupon": "Coupon (%)",
    "p_value": "p-value",
    "distance": "Distance (sd)",
    "horizon": "Days",
    "held_still": "Not shocked",
}
"""Columns' headings, in reports and in the app."""

_HEADINGS = HEADINGS | {
    "equity_1pc": "Equity +1%",
    "fx_1pc": "FX +1%",
    "roll": "Roll-down",
    "as_of": "Date",
    "share": "Share of VaR",
    "exposure_share": "Share",
    "spread": "Spread (bp)",
    "yield": "Yield (%)",
    "move_bp": "Move (bp)",
    "move_sd": "Move (sd)",
    "volatility_bp": "Volatility (bp)",
    "explained": "Variance explained",
    "per_bp": "P&L per +1 bp",
    "per_sd": "P&L per +1 sd",
    "sha256": "SHA-256",
    "month": "Month to date",
    "year": "Year to date",
    "actual": "Actual P&L",
    "hypothetical": "Hypothetical P&L",
}


@dataclass(frozen=True, eq=False)
class ReportTable:
    """A flat table. HTML shows its first `shown` rows, and Excel and JSON hold them all.

    `named` and `formats` give the headings and number formats of columns that only this table has. The other
    fields affect only the HTML page:

    `total` and `share` name the columns that get a total row and a column of shares, and `bars` the column
    that is drawn as bars. In `signed` columns a positive amount is coloured as a gain, and in `losses` as a
    loss.

    `strong`, `unsigned` and `row_formats` name rows by their first cell: rows shown in bold, rows that are
    neither gains nor losses, and rows with a number format of their own.

    `on_page` replaces `frame` where another layout reads better. A table with a column "tag" is shown as one
    table for each tag, whose name replaces "group" in the title.
    """

    title: str
    frame: pd.DataFrame
    shown: int = 40
    named: Mapping[str, str] = field(default_factory=dict)
    formats: Mapping[str, Style] = field(default_factory=dict)
    _: KW_ONLY
    total: Collection[str] = ()
    share: Collection[str] = ()
    bars: str = ""
    signed: Collection[str] = ()
    losses: Collection[str] = ()
    strong: Collection[str] = ()
    unsigned: Collection[str] = ()
    row_formats: Mapping[str, Style] = field(default_factory=dict)
    on_page: pd.DataFrame | None = None

    def __post_init__(self) -> None:
        for name in ("total", "share", "signed"):  # one column may be named by itself
            if isinstance(columns := getattr(self, name), str):
                object.__setattr__(self, name, (columns,))

    def records(self) -> list[dict[str, Any]]:
        """The rows as JSON values."""
        columns = [_values(column) for _, column in self.frame.items()]
        return [dict(zip(self.frame.columns, row, strict=True)) for row in zip(*columns, strict=True)]

    def heading(self, name: str) -> str:
        """A column's heading."""
        if name.startswith(TAG):
            return name.removeprefix(TAG)
        return self.named.get(name) or _HEADINGS.get(name, name.replace("_", " ").capitalize())

    def style(self, name: str, column: pd.Series) -> Style | None:
        """A column's number format, or None if it holds no numbers. Small amounts keep two decimals."""
        if column.dtype.kind not in "fiu":
            return None
        by_size = amount_style(column.abs().max()) if column.dtype.kind == "f" else AMOUNT
        return self.formats.get(name) or _STYLES.get(name, by_size)


@dataclass(frozen=True, eq=False)
class Section:
    """Tables by key, functions that draw charts, and notes. `missing` says why a section is empty.

    `cached` are tables that the run stores for later runs to reuse, by file name.
    """

    tables: dict[str, ReportTable]
    charts: Sequence[Callable[[], "Figure"]] = ()
    notes: Sequence[str] = ()
    missing: str | None = None
    cached: dict[str, pd.DataFrame] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        """The section as JSON values."""
        tables = {key: table.records() for key, table in self.tables.items()}
        return {"missing": self.missing, "notes": list(self.notes), **tables}


def merged(parts: Sequence[Section]) -> Section:
    """One section with the tables, charts and notes of several."""
    return Section(
        {name: table for part in parts for name, table in part.tables.items()},
        [chart for part in parts for chart in part.charts],
        list(dict.fromkeys(note for part in parts for note in part.notes)),
    )


def stacked_by_tag(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """One table from a table for each tag, with the tag's name in a first column, "tag"."""
    return pd.concat(tables, names=["tag"]).reset_index("tag")


def _values(column: pd.Series) -> list[Any]:
    """A column as JSON values. Text and finite numbers are not converted, which is quicker."""
    ready = column.notna() if column.dtype == "str" else column.dtype.kind == "f" and np.isfinite(column)
    return column.tolist() if np.all(ready) else json_ready(column.tolist())


def amount_style(largest: float) -> Style:
    """The format of amounts up to a size."""
    return SMALL if 0.005 <= abs(largest) < 1000 else AMOUNT


def largest_in_order(table: pd.DataFrame, column: str, count: int) -> pd.DataFrame:
    """The table with its `count` largest rows first, in their original order, which suits tenors."""
    is_small = table[column].abs().rank(ascending=False, method="first") > count
    return table.iloc[np.argsort(is_small.to_numpy(), kind="stable")]


def flat(table: "pd.DataFrame | pd.Series", label: str, **columns: Any) -> pd.DataFrame:
    """A table with further `columns`, and its index as the first column, `label`."""
    return pd.DataFrame(table).assign(**columns).rename_axis(index=label, columns=None).reset_index()
