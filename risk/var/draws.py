"""Standard random draws, which know nothing of a market or a book.

Plain sampling puts a random number of paths beyond VaR, and that count is most of its error. Two things
take the luck out.

Stratification. The first axis drives the book's first-order P&L. It is cut into as many equally likely strata
as there are paths, with one path in each, so a linear book has the right number of paths beyond every
quantile. Its error then falls as 1 / paths, and not as the square root of that.

Quasi-random points. The other axes only matter through convexity. They take scrambled Sobol points, which
cover the space more evenly than independent draws do.

Such paths are not independent, so the usual formula for a standard error does not hold. The strata are
therefore dealt in turn, like cards, to replicates, and each replicate scrambles its own Sobol sequence.
Differences between replicates give the error. A replicate is seeded by its index alone, which is why the
figures do not depend on which worker draws it.
"""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.core.sobol import BITS, MOST_AXES, sobol_points
from risk.var import student

_LEAST_REPLICATES = 16
_BATCH_PATHS = 8192
_BATCH_CELLS = 2**21
_LARGE_PATHS, _LARGE_CELLS = 2**14, 2**19
_MOST_KEPT, _MOST_PATHS_KEPT = 10_000_000, 2**17  # the most draws and paths of a plan that is cached
_SLICE_BITS = 16
# The outermost stratum is unbounded. A tail whose probability falls as the power -a has its mean at the point
# that leaves (1 - 1/a)^a of the stratum beyond it. That changes little with a, so the default t's 5 serves.
_END_STRATUM = (1 - 1 / 5) ** 5


@dataclass(frozen=True)
class SamplingPlan:
    """How a simulation's `paths` are split into replicates, and the replicates into batches.

    `axes` is the number of dimensions besides the first. `degrees` are those of a multivariate t, or None
    for normal draws.
    """

    paths: int
    axes: int
    seed: int
    degrees: float | None

    @property
    def replicates(self) -> int:
        """The number of independent replicates."""
        return max(_LEAST_REPLICATES, -(-self.paths // self._batch_paths))

    @property
    def batches(self) -> list[range]:
        """The replicates that are drawn and priced together."""
        return self._in_batches_of(self._batch_paths)

    @property
    def large_batches(self) -> list[range]:
        """Fewer and larger batches, for when only the tail of each is priced."""
        return self._in_batches_of(
            np.clip(_LARGE_CELLS // max(self.axes, 1), self._batch_paths, _LARGE_PATHS)
        )

    def _in_batches_of(self, paths: int) -> list[range]:
        count = self.replicates
        step = max(paths // -(-self.paths // count), 1)
        return [range(start, min(start + step, count)) for start in range(0, count, step)]

    @property
    def _batch_paths(self) -> int:
        return min(max(_BATCH_CELLS // max(self.axes, 1), 256), _BATCH_PATHS)


@dataclass(frozen=True, eq=False)
class Draws:
    """Uncorrelated draws with unit variance: `first` by path, and `others` axis x path."""

    first: Floats
    others: Floats
    replicate: Ints

    def __getitem__(self, paths: Ints) -> "Draws":
        return Draws(self.first[paths], self.others[:, paths], self.replicate[paths])


def draw(plan: SamplingPlan, batch: range) -> Draws:
    """The draws of one batch. Those of the latest plans are cached, since backtests ask for them daily."""
    if (cells := plan.paths * plan.axes) > _MOST_KEPT or plan.paths > _MOST_PATHS_KEPT:
        return _draw(plan, batch)
    kept = (_small_plans if cells <= _BATCH_CELLS // 8 else _large_plans)(plan)
    if batch not in kept:
        kept[batch] = _draw(plan, batch)
    return kept[batch]


def _draw(plan: SamplingPlan, batch: range) -> Draws:
    parts = [_replicate(plan, index) for index in batch]
    scores = parts[0] if len(parts) == 1 else np.hstack(parts)
    replicate = np.repeat(np.array(batch), [part.shape[1] for part in parts])
    first, others = scores[0], scores[2:]
    if plan.degrees:
        first = student.from_normal(first, plan.degrees)
        others *= student.conditional_scale(first, scores[1], plan.degrees)
    return Draws(first, others, replicate)


def _no_draws(_: SamplingPlan) -> dict[range, Draws]:
    """An empty store for a plan's batches. Through `lru_cache`, the same plan gets the same store again."""
    return {}


_small_plans, _large_plans = lru_cache(8)(_no_draws), lru_cache(2)(_no_draws)


def _replicate(plan: SamplingPlan, index: int) -> Floats:
    """Normal scores by path: of the first axis, of the t's mixing variable, then of the other axes."""
    from scipy.special import ndtri

    random = np.random.default_rng([plan.seed, index])
    strata = np.arange(index, plan.paths, plan.replicates)
    within = random.random(len(strata))
    # One draw from an end stratum would be most of the error of ES.
    within[strata == 0], within[strata == plan.paths - 1] = _END_STRATUM, 1 - _END_STRATUM
    sobol_axes = min(plan.axes + 1, MOST_AXES)  # later axes carry little variance, and take plain draws
    points = sobol_points(sobol_axes, len(strata), random.spawn(1)[0])
    scores = np.empty((plan.axes + 2, len(strata)))
    # Half a grid step keeps a Sobol point off zero, whose normal score is infinite.
    scores[:2] = ndtri([(strata + within) / plan.paths, (points[0] + 0.5) / 2**BITS])
    _slice_scores().take(points[1:] >> BITS - _SLICE_BITS, out=scores[2 : sobol_axes + 1], mode="clip")
    random.standard_normal(out=scores[sobol_axes + 1 :])
    return scores


@cache
def _slice_scores() -> Floats:
    """The normal score in the middle of each equally likely slice, scaled so that their variance is 1.

    Looking one up takes a quarter of the time of the inverse distribution. The slices reach 4.3 deviations.
    The two draws that make the far tail, the first axis and the t's mixing variable, are not sliced.
    """
    from scipy.special import ndtri

    scores = ndtri((np.arange(2**_SLICE_BITS) + 0.5) / 2**_SLICE_BITS)
    return scores / scores.std()
