"""Finds the least tracking error within the limits, by solving for a few candidates at a time.

At the optimum most candidates are not traded, or are at a bound. The other trades are called free. Each round
finds the candidates that would lower the variance most if they moved, and solves for them together with the
free trades. With no limit on the number of bonds or trades, this ends at the optimum. With such a limit it is
a local search: the least useful trades are taken out again, and the round is kept only if it gained.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from math import comb

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.core.gram import minimise_factored
from risk.core.qp import Region
from risk.hedging.problem import OverLimits
from risk.hedging.rebalancing.problem import TOLERANCE, Rebalancing

DENSE = 300
"""Past this many free trades, solving for all candidates at once is quicker than a dense matrix."""

# How many new candidates a round tries: a share of the free trades, and at least a fixed number. When a round
# gains too little, the search goes on with the next smaller batch.
_BATCHES = (0.5, 0.15, 0.04, 0.0)
_LEAST_BATCH = (8, 4, 2, 1)
_MOST_ROUNDS = 200
_FEW = 20  # up to this many bonds or trades, each one is tried for a swap
_MOST_EXCHANGES = 3  # passes of such swaps
_MOST_CHOICES = 500  # up to this many sets of bonds, all of them are solved
_WORTH_A_SWAP = 3e-3  # the share of the variance that swaps must remove for the search to go on
_TURNOVER_TOLERANCE = 0.01  # the relative precision of the least turnover that reaches a target
_MOST_TURNOVER = 8.0  # times net assets: where the search for that turnover gives up


def first_trades(problem: Rebalancing) -> Floats:
    """A starting point: trades that meet every limit with the least turnover, whatever their risk."""
    x = np.clip(0.0, problem.lower, problem.upper)
    if (extra := problem.bonds(x).sum() - problem.most_bonds) > 0:
        closable = np.flatnonzero(problem.bonds(x) & _may_trade(problem, -problem.held))
        smallest = closable[np.argsort(np.abs(problem.held[closable]), kind="stable")[: int(extra)]]
        x[smallest] = -problem.held[smallest]
    need = np.clip(spent := problem.price @ x, *problem.spend) - spent
    room = np.where(problem.price == 1, problem.upper - x if need > 0 else x - problem.lower, 0.0)
    if problem.bonds(x).sum() >= problem.most_bonds:
        room[~problem.bonds(x)] = 0
    # Balance the cash with as few trades as possible. Ties go to the holding furthest from the benchmark's.
    for place in np.lexsort((np.sign(need) * problem.active, x < 0 if need > 0 else 0 * x, -room)):
        if abs(need) <= TOLERANCE or not room[place]:
            break
        step = np.clip(need, -room[place], room[place])
        x[place], need = x[place] + step, need - step
    if abs(need) > TOLERANCE:
        action = "bought" if need > 0 else "sold"
        raise OverLimits(
            f"Another {abs(need):.2%} of net assets must be {action} to balance the cash, and no candidate "
            f"can be {action}. Add candidates, loosen their limits, or change the cash."
        )
    if not problem.within_counts(x):
        raise OverLimits(
            f"The cash and the limits take {np.count_nonzero(x):,} trades and leave "
            f"{problem.bonds(x).sum():,} bonds. Allow at least as many trades and bonds."
        )
    if problem.turnover(x) > problem.most_turnover + TOLERANCE:
        raise OverLimits(
            f"The limits on holdings take a turnover of {np.ceil(1e4 * problem.turnover(x)) / 100:g}%. "
            "Allow that much turnover, or more bonds."
        )
    return problem.snap_to_bounds(x)


def _may_trade(problem: Rebalancing, x: Floats) -> Mask:
    return (x >= problem.lower - TOLERANCE) & (x <= problem.upper + TOLERANCE)


def least_risk(problem: Rebalancing, start: Floats | None = None) -> Floats:
    """The trades of least variance. Any `start` must be within the limits."""
    x = first_trades(problem) if start is None else start
    best, level, tried_all = problem.objective(x), 0, False
    for _ in range(_MOST_ROUNDS):
        free = np.flatnonzero(problem.is_free(x))
        if len(free) > DENSE and not tried_all and min(problem.most_bonds, problem.most_trades) > 2 * DENSE:
            whole, tried_all = _all_at_once(problem), True
            if whole is not None and problem.within_counts(whole):
                return whole
        count = max(round(_BATCHES[level] * len(free)), _LEAST_BATCH[level])
        found, pruned = _next_round(problem, x, free, count)
        gain = 0.0 if found is None else best - problem.objective(found)
        if found is not None and gain > 0:
            x, best = found, best - gain
        if gain <= best * (_WORTH_A_SWAP if pruned else 1e-9) and (level := level + 1) == len(_BATCHES):
            break
    return min([_try_swaps(problem, x), *_every_choice(problem)], key=problem.objective)


def _every_choice(problem: Rebalancing) -> Iterator[Floats]:
    """The best trades for each choice of bonds to hold, if there are few choices and no other limit."""
    bonds, others = np.flatnonzero(problem.is_bond), np.flatnonzero(~problem.is_bond)
    if (
        problem.most_bonds >= min(len(bonds), _FEW)
        or min(problem.most_turnover, problem.most_trades) < np.inf
    ):
        return
    closed, count = np.where(problem.is_bond, -problem.held, 0.0), int(problem.most_bonds)
    if comb(len(bonds), count) <= _MOST_CHOICES and _may_trade(problem, closed).all():
        for chosen in combinations(bonds, count):
            if (found := problem.reoptimise(closed, np.append(chosen, others))) is not None:
                yield found


def _try_swaps(problem: Rebalancing, x: Floats) -> Floats:
    """Take out each bond or trade in turn, and replace it with the best others. For small counts only."""
    for _ in range(_MOST_EXCHANGES):
        closing, start = problem.bonds(x).sum() >= problem.most_bonds, problem.objective(x)
        # `rest` is the trade that takes a candidate out of the count: selling all of it, or not trading.
        counted, rest = (problem.bonds(x), -problem.held) if closing else (x != 0, np.zeros(len(x)))
        if counted.sum() > _FEW or not (closing or counted.sum() >= problem.most_trades):
            break
        for place in np.flatnonzero(counted & _may_trade(problem, rest)):
            out = np.arange(len(x)) == place
            lower, upper = np.where(out, rest, problem.lower), np.where(out, rest, problem.upper)
            without, others = replace(problem, lower=lower, upper=upper), np.where(out, rest, x)
            free = np.flatnonzero(without.is_free(others))
            others = others if (solved := without.reoptimise(others, free)) is None else solved
            for count in _LEAST_BATCH[1::2]:
                found, _ = _next_round(without, others, np.flatnonzero(without.is_free(others)), count)
                if found is not None and problem.objective(found) < problem.objective(x):
                    x = found
        if problem.objective(x) > start * (1 - _WORTH_A_SWAP):
            break
    return x


def _all_at_once(problem: Rebalancing) -> Floats | None:
    """The optimum when the numbers of bonds and trades are not limited, by an interior-point method."""
    # In these units a trade and its variance are both near 1.
    unit = np.full(len(problem.held), 1 / len(problem.held))
    risk = unit / np.sqrt(problem.matrix.diagonal().mean() * unit[0] ** 2)
    least, most = (np.array([amount]) / unit[0] for amount in problem.spend)
    region = Region(problem.lower / unit, problem.upper / unit, problem.price[None], least, most)
    cross, budget = problem.cross * risk**2 / unit, problem.most_turnover / unit[0]
    found = minimise_factored(problem.matrix.scaled(risk), cross, region, problem.turnover_rates, budget)
    if found is None:
        return None
    # That method stops just short of the bounds. Put the trades on them, and solve the largest again.
    x = problem.snap_to_bounds(np.clip(found * unit, problem.lower, problem.upper), 1e-4 * unit[0])
    return problem.reoptimise(x, largest(x, problem.is_free(x)))


def largest(x: Floats, among: Mask) -> Ints:
    """The positions of the `DENSE` largest trades among those that are marked."""
    places = np.flatnonzero(among)
    return places[np.argsort(-np.abs(x[places]), kind="stable")[:DENSE]]


def _next_round(problem: Rebalancing, x: Floats, free: Ints, count: int) -> tuple[Floats | None, bool]:
    """Try `count` more purchases and sales. Returns the trades, and whether any were dropped for a limit."""
    rise, fall, charge = _slopes(problem, x, free)
    spare, chosen = _residual_variance(problem, free), problem.is_free(x)
    for slope in (rise, fall):
        gain = np.where(problem.is_free(x), 0.0, np.maximum(-slope, 0) ** 2 / spare)
        first = np.argsort(-gain, kind="stable")[:count]
        chosen[first[gain[first] > 0]] = True
    # Near a limit on the number of bonds or trades, any that counts towards it may have to be dropped.
    for counted, most in ((problem.bonds(x), problem.most_bonds), (x != 0, problem.most_trades)):
        if counted.sum() + 2 * count > most and counted.sum() <= 2 * DENSE:
            chosen |= counted
    buying, pruned = rise < fall, False
    found = problem.reoptimise(x, np.flatnonzero(chosen), buying)
    while found is not None and not problem.within_counts(found):
        before, pruned = chosen.sum(), True
        found, chosen = _prune(problem, found, chosen, charge)
        found = problem.reoptimise(found, np.flatnonzero(chosen), buying) if chosen.sum() < before else None
    return found, pruned


def _slopes(problem: Rebalancing, x: Floats, free: Ints) -> tuple[Floats, Floats, float]:
    """The slope of half the variance as each trade rises and as it falls, and the shadow price of turnover.

    A change also uses cash and turnover. Where those limits bind, it is charged at their Lagrange
    multipliers, which are found from the free trades, since each of those has a net slope of zero.
    """
    gradient, (up, down) = problem.cross + problem.matrix @ x, problem.turnover_rates
    spent = problem.price @ x
    binding = [
        min(spent - problem.spend[0], problem.spend[1] - spent) < 1e-8,
        problem.turnover(x) > problem.most_turnover - 1e-8,
    ]
    rows = np.column_stack([problem.price, np.where(x > 0, up, -down)]) * binding
    cash, charge = np.linalg.lstsq(rows[free], -gradient[free])[0] if len(free) else (0.0, 0.0)
    gradient, charge = gradient + cash * problem.price, max(float(charge), 0.0)
    rise = np.where(x < problem.upper, gradient + charge * np.where(x < 0, -down, up), np.inf)
    fall = np.where(x > problem.lower, -gradient + charge * np.where(x > 0, -up, down), np.inf)
    if binding[0] and not (paid := problem.price == 1)[free].any():
        # No free trade gives the multiplier of cash. Halfway between the best purchase and sale, both gain.
        best = np.array([-rise[paid].min(initial=np.inf), fall[paid].min(initial=np.inf)])
        cash = best.mean() if np.isfinite(best).all() else 0.0
        if spent < problem.spend[1] - 1e-8:
            cash = min(cash, 0.0)
        rise, fall = rise + cash * problem.price, fall - cash * problem.price
    return rise, fall, charge


def _residual_variance(problem: Rebalancing, free: Ints) -> Floats:
    """Each candidate's variance that the free trades cannot offset."""
    from scipy.linalg import cholesky, solve_triangular

    spare, free = problem.matrix.diagonal(), free[:DENSE]
    if len(free):
        rows = problem.matrix.block(free)
        explained = solve_triangular(
            cholesky(rows[:, free], lower=True), rows, lower=True, check_finite=False
        )
        spare = spare - np.einsum("ij,ij->j", explained, explained)
    return np.maximum(spare, problem.matrix.own)


