"""Reads a table for a workspace, and makes the entry that records where it came from.

An entry has the `files` as they were given, the reader's `options`, the `origin` from which it can be
refreshed, the `value` that was read, and a few words `about` it.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

import risk
from risk.core.errors import InputError, check_choice, listing
from risk.core.parallel import Progress
from risk.ingest.downloads.market_names import markets
from risk.ingest.history.names import files_of, is_pattern
from risk.ingest.inputs import (
    BOOKS,
    LIABILITIES,
    TABLES,
    Source,
    curve_key,
    market_source,
    needs_of,
    table_of,
)
from risk.ingest.source import is_download
from risk.market.history import CurveHistory
from risk.pricing import Book, BookHistory
from risk.report.runs import run_folders
from risk.tables.sources import file_contents
from risk.workspace.changes import State
from risk.workspace.files import File
from risk.workspace.parquet import put_value

BENCHMARK, MARKET, OPENING = "benchmark", "market", "opening"


@dataclass(frozen=True, eq=False)
class IncomingTable:
    """A table that has been read and is about to be stored, with its source.

    `value` is None if the reader refuses the files. `rereads` is False if the stored files alone would not
    give the same table, as when a history's dates come from the names of folders.
    """

    value: Any
    files: tuple[File, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    origin: tuple[str, ...] = ()
    on_sample: bool = False
    rereads: bool = True

    @property
    def source(self) -> Source:
        """Its `File`s with their options. A blotter's opening book is the last file, and is an option."""
        if self.options.get(OPENING) is None:
            return Source(self.files, self.options)
        return Source(self.files[:-1], {**self.options, OPENING: self.files[-1]})

    def entry(self, state: State, with_value: bool = True) -> dict[str, Any]:
        """Store its bytes, and give the entry that refers to them."""
        return {
            "files": [{"name": file.name, "sha256": state.put(file.data)} for file in self.files],
            "options": dict(self.options),
            "origin": list(self.origin),
            "value": put_value(state, self.value) if with_value and self.value is not None else None,
            "about": about(self.value),
            "last_date": _last_date(self.value),
            "simulated": self.simulated,
            "rereads": self.rereads,
            "version": risk.__version__,
        }

    @property
    def simulated(self) -> bool:
        """Whether it is made-up positions, which may stand beside the sample's market."""
        book = self.value.latest if isinstance(self.value, BookHistory) else self.value
        return self.on_sample or (isinstance(book, Book) and book.simulated)

    @property
    def description(self) -> str:
        """What it holds and where that came from, for the log."""
        places = [file.name for file in self.files] or self.origin
        return about(self.value) + (f", from {listing(places, 3)}" if places else "")


def checked_key(key: str) -> str:
    """A table's key: "curves", "curves:NAME", "book", "benchmark", "prices" and so on."""
    if not (isinstance(key, str) and key.startswith("curves:") and key[7:].strip()):
        check_choice("table", key, TABLES)
    return key


def load_table(
    key: str, given: Any, options: Mapping[str, Any], value: Any = None, progress: Progress | None = None
) -> IncomingTable:
    """Read what was given for a table, and keep its files. A `value` saves reading it again."""
    if isinstance(given, CurveHistory | Book | BookHistory):
        if options:
            raise InputError(
                f"{listing(options)} would say how to read a file, but {key} has been read. Leave it out."
            )
        return IncomingTable(_checked_type(key, given))
    source = with_options(Source.of(given), options)
    if source.workspace is not None:
        return IncomingTable(_checked_type(key, source.read(key)))
    if any(is_download(place) for place in source.places):
        value = source.read(key, progress) if value is None else _checked_type(key, value)
        return IncomingTable(value, (), source.options, source.places)
    opening = source.options.get(OPENING)
    if any(isinstance(place, pd.DataFrame | pd.Series | Book) for place in source.places):
        return IncomingTable(read(key, source) if value is None else _checked_type(key, value))
    if isinstance(opening, pd.DataFrame | Book):
        source = replace(source, places=read_files(key, source))
        return IncomingTable(read(key, source) if value is None else value, source.places, rereads=False)
    on_disk = all(isinstance(each, str | os.PathLike) for each in (*source.places, opening or ""))
    files, options = read_files(key, source), dict(source.options)
    if opening is not None:
        files += (*read_files(key, Source((opening,)))[:1],)
        options[OPENING] = _full_path(opening) if on_disk else files[-1].name
    incoming = IncomingTable(value, files, options, tuple(map(_full_path, source.places)) if on_disk else ())
    if on_disk and key == "book" and _needs_folders(source):
        return replace(incoming, value=read(key, source) if value is None else value, rereads=False)
    # The bytes that are kept are the bytes that are read, even if a file is being rewritten.
    return replace(incoming, value=read(key, incoming.source) if value is None else _checked_type(key, value))


