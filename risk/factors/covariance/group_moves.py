"""Imputes the missing moves of the chosen drivers of one group, which is one curve or one kind of series.

A driver that lacks a move while others of its group have one is regressed on those peers. When the whole
group lacks a move, it is regressed on another curve if there is one, and the residual is borrowed from
another day.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.factors.covariance.model import decay_weights
from risk.market.credit import CLASSES
from risk.market.credit.names import read_name
from risk.market.market import Market
from risk.market.moves import imputation
from risk.market.moves.arithmetic import interpolated, latest_marked
from risk.market.risk_factors import RATES, SPREAD, VOL, RiskFactor, kind_of_group

_DECAY = 0.99  # per period, of the weights in a tenor's slope and in residual variances
_LONG_YIELD = 10.0  # years: the yield that a spread is tied to before its history starts


class ImputedMoves(NamedTuple):
    """Period x driver `moves` without blanks.

    `gapped` lists the columns that have imputed moves. For those columns, `missing` marks the imputed
    periods, and `unexplained` is the variance of the regression's residual.
    """

    moves: Floats
    gapped: Ints
    missing: Mask
    unexplained: Floats


class GroupMoves:
    """The one-period moves of `labels`, which are all of one `group`, from the market's move `first` on.

    What the constructor works out for a period uses only that period and earlier ones, so one instance serves
    every date of a backtest.

    Attributes
    ----------
    quoted : array of bool
        The periods in which anything in the group has a move.
    informed : array of bool
        Those, and the periods in which another curve of the same currency has one.
    closed : array of bool, or None
        Date x label: the series kept its last level while others of its kind were quoted.
    """

    def __init__(self, market: Market, group: str, labels: list[str], first: int) -> None:
        joint, changes = market.joint, market.changes()
        table = changes.to_numpy()[first:]
        self._name, self._kind = group or next(iter(joint.columns)), kind_of_group(group)
        columns = joint.columns[self._name]
        moves, chosen = table[:, columns], changes.columns[columns].get_indexer(labels)
        self._relative_levels: Floats | None = None
        if self._kind in (SPREAD, VOL):
            # Moves in proportion to a level are stored as they would be at the usual level.
            levels = joint.levels[first : len(changes) + 1, columns]
            relative = _relative_levels(joint.labels[columns], levels)
            moves, self._relative_levels = moves / relative[:-1], relative[:, chosen]
        self.quoted = self.informed = ~np.isnan(moves).all(axis=1)
        self._moves = np.nan_to_num(moves[:, chosen], copy=False)
        self.closed: Mask | None = None
        self._other_curves: dict[str, Floats] = {}
        if self._kind != RATES:
            closed = joint.closed(group, slice(first, len(changes) + 1))
            if closed.any():
                # Neither the day of a closure nor the move that spans it shows how the series moves with
                # others, so the regression leaves both out.
                self.closed, spanned = closed[:, chosen], closed[1:] | closed[:-1]
                self._spanned = (spanned & ~np.isnan(moves))[:, chosen]
                moves = np.where(closed[1:], np.nan, moves)
        elif not self.quoted.all():
            self._find_curves(market, table, joint.years[self._name][chosen])
        self._long_yield_moves: Floats | None = None
        if self._kind == SPREAD and not self.quoted.all():
            curve, years = next(iter(joint.years.items()))
            long_yield = interpolated(table[:, joint.columns[curve]], years, np.array([_LONG_YIELD]))
            self._long_yield_moves = np.nan_to_num(long_yield)
        own = moves[:, chosen]
        is_incomplete = (np.isnan(own) & self.quoted[:, None]).any(axis=0) | imputation.ever_still(own)
        self._incomplete, self._places = np.flatnonzero(is_incomplete), chosen[is_incomplete]
        if is_incomplete.any():
            self._find_peers(moves, joint.years.get(self._name))

    def source(self, borrows: bool) -> str:
        """How missing moves are imputed, in words. `borrows` is for periods when the group has no move."""
        if not borrows:
            return "a regression on similar series"
        if self._other_curves:
            return f"a regression on {next(iter(self._other_curves))}, plus what it left on other days,"
        return "a draw of its own moves from other days, not what happened then,"

    def filled(self, rows: Ints, days: Ints) -> ImputedMoves:
        """The moves of the periods `rows`, with missing ones imputed from those periods alone."""
        quoted = self.quoted[rows]
        if not quoted.any():
            return self._without_history(rows)
        own = self._imputed_from_peers(rows[quoted])
        if quoted.all():
            return own
        moves = np.zeros((len(rows), own.moves.shape[1]))
        missing = np.zeros((len(rows), len(own.gapped)), dtype=bool)
        moves[quoted], missing[quoted] = own.moves, own.missing
        lacking = ~quoted
        if self._long_yield_moves is not None and (first := int(quoted.argmax())):
            moves[:first], donors = _continued_back(
                own.moves, self._long_yield_moves[rows[quoted]], self._long_yield_moves[rows[:first]]
            )
            missing[:first], lacking[:first] = own.missing[donors], False
        # Whole rows are borrowed, so that the group's drivers keep their correlations.
        for other in [*(curve[rows] for curve in self._other_curves.values()), np.zeros(moves.shape)]:
            covered = ~np.isnan(other[:, 0])
            wanted, shared = lacking & covered, quoted & covered
            if wanted.any() and shared.any():
                decay = decay_weights(_DECAY, int(shared.sum()))
                explained = other * imputation.slopes_on(other[shared], moves[shared], decay[:, None], decay)
                donors, signs = imputation.donors(wanted, shared, days)
                rest = moves[donors] - explained[donors]
                # A price that more than doubled cannot fall by as much.
                rest *= np.where(self._kind.relative & (rest >= 100), 1, signs[:, None])
                moves[wanted], missing[wanted] = explained[wanted] + rest, missing[donors]
                lacking &= ~wanted
        return ImputedMoves(moves, own.gapped, missing, own.unexplained)

    def at_levels(self, filled: ImputedMoves, today: int) -> ImputedMoves:
        """Rescale spreads' and volatilities' moves from usual levels to the levels after `today` periods."""
        if self._relative_levels is None:
            return filled
        level = self._relative_levels[today]
        unexplained = filled.unexplained * level[filled.gapped] ** 2
        return filled._replace(moves=filled.moves * level, unexplained=unexplained)

    def _without_history(self, rows: Ints) -> ImputedMoves:
        """With no move of its own to fit, a curve moves as the most similar other curve."""
        moves = np.nan_to_num(next(iter(self._other_curves.values()), self._moves)[rows])
        return ImputedMoves(moves, np.zeros(0, int), moves[:, :0] > 0, np.zeros(0))

    def _find_curves(self, market: Market, table: Floats, years: Floats) -> None:
        """Find the other curves' moves at these maturities: the same currency first, and real curves last."""
        joint, currencies, curves = market.joint, market.currencies, market.curves
        foreign = {name: currencies[name] != currencies[self._name] for name in curves if name != self._name}
        for name in sorted(
            foreign, key=lambda name: (foreign[name], curves[name].kind in ("real", "inflation"))
        ):
            moves = interpolated(table[:, joint.columns[name]], joint.years[name], years)
            self._other_curves[name] = moves
            if not foreign[name]:
                self.informed = self.informed | ~np.isnan(moves[:, 0])

    def _find_peers(self, moves: Floats, years: Floats | None) -> None:
        """Find each incomplete driver's peer move: from neighbouring tenors, or the mean of its kind."""
        if years is None:
            peers, self._all = imputation.mean_of_others(moves), imputation.PeerMoves.of(moves)
        else:
            peers = interpolated(moves, years, years, leave_out=True)
        squares = (moves - peers) ** 2
        counts = (~np.isnan(squares)).sum(axis=1)
        # A lone quote has no peer to differ from, so its whole move counts as its own.
        self._peer_variance = np.where(
            counts, np.nansum(squares, axis=1) / np.maximum(counts, 1), np.nansum(moves**2, axis=1)
        )
        own, peers = moves[:, self._places], peers[:, self._places]
        self._peers = np.nan_to_num(peers)
        still = imputation.stale(own, self._peers, self._kind) & ~np.isnan(peers)
        self._missing = np.isnan(own) | still

    def _imputed_from_peers(self, rows: Ints) -> ImputedMoves:
        """Impute moves from within the group, for periods in which at least one of its drivers moved."""
        span = slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] == len(rows) - 1 else rows
        moves = self._moves[span]
        if not len(self._incomplete) or not (some := self._missing[span].any(axis=0)).any():
            return ImputedMoves(moves, np.zeros(0, int), moves[:, :0] > 0, np.zeros(0))
        gapped, missing = self._incomplete[some], self._missing[span][:, some]
        own, decay = moves[:, gapped], decay_weights(_DECAY, len(rows))
        # In the column order of `missing`: sums down a narrow table in row order take three times as long.
        spanned = np.zeros_like(missing) if self.closed is None else self._spanned[span][:, gapped]
        weights = decay[:, None] * ~(missing | spanned)
        if self._kind != RATES:
            fit = imputation.regress_on_peers(
                self._all.during(span), self._places[some], ~(missing | spanned)
            )
            explained = np.nan_to_num(fit.explained)
            degrees_share = np.maximum(1 - fit.coefficients / np.maximum((weights > 0).sum(axis=0), 1), 0.5)
        else:
            peers = self._peers[span][:, some]
            explained, degrees_share = peers * imputation.slopes_on(peers, own, weights, decay), 1.0
        prior = imputation.PRIOR_MOVES * (decay @ self._peer_variance[span]) / decay.sum()
        squares = (weights * (own - explained) ** 2).sum(axis=0) / degrees_share + prior
        own = np.where(missing, explained, own)
        if self.closed is not None:
            # The next real move covers the days of the closure, so no variance is lacking.
            closed = self.closed[1:][span][:, gapped]
            own = np.where(spanned & ~missing, imputation.net_of_closed_days(own, closed, self._kind), own)
            missing = missing & ~(closed & spanned)
        moves = moves.copy("K")
        moves[:, gapped] = own
        return ImputedMoves(moves, gapped, missing, squares / (weights.sum(axis=0) + imputation.PRIOR_MOVES))


