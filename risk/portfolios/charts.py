"""The bar chart by asset that several results share."""

from typing import TYPE_CHECKING

import pandas as pd

from risk.core import theme
from risk.core.provenance import Provenance

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_MOST_BARS = 40


def paired_bars(table: pd.DataFrame, title: str, unit: str, provenance: Provenance) -> "Figure":
    """A bar for each column at each row. A long table shows its largest rows, and says so."""
    if len(table) > _MOST_BARS:
        title += f" (largest {_MOST_BARS} of {len(table):,})"
        table = table[table.abs().sum(axis=1).rank(ascending=False, method="first") <= _MOST_BARS]
    chart = theme.figure(title, "", unit, provenance)
    for name, values in table.items():
        chart.add_bar(x=theme.texts(table.index), y=values, name=theme.text(name))
    return chart.update_xaxes(type="category", dtick=1)
