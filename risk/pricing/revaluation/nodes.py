"""Gathers a book's flows on a few nodes, so that a scenario's cost does not depend on their number.

The state of a scenario has a row for each driver: the change of a pillar's log discount factor, of the log
of a price, or of a spread as a decimal. Write x(t) for the change of a curve's log discount factor t days
ahead. A scenario multiplies the present value of a known amount by exp(y), where

    y = x(pay) + (change of log FX rate) + sum(loading * change of log price)
        - pay / 365 * sum(loading * change of spread),

and for a floating flow y also has x(start) - x(end), on its projection curve, and (end - start) / 365 times
the change of any basis of its index. A basis that discounts counts as a spread. So y is linear in the state.
The part of a spread's move that is a position's own is left to `relative.py`.

Flows with the same curves, currency and loadings form a *factor set*. Those of a set that also have the same
dates have the same y in every scenario, and share a *point*.

Discount factors are log-linear between knots, so x is a straight line in t on each segment of a curve, and
so is y. The knots are its pillars, and any that its extrapolation adds, whose x follows from the pillars' in
each scenario and then counts as a further row of the state. The points of a set on one segment therefore need
only two numbers, and share a *node*:

    y = centre + place * slope.

`centre` is y at the node's middle date, `slope` is the rise of y from there to its last date, and `place`
runs from -1 to 1 over its dates. The matrix `lines` gives every centre and slope from the state. Nothing is
approximated here, and `expansion.py` sums exp(y) over a node without visiting its flows.

A floating flow has three dates, and joins a node in one of three ways.

1. On one curve, with all three dates on one segment, x(start) - x(end) + x(pay) = x(start + pay - end). It is
   a known amount at that date.
2. On one curve otherwise, x(pay) - x(end) depends only on their segment and the few days between them.
   Points that agree on those share a node, whose line runs along `start` and whose centre takes the constant.
3. On two curves nothing cancels. But if the three dates keep their distances and each stays on its segment,
   y is again a straight line as they slide together. Points share a node if they agree on all of that.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.core.series import FACTORIALS
from risk.market.curve import Curve
from risk.market.indices import find_index
from risk.market.knots import Knots
from risk.market.pillars import locate
from risk.market.risk_factors import BASIS, EQUITY, FX, SPREAD, RiskFactor
from risk.pricing.flows import Flows, PackedFlows, narrowed
from risk.pricing.revaluation.expansion import DENSE_UP_TO, Expansion, Moments
from risk.pricing.revaluation.runs import Runs
from risk.pricing.terms import NONE, Loadings, cases, codes_in_use
from risk.pricing.valuation import Valuation

_LONGEST_STRETCH = 3660  # days: a longer node would need many terms of its series
_FEW_FLOWS = 2000  # a smaller block of flows is not worth merging into points by itself

SparseEntries = tuple[Ints, Ints, Floats]
"""The rows, columns and values of entries in a sparse matrix."""


def _joined(parts: list[Floats], dtype: Any) -> Floats:
    return parts[0] if len(parts) == 1 else np.concatenate([np.zeros(0, dtype), *parts])


def _differ(first: Loadings, second: Loadings) -> Mask:
    """The positions whose two loadings are not the same on every factor."""
    both = first.beside(Loadings(second.factor, -second.weight))
    return np.matvec(both.factor[:, :, None] == both.factor[:, None, :], both.weight).any(axis=1)


class Nodes:
    """The nodes of a valuation. `row` gives the state's row for each curve's first pillar and other driver.

    Each point has a `start`, an `end` and a `pay` in days ahead, a `curve` and a `projection` as places in
    `curves` or `NONE`, and its `node` and `place`. The first `wide` of the `count` nodes have several dates,
    and so have a slope. `holder` gives, for each node, one position that has its loadings.
    """

    def __init__(self, valuation: Valuation, row: Mapping[str, int], drivers: int) -> None:
        self.valuation, self.drivers = valuation, drivers
        self.curves: list[Curve] = []
        self._tails: list[tuple[Knots, slice]] = []
        self._columns = drivers
        terms, labels = valuation.book.terms, valuation.book.labels
        prices, spreads = terms.loadings(EQUITY), terms.loadings(SPREAD).beside(terms.discount_basis)
        bases = terms.loadings(BASIS)
        two_legs = terms.declares("pay_index") & bases.held
        self._by_leg = bool(two_legs.any())
        loadings = *prices.columns, *spreads.columns, *bases.columns
        loads_like, holder = cases(two_legs, *loadings)
        market, loading = self._find_points(loads_like[valuation.sum_position] if len(holder) > 1 else None)
        markets = [
            (*(self._place_of(name, own) for name in names), row.get(RiskFactor(FX, currency).label, NONE))
            for *names, own, currency, _ in self._markets
        ]
        self.curve, self.projection, fx_row = np.array(markets, dtype=np.int64).reshape(-1, 3)[market].T

        # Group the points into nodes.
        day, apart, sliding, shape = self._shapes()
        # A spread that moves projection and discounting alike cancels over a period, whatever its length.
        uneven = _differ(spreads[holder], bases[holder])[loading]
        node, example = cases(market, loading, *shape, np.where(uneven, self.pay - day, 0))
        low, high = day[example], day[example]
        np.minimum.at(low, node, day)
        np.maximum.at(high, node, day)
        order = np.argsort(low - high, kind="stable")  # the widest first, since they need the most terms
        self.node = np.argsort(order)[node]
        example, middle, half = example[order], (low + high)[order] / 2, (high - low)[order] / 2
        self.count, self.wide = len(half), int(np.count_nonzero(half))
        self.place = (day - middle[self.node]) / np.maximum(half, 0.5)[self.node]

        # Build the matrix `lines`. One point of each node, moved to the node's middle date, gives its centre.
        each, offset, slides = np.arange(self.count), middle - day[example], sliding[example]
        position, state_row = holder[loading[example]], np.array([*(row.get(n, NONE) for n in labels), NONE])
        entries = [(each, fx_row[example], np.ones(self.count))]
        for factor, weight in zip(prices.factor[position].T, prices.weight[position].T, strict=True):
            entries.append((each, state_row[factor], weight))
        for factor, weight in zip(spreads.factor[position].T, spreads.weight[position].T, strict=True):
            entries.append((each, state_row[factor], weight * (self.pay[example] + offset) / -365))
            entries.append((each + self.count, state_row[factor], weight * half / -365))
        for factor, weight in zip(bases.factor[position].T, bases.weight[position].T, strict=True):
            years = (self.end - self.start)[example] / 365
            applies = self._on_own_leg(factor, position, market[example])
            entries.append((each, state_row[factor], weight * applies * years))
        own = np.flatnonzero(apart[example] | slides)  # the nodes whose `end` and `pay` count by themselves
        slid, reach, point = (offset * slides)[own], (half * slides)[own], example[own]
        dates = [
            (each, self.projection[example], middle, half, np.ones(self.count)),
            (own, self.projection[point], self.end[point] + slid, reach, -np.ones(len(own))),
            (own, self.curve[point], self.pay[point] + slid, reach, np.ones(len(own))),
        ]
        entries += self._on_pillars(row, *map(np.concatenate, zip(*dates, strict=True)))
        lines = self._matrix(*map(np.concatenate, zip(*entries, strict=True)))
        self.expansion, self.holder = Expansion(lines, self.count, self.wide, tuple(self._tails)), position

    def _on_own_leg(self, factor: Ints, position: Ints, market: Ints) -> Mask:
        """Whether a basis factor moves each node. In a basis swap it moves only the leg of its own index."""
        terms, labels = self.valuation.book.terms, self.valuation.book.labels
        applies, paid = np.ones(len(factor), dtype=bool), np.array([key[-1] for key in self._markets])
        for code in codes_in_use(factor[two_legs := terms.declares("pay_index")[position]]):
            if index := find_index(RiskFactor.parse(labels[code]).name):
                applies[two_legs & (factor == code) & (paid[market] != index.name)] = False
        return applies

    def _place_of(self, name: str, extrapolation: str) -> int:
        if not name:
            return NONE
        if (curve := self.valuation.snapshot.curves[name].extended(extrapolation)) not in self.curves:
            self.curves.append(curve)
        return self.curves.index(curve)

    def _find_points(self, loading_of_sum: Ints | None) -> tuple[Ints, Ints]:
        """Find each flow's point and each point's dates.

        Returns the two codes of each point's factor set: its *market*, which is its curves and currency, and
        its loadings.
        """
        flows = self.valuation.flows
        self._markets: dict[tuple[str, ...], int] = {}
        found = [self._own_points(part, loading_of_sum) for part in flows]
        table = np.hstack([np.zeros((5, 0), dtype=np.int64), *(own for own, _ in found)])
        market, loading, start, end, pay = table
        merged, example = cases(market, loading, start, end - start, pay - end)
        market, loading, self.start, self.end, self.pay = table[:, example]

        plain = [part for part in flows if isinstance(part, Flows)]
        self._sum = _joined([part.owner for part in plain], np.int64)
        self._value = _joined([part.value for part in plain], float)
        self._point, self._packed, filled = np.empty(len(self._sum), dtype=np.int64), [], 0
        for part, (own, point) in zip(flows, found, strict=True):
            numbers, merged = merged[: own.shape[1]], merged[own.shape[1] :]
            if isinstance(part, PackedFlows):
                self._packed.append((part, narrowed(numbers)[point]))
            else:
                self._point[filled : filled + len(part.pay)] = numbers[point]
                filled += len(part.pay)
        return market, loading

    def _own_points(self, part: Flows | PackedFlows, loading_of_sum: Ints | None) -> tuple[Ints, Any]:
        """The market, loading, start, end and pay of each point of some flows, and the point of each flow."""
        flows, today = part.unpacked(), self.valuation.snapshot.day
        names = (
            flows.curve,
            flows.projection or flows.curve,
            flows.extrapolation,
            flows.currency,
            flows.index if self._by_leg else "",
        )
        loading = None if loading_of_sum is None else loading_of_sum[flows.owner]
        point: Any = slice(None)
        example = point
        if len(flows.pay) > _FEW_FLOWS:
            lags = [] if flows.start is None else [flows.pay - flows.start, flows.pay - flows.end]
            point, example = cases(flows.pay, *lags, *([] if loading is None else [loading]))
            point = point if part is flows else narrowed(point)
        table = np.empty((5, len(flows.pay[example])), dtype=np.int64)
        table[0] = self._markets.setdefault(names, len(self._markets))
        table[1] = 0 if loading is None else loading[example]
        table[2:] = flows.pay[example] - today
        if flows.start is not None:
            table[2], table[3] = flows.start[example] - today, flows.end[example] - today
        return np.maximum(table, 0, out=table), point

    def _segments(self, curve: Ints, days: Ints) -> Ints:
        """Three rows: the segment of each day on its curve, and the days on which it begins and ends."""
        found = np.zeros((3, len(days)), dtype=np.int64)
        for code in codes_in_use(curve):
            pillars, points = self.curves[code].knots.days, (curve == code).nonzero()[0]
            segment = pillars[:-1].searchsorted(days[points])
            found[:, points] = segment, np.where(segment > 0, pillars[segment - 1], 0), pillars[segment]
        return found

    def _shapes(self) -> tuple[Ints, Floats, Floats, list[Ints]]:
        """Sort the points by the three ways in this module's description.

        Returns the day along which each point's line runs, masks of the second way and of the third, and
        what the points of a node must have in common.
        """
        segment, begins, _ = self._segments(self.projection, self.start)
        lag = self.pay - self.end
        sliding = (self.projection != self.curve) | (lag < 0)
        day, apart, shape = self.start, np.zeros(len(lag), dtype=bool), []
        if sliding.any() or lag.any():
            end_segment, _, pillar = self._segments(self.projection, self.end)
            pay_segment, _, _ = self._segments(self.curve, self.pay)
            apart = ~sliding & (lag > 0) & ((pay_segment != segment) | (self.start == 0))
            own = apart | sliding
            day = np.where(own, self.start, self.start + lag)
            past_pillar = np.where(apart & (pay_segment != end_segment), self.pay - pillar, 0)
            shape = [np.where(own, end_segment, NONE), np.where(own, lag, 0), past_pillar]
            shape += [np.where(sliding, pay_segment, NONE), np.where(sliding, self.end - self.start, 0)]
        return day, apart, sliding, [segment, (day - begins) // _LONGEST_STRETCH, *shape]

    def _on_pillars(
        self, row: Mapping[str, int], node: Ints, curve: Ints, day: Floats, reach: Floats, sign: Floats
    ) -> Iterator[SparseEntries]:
        """The entries that add x(day) to a node's centre, and x(day + reach) - x(day) to its slope."""
        for code in codes_in_use(curve):
            on, first = np.flatnonzero(curve == code), row[self.curves[code].name]
            line = np.concatenate([node[on], node[on] + self.count, node[on] + self.count])
            days = np.concatenate([day[on], day[on] + reach[on], day[on]])
            signs = np.concatenate([sign[on], sign[on], -sign[on]])
            # x is interpolated between the knots at the ends of its segment, and is 0 today.
            knots = self.curves[code].knots
            segment, along = locate(knots.days, days)
            columns = first + np.arange(len(knots.days))
            if segment.max() >= knots.liquid:
                columns[knots.liquid :] += self._columns - columns[knots.liquid]
                self._columns = int(columns[-1]) + 1
                self._tails.append((knots, slice(first, first + len(self.curves[code].tenors))))
            yield line, columns[segment], signs * along
            yield line, np.where(segment > 0, columns[segment - 1], NONE), signs * (1 - along)

    def _matrix(self, line: Ints, column: Ints, weight: Floats) -> Any:
        """The map from the state to every centre, and then to the slopes of the wide nodes."""
        shape = (self.count + self.wide, self._columns)
        keep = (column != NONE) & (line < shape[0])
        line, column, weight = line[keep], column[keep], weight[keep]
        if shape[0] * shape[1] <= DENSE_UP_TO:
            return np.bincount(line * shape[1] + column, weight, shape[0] * shape[1]).reshape(shape)
        from scipy.sparse import csr_array

        return csr_array((weight, (line, column)), shape)

    def point_logs(self, lines: Floats) -> Floats:
        """The change of each point's log value, point x column, from the centres and slopes."""
        slopes = np.zeros((self.count, lines.shape[1]))
        slopes[: self.wide] = lines[self.count :]
        return lines[self.node] + self.place[:, None] * slopes[self.node]

    def point_changes(self, mean_features: list[Floats]) -> Floats:
        """The mean relative change of each point's value, from the mean of each power's features."""
        change = np.zeros(len(self.node))
        for power, mean in reversed(list(enumerate(mean_features))):
            change = change * self.place + mean[self.node] / FACTORIALS[power]
        return change

    def _flows(self) -> Iterator[tuple[Ints, Ints, Floats]]:
        """Every flow's sum, point and present value, a block at a time."""
        yield self._sum, self._point, self._value
        for flows, point in self._packed:
            yield flows.owner, point.astype(np.int64), flows.value

    def runs(self) -> list[Runs]:
        """Every flow, in blocks."""
        packed = [Runs(flows.run_owners, flows.edges, point, flows.value) for flows, point in self._packed]
        return [each for each in (Runs.of(self._sum, self._point, self._value), *packed) if each]

    @cached_property
    def _unpacked_by_point(self) -> Any:
        """The sparse matrix, sum x point, of the present values that are not packed."""
        from scipy.sparse import coo_array

        return coo_array((self._value, (self._sum, self._point)), (len(self.valuation.sums), len(self.node)))

    def weighted_sums(self, factors: Floats) -> Floats:
        """Sum x column: each sum's flows, times their points' `factors` (point x column)."""
        from scipy.sparse import csr_array

        total = (self._unpacked_by_point @ factors).reshape(-1, factors.shape[1])
        for flows, point in self._packed:
            runs = csr_array((flows.value, point, flows.edges), (len(flows.run_owners), len(self.node)))
            np.add.at(total, flows.run_owners, runs @ factors)
        return total

    def moments(self, group_of_sum: Ints, groups: int) -> Moments:
        """The moments of groups of sums. Sums in group `NONE` are left out."""
        points, several = len(self.node), group_of_sum.any()
        # Where flows outnumber the pairs of a group and a point, they are netted first.
        netted = groups * points < len(self._value) + sum(len(point) for _, point in self._packed)
        net, kept = np.zeros(groups * points if netted else 0), []
        for sums, point, value in self._flows():
            group = group_of_sum[sums] if several else np.zeros(1, dtype=np.int64)
            if (group == NONE).any():
                keep = np.flatnonzero(group != NONE)
                group, point, value = group[keep], point[keep], value[keep]
            if netted:
                net += np.bincount(point if groups == 1 else group * points + point, value, len(net))
            else:
                kept.append((group * self.count + self.node[point], value, self.place[point]))
        if netted:
            group, point = np.divmod(np.arange(len(net)), points)
            kept = [(group * self.count + self.node[point], net, self.place[point])]
        cell, value, place = (_joined(list(parts), parts[0].dtype) for parts in zip(*kept, strict=True))
        return Moments(cell, value, place, (groups, self.count))
