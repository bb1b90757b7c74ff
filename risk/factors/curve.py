"""Shift, twist and curvature of a curve history, and the components that they leave."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from risk.config.factors import FactorsConfig
from risk.core.arrays import Floats
from risk.core.charts import lines
from risk.core.errors import InputError, check_int, listing
from risk.factors.covariance import window_moments
from risk.factors.panel import CurvePanel, Curves, Day, curve_panel
from risk.factors.shapes import find_shapes, fitted_tenors
from risk.pca import charts
from risk.pca.components import Components, neutral_names
from risk.pca.eigen import leading_signs, sorted_eigh
from risk.pca.gaps import expected_rows
from risk.pca.model import Decomposition
from risk.pca.table import centred_table, decay_weights

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_FEW_ROWS = 20


@dataclass(frozen=True, repr=False, eq=False)
class CurveFactors(Components):
    """Curve factors, in bp. Scores are uncorrelated; loadings have unit length but need not be orthogonal.

    Attributes
    ----------
    model : Decomposition
        The fitted arrays, which the properties give with labels.
    names : sequence of str
        The named factors, then "PC4", "PC5"...
    method : str
        Always "standard".
    panel : CurvePanel
        The yields that were fitted.
    on : str
        "changes" or "levels".
    """

    _: KW_ONLY
    panel: CurvePanel
    on: str
    _json_fields = ("explained", "volatility")

    @property
    def projection(self) -> pd.DataFrame:
        """Factor x tenor: the scores of any move are projection @ move."""
        tenors = self.loadings.index
        return pd.DataFrame(self.model.encode(np.eye(len(tenors))).T, self.loadings.columns, tenors)

    @property
    def volatility(self) -> pd.Series:
        """The standard deviation of each score, in bp."""
        return np.sqrt(self.variances).rename("volatility")

    @property
    def named(self) -> list[str]:
        """The factors that have a shape: usually shift, twist and curvature."""
        return [name for name in self.names if name in self.panel.names]

    def summary(self) -> pd.DataFrame:
        """By factor: standard deviation in bp, share of variance and its running total."""
        unit = f"{self.panel.spacing} volatility" if self.on == "changes" else "standard deviation"
        table = super().summary().drop(columns="variance")
        model, fitted = self.model, fitted_tenors(self.panel.years, self.panel.curves)
        on_fitted = (model.slopes[fitted] ** 2).sum(axis=0)
        if not fitted.all() and model.covariance is not None and on_fitted.any():
            table["cumulative, from 1Y out"] = on_fitted.cumsum() / model.covariance.diagonal()[fitted].sum()
        return table.rename(columns={"standard deviation": f"{unit} (bp)"})

    def plot(self) -> "Figure":
        """The loadings of the named factors."""
        return self.plot_loadings(max(3, len(self.named)))

    def plot_loadings(self, n_components: int = 3) -> "Figure":
        """The loadings of the first factors along the curve.

        Parameters
        ----------
        n_components : int
            How many factors to draw.

        Returns
        -------
        Figure
            A line for each factor and curve.
        """
        loadings = self.loadings.iloc[:, : check_int("n_components", n_components)]
        return charts.loading_chart(loadings, self.provenance, runs=self.panel.curves)

    def plot_scores(self, n_components: int = 3) -> "Figure":
        """The first factors through time. Scores of changes are added up, with their mean put back.

        Parameters
        ----------
        n_components : int
            How many factors to draw.

        Returns
        -------
        Figure
            A line for each factor, in bp.
        """
        scores = self.scores + self.projection @ self.mean
        scores = scores.iloc[:, : check_int("n_components", n_components)]
        if self.on == "levels":
            return lines(scores, "Factor levels", "score (bp)", self.provenance)
        return lines(scores.cumsum(), "Cumulative factor moves", "score (bp)", self.provenance)

    def refitted(self, weights: Floats) -> tuple[Floats, Floats]:
        """Fit the same factors under other row weights, as a bootstrap does.

        Parameters
        ----------
        weights : ndarray
            One for each row of `scores`.

        Returns
        -------
        loadings : ndarray
            Tenor x factor. NaN for a shape that is then not there.
        shares : ndarray
            Each factor's share of variance, as a fraction; NaN likewise.
        """
        _, covariances = window_moments(self.model.table.values, weights[None], self.panel.places)
        names, variances, loadings, _ = _decompose(covariances[0], self.panel)
        columns = pd.Index(names).get_indexer(self.names)
        # An unnamed component is comparable only if the same shapes were taken out before it.
        is_unnamed = ~np.isin(self.names, self.panel.names)
        same_shapes = [name for name in names if name in self.panel.names][: len(self.names)] == self.named
        present = np.where((columns >= 0) & (same_shapes | ~is_unnamed), 1.0, np.nan)
        is_flipped = is_unnamed & ((loadings[:, columns] * self.model.loadings).sum(axis=0) < 0)
        shares = variances[columns] / max(variances.sum(), 1e-300)
        return loadings[:, columns] * np.where(is_flipped, -present, present), shares * present


@FactorsConfig.document
def curve_factors(
    curves: Curves,
    start: Day = None,
    end: Day = None,
    *,
    on: str = FactorsConfig.on,
    halflife: float | None = FactorsConfig.halflife,
    tenors: Sequence[str] | None = None,
    n_components: int | None = None,
) -> CurveFactors:
    """Principal components of a yield curve, named by shape.

    Shift raises yields, twist steepens and curvature raises the belly. They are fitted from one year out and
    extended to shorter tenors by regression, so noisy bills cannot displace them. Components of what they
    leave follow as "PC4", "PC5"..., and so does one whose shape is not there.

    Parameters
    ----------
    curves : CurveHistory, dict of them, or Market
        Several curves are fitted jointly, on their common dates. A curve that starts late shortens no other.
    start, end : date or "YYYY-MM-DD", optional
        Both included. The factors cover every tenor quoted on the last date, gaps or not.
    {on}
    {halflife}
    tenors : list of str, optional
        Fit these only.
    n_components : int, optional
        Keep this many. By default there is one for each tenor.

    Returns
    -------
    CurveFactors
        Loadings, scores and variances, in bp.

    Raises
    ------
    InputError
        If a tenor is unknown, a doubtful quote is unanswered, or the dates hold under two rows that vary.

    References
    ----------
    Litterman and Scheinkman (1991), "Common factors affecting bond returns".
    For tenors that start late: Anderson (1957) and Stambaugh (1997).
    """
    config, panel = FactorsConfig(on, halflife), curve_panel(curves, start, end, tenors)
    return fit_panel(panel.select(panel.levels.iloc[-1].notna().to_numpy()), config, n_components)


def fit_panel(panel: CurvePanel, config: FactorsConfig, n_components: int | None = None) -> CurveFactors:
    """The factors of every column of a panel."""
    frame, on = panel.table(config.on), config.on
    values, weights = frame.to_numpy(), decay_weights(len(frame), config.halflife)
    seen = ~np.isnan(values)
    rows, size = seen.any(axis=1), values.shape[1]
    count = size if n_components is None else check_int("n_components", n_components, 1, size)
    span = f"{panel.provenance.source}, {panel.yields.index[0]:%Y-%m-%d} to {panel.yields.index[-1]:%Y-%m-%d}"
    if rows.sum() < 2:
        raise InputError(f"{span}: factors need at least 2 {on}, not {rows.sum()}. Give more dates.")
    values, weights = values[rows], weights[rows] / weights[rows].sum()
    (mean,), (covariance,) = window_moments(values, weights[None], panel.places)
    if not covariance.trace() > 1e-16:
        raise InputError(f"{span}: the {on} never vary, so there are no factors. Choose other dates.")
    names, variances, loadings, projection = _decompose(covariance, panel)
    notes = []
    if rows.sum() < _FEW_ROWS:
        notes.append(f"There are only {rows.sum()} {on}, so the factors are rough.")
    elif (thin := seen.sum(axis=0) < _FEW_ROWS).any():
        notes.append(
            f"Little history, so loadings lean on neighbouring tenors: {listing(frame.columns[thin])}."
        )
    table = centred_table(frame[rows], mean, weights, panel.provenance.noting(notes))
    encoder = partial(np.matvec, projection)
    scores = expected_rows(table.values, covariance) @ projection.T
    model = Decomposition(table, variances, loadings, scores, covariance.trace(), "eigh", covariance, encoder)
    return CurveFactors(model, names, panel=panel, on=on).first(count)


def _decompose(covariance: Floats, panel: CurvePanel) -> tuple[list[str], Floats, Floats, Floats]:
    """Names, variances, loadings and projection: the named factors, then components of what they leave."""
    shapes = find_shapes(covariance[None], panel.years, panel.curves)
    found = shapes.found[0]
    loadings, weights = shapes.loadings[0][:, found], shapes.weights[0][:, found]
    size, named = loadings.shape
    names = [name for name, there in zip(panel.names, found, strict=False) if there]
    # What the named factors leave of any move lies in the null space of their weights.
    null_space = np.linalg.qr(weights, "complete").Q[:, named:]
    into_null_space = null_space.T @ (np.eye(size) - loadings @ weights.T)
    variances, rotation = np.zeros(0), null_space[:0]
    if named < size:
        variances, rotation = sorted_eigh(into_null_space @ covariance @ into_null_space.T)
    rotation = rotation * leading_signs(null_space @ rotation)
    return (
        names + neutral_names(size)[named:],
        np.concatenate([shapes.variances[0][found], variances]),
        np.hstack([loadings, null_space @ rotation]),
        np.vstack([weights.T, rotation.T @ into_null_space]),
    )
