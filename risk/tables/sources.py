"""Opens paths, folders, file objects, archives and DataFrames, and gives their sheets of cells."""

import gzip
import io
import os
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import IO, Any, TypeAlias

import numpy as np
import pandas as pd

from risk.core.bundled import profile
from risk.core.errors import InputError, listing
from risk.core.limits import MEGABYTES
from risk.tables.cells import Cells, cell_text
from risk.tables.delimited import COLUMNS, split_text
from risk.tables.nested import records_of
from risk.tables.table import ReadOptions, Table, as_input_error
from risk.tables.workbooks import DAMAGED_ZIP, read_workbook

One: TypeAlias = str | os.PathLike[str] | bytes | IO[Any] | pd.DataFrame | pd.Series
Source: TypeAlias = One | Sequence[One]
"""A path, a folder, a file object or a DataFrame, or a list of them."""

_SUFFIXES = tuple(profile("tables")["suffixes"])
_ENCODINGS = ("utf-8", "utf-16", "cp1252", "cp932", "gbk", "big5", "cp949", "cp1250", "cp1251")
_FILING = re.compile(r"<(\w+:)?edgarSubmission\b[^>]*/edgar/nport|<(\w+:)?submissionType>\s*NPORT")
_FILING_WITHIN = 50_000  # characters: EDGAR's text of a whole submission starts with a header
_LAYOUT = str.maketrans("", "", "\t\r\n\xa0")


def decode(data: bytes, name: str, encoding: str | None = None) -> str:
    """A file's bytes as text.

    Parameters
    ----------
    data : bytes
        The whole file.
    name : str
        The file's name, for the error.
    encoding : str, optional
        Any codec that Python knows, such as "gbk". UTF-8, UTF-16 with its byte-order mark, Windows-1252
        and Shift JIS need none.

    Returns
    -------
    str
        Without a byte-order mark.

    Raises
    ------
    InputError
        With `option="encoding"`, if the bytes are not text in that encoding.
    """
    with suppress(ValueError, LookupError):
        if encoding or not data:
            return data.decode(encoding or "utf-8").removeprefix("\ufeff")
        # Detectors that score prose (chardet, charset-normalizer, chardetng) garble a lone £ or 終値 among
        # figures. This one tries each codec in turn. It takes 65 ms to import, so a named encoding skips it.
        from bs4 import UnicodeDammit

        read = UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "cp932"])
        if read.unicode_markup is not None and not read.contains_replacement_characters:
            return read.unicode_markup
    cause = f"{name} is not text in {encoding or 'a usual encoding'}. Save it as CSV in UTF-8."
    raise InputError(cause, "encoding", _ENCODINGS, purpose="To read it as it is")


def read_text(source: str | os.PathLike[str] | IO[Any]) -> str:
    """All the text of one file, such as a TOML file, within the limit on size.

    Parameters
    ----------
    source : path or file object
        A file object is read from its start.

    Returns
    -------
    str
        As `decode` gives it.

    Raises
    ------
    InputError
        If the file cannot be opened, is too large or is not text.
    """
    if isinstance(source, str | os.PathLike) and os.path.isdir(os.path.expanduser(source)):
        raise InputError(f"{source} is a folder. Name one file in it.")
    [(name, data)] = file_contents(source)
    return data if isinstance(data, str) else decode(data, name)


def read_files(source: Source, options: ReadOptions) -> Iterator[list[Table]]:
    """For each file of the source, its sheets. Titles, headers and footers are still among the rows."""
    items = source if isinstance(source, list | tuple) else [source]
    if not items:
        raise InputError("The list of files is empty. Name at least one.")
    for item in items:
        if isinstance(item, pd.DataFrame | pd.Series):
            yield [frame_as_table(pd.DataFrame(item), str(item.attrs.get("source", "DataFrame")), options)]
        else:
            for name, data in file_contents(item):
                yield from _unpacked(data, name, options)


