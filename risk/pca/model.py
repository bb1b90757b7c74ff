"""A fitted set of components on plain arrays, and the ordinary fit that makes one."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from risk.core.arrays import Floats
from risk.core.errors import InputError
from risk.pca.eigen import leading_signs, sorted_eigh
from risk.pca.gaps import distinct_gaps, expected_rows, fit_covariance, nipals, scores_from_known
from risk.pca.solvers import solve
from risk.pca.table import PreparedTable

SOLVERS = ("auto", "eigh", "svd", "lanczos", "em", "nipals")
_WIDEST_EM = 600
_EM_WORK = 3e9  # the sum, over patterns of gaps, of their number cubed
_MOST_NIPALS = 10
_RANK_TOLERANCE = 1e-13  # as a share of the total variance


@dataclass(frozen=True, eq=False)
class Decomposition:
    """Components of `table.values`. `total` is the table's whole variance.

    `covariance` is the variables' covariance, if the fit estimated one. `encoder` turns rows into scores
    where that is not done by least squares on the loadings. `regression` is set where scores are correlated,
    as in a sparse fit. It holds the matrix that whitens each score against those before it, and the
    variables' slopes on the whitened scores.
    """

    table: PreparedTable
    variances: Floats
    loadings: Floats
    scores: Floats
    total: float
    solver: str
    covariance: Floats | None = None
    encoder: Callable[[Floats], Floats] | None = None
    regression: tuple[Floats, Floats] | None = None

    @property
    def tolerance(self) -> float:
        """The variance below which a component is rounding error."""
        return _RANK_TOLERANCE * self.total

    @property
    def whitener(self) -> Floats:
        """Scores times this matrix are uncorrelated with unit variance, or zero where they have none."""
        if self.regression:
            return self.regression[0]
        return np.diag(np.where(self.variances > self.tolerance, self.variances, np.inf) ** -0.5)

    @property
    def slopes(self) -> Floats:
        """Variable x component: the move for one unit of each whitened score."""
        return self.regression[1] if self.regression else self.loadings * np.sqrt(self.variances)

    @property
    def residuals(self) -> Floats:
        """What the components leave of the standardised table; NaN at gaps."""
        return self.table.values - self.decode(self.scores)

    def noting(self, notes: list[str]) -> "Decomposition":
        """The same with further notes."""
        return replace(self, table=replace(self.table, provenance=self.table.provenance.noting(notes)))

    def decode(self, scores: Floats) -> Floats:
        """Standardised rows, as the scores of the first few components give them."""
        count = scores.shape[1]
        if self.regression:
            return scores @ self.whitener[:count, :count] @ self.slopes[:, :count].T
        return scores @ self.loadings[:, :count].T

    def first(self, count: int) -> "Decomposition":
        """The same with only its leading components."""
        return replace(
            self,
            variances=self.variances[:count],
            loadings=self.loadings[:, :count],
            scores=self.scores[:, :count],
            regression=self.regression and (self.whitener[:count, :count], self.slopes[:, :count]),
        )

    def full_covariance(self) -> Floats | None:
        """The covariance of the variables, if there are rows enough to regress each on the others."""
        table = self.table
        if self.covariance is None and not table.has_gaps and gap_solver(table) == "em":
            return (table.values.T * table.covariance_weights) @ table.values
        return self.covariance

    def filled(self, values: Floats) -> Floats:
        """Standardised rows with each gap at its expected value."""
        missing = np.isnan(values)
        if not missing.any():
            return values
        if (covariance := self.full_covariance()) is not None:
            return expected_rows(values, covariance)
        # Without a whole covariance, the leading components and equal noise stand in for one.
        slopes = self.slopes[:, : min(_MOST_NIPALS, max(1, len(self.scores) // 3))]
        noise = (self.total - (slopes**2).sum()) / max(1, values.shape[1] - slopes.shape[1])
        scores = scores_from_known(values, slopes, max(noise, self.tolerance))
        return np.where(missing, scores @ slopes.T, values)

    def completed(self) -> Floats:
        """The table in its own units, with each gap at its expected value."""
        return self.filled(self.table.values) * self.table.divisor + self.table.mean

    def encode(self, values: Floats) -> Floats:
        """The scores of standardised rows."""
        values = self.filled(values)
        scores = self.encoder(values) if self.encoder else values @ np.linalg.pinv(self.loadings).T
        return scores[:, : len(self.variances)]


def gap_solver(table: PreparedTable) -> str:
    """EM where there are rows enough to estimate a whole covariance, and NIPALS for wider tables."""
    rows, columns = table.values.shape
    if columns <= min(30, rows):
        return "em"
    if columns > min(_WIDEST_EM, rows / 3):
        return "nipals"
    gaps = np.isnan(table.values[distinct_gaps(table.values)[0]]).sum(axis=1)
    return "em" if (gaps.astype(float) ** 3).sum() < _EM_WORK else "nipals"


def fit_model(table: PreparedTable, count: int, solver: str = "auto") -> Decomposition:
    """Ordinary principal components."""
    if table.has_gaps and solver == "auto":
        solver = gap_solver(table)
    if solver == "em":
        table, covariance = fit_covariance(table)
        total = check_variance(covariance.trace())
        variances, loadings = sorted_eigh(covariance, count)
        scores = expected_rows(table.values, covariance) @ loadings
        return Decomposition(table, variances, loadings, scores, total, solver, covariance)
    if solver == "nipals":
        return _by_nipals(table, count)
    if table.has_gaps:
        raise InputError(f'Table: it has gaps, which solver {solver!r} cannot take. Use solver="auto".')
    weights = table.covariance_weights
    if weights.min() == weights.max():  # equal weights can be applied afterwards, which saves a copy
        matrix, factor = table.values, weights[0]
    else:
        matrix, factor = table.values * np.sqrt(weights)[:, None], 1.0
    total = check_variance(np.linalg.norm(matrix) ** 2 * factor)
    squares, loadings, solver = solve(matrix, count, solver)
    return Decomposition(table, squares * factor, loadings, (loadings.T @ table.values.T).T, total, solver)


def _by_nipals(table: PreparedTable, count: int) -> Decomposition:
    """The leading components by NIPALS, which skips gaps, and any others from what those leave."""
    check_variance(np.nansum(table.values**2))
    leading = min(count, _MOST_NIPALS) if table.has_gaps else count
    variances, loadings, scores, converged = nipals(table, leading)
    residual = np.nan_to_num(table.values - scores @ loadings.T)
    rest = table.covariance_weights @ residual**2 / (table.weights @ ~np.isnan(table.values))
    total = variances.sum() + rest.sum()
    if count > leading:
        # Small components are too close together for NIPALS: they come from what the leading ones leave.
        residual -= residual @ loadings @ loadings.T
        weighted = residual * np.sqrt(table.covariance_weights)[:, None]
        squares, more, _ = solve(weighted, count - leading, "eigh")
        variances = np.append(variances, squares * rest.sum() / max((weighted**2).sum(), 1e-300))
        loadings, scores = np.hstack([loadings, more]), np.hstack([scores, residual @ more])
        loadings, triangle = np.linalg.qr(loadings)
        order = np.argsort(-variances, kind="stable")
        loadings = loadings * np.where(triangle.diagonal() < 0, -1, 1)
        variances, loadings, scores = variances[order], loadings[:, order], scores[:, order]
    signs = leading_signs(loadings)
    model = Decomposition(table, variances, loadings * signs, scores * signs, total, "nipals")
    note = "NIPALS did not settle on every component: those with nearly equal variances may be mixed."
    return model if converged else model.noting([note])


def check_variance(total: float) -> float:
    """A table's total variance, refused if there is none."""
    if not total > 0:
        raise InputError("Table: every column is constant, so it has no components. Give values that vary.")
    return float(total)
