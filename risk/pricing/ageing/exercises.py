"""Callables, puttables and Bermudans, which may be exercised along a path.

Solving a lattice on every path would be too slow. So on each step that follows a decision date, the
position's lattice is solved on a *ladder* of 25 parallel shifts, each of which is a *rung*. That shows on
which rungs the position is exercised, and what it is then worth. A path's place on the ladder is its move of
the yield at the position's remaining life, including the position's spread. A floating coupon follows rates,
so for a floater only the spread counts.

A position that has been exercised is cash from then on. One that has not is valued on the path's last curves,
with the rights that it has left.
"""

from dataclasses import dataclass, replace

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.pricing.ageing.parts import Part
from risk.pricing.ageing.resets import Resets
from risk.pricing.ageing.timeline import Timeline
from risk.pricing.engines.exercise import ExerciseModel
from risk.pricing.flows import ModelShocks
from risk.pricing.mapping import ResolvedBook
from risk.pricing.pricer import Pricer
from risk.pricing.revaluation.models import FEW_SCENARIOS
from risk.pricing.terms import NONE, alike
from risk.pricing.valuation import Valuation

# Rungs are about 15 bp apart near today's yields, and reach 750 bp. Where exercise begins, both choices are
# worth the same, so little is lost by deciding on the nearest rung.
_SIDE, _STRETCH, _STEP = 12, 60.0, 0.268
_RUNGS = _STRETCH * np.sinh(_STEP * np.arange(-_SIDE, _SIDE + 1))


def decision_days(valuation: Valuation) -> tuple[Ints, Ints]:
    """The position of each right to exercise, and the day on which it is decided."""
    found = [np.zeros((2, 0), dtype=np.int64)]
    for placed in valuation.models:
        if isinstance(placed.model, ExerciseModel):
            rights = placed.model.lattices.rights
            found.append(np.array([placed.position[rights.owner], rights.decided]))
    position, day = np.hstack(found)
    return position, day


def rung_of(move: Floats) -> Floats:
    """Where on the ladder a move of yields in bp lies."""
    return np.clip(np.arcsinh(move / _STRETCH) / _STEP + _SIDE, 0, 2 * _SIDE)


def exercise_ladder(valuation: Valuation, is_bond: bool) -> tuple[Mask, Floats, Mask]:
    """Solve the lattices on each rung of the ladder.

    Returns whether a right that is due is exercised and the position's value, both position x rung, and then
    the bonds whose coupon floats within a year.
    """
    day, size = valuation.snapshot.day, len(valuation.book)
    ends, floats = np.zeros((size, len(_RUNGS)), dtype=bool), np.zeros(size, dtype=bool)
    worth = np.zeros(ends.shape)
    for placed in valuation.models:
        model, count = placed.model, len(placed.position)
        assert isinstance(model, ExerciseModel)
        # A bond's ladder shifts its spread. If its coupon is fixed, that is the same as shifting rates.
        spread, rates = (_RUNGS, 0 * _RUNGS) if is_bond else (0 * _RUNGS, _RUNGS)
        logs = np.outer(model.ahead / -365e4, rates)
        shocks = ModelShocks(day, logs, logs, np.tile(spread, (count, 1)), np.zeros((count, len(_RUNGS))))
        ends[placed.position], value = model.exercised_now(shocks)
        worth[placed.position], flows = placed.fx_rate * value, model.expected
        if is_bond and flows.start is not None:
            floating = (flows.end > flows.start) & (flows.start < day + 366)
            floats[placed.position[flows.owner[floating]]] = True
    return ends, worth, floats


@dataclass(frozen=True, eq=False)
class _Decisions:
    """The exercise decisions of the positions `rows` on one step.

    `ends` and `worth` are position x rung: whether it is exercised, and its value including past payments.
    `yields`, position x driver, turns a path's moves into the move of its yield. `resets` covers the floating
    coupons up to that step.
    """

    step: int
    rows: Ints
    ends: Mask
    worth: Floats
    yields: Floats
    resets: Resets | None


