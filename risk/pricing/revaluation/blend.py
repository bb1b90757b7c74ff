"""Values many scenarios on a family's anchors, at a cost that does not grow with its positions.

Positions whose levels (see `anchors.py`) have nearly the same weights form a *cohort*, and share one level.
Their moves of spread and volatility are sums of drivers. So every position of a cohort is a function of the
same terms: 1, the level, the inputs and those drivers. Their coefficients can then be added up before any
scenario is valued.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from risk.core.arrays import Floats, Ints, Mask, blocks
from risk.core.parallel import serial_blas
from risk.pricing.revaluation.anchors import Anchors
from risk.pricing.revaluation.ladder import Ladder, fading

_COHORTS = 8  # and four times as many at each further level of detail
_CLOSE_ENOUGH = 0.06  # levels that differ by less than this share of a usual move can be merged
_MOST_VOL = 200.0  # bp: a scenario with a larger move of volatility runs the full model
_CUBE_UP_TO = 60.0  # bp of volatility. Beyond it the cubic term grows only linearly, to keep it bounded
_SCENARIOS_AT_ONCE = 2048
_CELLS = 2**21


@dataclass(frozen=True, eq=False)
class Block:
    """Some scenarios for one cohort: the weights of the knots and of the curved rungs, and the terms.

    The last row of `knots` is the square of the cohort's volatility move. Times a position's own move, it
    gives the cubic term.
    """

    part: slice
    cohort: int
    knots: Floats
    curved: Floats
    terms: Floats

    def values(self, linear: Floats, quadratic: Floats) -> Floats:
        """Row x scenario, from coefficients on the terms."""
        squares = np.einsum("rcts,ts->rcs", quadratic @ self.terms, self.terms)
        along = np.einsum("rks,ks->rs", linear @ self.terms, self.knots)
        return along + np.einsum("rcs,cs->rs", squares, self.curved)


@dataclass(frozen=True, eq=False)
class CohortLevels:
    """The weights that give each cohort's level, and its move of volatility, in a scenario.

    `level` is cohort x (inputs and then drivers), and `vol` is cohort x driver. `drivers` lists, for each
    cohort, those that move its spreads and volatilities. `curved` turns the weights of the knots into those
    of the curved rungs.
    """

    ladder: Ladder
    curved: Floats
    level: Floats
    vol: Floats
    drivers: Sequence[Ints]

    def outside(self, inputs: Floats, shocks: Floats) -> Mask:
        """The scenarios that the anchors do not span."""
        beyond = np.abs(self._levels(inputs, shocks)) > self.ladder.rungs[-1]
        return (beyond | (np.abs(self.vol @ shocks) > _MOST_VOL)).any(axis=0)

    def blocks(self, inputs: Floats, shocks: Floats) -> Iterator[Block]:
        """Each block of scenarios for each cohort. A block's terms are overwritten by the next."""
        shared = 2 + len(inputs)
        for part in blocks(inputs.shape[1], _SCENARIOS_AT_ONCE):
            moves = np.ascontiguousarray(shocks[:, part])
            terms = np.ones((shared + max(map(len, self.drivers)), moves.shape[1]))
            terms[2:shared] = inputs[:, part]
            levels = self._levels(inputs[:, part], moves)
            squares = np.minimum((self.vol @ moves) ** 2, _CUBE_UP_TO**2) * fading(levels)
            for cohort, level in enumerate(levels):
                own, knots = terms[: shared + len(self.drivers[cohort])], self.ladder.weights(level)
                own[1], own[shared:] = level, moves[self.drivers[cohort]]
                yield Block(part, cohort, np.vstack([knots, squares[cohort]]), self.curved @ knots, own)

    def _levels(self, inputs: Floats, shocks: Floats) -> Floats:
        return self.level[:, : len(inputs)] @ inputs + self.level[:, len(inputs) :] @ shocks