def frame_as_table(frame: pd.DataFrame, name: str, options: ReadOptions) -> Table:
    """A DataFrame as a table. Its index becomes the first columns, unless it only counts the rows."""
    COLUMNS.check(frame.shape[1], name)
    # Whole numbers above 17,000,000 may be dates, such as 20240829.
    counter = frame.index.dtype.kind in "iu" and frame.index.name is None and not (frame.index > 17e6).any()
    levels = [] if counter else [frame.index.get_level_values(i) for i in range(frame.index.nlevels)]
    columns = [*(pd.Series(level) for level in levels), *(column for _, column in frame.items())]
    above = [
        [cell_text(level.name) for level in levels]
        + [cell_text(name) for name in frame.columns.get_level_values(i)]
        for i in range(frame.columns.nlevels)
    ]
    above = [[re.sub(r"^Unnamed: \d+(_level_\d+)?$", "", label) for label in row] for row in above]
    return Table(name, [Cells.of_series(c) for c in columns], np.arange(1, len(frame) + 1), options, above)


def choose_sheet(tables: list[Table], sheet: str | int) -> Table:
    """The sheet with this name, with this text in its name, or at this position."""
    names = [table.sheet for table in tables]
    if isinstance(sheet, str):
        wanted = sheet.strip().lower()
        found = [table for table in tables if table.sheet.strip().lower() == wanted]
        found = found or [table for table in tables if wanted in table.sheet.lower()]
    else:
        found = tables[sheet : sheet + 1] if sheet >= 0 else []
    if len(found) != 1:
        cause = f"{tables[0].name}: {sheet!r} does not name one sheet"
        if not any(names):
            raise InputError(f"{cause}. It has one table: leave the sheet out.")
        raise InputError(f"{cause} of: {listing(names)}.", "sheet", names)
    return found[0]


def file_contents(given: Any) -> Iterator[tuple[str, bytes | str]]:
    """The name and contents of a file object, of a file, or of each data file in a folder."""
    if isinstance(given, bytes | bytearray):
        given = io.BytesIO(given)
    if hasattr(given, "read"):
        label = getattr(given, "name", None)
        name = PureWindowsPath(label).name if isinstance(label, str | os.PathLike) else "file"
        yield name, _contents(given, name)
        return
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"Cannot read a {type(given).__name__}. Give a path, a file object or a DataFrame.")
    name = os.fsdecode(given)
    if re.match(r"\w{2,}://", name) or "\n" in name or not name:
        raise InputError(f"{name[:60]!r} is not a path. Save the data as a file, or pass a file object.")
    with as_input_error((OSError, ValueError), f"Cannot open {name[:300]}", "Check the path."):
        files = [path := Path(os.path.expanduser(name))]
        if path.is_dir():
            files = sorted(file for file in path.iterdir() if is_data_file(file.name) and file.is_file())
        if not files:
            raise InputError(f"The folder {name} has no data files. They end in {listing(_SUFFIXES, 20)}.")
        for file in files:
            MEGABYTES.check(np.ceil(file.stat().st_size / 1e6), file.name)
            with file.open("rb") as stream:
                yield file.name, stream.read() if file.is_file() else _contents(stream, file.name)


def is_data_file(name: str) -> bool:
    """Whether a file in a folder or an archive holds data, by its name. Hidden and lock files do not."""
    return name.lower().endswith(_SUFFIXES) and not name.startswith((".", "~$"))


def _contents(stream: Any, name: str) -> bytes | str:
    """A stream's contents, within the size limit. It is rewound, so that an upload can be read twice."""
    with as_input_error(DAMAGED_ZIP, f"Cannot read {name}", "Check that it is whole and open."):
        if hasattr(stream, "seekable") and stream.seekable():
            stream.seek(0)
        pieces, size = [stream.read(2**24)], 0
        while pieces[-1]:
            size += len(pieces[-1])
            MEGABYTES.check(np.ceil(size / 1e6), name)
            pieces.append(stream.read(2**24))
    return pieces[-1].join(pieces[:-1])


