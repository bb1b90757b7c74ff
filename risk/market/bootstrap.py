"""Solves par curves for their log discount factors, pillar by pillar and for many scenarios at once."""

from itertools import pairwise

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.core.series import FACTORIALS, terms_needed
from risk.market.pillars import ParEquations, interpolation, locate

SOLVED = -1
_MOST_STEPS = 40
_HIGHEST_ORDER = 16
_LARGEST_STEP = 30.0  # in the log discount factor across one segment


class _Segment:
    """The terms that depend on one pillar and no later one.

    With x the step of the log discount factor over the segment, a term is the previous pillar's
    discount factor times exp(along * x). The first few, swap periods that begin on an earlier segment,
    are also times exp(earlier @ log discount factors). `own` is this pillar's fixed and coupon amount
    for each term, and `later` holds those of all later pillars.
    """

    def __init__(self, along: Floats, earlier: Floats, own: Floats, later: Floats) -> None:
        self.along, self.earlier, self.own = along, earlier, own
        self._amounts = np.concatenate([own, own * along, own * along**2, later])
        self._by_order = {0: self._amounts}

    def solve(self, rate: Floats, known: Floats, logs: Floats, step: Floats) -> tuple[Floats, Floats, Floats]:
        """The step that makes known + sum(amount * term) zero, or NaN, with features and later amounts."""
        if len(self.along) == 1 and not len(self.earlier):
            term = known / (-self.own[0, 0] - rate * self.own[1, 0])
            return np.log(term) / self.along[0], term[None], self._amounts[6:]
        crossing = self.earlier @ logs if len(self.earlier) else None
        for _ in range(_MOST_STEPS):
            features, amounts = self._features(step, crossing)
            moments = amounts[:6] @ features
            moments[1::2] *= rate
            value, slope, bend = moments[0::2] + moments[1::2]
            value += known
            value /= slope
            size = np.abs(value).max()
            if size < 1e-15:
                return step, features, amounts[6:]
            halley = 1 - 0.5 * value * bend / slope
            step = step - (value / halley if size < 0.5 else np.clip(value / np.clip(halley, 0.5, 2), -2, 2))
            if size < 2e-5:  # Halley's method cubes the error, so what is left is lost in rounding
                break
        else:
            step[~(np.abs(value) < 2e-5)] = np.nan
        features, amounts = self._features(step, crossing)
        return step, features, amounts[6:]

    def _features(self, step: Floats, crossing: Floats | None) -> tuple[Floats, Floats]:
        """Rows, and amounts that turn them into sums of terms: powers of the step if they are cheaper."""
        order, direct = 0, len(self.along)
        if len(step) > 64 and direct > len(self.earlier) + 1:
            needed = int(terms_needed(max(step.max(), -step.min())))
            if needed <= _HIGHEST_ORDER:
                order, direct = max(needed, 2), len(self.earlier)
        features = np.empty((direct + order, len(step)))
        if direct:
            np.multiply(self.along[:direct, None], step, out=features[:direct])
            if crossing is not None:
                features[: len(crossing)] += crossing
            np.exp(features[:direct], out=features[:direct])
        if order:
            features[direct], features[direct + 1] = 1, step
            for row in range(direct + 2, direct + order):
                np.multiply(features[row - 1], step, out=features[row])
        if order not in self._by_order:
            series = self.along[direct:, None] ** np.arange(order) / FACTORIALS[:order]
            self._by_order[order] = np.hstack([self._amounts[:, :direct], self._amounts[:, direct:] @ series])
        return features, self._by_order[order]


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
        earlier[rows, np.maximum(level - 1, 0)] -= (1 - along) * (level > 0)
        crossing = np.abs(earlier).max(axis=1) > 1e-13
        order = np.lexsort((~crossing, level))
        edges = np.searchsorted(level[order], np.arange(count + 1)).tolist()
        crossings = np.bincount(level[crossing & (level >= 0)], minlength=count).tolist()
        amounts, along, earlier = self._amounts.reshape(2 * count, -1)[:, order], along[order], earlier[order]
        self._segments = [
            _Segment(
                along[first:last],
                earlier[first : first + crossings[k], :k],
                amounts[2 * k : 2 * k + 2, first:last],
                amounts[2 * k + 2 :, first:last],
            )
            for k, (first, last) in enumerate(pairwise(edges))
        ]

    def solve(self, rates: Floats, guess: Floats) -> tuple[Floats, Ints]:
        """Log discount factors for decimal `rates`, starting from `guess`. All are pillar x scenario.

        Also returns, by scenario, the first pillar that has no solution, or `SOLVED`.
        """
        scenarios = rates.shape[1]
        if scenarios == 1 and (found := self._at_once(rates[:, 0], guess[:, 0])) is not None:
            return found[:, None], np.array([SOLVED])  # a quarter of the array calls
        logs = np.empty_like(rates)
        failed = np.full(scenarios, SOLVED)
        sums = np.repeat(self._today.reshape(-1, 1), scenarios, axis=1)
        steps = np.diff(guess, axis=0, prepend=0)
        previous = np.zeros(scenarios)
        with np.errstate(all="ignore"):
            for k, segment in enumerate(self._segments):
                scale = np.exp(previous)
                known = (sums[2 * k] + rates[k] * sums[2 * k + 1]) / scale
                step, features, later = segment.solve(rates[k], known, logs[:k], steps[k])
                if not np.abs(step).max() < _LARGEST_STEP:
                    bad = ~(np.abs(step) < _LARGEST_STEP)
                    failed[bad & (failed == SOLVED)] = k
                    step[bad], features[:, bad] = 0, 0
                previous = np.add(previous, step, out=logs[k])
                if later.any():
                    features *= scale
                    sums[2 * k + 2 :] += later @ features if len(features) > 1 else later * features
        return logs, failed

    def jacobian(self, rates: Floats, logs: Floats) -> Floats:
        """The derivative of each pillar's log discount factor to each decimal rate, at a solution."""
        _, to_logs, to_rates = self._linearised(rates, logs)
        return -np.linalg.solve(to_logs, np.diag(to_rates))

    def _linearised(self, rates: Floats, logs: Floats) -> tuple[Floats, Floats, Floats]:
        """Each equation's value, its derivatives to the log discount factors, and that to its own rate."""
        valued = self._amounts * np.exp(self._weights @ logs)
        terms = valued[:, 0] + rates[:, None] * valued[:, 1]
        return terms.sum(axis=1), terms @ self._weights, valued[:, 1].sum(axis=1)

    def _at_once(self, rates: Floats, logs: Floats) -> Floats | None:
        """One curve by Newton's method on all its pillars together, or None if that does not settle."""
        for _ in range(8):
            value, to_logs, _ = self._linearised(rates, logs)
            if not (np.diag(to_logs) > 1e-6).all():
                return None
            logs = logs - (step := np.linalg.solve(to_logs, value))
            if not (size := np.abs(step).max()) < 1:
                return None
            if size < 1e-8:
                return logs
        return None
