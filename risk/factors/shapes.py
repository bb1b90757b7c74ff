"""Finds shift, twist and curvature among the components of a curve, for a stack of covariances at once."""

from dataclasses import dataclass

import numpy as np

from risk.core.arrays import Floats, Ints, Mask

SHAPES = ("shift", "twist", "curvature")

_CANDIDATES = 5
_SMALL = 0.1  # of a component's largest loading: the sign of a smaller one is not counted
_LIKENESS = 0.5  # the least cosine between a component and its ideal shape
_DUST = 1e-10  # of the largest variance


@dataclass(frozen=True)
class Shapes:
    """Named factors by window. Where `found` is false, the factor's figures are zero.

    `loadings` (unit columns) and `weights` are window x tenor x factor, and scores = moves @ weights.
    """

    found: Mask
    loadings: Floats
    weights: Floats
    variances: Floats


def fitted_tenors(years: Floats) -> Mask:
    """The tenors that shapes are fitted on: from one year out, unless that leaves too little of the curve."""
    long = years >= 0.99
    return long if long.sum() >= min(4, len(years)) else np.ones(len(years), dtype=bool)


def ideal_shapes(count: int) -> Floats:
    """Tenor x shape: a level, a rising line and a hump over evenly spaced tenors, of unit length."""
    line = np.linspace(-1, 1, count) if count > 1 else np.zeros(1)
    ideal = np.column_stack([np.ones(count), line, (line**2).mean() - line**2])
    return ideal / np.maximum(np.linalg.norm(ideal, axis=0), 1e-9)


def classify(vectors: Floats) -> tuple[Ints, Floats]:
    """The shape of each column (0, 1, 2, or -1 for none) and the sign that turns it the standard way.

    A shift never changes sign along the curve, a twist does once and a curvature twice. Each must also
    resemble its ideal shape, which the noise of a single tenor does not.
    """
    size = np.abs(vectors)
    signs = np.sign(vectors) * (size >= _SMALL * size.max(axis=-2, keepdims=True))
    last, crossings = signs[..., 0, :], np.zeros(signs[..., 0, :].shape, dtype=int)
    for tenor in range(1, vectors.shape[-2]):
        here = signs[..., tenor, :]
        crossings += here * last < 0
        last = np.where(here == 0, last, here)
    shape = np.minimum(crossings, 2)
    cosines = ideal_shapes(vectors.shape[-2]).T @ vectors
    cosine = np.take_along_axis(cosines, shape[..., None, :], axis=-2)[..., 0, :]
    alike = np.abs(cosine) > _LIKENESS * np.linalg.norm(vectors, axis=-2)
    return np.where(alike & (crossings <= 2), shape, -1), np.sign(cosine)


def find_shapes(covariances: Floats, years: Floats, curves: Ints | None = None) -> Shapes:
    """Shift, twist and curvature of each covariance (window x tenor x tenor).

    They are principal components of the fitted tenors. The other tenors' loadings are their regression slopes
    on the scores. With several `curves` (each tenor's number), a component needs the same shape on all of
    them: three more factors follow, for the shapes on which the curves move against each other.
    """
    curves = np.zeros(len(years), dtype=int) if curves is None else curves
    numbers = np.unique(curves)
    fitted = np.flatnonzero(np.concatenate([fitted_tenors(years[curves == n]) for n in numbers]))
    values, vectors = np.linalg.eigh(covariances[:, fitted[:, None], fitted])
    leading = slice(None, -1 - _CANDIDATES * len(numbers), -1)
    values, vectors = values[:, leading], vectors[:, :, leading]
    shape, sign = classify(vectors[:, curves[fitted] == numbers[0]])
    against = np.zeros(shape.shape, dtype=bool)
    for number in numbers[1:]:
        other_shape, other_sign = classify(vectors[:, curves[fitted] == number])
        shape, against = np.where(other_shape == shape, shape, -1), against | (other_sign != sign)
    shape = np.where((shape >= 0) & (values > _DUST * values[:, :1] + 1e-16), shape + 3 * against, -1)
    matches = shape[:, :, None] == np.arange(3 if len(numbers) == 1 else 6)
    found, pick = matches.any(axis=1), matches.argmax(axis=1)
    weights = np.zeros((*covariances.shape[:2], found.shape[1]))
    turn = np.take_along_axis(sign, pick, axis=1) * found
    weights[:, fitted] = np.take_along_axis(vectors, pick[:, None, :], axis=2) * turn[:, None, :]
    variances = np.where(found, np.take_along_axis(values, pick, axis=1), 1.0)
    slopes = covariances @ weights / variances[:, None, :]
    length = np.where(found, np.sqrt(np.vecdot(slopes, slopes, axis=1)), 1.0)
    return Shapes(
        found, slopes / length[:, None, :], weights * length[:, None, :], variances * length**2 * found
    )
