"""What one visitor sees of a workspace, and the changes that they make to it."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any, TypeVar

import streamlit as st

from risk.core.errors import InputError, listing
from risk.dates.days import to_timestamp
from risk.ingest.inputs import SETTINGS, Inputs, Source
from risk.ingest.table_keys import LIABILITIES, table_of
from risk.market.market import Market
from risk.market.quality.questions import Answer
from risk.pricing import Book, BookHistory, book_on, is_part
from risk.report import ReportConfig
from risk.stress import Scenario
from risk.workbench.dataset import Dataset, Loaded
from risk.workbench.saving import Change, Saving
from risk.workbench.wording import setting_words
from risk.workbench.workspace_reader import Reader
from risk.workspace import File, Workspace
from risk.workspace.drafts import Drafts
from risk.workspace.tables import SAMPLE_LIMITS

Cached = TypeVar("Cached")
MOST_RESULTS = 48
UNSAVED: dict[Path, "Visit"] = {}
"""By workspace folder, the visits whose changes wait to be saved, so that reloading the page keeps them."""

_UNREAD_FILE = "Answer the question about the file above first, or replace the file on the Data page."


class MissingInput(Exception):
    """A page cannot be drawn yet, and the message says what to add. It may link to the Data page."""

    def __init__(self, message: str, links_to_data: bool = True) -> None:
        super().__init__(message)
        self.links_to_data = links_to_data


@dataclass(eq=False)
class Visit:
    """A workspace as it was last read, with any changes that could not be saved yet.

    Attributes
    ----------
    load_count : int
        Rises with each load of data. It is part of controls' keys, so they start afresh on other data.
    config : ReportConfig
        The settings and limits. It never holds a path.
    files : dict
        The files that single pages ask for, by label.
    loaded_market : Market or None
        The market on the chosen date, even while a file is unread. Figures use `market`, which refuses that.
    control_error : InputError or None
        The error raised by the last change of a control, until the page has shown it.
    book_filter : callable or None
        The filter that `book` and `books` pass through.
    drafts : Drafts
        What has been typed or chosen, but is not a change of the workspace.
    """

    workspace: Workspace
    load_count: int = 0
    data: Dataset = field(default_factory=Dataset)
    as_of: date | None = None
    config: ReportConfig = field(default_factory=ReportConfig)
    scenarios: list[Scenario] = field(default_factory=list)
    files: dict[str, File] = field(default_factory=dict)
    loaded_market: Market | None = None
    control_error: InputError | None = None
    loaded_benchmark: Loaded | None = None
    book_filter: Callable[[Any], Any] | None = None
    _results: dict[Hashable, Any] = field(default_factory=dict)
    _on_date: dict[Hashable, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.saving, self._reader = Saving(self.workspace), Reader(self.workspace)
        self.drafts = Drafts(self.workspace.folder)
        self.reload()

    @property
    def market(self) -> Market:
        """The market on the chosen date."""
        if set(self.data.unread_tables) - {"book"}:
            raise MissingInput(_UNREAD_FILE)
        if self.data.market_error:
            raise self.data.market_error
        if self.loaded_market is None:
            raise MissingInput("This needs a yield curve. Upload or download one on the Data page.")
        return self.loaded_market

    @property
    def loaded_book(self) -> Book | None:
        """The whole book on the chosen date, even while a file is unread. Figures use `book`."""
        books, market = self.data.books, self.loaded_market
        if not isinstance(books, BookHistory) or market is None:
            return self.data.book
        return self._cached_for_date("held", lambda: book_on(books, market.as_of))

    @property
    def book(self) -> Book:
        """The positions on the chosen date."""
        if self.data.unread_tables:
            raise MissingInput(_UNREAD_FILE)
        if self.loaded_book is None or not len(self.loaded_book):
            raise MissingInput(
                "This needs a book of positions. Upload one, or type one in, on the Data page."
            )
        return self.book_filter(self.loaded_book) if self.book_filter else self.loaded_book

    @property
    def books(self) -> Book | BookHistory:
        """The books by date, or else the one book."""
        books = self.data.books
        if not isinstance(books, BookHistory) or self.data.unread_tables or not books:
            return self.book
        return self.book_filter(books) if self.book_filter else books

    @property
    def benchmark(self) -> Book | None:
        """The positions that the book is measured against, if there are any."""
        if self.loaded_benchmark and self.loaded_benchmark.error:
            raise self.loaded_benchmark.error
        return self.loaded_benchmark.value if self.loaded_benchmark else None

    @property
    def book_to_change(self) -> Book | None:
        """What an edit or a trade starts from. In a history that is a book of the chosen date.

        It leaves out a table of liabilities, which stays a table of its own.
        """
        assets, day = self.data.assets, self._day_of_change
        if not isinstance(assets, BookHistory):
            return assets
        assert day
        return self._cached_for_date("to change", lambda: book_on(assets, day).dated(day))

    def without_liabilities(self, book: Book) -> Book:
        """A changed copy of `loaded_book`, less the rows that came from a table of liabilities."""
        whole, assets = self.loaded_book, self.book_to_change
        if whole is None or LIABILITIES not in self.data.tables:
            return book
        liabilities = whole.positions.index[0 if assets is None else len(assets) :]
        return book.select(~book.positions.index.isin(liabilities))

    @property
    def _day_of_change(self) -> date | None:
        if not isinstance(self.data.books, BookHistory):
            return None
        return self.loaded_market.as_of if self.loaded_market else self.data.books.latest.as_of

    @property
    def settings(self) -> dict[str, Any]:
        """The keyword arguments of `value_at_risk`."""
        return self.config.analysis.var_options

    @property
    def report_config(self) -> ReportConfig:
        """`config` with the file of the named scenarios, as a scheduled report on the workspace has it."""
        if not self.scenarios:
            return self.config
        named = [name for name in self.workspace.config().analysis.scenarios if Path(name).is_absolute()]
        analysis = self.config.analysis
        return self.config.changed(analysis=analysis.changed(scenarios=(*analysis.scenarios, *named)))

    def reload(self) -> None:
        """Show what the workspace holds now."""
        # The revision is read first, so that a change made while the rest is read is noticed afterwards.
        revision, config = self.workspace.revision, self.workspace.settings
        data = self._reader.read(config.data)
        self.loaded_benchmark = self._reader.benchmark()
        self.scenarios, self.files = self.workspace.scenarios, self.workspace.files
        self.config = config.changed(data=Inputs())
        try:
            self._show(data, config.data.as_of)
        except InputError as error:  # another program has replaced the curves that had this date
            self.control_error = error
            self._show(data, None)
        self.saving.revision = revision

    def _show(self, data: Dataset, as_of: date | str | None) -> None:
        day = to_timestamp(as_of).date() if as_of else None
        if data.market is not self.data.market or day != self.as_of:
            self.loaded_market = data.at(day)
        if data is not self.data or day != self.as_of:
            self._on_date = {}
        if (data.sample, list(data.curves)) != (self.data.sample, list(self.data.curves)):
            self.load_count += 1
        if data.market is not self.data.market:
            self.clear_cache()
        self.data, self.as_of = data, day

    def _cached_for_date(self, name: str, compute: Callable[[], Book]) -> Book:
        if name not in self._on_date:
            self._on_date[name] = compute()
        return self._on_date[name]

    def change(
        self, words: str, store: Callable[[Workspace], object], in_memory: Callable[[], object] | None = None
    ) -> None:
        """Save a change. If it cannot be saved yet, `in_memory` applies it here so that work can go on."""
        self.saving.save(Change(words, store))
        if self.saving.unsaved and in_memory:
            in_memory()
        self._after_saving()

    def retry(self, overwrite: bool = False) -> None:
        """Save the unsaved changes."""
        self.saving.retry(overwrite)
        self._after_saving()

    def discard(self) -> None:
        """Drop the unsaved changes, and show what is stored."""
        self.saving.discard()
        self._after_saving()

    def _after_saving(self) -> None:
        if self.saving.unsaved:
            UNSAVED[self.workspace.folder] = self
            return
        if UNSAVED.get(self.workspace.folder) is self:
            del UNSAVED[self.workspace.folder]
        self.reload()

    def attempt(self, action: Callable[..., object], *args: Any, **options: Any) -> None:
        """Run a control's callback. That is before the page is drawn, so an error is kept for the page."""
        try:
            action(*args, **options)
        except InputError as error:
            self.control_error = error

    def configure(self, **changes: Any) -> None:
        """Change the date, the limits, the title, or a setting of the data or the analysis."""
        data_settings = {name: changes[name] for name in SETTINGS if name in changes and name != "as_of"}
        data = (
            self.data.with_stored(self.data.tables, replace(self.data.settings, **data_settings))
            if data_settings
            else self.data
        )
        if data.market_error and not self.data.market_error:
            raise data.market_error
        as_of = changes.get("as_of", self.as_of)
        if "as_of" in changes:
            data.at(as_of)
        own = {name: value for name, value in changes.items() if name in ReportConfig.model_fields}
        others = {name: value for name, value in changes.items() if name not in (*SETTINGS, *own)}
        config = self.config.changed(**own, analysis=self.config.analysis.changed(**others))

        def in_memory() -> None:
            self.config = config
            self._show(data, as_of)

        self.change(setting_words(changes), lambda workspace: workspace.configure(**changes), in_memory)

    def answer(self, answers: Iterable[Answer]) -> None:
        """Record answers about doubtful quotes."""
        self.configure(answers=[*self.data.settings.answers, *answers])

    def _load(self, words: str, store: Callable[[Workspace], object], data: Dataset, **settings: Any) -> None:
        """Switch to other data. A sample's limits leave with the sample, and the visitor's own stay."""
        if data.sample or self.data.sample:
            settings = (
                dict.fromkeys(("as_of", "currency", "credit_rules", "skip_unsupported", "extrapolation"))
                | settings
            )
        as_of = settings.get("as_of", self.as_of)
        data.at(as_of)

        def store_all(workspace: Workspace) -> None:
            store(workspace)
            workspace.configure(**settings)

        def in_memory() -> None:
            if self.data.sample:
                own = [limit for limit in self.config.limits if limit not in SAMPLE_LIMITS]
                self.config = self.config.changed(limits=own)
            self._show(data, as_of)

        self.change(words, store_all, in_memory)
        self.load_count += 1

    def use_sample(self, name: str, words: str) -> None:
        """Load a simulated sample in place of all data."""
        self._load(words, lambda workspace: load_sample(workspace, name), Dataset.of_sample(name))

    def use_tables(self, tables: Mapping[str, Loaded], words: str, *, sole_curves: bool = False) -> None:
        """Load some tables by key, as one change. With `sole_curves`, every other curve is removed."""
        sole_curves |= "curves" in tables
        reset = {
            "as_of": any(table_of(key) == "curves" for key in tables),
            "currency": sole_curves,
            "skip_unsupported": "book" in tables,
        }

        def store(workspace: Workspace) -> None:
            for key in workspace.keys if sole_curves else ():
                if table_of(key) == "curves":
                    workspace.remove(key)
            for key, loaded in tables.items():
                workspace.set(key, loaded.source or loaded.value, value=loaded.value)

        data = self.data.with_tables({k: v for k, v in tables.items() if k != "benchmark"}, sole_curves)
        self._load(words, store, data, **{name: None for name, is_reset in reset.items() if is_reset})

    def remove_table(self, key: str, words: str) -> None:
        """Remove one table."""
        reset = {"as_of": None} if key in self.data.curves else {}
        self._load(words, lambda workspace: workspace.remove(key), self.data.without(key), **reset)

    def read_again(self, key: str, option: str, value: object) -> None:
        """Read a stored table's files with one more option, and save the options once that succeeds."""
        source = (self.data.tables[key].source or Source(())).with_option(option, value)
        again = Loaded.of_saved(key, source)
        data = self.data.rebuilt(tables={**self.data.tables, key: again})
        if again.error:
            self._reader.data = data
            self._show(data, self.as_of)
        else:
            words = f"Read {listing([file.name for file in source.places], 2)} again"
            self._load(words, lambda workspace: workspace.reread(key, **source.options), data)

    def change_book(self, book: Book, words: str, day: date | None = None) -> None:
        """Save other positions: on `day`, on the chosen date of a history, or else as the only book."""
        if is_part(book):
            raise InputError("These are only the filtered positions. Clear the filter, and do it again.")
        day = day or self._day_of_change
        if day and book.as_of != day:
            book = book.dated(day)
        without_rules = book.with_credit_rules(())  # the rules are a setting, which may yet be changed

        def store(workspace: Workspace) -> None:
            if day:
                workspace.add_book(without_rules, day)
            else:
                workspace.set("book", without_rules)

        words += f", as of {day}" if day else ""
        self.change(words, store, lambda: self._show(self.data.with_book(book, day), self.as_of))

    def add_books(self, loaded: Loaded, words: str, day: date | None = None) -> None:
        """Add a history's books, or the book of one day, to those of other dates."""
        own = Dataset() if self.data.sample else self.data
        self._load(
            words,
            lambda workspace: workspace.add_book(loaded.source or loaded.value, day, value=loaded.value),
            own,
        )

    def keep_file(self, label: str, file: File | None) -> None:
        """Save the file that a page asks for under a label. None removes it."""

        def in_memory() -> None:
            self.files = {name: held for name, held in (self.files | {label: file}).items() if held}

        words = f"Kept {file.name} as: {label}" if file else f"Removed: {label}"
        self.change(words, lambda workspace: workspace.keep_file(label, file), in_memory)

    def undo(self, number: int | None = None) -> str:
        """Undo the change with this number in the log, or with None redo the last one. Return its words."""
        words = self.workspace.redo() if number is None else self.workspace.undo(number)
        self.reload()
        return words

    def clear_cache(self) -> None:
        """Drop every cached result."""
        self._results.clear()

    def cached(self, key: Hashable, compute: Callable[[], Cached]) -> Cached:
        """The result cached under a key, or else `compute()`. The least recently used results are dropped."""
        # A dict keeps its order, so putting a result back makes it the last.
        result = self._results[key] = self._results.pop(key) if key in self._results else compute()
        for old in list(self._results)[:-MOST_RESULTS]:
            del self._results[old]
        return result


def load_sample(workspace: Workspace, name: str) -> None:
    """Put a sample in a workspace, with example limits if they suit it and the visitor has set none."""
    workspace.use_sample(name)
    if name in ("bonds", "mixed", "fund") and not workspace.limits:
        workspace.configure(limits=SAMPLE_LIMITS)


def current() -> Visit:
    """The visitor's state, which the frame of every page opens first."""
    return st.session_state["visit"]
