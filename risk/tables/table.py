"""A table of cells with their line numbers, and its columns as text, numbers or dates."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import InputError, check_choice, unknown
from risk.tables.cells import TEXT, Cells, Texts, all_bytes, joined, sample_rows
from risk.tables.days import parse_dates
from risk.tables.numerals import Parsed, is_ambiguous, parse_numbers, shows_decimal
from risk.tables.vocabulary import words

Column = int | str
"""A column's position, or its name in any letter case."""


@contextmanager
def as_input_error(
    errors: tuple[type[Exception], ...], cause: str, advice: str = "Save or download it again."
) -> Iterator[None]:
    """Turn these errors of a file-reading library into an `InputError` that quotes them."""
    try:
        yield
    except InputError:
        raise
    except errors as error:
        raise InputError(f"{cause}: {getattr(error, 'strerror', None) or error}. {advice}") from error


def mapped(texts: pd.Series, convert: Callable[[str], str | None]) -> pd.Series:
    """A text column with `convert` applied once to each different value. Empty cells stay empty.

    Parameters
    ----------
    texts : Series
        Text, with NaN where empty.
    convert : callable
        From text to text or None.

    Returns
    -------
    Series
        Text, on a new index that counts rows.

    Raises
    ------
    Exception
        Only what `convert` raises.
    """
    codes, spellings = pd.factorize(texts)
    converted = pd.array([convert(text) for text in spellings], dtype="str")
    return pd.Series(converted.take(codes, allow_fill=True))


