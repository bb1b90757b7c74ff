"""Rounds trades to sizes that can be dealt, within the limits on cash and turnover."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from risk.core.arrays import Floats, Mask
from risk.hedging.problem import OverLimits
from risk.hedging.rebalancing.problem import TOLERANCE, Rebalancing
from risk.hedging.rebalancing.search import largest, least_risk

_MOST_UNDERSIZED = 0.2  # the share of trades that may be under half their minimum before they are merged
_MOST_STEPS = 2000
_PAIRED = 40  # the best steps up and down that are tried in pairs
_MOST_PAIRS = 100
_EXACT = 1e-13  # rounding error, as a share of net assets


@dataclass(frozen=True, eq=False)
class Lots:
    """Each candidate's `increment` and `minimum`, in shares of net assets. A minimum is whole increments.

    A trade is a multiple of the increment, and neither it nor the holding that it leaves is under the
    minimum. A holding of any size can be closed.
    """

    increment: Floats
    minimum: Floats

    def around(self, problem: Rebalancing, x: Floats) -> tuple[Floats, Floats]:
        """The nearest sizes that can be dealt at or below x, and at or above. Infinite if there is none."""
        step, least, held = self.increment, self.minimum, problem.held
        slack, inside = 1e-3 * step, np.clip(x, problem.lower, problem.upper)
        # The answer is a whole lot next to x, next to the minimum trade or holding, no trade, or a full sale.
        edges = np.array([inside, least, -least, least - held, -least - held]) / step
        sizes = np.array([*np.floor(edges + 1e-3) * step, *np.ceil(edges - 1e-3) * step, 0 * x, -held])
        allowed = (np.abs(sizes) >= least - slack) & (np.abs(sizes + held) >= least - slack)
        allowed[-2:] = True
        allowed &= (sizes >= problem.lower - slack) & (sizes <= problem.upper + slack)
        below = np.where(allowed & (sizes <= x + slack), sizes, -np.inf).max(axis=0)
        return below, np.where(allowed & (sizes >= x - slack), sizes, np.inf).min(axis=0)


def in_whole_lots(problem: Rebalancing, x: Floats, lots: Lots, widest: Rebalancing) -> Floats:
    """Trades near x that can be dealt. They never overspend, and what no lot can use stays in cash.

    The trades with the coarsest lots are rounded first, a third at a time, and the others are solved again to
    make up for them. `widest` has the user's limits, which must hold. Those of `problem` may be tighter, to
    reach a target with little trading.
    """
    x = _fewer_and_larger(problem, x, lots)
    settled, volatility = np.zeros(len(x), dtype=bool), np.sqrt(problem.matrix.diagonal())
    while True:
        below, above = lots.around(problem, x)
        nearest = np.where(np.abs(x - below) <= np.abs(above - x), below, above)
        nearest = np.where((x == 0) | (x == -problem.held), x, nearest)
        if not np.isfinite(nearest).all():
            raise OverLimits(
                "A candidate's limits allow no trade in whole lots. Widen them, or lower its lot."
            )
        if not len(odd := np.flatnonzero((x != nearest) & ~settled)):
            break
        coarsest = odd[np.argsort(-((above - below) * volatility)[odd], kind="stable")[: len(odd) // 3 + 1]]
        x = x.copy()
        x[coarsest], settled[coarsest] = nearest[coarsest], True
        solved = problem.reoptimise(x, largest(x, problem.is_free(x) & ~settled))
        x = x if solved is None else np.where(settled, x, solved)
    x = _balance_cash(widest, x, lots)
    turnover = max(problem.most_turnover, problem.turnover(x))
    trades = max(problem.most_trades, int(np.count_nonzero(x)))
    return _swap_lots(replace(problem, most_turnover=turnover, most_trades=trades), x, lots)


def _fewer_and_larger(problem: Rebalancing, x: Floats, lots: Lots) -> Floats:
    """If many trades are far under their minimum, solve again with as many trades as their money pays for."""
    with suppress(OverLimits):
        while True:
            small = problem.is_free(x) & (np.abs(x) < lots.minimum / 2)
            if small.sum() <= max(_MOST_UNDERSIZED * (count := np.count_nonzero(x)), 1):
                break
            merged = int(np.ceil((np.abs(x) / lots.minimum)[small].sum()))
            x = least_risk(replace(problem, most_trades=int(min(count - small.sum() + merged, count - 1))))
    return x


class _Steps:
    """The next dealable size above and below x for each candidate, at least `distance` away.

    Each step has its candidate (`owner`), new `size` and `move`, and the changes that it makes to the
    `variance`, the cash `spent`, the `turnover`, and the numbers of `trades` and `bonds`.
    """

    def __init__(self, problem: Rebalancing, x: Floats, lots: Lots, distance: float = 0.0) -> None:
        away, (up, down) = np.maximum(0.01 * lots.increment, distance), problem.turnover_rates
        sizes = np.append(lots.around(problem, x + away)[1], lots.around(problem, x - away)[0])
        self.owner = np.tile(np.arange(len(x)), 2)[np.isfinite(sizes)]
        self.size, old = sizes[np.isfinite(sizes)], x[self.owner]
        self.move, held = self.size - old, problem.held[self.owner]
        gradient = (problem.cross + problem.matrix @ x)[self.owner]
        self.variance = self.move * (2 * gradient + self.move * problem.matrix.diagonal()[self.owner])
        self.spent = self.move * problem.price[self.owner]
        self.turnover = up[self.owner] * (np.maximum(self.size, 0) - np.maximum(old, 0))
        self.turnover -= down[self.owner] * (np.minimum(self.size, 0) - np.minimum(old, 0))
        self.trades = (self.size != 0).astype(int) - (old != 0)
        self.bonds = (np.abs(held + self.size) > TOLERANCE).astype(int) - (np.abs(held + old) > TOLERANCE)
        self.bonds *= problem.is_bond[self.owner]


def _excess(problem: Rebalancing, x: Floats, spent: Any = 0.0, turnover: Any = 0.0) -> tuple[Any, Any]:
    """By how much x exceeds the limits on turnover and on cash, after these changes to the two."""
    return (
        np.maximum(problem.turnover(x) + turnover - problem.most_turnover - _EXACT, 0),
        np.maximum(problem.price @ x + spent - problem.spend[1] - _EXACT, 0),
    )


def _few_enough(problem: Rebalancing, x: Floats, bonds: Floats, trades: Floats) -> Mask:
    spare_bonds = problem.most_bonds - problem.bonds(x).sum()
    return (bonds <= spare_bonds) & (trades <= problem.most_trades - np.count_nonzero(x))


def _balance_cash(problem: Rebalancing, x: Floats, lots: Lots) -> Floats:
    """Move by lots to meet the turnover limit, then the cash limit, and then to invest idle cash.

    Each step is the one that adds the least variance for the progress that it makes.
    """
    x = x.copy()
    for _ in range(_MOST_STEPS):
        (over, owed), idle = _excess(problem, x), max(problem.spend[0] - problem.price @ x, 0)
        if not (over or owed or idle):
            return x
        # Long steps first, since a fine increment would take thousands of short ones.
        for distance in ((over or owed or idle) / 4, 0.0):
            steps = _Steps(problem, x, lots, distance)
            still_over, still_owed = _excess(problem, x, steps.spent, steps.turnover)
            if over:
                progress = over - still_over
            elif owed:
                progress = np.where(still_over > 0, 0, owed - still_owed)
            else:
                progress = np.where(still_over + still_owed > 0, 0, np.minimum(steps.spent, idle))
            useful = np.flatnonzero(
                (progress > _EXACT / 10) & _few_enough(problem, x, steps.bonds, steps.trades)
            )
            if len(useful):
                best = useful[(steps.variance[useful] / progress[useful]).argmin()]
                x[steps.owner[best]] = steps.size[best]
                break
        else:
            break
    if any(_excess(problem, x)):
        raise OverLimits("No trades in these lots stay within the cash and the turnover. Use smaller lots.")
    return x


def _swap_lots(problem: Rebalancing, x: Floats, lots: Lots) -> Floats:
    """Move a lot from one candidate to another for as long as that lowers the variance."""
    x = x.copy()
    for _ in range(_MOST_PAIRS):
        steps = _Steps(problem, x, lots)
        possible = _few_enough(problem, x, steps.bonds, steps.trades)
        rate = np.where(possible, steps.variance / np.maximum(np.abs(steps.move), 1e-300), np.inf)
        order = np.argsort(rate, kind="stable")
        up, down = (order[side[order]][:_PAIRED] for side in (steps.move > 0, steps.move < 0))
        if not len(up) or not len(down):
            break
        change, spent, turnover, bonds, trades = (
            np.add.outer(each[up], each[down])
            for each in (steps.variance, steps.spent, steps.turnover, steps.bonds, steps.trades)
        )
        both = problem.matrix.block(steps.owner[up], steps.owner[down])
        change += 2 * np.outer(steps.move[up], steps.move[down]) * both
        allowed = (sum(_excess(problem, x, spent, turnover)) == 0) & _few_enough(problem, x, bonds, trades)
        allowed &= problem.spend[0] - problem.price @ x - spent <= np.abs(steps.move[up, None])
        change[~allowed | np.equal.outer(steps.owner[up], steps.owner[down])] = np.inf
        if change.min() >= -1e-4 * abs(problem.objective(x)):
            break
        first, second = divmod(int(change.argmin()), len(down))
        pair = [up[first], down[second]]
        x[steps.owner[pair]] = steps.size[pair]
    return x
