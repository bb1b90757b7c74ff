"""Reprices a book's options and futures from the changes of the sums that they read."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.market.risk_factors import VOL
from risk.pricing.drivers import Drivers
from risk.pricing.revaluation.nodes import Nodes
from risk.pricing.terms import NONE, Loadings
from risk.pricing.valuation import Valuation

if TYPE_CHECKING:
    from scipy.sparse import csr_array

UnitChanges: TypeAlias = Iterator[tuple[Ints, Floats]]
"""For each payoff in turn: its units' positions, ascending, and a figure for each unit x scenario."""

_BUMP = 0.01  # bp or percent
_MOST_AT_ONCE = 2**18  # cells, which stay in the cache


class Payoffs:
    """The payoffs of a valuation. Shocks are driver x scenario."""

    def __init__(self, valuation: Valuation, nodes: Nodes, layout: Drivers) -> None:
        self._placed, self._before = valuation.payoffs, valuation.unit_values
        if self._placed:
            count, book = len(valuation.values), valuation.book
            self._base = valuation.sums[count:, None]
            self.moments = nodes.moments(
                np.maximum(np.arange(len(valuation.sums)) - count, NONE), len(self._base)
            )
            row = np.array([*(layout.row.get(label, NONE) for label in book.labels), NONE], dtype=np.int64)
            held = np.flatnonzero(layout.all_of(VOL.name))
            first = int(held[0]) if len(held) else 0
            self._vol_rows, by_position = slice(first, first + len(held)), book.terms.loadings(VOL)
            self._vols = [
                _vol_weights(each.payoff.vol_loadings() or by_position[each.position], row, first, len(held))
                for each in self._placed
            ]

    def __bool__(self) -> bool:
        return bool(self._placed)

    def pnl(self, features: Floats, counts: list[int], shocks: Floats) -> UnitChanges:
        """P&L, from the nodes' features."""
        if self:
            yield from self.changes(self.sum_changes(features, counts), shocks)

    def sum_changes(self, features: Floats, counts: list[int]) -> Callable[[slice], Floats]:
        """A function that gives the changes of some of the sums, for `changes`."""
        weights = self.moments.weights(counts)
        if weights.shape[0] * features.shape[1] > _MOST_AT_ONCE:
            return lambda sums: weights[sums] @ features
        # Slicing a sparse matrix for each payoff costs more than a small product does.
        return (weights @ features).__getitem__

    def changes(self, of_sums: Callable[[slice], Floats], shocks: Floats) -> UnitChanges:
        """P&L, from a function that gives the changes of some of the sums. It may overwrite them."""
        if not self:
            return
        vol_shocks = np.ascontiguousarray(shocks[self._vol_rows])
        moved = vol_shocks.any()
        for k, placed in enumerate(self._placed):
            sums, weights = of_sums(placed.sums), self._vols[k]
            sums += self._base[placed.sums]
            value = placed.payoff.value(sums, weights @ vol_shocks if moved and weights.nnz else None)
            value -= self._before[k]
            yield placed.position, value

    def slopes(self, of_sums: Floats, shocks: Floats) -> UnitChanges:
        """Derivatives along shocks from those of the sums, by a central difference on the formula alone."""
        step = _BUMP / np.maximum(np.abs(shocks).max(axis=0, initial=0), 1e-300)
        ups, downs = (self.changes((of_sums * side).__getitem__, shocks * side) for side in (step, -step))
        for (position, up), (_, down) in zip(ups, downs, strict=True):
            yield position, (up - down) / (2 * step)


def _vol_weights(loadings: Loadings, row: Ints, first: int, count: int) -> "csr_array":
    """Unit x volatility driver, for the `count` drivers from `first` on. A unit loads on four at most.

    If all the units have the same loadings, one row of weights serves them all.
    """
    from scipy.sparse import csr_array

    if (loadings.factor == loadings.factor[0]).all() and (loadings.weight == loadings.weight[0]).all():
        loadings = loadings[:1]
    units, slots = np.nonzero(loadings.factor != NONE)
    columns = row[loadings.factor[units, slots]] - first
    return csr_array((loadings.weight[units, slots], (units, columns)), (len(loadings.factor), count))
