"""Turns standard draws into moves of the market, with the first axis along a book's exposure.

Let r be the drivers' moves, S their covariance and d the book's exposure, so that its first-order P&L is
x = d'r. Regressing r on x splits any move in two:

    r = b x + e,    with b = S d / d'S d.

Since d'b = 1, the remainder e has d'e = 0: it leaves x unchanged. It is also uncorrelated with x. So x can be
drawn by itself, from a distribution fitted to this very book (`risk.var.tails`) and on a stratified axis
(`risk.var.draws`), while e supplies the rest of the covariance. If S = L'L, a draw of e is
(L - L d b')'z for uncorrelated z: each row of the root loses its own projection on x.

The book is then revalued in full on r. For a linear book only x matters, and the figure is the quantile of
the fitted distribution. The remainder matters through convexity, and to the positions' contributions.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.factors.covariance import FactoredCovariance, Forecast
from risk.market.risk_factors import EQUITY, RiskFactor
from risk.var.draws import Draws, SamplingPlan, draw
from risk.var.tails import Tail, book_tail

_ROUNDING = 1e-12  # a book's variance below this share of its drivers' is rounding error
_SOFT_FLOOR = -50.0  # percent; below it a fall is bent so that it never reaches -100


@dataclass(frozen=True, eq=False)
class Sampler:
    """Draws moves as r = b x + e, in the terms of this module's description.

    Attributes
    ----------
    exposure, direction : array by driver
        The book's exposure d, and the b along which a move carries its first-order P&L.
    tail : Tail
        Turns a draw of the first axis into the first-order P&L x.
    root : array, component x driver
        The remainder e is drawn from these rows, which have lost their projection on x.
    specific : array by driver, or None
        With many stocks, the standard deviation of each one's own move, which `root` leaves out.
    one_percent : array by driver
        As `bounded` takes it.
    curved : array of int
        The drivers in which P&L need not be a straight line, which are all but share prices.
    degrees : float or None
        Of the multivariate t that is drawn, or None for a normal distribution.
    """

    exposure: Floats
    direction: Floats
    tail: Tail
    root: Floats
    specific: Floats | None
    one_percent: Floats
    curved: Ints
    degrees: float | None = None

    @classmethod
    def normal(
        cls, forecast: Forecast, exposure: Floats, covariance: FactoredCovariance | None = None
    ) -> "Sampler":
        """A normal distribution of the forecast's drivers, with its covariance unless another is given."""
        covariance = covariance or forecast
        root, specific = covariance.root
        direction, variance = first_axis(covariance, exposure)
        if root.size and not variance:
            # A book with no first-order risk has no axis of its own, so the leading component serves.
            variances = (root**2).sum(axis=0)
            exposure = np.divide(root[0], variances, out=np.zeros(len(exposure)), where=variances > 0)
            direction, variance = first_axis(covariance, exposure)
        root = root - np.outer(root @ exposure, direction)
        curved, labels = _other_than_shares(tuple(forecast.drivers))
        one_percent = np.ones(len(exposure))  # a share's move is in percent already
        one_percent[curved] = forecast.one_percent(labels)
        return cls(exposure, direction, Tail.plain(np.sqrt(variance)), root, specific, one_percent, curved)

    @classmethod
    def calibrated(cls, forecast: Forecast, exposure: Floats) -> "Sampler":
        """A multivariate t with the forecast covariance, and the book's own tails along its exposure."""
        normal = cls.normal(forecast, exposure)
        return replace(normal, tail=book_tail(forecast, normal.exposure), degrees=forecast.model.degrees)

    def plan(self, paths: int, seed: int) -> SamplingPlan:
        """The plan of draws for a simulation of this many paths."""
        axes = len(self.root) + (0 if self.specific is None else len(self.specific))
        return SamplingPlan(paths, axes, seed, self.degrees)

    def scenarios(self, paths: int, seed: int) -> Iterator[Floats]:
        """Equally likely moves, scenario x driver, in batches."""
        plan = self.plan(paths, seed)
        return (self.shocks(draw(plan, batch)) for batch in plan.batches)

    def shocks(self, draws: Draws) -> Floats:
        """Scenario x driver: the moves on which the book is valued."""
        return bounded(self.moves(draws), self.one_percent)

    def moves(self, draws: Draws, drivers: Ints | slice = np.s_[:]) -> Floats:
        """Scenario x driver: the moves of some or all drivers, before `bounded`."""
        moves = self.root[:, drivers].T @ draws.others[: len(self.root)]
        lacking = self.tail.at(draws.first)  # the first-order P&L that the moves have yet to make
        if self.specific is not None:
            own = draws.others[len(self.root) :]
            moves += self.specific[drivers, None] * own[drivers]
            # Specific moves have a P&L of their own, which the step along `direction` has to take back.
            lacking -= (self.exposure * self.specific) @ own
        moves += self.direction[drivers, None] * lacking
        return moves.T

    def mirrored(self, moves: Floats) -> Floats:
        """Equally likely moves with the same first-order P&L and the opposite remainder."""
        return 2 * np.outer(moves @ self.exposure, self.direction) - moves


@lru_cache(maxsize=32)
def _other_than_shares(drivers: tuple[str, ...]) -> tuple[Ints, tuple[str, ...]]:
    """The places and labels of the drivers that are not share prices. A backtest asks on every day."""
    places = np.flatnonzero([RiskFactor.parse(label).kind != EQUITY for label in drivers])
    return places, tuple(drivers[place] for place in places)


def first_axis(covariance: FactoredCovariance, exposure: Floats) -> tuple[Floats, Floats]:
    """The b of this module's description and the variance of x, which are 0 without first-order risk.

    There may be several books, with `exposure` as book x driver.
    """
    covariances = covariance.times(exposure)
    variance = np.vecdot(exposure, covariances)
    if_uncorrelated = exposure**2 @ (covariance.root[0] ** 2).sum(axis=0)
    variance = np.where(variance > _ROUNDING * if_uncorrelated, variance, 0.0)
    return covariances / np.where(variance > 0, variance, np.inf)[..., None], variance


def bounded(moves: Floats, one_percent: Floats | Mask) -> Floats:
    """Moves in which no price, FX rate or class spread falls by 100%. Falls of up to 50% are unchanged.

    `one_percent` is the move that is 1% of each driver's level, or 0 for one that may fall without limit.
    """
    if not one_percent.any() or not (deep := (moves < _SOFT_FLOOR * one_percent) & (one_percent > 0)).any():
        return moves
    moves, room, unit = moves.copy(), 100 + _SOFT_FLOOR, np.broadcast_to(one_percent, moves.shape)[deep]
    # Below the soft floor a move decays exponentially towards -100%, with no kink at the floor.
    moves[deep] = unit * (room * np.maximum(np.exp((moves[deep] / unit - _SOFT_FLOOR) / room), 1e-6) - 100)
    return moves
