"""The `Workspace`: a named folder with one SQLite file of data and settings, and its reports."""

import copy
import os
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd

import risk
from risk.core.errors import InputError, check_int, listing
from risk.core.parallel import Progress
from risk.ingest.inputs import Inputs, Source
from risk.ingest.table_keys import BOOKS, LIABILITIES
from risk.market.market import Market
from risk.pricing import Book, BookHistory
from risk.report import Limit, Report, ReportConfig, StoredRun, stored_runs, write_report
from risk.report.runs import run_folders
from risk.stress import Scenario
from risk.workspace import attachments, books, changes, importing, settings, sources, tables, zipping
from risk.workspace.blobs import DamagedBlob
from risk.workspace.changes import State
from risk.workspace.database import FILE_NAME, Database
from risk.workspace.files import File
from risk.workspace.home import Place, checked_name, folder_name, home_folder, make_private
from risk.workspace.runs import add_runs, read_runs


class Workspace:
    """Data, books by date, a benchmark, limits, scenarios, settings and past runs, kept on disk under a name.

    Each method that changes it is saved when it returns, whole or not at all, and `undo` takes it back. The
    object holds no data, so it always gives what is stored now, and threads and processes may share one.

    Parameters
    ----------
    name : str
        The name of an existing workspace. `Workspace.create` makes one. Case is ignored.
    home : path, optional
        The folder of all workspaces. By default RISK_WORKSPACES, or else one in the user's data folder.

    Attributes
    ----------
    name : str
        As its creator spelt it.
    folder, reports : Path
        Its own folder, and the report folder in it.

    Raises
    ------
    InputError
        If there is no such workspace, or it is damaged or of a later format.
    """

    def __init__(self, name: str, *, home: Place | None = None) -> None:
        name, self._home = checked_name(name), home and home_folder(home)
        self.folder = home_folder(home) / folder_name(name)
        self.reports = self.folder / "reports"
        if not os.path.exists(self.folder / FILE_NAME):
            known = f"There are: {listing(names)}." if (names := self.names(home)) else "There is none yet."
            raise InputError(f"No workspace is named {name!r}. {known} `risk workspace create` makes one.")
        self._database = Database(self.folder, name)
        self._open = threading.local()
        self.name = self._database.stored_name()
        with self._database.reading():  # which refuses a later format, and migrates an earlier one
            pass

    @classmethod
    def create(cls, name: str, *, home: Place | None = None, exist_ok: bool = False) -> "Workspace":
        """Make an empty workspace.

        Parameters
        ----------
        name : str
            Any one line of text.
        home : path, optional
            The folder of all workspaces.
        exist_ok : bool
            Open the workspace if there is one of that name, instead of refusing.

        Returns
        -------
        Workspace
            The new workspace.

        Raises
        ------
        InputError
            If the name is in use, or the folder cannot be written.
        """
        name = checked_name(name)
        folder = home_folder(home) / folder_name(name)
        if exist_ok and os.path.exists(folder / FILE_NAME):
            return cls(name, home=home)
        try:
            folder.parent.mkdir(0o700, parents=True, exist_ok=True)
            # It is made aside and then renamed, so that nobody ever finds half of one.
            with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as aside:
                (draft := Path(aside, "new")).mkdir(0o700)
                Database(draft, name).create()
                draft.rename(folder)
        except OSError as error:
            if not os.path.exists(folder / FILE_NAME):
                raise InputError(
                    f"Cannot make a workspace in {folder.parent}: {error.strerror}. Free some space, or set "
                    "RISK_WORKSPACES to another folder."
                ) from error
            if not exist_ok:
                raise InputError(
                    f"There is a workspace named {name!r} already. Choose another name."
                ) from None
        return cls(name, home=home)

    @staticmethod
    def names(home: Place | None = None) -> list[str]:
        """List the workspaces.

        Parameters
        ----------
        home : path, optional
            The folder of all workspaces.

        Returns
        -------
        list of str
            Their names, in alphabetical order. One whose file is too damaged to give a name is left out.
        """
        names = []
        for file in home_folder(home).glob(f"[!.]*/{FILE_NAME}"):
            with suppress(InputError):
                name = Database(file.parent, file.parent.name).stored_name()
                names += [name] if folder_name(name) == file.parent.name else []
        return sorted(names, key=str.casefold)

    def delete(self) -> None:
        """Remove the workspace with its log and its runs. This alone cannot be undone."""
        aside = self.folder.with_name(f".deleted-{self.folder.name}")
        try:
            shutil.rmtree(aside, ignore_errors=True)
            self.folder.rename(aside)
            shutil.rmtree(aside)
        except OSError as error:
            raise InputError(f"Cannot delete {self.folder}: {error.strerror}. Close what uses it.") from error

    @property
    def revision(self) -> int:
        """The number of the last change. It is quick to read, and rises when any process makes a change."""
        with self._database.reading() as connection:
            return changes.last_revision(connection)

    @contextmanager
    def change(self, words: str | None = None, *, since: int | None = None) -> Iterator[None]:
        """Group the calls in a `with` block into one change. Other writers wait until it ends.

        Parameters
        ----------
        words : str, optional
            What the log says. By default each call's own words.
        since : int, optional
            The `revision` on which the change was decided.

        Yields
        ------
        None
            An error in the block leaves the workspace as it was.

        Raises
        ------
        Conflict
            If it would alter something that has changed after `since`.
        """
        with self._writing(words, since):
            yield

    def log(self) -> pd.DataFrame:
        """List the changes.

        Returns
        -------
        DataFrame
            By number, latest first: the "time" in UTC, the "change" in words, and its "status", which is
            "done" or "undone", or else "undo" or "redo" for those steps themselves.
        """
        with self._database.reading() as connection:
            return changes.log(connection)

    def undo(self, number: int | None = None) -> str:
        """Take a change back, and keep every other.

        Parameters
        ----------
        number : int, optional
            As in the `log`. By default the latest change that has not been undone, whoever made it.

        Returns
        -------
        str
            That change in words.

        Raises
        ------
        Conflict
            If a later change altered the same thing.
        """
        with self._writing() as state:
            return state.undo(number)

    def redo(self) -> str:
        """Make the change that was last undone again.

        Returns
        -------
        str
            That change in words.
        """
        with self._writing() as state:
            return state.redo()

    def set(
        self, key: str, source: Any, *, value: Any = None, progress: Progress | None = None, **options: Any
    ) -> None:
        """Store a table in place of any with its key, with its original files and where they came from.

        Parameters
        ----------
        key : str
            "curves" replaces every curve, and "curves:NAME" joins them. "book" replaces every book with one,
            or with a history. Others are "benchmark", "liabilities", "prices" and the other histories.
            "market" downloads one such as "us", with the books' currencies, and stores each table of it.
        source : object
            Paths, patterns, file objects or `File`s; a download such as "fetch:ust"; a DataFrame; or a
            `CurveHistory`, `Book` or `BookHistory`.
        value : object, optional
            What the source gives, if the caller has read it already.
        progress : callable, optional
            Called with the steps done and their total while data downloads.
        **options
            The options of the table's reader, such as `unit`.

        Raises
        ------
        InputError
            If the reader refuses it.
        """
        if key == sources.MARKET:
            held = [self.table(name) for name in (*BOOKS, LIABILITIES) if name in self.keys]
            market = value or sources.load_market_tables(source, held, options, progress)
            with self._writing() as state:
                tables.set_market(state, market)
            return
        incoming = self._load_table(sources.checked_key(key), source, options, value, progress)
        with self._writing() as state:
            tables.set_table(state, key, incoming)

    def add_book(
        self, source: Any, date: date | str | None = None, *, value: Any = None, **options: Any
    ) -> None:
        """Store the book of a date, or a history's books, beside those of other dates.

        Parameters
        ----------
        source : object
            As in `set`.
        date : date or str, optional
            The date at whose close it was held. By default the book's own date. A book with neither becomes
            the only book, and is refused if the workspace has dated ones.
        value : Book, optional
            What the source gives, if the caller has read it already.
        **options
            The options of `read_book`.
        """
        incoming = self._load_table(books.BOOK, source, options, value)
        with self._writing() as state:
            tables.leave_sample(state, incoming)
            books.add_book(state, incoming, date)

    def reread(self, key: str, **options: Any) -> None:
        """Read a table's stored files again with other options, and store the result.

        Parameters
        ----------
        key : str
            As in `set`.
        **options
            Further options of its reader. None takes one away.
        """
        with self._writing() as state:
            tables.set_table(state, key, tables.read_again(state, key, options))

    def refresh(self, *keys: str, progress: Progress | None = None, contact: str | None = None) -> list[str]:
        """Read tables again from the paths and downloads that they came from, as one change.

        Parameters
        ----------
        *keys : str
            By default every table that has such a source.
        progress : callable, optional
            Called with the steps done and their total while data downloads.
        contact : str, optional
            As in `fetch_holdings`. By default the one that a filing was stored with.

        Returns
        -------
        list of str
            What changed, in words.

        Raises
        ------
        InputError
            If a source is missing, refused or out of reach. Nothing is changed.
        """
        with self._reading() as state:
            wanted = tables.refreshable(state, keys)
        # Downloads are slow, so other writers do not wait. What they store meanwhile is newer, and stays.
        found = {key: tables.read_origin(key, entry, progress, contact) for key, entry in wanted.items()}
        with self._writing() as state:
            before = len(state.log_lines)
            for key, incoming in found.items():
                if incoming and state.entries.get(key) == wanted[key]:
                    tables.store_refreshed(state, key, incoming)
            return state.log_lines[before:]

    def remove(self, key: str, date: date | str | None = None) -> None:
        """Remove a table.

        Parameters
        ----------
        key : str
            As in `set`.
        date : date or str, optional
            With "book": only the book of this date.
        """
        if date is not None and key != books.BOOK:
            raise InputError(f"Only books are kept by date. Leave the date out to remove {key}.")
        with self._writing() as state:
            if date is None:
                tables.remove_table(state, key)
            else:
                books.remove_book(state, date)

    def use_sample(self, name: str = "bonds") -> None:
        """Load a simulated sample in place of all data.

        Parameters
        ----------
        name : str
            As in `sample`.
        """
        risk.sample(name)
        with self._writing() as state:
            tables.use_sample(state, name)

    def configure(self, **changes: Any) -> None:
        """Change some settings. None gives one its default.

        Parameters
        ----------
        **changes
            `title` and `limits`; `currency`, `as_of`, `skip_unsupported`, `answers` and `credit_rules`, as in
            `Inputs`; and any key of a config's analysis or freshness, such as `confidence` or `max_age`.

        Raises
        ------
        InputError
            If a setting is unknown or a value is refused.
        """
        with self._writing() as state:
            settings.configure(state, changes)

    def add_scenarios(self, scenarios: Any) -> None:
        """Keep named scenarios, which the workspace's stress tests and reports then include.

        Parameters
        ----------
        scenarios : Scenario, list of them, dict of shocks by name, or file
            Each replaces any of its name.
        """
        given = settings.given_scenarios(scenarios)
        with self._writing() as state:
            settings.add_scenarios(state, given)

    def remove_scenario(self, name: str) -> None:
        """Remove a named scenario.

        Parameters
        ----------
        name : str
            Its name.
        """
        with self._writing() as state:
            settings.remove_scenario(state, name)

    def keep_file(self, name: str, file: File | None) -> None:
        """Keep a file that is no table, such as a macro history or a list of hedge instruments.

        Parameters
        ----------
        name : str
            Its key in `files`.
        file : File or None
            None takes it out.
        """
        with self._writing() as state:
            attachments.keep(state, name, file)

    @property
    def files(self) -> dict[str, File]:
        """What `keep_file` holds, by name."""
        with self._reading() as state:
            return attachments.files_of(state)

    def table(self, key: str, *, revision: int | None = None, **options: Any) -> Any:
        """Give one table.

        Parameters
        ----------
        key : str
            As in `set`.
        revision : int, optional
            Give it as it was after that change.
        **options
            Read its stored files with these further options, this once. For dated books, `start` and `end`
            leave out those that these days do not need.

        Returns
        -------
        CurveHistory, Book, BookHistory or DataFrame
            Whole, whatever `as_of` is, and without the workspace's answers and credit rules.

        Raises
        ------
        InputError
            If there is no such table, or the reader refuses the files of an imported one.
        """
        with self._reading(revision) as state:
            return tables.read_table(state, key, options)

    def source(self, key: str) -> Source | None:
        """Give a table's files as they were given.

        Parameters
        ----------
        key : str
            As in `set`.

        Returns
        -------
        Source or None
            Each `File`, or its download, with the options. None for a table that came ready made, for a
            sample's, and for books that came from several sources.
        """
        with self._reading() as state:
            entry = tables.entry_of(state, sources.checked_key(key))
            return sources.stored_source(state, entry) if entry else None

    def contents(self) -> pd.DataFrame:
        """List the stored tables.

        Returns
        -------
        DataFrame
            By key, with a row such as "book@2026-12-31" for each dated book: what it "holds", its "source",
            the reader's "options", and a "version" that changes whenever the table does.
        """
        with self._reading() as state:
            return tables.contents(state)

    @property
    def keys(self) -> list[str]:
        """The keys of the stored tables. A sample's own are not among them."""
        with self._reading() as state:
            return tables.stored_keys(state)

    @property
    def settings(self) -> ReportConfig:
        """The title, limits, analysis and freshness. Its `data` has the data's settings, and no table."""
        with self._reading() as state:
            return settings.config_of(state)

    @property
    def limits(self) -> tuple[Limit, ...]:
        """The limits, which `configure` sets."""
        return self.settings.limits

    @property
    def scenarios(self) -> list[Scenario]:
        """The named scenarios."""
        with self._reading() as state:
            return settings.scenarios_of(state)

    @property
    def benchmark(self) -> Book | None:
        """The benchmark's positions, if there are any."""
        with self._reading() as state:
            if sources.BENCHMARK not in state.entries:
                return None
            return tables.read_table(state, sources.BENCHMARK, {})

    @property
    def book_history(self) -> BookHistory | None:
        """The books by date, under the credit rules. None unless there are dated books."""
        held = self.inputs().load_books() if books.BOOK in self.keys else None
        return held if isinstance(held, BookHistory) else None

    def inputs(self, **changes: Any) -> Inputs:
        """Describe the data as it is now. Later changes to the workspace do not alter what this loads.

        Parameters
        ----------
        **changes
            Fields of `Inputs` to take the place of the workspace's, such as `as_of` or `book`.

        Returns
        -------
        Inputs
            With the workspace as the source of each table.

        Raises
        ------
        InputError
            If there is no data. The sample never stands in for it.
        """
        with self._reading() as state:
            return self._inputs(state, changes)

    def load(self, **changes: Any) -> tuple[Book, Market]:
        """Give the book and its market.

        Parameters
        ----------
        **changes
            As in `inputs`.

        Returns
        -------
        tuple of Book and Market
            The book is the one that was held on the market's date.
        """
        return self.inputs(**changes).load()

    def config(self, **changes: Any) -> ReportConfig:
        """Give the config of the workspace's report.

        Parameters
        ----------
        **changes
            As in `inputs`.

        Returns
        -------
        ReportConfig
            The `settings`, with the data, the named scenarios and `reports` as its folder. It is of the
            latest date unless `changes` give one: a job must not stay on a date that somebody looked at.
        """
        with self._reading() as state:
            data = self._inputs(state.without("data.as_of"), changes)
            config = settings.config_of(state).changed(data=data, out=self.reports)
            named = settings.scenario_file(state, self.folder)
            return settings.with_scenario_file(state, config, named) if named else config

    def report(self, config: ReportConfig | None = None, **options: Any) -> Report:
        """Make the report, continue it from the earlier runs, and store it among them.

        Parameters
        ----------
        config : ReportConfig, optional
            By default the workspace's own `config`.
        **options
            As in `write_report`. Old data is labelled, unless the workspace sets `max_age`.

        Returns
        -------
        Report
            With its stored run in `folder`.
        """
        if config is None:
            data = {name: options.pop(name) for name in vars(Inputs()) if name in options}
            config = self.config(**data)
            options.setdefault("allow_stale", config.freshness.max_age is None)
        report = write_report(config, self.reports, **options)
        make_private(self.reports)
        return report

    @property
    def runs(self) -> list[StoredRun]:
        """The last run of each date, oldest first."""
        return stored_runs(self.reports)

    def import_zip(self, source: File | Place) -> list[str]:
        """Replace all data and settings with those of a saved zip, and add its runs.

        Parameters
        ----------
        source : path or File
            It may name nothing outside itself. A `File` is held to the limits on uploads.

        Returns
        -------
        list of str
            Notes. Files that the readers now refuse are kept and named here, and `reread` settles them.
        """
        file = source if isinstance(source, File) else Path(source).expanduser()
        return self._import(importing.from_zip(file), file.name)

    def import_config(self, path: Place, progress: Progress | None = None) -> list[str]:
        """Replace all data and settings with those of a report's config, and add its folder's runs.

        Parameters
        ----------
        path : path
            A TOML file. Its mail and webhook are not stored.
        progress : callable, optional
            Called with the steps done and their total while data downloads.

        Returns
        -------
        list of str
            Notes.
        """
        return self._import(importing.from_config(Path(path), progress), Path(path).name)

    def import_reports(self, folder: Place) -> list[str]:
        """Add a report folder's runs. The folder is left as it is.

        A workspace with no data also takes each run's book, the last run's settings and limits, and that
        run's market data where its files are still there.

        Parameters
        ----------
        folder : path
            One that `write_report` wrote to.

        Returns
        -------
        list of str
            Notes, which name whatever could not be read.
        """
        out = Path(folder).expanduser()
        if not any(run_folders(out)):
            raise InputError(f"{out} holds no runs. Give a folder that `risk report` wrote to.")
        if self.keys or self.settings.data.sample:
            return [f"Runs added: {add_runs(self.reports, read_runs(out)):,}."]
        return self._import(importing.from_reports(out), f"the report folder {out.resolve().name}")

    def to_zip(self, *, runs: bool = True) -> bytes:
        """Write the workspace as it is now to a zip, whose report.toml runs where it is unpacked.

        Parameters
        ----------
        runs : bool
            Include the past runs.

        Returns
        -------
        bytes
            The zip, which `import_zip` opens. It has no log, and no path of this machine but those in runs.
        """
        with self._reading() as state:
            self._inputs(
                state, {}
            )  # refuses an empty workspace, since a config with no data means the sample
            return zipping.to_zip(state, self.reports if runs else None)

    def _import(self, found: importing.Import, name: str) -> list[str]:
        with self._writing() as state:
            said = list(state.log_lines)
            found.store(state)
            state.log_lines = [*said, f"Imported {name}"]
        added = add_runs(self.reports, found.runs)
        return [*found.notes, f"Runs added: {added:,}."] if added else found.notes

    def _inputs(self, state: State, changes: dict[str, Any]) -> Inputs:
        home = {"home": str(self._home)} if self._home else {}
        own = tables.inputs_of(
            state, Source((f"workspace:{self.name}",), {"revision": state.revision, **home})
        )
        inputs = tables.with_overrides(own, changes, on_sample=tables.SAMPLE in state.entries)
        if not inputs.sources and inputs.sample is None:
            raise InputError(
                f"The workspace {self.name!r} has no data yet. `risk workspace add` stores some."
            )
        return inputs

    def _load_table(
        self, key: str, source: Any, options: dict[str, Any], value: Any, progress: Progress | None = None
    ) -> sources.IncomingTable:
        is_read = value is not None or isinstance(source, Book | BookHistory)
        if key in (books.BOOK, sources.BENCHMARK) and not is_read and self.settings.data.skip_unsupported:
            options = {"skip_unsupported": True, **options}
        return sources.load_table(key, source, options, value, progress)

    @contextmanager
    def _reading(self, revision: int | None = None) -> Iterator[State]:
        try:
            if revision is None and (pending := getattr(self._open, "state", None)):
                yield pending
                return
            with self._database.reading() as connection:
                if revision is not None:
                    check_int("revision", revision, 0, changes.last_revision(connection))
                yield State(connection, revision)
        except DamagedBlob as error:
            raise self._database.damaged() from error

    @contextmanager
    def _writing(self, words: str | None = None, since: int | None = None) -> Iterator[State]:
        """The state to edit: that of the change which this thread has open, or else of a new one."""
        if pending := getattr(self._open, "state", None):
            before = copy.deepcopy((pending.entries, pending.log_lines))
            try:
                yield pending
            except BaseException:  # the block may go on, and must not then store half of this call
                pending.entries, pending.log_lines = before
                raise
            return
        try:
            with self._database.writing() as connection:
                self._open.state = state = State(connection)
                yield state
                tables.check(state)
                state.commit(words, since)
        except DamagedBlob as error:
            raise self._database.damaged() from error
        finally:
            self._open.state = None

    def __repr__(self) -> str:
        return f"Workspace({self.name!r})"