def load_market_tables(
    given: Any, books: list[Any], options: Mapping[str, Any], progress: Progress | None = None
) -> dict[str, IncomingTable]:
    """Download some markets, and those of the books' currencies. Gives each table by its key."""
    source = with_options(market_source(given), options)
    needs = needs_of([book.latest if isinstance(book, BookHistory) else book for book in books])
    tables = source.read_market(**needs, progress=progress)
    got = [name for name, market in markets().items() if curve_key(next(iter(market["curves"]))) in tables]
    how, _, named = source.places[0].partition(":")
    origin = market_source([f"{how}:{named}", *got]).places
    return {key: IncomingTable(value, (), source.options, origin) for key, value in tables.items()}


def in_storing_order(named: Mapping[str, Source]) -> list[str]:
    """The keys in the order in which to store them.

    Books come before a market, which needs their currencies. Other files come after it, since they replace
    its tables.
    """
    if MARKET not in named:
        return list(named)
    if "curves" in named:
        raise InputError(
            "A curve with no name would replace every curve of the workspace's market. Name it, such as "
            "UST=treasury.csv to replace that one, or SOFR=ois.csv to add one."
        )
    return sorted(named, key=lambda key: (key not in (*BOOKS, LIABILITIES), key != MARKET))


def _full_path(place: Any) -> str:
    return os.path.abspath(os.path.expanduser(place))


def _needs_folders(source: Source) -> bool:
    """Whether a history takes its dates from more than its files' names and contents."""
    paths = [Path(file) for place in source.places for file in files_of(place)]
    patterns = [os.fspath(place) for place in source.places if is_pattern(place)]
    in_pattern = patterns and (len(paths) < 2 or any("{date:" in pattern for pattern in patterns))
    in_folders = len({path.name for path in paths}) < len(paths) or (
        patterns and len({path.parent for path in paths}) > 1
    )
    return bool(in_pattern or in_folders or any(map(_is_report_folder, source.places)))


def _is_report_folder(place: Any) -> bool:
    return isinstance(place, str | os.PathLike) and any(
        run_folders(Path(_full_path(place).removesuffix(f"{os.sep}runs")))
    )


def read_files(key: str, source: Source) -> tuple[File, ...]:
    """The contents of a source's files: those that a pattern matches, or that a folder holds."""
    files: list[File] = []
    for place in source.places:
        if isinstance(place, File):
            files.append(place)
        elif key != "book" or not _is_report_folder(place):
            for each in files_of(place) if key == "book" else Source((place,)).paths() or [place]:
                for name, data in file_contents(each):
                    files.append(File.named(name, data.encode() if isinstance(data, str) else data))
    return tuple(files)


def read(key: str, source: Source) -> Any:
    """The table that a source holds. Its files may be `File`s."""
    places = tuple(map(_opened, source.places))
    options = {name: _opened(value) for name, value in source.options.items()}
    try:
        return _checked_type(key, Source(places, options).read(key))
    except InputError as error:
        raise error.about(key) from error.__cause__


def _opened(given: Any) -> Any:
    return given.open() if isinstance(given, File) else given


def stored_source(state: State, entry: Mapping[str, Any]) -> Source | None:
    """An entry's `File`s or its download, with the options. None if it was given as a Python object."""
    files = tuple(File(file["name"], state.get(file["sha256"])) for file in entry["files"])
    if files:
        return IncomingTable(None, files, entry["options"]).source
    return Source(tuple(entry["origin"]), entry["options"]) if entry["origin"] else None


def with_options(source: Source, options: Mapping[str, Any]) -> Source:
    """A source with further options. None takes one away."""
    for option, value in options.items():
        source = source.with_option(option, value)
    return replace(
        source, options={name: value for name, value in source.options.items() if value is not None}
    )


def about(value: Any) -> str:
    """What a table holds, in a few words."""
    if value is None:
        return "files that cannot be read as they are"
    if isinstance(value, Book):
        return _count(len(value), "position")
    if isinstance(value, BookHistory):
        return f"{_count(len(value), 'book')} up to {_last_date(value)}"
    if isinstance(value, pd.DataFrame) and {"coupon", "maturity"} <= set(value.columns):
        return _count(len(value), "bond")
    table = value.yields if isinstance(value, CurveHistory) else value
    columns = (
        _count(table.shape[1], "tenor") if isinstance(value, CurveHistory) else f"{table.shape[1]:,} series"
    )
    last = _last_date(value)
    return f"{columns} on {_count(len(table), 'date')} up to {last}" if last else columns


def _count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def _last_date(value: Any) -> str | None:
    if value is None or isinstance(value, Book):
        return value.as_of.isoformat() if value is not None and value.as_of else None
    last = (value.index if isinstance(value, pd.DataFrame) else value.dates).max()
    return last.date().isoformat() if isinstance(last, pd.Timestamp) else None


def _checked_type(key: str, value: Any) -> Any:
    kinds: dict[str, Any] = {
        "curves": CurveHistory,
        "book": Book | BookHistory,
        BENCHMARK: Book,
        LIABILITIES: Book,
    }
    if not isinstance(value, kinds.get(table_of(key), pd.DataFrame)):
        raise InputError(f"A {type(value).__name__} cannot be stored as {key}. Name the table that it is.")
    return value
