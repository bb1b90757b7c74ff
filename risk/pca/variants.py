"""Sparse, kernel and independent components, and factor analysis. Each starts from the ordinary fit."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from risk.core.arrays import Floats
from risk.core.errors import InputError
from risk.pca.eigen import leading_signs, sorted_eigh
from risk.pca.model import Decomposition
from risk.pca.table import nonzero

_EXACT_KERNEL_ROWS = 3000
_LANDMARKS = 1000
_STARTS = 20
_MOST_HALVINGS = 8


def sparse_by_penalty(base: Decomposition, sparsity: float, seed: int) -> Decomposition:
    """scikit-learn's sparse PCA. The L1 penalty is set by the size of the last component."""
    from sklearn.decomposition import SparsePCA

    count = len(base.variances)
    penalty = sparsity * np.abs(base.slopes[:, -1]).max() / np.sqrt(base.total) / 4
    rows = _mirrored(_root(base)) / np.sqrt(2 * base.total)
    for halvings in range(_MOST_HALVINGS):
        fit = SparsePCA(count, alpha=penalty / 2**halvings, method="cd", tol=1e-7, random_state=seed)
        notes = _fit_estimator(fit, rows)
        if np.linalg.matrix_rank(fit.components_) == count:
            break
    if halvings:
        notes.append(f"sparsity was lowered to {sparsity / 2**halvings:.3g}, to leave no component empty.")
    return _as_portfolios(base.noting(notes), fit.components_.T)


def sparse_by_count(base: Decomposition, most: int) -> Decomposition:
    """Each component on at most `most` variables, by the truncated power method from several starts.

    Each component's scores are regressed out of the table before the next is found.
    """
    root, found = _root(base), []
    for _ in base.variances:
        starts = np.argsort(-np.vecdot(root.T, root.T), kind="stable")[:_STARTS]
        candidates = [_truncated_power(root, start, most) for start in starts]
        best = max(candidates, key=lambda vector: ((root @ vector) ** 2).sum())
        score = root @ best
        root = root - np.outer(score, score @ root) / (score @ score)
        found.append(best)
    return _as_portfolios(base, np.column_stack(found))


def _truncated_power(root: Floats, start: int, most: int) -> Floats:
    """From one variable, keep the `most` that covary most with the component, and refit until they repeat."""
    vector, support = np.eye(1, root.shape[1], start)[0], np.array([-1])
    for _ in range(100):
        last, support = support, np.sort(np.argsort(-np.abs(root @ vector @ root), kind="stable")[:most])
        if np.array_equal(last, support):
            break
        vector = np.zeros(len(vector))
        vector[support] = sorted_eigh(root[:, support].T @ root[:, support], 1)[1][:, 0]
    return vector


def _as_portfolios(base: Decomposition, loadings: Floats) -> Decomposition:
    """The fit whose scores are the rows times these `loadings`. Such scores may be correlated."""
    root = _root(base)
    loadings = loadings[:, np.argsort(-np.linalg.norm(root @ loadings, axis=0), kind="stable")]
    loadings = loadings * leading_signs(loadings) + 0.0  # adding zero turns -0.0 into 0.0
    # QR makes each score uncorrelated with those before it, so that shared variance is counted once.
    directions, triangle = np.linalg.qr(root @ loadings)
    if (triangle.diagonal() ** 2).min() < base.tolerance:
        raise InputError("The penalty leaves a component empty. Lower sparsity, or ask for fewer components.")
    signs = np.sign(triangle.diagonal())
    regression = np.linalg.inv(triangle) * signs, root.T @ directions * signs
    model = _with_encoder(base, loadings, loadings.T, (triangle**2).sum(axis=0))
    return replace(model, regression=regression)


def independent(base: Decomposition, seed: int) -> Decomposition:
    """FastICA within the span of the ordinary components, in order of variance."""
    from sklearn.decomposition import FastICA

    fit = FastICA(whiten=False, max_iter=1000, tol=1e-8, random_state=seed)
    notes = _fit_estimator(fit, base.scores @ base.whitener)
    loadings, lengths = _unit_columns(base.slopes @ fit.components_.T)
    return _with_encoder(base.noting(notes), loadings, np.linalg.pinv(loadings), lengths**2)