class Exercisable(Part):
    """Exercisable bonds, or else Bermudan swaptions. `position` and `step` list their decisions in pairs."""

    def __init__(
        self, rows: Ints, book: ResolvedBook, timeline: Timeline, position: Ints, step: Ints
    ) -> None:
        self.rows, self._timeline, self._is_bond = rows, timeline, bool(book.terms.trait("is_security")[0])
        left, since = self._unexercised(book, timeline.end)
        self.pricer = Pricer(left, timeline.unmoved(), since)
        self._columns, self._resets = timeline.columns(self.pricer.drivers), self._resets_of(left, timeline)
        self._currencies = [
            (own, book.labels[book.terms.currency[own[0]]]) for own in alike(book.terms.currency)
        ]
        self._decisions = [
            self._decisions_on(book, np.unique(position[step == each]), each)
            for each in np.unique(step).tolist()
        ]
        self.values = self.pricer.values.copy()
        for each in reversed(self._decisions):
            ended = each.ends[:, _SIDE]
            self.values[each.rows[ended]] = each.worth[ended, _SIDE]

    def by_position(self, paths: Floats) -> Floats:
        """Position x path."""
        # With few scenarios the pricer runs its models in full, and with many it uses anchors. Repeat the
        # paths to force the anchors, so that a few paths agree with the whole simulation.
        enough = np.resize(np.arange(len(paths)), max(len(paths), FEW_SCENARIOS + 1))
        shocks = paths[:, -1, self._columns][enough]
        values = np.ascontiguousarray(self.pricer.pnl_by_position(shocks, scale_back=True)[: len(paths)].T)
        values += self.pricer.values[:, None]
        if self._resets:
            values += self._resets.by_sum(paths)
        fx = np.empty(values.shape)
        for own, currency in self._currencies:
            fx[own] = self._timeline.fx_growth(currency, paths)
        for each in reversed(self._decisions):  # so that the first exercise has the last word
            moves = paths[:, each.step].T
            level = each.yields @ moves + self.pricer.spread_loadings[each.rows].moves(moves[self._columns])
            rung = rung_of(level)
            row, path = np.nonzero(np.take_along_axis(each.ends, np.rint(rung).astype(np.int64), axis=1))
            below = np.minimum(rung[row, path].astype(np.int64), 2 * _SIDE - 1)
            along = (level[row, path] - _RUNGS[below]) / (_RUNGS[below + 1] - _RUNGS[below])
            worth = each.worth[row, below] * (1 - along) + each.worth[row, below + 1] * along
            worth *= fx[each.rows[row], path]
            if each.resets:
                worth += each.resets.by_sum(paths)[row, path]
            values[each.rows[row], path] = worth
        return values - self.values[:, None]

    def _unexercised(self, book: ResolvedBook, day: int) -> tuple[ResolvedBook, int]:
        """The positions if no right is used up to a day, and the day after which their payments count."""
        if self._is_bond:
            terms = book.terms.replace(held_through=np.full(len(book), day))
            return replace(book, terms=terms), self._timeline.today.day
        return book, min(day + 1, self._timeline.end) if day > self._timeline.today.day else day

    def _resets_of(self, book: ResolvedBook, timeline: Timeline, paid_by: int | None = None) -> Resets | None:
        floats = ~book.terms.trait("is_fixed_coupon") | book.terms.next_reset.given
        if not self._is_bond or not floats.any():
            return None
        return Resets(
            Valuation(book, timeline.today), timeline, np.arange(len(book)), len(book), until=paid_by
        )

    def _decisions_on(self, book: ResolvedBook, rows: Ints, step: int) -> _Decisions:
        timeline, unmoved = self._timeline, self._timeline.unmoved(step)
        own, since = self._unexercised(
            book.select(rows), int(timeline.days[step - 1]) if step else timeline.today.day
        )
        ends, worth, floats = exercise_ladder(Valuation(own, unmoved, since), self._is_bond)
        terms, yields = own.terms, np.zeros((len(rows), len(timeline.drivers)))
        for same in alike(np.where(floats, NONE, terms.curve)):
            if not floats[same[0]]:
                years = (terms.maturity.day[same] - unmoved.day) / 365
                yields[same] = timeline.quote(own.labels[terms.curve[same[0]]], years)
        lasting = self._unexercised(own, unmoved.day)[0]
        return _Decisions(step, rows, ends, worth, yields, self._resets_of(lasting, timeline, unmoved.day))
