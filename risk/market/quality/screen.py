"""Decides, as of one day, which of a market's quotes to use, which to correct and which to ask about."""

import math
import weakref
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from risk.core.errors import listing
from risk.dates.days import to_day
from risk.market.quality.doubts import NEVER, Doubt, find_doubts
from risk.market.quality.findings import date_range_text
from risk.market.quality.questions import Answer, DoubtfulQuotes, Question
from risk.market.risk_factors import EQUITY, RATES, Kind, RiskFactor, column_in, kind_of_group
from risk.market.tenors import find_tenor

_MOST_NAMED = 3
_LONGEST_ERROR = 5  # quotes; a longer stretch is a change of basis, which dropping would not mend
_LEAST_RELEVANT_ROWS = 260  # a doubtful move this recent always affects today's figures
_MOST_RELEVANT_ROWS = 4000  # rows, which is as far back as a forecast looks
_SLOW_DECAYS = (0.995, 0.9995)  # of the slowest means in the current and through-the-cycle forecasts


class Edit(NamedTuple):
    """A correction to rows `start` up to but not including `stop` of one column.

    Each value becomes value * `factor` + `addend`, or is left blank if there is no `factor`. `hindsight` says
    that the correction rests on a later row, so an analysis on an earlier date saw these rows uncorrected.
    """

    table: str
    column: int
    start: int
    stop: int
    hindsight: bool
    factor: float | None = None
    addend: float = 0.0


class OpenQuestion(NamedTuple):
    """An unanswered question, and the `first` and `last` dates whose quotes or moves depend on the answer.

    It `affects_today` if today's forecasts depend on it too, and is `current` if today's level does. It is
    `lasting` if the series has not come back, so that all its later quotes may be on a wrong basis.
    """

    question: Question
    first: date
    last: date
    affects_today: bool
    current: bool
    lasting: bool


def require_quotes(about: Iterable[OpenQuestion], first_day: int, last_day: int) -> None:
    """Raise `DoubtfulQuotes` if any of a series' quotes between two day numbers is in doubt.

    Fixings are checked this way at the point of use. They are not drivers, so `require_answers` misses them.
    """
    begun = [each for each in about if to_day(each.first) <= last_day]
    if asked := [each.question for each in begun if each.lasting or to_day(each.last) > first_day]:
        raise DoubtfulQuotes(asked)


class _Note(NamedTuple):
    heading: str
    when: str
    subject: str
    detail: str


@dataclass(frozen=True, eq=False)
class ScreenResult:
    """The result of screening on one day: the corrections, the `open` questions, and notes for the user."""

    screen: "Screen"
    edits: tuple[Edit, ...]
    open: tuple[OpenQuestion, ...]
    notes: list[str]

    @cached_property
    def mended(self) -> dict[str, pd.DataFrame]:
        """The tables that screening changed. A quote that is still a question stands as given."""
        tables = {edit.table: self.screen.tables[edit.table] for edit in self.edits}
        values = {name: table.to_numpy(copy=True) for name, table in tables.items()}
        for edit in self.edits:
            cells = values[edit.table][edit.start : edit.stop, edit.column]
            cells[:] = np.nan if edit.factor is None else cells * edit.factor + edit.addend
        return {
            name: pd.DataFrame(values[name], table.index, table.columns, copy=False).__finalize__(table)
            for name, table in tables.items()
        }

    @property
    def questions(self) -> tuple[Question, ...]:
        """The open questions that are recent enough to bear on today's values and forecasts."""
        return tuple(each.question for each in self.open if each.affects_today)

    def open_on(self, label: str) -> tuple[OpenQuestion, ...]:
        """The open questions about one series, however old."""
        return tuple(each for each in self.open if each.question.series == label)

    def asked(
        self, drivers: Iterable[str], start: date | str | None = None, end: date | str | None = None
    ) -> list[Question]:
        """The questions on these drivers that bear on today or, given dates, on that stretch of history."""
        used = set(drivers) if self.open else set()
        if start is None and end is None:
            return [question for question in self.questions if question.series in used]
        since = date.min if start is None else pd.Timestamp(start).date()
        until = date.max if end is None else pd.Timestamp(end).date()
        within = [each.question for each in self.open if each.first <= until and each.last >= since]
        return [question for question in within if question.series in used]

    def require_answers(
        self, drivers: Iterable[str], start: date | str | None = None, end: date | str | None = None
    ) -> None:
        """Raise `DoubtfulQuotes` if any question is `asked`."""
        if asked := self.asked(drivers, start, end):
            raise DoubtfulQuotes(asked)


def screened(
    tables: Mapping[str, pd.DataFrame], until: pd.Timestamp, answers: tuple[Answer, ...] = ()
) -> ScreenResult:
    """Screen tables, named by their curve, or by their kind, as known on `until`."""
    return Screen(tables, answers).on(until)


