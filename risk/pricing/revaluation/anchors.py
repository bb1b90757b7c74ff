"""Runs a family of path models at a few anchor curves, and tabulates each position's value between them.

If its expected payments are held fixed, a position is a plain bond, whose value is linear in the discount
factors. So one run of the model gives the value at an anchor, and also its *gradient* to every pillar and to
the spread. All that is left to interpolate is how the payments change. That depends mostly on one number, the
position's *level* u, which is a weighted mean of the moves of forward rates and of its spread. The weights
are measured from how the gradients differ between anchors.

The anchors are a ladder of parallel shifts, called *rungs*. Write r for the rest of a scenario once a
parallel shift of u is taken out of it, including its move of volatility. Then the value of the change of
payments is

    f(u) + g(u)'r + r'H(u)r / 2,

where f and g are cubics between the rungs, and H comes from small moves away from one or a few rungs. For an
optimal exercise this is right to second order however u is defined, so positions can share a level. It is
right to a higher order along the ladder, where most of the convexity lies.

The rungs are fixed in bp and do not depend on a forecast. So one table serves every method, horizon and
group, and no figure depends on the scenarios that were valued before it.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakValueDictionary

import numpy as np

from risk.core.arrays import Floats, Mask
from risk.core.parallel import serial_blas
from risk.pricing.revaluation.ladder import Ladder, ladder
from risk.pricing.revaluation.model_runs import ModelFamily
from risk.pricing.revaluation.segments import Segments

_BUMP = 0.01  # bp, for derivatives
_STEP = 12.0  # bp, for second differences
_USUAL_LEVEL = 60.0  # bp: rungs further out count less in a position's weights
_MOST_GAMMA = 5.0  # times the largest gamma between rungs. More than that is a jump inside the bump
# Steps along three axes (twist, curvature and volatility), and the pairs of axes whose products are fitted.
_PROBES = np.array(
    [[1, 0, 0], [-1, 0, 0], [0, 0.5, 0], [0, -0.5, 0], [0, 0, 1], [0, 0, -1], [1, 0.5, 0], [1, 0, 1]]
)
_PAIRS = [0, 1, 2, 0, 0], [0, 1, 2, 1, 2]

AnchorRuns = list[tuple[float, Floats]]
"""For each run, a shift in bp and a further move of the inputs, the spread and the volatility."""


@dataclass(frozen=True, eq=False)
class Table:
    """Each position's change of value, as coefficients on *terms*: 1, the level, the inputs, spread and vol.

    `linear` is position x knot x term, and `quadratic` is position x curved rung x term x term. `cubic` is
    the coefficient of the cube of the volatility move. `level` has the weights that give the level from the
    inputs and the spread. `convexity` measures how much a position's value depends on getting its level
    right.
    """

    ladder: Ladder
    linear: Floats
    quadratic: Floats
    cubic: Floats
    level: Floats
    convexity: Floats


class Anchors:
    """The derivatives and the tables of a family. Each is worked out when it is first asked for.

    `at_spread` marks the positions that have a spread of their own. A *move* is a vector of the inputs, then
    the spread, then the volatility.
    """

    def __init__(self, family: ModelFamily, at_spread: Mask) -> None:
        self.family, self.segments = family, Segments(family)
        count = len(self.segments.parallel)
        self._tables: dict[int, Table] = {}
        self._no_move, self._vol_move = np.zeros(count + 2), np.eye(count + 2)[-1]
        # Each position's move for 1 bp up the ladder. Whether a bond that will float is called depends on its
        # spread and not on rates, so its spread moves up the ladder too.
        self._ladder_move = np.tile(np.append(self.segments.parallel, [0, 0]), (len(at_spread), 1))
        self._ladder_move[:, -2] = at_spread & family.floats

    @cached_property
    def _twin(self) -> "Anchors | None":
        """Existing anchors of the same models, if any. A hedged book can then reuse the book's tables."""
        first = _IN_USE.setdefault((self.family.outline, self._ladder_move[:, -2].tobytes()), self)
        return first if first is not self and first.family.fingerprint == self.family.fingerprint else None

    @cached_property
    def slopes(self) -> Floats:
        """Position x input: the derivatives of the value of the change of payments."""
        return np.zeros_like(self._ladder_move[:, :-2]) if self.family.optimal else self._responses[:, :, 0]

    @cached_property
    def vega(self) -> Floats:
        """By position, for 1 bp of volatility."""
        return self._twin.vega if self._twin else self._run([(0, _BUMP * self._vol_move)])[:, 0, 0] / _BUMP

    @cached_property
    def _responses(self) -> Floats:
        """Position x input x (value, DV01): the derivatives of what the change of payments adds to each."""
        if self._twin:
            return self._twin._responses
        steps, parallel = _BUMP * np.eye(len(self._no_move))[:-2], self.segments.parallel
        runs = [(0.0, step * size) for step, size in zip(steps, parallel, strict=True)]
        return self._run(runs, np.append(parallel, 0)[:, None]) / (_BUMP * parallel[:, None])

    def table(self, detail: int) -> Table:
        """The table on the ladder of that `detail`."""
        if self._twin:
            return self._twin.table(detail)
        if detail not in self._tables:
            with serial_blas():  # so that it is the same whoever first asks for it
                tabulate = self._exercise_table if self.family.optimal else self._prepayment_table
                self._tables[detail] = tabulate(ladder(detail))
        return self._tables[detail]

    def _run(self, runs: AnchorRuns, directions: Floats | None = None) -> Floats:
        """Position x run x (1 + direction). A model is much quicker with many runs in one call."""
        shifts, moves = np.array([shift for shift, _ in runs]), np.array([move for _, move in runs]).T
        inputs = np.outer(self.segments.parallel, shifts) + moves[:-2]
        return self.family.run(
            inputs, np.outer(self._ladder_move[:, -2], shifts) + moves[-2], moves[-1], directions
        )

    def _exercise_table(self, steps: Ladder) -> Table:
        """The table of callables and Bermudans.

        With an optimal exercise, the gradient at fixed payments is the true gradient. So bumping each input
        once gives a whole row of second derivatives.
        """
        count, curved = len(self._no_move), steps.rungs[steps.curved]
        basis = np.eye(count)[:-1]
        basis[:-1, :-2] = self.segments.inputs.T  # forward rates, whose bumps do not nearly cancel
        parts = (
            [(shift, self._no_move) for shift in steps.rungs],
            [(shift, _BUMP * self._vol_move) for shift in steps.rungs[steps.with_vega]],
            [(shift, _BUMP * move) for shift in curved for move in basis],
            [(shift, size * self._vol_move) for size in (_STEP, -_STEP) for shift in curved],
        )
        found = self._run([run for part in parts for run in part], np.eye(count - 1))
        on_ladder, at_vol, bumped, far = np.split(found, np.cumsum([len(part) for part in parts[:-1]]), 1)
        values, gradients = on_ladder[:, :, 0], on_ladder[:, :, 1:]
        by_vol = (at_vol - on_ladder[:, steps.with_vega]) / _BUMP

        linear = self._linear(steps, values, gradients, by_vol[:, :, 0])
        slopes = linear[:, len(steps.rungs) :]  # the gradients give some of these exactly, unlike a spline
        slopes[:, :, 0] = self._along_ladder(gradients)
        slopes[:, steps.with_vega, -1] = self._along_ladder(by_vol[:, :, 1:])

        second = np.zeros((len(found), len(curved), count, count))
        bumped = bumped[:, :, 1:].reshape(second[:, :, :-1, :-1].shape) - gradients[:, steps.curved, None]
        second[:, :, :-1, :-1] = np.linalg.inv(basis[:, :-1]) @ bumped / _BUMP
        second[:, :, -1, :-1] = 2 * by_vol[:, steps.with_vega.searchsorted(steps.curved), 1:]
        up, down = np.split(far[:, :, 0], 2, axis=1)
        second[:, :, -1, -1] = (up + down - 2 * values[:, steps.curved]) / _STEP**2
        cubic = ((up - down)[:, len(curved) // 2] / (2 * _STEP) - linear[:, steps.middle, -1]) / _STEP**2

        delta_changes = self._along_ladder(np.diff(gradients, axis=1))
        most_gamma = _MOST_GAMMA * np.abs(delta_changes / np.diff(steps.rungs)).max(axis=1, keepdims=True)
        gamma = np.abs(np.einsum("pcij,pi,pj->pc", second, self._ladder_move, self._ladder_move))
        second *= np.divide(most_gamma, gamma, out=np.ones_like(gamma), where=gamma > most_gamma)[
            :, :, None, None
        ]
        # Second derivatives are symmetric: a move does to DV01 what a shift does to the delta of that move.
        level = np.einsum(
            "pr,pri->pi", np.sign(delta_changes) * _gap_weights(steps), np.diff(gradients, axis=1)
        )
        convexity = np.abs(delta_changes) @ _gap_weights(steps)
        return Table(steps, linear, self._quadratic(second), cubic, self._normalised(level), convexity)

    def _prepayment_table(self, steps: Ladder) -> Table:
        """The table of pools, and of other models whose payments are not optimal.

        The gradient at fixed payments misses what a change of prepayment itself gains or loses. That is
        measured along three axes: a twist and a curvature of the forward rates in the position's level, and
        volatility.
        """
        steps = replace(steps, with_vega=np.union1d(steps.with_vega[1::2], steps.curved))  # runs cost more
        count, shifted, sides = len(self._no_move), steps.rungs != 0, steps.rungs[steps.with_vega]
        on_ladder = np.zeros((len(self._ladder_move), len(steps.rungs), count))
        on_ladder[:, shifted] = self._run(
            [(x, self._no_move) for x in steps.rungs[shifted]], np.eye(count - 1)
        )
        values, gradients = on_ladder[:, :, 0], on_ladder[:, :, 1:]
        convexity = np.abs(self._along_ladder(np.diff(gradients, axis=1))) @ _gap_weights(steps)
        gradients[:, :, :-1] += self.slopes[:, None]
        level = self._normalised(np.pad(self._responses[:, :, 1], ((0, 0), (0, 1))))

        axes, coordinates = np.tile(self._vol_move, (3, 1)), np.tile(self._vol_move, (len(level), 3, 1))
        axes[:2] = np.pad((self.segments.inputs @ self.segments.shapes).T, ((0, 0), (0, 2)))
        coordinates[:, :2] = np.pad(self.segments.shape_weights(level[:, :-1]), ((0, 0), (0, 0), (0, 2)))
        probes = [_STEP * _PROBES[: None if place in steps.curved else 2] for place in steps.with_vega]
        runs = [(shift, move) for shift, own in zip(sides, probes, strict=True) for move in own @ axes]
        found = self._run(
            [*runs, *((shift, _BUMP * self._vol_move) for shift in sides)], np.eye(count - 1)[:, -1:]
        )
        by_vol = (found[:, len(runs) :] - on_ladder[:, steps.with_vega][:, :, [0, -1]]) / _BUMP
        linear = self._linear(steps, values, gradients, by_vol[:, :, 0])
        linear[:, len(steps.rungs) + steps.middle, 0] = self._along_ladder(gradients)[:, steps.middle]

        missed = found[:, : len(runs), 0] - np.column_stack(
            [self._linear_estimate(steps, linear, level, *run) for run in runs]
        )
        missed_at = np.split(missed, np.cumsum([len(own) for own in probes[:-1]]), axis=1)
        fitted = np.stack([each @ _fit(own) for each, own in zip(missed_at, probes, strict=True)], axis=1)
        tilts = fitted[:, :, :2] * (sides != 0)[:, None]  # today's slopes are exact already
        linear[:, :, 2:] += steps.knots(steps.from_some(steps.with_vega) @ tilts) @ coordinates[:, :2]
        curved = steps.with_vega.searchsorted(steps.curved)
        on_axes = np.zeros((len(level), len(curved), 3, 3))
        on_axes[:, :, *_PAIRS] = 2 * fitted[:, curved, 2:-1]
        second = coordinates.transpose(0, 2, 1)[:, None] @ on_axes @ coordinates[:, None]
        second[:, :, -1, -2] = 2 * by_vol[:, curved, 1]
        return Table(steps, linear, self._quadratic(second), fitted[:, len(sides) // 2, -1], level, convexity)

    def _along_ladder(self, gradients: Floats) -> Floats:
        """Position x rung: derivatives to the inputs and the spread, taken along each position's ladder."""
        return np.einsum("pri,pi->pr", gradients, self._ladder_move[:, :-1])

    def _normalised(self, level: Floats) -> Floats:
        """Scale weights so that 1 bp up the ladder is a level of 1. If no payment changes, any will do."""
        total, parallel = self._along_ladder(level[:, None]), self.segments.parallel
        measured = np.abs(total) > 1e-3 * np.abs(level[:, :-1]) @ -parallel[:, None]
        return np.where(
            measured, level / np.where(measured, total, 1), np.append(1 / parallel / len(parallel), 0)
        )

    def _linear(self, steps: Ladder, values: Floats, gradients: Floats, vegas: Floats) -> Floats:
        """The knots of f(u) + g(u)'r. Gradients multiply the whole move, so the level's term removes u."""
        vega = vegas @ steps.from_some(steps.with_vega).T
        return steps.knots(np.dstack([values, -self._along_ladder(gradients), gradients, vega]))

    def _quadratic(self, second: Floats) -> Floats:
        """The coefficients of r'Hr / 2, from H by position x curved rung x move x move.

        H need not be symmetric: a cross term may stand on one side, doubled.
        """
        rest = np.zeros((len(second), 1, len(self._no_move), len(self._no_move) + 2))
        rest[:, 0, :, 1], rest[:, 0, :, 2:] = -self._ladder_move, np.eye(len(self._no_move))
        return rest.transpose(0, 1, 3, 2) @ (second / 2) @ rest

    def _linear_estimate(
        self, steps: Ladder, linear: Floats, level: Floats, shift: float, move: Floats
    ) -> Floats:
        """By position: the value that the linear part of a table gives for one run."""
        moves = shift * self._ladder_move + move
        at = (level * moves[:, :-1]).sum(axis=1)
        terms = np.column_stack([np.ones(len(at)), at, moves])
        return np.einsum("kp,pk->p", steps.weights(at), (linear @ terms[:, :, None])[:, :, 0])


_IN_USE: WeakValueDictionary[Hashable, Anchors] = WeakValueDictionary()


def _gap_weights(steps: Ladder) -> Floats:
    """The weight of each gap between two rungs, which falls with its distance from today's curve."""
    return np.exp(-np.abs(steps.rungs[1:] + steps.rungs[:-1]) / 2 / _USUAL_LEVEL)


def _fit(probes: Floats) -> Floats:
    """Probe x coefficient: the least-squares fit of twist, curvature, the `_PAIRS` and volatility cubed."""
    products = probes[:, _PAIRS[0]] * probes[:, _PAIRS[1]]
    return np.linalg.pinv(np.column_stack([probes[:, :2], products, probes[:, 2] ** 3])).T
