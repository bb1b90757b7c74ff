"""Surveys the files of a source: which dates each holds, and whether it lists holdings or trades."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from itertools import groupby, pairwise
from pathlib import PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from risk.core.arrays import Ints
from risk.core.errors import InputError, listing
from risk.core.limits import HISTORY_DATES, SizeLimit
from risk.ingest.book_columns import Roles, find_roles
from risk.ingest.book_dates import date_in_title, is_date
from risk.ingest.book_figures import numeric_roles
from risk.ingest.books import BookReader
from risk.ingest.history.names import dates_in_names, files_of, is_pattern, stated_dates
from risk.ingest.history.trade_columns import TradeColumns
from risk.ingest.schedules import is_schedule
from risk.pricing import Book, match_positions
from risk.tables import Table, words
from risk.tables.cells import TEXT
from risk.tables.days import parse_dates

FILES_OF_A_DATE = SizeLimit(200, "files of one date", "Put each date's positions in one file.")
"""Each is compared with every other, to find copies."""

_ROWS_KEPT = 300_000  # tables are kept from the survey up to this size, and after that read again
_LATE_EXPORT = timedelta(days=7)  # a file may be named for a day this much after its holdings
_LONG_WEEKEND = timedelta(days=4)
_ORDER_UNKNOWN = r"^\d\d?[-/. ]\d\d?[-/. ]\d"


@dataclass
class Sheet:
    """One table of a source, and what is known of its dates.

    It is table `number` of the file `place`, and `table` is None if it was not kept in memory. `spellings`
    are the distinct texts of its holdings' dates, from its title or from `column`, and `traded` those of its
    trade dates. `days` gives the date of each text. `named` is the date in the file's name, and `series` is
    that name without the date, which all the files of one desk share.
    """

    place: Any
    number: int
    name: str
    table: Table | None
    kind: str = "books"  # or "trades" or "schedule"; "either" or "unclear" until `Survey.settle` decides
    column: int | None = None
    spellings: list[str] = field(default_factory=list)
    traded: list[str] = field(default_factory=list)
    days: dict[str, date] = field(default_factory=dict)
    named: date | None = None
    series: str = ""
    is_unclear: bool = False

    @property
    def dates(self) -> list[date]:
        """The dates of its holdings: those that it states, or else the one in its name."""
        return sorted({self.days[text] for text in self.spellings}) or [*filter(None, [self.named])]


class Survey:
    """The tables of a source, with their dates. Files named for days far from those wanted are not opened."""

    def __init__(self, source: Any, reader: BookReader, start: date | None, end: date | None) -> None:
        places = list(source) if isinstance(source, list | tuple) else [source]
        self.reader, self.sheets, self._rows_to_keep = reader, list[Sheet](), _ROWS_KEPT
        self._open: tuple[Any, list[Table]] = None, []
        self._evidence: set[str] = set()
        self._split: tuple[Sheet, Table, dict[date, Ints]] | None = None
        self.doubt: InputError | None = None
        self.dayfirst: bool | None = None
        files = [file for place in places for file in files_of(place)]
        if empty := [place for place in places if is_pattern(place) and not files_of(place)]:
            raise InputError(
                f"No file matches {os.fspath(empty[0])}, with a date for its field. Check the path."
            )
        stated = {file: day for place in places for file, day in stated_dates(place).items()}
        self.passed_over, self._all_names = False, files
        for file in self._wanted(files, stated, start, end) if files else [[]]:
            self._add(file)
        self._date_contents()
        self._date_names(stated)

    def _wanted(
        self, files: list[Any], stated: dict[str, date], start: date | None, end: date | None
    ) -> list[Any]:
        """The files, less those whose names show that they lie well outside `start` to `end`."""
        if (start is None and end is None) or not all(isinstance(file, str) for file in files):
            return files
        try:
            found = [stated.get(file, day) for file, (day, _) in zip(files, self._names(files), strict=True)]
        except InputError:
            return files
        named = [day for day in found if day]
        if len(set(named)) < 3 or len(named) < len(files):
            return files
        tables = self.reader.tables(files[-1])
        if any(TradeColumns(table, self.reader.mapping).date is not None for table in tables):
            return files  # they may be each day's trades
        first = max((day for day in named if start and day <= start), default=min(named))
        last = max(end + _LATE_EXPORT, first) if end else date.max
        kept = [file for file, day in zip(files, named, strict=True) if first <= day <= last]
        self.passed_over = len(kept) < len(files)
        return kept

    def _names(self, names: list[str]) -> list[tuple[date | None, str]]:
        return dates_in_names(names, self.reader.options.dayfirst)

    def _add(self, file: Any) -> None:
        tables = self.reader.tables(file)
        self._rows_to_keep -= sum(map(len, tables))
        lone = len({table.name for table in tables}) == 1 and isinstance(file, str | os.PathLike)
        for number, table in enumerate(tables):
            sheet = Sheet(
                file,
                number,
                os.fspath(file) if lone else table.name,
                table if self._rows_to_keep > 0 else None,
            )
            self.sheets.append(sheet)
            if is_schedule(table, self.reader.mapping):
                sheet.kind = "schedule"
            else:
                self._classify(sheet, table)

    def _classify(self, sheet: Sheet, table: Table) -> None:
        """Record a table's dates, and whether it lists holdings or trades, as far as it shows that alone."""
        trades = TradeColumns(table, self.reader.mapping)
        roles = trades.roles
        if title := date_in_title(table.title):
            sheet.spellings = [title]
        for column in roles.best("as_of"):
            if spellings := _spellings(table, column.at):
                sheet.column, sheet.spellings = column.at, spellings
        for column in roles.best("maturity"):
            sample = table.cells(column.at).take(slice(0, 500)).text.drop_null().unique()
            if len(self._evidence) < 500:
                self._evidence.update(
                    t for t in sample.filter(is_date(sample)).to_pylist() if re.match(_ORDER_UNKNOWN, t)
                )
        plain = sheet.column is not None and words(table.header[sheet.column]) == "date"
        if trades.date is not None and trades.date != sheet.column:
            sheet.traded = _spellings(table, trades.date)
            if trades.has_events and len(sheet.spellings) < 2:
                sheet.kind = "trades"
            elif not sheet.spellings:
                sheet.kind = "trades" if trades.looks_like_blotter else "either"
        elif plain and (trades.has_events or len(sheet.spellings) > 1):
            sheet.traded = sheet.spellings
            recurs = _recurrence(table, roles, sheet.column or 0)
            if trades.has_events or (recurs["rows"] < 0.5 and trades.looks_like_blotter):
                sheet.kind = "trades"
            elif max(recurs.values()) < 0.3:
                sheet.kind, sheet.is_unclear = "unclear", True

    def _date_contents(self) -> None:
        """Parse all the files' dates together, so that any of them can settle the order of day and month."""
        owners = {text: sheet for sheet in self.sheets for text in (*sheet.spellings, *sheet.traded)}
        if not owners:
            return
        texts, dayfirst = list(owners), self.reader.options.dayfirst
        if dayfirst is None:
            dayfirst = _order_shown([*texts, *self._evidence])
        if dayfirst is None:
            dayfirst = self._order_of_names()
        days, _ = parse_dates(pa.array(texts, TEXT), lambda at: _short(owners[texts[at]].name), dayfirst)
        found = dict(zip(texts, days.tolist(), strict=True))
        for sheet in self.sheets:
            sheet.days = found
        self.dayfirst = dayfirst

    def _order_of_names(self) -> bool | None:
        """Whether the day is first, if only one order gives each file the date that it is named for."""
        sheets = [sheet for sheet in self.sheets if len(sheet.spellings) == 1]
        try:
            named = [day for day, _ in self._names([sheet.name for sheet in sheets])]
            texts = pa.array([sheet.spellings[0] for sheet in sheets], TEXT)
            fits = [first for first in (True, False) if parse_dates(texts, str, first)[0].tolist() == named]
        except InputError:
            return None
        return fits[0] if len(fits) == 1 else None

    def _date_names(self, stated: dict[str, date]) -> None:
        """Record the date in each file's name. A doubt is kept for later, if a table depends on its name."""
        names = self._all_names if self.passed_over else list(dict.fromkeys(s.name for s in self.sheets))
        needed = any(not sheet.spellings and sheet.name not in stated for sheet in self.sheets)
        try:
            found = dict(zip(names, self._names(names), strict=True))
        except InputError as doubt:
            self.doubt, found = doubt if needed else None, {}
        for sheet in self.sheets:
            day, series = found.get(sheet.name, (None, ""))
            sheet.named, sheet.series = stated.get(sheet.name, day), series

    @property
    def has_several_dates(self) -> bool:
        """Whether the holdings are of several dates. Files of different series may be parts of one book."""
        sheets = self.of_kind("books")
        if self.doubt and len(sheets) > 1:
            raise self.doubt
        # If no position recurs from one date to the next, a plain date column may be each position's own.
        stated = {sheet.days[text] for sheet in sheets if not sheet.is_unclear for text in sheet.spellings}
        named = {(sheet.series, sheet.named) for sheet in sheets if sheet.named and not sheet.spellings}
        return len(stated) > 1 or len(named) > len({series for series, _ in named})

    def of_kind(self, *kinds: str) -> list[Sheet]:
        """The tables of some kinds, in the order of their files."""
        return [sheet for sheet in self.sheets if sheet.kind in kinds]

    def settle(self, layout: str | None, *, as_history: bool) -> None:
        """Decide for each table that could be either whether it lists holdings or trades."""
        undecided = self.of_kind("either", "unclear", "trades" if layout == "books" else "")
        if layout == "trades":
            undecided += [sheet for sheet in self.of_kind("books") if sheet.traded]
        if layout is None and as_history and (unclear := self.of_kind("unclear")):
            raise InputError(
                f"{_short(unclear[0].name)}: its dates have few positions in common, so each could give the "
                "whole book of that day, or only that day's trades.",
                "layout",
                ["books", "trades"],
            )
        lists = [sheet for sheet in self.of_kind("either", "trades") if sheet.traded]
        spans = sorted((min(days), max(days)) for s in lists if (days := [s.days[text] for text in s.traded]))
        # A day's holdings repeat the trade dates of the day before, and a day's trades do not.
        apart = all(earlier[1] < later[0] for earlier, later in pairwise(spans))
        apart &= _only_new_trades(lists)
        if layout is None and not apart and len({sheet.named for sheet in lists} - {None}) > 1:
            undecided = [s for s in lists if not TradeColumns(self.table(s), self.reader.mapping).has_events]
        alone = not self.of_kind("books") or as_history
        usual = "trades" if as_history and apart and alone and not self._is_snapshot(lists) else "books"
        for sheet in undecided:
            sheet.kind = layout or ("books" if sheet.kind == "unclear" else usual)

    def _is_snapshot(self, lists: list[Sheet]) -> bool:
        """Whether tables with trade dates are really holdings: other files are, or it is one dated file."""
        dated = {day for sheet in self.of_kind("books") for day in sheet.dates}
        return len(dated) > 1 or (
            len(lists) == 1 and lists[0].named is not None and not self.of_kind("books")
        )

    def table(self, sheet: Sheet) -> Table:
        """A sheet's table, which is read again if it was not kept in memory."""
        table = sheet.table
        if table is None:
            if self._open[0] is not sheet.place:
                self._open = sheet.place, self.reader.tables(sheet.place)
            table = self._open[1][sheet.number]
        return replace(table, notes=list(table.notes))

    def book(self, tables: list[Table]) -> Book:
        """The book of some tables. If they leave the order of day and month open, the other files decide."""
        try:
            return self.reader.book([replace(table, notes=list(table.notes)) for table in tables])
        except InputError as error:
            if error.option != "dayfirst" or self.dayfirst is None:
                raise
        return self.reader.book([self.in_order(table) for table in tables])

    def in_order(self, table: Table) -> Table:
        """A table whose dates are read in the order that the whole source shows."""
        return replace(table, options=replace(table.options, dayfirst=self.dayfirst))

    def books(self, start: date | None, end: date | None) -> Iterator[tuple[date, Book]]:
        """Each date's book, from the latest on or before `start`. The files of one date are added up."""
        holdings = self.of_kind("books")
        if undated := [sheet for sheet in holdings if not sheet.dates]:
            raise self.doubt or InputError(
                f"{_short(undated[0].name)} has no date in its name, in a title or in a column. Name it like "
                "2024-08-29.csv, or leave it out with a pattern such as positions/{date}.csv."
            )
        units = sorted(((day, at) for at, sheet in enumerate(holdings) for day in sheet.dates))
        by_day = {
            day: _latest([holdings[at] for _, at in own]) for day, own in groupby(units, lambda u: u[0])
        }
        first = max((day for day in by_day if start and day <= start), default=min(by_day))
        wanted = [day for day in by_day if day == first or first < day <= (end or date.max)]
        HISTORY_DATES.check(len(wanted), _short(holdings[0].name))
        _refuse_missing_files(by_day)
        for day in wanted:
            FILES_OF_A_DATE.check(len(by_day[day]), str(day))
            yield day, self._book_of(day, by_day[day])

    def _book_of(self, day: date, sheets: list[Sheet]) -> Book:
        places = [sheet.place for sheet in sheets]
        schedules = [
            self.table(each)
            for each in self.of_kind("schedule")
            if any(each.place is place for place in places) or self._is_shared(each, day)
        ]
        tables = [self._with_plain_deals(self._rows_of(day, sheet)) for sheet in sheets]
        if len(tables) > 1 and not schedules:
            tables = _without_copies(tables, [self.book([table]) for table in tables], day)
        book = self.book([*schedules, *tables])
        return book if book.as_of else book.dated(day)

    def _with_plain_deals(self, table: Table) -> Table:
        return replace(
            TradeColumns(self.in_order(table), self.reader.mapping).with_plain_deals(), options=table.options
        )

    def _is_shared(self, schedule: Sheet, day: date) -> bool:
        """Whether a file that has only schedules applies on a day: it is undated, or named for that day."""
        on_its_own = not any(sheet.place is schedule.place for sheet in self.of_kind("books"))
        return on_its_own and schedule.named in (None, day)

    def _rows_of(self, day: date, sheet: Sheet) -> Table:
        """A sheet's rows for one date."""
        if len(sheet.dates) == 1 or sheet.column is None:
            return self.table(sheet)
        if self._split is None or self._split[0] is not sheet:
            table = _with_decimal_mark(self.table(sheet), self.reader)
            # A date may stand only on the first row of its block.
            days = table.text(sheet.column).map({text: sheet.days[text] for text in sheet.spellings})
            days = days.ffill().bfill()
            self._split = sheet, table, days.groupby(days).indices
        _, table, rows = self._split
        return replace(
            table.take(rows[day]),
            repeats=(),
            above=table.above[-1:] if date_in_title(table.title) else table.above,
        )


