"""Correspondence analysis: which rows and columns of a table of amounts go together."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from risk.core import theme
from risk.core.errors import InputError, check_int
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.pca.eigen import leading_signs
from risk.pca.relatives.tables import complete_rows, require_non_negative
from risk.pca.table import as_frame

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Correspondence(Result):
    """A map on which rows with a similar mix lie together, in the direction of the columns that they favour.

    Attributes
    ----------
    provenance : Provenance
        The table's source, and any notes.
    rows, columns : DataFrame, label x axis
        Principal coordinates: distances among rows, or among columns, are chi-squared distances.
    inertia : Series by axis
        The weighted variance along each axis.
    total_inertia : float
        Chi-squared over the table's sum. It is 0 if every row has the same mix.
    """

    provenance: Provenance
    rows: pd.DataFrame
    columns: pd.DataFrame
    inertia: pd.Series
    total_inertia: float

    def summary(self) -> pd.DataFrame:
        """By axis: its inertia, and its share of the total."""
        return pd.DataFrame({"inertia": self.inertia, "explained": self.inertia / self.total_inertia})

    def plot(self) -> "Figure":
        """Rows and columns on the first two axes."""
        axes = ["axis 1", "axis 2"]
        chart = theme.figure("Correspondence of rows and columns", axes[0], axes[1], self.provenance)
        for default, points, symbol in (("rows", self.rows, "circle"), ("columns", self.columns, "diamond")):
            x, y = points.reindex(columns=axes, fill_value=0.0).to_numpy().T
            look = {"mode": "markers+text", "textposition": "top center", "marker": {"symbol": symbol}}
            name = theme.text(points.index.name or default)
            chart.add_scatter(x=x, y=y, text=theme.texts(points.index), name=name, cliponaxis=False, **look)
        return chart


def correspondence_analysis(table: object, n_components: int = 2) -> Correspondence:
    """Map a two-way table of amounts, such as a fund's value by sector and rating.

    Parameters
    ----------
    table : DataFrame or two-dimensional array
        Amounts or counts, none negative. An empty cell is zero, and an empty row or column is left out.
    n_components : int
        How many axes. There are at most one fewer than the table's shorter side.

    Returns
    -------
    Correspondence
        Coordinates of the rows and columns, and each axis's inertia.

    Raises
    ------
    InputError
        If an amount is negative, there are under two rows or columns, or every row has the same mix.

    References
    ----------
    Greenacre (1984), "Theory and applications of correspondence analysis". Prince does the fit.
    """
    from prince import CA

    frame, provenance = complete_rows(as_frame(table).fillna(0))
    require_non_negative(frame, "Give amounts that are held, such as long positions or gross values.")
    frame = frame.loc[frame.any(axis=1), frame.any()]
    if min(frame.shape) < 2:
        raise InputError("Table: all amounts are in one row or column. Give at least two of each.")
    count = min(check_int("n_components", n_components), min(frame.shape) - 1)
    amounts = pd.DataFrame(frame.to_numpy())
    fit = CA(count, engine="scipy").fit(amounts)
    if fit.total_inertia_ < 1e-14:
        raise InputError("Table: every row has the same mix, so there is nothing to map. Give other groups.")
    rows, columns = fit.row_coordinates(amounts).to_numpy(), fit.column_coordinates(amounts).to_numpy()
    signs, axes = leading_signs(columns), [f"axis {number + 1}" for number in range(count)]
    return Correspondence(
        provenance,
        pd.DataFrame(rows * signs, frame.index, axes),
        pd.DataFrame(columns * signs, frame.columns, axes),
        pd.Series(fit.eigenvalues_, axes, name="inertia"),
        float(fit.total_inertia_),
    )
