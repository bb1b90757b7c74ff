"""What a product's valuer is given and what it returns: flows, and payoffs on sums of flows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.core.limits import MATURITY
from risk.dates.days import NO_DAY
from risk.market.curve import Curve
from risk.market.indices import Index, overnight_index
from risk.market.snapshot import Snapshot
from risk.pricing.problems import Problems
from risk.pricing.terms import Changes, Loadings, Terms, cases

BLOCK_FLOWS = 500_000
"""Flows that are valued at once. Each needs some 200 bytes of working memory."""


@dataclass(frozen=True)
class Flows:
    """Present values in one `currency`, paid on the days `pay` and discounted on the `curve` of that name.

    In a scenario, a known amount moves in proportion to D(pay), the curve's discount factor. A floating
    coupon pays P(start) / P(end) - 1 for each unit of notional, where P is the `projection` curve of its
    `index`. So it is stored as two flows: a known amount of -1, and one that moves in proportion to P(start)
    / P(end) * D(pay). Cash and shares have no curve.

    `owner` is the sum that each flow adds to. A sum is either a position or an input of a payoff. Every flow
    also moves with its position's loadings on spreads and share prices. If `extrapolation` is given, it
    replaces that of both curves: see `Curve.extended`.
    """

    owner: Ints
    value: Floats
    pay: Ints
    currency: str
    curve: str = ""
    start: Any = None  # day numbers, if it floats
    end: Any = None
    projection: str = ""
    index: str = ""
    extrapolation: str = ""

    def times(self, factor: Floats | float) -> "Flows":
        """The same dates, with the values scaled."""
        return self.worth(self.value * factor)

    def worth(self, value: Floats) -> "Flows":
        """The same dates, with other present values."""
        return Flows(**{**vars(self), "value": value})

    def into(self, owner: Ints) -> "Flows":
        """The same flows, added to other sums."""
        return Flows(**{**vars(self), "owner": owner})

    def unpacked(self) -> "Flows":
        """Return these same flows, so that callers can treat `Flows` and `PackedFlows` alike."""
        return self

    def totals(self, count: int) -> Floats:
        """The value of each of `count` sums."""
        return np.bincount(self.owner, self.value, count)


class PackedFlows:
    """`Flows` stored in about 10 bytes each in place of 24, for very large books.

    An owner is stored once for each run of its flows, and a date as the number of days after `day`. An
    earlier date becomes `day`, since no scenario moves its discount factor.
    """

    def __init__(self, flows: Flows, day: int) -> None:
        first = np.flatnonzero(np.diff(flows.owner, prepend=-1))
        self.run_owners = flows.owner[first].astype(np.int32)
        self.edges = np.append(first, len(flows.owner)).astype(np.int32)
        self.value, self._day = flows.value, day
        dates = {name: days for name in ("pay", "start", "end") if (days := getattr(flows, name)) is not None}
        self._ahead: Changes = {name: narrowed(np.maximum(days - day, 0)) for name, days in dates.items()}
        self._rest = replace(flows, owner=self.run_owners, **self._ahead)

    @property
    def owner(self) -> Ints:
        """The sum that each flow adds to."""
        return np.repeat(self.run_owners, np.diff(self.edges))

    def unpacked(self) -> Flows:
        """The flows with whole arrays again."""
        dates: Changes = {name: ahead.astype(np.int64) + self._day for name, ahead in self._ahead.items()}
        return replace(self._rest, owner=self.owner, **dates)


def narrowed(codes: Ints) -> Ints:
    """Whole numbers from 0 up, in the smallest type that holds them."""
    return codes.astype(np.min_scalar_type(codes.max(initial=0)))


def expected_flows(terms: Terms, day: int) -> Floats:
    """Roughly how many payments each position has left."""
    maturity = terms.maturity
    years = np.where(maturity.day == NO_DAY, maturity.months / 12, (maturity.day - day) / 365)
    return np.maximum(np.maximum(years, 0) * np.maximum(terms.frequency, 1), terms.months_left) + 1


def in_blocks(rows: Ints, flows: Floats) -> list[Ints]:
    """`rows`, which have these numbers of flows, cut into runs of about `BLOCK_FLOWS`."""
    if flows.sum() < BLOCK_FLOWS:
        return [rows]
    return np.split(rows, np.flatnonzero(np.diff(np.cumsum(flows) // BLOCK_FLOWS)) + 1)


@dataclass(frozen=True)
class Payoff:
    """Options or futures, whose value is a formula applied to sums of flows.

    A *unit* is one use of the formula, such as one caplet. It reads sums such as its annuity and its floating
    leg. `owner` is each unit's position, ascending, and `sum_owner` is the position of each sum.
    """

    owner: Ints
    sum_owner: Ints

    def parts(self, most: int) -> Sequence[tuple["Payoff", slice]]:
        """Split into payoffs of about `most` units, each with the slice of the sums that it reads."""
        return [(self, slice(0, len(self.sum_owner)))]

    def vol_loadings(self) -> Loadings | None:
        """Each unit's loadings on its position's volatility factors, or None if they are the position's."""
        return None

    def value(self, sums: Floats, vol_shocks: Floats | None) -> Floats:
        """Values, unit x scenario. `sums` is sum x scenario, and `vol_shocks` is unit x scenario in bp."""
        raise NotImplementedError


