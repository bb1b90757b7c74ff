"""The tables that a visitor has loaded. Each change makes a new dataset, or fails and changes nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Any

import pandas as pd

import risk
from risk.config.extrapolation import FLAT_ZERO
from risk.core.errors import InputError, check_choice
from risk.core.limits import SizeLimit
from risk.ingest.inputs import READING_OPTIONS, Inputs, Source, add_liabilities, by_key
from risk.ingest.table_keys import BOOKS, LIABILITIES, TABLES, by_table, curve_key, table_of
from risk.market.market import Market
from risk.pricing import Book, BookHistory, with_values_in_step
from risk.workspace import File

UPLOAD = SizeLimit(200, "MB", "Keep only the rows and columns that you need, or start the app on the files.")
CURVES = SizeLimit(20, "curves", "Remove one first.")
_MOST_ATTEMPTS = 6


@dataclass(frozen=True, eq=False)
class Loaded:
    """One table, the Python that reads it, and its `source`: the files or the download, with their options.

    If the reader raised an `error`, the value is only a preview of what the files hold, or None if no option
    lets them be read. No figure may use it.
    """

    value: Any
    code: str = ""
    source: Source | None = None
    error: InputError | None = None

    @classmethod
    def of_files(cls, key: str, files: Sequence[File], options: Mapping[str, Any]) -> "Loaded":
        """Read a visitor's files. The options may say how to read them, but may not name other files."""
        UPLOAD.check(sum(len(file.data) for file in files) / 2**20, key)
        _check_options(key, options)
        value = Source(tuple(file.open() for file in files), options).read(key)
        source = Source(tuple(files), options)
        return cls(value, reading_code(key, source), source)

    @classmethod
    def of_blotters(cls, files: Sequence[File], opening: Book | None, options: Mapping[str, Any]) -> "Loaded":
        """Read a visitor's trades, on top of any opening book."""
        if opening is None:
            return cls.of_files("book", files, {**options, "layout": "trades"})
        UPLOAD.check(sum(len(file.data) for file in files) / 2**20, "book")
        _check_options("book", options)
        streams = [file.open() for file in files]
        return cls(risk.read_book_history(streams, opening=opening.with_credit_rules(()), **options))

    @classmethod
    def of_saved(cls, key: str, source: Source) -> "Loaded":
        """Read a workspace's files. If the reader refuses them, keep its error and try for a preview."""
        _check_options(key, source.options)
        first_error, attempt = None, source
        for _ in range(_MOST_ATTEMPTS):
            try:
                return replace(
                    cls.of_files(key, source.places, attempt.options), source=source, error=first_error
                )
            except InputError as error:
                first_error = first_error or error
                if error.option not in READING_OPTIONS or not error.choices:
                    break
                # Readers list the most lenient choice last.
                attempt = attempt.with_option(error.option, error.choices[-1])
        return cls(None, source=source, error=first_error)

    @classmethod
    def of_download(cls, key: str, place: str, value: Any) -> "Loaded":
        """A downloaded table. `place` is its source, such as "fetch:ust"."""
        return cls(value, reading_code(key, Source((place,))), Source((place,)))

    @classmethod
    def of_edits(cls, book: Book) -> "Loaded":
        """A book that was changed in the app, and so has no file yet."""
        options = {"skip_unsupported": True} if book.skip_unsupported else {}
        code = reading_code("book", Source((file_name("book.csv", book.simulated),), options))
        return cls(book, f"{code}  # download it from Data, Book")


