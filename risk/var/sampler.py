"""Turns standard draws into moves of the market, with the first axis along a book's exposure."""

from dataclasses import dataclass

import numpy as np

from risk.core.arrays import Floats, Mask
from risk.factors.forecast import Forecast, matrix_root
from risk.market.snapshot import RELATIVE
from risk.var.draws import Draws
from risk.var.tails import Tail, book_tail

_ROUNDING = 1e-12  # a book's variance below this share of its drivers' is rounding error
_SOFT_FLOOR = -50.0  # percent; below it a fall is bent so that it never reaches -100


@dataclass(frozen=True, eq=False)
class Sampler:
    """A move is `direction` times the book's first-order P&L, plus a part that leaves that P&L at zero.

    `tail` gives the P&L for a draw of the first axis. The other part is drawn from `root`
    (component x driver) and from each driver's own `spare` deviation, less its projection.
    """

    exposure: Floats
    direction: Floats
    tail: Tail
    root: Floats
    spare: Floats | None
    relative: Mask
    fat_tails: bool

    @classmethod
    def calibrated(cls, forecast: Forecast, exposure: Floats) -> "Sampler":
        """A multivariate t with the forecast covariance, and the book's own tails along its exposure."""
        root, spare = forecast.root
        aim = _aim(exposure, forecast.times(exposure), root)
        return cls._along(aim, forecast.times(aim), book_tail(forecast, aim), root, spare, forecast, True)

    @classmethod
    def normal(cls, forecast: Forecast, exposure: Floats, rows: Floats | None = None) -> "Sampler":
        """A normal distribution with the forecast covariance, or else with covariance `rows.T @ rows`."""
        if rows is None:
            (root, spare), times = forecast.root, forecast.times
        else:
            root, spare = matrix_root(rows.T @ rows) if len(rows) > rows.shape[1] else rows, None
            times = lambda exposure: (rows @ exposure) @ rows  # noqa: E731
        aim = _aim(exposure, times(exposure), root)
        tail = Tail.plain(np.sqrt(max(float(aim @ times(aim)), 0)))
        return cls._along(aim, times(aim), tail, root, spare, forecast, False)

    @classmethod
    def _along(
        cls,
        exposure: Floats,
        covariances: Floats,
        tail: Tail,
        root: Floats,
        spare: Floats | None,
        forecast: Forecast,
        fat_tails: bool,
    ) -> "Sampler":
        variance = exposure @ covariances
        direction = covariances / variance if variance > 0 else np.zeros(len(exposure))
        relative = np.array([label.startswith(RELATIVE) for label in forecast.drivers], dtype=bool)
        root = root - np.outer(root @ exposure, direction)
        return cls(exposure, direction, tail, root, spare, relative, fat_tails)

    @property
    def axes(self) -> int:
        """The number of draws that a path needs beside the first."""
        return len(self.root) + (0 if self.spare is None else len(self.spare))

    def moves(self, draws: Draws) -> tuple[Floats, Floats]:
        """Scenario x driver moves before `bounded`, and each one's first-order P&L."""
        along = self.tail.at(draws.first)
        moves, rest = self.root.T @ draws.others[: len(self.root)], along
        if self.spare is not None:
            own = self.spare[:, None] * draws.others[len(self.root) :]
            moves += own
            rest = along - self.exposure @ own
        moves += self.direction[:, None] * rest
        return moves.T, along

    def mirrored(self, moves: Floats) -> Floats:
        """Equally likely moves with the same first-order P&L and the opposite remainder."""
        return 2 * np.outer(moves @ self.exposure, self.direction) - moves


def bounded(moves: Floats, relative: Mask) -> Floats:
    """Moves in which no price or FX rate falls by 100%. Falls of up to 50% are unchanged."""
    if not relative.any() or not (deep := (moves < _SOFT_FLOOR) & relative).any():
        return moves
    moves, room = moves.copy(), 100 + _SOFT_FLOOR
    moves[deep] = room * np.maximum(np.exp((moves[deep] - _SOFT_FLOOR) / room), 1e-6) - 100
    return moves


def _aim(exposure: Floats, covariances: Floats, root: Floats) -> Floats:
    """The exposure, or the leading component for a book with no first-order risk."""
    variances = (root**2).sum(axis=0)
    if exposure @ covariances > _ROUNDING * (exposure**2 @ variances) or not root.size:
        return exposure
    return np.divide(root[0], variances, out=np.zeros(len(exposure)), where=variances > 0)
