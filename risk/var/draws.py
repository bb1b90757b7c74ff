"""Standard random draws, which know nothing of a market or a book.

The first axis is cut into as many equally likely strata as there are paths, one path in each. The strata
are dealt in turn to replicates, and each replicate fills its other axes with its own scrambled Sobol
sequence, seeded by its index. Differences between replicates give the standard error.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.var import student

_LEAST_REPLICATES = 16
_BATCH_PATHS = 8192
_BATCH_CELLS = 2**21
_SOBOL_AXES = 64  # later axes carry little variance, and pseudo-random numbers serve them
_END_STRATUM = (1 - 1 / student.DEGREES) ** student.DEGREES  # where an unbounded stratum has its mean


@dataclass(frozen=True)
class Plan:
    """How `paths` of `axes` further dimensions are split into replicates, and those into batches."""

    paths: int
    axes: int
    seed: int
    fat_tails: bool

    @property
    def replicates(self) -> int:
        """The number of independent replicates."""
        return max(_LEAST_REPLICATES, -(-self.paths // self._batch_paths))

    @property
    def batches(self) -> list[range]:
        """The replicates that are drawn and priced together."""
        count = self.replicates
        step = max(self._batch_paths // -(-self.paths // count), 1)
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


def draw(plan: Plan, batch: range) -> Draws:
    """The draws of one batch. Small plans are kept: backtests and comparisons ask for them again."""
    return (_kept if plan.paths * plan.axes <= _BATCH_CELLS else _draw)(plan, batch)


def _draw(plan: Plan, batch: range) -> Draws:
    parts = [_replicate(plan, index) for index in batch]
    scores = parts[0] if len(parts) == 1 else np.hstack(parts)
    replicate = np.repeat(np.array(batch), [part.shape[1] for part in parts])
    first, others = scores[0], scores[2:]
    if plan.fat_tails:
        first = student.from_normal(first)
        others *= student.spread_given(first, scores[1])
    return Draws(first, others, replicate)


_kept = lru_cache(maxsize=32)(_draw)


def _replicate(plan: Plan, index: int) -> Floats:
    """Normal scores by path: of the first axis, of the t's mixing variable, then of the other axes."""
    from scipy.special import ndtri
    from scipy.stats import qmc

    random = np.random.default_rng([plan.seed, index])
    strata = np.arange(index, plan.paths, plan.replicates)
    within = random.random(len(strata))
    # One draw from an end stratum would be most of the error of ES.
    within[strata == 0], within[strata == plan.paths - 1] = _END_STRATUM, 1 - _END_STRATUM
    even = min(plan.axes + 1, _SOBOL_AXES)
    points = qmc.Sobol(even, bits=30, seed=random).random_base2((len(strata) - 1).bit_length())
    scores = np.empty((plan.axes + 2, len(strata)))
    scores[0] = (strata + within) / plan.paths
    np.add(points[: len(strata)].T, 2.0**-31, out=scores[1 : even + 1])
    ndtri(scores[: even + 1], out=scores[: even + 1])
    random.standard_normal(out=scores[even + 1 :])
    return scores
