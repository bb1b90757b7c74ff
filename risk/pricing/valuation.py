"""Values every position on one day, and gathers the flows and payoffs that scenarios will move."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import InputError
from risk.dates.days import to_date
from risk.market.risk_factors import FX, RATES, RiskFactor
from risk.market.snapshot import Snapshot
from risk.pricing.fixed_flows import FixedFlows
from risk.pricing.flows import (
    Flows,
    PackedFlows,
    PathModel,
    Payoff,
    PricedBatch,
    PricingContext,
    expected_flows,
    in_blocks,
)
from risk.pricing.mapping import ResolvedBook
from risk.pricing.problems import Problems
from risk.pricing.terms import NONE, Changes, Terms, alike

MOST_UNPACKED = 5_000_000
"""Flows. A book with more is packed, which costs a little time whenever its flows are read."""
_COHORT_BLOCKS = 8
_UNITS_AT_ONCE = 256  # times a block of scenarios, few enough to stay in cache


@dataclass(frozen=True)
class PlacedPayoff:
    """A payoff, the positions of its units, and where its sums lie among all payoffs' sums."""

    payoff: Payoff
    position: Ints
    sums: slice


@dataclass(frozen=True)
class PlacedModel:
    """A path model, the position of each owner in its batch, and the FX rate of its currency."""

    model: PathModel
    position: Ints
    fx_rate: float


