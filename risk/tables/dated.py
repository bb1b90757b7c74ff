"""Reads dated tables as series, with every label that the file gives each.

A wide table has a column for each series. A long one has a row for each date and series, and key columns that
say which series a row belongs to.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints
from risk.core.bundled import profile
from risk.core.errors import InputError, listing
from risk.tables.blocks import NoDatedTable, dated_blocks
from risk.tables.cells import Cells, distinct, has_value, joined, matches, sample_rows
from risk.tables.days import looks_like_date
from risk.tables.delimited import CELLS
from risk.tables.joining import merge_repeats
from risk.tables.numerals import NUMBER_LIKE
from risk.tables.sources import Source, choose_sheet, read_files
from risk.tables.table import ReadOptions, Table
from risk.tables.vocabulary import is_called

MISSING_CODES = profile("tables")["missing_codes"]


@dataclass(frozen=True)
class Heading:
    """One series of a dated table.

    Attributes
    ----------
    labels : tuple of str
        All that names or describes it, the likeliest name first.
    roles : tuple of str
        For each label, what its row or column is called, such as "Ticker" or "years:".
    column : int
        The table's column that holds its figures.
    group : int
        In a long table, its number in `Panel.groups`.
    keys : tuple of str
        Those labels that come from a long table's key columns.
    """

    labels: tuple[str, ...]
    roles: tuple[str, ...]
    column: int
    group: int = 0
    keys: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """The key in a long table, or else the column's header."""
        return " ".join(self.keys) or next(iter(self.labels), "")


@dataclass(frozen=True, eq=False)
class Panel:
    """The series of one dated table. Only those that are asked for are parsed.

    Attributes
    ----------
    table : Table
        The dated rows.
    days : array of datetime64[D]
        Each row's date.
    headings : list of Heading
        One for each series.
    groups : array of int
        The key that each row of a long table belongs to; all 0 in a wide one.
    title : str
        The text above the table.
    """

    table: Table
    days: Floats
    headings: list[Heading]
    groups: Ints
    title: str

    def own_name(self, heading: Heading) -> str:
        """A series' name, with its next label where that is shared, as PX_LAST is under each ticker.

        Parameters
        ----------
        heading : Heading
            One of `headings`.

        Returns
        -------
        str
            A name that tells it from the others, if its labels do.
        """
        if self._names[heading.name] == 1:
            return heading.name
        return " ".join(dict.fromkeys((*heading.keys, *heading.labels[: 1 if heading.keys else 2])))

    @cached_property
    def _names(self) -> Counter[str]:
        return Counter(heading.name for heading in self.headings)

    def frame(
        self, headings: Sequence[Heading], names: Sequence[str], *, small: bool = False
    ) -> tuple[pd.DataFrame, list[str]]:
        """Some series as numbers by date.

        Parameters
        ----------
        headings : list of Heading
            The series to parse.
        names : list of str
            What to call them.
        small : bool
            No value reaches a thousand.

        Returns
        -------
        frame : DataFrame
            Date x name. Cells that state a unit are given in percent.
        units : list of str
            The unit that each series' cells state: "percent", "bp" or "".

        Raises
        ------
        InputError
            If a cell is no number, a series mixes units, or a date has two values.
        """
        columns = sorted({heading.column for heading in headings})
        long = any(heading.keys for heading in headings)
        rows = np.isin(self.groups, list({heading.group for heading in headings}))
        table = self.table if rows.all() else self.table.take(rows)
        values, percent, _ = table.parse(columns, table.decimal_mark(columns, columns if small else ()))
        if (values <= MISSING_CODES[0]).any() and (coded := np.isin(values, MISSING_CODES)).any():
            codes = listing(np.unique(values[coded]))
            table.notes.append(f"{table.name}: {codes} was read as a missing value.")
            values[coded] = np.nan
        days, at_day = np.unique(self.days[rows], return_inverse=True)
        groups, at_group = np.unique(self.groups[rows], return_inverse=True)
        CELLS.check(len(days) * len(groups) * len(columns), table.place)
        slots, kept = merge_repeats(at_day * len(groups) + at_group, values, self.days[rows], table)
        place = np.searchsorted(columns, [heading.column for heading in headings])
        units = [""] * len(columns)
        for at in np.flatnonzero(percent.any(axis=0)):
            example = table.columns[columns[at]].text[int(percent[:, at].argmax())].as_py()
            units[at] = "percent" if "%" in example else "bp"
            _refuse_mixed_units(table, values[:, at], percent[:, at])
        units = [units[at] for at in place]
        if long:
            cube = np.full((len(days) * len(groups), len(columns)), np.nan)
            cube[slots] = kept
            kept = cube.reshape(len(days), -1)
            place += np.searchsorted(groups, [heading.group for heading in headings]) * len(columns)
        index = pd.DatetimeIndex(days.astype("datetime64[us]"), name="date")
        return pd.DataFrame(kept[:, place], index, list(names), copy=False), units


