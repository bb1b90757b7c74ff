"""The problem of trading towards a benchmark, and its solution when only some trades may change."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.core.gram import Gram
from risk.core.qp import NoSolution, PivotingSolver, Region, pivot_from

TOLERANCE = 1e-10
"""A trade or a holding under this share of net assets counts as zero."""


@dataclass(frozen=True, eq=False)
class Rebalancing:
    """Trades x, in shares of net assets, leave a variance of `variance + 2 cross @ x + x @ matrix @ x`.

    Attributes
    ----------
    matrix, cross, variance
        The candidates' covariance, their covariances with the active return, and its variance. `matrix.own`
        is a small diagonal that is no real risk: it breaks ties in favour of the benchmark's weights.
    held, active : arrays
        The book's weight in each candidate, and that less the benchmark's.
    lower, upper : arrays
        Bounds on the trades.
    price : array
        The cash that a trade of 1 takes: 1 for a security, and about 0 for a derivative.
    is_bond : array of bool
        The candidates that count towards `most_bonds`.
    spend : (least, most)
        The range of the net cash that the trades may use.
    most_turnover, most_bonds, most_trades : float
        Infinite where there is no limit.
    """

    matrix: Gram
    cross: Floats
    variance: float
    held: Floats
    active: Floats
    lower: Floats
    upper: Floats
    price: Floats
    is_bond: Mask
    spend: tuple[float, float]
    most_turnover: float = np.inf
    most_bonds: float = np.inf
    most_trades: float = np.inf

    @property
    def turnover_rates(self) -> tuple[Floats, Floats]:
        """The turnover of buying 1 of each candidate, and of selling 1.

        Turnover is the lesser of purchases and sales. If the trades invest cash, sales are the lesser, so a
        sale counts in full and a purchase not at all. If they raise cash it is the other way round. If they
        may do either, each counts half. A derivative takes no cash, so it always counts half.
        """
        side = 1.0 if self.spend[0] >= 0 else -1.0 if self.spend[1] <= 0 else 0.0
        return np.maximum(1 - side * self.price, 0) / 2, np.maximum(1 + side * self.price, 0) / 2

    def turnover(self, x: Floats) -> float:
        """The turnover of some trades, as a share of net assets."""
        up, down = self.turnover_rates
        return float(up @ np.maximum(x, 0) - down @ np.minimum(x, 0))

    def objective(self, x: Floats) -> float:
        """The variance that is minimised."""
        return float(self.variance + x @ (2 * self.cross + self.matrix @ x))

    def tracking_error(self, x: Floats) -> float:
        """The standard deviation of active return after the trades, without the term that breaks ties."""
        return max(self.objective(x) - self.matrix.own @ (self.active + x) ** 2, 0.0) ** 0.5

    def bonds(self, x: Floats) -> Mask:
        """Marks the bonds that are held after the trades."""
        return self.is_bond & (np.abs(self.held + x) > TOLERANCE)

    def within_counts(self, x: Floats) -> bool:
        """Whether there are few enough bonds and trades."""
        return bool(self.bonds(x).sum() <= self.most_bonds and np.count_nonzero(x) <= self.most_trades)

    def is_free(self, x: Floats) -> Mask:
        """The trades that are neither zero nor at a bound."""
        return (x != 0) & (x > self.lower) & (x < self.upper)

    def snap_to_bounds(self, x: Floats, within: float = TOLERANCE) -> Floats:
        """Put the trades that are `within` rounding of a bound, or of zero, exactly on it."""
        for level in (self.lower, self.upper, np.clip(0, self.lower, self.upper)):
            x = np.where(np.abs(x - level) < within, level, x)
        return x

    def reoptimise(self, x: Floats, chosen: Ints, buying: Mask | None = None) -> Floats | None:
        """The best trades when only the `chosen` may change, or None if the limits then cannot hold.

        Under a limit on turnover, each trade keeps its side, which makes that limit linear. A trade that is
        now zero may become a purchase if it is marked as `buying`, and otherwise a sale.
        """
        if not len(chosen):
            return None
        others, (up, down) = x.copy(), self.turnover_rates
        others[chosen] = 0
        buys = (x > 0 if buying is None else np.where(x == 0, buying, x > 0))[chosen]
        lower, upper, spent = self.lower[chosen], self.upper[chosen], self.price @ others
        if np.isfinite(self.most_turnover):
            lower = np.where(buys, np.maximum(lower, 0), lower)
            upper = np.where(buys, upper, np.minimum(upper, 0))
        region = Region(
            lower,
            upper,
            np.array([self.price[chosen], np.where(buys, up[chosen], -down[chosen])]),
            np.array([self.spend[0] - spent, -np.inf]),
            np.array([self.spend[1] - spent, self.most_turnover - self.turnover(others)]),
        )
        matrix, gains = self.matrix.block(chosen, chosen), -(self.cross + self.matrix @ others)[chosen]
        found = pivot_from(x[chosen], matrix, gains, region)
        with suppress(NoSolution):
            sizes = found[0] if found else PivotingSolver().solve(matrix, gains, region)
            if region.excess(sizes) < 1e-8:
                others[chosen] = sizes
                return self.snap_to_bounds(others)
        return None