def _only_new_trades(lists: list[Sheet]) -> bool:
    """Whether each dated file has only trades done since the file before it, as daily blotters do."""
    firsts = {s.named: min(s.days[text] for text in s.traded) for s in lists if s.named}
    if len(named := sorted(firsts)) < 2:
        return True
    opens = [named[0] - (named[1] - named[0]) - _LONG_WEEKEND, *named[:-1]]
    return all(firsts[day] >= before for day, before in zip(named, opens, strict=True))


def _short(name: str) -> str:
    return PureWindowsPath(name).name


def _spellings(table: Table, at: int) -> list[str]:
    texts = table.cells(at).text.drop_null().unique()
    return texts.filter(is_date(texts)).to_pylist()


def _order_shown(texts: list[str]) -> bool | None:
    """Whether dates such as 03/04/2024 have the day first, if any of them can be read in only one way."""
    parts = [re.split("[-/. ]", text)[:2] for text in texts if re.match(_ORDER_UNKNOWN, text)]
    first, second = (any(int(part[at]) > 12 for part in parts) for at in (0, 1))
    return first if first != second else None


def _recurrence(table: Table, roles: Roles, column: int) -> dict[str, float]:
    """How often a row comes back on the next date, as holdings do and trades do not.

    It gives the share of rows whose "terms" the date before also has, and the share whose size is the same
    too, under "rows".
    """
    turn = pd.Series(pd.factorize(table.text(column).ffill())[0])
    terms = [each.at for each in roles.best("id", "ticker", "maturity", "coupon")]
    shares = {}
    for name, columns in (
        ("terms", terms),
        ("rows", terms + [c.at for c in roles.best("notional", "size", "quantity")]),
    ):
        cells = pd.DataFrame({at: table.text(at) for at in columns}, turn.index).assign(every=0)
        rows = pd.util.hash_pandas_object(cells, index=False).to_numpy()
        keys = pd.Series(rows + turn.to_numpy(np.uint64))
        seen = (keys - np.uint64(1)).isin(keys)
        shares[name] = float(seen[turn > 0].mean()) if (turn > 0).any() else 0.0
    return shares