class Screen:
    """Every doubt in some tables, with the answers about it. `on` gives the result for any day quickly."""

    def __init__(self, tables: Mapping[str, pd.DataFrame], answers: tuple[Answer, ...]) -> None:
        self.tables = dict(tables)
        self._several = sum(kind_of_group(name) == RATES for name in tables) > 1
        self.cases = [
            _Case(name, table, self.label(name, doubt.column), doubt)
            for name, table in self.tables.items()
            for doubt in _cached_doubts(table, kind_of_group(name))
        ]
        self._unmatched: list[tuple[Answer, Edit | None]] = []
        for answer in answers:
            self._attach(answer)

    def on(self, until: pd.Timestamp) -> ScreenResult:
        """The view from a day, which uses no later quote."""
        rows = {name: int(t.index.searchsorted(until, side="right")) - 1 for name, t in self.tables.items()}
        found = [each for case in self.cases for each in case.on(rows[case.name])]
        for answer, edit in self._unmatched:
            if answer.date <= until.date():
                heading = "Dropped, as answered" if edit else "Answer not used"
                detail = "" if edit else "is not in doubt, or not the quote that was asked about"
                found += filter(None, [_Note(heading, str(answer.date), answer.series, detail), edit])
        edits = tuple(each for each in found if isinstance(each, Edit))
        still_open = tuple(each for each in found if isinstance(each, OpenQuestion))
        return ScreenResult(
            self, edits, still_open, _lines(each for each in found if isinstance(each, _Note))
        )

    def label(self, name: str, column: int) -> str:
        """The driver's label for a table's column."""
        return RiskFactor.of_column(name, self.tables[name].columns[column], self._several).label

    def _attach(self, answer: Answer) -> None:
        """Attach an answer to the doubts that it is about, or else keep it for a note."""
        day, dropped = pd.Timestamp(answer.date), None
        for name, table in self.tables.items():
            column = _column_of(answer.series, name, table)
            if column is None or day not in table.index:
                continue
            row = int(table.index.searchsorted(day))
            value = float(table.iat[row, column])
            # Each dividend scales a downloaded history a little, which is no correction.
            tolerance = 0.05 if name == EQUITY.name else 1e-4
            if answer.value is not None and not math.isclose(value, answer.value, rel_tol=tolerance):
                continue
            own = [case for case in self.cases if (case.name, case.doubt.column) == (name, column)]
            about = [case for case in own if case.covers(row, answer.action)]
            for case in about:
                case.answers[row] = answer.action
            if about:
                return
            if answer.action == "drop" and answer.value == value:
                dropped = Edit(name, column, row, row + 1, False)
        self._unmatched.append((answer, dropped))


