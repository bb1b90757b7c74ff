"""Reads a zip, a report's config or a report folder, for a workspace to import."""

import json
import re
import zipfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa

from risk.core.errors import InputError, check_choice
from risk.core.limits import SizeLimit
from risk.core.parallel import Progress
from risk.core.toml import parse_toml
from risk.ingest.inputs import READING_OPTIONS, Inputs, Source
from risk.ingest.table_keys import by_table, table_of
from risk.pricing import Book, BookHistory
from risk.report import Analysis, ReportConfig, StoredRun
from risk.report.config import is_file_name
from risk.report.runs import CONFIG as RUN_CONFIG
from risk.report.runs import check_table_size, readable_runs, run_folders, same_series
from risk.stress import Scenario, read_scenarios
from risk.tables import decode
from risk.tables.workbooks import DAMAGED_ZIP
from risk.workspace import attachments, settings, sources, tables
from risk.workspace.books import BOOK
from risk.workspace.changes import State
from risk.workspace.files import File
from risk.workspace.parquet import from_parquet
from risk.workspace.runs import Run, read_runs
from risk.workspace.sources import BENCHMARK, MARKET, OPENING, IncomingTable
from risk.workspace.zipping import CONFIG, EXTRAS, REPORTS, SAMPLE, SIMULATED

_ENTRIES = SizeLimit(100_000, "files", "Merge some of them.")
_UNPACKED = SizeLimit(4_000, "MB", "Save a smaller workspace.")
# An upload may be a stranger's, and the server is shared.
_UPLOADED = SizeLimit(200, "MB", "Save a smaller workspace, or use `risk workspace import`.")
_UPLOADED_PATHS = SizeLimit(1_048_576, "paths", "Ask for fewer, or run it as a scheduled report.")
_LEFT_OUT = "These are the positions of the run of"
_RUN_FILE = re.compile(rf"{REPORTS}/runs/(\d{{4}}-\d\d-\d\d)/(\d{{1,9}})/(\w{{1,60}}\.\w{{1,10}})", re.ASCII)


@dataclass
class Import:
    """Settings, tables, scenarios and runs, with `notes` on whatever could not be read."""

    config: ReportConfig = field(default_factory=ReportConfig)
    tables: dict[str, IncomingTable] = field(default_factory=dict)
    sample: str | None = None
    scenarios: list[Scenario] = field(default_factory=list)
    files: dict[str, File] = field(default_factory=dict)
    runs: Iterable[Run] = ()
    notes: list[str] = field(default_factory=list)

    def store(self, state: State) -> None:
        """Store all of this but the runs, in place of everything that the workspace held."""
        state.drop(state.entries)
        if self.sample:
            state.entries[tables.SAMPLE] = self.sample
        for key, incoming in self.tables.items():
            tables.set_table(state, key, incoming)
        names = [name for name in self.config.analysis.scenarios if not is_file_name(name)] or None
        settings.configure(state, settings.flattened(self.config) | {"scenarios": names})
        settings.add_scenarios(state, self.scenarios)
        if names is None:
            state.entries[settings.NAMED_ALONE] = True
        for name, file in self.files.items():
            attachments.keep(state, name, file)


def from_zip(file: File | Path) -> Import:
    """A zip's contents. Paths are looked up inside it, nothing is downloaded, and delivery is dropped."""
    entries = _entries(file)
    configs = [name for name in entries if PurePosixPath(name).name == CONFIG]
    if len(configs) != 1:
        raise InputError(
            f"{file.name} holds {len(configs)} files named {CONFIG}. Give a zip of one workspace."
        )
    folder = configs[0].removesuffix(CONFIG)
    entries = {name.removeprefix(folder): data for name, data in entries.items() if name.startswith(folder)}

    bytes_named = 0

    def inside(place: object) -> File:
        nonlocal bytes_named
        if (name := str(PurePosixPath(str(place)))) not in entries:
            raise InputError(f"{CONFIG} names {name}, which is not in {file.name}. Put each file in the zip.")
        bytes_named += len(entries[name])  # a member that is named twice is also read twice
        _size_limit(file).check(bytes_named / 2**20, file.name)
        return File.named(name, entries[name])

    config = ReportConfig.from_toml(decode(entries[CONFIG], CONFIG), source=CONFIG)
    if isinstance(file, File):
        pension = config.analysis.pension if isinstance(config.analysis.pension, dict) else {}
        _UPLOADED_PATHS.check(max(config.analysis.paths or 0, pension.get("paths", 0)), CONFIG)
    config = config.changed(freshness=config.freshness.changed(allow_stale=False))
    found = Import(config.changed(title=config.title.removesuffix(SIMULATED)), runs=_runs_among(entries))
    for name in config.analysis.scenarios:
        if is_file_name(name) and name in entries:
            found.scenarios += read_scenarios(inside(name).open())
        elif settings.may_be_path(name):
            raise InputError(f"{CONFIG}: cannot load the scenarios {name}. Put the file in the zip.")
    extras = _extras(entries)
    found.files = {name: inside(path) for name, path in extras.get("files", {}).items()}
    given = config.data.sources | ({BOOK: config.data.book_source} if config.data.book else {})
    if SAMPLE in entries and BOOK in given:
        found.sample, given = decode(entries[SAMPLE], SAMPLE), {BOOK: given[BOOK]}
    elif not given:
        found.sample = config.data.sample_name
    if BENCHMARK in extras:
        given[BENCHMARK] = Source.of(extras[BENCHMARK])
    for key, source in given.items():
        for option in source.options:
            check_choice(f"option of {table_of(key)}", option, (*READING_OPTIONS, OPENING))
        if OPENING in source.options:
            source = source.with_option(OPENING, inside(source.options[OPENING]))
        _add_table(found, key, replace(source, places=tuple(map(inside, source.places))))
    if "trades" in extras and BOOK in found.tables:
        found.tables[BOOK] = _with_trades(found.tables[BOOK], extras["trades"], inside)
    _check_against_market(found)
    return found


