"""One day's yield curve: its quotes, and the discount factors that they imply."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.core.errors import InputError
from risk.dates.days import to_date
from risk.dates.swaps import swap_convention
from risk.market.bootstrap import SOLVED, Bootstrap
from risk.market.pillars import ParEquations, bond_equations, swap_equations, tenor_dates
from risk.market.tenors import tenor_years


@dataclass(frozen=True, eq=False)
class Curve:
    """Quotes in percent at `tenors` on one `day` (a day number). Other fields are as in `CurveHistory`.

    Discount factors are log-linear between pillars, with a flat forward rate beyond the last.
    """

    name: str
    day: int
    tenors: tuple[str, ...]
    quotes: Floats
    quote: str
    kind: str
    coupons_per_year: int
    currency: str

    @cached_property
    def years(self) -> Floats:
        """The nominal length of each tenor."""
        return np.array(tenor_years(self.tenors))

    @cached_property
    def pillar_days(self) -> Ints:
        """Days from the curve's date to each pillar."""
        days = (
            tenor_dates(self.day, self.tenors) - self.day
            if self.quote == "zero"
            else self.equations.pillar_days
        )
        if (clash := np.flatnonzero(np.diff(days, prepend=0) <= 0)).size:
            raise InputError(
                f"Curve {self.name} on {to_date(self.day)}: {self.tenors[clash[0]]} does not end after the "
                "tenor before it. Keep only one of the two."
            )
        return days

    @cached_property
    def equations(self) -> ParEquations:
        """The instruments behind par or swap quotes."""
        if self.quote == "swap":
            return swap_equations(self.day, self.tenors, swap_convention(self.currency))
        return bond_equations(self.day, self.tenors, self.coupons_per_year)

    @cached_property
    def _bootstrap(self) -> Bootstrap:
        return Bootstrap(self.equations)

    @cached_property
    def pillar_logs(self) -> Floats:
        """The log discount factor at each pillar."""
        rates = self.quotes / 100
        as_zero = -rates * self.pillar_days / 365
        if self.quote == "zero":
            return as_zero
        logs, failed = self._bootstrap.solve(rates[:, None], as_zero[:, None])
        if failed[0] != SOLVED:
            raise InputError(
                f"Curve {self.name} on {to_date(self.day)}: "
                f"no discount factor fits the {self.tenors[failed[0]]} "
                f"par rate of {self.quotes[failed[0]]:g}% beside the shorter ones. Check that quote, or pass "
                'quote="zero" if these are zero rates.'
            )
        return logs[:, 0]

    @cached_property
    def jacobian(self) -> Floats:
        """The change of each pillar's log discount factor (rows) per bp of each quote (columns)."""
        if self.quote == "zero":
            return np.diag(-self.pillar_days / 365e4)
        return self._bootstrap.jacobian(self.quotes / 100, self.pillar_logs) / 1e4

    def log_changes(self, shocks: Floats) -> tuple[Floats, Ints]:
        """Changes of the pillars' log discount factors under shocks in bp, both tenor x scenario.

        Also returns, by scenario, the first pillar that has no solution, or `SOLVED`.
        """
        if self.quote == "zero":
            return np.diag(self.jacobian)[:, None] * shocks, np.full(shocks.shape[1], SOLVED)
        base = self.pillar_logs[:, None]
        logs, failed = self._bootstrap.solve(
            self.quotes[:, None] / 100 + shocks / 1e4, base + self.jacobian @ shocks
        )
        logs -= base
        logs[:, ~shocks.any(axis=0)] = 0
        return logs, failed

    def log_discount(self, ahead: Ints | Floats) -> Floats:
        """Log discount factors for days counted from the curve's date. Past days are not discounted."""
        days, logs = np.concatenate([[0], self.pillar_days]), np.concatenate([[0], self.pillar_logs])
        far = 1e5
        beyond = logs[-1] + (logs[-1] - logs[-2]) / (days[-1] - days[-2]) * far
        return np.interp(ahead, np.append(days, days[-1] + far), np.append(logs, beyond))

    def discount(self, days: Ints) -> Floats:
        """Discount factors for day numbers."""
        ahead = np.maximum(days - self.day, 0)
        span = ahead.max(initial=0) + 1
        if len(ahead) > span:
            return np.exp(self.log_discount(np.arange(span)))[ahead]
        return np.exp(self.log_discount(ahead))

    def zero_rates(self, years: Floats) -> Floats:
        """Continuous ACT/365F zero rates in percent, at times in years."""
        times = np.maximum(years, 1e-6)
        return -100 * self.log_discount(times * 365) / times

    def moved(self, shocks: Floats) -> "Curve":
        """The curve with each quote moved by its shock in bp."""
        return replace(self, quotes=self.quotes + shocks / 100)

    def keeping(self, tenors: tuple[str, ...]) -> "Curve":
        """The curve on those of its tenors that are among `tenors`."""
        keep = [i for i, tenor in enumerate(self.tenors) if tenor in tenors]
        if not keep:
            raise InputError(f"Curve {self.name} has no tenor quoted on both dates. Choose other dates.")
        return replace(self, tenors=tuple(self.tenors[i] for i in keep), quotes=self.quotes[keep])
