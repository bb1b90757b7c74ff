"""Components of tables with gaps: maximum likelihood by EM, and NIPALS for wide tables."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.pca.table import PreparedTable, nonzero

_CELLS = 2_000_000  # in one batch of small matrices
_MOST_CYCLES = 300
_MOST_SWEEPS = 500


class GapPatterns:
    """The gaps of a table, grouped so that rows with as many gaps are solved in one batch."""

    def __init__(self, missing: Mask) -> None:
        # Each batch holds its rows, their distinct sets of missing columns, and which set each row has.
        self._batches: list[tuple[Ints, Ints, Ints]] = []
        counts = missing.sum(axis=1)
        for count in np.unique(counts[counts > 0]):
            alike = np.flatnonzero(counts == count)
            for rows in np.array_split(alike, min(len(alike), 1 + len(alike) * count**2 // _CELLS)):
                columns = np.nonzero(missing[rows])[1].reshape(len(rows), count)
                self._batches.append((rows, *np.unique(columns, axis=0, return_inverse=True)))

    def expect(self, deviations: Floats, covariance: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Rows with each gap at its expected value, and the weighted sum of the gaps' conditional covariance.

        With precision P, the missing part m of a normal row has covariance inv(P[m, m]) given the known
        part k, and mean -inv(P[m, m]) P[m, k] x[k]. So only a matrix of the size of the gap is inverted.
        """
        size = len(covariance)
        precision, std = _precision(covariance)
        filled = np.where(np.isnan(deviations), 0.0, deviations) / nonzero(std)
        from_known = filled @ precision
        total = np.zeros(size * size)
        for rows, patterns, which in self._batches:
            cells = patterns[:, :, None] * size + patterns[:, None, :]  # of P[m, m] in the flattened matrix
            conditional = np.linalg.inv(precision.ravel()[cells])
            place = rows[:, None], patterns[which]
            filled[place] = -np.matvec(conditional[which], from_known[place])
            pattern_weights = np.bincount(which, weights[rows])[:, None, None]
            np.add.at(total, cells.ravel(), (conditional * pattern_weights).ravel())
        return filled * nonzero(std), total.reshape(size, size) * np.outer(std, std)

    def std_residuals(self, deviations: Floats, covariance: Floats) -> Floats:
        """Each known cell less its expected value given the rest of its row, in standard deviations.

        In a complete row that is (P x)[i] / sqrt(P[i, i]). With gaps, the precision of the known cells is
        the Schur complement P[k, k] - P[k, m] inv(P[m, m]) P[m, k].
        """
        precision, std = _precision(covariance)
        filled, _ = self.expect(deviations, covariance, np.zeros(len(deviations)))
        diagonal = np.tile(precision.diagonal(), (len(filled), 1))
        for rows, patterns, which in self._batches:
            across = precision[patterns]
            among = np.take_along_axis(across, patterns[:, None, :], axis=2)
            diagonal[rows] -= (across * np.linalg.solve(among, across)).sum(axis=1)[which]
        residuals = filled / nonzero(std) @ precision / np.sqrt(diagonal.clip(1))
        return np.where(np.isnan(deviations), np.nan, residuals)


def _precision(covariance: Floats) -> tuple[Floats, Floats]:
    """The inverse of the correlation matrix, kept finite if singular, and the standard deviations."""
    std = np.sqrt(covariance.diagonal().clip(0))
    correlation = covariance / np.outer(nonzero(std), nonzero(std))
    return np.linalg.inv(correlation + 1e-9 * np.eye(len(std))), std


def expected_rows(deviations: Floats, covariance: Floats) -> Floats:
    """Deviations from the mean, with each gap at its expected value given the rest of its row."""
    missing = np.isnan(deviations)
    if not missing.any():
        return deviations
    return GapPatterns(missing).expect(deviations, covariance, np.zeros(len(deviations)))[0]


def fit_covariance(table: PreparedTable) -> tuple[PreparedTable, Floats]:
    """The table, centred and scaled afresh, and its normal maximum-likelihood covariance.

    This is EM (Dempster, Laird and Rubin), with the SQUAREM extrapolation of Varadhan and Roland. A column
    with gaps and under three values for each column of the table cannot be regressed reliably on the others.
    It gets a ridge of one row's worth of its own variance.
    """
    missing, weights = np.isnan(table.values), table.weights
    known = np.nan_to_num(table.values)
    std = np.sqrt(weights @ known**2 / (weights @ ~missing))
    unit = nonzero(std)
    root_weights, values = _condensed(table.values / unit, weights)
    gaps = GapPatterns(np.isnan(values))
    seen = (weights @ ~missing) ** 2 / (weights**2 @ ~missing)
    thin = missing.any(axis=0) & (seen < 3 * len(unit)) & (std > 0)
    prior = np.diag(thin / table.effective_rows)

    def em_step(state: Floats) -> Floats:
        deviations = values - np.outer(root_weights, state[0])
        filled, conditional = gaps.expect(deviations, state[1:], root_weights**2)
        shift = root_weights @ filled if table.centred else np.zeros(len(unit))
        filled -= np.outer(root_weights, shift)
        return np.vstack([state[0] + shift, filled.T @ filled + conditional + prior])

    state, converged = _squarem(em_step, em_step(np.vstack([np.zeros(len(unit)), np.diag(std > 0)])))
    notes = [] if converged else ["The fit to the gaps did not settle: some columns share too few rows."]
    shift, covariance = state[0] * unit, state[1:] * np.outer(unit, unit) / table.bias
    rescale = np.ones(len(unit))
    if table.scaled:
        rescale = np.where(std > 0, np.sqrt(covariance.diagonal() / table.variable_weights), 1.0)
    refitted = replace(
        table,
        values=(table.values - shift) / rescale,
        mean=table.mean + shift * table.divisor,
        divisor=table.divisor * rescale,
        provenance=table.provenance.noting(notes),
    )
    return refitted, covariance / np.outer(rescale, rescale)