def from_config(path: Path, progress: Progress | None) -> Import:
    """A report's config with the data that it names, and the runs in its folder."""
    config = ReportConfig.read(path)
    found = Import(config, sample=config.data.sample_name, runs=read_runs(config.out or Path()))
    for key in sources.in_storing_order(config.data.sources):
        if key == MARKET:
            held = [incoming.value for incoming in found.tables.values()]
            found.tables |= sources.load_market_tables(config.data.market, held, {}, progress)
        else:
            found.tables[key] = sources.load_table(key, config.data.source_of(key), {}, progress=progress)
    found.scenarios = settings.given_scenarios(list(filter(is_file_name, config.analysis.scenarios)))
    if config.email or config.webhook:
        found.notes.append(f"Delivery is not stored. To send a report, name {path.name} beside --workspace.")
    return found


def from_reports(out: Path) -> Import:
    """A report folder's runs and their books, with the last run's settings and what is left of its data."""
    found = Import(runs=read_runs(out))
    runs = [
        run for _, folders in run_folders(out) if (run := next(readable_runs(folders, found.notes), None))
    ]
    if not runs:
        raise InputError(f"{out} holds no run that opens. Give a folder that `risk report` wrote to.")
    last = runs[0]
    if (last.folder / RUN_CONFIG).exists():
        found.config = ReportConfig.read(last.folder / RUN_CONFIG)
        found.sample = found.config.data.sample_name
    else:
        measure = {name: last.summary[name] for name in ("confidence", "horizon", "method")}
        found.config = ReportConfig(title=last.summary["title"], analysis=Analysis(**measure))
    found.config = found.config.changed(data=replace(found.config.data, as_of=None))
    for key, source in sorted(found.config.data.sources.items(), key=lambda pair: pair[0] != MARKET):
        try:
            if key == MARKET:
                stored = sources.load_market_tables(source, [_book_of(last, True)], {"offline": True})
                found.tables |= {name: replace(each, options=source.options) for name, each in stored.items()}
            elif key != BOOK:
                found.tables[key] = _without_network(key, source)
        except InputError as error:
            found.notes.append(f"Add {tables.title(key)} yourself: {error.cause}")
    for name in filter(is_file_name, found.config.analysis.scenarios):
        try:
            found.scenarios += read_scenarios(name)
        except InputError as error:
            found.notes.append(f"Add the scenarios yourself: {error.cause}")
    if not found.sample:
        _take_books(found, [run for run in runs if same_series(run.summary, last.summary)])
    return found


def _take_books(found: Import, runs: list[StoredRun]) -> None:
    """Import each run's book, or none if the latest is refused: an old one must not pass as current."""
    held, data = dict[str, Book](), found.config.data
    for run in runs:
        # Holdings may be a day newer than the curves that they were measured on.
        day = max(str(run.as_of), run.summary.get("book_as_of") or "")
        try:
            original = _original_book(run, data) if run is runs[0] else None
            held.setdefault(day, original or _book_of(run, data.skip_unsupported))
        except InputError as error:
            found.notes.append(f"Add the book of {run.as_of} yourself: {error.cause}")
            if run is runs[0]:
                return
    found.tables[BOOK] = IncomingTable(BookHistory(held))
    found.notes.append(f"The books are those of the runs, up to {max(held)}. Add each later one yourself.")
    found.notes += [note for note in found.tables[BOOK].value.latest.notes if note.startswith(_LEFT_OUT)]


def _original_book(run: StoredRun, data: Inputs) -> Book | None:
    """A run's book from its original files, which also have the positions that the run left out.

    None if the files have changed since the run.
    """
    if data.book is None or data.book.is_download:
        return None
    with suppress(InputError):
        incoming, figures = sources.load_table(BOOK, data.book_source, {}), json.dumps(run.figures())
        if (
            isinstance(incoming.value, Book)
            and incoming.files
            and all(file.digest in figures for file in incoming.files)
        ):
            return incoming.value
    return None