DateFactors = Callable[[Ints, Ints, Ints], Floats]
"""From the days ahead of some flows' start, end and payment to factors, flow x scenario x k. A known amount
gives its payment day for all three."""


@dataclass(frozen=True)
class ModelShocks:
    """Scenarios on the valuation `day`, in the form that a `PathModel` reads.

    `discount` and `projection` are changes of the log discount factors of the model's two curves. They are
    day x scenario, on the model's days `ahead`. `spread` and `vol` are position x scenario, in bp. `spread`
    is the whole move of the position's discount rate over its curve, and `vol` is the move of its
    at-the-money normal volatility.
    """

    day: int
    discount: Floats
    projection: Floats
    spread: Floats
    vol: Floats


@dataclass(frozen=True)
class PathModel:
    """Positions whose payments depend on the path of rates, such as callables and mortgage pools.

    `expected` holds today's expected payments, as present values in the positions' own currency and at their
    spreads. The batch lists them among its flows too, so the model only supplies how they change. `ahead`
    has the days after the valuation date, ascending, on which the model reads its curves.

    `optimal` says that the payments follow from an exercise that is best for someone. At an optimum, a small
    change in the exercise does not change the value (the envelope theorem). So the expected payments alone
    give the derivatives with respect to rates and spreads. If the model is not optimal, its payments must not
    depend on the position's spread.
    """

    expected: Flows
    ahead: Ints
    optimal: ClassVar[bool] = False

    @property
    def size(self) -> int:
        """The number of payments that one run of the model computes."""
        return len(self.expected.pay)

    def payments(self, shocks: ModelShocks) -> Floats:
        """Run the model in each scenario. Returns flow x scenario, valued on today's curves and spreads."""
        raise NotImplementedError

    def changes(self, shocks: ModelShocks, factors: DateFactors) -> Floats:
        """Sum each position's changes of payments, weighted by the k `factors` of their dates.

        The result is position x scenario x k. Each change is also discounted at its position's move of
        spread. A model whose positions share their payments can override this to avoid visiting every flow,
        and then needs no `payments`.
        """
        from scipy.sparse import csr_array

        flows, (count, scenarios) = self.expected, shocks.spread.shape
        dates = [flows.pay] * 3 if flows.start is None else [flows.start, flows.end, flows.pay]
        point, example = cases(*dates)
        start, end, ahead = (np.maximum(days[example] - shocks.day, 0) for days in dates)
        by_point = factors(start, end, ahead)
        order = np.argsort(flows.owner, kind="stable")
        edges = np.searchsorted(flows.owner[order], np.arange(count + 1))
        moved, changes = self.payments(shocks), np.empty((count, scenarios, by_point.shape[2]))
        for k in range(scenarios):
            change = moved[:, k] - flows.value
            if shocks.spread[:, k].any():
                change *= np.exp(shocks.spread[flows.owner, k] * ahead[point] / -365e4)
            changes[:, k] = (
                csr_array((change[order], point[order], edges), (count, len(example))) @ by_point[:, k]
            )
        return changes