@dataclass(frozen=True, eq=False)
class GroupedBlend:
    """A `Blend` with its positions added up: for each cohort, its groups and their coefficients."""

    levels: CohortLevels
    cohorts: list[tuple[Ints, Floats, Floats]]
    count: int

    def values(self, inputs: Floats, shocks: Floats) -> Floats:
        """Group x scenario."""
        values = np.zeros((self.count, inputs.shape[1]))
        for block in self.levels.blocks(inputs, shocks):
            groups, linear, quadratic = self.cohorts[block.cohort]
            for some in blocks(len(groups), _CELLS // block.knots.size):
                values[groups[some], block.part] += block.values(linear[some], quadratic[some])
        return values


class Blend:
    """A family's positions in cohorts. `spread` and `vol` are their sparse loadings, position x driver."""

    @serial_blas()
    def __init__(self, anchors: Anchors, detail: int, spread: Any, vol: Any) -> None:
        self._table = table = anchors.table(detail)
        on_inputs, on_drivers = table.level[:, :-1], spread.multiply(table.level[:, -1:]).tocsr()
        weight = table.convexity + 1e-9 * table.convexity.mean() + 1e-200
        # A bp of a class's spread, or a percent of a spread, is about half as large a move as a bp of rates.
        used = np.unique(on_drivers.indices)
        places = np.hstack([anchors.segments.distances(on_inputs), on_drivers[:, used].toarray() / 2])
        self._members = _clusters(places, weight, _COHORTS * 4**detail, _CLOSE_ENOUGH / 2**detail)
        entries = spread.tocoo(), vol.tocoo()
        drivers, self._loadings = zip(
            *(_own_loadings(entries, members) for members in self._members), strict=True
        )
        mean = np.array(
            [np.bincount(own, weight[own] / weight[own].sum(), len(weight)) for own in self._members]
        )
        steps, level = table.ladder, np.hstack([mean @ on_inputs, mean @ on_drivers])
        curved = steps.knots(steps.from_some(steps.curved)[None])[0].T
        self.levels = CohortLevels(steps, curved, level, mean @ vol, drivers)

    @serial_blas()
    def grouped(self, codes: Ints, count: int) -> GroupedBlend:
        """Add up the positions of each group. Those with a negative code are in none."""
        cohorts = []
        for cohort, members in enumerate(self._members):
            groups = np.unique(codes[members][codes[members] >= 0])
            sums = [np.zeros((len(groups), *each.shape[1:])) for each in self._coefficients(cohort, slice(0))]
            for some in self._member_blocks(cohort):
                inside = 1.0 * (codes[members[some]] == groups[:, None])
                for total, own in zip(sums, self._coefficients(cohort, some), strict=True):
                    total += np.tensordot(inside, own, 1)
            cohorts.append((groups, sums[0], sums[1]))
        return GroupedBlend(self.levels, cohorts, count)

    def values(self, inputs: Floats, shocks: Floats) -> Floats:
        """Position x scenario."""
        values = np.zeros((len(self._table.level), inputs.shape[1]))
        for block in self.levels.blocks(inputs, shocks):
            members = self._members[block.cohort]
            for some in blocks(len(members), _CELLS // block.knots.size):
                values[members[some], block.part] = block.values(*self._coefficients(block.cohort, some))
        return values

    def means(self, inputs: Floats, shocks: Floats, sets: Floats) -> Floats:
        """Position x set: `values @ sets.T`, with the products of the terms averaged first."""
        first: list[Any] = [0.0] * len(self._members)
        second = first.copy()
        for block in self.levels.blocks(inputs, shocks):
            weighted = sets[:, None, block.part] * block.terms
            first[block.cohort] += block.knots @ weighted.transpose(0, 2, 1)
            second[block.cohort] += weighted[:, None] * block.curved[:, None] @ block.terms.T
        means = np.zeros((len(self._table.level), len(sets)))
        for cohort, members in enumerate(self._members if inputs.size else ()):
            for some in self._member_blocks(cohort):
                linear, quadratic = self._coefficients(cohort, some)
                means[members[some]] = np.tensordot(linear, first[cohort], ([1, 2], [1, 2]))
                means[members[some]] += np.tensordot(quadratic, second[cohort], ([1, 2, 3], [1, 2, 3]))
        return means

    def _member_blocks(self, cohort: int) -> list[slice]:
        """A cohort's members, in blocks whose coefficients fit in the cache."""
        width = self._table.linear.shape[2] + self._loadings[cohort].shape[2]
        return blocks(len(self._members[cohort]), _CELLS // (8 * width**2))

    def _coefficients(self, cohort: int, some: slice) -> tuple[Floats, Floats]:
        """Some members' coefficients, with the cohort's drivers in place of their own spread and vol."""
        members, loadings = self._members[cohort][some], self._loadings[cohort][some]
        shared = self._table.linear.shape[2] - 2
        terms = np.zeros((len(members), shared + 2, shared + loadings.shape[2]))
        terms[:, :shared, :shared], terms[:, shared:, shared:] = np.eye(shared), loadings
        quadratic = terms.transpose(0, 2, 1)[:, None] @ self._table.quadratic[members] @ terms[:, None]
        cubic = self._table.cubic[members, None, None] * terms[:, -1:]
        return np.concatenate([self._table.linear[members] @ terms, cubic], axis=1), quadratic


def _own_loadings(matrices: Sequence[Any], members: Ints) -> tuple[Ints, Floats]:
    """The columns in which some ascending rows of COO matrices have entries, and row x matrix x column."""
    chosen = [np.isin(each.row, members) for each in matrices]
    columns = np.unique(np.concatenate([each.col[own] for each, own in zip(matrices, chosen, strict=True)]))
    dense = np.zeros((len(members), len(matrices), len(columns)))
    for k, (each, own) in enumerate(zip(matrices, chosen, strict=True)):
        dense[members.searchsorted(each.row[own]), k, columns.searchsorted(each.col[own])] = each.data[own]
    return columns, dense


def _clusters(places: Floats, weight: Floats, most: int, close_enough: float) -> list[Ints]:
    """Cluster rows into up to `most` sets, each time cutting the most scattered across its long axis."""

    def measured(rows: Ints) -> tuple[float, Ints, Mask]:
        centred = places[rows] - weight[rows] @ places[rows] / weight[rows].sum()
        if (centred**2).sum(axis=1).max() <= close_enough**2:
            return 0.0, rows, np.zeros(0, dtype=bool)
        axis = centred[(weight[rows] * (centred**2).sum(axis=1)).argmax()]
        for _ in range(4):  # the power method: a rough axis will do
            axis = weight[rows] / weight[rows].max() * (centred @ axis) @ centred
            axis /= np.abs(axis).max()
        above = centred @ axis > 0
        return float(weight[rows] @ (centred**2).sum(axis=1)) * (0 < above.sum() < len(rows)), rows, above

    sets = [measured(np.arange(len(places)))]
    while len(sets) < most and sets[worst := int(np.argmax([each[0] for each in sets]))][0]:
        _, rows, above = sets.pop(worst)
        sets += [measured(rows[above]), measured(rows[~above])]
    return [rows for _, rows, _ in sets]
