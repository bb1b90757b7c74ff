"""Finds the dated rows of a sheet: which column has the dates, and where each table starts and ends."""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from risk.core.arrays import Ints, Mask
from risk.core.errors import InputError, listing
from risk.core.limits import DATES, SizeLimit
from risk.tables.cells import MISSING, TEXT, Cells, joined, matches, sample_rows
from risk.tables.days import looks_like_date
from risk.tables.delimited import COLUMNS
from risk.tables.numerals import NUMBER_LIKE
from risk.tables.records import refuse_overflow
from risk.tables.table import Table
from risk.tables.vocabulary import is_called

TABLES = SizeLimit(200, "tables", "Put the rows under one header.")
_EDGE = 45
"""In a very wide table, the dates are sought among this many columns at each side."""


class NoDatedTable(InputError):
    """The refusal of a sheet that holds no dated table, such as a sheet of notes."""


def dated_blocks(sheet: Table) -> list[tuple[Table, int]]:
    """Each table of dated rows in the sheet, with the position of its date column."""
    if not sheet.columns or not sheet.counts.any():
        raise NoDatedTable(f"{sheet.place} has no rows. Check that it was saved in full.")
    top = sheet.above + sheet.rows(slice(0, 40 if len(sheet.columns) < 500 else 8))
    sheet, top = _with_joined_date(*_with_row_names(sheet, top))
    found = _date_column(sheet, top)
    across = _dates_across(top)
    if across >= 2 and (found is None or across > looks_like_date(sheet.columns[found[0]].text).sum()):
        sheet = _transposed(sheet)
        found = _date_column(sheet, sheet.rows(slice(0, 8)))
    if found is None and len(sheet) == 1 and not sheet.above:
        raise NoDatedTable(f"{sheet.place} has one line and no dated rows. Check that it was saved in full.")
    if found is None and sheet.counts.max() == 1:
        raise NoDatedTable(
            f"{sheet.place} has only one column, or an unknown separator. Give dates with figures "
            "beside them, separated by commas, semicolons or tabs."
        )
    if found is None:
        start = listing(filter(None, max(top[:9], key=lambda row: sum(map(bool, row)))), 8)[:200]
        raise NoDatedTable(
            f"{sheet.place} has no column of dates among: {start}. Give a table with a date, such as "
            "2024-08-29, on every row."
        )
    if not sheet.transposed and (beside := _side_by_side(sheet, top, found[0])):
        return [(block, 0) for part in beside for block in _split(part, 0, found[1])]
    return [(block, found[0]) for block in _split(sheet, *found)]


def _side_by_side(sheet: Table, top: list[list[str]], at: int) -> list[Table]:
    """The tables that stand next to each other, each with its own dates. Empty if there is only one."""
    line = next((i for i, row in enumerate(top) if _is_date_name(row[at])), 0)
    label = re.compile(rf"(?i){re.escape(top[line][at])}(\.\d+)?")
    starts = [i for i, name in enumerate(top[line]) if _is_date_name(top[line][at]) and label.fullmatch(name)]
    if len(starts) < 2:
        return []
    body, parts = sheet.take(slice(max(line + 1 - len(sheet.above), 0), len(sheet))), []
    for start, end in pairwise([*starts, len(sheet.columns)]):
        above = [row[start:end] for row in top[: line + 1]]
        if line and len(name := [cell for cell in above[-2] if cell]) == 1:
            above[-2] = ["", *name * (end - start - 1)]
        part = replace(body, columns=body.columns[start:end], above=above, widths=None)
        if looks_like_date(part.columns[0].text, bare=True)[part.counts > 1].any():
            parts.append(part)
    return parts


def _with_row_names(sheet: Table, top: list[list[str]]) -> tuple[Table, list[list[str]]]:
    """The sheet with its header moved one column right, if R left out the header of its row names."""
    if sheet.widths is None or len(top) < 2 or (sheet.widths[1:] != sheet.widths[0] + 1).any():
        return sheet, top
    series = re.search(r"\d|^[^a-z]+$", top[0][0]) and not _is_date_name(top[0][0])
    if not sheet.columns[-1].filled.any() or not (series or top[1][0] == "1"):
        return sheet, top
    header = ["", *top[0][:-1]]
    return replace(sheet.take(slice(1, len(sheet))), above=[header], widths=None), [header, *top[1:]]


