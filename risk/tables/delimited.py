"""Splits delimited text into cells, with any separator and with lines of different lengths."""

import csv
import re
from collections import Counter
from itertools import dropwhile
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from risk.core.arrays import Ints
from risk.core.errors import InputError
from risk.core.limits import ASSETS, SizeLimit
from risk.tables.cells import TEXT, Cells, Texts, all_bytes, trimmed
from risk.tables.table import ReadOptions, Table, as_input_error

COLUMNS = SizeLimit(8 * ASSETS.most, "columns", "Keep only the columns that you need.")
CELLS = SizeLimit(250_000_000, "cells", "Keep only the rows and columns that you need.")
_LONGEST_LINE = 100_000  # characters that are searched for the separator
_SEPARATORS = "\t;|,"
_RARE_SEPARATOR = re.compile(r"""[^\w\s,;|.:/%()+'"=-]|\x1f""")


def split_text(text: str, name: str, options: ReadOptions) -> Table:
    """Every line of the text as a row of cells."""
    text, separator = _with_plain_separator(text)
    advice = "Check that it is a table."
    with as_input_error(
        (csv.Error, pa.ArrowInvalid), f"{name} has an open quote or an overlong cell", advice
    ):
        sizes = Counter(len(row) for row in csv.reader(_sample(text), delimiter=separator))
        usual = max(sizes.most_common(1)[0][0], 1)
        cells, width, widths = _cells(text, separator, usual, len(sizes) > 1, name)
    count = len(cells) // width
    lines = np.arange(1, count + 1)
    if '"' in text and b"\n" in all_bytes(cells):
        inside = pc.count_substring(cells, "\n").fill_null(0).to_numpy().reshape(width, count)
        lines += np.cumsum(inside.sum(axis=0)) - inside.sum(axis=0)
        _refuse_open_quote(cells, np.flatnonzero(inside), lines, separator, name)
    if "'" in text or "=" in text:
        cells = _without_text_marks(cells)
    padded = any(mark in text for mark in ' \t"'.replace(separator, ""))
    if padded or widths is not None or not text.isascii():
        cells = trimmed(cells)
    columns = [Cells(cells.slice(at * count, count)) for at in range(width)]
    return Table(name, columns, lines, options, separator=separator, widths=widths)


def _with_plain_separator(text: str) -> tuple[str, str]:
    """The text and its separator, in the form that Arrow needs: one byte, with no space before a quote."""
    head = _sample(text)
    separator = _separator(head)
    spaced_quotes = f'{separator} "' in "".join(head)
    if separator == " ":
        gap = r" {2,}" if all(re.search(r"\S {2,}\S", line) for line in head[-20:]) else " +"
        return re.sub(gap, "\t", re.sub(r"(?m)^ +", "", text)), "\t"
    if not separator.isascii():
        text, separator = text.replace(separator, "\t"), "\t"
    if spaced_quotes:
        mark = re.escape(separator)
        text = re.sub(rf'{mark} +"(?=[^"]*" *(?:[{mark}\r\n]|$))', f'{separator}"', text)
    return text, separator


def _sample(text: str) -> list[str]:
    """Up to 120 of the first lines that are not empty. If they are very long, only five."""
    lines: list[str] = []
    size = 0
    for found in re.finditer(r"[^\r\n]+", text):
        lines.append(found[0][:4_000_000])
        size += len(lines[-1])
        if len(lines) >= 120 or (size > 100_000 and len(lines) >= 5):
            break
    return lines


def _separator(lines: list[str]) -> str:
    """The separator that Excel's "sep=" line states, or else the likeliest.

    Each usual separator scores the cells that it makes, less those that still hold another separator. A comma
    inside a cell does not count against it, since that may be a decimal mark.
    """
    if stated := re.fullmatch(r'"?sep=([^\w"])"?\s*', lines[0]):
        return stated[1]
    bare = [re.sub(r'"[^"]*"', "q", line)[:_LONGEST_LINE] for line in lines]
    # A rare mark may be mere text, so it has to split more lines alike than any usual one does.
    for rare in sorted(set(_RARE_SEPARATOR.findall("".join(bare[-5:]))))[:20]:
        single_spaced = [" ".join(line.split()) for line in bare]
        usual = max(_lines_alike(single_spaced, " "), *(_lines_alike(bare, mark) for mark in _SEPARATORS))
        if _lines_alike(bare, rare) > max(usual, 1, len(bare) / 2):
            return rare
    scores = {}
    for mark in _SEPARATORS:
        split = [line for line in bare if mark in line]
        if split and (4 * len(split) >= len(bare) or len(split) > 1):
            cells, others = mark.join(split), "\t;|".replace(mark, "")
            scores[mark] = cells.count(mark) + 1 - len(re.findall(f"[{others}][^{mark}]*", cells))
    if scores:
        best = max(scores, key=scores.__getitem__)
        return next((mark for mark in scores if _encloses(bare, mark, best)), best)
    return " " if 2 * sum(" " in line.strip() for line in bare) > len(bare) else ","


