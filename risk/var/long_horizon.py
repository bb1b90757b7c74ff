"""VaR and ES beyond 20 days: the book is carried along paths, and its loss is against today's value.

A book whose carry exceeds its loss at the quantile has a VaR of 0, and not a negative one.

Chunks of paths are valued once for their P&L alone. Those that explain VaR and ES are then drawn again, so
memory does not grow with the paths.
"""

from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from risk.config.var import VaRConfig
from risk.core.arrays import Floats, Ints, Mask
from risk.core.parallel import Progress, run_tasks, serial_blas
from risk.exposure.attribution import attribute_along
from risk.factors.basis import factor_basis
from risk.factors.dynamics import Chunk
from risk.market.market import Market
from risk.pricing import AgedBook, Pricer
from risk.var.measures import (
    WORST_KEPT,
    RiskMeasures,
    WeightedScenarios,
    tail_measures,
    tail_weights,
    var_band,
    within,
)
from risk.var.path_sources import PastPaths, PathSource, Stored, paths_for
from risk.var.simulation import STEP_WEIGHTS, STEPS

_ORDERS = {"parametric": 1, "delta-gamma": 2}
# An expansion is a finite difference along the path. For each order, these are the fractions of the path at
# which the book is valued, and the weights of those values.
_EXPANSIONS = {None: (np.ones(1), np.ones(1)), 1: (STEPS, 1 / STEPS / 2), 2: (STEPS, STEP_WEIGHTS)}
_EXPLAINING_PATHS, _KEPT_CELLS = 512, 2**25
_ROUNDING = 1e-11  # of the gross value