def _with_joined_date(sheet: Table, top: list[list[str]]) -> tuple[Table, list[list[str]]]:
    """The sheet with one date column in place of separate columns for year, month and day."""
    for at, row in enumerate(top):
        names = [cell.lower() for cell in row[:_EDGE]]
        if "year" in names and "month" in names and "date" not in names:
            parts = [names.index(name) for name in ("year", "month", "day") if name in names]
            dates = pc.binary_join_element_wise(*(sheet.columns[i].text for i in parts), pa.scalar("-", TEXT))
            others = [i for i in range(len(row)) if i not in parts]
            top = [["date" if n == at else "", *(cells[i] for i in others)] for n, cells in enumerate(top)]
            columns = [Cells(dates), *(sheet.columns[i] for i in others)]
            return replace(sheet, columns=columns, above=top[: len(sheet.above)], widths=None), top
    return sheet, top


def _date_column(sheet: Table, top: list[list[str]]) -> tuple[int, bool] | None:
    """The position of the dates, and whether they are bare numbers, such as years or day numbers.

    A bare number counts as a date only under a header that names dates.
    """
    rows = np.flatnonzero(sheet.counts > 1)
    rows = rows[sample_rows(len(rows), 24)]
    positions = range(len(sheet.columns))
    edges = sorted({*positions[:_EDGE], *positions[-_EDGE:]})
    named = [at for at in edges if any(_is_date_name(row[at]) for row in top)]
    named.sort(key=lambda at: not any(re.search("(?i)dat|time", row[at]) for row in top))
    for at in dict.fromkeys(named + edges):
        texts = sheet.columns[at].take(rows).text
        dated = looks_like_date(texts, bare=at in named)
        figures = matches(texts, NUMBER_LIKE)
        if dated.sum() < max(1, (figures & ~dated).sum(), 0 if at in named else len(rows) / 4):
            continue
        # In a later column without a name, 202503 is an amount.
        if at in named or at == 0 or (dated & ~figures).any() or matches(texts, r"^\d{8}$").any():
            return at, at in named and not looks_like_date(texts).any()
    return None


def _is_date_name(cell: str) -> bool:
    return 0 < len(cell) < 30 and not cell[0].isdigit() and is_called(cell, "date")


def _dates_across(top: list[list[str]]) -> int:
    """How many different dates lie across one of the first rows, or 0 if no such row ends in dates."""
    for row in top[:12]:
        cells = [cell for cell in row if cell]
        tail = pa.array(cells[-2:], TEXT)
        figures = matches(tail, r"^-?\d{1,7}([.,]\d+)?$").any()
        if len(cells) > 1 and not figures and looks_like_date(tail).all():
            return int(looks_like_date(pa.array(cells, TEXT).unique()).sum())
    return 0


def _transposed(sheet: Table) -> Table:
    """The sheet with its rows as columns. Titles, which fill one cell of their row, stay above."""
    wide = sheet.take(sheet.counts > 1)
    titles = [" ".join(filter(None, row)) for row in sheet.rows(np.flatnonzero(sheet.counts[:20] == 1))]
    height, width = len(wide), len(wide.columns)
    COLUMNS.check(height, sheet.place)
    cells = joined(wide.columns)
    columns = [Cells.of_objects(row) for row in sheet.above]
    columns += [cells.take(np.arange(width) * height + at) for at in range(height)]
    above = [[title] + [""] * (len(columns) - 1) for title in titles]
    lines = np.arange(1, width + 1)
    return replace(sheet, columns=columns, lines=lines, above=above, widths=None, transposed=True)


def _split(sheet: Table, at: int, bare: bool) -> list[Table]:
    """A table for each run of dated rows, under its own header. Figures with no date are refused."""
    texts = sheet.columns[at].text
    if len(sheet) > DATES.most:
        DATES.check(pc.count_distinct(texts).as_py() - 1, sheet.place)
    dated = looks_like_date(texts, bare)
    first = _first_dated(sheet, dated, at)
    dated[:first] = False
    others = np.flatnonzero(~dated & (sheet.counts > 0))
    text_rows = dict(zip(others.tolist(), sheet.rows(others[:5000]), strict=False))
    starts, tops = [first], [sheet.above + [row for i, row in text_rows.items() if i < first]]
    if len(others) > 5000:
        raise _undated(sheet, int(others[np.searchsorted(others, first) % len(others)]), at)
    below = others[others > first]
    for run in np.split(below, np.flatnonzero(np.diff(np.cumsum(dated)[below])) + 1) if len(below) else []:
        rows = [text_rows[i] for i in run]
        followed = bool(dated[run[-1] :].any())
        headed = rows != tops[-1][-1:] and _check_run(sheet, run, rows, at, followed)
        if headed and followed:
            TABLES.check(len(starts) + 1, sheet.place)
            starts.append(int(run[-1]) + 1)
            tops.append(rows)
    _check_first_rows(sheet, others[others < first], text_rows, at)
    blocks = []
    for start, end, above in zip(starts, [*starts[1:], len(sheet)], tops, strict=True):
        block = sheet.take(start + np.flatnonzero(dated[start:end]))
        blocks.append(replace(block, above=above, notes=[*sheet.notes]))
        _check_widths(blocks[-1], at)
    return blocks