@dataclass(frozen=True)
class PricedBatch:
    """A batch of valued positions. `resolved` holds the terms that the market fixed, such as par coupons."""

    flows: list[Flows]
    resolved: Changes
    matured: Mask
    payoff: Payoff | None = None
    payoff_flows: list[Flows] = field(default_factory=list)
    accrued: Floats | None = None  # per 100 of face
    clean_price: Floats | None = None
    idle_curve: str = ""  # a curve that the payoff reads, but that matters only after a large shock
    models: Sequence[PathModel] = ()


@dataclass
class PricingContext:
    """The date, curve and currency on which a batch is valued.

    Flows that are paid after `since` count, and those of them that are already paid count as cash. `labels`
    are the names behind the terms' codes, and `levels` has the market's level of each, or NaN. `estimated`
    collects the book's rows whose past fixings had to be estimated.
    """

    snapshot: Snapshot
    since: int
    labels: tuple[str, ...]
    levels: Floats
    problems: Problems
    estimated: list[Ints]
    curve: Any  # a `Curve`, or None for a product that has none
    currency: str

    @property
    def day(self) -> int:
        """The valuation date."""
        return self.snapshot.day

    def on(self, code: int) -> "PricingContext":
        """The same date on the curve with this code, and in its currency."""
        curve = self.snapshot.curves[self.labels[code]]
        return replace(self, curve=curve, currency=curve.currency)

    def check_maturity(self, terms: Terms, start: Ints, maturity: Ints) -> None:
        """Refuse lives that are past the limit, or that end before they start."""
        too_long = maturity - self.day > MATURITY.most * 365.25 + 15
        self.problems.flag(terms, too_long, f"maturity is past the limit of {MATURITY.most} years. Check it.")
        self.problems.flag(terms, maturity <= start, "maturity is not after the start. Check the dates.")
        self.problems.refuse()

    def cash(self, value: Floats) -> Flows:
        """Cash today: one undiscounted amount for each owner, in order."""
        return Flows(np.arange(len(value)), value, np.full(len(value), self.day), self.currency)

    def payments(self, owner: Ints, pay: Ints) -> Flows:
        """A payment of 1 on each day of `pay`, at its present value."""
        return Flows(owner, self.curve.discount(pay), pay, self.currency, self.curve.name)

    def compounding(self, days: Ints, rows: Ints, index: Index | None = None) -> Floats:
        """Discount factors, which for past days are the growth since then at an overnight `index`."""
        factors = self.curve.discount(days)
        if (past := np.flatnonzero(days < self.day)).size:
            overnight = self.snapshot.fixings[self.curve.name]
            overnight = overnight.of(index) if index else overnight
            factors[past], estimated = overnight.growth(days[past], self.day, self.snapshot.known)
            self.estimated.append(rows[past[estimated]])
        return factors

    def compounded(self, paid: Flows, rows: Ints, start: Ints, end: Ints) -> Flows:
        """Payments that grow from `start` to `end` at the overnight rate. `rows` are the book's."""
        value = self.compounding(start, rows) / self.compounding(end, rows) * paid.value
        index = overnight_index(self.currency).name
        return replace(paid, value=value, start=start, end=end, projection=self.curve.name, index=index)


def projected(paid: Flows, start: Ints, end: Ints, projection: Curve, index: str) -> Flows:
    """Payments that grow from `start` to `end`, neither of them past, at the rate of a term index."""
    value = projection.discount(start) / projection.discount(end) * paid.value
    return replace(paid, value=value, start=start, end=end, projection=projection.name, index=index)
