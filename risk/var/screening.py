"""Values in full only the scenarios that may lie in the tail.

VaR, ES and their contributions depend on a few percent of the scenarios. For the others it is enough to know
that they are better. So a few hundred scenarios are valued first, and an estimate is fitted to them: a
quadratic in first-order P&L and in the leading components of the moves. A scenario is valued in full unless
its estimate clears the tail by more than a margin.

The margin grows with the size of the move, as the error does. It is a multiple of the largest error that the
fit makes on a scenario that is left out of it. The largest moves of all are valued whatever their estimate,
so that it is never extrapolated.

Each batch checks the margin on all that it values, which includes a sample of the rest, and widens it until
no error comes near. If any batch has to, the simulation runs again with the wider margin for all. That check
is `value_tail`, which `parts.py` also uses, with an estimate of its own.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.var.draws import Draws, SamplingPlan
from risk.var.measures import Valuer
from risk.var.sampler import Sampler

SAFETY = 4.0
"""The margin, as a multiple of the largest error seen."""
_COMPONENTS = 12
_PILOT = 192  # scenarios spread evenly, to which a third as many of the largest are added
_ALLOWED = 0.75  # of the margin: the error at which it is widened
_ALWAYS = 0.002  # the share of the largest moves that is always valued
_AUDIT = 512  # one in this many of the other scenarios is valued as a check
_MOST_VALUED = 0.5  # the share beyond which the estimate does not repay its cost
_MOST_DRIVERS = 400  # beyond which the estimate costs as much as a valuation
_LEAST_PATHS = 2048  # in a batch
_LEAST_WORK = 2**20  # scenarios times the options that each values
_WITHOUT_OPTIONS = 64  # the cost of a scenario's curves and flows, in options
_ROUNDING = 1e-9
_RIDGE = 1e-8


def repays(plan: SamplingPlan, sampler: Sampler, options: int) -> bool:
    """Whether a simulation is large enough for a screen to save time."""
    batch = plan.paths // len(plan.large_batches)
    is_large = batch >= _LEAST_PATHS and plan.paths * (_WITHOUT_OPTIONS + options) >= _LEAST_WORK
    return is_large and len(sampler.curved) <= _MOST_DRIVERS and bool(sampler.direction.any())


@dataclass(frozen=True, eq=False)
class _Components:
    """The leading principal components of the sampler's `curved` drivers.

    `unit` is one over each driver's standard deviation, and `axes` turn standardised moves into scores of
    unit variance.
    """

    sampler: Sampler
    unit: Floats
    axes: Floats

    @classmethod
    def of(cls, sampler: Sampler, draws: Draws) -> "_Components":
        moves = sampler.moves(draws, sampler.curved)
        covariance = moves.T @ moves / len(moves)
        deviation = np.sqrt(np.diag(covariance))
        unit = np.divide(1, deviation, out=np.zeros(len(deviation)), where=deviation > 0)
        variances, vectors = np.linalg.eigh(np.outer(unit, unit) * covariance)
        kept = np.flatnonzero(variances > _ROUNDING)[-_COMPONENTS:]
        return cls(sampler, unit, (vectors[:, kept] / np.sqrt(variances[kept])).T)

    def __call__(self, draws: Draws) -> tuple[Floats, Floats]:
        """Score x scenario, with first-order P&L last, and each scenario's size, with which errors grow."""
        standard = self.sampler.moves(draws, self.sampler.curved).T
        standard *= self.unit[:, None]
        linear = self.sampler.tail.at(draws.first) / np.abs(self.sampler.tail.at(np.array([-1, 1]))).mean()
        scores = np.vstack([self.axes @ standard, linear])
        # The largest single move counts too: a book may be convex in a driver that no component follows.
        squares = np.einsum("ij,ij->j", scores, scores) / len(scores)
        squares += np.square(standard, out=standard).max(axis=0, initial=0) / 3
        return scores, 1 + squares * np.sqrt(squares)


