"""The one revaluation path: P&L of a compiled book under scenarios, in total, by group or by position."""

import copy
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from risk.core.arrays import Floats, Ints, Mask, blocks
from risk.core.series import FACTORIALS
from risk.market.risk_factors import EQUITY, FX, RATES, SPREAD, RiskFactor
from risk.market.snapshot import Snapshot
from risk.pricing.credit_loadings import CreditLoadings, OwnRisk
from risk.pricing.drivers import CurveRows, Drivers
from risk.pricing.mapping import ResolvedBook
from risk.pricing.positions import PositionTable
from risk.pricing.revaluation.grouping import (
    BLOCK_CELLS,
    STATE_BLOCK,
    Grouping,
    InputSpreads,
    add_rows,
    expand,
    payoff_pnl,
)
from risk.pricing.revaluation.model_runs import ZeroShift
from risk.pricing.revaluation.models import Detail, Models, anchors_of
from risk.pricing.revaluation.nodes import Nodes
from risk.pricing.revaluation.payoffs import Payoffs
from risk.pricing.revaluation.relative import MeanChanges, RelativeSpreads
from risk.pricing.terms import NONE, Loadings
from risk.pricing.valuation import Valuation

_BY_BOOK = ("spread_loadings", "_relative_loadings", "_relative", "_models")
"""A pricer's cached attributes that depend on the weights of issuers' own moves."""