def _prune(problem: Rebalancing, x: Floats, chosen: Mask, charge: float) -> tuple[Floats, Mask]:
    """Meet a limit on numbers by closing the holdings, or cancelling the trades, that add least to risk.

    Forcing trade i to move by d, while the others adjust, adds d^2 / (2 inverse_ii) to half the variance. The
    cheapest is taken out, and the inverse is updated for the next. Returns the trades and those still chosen.
    """
    if closing := problem.bonds(x).sum() > problem.most_bonds:
        counted, rest, most = problem.bonds(x), -problem.held, problem.most_bonds
    else:
        counted, rest, most = x != 0, np.zeros(len(x)), problem.most_trades
    x, chosen = x.copy(), chosen & (counted | problem.is_free(x))
    places = np.flatnonzero(chosen)
    inverse, step = np.linalg.inv(problem.matrix.block(places, places)), (x - rest)[places]
    if np.isfinite(problem.spend[0]) and len(places) > 1 and (price := problem.price[places]).any():
        paid = inverse @ price
        inverse -= np.outer(paid, paid) / (price @ paid) * (1 - 1e-9)  # the others take up the cash
    sale = charge * np.abs(problem.held[places]) * (x[places] >= 0) if closing else np.zeros(len(places))
    removable = (counted & _may_trade(problem, rest))[places]
    for _ in range(min(int(counted.sum() - most), removable.sum())):
        own = np.maximum(inverse.diagonal(), 1e-300)
        last = np.where(removable, step**2 / 2 / np.where(removable, own, 1) + sale, np.inf).argmin()
        column = inverse[last] / own[last]
        step, removable[last] = step - column * step[last], False
        inverse -= np.outer(column, inverse[last])
        x[places[last]], chosen[places[last]] = rest[places[last]], False
    return x, chosen


