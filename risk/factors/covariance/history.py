"""Past moves of some drivers, in which each missing or stale move is imputed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pandas as pd

from risk.config.var import LEAST_MOVES
from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import InputError, listing
from risk.dates.days import to_days
from risk.factors.covariance.events import PastEvents
from risk.factors.covariance.group_moves import GroupMoves
from risk.market.credit import CreditMarket
from risk.market.events import EventCalendar, clock_of
from risk.market.market import Market
from risk.market.moves.arithmetic import additive, compounded, scale_moves
from risk.market.moves.imputation import MEMORY
from risk.market.moves.spacing import BUSINESS_DAYS, step_lengths
from risk.market.risk_factors import RATES, VOL, RiskFactor, kind_of_group

Day: TypeAlias = date | np.datetime64 | int | None

_NEGLIGIBLE = 0.01  # of the sum of a book's stand-alone risks
_FEW_MISSING = 0.05  # of the scenarios: so few imputed moves do not thin the tails


@dataclass(frozen=True, eq=False)
class Past:
    """The moves known on one date, period x driver and oldest first, in bp or percent.

    A spread that moves in proportion to its level has its past percentage moves applied to that date's level.

    `gapped` lists the columns that have imputed moves, and `missing` (period x those columns) marks them. An
    imputed move is the part that its peers explain, and `unexplained` is the variance of the rest.

    A group is one curve or one kind of series, and `groups` has the columns of each. By group, `borrowed`
    marks the periods in which none of its drivers has a move. `uninformed` marks those of them in which no
    other curve of its currency has one either. `events` are the scheduled events before and after the date.
    """

    drivers: list[str]
    groups: dict[str, Ints]
    days: Floats
    spacing: str
    moves: Floats
    gapped: Ints
    missing: Mask
    unexplained: Floats
    borrowed: dict[str, Mask]
    uninformed: dict[str, Mask]
    events: PastEvents

    @property
    def days_per_period(self) -> float:
        """Business days from one row to the next."""
        return BUSINESS_DAYS[self.spacing]

    def rows(self, chosen: slice | Mask) -> "Past":
        """The same for some of the periods."""
        return replace(
            self,
            days=self.days[chosen],
            moves=self.moves[chosen],
            missing=self.missing[chosen],
            borrowed={group: rows[chosen] for group, rows in self.borrowed.items()},
            uninformed={group: rows[chosen] for group, rows in self.uninformed.items()},
            events=self.events.rows(chosen),
        )

    def completed(self, seed: int, periods: int) -> Floats:
        """The moves as scenarios, of which the latest `periods` will be used.

        A driver that is imputed in over 5% of those periods also gets normal draws of its unexplained part,
        or its tails would be too thin.
        """
        drawn = self.missing[-periods:].mean(axis=0) > _FEW_MISSING if len(self.gapped) else np.zeros(0, bool)
        if not drawn.any():
            return self.moves
        moves, noise = self.moves.copy(), np.random.default_rng([seed, 1]).normal(size=self.missing.shape)
        moves[:, self.gapped] += noise * (self.missing & drawn) * np.sqrt(self.unexplained)
        return moves

    def share_in(self, periods: dict[str, Mask], exposure: Floats) -> Floats:
        """By period, the share of a book's stand-alone risks that lies in the groups that `periods` marks."""
        share = np.zeros(len(self.moves))
        if periods and len(share):
            risks = np.abs(exposure) * np.sqrt(np.mean(self.moves[-LEAST_MOVES:] ** 2, axis=0))
            for group, rows in periods.items():
                share += rows * (risks[self.groups[group]].sum() / (risks.sum() or 1))
        return share

    def informative(self, exposure: Floats) -> "Past":
        """Drop periods in which 99% of a book's risk has no data, so that a tiny holding adds no periods."""
        empty = self.share_in(self.uninformed, exposure) > 1 - _NEGLIGIBLE
        return self.rows(~empty) if empty.any() else self

    def borrowing(self, least: float) -> list[str]:
        """A note, if any is due, about the drivers whose moves are borrowed in more than `least` periods."""
        groups = {group for group, rows in self.borrowed.items() if rows.sum() > least}
        factors = [factor for factor in map(RiskFactor.parse, self.drivers) if factor.group in groups]
        short = [f"curve {each.name}".strip() if each.kind == RATES else each.label for each in factors]
        if not short:
            return []
        return [
            f"The history of {listing(dict.fromkeys(short), 6)} does not cover all of the period; "
            "its own moves from other days stand in, at their own size."
        ]


