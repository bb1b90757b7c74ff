"""Means and covariances of tenors over many windows at once, where some tenors start late or have gaps."""

import numpy as np

from risk.core.arrays import Floats, Ints, Mask

_NEIGHBOURS = 6
_PRIOR_ROWS = 0.5
OTHER_CURVE = 100.0
"""Added to log maturity for each further curve, so that a tenor's neighbours are first its own curve's."""


def window_moments(values: Floats, weights: Floats, places: Floats) -> tuple[Floats, Floats]:
    """Means (window x tenor) and covariances (window x tenor x tenor).

    `values` is row x tenor with NaN at gaps, `weights` is window x row, and `places` are log maturities.
    Tenors without gaps in a window get their sample moments. The others follow, best covered first, each by a
    regression on its nearest tenors over the rows that they share (Anderson 1957, Stambaugh 1997). So no
    tenor's history is shortened by another's gaps, and the matrix is positive semi-definite.
    """
    missing = np.isnan(values)
    # Measured from a quoted value, levels lose no digits and a pegged tenor has exactly no variance.
    origin = np.nan_to_num(values[missing.argmin(axis=0), np.arange(values.shape[1])])
    known = np.where(missing, 0.0, values - origin)
    means, covariances, _ = _moments(known, weights)
    if missing.any():
        # Consecutive windows whose tenors rank in the same order by their gaps are handled together.
        gaps = (weights > 0) @ missing.astype(float)
        orders = np.where(np.sort(gaps, axis=1) > 0, np.argsort(gaps, axis=1, kind="stable"), -1)
        starts = np.flatnonzero(np.r_[True, (orders[1:] != orders[:-1]).any(axis=1), True])
        for run in map(slice, starts[:-1], starts[1:]):
            order = orders[run.start]
            _extend(means[run], covariances[run], order[order >= 0], known, missing, weights[run], places)
    return means + origin, covariances


def _moments(values: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Weighted means, unbiased covariances, and each window's effective number of rows less one."""
    size = values.shape[1]
    total = np.maximum(weights.sum(axis=1), 1e-150)
    means = weights @ values / total[:, None]
    if len(weights) < 8 or size > 64:
        products = (weights[:, None, :] * values.T) @ values
    else:  # for many windows of a few tenors, one product over all pairs of tenors is quicker
        left, right = np.triu_indices(size)
        cell = np.empty((size, size), dtype=int)
        cell[left, right] = cell[right, left] = np.arange(len(left))
        products = (weights @ (values[:, left] * values[:, right])).take(cell, axis=1)
    rows = total**2 / np.maximum(np.vecdot(weights, weights), 1e-300)
    degrees = np.where(rows > 1 + 1e-9, rows - 1, 0.0)
    products -= (means * total[:, None])[:, :, None] * means[:, None, :]
    products *= (rows / total / np.where(degrees > 0, degrees, np.inf))[:, None, None]
    return means, products, degrees


def _extend(
    means: Floats,
    covariances: Floats,
    with_gaps: Ints,
    known: Floats,
    missing: Mask,
    weights: Floats,
    places: Floats,
) -> None:
    """Overwrite the moments of the tenors `with_gaps`, in that order, by regression on their neighbours.

    For a tenor y = a + b'x + e, with b fitted on the rows that y shares with its neighbours x, the covariance
    of y with any tenor z is b' cov(x, z), and its variance is b' cov(x, x) b + var(e). The moments of x are
    those of the whole window.
    """
    done = np.ones(len(places), dtype=bool)
    done[with_gaps] = False
    for tenor in with_gaps:
        others = np.flatnonzero(done)
        near = np.sort(
            others[np.argsort(np.abs(places[others] - places[tenor]), kind="stable")[:_NEIGHBOURS]]
        )
        columns = np.append(near, tenor)
        shared = ~missing[:, columns].any(axis=1)
        mean, joint, degrees = _moments(known[shared][:, columns], weights[:, shared])
        slopes = _slopes(
            joint, degrees, covariances[:, near, near], _interpolation(places[near], places[tenor])
        )
        errors = np.hstack([-slopes, np.ones((len(slopes), 1))])
        unexplained = np.maximum(np.vecdot(errors, np.matvec(joint, errors)), 0.0)
        row = np.vecmat(slopes, covariances[:, near])
        covariances[:, tenor, :] = covariances[:, :, tenor] = row
        covariances[:, tenor, tenor] = np.vecdot(slopes, row[:, near]) + unexplained
        means[:, tenor] = mean[:, -1] + np.vecdot(slopes, means[:, near] - mean[:, :-1])
        done[tenor] = True


def _interpolation(places: Floats, place: float) -> Floats:
    """Weights that interpolate a tenor between those of its own curve, flat beyond the ends."""
    own = np.abs(places - place) < OTHER_CURVE / 2
    if not own.any():
        return np.zeros(len(places))
    return np.array([np.interp(place, places[own], unit[own]) for unit in np.eye(len(places))])


def _slopes(joint: Floats, degrees: Floats, variances: Floats, prior: Floats) -> Floats:
    """Ridge regression of the last variable on the rest, drawn towards `prior` while rows are few."""
    if not len(prior):
        return np.zeros((len(joint), 0))
    among, against = joint[:, :-1, :-1], joint[:, :-1, -1]
    ridge = _PRIOR_ROWS * variances.mean(axis=1) / np.maximum(degrees, 1) + 1e-12
    system = among + ridge[:, None, None] * np.eye(len(prior))
    return prior + np.linalg.solve(system, (against - among @ prior)[..., None])[..., 0]
