"""Finds shift, twist and curvature among the components of a curve, for a stack of covariances at once."""

from dataclasses import dataclass

import numpy as np

from risk.core.arrays import Floats, Ints, Mask

SHAPES = ("shift", "twist", "curvature")

_CANDIDATES = 5
_SMALL = 0.1  # of a component's largest loading: the sign of a smaller one is not counted
_TOLERANCE = 1e-10  # of the largest variance
# The least cosine with the ideal shape. Above cos 45 degrees, only one component can have it, and two vectors
# that have it cannot point against each other: so names are never swapped and signs never flip.
_LEAST_COSINE = 0.85
_LEAST_JOINT_COSINE = 0.75  # lower, as curves of different lengths share a shape less exactly
_PARTIAL_COSINE = 0.5  # the least cosine from which a component is turned into curvature


@dataclass(frozen=True)
class Shapes:
    """Named factors by window. Where `found` is false, the factor's figures are zero.

    `loadings` (unit columns) and `weights` are window x tenor x factor, and scores = moves @ weights.
    """

    found: Mask
    loadings: Floats
    weights: Floats
    variances: Floats


def fitted_tenors(years: Floats, curves: Ints) -> Mask:
    """The tenors that shapes are fitted on: from one year out, on a curve that has three such."""
    long = years >= 0.99
    return long | (np.bincount(curves, long) < 3)[curves]


def find_shapes(covariances: Floats, years: Floats, curves: Ints | None = None) -> Shapes:
    """Shift, twist and curvature of each covariance (window x tenor x tenor).

    They are principal components of the fitted tenors. The other tenors' loadings are their regression slopes
    on the scores. With several `curves` (each tenor's number), three more factors follow, for the shapes
    on which the curves move against each other.
    """
    curves = np.zeros(len(years), dtype=int) if curves is None else curves
    fitted = np.flatnonzero(fitted_tenors(years, curves))
    members = curves[fitted] == np.unique(curves)[:, None]
    values, vectors = np.linalg.eigh(covariances[:, fitted[:, None], fitted])
    leading = slice(None, -1 - _CANDIDATES * len(members), -1)
    values, vectors = values[:, leading], np.ascontiguousarray(vectors[:, :, leading])
    has_variance = values > _TOLERANCE * values[:, :1] + 1e-16
    ideals = [_ideal_shapes(covariances[:, fitted[on], fitted[on]]) for on in members]
    joint = len(members) > 1
    shape, sign = _classify_jointly(vectors, members, ideals) if joint else _classify(vectors, ideals[0])
    matches = np.where(has_variance, shape, -1)[:, :, None] == np.arange(6 if joint else 3)
    # Window x component x factor: each factor is the first component that has its shape, with the right sign.
    mix = (matches & (matches.cumsum(axis=1) == 1)) * sign[:, :, None]
    if not joint and (lacking := ~mix[:, :, 2].any(axis=1)).any():
        free = has_variance & ~mix.any(axis=2)
        mix[lacking, :, 2] = _rotated_curvature(vectors[lacking], ideals[0][lacking], free[lacking])
    found = mix.any(axis=1)
    # Find the score whose regression slopes are s = vectors @ mix. With covariance C, its variance is 1 / (s'
    # inv(C) s), and its weights are inv(C) s times that variance. For one eigenvector these are its
    # eigenvalue and itself.
    inverse = mix / np.where(has_variance, values, 1.0)[:, :, None]
    variances = 1 / np.where(found, np.vecdot(mix.mT, inverse.mT), 1.0)
    weights = np.zeros((*covariances.shape[:2], found.shape[1]))
    weights[:, fitted] = vectors @ (inverse * variances[:, None, :])
    slopes = covariances @ weights / variances[:, None, :]
    length = np.where(found, np.sqrt(np.vecdot(slopes.mT, slopes.mT)), 1.0)
    return Shapes(
        found, slopes / length[:, None, :], weights * length[:, None, :], variances * length**2 * found
    )


