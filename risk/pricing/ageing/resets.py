"""The P&L that a path adds to payments that fix along it: floating coupons and inflation-linked amounts.

The aged pricer assumes that every rate before the horizon fixes at today's level. On a path, a flow grows by
a further exp(x) - 1, where x is linear in the path's moves.

For an overnight coupon, x is the move of the shortest quote, summed over the coupon's days. For a term rate,
it is the move of the index's own tenor on the fixing day, times the period. For a price index, it is the move
of the shortest breakeven rate, summed up to the payment. `Fixings` and `IndexPath` use the same rates to
estimate unpublished fixings.

The addition is discounted on the path's last curves, and converted at its last FX rate.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.market.indices import Index, find_index
from risk.market.risk_factors import BASIS, RiskFactor
from risk.pricing.ageing.timeline import Timeline
from risk.pricing.engines.exercise import some_flows
from risk.pricing.engines.horizons import SPREAD_HORIZON
from risk.pricing.flows import Flows
from risk.pricing.products.term_index import fixing_days
from risk.pricing.terms import NONE, alike, cases
from risk.pricing.valuation import Valuation


@dataclass(frozen=True, eq=False)
class _Group:
    """Flows that follow one rate. Flows with the same dates form one *point*.

    `amounts` is sparse, sum x point. `rate` holds the weights on the drivers that give the rate's move.
    `timing`, point x step, turns that move into x. `discounting` gives each point's change of log discount
    factor per move of the drivers in `columns`.
    """

    amounts: Any
    rate: Floats
    timing: Floats
    columns: Ints
    discounting: Floats
    currency: str


class Resets:
    """The flows of today's `valuation` that fix by the end of the timeline.

    `place` maps each of the valuation's sums to one of `count` rows of the result, or to `NONE` to omit it.
    `aged_sums` are those sums' final values in the unmoved market, which rate futures need. `until` omits the
    coupons that start on that day or later.
    """

    def __init__(
        self,
        valuation: Valuation,
        timeline: Timeline,
        place: Ints,
        count: int,
        *,
        aged_sums: Floats | None = None,
        until: int | None = None,
    ) -> None:
        self._timeline, self._count = timeline, count
        builder = _GroupBuilder(valuation, timeline, place, count, aged_sums)
        self._groups: list[_Group] = []
        for flows in (packed.unpacked() for packed in valuation.flows):
            if until is not None and flows.start is not None:
                flows = some_flows(flows, flows.start < until)
            self._groups += builder.groups(flows)

    def __bool__(self) -> bool:
        return bool(self._groups)

    def by_sum(self, paths: Floats) -> Floats:
        """The added P&L, row x path."""
        total = np.zeros((self._count, len(paths)))
        for amounts, changes in self._changes(paths):
            total += amounts @ changes
        return total

    def total(self, paths: Floats) -> Floats:
        """The added P&L of each path."""
        parts = (amounts.sum(axis=0) @ changes for amounts, changes in self._changes(paths))
        return sum(parts, np.zeros(len(paths)))

    def means(self, paths: Floats, weights: Floats) -> Floats:
        """Row x set, for weights that are set x path."""
        parts = (amounts @ (changes @ weights.T) for amounts, changes in self._changes(paths))
        return sum(parts, np.zeros((self._count, len(weights))))

    def _changes(self, paths: Floats) -> Iterator[tuple[Any, Floats]]:
        """Each group's amounts, and their relative changes as point x path."""
        for group in self._groups:
            used = np.flatnonzero(group.rate)
            changes = np.expm1(group.timing @ (paths[:, :, used] @ group.rate[used]).T)
            changes *= np.exp(group.discounting @ paths[:, -1, group.columns].T)
            changes *= self._timeline.fx_growth(group.currency, paths)
            yield group.amounts, changes


