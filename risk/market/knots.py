"""The days between which a curve's log discount factors are straight lines, and their values there.

The knots are the curve's liquid pillars, and then a *tail* that its extrapolation adds. Past the last knot
the last line goes on. So a flat forward rate needs no tail, and a flat zero rate needs one knot, on the line
from today through the last pillar. Smith-Wilson has a knot at each whole year.
"""

from functools import cached_property

import numpy as np

from risk.config.extrapolation import FLAT_ZERO, Extrapolation
from risk.core.arrays import Floats, Ints
from risk.core.errors import InputError
from risk.core.limits import MATURITY
from risk.dates.days import add_months
from risk.market.smith_wilson import LEAST_SHARE, SmithWilson

_BUMP = 1e-6  # of a log discount factor


class Knots:
    """The knots of a curve on `day`, whose pillars have nominal lengths in `years`.

    `days` counts from `day`, and the first `liquid` of them are pillars.
    """

    def __init__(
        self, choice: Extrapolation | None, day: int, years: Floats, pillar_days: Ints, pillar_logs: Floats
    ) -> None:
        self.liquid, self.days, self._pillar_logs = len(years), pillar_days, pillar_logs
        self._wilson: SmithWilson | None = None
        if choice == FLAT_ZERO:
            self.days = np.append(pillar_days, 2 * pillar_days[-1])
        elif choice and choice.is_smith_wilson:
            self._add_smith_wilson_tail(choice, day, years)
        self.has_tail = len(self.days) > self.liquid

    def _add_smith_wilson_tail(self, choice: Extrapolation, day: int, years: Floats) -> None:
        llp = choice.llp or years[-1]
        self.liquid = int(np.searchsorted(years, llp + 1e-9))
        # Bills barely move the tail, and their close dates would make its equations nearly singular.
        self._fitted = slice(int(np.searchsorted(years, 1 - 1e-9)), self.liquid)
        if not len(fitted := self.days[self._fitted] / 365):
            raise InputError(f"Smith-Wilson needs a tenor from 1 year up to {llp:g}, its last liquid point.")
        convergence = choice.convergence or max(llp + 40, 60)
        if convergence < llp + 1:
            raise InputError(f"convergence is {convergence:g} years. Give a maturity after {llp:g} years.")
        self._wilson = SmithWilson(choice, fitted, convergence)
        whole = np.arange(1, MATURITY.most + 2)
        later = add_months(np.full(len(whole), day), 12 * whole) - day
        later = later[later > self.days[self.liquid - 1]]
        self.days = np.append(self.days[: self.liquid], later)
        if self._wilson.shares(self._pillar_logs[self._fitted, None], later[-1:] / 365) < LEAST_SHARE:
            raise InputError(
                "the last liquid forward rate is so far above the UFR that Smith-Wilson's discount factors "
                "turn negative. Raise alpha, or leave it out."
            )

    @cached_property
    def logs(self) -> Floats:
        """The log discount factor at each knot."""
        if not self.has_tail:
            return self._pillar_logs
        return np.append(self._pillar_logs[: self.liquid], self._tail(self._pillar_logs[:, None]))

    @property
    def alpha(self) -> float | None:
        """Smith-Wilson's speed of convergence, as stated or found."""
        return (
            float(self._wilson.solve(self._pillar_logs[self._fitted, None])[0][0]) if self._wilson else None
        )

    def tail_changes(self, changes: Floats) -> Floats:
        """Tail knot x scenario, from changes of the pillars' log discount factors, pillar x scenario."""
        tail = self._tail(self._pillar_logs[:, None] + changes) - self.logs[self.liquid :, None]
        tail[:, ~changes[: self.liquid].any(axis=0)] = 0
        return tail

    def changes(self, changes: Floats) -> Floats:
        """Knot x scenario: `tail_changes`, under the changes of the liquid pillars."""
        return np.vstack([changes[: self.liquid], self.tail_changes(changes)]) if self.has_tail else changes

    @cached_property
    def jacobian(self) -> Floats:
        """Knot x pillar: the derivatives of the log discount factors."""
        unit = np.eye(len(self._pillar_logs))
        if not self._wilson:
            return np.vstack([unit, self._tail(unit)]) if self.has_tail else unit
        up, down = np.hsplit(self.tail_changes(_BUMP * np.hstack([unit, -unit])), 2)
        return np.vstack([unit[: self.liquid], (up - down) / (2 * _BUMP)])

    def _tail(self, logs: Floats) -> Floats:
        if self._wilson:
            return self._wilson.tail(logs[self._fitted], self.days[self.liquid :] / 365)
        return 2 * logs[-1:]
