"""Finds the payments in a sheet: the column of times, headers on one or more rows, and the rows of totals."""

import re
from dataclasses import dataclass, replace

import numpy as np

from risk.core.arrays import Ints
from risk.core.bundled import profile
from risk.core.errors import InputError, listing
from risk.core.limits import SizeLimit
from risk.ingest.liabilities.labels import kind_of_time, says, scale_in
from risk.tables import Table, words
from risk.tables.cells import matches
from risk.tables.numerals import NUMBER_LIKE
from risk.tables.records import refuse_overflow

PAYMENTS = SizeLimit(200_000, "amounts", "Add up the members' payments by date and kind.")

_HEADER_WITHIN = 60
_DEEPEST_HEADER = 3
_UNIT = re.compile(profile("tables")["unit_row"])
_TIME = re.compile(r"(?i)(?:(?:year|yr|fy|y|t) ?)?\d.*|[a-z]{3,9}[-. /]+\d.*")


@dataclass(frozen=True)
class Layout:
    """A sheet's rows of payments, under `labels` that join the rows of its header.

    `time` is the column of times, `title` the text around the table, and `total` any one row of totals.
    """

    table: Table
    labels: list[str]
    time: int
    title: str
    total: Table | None


def find_layout(sheet: Table, time_label: str | None) -> Layout | None:
    """The sheet's layout, or None if it has no column of years or dates with figures beside it."""
    PAYMENTS.check(int(sheet.counts.sum()) - len(sheet), sheet.place)
    rows = sheet.above + sheet.rows(slice(0, _HEADER_WITHIN))
    if (found := _find_header(rows, time_label)) is None:
        return None
    top, first, time = found
    heads = [row for row in rows[top:first] if any(row)]
    if top and _is_upper_header(rows[top - 1], time):
        top, heads = top - 1, [rows[top - 1], *heads]
    labels = _joined(heads, time)
    body = replace(sheet.take(slice(max(first - len(sheet.above), 0), len(sheet))), above=[labels])
    table, total, footer = _payments(body, time, heads)
    refuse_overflow(table, max(at for at, label in enumerate(labels) if label or at == time))
    lines = [sheet.sheet, *(" ".join(filter(None, row)) for row in rows[:top]), *footer]
    return Layout(table, labels, time, "\n".join(filter(None, lines)), total)


def _is_figure(cell: str) -> bool:
    return bool(
        re.fullmatch(
            r"[^\w]*(?:(?![CRL]PI)[A-Z]{3} ?)?\d[\d.,'\u2019\s]*(?:[eE][-+]?\d+|k|mm?|bn| ?[A-Z]{3})?\W*",
            cell,
        )
    )


def _is_amount(cell: str) -> bool:
    """Whether a cell is a figure, and not a rate or a scale such as $000, which a header may hold."""
    return _is_figure(cell) and "%" not in cell and not scale_in(cell, is_header=True)


def _has_payment(row: list[str], time: int) -> bool:
    return bool(_TIME.fullmatch(row[time])) and any(map(_is_figure, row[:time] + row[time + 1 :]))


def _find_header(rows: list[list[str]], time_label: str | None) -> tuple[int, int, int] | None:
    """The header's row, the first row of payments and the column of times. A date is better than a year."""
    for at, row in enumerate(rows):
        named = [
            (kind_of_time(cell) != "date", column)
            for column, cell in enumerate(row)
            if (words(cell) == words(time_label) if time_label else kind_of_time(cell))
        ]
        if any(_is_figure(cell) and not scale_in(cell, is_header=True) for cell in row):
            continue  # such as "Duration, 18.5" among the titles
        for _, time in sorted(named):
            below = [n for n in range(at + 1, len(rows)) if any(rows[n])]
            first = next((n for n in below[: _DEEPEST_HEADER + 1] if _TIME.fullmatch(rows[n][time])), None)
            if first is not None and any(_has_payment(each, time) for each in rows[first:]):
                # A row of amounts whose time is missing must not pass for a second line of the header.
                return at, next(n for n in below if n == first or any(map(_is_amount, rows[n]))), time
    for at in () if time_label else range(1, len(rows) - 1):  # the times have no header
        if (
            not rows[at - 1][0]
            and any(rows[at - 1])
            and all(_has_payment(row, 0) for row in rows[at : at + 2])
        ):
            return at - 1, at, 0
    return None


def _is_upper_header(row: list[str], time: int) -> bool:
    """Whether the row over the header names groups of its columns, and is no title."""
    return any(row[time + 1 :]) and not any(row[: time + 1]) and not any(map(_is_figure, row))


def _joined(heads: list[list[str]], time: int) -> list[str]:
    """A label for each column. A group's name is in its first column only, as merged cells leave it."""
    named = [row for row in heads if not all(_UNIT.fullmatch(c) for at, c in enumerate(row) if at != time)]
    parts: list[list[str]] = [[] for _ in heads[0]]
    for row in heads:
        group = ""
        for at, cell in enumerate(row):
            is_group = any(row is each for each in named[:-1]) and bool(named[-1][at]) and at != time
            parts[at].append(cell or (group if is_group else ""))
            group = "" if at == time else cell or (group if is_group else "")
    return [" ".join(dict.fromkeys(filter(None, each))) for each in parts]


def _payments(body: Table, time: int, heads: list[list[str]]) -> tuple[Table, Table | None, list[str]]:
    """The rows that have a time, any row of totals, and the lines of text among the others."""
    times = body.text(time).fillna("")
    timed = times.str.fullmatch(_TIME).to_numpy(bool) & ~times.str.contains("(?i)total").to_numpy(bool)
    has_figure = np.any(
        [matches(cells.text, NUMBER_LIKE) for at, cells in enumerate(body.columns) if at != time], axis=0
    )
    timed &= has_figure | (times.str.len() < 20).to_numpy()  # a footnote may begin with its number
    others: Ints = np.flatnonzero(~timed & (body.counts > 0))
    totals, footer = [], []
    for at, row in zip(others, body.rows(others), strict=True):
        text = " ".join(cell for cell in row if not _is_figure(cell)).strip()
        if row in heads:
            continue
        if kind_of_time(row[time]) and timed[at:].any():
            raise InputError(f"{body.where(at)} starts a second table. Put each table in a file of its own.")
        if not has_figure[at]:
            if timed[at:].any() and not row[0].startswith(("#", "--")) and re.search(r"\w", text):
                raise InputError(
                    f"{body.where(at)}: {text[:40]!r} stands among the payments. If it names those under it, "
                    "give it a column of its own. Otherwise delete the line."
                )
            footer.append(text)
        elif re.fullmatch(rf"(grand )?({profile('liabilities')['columns']['total']})?", words(text)):
            totals += [at]
        elif not says("columns", "total", text) and not says("rows", "summary", text):
            raise InputError(
                f"{body.where(at)}: {text[:40]!r} is no year or date, so its amounts cannot be valued. Give "
                "the time at which they are paid, or delete the line."
            )
    unnamed = [at for at in totals if not times[at]]
    if unnamed and (len(totals) > 1 or timed[unnamed[0] :].any()):
        raise InputError(
            f"{body.where(unnamed[0])} has amounts but no year or date. Give it, or delete the line."
        )
    if len(others):
        body.notes.append(
            f"{body.place}: passed over totals or text on line {listing(body.lines[others], 6)}."
        )
    return body.take(timed), body.take(np.array(totals)) if len(totals) == 1 else None, footer
