"""The covariance of returns with gaps.

Each gap is filled by a regression on the other assets. Fitted values vary less than real returns do, so the
covariance of the regression's residuals is added back for the rows that were filled.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.factors.covariance.factored import FactoredCovariance
from risk.market.moves import imputation
from risk.market.risk_factors import EQUITY


@dataclass(eq=False)
class Completed(FactoredCovariance):
    """The covariance per period of returns whose gaps were filled. Without gaps it is the sample covariance.

    `returns` is the filled table, and `rows` its deviations from `mean`, each times the root of its weight.
    `gappy` lists the columns that had gaps, and `residual_covariance` is added among them.
    `observations` is the mean number of real returns per asset.
    """

    returns: Floats
    rows: Floats
    mean: Floats
    gappy: Ints
    residual_covariance: Floats
    observations: float

    def __post_init__(self) -> None:
        super().__init__(self.rows)

    @property
    def deviations(self) -> Floats:
        """Period x asset: the filled returns less their mean, if the periods were weighted equally."""
        return self.rows * np.sqrt(len(self.rows) - 1)

    @cached_property
    def variances(self) -> Floats:
        """Each asset's variance."""
        return super().variances + np.bincount(
            self.gappy, self.residual_covariance.diagonal(), len(self.mean)
        )

    def times(self, exposure: Floats) -> Floats:
        """The covariance times a vector, without forming it."""
        residual_covariance = np.bincount(
            self.gappy, self.residual_covariance @ exposure[self.gappy], len(self.mean)
        )
        return super().times(exposure) + residual_covariance

    def between(self, exposures: Floats) -> Floats:
        """The covariance of several portfolios (portfolio x asset), or the variance of one."""
        return (
            super().between(exposures)
            + exposures[..., self.gappy] @ self.residual_covariance @ exposures.T[self.gappy]
        )

    @property
    def matrix(self) -> Floats:
        """The whole covariance, as a new array that the caller may scale in place."""
        matrix = self.rows.T @ self.rows
        matrix[np.ix_(self.gappy, self.gappy)] += self.residual_covariance
        return matrix


def complete(values: Floats, closed: Mask | None = None, weights: Floats | None = None) -> Completed:
    """Impute each missing return, by the rule that VaR and stress tests use, and estimate the covariance.

    `closed` marks the blanks on which an asset's market was closed. Its next return covers those days, so no
    variance is lost. For other blanks, the residuals' covariance is added in proportion to the share of rows
    that both assets miss. `weights` on the rows sum to one. By default they are the sample covariance's.
    """
    missing = np.isnan(values)
    gappy, residual_covariance = np.flatnonzero(missing.any(axis=0)), np.zeros((0, 0))
    roots = np.sqrt(1 / (len(values) - 1) if weights is None else weights[:, None])
    observations = float(len(values) - np.count_nonzero(missing) / values.shape[1])
    if len(gappy):
        values, residuals, gaps = _filled(values, gappy, closed)
        residual_covariance = residuals.T @ residuals * ((gaps * roots).T @ (gaps * roots))
    mean = values.mean(axis=0) if weights is None else weights @ values
    rows = values - mean
    rows *= roots
    return Completed(values, rows, mean, gappy, residual_covariance, observations)


def _filled(values: Floats, gappy: Ints, closed: Mask | None) -> tuple[Floats, Floats, Mask]:
    """The filled table, and for its `gappy` columns the scaled residuals and the gaps, less closures."""
    own, missing = values[:, gappy], np.isnan(values[:, gappy])
    closed = np.zeros(own.shape, dtype=bool) if closed is None else closed[:, gappy] & missing
    known = ~missing & ~np.pad(closed[:-1], ((1, 0), (0, 0)))
    fit = imputation.regress_on_peers(imputation.PeerMoves.of(values), gappy, known)
    explained, known = np.nan_to_num(fit.explained), known & ~np.isnan(fit.explained)
    # An asset that shares no date with any other keeps its own variance.
    known[:, ~known.any(axis=0)] = ~missing[:, ~known.any(axis=0)]
    degrees_of_freedom = np.maximum(known.sum(axis=0) - fit.coefficients, 1)
    residuals = np.where(known, own - explained, 0) / np.sqrt(degrees_of_freedom)
    filled = values.copy()
    filled[:, gappy] = (
        imputation.net_of_closed_days(100 * np.where(missing, explained, own), closed, EQUITY) / 100
    )
    return filled, residuals, missing & ~closed