def read_panels(
    source: Source, options: ReadOptions, american: Callable[[list[str]], object] | None = None
) -> Iterator[list[Panel]]:
    """Each file's dated tables. Sheets without one, such as notes, are passed over.

    Parameters
    ----------
    source : path, folder, file object, DataFrame, or a list of these
        What to read.
    options : ReadOptions
        The user's answers to doubts.
    american : callable, optional
        Says whether a header is that of a publisher who writes the month first.

    Returns
    -------
    iterator of list of Panel
        A list for each file.

    Raises
    ------
    InputError
        If a file has no dated table, or could be read in two ways.
    """
    for sheets in read_files(source, options):
        yield panels_of(sheets, american)


def panels_of(sheets: list[Table], american: Callable[[list[str]], object] | None = None) -> list[Panel]:
    """The dated tables among one file's sheets. Raises `NoDatedTable` if there are none."""
    blocks, refusals = [], []
    for sheet in sheets:
        try:
            blocks += dated_blocks(sheet)
        except NoDatedTable as error:
            refusals.append(error)
    if not blocks:
        raise refusals[0]
    return [_panel(table, at, _days(table, at, american)) for table, at in _chosen(blocks)]


def _chosen(blocks: list[tuple[Table, int]]) -> list[tuple[Table, int]]:
    """The tables that `sheet=` chooses. Those stacked in one text file go by their titles."""
    if len(blocks) > 1 and not blocks[0][0].sheet:
        blocks = [(replace(table, sheet=table.title.rpartition("\n")[2][:80]), at) for table, at in blocks]
    if (sheet := blocks[0][0].options.sheet) is None:
        return blocks
    wanted = choose_sheet([table for table, _ in blocks], sheet)
    return [(table, at) for table, at in blocks if table is wanted]


def _days(table: Table, at: int, american: Callable[[list[str]], object] | None) -> Floats:
    """The table's dates.

    If the order of day and month is in doubt and the header is an American publisher's, the month is taken to
    be first, provided that the dates then span under 12 days.
    """
    try:
        return table.dates([at])[:, 0]
    except InputError as error:
        in_doubt = error.option == "dayfirst" and table.options.dayfirst is None
        if in_doubt and american and american(table.header):
            days = replace(table, options=replace(table.options, dayfirst=False)).dates([at])[:, 0]
            if 0 < np.ptp(days).astype(int) < 12:
                return days
        raise