class Valuation:
    """A mapped book, valued on a snapshot. Flows that are paid after `since` count, by default after today.

    The values of `flows` are in the reporting currency. Each flow adds to one of `sums`. The first sums are
    the positions, and the rest are the inputs of payoffs, such as a swaption's annuity. `sum_position` gives
    the position that each sum belongs to. A large book is valued in blocks, and its flows are kept packed.
    `accrued` and `clean_price` are NaN where they do not apply.

    `like` is an earlier valuation of the same resolved positions, which may have had other sizes and spreads.
    Its fixed flows are only discounted again, so those positions get no `accrued` or `clean_price`.
    """

    def __init__(
        self,
        book: ResolvedBook,
        snapshot: Snapshot,
        since: int | None = None,
        *,
        keep_flows: bool = False,
        like: "Valuation | None" = None,
    ) -> None:
        self.book, self.snapshot, self._since = book, snapshot, since
        self.since = snapshot.day if since is None else since
        self._check_market()
        count = len(book)
        self._flows: list[Flows | PackedFlows] = []
        self.payoffs: list[PlacedPayoff] = []
        self.models: list[PlacedModel] = []
        self.accrued, self.clean_price = np.full(count, np.nan), np.full(count, np.nan)
        self.matured = np.zeros(count, dtype=bool)
        self.priced_on: set[str] = set()
        self._resolved: list[tuple[Any, Changes]] = []
        self._estimated: list[Ints] = [np.zeros(0, dtype=int)]
        expected = expected_flows(book.terms, snapshot.day)
        if large := expected.sum() > MOST_UNPACKED:
            pa.default_memory_pool().release_unused()  # what reading the book left behind
        # To save memory, two kinds of large book drop their flows and build them again on demand: an aged
        # book, of which callers mostly want only the values, and a book of loans, which is revalued a block
        # at a time.
        of_loans = large and expected[book.terms.trait("is_banking")].sum() > MOST_UNPACKED
        self._dropped = large and (since is not None or of_loans) and not keep_flows
        owners, sums, inputs = [np.arange(count)], [np.zeros(count)], 0
        self._fixed_flows: list[Flows] = []
        self._is_fixed = np.zeros(count, dtype=bool)
        if like is not None and not large:
            fixed = like.fixed.on(book.terms, snapshot, self.since)
            self._flows, self._fixed_flows, self._is_fixed = [*fixed.flows], fixed.flows, fixed.held
            self.matured = fixed.held & (like.matured | (fixed.values == 0))
            self.priced_on = {flows.curve for flows in fixed.flows}
            sums[0] += fixed.values
        for rows, batch in self._batches(expected, ~self._is_fixed):
            product = book.terms.products[book.terms.product[rows[0]]]
            keeps = like is None and not large and product.has_fixed_flows
            self._is_fixed[rows] = keeps
            self._resolved.append((rows, batch.resolved))
            self.matured[rows] = batch.matured
            named = {name for f in batch.flows + batch.payoff_flows for name in (f.curve, f.projection)}
            self.priced_on |= named - {"", batch.idle_curve}
            for whole, part in ((self.accrued, batch.accrued), (self.clean_price, batch.clean_price)):
                if part is not None:
                    whole[rows] = part
            for flows in map(self._converted, batch.flows):
                sums[0][rows] += flows.totals(len(rows))
                if not self._dropped:
                    flows = flows if len(rows) == count else flows.into(rows[flows.owner])
                    self._flows.append(PackedFlows(flows, snapshot.day) if large else flows)
                    if keeps and len(flows.pay):
                        self._fixed_flows.append(flows)
            self.models += [PlacedModel(m, rows, self.fx_rate(m.expected.currency)) for m in batch.models]
            # The payoff's inputs become further sums, which are numbered after the positions.
            if batch.payoff and len(batch.payoff.owner):
                owners.append(rows[batch.payoff.sum_owner])
                read = [self._converted(flows) for flows in batch.payoff_flows]
                owner, value = (
                    np.concatenate([getattr(f, name) for f in read]) for name in ("owner", "value")
                )
                sums.append(np.bincount(owner, value, len(owners[-1])).astype(float))
                self._flows += [flows.into(flows.owner + count + inputs) for flows in read]
                self.payoffs += [
                    PlacedPayoff(part, rows[part.owner], slice(inputs + own.start, inputs + own.stop))
                    for part, own in batch.payoff.parts(_UNITS_AT_ONCE)
                ]
                inputs += len(owners[-1])
        self.sum_position, self.sums, self.values = np.concatenate(owners), np.concatenate(sums), sums[0]
        self.unit_values = [p.payoff.value(self.sums[count:][p.sums, None], None) for p in self.payoffs]
        for placed, value in zip(self.payoffs, self.unit_values, strict=True):
            np.add.at(self.values, placed.position, value[:, 0])

    def _check_market(self) -> None:
        """Refuse a snapshot that lacks a curve or a price. A spread or a volatility needs no level."""
        for label in sorted(self.book.in_use() - {*self.snapshot.curves, *self.snapshot.levels}):
            factor = RiskFactor.find(label)
            if factor is None or factor.kind == RATES or factor.kind.relative:
                absent = label if factor and factor.kind.relative else f"curve {label}"
                raise InputError(
                    f"The market has no {absent} on {to_date(self.snapshot.day)}. Choose another date."
                )

    def _converted(self, flows: Flows) -> Flows:
        rate = self.fx_rate(flows.currency)
        return flows if rate == 1 else flows.times(rate)

    def fx_rate(self, currency: str) -> float:
        """What one unit of a currency is worth in the reporting currency."""
        at_home = currency == self.snapshot.currency
        return 1.0 if at_home else self.snapshot.levels[RiskFactor(FX, currency).label]

    def _batches(self, expected: Floats, wanted: Mask) -> Iterator[tuple[Ints, PricedBatch]]:
        """Value the `wanted` positions in batches that share a valuer, a curve, a currency and `batch_by`."""
        terms, labels, snapshot = self.book.terms, self.book.labels, self.snapshot
        problems = Problems(self.book.names)
        shared = (snapshot, self.since, labels, self.book._levels(snapshot), problems, self._estimated)
        for value, sharing in terms.by_step("value"):
            if not len(own := sharing[wanted[sharing]]):
                continue
            names = ("curve", "currency", *terms.products[terms.product[own[0]]].batch_by)
            for batch in (own[rows] for rows in alike(*(getattr(terms, name)[own] for name in names))):
                curve, currency = terms.curve[batch[0]], labels[terms.currency[batch[0]]]
                context = PricingContext(
                    *shared, None if curve == NONE else snapshot.curves[labels[curve]], currency
                )
                # Each block would run the cohorts again, so such a batch is cut less often.
                shared_runs = terms.products[terms.product[batch[0]]].runs_cohorts
                for rows in in_blocks(batch, expected[batch] / (_COHORT_BLOCKS if shared_runs else 1)):
                    yield rows, value(terms.part(rows), context)
        problems.refuse()

    @cached_property
    def flows(self) -> list[Flows | PackedFlows]:
        """Every flow."""
        if self._dropped:
            return Valuation(self.book, self.snapshot, self._since, keep_flows=True).flows
        return self._flows

    @cached_property
    def resolved(self) -> Terms:
        """The terms as the market fixed them: dates for tenors, par coupons, spreads, volatilities."""
        resolved = self.book.terms.updated(self._resolved)
        # Keep the whole columns and free the batches' pieces. A column with one value takes no memory.
        names = {name for _, changes in self._resolved for name in changes}
        self._resolved = [(np.s_[:], {name: getattr(resolved, name) for name in names})]
        return resolved

    @cached_property
    def fixed(self) -> FixedFlows:
        """The fixed flows, which another day's valuation can reuse."""
        return FixedFlows(self._fixed_flows, self._is_fixed, self.resolved, self.snapshot, self.since)

    @property
    def estimated(self) -> Ints:
        """The book's rows whose past fixings were estimated from the curve history."""
        return np.unique(np.concatenate(self._estimated))