class MoveHistory:
    """The moves of `drivers`. `until` gives what was known on any date, quickly enough for a backtest.

    A period is left out only if none of the drivers' curves or kinds has a move, so a short series shortens
    no other. `whole=False` keeps only the moves that a forecast on the market's own date needs.
    """

    def __init__(self, market: Market, drivers: Sequence[str], *, whole: bool = True) -> None:
        self.drivers = list(drivers)
        self._market, self._spacing = market, market.spacing
        first = 0 if whole else max(len(market.dates) - 1 - 2 * MEMORY, 0)
        self._calendar = market.dates[first + 1 :].to_numpy().astype("datetime64[D]")
        groups = np.array([RiskFactor.parse(label).group for label in self.drivers])
        self._columns = {group: np.flatnonzero(groups == group) for group in dict.fromkeys(groups.tolist())}
        self._groups = {
            group: GroupMoves(market, group, [self.drivers[column] for column in columns], first)
            for group, columns in self._columns.items()
        }
        informed = [group.informed for group in self._groups.values()]
        self._rows = np.flatnonzero(np.any(informed, axis=0) if informed else np.ones(len(self._calendar)))
        self._events = _events(market, self.drivers, first)

    def until(
        self, day: Day = None, lag: int = 0, periods: int | None = MEMORY, *, at_latest_levels: bool = False
    ) -> Past:
        """The latest `periods` moves up to `day`, or all if None, less the last `lag` if enough remain.

        `day` is a date or a day number. Moves that are in proportion to a level are applied to that day's
        level, or with `at_latest_levels` to the level on the market's own date.
        """
        last = np.datetime64(self._market.as_of if day is None else day, "D")  # type: ignore[call-overload]
        end = int(np.searchsorted(self._calendar, last, side="right"))
        begin = 0 if periods is None else max(end - periods, 0)
        counts = {name: int(group.quoted[begin:end].sum()) for name, group in self._groups.items()}
        if counts and counts[shortest := min(counts, key=counts.__getitem__)] < LEAST_MOVES:
            labels = listing((self.drivers[column] for column in self._columns[shortest]), 4)
            raise InputError(
                f"The history of {labels} has {counts[shortest]} usable {self._spacing} moves up to {last}, "
                f"and a risk forecast needs at least {LEAST_MOVES}. Load a year or more of history, or "
                "choose a later date."
            )
        start, stop = np.searchsorted(self._rows, [begin, end])
        spare = min([stop - start, *counts.values()]) - LEAST_MOVES
        rows = self._rows[start : stop - min(lag, max(spare, 0))]
        return self._past(rows, len(self._calendar) if at_latest_levels else end, int(last.astype(int)))

    def between(self, starts: Ints, ends: Ints, exposure: Floats) -> tuple[Floats, list[str]]:
        """The move from each of the market's rows `starts` to that in `ends`, and notes on what was imputed.

        A driver that lacks a level on either date takes the sum of its one-period moves, real or imputed. Its
        move stays NaN unless over 80% of those periods have data that bears on a book with this `exposure`.
        """
        joint, dates = self._market.joint, self._market.dates
        moves = joint.between(starts, ends, self.drivers)
        wanted = np.isnan(moves)
        for name, group in self._groups.items():
            if group.closed is not None:
                wanted[:, self._columns[name]] |= group.closed[starts] | group.closed[ends]
        if not wanted.any() or not len(self._rows):
            return moves, []
        past = self._whole.informative(exposure)
        rows = np.searchsorted(self._calendar, past.days)
        lengths = np.nan_to_num(step_lengths(dates), nan=1)[rows]
        first, last = np.searchsorted(rows, starts), np.searchsorted(rows, ends)
        wanted &= (last - first > 0.8 * (ends - starts))[:, None]
        notes = []
        for name, columns in self._columns.items():
            columns = columns[wanted[:, columns].any(axis=0)]
            if len(columns) and self._groups[name].informed.any():
                kind = kind_of_group(name)
                steps = additive(scale_moves(past.moves[:, columns], np.sqrt(lengths), kind), kind)
                path = np.vstack([np.zeros(len(columns)), np.cumsum(steps, axis=0)])
                summed = compounded(path[last] - path[first], kind)
                moves[:, columns] = np.where(wanted[:, columns], summed, moves[:, columns])
                taken = np.append(0, np.cumsum(past.borrowed.get(name, np.zeros(len(rows)))))
                borrows = ((taken[last] > taken[first]) & wanted[:, columns].any(axis=1)).any()
                labels = name if kind == RATES else listing((self.drivers[column] for column in columns), 6)
                notes.append(f"{self._groups[name].source(bool(borrows))} stands in for {labels}")
        return moves, notes

    @cached_property
    def _whole(self) -> Past:
        return self._past(self._rows, len(self._calendar), self._events.day)

    def _past(self, rows: Ints, today: int, day: int) -> Past:
        """These periods as known on `day`, with spreads' moves at their levels after `today` periods."""
        days = self._calendar[rows]
        moves = np.empty((len(rows), len(self.drivers)), order="F")  # as each group's are, so copied quickly
        gapped, missing, unexplained = [np.zeros(0, int)], [moves[:, :0] > 0], [np.zeros(0)]
        borrowed, uninformed = {}, {}
        for name, group in self._groups.items():
            filled = group.at_levels(group.filled(rows, days.astype(int)), today)
            columns = self._columns[name]
            together = columns[-1] - columns[0] == len(columns) - 1  # a slice is far quicker to write
            moves[:, slice(columns[0], columns[-1] + 1) if together else columns] = filled.moves
            gapped.append(columns[filled.gapped])
            missing.append(filled.missing)
            unexplained.append(filled.unexplained)
            if not group.quoted[rows].all():
                borrowed[name], uninformed[name] = ~group.quoted[rows], ~group.informed[rows]
        columns, lacking, variances = map(np.hstack, (gapped, missing, unexplained))
        return Past(
            self.drivers,
            self._columns,
            days,
            self._spacing,
            moves,
            columns,
            lacking,
            variances,
            borrowed,
            uninformed,
            replace(self._events.rows(rows), day=day),
        )