def _panel(table: Table, at: int, days: Floats) -> Panel:
    """The series of one table whose dates are in column `at`."""
    used = [i for i, cells in enumerate(table.columns) if i != at and cells.filled.any()]
    used = [i for i in used if i > at or not _counts_rows(table, i)]
    if not used:
        raise InputError(f"{table.place} has dates but no values. Check that it was saved in full.")
    rows, title = _header_rows(table, at, used)
    if not any(rows[0][i] for i in used):
        raise InputError(f"{table.where(0)}: the figures have no header above them. Name each column.")
    table = replace(table, above=[*table.above, rows[0]])
    empty = [name for i, name in enumerate(rows[0]) if name and not table.columns[i].filled.any()]
    if 0 < len(empty) < len(used):
        table.notes.append(f"{table.name}: no values in {listing(empty, 6)}.")
    numeric = _numeric(table, used)
    keys, groups = _keys(table, days, used, numeric)
    if respelt := {i: cells for i in keys if (cells := _in_one_spelling(table, i, days))}:
        table = replace(table, columns=[respelt.get(i, cells) for i, cells in enumerate(table.columns)])
        keys, groups = _keys(table, days, used, numeric)
    values = [i for i in used if i not in keys and (i in numeric or _has_figures(table, i))]
    if keys and not any(is_called(name, "close") for name in rows[0]):
        values = [i for i in values if is_called(rows[0][i], "value")] or values
    described = [i for i in sorted(set(used) - set(values)) if not is_called(rows[0][i], "status")]
    described = keys + [i for i in described if i not in keys and _constant(table, i, groups)]
    firsts = np.unique(groups, return_index=True)[1]
    if keys and len(firsts) == len(table) and len(np.unique(days)) > max(3, len(table) / 100):
        raise InputError(
            f"{table.place} has one row for each {rows[0][keys[0]]}, so it is a list and not a history. "
            "Give a table of figures by date."
        )
    CELLS.check(50 * len(firsts) * len(values), table.place)
    about = {i: table.columns[i].take(firsts).text.to_pylist() for i in described}
    headings = []
    for group in range(len(firsts)):
        shared = [(about[i][group], rows[0][i]) for i in described]
        key = tuple(about[i][group] or "" for i in keys)
        for i in values:
            pairs = [(label, role) for label, role in [(row[i], row[at]) for row in rows] + shared if label]
            labels, roles = tuple(label for label, _ in pairs), tuple(role for _, role in pairs)
            headings.append(Heading(labels, roles, i, group, key))
    return Panel(table, days, headings, groups, title)


def _counts_rows(table: Table, at: int) -> bool:
    """Whether a column is the row numbers that pandas and R save with a table."""
    cells = table.columns[at].text
    named = is_called(table.header[at], "counter")
    return named and bool(matches(cells, r"^\d+$").all()) and len(cells.unique()) == len(table)


def _constant(table: Table, at: int, groups: Ints) -> bool:
    """Whether a text column has one value for each series, and so describes the series and not a date."""
    spellings, codes = distinct(table.columns[at].text)
    return len(pd.unique(groups * (len(spellings) + 1) + codes + 1)) == groups.max() + 1


def _header_rows(table: Table, at: int, used: list[int]) -> tuple[list[list[str]], str]:
    """The rows that label the columns, the likeliest names first; and the other text above the table."""
    rows: list[list[str]] = []
    titles = []
    for row in table.above:
        filled = sum(bool(row[i]) for i in used)
        if 2 * filled > len(used) or (filled and row is table.above[-1] and not rows):
            rows.append(row)
        elif filled > 1 and row is table.above[-2:][0] and row[used[0]] and not row[at]:
            rows.append(pd.Series([cell or None for cell in row]).ffill().fillna("").tolist())
        else:
            titles.append(row)
    if not rows:
        return [[""] * len(table.columns)], ""

    def unlike_names(row: list[str]) -> tuple[bool, bool, bool]:
        cells = [row[i] for i in used if row[i]]
        figures = all(re.fullmatch(r"[-\d.,: ]+", cell) for cell in cells)
        return not is_called(row[at], "date"), figures, len(set(cells)) < len(cells)

    order = rows[::-1] if len(used) > 2 else rows
    rows = sorted(order, key=unlike_names)
    # A legend above the table, with a line for each series, describes that series and not the whole.
    names = {rows[0][i] for i in used} - {""}
    legend = {row[0]: " ".join(filter(None, row[1:])) for row in titles if row[0] in names}
    if legend:
        rows.append([legend.get(name, "") for name in rows[0]])
    lines = [" ".join(filter(None, row)) for row in titles if row[0] not in legend]
    return rows, "\n".join(filter(None, lines))


