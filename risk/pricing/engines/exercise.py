"""Expected payments of positions that a call, a put or a swaption's exercise may end.

This module lays out the positions' payments and rights for the loops in `hull_white_lattice.py`, and searches
for their option-adjusted spreads.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.core.limits import SizeLimit
from risk.core.parallel import run_tasks
from risk.pricing.engines.hull_white import decay, unit_variance
from risk.pricing.engines.spreads import flat_rate
from risk.pricing.flows import Flows, ModelShocks, PathModel
from risk.pricing.problems import Problems
from risk.pricing.terms import NONE, Terms, cases

_DAYS = 2**20  # more than lie between any two dates, so that an owner and a day make one sortable key
# Quotes may imply that the state's variance falls between two dates, which no model can give. So the
# volatility over each step is at least this share of the constant volatility that suits its date.
_LEAST_FORWARD_VOLATILITY = 0.3
_LEAST_SCALE = 1e-3  # of today's volatility, in a scenario
_VOLATILITY_ROOM = 1.5  # the multiple of today's volatility for which grids are made wide enough
# The most standard deviation of a payment's log price at an exercise date. Beyond about 22 the lattice's
# exponentials overflow, and scenarios need room to raise the volatility.
_MOST_DEVIATION = 15.0
_SOLVED = 0.01  # bp: the search for a spread stops at a step this small
_MOST_ITERATIONS = 40
_TASK = 30_000  # levels times scenarios: enough work to be worth a thread
_SET_UP = 8  # building a lattice's grids costs as much as solving this many scenarios


LATTICE_SIZE = SizeLimit(25_000_000, "transitions", "Give fewer exercise dates, or check vol and maturity.")


def keyed(owner: Ints, day: Ints) -> Ints:
    """Keys that sort by owner and then by day."""
    return owner * _DAYS + np.maximum(day + _DAYS // 2, 0)


@dataclass(frozen=True)
class Rights:
    """Rights to end positions by paying `amount` on the day `pay`, in place of what is earned after `day`.

    The decision is made on the day `decided`, by the holder for a put and by the issuer for a call. An
    American right is a series of close dates, of which every second one is marked `halfway`.
    """

    owner: Ints
    day: Ints
    decided: Ints
    pay: Ints
    amount: Floats
    is_put: Mask
    halfway: Mask

    @classmethod
    def joined(cls, parts: Sequence["Rights"]) -> "Rights":
        """All the rights of several."""
        return cls(
            **{name: np.concatenate([getattr(part, name) for part in parts]) for name in vars(parts[0])}
        )

    def __getitem__(self, rows: Any) -> "Rights":
        return Rights(**{name: column[rows] for name, column in vars(self).items()})


@dataclass(frozen=True)
class Calibration:
    """The Hull-White parameters of each position of a batch.

    `short_rate_vols` takes owners with their days of decision and of exercise. For each it gives the constant
    short-rate volatility that prices that date's swaption. A volatility shock of x bp scales all of a
    position's volatilities by 1 + x / `reference`.
    """

    mean_reversion: Floats
    short_rate_vols: Callable[[Ints, Ints, Ints], Floats]
    reference: Floats


def joined_flows(parts: Sequence[Flows]) -> Flows:
    """Join several sets of flows on one curve.

    If any of them float, the known amounts are given a period that starts and ends on their pay day.
    """
    floating = [part for part in parts if part.start is not None]
    columns: dict[str, Any] = {}
    for name in ("owner", "value", "pay", *(("start", "end") if floating else ())):
        own = [part.pay if getattr(part, name) is None else getattr(part, name) for part in parts]
        columns[name] = np.concatenate(own)
    return replace((floating or parts)[0], **columns)


def some_flows(flows: Flows, rows: Mask | Ints) -> Flows:
    """The flows in these places."""
    arrays: dict[str, Any] = {
        name: each[rows] for name, each in vars(flows).items() if isinstance(each, np.ndarray)
    }
    return replace(flows, **arrays)


class Lattices:
    """The lattices of the positions that have rights. Amounts are per 1 of notional, at no spread.

    A flow is paid unless its position ends before the day on which it is `earned`. With `enters` it is the
    other way round, as for a swaption: the holder gets the flows only after exercise. A swaption equals its
    swap, plus the opposite swap with a right to cancel it, so the lattice values that cancellable swap.

    A position normally has one lattice. An American right is approximated by a series of dates, and the error
    is nearly proportional to their spacing. So such a position has a second, coarse lattice without the
    halfway dates, and its value is twice the fine one less the coarse one (Richardson extrapolation).

    Attributes
    ----------
    dates : Flows
        The distinct payment dates of each position. Their values are not used.
    rights : Rights
        As given.
    """

    def __init__(
        self,
        flows: Flows,
        earned: Ints,
        rights: Rights,
        exercised: Flows,
        calibration: Calibration,
        day: int,
        *,
        enters: bool = False,
    ) -> None:
        from scipy.sparse import csr_array

        self.day, self._enters, self._reference = day, enters, calibration.reference
        self.rights = rights
        count, sources = len(calibration.reference), joined_flows([exercised, flows])

        # Number the lattices, fine ones first, and copy each payment into the lattices of its position.
        american = np.bincount(rights.owner, rights.halfway, count) > 0
        self._holder = np.concatenate([np.unique(rights.owner), np.flatnonzero(american)])
        is_coarse = np.arange(len(self._holder)) >= len(self._holder) - american.sum()
        lattice_of = np.full((2, count), NONE)
        lattice_of[is_coarse.astype(int), self._holder] = np.arange(len(self._holder))
        lattice = lattice_of[:, sources.owner]
        lattice[1, : len(rights.owner)][rights.halfway] = NONE
        source = np.nonzero(lattice != NONE)[1]
        lattice, is_right = lattice[lattice != NONE], source < len(rights.owner)

        # A lattice has a level for today and one for each exercise date. A payment belongs to the last level
        # before it is earned, and the payments on exercise come first in their level.
        keys = keyed(lattice, np.concatenate([rights.day + 1, earned])[source]) - 1
        todays = np.arange(len(self._holder)) * _DAYS
        levels = np.unique(np.concatenate([todays, keys[is_right]]))
        level = np.searchsorted(levels, keys, side="right") - 1
        order = np.argsort(2 * level + ~is_right, kind="stable")
        source, lattice, level, is_right = source[order], lattice[order], level[order], is_right[order]
        self._level_edges = np.append(np.searchsorted(levels, todays), len(levels))
        self._payment_edges = np.searchsorted(level, np.arange(len(levels) + 1))
        self._rights, at = np.full((len(levels), 2), NONE), np.flatnonzero(is_right)
        first_payment = self._payment_edges[self._level_edges[lattice[at]]]
        self._rights[level[at], rights.is_put[source[at]].astype(int)] = at - first_payment

        right_of_level = np.full(len(levels), NONE)
        right_of_level[level[at]] = source[at]
        self._calibrate(calibration, sources, source, rights, right_of_level, levels // _DAYS)

        # `_sums` adds up the payments of a position that share their dates, with the extrapolation's weights.
        floats = [] if sources.start is None else [sources.start, sources.end]
        date, example = cases(sources.owner, sources.pay, *floats)
        ranks = np.lexsort((sources.pay[example], sources.owner[example]))
        date, self.dates = np.argsort(ranks)[date], some_flows(sources, example[ranks])
        self._date, self._values = date[source], sources.value[source] * (-1 if enters else 1)
        self._source = source
        self._weight = np.where(is_coarse, -1.0, 1.0 + american[self._holder])[lattice]
        entries = self._weight * sources.value[source], (self._date, np.arange(len(source)))
        self._sums = csr_array(entries, shape=(len(example), len(source)))
        self._years = np.maximum(self.dates.pay - day, 0) / 365
        self._probabilities = np.empty((len(source), 1))

    def _calibrate(
        self, model: Calibration, sources: Flows, source: Ints, rights: Rights, right: Ints, lattice: Ints
    ) -> None:
        """Set each level's variance and each payment's H. `right` is a right of each level, or `NONE`."""
        reversion = model.mean_reversion
        last = np.full(len(reversion), self.day)
        np.maximum.at(last, sources.owner, sources.pay)

        def relative_h(owner: Ints, days: Ints) -> Floats:
            """H less that of the last payment, in a form that stays accurate where H has levelled off."""
            days = np.maximum(days, self.day)
            left = decay(reversion[owner], (last[owner] - days) / 365)
            return -left * np.exp(-reversion[owner] * (days - self.day) / 365)

        own = relative_h(sources.owner, sources.pay)
        if sources.start is not None:
            own += relative_h(sources.owner, sources.start) - relative_h(sources.owner, sources.end)
        self._decays = own[source]

        owner, decided = self._holder[lattice], np.where(right == NONE, self.day, rights.decided[right])
        ahead = np.flatnonzero(decided > self.day)
        vols = np.zeros(len(right))
        vols[ahead] = model.short_rate_vols(owner[ahead], decided[ahead], rights.day[right[ahead]])
        unit = unit_variance(reversion[owner], np.maximum(decided - self.day, 0) / 365)
        least_step = (_LEAST_FORWARD_VOLATILITY * vols) ** 2 * np.diff(unit, prepend=0)
        least = pd.Series(least_step).groupby(lattice).cumsum()
        self._variances = (least + (vols**2 * unit - least).groupby(lattice).cummax()).to_numpy(copy=True)
        self._drifts = -_VOLATILITY_ROOM * relative_h(owner, decided)

    def check(self, terms: Terms, problems: Problems) -> None:
        """Refuse the positions whose lattices would overflow, or be too large. Call this before solving."""
        from risk.pricing.engines.hull_white_lattice import transition_counts

        deviations = np.abs(self._drifts) / _VOLATILITY_ROOM * np.sqrt(self._variances)
        overflows = ~(np.maximum.reduceat(deviations, self._level_edges[:-1]) <= _MOST_DEVIATION)
        cause = "its volatility is too high for the model over so long a life. Check vol and maturity."
        problems.add(terms.row[np.unique(self._holder[overflows])], cause)
        problems.refuse()
        counts = transition_counts(self._level_edges, self._variances, self._drifts)
        where = problems.names(terms.row[self._holder[counts.argmax()]])
        LATTICE_SIZE.check(counts.max(), f"{problems.names.source}, the lattice of {where}")

    def _fill(self, probabilities: Floats, lattices: Ints, values: Floats, scales: Floats) -> None:
        from risk.pricing.engines.hull_white_lattice import fill_probabilities

        levels = self._level_edges, self._variances, self._drifts, self._payment_edges, self._rights
        work = np.diff(self._level_edges)[lattices].sum() * (values.shape[1] + _SET_UP)
        tasks = [np.ascontiguousarray(part) for part in np.array_split(lattices, min(1 + work // _TASK, 16))]
        # Each task writes the rows of its own lattices.
        for _ in run_tasks(
            lambda part: fill_probabilities(probabilities, part, values, scales, self._decays, *levels), tasks
        ):
            pass

    def _paid(self, probabilities: Floats) -> Floats:
        return self._sums @ (1 - probabilities if self._enters else probabilities)

    def expected(self, spread: Floats, dirty: Floats | None = None) -> Flows:
        """Solve the exercise decisions, and give the expected payments at no spread.

        Decisions are made at each position's `spread` in bp, unless it has a `dirty` price per 1. Two steps
        then alternate: decide at the current spread, and find the spread that discounts the resulting
        payments to the price. This is Newton's method, because a small change to an optimal exercise does not
        change the value.
        """
        owner, spread = self.dates.owner, spread.copy()
        priced = np.zeros(len(spread), dtype=bool) if dirty is None else ~np.isnan(dirty)
        open_rows = np.ones(len(spread), dtype=bool)
        for iteration in range(_MOST_ITERATIONS):
            self._at_spread = self._values * np.exp(spread[owner] * self._years / -1e4)[self._date]
            lattices, scales = np.flatnonzero(open_rows[self._holder]), np.ones((len(self._holder), 1))
            self._fill(self._probabilities, lattices, self._at_spread[:, None], scales)
            paid = self._paid(self._probabilities)[:, 0]
            rows = (open_rows & priced)[owner]
            if dirty is None or not rows.any():
                break
            step = 1e4 * flat_rate(owner[rows], paid[rows], self._years[rows], dirty) - spread
            open_rows = np.abs(step) > _SOLVED
            # With both a call and a put, full steps could go back and forth for ever.
            spread[open_rows] += step[open_rows] / (1 + iteration // 8)
            if not open_rows.any():
                break
        return self.dates.worth(paid)

    def exercise_probabilities(self) -> Floats:
        """After `expected`: the probability of each right's exercise, and then of each flow's payment."""
        return np.bincount(self._source, self._weight * self._probabilities[:, 0])

    def model(self, expected: Flows, size: Floats, spread: Floats) -> "ExerciseModel":
        """After `expected`: the scenario model of the positions, at these sizes and spreads."""
        dates = self.dates
        days = [dates.pay] if dates.start is None else [dates.pay, dates.start, dates.end]
        ahead, places = np.unique(np.maximum(np.array(days) - self.day, 0), return_inverse=True)
        worth = size[dates.owner] * np.exp(spread[dates.owner] * self._years / -1e4)
        return ExerciseModel(expected, ahead, self, places.reshape(len(days), -1), worth)

    def payments(self, shocks: ModelShocks, places: Ints, has_size: Mask) -> Floats:
        """The expected payments, date x scenario, solving only the positions that are marked in `has_size`.

        `places` locates the dates' pay, start and end days among the days of the shocks.
        """
        return self._paid(self._solve(shocks, places, has_size)[0])

    def exercised_now(self, shocks: ModelShocks, places: Ints) -> tuple[Mask, Floats]:
        """Whether a right that is due is exercised, position x scenario, and the payments' values by date.

        An American right that is open is next due tomorrow.
        """
        probabilities, growth = self._solve(shocks, places)
        due = np.flatnonzero(self._source < len(self.rights.owner))
        due = due[self.rights.decided[self._source[due]] <= self.day + 1]
        used = np.zeros(shocks.spread.shape)
        np.add.at(used, self.rights.owner[self._source[due]], self._weight[due, None] * probabilities[due])
        return used > 0.5, self._paid(probabilities) * growth

    def _solve(
        self, shocks: ModelShocks, places: Ints, has_size: Mask | None = None
    ) -> tuple[Floats, Floats]:
        """By scenario: the probability of each payment, and the growth of each date's present value."""
        logs = shocks.discount[places[0]] - shocks.spread[self.dates.owner] * (self._years[:, None] / 1e4)
        if len(places) > 1:
            logs += shocks.projection[places[1]] - shocks.projection[places[2]]
        growth = np.exp(logs, out=logs)
        values = growth.take(self._date, axis=0)
        values *= self._at_spread[:, None]
        scales = 1 + shocks.vol[self._holder] / self._reference[self._holder, None]
        probabilities = np.zeros(values.shape)
        scales = np.ascontiguousarray(np.maximum(scales, _LEAST_SCALE))
        lattices = (
            np.arange(len(self._holder)) if has_size is None else np.flatnonzero(has_size[self._holder])
        )
        self._fill(probabilities, lattices, values, scales)
        return probabilities, growth


@dataclass(frozen=True)
class ExerciseModel(PathModel):
    """The scenario model of callables, puttables and Bermudans.

    `worth` scales each payment from 1 of notional at no spread to the position's own size and spread.
    """

    lattices: Lattices
    places: Ints
    worth: Floats
    optimal: ClassVar[bool] = True

    def payments(self, shocks: ModelShocks) -> Floats:
        """Solve every lattice in every scenario, skipping positions whose size is 0."""
        has_size = np.bincount(self.lattices.dates.owner, self.worth != 0, len(shocks.spread)) > 0
        paid = self.lattices.payments(shocks, self.places, has_size)
        paid *= self.worth[:, None]
        return paid

    def exercised_now(self, shocks: ModelShocks) -> tuple[Mask, Floats]:
        """Position x scenario: whether a right that is due is exercised, and what the position is worth."""
        used, paid = self.lattices.exercised_now(shocks, self.places)
        values = np.zeros(used.shape)
        np.add.at(values, self.lattices.dates.owner, paid * self.worth[:, None])
        return used, values