def common_factors(base: Decomposition) -> Decomposition:
    """Maximum-likelihood factor analysis: each variable has noise of its own. Scores are expected values."""
    from sklearn.decomposition import FactorAnalysis

    root = _root(base)
    std = nonzero(np.linalg.norm(root, axis=0))
    fit = FactorAnalysis(len(base.variances), svd_method="lapack", tol=1e-6, max_iter=3000)
    notes = _fit_estimator(fit, _mirrored(root / std) * np.sqrt(len(root)))
    if not np.abs(fit.components_).max(axis=1).all():
        raise InputError("The table does not hold that many common factors. Ask for fewer components.")
    loadings, lengths = _unit_columns(fit.components_.T * std[:, None])
    slopes = loadings * lengths
    # With slopes B and noise variances D, the expected factors are inv(I + B' inv(D) B) B' inv(D) x.
    weighted = slopes.T / (fit.noise_variance_ * std**2)
    weights = lengths[:, None] * np.linalg.solve(np.eye(len(lengths)) + weighted @ slopes, weighted)
    return _with_encoder(base.noting(notes), loadings, weights, lengths**2)


def kernel(base: Decomposition, count: int, gamma: float | None, seed: int) -> Decomposition:
    """Components under the kernel exp(-gamma |x - y|^2). By default 1 / gamma is the median squared distance.

    A long table is fitted through Nystroem landmarks. Loadings are the directions in which scores rise.
    """
    from scipy.spatial.distance import pdist
    from sklearn.decomposition import PCA, KernelPCA
    from sklearn.kernel_approximation import Nystroem
    from sklearn.metrics.pairwise import rbf_kernel
    from sklearn.pipeline import make_pipeline

    values = base.filled(base.table.values)
    rows = len(values)
    if gamma is None:
        distances = pdist(np.random.default_rng(seed).permutation(values)[:_LANDMARKS], "sqeuclidean")
        gamma = 1 / float(np.median(distances[distances > 0]) if distances.any() else base.total)
    if rows <= _EXACT_KERNEL_ROWS:
        fit = KernelPCA(count, kernel="rbf", gamma=gamma, random_state=seed)
        scores, mean_kernel = fit.fit_transform(values), rbf_kernel(values, gamma=gamma).mean()
    else:
        features = Nystroem(gamma=gamma, n_components=_LANDMARKS, random_state=seed)
        fit = make_pipeline(features, PCA(min(count, _LANDMARKS), svd_solver="covariance_eigh"))
        scores = fit.fit_transform(values)
        mean_kernel = fit[1].mean_ @ fit[1].mean_
    if not scores.any():
        raise InputError(f"gamma is {gamma!r}, under which all rows look alike. Give a larger one.")
    directions = values.T @ scores
    signs = leading_signs(directions)
    loadings = directions * signs / np.linalg.norm(directions, axis=0).clip(1e-300)
    return replace(
        base,
        variances=scores.var(axis=0, ddof=1),
        loadings=loadings,
        scores=scores * signs,
        total=(1 - mean_kernel) * rows / (rows - 1),  # each row has length 1 in the kernel's space
        encoder=partial(_signed, fit.transform, signs),
    )


def _signed(transform: Callable[[Floats], Floats], signs: Floats, values: Floats) -> Floats:
    return transform(values) * signs


def _root(base: Decomposition) -> Floats:
    """A small matrix R with R'R the covariance, which stands in for a table of any length."""
    if base.covariance is not None:
        variances, vectors = sorted_eigh(base.covariance)
        return (vectors * np.sqrt(variances)).T
    rows = base.filled(base.table.values) * np.sqrt(base.table.covariance_weights)[:, None]
    return np.asarray(np.linalg.qr(rows, "r"))


def _mirrored(rows: Floats) -> Floats:
    """Rows and their negatives. Their mean is zero, so scikit-learn's centring does not change them."""
    return np.vstack([rows, -rows])


def _unit_columns(slopes: Floats) -> tuple[Floats, Floats]:
    """Sign-fixed unit columns and their lengths, longest first."""
    slopes = slopes[:, np.argsort(-np.linalg.norm(slopes, axis=0), kind="stable")]
    lengths = np.linalg.norm(slopes, axis=0)
    return slopes * leading_signs(slopes) / lengths, lengths


def _with_encoder(base: Decomposition, loadings: Floats, weights: Floats, variances: Floats) -> Decomposition:
    """The fit whose scores are `weights` (component x variable) times each row."""
    encoder = partial(np.matvec, weights)
    scores = encoder(base.filled(base.table.values))
    return replace(base, variances=variances, loadings=loadings, scores=scores, encoder=encoder)


def _fit_estimator(estimator: Any, values: Floats) -> list[str]:
    """Fit, and return a note if the estimator ran out of steps."""
    estimator.fit(values)
    converged = estimator.n_iter_ < estimator.max_iter
    return [] if converged else ["The fit did not settle, so its components are rough. Try fewer of them."]
