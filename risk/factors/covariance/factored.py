"""A covariance held as the rows that it was estimated from, so that thousands of stocks need no matrix."""

from functools import cached_property

import numpy as np

from risk.core.arrays import Floats


class FactoredCovariance:
    """The covariance `rows.T @ rows + diag(specific)`, which is always positive semi-definite.

    Parameters
    ----------
    rows : ndarray
        Row x variable: observations or factor loadings, each times the root of its weight.
    specific : ndarray, optional
        Each variable's variance that is independent of all others. By default none.
    """

    def __init__(self, rows: Floats, specific: Floats | None = None) -> None:
        self.rows = rows
        self.specific = np.zeros(rows.shape[1]) if specific is None else specific

    @cached_property
    def matrix(self) -> Floats:
        """The whole covariance, variable x variable."""
        return self.rows.T @ self.rows + np.diag(self.specific)

    @property
    def variances(self) -> Floats:
        """Each variable's variance."""
        return np.einsum("ij,ij->j", self.rows, self.rows) + self.specific

    @property
    def volatility(self) -> Floats:
        """Each variable's standard deviation."""
        return np.sqrt(self.variances)

    def times(self, exposure: Floats) -> Floats:
        """Each variable's covariance with the P&L of an `exposure`, or of each of its rows."""
        return exposure @ self.rows.T @ self.rows + self.specific * exposure

    def between(self, exposures: Floats) -> Floats:
        """The covariance of the P&L of several books (book x variable), or the variance of one's."""
        pnl = self.rows @ exposures.T
        return pnl.T @ pnl + (exposures * self.specific) @ exposures.T

    @cached_property
    def root(self) -> tuple[Floats, Floats | None]:
        """Component x variable loadings R with R.T @ R equal to the covariance, for drawing moves.

        The second item is None here. A subclass may keep fewer components, and then returns there the
        standard deviation that each variable has left.
        """
        if len(self.rows) <= self.rows.shape[1] and not self.specific.any():
            return self.rows, None
        return matrix_root(self.matrix), None


def matrix_root(covariance: Floats) -> Floats:
    """Component x variable loadings R, largest first, with R.T @ R equal to a semi-definite `covariance`.

    The correlation matrix is decomposed, so that the order of the components does not depend on units.
    """
    scale = np.sqrt(np.diag(covariance))
    safe = np.where(scale > 0, scale, 1)
    variances, vectors = np.linalg.eigh(covariance / np.outer(safe, safe))
    loadings = (vectors * np.sqrt(np.maximum(variances, 0))).T[::-1] * scale
    return signed(loadings[: np.count_nonzero(scale)])


def signed(loadings: Floats) -> Floats:
    """Fix each row's sign, which eigensolvers leave arbitrary, by making a weighted sum of the row positive.

    The weights are uneven because a symmetric vector such as (1, -1) has a plain sum of zero.
    """
    return loadings * np.where(loadings @ np.sqrt(np.arange(2, loadings.shape[1] + 2)) < 0, -1, 1)[:, None]
