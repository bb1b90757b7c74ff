"""The leading eigenvalues and eigenvectors of A'A, for a complete matrix A."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from risk.core.arrays import Floats
from risk.pca.eigen import leading_signs, sorted_eigh

Eigenpairs = tuple[Floats, Floats]
"""Eigenvalues, largest first, and their vectors as columns."""

Operator = Callable[[Floats], Floats]
"""Multiplies a row vector, or each of several, by A'A."""

_SQUARING_FLOOR = 1e-8  # below this share of the largest eigenvalue, forming A'A has cost half the digits
_SINGLE_FLOOR = 1e-5  # below this share of the largest, single precision is too rough to be corrected
_MIXED_WORK = 2e8  # multiplications in A'A, from which single precision saves more than its correction costs
_RESTARTS = 100
_SMALLEST_ITERATED = 120  # a smaller A'A is decomposed whole in about a millisecond


def solve(matrix: Floats, count: int, solver: str = "auto") -> tuple[Floats, Floats, str]:
    """`count` eigenvalues, their sign-fixed vectors as columns, and the name of the solver that gave them."""
    # A'A and AA' have the same nonzero eigenvalues, so the smaller of them is decomposed.
    tall = matrix if matrix.shape[0] >= matrix.shape[1] else matrix.T
    size, found, used = tall.shape[1], None, solver
    if solver == "lanczos":
        found = _in_mixed_precision(tall, count, form_gram=False)
    elif solver == "auto" and tall.size * size >= _MIXED_WORK and size >= 30 * count:
        # Forming A'A costs about size / 25 products with a vector, and separated components need this many.
        if 3 * count + 12 < size / 25:
            found, used = _in_mixed_precision(tall, count, form_gram=False, restarts=2), "lanczos"
        if found is None:
            found, used = _in_mixed_precision(tall, count, form_gram=True), "eigh"
    if found is None and solver != "svd":
        found, used = _by_gram(tall.T @ tall, count, iterate=solver != "eigh"), "eigh"
    if found is None or (solver == "auto" and _lost_digits(found[0], len(matrix))):
        found, used = _by_svd(matrix, count), "svd"
    elif tall is not matrix:
        found = _on_columns(matrix, *found)
    values, vectors = found
    return values, vectors * leading_signs(vectors), used


def _lost_digits(values: Floats, rows: int) -> bool:
    """Whether the smallest eigenvalue is too small to be accurate from A'A.

    Centring makes the last eigenvalue of a wide table zero, so that one does not count.
    """
    return bool(values[: max(rows - 1, 1)][-1] < values[0] * _SQUARING_FLOOR)


def _by_svd(matrix: Floats, count: int) -> Eigenpairs:
    """By singular values. A tall matrix is first cut to its QR triangle, which has the same right vectors."""
    tall = matrix.shape[0] > 2 * matrix.shape[1]
    _, singular, right = np.linalg.svd(np.linalg.qr(matrix, "r") if tall else matrix, full_matrices=False)
    return singular[:count] ** 2, right[:count].T


def _on_columns(matrix: Floats, values: Floats, vectors: Floats) -> Eigenpairs:
    """If u is an eigenvector of AA', then A'u is one of A'A."""
    vectors = (np.ascontiguousarray(vectors.T) @ matrix).T
    if values[-1] <= values[0] * 1e-5:  # A'u is then so short that rounding spoils its orthogonality
        return values, np.linalg.qr(vectors).Q
    return values, vectors / np.linalg.norm(vectors, axis=0)


@cache
def _scipy_blas() -> Any:
    """The copy of BLAS that SciPy's wheels bring. Once woken, its threads spin and compete with NumPy's."""
    from threadpoolctl import ThreadpoolController

    loaded = ThreadpoolController()
    paths = [library["filepath"] for library in loaded.info()]
    return loaded.select(filepath=[path for path in paths if Path(path).parent.name == "scipy.libs"])


def _lanczos(times_gram: Operator, size: int, count: int, dtype: type, restarts: int) -> Eigenpairs | None:
    """SciPy's Lanczos (ARPACK), or None if it does not converge. It can miss a repeated eigenvalue's copy."""
    from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

    operator = LinearOperator((size, size), times_gram, dtype=dtype)
    start = np.random.default_rng(0).standard_normal(size)  # fixed, so that a fit can be repeated
    tolerance = max(1e-11, float(np.finfo(dtype).eps))
    # The limit is process-wide: if another thread has set it, that thread is left to undo it.
    threaded = any(library["num_threads"] > 1 for library in _scipy_blas().info())
    try:
        with _scipy_blas().limit(limits=1) if threaded else nullcontext():
            values, vectors = eigsh(operator, count, which="LA", v0=start, maxiter=restarts, tol=tolerance)
    except ArpackError:
        return None
    return values[::-1].clip(0), vectors[:, ::-1]


