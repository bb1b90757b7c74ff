"""A fitted set of components on plain arrays, and the ordinary fit that makes one."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from risk.core.arrays import Floats
from risk.core.errors import InputError
from risk.pca.eigen import leading_signs, sorted_eigh
from risk.pca.gaps import expected_rows, fit_covariance, nipals, scores_from_known
from risk.pca.solvers import solve
from risk.pca.table import Table

SOLVERS = ("auto", "eigh", "svd", "lanczos", "em", "nipals")
_WIDEST_EM = 300


@dataclass(frozen=True, eq=False)
class Model:
    """Components of `table.values`. `total` is the table's whole variance.

    `covariance` is kept where gaps were fitted, and `encoder` where scores are not a least-squares projection.
    """

    table: Table
    variances: Floats
    loadings: Floats
    scores: Floats
    total: float
    solver: str
    covariance: Floats | None = None
    encoder: Callable[[Floats], Floats] | None = None

    def first(self, count: int) -> "Model":
        """The same with only its leading components."""
        return replace(
            self,
            variances=self.variances[:count],
            loadings=self.loadings[:, :count],
            scores=self.scores[:, :count],
        )

    def filled(self, values: Floats) -> Floats:
        """Standardised rows with each gap at its expected value."""
        if self.covariance is not None:
            return expected_rows(values, self.covariance)
        missing = np.isnan(values)
        if not missing.any():
            return values
        if values.shape[1] <= min(_WIDEST_EM, len(self.scores) / 3) and not self.table.has_gaps:
            return expected_rows(values, (self.table.values.T * self.table.row_factors) @ self.table.values)
        noise = (self.total - self.variances.sum()) / max(1, values.shape[1] - len(self.variances))
        scores = scores_from_known(values, self.loadings, self.variances, noise)
        return np.where(missing, scores @ self.loadings.T, values)

    def encode(self, values: Floats) -> Floats:
        """The scores of standardised rows."""
        values = self.filled(values)
        return self.encoder(values) if self.encoder else values @ np.linalg.pinv(self.loadings).T


def gap_solver(table: Table) -> str:
    """EM where there are rows enough to estimate a whole covariance, and NIPALS for wider tables."""
    rows, columns = table.values.shape
    return "em" if columns <= 30 or columns <= min(_WIDEST_EM, rows / 3) else "nipals"


def fit_model(table: Table, count: int, solver: str = "auto") -> Model:
    """Ordinary principal components."""
    if table.has_gaps and solver == "auto":
        solver = gap_solver(table)
    if solver == "em":
        table, covariance = fit_covariance(table)
        total = _some_variance(covariance.trace())
        variances, loadings = sorted_eigh(covariance, count)
        scores = expected_rows(table.values, covariance) @ loadings
        return Model(table, variances, loadings, scores, total, solver, covariance)
    if solver == "nipals":
        return _by_nipals(table, count)
    if table.has_gaps:
        raise InputError(f'Table: it has gaps, which solver {solver!r} cannot take. Use solver="auto".')
    factors = table.row_factors
    even = factors.min() == factors.max()
    matrix, factor = (table.values, factors[0]) if even else (table.values * np.sqrt(factors)[:, None], 1.0)
    flat = matrix.ravel(order="K")
    total = _some_variance(flat @ flat * factor)
    squares, loadings, solver = solve(matrix, count, solver)
    return Model(table, squares * factor, loadings, (loadings.T @ table.values.T).T, total, solver)


def _by_nipals(table: Table, count: int) -> Model:
    _some_variance(np.nansum(table.weights @ np.nan_to_num(table.values) ** 2))
    variances, loadings, scores, settled = nipals(table, count)
    residual = np.nan_to_num(table.values - scores @ loadings.T)
    rest = table.row_factors @ residual**2 / (table.weights @ ~np.isnan(table.values))
    if not settled:
        note = "NIPALS did not settle on every component: those with nearly equal variances may be mixed."
        table = replace(table, provenance=table.provenance.noting([note]))
    signs = leading_signs(loadings)
    return Model(table, variances, loadings * signs, scores * signs, variances.sum() + rest.sum(), "nipals")


def _some_variance(total: float) -> float:
    if not total > 0:
        raise InputError("Table: every column is constant, so it has no components. Give values that vary.")
    return float(total)
