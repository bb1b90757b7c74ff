"""How many components a table supports."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from risk.core import theme
from risk.core.errors import check_fraction, check_int
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.pca import charts
from risk.pca.components import neutral_names
from risk.pca.model import Decomposition, fit_model, gap_solver
from risk.pca.table import PreparedTable, prepare

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

RULES = ("marchenko-pastur", "bootstrap")


@dataclass(frozen=True, repr=False, eq=False)
class ComponentCount(Result):
    """The number of components by each rule.

    Attributes
    ----------
    provenance : Provenance
        The table's last date and source, and any notes.
    by_variance, marchenko_pastur, bootstrap : int
        The count by the variance threshold, by the noise edge and by the parametric bootstrap.
    edge : float
        The largest variance that noise would give, as a fraction of the total.
    p_values : Series by component
        The bootstrap's, up to the first component that fails.
    explained : Series by component
        Its share of the variance, as a fraction.
    """

    provenance: Provenance
    by_variance: int
    marchenko_pastur: int
    bootstrap: int
    edge: float
    p_values: pd.Series
    explained: pd.Series

    def summary(self) -> pd.DataFrame:
        """Each rule's count, and the share of variance that those components explain."""
        counts = {
            "variance threshold": self.by_variance,
            "Marchenko-Pastur edge": self.marchenko_pastur,
            "parametric bootstrap": self.bootstrap,
        }
        shares = [self.explained.iloc[:count].sum() for count in counts.values()]
        return pd.DataFrame({"components": pd.Series(counts), "explained": shares})

    def plot(self) -> "Figure":
        """The scree chart, with the noise edge."""
        chart = charts.scree_chart(self.explained, self.provenance)
        line = {"color": theme.RED, "dash": "dash", "width": 1}
        return chart.add_hline(self.edge * 100, line=line, annotation_text="noise edge")


def count_components(
    table: object,
    scale: bool = False,
    *,
    threshold: float = 0.95,
    level: float = 0.05,
    draws: int = 1000,
    seed: int = 0,
) -> ComponentCount:
    """Count components by a variance `threshold`, by the Marchenko-Pastur edge and by a bootstrap at `level`.

    The last two compare with independent noise of equal variance in every column.

    Parameters
    ----------
    table : DataFrame or two-dimensional array
        A row for each observation and a column for each variable. Gaps (NaN) are allowed.
    scale : bool
        Divide each column by its standard deviation first.
    threshold : float
        The share of variance to reach, as a fraction.
    level : float
        The bootstrap's significance level, as a fraction.
    draws : int
        Simulated tables of noise for each component, from 20 to 100,000.
    seed : int
        The seed of those draws.

    Returns
    -------
    ComponentCount
        The three counts, with the edge and the p-values behind them.

    Raises
    ------
    InputError
        If the table is not numeric or does not vary, or an option is out of range.

    References
    ----------
    Forkman and Piepho (2014), "Parametric bootstrap methods for testing multiplicative terms in GGE and
    AMMI models", Biometrics 70(3), 639-647.
    """
    threshold, level = check_fraction("threshold", threshold), check_fraction("level", level)
    draws, seed = check_int("draws", draws, 20, 100_000), check_int("seed", seed, 0)
    data = prepare(table, scale=scale)
    for model in _growing_fits(data, "auto"):
        p_values = _bootstrap(model, level, draws, seed)
        above, edge = _marchenko_pastur(model)
        counts = _by_variance(model, threshold), above, sum(p <= level for p in p_values)
        if max(counts) < len(model.variances):
            break
    return ComponentCount(
        data.provenance,
        *counts,
        edge / model.total,
        pd.Series(p_values, neutral_names(len(p_values)), name="p-value", dtype=float),
        pd.Series(model.variances / model.total, neutral_names(len(model.variances)), name="explained"),
    )


def fit_by_rule(table: PreparedTable, rule: float | str, solver: str, seed: int) -> Decomposition:
    """Ordinary components: as many as a share of variance or one of `RULES` asks for, and at least one."""
    for model in _growing_fits(table, solver):
        if not isinstance(rule, str):
            count = _by_variance(model, rule)
        elif rule == "bootstrap":
            count = sum(p <= 0.05 for p in _bootstrap(model, 0.05, 1000, seed))
        else:
            count, _ = _marchenko_pastur(model)
        if count < len(model.variances):
            break
    notes = [] if count else ["No component stands out from noise; the first is shown all the same."]
    return model.first(max(count, 1)).noting(notes)


