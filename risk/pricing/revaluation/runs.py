"""Flows stored in the order of their sums, so that they form a sparse matrix without sorting."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.pricing.flows import narrowed


@dataclass(frozen=True, eq=False)
class Runs:
    """Each flow's `point` and `value`. A *run* is the flows between two `edges`, and adds to one `owner`."""

    owner: Ints
    edges: Ints
    point: Ints
    value: Floats

    @classmethod
    def of(cls, owner: Ints, point: Ints, value: Floats) -> "Runs":
        """From an owner for each flow."""
        first = np.flatnonzero(np.diff(owner, prepend=-1))
        # With 32-bit indices, a sparse product reads less memory.
        edges = np.append(first, len(owner)).astype(np.int32)
        return cls(owner[first], edges, point.astype(np.int32), value)

    def __bool__(self) -> bool:
        return len(self.value) > 0

    def by_flow(self, by_sum: Floats) -> Floats:
        """Repeat a figure that is given by sum, once for each of that sum's flows."""
        return np.repeat(by_sum[self.owner], np.diff(self.edges), axis=0)

    def matrix(self, points: int) -> Any:
        """The present values, run x point."""
        from scipy.sparse import csr_array

        return csr_array((self.value, self.point, self.edges), (len(self.owner), points))

    def only(self, sums: Mask) -> "Runs":
        """The flows of the sums that are marked."""
        if (keep := sums[self.owner]).all():
            return self
        flows, edges = self.by_flow(sums), np.append(0, np.cumsum(np.diff(self.edges)[keep]))
        return Runs(self.owner[keep], edges, self.point[flows], self.value[flows])

    def renumbered(self, sums: Ints, points: Ints) -> "Runs":
        """The same flows, given a new number for each sum and each point."""
        return replace(self, owner=sums[self.owner], point=narrowed(np.maximum(points, 0))[self.point])
