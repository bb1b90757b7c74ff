"""Finds a table of records, such as positions or scenarios, under its titles and above its footers."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from risk.core.arrays import Mask
from risk.core.bundled import profile
from risk.core.errors import InputError, listing
from risk.tables.cells import TEXT, matches, to_mask
from risk.tables.days import looks_like_date
from risk.tables.numerals import NUMBER_LIKE
from risk.tables.sources import Source, choose_sheet, read_files
from risk.tables.table import ReadOptions, Table

Known = Callable[[str], object]
_HEADER_WITHIN = 60
_UNIT = re.compile(profile("tables")["unit_row"])
_FOOTER = re.compile("|".join(profile("tables")["labels"]["footer"]), re.IGNORECASE)


def read_table(
    source: Source,
    *,
    known: Known | None = None,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> Table:
    r"""The one table in a file or DataFrame, without its titles, empty rows and footers.

    Parameters
    ----------
    source : path, file object or DataFrame
        What to read.
    known : callable, optional
        Says whether a label is a column name that the caller expects, which helps to find the header and the
        sheet.
    dayfirst, decimal, sheet, encoding : optional
        See `ReadOptions`.

    Returns
    -------
    Table
        Its columns are parsed when they are asked for.

    Raises
    ------
    InputError
        If a file holds no table or several, or a line has more cells than the header.

    Examples
    --------
    >>> import io
    >>> table = read_table(io.StringIO("Shocks\n\nName;Day;10Y\nRally;13.03.2023;(12,5)\n"))
    >>> table.header, table.text("name")[0], table.numbers(["10Y"]).tolist(), str(table.dates(["day"])[0, 0])
    (['Name', 'Day', '10Y'], 'Rally', [[-12.5]], '2023-03-13')
    """
    tables = read_tables(source, ReadOptions(dayfirst, decimal, sheet, encoding=encoding), known)
    if len(tables) > 1:
        raise InputError(f"{listing(table.name for table in tables)}: these are several tables. Give one.")
    return tables[0]


def read_tables(
    source: Source,
    options: ReadOptions,
    known: Known | None = None,
    aside: Callable[[Table], bool] | None = None,
) -> list[Table]:
    """`read_table` for each file of the source.

    Parameters
    ----------
    source : path, folder, file object, DataFrame, or a list of these
        What to read.
    options : ReadOptions
        The user's answers to doubts.
    known : callable, optional
        Says whether a label is a column name that the caller expects, which helps to find the header and the
        sheet.
    aside : callable, optional
        Says whether a sheet only adds to the main one. Such a sheet is read too, unless one is chosen.

    Returns
    -------
    list of Table
        One for each file, after any of its sheets that are `aside`.

    Raises
    ------
    InputError
        If a file holds no table or several, or a line has more cells than the header.
    """
    tables = []
    for sheets in read_files(source, options):
        if sheets[0].options.sheet is not None:
            sheets = [choose_sheet(sheets, sheets[0].options.sheet)]
        found = [under_header(sheet, known) for sheet in sheets]
        if aside and (main := [each for each in found if not aside(each[1])]):
            tables += [_body(table) for _, table in found if aside(table) and table.counts.any()]
            found = main
        best = max(score for score, _ in found)
        fitting = [table for score, table in found if score >= min(best, 3)]
        fitting = [table for table in fitting if table.counts.any()] or fitting[:1]
        if len(fitting) > 1:
            names = [table.sheet for table in fitting]
            cause = f"{sheets[0].name} has a table on several sheets: {listing(names)}."
            raise InputError(cause, "sheet", names)
        tables.append(_body(fitting[0]))
    return tables


def under_header(sheet: Table, known: Known | None) -> tuple[int, Table]:
    """How many known names the likeliest header has, and the table under that header."""
    rows = sheet.above + sheet.rows(slice(0, _HEADER_WITHIN))
    if not any(map(any, rows)):
        return 0, replace(sheet.take(np.arange(0)), above=[])
    sizes = np.array([sum(map(bool, row)) for row in rows])
    cells = pa.array([cell or None for row in rows for cell in row], TEXT)
    figures = (matches(cells, NUMBER_LIKE) | matches(cells, r"^\d+[-/.]\d+[-/.]\d+")).reshape(len(rows), -1)
    scores = np.zeros(len(rows), dtype=int)
    if known:
        for at, row in enumerate(rows):
            if 2 * figures[at].sum() <= sizes[at] and not (figures[at].any() and scores.max() > 1):
                scores[at] = sum(bool(known(cell)) for cell in set(row) if cell)
    wide = sizes >= 0.6 * sizes.max()
    at = int(np.argmax(scores)) if scores.max() > 1 else int(np.argmax(wide & (sizes >= min(2, sizes.max()))))
    if scores.max() <= 1 and not sheet.above:
        while at + 2 < len(rows) and sizes[at] < sizes.max() - 1 and _is_title(rows[at], rows[at + 1]):
            at += 1 + int(np.argmax(sizes[at + 1 :] > 0))
    header, last = rows[at], at
    if known and at and (both := _two_lines(rows[at - 1], header, known)):
        header = both
    if at + 2 < len(rows) and sizes[at + 1]:
        below = rows[at + 1]
        if all(_UNIT.fullmatch(cell) for cell in below):
            units = [cell.strip("-()[] ") for cell in below]
            header = [f"{h} ({u})" if u and h else h for h, u in zip(header, units, strict=True)]
            last = at + 1
        elif known and not figures[at + 1].any() and (both := _two_lines(header, below, known)):
            header, last = both, at + 1
    body = sheet.take(slice(max(last + 1 - len(sheet.above), 0), len(sheet)))
    return int(scores[at]), replace(body, above=[*rows[:at], header])


def _two_lines(upper: list[str], lower: list[str], known: Known) -> list[str] | None:
    """The header of two rows, such as "Par" above "Value", if several names are known only when joined."""
    pairs = [f"{a} {b}" for a, b in zip(upper, lower, strict=True) if a and b]
    if sum(bool(known(pair)) for pair in pairs) < max(2, len(pairs) / 2):
        return None
    return [f"{a} {b}".strip() for a, b in zip(upper, lower, strict=True)]


def _is_title(row: list[str], following: list[str]) -> bool:
    """Whether a row with few cells is a line such as "As of, 2024-08-29", rather than a header."""
    return not any(following) or bool(looks_like_date(pa.array(row, TEXT)).any())


def _body(table: Table) -> Table:
    """The table without empty rows, repeats of its header, ruled lines, comments and footers."""
    if not any(table.header):
        raise InputError(f"{table.place} is empty. Check that it was saved in full.")
    named = [at for at, name in enumerate(table.header) if name]
    first, keep = table.columns[named[0]].text, table.counts > 0
    suspect = to_mask(pc.equal(first, table.header[named[0]])) | to_mask(pc.starts_with(first, "--"))
    suspect[:1] = True
    suspects = np.flatnonzero(suspect)
    repeats = []
    for at, row in zip(suspects, table.rows(suspects), strict=True):
        repeated = [cell.lower() for cell in row] == [name.lower() for name in table.header]
        keep[at] = not repeated and bool("".join(row).strip("-=_:+ "))
        if repeated:
            repeats.append(int(table.lines[at]))
    table = replace(table, repeats=tuple(repeats))
    if len(named) > 1 and (table.separator or table.sheet):
        remarks = _remarks(table, keep)
        keep &= ~remarks
        if remarks.any():
            table = replace(table, footer="\n".join(map(" ".join, table.rows(np.flatnonzero(remarks)[-20:]))))
    table = table if keep.all() else table.take(keep)
    if not len(table):
        raise InputError(f"{table.place} has a header but no rows. Check that it was saved in full.")
    refuse_overflow(table, named[-1])
    return table


def _remarks(table: Table, rows: Mask) -> Mask:
    """Which rows are comments, or lines of text after the last row that holds a figure."""
    lone = rows & (table.counts == 1)
    remarks = lone & matches(table.columns[0].text, "^#") if lone.any() else lone
    tail = np.flatnonzero(rows)[-_HEADER_WITHIN:]
    for at, row in list(zip(tail, table.rows(tail), strict=True))[:0:-1]:
        cells = [cell for cell in row if cell]
        figures = matches(pa.array(cells, TEXT), r"^[-+($€£. ]*\d").any()
        ragged = table.widths is not None and table.widths[at] != len(row)
        lone_text = len(cells) == 1 and not re.fullmatch(r"[\w.'-]*\d[\w.'-]*", cells[0])
        prose = lone_text or (len(cells[0].split()) > 2 and ragged and all(" " in cell for cell in cells))
        labelled = _FOOTER.match(cells[0]) and (not figures or len(cells) <= min(2, len(row) - 1))
        if not (prose and not figures) and not labelled:
            break
        remarks[at] = True
    if remarks.any():
        table.notes.append(f"{table.place}: passed over text on line {listing(table.lines[remarks], 6)}.")
    return remarks


def refuse_overflow(table: Table, last: int) -> None:
    """Refuse a line with more cells than the header, since its values lie under the wrong names."""
    if table.widths is None:
        return
    pushed = np.zeros(len(table), dtype=bool)
    if (whole := table.widths > last).any():
        pushed = (table.widths > table.widths[whole].min()) & table.columns[last].filled
    beyond = np.any([pushed, *(column.filled for column in table.columns[last + 1 :])], axis=0)
    if beyond.any():
        raise InputError(
            f"{table.where(int(np.argmax(beyond)))} has more cells than the header has names. Name every "
            f"column, and put quotes round any value that holds {table.separator!r}."
        )
