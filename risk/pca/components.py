"""The labelled result of a component analysis."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from risk.core.arrays import Floats
from risk.core.charts import lines
from risk.core.errors import InputError, check_choice, check_int
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.pca import charts
from risk.pca.model import Decomposition, fit_model

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


def neutral_names(count: int) -> list[str]:
    """The names PC1, PC2 and so on, for components that have no named pattern."""
    return [f"PC{place}" for place in range(1, count + 1)]


@lru_cache(maxsize=64)
def _component_index(names: tuple[str, ...]) -> pd.Index:
    """Cached, because making an index of text takes as long as a small fit."""
    return pd.Index(names, name="component")


@dataclass(frozen=True, repr=False, eq=False)
class Components(Result):
    """Components of a table. Scores are in the table's units, or in standard deviations if it was scaled.

    Attributes
    ----------
    model : Decomposition
        The fitted arrays, which the properties give with labels.
    names : sequence of str
        The names of the components, in order.
    method : str
        The `method` of `principal_components` that made them.
    """

    model: Decomposition
    names: Sequence[str]
    method: str = "standard"

    @property
    def provenance(self) -> Provenance:  # type: ignore[override]
        """The last date and the source of the table."""
        return self.model.table.provenance

    @property
    def solver(self) -> str:
        """The solver that was used."""
        return self.model.solver

    @cached_property
    def _labels(self) -> pd.Index:
        return _component_index(tuple(self.names)).view()

    @cached_property
    def loadings(self) -> pd.DataFrame:
        """Variable x component; each column has unit length."""
        return pd.DataFrame(self.model.loadings, self.model.table.columns, self._labels)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Row x component. A row with gaps gets its expected scores, given the values that it has."""
        return pd.DataFrame(self.model.scores, self.model.table.index, self._labels, copy=False)

    @property
    def variances(self) -> pd.Series:
        """The variance of each component's scores."""
        return pd.Series(self.model.variances, self._labels, name="variance")

    @property
    def explained(self) -> pd.Series:
        """Each component's share of the table's whole variance, as a fraction."""
        model = self.model
        shares = (model.slopes**2).sum(axis=0) if model.regression else model.variances
        return pd.Series(shares / model.total, self._labels, name="explained")

    @property
    def mean(self) -> pd.Series:
        """What was subtracted from each variable."""
        return pd.Series(self.model.table.mean, self.model.table.columns, name="mean")

    @property
    def scale(self) -> pd.Series:
        """What each variable was then divided by: its standard deviation if scaled, over sqrt(its weight)."""
        return pd.Series(self.model.table.divisor, self.model.table.columns, name="scale")

    @property
    def scaled_loadings(self) -> pd.DataFrame:
        """Loadings times the components' standard deviations. For a scaled table, these are correlations."""
        return self.loadings * np.sqrt(self.model.variances)

    @property
    def whitened(self) -> pd.DataFrame:
        """Scores with unit variance; zero for a component that has no variance."""
        return pd.DataFrame(self.model.scores @ self.model.whitener, self.scores.index, self._labels)

    @property
    def contributions(self) -> pd.DataFrame:
        """Each variable's share of each component: columns sum to one."""
        return self.loadings**2

    @property
    def variable_explained(self) -> pd.DataFrame:
        """The share of each variable's variance that each component explains; zero for a constant."""
        model, table = self.linear_model("shares by variable"), self.model.table
        if model.covariance is not None:
            variances = model.covariance.diagonal()
        else:
            variances = table.covariance_weights @ model.filled(table.values) ** 2
        shares = model.slopes**2 / np.where(variances > 0, variances, np.inf)[:, None]
        return pd.DataFrame(shares, table.columns, self._labels)

    def transform(self, rows: object, *, whiten: bool = False) -> pd.DataFrame:
        """The scores of new rows, in the table's units. They may have gaps.

        Parameters
        ----------
        rows : DataFrame, Series or array
            Columns are matched by label, or else by position. Rows with no value are left out.
        whiten : bool
            Give scores that have unit variance on the fitted table.

        Returns
        -------
        DataFrame, row x component
            In the units of `scores`, or of `whitened`.

        Raises
        ------
        InputError
            If a fitted column is absent, or there are no numbers.
        """
        values, index = self.model.table.standardise(rows)
        scores = self.model.encode(values)
        return pd.DataFrame(scores @ self.model.whitener if whiten else scores, index, self._labels)

    def reconstruct(self, n_components: int | None = None, rows: object = None) -> pd.DataFrame:
        """The table, or new `rows`, rebuilt from the first components, in its own units.

        Parameters
        ----------
        n_components : int, optional
            From 0, for the mean alone. By default all.
        rows : DataFrame, Series or array, optional
            New rows, in the table's units. They may have gaps.

        Returns
        -------
        DataFrame, row x variable
            With a value at each gap too.

        Raises
        ------
        InputError
            For a kernel fit, a count out of range, or rows that lack a column.
        """
        model, most = self.linear_model("reconstruction"), len(self.names)
        count = most if n_components is None else check_int("n_components", n_components, 0, most)
        scores = self.scores if rows is None else self.transform(rows)
        fitted = model.decode(scores.to_numpy()[:, :count]) * model.table.divisor + model.table.mean
        return pd.DataFrame(fitted, scores.index, model.table.columns)

    def residuals(self, n_components: int | None = None, rows: object = None) -> pd.DataFrame:
        """The table, or new `rows`, less its reconstruction from the first components. NaN at gaps.

        Parameters
        ----------
        n_components : int, optional
            From 0, for the mean alone. By default all.
        rows : DataFrame, Series or array, optional
            New rows, in the table's units. They may have gaps.

        Returns
        -------
        DataFrame, row x variable
            In the table's units.

        Raises
        ------
        InputError
            For a kernel fit, a count out of range, or rows that lack a column.
        """
        table = self.model.table
        values = table.values if rows is None else table.standardise(rows)[0]
        return values * table.divisor + table.mean - self.reconstruct(n_components, rows)

    def refitted(self, weights: Floats) -> tuple[Floats, Floats]:
        """Loadings and shares of variance under other row weights, matched to these in order and sign.

        Parameters
        ----------
        weights : array
            One for each row, such as the times that a resample drew it.

        Returns
        -------
        loadings : array, variable x component
            NaN for a component that is then not there.
        shares : array
            Of the variance, as fractions.

        Raises
        ------
        InputError
            If the rows with weight leave a column under two values, or do not vary.
        """
        from scipy.optimize import linear_sum_assignment

        table, count, used = self.model.table, len(self.names), weights > 0
        table = table.with_values(table.original[used], weights[used])
        # Two more are fitted, since a resample may change the order of the components.
        model = fit_model(table, min(count + 2, *table.values.shape))
        overlap = self.model.loadings.T @ model.loadings
        mine, theirs = linear_sum_assignment(np.abs(overlap), maximize=True)
        loadings, shares = np.full(self.model.loadings.shape, np.nan), np.full(count, np.nan)
        loadings[:, mine] = model.loadings[:, theirs] * np.sign(overlap[mine, theirs])
        shares[mine] = model.variances[theirs] / model.total
        return loadings, shares

    def first(self, n_components: int | None = None) -> Self:
        """A copy with only the leading components.

        By default it keeps them all if the fit was asked for fewer than the table has, and otherwise three.

        Parameters
        ----------
        n_components : int, optional
            How many to keep.

        Returns
        -------
        Components
            Of the same class as this.

        Raises
        ------
        InputError
            If there are not that many.
        """
        most = len(self.names)
        usual = most if most < min(self.model.table.values.shape) else min(most, 3)
        count = usual if n_components is None else check_int("n_components", n_components, 1, most)
        return replace(self, model=self.model.first(count), names=self.names[:count])

    def summary(self) -> pd.DataFrame:
        """By component: standard deviation, variance, share of variance and its running total."""
        table = pd.DataFrame({"standard deviation": np.sqrt(self.variances), "variance": self.variances})
        return table.assign(explained=self.explained, cumulative=self.explained.cumsum())

    def plot(self) -> "Figure":
        """The scree chart."""
        return self.plot_scree()

    def plot_scree(self) -> "Figure":
        """Each component's share of variance, and the running total."""
        return charts.scree_chart(self.explained, self.provenance)

    def plot_loadings(self, n_components: int = 3) -> "Figure":
        """The loadings of the first components.

        Parameters
        ----------
        n_components : int
            The most to show.

        Returns
        -------
        plotly.graph_objects.Figure
            Bars by variable.

        Raises
        ------
        InputError
            If `n_components` is not a whole number above zero.
        """
        loadings = self.loadings.iloc[:, : check_int("n_components", n_components)]
        return charts.loading_chart(loadings, self.provenance)

    def plot_scores(self, n_components: int = 3) -> "Figure":
        """The scores of the first components, row by row.

        Parameters
        ----------
        n_components : int
            The most to show.

        Returns
        -------
        plotly.graph_objects.Figure
            A line for each component.

        Raises
        ------
        InputError
            If `n_components` is not a whole number above zero.
        """
        scores = self.scores.iloc[:, : check_int("n_components", n_components)]
        return lines(scores, "Scores", "score", self.provenance)

    def plot_biplot(
        self, x: str | None = None, y: str | None = None, groups: pd.Series | None = None
    ) -> "Figure":
        """Rows and variables on two components (the first two by default), coloured by `groups` of rows.

        Parameters
        ----------
        x, y : str, optional
            The names of the components on the axes.
        groups : Series, optional
            A category for each row, labelled as the table is.

        Returns
        -------
        plotly.graph_objects.Figure
            Rows as points, and the twelve longest scaled loadings as arrows.

        Raises
        ------
        InputError
            If the axes are not two of the components, or `groups` does not match the rows.
        """
        if len(self.names) < 2:
            raise InputError("A biplot needs two components, and there is one. Fit more.")
        pair = [check_choice("component", name or self.names[i], self.names) for i, name in enumerate((x, y))]
        if pair[0] == pair[1]:
            raise InputError(f"Both axes are {pair[0]}. Choose two components.")
        if groups is not None:
            groups = aligned(groups, self.scores.index, "groups").iloc[:, 0]
            groups = groups.astype(object).fillna("no group").astype(str)
        titles = [f"{name} ({self.explained[name]:.1%})" for name in pair]
        scores, arrows = self.scores[pair], self.scaled_loadings[pair]
        return charts.biplot_chart(scores, arrows, titles, groups, self.provenance)

    def linear_model(self, what: str) -> Decomposition:
        """The fitted arrays, for a use that needs linear components.

        Parameters
        ----------
        what : str
            That use, for the error message.

        Returns
        -------
        Decomposition
            The same as `model`.

        Raises
        ------
        InputError
            If the components are a kernel's.
        """
        if self.method == "kernel":
            raise InputError(
                f'Kernel components are not linear, so they give no {what}. Use method="standard".'
            )
        return self.model


def check_fit(fit: object, fewest: int) -> Components:
    """`fit`, if it is a fit that holds at least `fewest` rows."""
    if not isinstance(fit, Components):
        raise InputError(
            f"fit is a {type(fit).__name__}. Give a result of principal_components or curve_factors."
        )
    if len(fit.model.scores) < fewest:
        raise InputError(f"The fit holds {len(fit.model.scores)} rows. Fit a table of at least {fewest}.")
    return fit


def aligned(given: object, index: pd.Index, name: str) -> pd.DataFrame:
    """A Series or DataFrame on the rows of `index`, matched by label."""
    if not isinstance(given, pd.Series | pd.DataFrame):
        raise InputError(
            f"{name} is a {type(given).__name__}. Give a Series or DataFrame with the table's labels."
        )
    frame = given
    if isinstance(given, pd.Series):
        frame = given.to_frame(name if given.name is None else given.name)
    if frame.index.equals(index):
        return frame
    if frame.index.has_duplicates or not frame.index.isin(index).any():
        raise InputError(f"{name}: labels are repeated, or none is in the table. Label it as the table is.")
    return frame.reindex(index)
