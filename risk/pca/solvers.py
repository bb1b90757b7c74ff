"""The leading eigenvalues and eigenvectors of A'A, for a complete matrix A."""

import numpy as np

from risk.core.arrays import Floats
from risk.pca.eigen import leading_signs
from risk.pca.lanczos import Pairs, block_lanczos, gram_operator, in_mixed_precision, lanczos, none_missed

_SQUARING_FLOOR = 1e-8  # below this share of the largest eigenvalue, forming A'A has cost half the digits
_MIXED_WORK = 2e8  # multiplications in A'A, from which single precision saves more than its correction costs


def solve(matrix: Floats, count: int, solver: str = "auto") -> tuple[Floats, Floats, str]:
    """`count` eigenvalues, their sign-fixed vectors as columns, and the name of the solver that gave them."""
    tall = matrix if matrix.shape[0] >= matrix.shape[1] else matrix.T
    found, used = None, solver
    if solver == "lanczos":
        found = block_lanczos(gram_operator(tall), tall.shape[1], count)
    elif solver == "auto" and (mixed := _quickly(tall, count)):
        found, used = mixed
    if found is None and solver != "svd":
        found, used = _by_gram(tall, count, exact=solver == "eigh"), "eigh"
    if found is None or (solver == "auto" and _lost_digits(found[0], len(matrix))):
        found, used = _by_svd(matrix, count), "svd"
    elif tall is not matrix:
        found = _on_columns(matrix, found)
    return found[0], found[1] * leading_signs(found[1]), used


def _lost_digits(values: Floats, rows: int) -> bool:
    """Centring empties the last component of a wide table, so that one does not count."""
    return bool(values[: max(rows - 1, 1)][-1] < values[0] * _SQUARING_FLOOR)


def _by_svd(matrix: Floats, count: int) -> Pairs:
    tall = matrix.shape[0] > 2 * matrix.shape[1]
    _, singular, right = np.linalg.svd(np.linalg.qr(matrix, "r") if tall else matrix, full_matrices=False)
    return singular[:count] ** 2, right[:count].T


def _quickly(tall: Floats, count: int) -> tuple[Pairs, str] | None:
    """A few components of a large matrix."""
    size = tall.shape[1]
    if tall.size * size < _MIXED_WORK or size < 30 * count:
        return None
    # Forming A'A costs about size / 25 products with a vector, and separated components need this many.
    steps = 3 * count + 12
    return in_mixed_precision(tall, count, steps if steps < size / 25 else 0)


def _by_gram(tall: Floats, count: int, *, exact: bool) -> Pairs:
    """Decompose the smaller of A'A and AA': by iteration where few components are wanted, unless `exact`."""
    size = tall.shape[1]
    gram = tall.T @ tall
    few = not exact and size >= max(120, 8 * count)
    if few and (found := lanczos(gram.__rmatmul__, size, count, size // 2)) and none_missed(gram, found):
        return found
    values, vectors = np.linalg.eigh(gram)
    return np.maximum(values[: -count - 1 : -1], 0.0), vectors[:, : -count - 1 : -1]


def _on_columns(matrix: Floats, pairs: Pairs) -> Pairs:
    """Turn eigenvectors of AA', found for a wide matrix, into those of A'A."""
    values, vectors = pairs
    vectors = (np.ascontiguousarray(vectors.T) @ matrix).T
    if values[-1] <= values[0] * 1e-5:
        return values, np.linalg.qr(vectors).Q
    return values, vectors / np.linalg.norm(vectors, axis=0)
