"""The drivers that a book depends on, and the conversion of their shocks into the pricer's state."""

from dataclasses import dataclass

import numpy as np

from risk.core.arrays import Floats, Mask
from risk.core.errors import InputError
from risk.market.bootstrap import SOLVED
from risk.market.curve import Curve
from risk.market.risk_factors import KINDS, RATES, RiskFactor
from risk.market.snapshot import Snapshot

_SCALE_BACK = 0.9


@dataclass(frozen=True)
class CurveRows:
    """A curve that a book uses.

    Attributes
    ----------
    curve : Curve
        On the pricer's date.
    rows : slice
        The place of its tenors among the drivers.
    """

    curve: Curve
    rows: slice


class Drivers:
    """The order of a book's drivers: every tenor of each curve in use, and then the other factors by kind.

    Shocks are in the user's units, bp or percent. The *state* is the same scenario in the units that
    revaluation needs, with a row for each driver: the change of a pillar's log discount factor, the change of
    the log of a price, or the change of a spread or a volatility as a decimal.

    If a curve is discounted on an overnight curve, that curve's tenors are drivers too.
    """

    def __init__(self, used: set[str], snapshot: Snapshot) -> None:
        used = used | {
            c.discount_curve.name for c in snapshot.curves.values() if c.name in used and c.discount_curve
        }
        self.labels: list[str] = []
        self.row: dict[str, int] = {}
        placed: dict[str, CurveRows] = {}
        for name, curve in snapshot.curves.items():
            if name in used:
                self.row[name] = len(self.labels)
                self.labels += snapshot.curve_drivers(name)
                placed[name] = CurveRows(curve, slice(self.row[name], len(self.labels)))
        self.curves = list(placed.values())
        # A family is a curve that depends on no other, followed by the curves that are bootstrapped on it.
        self._families = [
            [first, *(other for other in self.curves if other.curve.depends_on is first.curve)]
            for first in self.curves
            if not first.curve.depends_on
        ]
        self.others = slice(len(self.labels), None)
        kinds = [RATES] * len(self.labels)
        kind_of = {label: RiskFactor.parse(label).kind for label in sorted(used - placed.keys())}
        for kind in sorted(KINDS.values(), key=lambda kind: not kind.relative):
            for label in (label for label, its_kind in kind_of.items() if its_kind is kind):
                self.row[label] = len(self.labels)
                self.labels.append(label)
                kinds.append(kind)
        self._kinds = np.array([kind.name for kind in kinds], dtype=str)
        self.relative = slice(self.others.start, self.others.start + sum(kind.relative for kind in kinds))
        self.absolute = slice(self.relative.stop, None)

    def all_of(self, kind: str) -> Floats:
        """A shock of 1 to every driver of a kind, which is a key of `risk_factors.KINDS`.

        Inflation swap rates are not moved. That matches real and nominal curves, which imply the same
        inflation after both have moved.
        """
        shock = (self._kinds == kind).astype(float)
        for placed in self.curves:
            if placed.curve.kind == "inflation":
                shock[placed.rows] = 0
        return shock

    def by_driver(self, shocks: Floats) -> Floats:
        """Shocks given as scenario x driver, checked and turned to driver x scenario."""
        shocks = np.asarray(shocks, dtype=float)
        if shocks.ndim != 2 or shocks.shape[1] != len(self.labels):
            raise InputError(f"Shocks have shape {shocks.shape}. Give scenario x {len(self.labels)} drivers.")
        if not np.isfinite(shocks.sum()):
            label = self.labels[int(np.isfinite(shocks).all(axis=0).argmin())]
            raise InputError(f"A scenario's move of {label} is not a number. Give it, or leave it out.")
        return shocks.T

    def state(self, shocks: Floats, *, scale_back: bool) -> tuple[Floats, Mask]:
        """The state under shocks, both driver x scenario, and the scenarios that had to be scaled back.

        A shocked par curve may have no solution. With `scale_back`, the scenario's curve shock shrinks by a
        tenth at a time until it has one. Otherwise the scenario is refused. The curves of a family shrink
        together, since shrinking only one would invent a move in the basis between them.
        """
        state, scaled = np.empty(shocks.shape), np.zeros(shocks.shape[1], dtype=bool)
        for family in self._families:
            stuck, share = np.flatnonzero(_bootstrap(family, shocks, state, refuse=not scale_back)), 1.0
            scaled[stuck] = True
            while len(stuck):
                share = share * _SCALE_BACK if share > 1e-6 else 0.0
                smaller = state[: self.others.start, stuck]
                failed = _bootstrap(family, shocks[: self.others.start, stuck] * share, smaller, refuse=False)
                state[: self.others.start, stuck], stuck = smaller, stuck[failed]
        relative = shocks[self.relative]
        if (relative < -100).any():
            label = self.labels[self.relative][int(relative.min(axis=1).argmin())]
            raise InputError(
                f"A scenario moves {label} by {relative.min():g}%. A price cannot fall more than 100%."
            )
        state[self.relative] = np.log(np.maximum(1 + relative / 100, 1e-100))
        state[self.absolute] = shocks[self.absolute] / 1e4
        return state, scaled

    def to_shock_units(self, gradient: Floats) -> Floats:
        """Turn derivatives by the state (last axis) into derivatives per bp or percent, in place."""
        # By the chain rule, an overnight pillar also acts through the pillars of the curves built on it.
        for first, *dependants in self._families:
            for placed in dependants:
                gradient[..., first.rows] += gradient[..., placed.rows] @ placed.curve.discount_jacobian
        for placed in self.curves:
            gradient[..., placed.rows] = gradient[..., placed.rows] @ placed.curve.jacobian
        gradient[..., self.relative] /= 100
        gradient[..., self.absolute] /= 1e4
        return gradient

    def first_order(self, shocks: Floats) -> Floats:
        """The state's derivative along each column of shocks."""
        state = shocks / 1e4
        state[self.relative] *= 100
        for placed in self.curves:
            state[placed.rows] = placed.curve.jacobian @ shocks[placed.rows]
        for first, *dependants in self._families:
            for placed in dependants:
                state[placed.rows] += placed.curve.discount_jacobian @ state[first.rows]
        return state


def _bootstrap(family: list[CurveRows], shocks: Floats, state: Floats, *, refuse: bool) -> Mask:
    """Bootstrap a family's curves in order into their rows of `state`. Returns the scenarios that failed."""
    unsolved = np.zeros(shocks.shape[1], dtype=bool)
    for placed in family:
        curve, moves = placed.curve, shocks[placed.rows]
        discount_changes = state[family[0].rows] if curve.depends_on else None
        state[placed.rows], failed = curve.log_changes(moves, discount_changes)
        unsolved |= failed != SOLVED
        if refuse and unsolved.any():
            scenario = unsolved.argmax()
            pillar = failed[scenario]
            move = moves[pillar, scenario]
            raise InputError(
                f"No {curve.name} curve fits a scenario: with {curve.tenors[pillar]} at "
                f"{curve.quotes[pillar] + move / 100:.2f}% ({move:+g} bp), its discount factor would not be "
                "positive. Make the shock smaller, move the neighbouring tenors with it, or state it on zero "
                "rates."
            )
    return unsolved
