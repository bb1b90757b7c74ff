"""The few charts that only the app draws. The library's results draw the rest."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from plotly.graph_objects import Figure

from risk.core import theme
from risk.core.charts import bars
from risk.core.provenance import Provenance
from risk.market.history import CurveHistory
from risk.market.tenors import tenor_years

_SURFACE_DATES = 250
_LONGEST_LABEL = 32


def curve_lines(curves: Mapping[str, pd.Series], title: str, provenance: Provenance) -> Figure:
    """Yields in percent by tenor, a line for each name. The first stands out."""
    chart = theme.figure(title, "", "Yield (%)", provenance)
    table = pd.DataFrame(curves).dropna(how="all")
    table = table.iloc[np.argsort(tenor_years(table.index))]
    for place, (name, yields) in enumerate(table.items()):
        line = (
            {"width": 1.5, "dash": "dot", "color": (theme.GREY, theme.PINK)[(place - 1) % 2]}
            if place
            else {"width": 2.5}
        )
        chart.add_scatter(
            x=table.index, y=yields, name=theme.text(name), line=line, mode="lines+markers", connectgaps=True
        )
    return chart.update_xaxes(type="category").update_layout(hovermode="x unified", yaxis_hoverformat=".3f")


def yield_lines(history: CurveHistory, tenors: list[str]) -> Figure:
    """Some tenors' yields through time."""
    chart = theme.figure("Yields", "", "Yield (%)", history.provenance)
    milliseconds = history.dates.as_unit("ms").asi8.astype(float)  # far smaller to send than dates as text
    for tenor in tenors:
        chart.add_scatter(x=milliseconds, y=history.yields[tenor], name=tenor, line_width=1.3, mode="lines")
    chart.update_xaxes(type="date", hoverformat="%Y-%m-%d")
    return chart.update_layout(hovermode="x unified", showlegend=True)


def surface(history: CurveHistory, flat: bool) -> Figure:
    """Yields by date and tenor, as a surface or a heat map. A long history is thinned."""
    yields = (
        history.yields.iloc[:: -max(len(history.dates) // _SURFACE_DATES, 1)]
        .iloc[::-1]
        .dropna(axis=1, how="all")
    )
    chart = theme.figure("The curve through time", provenance=history.provenance)
    look = {
        "x": yields.index,
        "y": yields.columns,
        "z": yields.to_numpy().T,
        "colorscale": "Viridis",
        "colorbar": {"title": "Yield (%)", "thickness": 12},
        "hovertemplate": "%{x|%Y-%m-%d} %{y}: %{z:.2f}%<extra></extra>",
    }
    if flat:
        return chart.add_heatmap(**look).update_yaxes(type="category")
    axis = {"gridcolor": "rgba(128,128,128,0.35)", "title": "", "color": theme.GREY}
    scene = {
        "xaxis": axis,
        "yaxis": {**axis, "type": "category"},
        "zaxis": {**axis, "title": "Yield (%)"},
        "aspectratio": {"x": 2.4, "y": 1.1, "z": 0.7},
        "camera": {"eye": {"x": 0.9, "y": -1.9, "z": 0.8}, "center": {"z": -0.2}},
    }
    return chart.add_surface(**look).update_layout(scene=scene, margin={"l": 0, "r": 0, "b": 0})


def ranked_bars(
    amounts: pd.Series, title: str, unit: str, provenance: Provenance, *, losses: bool = False
) -> Figure:
    """Amounts from the top down. With `losses`, a positive amount is the bad one."""
    chart = theme.figure(title, unit, "", provenance)
    names = [str(name) for name in amounts.index]
    short = [name if len(name) <= _LONGEST_LABEL else name[: _LONGEST_LABEL - 1] + "…" for name in names]
    chart.add_bar(
        x=amounts,
        y=list(range(len(names))),
        orientation="h",
        marker_color=np.where((amounts > 0) == losses, theme.LOSS, theme.GAIN),
        customdata=theme.texts(names),
        hovertemplate="%{customdata}: %{x:,.0f}<extra></extra>",
    )
    ticks = {"tickvals": list(range(len(names))), "ticktext": theme.texts(short), "ticklabelstandoff": 6}
    return chart.update_yaxes(autorange="reversed", showgrid=False, zeroline=False, **ticks)


def factor_bars(amounts: pd.Series, title: str, unit: str, provenance: Provenance) -> Figure:
    """An amount for each factor, in the factor's own colour."""
    colours = {0: [theme.colour(name, place) for place, name in enumerate(amounts.index)]}
    chart = bars(amounts.rename(0), title, unit, provenance, colours=colours, horizontal=True)
    return chart.update_traces(hovertemplate="%{y}: %{x:,.0f}<extra></extra>")
