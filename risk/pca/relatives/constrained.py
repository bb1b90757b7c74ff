"""Factors whose loadings are constrained: zero where a pattern says so, or nowhere negative."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Mask
from risk.core.charts import heat_map
from risk.core.errors import InputError, check_int, listing
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.pca.eigen import leading_signs, sorted_eigh
from risk.pca.relatives.tables import complete_rows, require_non_negative

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_MOST_STEPS = 2000
_UNSETTLED = "The fit did not settle, so its factors are rough. Try fewer of them."


@dataclass(frozen=True, repr=False, eq=False)
class ConstrainedFactors(Result):
    """Factors whose `scores @ loadings.T` approximates the table, less its mean for network components.

    Attributes
    ----------
    provenance : Provenance
        The table's last date and source, and how much of it the factors explain together.
    loadings : DataFrame, variable x factor
        Columns have unit length.
    scores : DataFrame, row x factor
        In the table's units.
    shares : Series by factor
        Fractions: of the table's variance for network components, and of the fitted table's sum for
        non-negative ones.
    explained : float
        The share of the table's variance that all the factors explain, as a fraction.
    """

    provenance: Provenance
    loadings: pd.DataFrame
    scores: pd.DataFrame
    shares: pd.Series
    explained: float

    def summary(self) -> pd.DataFrame:
        """By factor: its share, and the variable that it loads on most."""
        return pd.DataFrame({"share": self.shares, "largest on": self.loadings.abs().idxmax()})

    def plot(self) -> "Figure":
        """The loadings."""
        table = self.loadings
        if table.index.nlevels > 1:
            table = table.set_axis([" ".join(map(str, label)) for label in table.index])
        return heat_map(table, "Loadings", self.provenance)


def network_components(table: object, pattern: Mapping[str, object]) -> ConstrainedFactors:
    """Least-squares factors that each load only on the columns given, such as global and country factors.

    The scores are kept uncorrelated, so what countries share goes to the global factor. In the original
    method they are free, and the countries' factors would absorb the common move and be correlated. Factors
    that have the same columns are rotated to their own principal components.

    Parameters
    ----------
    table : DataFrame or two-dimensional array
        Rows with a gap are left out and counted.
    pattern : dict
        For each factor's name, the labels of its columns as `table[...]` takes them, or None for all.

    Returns
    -------
    ConstrainedFactors
        Loadings that are exactly zero outside the pattern, and scores.

    Raises
    ------
    InputError
        If a label is unknown, or the columns cannot support that many factors.

    References
    ----------
    Liao and others (2003), "Network component analysis".
    """
    frame, provenance = complete_rows(table, 3)
    allowed = _allowed(frame, pattern)
    values = (frame - frame.mean()).to_numpy()
    triangle = np.asarray(np.linalg.qr(values, "r"))  # the same cross products, in few rows
    slopes, converged = _alternate(triangle, allowed)
    same = (allowed[:, :, None] == allowed[:, None, :]).all(axis=0)
    for group in np.unique(same, axis=0):
        slopes[:, group] = slopes[:, group] @ sorted_eigh(slopes[:, group].T @ slopes[:, group])[1]
    slopes, lengths = slopes * leading_signs(slopes), np.linalg.norm(slopes, axis=0)
    loadings, scores = np.where(allowed, slopes / lengths, 0), _uncorrelated(values @ slopes) * lengths
    shares = (scores**2).sum(axis=0) / (values**2).sum()
    return _result(frame, values, scores, loadings, shares, list(pattern), provenance, converged)


def non_negative_components(table: object, n_components: int = 3) -> ConstrainedFactors:
    """Parts that add up to a table with no negative values, such as squared moves: where variance sits.

    The loss is Kullback and Leibler's, under which a few wild days do not set every factor.

    Parameters
    ----------
    table : DataFrame or two-dimensional array
        No value is negative. Rows with a gap are left out and counted.
    n_components : int
        How many parts.

    Returns
    -------
    ConstrainedFactors
        Loadings and scores, none negative, with the largest part first.

    Raises
    ------
    InputError
        If a value is negative, or the table does not hold that many parts.

    References
    ----------
    Lee and Seung (1999). scikit-learn's `NMF` does the fit.
    """
    from sklearn.decomposition import NMF

    frame, provenance = complete_rows(table)
    require_non_negative(frame, "Give sizes, such as squared moves.")
    count, values = check_int("n_components", n_components, 1, min(frame.shape)), frame.to_numpy()
    fit = NMF(count, init="nndsvda", solver="mu", beta_loss="kullback-leibler", tol=1e-5, random_state=0)
    scores = fit.set_params(max_iter=_MOST_STEPS).fit_transform(values / values.mean()) * values.mean()
    sums = scores.sum(axis=0) * fit.components_.sum(axis=1)
    if not sums.all():
        raise InputError(f"The table does not hold {count} parts. Ask for fewer.")
    order = np.argsort(-sums, kind="stable")
    lengths = np.linalg.norm(fit.components_, axis=1)
    scores, loadings = (scores * lengths)[:, order], (fit.components_.T / lengths)[:, order]
    names = [f"part {number + 1}" for number in range(count)]
    shares = sums[order] / sums.sum()
    return _result(frame, values, scores, loadings, shares, names, provenance, fit.n_iter_ < _MOST_STEPS)


def _allowed(frame: pd.DataFrame, pattern: Mapping[str, object]) -> Mask:
    """Variable x factor: where a loading may differ from zero."""
    if not isinstance(pattern, Mapping) or not pattern:
        raise InputError('pattern is not a dict of factors. Give one such as {"global": None, "US": ["US"]}.')
    places = pd.DataFrame([np.arange(frame.shape[1])], columns=frame.columns)
    allowed = np.zeros((frame.shape[1], len(pattern)), dtype=bool)
    for factor, (name, labels) in enumerate(pattern.items()):
        try:
            allowed[np.ravel(places if labels is None else places[labels]), factor] = True
        except KeyError:
            known = listing(frame.columns.unique(0))
            raise InputError(
                f"pattern, {name}: {labels!r} are not all columns. Choose from {known}."
            ) from None
    return allowed


def _alternate(rows: Floats, allowed: Mask) -> tuple[Floats, bool]:
    """Fit the slopes on unit scores by alternating least squares, and say whether they converged.

    Each factor starts as the first principal component of its columns, after broader factors are taken out.
    """
    slopes, left, total = np.zeros(allowed.shape), rows, (rows**2).sum()
    for factor in np.argsort(-allowed.sum(axis=0), kind="stable"):
        own = left[:, allowed[:, factor]]
        variance, vector = sorted_eigh(own.T @ own, 1)
        if not len(vector) or variance[0] <= 1e-14 * total:
            raise InputError("pattern: some columns do not vary enough for their factors. Give fewer.")
        score = own @ vector[:, 0] / np.sqrt(variance[0])
        slopes[allowed[:, factor], factor] = score @ own
        left = left - np.outer(score, score @ left)
    for _ in range(_MOST_STEPS):
        before, slopes = slopes, np.where(allowed, rows.T @ _uncorrelated(rows @ slopes), 0)
        if ((slopes - before) ** 2).sum() <= 1e-16 * total:
            return slopes, True
    return slopes, False


def _uncorrelated(scores: Floats) -> Floats:
    """The nearest orthonormal columns."""
    left, _, right = np.linalg.svd(scores, full_matrices=False)
    return left @ right


def _result(
    frame: pd.DataFrame,
    values: Floats,
    scores: Floats,
    loadings: Floats,
    shares: Floats,
    names: list[str],
    provenance: Provenance,
    converged: bool,
) -> ConstrainedFactors:
    variance = ((values - values.mean(axis=0)) ** 2).sum()
    explained = float(1 - ((values - scores @ loadings.T) ** 2).sum() / variance) if variance else 1.0
    notes = [f"Together the factors explain {explained:.1%} of the variance."]
    factors = pd.Index(names, name="factor")
    return ConstrainedFactors(
        provenance.noting(notes if converged else [*notes, _UNSETTLED]),
        pd.DataFrame(loadings, frame.columns, factors),
        pd.DataFrame(scores, frame.index, factors),
        pd.Series(shares, factors, name="share"),
        explained,
    )