def _by_gram(gram: Floats, count: int, *, iterate: bool) -> Eigenpairs:
    """Decompose A'A: by Lanczos if that is allowed and few components are wanted, or else whole."""
    size = len(gram)
    # ARPACK's test of convergence turns absolute for tiny eigenvalues, so those are left to LAPACK.
    if iterate and size >= max(_SMALLEST_ITERATED, 8 * count) and gram.trace() > 1e-6:
        found = _lanczos(gram.dot, size, count, float, _RESTARTS)
        if found and _are_leading(gram, *found):
            return found
    values, vectors = np.linalg.eigh(gram)
    return values[::-1][:count].clip(0), vectors[:, ::-1][:, :count]


def _are_leading(gram: Floats, values: Floats, vectors: Floats) -> bool:
    """Whether these are the largest eigenpairs of A'A.

    Take them out of A'A. No larger eigenvalue is left if and only if (the last value) I less the remainder is
    positive definite, which a Cholesky factorisation tests.
    """
    margin = (vectors * values) @ vectors.T - gram
    margin[np.diag_indices(len(gram))] += values[-1] + 1e-13 * values[0]
    try:
        np.linalg.cholesky(margin)
    except np.linalg.LinAlgError:
        return False
    return True


def _in_mixed_precision(
    tall: Floats, count: int, *, form_gram: bool, restarts: int = _RESTARTS
) -> Eigenpairs | None:
    """Lanczos in single precision, which halves its cost, then corrected in double.

    None if it does not converge, or if single precision cannot tell the components apart.
    """
    size = tall.shape[1]
    if count >= size or not 1e-6 < np.linalg.norm(tall) < 1e8:  # fourth powers must fit single precision
        return None
    single = tall.astype(np.float32)
    gram = single.T @ single if form_gram else None

    def times_gram(rows: Floats) -> Floats:
        rows = rows.astype(np.float32, copy=False)
        return (rows @ single.T) @ single if gram is None else rows @ gram

    found = _lanczos(times_gram, size, count, np.float32, restarts)
    if found is None or found[0][-1] <= _SINGLE_FLOOR * found[0][0]:
        return None
    return _refine(tall, times_gram, found[1])


def _refine(tall: Floats, times_gram: Operator, vectors: Floats) -> Eigenpairs | None:
    """Bring rough eigenvectors to double precision, or None if they are not close to the leading ones.

    Rayleigh-Ritz removes the error within their span, and a Newton step the error outside it. Only the
    residual needs double precision: the step is so small that a few digits of it are enough.
    """
    rows = np.linalg.qr(vectors.astype(float)).Q.T
    for _ in range(2):
        images = (rows @ tall.T) @ tall
        values, rotation = sorted_eigh(rows @ images.T)
        rows = rotation.T @ rows
        step = _newton_step(times_gram, values, rows, rotation.T @ images - values[:, None] * rows)
        if step is None:
            return None
        rows = np.linalg.qr((rows + step).T).Q.T
        if np.vecdot(step, step).max() < 1e-10:  # the error left is about the square of the step
            return values, rows.T
    return None


def _newton_step(times_gram: Operator, values: Floats, rows: Floats, residuals: Floats) -> Floats | None:
    """Solve (value - A'A) step = residual outside the span of `rows`, for each row, by conjugate gradients.

    Lanczos can miss a copy of a repeated eigenvalue. The system is positive definite unless it did, so a
    direction without positive curvature gives None. SciPy's `cg` would not report that.
    """
    step, direction = np.zeros(rows.shape), residuals
    squares = np.vecdot(residuals, residuals) + 1e-100
    enough = np.maximum(squares * 1e-8, (1e-12 * values) ** 2)
    for _ in range(rows.shape[1]):
        image = values[:, None] * direction - times_gram(direction)
        image -= image @ rows.T @ rows
        curvature, active = np.vecdot(direction, image), squares > enough
        if (curvature[active] <= 0).any():
            return None
        step_size = np.divide(squares, curvature, out=np.zeros(len(rows)), where=active)[:, None]
        step += step_size * direction
        residuals = residuals - step_size * image
        last, squares = squares, np.vecdot(residuals, residuals) + 1e-100
        if (squares <= enough).all():
            return step
        direction = residuals + (squares / last)[:, None] * direction
    return None
