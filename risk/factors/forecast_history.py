"""Past moves of some drivers, with a stand-in for each move that is missing or stale."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import InputError, listing
from risk.factors.forecast_model import ageing
from risk.market.market import Market
from risk.market.snapshot import RELATIVE
from risk.market.spacing import BUSINESS_DAYS
from risk.market.tenors import tenor_years

MEMORY = 4000
"""The most periods that a forecast looks back."""

LEAST_MOVES = 30
"""The fewest moves from which risk is forecast."""

_OTHER_KINDS = ("equity", "fx", "spread", "vol")
_STALE_RUN = 5  # unchanged quotes in a row
_STALE_DRIFT = {"equity": 2.0, "fx": np.inf}  # how far peers must move meanwhile; otherwise 10 bp
_PEER_DECAY = 0.99
_PRIOR_MOVES = 5  # weight of the prior that a driver is like its peers


@dataclass(frozen=True, eq=False)
class Gaps:
    """The `columns` with missing moves. Arrays are period x those columns.

    `peers` is the move of neighbouring tenors, or the mean move of other drivers of the same kind.
    `scatter` is the mean squared distance of the quoted drivers from their own peers.
    """

    columns: Ints
    missing: Mask
    peers: Floats
    scatter: Floats

    def rows(self, chosen: slice | Mask) -> "Gaps":
        """The same for some of the periods."""
        return Gaps(self.columns, self.missing[chosen], self.peers[chosen], self.scatter[chosen])

    def open(self) -> "Gaps":
        """Only the columns in which a move is missing."""
        some = self.missing.any(axis=0)
        return Gaps(self.columns[some], self.missing[:, some], self.peers[:, some], self.scatter[:, some])


@dataclass(frozen=True, eq=False)
class Past:
    """The moves known on one date, period x driver and oldest first, in bp or percent.

    Where a move was `missing` (period x `gapped` columns), it is the part that its peers explain,
    and `unexplained` is the variance of the rest.
    """

    drivers: list[str]
    days: Floats
    spacing: str
    moves: Floats
    gapped: Ints
    missing: Mask
    unexplained: Floats

    @property
    def days_per_period(self) -> float:
        """Business days from one row to the next."""
        return BUSINESS_DAYS[self.spacing]

    def completed(self, seed: int) -> Floats:
        """`moves` for use as scenarios: a missing one also takes a normal draw of its unexplained part."""
        if not len(self.gapped):
            return self.moves
        moves, noise = self.moves.copy(), np.random.default_rng([seed, 1]).normal(size=self.missing.shape)
        moves[:, self.gapped] += noise * self.missing * np.sqrt(self.unexplained)
        return moves

    @property
    def relative(self) -> Mask:
        """Which drivers move in percent."""
        return np.array([label.startswith(RELATIVE) for label in self.drivers], dtype=bool)


class MoveHistory:
    """The moves of `drivers`, from which `until` gives what was known on any date, without pandas.

    A period in which one of their curves, or one kind of driver, has no move at all is left out.
    `whole=False` keeps only what a forecast on the market's own `as_of` needs.
    """

    def __init__(self, market: Market, drivers: Sequence[str], *, whole: bool = True) -> None:
        changes = market.changes() if whole else market.changes().iloc[-2 * MEMORY :]
        self.drivers = list(drivers)
        self._spacing, self._as_of = market.spacing, market.as_of
        self._calendar = changes.index.to_numpy().astype("datetime64[D]")
        moves = changes.to_numpy()[:, changes.columns.get_indexer(self.drivers)]
        groups, own = (np.array([group_of(label) for label in x]) for x in (changes.columns, self.drivers))
        self._quoted: dict[str, Mask] = {}
        found = [Gaps(np.zeros(0, int), moves[:, :0] > 0, moves[:, :0], moves[:, :0])]
        for group in dict.fromkeys(own.tolist()):
            columns = np.flatnonzero(own == group)
            held, peers = moves[:, columns], changes.loc[:, groups == group]
            self._quoted[group] = peers.notna().to_numpy().any(axis=1)
            suspect = (np.isnan(held) & self._quoted[group][:, None]).any(axis=0) | _ever_still(held)
            if suspect.any():
                labels = [self.drivers[column] for column in columns[suspect]]
                found.append(_gaps(peers, group, labels, columns[suspect]))
        kept = np.logical_and.reduce([np.ones(len(moves), bool), *self._quoted.values()])
        self._rows = np.flatnonzero(kept)
        self._moves = np.nan_to_num(moves if kept.all() else moves[kept], copy=False)
        self._gaps = Gaps(*map(np.hstack, zip(*(vars(gaps).values() for gaps in found), strict=True))).rows(
            kept
        )

    def until(self, day: date | np.datetime64 | int | None = None, lag: int = 0) -> Past:
        """The moves up to `day` (a date or day number), less the last `lag` where there are enough."""
        last = np.datetime64(self._as_of if day is None else day, "D")  # type: ignore[call-overload]
        end = int(np.searchsorted(self._calendar, last, side="right"))
        start, stop = np.searchsorted(self._rows, [end - MEMORY, end])
        if stop - start < LEAST_MOVES and self.drivers:
            raise self._too_short(last, end, stop - start)
        chosen = slice(start, stop - min(lag, max(stop - start - LEAST_MOVES, 0)))
        moves, gaps = self._moves[chosen], self._gaps.rows(chosen).open()
        unexplained = np.zeros(0)
        if len(gaps.columns):
            moves = moves.copy()
            moves[:, gaps.columns], unexplained = _filled(moves[:, gaps.columns], gaps)
        days = self._calendar[self._rows[chosen]]
        return Past(self.drivers, days, self._spacing, moves, gaps.columns, gaps.missing, unexplained)

    def _too_short(self, last: np.datetime64, end: int, count: int) -> InputError:
        shortest = min(self._quoted, key=lambda group: self._quoted[group][:end].sum())
        labels = listing((label for label in self.drivers if group_of(label) == shortest), 4)
        return InputError(
            f"The history of {labels} has {count} usable {self._spacing} moves up to {last}, and a risk "
            f"forecast needs at least {LEAST_MOVES}. Load a year or more of history, or choose a later date."
        )


def group_of(label: str) -> str:
    """A driver's curve ("" for a market's only one), or its kind: equity, fx, spread or vol."""
    name, colon, _ = label.partition(":")
    return name if colon else ""


def is_rate(label: str) -> bool:
    """Whether a driver is a tenor of a curve."""
    return group_of(label) not in _OTHER_KINDS


def _ever_still(moves: Floats) -> Mask:
    still = moves == 0
    runs = [still[back : len(still) - _STALE_RUN + back + 1] for back in range(_STALE_RUN)]
    return np.logical_and.reduce(runs).any(axis=0) if len(moves) >= _STALE_RUN else still.any(axis=0)


def _gaps(group_moves: pd.DataFrame, group: str, labels: list[str], columns: Ints) -> Gaps:
    """Each row uses only itself and earlier rows, so one pass serves every date."""
    moves, chosen = group_moves.to_numpy(), group_moves.columns.get_indexer(labels)
    if group in _OTHER_KINDS:
        peers = _mean_of_others(moves)
    else:
        peers = _neighbours(moves, np.array(tenor_years(c.rpartition(":")[2] for c in group_moves.columns)))
    squares = (moves - peers) ** 2
    counts = (~np.isnan(squares)).sum(axis=1)
    # A lone quote has no peer to differ from, so its whole move counts as its own.
    scatter = np.where(
        counts, np.nansum(squares, axis=1) / np.maximum(counts, 1), np.nansum(moves**2, axis=1)
    )
    moves, alone, peers = moves[:, chosen], np.isnan(peers[:, chosen]), np.nan_to_num(peers[:, chosen])
    missing = np.isnan(moves) | (_stale(moves, peers, group) & ~alone)
    return Gaps(columns, missing, peers, np.broadcast_to(scatter[:, None], moves.shape))


def _stale(moves: Floats, peers: Floats, group: str) -> Mask:
    """Quotes that have stood still while their peers moved on. A price that never moved is a peg."""
    row = np.arange(len(moves))[:, None]
    changed = np.maximum.accumulate(np.where(moves != 0, row, 0), axis=0)
    path = np.cumsum(peers, axis=0)
    far = np.abs(path - np.take_along_axis(path, changed, axis=0)) > _STALE_DRIFT.get(group, 10.0)
    stale = np.maximum.accumulate(np.where(far & (row - changed >= _STALE_RUN), row, 0), axis=0) > changed
    return stale & np.logical_or.accumulate(np.abs(moves) > 0, axis=0) if group == "equity" else stale


def _mean_of_others(moves: Floats) -> Floats:
    quoted, known = ~np.isnan(moves), np.nan_to_num(moves)
    others = quoted.sum(axis=1, keepdims=True) - quoted
    return (known.sum(axis=1, keepdims=True) - known) / np.where(others, others, np.nan)


def _neighbours(moves: Floats, years: Floats) -> Floats:
    """Each tenor's move interpolated from the nearest other quoted tenors, flat beyond their ends."""
    padded = np.pad(moves, ((0, 0), (1, 1)), constant_values=np.nan)
    years, place, blank = (
        np.pad(years, 1, constant_values=np.nan),
        np.arange(len(years) + 2),
        np.isnan(padded),
    )
    left = np.maximum.accumulate(np.where(blank, 0, place), axis=1)[:, :-2]
    right = np.minimum.accumulate(np.where(blank, place[-1], place)[:, ::-1], axis=1)[:, ::-1][:, 2:]
    low, high = (np.take_along_axis(padded, side, axis=1) for side in (left, right))
    between = low + (high - low) * (years[1:-1] - years[left]) / (years[right] - years[left])
    return np.where(np.isnan(between), np.fmax(low, high), between)


def _filled(moves: Floats, gaps: Gaps) -> tuple[Floats, Floats]:
    """Regress each driver on its peers, starting from a slope of one and their usual scatter."""
    ages = ageing(_PEER_DECAY, len(moves))
    weights = ages[:, None] * ~gaps.missing
    prior = _PRIOR_MOVES * (ages @ gaps.peers**2) / ages.sum() + np.finfo(float).tiny
    weighted = weights * gaps.peers
    slope = ((weighted * moves).sum(axis=0) + prior) / ((weighted * gaps.peers).sum(axis=0) + prior)
    explained = slope * gaps.peers
    squares = (weights * (moves - explained) ** 2).sum(axis=0) + _PRIOR_MOVES * (
        ages @ gaps.scatter
    ) / ages.sum()
    return np.where(gaps.missing, explained, moves), squares / (weights.sum(axis=0) + _PRIOR_MOVES)
