"""Delimited text to cells, whatever the separator and however ragged the lines."""

import csv
import re
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from risk.core.errors import InputError
from risk.core.limits import ASSETS, Limit
from risk.tables.cells import TEXT, Cells, Texts, trimmed
from risk.tables.table import Options, Table

COLUMNS = Limit(8 * ASSETS.most, "columns", "Keep only the columns that you need.")
CELLS = Limit(250_000_000, "cells", "Keep only the rows and columns that you need.")
_SEPARATORS = "\t;|,"


def split_text(text: str, name: str, options: Options) -> Table:
    """Every line of the text as a row of cells."""
    head = _sample(text)
    separator = _separator(head)
    if separator == " ":
        gap = r" {2,}" if all(re.search(r"\S {2,}\S", line) for line in head[-20:]) else " +"
        text, separator = re.sub(gap, "\t", re.sub(r"(?m)^ +", "", text)), "\t"
        head = _sample(text)
    if f'{separator} "' in "".join(head):
        text = re.sub(rf'{re.escape(separator)} +"(?=[^"]*" *(?:[{separator}\r\n]|$))', f'{separator}"', text)
        head = _sample(text)
    try:
        width = Counter(len(row) for row in csv.reader(head, delimiter=separator)).most_common(1)[0][0]
        COLUMNS.check(width, name)
        columns, widths = _columns(text, separator, max(width, 1), name)
    except (csv.Error, pa.ArrowInvalid) as error:
        raise InputError(f"{name} cannot be split into cells. Check that every quote is closed.") from error
    lines = np.arange(1, len(columns[0]) + 1)
    if '"' in text and text.count("\n") + (not text.endswith("\n")) > len(lines):
        inside = sum(pc.count_substring(column, "\n").fill_null(0).to_numpy() for column in columns)
        lines += np.cumsum(inside) - inside
        _refuse_open_quote(columns, inside, lines, separator, name)
    guarded = "'" in text or '="' in text
    cells = [Cells(trimmed(_unguarded(column) if guarded else column)) for column in columns]
    return Table(name, cells, lines, options, separator=separator, widths=widths)


def _sample(text: str) -> list[str]:
    """The first lines that hold anything: at least a few, however long they are."""
    lines: list[str] = []
    size = 0
    for found in re.finditer(r"[^\r\n]+", text):
        lines.append(found[0][:4_000_000])
        size += len(lines[-1])
        if len(lines) >= 120 or (size > 100_000 and len(lines) >= 5):
            break
    return lines


def _separator(lines: list[str]) -> str:
    """The separator that leaves the most cells free of any other."""
    if stated := re.fullmatch(r'"?sep=([\t;|,])"?\s*', lines[0]):
        return stated[1]
    bare = [re.sub(r'"[^"]*"', "q", line[:2000]) for line in lines]
    scores = {}
    for mark in _SEPARATORS:
        split = [line.split(mark) for line in bare if mark in line]
        if 4 * len(split) >= len(bare) or len(split) > 1:
            mixed = sum(any(other in line for other in "\t;|") for row in split for line in row)
            scores[mark] = sum(map(len, split)) - mixed
    if scores:
        return max(scores, key=scores.__getitem__)
    return " " if 2 * sum(" " in line.strip() for line in bare) > len(bare) else ","


def _columns(text: str, separator: str, width: int, name: str) -> tuple[list[Texts], Any]:
    """Arrow reads the lines of the usual width; the few others are split one by one and put back."""
    odd: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        odd[row.number - 1] = row.text
        return "skip"

    data = text.encode(errors="replace") + b"\n"[: not text.endswith("\n")]
    CELLS.check(width * data.count(b"\n"), name)
    names = [str(number) for number in range(width)]
    read = arrow_csv.read_csv(
        pa.BufferReader(data),
        arrow_csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
        arrow_csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        arrow_csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(names, TEXT),
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    columns = [column.combine_chunks() for column in read.columns]
    if not odd:
        return columns, None
    rows = [next(csv.reader([line], delimiter=separator), []) for line in odd.values()]
    widest, count = max(width, *map(len, rows)), len(read) + len(odd)
    COLUMNS.check(widest, name)
    CELLS.check(widest * count, name)
    widths, order = np.full(count, width), np.full(count, -1)
    widths[list(odd)], order[list(odd)] = [len(row) for row in rows], np.arange(len(read), count)
    order[order < 0] = np.arange(len(read))
    columns += [pa.nulls(len(read), TEXT)] * (widest - width)
    extras = (pa.array([row[at] if at < len(row) else None for row in rows], TEXT) for at in range(widest))
    return [pa.concat_arrays(pair).take(order) for pair in zip(columns, extras, strict=True)], widths


def _refuse_open_quote(columns: list[Texts], inside: Any, lines: Any, separator: str, name: str) -> None:
    """A quote left open swallows the rows after it, which would otherwise vanish into one cell."""
    for row in np.flatnonzero(inside):
        for column in columns:
            for line in (column[int(row)].as_py() or "").splitlines()[1:]:
                if len(re.findall(rf"[{separator}]\S", line)) >= max(1, len(columns) // 2):
                    raise InputError(
                        f"{name}, line {lines[row]}: a quote opens and takes in the rows after it. "
                        "Close the quote or remove it."
                    )


def _unguarded(column: Texts) -> Texts:
    """Without the guards that keep text as text in a spreadsheet: '=1+1 and ="007"."""
    if not pc.any(pc.or_(pc.starts_with(column, "'"), pc.starts_with(column, '="'))).as_py():
        return column
    return pc.replace_substring_regex(column, r"""^'(['\s]*[-=+@])|^="([^"]*)"$""", r"\1\2")
