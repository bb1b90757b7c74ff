"""The one revaluation path: P&L of a compiled book under scenarios, in total, by group or by position."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import InputError
from risk.core.series import FACTORIALS
from risk.market.snapshot import Snapshot
from risk.pricing.drivers import Drivers
from risk.pricing.nodes import Moments, Nodes
from risk.pricing.placement import Placement
from risk.pricing.terms import NONE
from risk.pricing.valuation import Valuation

ZeroShift = Mapping[str, Callable[[Floats], Floats]]
"""By curve name: a function from times in years to shifts of continuous zero rates in bp, time x scenario."""

_STATE_BLOCK = 4096  # scenarios bootstrapped at once
_BLOCK_CELLS = 2**17  # numbers in the widest array of one step, so that it stays in cache
_BUMP = 0.01  # bp or percent


class Pricer:
    """A placed book on one snapshot. It holds arrays only, and is safe to share between threads.

    Shocks are arrays, scenario x `drivers`, in bp (percent for equity and FX). Amounts are in the
    reporting currency. With `scale_back`, a scenario that no par curve fits is shrunk until one does,
    as a simulation needs; otherwise it is an `InputError`.
    """

    def __init__(self, placement: Placement, snapshot: Snapshot, since: int | None = None) -> None:
        self.placement, self.snapshot = placement, snapshot
        self.valuation = Valuation(placement, snapshot, since)
        self.values: Floats = self.valuation.values
        self.layout = Drivers(placement, snapshot)
        self.drivers: list[str] = self.layout.labels
        self.linear = not self.valuation.payoffs
        self.stated = {label: vol for label, vol in placement.stated.items() if label in self.layout.row}
        self.unmodelled = [label for label in placement.unmodelled if label in self.layout.row]

    def aged(self, snapshot: Snapshot) -> "Pricer":
        """The same contracts on a later snapshot, with what they paid in between held as cash."""
        return Pricer(self.placement.with_terms(self.valuation.struck), snapshot, self.snapshot.day)

    @cached_property
    def nodes(self) -> Nodes:
        return Nodes(self.valuation, self.layout.row, len(self.drivers))

    def grouping(self, codes: Ints, count: int) -> "Grouping":
        """Prepare P&L by group, given each position's group from 0 to `count` - 1, or -1 for none."""
        return Grouping(self, codes, count)

    @cached_property
    def _whole(self) -> "Grouping":
        return self.grouping(np.zeros(len(self.values), dtype=np.int64), 1)

    def prepare(self) -> None:
        """Do now what the first scenario would, so that tasks elsewhere do not each repeat it."""
        self.pnl(np.zeros((1, len(self.drivers))))

    def pnl(self, shocks: Floats, *, scale_back: bool = False) -> Floats:
        """The book's P&L in each scenario."""
        return self._whole.evaluate(shocks, scale_back=scale_back)[0][:, 0]

    def simulate(self, shocks: Floats, grouping: "Grouping | None" = None) -> tuple[Floats, int]:
        """P&L by scenario, or scenario x group, and the number of scenarios that were scaled back."""
        pnl, scaled = (grouping or self._whole).evaluate(shocks, scale_back=True)
        return (pnl if grouping else pnl[:, 0]), scaled

    def pnl_by_position(
        self, shocks: Floats, *, scale_back: bool = False, zero_shift: ZeroShift | None = None
    ) -> Floats:
        """Scenario x position, for a moderate number of scenarios. `zero_shift` adds to the shocks."""
        nodes, count = self.nodes, len(self.values)
        shocks = self._by_driver(shocks)
        state, _ = self.layout.state(shocks, scale_back=scale_back)
        pnl = np.empty((shocks.shape[1], count))
        shifts = self._zero_logs(zero_shift, len(pnl)) if zero_shift else None
        for part in _blocks(len(pnl), 16 * _BLOCK_CELLS // max(len(nodes.node), 1)):
            logs = nodes.point_logs(nodes.lines @ state[:, part])
            sums = nodes.sums_by_point @ np.expm1(logs if shifts is None else logs + shifts[:, part])
            sums = sums.reshape(-1, logs.shape[1])
            for position, change in self._payoff_changes(sums[count:].__getitem__, shocks[:, part]):
                _add_rows(sums, position, change)
            pnl[part] = sums[:count].T
        return pnl

    def mean_pnl_by_position(self, shocks: Floats, weights: Floats) -> Floats:
        """`weights @ pnl_by_position(shocks)` without that matrix. `weights` may be sets x scenario."""
        nodes, count = self.nodes, len(self.values)
        sets = np.atleast_2d(weights)
        means = np.zeros((len(FACTORIALS), nodes.count, len(sets)))
        result, powers = np.zeros((count, len(sets))), 1
        for part, moves, features, counts, _ in self._features(self._by_driver(shocks), True):
            mean = np.split(features @ sets[:, part].T, np.cumsum(counts)[:-1])
            powers = max(powers, len(mean))
            for power, rows in enumerate(mean):
                means[power, : len(rows)] += rows
            for position, change in self._payoff_pnl(features, counts, moves):
                _add_rows(result, position, change @ sets[:, part].T)
        for k in range(len(sets)):
            result[:, k] += self.by_position(nodes.point_changes(list(means[:powers, :, k])))
        return result.T if np.ndim(weights) == 2 else result[:, 0]

    def by_position(self, factor: Floats) -> Floats:
        """Each position's own flows times a factor for each point, summed. Payoffs are not in it."""
        nodes = self.nodes
        return np.bincount(nodes.sum, nodes.value * factor[nodes.point], len(self.values))[: len(self.values)]

    def delta(self, grouping: "Grouping | None" = None) -> Floats:
        """The derivative of value to each driver, per bp or percent; group x driver with a grouping."""
        return grouping.delta if grouping else self._whole.delta[0].copy()

    def delta_along(self, directions: Floats, points: Mask | None = None) -> Floats:
        """Position x direction: the derivative of value along each row of shocks, through any `points`."""
        nodes, count = self.nodes, len(self.values)
        shocks = self._by_driver(directions)
        lines = nodes.lines @ self.layout.first_order(shocks)
        delta = np.empty((count, shocks.shape[1]))
        for part in _blocks(shocks.shape[1], 16 * _BLOCK_CELLS // max(len(nodes.node), 1)):
            logs = nodes.point_logs(lines[:, part])
            if points is not None:
                logs[~points] = 0
            sums = (nodes.sums_by_point @ logs).reshape(-1, logs.shape[1])
            for position, change in self._payoff_slopes(sums[count:], shocks[:, part]):
                _add_rows(sums, position, change)
            delta[:, part] = sums[:count]
        return delta

    def delta_by_position(self) -> Floats:
        """Position x driver."""
        return self.delta_along(np.eye(len(self.drivers)))

    def gamma(self) -> Floats:
        """Second derivatives, driver x driver, by central differences of 1 bp or 1%."""
        count = len(self.drivers)
        share = np.array([label.startswith("equity:") for label in self.drivers], dtype=bool)
        fx = np.array([label.startswith("fx:") for label in self.drivers], dtype=bool)
        i, j = np.nonzero(np.triu(np.outer(~share, ~share) | np.outer(share, fx)))
        gamma = np.zeros((count, count))
        for part in _blocks(len(i), _STATE_BLOCK):
            each = np.arange(len(i[part]))
            for first, second in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
                shocks = np.zeros((len(each), count))
                shocks[each, i[part]] += first / 2
                shocks[each, j[part]] += second / 2
                gamma[i[part], j[part]] += first * second * self.pnl(shocks, scale_back=True)
        return gamma + np.triu(gamma, 1).T

    def _by_driver(self, shocks: Floats) -> Floats:
        shocks = np.asarray(shocks, dtype=float)
        if shocks.ndim != 2 or shocks.shape[1] != len(self.drivers):
            raise ValueError(f"shocks must be scenario x {len(self.drivers)} drivers, not {shocks.shape}")
        if not np.isfinite(shocks.sum()):
            label = self.drivers[int(np.isfinite(shocks).all(axis=0).argmin())]
            raise InputError(
                f"A scenario's move of {label} is not a number. Give every move, or leave the driver out."
            )
        return shocks.T

    def _features(
        self, shocks: Floats, scale_back: bool
    ) -> Iterator[tuple[slice, Floats, Floats, list[int], int]]:
        """For each block: its scenarios, shocks, features and their counts, and how many were scaled back."""
        width = max(_BLOCK_CELLS // (self.nodes.count + 5 * self.nodes.wide + 1), 64)
        for block in _blocks(shocks.shape[1], _STATE_BLOCK):
            moves = np.ascontiguousarray(shocks[:, block])
            state, scaled = self.layout.state(moves, scale_back=scale_back)
            for part in _blocks(state.shape[1], width):
                where = slice(block.start + part.start, block.start + part.stop)
                yield where, moves[:, part], *self.nodes.features(state[:, part]), int(scaled[part].sum())

    @cached_property
    def _inputs(self) -> Moments:
        """The moments of the sums that payoffs read."""
        count, total = len(self.values), len(self.valuation.sums)
        return self.nodes.moments(np.maximum(np.arange(total) - count, NONE), total - count)

    @cached_property
    def _vol_rows(self) -> list[Ints]:
        """For each payoff, its units' volatility drivers: one if they share it, and none for futures."""
        row = np.array([self.layout.row.get(label, NONE) for label in self.placement.labels] + [NONE])
        each = [row[self.placement.terms.vol_driver[placed.position]] for placed in self.valuation.payoffs]
        return [rows[: int(rows[0] != NONE)] if (rows == rows[0]).all() else rows for rows in each]

    def _payoff_pnl(
        self, features: Floats, counts: list[int], shocks: Floats
    ) -> Iterator[tuple[Ints, Floats]]:
        if not self.linear:
            weights = self._inputs.weights(counts)
            yield from self._payoff_changes(lambda sums: weights[sums] @ features, shocks)

    def _payoff_changes(
        self, changes: Callable[[slice], Floats], shocks: Floats
    ) -> Iterator[tuple[Ints, Floats]]:
        """For each payoff, its units' positions and their P&L, given the changes of the sums it reads."""
        valuation = self.valuation
        base = valuation.sums[len(self.values) :, None]
        for placed, before, rows in zip(
            valuation.payoffs, valuation.unit_values, self._vol_rows, strict=True
        ):
            sums, vol = changes(placed.sums), shocks[rows]
            sums += base[placed.sums]
            value = placed.payoff.value(sums, vol if vol.any() else None)
            value -= before
            yield placed.position, value

    def _payoff_slopes(self, slopes: Floats, shocks: Floats) -> Iterator[tuple[Ints, Floats]]:
        """The same for derivatives along shocks, by a central difference on the payoff's formula alone."""
        step = _BUMP / np.maximum(np.abs(shocks).max(axis=0, initial=0), 1e-300)
        ups, downs = (
            self._payoff_changes((slopes * side).__getitem__, shocks * side) for side in (step, -step)
        )
        for (position, up), (_, down) in zip(ups, downs, strict=True):
            yield position, (up - down) / (2 * step)

    def _zero_logs(self, zero_shift: ZeroShift, scenarios: int) -> Floats:
        nodes, labels = self.nodes, self.placement.labels
        logs = np.zeros((len(nodes.node), scenarios))
        for name, shift in zero_shift.items():
            if name in labels:
                points = np.flatnonzero(nodes.curve == labels.index(name))
                lagged = points[nodes.pay[points] != nodes.end[points]]
                for rows, days, sign in (
                    (points, nodes.t, 1),
                    (lagged, nodes.pay, 1),
                    (lagged, nodes.end, -1),
                ):
                    years = days[rows] / 365
                    logs[rows] -= sign * shift(years) * years[:, None] / 1e4
        return logs


class Grouping:
    """A pricer's positions, in groups whose P&L is wanted apart."""

    def __init__(self, pricer: Pricer, codes: Ints, count: int) -> None:
        self._pricer, self._codes, self.count = pricer, codes, count
        inputs = len(pricer.valuation.sums) - len(codes)
        self._moments = pricer.nodes.moments(np.append(codes, np.full(inputs, NONE)), count)

    def evaluate(self, shocks: Floats, *, scale_back: bool = False) -> tuple[Floats, int]:
        """P&L, scenario x group, and the number of scenarios that were scaled back."""
        pricer = self._pricer
        shocks = pricer._by_driver(shocks)
        pnl, total = np.empty((self.count, shocks.shape[1])), 0
        for part, moves, features, counts, scaled in pricer._features(shocks, scale_back):
            pnl[:, part] = self._moments.weights(counts) @ features
            self._add(pnl[:, part], pricer._payoff_pnl(features, counts, moves))
            total += scaled
        return pnl.T, total

    @cached_property
    def delta(self) -> Floats:
        """Group x driver."""
        pricer, nodes = self._pricer, self._pricer.nodes
        counts = [nodes.count, nodes.wide]
        delta = pricer.layout.to_shock_units(_dense(self._moments.weights(counts) @ nodes.lines))
        if not pricer.linear:
            moving = np.flatnonzero([not label.startswith("equity:") for label in pricer.drivers])
            slopes = pricer.layout.to_shock_units(_dense(pricer._inputs.weights(counts) @ nodes.lines))[
                :, moving
            ]
            shocks = 1.0 * (np.arange(len(pricer.drivers))[:, None] == moving)
            extra = np.zeros((self.count, len(moving)))
            self._add(extra, pricer._payoff_slopes(slopes, shocks))
            delta[:, moving] += extra
        return delta

    def _add(self, total: Floats, changes: Iterator[tuple[Ints, Floats]]) -> None:
        for position, change in changes:
            group = self._codes[position]
            if not group.any():
                total[0] += change.sum(axis=0)
            else:
                order = np.argsort(group, kind="stable")[np.count_nonzero(group == NONE) :]
                _add_rows(total, group[order], change[order])


def _blocks(count: int, size: int) -> list[slice]:
    size = max(size, 1)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def _add_rows(total: Any, rows: Ints, values: Floats) -> None:
    """total[rows] += values, for ascending rows that may repeat."""
    if len(rows):
        first = np.flatnonzero(np.diff(rows, prepend=-1))
        total[rows[first]] += values if len(first) == len(rows) else np.add.reduceat(values, first)


def _dense(matrix: Any) -> Floats:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
