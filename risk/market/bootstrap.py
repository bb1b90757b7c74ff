"""Solves par curves for their log discount factors, pillar by pillar and for many scenarios at once.

The problem. Each quote is the rate at which a bond or a swap is worth par, so it gives one equation (see
`ParEquations`). The unknowns are L_1 ... L_n, the log discount factors at the pillars, which are the days on
which those instruments end. Between pillars the log discount factor is a straight line, from 0 today. So the
log of any product or ratio of discount factors is a weighted sum of the L, and equation k reads

    sum over terms of (fixed + rate_k * coupon) * exp(weights @ L) = 0.

The weights depend only on dates. They are worked out once, and serve every scenario.

The order. Instrument k has no date past pillar k, so its equation holds no later L. Once L_1 ... L_(k-1) are
known it has one unknown, the step x = L_k - L_(k-1). Terms that end by pillar k-1 add up to a number,
`known`. A payment a fraction `along` of the way through the segment is worth D_(k-1) * exp(along * x).
Dividing by D_(k-1) leaves

    known + sum of amount * exp(along * x) = 0,

which is solved for a whole row of scenarios at once. The segment's terms are then valued and added to the
`known` of every later pillar, so that no payment is valued twice.

Two curves. A swap against a term index is discounted on the overnight curve, which is solved first. That
curve's log discount factors enter each term as further columns of L, which are known from the start. Fixed
coupons then belong to `known` at once, and only the floating ones, F(start) / F(end), hold the unknown.
"""

