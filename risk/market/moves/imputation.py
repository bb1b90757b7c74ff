"""Estimates a missing move, by regression on series of its kind (its peers) or else from another day."""

from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.market.moves.arithmetic import additive, compounded, latest_marked
from risk.market.risk_factors import EQUITY, FX, RATES, SPREAD, VOL, Kind

PRIOR_MOVES = 5
"""The weight, in moves, of the prior that a series is like its peers."""

MEMORY = 4000
"""The most periods that a forecast or a regression looks back."""

_ENOUGH_MOVES = 20  # from which a series' own slope needs no prior
_CLOSEST = 4  # the most single peers in a regression
_CANDIDATES = 12  # the most correlated peers, from which those are chosen
_MOVES_EACH = 30  # moves that a series needs for each single peer
_MOST_OF = 0.8  # the share of some periods in which a peer must be quoted to cover them
_MOST_PEERS = 128  # in the peers' mean, which more would hardly change
_MOVES_FOR_DRIFT = 500  # a shorter history's mean return is luck, and is not carried to other days
_SEARCHED_CELLS, _SEARCHED_ROWS = 100_000, 250
_STALE_RUN = 5  # unchanged quotes in a row
# How far the peers must move during such a run, in the kind's unit. An exchange rate may be pegged.
_STALE_DRIFT = {RATES: 10, EQUITY: 2, FX: np.inf, SPREAD: 10, VOL: 10}


def mean_of_others(moves: Floats) -> Floats:
    """For each cell, the mean of the other moves in its row; NaN if there are none."""
    quoted = ~np.isnan(moves)
    known = np.where(quoted, moves, 0.0)
    others = quoted.sum(axis=1, keepdims=True) - quoted
    return (known.sum(axis=1, keepdims=True) - known) / np.where(others, others, np.nan)


def slopes_on(peers: Floats, moves: Floats, weights: Floats, ages: Floats) -> Floats:
    """Each tenor's weighted least-squares slope on its column of `peers`, shrunk towards one.

    `ages` has each period's weight. `weights` is the same by period and tenor, but zero where a move is
    missing.
    """
    prior = PRIOR_MOVES * (ages @ peers**2) / ages.sum() + np.finfo(float).tiny
    weighted = weights * peers
    return ((weighted * moves).sum(axis=0) + prior) / ((weighted * peers).sum(axis=0) + prior)


@dataclass(frozen=True, eq=False)
class PeerFit:
    """The moves that peers explain, period x series, and the number of coefficients for each series."""

    explained: Floats
    coefficients: Ints


class PeerMoves(NamedTuple):
    """The moves of all series of one kind, series x period, in the forms that `regress_on_peers` needs.

    `series` has NaN and `zeroed` has 0 where a move is not `quoted`. `present` is that mask as numbers.
    A backtest makes them once and takes each day's window from them.
    """

    series: Floats
    quoted: Mask
    zeroed: Floats
    present: Floats

    @classmethod
    def of(cls, moves: Floats) -> "PeerMoves":
        """From period x series, with NaN where unknown."""
        series = np.ascontiguousarray(moves.T)
        quoted = ~np.isnan(series)
        return cls(series, quoted, np.where(quoted, series, 0.0), quoted.astype(np.float32))

    def during(self, periods: slice | Ints) -> "PeerMoves":
        """Some of the periods."""
        return PeerMoves(*(table[:, periods] for table in self))


