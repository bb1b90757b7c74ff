"""Iterations that find a few leading eigenvectors of a symmetric operator.

They use NumPy alone: SciPy's ARPACK runs on a second copy of BLAS, whose threads compete with NumPy's.
"""

from collections.abc import Callable

import numpy as np

from risk.core.arrays import Floats
from risk.pca.eigen import sorted_eigh

Pairs = tuple[Floats, Floats]
"""Eigenvalues, largest first, and their vectors as columns."""

Operator = Callable[[Floats], Floats]
"""Multiplies a row, or each of several, by the symmetric matrix."""

TOLERANCE = 1e-11
"""Of a residual, relative to its eigenvalue."""


def lanczos(apply: Operator, size: int, count: int, steps: int, precision: type = np.float64) -> Pairs | None:
    """Lanczos with full re-orthogonalisation, or None if `steps` will not do.

    It can miss the copies of a repeated eigenvalue, so the caller must check for that.
    """
    steps, rounding = min(size - 1, steps), float(np.finfo(precision).eps)
    basis: Floats = np.empty((steps + 1, size), precision)
    diagonal, below = np.zeros(steps), np.zeros(steps)
    start = np.random.default_rng(0).standard_normal(size)
    basis[0], check, largest = start / np.linalg.norm(start), 2 * count + 6, 0.0
    for step in range(steps):
        known, fresh = basis[: step + 1], apply(basis[step])
        overlap = known @ fresh
        fresh -= overlap @ known
        fresh -= known @ fresh @ known
        diagonal[step], below[step] = overlap[-1], (fresh @ fresh) ** 0.5
        largest = max(largest, diagonal[step])
        spent = below[step] <= 4 * rounding * largest
        if step + 1 >= (count if spent else check):
            values, mix = np.linalg.eigh(np.diag(diagonal[: step + 1]) + np.diag(below[:step], -1))
            values, mix = values[::-1][:count].clip(0), mix[:, ::-1][:, :count]
            if (
                np.abs(mix[-1]) * below[step] <= max(TOLERANCE, 2 * rounding) * values + 1e-15 * values[0]
            ).all():
                return values, known.T @ mix
            check = min(step + 4 + min(step**2 // 500, step // 3), steps)
        if spent:
            return None
        np.multiply(fresh, 1 / below[step], out=basis[step + 1], casting="same_kind")
    return None


def none_missed(matrix: Floats, pairs: Pairs) -> bool:
    """Whether these are the leading pairs: a Cholesky factor exists only if no larger eigenvalue is left."""
    values, vectors = pairs
    room = (vectors * values) @ vectors.T
    room -= matrix
    room.flat[:: len(room) + 1] += values[-1] + 1e-13 * values[0]
    try:
        np.linalg.cholesky(room)
    except np.linalg.LinAlgError:
        return False
    return True


def in_mixed_precision(tall: Floats, count: int, free_steps: int = 0) -> tuple[Pairs, str] | None:
    """Pairs of A'A, found in single precision at half the cost and then corrected in double; and the route.

    Lanczos first gets `free_steps` without forming A'A. None if single precision cannot tell the pairs apart.
    """
    flat, size = tall.ravel(order="K"), tall.shape[1]
    if not 1e-12 < flat @ flat < 1e16:  # squares of these squares must stay within single precision
        return None
    single = tall.astype(np.float32)
    apply, route = gram_operator(single), "lanczos"
    found = lanczos(apply, size, count, free_steps, np.float32) if free_steps else None
    if found is None:
        apply, route = (single.T @ single).__rmatmul__, "eigh"
        found = lanczos(apply, size, count, size // 2, np.float32)
    if found is None or found[0][-1] < 1e-5 * found[0][0]:
        return None
    rows = np.linalg.qr(found[1]).Q.T
    for _ in range(2):
        images = gram_operator(tall)(rows)
        values, mix = np.linalg.eigh(rows @ images.T)
        values, mix = values[::-1], mix.T[::-1]
        rows = mix @ rows
        step = _newton_step(apply, values, rows, mix @ images - values[:, None] * rows)
        if step is None:
            return None
        rows = np.linalg.qr((rows + step).T).Q.T
        if np.vecdot(step, step).max() < 1e-10:  # the error left is about the square of the step
            return (values, rows.T), route
    return None


def gram_operator(tall: Floats) -> Operator:
    """A'A, without forming it."""
    return lambda rows: (rows @ tall.T) @ tall


def _newton_step(apply: Operator, values: Floats, rows: Floats, residuals: Floats) -> Floats | None:
    """Solve (value - A'A) step = residual outside the span of `rows`, for each row, by conjugate gradients.

    The system is positive definite unless a larger eigenvalue was missed, which gives None.
    """
    step, direction = np.zeros(rows.shape), residuals
    size = np.vecdot(residuals, residuals) + 1e-100
    enough = np.maximum(size * 1e-8, (TOLERANCE * values / 10) ** 2)
    for _ in range(rows.shape[1] // 2):
        image = values[:, None] * direction - apply(direction.astype(np.float32))
        image -= image @ rows.T @ rows
        curvature, active = np.vecdot(direction, image), size > enough
        if (curvature[active] <= 0).any():
            return None
        stride = (active * size / np.where(active, curvature, 1.0))[:, None]
        step += stride * direction
        residuals = residuals - stride * image
        last, size = size, np.vecdot(residuals, residuals) + 1e-100
        if (size <= enough).all():
            return step
        direction = residuals + (size / last)[:, None] * direction
    return None


def block_lanczos(apply: Operator, size: int, count: int) -> Pairs | None:
    """Block Lanczos with full re-orthogonalisation, or None if it runs out of new directions.

    A block wider than `count` finds repeated eigenvalues.
    """
    width = min(count + 2, size)
    block = np.linalg.qr(np.random.default_rng(0).standard_normal((size, width))).Q.T
    basis, images, small = np.empty((0, size)), np.empty((0, size)), np.empty((0, 0))
    check = 3
    for step in range(1, size + 1):
        image = apply(np.ascontiguousarray(block))
        basis, images = np.vstack([basis, block]), np.vstack([images, image])
        overlap = image @ basis.T
        small = np.vstack([np.hstack([small, overlap[:, : len(small)].T]), overlap])
        if step >= check or len(basis) == size:
            values, mix = sorted_eigh(small, count)
            vectors = mix.T @ basis
            residual = np.linalg.norm(mix.T @ images - values[:, None] * vectors, axis=1)
            if (residual <= TOLERANCE * values + 1e-14 * values[0]).all() or len(basis) == size:
                return values, vectors.T
            check = step + max(1, step // 6)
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