def _book_of(run: StoredRun, skip_unsupported: bool) -> Book:
    summary = run.summary
    note = f"{_LEFT_OUT} {run.as_of}, which did not store them all. {summary.get('left_out')}"
    return Book(
        run.positions(),
        source=f"the run of {run.as_of}",
        as_of=summary.get("book_as_of"),
        simulated=summary["simulated"],
        labels=summary.get("book_labels", ()),
        skip_unsupported=skip_unsupported,
        notes=[note] if summary.get("left_out") else [],
        **summary.get("book_fund", {}),
    )


def _without_network(key: str, source: Source) -> IncomingTable:
    if not any(map(sources.is_download, source.places)):
        return sources.load_table(key, source, {})
    return sources.load_table(key, source, {}, value=source.with_option("offline", True).read(key))


def _add_table(found: Import, key: str, source: Source) -> None:
    """Import a table. If the reader refuses its files, keep them so the user can say how to read them."""
    try:
        incoming = sources.load_table(key, source, {})
    except InputError as error:
        opening = [source.options[OPENING]] if OPENING in source.options else []
        options = {**source.options, OPENING: opening[0].name} if opening else source.options
        incoming = IncomingTable(None, (*source.places, *opening), options)
        found.notes.append(
            f"The files of {tables.title(key)} are kept, but cannot be read as they are: {error.cause}"
        )
    if found.sample:  # the files do not say that they are simulated
        is_read = incoming.value is not None
        incoming = IncomingTable(_simulated(incoming.value)) if is_read else replace(incoming, on_sample=True)
    found.tables[key] = incoming


def _simulated(held: Book | BookHistory) -> Book | BookHistory:
    if isinstance(held, BookHistory):
        return BookHistory({day: _simulated_book(held.at(day)) for day in held.dates}, trades=held.recorded)
    return _simulated_book(held)


def _simulated_book(held: Book) -> Book:
    kept = ("source", "as_of", "skipped", "skip_unsupported", "proxies", "notes", "labels", "stated_ids")
    return Book(
        held.positions, **{name: getattr(held, name) for name in kept} | held.fund_facts, simulated=True
    )


def _with_trades(incoming: IncomingTable, paths: Any, inside: Any) -> IncomingTable:
    """A history of books with the blotter's trades that the zip stores beside it."""
    if not isinstance(history := incoming.value, BookHistory):
        return incoming

    def table(file: File) -> Any:
        check_table_size(file.data, file.name)
        return from_parquet(file.data)[0]

    try:
        trades: Any = {
            date.fromisoformat(day): tuple(table(inside(path)) for path in pair)
            for day, pair in paths.items()
        }
        return IncomingTable(BookHistory({day: history.at(day) for day in history.dates}, trades=trades))
    except (AttributeError, KeyError, OSError, TypeError, ValueError, pa.ArrowException) as error:
        raise InputError(
            f"The trades that {EXTRAS} names are damaged. Export the workspace again."
        ) from error


def _check_against_market(found: Import) -> None:
    """Refuse an `as_of` that the data lacks, and a `hedge_with` label that may be a file's path."""
    data, hedges = found.config.data, found.config.analysis.hedge_with or ()
    values = {key: held.value for key, held in found.tables.items() if key not in (BOOK, BENCHMARK)}
    market = None
    if found.sample:
        market = replace(data.with_sources({}), sample=found.sample).load_market()
    elif data.curves and all(value is not None for value in values.values()):
        market = data.market_of(**by_table(values))
    for label in filter(settings.may_be_path, hedges):  # such as "equity:SAP.DE"
        if market is None:
            raise InputError(f"{CONFIG}: hedge_with names the file {label}. Give labels, such as 10Y.")
        market.driver(label)


def _extras(entries: Mapping[str, bytes]) -> dict[str, Any]:
    extras = parse_toml(decode(entries[EXTRAS], EXTRAS), EXTRAS) if EXTRAS in entries else {}
    if not all(isinstance(table, dict) for table in extras.values()):
        raise InputError(f"{EXTRAS} has a key that is not a table. Export the workspace again.")
    return extras


def _runs_among(entries: Mapping[str, bytes]) -> list[Run]:
    runs: dict[tuple[str, int], dict[str, bytes]] = {}
    for path, content in entries.items():
        if match := _RUN_FILE.fullmatch(path):
            runs.setdefault((match[1], int(match[2])), {})[match[3]] = content
    return [(place, runs[place]) for place in sorted(runs)]


def _size_limit(file: File | Path) -> SizeLimit:
    return _UPLOADED if isinstance(file, File) else _UNPACKED


def _entries(file: File | Path) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(file.open() if isinstance(file, File) else file) as archive:
            listed = archive.infolist()
            _ENTRIES.check(len(listed), file.name)
            _size_limit(file).check(sum(entry.file_size for entry in listed) / 2**20, file.name)
            # zipfile unpacks the other methods without a bound, whatever size the member declares.
            if any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in listed):
                raise InputError(f"{file.name} has an unusual compression. Zip it again with Deflate.")
            return {entry.filename: archive.open(entry).read(entry.file_size) for entry in listed}
    except InputError:
        raise
    except DAMAGED_ZIP as error:
        raise InputError(f"{file.name} is not a zip that can be opened. Give a saved workspace.") from error