def _encloses(lines: list[str], mark: str, inner: str) -> bool:
    """Whether `mark` makes a table in whose cells `inner` only separates the items of a list.

    A call schedule in a comma-separated book can hold more semicolons than the book has commas. The commas
    then split the header and every row alike, and the header has no semicolon.
    """
    count = lines[-1].count(mark)
    table = list(dropwhile(lambda line: line.count(mark) != count, lines))
    is_regular = count > 1 and len(table) > 1 and all(line.count(mark) == count for line in table)
    return is_regular and inner not in table[0]


def _lines_alike(lines: list[str], mark: str) -> int:
    """The largest number of lines that all hold the mark equally often."""
    return max(Counter(line.count(mark) for line in lines if mark in line[1:]).values(), default=0)


def _cells(text: str, separator: str, width: int, ragged: bool, name: str) -> tuple[Texts, int, Ints | None]:
    """All cells, column after column; the number of columns; and each line's width, if widths differ.

    Arrow reads the lines of the usual width. The others are split one by one and put back in their places.
    """
    COLUMNS.check(width, name)
    data = text.encode(errors="replace") + (b"" if text.endswith("\n") else b"\n")
    if width * len(data) > CELLS.most:
        CELLS.check(width * max(data.count(b"\n"), data.count(b"\r")), name)
    odd: dict[int, str] = {}
    try:
        read = _read(data, separator, width, odd if ragged or width > 200 else None)
    except pa.ArrowInvalid:
        read = _read(data, separator, width, odd)
    if not odd:
        return pa.concat_arrays([chunk for column in read.columns for chunk in column.chunks]), width, None
    rows = [next(csv.reader([line], delimiter=separator), []) for line in odd.values()]
    widest, count = max(width, *map(len, rows)), len(read) + len(odd)
    COLUMNS.check(widest, name)
    CELLS.check(widest * count, name)
    widths, order = np.full(count, width), np.full(count, -1)
    widths[list(odd)], order[list(odd)] = [len(row) for row in rows], np.arange(len(read), count)
    order[order < 0] = np.arange(len(read))
    usual = [column.chunks for column in read.columns] + [[pa.nulls(len(read), TEXT)]] * (widest - width)
    extras = (pa.array([row[at] if at < len(row) else None for row in rows], TEXT) for at in range(widest))
    columns = [pa.concat_arrays([*old, new]).take(order) for old, new in zip(usual, extras, strict=True)]
    return pa.concat_arrays(columns), widest, widths


def _read(data: bytes, separator: str, width: int, odd: dict[int, str] | None) -> pa.Table:
    """Arrow's reading of the lines that have `width` cells.

    Other lines are put into `odd` by their number. If `odd` is None they raise an error, which lets Arrow use
    every core.
    """

    def set_aside(row: Any) -> str:
        odd[row.number - 1] = row.text  # type: ignore[index]
        return "skip"

    names = [str(number) for number in range(width)]
    quoted, parallel = b'"' in data, odd is None and len(data) > 2**20
    block = 2**19 if odd is None else len(data) + 1
    reading = arrow_csv.ReadOptions(use_threads=parallel, block_size=block, column_names=names)
    parsing = arrow_csv.ParseOptions(
        delimiter=separator,
        quote_char='"' if quoted else False,
        newlines_in_values=quoted,
        ignore_empty_lines=False,
        invalid_row_handler=None if odd is None else set_aside,
    )
    as_text = arrow_csv.ConvertOptions(
        check_utf8=False, column_types=dict.fromkeys(names, TEXT), null_values=[""], strings_can_be_null=True
    )
    return arrow_csv.read_csv(pa.BufferReader(data), reading, parsing, as_text)


def _refuse_open_quote(cells: Texts, broken: Ints, lines: Ints, separator: str, name: str) -> None:
    """Refuse a cell that holds whole rows, which is what a quote that was left open produces."""
    width = len(cells) // len(lines)
    outside_prose = re.compile(rf"{re.escape(separator)}(?! [^\W\d])")
    for at, cell in zip(broken, cells.take(broken).to_pylist(), strict=True):
        if any(len(outside_prose.findall(line)) >= max(1, width - 2) for line in cell.split("\n")[1:]):
            raise InputError(
                f"{name}, line {lines[at % len(lines)]}: a quote opens and takes in the rows after it. "
                "Close the quote or remove it."
            )


def _without_text_marks(column: Texts) -> Texts:
    """The cells without the marks that make a spreadsheet keep them as text, as in '=1+1 and ="007"."""
    if not pc.any(pc.or_(pc.starts_with(column, "'"), pc.starts_with(column, '="'))).as_py():
        return column
    return pc.replace_substring_regex(column, r"""^'(['\s]*[-=+@])|^="([^"]*)"$""", r"\1\2")