def _first_dated(sheet: Table, dated: Mask, at: int) -> int:
    """The first row of data. A title may start with a date, but has no figures and no date under it."""
    rows = np.flatnonzero(sheet.counts > 1)
    for row, following in pairwise(rows[np.argmax(dated[rows]) :][:20]):
        if dated[row] and (dated[following] or _figures(sheet.rows(slice(row, row + 1))[0], at)[0]):
            return int(row)
    later = rows[dated[rows]]
    return int(later[min(len(later) - 1, 1)])


def _figures(row: list[str], at: int) -> tuple[int, int]:
    """How many cells beside the date column hold numbers, and how many hold other text."""
    cells = [cell for i, cell in enumerate(row) if i != at and cell and cell.lower() not in MISSING]
    count = int(matches(pa.array(cells, TEXT), NUMBER_LIKE).sum())
    return count, len(cells) - count


def _check_run(sheet: Table, run: Ints, rows: list[list[str]], at: int, followed: bool) -> bool:
    """Whether a run of undated rows holds a new header.

    A row of figures among them is refused, unless it is part of that header, a footnote or a summary such as
    an average. `followed` says whether more dated rows come after the run.
    """
    headed = False
    for i, row in zip(run, rows, strict=True):
        numbers, texts = _figures(row, at)
        prose = " " in row[at] and not row[at][0].isdigit() and not any(row[len(row) // 2 + 1 :])
        if _is_date_name(row[at]) or (texts > numbers and not prose and 2 * texts >= len(row) - 1):
            headed = headed or texts + numbers > 0
        elif numbers:
            no_data = headed or (prose and not followed) or is_called(next(filter(None, row)), "summary")
            mistyped = followed and headed and row[at][:1].isdigit() and not row[at].isdigit()
            if mistyped or not no_data:
                raise _undated(sheet, int(i), at)
            sheet.notes.append(f"{sheet.place}: passed over rows of figures that have no date.")
    return headed


def _check_first_rows(sheet: Table, rows: Ints, text_rows: dict[int, list[str]], at: int) -> None:
    """Refuse a first row of data whose date is mistyped, which would otherwise pass for a header."""
    for i in rows[-1:]:
        row = text_rows[int(i)]
        numbers, texts = _figures(row, at)
        if numbers > texts and (row[at][:1].isdigit() or (not row[at] and len(rows) + len(sheet.above) > 1)):
            earlier = sheet.above + [text_rows[int(j)] for j in rows[:-1]]
            if row[at] or any(_is_date_name(cells[at]) for cells in earlier):
                raise _undated(sheet, int(i), at)


def _undated(sheet: Table, row: int, at: int) -> InputError:
    cell = sheet.columns[at].text[row].as_py()
    found = f"{cell[:40]!r} is not a date" if cell else "there are figures but no date"
    return InputError(f"{sheet.where(row)}: {found}. Write it as year-month-day, or remove the row.")


def _check_widths(block: Table, date_at: int) -> None:
    """Refuse lines with too many cells, and lines cut short in a file that writes its empty cells."""
    if block.widths is None or not block.above:
        return
    last = max([date_at, *(at for row in block.above for at, cell in enumerate(row) if cell)])
    refuse_overflow(block, last)
    short = (block.widths <= last) & (block.counts > 1)
    writes_empty = (~block.columns[last].filled & (block.widths > last)).any()
    if short.any() and (writes_empty or short.sum() == 1 < len(block) - 1) and not short.all():
        row = int(np.argmax(short))
        raise InputError(
            f"{block.where(row)} has {block.widths[row]} cells where the others have {last + 1}, so it is "
            "not clear which are missing. Complete the line, or remove it if the file was cut off there."
        )