@dataclass(frozen=True, eq=False)
class Dataset:
    """The loaded form of an `Inputs`: its `tables` by key, and the `market` that they make.

    `settings` holds the rest of the `Inputs`: the sample's name, the currency, the answers about doubtful
    quotes and the credit rules. If the stored tables make no market, `market_error` says why. The simulated
    sample is never mixed with other data: the visitor's first table replaces all of it.
    """

    tables: Mapping[str, Loaded] = field(default_factory=dict)
    settings: Inputs = field(default_factory=Inputs)
    market: Market | None = None
    market_error: InputError | None = None

    @classmethod
    def of_sample(cls, name: str) -> "Dataset":
        """A simulated sample."""
        settings = Inputs(sample=name)
        book, market = settings.load()
        return cls(
            {key: Loaded(value) for key, value in {"book": book, **by_key(market)}.items()}, settings, market
        )

    @property
    def sample(self) -> str | None:
        """The name of the sample, if that is what is loaded."""
        return self.settings.sample

    @property
    def curves(self) -> dict[str, Loaded]:
        """Those of the `tables` that are curves."""
        return {key: loaded for key, loaded in self.tables.items() if table_of(key) == "curves"}

    @cached_property
    def assets(self) -> Book | BookHistory | None:
        """The table "book", with the credit rules applied. A rule that matches nothing is allowed."""
        books = self.tables["book"].value if "book" in self.tables else None
        rules = self.settings.credit_rules
        if books is None or _latest(books).credit_rules == rules:
            return books
        return books.with_credit_rules(rules, strict=False)

    @cached_property
    def books(self) -> Book | BookHistory | None:
        """What the figures are of: the `assets`, with any table of liabilities on every date."""
        liabilities = self.tables.get(LIABILITIES)
        return add_liabilities(self.assets, liabilities.value if liabilities else None)

    @cached_property
    def book(self) -> Book | None:
        """The latest positions, if there are any."""
        return None if self.books is None else _latest(self.books)

    @property
    def unread_tables(self) -> list[str]:
        """The keys of the tables whose reader raised an error. No figure may rest on them."""
        return [key for key, loaded in self.tables.items() if loaded.error]

    @property
    def simulated(self) -> bool:
        """Whether any of it is simulated."""
        return bool((self.market and self.market.provenance.simulated) or (self.book and self.book.simulated))

    def at(self, as_of: date | str | None) -> Market | None:
        """The market on a date, or on its last. None without a curve."""
        return self.market if self.market is None or as_of is None else self.market.at(as_of)

    def rebuilt(self, **changes: Any) -> "Dataset":
        """A changed copy with its market built again. Tables that do not fit together are refused."""
        data = replace(self, **changes, market=None, market_error=None)
        CURVES.check(len(data.curves), "The market")
        if not data.curves or any(curve.value is None for curve in data.curves.values()):
            return data
        values = {key: loaded.value for key, loaded in data.tables.items() if key != "book"}
        return replace(data, market=data.settings.market_of(**by_table(values)))

    def with_stored(self, tables: Mapping[str, Loaded], settings: Inputs) -> "Dataset":
        """A copy with the workspace's tables and settings, which is made even if they do not fit together.

        Results are cached by the identity of the book and the market, so each is built again only if it
        differs.
        """

        def market_parts(data: Dataset) -> tuple[Any, ...]:
            histories = [pair for pair in data.tables.items() if pair[0] != "book"]
            return histories, data.settings.currency, data.settings.answers, data.settings.extrapolation

        data = replace(self, tables=tables, settings=settings)
        if market_parts(data) == market_parts(self):
            return self if tables == self.tables and settings.to_dict() == self.settings.to_dict() else data
        if settings.sample and not settings.currency and not settings.answers:
            return replace(data, market=settings.load_market(), market_error=None)
        try:
            return data.rebuilt()
        except InputError as error:
            return replace(data, market=None, market_error=error)

    def with_tables(self, tables: Mapping[str, Loaded], sole_curves: bool = False) -> "Dataset":
        """A copy in which `tables` replace those of the same keys. `sole_curves` drops other curves."""
        own = Dataset() if self.sample else self
        curves, settings = own.curves, own.settings
        others = {key: held for key, held in own.tables.items() if key not in curves}
        if sole_curves:
            curves, settings = {}, replace(settings, currency=None)
        elif own.market and any(key not in TABLES for key in tables):
            # A lone curve takes the name that the market gave it.
            curves = dict(zip(map(curve_key, own.market.curves), curves.values(), strict=True))
        return own.rebuilt(tables={**curves, **others, **tables}, settings=settings)

    def with_book(self, book: Book, day: date | None = None) -> "Dataset":
        """With positions that were edited or traded in the app: the only book, or that of a day."""
        if day is None:
            return replace(self, tables={**self.tables, "book": Loaded.of_edits(book)})
        held = self.assets
        others = (
            {stamp.date(): held.at(stamp) for stamp in held.dates} if isinstance(held, BookHistory) else {}
        )
        return replace(self, tables={**self.tables, "book": Loaded(BookHistory(others | {day: book}))})

    def without(self, key: str) -> "Dataset":
        """A copy without one table."""
        return self.rebuilt(tables={name: loaded for name, loaded in self.tables.items() if name != key})

    def code(self) -> list[str]:
        """Lines of Python that make `market`, and `book` or a history's `books`."""
        codes = by_table({key: loaded.code for key, loaded in self.tables.items() if loaded.code})
        assets, liabilities = codes.pop("book", None), codes.pop(LIABILITIES, None)
        name = "books" if isinstance(self.books, BookHistory) else "book"
        lines = [*self._market_code(codes), *([f"{name} = {assets}"] if assets else [])]
        if self.assets is not None and (rules := [rule.to_dict() for rule in self.settings.credit_rules]):
            lines.append(f"{name} = {name}.with_credit_rules({rules!r})")
        if liabilities:
            whole = f"risk.ingest.inputs.add_liabilities({name}, {liabilities})" if assets else liabilities
            lines.append(f"{name} = {whole}")
        if self.market and (answers := [answer.to_dict() for answer in self.settings.answers]):
            lines.append(f"market = market.answering({answers!r})")
        return lines

    def _market_code(self, codes: dict[str, Any]) -> list[str]:
        """The line that makes the market from its tables' `codes`, or that loads the sample."""
        usual = str(FLAT_ZERO) if LIABILITIES in self.tables else None
        settings = {"currency": self.settings.currency, "extrapolation": self.settings.extrapolation or usual}
        options = [f"{name}={value!r}" for name, value in settings.items() if value]
        if self.sample and options:
            return [f"book, market = risk.ingest.Inputs(sample={self.sample!r}, {', '.join(options)}).load()"]
        if self.sample:
            return [f"book, market = risk.sample({self.sample!r})"]
        if not (curves := codes.pop("curves", None)):
            return []
        if isinstance(curves, dict):
            curves = "{" + ", ".join(f"{name!r}: {code}" for name, code in curves.items()) + "}"
        histories = [f"{table}={code}" for table, code in codes.items()]
        return [f"market = risk.Market({', '.join([curves, *histories, *options])})"]


