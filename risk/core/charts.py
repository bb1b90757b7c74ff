"""Bars, lines and heat maps of a table, which most results' charts are made of.

Each returns a Plotly figure that the caller can add to. Labels are escaped here, so users' text stays text.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from risk.core import theme
from risk.core.provenance import Provenance

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


_SCALES = ((1e12, "tn"), (1e9, "bn"), (1e6, "m"), (1e3, "k"))
# The most bars that can each be labelled with a value before the labels overlap.
_MOST_VALUES = 30  # vertical bars of one series
_MOST_SIDE_BY_SIDE = 14  # vertical bars in groups, which are narrower than their labels
_MOST_HORIZONTAL = 48  # horizontal bars, whose chart grows to hold them
_VALUE_HEIGHT, _NAME_HEIGHT, _MARGINS = 15, 20, 125  # pixels


def short_amount(value: float, signed: bool = False) -> str:
    """Three digits of an amount, for a bar.

    >>> short_amount(1_234_567), short_amount(-35_049), short_amount(999_600, True), short_amount(0.04217)
    ('1.23m', '-35.0k', '+1.00m', '0.042')
    """
    if not np.isfinite(value):
        return ""
    rounded = float(f"{value:.3g}")
    scale, name = next((each for each in _SCALES if abs(rounded) >= each[0]), (1, ""))
    size = abs(rounded) / scale
    if size < 0.0005:
        return "0"
    places = 0 if size >= 100 else 1 if size >= 10 else 2 if size >= 0.1 else 3
    return f"{rounded / scale:{'+' if signed else ''},.{places}f}{name}"


def with_values(chart: "Figure", signed: bool = False) -> "Figure":
    """Write each bar's amount at its end, unless the bars are stacked, crowded or already labelled."""
    traces = [trace for trace in chart.data if trace.type == "bar"]
    amounts = [np.asarray(trace.x if trace.orientation == "h" else trace.y, dtype=float) for trace in traces]
    is_stacked = len(traces) > 1 and chart.layout.barmode in ("stack", "relative", "overlay")
    is_labelled = any(
        trace.text is not None or trace.texttemplate or trace.base is not None for trace in traces
    )
    is_horizontal = any(trace.orientation == "h" for trace in traces)
    most = _MOST_HORIZONTAL if is_horizontal else _MOST_SIDE_BY_SIDE if len(traces) > 1 else _MOST_VALUES
    if is_stacked or is_labelled or not 0 < sum(map(len, amounts)) <= most:
        return chart
    greatest = max(np.abs(np.nan_to_num(values)).max(initial=0) for values in amounts)
    for trace, values in zip(traces, amounts, strict=True):
        # Rounding error beside a real amount would otherwise be written out to three digits.
        texts = [short_amount(value, signed) if abs(value) > 1e-6 * greatest else "" for value in values]
        trace.update(
            text=texts, textposition="outside", cliponaxis=False, constraintext="none", textfont_size=11
        )
        trace.hoverinfo = trace.hoverinfo or "x+y+name"
    if is_horizontal and chart.layout.xaxis.range is None and greatest:
        every = np.nan_to_num(np.concatenate(amounts))
        low, high = min(every.min(), 0), max(every.max(), 0)
        room = 0.25 * (high - low)  # or the values would run over the names
        chart.update_xaxes(autorangeoptions_include=[low - room * (low < 0), high + room * (high > 0)])
    return chart


def least_height(chart: "Figure") -> int:
    """The height in pixels that a chart of horizontal bars needs for every name and value to be legible."""
    horizontal = [
        each for each in chart.data if each.type in ("bar", "waterfall") and each.orientation == "h"
    ]
    rows = max((len(each.y) for each in horizontal), default=0)
    values = sum(len(each.y) for each in horizontal if each.text is not None)
    is_grouped = chart.layout.barmode in (None, "group")
    return _MARGINS + max(_NAME_HEIGHT * rows, _VALUE_HEIGHT * values * is_grouped)


def largest(table: pd.DataFrame, sizes: pd.Series, most: int | None, title: str) -> tuple[pd.DataFrame, str]:
    """The `most` rows with the greatest `sizes`, in the table's order, and a title that says so."""
    if most is None or len(table) <= most:
        return table, title
    shown = table[sizes.rank(ascending=False, method="first") <= most]
    return shown, f"{title} (largest {most} of {len(table):,})"


def gain_or_loss(amounts: Any) -> Any:
    """The colour of each signed amount."""
    return np.where(np.asarray(amounts, dtype=float) < 0, theme.LOSS, theme.GAIN)


def axis_values(index: pd.Index) -> pd.Index | list[str]:
    """Dates and numbers as they are, and other labels as plain text."""
    return index if index.dtype.kind in "Mfiu" else theme.texts(index)


def bars(
    table: pd.DataFrame | pd.Series,
    title: str,
    unit: str,
    provenance: Provenance,
    *,
    horizontal: bool = False,
    stacked: bool = False,
    colours: Mapping[Any, Any] | None = None,
    most: int | None = None,
    signed: bool = False,
) -> "Figure":
    """A bar for each column at each row, with `unit` on the axis of the amounts.

    `colours` gives a column's colour, or one for each of its rows; a factor has its own by default. Past
    `most` rows only the largest are shown, and the title says so. `signed` amounts are gains and losses.
    """
    table = pd.DataFrame(table)
    table, title = largest(table, table.abs().sum(axis=1), most, title)
    chart = theme.figure(title, unit if horizontal else "", "" if horizontal else unit, provenance)
    labels = theme.texts(table.index)
    for place, (name, amounts) in enumerate(table.items()):
        axes = {"x": amounts, "y": labels, "orientation": "h"} if horizontal else {"x": labels, "y": amounts}
        colour = (colours or {}).get(name, theme.colour(name, place))
        colour = gain_or_loss(amounts) if signed and table.shape[1] == 1 else colour
        chart.add_bar(**axes, name=theme.text(name), marker_color=colour)
    with_values(chart.update_layout(barmode="relative" if stacked else "group"), signed)
    if horizontal:
        return chart.update_yaxes(type="category", autorange="reversed").update_layout(margin_b=70)
    return chart.update_xaxes(type="category")


def lines(
    table: pd.DataFrame | pd.Series,
    title: str,
    unit: str,
    provenance: Provenance,
    *,
    x: str = "",
    markers: bool = False,
    colours: Mapping[Any, str] | None = None,
) -> "Figure":
    """A line for each column along the index, with `x` as that axis's title."""
    chart = theme.figure(title, x, unit, provenance)
    along, mode = axis_values(table.index), "lines+markers" if markers else "lines"
    for place, (name, values) in enumerate(pd.DataFrame(table).items()):
        line = {"color": (colours or {}).get(name, theme.colour(name, place)), "width": 2 if markers else 1.3}
        chart.add_scatter(x=along, y=values, name=theme.text(name), mode=mode, line=line)
    return chart


def heat_map(table: pd.DataFrame, title: str, provenance: Provenance, **trace: Any) -> "Figure":
    """Signed values, laid out as the table is printed. `trace` goes to Plotly's heat map."""
    chart = theme.figure(title, "", "", provenance)
    across, down = axis_values(table.columns), theme.texts(table.index)
    chart.add_heatmap(x=across, y=down, z=table.to_numpy(), colorscale=theme.DIVERGING, zmid=0, **trace)
    if isinstance(across, list):
        chart.update_xaxes(type="category")
    return chart.update_yaxes(type="category", autorange="reversed", showgrid=False)
