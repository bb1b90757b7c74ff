"""The dates and drivers of a set of paths, and the weights that read rates from those paths.

Paths are arrays, path x step x driver, of moves since today in bp or percent. They are linear between steps.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.market.pillars import interpolation
from risk.market.risk_factors import FX, RiskFactor
from risk.market.snapshot import Snapshot


@dataclass(frozen=True, eq=False)
class Timeline:
    """Paths of `drivers` that start from the market `today`, and have a step on each of `days`."""

    today: Snapshot
    days: Ints
    drivers: Sequence[str]

    @property
    def end(self) -> int:
        """The last step's day."""
        return int(self.days[-1])

    def unmoved(self, step: int = -1) -> Snapshot:
        """The market on a step's day, if no quote has moved."""
        day = int(self.days[step])
        if day not in self._rolled:
            self._rolled[day] = self.today.rolled(day)
        return self._rolled[day]

    def step_of(self, days: Ints) -> Ints:
        """The first step on or after each day. It is the number of steps for a day after the last."""
        return self.days.searchsorted(days)

    def columns(self, labels: Sequence[str]) -> Ints:
        """The places of some drivers."""
        return np.array([self._column[label] for label in labels], dtype=np.int64)

    def on(self, days: Ints) -> Floats:
        """Day x step: the weights that give a path's move on each day. Days up to today get no move."""
        return interpolation(
            self.days - self.today.day, np.clip(days, self.today.day, self.end) - self.today.day
        )

    def summed(self, start: Ints, end: Ints) -> Floats:
        """Period x step: the weights that add up a path's moves over the days of each period."""
        first, last = (np.clip(days, self.today.day, self.end) - self.today.day for days in (start, end))
        return self._running[last] - self._running[first]

    def quote(self, curve: str, years: Floats | float) -> Floats:
        """Weights on the drivers, last axis, that give the move of a curve's quote at some maturities."""
        tenors = self.today.curves[curve].years
        weights = np.zeros((*np.shape(years), len(self.drivers)))
        each = [np.interp(years, tenors, unit) for unit in np.eye(len(tenors))]
        weights[..., self.columns(self.today.curve_drivers(curve))] = np.stack(each, axis=-1)
        return weights

    def log_discounts(self, curve: str, ahead: Ints, extrapolation: str = "") -> Floats:
        """Day x driver: the first-order change of log discount factors, for days `ahead` of the last step."""
        then, weights = self.unmoved().curves[curve], np.zeros((len(ahead), len(self.drivers)))
        by_quote = then.extended(extrapolation).log_weights(np.maximum(ahead, 0)) @ then.jacobian
        weights[:, self.columns(self.today.curve_drivers(curve))] = by_quote
        return weights

    def fx_growth(self, currency: str, paths: Floats) -> Floats:
        """By path: what an amount of a currency is worth at the end, over what it is worth today."""
        column = self._column.get(RiskFactor(FX, currency).label)
        return np.ones(len(paths)) if column is None else 1 + paths[:, -1, column] / 100

    @cached_property
    def _column(self) -> dict[str, int]:
        return {label: column for column, label in enumerate(self.drivers)}

    @cached_property
    def _rolled(self) -> dict[int, Snapshot]:
        return {}

    @cached_property
    def _running(self) -> Floats:
        daily = self.on(np.arange(self.today.day, self.end + 1))
        return np.cumsum(daily, axis=0) - daily / 2