def _events(market: Market, drivers: list[str], first: int) -> PastEvents:
    """The events in each of the market's moves from the `first` on, on the clocks of these drivers."""
    calendar, currencies = EventCalendar.of(market.events), market.currencies
    clocks = np.array([clock_of(label, currencies) for label in drivers])
    closes = to_days(market.dates[first:])
    columns = {clock: np.flatnonzero(clocks == clock) for clock in dict.fromkeys(clocks.tolist())}
    marks = {clock: calendar.marks(clock, closes) for clock in columns if market.spacing == "daily"}
    return PastEvents(calendar, next(iter(currencies.values())), int(closes[-1]), columns, marks)


def first_date(market: Market, drivers: Sequence[str], exposure: Floats) -> pd.Timestamp:
    """The date from which the history covers more than a negligible part of a book with this `exposure`."""
    changes = market.changes()
    known = changes.columns.get_indexer(drivers)
    moves = changes.iloc[:, known[known >= 0]]
    risks = np.abs(exposure[known >= 0]) * moves.std().fillna(0).to_numpy()
    groups = {label: RiskFactor.parse(label).group for label in changes}
    quoted = changes.notna().T.groupby(groups).any().T[[groups[label] for label in moves]]
    covered = quoted.to_numpy() @ risks > _NEGLIGIBLE * risks.sum()
    return market.dates[covered.argmax() if covered.any() else 0]


def with_history(market: Market) -> set[str]:
    """The drivers that a forecast on the market's date takes from their histories.

    A spread or a volatility with under 30 moves is not among them. It gives its level, and takes default
    moves.
    """

    def find() -> set[str]:
        live = set(forecastable(market, market.drivers) if market.is_padded else market.drivers)
        volatilities = list(market.joint.labels[market.joint.columns.get(VOL.name, slice(0))])
        if series := [*CreditMarket.of(market.snapshot()).histories, *volatilities]:
            counts = market.changes()[series].iloc[-MEMORY:].count()
            live -= set(counts.index[counts < LEAST_MOVES])
        return live

    return market.memo("with history", find)


def forecastable(market: Market, drivers: Sequence[str], day: Day = None) -> list[str]:
    """The drivers whose risk could be forecast on `day`: those with a level, and 30 moves of their kind."""
    joint = market.joint

    def ready() -> Mask:
        known, table = market.changes().notna().to_numpy(), ~np.isnan(joint.levels[: len(market.dates)])
        for own in joint.columns.values():
            count = np.append(0, known[:, own].any(axis=1).cumsum())
            table[count - count[np.maximum(np.arange(len(count)) - MEMORY, 0)] < LEAST_MOVES, own] = False
        return table

    last = np.datetime64(market.as_of if day is None else day, "D")  # type: ignore[call-overload]
    row = market.dates.searchsorted(last, side="right") - 1
    labels = set(joint.labels[market.memo("forecastable", ready)[row]])
    return [label for label in drivers if label in labels]