class _Case:
    """One doubt, and the `answers` about it by row."""

    def __init__(self, name: str, table: pd.DataFrame, label: str, doubt: Doubt) -> None:
        self.name, self.table, self.label, self.doubt = name, table, label, doubt
        self.answers: dict[int, str] = {}

    @cached_property
    def _rows(self) -> list[int]:
        """The rows of the first few quotes in doubt: one more than a short error can have."""
        quoted = self.table.iloc[self.doubt.first : self.doubt.back, self.doubt.column].notna()
        return (self.doubt.first + np.flatnonzero(quoted)[: _LONGEST_ERROR + 1]).tolist()

    def covers(self, row: int, action: str) -> bool:
        """Whether an answer about a row is about this doubt. A bad level is asked about daily."""
        lasting = self.doubt.asked != NEVER and not self._is_change_of_basis and action in ("accept", "drop")
        return row == self.doubt.first or (lasting and row in self._rows[:_LONGEST_ERROR])

    @property
    def _is_change_of_basis(self) -> bool:
        return self.name == EQUITY.name and self.doubt.problem in ("split", "jump of 100 times")

    def on(self, now: int) -> list[Edit | OpenQuestion | _Note]:
        """What follows from the doubt when row `now` is the latest."""
        doubt = self.doubt
        if now < doubt.first:
            return []
        action = next((action for action in self.answers.values() if action != "drop"), None)
        if action == "accept":
            return [self._note("Accepted, as answered", now, doubt.first + 1)]
        if action == "convert":
            return [self._rebased(later=True), self._note("Converted, as answered", now, doubt.back)]
        if action == "adjust" and now < doubt.back:  # once the jump is taken back, it was no split
            return [self._rebased(later=False), self._note("Earlier quotes adjusted, as answered", now)]
        if doubt.certain <= now and doubt.problem == "split" and doubt.back == NEVER:
            return [self._rebased(later=False), self._note("Earlier prices adjusted", now)]
        dropped = [row for row, answered in self.answers.items() if answered == "drop"]
        if doubt.certain <= now or (dropped and doubt.back <= now):
            heading = "Dropped, as answered" if dropped else "Bad data, treated as missing"
            return [
                self._blank(doubt.back, doubt.certain > doubt.first),
                self._note(heading, now, doubt.back),
            ]
        found: list[Edit | OpenQuestion | _Note] = []
        stop = max(dropped, default=doubt.first - 1) + 1
        if dropped:
            found += [self._blank(stop, False), self._note("Dropped, as answered", now, stop)]
        if doubt.back <= now or doubt.asked <= now < doubt.confirmed:
            rows = [row for row in self._rows if row <= now]
            if rows[-1] >= stop or len(rows) > _LONGEST_ERROR:
                found.append(self._open(now, rows))
        return found

    def _open(self, now: int, rows: list[int]) -> OpenQuestion:
        """The question to ask when row `now` is the latest, with the answers that fit it."""
        doubt, dates, row = self.doubt, self.table.index, self.doubt.first
        text = f"{self.label} on {dates[row]:%Y-%m-%d} {doubt.description(dates, now)}."
        short, lasting = len(rows) <= _LONGEST_ERROR, doubt.back > now
        unit = doubt.problem == "jump of 100 times"
        actions: tuple[str, ...]
        if not lasting:
            actions = ("drop",) if short else ("convert", "drop")
        elif self._is_change_of_basis:
            actions = ("convert", "adjust") if unit else ("adjust",)
            if len(rows) == 1:  # a last price ten times too high is likelier a lost decimal point
                actions = ("drop", *actions) if doubt.shift == 10 else (*actions, "drop")
        elif short:
            # A drop covers no quote that the user has not seen, so the question is put on the latest.
            actions, row = ("drop", "convert", "adjust") if unit and len(rows) == 1 else ("drop",), rows[-1]
            if len(rows) > 1:
                text = f"{text[:-1]}, and is still there on {dates[row]:%Y-%m-%d}."
        else:
            actions = ("convert", "adjust") if unit else ("adjust", "convert")
        value = float(self.table.iat[row, doubt.column])
        question = Question(self.label, dates[row].date(), value, text, ("accept", *actions))
        last = (rows[-1] if short else doubt.first) if lasting else doubt.back
        # An older move still matters while it adds a tenth to an exponentially weighted variance.
        age = now - last
        share = max((1 - decay) * decay**age for decay in _SLOW_DECAYS) * doubt.size**2
        heavy = share > 0.1 and age <= _MOST_RELEVANT_ROWS
        affects_today = age <= _LEAST_RELEVANT_ROWS or heavy or (unit and lasting)
        return OpenQuestion(
            question, dates[doubt.first].date(), dates[last].date(), affects_today, short and lasting, lasting
        )

    def _blank(self, stop: int, hindsight: bool) -> Edit:
        return Edit(self.name, self.doubt.column, self.doubt.first, stop, hindsight)

    def _rebased(self, *, later: bool) -> Edit:
        """Undo the jump in the quotes from it on, or else carry it back through those before."""
        doubt, sign = self.doubt, -1 if later else 1
        rows = (doubt.first, doubt.back) if later else (0, doubt.first)
        change = (doubt.shift**sign, 0.0) if doubt.scaled else (1.0, sign * doubt.shift)
        return Edit(self.name, doubt.column, *rows, not later, *change)

    def _note(self, heading: str, now: int, stop: int | None = None) -> _Note:
        doubt, dates = self.doubt, self.table.index
        when = date_range_text(dates[doubt.first], dates[doubt.first if stop is None else min(stop - 1, now)])
        return _Note(
            heading, when, f"{self.name} {self.table.columns[doubt.column]}", doubt.description(dates, now)
        )


_scans: dict[int, tuple[object, list[Doubt]]] = {}


def _cached_doubts(table: pd.DataFrame, kind: Kind) -> list[Doubt]:
    """A table's doubts. They are cached while the table lives, and found again if it is edited in place."""
    contents = kind, zlib.crc32(table.to_numpy().ravel("K").data), repr(table.attrs.get("splits"))
    if id(table) not in _scans:
        weakref.finalize(table, _scans.pop, id(table), None)
    elif _scans[id(table)][0] == contents:
        return _scans[id(table)][1]
    found = [doubt for doubt in find_doubts(table, kind) if doubt.problem != "large move"]
    _scans[id(table)] = contents, found
    return found


def _column_of(series: str, name: str, table: pd.DataFrame) -> int | None:
    """The column that an answer names, with or without its table, in any case or spelling of a tenor."""
    wanted = column_in(name, series)
    if kind_of_group(name) == RATES:
        wanted = str(find_tenor(wanted) or wanted)
    if wanted in table.columns:
        return table.columns.get_loc(wanted)
    return next((at for at, label in enumerate(table.columns) if label.lower() == wanted.lower()), None)


def _lines(notes: Iterable[_Note]) -> list[str]:
    """The latest few notes under each heading, with those of one date as one."""
    grouped: dict[str, dict[str, list[_Note]]] = defaultdict(lambda: defaultdict(list))
    for note in notes:
        grouped[note.heading][note.when].append(note)
    lines = []
    for heading, dated in grouped.items():
        for when in sorted(dated, reverse=True)[:_MOST_NAMED]:
            first, *others = dated[when]
            like = f" (like {listing([note.subject for note in others], 5)})" if others else ""
            lines.append(f"{heading}, {when}: {first.subject}{like} {first.detail}".rstrip() + ".")
        if len(dated) > _MOST_NAMED:
            lines.append(f"{heading}: {len(dated) - _MOST_NAMED:,} more; check_data lists them.")
    return lines