@dataclass(frozen=True)
class ReadOptions:
    """The answers to doubts that any file can raise. None leaves each to be inferred.

    Parameters
    ----------
    dayfirst : bool
        Whether 01/02/2024 is 1 February.
    decimal : {".", ","}
        The decimal mark.
    sheet : str or int
        A worksheet's name, or its position from 0. It also chooses among tables stacked in one file.
    duplicates : {"first", "last"}
        Which to keep of different values for one date.
    encoding : str
        Of a text file, such as "gbk". UTF-8, UTF-16, Windows-1252 and Shift JIS need none.
    on_filing : callable
        Takes the text and the name of each file that is a fund's N-PORT filing, and so is no table.
    """

    dayfirst: bool | None = None
    decimal: str | None = None
    sheet: str | int | None = None
    duplicates: str | None = None
    encoding: str | None = None
    on_filing: Callable[[str, str], None] | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if not isinstance(self.dayfirst, bool | np.bool_ | None):
            raise InputError(f"dayfirst is {self.dayfirst!r}. Give True or False.")
        if not isinstance(self.sheet, str | int | None):
            raise InputError(f"sheet is {self.sheet!r}. Give a sheet's name, or its position from 0.")
        if not isinstance(self.encoding, str | None):
            raise InputError(f"encoding is {self.encoding!r}.", "encoding", ("utf-8", "cp1252"))
        if self.decimal is not None:
            check_choice("decimal mark", self.decimal, (".", ","))
        if self.duplicates is not None:
            check_choice("rule for duplicates", self.duplicates, ("first", "last"))


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of cells under a header.

    Attributes
    ----------
    name : str
        The file's name, without its folder.
    columns : list of Cells
        The cells, unparsed.
    options : ReadOptions
        The user's answers to doubts.
    sheet : str
        The name of its worksheet, or the title of a stacked table.
    lines : array of int
        Each row's line in the file, or its row in a worksheet or DataFrame, from 1.
    above : list of list of str
        The rows over the data; the last is the header.
    footer : str
        The text that was passed over under a table of records.
    repeats : tuple of int
        The lines of a table of records that repeated its header.
    separator : str
        Of a text file; empty for other sources.
    widths : array of int or None
        How many cells each line of a text file has, where that varies.
    transposed : bool
        Whether the rows were the file's columns.
    notes : list of str
        What was inferred or passed over so far.
    """

    name: str
    columns: list[Cells]
    lines: Ints
    options: ReadOptions
    above: list[list[str]] = field(default_factory=list)
    sheet: str = ""
    separator: str = ""
    widths: Ints | None = None
    transposed: bool = False
    footer: str = ""
    repeats: tuple[int, ...] = ()
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def header(self) -> list[str]:
        """The columns' names as written."""
        return self.above[-1] if self.above else [""] * len(self.columns)

    @property
    def title(self) -> str:
        """The text over the header, a line for each row."""
        return "\n".join(" ".join(filter(None, row)) for row in self.above[:-1] if any(row))

    @property
    def place(self) -> str:
        """The file and sheet, for a message."""
        return f"{self.name}, sheet {self.sheet!r}" if self.sheet else self.name

    def where(self, row: int) -> str:
        """The file and line of a row, for a message.

        Parameters
        ----------
        row : int
            Its position among the data rows.

        Returns
        -------
        str
            Such as "book.csv, line 7".
        """
        unit = "column" if self.transposed else "line" if self.separator else "row"
        return f"{self.place}, {unit} {self.lines[row]}"

    @cached_property
    def counts(self) -> Ints:
        """How many cells of each row hold anything."""
        partial = [column.filled for column in self.columns if column.written.null_count]
        return sum(partial, np.full(len(self), len(self.columns) - len(partial), dtype=np.int32))

    def cells(self, column: Column) -> Cells:
        """One column, unparsed.

        Parameters
        ----------
        column : int or str
            Its position, or its name in any letter case.

        Returns
        -------
        Cells
            As the source holds them.

        Raises
        ------
        InputError
            If there is no such column.
        """
        if not isinstance(column, str):
            return self.columns[column]
        names = self.header if column in self.header else [words(name) for name in self.header]
        wanted = column if column in self.header else words(column)
        if wanted not in names:
            raise unknown("column", column, filter(None, self.header)).within(self.place)
        return self.columns[names.index(wanted)]

    def rows(self, rows: Ints | slice) -> list[list[str]]:
        """A few rows as text.

        Parameters
        ----------
        rows : array of int, or slice
            Their positions.

        Returns
        -------
        list of list of str
            With "" for an empty cell.
        """
        if not len(self.lines[rows]):
            return []
        texts = joined([column.take(rows) for column in self.columns]).text.fill_null("")
        return texts.to_numpy(zero_copy_only=False).reshape(len(self.columns), -1).T.tolist()

    def take(self, rows: Ints | Mask | slice) -> "Table":
        """Only some rows.

        Parameters
        ----------
        rows : array of int or bool, or slice
            Ascending positions, or a mask.

        Returns
        -------
        Table
            It shares this table's notes.
        """
        chosen = np.flatnonzero(rows) if isinstance(rows, np.ndarray) and rows.dtype == bool else rows
        if isinstance(chosen, np.ndarray) and len(chosen) and chosen[-1] - chosen[0] == len(chosen) - 1:
            chosen = slice(int(chosen[0]), int(chosen[-1]) + 1)
        return replace(
            self,
            columns=[column.take(chosen) for column in self.columns],
            lines=self.lines[chosen],
            widths=None if self.widths is None else self.widths[chosen],
        )

    def text(self, column: Column) -> pd.Series:
        """A column as trimmed text, NaN where empty.

        Parameters
        ----------
        column : int or str
            Its position, or its name in any letter case.

        Returns
        -------
        Series
            On an index that counts rows.

        Raises
        ------
        InputError
            If there is no such column.
        """
        return pd.Series(pd.array(self.cells(column).text, dtype="str"))

    def has_value(self, column: Column) -> Mask:
        """Which cells of a column are neither empty nor a mark such as N/A.

        Parameters
        ----------
        column : int or str
            Its position, or its name in any letter case.

        Returns
        -------
        array of bool
            One for each row.

        Raises
        ------
        InputError
            If there is no such column.
        """
        return self.cells(column).valued

    def blank(self) -> pd.Series:
        """A text column with nothing in it."""
        return pd.Series(pd.array(pa.nulls(len(self), TEXT), dtype="str"))

    def numbers(self, columns: Sequence[Column], *, small: Collection[Column] = ()) -> Floats:
        """Columns as numbers.

        Parameters
        ----------
        columns : list of int or str
            Positions, or names in any letter case.
        small : list of int or str
            Those that never reach a thousand, so that 4,125 there shows a decimal comma.

        Returns
        -------
        array
            Row x column, NaN where missing. "4.25%" and "425bp" both give 4.25.

        Raises
        ------
        InputError
            If a cell is no number, or the decimal mark is in doubt.
        """
        return self.parse(columns, self.decimal_mark(columns, small)).values

    def parse(
        self, columns: Sequence[Column], decimal: str, style: str = "", *, strict: bool = True
    ) -> Parsed:
        """`numbers` with a known decimal mark, also saying which cells stated a unit.

        Parameters
        ----------
        columns : list of int or str
            Positions, or names in any letter case.
        decimal : {".", ","}
            The decimal mark.
        style : {"", "amount", "price", "futures"}
            An amount may be written 5k or 10mm, a price 99-16+, and a future's price 110-165.
        strict : bool
            Refuse cells that are no numbers. Otherwise they are marked.

        Returns
        -------
        Parsed
            The `values`, and which cells were in `percent` or were `bad`, each row x column.

        Raises
        ------
        InputError
            If `strict`, and a cell is no number.
        """
        cells = [self.cells(column) for column in columns]
        shape = len(cells), len(self)
        if all(column.written.null_count == len(self) for column in cells):
            values, percent, bad = np.full(shape, np.nan), np.zeros(shape, bool), np.zeros(shape, bool)
        else:
            values, percent, bad = (a.reshape(shape) for a in parse_numbers(_written(cells), decimal, style))
        for at, column in enumerate(cells):
            if column.stored is not None:
                np.copyto(values[at], column.stored, where=~np.isnan(column.stored))
                bad[at] |= np.isinf(column.stored)
        if strict and bad.any():
            row, at = (int(i) for i in np.argwhere(bad.T)[0])
            name = columns[at] if isinstance(columns[at], str) else self.header[int(columns[at])]
            raise InputError(
                f"{self.where(row)}: {name or 'a cell'} is {cells[at].text[row].as_py()[:40]!r}, which is "
                f"not a number with {decimal!r} as its decimal mark. Correct the cell, or leave it empty."
            )
        return Parsed(values.T, percent.T, bad.T)

    def decimal_mark(self, columns: Sequence[Column], small: Collection[Column] = ()) -> str:
        """The decimal mark that these columns show, or else the rest of the table.

        Parameters
        ----------
        columns : list of int or str
            Positions, or names in any letter case.
        small : list of int or str
            Those that never reach a thousand, so that 4,125 there shows a decimal comma.

        Returns
        -------
        str
            "." or ",".

        Raises
        ------
        InputError
            If a cell such as 1.250 depends on the mark, and no other shows it.
        """
        cells = [self.cells(column) for column in columns]
        if self.options.decimal or all(column.written.null_count == len(self) for column in cells):
            return self.options.decimal or "."
        points, commas = (any(mark in all_bytes(column.written) for column in cells) for mark in (b".", b","))
        if not commas and (self.separator == "," or not points):
            return "."
        wanted = _written(cells)
        rates = _written([self.cells(column) for column in small]) if small else wanted[:0]
        for most in (300, len(wanted)):
            for texts, is_small in ((rates, True), (wanted, False)):
                if mark := _proven_mark(texts.take(sample_rows(len(texts), most)), is_small):
                    return mark
        doubtful = is_ambiguous(wanted)
        if not doubtful.any():
            return "."
        if mark := _proven_mark(_written(self.columns), False):
            return mark
        first = int(np.argmax(doubtful))
        if self.separator == "," or not (self.separator or self.sheet or commas):
            return "."
        found = f"{self.where(first % len(self))}: {wanted[first].as_py()!r}"
        cause = f"{found} could hold a decimal mark or a thousands mark, and no other number settles it."
        raise InputError(cause, "decimal", (".", ","))

    def dates(self, columns: Sequence[Column], *, ahead: bool = False) -> Floats:
        """Columns as dates. All of them have the day first, or none.

        Parameters
        ----------
        columns : list of int or str
            Positions, or names in any letter case.
        ahead : bool
            They are dates to come, so that 2/15/53 is in 2053.

        Returns
        -------
        array of datetime64[D]
            Row x column, NaT where missing.

        Raises
        ------
        InputError
            If a cell is no date, or the order of day and month is in doubt.
        """
        texts = pa.concat_arrays([self.cells(column).text for column in columns])
        dayfirst = self.options.dayfirst
        days, note = parse_dates(texts, lambda i: self.where(i % len(self)), dayfirst, ahead=ahead)
        self.notes.extend(filter(None, [note]))
        return days.reshape(len(columns), len(self)).T


def _written(cells: Sequence[Cells]) -> Texts:
    return cells[0].written if len(cells) == 1 else pa.concat_arrays([column.written for column in cells])


def _proven_mark(texts: Texts, small: bool) -> str:
    """The decimal mark that most cells prove, or "" if no cell proves either."""
    points, commas = (int(shows_decimal(texts, mark, small).sum()) for mark in ".,")
    return "" if not points + commas else "." if points >= commas else ","
