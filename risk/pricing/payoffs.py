"""Reprices a book's options and futures from the changes of the sums that they read."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.pricing.drivers import Drivers
from risk.pricing.nodes import Nodes
from risk.pricing.terms import NONE
from risk.pricing.valuation import Valuation

Changes: TypeAlias = Iterator[tuple[Ints, Floats]]
"""For each payoff in turn: its units' positions, ascending, and a figure for each unit x scenario."""

_BUMP = 0.01  # bp or percent


class Payoffs:
    """The payoffs of a valuation. Shocks are driver x scenario."""

    def __init__(self, valuation: Valuation, nodes: Nodes, layout: Drivers) -> None:
        self._placed, self._before = valuation.payoffs, valuation.unit_values
        if self._placed:
            count, placement = len(valuation.values), valuation.placement
            self._base = valuation.sums[count:, None]
            self.moments = nodes.moments(
                np.maximum(np.arange(len(valuation.sums)) - count, NONE), len(self._base)
            )
            row = np.array([layout.row.get(label, NONE) for label in placement.labels] + [NONE])
            each = [row[placement.terms.vol_driver[placed.position]] for placed in self._placed]
            # Units that share a volatility driver need one row of shocks, and futures none.
            self._vol_rows = [
                rows[: int(rows[0] != NONE)] if (rows == rows[0]).all() else rows for rows in each
            ]

    def __bool__(self) -> bool:
        return bool(self._placed)

    def pnl(self, features: Floats, counts: list[int], shocks: Floats) -> Changes:
        """P&L, from the nodes' features."""
        if self:
            weights = self.moments.weights(counts)
            yield from self.changes(lambda sums: weights[sums] @ features, shocks)

    def changes(self, of_sums: Callable[[slice], Floats], shocks: Floats) -> Changes:
        """P&L, from a function that gives the changes of some of the sums. It may overwrite them."""
        for k, placed in enumerate(self._placed):
            sums, vol = of_sums(placed.sums), shocks[self._vol_rows[k]]
            sums += self._base[placed.sums]
            value = placed.payoff.value(sums, vol if vol.any() else None)
            value -= self._before[k]
            yield placed.position, value

    def slopes(self, of_sums: Floats, shocks: Floats) -> Changes:
        """Derivatives along shocks from those of the sums, by a central difference on the formula alone."""
        step = _BUMP / np.maximum(np.abs(shocks).max(axis=0, initial=0), 1e-300)
        ups, downs = (self.changes((of_sums * side).__getitem__, shocks * side) for side in (step, -step))
        for (position, up), (_, down) in zip(ups, downs, strict=True):
            yield position, (up - down) / (2 * step)
