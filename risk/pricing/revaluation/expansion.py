"""The value of a node's flows as a power series in the node's slope.

A scenario takes a flow from `value` to `value * exp(centre + place * slope)`; see `nodes.py`. The flows of a
node differ only in `value` and `place`. So the Taylor series of exp(place * slope) separates what depends on
the scenario from what depends on the book:

    sum(value * exp(centre + place * slope)) = sum_k [exp(centre) * slope^k] * [sum(value * place^k) / k!]

The first bracket is a *feature*: it is worked out once for each node and scenario. The second is a *moment*:
it is worked out once for each node and group of positions. P&L is then one matrix product, moments times
features, with 1 taken off each first feature to leave the change in value.

Since `place` lies in [-1, 1], term k is at most |slope|^k / k! of the node's gross value. A 50 bp move over a
node that is five years wide has a slope of 0.0125, and the seventh power is lost in rounding. Each block of
scenarios takes as many terms as its largest slope needs, so this is full revaluation, at the cost of one
exponential a node.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints
from risk.core.series import FACTORIALS, terms_needed
from risk.market.knots import Knots

DENSE_UP_TO = 40_000
"""The most entries of a dense matrix. Larger ones, such as those of many shares, are stored as sparse."""


@dataclass(frozen=True, eq=False)
class Expansion:
    """The linear map from a scenario's state to the nodes' centres and slopes.

    The rows of `lines` are the centres of `count` nodes, and then the slopes of the first `wide` of them. Its
    columns are the rows of the state, and then the knots that extrapolated curves add past their last
    pillars. `tails` lists those curves, each with the state's rows of its pillars.
    """

    lines: Any
    count: int
    wide: int
    tails: tuple[tuple[Knots, slice], ...] = ()

    def at(self, state: Floats) -> Floats:
        """Every centre and slope, line x scenario."""
        tails = [knots.tail_changes(state[rows]) for knots, rows in self.tails]
        return self.lines @ (np.vstack([state, *tails]) if tails else state)

    def along(self, directions: Floats) -> Floats:
        """The derivatives of the centres and slopes along some changes of the state."""
        tails = [knots.jacobian[knots.liquid :] @ directions[rows] for knots, rows in self.tails]
        return self.lines @ (np.vstack([directions, *tails]) if tails else directions)

    def features(self, state: Floats) -> tuple[Floats, list[int]]:
        """exp(centre) - 1 and then exp(centre) * slope^k, feature x scenario, and the nodes used for each k.

        Narrow nodes need fewer terms, so each power takes only as many of the first nodes as need it.
        """
        lines = self.at(state)
        slope = lines[self.count :]
        needed = terms_needed(np.maximum(slope.max(axis=1), -slope.min(axis=1)))
        needed = np.maximum.accumulate(needed[::-1])
        counts = [
            self.count,
            *(self.wide - np.searchsorted(needed, np.arange(1, needed.max(initial=1)), "right")).tolist(),
        ]
        features = np.empty((sum(counts), state.shape[1]))
        before, at = np.exp(lines[: self.count], out=features[: self.count]), self.count
        for count in counts[1:]:
            before = np.multiply(before[:count], slope[:count], out=features[at : at + count])
            at += count
        features[: self.count] -= 1
        return features, counts

    def slopes(self, moments: "Moments") -> Floats:
        """Group x driver: the derivative of the groups' values to the state."""
        slopes = moments.weights([self.count, self.wide]) @ self.lines
        slopes = slopes if isinstance(slopes, np.ndarray) else slopes.toarray()
        for knots, rows in reversed(self.tails):
            slopes, of_tail = np.hsplit(slopes, [knots.liquid - len(knots.days)])
            slopes[:, rows] += of_tail @ knots.jacobian[knots.liquid :]
        return slopes


class Moments:
    """The moments of groups of flows on each node, computed to the power that scenarios call for."""

    def __init__(self, cell: Ints, value: Floats, place: Floats, shape: tuple[int, int]) -> None:
        self._value, self._place, self._groups = value, place, shape[0]
        if shape[0] == 1:
            self._entry, cells = cell, np.arange(shape[1])
        else:
            self._entry, cells = pd.factorize(cell, sort=True)
        self._group, self._node = np.divmod(cells, max(shape[1], 1))
        self._sparse = shape[0] * shape[1] > max(DENSE_UP_TO // 8, 8 * len(cells))
        self._powers = np.zeros((len(cells), 0))
        self._last: tuple[list[int], Any] | None = None

    def weights(self, counts: list[int]) -> Any:
        """Group x feature, dense or sparse, to multiply `Expansion.features` by."""
        if (last := self._last) and last[0] == counts:
            return last[1]
        powers = self._up_to(len(counts))
        entry, power = np.nonzero(self._node[:, None] < counts)
        column = np.cumsum([0, *counts])[power] + self._node[entry]
        if self._sparse:
            from scipy.sparse import csr_array

            starts = np.searchsorted(self._group[entry], np.arange(self._groups + 1))
            weights = csr_array((powers[entry, power], column, starts), (self._groups, sum(counts)))
        else:
            weights = np.zeros((self._groups, sum(counts)))
            weights[self._group[entry], column] = powers[entry, power]
        self._last = counts, weights
        return weights

    def _up_to(self, count: int) -> Floats:
        """Entry x power."""
        known = self._powers
        if known.shape[1] < count:
            columns, value = [], self._value.copy()
            for power in range(count):
                if power >= known.shape[1]:
                    columns.append(np.bincount(self._entry, value, len(known)) / FACTORIALS[power])
                value *= self._place
            known = self._powers = np.column_stack([known, *columns])
        return known
