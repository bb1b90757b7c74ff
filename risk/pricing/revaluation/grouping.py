"""P&L of groups of positions under many scenarios, in blocks that stay in cache."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from risk.core.arrays import Floats, Ints, blocks
from risk.pricing.drivers import Drivers
from risk.pricing.revaluation.expansion import Expansion
from risk.pricing.revaluation.models import Models
from risk.pricing.revaluation.nodes import Nodes
from risk.pricing.revaluation.payoffs import Payoffs, UnitChanges
from risk.pricing.revaluation.relative import RelativeSpreads
from risk.pricing.terms import NONE

STATE_BLOCK = 8192
"""Scenarios that are bootstrapped at once."""
BLOCK_CELLS = 2**17
"""Numbers in the widest array of one step."""
_MOST_SERIES = 32  # groups. With more, each has so few flows that valuing them one by one is quicker


class Grouping:
    """A pricer's positions in groups. `Pricer.grouping` makes one.

    It keeps no histories, and the flows only of credit positions, so it is cheap to send to another process.

    Parameters
    ----------
    layout, nodes, payoffs, models : Drivers, Nodes, Payoffs, Models
        The pricer's own.
    codes : array of int
        Each position's group, or -1 for none.
    count : int
        The number of groups.
    relative : RelativeSpreads, optional
        The pricer's own, if the book has credit.
    """

    def __init__(
        self,
        layout: Drivers,
        nodes: Nodes,
        payoffs: Payoffs,
        models: Models,
        codes: Ints,
        count: int,
        relative: RelativeSpreads | None = None,
    ) -> None:
        self._layout, self._expansion, self._payoffs = layout, nodes.expansion, payoffs
        inputs = np.full(len(nodes.valuation.sums) - len(codes), NONE)
        self._moments = nodes.moments(np.append(codes, inputs), count)
        self._codes, self.count = codes if payoffs else codes[:0].copy(), count
        self.models = models.grouped(codes, count) if models else None
        # The parts of `relative` that are in some group, each with the groups of its sums.
        self._relative: list[tuple[RelativeSpreads, Ints]] = []
        self._inputs = InputSpreads(relative, len(codes)) if relative and payoffs else None
        if relative:
            group = np.append(codes, inputs)[relative.sums]
            parts = [group == code for code in range(count)] if count <= _MOST_SERIES else [group != NONE]
            self._relative = [(part, group[own]) for own in parts if (part := relative.only(own))]

    def evaluate(self, shocks: Floats, *, scale_back: bool = True) -> tuple[Floats, int]:
        """Revalue each group.

        Parameters
        ----------
        shocks : array, scenario x driver
            In bp, or percent for prices and FX rates.
        scale_back : bool
            Shrink a scenario that no par curve fits until one does, in place of raising `InputError`.

        Returns
        -------
        tuple of (array, int)
            P&L, scenario x group, and the number of scenarios that were scaled back.
        """
        pnl, total = np.empty((self.count, len(shocks))), 0
        states = np.empty(np.shape(shocks)[::-1]) if self.models else None
        for part, moves, features, counts, scaled in expand(
            self._layout, self._expansion, shocks, scale_back=scale_back, states=states
        ):
            pnl[:, part] = self._moments.weights(counts) @ features
            for relative, group in self._relative:
                if not relative.moved_by(moves):
                    continue
                if self.count <= _MOST_SERIES:
                    pnl[group[0], part] += relative.total(features, counts, moves)
                else:
                    growth = relative.growth(features, counts)
                    pnl[:, part] += relative.by_flow(growth, moves, group, self.count)
            self._add(pnl[:, part], payoff_pnl(self._payoffs, self._inputs, features, counts, moves))
            total += scaled
        if self.models and states is not None:
            self.models.add_to(pnl, self._layout.by_driver(shocks), states, stated=not scale_back)
        return pnl.T, total

    def total(self, shocks: Floats, *, scale_back: bool = True) -> tuple[Floats, int]:
        """Revalue all the groups together.

        Parameters
        ----------
        shocks : array, scenario x driver
            In bp, or percent for prices and FX rates.
        scale_back : bool
            Shrink a scenario that no par curve fits until one does, in place of raising `InputError`.

        Returns
        -------
        tuple of (array, int)
            P&L by scenario, and the number of scenarios that were scaled back.
        """
        pnl, scaled = self.evaluate(shocks, scale_back=scale_back)
        return pnl.sum(axis=1), scaled

    @cached_property
    def delta(self) -> Floats:
        """Group x driver, per bp or percent."""
        layout = self._layout
        delta = layout.to_shock_units(self._expansion.slopes(self._moments))
        for relative, group in self._relative:
            delta += relative.delta(group, delta.shape)
        if self._payoffs:
            moving = np.flatnonzero(layout.all_of("equity") == 0)
            slopes = layout.to_shock_units(self._expansion.slopes(self._payoffs.moments))
            if self._inputs:
                slopes += self._inputs.spreads.delta(self._inputs.place, slopes.shape)
            slopes = slopes[:, moving]
            extra = np.zeros((self.count, len(moving)))
            self._add(
                extra, self._payoffs.slopes(slopes, 1.0 * (np.arange(len(layout.labels))[:, None] == moving))
            )
            delta[:, moving] += extra
        return delta + self.models.delta if self.models else delta

    def _add(self, total: Floats, changes: UnitChanges) -> None:
        for position, change in changes:
            group = self._codes[position]
            if not group.any():
                total[0] += change.sum(axis=0)
            else:
                order = np.argsort(group, kind="stable")[np.count_nonzero(group == NONE) :]
                add_rows(total, group[order], change[order])


class InputSpreads:
    """The `RelativeSpreads` of the sums that payoffs read, and the `place` of each among all such sums."""

    def __init__(self, relative: RelativeSpreads, positions: int) -> None:
        self.spreads = relative.only(relative.sums >= positions)
        self.place = self.spreads.sums - positions

    def __bool__(self) -> bool:
        return bool(self.spreads)


def payoff_pnl(
    payoffs: Payoffs, inputs: InputSpreads | None, features: Floats, counts: list[int], shocks: Floats
) -> UnitChanges:
    """The payoffs' P&L, with their inputs moved by dispersion and issuers' own moves too."""
    if not inputs or not inputs.spreads.moved_by(shocks):
        return payoffs.pnl(features, counts, shocks)
    plain, further = payoffs.sum_changes(features, counts), inputs.spreads.by_sum(features, counts, shocks)

    def of_sums(sums: slice) -> Floats:
        changes, own = plain(sums), slice(*inputs.place.searchsorted([sums.start, sums.stop]))
        changes[inputs.place[own] - sums.start] += further[own]
        return changes

    return payoffs.changes(of_sums, shocks)


def expand(
    layout: Drivers, expansion: Expansion, shocks: Floats, *, scale_back: bool, states: Floats | None = None
) -> Iterator[tuple[slice, Floats, Floats, list[int], int]]:
    """Yield scenarios in blocks: their slice, shocks, features, node counts, and the number scaled back.

    If `states` is given, driver x scenario, it is filled in as well.
    """
    shocks = layout.by_driver(shocks)
    width = max(BLOCK_CELLS // (expansion.count + 5 * expansion.wide + 1), 64)
    for block in blocks(shocks.shape[1], STATE_BLOCK):
        moves = np.ascontiguousarray(shocks[:, block])
        state, scaled = layout.state(moves, scale_back=scale_back)
        if states is not None:
            states[:, block] = state
        for part in blocks(state.shape[1], width):
            where = slice(block.start + part.start, block.start + part.stop)
            yield where, moves[:, part], *expansion.features(state[:, part]), int(scaled[part].sum())


def add_rows(total: Floats, rows: Ints, values: Floats) -> None:
    """total[rows] += values, for ascending rows that may repeat."""
    if len(rows):
        first = np.flatnonzero(np.diff(rows, prepend=-1))
        total[rows[first]] += values if len(first) == len(rows) else np.add.reduceat(values, first)