def least_trading(problem: Rebalancing, target: float) -> tuple[Floats, Rebalancing]:
    """The trades of least turnover that reach a tracking error, and the problem tightened to them.

    If investing or raising the cash is enough, they are the fewest trades that reach it. If the target is out
    of reach, they come as near as the limits allow.
    """
    x = first_trades(problem)
    if problem.tracking_error(x) <= target:
        return x, replace(problem, most_turnover=problem.turnover(x), most_trades=int(np.count_nonzero(x)))
    low = problem.turnover(x)
    x = least_risk(replace(problem, most_turnover=low), x)
    if problem.tracking_error(x) <= target:
        return _fewest_trades(replace(problem, most_turnover=low), x, target)
    most, found, high = min(problem.most_turnover, _MOST_TURNOVER), x, low
    # Tracking error falls as turnover rises: double until the target is passed, then halve the gap.
    while problem.tracking_error(found) > target:
        if high >= most or problem.turnover(found) < high - 1e-6:
            return found, problem
        x, low, high = found, high, min(max(2 * high, 0.01), most)
        found = least_risk(replace(problem, most_turnover=high), x)
    while high - low > max(_TURNOVER_TOLERANCE * high, 1e-6):
        middle = (low + high) / 2
        tried = least_risk(replace(problem, most_turnover=middle), x)
        if problem.tracking_error(tried) <= target:
            found, high = tried, middle
        else:
            x, low = tried, middle
    return found, replace(problem, most_turnover=high)


def _fewest_trades(problem: Rebalancing, found: Floats, target: float) -> tuple[Floats, Rebalancing]:
    """Bisect on the number of trades. `found` are trades that already reach the target."""
    x = first_trades(problem)
    low, high = int(np.count_nonzero(x)), int(np.count_nonzero(found))
    while high - low > max(1, 0.02 * high):
        middle = min(2 * low + 8, (low + high) // 2)
        tried = least_risk(replace(problem, most_trades=middle), x)
        if problem.tracking_error(tried) <= target:
            found, high = tried, middle
        else:
            x, low = tried, middle
    return found, replace(problem, most_trades=high)
