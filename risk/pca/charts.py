"""Scree, loading, score and biplot charts."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from risk.core import theme
from risk.core.arrays import Ints
from risk.core.charts import bars, heat_map
from risk.core.provenance import Provenance

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_MOST_BARS = 20
_MOST_ARROWS = 12
_MOST_CELLS_ACROSS = 1500


def scree_chart(explained: pd.Series, provenance: Provenance) -> "Figure":
    """Each component's share of variance, and the running total."""
    shares = explained.iloc[:_MOST_BARS] * 100
    names = theme.texts(shares.index)
    chart = theme.figure("Variance explained", "", "share of variance (%)", provenance)
    colours = [theme.FACTOR_COLOURS.get(name, theme.SKY) for name in names]
    chart.add_bar(x=names, y=shares, marker_color=colours, showlegend=False, name="share")
    chart.add_scatter(x=names, y=shares.cumsum(), name="running total", line={"color": theme.GREY})
    return chart


def loading_chart(loadings: pd.DataFrame, provenance: Provenance, runs: Ints | None = None) -> "Figure":
    """Loadings by variable as bars, or as a line for each curve if `runs` gives each variable's curve."""
    if runs is None:
        return bars(loadings, "Loadings", "loading", provenance)
    chart = theme.figure("Loadings", "", "loading", provenance)
    for place, name in enumerate(loadings):
        colour, label = theme.colour(name, place), theme.text(name)
        for run, part in loadings[name].groupby(runs):
            chart.add_scatter(
                x=theme.texts(part.index),
                y=part,
                name=label,
                mode="lines+markers",
                line={"color": colour},
                legendgroup=label,
                showlegend=bool(run == runs[0]),
            )
    return chart.update_xaxes(type="category")


def heat_chart(table: pd.DataFrame, title: str, provenance: Provenance) -> "Figure":
    """Signed values by row (across) and column (down). A long table is thinned to what a screen can show."""
    return heat_map(table.iloc[:: 1 + len(table) // _MOST_CELLS_ACROSS].T, title, provenance)


def biplot_chart(
    scores: pd.DataFrame,
    arrows: pd.DataFrame,
    titles: list[str],
    groups: pd.Series | None,
    provenance: Provenance,
) -> "Figure":
    """Rows as points on two components, and the longest of the variables' loadings as arrows."""
    chart = theme.figure("Biplot", titles[0], titles[1], provenance)
    parts = [("rows", scores)] if groups is None else scores.groupby(groups.to_numpy())
    for name, part in parts:
        chart.add_scatter(
            x=part.iloc[:, 0],
            y=part.iloc[:, 1],
            mode="markers",
            name=theme.text(name),
            text=theme.texts(part.index.astype(str)),
            marker={"size": 5, "opacity": 0.5},
            showlegend=groups is not None,
        )
    longest = arrows.loc[(arrows**2).sum(axis=1).nlargest(_MOST_ARROWS).index]
    # Arrows are stretched alike, until the first of them reaches the edge of the cloud of points.
    reach = scores.abs().quantile(0.999) / longest.abs().max().clip(lower=1e-12)
    for label, x, y in (longest * np.min(reach)).itertuples():
        chart.add_scatter(
            x=[0, x],
            y=[0, y],
            mode="lines+text",
            text=["", theme.text(label)],
            textposition="middle right" if x >= 0 else "middle left",
            line={"color": theme.RED, "width": 1.2},
            showlegend=False,
            hoverinfo="skip",
            cliponaxis=False,
        )
    return chart
