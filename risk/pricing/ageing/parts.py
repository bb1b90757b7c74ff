"""The parts of an aged book that are valued on one step of each path, with their earlier fixings."""

from collections.abc import Iterator

import numpy as np

from risk.core.arrays import Floats, Ints, blocks
from risk.market.risk_factors import FX
from risk.pricing.ageing.resets import Resets
from risk.pricing.ageing.timeline import Timeline
from risk.pricing.pricer import Pricer
from risk.pricing.revaluation.grouping import add_rows, expand

_CELLS = 2**21  # positions times paths in one step


class Part:
    """The positions `rows` of a book. P&L is measured from `values`, their final value if no quote moves."""

    rows: Ints
    pricer: Pricer
    values: Floats

    def by_position(self, paths: Floats) -> Floats:
        """Position x path."""
        raise NotImplementedError

    def total(self, paths: Floats) -> tuple[Floats, int]:
        """P&L by path, and how many paths had to be scaled back."""
        return np.concatenate([self.by_position(paths[some]).sum(axis=0) for some in self._blocks(paths)]), 0

    def means(self, paths: Floats, weights: Floats) -> Floats:
        """Weighted mean P&L, position x set, for weights that are set x path."""
        return np.sum([self.by_position(paths[some]) @ weights[:, some].T for some in self._blocks(paths)], 0)

    def _blocks(self, paths: Floats) -> list[slice]:
        return blocks(len(paths), max(_CELLS // len(self.rows), 512))


class Revalued(Part):
    """Positions that `pricer` revalues on one `step`. That value is then held as cash in their currency."""

    def __init__(
        self, rows: Ints, pricer: Pricer, timeline: Timeline, step: int = -1, resets: Resets | None = None
    ) -> None:
        self.rows, self.pricer, self.values = rows, pricer, pricer.values
        self._step, self._resets, self._columns = step, resets, timeline.columns(pricer.drivers)
        self._fx = np.flatnonzero(pricer.unit_shock(FX.name))

    def shocks(self, paths: Floats) -> Floats:
        """Path x the pricer's drivers. FX rates are the last step's, since the cash is held until then."""
        shocks = paths[:, self._step, self._columns]
        shocks[:, self._fx] = paths[:, -1, self._columns[self._fx]]
        return shocks

    def total(self, paths: Floats) -> tuple[Floats, int]:
        """P&L by path, and how many paths had to be scaled back."""
        pnl, scaled_back = self.pricer.simulate(self.shocks(paths))
        return pnl + self._resets.total(paths) if self._resets else pnl, scaled_back

    def means(self, paths: Floats, weights: Floats) -> Floats:
        """Position x set, for weights that are set x path."""
        means = self.pricer.mean_pnl_by_position(self.shocks(paths), weights).T
        return means + self._resets.means(paths, weights) if self._resets else means


class PathPayoffs(Part):
    """Payoffs on flows that fix along the path: caps, floors, rate futures and linkers' floors.

    `resets` has a row for each of the pricer's sums.
    """

    def __init__(self, rows: Ints, pricer: Pricer, timeline: Timeline, resets: Resets) -> None:
        self.rows, self.pricer, self.values = rows, pricer, pricer.values
        self._resets, self._columns = resets, timeline.columns(pricer.drivers)
        self._has_flows = bool(pricer.positions.is_security.any())

    def by_position(self, paths: Floats) -> Floats:
        """Position x path."""
        shocks, fixed, count = paths[:, -1, self._columns], self._resets.by_sum(paths), len(self.rows)
        pnl = fixed[:count]
        for some, position, change in self._payoffs(shocks, fixed[count:]):
            add_rows(pnl[:, some], position, change)
        if self._has_flows:
            # The pricer's P&L adds the ordinary flows. It also has the payoffs without their fixings, so
            # subtract those.
            pnl += self.pricer.pnl_by_position(shocks, scale_back=True).T
            for some, position, change in self._payoffs(shocks, np.zeros_like(fixed[count:])):
                add_rows(pnl[:, some], position, -change)
        return pnl

    def _blocks(self, paths: Floats) -> list[slice]:
        return blocks(len(paths), max(4 * _CELLS // len(self.pricer._valuation.sums), 64))

    def _payoffs(self, shocks: Floats, fixed: Floats) -> Iterator[tuple[slice, Ints, Floats]]:
        pricer, payoffs = self.pricer, self.pricer._payoffs
        if not payoffs:
            return
        for some, moves, features, counts, _ in expand(
            pricer._layout, pricer._nodes.expansion, shocks, scale_back=True
        ):
            sums = payoffs.moments.weights(counts) @ features + fixed[:, some]
            for position, change in payoffs.changes(sums.__getitem__, moves):
                yield some, position, change