class _GroupBuilder:
    """Sorts a valuation's flows into groups."""

    def __init__(
        self, valuation: Valuation, timeline: Timeline, place: Ints, count: int, aged_sums: Floats | None
    ) -> None:
        self.timeline, self.place, self.count, self.aged_sums = timeline, place, count, aged_sums
        self.terms, self.labels = valuation.resolved, valuation.book.labels
        self.position, self.curves = valuation.sum_position, valuation.snapshot.curves
        self.spread = np.where(self.terms.trait("is_security"), np.nan_to_num(self.terms.spread), 0)
        self.is_future, self.bases = self.terms.trait("is_margined"), self.terms.loadings(BASIS)

    def groups(self, flows: Flows) -> Iterator[_Group]:
        """The groups that some flows form. Flows that do not fix along the path form none."""
        if not flows.curve or flows.index == SPREAD_HORIZON:
            return
        flows = some_flows(flows, (self.place[flows.owner] != NONE) & (flows.value != 0))
        if not len(flows.pay):
            return
        kinds = {self.curves[name].kind for name in (flows.curve, flows.projection) if name}
        if kinds & {"real", "inflation"}:
            yield from self._indexed(flows)
        elif flows.start is not None and (index := find_index(flows.index)):
            yield from self._floating(flows, index)
        elif self.aged_sums is not None:
            yield from self._rate_futures(flows, self.aged_sums)

    def _floating(self, flows: Flows, index: Index) -> Iterator[_Group]:
        timeline, curve = self.timeline, self.curves[flows.projection]
        flows = some_flows(flows, self._fixes(flows, index) & (flows.end > flows.start))
        if not len(flows.pay):
            return
        holder = self.position[flows.owner]
        two_legs = self.terms.declares("pay_index")[holder]
        for rows in alike(two_legs, *self.bases[holder].columns):
            own = some_flows(flows, rows)
            points = _Points.of(own)
            dates, amounts = points.dates, self._aged(own, own.curve)
            if index.is_term:
                rate = timeline.quote(curve.name, index.months / 12)
                growth = curve.discount(dates.start) / curve.discount(dates.end)
                timing = (
                    timeline.on(fixing_days(index, dates.start))
                    * ((dates.end - dates.start) / growth)[:, None]
                )
            else:
                rate, timing = timeline.quote(curve.name, 0.0), timeline.summed(dates.start, dates.end)
            rate += self._basis(holder[rows[0]], index if two_legs[rows[0]] else None)
            a_year = index.days_a_year if curve.quote == "swap" else 365
            yield self._group(own, points, amounts, rate / (1e4 * a_year), timing, projects=not index.is_term)

    def _fixes(self, flows: Flows, index: Index) -> Mask:
        """The coupons that have fixed, in whole or in part, by the end of the timeline."""
        if not index.is_term:
            return flows.start < self.timeline.end
        today = self.timeline.today
        has_todays = today.fixings[flows.projection].of(index).given(np.array([today.known]), today.known)
        return fixing_days(index, flows.start) < self.timeline.end + np.isfinite(has_todays[0])

    def _basis(self, position: int, leg: Index | None) -> Floats:
        """Weights on the bases that a position's coupons take. In a basis swap, each leg has its own."""
        weights, loadings = np.zeros(len(self.timeline.drivers)), self.bases[position]
        for code, weight in zip(loadings.factor, loadings.weight, strict=True):
            if code != NONE:
                named = find_index(RiskFactor.parse(self.labels[code]).name)
                if not (leg and named and named != leg):
                    weights[self.timeline.columns([self.labels[code]])] += weight
        return weights

    def _rate_futures(self, flows: Flows, aged_sums: Floats) -> Iterator[_Group]:
        """The inputs of a rate future, which are the growth of 1 since each end of its reference period."""
        timeline = self.timeline
        flows = some_flows(flows, self.is_future[self.position[flows.owner]] & (flows.pay < timeline.end))
        if len(flows.pay):
            points = _Points.of(flows)
            curve, days = self.curves[flows.curve], points.dates.pay
            a_year = timeline.today.fixings[curve.name].index.days_a_year if curve.quote == "swap" else 365
            rate = timeline.quote(curve.name, 0.0)
            timing = timeline.summed(days, np.full(len(days), timeline.end))
            yield self._group(flows, points, aged_sums[flows.owner], rate / (1e4 * a_year), timing)

    def _indexed(self, flows: Flows) -> Iterator[_Group]:
        timeline, nominals = self.timeline, self.terms.nominal_curve[self.position[flows.owner]]
        is_real = self.curves[flows.curve].kind == "real"
        curve = self.curves[flows.curve if is_real else flows.projection]
        for rows in alike(nominals):
            if (code := nominals[rows[0]]) == NONE:  # nothing implies inflation, so the index stands still
                continue
            own = some_flows(flows, rows)
            points = _Points.of(own)
            nominal, dates, rate = self.labels[code], points.dates, timeline.quote(curve.name, 0.0)
            if curve.kind == "inflation":
                rate /= 1 + curve.quotes[0] / 100
                timing = timeline.summed(dates.start, dates.end)
            else:
                rate = timeline.quote(nominal, curve.years[0]) - rate
                # A leg that has yet to start is indexed from `end` to `start`.
                first, last = (np.zeros_like(dates.pay), dates.pay) if is_real else (dates.end, dates.start)
                timing = timeline.summed(first, last)
            yield self._group(own, points, self._aged(own, nominal), rate / 365e4, timing)

    def _aged(self, flows: Flows, nominal: str) -> Floats:
        """The flows' final values in the unmoved market, if they pay what today's curves project."""
        timeline = self.timeline
        waited = np.clip(flows.pay, timeline.today.day, timeline.end) - timeline.today.day
        earned = np.exp(self.spread[self.position[flows.owner]] * waited / 365e4)
        later, now = (
            curves[nominal].extended(flows.extrapolation).discount(flows.pay)
            for curves in (timeline.unmoved().curves, self.curves)
        )
        return flows.value * earned * later / now

    def _group(
        self,
        flows: Flows,
        points: "_Points",
        amounts: Floats,
        rate: Floats,
        timing: Floats,
        *,
        projects: bool = True,
    ) -> _Group:
        from scipy.sparse import csr_array

        timeline, dates = self.timeline, points.dates
        logs = timeline.log_discounts(flows.curve, dates.pay - timeline.end, flows.extrapolation)
        if projects and flows.start is not None:
            logs += timeline.log_discounts(flows.projection, dates.start - timeline.end, flows.extrapolation)
            logs -= timeline.log_discounts(flows.projection, dates.end - timeline.end, flows.extrapolation)
        columns = np.flatnonzero(logs.any(axis=0))
        matrix = csr_array((amounts, (self.place[flows.owner], points.point)), (self.count, len(dates.pay)))
        return _Group(matrix, rate, timing, columns, logs[:, columns], flows.currency)


@dataclass(frozen=True)
class _Points:
    """Groups flows by their dates. `point` is each flow's group, and `dates` has one flow of each group."""

    point: Ints
    dates: Flows

    @classmethod
    def of(cls, flows: Flows) -> "_Points":
        point, example = cases(flows.pay, *([] if flows.start is None else [flows.start, flows.end]))
        return cls(point, some_flows(flows, example))
