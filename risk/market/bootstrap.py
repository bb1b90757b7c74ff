"""Solves par curves for their log discount factors, pillar by pillar and for many scenarios at once."""

from dataclasses import dataclass

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.core.series import exp_outer
from risk.market.pillars import ParEquations, interpolation, locate

SOLVED = -1
_MOST_STEPS = 40
_LARGEST_STEP = 30.0  # in the log discount factor across one segment


@dataclass(frozen=True)
class _Segment:
    """The terms that depend on this pillar and no later one.

    With x the step of the log discount factor over the segment, a term is the previous pillar's
    discount factor times exp(along * x), and for a few swap periods (`crossing`) also
    exp(earlier @ log discount factors).
    """

    along: Floats
    crossing: Ints
    earlier: Floats
    own: Floats  # this pillar's fixed and coupon amounts, times 1, along and along squared
    later: Floats  # (later pillar, fixed or coupon) x term


class Bootstrap:
    """Turns par rates into log discount factors at the pillars."""

    def __init__(self, equations: ParEquations) -> None:
        pillars, count = equations.pillar_days, len(equations.pillar_days)
        key = (equations.pay << 40) + (equations.end << 20) + equations.t
        _, first, term = np.unique(key, return_index=True, return_inverse=True)
        t, end, pay = equations.t[first], equations.end[first], equations.pay[first]
        self._weights = interpolation(pillars, t)
        if (pay != end).any():
            self._weights += interpolation(pillars, pay) - interpolation(pillars, end)
        self._amounts = np.zeros((count, 2, len(t)))
        np.add.at(self._amounts[:, 0], (equations.pillar, term), equations.fixed)
        np.add.at(self._amounts[:, 1], (equations.pillar, term), equations.coupon)

        reach = np.where(pay != end, pay, t)
        level = np.where(reach == 0, -1, locate(pillars, reach)[0])
        self._today = self._amounts[:, :, level < 0].sum(axis=2)
        rows = np.arange(len(t))
        along = self._weights[rows, level]
        earlier = self._weights.copy()
        earlier[rows, level] = 0
        earlier[rows, level - 1] -= (1 - along) * (level > 0)
        crossing = np.abs(earlier).max(axis=1) > 1e-13
        own = self._amounts[level, :, rows].T
        own = np.concatenate([own, own * along, own * along**2])
        self._segments = []
        for k in range(count):
            terms = np.flatnonzero(level == k)
            cross = np.flatnonzero(crossing[terms])
            later = self._amounts[k + 1 :, :, terms].reshape(-1, len(terms))
            self._segments.append(
                _Segment(along[terms], cross, earlier[terms[cross], :k], own[:, terms], later)
            )

    def solve(self, rates: Floats, guess: Floats) -> tuple[Floats, Ints]:
        """Log discount factors for decimal `rates`, starting from `guess`. All are pillar x scenario.

        Also returns, by scenario, the first pillar that has no solution, or `SOLVED`.
        """
        count, scenarios = rates.shape
        logs = np.empty_like(rates)
        failed = np.full(scenarios, SOLVED)
        sums = np.repeat(self._today.reshape(-1, 1), scenarios, axis=1)
        steps = np.diff(guess, axis=0, prepend=0)
        previous = np.zeros(scenarios)
        with np.errstate(all="ignore"):
            for k, segment in enumerate(self._segments):
                scale = np.exp(previous)
                known = (sums[2 * k] + rates[k] * sums[2 * k + 1]) / scale
                cross = np.exp(segment.earlier @ logs[:k]) if len(segment.crossing) else None
                step, terms = _solve_segment(segment, rates[k], known, cross, steps[k])
                if not np.abs(step).max() < _LARGEST_STEP:
                    bad = ~(np.abs(step) < _LARGEST_STEP)
                    failed[bad & (failed == SOLVED)] = k
                    step[bad], terms[:, bad] = 0, 1
                previous = np.add(previous, step, out=logs[k])
                if k + 1 < count and segment.later.any():
                    terms *= scale
                    sums[2 * k + 2 :] += segment.later @ terms
        return logs, failed

    def jacobian(self, rates: Floats, logs: Floats) -> Floats:
        """The derivative of each pillar's log discount factor to each decimal rate, at a solution."""
        valued = self._amounts * np.exp(self._weights @ logs)
        to_logs = (valued[:, 0] + rates[:, None] * valued[:, 1]) @ self._weights
        return -np.linalg.solve(to_logs, np.diag(valued[:, 1].sum(axis=1)))


def _solve_segment(
    segment: _Segment, rate: Floats, known: Floats, cross: Floats | None, step: Floats
) -> tuple[Floats, Floats]:
    """The step that makes known + sum(amount * term) zero, NaN where there is none, and the terms there."""
    if len(segment.along) == 1 and cross is None:
        term = -known / (segment.own[0, 0] + rate * segment.own[1, 0])
        return np.log(term) / segment.along[0], term[None]
    for _ in range(_MOST_STEPS):
        terms = exp_outer(segment.along, step)
        if cross is not None:
            terms[segment.crossing] *= cross
        moments = segment.own @ terms
        value, slope, bend = moments[0::2] + rate * moments[1::2]
        move = -(value + known) / slope
        size = np.abs(move).max()
        if size < 1e-8:  # what one more Newton step leaves is lost in rounding
            terms *= 1 + segment.along[:, None] * move
            return step + move, terms
        halley = 1 + 0.5 * move * bend / slope
        step = step + (move / halley if size < 0.5 else np.clip(move / np.clip(halley, 0.5, 2), -2, 2))
    return np.where(np.abs(move) < 1e-8, step, np.nan), terms