from functools import cached_property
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
    discount factor times exp(along * x). The first few, swap periods that begin on an earlier segment or are
    discounted on another curve, are also times exp(earlier @ log discount factors). `own` is this pillar's
    fixed and coupon amount for each term, and `later` holds those of all later pillars.
    """

    def __init__(self, along: Floats, earlier: Floats, own: Floats, later: Floats) -> None:
        self.along, self.earlier, self.own = along, earlier, own
        # Each derivative to x multiplies a term by `along`, so one product gives the value and two
        # derivatives.
        self._amounts = np.concatenate([own, own * along, own * along**2, later])
        self._by_order = {0: self._amounts}

    def solve(self, rate: Floats, known: Floats, logs: Floats, step: Floats) -> tuple[Floats, Floats, Floats]:
        """Solve known + sum(amount * term) = 0 for the step, starting from `step`, by Halley's method.

        Return the step, which is NaN where there is no solution, and two arrays whose product is the value of
        this segment's terms in each later pillar's equation: the `_features`, and the amounts on them.
        """
        if len(self.along) == 1 and not len(self.earlier):  # one payment, so a logarithm solves it
            term = known / (-self.own[0, 0] - rate * self.own[1, 0])
            return np.log(term) / self.along[0], term[None], self._amounts[6:]
        crossing = self.earlier @ logs if len(self.earlier) else None
        for _ in range(_MOST_STEPS):
            features, amounts = self._features(step, crossing)
            moments = amounts[:6] @ features
            moments[1::2] *= rate
            value, slope, second_derivative = moments[0::2] + moments[1::2]
            value += known
            value /= slope
            size = np.abs(value).max()
            if size < 1e-15:
                return step, features, amounts[6:]
            # `value` is now Newton's step. Halley's divides it by this; far from the root both are limited.
            halley = 1 - 0.5 * value * second_derivative / slope
            step = step - (value / halley if size < 0.5 else np.clip(value / np.clip(halley, 0.5, 2), -2, 2))
            if size < 2e-5:  # Halley's method cubes the error, so what is left is lost in rounding
                break
        else:
            step[~(np.abs(value) < 2e-5)] = np.nan
        features, amounts = self._features(step, crossing)
        return step, features, amounts[6:]

    def _features(self, step: Floats, crossing: Floats | None) -> tuple[Floats, Floats]:
        """Return `features` and `amounts`, such that amounts @ features gives the sums of amount * term.

        The features are the terms themselves or, where that is cheaper, powers of the step. exp(along * x) is
        the sum of along**j / j! * x**j. So a sum over many payments is a polynomial in x whose coefficients
        are the same in every scenario, and a few powers replace an exponential for each payment.
        """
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
    """Turns par rates into log discount factors at the pillars.

    Parameters
    ----------
    equations : ParEquations
        The instruments behind the quotes.
    discount_pillars : array of int, optional
        The pillar days of another curve that discounts them. By default the curve discounts itself.
    """

    def __init__(self, equations: ParEquations, discount_pillars: Ints | None = None) -> None:
        pillars, count = equations.pillar_days, len(equations.pillar_days)
        # Instruments share most of their dates, so each distinct term is kept once, with every pillar's
        # amount.
        dates = np.array([equations.pay, equations.end, equations.t])
        distinct = np.ravel_multi_index(tuple(dates), dates.max(axis=1) + 1)
        _, first, term = np.unique(distinct, return_index=True, return_inverse=True)
        pay, end, t = equations.pay[first], equations.end[first], equations.t[first]
        self._amounts = np.zeros((count, 2, len(t)))
        np.add.at(self._amounts[:, 0], (equations.pillar, term), equations.fixed)
        np.add.at(self._amounts[:, 1], (equations.pillar, term), equations.coupon)

        # A term's log is `_discounting` @ the other curve's L + `_weights` @ this one's. `reach` is its last
        # day on this curve, or 0 if it has none.
        self._weights = interpolation(pillars, t)
        if discount_pillars is None:
            self._discounting = np.zeros((len(t), 0))
            if (pay != end).any():
                self._weights += interpolation(pillars, pay) - interpolation(pillars, end)
            reach = np.where(pay != end, pay, t)
        else:
            self._discounting = interpolation(discount_pillars, pay)
            self._weights -= interpolation(pillars, end)
            reach = np.where(t != end, end, 0)
        self._segment_of = np.where(reach == 0, -1, locate(pillars, reach)[0])  # -1 if it has no unknown

    @cached_property
    def _segments(self) -> list[_Segment]:
        level, count = self._segment_of, len(self._amounts)
        # With L_k = L_(k-1) + x, a term's log is L_(k-1) + along * x + `earlier` @ L. For a plain payment
        # `earlier` is all zero.
        rows = np.arange(len(level))
        along = self._weights[rows, level]
        earlier = self._weights.copy()
        earlier[rows, level] = 0
        earlier[rows, np.maximum(level - 1, 0)] -= np.where(level > 0, 1 - along, 0)
        earlier = np.hstack([self._discounting, earlier])
        crossing = np.abs(earlier).max(axis=1) > 1e-13
        order = np.lexsort((~crossing, level))
        edges = np.searchsorted(level[order], np.arange(count + 1)).tolist()
        crossings = np.bincount(level[crossing & (level >= 0)], minlength=count).tolist()
        amounts, along, earlier = self._amounts.reshape(2 * count, -1)[:, order], along[order], earlier[order]
        return [
            _Segment(
                along[first:last],
                earlier[first : first + crossings[k], : self._discounting.shape[1] + k],
                amounts[2 * k : 2 * k + 2, first:last],
                amounts[2 * k + 2 :, first:last],
            )
            for k, (first, last) in enumerate(pairwise(edges))
        ]

    def solve(self, rates: Floats, guess: Floats, discount_logs: Floats | None = None) -> tuple[Floats, Ints]:
        """Solve every scenario.

        Parameters
        ----------
        rates, guess : array, pillar x scenario
            Par rates as decimals, and log discount factors to start from.
        discount_logs : array, pillar x scenario, optional
            The log discount factors of the curve that discounts, if it is another.

        Returns
        -------
        logs : array, pillar x scenario
            The log discount factors.
        failed : array by scenario
            The first pillar that has no solution, or `SOLVED`.
        """
        scenarios = rates.shape[1]
        given = np.zeros((0, scenarios)) if discount_logs is None else discount_logs
        if scenarios == 1 and (found := self._solve_one(rates[:, 0], guess[:, 0], given[:, 0])) is not None:
            return found[:, None], np.array([SOLVED])  # for one curve this takes a quarter of the array calls
        logs = np.empty((len(given) + len(rates), scenarios))
        logs[: len(given)] = given
        failed = np.full(scenarios, SOLVED)
        # Rows 2k and 2k + 1 gather the value of pillar k's known fixed amounts, and of its coupons at a rate
        # of 1.
        settled = self._segment_of < 0
        amounts = self._amounts[:, :, settled].reshape(2 * len(rates), -1)
        if discount_logs is None:
            sums = np.repeat(amounts.sum(axis=1, keepdims=True), scenarios, axis=1)
        else:
            sums = amounts @ np.exp(self._discounting[settled] @ given)
        steps = np.diff(guess, axis=0, prepend=0)
        previous = np.zeros(scenarios)
        with np.errstate(all="ignore"):
            for k, segment in enumerate(self._segments):
                scale, row = np.exp(previous), len(given) + k
                known = (sums[2 * k] + rates[k] * sums[2 * k + 1]) / scale
                step, features, later = segment.solve(rates[k], known, logs[:row], steps[k])
                if not np.abs(step).max() < _LARGEST_STEP:
                    bad = ~(np.abs(step) < _LARGEST_STEP)
                    failed[bad & (failed == SOLVED)] = k
                    step[bad], features[:, bad] = 0, 0
                previous = np.add(previous, step, out=logs[row])
                if later.any():
                    features *= scale
                    sums[2 * k + 2 :] += later @ features if len(features) > 1 else later * features
        return logs[len(given) :], failed

    def jacobians(self, rates: Floats, logs: Floats, discount_logs: Floats) -> tuple[Floats, Floats]:
        """The derivatives of a solution's log discount factors (rows).

        The equations G stay zero when an input p moves, so dG/dL @ dL/dp + dG/dp = 0.

        Parameters
        ----------
        rates, logs, discount_logs : array
            One solved curve, as in `solve`. The last is empty if the curve discounts itself.

        Returns
        -------
        to_rates, to_discount_logs : array
            To each decimal rate, and to each log discount factor of the curve that discounts.
        """
        terms, annuities = self._term_values(rates, logs, discount_logs)
        to_inputs = np.hstack([np.diag(annuities), terms @ self._discounting])
        both = -np.linalg.solve(terms @ self._weights, to_inputs)
        return both[:, : len(rates)], both[:, len(rates) :]

    def _term_values(self, rates: Floats, logs: Floats, discount_logs: Floats) -> tuple[Floats, Floats]:
        """The value of each term in each equation, and each equation's derivative to its own rate."""
        valued = self._amounts * np.exp(self._weights @ logs + self._discounting @ discount_logs)
        return valued[:, 0] + rates[:, None] * valued[:, 1], valued[:, 1].sum(axis=1)

    def _solve_one(self, rates: Floats, logs: Floats, discount_logs: Floats) -> Floats | None:
        """Solve one curve by Newton's method on all its pillars together. None if that does not converge."""
        for _ in range(8):
            terms, _ = self._term_values(rates, logs, discount_logs)
            to_logs = terms @ self._weights
            if not (np.diag(to_logs) > 1e-6).all():
                return None
            step = np.linalg.solve(to_logs, terms.sum(axis=1))
            logs, size = logs - step, np.abs(step).max()
            if size < 1e-8:
                return logs
            if not size < 1:
                return None
        return None
