"""Principal that comes back early in some scenarios: pools' prepayments, and bonds' calls and puts."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.dates.days import join, split
from risk.market.snapshot import Snapshot
from risk.pricing.ageing.exercises import exercise_ladder, rung_of
from risk.pricing.engines.exercise import ExerciseModel, keyed
from risk.pricing.engines.mortgages.pools import Pools
from risk.pricing.engines.mortgages.prepayment import fitted_parameters, rate_days
from risk.pricing.engines.mortgages.rates import MortgageRate, blend, reading_days
from risk.pricing.interest.legs import Repayments, months_left
from risk.pricing.interest.rates import MonthlyCurves, rate_keys
from risk.pricing.mapping import ResolvedBook
from risk.pricing.terms import Terms
from risk.pricing.valuation import Valuation


class PoolPrepayments:
    """Runs the prepayment model on each scenario's mortgage rates, which move with the curve."""

    def __init__(self, terms: Terms, mortgage_rate: MortgageRate) -> None:
        day = mortgage_rate.snapshot.day
        self._pools, self._rate = Pools(terms, day, day), mortgage_rate

    @cached_property
    def _shares(self) -> Floats:
        return self._pools.fast_share(self._rate)

    def survival(self, curves: MonthlyCurves) -> tuple[Ints, Floats]:
        """The first of each calendar month, and the share of the loans that has not prepaid by then."""
        from risk.pricing.engines.mortgages import kernels

        pools, curve, edges = self._pools, self._rate.curve, curves.edges
        months = pools.start + np.arange(curves.months + 1)
        days, reads = rate_days(months), reading_days(np.zeros(1, dtype=np.int64))[:, 0]
        moves = blend(curves.log_discounts(curve, reads)) - blend(curve.log_discount(reads))
        moves = np.broadcast_to(moves, (curves.months, curves.count))[edges.searchsorted(days, "right") - 1]
        past = np.nan_to_num(self._rate.past(days), nan=self._rate.today)
        paths = np.ascontiguousarray((past[:, None] + np.where(days[:, None] > pools.day, moves, 0)).T)
        loans = pools.borrowers._replace(end=np.minimum(pools.end, months[-1] + 1))
        model = fitted_parameters()
        left = np.ones((len(pools.end), len(months) + 1, curves.count))
        for scenario, rates in enumerate(paths):
            speeds = kernels.on_one_path(model, loans, pools.start, rates, self._shares)[0]
            left[:, 1:, scenario] = np.cumprod(1 - speeds, axis=1)
        opening = split(edges[:-1] - 1)[0] + 1
        return np.tile(join(opening, 1), (len(left), 1)), left[:, opening - pools.start]

    def expected(self, scheduled: Repayments) -> Repayments:
        """The repayments at the model's speeds, if the mortgage rate stays at today's."""
        pools = self._pools
        opening, closing = pools.balances(pools.projected_speeds(self._rate))
        return replace(scheduled, amount=((opening - closing) * pools.terms.amount[:, None])[pools.live])


@dataclass(frozen=True)
class _Ladder:
    """The bonds `rows` that may be exercised in one month, on `day`. `ends` says on which rungs they are."""

    rows: Ints
    day: Ints
    ends: Mask
    floats: Mask


class BondExercises:
    """Calls and puts, decided once a month on a ladder of yield moves, as in `ageing/exercises.py`."""

    def __init__(self, book: ResolvedBook, snapshot: Snapshot) -> None:
        self._book, self._snapshot = book, snapshot
        found = [np.zeros((3, 0))]
        for placed in Valuation(book, snapshot).models:
            assert isinstance(placed.model, ExerciseModel)
            rights, chances = placed.model.lattices.rights, placed.model.lattices.exercise_probabilities()
            found.append(np.array([placed.position[rights.owner], rights.day, chances[: len(rights.day)]]))
        owner, day, chance = np.hstack(found)
        order = np.lexsort((day, owner))
        self._rights = Repayments(owner.astype(np.int64), day.astype(np.int64), chance)[order]
        self._ladders: dict[int, _Ladder | None] = {}

    def _ladder(self, start: int, end: int) -> _Ladder | None:
        """The ladder for the rights that fall in a month, decided on its last day. None if it has none."""
        if start not in self._ladders:
            due = self._rights[(self._rights.day >= start) & (self._rights.day < end)]
            rows, first = np.unique(due.owner, return_index=True)
            ladder, today = None, self._snapshot.day
            if len(rows):
                own = self._book.select(rows)
                decided_through = np.full(len(rows), max(start - 1, today))
                own = replace(
                    own, terms=own.terms.replace(held_through=decided_through, call_notice=0.0 * rows)
                )
                ends, _, floats = exercise_ladder(Valuation(own, self._snapshot.rolled(end - 1), today), True)
                ladder = _Ladder(rows, due.day[first], ends, floats)
            self._ladders[start] = ladder
        return self._ladders[start]

    def survival(self, curves: MonthlyCurves) -> tuple[Ints, Floats]:
        """Each month's first day of exercise, and the share left: 1 until a right is used, and then 0."""
        terms, edges = self._book.terms, curves.edges.tolist()
        days = np.tile(curves.edges[:-1], (len(terms), 1))
        left = np.ones((len(terms), curves.months, curves.count))
        curve = list(self._snapshot.curves).index(self._book.labels[terms.curve[0]])
        lives = months_left(curves.edges[:-1], terms.maturity.day[:, None])
        keys, place = np.unique(rate_keys(curve, lives, 12, 365), return_inverse=True)
        moves = 100 * (curves.rates(keys) - curves.today.rates(keys))
        for month in range(curves.months):
            if ladder := self._ladder(edges[month], edges[month + 1]):
                move = moves[place.reshape(lives.shape)[ladder.rows, month], month] * ~ladder.floats[:, None]
                rung = np.rint(rung_of(move)).astype(np.int64)
                left[ladder.rows, month] = ~np.take_along_axis(ladder.ends, rung, axis=1)
                days[ladder.rows, month] = ladder.day
        return days, np.cumprod(left, axis=1)

    def expected(self, scheduled: Repayments) -> Repayments:
        """The expected repayments, where each right is used with the probability that the lattice gives."""
        due, rights = scheduled[np.lexsort((scheduled.day, scheduled.owner))], self._rights
        ended = _summed(rights, due.owner, due.day - 1)
        left = _summed(due, rights.owner, due.day.max(initial=0)) - _summed(due, rights.owner, rights.day)
        return replace(due, amount=due.amount * (1 - ended)).plus(
            replace(rights, amount=rights.amount * left)
        )


def _summed(rows: Repayments, owner: Ints, through: Ints) -> Floats:
    """For some owners, the sum of their amounts up to a day. `rows` are sorted by owner and day."""
    totals = np.append(0, np.cumsum(rows.amount))
    last = keyed(rows.owner, rows.day).searchsorted(keyed(owner, through), "right")
    return totals[last] - totals[rows.owner.searchsorted(owner)]