def _ideal_shapes(variances: Floats) -> Floats:
    """Window x shape x tenor: a level, a rising line and a hump, made orthonormal.

    They are scaled by each tenor's volatility, so that they suit a pegged front end as well as a free one.
    """
    line, volatility = np.linspace(-1, 1, variances.shape[1]), np.sqrt(np.maximum(variances, 0))
    ideal: list[Floats] = []
    for pattern in (1, line, -(line**2)):
        shape = volatility * pattern
        for earlier in ideal:
            shape -= earlier * np.vecdot(earlier, shape)[:, None]
        ideal.append(shape / np.maximum(np.sqrt(np.vecdot(shape, shape)), 1e-9)[:, None])
    return np.stack(ideal, axis=1)


def _classify(vectors: Floats, ideal: Floats) -> tuple[Ints, Floats]:
    """The shape of each column (0, 1, 2, or -1 for none) and the sign that turns it the standard way.

    A shift never changes sign along the curve, a twist does once and a curvature twice. Each must also
    resemble its ideal shape, which the noise of a single tenor does not.
    """
    along = np.ascontiguousarray(vectors.transpose(1, 0, 2))
    size = np.abs(along)
    signs = np.sign(along) * (size >= _SMALL * size.max(axis=0))
    last, crossings = signs[0], np.zeros(signs[0].shape, dtype=int)
    for here in signs[1:]:
        crossings += here * last < 0
        last = np.where(here == 0, last, here)
    cosine = np.take_along_axis(ideal @ vectors, np.minimum(crossings, 2)[:, None, :], axis=1)[:, 0]
    alike = cosine**2 > (_LEAST_COSINE - 1e-9) ** 2 * (size**2).sum(axis=0)
    return np.where(alike & (crossings <= 2), crossings, -1), np.sign(cosine)


def _classify_jointly(vectors: Floats, members: Mask, ideals: list[Floats]) -> tuple[Ints, Floats]:
    """Like `_classify`, for columns that lie close to one shape on every curve, at any size on each.

    The shape's number is 3 higher where curves differ in sign. The first curve has the standard sign.
    """
    sizes = np.stack([ideal @ vectors[:, on] for on, ideal in zip(members, ideals, strict=True)])
    squared_cosines = (sizes**2).sum(axis=0)
    shape = squared_cosines.argmax(axis=1)
    signs = np.where(np.take_along_axis(sizes, shape[None, :, None, :], axis=2)[:, :, 0] < 0, -1.0, 1.0)
    against = (signs != signs[0]).any(axis=0)
    return np.where(squared_cosines.max(axis=1) > _LEAST_JOINT_COSINE**2, shape + 3 * against, -1), signs[0]


def _rotated_curvature(vectors: Floats, ideal: Floats, free: Mask) -> Floats:
    """Curvature as a mix of the `free` (unnamed) components, where it is split over several; or else zero.

    That happens when a noisy tenor has about the same variance as curvature. The first component whose cosine
    with the hump is over 0.5 is rotated towards the hump, just far enough to reach the least cosine of a
    shape.
    """
    cosines = (ideal[:, 2:] @ vectors)[:, 0] * free
    partial = np.abs(cosines) > _PARTIAL_COSINE
    start = (partial & (partial.cumsum(axis=1) == 1)) * np.sign(cosines)
    own = np.vecdot(start, cosines)
    towards = cosines - start * own[:, None]
    rest = np.maximum(np.sqrt(np.vecdot(towards, towards)), 1e-12)
    # In the plane of `start` and `towards`, the cosine after a turn t is hypot(own, rest) cos(t - a), where
    # a = arctan(rest / own). Solve for the smallest t that gives the least cosine.
    turn = np.arctan2(rest, own) - np.arccos(np.minimum(_LEAST_COSINE / np.hypot(own, rest), 1))
    mix = start * np.cos(turn)[:, None] + towards * (np.sin(turn) / rest)[:, None]
    shape, _ = _classify(vectors @ mix[:, :, None], ideal)
    return mix * ((shape == 2) & (own > 0)[:, None] & (turn > 0)[:, None])