def edited(book: Book, positions: pd.DataFrame, **changes: Any) -> Book:
    """A copy of a book with other positions. It keeps the book's source, date and skipped rows."""
    kept = ("source", "as_of", "skipped", "skip_unsupported", "proxies", "simulated", "notes", "labels")
    positions = with_values_in_step(positions, book.positions)
    return Book(positions, **{name: getattr(book, name) for name in kept} | book.fund_facts | changes)


def file_name(name: str, simulated: bool) -> str:
    """The name of a file to download, which says so if its figures are simulated."""
    return f"simulated_{name}" if simulated else name


def _check_options(key: str, options: Mapping[str, Any]) -> None:
    for option in options:
        check_choice(f"option of {table_of(key)}", option, READING_OPTIONS)


def _latest(books: Book | BookHistory) -> Book:
    return books.latest if isinstance(books, BookHistory) else books


def reading_code(key: str, source: Source) -> str:
    """A call that reads a source as the app did."""
    table = table_of(key)
    places = [place.name if isinstance(place, File) else place for place in source.places]
    stated = {name: value for name, value in source.options.items() if name != "contact"}
    options = [f"{name}={value!r}" for name, value in stated.items()]
    how, _, names = places[0].partition(":")
    if table in BOOKS and how == "fetch":
        return f"risk.fetch_holdings({', '.join([repr(names), *options])})"
    if table != "prices" and source.is_of_market:
        return f"risk.ingest.Source({tuple(places)!r}, {stated!r}).read({key!r})"
    if table in ("curves", "prices") and how == "fetch":
        asked = names if table == "curves" else names.split(",")
        return f"risk.fetch_{table}({', '.join([repr(asked), *options])})"
    if table in ("curves", "book", "prices", LIABILITIES) and how != "store":
        return f"risk.read_{table}({', '.join([repr(places if len(places) > 1 else places[0]), *options])})"
    return f"risk.ingest.Source({tuple(places)!r}, {stated!r}).read({table!r})"