def _with_decimal_mark(table: Table, reader: BookReader) -> Table:
    """The table with the decimal mark that all its dates show, which one date's rows may not."""
    roles = find_roles(table, reader.mapping)
    numeric = list(dict.fromkeys(column.at for column in roles.best(*numeric_roles())))
    decimal = table.decimal_mark(numeric, [column.at for column in roles.best("coupon")])
    return replace(table, options=replace(table.options, decimal=decimal))


def _latest(sheets: list[Sheet]) -> list[Sheet]:
    """The last file of each series. Several may state one date, as those saved on holidays do."""
    newest: dict[str, date] = {}
    for sheet in sheets:
        newest[sheet.series] = max(sheet.named or date.min, newest.get(sheet.series, date.min))
    return [sheet for sheet in sheets if (sheet.named or date.min) == newest[sheet.series]]


def _refuse_missing_files(by_day: dict[date, list[Sheet]]) -> None:
    """Refuse a date on which one desk's file is missing, since the desk would seem to have sold out."""
    dates_with = Counter(name for sheets in by_day.values() for name in {sheet.series for sheet in sheets})
    for (before, had), (day, has) in pairwise(by_day.items()):
        series = {sheet.series for sheet in has}
        usual = {sheet.series for sheet in had if sheet.named}
        lasting = {name for name in usual - series if dates_with[name] > 1}
        if lasting and usual & series:
            missing = listing(_short(sheet.name) for sheet in had if sheet.series in lasting)
            raise InputError(
                f"{before} has {missing}, but {day} has no such file, so its positions would count as sold. "
                "Add the file, or put each date's positions in one file."
            )


def _without_copies(tables: list[Table], books: list[Book], day: date) -> list[Table]:
    """One date's tables without exact copies. Two different versions of one file are refused."""
    kept = [0]
    for at, book in enumerate(books[1:], 1):
        for other in (books[place] for place in kept):
            if book.positions.equals(other.positions):
                break
            if 2 * match_positions(other, book).held.sum() >= max(min(len(book), len(other)), 1):
                raise InputError(
                    f"{other.source} and {book.source} are both of {day} and mostly hold the same positions, "
                    "which would be counted twice. Keep the one that is right."
                )
        else:
            kept.append(at)
    return [tables[at] for at in kept]