def _growing_fits(table: PreparedTable, solver: str) -> Iterator[Decomposition]:
    """Fits with more and more components, where fitting all at once would be slow."""
    most = min(table.values.shape)
    stepwise = solver == "nipals" or (table.has_gaps and solver == "auto" and gap_solver(table) == "nipals")
    count = 4 if stepwise else most
    while count < most:
        yield fit_model(table, count, solver)
        count *= 2
    yield fit_model(table, most, solver)


def _by_variance(model: Decomposition, threshold: float) -> int:
    """The fewest components that reach this share of the variance."""
    short = np.count_nonzero(model.variances.cumsum() < model.total * (threshold - 1e-12))
    return min(int(short) + 1, len(model.variances))


def _effective_shape(model: Decomposition) -> tuple[float, int]:
    """The table's effective degrees of freedom in rows, and its number of columns that vary.

    With gaps, the rows are those that a typical pair of columns shares.
    """
    table = model.table
    seen = 1 - np.isnan(table.values).mean() if table.has_gaps else 1.0
    varying = int((np.nanmax(np.abs(table.values), axis=0) > 0).sum())
    rows = table.effective_rows * seen**2
    return max(rows - 1 if table.centred else rows, 1.0), varying


def noise_edge(columns: int, rows: float) -> float:
    """The largest eigenvalue in the sample correlation of independent columns (Marchenko and Pastur)."""
    return float((1 + np.sqrt(columns / rows)) ** 2)


def _marchenko_pastur(model: Decomposition) -> tuple[int, float]:
    """The number of components above the edge, noise variance x (1 + sqrt(columns / rows))^2, and the edge.

    The noise variance is estimated twice: first from the whole variance, and then from what the components
    above the first edge leave. Iterating further would count nearly every component if the columns' noise is
    unequal.
    """
    rows, columns = _effective_shape(model)
    count = 0
    for _ in range(2):
        noise = (model.total - model.variances[:count].sum()) / max(columns - count, 1)
        noise *= rows / max(rows - count, 1)
        edge = max(noise * noise_edge(columns, rows), model.tolerance * columns)
        count = int(np.count_nonzero(model.variances > edge))
    return count, float(edge)


def _bootstrap(model: Decomposition, level: float, draws: int, seed: int) -> list[float]:
    """Each component's p-value, up to the first that fails, by Forkman and Piepho's parametric bootstrap.

    It tests whether the component has more of the remaining variance than the first of pure noise would.
    """
    rows, columns = _effective_shape(model)
    rng, p_values, remaining = np.random.default_rng(seed), [], model.total
    for done, variance in enumerate(model.variances):
        short, long = sorted((round(rows) - done, columns - done))
        if short < 2 or variance < model.tolerance * columns:
            break
        p_values.append((1 + _noise_exceedances(variance / remaining, short, long, draws, rng)) / (1 + draws))
        if p_values[-1] > level:
            break
        remaining -= variance
    return p_values


def _noise_exceedances(share: float, short: int, long: int, draws: int, rng: np.random.Generator) -> int:
    """In how many normal tables of this shape the first component has more than `share` of the variance.

    Such a table has the same singular values, in law, as a bidiagonal matrix B of chi variables (Dumitriu and
    Edelman). The signs of the pivots of a tridiagonal matrix show whether any eigenvalue is above a bound. So
    a draw costs O(`short`), the table's shorter side, and needs no decomposition.
    """
    diagonal = rng.chisquare(long - np.arange(short)[:, None], (short, draws))
    below = rng.chisquare(short - np.arange(1, short)[:, None], (short - 1, draws))
    bound = share * (diagonal.sum(axis=0) + below.sum(axis=0))
    # The pivots of (bound - B B') are all positive if and only if every eigenvalue is below the bound.
    pivot = bound - diagonal[0]
    exceeds = pivot <= 0
    for before, off, here in zip(diagonal, below, diagonal[1:], strict=False):
        pivot = bound - here - off - before * off / np.where(exceeds, 1.0, pivot)
        exceeds |= pivot <= 0
    return int(exceeds.sum())
