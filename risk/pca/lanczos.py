"""Iterations that find a few leading eigenvectors of a symmetric operator.

They use NumPy alone: SciPy's ARPACK runs on a second copy of BLAS, whose threads compete with NumPy's.
"""

from collections.abc import Callable

import numpy as np

from risk.core.arrays import Floats
from risk.pca.eigen import sorted_eigh

Pairs = tuple[Floats, Floats]
"""Eigenvalues, largest first, and their vectors as columns."""

TOLERANCE = 1e-11
"""Of a residual, relative to its eigenvalue."""


def lanczos(matrix: Floats, count: int, tolerance: float = TOLERANCE) -> Pairs | None:
    """Lanczos with full re-orthogonalisation, or None where a dense solver would be quicker.

    It can miss the copies of a repeated eigenvalue, so the caller must check for that.
    """
    size = len(matrix)
    steps = min(size - 1, max(size // 2, 5 * count))
    basis, diagonal, below = np.empty((steps + 1, size), matrix.dtype), np.zeros(steps), np.zeros(steps)
    start = np.random.default_rng(0).standard_normal(size)
    basis[0], check = start / np.linalg.norm(start), 3 * count + 4
    floor = 2 * np.finfo(matrix.dtype).eps * matrix.trace()
    for step in range(steps):
        known, fresh = basis[: step + 1], matrix @ basis[step]
        overlap = known @ fresh
        fresh -= overlap @ known
        fresh -= known @ fresh @ known
        diagonal[step], below[step] = overlap[-1], (fresh @ fresh) ** 0.5
        spent = below[step] <= floor
        if step + 1 >= (count if spent else check):
            values, mix = np.linalg.eigh(np.diag(diagonal[: step + 1]) + np.diag(below[:step], -1))
            values, mix = values[::-1][:count].clip(0), mix[:, ::-1][:, :count]
            if (np.abs(mix[-1]) * below[step] <= tolerance * values + 1e-15 * values[0]).all():
                return values, known.T @ mix
            check = step + 4 + step // 4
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


def in_mixed_precision(tall: Floats, count: int) -> Pairs | None:
    """Pairs of A'A, found in single precision at half the cost, then corrected by one Newton step in double.

    The step squares an error of about 1e-6. None if it cannot be trusted to.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        single = tall.astype(np.float32)
        gram = single.T @ single
        if not 1e-30 < (scale := float(gram.trace())) < 1e30:
            return None
    gram /= scale
    found = lanczos(gram, count, 1e-7)
    if found is None or found[0][-1] < 1e-4 * found[0][0]:
        return None
    rows = np.linalg.qr(found[1]).Q.T
    images = (rows @ tall.T) @ tall / scale
    values, mix = np.linalg.eigh(rows @ images.T)
    values, rows = values[::-1], mix.T[::-1] @ rows
    step = _newton_step(gram, values, rows, mix.T[::-1] @ images - values[:, None] * rows)
    if step is None or np.vecdot(step, step).max() > 1e-9:
        return None
    return values * scale, np.linalg.qr((rows + step).T).Q


def _newton_step(gram: Floats, values: Floats, rows: Floats, residuals: Floats) -> Floats | None:
    """Solve (value - gram) step = residual outside the span of `rows`, for each row, by conjugate gradients.

    The system is positive definite unless a larger eigenvalue was missed, which gives None.
    """
    step, direction = np.zeros(rows.shape), residuals
    size = np.vecdot(residuals, residuals) + 1e-100
    enough = np.maximum(size * 1e-9, (TOLERANCE * values / 10) ** 2)
    for _ in range(len(gram) // 2):
        image = values[:, None] * direction - direction.astype(gram.dtype) @ gram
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


def block_lanczos(apply: Callable[[Floats], Floats], size: int, count: int, steps: int) -> Pairs | None:
    """Block Lanczos with full re-orthogonalisation, or None once it is clear that `steps` will not do.

    `apply` multiplies rows by the symmetric operator. A block wider than `count` finds repeated eigenvalues.
    """
    width = min(count + 2, size)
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
            excess = (residual / (TOLERANCE * values + 1e-14 * values[0] + 1e-300)).max()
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
