"""Fills the gaps in returns by regression, and keeps the covariance that a filled value cannot show."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.pca.solvers import solve

_FACTORS = 4
_NEIGHBOURS = 4
_ROWS_PER_PREDICTOR = 8
_SHARED_GAPS = 0.02  # of all rows: an asset that misses more together with another cannot stand in for it
_BATCH = 128


@dataclass(frozen=True, eq=False)
class Completed:
    """`deviations` from `mean` have no gaps. `unseen` is the covariance that `gappy` columns still lack."""

    deviations: Floats
    mean: Floats
    gappy: Ints
    unseen: Floats
    observations: float

    @cached_property
    def variances(self) -> Floats:
        """Each asset's variance per period."""
        variances = np.einsum("ij,ij->j", self.deviations, self.deviations) / (len(self.deviations) - 1)
        variances[self.gappy] += self.unseen.diagonal()
        return variances

    def times(self, weights: Floats) -> Floats:
        """The covariance per period times a vector, without forming it."""
        product = self.deviations @ weights @ self.deviations / (len(self.deviations) - 1)
        product[self.gappy] += self.unseen @ weights[self.gappy]
        return product

    def covariance(self) -> Floats:
        """The covariance per period: the sample's if there are no gaps; always positive semi-definite."""
        matrix = self.deviations.T @ self.deviations
        matrix /= len(self.deviations) - 1
        matrix[np.ix_(self.gappy, self.gappy)] += self.unseen
        return matrix


def complete(values: Floats) -> Completed:
    """Regress each asset with gaps on those that were quoted during them, and predict what is missing.

    The predictors are the leading factors of those assets and the few most like it, so the cost is one pass
    however wide the table, and a short history cannot be overfitted. The residuals' covariance, times the
    share of rows that both assets miss, is what the predictions lack.
    """
    missing = np.isnan(values)
    counts = len(values) - missing.sum(axis=0)
    gappy = np.flatnonzero(counts < len(values))
    mean = np.add.reduce(values, where=~missing if len(gappy) else True) / counts
    deviations = values - mean
    if not len(gappy):
        return Completed(deviations, mean, gappy, np.zeros((0, 0)), len(values))
    deviations[missing] = 0.0
    spread = np.sqrt(np.einsum("ij,ij->j", deviations, deviations) / counts)
    known = deviations / spread
    gaps = missing[:, gappy].astype(np.float32)
    shared = gaps.T @ gaps
    loadings = solve(known, min(_FACTORS, *known.shape))[1]
    residuals = np.zeros((len(values), len(gappy)))
    for start in range(0, len(gappy), _BATCH):
        batch = gappy[start : start + _BATCH]
        eligible = np.ones((len(batch), len(counts)), dtype=bool)
        eligible[:, gappy] = shared[start : start + _BATCH] <= _SHARED_GAPS * len(values)
        eligible[np.arange(len(batch)), batch] = False
        likeness = np.abs(known[:, batch].T @ known) * eligible
        masked = (eligible[:, None, :] * loadings.T).reshape(-1, len(counts))
        factors = (masked @ known.T).reshape(len(batch), -1, len(values))
        for place, asset in enumerate(batch):
            nearest = np.argsort(-likeness[place])[: min(_NEIGHBOURS, eligible[place].sum())]
            predictors = _by_priority(factors[place], known[:, nearest].T)
            fitted, residuals[:, start + place] = _regress(
                deviations[:, asset], predictors, ~missing[:, asset]
            )
            deviations[missing[:, asset], asset] = fitted[missing[:, asset]]
    shift = deviations.mean(axis=0)
    deviations -= shift
    unseen = residuals.T @ residuals * shared / (len(values) - 1)
    return Completed(deviations, mean + shift, gappy, unseen, float(counts.mean()))


def _by_priority(factors: Floats, neighbours: Floats) -> Floats:
    return np.vstack([factors[:1], neighbours[:1], factors[1:], neighbours[1:]])


def _regress(target: Floats, predictors: Floats, seen: Mask) -> tuple[Floats, Floats]:
    """Fitted values on every row, and residuals scaled so that their squares sum to their variance."""
    count = int(seen.sum())
    design = np.vstack([np.ones(len(target)), predictors[: count // _ROWS_PER_PREDICTOR]]).T
    slopes, _, rank, _ = np.linalg.lstsq(design[seen], target[seen], rcond=1e-6)
    fitted = design @ slopes
    return fitted, (target - fitted) * seen / np.sqrt(count - rank)
