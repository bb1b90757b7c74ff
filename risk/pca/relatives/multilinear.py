"""Multilinear PCA: components along each side of a table of matrices, such as country x tenor by date."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from risk.core.charts import heat_map
from risk.core.errors import InputError, check_int, listing
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.pca.eigen import leading_signs
from risk.pca.relatives.tables import complete_rows

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


@dataclass(frozen=True, repr=False, eq=False)
class MultilinearComponents(Result):
    """A Tucker model of a table whose columns have several levels, such as country and tenor.

    With two levels, a row is its mean plus a sum over pairs (i, j) of a score times the outer product of
    component i of the first level and component j of the second.

    Attributes
    ----------
    provenance : Provenance
        The table's last date and source, and any notes.
    loadings : dict of DataFrame
        For each side by name, label x component, with orthonormal columns.
    scores : DataFrame, row x combination of components
        In the table's units.
    explained : Series by combination
        Fractions of the table's variance. They add up, although scores may be correlated.
    """

    provenance: Provenance
    loadings: dict[str, pd.DataFrame]
    scores: pd.DataFrame
    explained: pd.Series

    def summary(self) -> pd.DataFrame:
        """Each combination's share of variance, largest first, and the running total."""
        shares = self.explained.sort_values(ascending=False)
        return pd.DataFrame({"explained": shares, "cumulative": shares.cumsum()})

    def plot(self) -> "Figure":
        """The loadings of every side."""
        table = pd.concat(self.loadings.values(), keys=self.loadings)
        table.index = [f"{side} {label}" for side, label in table.index]
        return heat_map(table, "Multilinear loadings", self.provenance, texttemplate="%{z:.2f}")


def multilinear_components(table: object, ranks: Sequence[int] = (2, 3)) -> MultilinearComponents:
    """Fit a Tucker model that keeps `ranks` components along each level of the columns, and every row.

    It needs far fewer loadings than PCA of all the columns, and each describes one side alone.

    Parameters
    ----------
    table : DataFrame or dict of DataFrames
        Columns have two or more levels, such as (country, tenor) or (expiry, tenor), in every combination.
        A dict's keys are the first level. Rows with a gap are left out and counted.
    ranks : list of int
        How many components each level keeps.

    Returns
    -------
    MultilinearComponents
        Loadings for each level, and scores for each combination of their components.

    Raises
    ------
    InputError
        If a combination of labels has no column, the ranks do not fit the levels, or the rows never vary.

    References
    ----------
    Lu, Plataniotis and Venetsanopoulos (2008). TensorLy's higher-order orthogonal iteration does the fit.
    """
    from tensorly.decomposition import partial_tucker
    from tensorly.tenalg import multi_mode_dot

    if isinstance(table, Mapping) and table and all(isinstance(t, pd.DataFrame) for t in table.values()):
        table = pd.concat(table, axis=1, sort=True, names=["table"])
    frame, provenance = complete_rows(table)
    columns = frame.columns
    if not pd.api.types.is_list_like(ranks) or columns.nlevels != len(ranks) or len(ranks) < 2:
        raise InputError(
            f"Table: its columns have {columns.nlevels} levels, and ranks is {ranks!r}. Give columns with "
            "two or more levels, such as (country, tenor), and a rank for each."
        )
    labels = [columns.unique(level) for level in range(columns.nlevels)]
    grid = pd.MultiIndex.from_product(labels)
    if columns.has_duplicates or len(grid) != len(columns):
        odd = [*columns[columns.duplicated()], *grid.difference(columns)]
        raise InputError(f"Table: {listing(odd, 4)} is absent or repeated. Give each combination once.")
    ranks = [check_int("A rank", rank, 1, len(each)) for rank, each in zip(ranks, labels, strict=True)]
    values = (frame - frame.mean())[grid].to_numpy()
    if not values.any():
        raise InputError("Table: the rows never vary, so there are no components. Give rows that do.")
    # The QR triangle has the same cross products as the rows, and so the same loadings, in far fewer rows.
    sides, shape = list(range(1, len(ranks) + 1)), [len(each) for each in labels]
    triangle = np.asarray(np.linalg.qr(values, "r"))
    (_, found), _ = partial_tucker(triangle.reshape(-1, *shape), ranks, sides, tol=1e-12, random_state=0)
    found = [vectors * leading_signs(vectors) for vectors in found]
    core = multi_mode_dot(values.reshape(-1, *shape), found, sides, transpose=True).reshape(len(values), -1)
    names = [str(name or f"level {place}") for place, name in enumerate(columns.names)]
    components = [[f"PC{number + 1}" for number in range(rank)] for rank in ranks]
    scores = pd.DataFrame(core, frame.index, pd.MultiIndex.from_product(components, names=names))
    loadings = dict(zip(names, map(pd.DataFrame, found, labels, components), strict=True))
    return MultilinearComponents(provenance, loadings, scores, (scores**2).sum() / (values**2).sum())
