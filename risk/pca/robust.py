"""Fits that resist bad values: low rank plus sparse for bad cells, and reweighting for outlying rows."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from risk.core import theme
from risk.core.arrays import Floats, Mask
from risk.core.charts import axis_values
from risk.pca.components import Components, neutral_names
from risk.pca.gaps import GapPatterns
from risk.pca.model import Decomposition, fit_model
from risk.pca.table import PreparedTable, nonzero

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_MOST_REWEIGHTINGS = 50
_MOST_PURSUIT_STEPS = 500
_MOST_REVIEWS = 4
_NEARBY_ROWS = 21
_COMPONENTS = 5  # that stand for the common moves, where no whole covariance is used
_NORMAL_80 = 1.2816  # a fifth of standard normal values are larger than this in size


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class RobustComponents(Components):
    """Components of a table without its bad cells. `sparse` holds their errors, and zero elsewhere.

    Attributes
    ----------
    model, names, method : see Components
        Of the table with its bad cells as gaps.
    sparse : DataFrame, row x variable
        Each bad cell less its expected value, in the table's units.

    References
    ----------
    Lin, Chen and Ma, the inexact augmented Lagrangian method for principal component pursuit.
    """

    sparse: pd.DataFrame

    @property
    def cleaned(self) -> pd.DataFrame:
        """The table with each bad cell at the value that the rest of its row implies. Gaps stay gaps."""
        table = self.model.table
        known = (self.sparse != 0) | ~np.isnan(table.values)
        return pd.DataFrame(self.model.completed(), table.index, table.columns).where(known)

    @property
    def bad_ticks(self) -> pd.DataFrame:
        """By row and column, largest error first: the value found, the value expected and the error."""
        rows, columns = np.nonzero(self.sparse.to_numpy())
        error, expected = self.sparse.to_numpy()[rows, columns], self.cleaned.to_numpy()[rows, columns]
        labels = pd.MultiIndex.from_arrays([self.sparse.index[rows], self.sparse.columns[columns]])
        ticks = pd.DataFrame({"found": expected + error, "expected": expected, "error": error}, labels)
        return ticks.sort_values("error", key=abs, ascending=False)

    def plot_bad_ticks(self) -> "Figure":
        """The errors, row by row."""
        ticks = self.bad_ticks["error"]
        return theme.figure("Bad ticks", "", "error", self.provenance).add_scatter(
            x=axis_values(ticks.index.get_level_values(0)),
            y=ticks,
            text=theme.texts(ticks.index.get_level_values(1)),
            mode="markers",
            marker={"color": theme.RED, "size": 5},
        )


def fit_robust(table: PreparedTable, count: int, solver: str, threshold: float) -> RobustComponents:
    """Find bad cells, then fit the table with those as gaps."""
    original, bad = table.original, _bad_cells(table, threshold)
    model = fit_model(table.with_values(np.where(bad, np.nan, original)), count, solver)
    errors = np.where(bad, original - model.completed(), 0.0)
    model = model.noting([f"Bad cells set aside: {bad.sum():,} (see bad_ticks)."])
    sparse = pd.DataFrame(errors, table.index, table.columns)
    return RobustComponents(model, neutral_names(count), "robust", sparse=sparse)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class ReweightedComponents(Components):
    """Components with outlying rows weighted down. `trust` is each row's weight, 1 for an ordinary row.

    Attributes
    ----------
    model, names, method : see Components
        Of the weighted table.
    trust : Series by row
        From 0 to 1. It multiplies any weight that the row was given.
    """

    trust: pd.Series


def fit_reweighted(table: PreparedTable, count: int, solver: str) -> ReweightedComponents:
    """Weight rows by min(1, limit / squared distance)^2, refitting until the weights settle.

    The distance is Mahalanobis under the first components plus even noise, and the limit is its 99% point.
    """
    from scipy.special import chdtri

    original = table.original
    sizes = np.nanmean(_robustly_scaled(table) ** 2, axis=1)
    trust = _row_weights(sizes, np.quantile(sizes, 0.75))
    kept = min(_COMPONENTS, *original.shape)
    model = fit_model(table.with_values(original, table.weights * trust), kept, solver)
    filled, columns = model.completed(), original.shape[1]
    # The limit is the median distance, which outliers do not move, times the ratio of a chi-squared's 99%
    # point to its median.
    limit_over_median = chdtri(columns, 0.01) / chdtri(columns, 0.5)
    for _ in range(_MOST_REWEIGHTINGS):
        model = fit_model(table.with_values(filled, table.weights * trust), kept)
        noise = max(model.total - model.variances.sum(), 1e3 * model.tolerance) / max(columns - kept, 1)
        t_squared = ((model.scores @ model.whitener) ** 2).sum(axis=1)
        distances = t_squared + (model.residuals**2).sum(axis=1) / noise
        last, trust = trust, _row_weights(distances, np.median(distances) * limit_over_median)
        if np.abs(trust - last).max() < 1e-4:
            break
    model = fit_model(table.with_values(original, table.weights * trust), count, solver)
    labelled = pd.Series(trust, table.index, name="trust")
    return ReweightedComponents(model, neutral_names(count), "reweighted", trust=labelled)


def _row_weights(distances: Floats, limit: float) -> Floats:
    return (limit / np.maximum(distances, limit)) ** 2 if limit > 0 else np.ones(len(distances))


def _bad_cells(table: PreparedTable, threshold: float) -> Mask:
    """Cells that are `threshold` times their column's noise away from what the rest of their row implies."""
    # Pursuit gives a start that bad cells cannot distort. It also takes some real moves for errors, so the
    # cells are then reviewed.
    original = table.original
    low_rank, sparse = principal_component_pursuit(_robustly_scaled(table))
    noise = np.maximum(_robust_std(sparse), 0.25 * np.nanquantile(np.abs(sparse), 0.95, axis=0)).clip(1e-4)
    bad = np.abs(sparse) > threshold * noise * np.sqrt(np.mean(low_rank**2, axis=1, keepdims=True)).clip(1)
    count = min(_COMPONENTS, max(min(bad.shape) // 3, 1))
    for _ in range(_MOST_REVIEWS):
        model = fit_model(table.with_values(np.where(bad, np.nan, original)), count)
        last, bad = bad, _review((original - model.table.mean) / model.table.divisor, model, threshold)
        if np.array_equal(last, bad):
            break
    return bad


def _robustly_scaled(table: PreparedTable) -> Floats:
    """The table about its medians, in units that a few wild values do not inflate."""
    values = table.original
    values = values - (np.nanmedian(values, axis=0) if table.centred else 0)
    std = _robust_std(values)
    std = np.where(std > 0, std, np.sqrt(np.nanmean(values**2, axis=0)))
    return values / nonzero(std)


def _robust_std(values: Floats) -> Floats:
    """Each column's standard deviation if it were normal, from the size that a fifth of its values exceed."""
    return np.nanquantile(np.abs(values), 0.8, axis=0) / _NORMAL_80


def _review(values: Floats, model: Decomposition, threshold: float) -> Mask:
    """Test every cell again, against a `model` that was fitted without the cells so far thought bad.

    One bad cell makes its neighbours look odd too, so a row's worst cell is set aside before the next is
    tested. The limit is higher where the column is noisy in nearby rows, or where the rest of the row moves a
    lot.
    """
    covariance, clean = model.full_covariance(), model.table.values
    residual_std = np.sqrt(np.nanmean(model.residuals**2, axis=0)).clip(1e-6 * model.total**0.5)

    def z_scores(rows: Floats) -> Floats:
        if covariance is None:
            return np.abs(rows - model.decode(model.encode(rows))) / residual_std
        return np.abs(GapPatterns(np.isnan(rows)).std_residuals(rows, covariance))

    usual = z_scores(clean)
    nearby = pd.DataFrame(usual).rolling(_NEARBY_ROWS, min_periods=1, center=True).quantile(0.8) / _NORMAL_80
    limit = threshold * np.fmax(nearby.to_numpy(), _robust_std(usual).clip(0.25))
    kept, z_kept, z_removed = values.copy(), z_scores(values), np.zeros(values.shape)
    allowance = (~np.isnan(values)).sum(axis=1) // 3  # at most a third of a row can be bad
    while len(rows := np.flatnonzero((z_kept > limit).any(axis=1) & (allowance > 0))):
        columns = np.nanargmax(np.where(z_kept[rows] > limit[rows], z_kept[rows], np.nan), axis=1)
        z_removed[rows, columns], kept[rows, columns] = z_kept[rows, columns], np.nan
        z_kept[rows] = z_scores(kept[rows])
        allowance[rows] -= 1
    moves = kept / np.sqrt(np.nanmean(clean**2, axis=0)).clip(1e-300)
    counted = np.maximum((~np.isnan(kept)).sum(axis=1), 1)
    row_variance = np.nansum(z_kept**2, axis=1) / counted
    row_move = np.sqrt(np.nansum(moves**2, axis=1) / counted)
    # A row that moves four times as much as usual is allowed twice the noise.
    return z_removed > threshold * np.sqrt(np.maximum(row_variance, row_move))[:, None]


def principal_component_pursuit(values: Floats) -> tuple[Floats, Floats]:
    """Principal component pursuit: the L + S = values that minimises |L|_* + |S|_1 / sqrt(longer side).

    Solved by the inexact augmented Lagrangian method of Lin, Chen and Ma. S is NaN at gaps.
    """
    if values.shape[0] < values.shape[1]:
        low_rank, sparse = principal_component_pursuit(values.T)
        return low_rank.T, sparse.T
    missing, known = np.isnan(values), np.nan_to_num(values)
    l1_weight = np.where(missing, 0.0, len(values) ** -0.5)
    size = max(float(np.linalg.norm(known)), 1e-300)
    low_rank, multiplier, penalty = np.zeros(known.shape), np.zeros(known.shape), 1.25 / size
    for _ in range(_MOST_PURSUIT_STEPS):
        target = known + multiplier / penalty
        rest = target - low_rank
        # The best S given L shrinks each cell toward zero, and the best L given S each singular value.
        sparse = rest - np.clip(rest, -l1_weight / penalty, l1_weight / penalty)
        rest = target - sparse
        squares, vectors = np.linalg.eigh(rest.T @ rest)
        low_rank = rest @ (vectors * (1 - 1 / np.maximum(np.sqrt(squares.clip(0)) * penalty, 1)) @ vectors.T)
        residual = known - low_rank - sparse
        multiplier += penalty * residual
        penalty *= 1.2
        if np.linalg.norm(residual) < 1e-7 * size:
            break
    return low_rank, np.where(missing, np.nan, sparse)