def _numeric(table: Table, used: list[int]) -> set[int]:
    """The columns in which most of the values are numbers."""
    found = set()
    for start in range(0, len(used), 500):
        batch = used[start : start + 500]
        filled = np.array([table.columns[i].filled for i in batch])
        ends = np.c_[filled.argmax(axis=1), len(table) - 1 - filled[:, ::-1].argmax(axis=1)]
        rows = np.c_[ends, np.tile(sample_rows(len(table), 10), (len(batch), 1))]
        places = rows + len(table) * np.arange(len(batch))[:, None]
        texts = joined([table.columns[i] for i in batch]).take(places.ravel()).text
        votes = (2 * matches(texts, NUMBER_LIKE) - has_value(texts)).reshape(rows.shape).sum(axis=1)
        found |= {i for i, vote in zip(batch, votes, strict=True) if vote >= 0}
    return found


def _has_figures(table: Table, at: int) -> bool:
    """Whether a column holds odd figures. It must count as a series, so that it is refused and not lost."""
    texts = table.columns[at].take(sample_rows(len(table), 12)).text
    figures = matches(texts, r"^[^a-z]*\d[^a-z]*$|^[-+]?\d+[.,]\d+ ?\W?[a-z]?\W?$")
    return not looks_like_date(texts.filter(figures)).all()


def _keys(table: Table, days: Floats, used: list[int], numeric: set[int]) -> tuple[list[int], Ints]:
    """The key columns of a long table, and the number of the series that each row belongs to.

    Columns are tried in turn, and one is kept if it tells apart rows that so far share a date and a series.
    """
    keys: list[int] = []
    groups = np.zeros(len(table), dtype=np.int64)
    if len(used) == 1:
        return keys, groups
    at_day, unique_days = pd.factorize(days)
    pairs = len(unique_days)
    named = [i for i in used if is_called(table.header[i], "key")]
    texts = [i for i in used if i not in numeric and not is_called(table.header[i], "status")]
    numbered = [i for i in used if i in numeric and len(table) >= 1.5 * pairs]
    for i in dict.fromkeys(named + texts + numbered):
        if pairs == len(table) and (keys or i not in named or (i in numeric and len(table) > 1)):
            continue
        spellings, codes = distinct(table.columns[i].text)
        if i in numeric and i not in named:
            # Numbers are a key only if they are whole, and are called a code or come back on every date.
            recurring = not keys and len(spellings) <= min(len(table) / 2, 3 * len(table) / pairs)
            if not ((recurring or is_called(table.header[i], "code")) and matches(spellings, r"^\d+$").all()):
                continue
        finer = pd.factorize(groups * (len(spellings) + 1) + codes + 1)[0]
        count = len(pd.unique(finer * len(unique_days) + at_day))
        if count > pairs or (not keys and i in named):
            keys, groups, pairs = [*keys, i], finer, count
    return keys, groups


def _in_one_spelling(table: Table, at: int, days: Floats) -> Cells | None:
    """A key column with "aapl" and "AAPL." changed to the commoner "AAPL", or None if nothing changes.

    Two spellings that occur on the same date are different series, and are left alone.
    """
    folded = {key: key.lower().rstrip(".") for key in distinct(table.columns[at].text)[0].to_pylist()}
    if len(set(folded.values())) == len(folded):
        return None
    keys = table.text(at)
    quotes = pd.DataFrame({"key": keys, "folded": keys.map(folded), "day": days}).drop_duplicates()
    apart = set(quotes["folded"][quotes.duplicated(["folded", "day"])])
    commonest = {folded[key]: key for key in keys.value_counts().index[::-1]}
    same = {
        key: commonest[fold] for key, fold in folded.items() if fold not in apart and key != commonest[fold]
    }
    table.notes.extend(f"{table.name}: {key} was read as {usual}." for key, usual in same.items())
    return Cells.of_series(keys.map(same).fillna(keys).astype("str")) if same else None


def _refuse_mixed_units(table: Table, values: Floats, percent: Floats) -> None:
    """Refuse a series whose bare numbers are far in size from those with a unit, as 0.04 is from 4%."""
    bare = ~percent & (values != 0) & ~np.isnan(values)
    typical = np.median(np.abs(values[percent])) or 1
    if bare.any() and not 1 / 30 < np.median(np.abs(values[bare])) / typical < 30:
        raise InputError(
            f"{table.where(int(np.argmax(bare)))}: {values[bare][0]:g} is far in size from the "
            "values that state their unit. Write them all in one way."
        )