def _squarem(em_step: Callable[[Floats], Floats], state: Floats) -> tuple[Floats, bool]:
    """The fixed point of `em_step` on a mean stacked above a covariance, and whether it was reached.

    EM converges slowly, so the path of two steps is extrapolated, provided that this gives a valid
    covariance.
    """
    longest = 2.0
    for _ in range(_MOST_CYCLES):
        once = em_step(state)
        twice = em_step(once)
        first, second = once - state, twice - 2 * once + state
        if np.abs(first).max() < 1e-8:
            return twice, True
        length = float(np.clip(np.linalg.norm(first) / (np.linalg.norm(second) + 1e-300), 1, longest))
        trial = state + 2 * length * first + length**2 * second
        if np.linalg.eigvalsh(trial[1:])[0] > -1e-12 and trial[1:].diagonal().min() >= 0:
            state, longest = em_step(trial), 2 * longest if length == longest else longest
        else:
            state, longest = twice, max(2.0, length / 2)
    return state, False


def distinct_gaps(values: Floats) -> tuple[Ints, Ints, Ints]:
    """The first row with each pattern of gaps, each row's pattern, and each pattern's number of rows."""
    # Comparing rows as strings of bytes is many times faster than `np.unique(..., axis=0)`.
    bits = np.ascontiguousarray(np.packbits(np.isnan(values), axis=1))
    found = np.unique_all(bits.view(f"V{bits.shape[1]}")[:, 0])
    return found.indices, found.inverse_indices, found.counts


def _condensed(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The roots of the weights, and the rows times those roots, in as few rows as EM needs.

    EM uses only sums of products. So many rows with the same gaps are replaced by the triangle of their QR
    decomposition, which has the same sums of products in far fewer rows.
    """
    rows = np.sqrt(weights)[:, None] * np.column_stack([np.ones(len(values)), values])
    _, which, counts = distinct_gaps(rows)
    many = counts > rows.shape[1]
    parts = [rows[~many[which]]]
    for pattern in np.flatnonzero(many):
        alike = rows[which == pattern]
        parts.append(np.where(np.isnan(alike[0]), np.nan, np.linalg.qr(np.nan_to_num(alike), "r")))
    rows = np.vstack(parts)
    return rows[:, 0], rows[:, 1:]


def nipals(table: PreparedTable, count: int) -> tuple[Floats, Floats, Floats, bool]:
    """Variances, loadings and scores, one component at a time on the known cells, and whether all converged.

    Each sweep re-orthogonalises loadings and scores against the earlier components.
    """
    seen = (~np.isnan(table.values)).astype(float)
    rest, weights = np.nan_to_num(table.values), table.covariance_weights
    loadings, scores = np.zeros((rest.shape[1], count)), np.zeros((len(rest), count))
    variances, converged = np.zeros(count), True
    tolerance = 1e-24 * (weights @ rest**2).sum()
    for k in range(count):
        left = weights @ rest**2
        if left.sum() <= tolerance:
            loadings[:, k:] = np.linalg.qr(loadings).Q[:, k:]
            break
        score, loading = rest[:, left.argmax()], np.zeros(rest.shape[1])
        for _ in range(_MOST_SWEEPS):
            last = loading
            loading = _slope((weights * score) @ rest, (weights * score**2) @ seen)
            loading -= loadings[:, :k] @ (loading @ loadings[:, :k])
            loading /= np.linalg.norm(loading)
            score = _slope(rest @ loading, seen @ loading**2)
            score -= scores[:, :k] @ ((weights * score) @ scores[:, :k] / variances[:k])
            if np.abs(loading - last).max() < (1e-6 if table.has_gaps else 1e-12):
                break
        else:
            converged = False
        loadings[:, k], scores[:, k], variances[k] = loading, score, weights @ score**2
        rest -= np.outer(score, loading) * seen
    order = np.argsort(-variances, kind="stable")
    return variances[order], loadings[:, order], scores[:, order], converged


def _slope(top: Floats, bottom: Floats) -> Floats:
    """A regression slope. The floor keeps a row or column that hardly sees the component from blowing up."""
    return top / np.maximum(bottom, 0.01 * bottom.max())


def scores_from_known(values: Floats, slopes: Floats, noise: float) -> Floats:
    """Expected whitened scores of the rows with gaps, if what the components leave has variance `noise`."""
    seen, scores = ~np.isnan(values), np.zeros((len(values), slopes.shape[1]))
    ridge = noise * np.eye(slopes.shape[1])
    for row in np.flatnonzero(~seen.all(axis=1)):
        known = slopes[seen[row]]
        scores[row] = np.linalg.solve(known.T @ known + ridge, values[row, seen[row]] @ known)
    return scores