class Pricer:
    """A mapped book on one snapshot. It holds arrays only, and is safe to share between threads.

    Amounts are in the reporting currency.

    Parameters
    ----------
    book : ResolvedBook
        From `BookPricer.portable` or `Pricer.resolved`.
    snapshot : Snapshot
        The market on the valuation date.
    since : int, optional
        An earlier day number. What was paid after it is held as cash.
    like : Pricer, optional
        The pricer from whose `resolved` this book came. Its fixed flows are reused and only discounted again.
        That is faster, but leaves those positions without accrued interest or a clean price.

    Attributes
    ----------
    values : array
        The value of each position.
    drivers : list of str
        The labels of the risk factors that the book loads on. They are the columns of every array of shocks.
    linear : bool
        Whether the book is only flows, with no option, future or prepayment.
    options : int
        How many options, caplets and futures each scenario values one by one.
    has_models : bool
        Whether any payments depend on the path of rates, as those of callables and pools do.
    has_credit : bool
        Whether any spreads move apart from their class's, by dispersion or by an issuer's own move.
    modelled_flows : int
        How many payments depend on the path of rates, which is what one run of the models costs.
    stated : dict
        The daily volatility in bp of drivers that have no history, where positions state one.
    """

    def __init__(
        self,
        book: ResolvedBook,
        snapshot: Snapshot,
        since: int | None = None,
        *,
        like: "Pricer | None" = None,
    ) -> None:
        self._valuation: Valuation = Valuation(book, snapshot, since, like=like._valuation if like else None)
        if not book.is_graded:
            # Grading changes which driver a quoted bond loads on, but not its value, so the valuation stands.
            book = self._valuation.book = book.graded(self._valuation.resolved.spread, snapshot)
            del self._valuation.resolved
        self._book, self.snapshot = book, snapshot
        self._credit = CreditLoadings(self._valuation)
        self._held: Mask | bool = True
        self._layout = Drivers({*book.in_use(), *self._credit.drivers}, snapshot)
        self.values: Floats = self._valuation.values
        self.drivers: list[str] = self._layout.labels
        self._anchors = anchors_of(self._valuation)  # shared by copies, so that no model runs twice
        self._detail = Detail()
        self.has_models, self.has_credit = bool(self._anchors), bool(self._credit.drivers)
        self.modelled_flows = sum(each.model.size for each in self._valuation.models)
        self.options = sum(len(each.position) for each in self._valuation.payoffs)
        self.linear = not (self._valuation.payoffs or self._valuation.models)
        self.stated = {label: vol for label, vol in book.stated.items() if label in self._layout.row}

    @property
    def curves(self) -> list[CurveRows]:
        """The curves in use, each with the place of its tenors among `drivers`."""
        return self._layout.curves

    @cached_property
    def risk_factors(self) -> list[RiskFactor]:
        """The factor behind each label in `drivers`."""
        return [RiskFactor.parse(label) for label in self.drivers]

    def unit_shock(self, kind: str) -> Floats:
        """Move every driver of a kind by 1.

        Parameters
        ----------
        kind : str
            A key of `risk_factors.KINDS`.

        Returns
        -------
        array
            By driver.
        """
        return self._layout.all_of(kind)

    def aged(self, snapshot: Snapshot) -> "Pricer":
        """Value the same contracts later, with what they paid in between held as cash.

        Parameters
        ----------
        snapshot : Snapshot
            The later market.

        Returns
        -------
        Pricer
            On that day.
        """
        reusable = self._valuation.since == self.snapshot.day <= snapshot.day
        return Pricer(self.resolved, snapshot, self.snapshot.day, like=self if reusable else None)

    @cached_property
    def positions(self) -> PositionTable:
        """Each position's terms as the market fixed them, and the traits of its product."""
        return PositionTable(self._valuation)

    @property
    def resolved(self) -> ResolvedBook:
        """The contracts as this day fixed them: dates for tenors, par coupons, spreads for prices."""
        return replace(self._book, terms=self._valuation.resolved)

    def select(self, rows: Mask | Ints) -> "Pricer":
        """Price some of the positions by themselves.

        Parameters
        ----------
        rows : array of bool or int
            A mask, or places in ascending order.

        Returns
        -------
        Pricer
            With only the drivers that they load on.
        """
        return Pricer(self._book.select(rows), self.snapshot)

    def within(self, held: Mask) -> "Pricer":
        """Leave some of the positions out of `whole`, without valuing the others again.

        Parameters
        ----------
        held : array of bool
            The positions that stay. Issuers' own moves are weighed for them alone.

        Returns
        -------
        Pricer
            A pricer with the same drivers. Its `pnl`, `delta` and `gamma` are those of the positions that
            stay.
        """
        # Fill these caches first, so that all the copies share them.
        _ = self._payoffs, self._credit.drivers and self.own_moves
        part = copy.copy(self)
        part._held = held
        for name in ("whole", *(_BY_BOOK if self._credit.drivers else ())):
            vars(part).pop(name, None)
        return part

    def at_detail(self, detail: int, *, in_full_below: float = -np.inf) -> Self:
        """Choose how closely simulations follow the models of callables and pools.

        The models run on a few shifted curves, the anchors, and other scenarios interpolate between those.

        Parameters
        ----------
        detail : int
            0 is the usual set of anchors, and each further level about doubles it.
        in_full_below : float
            A scenario whose interpolated P&L is below this runs the models in full. With infinity, all do.

        Returns
        -------
        Pricer
            For the same positions.
        """
        other = copy.copy(self)
        other._detail = Detail(detail, in_full_below)
        for name in ("whole", "_models"):
            vars(other).pop(name, None)
        return other

    def model_pnl(self, shocks: Floats, *, in_full: bool) -> Floats:
        """Find the part of the book's P&L that comes from changes in expected payments.

        Parameters
        ----------
        shocks : array, scenario x driver
            In bp, or percent for prices and FX rates.
        in_full : bool
            Run the models, in place of blending their anchors.

        Returns
        -------
        array
            By scenario.
        """
        if not (models := self.whole.models):
            return np.zeros(len(shocks))
        shocks = self._layout.by_driver(shocks)
        state, _ = self._layout.state(shocks, scale_back=True)
        return (models.in_full if in_full else models.blended)(shocks, state)[0]

    def unsolved(self, shocks: Floats) -> Mask:
        """Find the scenarios that no par curve fits.

        Parameters
        ----------
        shocks : array, scenario x driver
            In bp, or percent for prices and FX rates.

        Returns
        -------
        array of bool
            By scenario.
        """
        return self._layout.state(self._layout.by_driver(shocks), scale_back=True)[1]

    def dv01_beyond_last_pillar(self) -> float:
        """The DV01 of flows that are paid after their curve's last pillar, where it is extrapolated."""
        nodes = self._nodes
        # Payment lags and holidays reach a few days past a pillar.
        last = np.array(
            [*(c.last_liquid_day + 7 if c.name in self._layout.row else 0 for c in nodes.curves), np.inf]
        )
        beyond = (nodes.pay > last[nodes.curve]) | (nodes.end > last[nodes.projection])
        if not beyond.any():
            return 0.0
        rates, terms = self.unit_shock(RATES.name)[None], self._book.terms
        slopes = self._delta_along(rates, beyond)
        # The flows of a CDS or a proxy depend on the curve only at `start`: see engines/horizons.py.
        if (apart := terms.trait("is_derivative") | terms.trait("is_proxy")).any():
            slopes[apart] = self._delta_along(rates, nodes.start > last[nodes.projection])[apart]
        return 0 - float(slopes.sum())

    @cached_property
    def _nodes(self) -> Nodes:
        return Nodes(self._valuation, self._layout.row, len(self.drivers))

    @cached_property
    def _payoffs(self) -> Payoffs:
        return Payoffs(self._valuation, self._nodes, self._layout)

    @cached_property
    def _models(self) -> Models:
        spreads = self.spread_loadings if self.has_models else Loadings.none(0)
        return Models(self._valuation, self._layout, self._anchors, spreads, self._detail)

    @cached_property
    def own_moves(self) -> OwnRisk:
        """Each position's exposure to the independent moves of issuers, sectors and ratings."""
        # Use the expected flows alone. A path model's payments do not change to first order, and running it
        # would need these very weights.
        return self._credit.own_risk(
            -self._delta_along(self.unit_shock(SPREAD.name)[None], flows_only=True)[:, 0]
        )

    @cached_property
    def spread_loadings(self) -> Loadings:
        """Each position's total spread move in bp for a shock of 1, as loadings on places in `drivers`."""
        terms = self._book.terms
        rows = np.array([self._layout.row.get(label, NONE) for label in self._book.labels], dtype=np.int64)
        shared = terms.loadings(SPREAD).beside(terms.discount_basis).recoded(rows)
        return shared.beside(self._relative_loadings) if self._credit.drivers else shared

    @cached_property
    def _relative_loadings(self) -> Loadings:
        return self._credit.relative(self.own_moves, self._held, self._layout.row)

    @cached_property
    def _relative(self) -> RelativeSpreads | None:
        return RelativeSpreads.of(self._nodes, self._relative_loadings) if self._credit.drivers else None

    def _moved_relative(self, shocks: Floats) -> RelativeSpreads | None:
        """`_relative` if the shocks (driver x scenario) move dispersion or issuers, and otherwise None."""
        rows = [self._layout.row[label] for label in self._credit.drivers]
        return self._relative if shocks[rows].any() else None

    def grouping(self, codes: Ints, count: int) -> Grouping:
        """Prepare P&L by group.

        Parameters
        ----------
        codes : array of int
            Each position's group from 0 up, or -1 for none.
        count : int
            The number of groups.

        Returns
        -------
        Grouping
            Ready for any scenarios. The groups add up to the book, so a group has its share of the book's
            issuer risk, not what it has by itself: see `within`.
        """
        return Grouping(self._layout, self._nodes, self._payoffs, self._models, codes, count, self._relative)

    @cached_property
    def whole(self) -> Grouping:
        """The book as one group. It is all that a task on another thread or machine needs."""
        return self.grouping(np.where(self._held, np.zeros(len(self.values), dtype=np.int64), NONE), 1)

    def pnl(self, shocks: Floats, *, scale_back: bool = False) -> Floats:
        """Revalue the book.

        Parameters
        ----------
        shocks : array, scenario x driver
            In bp, or percent for prices and FX rates.
        scale_back : bool
            Shrink a scenario that no par curve fits until one does, in place of raising `InputError`.

        Returns
        -------
        array
            P&L by scenario.
        """
        return self.whole.total(shocks, scale_back=scale_back)[0]

    def simulate(self, shocks: Floats) -> tuple[Floats, int]:
        """Revalue the book, shrinking any scenario that no par curve fits.

        Parameters
        ----------
        shocks : array, scenario x driver
            In bp, or percent for prices and FX rates.

        Returns
        -------
        tuple of (array, int)
            P&L by scenario, and the number of scenarios that were scaled back.
        """
        return self.whole.total(shocks)

    def pnl_by_position(
        self, shocks: Floats, *, scale_back: bool = False, zero_shift: ZeroShift | None = None
    ) -> Floats:
        """Revalue each position, for a moderate number of scenarios.

        Parameters
        ----------
        shocks : array, scenario x driver
            In bp, or percent for prices and FX rates.
        scale_back : bool
            Shrink a scenario that no par curve fits until one does, in place of raising `InputError`.
        zero_shift : mapping, optional
            By curve name, a function from times in years to further shifts of continuous zero rates in bp,
            time x scenario.

        Returns
        -------
        array
            P&L, scenario x position.
        """
        nodes, count = self._nodes, len(self.values)
        shocks = self._layout.by_driver(shocks)
        state, _ = self._layout.state(shocks, scale_back=scale_back)
        pnl = np.empty((shocks.shape[1], count))
        shifts = self._zero_logs(zero_shift, len(pnl)) if zero_shift else None
        relative = self._moved_relative(shocks)
        # A point is a distinct set of dates on a node. Its flows all change by the factor exp(logs). The
        # first `count` sums are the positions, and the rest are the inputs of payoffs.
        for part in blocks(len(pnl), 16 * BLOCK_CELLS // max(len(nodes.node), 1)):
            logs = nodes.point_logs(nodes.expansion.at(state[:, part]))
            logs = logs if shifts is None else logs + shifts[:, part]
            sums = nodes.weighted_sums(np.expm1(logs))
            if relative:
                relative.add_to(sums, logs, shocks[:, part])
            for position, change in self._payoffs.changes(sums[count:].__getitem__, shocks[:, part]):
                add_rows(sums, position, change)
            pnl[part] = sums[:count].T
        if self._models:
            pnl += self._models.by_position(shocks, zero_shift).T
        return pnl

    def mean_pnl_by_position(self, shocks: Floats, weights: Floats) -> Floats:
        """Give `weights @ pnl_by_position(shocks)` without making that matrix.

        Parameters
        ----------
        shocks : array, scenario x driver
            In bp, or percent for prices and FX rates.
        weights : array
            By scenario, or set x scenario.

        Returns
        -------
        array
            By position, or set x position.
        """
        nodes, count = self._nodes, len(self.values)
        sets = np.atleast_2d(weights)
        # A flow's change is linear in its node's features (see revaluation/nodes.py). So the features are
        # averaged over the scenarios first, and applied to the flows once. Payoffs are not linear, and are
        # valued in each scenario.
        means = np.zeros((len(FACTORIALS), nodes.count, len(sets)))
        result, powers = np.zeros((count, len(sets))), 1
        relative = self._moved_relative(self._layout.by_driver(shocks))
        further = MeanChanges(relative.only(relative.sums < count), len(sets)) if relative else None
        inputs = InputSpreads(relative, count) if relative and self._payoffs else None
        for part, moves, features, counts, _ in expand(
            self._layout, nodes.expansion, shocks, scale_back=True
        ):
            mean = np.split(features @ sets[:, part].T, np.cumsum(counts)[:-1])
            powers = max(powers, len(mean))
            for power, rows in enumerate(mean):
                means[power, : len(rows)] += rows
            if further:
                further.add(features, counts, moves, sets[:, part])
            for position, change in payoff_pnl(self._payoffs, inputs, features, counts, moves):
                add_rows(result, position, change @ sets[:, part].T)
        changes = [nodes.point_changes(list(means[:powers, :, k])) for k in range(len(sets))]
        result += nodes.weighted_sums(np.column_stack(changes))[:count]
        if further:
            further.add_to(result)
        if self._models:
            result += self._models.mean_by_position(self._layout.by_driver(shocks), sets)
        return result.T if np.ndim(weights) == 2 else result[:, 0]

    def delta(self, grouping: Grouping | None = None) -> Floats:
        """Differentiate value with respect to each driver.

        Parameters
        ----------
        grouping : Grouping, optional
            To have a row for each of its groups.

        Returns
        -------
        array
            Per bp or percent: by driver, or group x driver.
        """
        return grouping.delta if grouping else self.whole.delta[0].copy()

    def delta_along(self, directions: Floats) -> Floats:
        """Differentiate each position's value along some moves.

        Parameters
        ----------
        directions : array, direction x driver
            In bp, or percent for prices and FX rates.

        Returns
        -------
        array
            Position x direction.
        """
        return self._delta_along(directions)

    def loss_per_unit(self, kind: str) -> Floats:
        """Each position's first-order loss when every driver of one kind rises by one unit.

        Parameters
        ----------
        kind : str
            As for `unit_shock`: "rates" gives DV01, and "spread" gives CS01.

        Returns
        -------
        array
            By position, in the reporting currency.
        """
        # Subtracting from zero, unlike negating, never gives -0.0.
        return 0 - self._delta_along(self.unit_shock(kind)[None])[:, 0]

    def _delta_along(
        self, directions: Floats, points: Mask | None = None, *, flows_only: bool = False
    ) -> Floats:
        nodes, count = self._nodes, len(self.values)
        shocks = self._layout.by_driver(directions)
        lines = nodes.expansion.along(self._layout.first_order(shocks))
        delta, relative = np.empty((count, shocks.shape[1])), self._moved_relative(shocks)
        for part in blocks(shocks.shape[1], 16 * BLOCK_CELLS // max(len(nodes.node), 1)):
            logs = nodes.point_logs(lines[:, part])
            if points is not None:
                logs[~points] = 0
            sums = nodes.weighted_sums(logs)
            if relative:
                sums[relative.sums] += relative.along(shocks[:, part])
            for position, change in self._payoffs.slopes(sums[count:], shocks[:, part]):
                add_rows(sums, position, change)
            delta[:, part] = sums[:count]
        if points is None and not flows_only and self._models:
            delta += self._models.slopes(shocks)
        return delta

    def delta_by_position(self) -> Floats:
        """Position x driver."""
        return self.delta_along(np.eye(len(self.drivers)))

    def gamma(self) -> Floats:
        """Second derivatives, driver x driver, by central differences of 1 bp or 1%."""
        count = len(self.drivers)
        share, fx = self.unit_shock(EQUITY.name) > 0, self.unit_shock(FX.name) > 0
        # A share's value is linear in its price, so its only second derivatives are those with FX rates.
        i, j = np.nonzero(np.triu(np.outer(~share, ~share) | np.outer(share, fx)))
        gamma = np.zeros((count, count))
        for part in blocks(len(i), STATE_BLOCK):
            each = np.arange(len(i[part]))
            for first, second in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
                shocks = np.zeros((len(each), count))
                shocks[each, i[part]] += first / 2
                shocks[each, j[part]] += second / 2
                gamma[i[part], j[part]] += first * second * self.pnl(shocks, scale_back=True)
        return gamma + np.triu(gamma, 1).T

    def _zero_logs(self, zero_shift: ZeroShift, scenarios: int) -> Floats:
        """The change of each point's log value, point x scenario, that shifts of zero rates make."""
        nodes = self._nodes
        logs, floating = np.zeros((len(nodes.node), scenarios)), nodes.start != nodes.end
        for code, curve in enumerate(nodes.curves):
            if curve.name in zero_shift and curve.name in self._layout.row:
                projected = floating & (nodes.projection == code)
                years = np.arange(max(nodes.pay.max(), nodes.end.max()) + 1) / 365
                by_day = zero_shift[curve.name](years) * years[:, None] / 1e4
                for points, days, sign in (
                    (nodes.curve == code, nodes.pay, 1),
                    (projected, nodes.start, 1),
                    (projected, nodes.end, -1),
                ):
                    logs[points] -= sign * by_day[days[points]]
        return logs
