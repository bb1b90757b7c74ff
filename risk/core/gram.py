"""A covariance of thousands of instruments, held as their loadings so that it never becomes a matrix."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.core.qp import Region, interior_point


@dataclass(frozen=True, eq=False)
class Gram:
    """The matrix `shared @ shared.T + sparse @ sparse.T + diag(own)`.

    `shared` is variable x factor. `sparse` is a CSR array, variable x source, for sources that few variables
    load on, such as issuers.
    """

    shared: Floats
    sparse: Any
    own: Floats

    @cached_property
    def _diagonal(self) -> Floats:
        return np.vecdot(self.shared, self.shared) + self.sparse.multiply(self.sparse).sum(axis=1) + self.own

    def diagonal(self) -> Floats:
        """Each variable's variance."""
        return self._diagonal

    def __matmul__(self, x: Floats) -> Floats:
        return self.shared @ (x @ self.shared) + self.sparse @ (x @ self.sparse) + self.own * x

    def block(self, rows: Ints, columns: Ints | None = None) -> Floats:
        """The given rows of the matrix, at the given columns or at all of them."""
        other = self if columns is None else self.select(columns)
        part = self.shared[rows] @ other.shared.T + (self.sparse[rows] @ other.sparse.T).toarray()
        same = np.equal.outer(rows, np.arange(len(self.own)) if columns is None else columns)
        return part + same * self.own[rows, None]

    def select(self, chosen: Ints) -> "Gram":
        """The covariance of the chosen variables."""
        return Gram(self.shared[chosen], self.sparse[chosen], self.own[chosen])

    def scaled(self, unit: Floats) -> "Gram":
        """The covariance after each variable is multiplied by its `unit`."""
        sparse = self.sparse.multiply(unit[:, None]).tocsr()
        return Gram(self.shared * unit[:, None], sparse, self.own * unit**2)


def minimise_factored(
    matrix: Gram | None,
    cross: Floats,
    region: Region,
    costs: tuple[Floats, Floats],
    budget: float,
    cost_weight: float = 0.0,
) -> Floats | None:
    """Minimise x @ matrix @ x / 2 + cross @ x + cost_weight * cost over a region. None if it is empty.

    The cost is `costs[0]` for each unit of x above zero and `costs[1]` for each unit below, and may not
    exceed `budget`. The dense matrix is never formed. The exposures y = loadings @ x are added as variables,
    so that the variance is y @ y + own @ x**2. That leaves Clarabel a sparse problem, whose work grows in
    step with the number of variables.
    """
    from scipy import sparse

    size, eye = len(cross), sparse.identity(len(cross))
    loadings = sparse.csr_array((0, size))
    if matrix is not None:
        loadings = sparse.vstack([sparse.csr_array(matrix.shared.T), matrix.sparse.T], format="csr")
        loadings = loadings[np.flatnonzero(np.diff(loadings.indptr))]
    count, infinite = loadings.shape[0], np.full(size, np.inf)
    # The variables are x and then y. The rows are the region's own, and then loadings @ x - y = 0.
    blocks = [[sparse.csr_array(region.rows), None], [loadings, -sparse.identity(count)]]
    least, most = [region.least, np.zeros(count)], [region.most, np.zeros(count)]
    lower, upper = [region.lower, np.full(count, -np.inf)], [region.upper, np.full(count, np.inf)]
    squares = [np.zeros(size) if matrix is None else matrix.own, np.ones(count)]
    linear = [cross, np.zeros(count)]
    if cost_weight or np.isfinite(budget):
        # Further variables b >= max(x, 0) make the cost linear: (up + down) @ b - down @ x.
        up, down = costs
        blocks = [*([*row, None] for row in blocks), [-eye, None, eye]]
        blocks.append([sparse.csr_array(-down[None]), None, sparse.csr_array((up + down)[None])])
        least, most = [*least, np.zeros(size), -infinite[:1]], [*most, infinite, np.array([budget])]
        lower, upper = [*lower, np.zeros(size)], [*upper, np.maximum(region.upper, 0)]
        squares.append(np.zeros(size))
        linear = [cross - cost_weight * down, linear[1], cost_weight * (up + down) + 1e-12]
    rows = sparse.bmat(blocks, format="csr")
    lifted = Region(
        np.concatenate(lower), np.concatenate(upper), rows, np.concatenate(least), np.concatenate(most)
    )
    found = interior_point(sparse.diags(np.concatenate(squares)), -np.concatenate(linear), lifted, 1e-10)
    return None if found is None else found[:size]
