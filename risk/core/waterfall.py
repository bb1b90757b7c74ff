"""A chart of signed steps that lead to a total."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from risk.core import theme
from risk.core.provenance import Provenance

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


def waterfall(
    steps: pd.Series,
    title: str,
    provenance: Provenance,
    *,
    places: int = 0,
    from_level: bool = False,
    rise_is_loss: bool = False,
) -> "Figure":
    """A horizontal waterfall: each amount is a step with its signed value, and the last is their total.

    With `from_level` the first amount is the starting level. `rise_is_loss` colours a rise as a loss, which
    suits a measure of risk.
    """
    measure = [*["relative"] * (len(steps) - 1), "total"]
    if from_level:
        measure[0] = "absolute"
    signs = ["" if from_level and kind != "relative" else "+" for kind in measure]
    rise, fall = (theme.LOSS, theme.GAIN) if rise_is_loss else (theme.GAIN, theme.LOSS)
    chart = theme.figure(title, provenance.currency or "", "", provenance)
    chart.add_waterfall(
        x=steps.tolist(),
        y=theme.texts(steps.index),
        orientation="h",
        measure=measure,
        text=[_label(amount, sign, places) for amount, sign in zip(steps, signs, strict=True)],
        textposition="outside",
        textfont_size=11,
        cliponaxis=False,
        constraintext="none",
        hovertemplate="%{label}: %{text}<extra></extra>",
        increasing_marker_color=rise,
        decreasing_marker_color=fall,
        totals_marker_color=theme.GREY,
        connector_line={"color": "rgba(128,128,128,0.5)", "width": 1},
    )
    levels = np.append(0, np.nancumsum(steps.to_numpy(float)[:-1]))
    room = 0.5 * np.ptp(levels)  # for the labels, which would otherwise overlap the names
    falls_to_lowest = (np.diff(levels)[levels[1:] < levels.min() + room] < 0).any()
    chart.update_xaxes(autorangeoptions_include=[levels.min() - room * falls_to_lowest, levels.max() + room])
    chart.update_layout(margin_r=50)
    return chart.update_yaxes(type="category", autorange="reversed", showgrid=False)


def _label(amount: float, sign: str, places: int) -> str:
    if np.isnan(amount):
        return ""
    return f"{amount:{sign},.{places}f}" if round(amount, places) else "0"