def _continued_back(moves: Floats, rates: Floats, earlier_rates: Floats) -> tuple[Floats, Ints]:
    """Spreads' moves for the periods before their history starts, and the rows of `moves` that were reused.

    Each is its regression on rates plus a residual. The residuals are repeated in their own order and with
    their own signs. Spreads trend for weeks and widen faster than they tighten, and shuffling would
    understate both.
    """
    slopes = np.linalg.lstsq(rates, moves)[0]
    rest, donors = moves - rates @ slopes, np.arange(-len(earlier_rates), 0) % len(moves)
    return earlier_rates @ slopes + (rest - rest.mean(axis=0))[donors], donors


def _relative_levels(labels: Sequence[str], levels: Floats) -> Floats:
    """Date x series: the latest level over the usual one if moves are proportional to it, or else 1."""
    relative = np.ones(levels.shape)
    latest = np.take_along_axis(levels, np.maximum(latest_marked(~np.isnan(levels)), 0), axis=0)
    for column, label in enumerate(labels):
        factor = RiskFactor.parse(label)
        if factor.kind is VOL:  # a surface's nodes, and not a series, whose moves stay in bp
            relative[:, column] = np.nan_to_num(latest[:, column] / 100, nan=1) if factor.coordinates else 1
        elif (name := read_name(factor.name)) and (own := CLASSES[name.credit_class]).proportional:
            relative[:, column] = np.nan_to_num(np.maximum(latest[:, column], own.floor) / name.usual, nan=1)
    return relative