@dataclass(frozen=True, eq=False)
class Projection:
    """An `aged` book on the paths of a `source`. `gross` is its gross value today, which scales rounding."""

    aged: AgedBook
    source: PathSource
    settings: VaRConfig
    gross: float

    @classmethod
    def of(
        cls, pricer: Pricer, market: Market, settings: VaRConfig, aged: AgedBook | None = None
    ) -> "Projection":
        """A pricer's book on the paths of the market's date. `aged` is that book, if it has been made."""
        aged = aged or AgedBook(pricer, settings.horizon)
        with serial_blas():
            exposure = np.pad(pricer.delta(), (0, len(aged.drivers) - len(pricer.drivers)))
            source = paths_for(market, aged.drivers, aged.offsets, settings, pricer.stated, exposure)
        return cls(aged, source, settings, float(np.abs(pricer.values).sum()))

    def holding(self, pricer: Pricer) -> "Projection":
        """Another book on the same paths, which must have all its drivers."""
        aged = AgedBook(pricer, self.settings.horizon, self.aged.offsets.tolist(), self.aged.drivers)
        return replace(self, aged=aged)

    def drawn(self) -> "Projection":
        """A copy with its paths drawn and stored, if they fit in memory, to value several books."""
        chunks = self.chunks
        cells = sum(chunk.paths for chunk in chunks) * len(self.aged.days) * len(self.aged.drivers)
        if cells > _KEPT_CELLS or isinstance(self.source, PastPaths):
            return self
        return replace(self, source=Stored(self.source, {chunk: self.source.draw(chunk) for chunk in chunks}))

    @property
    def carry(self) -> float:
        """What the book gains by the end if no quote moves."""
        return float(self.aged.carry.sum())

    @property
    def defaults(self) -> float:
        """The expected loss on defaults over the horizon, which is taken off `carry`."""
        return float(self.aged.expected_defaults.sum())

    @property
    def order(self) -> int | None:
        """The order of the expansion by which paths are valued, or None for full revaluation."""
        return _ORDERS.get(self.settings.method)

    @property
    def chunks(self) -> list[Chunk]:
        """The tasks of the whole simulation."""
        return self.source.chunks(self.settings.paths_for(len(self.aged.drivers)), self.settings.seed)

    def value(self, paths: Floats) -> tuple[Floats, int]:
        """Each path's P&L against today's value, after expected defaults, and how many were scaled back."""
        shares, weights = _EXPANSIONS[self.order]
        found = [self.aged.simulate(share * paths) for share in shares]
        return self.carry - self.defaults + weights @ np.array([pnl for pnl, _ in found]), found[0][1]

    def mean_pnl_by_position(self, paths: Floats, weights: Floats) -> Floats:
        """Set x position: the weighted mean P&L excluding carry. `weights` are set x path."""
        pairs = zip(*_EXPANSIONS[self.order], strict=True)
        return np.sum(
            [each * self.aged.mean_pnl_by_position(share * paths, weights) for share, each in pairs], axis=0
        )

    def by_factor(self, market: Market, path: Floats, pnl: float) -> dict[str, Floats]:
        """Split a `pnl` that excludes carry among the factors of a `path`, which is step x driver."""

        def first_order(parts: Floats) -> Floats:
            shares, weights = _EXPANSIONS[1]
            return weights @ np.array([self.aged.simulate(share * parts)[0] for share in shares])

        causes = attribute_along(factor_basis(market, self.aged.drivers), path, pnl, first_order)
        if self.order == 1:  # first-order P&L has no convexity, so the rest is only numerical error
            causes |= {
                "residual": causes["residual"] + causes["convexity"],
                "convexity": np.zeros(())[()],
            }
        return causes

    def ends(self) -> Floats:
        """Path x driver: the moves on the last day."""
        with serial_blas():
            return np.concatenate([self.source.draw(chunk)[:, -1].copy() for chunk in self.chunks])

    def simulate(
        self, executor: Executor | None = None, progress: Progress | None = None
    ) -> tuple[Floats, int]:
        """The P&L of every path, and how many were scaled back."""
        found = list(run_tasks(self._valued, self.chunks, executor, progress))
        return np.concatenate([pnl for pnl, _ in found]), sum(count for _, count in found)

    def measure(self, executor: Executor | None = None, progress: Progress | None = None) -> RiskMeasures:
        """VaR and ES, the same on any executor."""
        return self.measures(*self.simulate(executor, progress))

    def measures(self, pnl: Floats, scaled_back: int = 0) -> RiskMeasures:
        """VaR and ES of the paths' P&L. Errors allow for paths that mirror or overlap one another."""
        worst, beyond = np.sort(pnl), self.settings.tail * len(pnl)
        var, es = tail_measures(worst, beyond)
        # Each block of overlapping past paths, or each mirrored pair, counts as one independent sample.
        together = np.arange(len(pnl)) // (self.source.span if isinstance(self.source, PastPaths) else 2)

        def error_of_sum(each: Floats | Mask) -> float:
            sums = np.bincount(together, each)
            return float(sums.std() * np.sqrt(len(sums)))

        # The standard error of the count of losses beyond VaR is the error of VaR's rank.
        ranks = max(error_of_sum(pnl < -var), 1) * np.array([-1, 1])
        low, high = np.interp(beyond - 0.5 + ranks, np.arange(len(pnl)), worst)
        errors = (high - low) / 2, error_of_sum(np.maximum(-var - pnl, 0)) / beyond
        figures = [float(x) if x > _ROUNDING * self.gross else 0.0 for x in (var, es, *errors)]
        var, es, var_error, es_error = figures
        return RiskMeasures(var, es, var_error, es_error, len(pnl), pnl, scaled_back, self.order)

    def explaining(self, pnl: Floats, executor: Executor | None = None) -> list[WeightedScenarios]:
        """The paths near VaR, those beyond it, and the worst. The first two sets average to VaR and ES."""
        order, beyond = np.argsort(pnl, kind="stable"), self.settings.tail * len(pnl)
        worst, ranks = pnl[order], np.arange(len(pnl))
        var, es = tail_measures(worst, beyond)
        weights = 1.0 * within(worst, var_band(worst, beyond)), tail_weights(len(pnl), beyond)
        chosen = [_thinned(ranks[each > 0]) for each in weights]
        wanted = np.unique(order[np.concatenate([*chosen, ranks[:WORST_KEPT]])])
        paths = self._redrawn(wanted, executor)

        def paths_at(some: Ints) -> Floats:
            return paths[wanted.searchsorted(order[some])]

        sets = [
            WeightedScenarios.centred(paths_at(some), each[some], worst[some], loss)
            for some, each, loss in zip(chosen, weights, (var, es), strict=True)
        ]
        return [*sets, WeightedScenarios.worst_of(paths_at(ranks[:WORST_KEPT]), worst[:WORST_KEPT])]

    def _valued(self, chunk: Chunk) -> tuple[Floats, int]:
        return self.value(self.source.draw(chunk))

    def _redrawn(self, numbers: Ints, executor: Executor | None) -> Floats:
        """The paths with these ascending numbers, drawn again from their chunks."""
        chunks = self.chunks
        firsts = np.cumsum([0, *(chunk.paths for chunk in chunks)])
        own = np.split(numbers, numbers.searchsorted(firsts[1:-1]))
        tasks = [
            (chunk, some - first)
            for chunk, some, first in zip(chunks, own, firsts, strict=False)
            if len(some)
        ]
        return np.concatenate(list(run_tasks(partial(_some_paths, self.source), tasks, executor)))


def _some_paths(source: PathSource, task: tuple[Chunk, Ints]) -> Floats:
    return source.draw(task[0])[task[1]]


def _thinned(ranks: Ints) -> Ints:
    """At most `_EXPLAINING_PATHS` of the ranks: the middle one of each of that many equal runs."""
    count = min(len(ranks), _EXPLAINING_PATHS)
    return ranks[(2 * np.arange(count) + 1) * len(ranks) // (2 * count)]