def _unpacked(
    data: bytes | str, name: str, options: ReadOptions, packed: bool = False
) -> Iterator[list[Table]]:
    """The sheets of a file, or of each file in an archive.

    The format is told from the first bytes, since names mislead. A file that is itself `packed` in an archive
    is not unpacked again.
    """
    if isinstance(data, str):
        yield from _unless_filing(data, name, options)
    elif data.startswith(b"\x1f\x8b") and not packed:
        inner = _contents(gzip.GzipFile(fileobj=io.BytesIO(data)), name)
        yield from _unpacked(inner, name, options, packed=True)
    elif data.startswith(b"PK\x03\x04") and (members := _members(data, name)) and not packed:
        for member, inner in members:
            yield from _unpacked(inner, member, options, packed=True)
    elif data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        sheets = read_workbook(data, name, options)
        if options.sheet is not None:
            sheets = [replace(choose_sheet(sheets, options.sheet), options=replace(options, sheet=None))]
        yield sheets
    elif data.startswith(b"PAR1"):
        yield [frame_as_table(_parquet(data, name), name, options)]
    else:
        yield from _unless_filing(decode(data, name, options.encoding), name, options)


def _unless_filing(text: str, name: str, options: ReadOptions) -> Iterator[list[Table]]:
    """The table in a text. An N-PORT filing is no table, and goes to `options.on_filing` instead."""
    if not _FILING.search(text, 0, _FILING_WITHIN):
        yield [_of_text(text, name, options)]
    elif options.on_filing:
        options.on_filing(text, name)
    else:
        raise InputError(f"{name} is a fund's N-PORT filing. Give it as the book.")


def _members(data: bytes, name: str) -> list[tuple[str, bytes]] | None:
    """The data files in a zip archive; None if it is a workbook."""
    with (
        as_input_error(DAMAGED_ZIP, f"{name} is damaged or locked"),
        zipfile.ZipFile(io.BytesIO(data)) as archive,
    ):
        MEGABYTES.check(np.ceil(sum(m.file_size for m in archive.infolist()) / 1e6), f"{name}, unpacked")
        if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            return None
        paths = [path for path in sorted(archive.namelist()) if is_data_file(Path(path).name)]
        members = [(Path(p).name, archive.read(p)) for p in paths if "readme" not in p.lower()]
    if not members:
        raise InputError(f"The archive {name} has no data files. They end in {listing(_SUFFIXES, 20)}.")
    return members


def _parquet(data: bytes, name: str) -> pd.DataFrame:
    import pyarrow as pa
    from pyarrow import parquet

    with as_input_error(
        (pa.ArrowException, OSError, ValueError, KeyError, TypeError), f"{name} is damaged Parquet"
    ):
        file = parquet.ParquetFile(pa.BufferReader(data))
        cells = file.metadata.num_rows * file.metadata.num_columns
        groups = (file.metadata.row_group(i) for i in range(file.num_row_groups))
        MEGABYTES.check(max(cells, sum(group.total_byte_size for group in groups)) / 1e6, f"{name}, unpacked")
        return file.read().to_pandas()


def _of_text(text: str, name: str, options: ReadOptions) -> Table:
    """The table in delimited text, JSON or XML. Other files that arrive as text are refused by kind."""
    text = text.lstrip("\ufeff").rstrip("\x1a\x00")
    start = text[:2000].lstrip().lower()
    if not text or text.isspace():
        raise InputError(f"{name} is empty. Check that it was saved or downloaded in full.")
    if "\x00" in text:  # some fixed-width exports pad cells with nulls
        text = text.replace("\x00", "") if start.replace("\x00", "").translate(_LAYOUT).isprintable() else ""
    if not text or text.isspace() or start.startswith("%pdf"):
        raise InputError(f"{name} is not text, Excel or Parquet. Save it as CSV in UTF-8.")
    if start.startswith("version https://git-lfs"):
        raise InputError(f"{name} is a Git LFS pointer, not the data. Run `git lfs pull`.")
    if re.match(r"<(!doctype html|html|head|body|table)|<[?!].*<html", start, re.DOTALL):
        raise InputError(f"{name} is a web page, not a table. Download the data as CSV or Excel.")
    if re.match(r'<\?xml|<[\w:]+[^,;\n]*>\s*<|\[\s*\{|\{\s*"', start):
        return frame_as_table(records_of(text, name), name, options)
    return split_text(text, name, options)
