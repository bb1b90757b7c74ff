"""The curves of each month of a projection: under shocks and ramps, and along simulated paths."""

from collections.abc import Mapping, Sequence

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.factors.dynamics.result import CurvePaths
from risk.market.curve import Curve
from risk.pricing import MonthlyCurves, Pricer
from risk.stress.scenario import Move


def _between_pillars(curve: Curve, changes: Floats, ahead: Floats) -> Floats:
    """Changes of log discount factors on some days, from those at the pillars along the first axis."""
    return curve.log_moves(ahead, changes.reshape(len(changes), -1)).reshape(len(ahead), *changes.shape[1:])


class ShockedCurves(MonthlyCurves):
    """Each month's curves in the base case and under each move. A ramp brings its move in gradually.

    With `forwards`, a month's curve is the moved curve rolled forward to the middle of that month. Otherwise
    it is the moved curve itself.
    """

    def __init__(
        self, pricer: Pricer, months: int, moves: Sequence[Move], ramps: Sequence[int], forwards: bool
    ) -> None:
        super().__init__(pricer.snapshot.curves, months, len(moves) + 1)
        self._zero = [{}, *(move.zero for move in moves)]
        shocks = np.array([np.zeros(len(pricer.drivers)), *(move.shocks for move in moves)]).T
        self._pillars: dict[str, Floats] = {}
        for placed in sorted(pricer.curves, key=lambda each: each.curve.depends_on is not None):
            linked = placed.curve.depends_on
            discounting = self._pillars[linked.name] if linked else None
            self._pillars[placed.curve.name] = placed.curve.log_changes(shocks[placed.rows], discounting)[0]
        # Month x scenario: the share of the move that has come in by the middle of each month.
        self._shares = np.minimum((np.arange(months)[:, None] + 0.5) / np.maximum([0, *ramps], 0.5), 1)
        middles = (self.edges[:-1] + self.edges[1:]) / 2 - self.edges[0]
        self._elapsed = middles if forwards else np.zeros(1)

    def log_discounts(self, curve: Curve, ahead: Floats) -> Floats:
        """Ahead x month x scenario."""
        days = np.append(0, ahead)[:, None] + self._elapsed
        changes = _between_pillars(curve, self._pillars[curve.name], days.ravel())
        years = days.ravel() / 365
        for scenario, shifts in enumerate(self._zero):
            if shift := shifts.get(curve.name):
                changes[:, scenario] -= shift(years) * years / 1e4
        logs = curve.log_discount(days)[:, :, None] + changes.reshape(*days.shape, -1) * self._shares
        return logs[1:] - logs[0]


class SimulatedCurves(MonthlyCurves):
    """Paths, as `changes` of each curve's log discount factors: pillar x month x path."""

    def __init__(self, curves: Mapping[str, Curve], changes: Mapping[str, Floats]) -> None:
        _, months, count = next(iter(changes.values())).shape
        super().__init__(curves, months, count)
        self._changes = changes

    @classmethod
    def of(cls, paths: CurvePaths, curves: Mapping[str, Curve]) -> "SimulatedCurves":
        """From paths with a step for each month. A month has the mean of its first and its last curve."""
        changes = {}
        for name, curve in paths.curves.items():
            closing = (paths.zero_rates(name) * curve.pillar_days / -36_500 - curve.pillar_logs).T
            opening = np.concatenate([np.zeros(closing[:, :1].shape), closing[:, :-1]], axis=1)
            changes[name] = (opening + closing) / 2
        return cls(curves, changes)

    def only(self, paths: Ints) -> "SimulatedCurves":
        """Some of the paths."""
        changes = {name: each[:, :, paths] for name, each in self._changes.items()}
        return SimulatedCurves({curve.name: curve for curve in self.curves}, changes)

    def log_discounts(self, curve: Curve, ahead: Floats) -> Floats:
        """Ahead x month x path."""
        return super().log_discounts(curve, ahead) + _between_pillars(curve, self._changes[curve.name], ahead)
