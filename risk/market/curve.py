"""One day's yield curve: its quotes, and the discount factors that they imply."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property

import numpy as np

from risk.config.extrapolation import FLAT_FORWARD, FLAT_ZERO, Extrapolation
from risk.core.arrays import Floats, Ints
from risk.core.errors import InputError
from risk.dates.days import to_date
from risk.market.bootstrap import SOLVED, Bootstrap
from risk.market.indices import Index, overnight_index
from risk.market.knots import Knots
from risk.market.pillars import ParEquations, bond_equations, interpolation, swap_equations, tenor_dates
from risk.market.tenors import tenor_years

FLAT_ZERO_BY_DEFAULT = "default"
"""For `Curve.extended`: a flat zero rate, unless the curve states an extrapolation."""


@dataclass(frozen=True, eq=False)
class Curve:
    """A curve's quotes on one day.

    Discount factors are log-linear between `knots`: the pillars, and any that the extrapolation adds. Those
    of a curve of inflation swaps are today's price index over that of each day.

    Attributes
    ----------
    name : str
        Its name in the market.
    day : int
        Its date, as a day number.
    tenors : tuple of str
        Shortest first.
    quotes : array
        In percent, by tenor.
    quote, kind, coupons_per_year, currency, index, extrapolation
        As in `CurveHistory`.
    discount_curve : Curve or None
        For a term index's curve, the overnight one on which its swaps are discounted. Where the market has
        none they discount themselves.
    """

    name: str
    day: int
    tenors: tuple[str, ...]
    quotes: Floats
    quote: str
    kind: str
    coupons_per_year: int
    currency: str
    _: KW_ONLY
    index: Index | None = None
    discount_curve: "Curve | None" = None
    extrapolation: Extrapolation | None = None

    @property
    def is_projection(self) -> bool:
        """Whether it is the curve of a term index."""
        return self.index is not None and self.index.is_term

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
            return swap_equations(self.day, self.tenors, self.index or overnight_index(self.currency))
        return bond_equations(self.day, self.tenors, self.coupons_per_year)

    @property
    def depends_on(self) -> "Curve | None":
        """The curve whose moves also move this one's pillars. Zero rates depend on none."""
        return None if self.quote == "zero" else self.discount_curve

    @cached_property
    def _bootstrap(self) -> Bootstrap:
        return Bootstrap(self.equations, self.depends_on.knots.days if self.depends_on else None)

    @cached_property
    def pillar_logs(self) -> Floats:
        """The log discount factor at each pillar."""
        rates = self.quotes / 100
        if self.kind == "inflation":
            return -self.years * np.log1p(rates)
        as_zero = -rates * self.pillar_days / 365
        if self.quote == "zero":
            return as_zero
        discount_logs = self.depends_on.knots.logs[:, None] if self.depends_on else None
        logs, failed = self._bootstrap.solve(rates[:, None], as_zero[:, None], discount_logs)
        if failed[0] != SOLVED:
            raise InputError(
                f"Curve {self.name} on {to_date(self.day)}: no discount factor fits the "
                f"{self.tenors[failed[0]]} par rate of {self.quotes[failed[0]]:g}% beside the shorter ones. "
                "Check that quote.",
                "quote",
                ["zero"],
                purpose="If these are zero rates",
                table="curves",
            )
        return logs[:, 0]

    @cached_property
    def knots(self) -> Knots:
        """The days between which log discount factors are straight lines, and their values there."""
        pillars = self.years, self.pillar_days, self.pillar_logs
        try:
            return Knots(self.extrapolation, self.day, *pillars)
        except InputError as error:
            raise error.within(f"Curve {self.name} on {to_date(self.day)}") from None

    @property
    def last_liquid_day(self) -> int:
        """Days from the curve's date to the pillar after which it is extrapolated."""
        return int(self.pillar_days[self.knots.liquid - 1])

    def extended(self, extrapolation: str) -> "Curve":
        """The same quotes with a position's own extrapolation, as text. "" keeps the curve's."""
        if not extrapolation:
            return self
        if extrapolation not in self._extended:
            wanted = None if extrapolation == FLAT_ZERO_BY_DEFAULT else Extrapolation.of(extrapolation)
            if wanted is None or wanted.for_kind(self.kind) != wanted:
                wanted = self.extrapolation or FLAT_ZERO
            other = replace(self, extrapolation=wanted)
            vars(other).update(pillar_days=self.pillar_days, pillar_logs=self.pillar_logs)  # solved once
            self._extended[extrapolation] = other
        return self._extended[extrapolation]

    @cached_property
    def _extended(self) -> dict[str, "Curve"]:
        return {}

    @cached_property
    def _jacobians(self) -> tuple[Floats, Floats]:
        if not self.depends_on:
            return self._bootstrap.jacobians(self.quotes / 100, self.pillar_logs, np.zeros(0))
        knots = self.depends_on.knots
        to_quotes, to_knots = self._bootstrap.jacobians(self.quotes / 100, self.pillar_logs, knots.logs)
        return to_quotes, to_knots @ knots.jacobian

    @cached_property
    def jacobian(self) -> Floats:
        """The change of each pillar's log discount factor (rows) per bp of each quote (columns)."""
        if self.kind == "inflation":
            return np.diag(-self.years / (1e4 + 100 * self.quotes))
        return np.diag(-self.pillar_days / 365e4) if self.quote == "zero" else self._jacobians[0] / 1e4

    @property
    def discount_jacobian(self) -> Floats:
        """Like `jacobian`, but per unit of each log discount factor of `depends_on`, at fixed quotes."""
        return self._jacobians[1]

    def log_changes(self, shocks: Floats, discount_changes: Floats | None = None) -> tuple[Floats, Ints]:
        """Bootstrap the curve in many scenarios.

        Parameters
        ----------
        shocks : array, tenor x scenario
            Moves of the quotes, in bp.
        discount_changes : array, pillar x scenario, optional
            What this method gave for the curve `depends_on`. By default that curve does not move.

        Returns
        -------
        changes : array, pillar x scenario
            Of the log discount factors.
        failed : array by scenario
            The first pillar that has no solution, or `SOLVED`.
        """
        if self.kind == "inflation":
            growth = np.maximum(shocks / (1e4 + 100 * self.quotes[:, None]), -0.99)
            return -self.years[:, None] * np.log1p(growth), np.full(shocks.shape[1], SOLVED)
        if self.quote == "zero":
            return np.diag(self.jacobian)[:, None] * shocks, np.full(shocks.shape[1], SOLVED)
        base, discount_logs = self.pillar_logs[:, None], None
        guess, moved = base + self.jacobian @ shocks, shocks.any(axis=0)
        if self.depends_on:
            if discount_changes is None:
                discount_changes = np.zeros((len(self.depends_on.tenors), shocks.shape[1]))
            knots = self.depends_on.knots
            discount_logs = knots.logs[:, None] + knots.changes(discount_changes)
            guess += self.discount_jacobian @ discount_changes
            moved |= discount_changes.any(axis=0)
        logs, failed = self._bootstrap.solve(self.quotes[:, None] / 100 + shocks / 1e4, guess, discount_logs)
        logs -= base
        logs[:, ~moved] = 0
        return logs, failed

    def quote_changes(self, shifts: Mapping[str, Callable[[Floats], Floats]]) -> Floats:
        """Restate shifts of zero rates as moves of this curve's quotes.

        Parameters
        ----------
        shifts : mapping of curve name to function
            From times in years to shifts of continuous zero rates in bp. A curve that is not named stays.

        Returns
        -------
        array by tenor
            The move of each quote, in bp.
        """
        if self.quote == "zero":
            return shifts.get(self.name, np.zeros_like)(self.pillar_days / 365)

        def shifted(curve: Curve, days: Ints) -> Floats:
            return curve.log_discount(days) - shifts.get(curve.name, np.zeros_like)(days / 365) * days / 365e4

        # Quotes past a last liquid point lie on the curve as it was bootstrapped.
        terms, own = self.equations, self.extended(str(FLAT_FORWARD)) if self.extrapolation else self
        logs = shifted(own, terms.t) - shifted(own, terms.end) + shifted(self.depends_on or own, terms.pay)
        fixed, coupon = (
            np.bincount(terms.pillar, part * np.exp(logs)) for part in (terms.fixed, terms.coupon)
        )
        return -1e4 * fixed / coupon - 100 * self.quotes

    def log_discount(self, ahead: Ints | Floats) -> Floats:
        """Log discount factors for days counted from the curve's date. Past days are not discounted."""
        days, logs = np.concatenate([[0], self.knots.days]), np.concatenate([[0], self.knots.logs])
        far = 1e5
        beyond = logs[-1] + (logs[-1] - logs[-2]) / (days[-1] - days[-2]) * far
        return np.interp(ahead, np.append(days, days[-1] + far), np.append(logs, beyond))

    def log_moves(self, ahead: Ints | Floats, changes: Floats) -> Floats:
        """Day x scenario: how log discount factors move, given the `log_changes` of the pillars."""
        return interpolation(self.knots.days, ahead) @ self.knots.changes(changes)

    def log_weights(self, ahead: Ints | Floats) -> Floats:
        """Day x pillar: the derivatives of `log_moves`."""
        weights = interpolation(self.knots.days, ahead)
        return weights @ self.knots.jacobian if self.knots.has_tail else weights

    def discount(self, days: Ints) -> Floats:
        """Discount factors for day numbers."""
        ahead = np.maximum(days - self.day, 0)
        span = ahead.max(initial=0) + 1
        if len(ahead) > span:  # more payments than days, so each day is discounted once
            return np.exp(self.log_discount(np.arange(span)))[ahead]
        return np.exp(self.log_discount(ahead))

    def zero_rates(self, years: Floats) -> Floats:
        """Continuous ACT/365F zero rates in percent, at times in years."""
        times = np.maximum(years, 1e-6)
        return -100 * self.log_discount(times * 365) / times

    def keeping(self, tenors: tuple[str, ...]) -> "Curve":
        """The same curve with only those of its tenors that are among `tenors`."""
        keep = [i for i, tenor in enumerate(self.tenors) if tenor in tenors]
        if not keep:
            raise InputError(f"Curve {self.name} has no tenor quoted on both dates. Choose other dates.")
        return replace(self, tenors=tuple(self.tenors[i] for i in keep), quotes=self.quotes[keep])
