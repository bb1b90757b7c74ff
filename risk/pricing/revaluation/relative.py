"""Spread moves that differ from one position to the next, at a cost that does not grow with the book.

Beside its class's move, a position's spread moves by a c + b z. Here c is its class's dispersion, z is the
issuers' own move, and the weights a and b are its own. No two positions need have the same weights, so these
moves cannot be part of a node. A flow that is paid in t years, and that the nodes alone would take to
`value * exp(y)`, gains a further

    value * exp(y) * (exp(-t (a c + b z)) - 1)
        = sum over q + r > 0 of [value * (-t)^(q + r) * a^q b^r / (q! r!)] * exp(y) * [c^q z^r].

As in `expansion.py`, the first bracket belongs to the book and the last to the scenario. So each term has
moments on the class's nodes. One matrix product with the nodes' features values all the terms, and each is
then weighed by its c^q z^r.

By Hölder's inequality, a term is at most |t a c|^q |t b z|^r / (q! r!) of the gross value, where |x| is the
n-th root of the flows' mean x^n, weighted by value, and n = q + r. The far flows of a distressed bond are
worth little, so this calls for far fewer terms than the largest t a would. Each block of scenarios takes the
terms that it needs. A scenario that would need too many is valued flow by flow.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from operator import iadd
from typing import Any, NamedTuple

import numpy as np

from risk.core.arrays import Floats, Ints, Mask, blocks
from risk.core.series import FACTORIALS
from risk.pricing.revaluation.expansion import Moments
from risk.pricing.revaluation.nodes import Nodes
from risk.pricing.revaluation.runs import Runs
from risk.pricing.terms import NONE, Loadings

_TOLERANCE = 1e-12  # of gross value
# Twenty degrees are enough for a sevenfold change of value. The last is only used to bound the error.
_DEGREES = np.arange(1, 22)
_REACH = (_TOLERANCE * FACTORIALS[_DEGREES[-1]]) ** (1 / _DEGREES[-1])
_EXPONENTS = np.array([(n - r, r) for n in _DEGREES[:-1] for r in range(n + 1)]).T  # of each term
_Q, _R = _EXPONENTS
_DIVISORS = FACTORIALS[_Q] * FACTORIALS[_R]
_POWERS_AT_ONCE = 10
_CELLS = 2**18  # flows times scenarios in one step
# For the bounds, each t a (per percent) is rounded up to one of these sizes.
_STEPS_PER_DOUBLING, _SMALLEST, _LARGEST = 3, -24, 12
_SIZES = 2.0 ** (
    np.arange(_SMALLEST * _STEPS_PER_DOUBLING, _LARGEST * _STEPS_PER_DOUBLING) / _STEPS_PER_DOUBLING
)


class _PicklableLock:
    """A lock that can be sent to another process, where it is a new one."""

    def __init__(self) -> None:
        self.lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _PicklableLock, ()


class _Classes(NamedTuple):
    """By credit class: the rows of c and z, its nodes, each term's log bound for moves of 1, and the norms.

    `last_norms` are |t a| and |t b| at the highest degree.
    """

    drivers: Ints
    nodes: list[Ints]
    log_sizes: Floats
    last_norms: Floats


class _Series(NamedTuple):
    """One class in some scenarios: its features with the 1 put back, and its terms with their c^q z^r."""

    power: Ints
    node: Ints
    features: Floats
    terms: Ints
    monomials: Floats


@dataclass(frozen=True, eq=False)
class RelativeSpreads:
    """What dispersion and issuers' own moves add to the value of some `sums`. Shocks are driver x scenario.

    `loadings` has a row for each of the sums, with a slot for each of the two drivers, in bp per percent.
    `runs` holds their flows, and counts sums and points as `sums` and `points` list them. By point there are
    `years`, `node` and `place`. `node_driver` has the dispersion driver, if any, of all the book's nodes.
    """

    sums: Ints
    loadings: Loadings
    runs: list[Runs]
    points: Ints
    years: Floats
    node: Ints
    place: Floats
    node_driver: Ints
    _moments: dict[tuple[int, int], Floats] = field(default_factory=dict, init=False)
    _guard: _PicklableLock = field(default_factory=_PicklableLock, init=False)
    _place_tables: dict[int, Any] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, nodes: Nodes, loadings: Loadings) -> "RelativeSpreads":
        """For all the sums that have a weight, given each position's loadings on the two drivers' rows."""
        by_sum, points = loadings[nodes.valuation.sum_position], np.arange(len(nodes.node))
        whole = cls(
            np.arange(len(by_sum.weight)),
            by_sum,
            nodes.runs(),
            points,
            nodes.pay / 365,
            nodes.node,
            nodes.place,
            loadings.factor[nodes.holder, 0],
        )
        return whole.only(np.count_nonzero(by_sum.weight, axis=1) > 0)

    def __bool__(self) -> bool:
        return bool(self.runs)

    def only(self, keep: Mask) -> "RelativeSpreads":
        """The same for those of `sums` that are marked."""
        if keep.all():
            return self
        runs = [kept for each in self.runs if (kept := each.only(keep))]
        used = np.zeros(len(self.points), dtype=bool)
        for each in runs:
            used[each.point] = True
        return replace(
            self,
            sums=self.sums[keep],
            loadings=self.loadings[keep],
            runs=[each.renumbered(np.cumsum(keep) - 1, np.cumsum(used) - 1) for each in runs],
            **{name: getattr(self, name)[used] for name in ("points", "years", "node", "place")},
        )

    def moved_by(self, shocks: Floats) -> bool:
        """Whether any scenario moves one of these drivers."""
        return bool(self) and bool(shocks[self._drivers].any())

    def along(self, directions: Floats) -> Floats:
        """Sum x direction: the derivatives along some shocks."""
        return self._per_bp[:, None] * self.loadings.moves(directions)

    def delta(self, row: Ints, shape: tuple[int, ...]) -> Floats:
        """Row x driver: the derivatives per percent, with each sum added to its `row`."""
        cells = row[:, None] * shape[1] + np.maximum(self.loadings.factor, 0)
        slopes = self._per_bp[:, None] * self.loadings.weight
        return np.bincount(cells.ravel(), slopes.ravel(), shape[0] * shape[1]).reshape(shape)

    def by_flow(self, growth: Callable[[slice], Floats], shocks: Floats, row: Ints, rows: int) -> Floats:
        """Row x scenario, with each sum added to its `row`. `growth` gives exp(y), point x some scenarios."""
        from scipy.sparse import csc_array

        total, flows = np.zeros((rows, shocks.shape[1])), max(len(each.value) for each in self.runs)
        adding = [
            csc_array(
                (each.value, each.by_flow(row), np.arange(len(each.value) + 1)), (rows, len(each.value))
            )
            for each in self.runs
        ]
        for part in blocks(shocks.shape[1], _CELLS // flows):
            grown, moves = growth(part), self.loadings.moves(shocks[:, part]) / -1e4
            for each, matrix in zip(self.runs, adding, strict=True):
                changes = each.by_flow(moves)
                changes *= self.years[each.point, None]
                np.expm1(changes, out=changes)
                changes *= grown[each.point]
                total[:, part] += matrix @ changes
        return total

    def add_to(self, sums: Floats, logs: Floats, shocks: Floats) -> None:
        """Add to the changes of all the book's sums (sum x scenario), given y at all its points."""
        moved, count = np.flatnonzero(shocks[self._drivers].any(axis=0)), len(self.sums)
        growth = np.exp(logs[np.ix_(self.points, moved)])
        further = self.by_flow(lambda part: growth[:, part], shocks[:, moved], np.arange(count), count)
        sums[np.ix_(self.sums, moved)] += further

    def growth(self, features: Floats, counts: list[int]) -> Callable[[slice], Floats]:
        """The argument of `by_flow`, from the nodes' features."""
        weights = self._of_points.weights(counts)
        return lambda part: 1 + weights @ features[:, part]

    def by_sum(self, features: Floats, counts: list[int], shocks: Floats) -> Floats:
        """Sum x scenario."""
        return self.by_flow(self.growth(features, counts), shocks, np.arange(len(self.sums)), len(self.sums))

    def total(self, features: Floats, counts: list[int], shocks: Floats) -> Floats:
        """By scenario, for all the sums together."""
        total, (far, series) = np.zeros(shocks.shape[1]), self._series(features, counts, shocks)
        for power, node, grown, terms, monomials in series:
            moments = self._moments_of(terms.tolist(), len(counts))[:, power, node]
            total += np.einsum("ts,ts->s", moments @ grown, monomials)
        if len(far):
            growth, together = self.growth(features[:, far], counts), np.zeros(len(self.sums), dtype=int)
            total[far] = self.by_flow(growth, shocks[:, far], together, 1)[0]
        return total

    def _series(
        self, features: Floats, counts: list[int], shocks: Floats, weights: Floats | None = None
    ) -> tuple[Ints, list[_Series]]:
        """The scenarios that are too large for a series, and for the others the series of each class.

        With `weights`, only their weighted sum must be accurate, which needs fewer terms than the largest
        scenario does.
        """
        classes, far = self._classes, np.zeros(0, dtype=int)
        moves = shocks[classes.drivers]  # class x (c, z) x scenario. Without a driver, the weights are 0
        sizes = np.abs(moves)
        if (np.vecdot(classes.last_norms, largest := sizes.max(axis=2)) > _REACH).any():
            far = np.flatnonzero((np.vecmat(classes.last_norms, sizes) > _REACH).any(axis=0))
            moves[..., far] = 0
            largest = np.abs(moves).max(axis=2)
        needed = classes.log_sizes + np.log(largest + 1e-300) @ _EXPONENTS > np.log(_TOLERANCE)
        if weights is not None:
            for own, logs, kept in zip(np.abs(moves), classes.log_sizes, needed, strict=True):
                if len(terms := np.flatnonzero(kept)):
                    bounds = np.exp(logs[terms]) * (_monomials(own, terms) @ weights)
                    kept[terms] = bounds > _TOLERANCE * weights.sum()
        first, series = np.cumsum([0, *counts]), []
        for nodes, own, terms in zip(classes.nodes, moves, map(np.flatnonzero, needed), strict=True):
            if len(terms):
                power, place = np.nonzero(nodes < np.array(counts)[:, None])
                grown = features[first[power] + nodes[place]]
                grown[: len(nodes)] += 1
                series.append(_Series(power, nodes[place], grown, terms, _monomials(own, terms)))
        return far, series

    @cached_property
    def _issuer_driver(self) -> int:
        return int(self.loadings.factor[:, 1].max())

    @cached_property
    def _drivers(self) -> Ints:
        rows = np.append(self.node_driver, self._issuer_driver)
        return np.unique(rows[rows != NONE])

    @cached_property
    def _per_bp(self) -> Floats:
        """The derivative of each sum to its spread."""
        total = np.zeros(len(self.sums))
        for each in self.runs:
            total += np.bincount(each.owner, each.matrix(len(self.points)) @ self.years, len(total))
        return total / -1e4

    @cached_property
    def _classes(self) -> _Classes:
        drivers, class_of = np.unique(self.node_driver[self.node], return_inverse=True)
        value_by_size = np.zeros((2, len(drivers) * len(_SIZES)))
        steps = _STEPS_PER_DOUBLING * np.log2(np.maximum(self.years, 1e-9))
        own = _STEPS_PER_DOUBLING * (np.log2(np.abs(self.loadings.weight) / 1e4 + 1e-30) - _SMALLEST) + 1
        for each in self.runs:
            value = np.abs(each.value)
            of_years = steps[each.point]
            first = (class_of * len(_SIZES))[each.point]
            for table, of_weight in zip(value_by_size, own.T, strict=True):
                size = np.clip(each.by_flow(of_weight) + of_years, 0, len(_SIZES) - 1).astype(np.int64)
                table += np.bincount(first + size, value, len(table))
        shares = value_by_size.reshape(2, len(drivers), -1) / (value_by_size[0].sum() or 1)
        norms = (shares @ _SIZES[:, None] ** _DEGREES) ** (1 / _DEGREES)  # (a, b) x class x degree
        pairs = np.column_stack([drivers, np.full(len(drivers), self._issuer_driver)])
        norms[pairs.T == NONE] = 0
        logs = (np.log(norms + 1e-300)[:, :, _Q + _R - 1] * _EXPONENTS[:, None]).sum(axis=0)
        nodes = [np.unique(self.node[class_of == k]) for k in range(len(drivers))]
        return _Classes(pairs, nodes, logs - np.log(_DIVISORS), norms[:, :, -1].T)

    @cached_property
    def _of_points(self) -> Moments:
        count, nodes = len(self.points), len(self.node_driver)
        return Moments(np.arange(count) * nodes + self.node, np.ones(count), self.place, (count, nodes))

    def _place_powers(self, powers: int) -> Any:
        """Point x (power, node): place^power / power!, on the point's own node."""
        from scipy.sparse import csr_array

        if powers not in self._place_tables:
            nodes, count = len(self.node_driver), len(self.points)
            weights = np.vander(self.place, powers, increasing=True) / FACTORIALS[:powers]
            columns = self.node[:, None] + nodes * np.arange(powers)
            entries = weights.ravel(), columns.ravel(), powers * np.arange(count + 1)
            self._place_tables[powers] = csr_array(entries, (count, powers * nodes))
        return self._place_tables[powers]

    def _weight_powers(self, owner: Ints, terms: Ints) -> Floats:
        """Sum x term: a^q b^r / (q! r!)."""
        return _monomials(self.loadings.weight[owner].T / 1e4, terms).T / _DIVISORS[terms]

    def _times_years(self, by_point: Floats, terms: Ints) -> Floats:
        """Multiply point x term by (-t)^(q + r), in place."""
        by_point *= self._powers_of_years.take(_Q[terms] + _R[terms], axis=1)
        return by_point

    @cached_property
    def _powers_of_years(self) -> Floats:
        return np.ascontiguousarray(_powers(-self.years, _DEGREES[-2]).T)

    def _moments_of(self, terms: list[int], powers: int) -> Floats:
        """Term x power x node. A term's moments are worked out when they are first needed, and then kept."""
        most = min(-(-powers // _POWERS_AT_ONCE) * _POWERS_AT_ONCE, len(FACTORIALS))
        with self._guard.lock:  # or every thread would go through the flows for the same terms
            if lacking := [(term, most) for term in terms if (term, most) not in self._moments]:
                new, count = np.array(lacking)[:, 0], len(self.points)
                net = reduce(
                    iadd, (each.matrix(count).T @ self._weight_powers(each.owner, new) for each in self.runs)
                )
                table = self._place_powers(most).T @ self._times_years(net, new)
                self._moments.update(zip(lacking, table.T.reshape(len(new), most, -1), strict=True))
        return np.array([self._moments[term, most] for term in terms])


class MeanChanges:
    """Accumulates what `RelativeSpreads` adds to each sum, as a mean over scenarios for each set of weights.

    The series is summed in the opposite order: first over the scenarios, and last over each sum's flows.
    """

    def __init__(self, spreads: RelativeSpreads, sets: int) -> None:
        self._spreads = spreads
        self._means = np.zeros((0, len(spreads.node_driver), sets, len(_Q)))
        self._total = np.zeros((len(spreads.sums), sets))

    def add(self, features: Floats, counts: list[int], shocks: Floats, weights: Floats) -> None:
        """Take in a block of scenarios, with `weights` as set x scenario."""
        spreads = self._spreads
        if not spreads.moved_by(shocks):
            return
        if (lacking := len(counts) - len(self._means)) > 0:
            self._means = np.concatenate([self._means, np.zeros((lacking, *self._means.shape[1:]))])
        far, series = spreads._series(features, counts, shocks, np.abs(weights).max(axis=0))
        for power, node, grown, terms, monomials in series:
            for k, own in enumerate(weights):
                self._means[power[:, None], node[:, None], k, terms] += grown @ (monomials * own).T
        for some in (far[part] for part in blocks(len(far), 16 * _CELLS // len(spreads.sums))):
            self._total += spreads.by_sum(features[:, some], counts, shocks[:, some]) @ weights[:, some].T

    def add_to(self, sums: Floats) -> None:
        """Add the means to those of all the book's sums, sum x set."""
        spreads, total = self._spreads, self._total.copy()
        terms = np.flatnonzero(self._means.any(axis=(0, 1, 2)))
        for k in range(total.shape[1] if len(terms) else 0):
            means = self._means[:, :, k, terms].reshape(-1, len(terms))
            by_point = spreads._times_years(spreads._place_powers(len(self._means)) @ means, terms)
            for each in spreads.runs:
                by_run = each.matrix(len(by_point)) @ by_point
                np.add.at(
                    total[:, k], each.owner, np.vecdot(by_run, spreads._weight_powers(each.owner, terms))
                )
        sums[spreads.sums] += total


def _powers(x: Floats, most: int) -> Floats:
    """x^0 to x^most, as rows."""
    powers = np.ones((most + 1, len(x)))
    for n in range(most):
        np.multiply(powers[n], x, out=powers[n + 1])
    return powers


def _monomials(pair: Floats, terms: Ints) -> Floats:
    """A row for each term: the first of a `pair` of rows to the power q, times the second to the power r."""
    q, r = _Q[terms], _R[terms]
    monomials = _powers(pair[0], q.max())[q]
    monomials *= _powers(pair[1], r.max())[r]
    return monomials
