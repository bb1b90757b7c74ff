"""A hedge as arrays: what is minimised, what must be neutral, and what limits the sizes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import InputError, Remedy
from risk.core.gram import Gram
from risk.core.qp import Region

MOST_DENSE = 1000
"""With more candidates than this, their covariance is held as factor loadings (a `Gram`), not as a matrix."""

LEAST_VARIANCE = Remedy("method", ("min-variance",), "To go as far as these instruments and limits allow")
"""The advice for a neutral hedge that cannot be reached."""

_JITTER = 1e-12  # splits a trade evenly between identical instruments


class NoHedge(InputError):
    """The request is well formed, but no sound hedge meets it."""


class OverLimits(NoHedge):
    """No sizes meet every limit."""


class IllPosed(NoHedge):
    """The instruments cannot reach neutrality, or only by huge trades."""


@dataclass(frozen=True, eq=False)
class Neutrality:
    """Conditions on the sizes x: `rows @ x + exposure = 0`, with a label for each row.

    `gross` is each exposure before longs and shorts are netted. It sets the scale for rounding errors.
    """

    labels: list[str]
    rows: Floats
    exposure: Floats
    gross: Floats

    def without(self, label: str) -> "Neutrality":
        """The other conditions."""
        rest = np.flatnonzero(np.array(self.labels) != label)
        return Neutrality(
            [self.labels[i] for i in rest], self.rows[rest], self.exposure[rest], self.gross[rest]
        )


@dataclass(frozen=True, eq=False)
class ScenarioPnL:
    """The P&L in each scenario of the `book`, and of the `units` of each candidate.

    ES is the mean loss in the `tail` worst scenarios. If `units` has only some of the candidates, `places`
    lists them in order.
    """

    book: Floats
    units: Floats
    tail: int
    places: Ints | None = None

    def of(self, chosen: Ints) -> Floats:
        """Scenario x chosen candidate."""
        return self.units[:, chosen if self.places is None else self.places.searchsorted(chosen)]


@dataclass(frozen=True, eq=False)
class HedgeProblem:
    """Find the sizes x, by candidate, that minimise `variance + 2 cross @ x + x @ matrix @ x`.

    That is the variance of the hedged P&L: `variance` is the book's, `cross` is each unit's covariance with
    the book, and `matrix` is the covariance of the units. With `scenarios`, ES is minimised instead.

    Sizes lie between `lower` and `upper`, and `costs @ |x|` is at most `budget`. `neutral` gives any exact
    conditions for a choice of candidates, and only those that are `offered` may be chosen. `dv01` is the
    gross key-rate DV01 of each unit, and `book_dv01` is that of the exposure to be hedged.
    """

    names: list[str]
    matrix: Floats | Gram
    cross: Floats
    variance: float
    lower: Floats
    upper: Floats
    costs: Floats
    dv01: Floats
    book_dv01: float
    budget: float = np.inf
    neutral: Callable[[Ints], Neutrality] | None = None
    scenarios: ScenarioPnL | None = None
    offered: Mask | bool = True

    @property
    def usable(self) -> Ints:
        """The candidates that carry risk and are `offered`, and those that must be traded."""
        return np.flatnonzero((self.matrix.diagonal() > 0) & self.offered | self.forced)

    @property
    def forced(self) -> Mask:
        """Which candidates must be traded to bring a holding within its limits."""
        return (self.lower > 0) | (self.upper < 0)

    def _part(self, chosen: Ints) -> Floats | Gram:
        """The covariance of some candidates, as a matrix if they are few enough."""
        if not isinstance(self.matrix, Gram):
            return self.matrix[np.ix_(chosen, chosen)]
        return self.matrix.select(chosen) if len(chosen) > MOST_DENSE else self.matrix.block(chosen, chosen)

    def variance_left(self, sizes: Floats) -> float:
        """The variance of the hedged P&L."""
        traded = np.flatnonzero(sizes)
        own, matrix = sizes[traded], self._part(traded)
        return max(float(self.variance + own @ (2 * self.cross[traded] + matrix @ own)), 0.0)

    def risk_left(self, sizes: Floats) -> float:
        """What is minimised, in currency: the standard deviation, or ES."""
        if self.scenarios is None:
            return self.variance_left(sizes) ** 0.5
        traded = np.flatnonzero(sizes)
        pnl = self.scenarios.book + self.scenarios.of(traded) @ sizes[traded]
        count = self.scenarios.tail
        return -float(np.partition(pnl, count - 1)[:count].mean())

    def scaled(self, chosen: Ints) -> "ScaledProblem":
        """The problem for some candidates, rescaled so that the solvers work with numbers near one."""
        money = self.variance**0.5 or 1.0  # the unit of P&L is the book's standard deviation
        volatility = np.sqrt(self.matrix.diagonal()[chosen])
        unit = money / np.where(volatility > 0, volatility, money)
        if isinstance(matrix := self._part(chosen), Gram):
            matrix = matrix.scaled(unit / money)
            matrix = replace(matrix, own=matrix.own + _JITTER)
        else:
            matrix = matrix * np.outer(unit, unit) / money**2 + _JITTER * np.eye(len(unit))
        neutral = Neutrality([], np.zeros((0, len(chosen))), np.zeros(0), np.zeros(0))
        if self.neutral:
            raw = self.neutral(chosen)
            rows = raw.rows * unit
            length = np.maximum(np.linalg.norm(rows, axis=1), np.maximum(raw.gross * 1e-6, 1e-300))
            neutral = Neutrality(raw.labels, (rows.T / length).T, raw.exposure / length, raw.gross / length)
        costs, pnl = self.costs[chosen] * unit, self.scenarios
        dearest = costs.max(initial=0) or 1.0
        return ScaledProblem(
            unit,
            matrix,
            self.cross[chosen] * unit / money**2,
            neutral,
            self.lower[chosen] / unit,
            self.upper[chosen] / unit,
            costs / dearest,
            self.budget / dearest,
            dearest,
            pnl and ScenarioPnL(pnl.book / money, pnl.of(chosen) * unit / money, pnl.tail),
        )


@dataclass(frozen=True, eq=False)
class ScaledProblem:
    """A `HedgeProblem` in which a size of 1 has the volatility of the book. `unit` is that real size."""

    unit: Floats
    matrix: Any  # an array, or a `Gram` past `MOST_DENSE` candidates
    cross: Floats
    neutral: Neutrality
    lower: Floats
    upper: Floats
    costs: Floats
    budget: float
    cost_unit: float  # in currency, of `costs` and `budget`
    scenarios: ScenarioPnL | None

    @property
    def region(self) -> Region:
        """The sizes that are neutral and within their bounds, whatever they cost."""
        offset = -self.neutral.exposure
        return Region(self.lower, self.upper, self.neutral.rows, offset, offset)

    def allows(self, sizes: Floats, slack: float = 1e-10) -> bool:
        """Whether sizes are within their bounds and the budget."""
        inside = (sizes >= self.lower - slack).all() and (sizes <= self.upper + slack).all()
        return bool(inside and self.costs @ np.abs(sizes) <= self.budget + slack)
