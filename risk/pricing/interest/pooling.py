"""Interest by group and month, as a function of the market's rates.

A floating period pays a + b x, kept between a floor and a cap, where x is a market rate. That is a known
amount plus multiples of max(x, strike):

    clip(a + b x, floor, cap) = b max(x, (floor - a) / b) - b max(x, (cap - a) / b) + cap

With no floor, the first strike is -inf. With no cap, the last two terms become a. Terms that have the same
rate, month and strike add up across positions, so a scenario's cost hardly grows with the book.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.pricing.engines.dated_values import ranges
from risk.pricing.interest.legs import (
    AVERAGED,
    IN_ADVANCE,
    Accruals,
    Leg,
    Renewal,
    Repayments,
    SteppedAccruals,
)
from risk.pricing.interest.rates import MonthlyCurves, terms_of
from risk.pricing.terms import cases


def _months_of(edges: Ints, days: Ints) -> Ints:
    """The month in which each day falls. Earlier and later days take the first and the last."""
    table = np.repeat(np.arange(len(edges) - 1), np.diff(edges))
    return table.take(days - edges[0], mode="clip")


@dataclass(frozen=True)
class _Table:
    """A table whose rows are keyed by the columns `labels`, and hold the columns `amounts`."""

    labels: tuple[Floats, ...]
    amounts: tuple[Floats, ...]

    @staticmethod
    def summed(parts: Sequence["_Table"]) -> "_Table":
        """Join tables, and add up the rows that have the same labels."""
        labels = [np.concatenate(each) for each in zip(*(part.labels for part in parts), strict=True)]
        amounts = (np.concatenate(each) for each in zip(*(part.amounts for part in parts), strict=True))
        case, example = cases(*labels)
        sums = tuple(np.bincount(case, amount, len(example)) for amount in amounts)
        return _Table(tuple(label[example] for label in labels), sums)

    def rounded(self, digits: int) -> "_Table":
        """With its last label, a strike, rounded."""
        return replace(self, labels=(*self.labels[:-1], self.labels[-1].round(digits)))


def _table(labels: Iterable[Floats], *amounts: Floats) -> _Table:
    return _Table.summed([_Table(tuple(np.broadcast_to(x, len(amounts[0])) for x in labels), amounts)])


def _no_rows(labels: int, amounts: int) -> _Table:
    return _Table((*[np.zeros(0, dtype=np.int64)] * (labels - 1), np.zeros(0)), (np.zeros(0),) * amounts)


class PooledInterest:
    """The interest of `count` groups of positions over the months between `edges`."""

    def __init__(self, edges: Ints, count: int) -> None:
        self._edges, self._count, self._months = edges, count, len(edges) - 1
        self._known = np.zeros(count * self._months)
        # The labels are group and month, rate, the first and last day over which the rate is averaged, and
        # strike. The amount is the weight of max(rate, strike).
        self._floating = [_no_rows(5, 1)]
        # The labels are group, month, rate, months between resets, and strike. The two amounts are what 1%
        # earns in a day, and `late`: see `_rolled`.
        self._renewed = [_no_rows(5, 2)]
        self._stepped: list[_SteppedRates] = []
        self._early_repaid: list[_EarlyRepaidLeg] = []

    @property
    def size(self) -> int:
        """About how many figures a scenario needs at once."""
        floating, renewed = (sum(len(t.amounts[0]) for t in x) for x in (self._floating, self._renewed))
        floating += max((4 * len(each.resets.owner) for each in self._stepped), default=0)
        return (
            floating
            + 4 * renewed
            + self._months * (self._count + 8 * sum(len(x.group) for x in self._early_repaid))
        )

    def add(self, leg: Leg, group: Ints, renews: bool) -> None:
        """Add a leg whose positions are in these groups. With `renews`, what it repays is replaced."""
        if leg.early_repayment:
            self._early_repaid.append(_EarlyRepaidLeg(leg, group, renews))
            return
        for accruals in leg.accruals:
            self.add_accruals(accruals, group[accruals.owner])
        if leg.stepped:
            self._add_stepped(leg.stepped, group)
        if renews and leg.scheduled and leg.renewal:
            self._add_renewals(leg.scheduled, leg.renewal, group)

    def absorb(self, other: "PooledInterest", digits: int | None = None) -> None:
        """Add other positions of the same groups, with any strikes in percent rounded to so many digits."""
        self._known += other._known
        self._early_repaid += other._early_repaid
        self._stepped += other._stepped
        for own, more in ((self._floating, other._floating), (self._renewed, other._renewed)):
            own[:] = [_Table.summed([*own, *(x if digits is None else x.rounded(digits) for x in more)])]

    def _by_month(
        self, periods: Accruals, within: tuple[Ints, Ints] | None = None
    ) -> tuple[Ints, Ints, Floats]:
        """The parts of periods that fall in each month: their period, their month and their weight."""
        edges = self._edges
        first, last = _months_of(edges, periods.start), _months_of(edges, periods.end - 1)
        live = (periods.end > np.maximum(periods.start, edges[0])) & (periods.start < edges[-1])
        row, later = ranges(np.where(live, last - first + 1, 0))
        start, end, month = periods.start[row], periods.end[row], first[row] + later
        opens, closes = (
            (edges[month], edges[month + 1])
            if within is None
            else (x[periods.owner[row], month] for x in within)
        )
        days = np.maximum(np.minimum(end, closes) - np.maximum(start, opens), 0)
        return row, month, periods.weight[row] * days / (end - start)

    def add_accruals(self, periods: Accruals, group: Ints, within: tuple[Ints, Ints] | None = None) -> None:
        """Add periods, each in its group. `within` keeps only some days of each owner's months."""
        edges, (row, month, weight) = self._edges, self._by_month(periods, within)
        own, cell = periods[row], group[row] * self._months + month
        if own.key is None:
            self._known += np.bincount(cell, weight * np.clip(own.rate, own.floor, own.cap), len(self._known))
            return
        if own.reads == AVERAGED:
            read = np.maximum(own.start, edges[0]), own.end
        else:
            set_on = own.start if own.set_on is None else own.set_on
            read_in = _months_of(edges, set_on) if own.reads == IN_ADVANCE else month
            read = edges[read_in], edges[read_in] + 1
        rate, slope, floor, cap = (
            np.broadcast_to(x, len(row)) for x in (own.rate, own.slope, own.floor, own.cap)
        )
        moves, capped = slope > 0, (slope > 0) & (cap < np.inf)
        known = np.where(capped, cap, np.where(moves, rate, np.clip(rate, floor, cap)))
        self._known += np.bincount(cell, weight * known, len(self._known))
        for rows, bound, sign in ((moves, floor, 1), (capped, cap, -1)):
            if rows.any():
                strike = (bound - rate)[rows] / slope[rows]
                labels = (*(each[rows] for each in (cell, own.key, *read)), strike)
                self._floating.append(_table(labels, sign * (weight * slope)[rows]))

    def _add_stepped(self, stepped: SteppedAccruals, group: Ints) -> None:
        from scipy.sparse import csr_array

        periods, (row, month, weight) = stepped.periods, self._by_month(stepped.periods)
        opens = (np.diff(periods.owner, prepend=-1) != 0) | (np.diff(periods.set_on, prepend=0) != 0)
        resets, cell = periods[opens], group[periods.owner[row]] * self._months + month
        weights = csr_array((weight, (cell, (np.cumsum(opens) - 1)[row])), (len(self._known), opens.sum()))
        self._stepped.append(_SteppedRates(resets, weights, stepped.coupon, stepped.steps))

    def _add_renewals(self, repaid: Repayments, renewal: Renewal, group: Ints) -> None:
        edges = self._edges
        repaid = repaid[(repaid.day < edges[-1]) & (repaid.amount != 0)]
        owner, month = repaid.owner, _months_of(edges, repaid.day)
        margin, slope, floor = (
            np.broadcast_to(x, len(group)) for x in (renewal.margin, renewal.slope, renewal.floor)
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            strike = np.where(slope > 0, (floor - margin) / slope, -np.inf)
        term, basis = terms_of(renewal.key)
        cycle = term if renewal.months is None else renewal.months
        per_day = 1 / (100 * (basis if renewal.days_a_year is None else renewal.days_a_year))
        amounts = repaid.amount, repaid.amount * _elapsed(edges, repaid.day, month)
        self._renewed.append(
            _table(
                (group[owner], month, renewal.key[owner], cycle[owner], strike[owner]),
                *(x * (slope * per_day)[owner] for x in amounts),
            )
        )
        daily = np.where(slope > 0, margin, np.maximum(margin, floor)) * per_day
        cell, shape = group[owner] * self._months + month, (self._count, self._months)
        new, late = (np.bincount(cell, x * daily[owner], len(self._known)).reshape(shape) for x in amounts)
        self._known += ((new.cumsum(axis=1) - late) * np.diff(edges)).ravel()

    def interest(self, curves: MonthlyCurves) -> Floats:
        """Group x month x scenario."""
        total = self._known[:, None] + self._floating_interest(curves)
        for stepped in self._stepped:
            total += stepped.interest(curves)
        total = total.reshape(self._count, self._months, curves.count)
        (group, month, key, cycle, strike), amounts = vars(_Table.summed(self._renewed)).values()
        if len(group):
            cohort, example = cases(group, key, cycle, strike)
            dense = np.zeros((2, len(example), self._months, 1))
            dense[:, cohort, month, 0] = amounts
            rates = np.maximum(curves.rates(key[example]), strike[example, None, None])
            rolled = _rolled(dense, rates, cycle[example], self._edges)
            total += _by_group(group[example], self._count, rolled)
        for each in self._early_repaid:
            total += _by_group(each.group, self._count, each.interest(curves))
        return total

    def _floating_interest(self, curves: MonthlyCurves) -> Floats:
        from scipy.sparse import csr_array

        (cell, *payoff), (weight,) = vars(_Table.summed(self._floating)).values()
        column, example = cases(*payoff)
        key, opens, closes, strike = (each[example] for each in payoff)
        keys, key = np.unique(key, return_inverse=True)
        table, edges = curves.rates(keys), self._edges
        rates = table[key, _months_of(edges, opens)]
        if (rows := np.flatnonzero(closes > opens + 1)).size:
            # Days after the last month have its rate.
            bounds = np.clip(np.append(edges[:-1], closes.max()), opens[rows, None], closes[rows, None])
            rates[rows] = np.einsum(
                "rm,rms->rs", np.diff(bounds) / (closes - opens)[rows, None], table[key[rows]]
            )
        weights = csr_array((weight, (cell, column)), (len(self._known), len(example)))
        return weights @ np.maximum(rates, strike[:, None])


def _elapsed(edges: Ints, days: Ints, month: Ints) -> Floats:
    """The share of its month that has passed on each day."""
    return np.maximum(days - edges[month], 0) / np.diff(edges)[month]


def _by_group(group: Ints, count: int, table: Floats) -> Floats:
    from scipy.sparse import csr_array

    members = csr_array((np.ones(len(group)), (group, np.arange(len(group)))), (count, len(group)))
    return (members @ table.reshape(len(group), -1)).reshape(count, *table.shape[1:])


def _rolled(placed_and_late: Any, rates: Floats, term: Ints, edges: Ints) -> Floats:
    """The interest on new business. The amounts, the rates and the result are cohort x month x scenario.

    An amount is what 1% earns in a day. It is placed in its month at that month's rate, and placed again
    after each `term` at the rate of that time. A term of 0 is overnight. `late` is the amount times the share
    of the month that has passed when it is placed. For that share of the month it earns the old rate, or
    nothing if it is new.
    """
    amount, late = (each.copy() for each in placed_and_late)
    overnight = (amount.cumsum(axis=1) - late) * rates
    interest, running = np.empty(rates.shape), np.zeros(rates[:, 0].shape)
    for month in range(rates.shape[1]):
        due = np.flatnonzero((term > 0) & (term <= month))
        placed = month - term[due]
        amount[due, month] += amount[due, placed]
        late[due, month] += late[due, placed]
        running += amount[:, month] * rates[:, month]
        running[due] -= amount[due, placed] * rates[due, placed]
        interest[:, month] = running - late[:, month] * rates[:, month]
        interest[due, month] += late[due, placed] * rates[due, placed]
    return np.where(term[:, None, None] > 0, interest, overnight) * np.diff(edges)[:, None]


@dataclass(frozen=True)
class _SteppedRates:
    """Rates that each depend on the last, as in `SteppedAccruals`. `weights` is group and month x reset."""

    resets: Accruals
    weights: Any
    coupon: Floats
    steps: Floats

    def interest(self, curves: MonthlyCurves) -> Floats:
        """Group and month x scenario."""
        resets = self.resets
        keys, key = np.unique(resets.key, return_inverse=True)
        rates = curves.rates(keys)[key, _months_of(curves.edges, resets.set_on)]
        rates = resets.rate[:, None] + resets.slope[:, None] * rates
        turn = np.arange(len(rates)) - resets.owner.searchsorted(resets.owner)
        for count in range(turn.max(initial=-1) + 1):
            rows = np.flatnonzero(turn == count)
            own = resets[rows]
            last = rates[rows - 1] if count else self.coupon[own.owner, None]
            rise, fall = self.steps[own.owner, :2].T if count else self.steps[own.owner, 2:].T
            moved = np.clip(rates[rows], last - fall[:, None], last + rise[:, None])
            rates[rows] = np.clip(moved, own.floor[:, None], own.cap[:, None])
        return self.weights @ rates


@dataclass(frozen=True)
class _EarlyRepaidLeg:
    """A leg of which a share is repaid early, on one day of each month. Its positions cannot be pooled."""

    leg: Leg
    group: Ints
    renews: bool

    def interest(self, curves: MonthlyCurves) -> Floats:
        """Position x month x scenario."""
        leg, edges, count = self.leg, curves.edges, len(self.group)
        assert leg.early_repayment
        day, after = leg.early_repayment.survival(curves)
        before = np.concatenate([np.ones(after[:, :1].shape), after[:, :-1]], axis=1)
        opens, closes = (np.broadcast_to(each, day.shape) for each in (edges[:-1], edges[1:]))
        total = np.zeros(after.shape)
        for share, days in ((before, (opens, day)), (after, (day, closes))):
            part = PooledInterest(edges, count)
            for accruals in leg.accruals:
                part.add_accruals(accruals, accruals.owner, days)
            total += share * part.interest(curves)
        if not self.renews:
            return total

        assert leg.scheduled
        assert leg.renewal
        due = leg.scheduled[leg.scheduled.day < edges[-1]]
        month = _months_of(edges, due.day)
        # Scheduled principal. The first axis is amount and `late`, as in `_rolled`. The second is whether it
        # falls after the month's day of early repayment.
        sums = np.zeros((2, 2, *day.shape, 1))
        place = (due.day > day[due.owner, month]) * 1, due.owner, month, np.zeros_like(month)
        np.add.at(sums[0], place, due.amount)
        np.add.at(sums[1], place, due.amount * _elapsed(edges, due.day, month))
        face = np.bincount(leg.scheduled.owner, leg.scheduled.amount, count)[:, None, None]
        ended = (before - after) * (face - sums[0].sum(axis=0).cumsum(axis=1) + sums[0, 1])
        amount, late = sums[:, 0] * before + sums[:, 1] * after
        amount += ended
        late += ended * ((day - opens) / np.diff(edges))[:, :, None]
        rates = curves.rates(leg.renewal.key) + np.reshape(leg.renewal.margin, (-1, 1, 1))
        term, basis = terms_of(leg.renewal.key)
        return total + _rolled((amount, late), rates, term, edges) / (100 * basis[:, None, None])
