"""The leading eigenvalues and eigenvectors of A'A, for a complete matrix A."""

from collections.abc import Callable

import numpy as np

from risk.core.arrays import Floats
from risk.pca.eigen import leading_signs, sorted_eigh

Pairs = tuple[Floats, Floats]

_TOLERANCE = 1e-11  # of a Lanczos residual, relative to its eigenvalue
_SQUARING_FLOOR = 1e-8  # below this share of the largest eigenvalue, forming A'A has cost half the digits


def solve(matrix: Floats, count: int, solver: str = "auto") -> tuple[Floats, Floats, str]:
    """`count` eigenvalues, their sign-fixed vectors as columns, and the name of the solver that gave them."""
    short = min(matrix.shape)
    found = None
    if solver == "lanczos" or (solver == "auto" and short >= 60 * _block(count)):
        # A step costs about as much as 6 x block columns of A'A, so give up where that would be quicker.
        steps = short if solver == "lanczos" else short // (5 * _block(count))
        found, used = _matrix_free(matrix, count, steps), "lanczos"
    if found is None and solver != "svd":
        found, used = _by_gram(matrix, count), "eigh"
    if found is None or (solver == "auto" and _lost_digits(found[0], len(matrix))):
        found, used = _by_svd(matrix, count), "svd"
    return found[0], found[1] * leading_signs(found[1]), used


def _lost_digits(values: Floats, rows: int) -> bool:
    """Centring empties the last component of a wide table, so that one does not count."""
    return bool(values[: rows - 1][-1] < values[0] * _SQUARING_FLOOR)


def _block(count: int) -> int:
    return count + 2


def _by_svd(matrix: Floats, count: int) -> Pairs:
    tall = matrix.shape[0] > 2 * matrix.shape[1]
    _, singular, right = np.linalg.svd(np.linalg.qr(matrix, "r") if tall else matrix, full_matrices=False)
    return singular[:count] ** 2, right[:count].T


def _by_gram(matrix: Floats, count: int) -> Pairs:
    """Decompose the smaller of A'A and AA'."""
    tall = _upright(matrix)
    gram = tall.T @ tall
    size, found = len(gram), None
    if size >= 16 * _block(count):
        found = _block_lanczos(lambda rows: rows @ gram, size, count, size // (3 * _block(count)))
    if found is None and size > 200 and count < size / 5:
        from scipy.linalg import eigh

        values, vectors = eigh(gram, subset_by_index=(size - count, size - 1), check_finite=False)
        found = np.maximum(values[::-1], 0.0), vectors[:, ::-1]
    return _on_columns(matrix, found or sorted_eigh(gram, count))


def _matrix_free(matrix: Floats, count: int, steps: int) -> Pairs | None:
    tall = _upright(matrix)
    found = _block_lanczos(lambda rows: (rows @ tall.T) @ tall, tall.shape[1], count, steps)
    return found and _on_columns(matrix, found)


def _upright(matrix: Floats) -> Floats:
    return matrix if matrix.shape[0] >= matrix.shape[1] else matrix.T


def _on_columns(matrix: Floats, pairs: Pairs) -> Pairs:
    """Turn eigenvectors of AA', found for a wide matrix, into those of A'A."""
    values, vectors = pairs
    if len(vectors) == matrix.shape[1]:
        return pairs
    vectors = (np.ascontiguousarray(vectors.T) @ matrix).T
    if values[-1] <= values[0] * 1e-5:
        return values, np.linalg.qr(vectors).Q
    return values, vectors / np.linalg.norm(vectors, axis=0)


def _block_lanczos(apply: Callable[[Floats], Floats], size: int, count: int, steps: int) -> Pairs | None:
    """Block Lanczos with full re-orthogonalisation, or None once it is clear that `steps` will not do.

    `apply` multiplies rows by the symmetric operator. A block wider than `count` finds repeated eigenvalues.
    """
    width = min(_block(count), size)
    block = np.linalg.qr(np.random.default_rng(0).standard_normal((size, width))).Q.T
    basis, images, small = np.empty((0, size)), np.empty((0, size)), np.empty((0, 0))
    previous, check = np.inf, 3
    for step in range(1, steps + 1):
        image = apply(np.ascontiguousarray(block))
        basis, images = np.vstack([basis, block]), np.vstack([images, image])
        overlap = image @ basis.T
        small = np.vstack([np.hstack([small, overlap[:, : len(small)].T]), overlap])
        if step >= check or len(basis) == size:
            values, mix = sorted_eigh(small, count)
            vectors = mix.T @ basis
            residual = np.linalg.norm(mix.T @ images - values[:, None] * vectors, axis=1)
            excess = (residual / (_TOLERANCE * values + 1e-14 * values[0] + 1e-300)).max()
            if excess <= 1 or len(basis) == size:
                return values, vectors.T
            gain = np.log(previous / excess) / max(1, (step - 1) // 6)
            if step > 3 and steps < size and np.log(excess) > 1.5 * gain * (steps - step):
                return None
            previous, check = excess, step + max(1, step // 6)
        fresh = (image - overlap @ basis)[: size - len(basis)]
        block = np.linalg.qr(fresh.T).Q.T
        for _ in range(2):
            block = block - (block @ basis.T) @ basis
            block, triangle = np.linalg.qr(block.T)
            block = block.T
            if np.abs(triangle.diagonal()).min() > 0.5:
                break
        else:
            return None
    return None
