"""Rows unusual along the components (Hotelling's T-squared) or away from them (residual distance)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from risk.core import theme
from risk.core.errors import check_fraction
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.pca.components import Components, check_fit
from risk.pca.model import Decomposition

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_KINDS = {"ordinary": theme.GREY, "large move": theme.BLUE, "odd shape": theme.ORANGE, "both": theme.RED}


@dataclass(frozen=True, repr=False, eq=False)
class Outliers(Result):
    """How far each row lies along the components and away from them.

    Attributes
    ----------
    provenance : Provenance
        The table's last date and source, and any notes.
    rows : DataFrame by row
        `t_squared`, `residual` (a distance, in the scores' units) and `kind`: "ordinary", "large move"
        (past the first limit), "odd shape" (past the second) or "both".
    t_squared_limit, residual_limit : float
        What normal rows stay within, at the confidence asked for.
    """

    provenance: Provenance
    rows: pd.DataFrame
    t_squared_limit: float
    residual_limit: float

    def summary(self) -> pd.DataFrame:
        """The rows past either limit, furthest first."""
        along = np.sqrt(self.rows["t_squared"] / self.t_squared_limit)
        excess = np.maximum(along, self.rows["residual"] / self.residual_limit).to_numpy()
        return self.rows.iloc[np.argsort(-excess, kind="stable")[: np.count_nonzero(excess > 1)]]

    def plot(self) -> "Figure":
        """Each row by its two distances, with the limits."""
        chart = theme.figure(
            "Outliers", "distance along the components (T)", "residual distance", self.provenance
        )
        for kind, rows in self.rows.groupby("kind"):
            chart.add_scatter(
                x=np.sqrt(rows["t_squared"]),
                y=rows["residual"],
                text=theme.texts(rows.index.astype(str)),
                name=kind,
                mode="markers",
                marker={"color": _KINDS[kind], "size": 5, "opacity": 0.7},
            )
        line = {"color": theme.GREY, "dash": "dash", "width": 1}
        return chart.add_vline(self.t_squared_limit**0.5, line=line).add_hline(self.residual_limit, line=line)


def find_outliers(
    fit: Components, n_components: int | None = None, *, confidence: float = 0.99, rows: object = None
) -> Outliers:
    """Judge the fitted rows, or new `rows`, against limits that normal rows stay within with `confidence`.

    T-squared sums the squared whitened scores of the first components. The residual distance is the length of
    what they leave, and its limit is Box's scaled chi-squared.

    Parameters
    ----------
    fit : Components
        From `principal_components` or `curve_factors`.
    n_components : int, optional
        How many leading components. By default as many as were asked of the fit, or else three.
    confidence : float
        Of each limit, as a fraction.
    rows : DataFrame, Series or array, optional
        New rows in the table's units. They may have gaps.

    Returns
    -------
    Outliers
        Each row's two distances and its kind, with the limits.

    Raises
    ------
    InputError
        If the fit is a kernel fit or has under three rows, `rows` lack a column, or an option is out of
        range.

    References
    ----------
    Hotelling's T-squared statistic, and Box's approximation to a quadratic form in normal variables.
    """
    from scipy.stats import beta, chi2, f

    fit = check_fit(fit, 3).first(n_components)
    model, confidence = fit.linear_model("residual distance"), check_fraction("confidence", confidence)
    values, index = (model.table.values, model.table.index) if rows is None else model.table.standardise(rows)
    scores = model.scores if rows is None else model.encode(values)
    t_squared = ((scores @ model.whitener) ** 2).sum(axis=1)
    distance = np.sqrt(np.nansum((values - model.decode(scores)) ** 2, axis=1))
    n, k = model.table.effective_rows, np.count_nonzero(model.whitener.diagonal())
    # A fitted row helped to set the components, so its T-squared is a scaled beta; a new row's is a scaled F.
    if n <= k + 1:
        t_limit = chi2.ppf(confidence, k)
    elif rows is None:
        t_limit = (n - 1) ** 2 / n * beta.ppf(confidence, k / 2, (n - k - 1) / 2)
    else:
        t_limit = k * (n**2 - 1) / (n * (n - k)) * f.ppf(confidence, k, n - k)
    trace, squares = _residual_moments(model)
    limit = np.sqrt(1e3 * model.tolerance)
    if trace > limit**2:  # the multiple of a chi-squared that has the squared distance's mean and variance
        limit = np.sqrt(squares / trace * chi2.ppf(confidence, trace**2 / squares))
    large, odd = t_squared > t_limit, distance > limit
    kinds = np.select([large & odd, large, odd], ["both", "large move", "odd shape"], "ordinary")
    table = pd.DataFrame({"t_squared": t_squared, "residual": distance, "kind": kinds}, index)
    return Outliers(fit.provenance, table, float(t_limit), float(limit))


def _residual_moments(model: Decomposition) -> tuple[float, float]:
    """The trace of the residuals' covariance, and of its square."""
    table = model.table
    left = np.nan_to_num(model.residuals) * np.sqrt(table.covariance_weights)[:, None]
    gram = left.T @ left if left.shape[0] > left.shape[1] else left @ left.T
    trace, rows = gram.trace(), max(table.effective_rows - 1 - len(model.variances), 2)
    # Sampling noise alone adds trace^2 / rows to the sum of squares, which matters in a wide table.
    squares = ((gram**2).sum() - trace**2 / rows) * rows**2 / ((rows - 1) * (rows + 2))
    return trace, max(squares, trace**2 / left.shape[1])
