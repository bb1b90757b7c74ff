"""Regimes among a table's rows: found by k-means on its components, or given and then told apart."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from risk.core import theme
from risk.core.charts import lines
from risk.core.errors import InputError, check_int, listing
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.pca.components import Components, aligned
from risk.pca.eigen import leading_signs
from risk.pca.relatives.tables import in_table_units, leading_components

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_BLOCKS = 5


@dataclass(frozen=True, repr=False, eq=False)
class Regimes(Result):
    """A regime for each row.

    Attributes
    ----------
    provenance : Provenance
        The table's last date and source, and how well the regimes are separated.
    components : Components
        Those whose scores were used.
    labels : Series by row
        Each row's regime.
    coordinates : DataFrame, row x axis
        Where the rows lie: their scores, or their places on the discriminant axes.
    """

    provenance: Provenance
    components: Components
    labels: pd.Series
    coordinates: pd.DataFrame

    @property
    def centroids(self) -> pd.DataFrame:
        """Regime x variable: its mean row as the components describe it, in the table's units."""
        return in_table_units(self.components, self.components.scores.groupby(self.labels.to_numpy()).mean())

    def summary(self) -> pd.DataFrame:
        """By regime: its rows, its unbroken spells, and their mean length in rows."""
        spells = (self.labels != self.labels.shift()).groupby(self.labels.to_numpy()).agg(["size", "sum"])
        table = spells.set_axis(["rows", "spells"], axis=1).rename_axis("regime")
        return table.assign(**{"mean spell": table["rows"] / table["spells"]})

    def plot(self) -> "Figure":
        """The rows on the first two axes, or on the only one through time, coloured by regime."""
        points = self.coordinates.iloc[:, :2]
        if points.shape[1] == 1:
            points = points.reset_index()
        across, up = map(str, points.columns)
        chart = theme.figure("Regimes", across, up, self.provenance)
        for name, rows in points.groupby(self.labels.to_numpy()):
            marker = {"size": 5, "opacity": 0.7}
            chart.add_scatter(
                x=rows.iloc[:, 0], y=rows.iloc[:, 1], mode="markers", name=theme.text(name), marker=marker
            )
        return chart

    def plot_centroids(self) -> "Figure":
        """Each regime's mean row."""
        return lines(self.centroids.T, "The mean of each regime", "", self.provenance, markers=True)


@dataclass(frozen=True, repr=False, eq=False)
class DiscriminantAnalysis(Regimes):
    """Given regimes, and the combinations of components that tell them apart best.

    Attributes
    ----------
    provenance, components, labels, coordinates : Provenance, Components, Series, DataFrame
        As in `Regimes`. A row that was given no regime has NaN for its label.
    weights : DataFrame, component x axis
        A coordinate is the scores times these, less a constant. Within a regime it has unit variance.
    probabilities : DataFrame, row x regime
        For every row, labelled or not.
    accuracy, baseline : float
        The share of rows classed rightly when each of five unbroken blocks is held out in turn, and the
        share that the commonest regime has. The components themselves are fitted to all rows.
    """

    weights: pd.DataFrame
    probabilities: pd.DataFrame
    accuracy: float
    baseline: float


def find_regimes(
    table: object, n_regimes: int = 3, n_components: int | None = None, seed: int = 0
) -> Regimes:
    """Group rows by k-means on their scores, scaled to unit variance so that slope counts as much as level.

    Parameters
    ----------
    table : DataFrame, two-dimensional array or Components
        The rows, such as yields by date, or a fit of them.
    n_regimes : int
        How many groups. They are numbered in rising order of the first score.
    n_components : int, optional
        How many components to use. By default three.
    seed : int
        For the starting points.

    Returns
    -------
    Regimes
        Labels by row, and each regime's mean row. They use the whole table, so they are not forecasts.

    Raises
    ------
    InputError
        If there are fewer distinct rows than regimes, or a component has no variance.
    """
    from sklearn.cluster import KMeans

    fit = leading_components(table, n_components, 3)
    points = fit.whitened.to_numpy()
    count = check_int("n_regimes", n_regimes, 2, len(np.unique(points, axis=0)))
    found = KMeans(count, n_init=10, random_state=check_int("seed", seed, 0, 2**32 - 1)).fit(points)
    numbers = found.cluster_centers_[:, 0].argsort().argsort() + 1
    labels = pd.Series(numbers[found.labels_], fit.scores.index, name="regime")
    share = 1 - found.inertia_ / ((points - points.mean(axis=0)) ** 2).sum()
    note = f"The regimes explain {share:.1%} of the variance of {len(fit.names)} scaled components."
    return Regimes(fit.provenance.noting([note]), fit, labels, fit.scores)


def discriminant_components(
    table: object, regimes: pd.Series, n_components: int | None = None
) -> DiscriminantAnalysis:
    """Linear discriminant analysis of the leading components: what sets known regimes apart.

    Parameters
    ----------
    table : DataFrame, two-dimensional array or Components
        The rows, such as yields by date, or a fit of them.
    regimes : Series by row
        Each row's regime, such as "hiking" or "cutting". Rows without one are classed but not fitted.
    n_components : int, optional
        How many components to use. By default three.

    Returns
    -------
    DiscriminantAnalysis
        The axes, each row's chances, and the accuracy on blocks that were held out.

    Raises
    ------
    InputError
        If there are not two regimes of at least five rows each, or a component has no variance.

    References
    ----------
    Jombart, Devillard and Balloux (2010), "Discriminant analysis of principal components".
    """
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    fit = leading_components(table, n_components, 2 * _BLOCKS)
    labels = aligned(regimes, fit.scores.index, "regimes").iloc[:, 0].rename("regime")
    sizes = labels.value_counts().loc[lambda counts: counts > 0]
    if len(sizes) < 2 or sizes.min() < _BLOCKS:
        raise InputError(
            f"regimes: the table's rows are {listing(f'{n:,} of {name}' for name, n in sizes.items())}. "
            f"Give two or more regimes of at least {_BLOCKS} rows each."
        )
    codes, names = pd.factorize(labels, sort=True)
    scores, known = fit.scores.to_numpy(), np.flatnonzero(codes >= 0)

    def fitted(rows: Any) -> Any:
        return LinearDiscriminantAnalysis().fit(scores[rows], codes[rows])

    # Neighbouring rows are alike, so holding rows out at random would overstate the accuracy.
    right = 0
    for block in np.array_split(known, _BLOCKS):
        rest = np.setdiff1d(known, block)
        guess = fitted(rest).predict(scores[block]) if np.ptp(codes[rest]) else codes[rest[0]]
        right += int((guess == codes[block]).sum())
    accuracy, baseline, whole = right / len(known), float(sizes.max() / len(known)), fitted(known)
    coordinates = whole.transform(scores)
    weights = whole.scalings_[:, : coordinates.shape[1]]
    signs, axes = leading_signs(weights), [f"axis {number + 1}" for number in range(weights.shape[1])]
    note = f"Held out, {accuracy:.0%} of rows are classed rightly. The commonest regime has {baseline:.0%}."
    return DiscriminantAnalysis(
        fit.provenance.noting([note]),
        fit,
        labels,
        pd.DataFrame(coordinates * signs, labels.index, axes),
        pd.DataFrame(weights * signs, fit.scores.columns, axes),
        pd.DataFrame(whole.predict_proba(scores), labels.index, names),
        accuracy,
        baseline,
    )