@dataclass(frozen=True, eq=False)
class Screen:
    """Gives exact P&L up to `edge`, and an estimate above `edge` for the rest.

    The estimate is s' `form` s, for s = (1, scores). `margin` is per unit of size, and a scenario whose size
    passes `largest` is always valued.
    """

    value: Valuer
    components: _Components
    form: Floats
    margin: float
    largest: float
    edge: float

    @classmethod
    def fit(cls, value: Valuer, sampler: Sampler, draws: Draws, share: float) -> "Screen | None":
        """A screen for the worst `share` of scenarios like these draws, or None if it would save little.

        `value` must give each scenario's P&L whatever others come with it.
        """
        components = _Components.of(sampler, draws)
        scores, size = components(draws)
        count, by_size = len(size), np.argsort(size)
        pilot = np.union1d(np.linspace(0, count - 1, _PILOT).astype(int), by_size[-_PILOT // 3 :])
        pnl, scaled_back = value(sampler.shocks(draws[pilot]))
        if scaled_back:  # scaled-back scenarios are counted, so all must be valued
            return None
        form, errors = _quadratic(scores[:, pilot], pnl, size[pilot])
        estimate, margin = _estimate(form, scores), SAFETY * errors.max() + _ROUNDING * np.abs(pnl).max()
        # Three standard deviations of the count allow for this batch being unlike the others.
        rank = min(int(share * count + 3 * np.sqrt(share * count)), count - 1)
        edge = np.partition(estimate + errors.mean() * size, rank)[rank]
        if not np.mean(estimate - margin * size <= edge) < _MOST_VALUED:
            return None
        largest = size[by_size[-1 - int(_ALWAYS * count)]]
        return cls(value, components, form, float(margin), float(largest), float(edge))

    def __call__(self, draws: Draws) -> tuple[Floats, int, float]:
        """P&L by scenario, how many were scaled back, and the margin that these scenarios called for."""
        (scores, size), shocks = self.components(draws), self.components.sampler.shocks
        estimate = _estimate(self.form, scores)

        def value(chosen: Ints) -> Floats:
            pnl, scaled_back = self.value(shocks(draws[chosen]))
            return np.full(len(chosen), np.nan) if scaled_back else pnl

        pnl, margin = value_tail(value, estimate, size, self.edge, self.margin, always=size > self.largest)
        if not np.isfinite(pnl).all():  # scaled-back scenarios are counted, so all must be valued
            return *self.value(shocks(draws)), self.margin
        return pnl, 0, margin.item()


def value_tail(
    value: Callable[..., Floats],
    estimate: Floats,
    size: Floats,
    edge: Floats | float,
    margin: Floats | float,
    *,
    always: Mask | bool = False,
    known: tuple[Ints, Floats] | None = None,
) -> tuple[Floats, Floats]:
    """Value each scenario whose P&L may be at or below `edge`, and widen the margin if it proves too narrow.

    Parameters
    ----------
    value : callable
        Takes an array of indices for each axis of `estimate`, and gives those scenarios' P&L in full.
    estimate : array, (book x) scenario
        The estimated P&L.
    size : array by scenario
        The estimate's error is taken to be at most `margin` times this.
    edge, margin : float, or array of book x 1
        Each book's highest P&L that must be exact, and its first margin.
    always : array of bool by scenario, optional
        Scenarios to value whatever their estimate. A sample of the others is valued too, as a check.
    known : (array of int, array), optional
        The scenarios that have been valued already, and their P&L.

    Returns
    -------
    pnl : array, (book x) scenario
        In full where it was valued, and elsewhere the estimate, which is above `edge`.
    margin : array, (book x) 1
        The margin that the errors called for.
    """
    pnl, valued = estimate.copy(), np.zeros(estimate.shape, dtype=bool)
    if known:
        pnl[..., known[0]], valued[..., known[0]] = known[1], True
    required = np.zeros(len(size), dtype=bool) | always
    # Each replicate is in order of first-order P&L, so a fixed step could land on the same rank of each.
    required[np.random.default_rng(0).integers(len(size), size=len(size) // _AUDIT)] = True
    margins = np.full((*estimate.shape[:-1], 1), margin)
    while len((chosen := np.nonzero((required | (estimate - margins * size <= edge)) & ~valued))[0]):
        pnl[chosen], valued[chosen] = value(*chosen), True
        errors = np.zeros(estimate.shape)
        errors[chosen] = np.abs(pnl[chosen] - estimate[chosen]) / size[chosen[-1]]
        largest = errors.max(axis=-1, keepdims=True)
        if not (too_near := largest > _ALLOWED * margins).any():
            break
        margins = np.where(too_near, SAFETY * largest, margins)
    return pnl, margins


def _estimate(form: Floats, scores: Floats) -> Floats:
    slopes = form[1:, 1:] @ scores + form[0, 1:, None]
    return form[0, 0] + np.einsum("ij,ij->j", slopes, scores)


def _quadratic(scores: Floats, target: Floats, size: Floats) -> tuple[Floats, Floats]:
    """The upper-triangular form that fits `target` in least squares, and each error per unit of size.

    A point's error in a fit without it is its residual over one less its leverage.
    """
    from scipy.linalg import solve_triangular

    terms = np.vstack([np.ones(len(target)), scores])
    first, second = np.triu_indices(len(terms))
    products = terms[first] * terms[second] / size
    # A slight ridge settles the fit where one score repeats others.
    root = np.linalg.cholesky(products @ products.T + _RIDGE * np.eye(len(products)))
    basis = solve_triangular(root, products, lower=True, check_finite=False)
    along = basis @ (target / size)
    form = np.zeros((len(terms), len(terms)))
    form[first, second] = solve_triangular(root.T, along, check_finite=False)
    leverage = np.einsum("ij,ij->j", basis, basis)
    return form, np.abs(target / size - along @ basis) / np.maximum(1 - leverage, 1e-3)