def regress_on_peers(moves: PeerMoves, columns: Ints, known: Mask) -> PeerFit:
    """Regress each of `columns` on the mean of the series that cover its gaps, and on the few most like it.

    `known` (period x `columns`) marks the moves to fit. A series gains one predictor for each 30 moves, so a
    short history is not overfitted. What is explained is NaN in a period in which no other series moved.
    """
    series, quoted, zeroed, present = moves
    peers, alike = _covering_means(zeroed, present, columns), _most_alike(zeroed, present, columns)
    explained, counts = np.empty(known.shape, order="F"), np.zeros(len(columns), dtype=int)
    for place, column in enumerate(columns):
        mean = peers[place]
        rows = known[:, place] & ~np.isnan(mean)
        if np.count_nonzero(rows[-MEMORY:]) >= _MOVES_FOR_DRIFT:
            rows[:-MEMORY] = False
        count, gaps = int(np.count_nonzero(rows)), ~quoted[column]
        closest = (
            k
            for k in alike[place]
            if k != column and _is_mostly_quoted(quoted[k], gaps) and _is_mostly_quoted(quoted[k], rows)
        )
        predictors = [mean]
        for other in islice(closest, min(_CLOSEST, count // _MOVES_EACH)):
            own, seen = series[other], quoted[other]
            predictors.append(
                own if seen.all() else np.where(seen, own, _least_squares(own, [mean], rows & seen)[0])
            )
        explained[:, place], counts[place] = _least_squares(series[column], predictors, rows)
    return PeerFit(explained, counts)


def net_of_closed_days(moves: Floats, closed: Mask, kind: Kind) -> Floats:
    """Take the estimated moves on `closed` days out of the first real move after them.

    That real move spans the closed days too. Without this they would count twice, and the series would not
    end at its real quote.
    """
    if not closed.any():
        return moves
    moves = moves.copy()
    rows, columns = np.nonzero(closed[:-1] & ~closed[1:])
    rest = additive(moves[rows + 1, columns], kind)
    running = np.ones(len(rows), dtype=bool)
    for back in range(len(moves)):
        running &= (rows >= back) & closed[rows - back, columns]
        if not running.any():
            break
        rest = rest - np.where(running, additive(moves[rows - back, columns], kind), 0)
    moves[rows + 1, columns] = compounded(rest, kind)
    return moves


def donors(lacking: Mask, usable: Mask, days: Ints) -> tuple[Ints, Floats]:
    """For each `lacking` period, choose a `usable` one whose move it borrows, and a sign for that move.

    The latest lacking period borrows the latest usable one, the one before borrows the one before, and so on,
    starting again when they run out. So all are used equally. The signs are random but fixed by the date, so
    a short history's trend is not repeated and every run gives the same result.
    """
    recent = np.flatnonzero(usable)
    if (recent >= len(usable) - MEMORY).sum() >= _ENOUGH_MOVES:
        recent = recent[recent >= len(usable) - MEMORY]
    chosen = recent[::-1][np.arange(lacking.sum()) % len(recent)][::-1]
    coins = np.random.default_rng(0).random(2**14) < 0.5
    return chosen, np.where(coins[days[lacking] % len(coins)], 1.0, -1.0)


def ever_still(moves: Floats) -> Mask:
    """Mark the columns that have ever been unchanged for long enough to need the test in `stale`."""
    still = moves == 0
    runs = [still[back : len(still) - _STALE_RUN + back + 1] for back in range(_STALE_RUN)]
    return np.logical_and.reduce(runs).any(axis=0) if len(moves) >= _STALE_RUN else still.any(axis=0)


def stale(moves: Floats, peers: Floats, kind: Kind) -> Mask:
    """Mark the quotes that have stayed unchanged while their peers moved.

    A share price that has never moved is taken to be fixed, and is not marked.
    """
    row = np.arange(len(moves))[:, None]
    changed = np.maximum(latest_marked(moves != 0), 0)
    path = np.cumsum(peers, axis=0)
    far = np.abs(path - np.take_along_axis(path, changed, axis=0)) > _STALE_DRIFT[kind]
    still = latest_marked(far & (row - changed >= _STALE_RUN)) > changed
    return still & np.logical_or.accumulate(np.abs(moves) > 0, axis=0) if kind == EQUITY else still


def _is_mostly_quoted(quoted: Mask, periods: Mask) -> bool:
    return bool(np.count_nonzero(quoted & periods) >= _MOST_OF * np.count_nonzero(periods))


def _covering_means(zeroed: Floats, present: Floats, columns: Ints) -> Floats:
    """`columns` x period: the mean move of the series that were quoted through most of that column's gaps.

    The mean of all series would not do. It would be of many series where the regression is fitted and of few
    where it is used, and so would have another variance there.
    """
    gaps, best = 1 - present[columns], np.arange(len(zeroed))
    if len(best) > _MOST_PEERS:
        best = np.argsort(-present.sum(axis=1), kind="stable")[:_MOST_PEERS]
        zeroed, present = zeroed[best], present[best]
    others = best != columns[:, None]
    covering = others & (gaps @ present.T >= _MOST_OF * gaps.sum(axis=1, keepdims=True))
    means = np.full(gaps.shape, np.nan)
    for chosen in (covering, others):  # the mean of all is used where no covering series moved
        if (wanted := np.isnan(means)).any():
            counts = chosen.astype(np.float32) @ present
            np.divide(chosen.astype(float) @ zeroed, counts, out=means, where=wanted & (counts > 0))
    return means


def _most_alike(zeroed: Floats, present: Floats, columns: Ints) -> Ints:
    """For each of `columns`, the series whose latest moves are most correlated with its own, best first."""
    latest = slice(-max(_SEARCHED_CELLS // len(zeroed), _SEARCHED_ROWS), None)
    recent = zeroed[:, latest]
    sizes = present[columns, latest].astype(float) @ (recent**2).T
    unlike = -np.abs(recent[columns] @ recent.T) / np.sqrt(np.where(sizes > 0, sizes, np.inf))
    best = np.argpartition(unlike, min(_CANDIDATES, len(zeroed) - 1), axis=1)[:, : _CANDIDATES + 1]
    return np.take_along_axis(best, np.take_along_axis(unlike, best, axis=1).argsort(axis=1), axis=1)


def _least_squares(target: Floats, given: list[Floats], rows: Mask) -> tuple[Floats, int]:
    """Least squares over `rows`. While they are few, the slope on the first predictor is drawn to one."""
    if not (count := np.count_nonzero(rows)):
        return given[0], 0
    predictors = np.array([*given, np.ones(len(target))] if count >= _MOVES_FOR_DRIFT else given)
    design = predictors.compress(rows, axis=1)
    among, against = design @ design.T, design @ target[rows]
    if count < _ENOUGH_MOVES:
        prior = PRIOR_MOVES * (1 - count / _ENOUGH_MOVES) * np.nanmean(predictors[0] ** 2)
        among[0, 0] += prior
        against[0] += prior
    scale = np.sqrt(np.where(among.diagonal() > 0, among.diagonal(), 1))
    slopes, _, rank, _ = np.linalg.lstsq(among / np.outer(scale, scale), against / scale, rcond=1e-10)
    return (slopes / scale) @ predictors, int(rank)
