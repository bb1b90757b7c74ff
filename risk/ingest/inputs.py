"""Which data to load, how to read it and as of when: what commands, report configs and the app share.

Importing this module is quick. The readers, and pandas with them, load when data does.
"""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import risk
from risk.config.credit_rules import read_credit_rules
from risk.config.extrapolation import FLAT_ZERO, Extrapolation
from risk.core.errors import InputError, Remedy, check_choice, listing
from risk.core.parallel import Progress
from risk.ingest.source import Source, market_source, needs_of
from risk.ingest.table_keys import BOOKS, LIABILITIES, TABLES, by_table, curve_key, table_of
from risk.market.history_kinds import HISTORY_KINDS
from risk.market.quality.questions import read_answers

if TYPE_CHECKING:
    import pandas as pd

    from risk.market.history import CurveHistory
    from risk.market.market import Market
    from risk.pricing import Book, BookHistory

Books = TypeVar("Books", bound="Book | BookHistory")

SETTINGS = ("currency", "as_of", "skip_unsupported", "sample", "answers", "credit_rules", "extrapolation")
READING_OPTIONS = (
    *("unit", "quote", "kind", "currency", "coupons_per_year", "series", "columns", "tenor_unit"),
    *("dayfirst", "decimal", "sheet", "duplicates", "skip_unsupported", "scale", "ticker", "written_in"),
    *("encoding", "compounding", "proxies", "model", "shift", "dated", "smile", "layout"),
    *("extrapolation", "timing", "valued_on", "curve", "spread", "index"),
    *("inflation_floor", "inflation_cap", "inflation_vol"),
)
"""The readers' options that only say what a file means. None of them can name another file."""

# A field for each table, so that a new kind of history needs no edit here.
_Tables: Any = dataclasses.make_dataclass(
    "_Tables", [(table, Any, None) for table in TABLES], frozen=True, eq=False
)


@dataclass(frozen=True, eq=False)
class Inputs(_Tables):
    """A description of a book and its market. Each table is anything that `Source.of` takes.

    With no table named it is the simulated sample. The sample is never mixed with other data, and never
    stands in for data that fails to load.

    Parameters
    ----------
    curves : a source, or dict of sources by name
        Kept as a dict, in which a lone unnamed curve has the name "".
    book, prices, fx, spreads, vols, fixings, mortgage_rates, issues, cpi, events : a source, optional
        The positions, which may be a history as `read_books` takes it, and the market's other histories.
    benchmark : a source, optional
        The positions that the book is measured against. They are read as the book is.
    liabilities : a source, optional
        Projected payments, as `read_liabilities` takes them. They are added to the book, or are all of it.
    market : str or list of str, optional
        Markets to download, as in `fetch_market`: "us", "us,euro", or "store:us" with no network. Those of
        the book's and the benchmark's currencies are added. Other tables join its own, or replace them.
    contact : str, optional
        Your name and email, for a book such as "fetch:AGG". It is sent to the SEC, and never written out.
    currency, as_of : str, optional
        As in `Market`.
    skip_unsupported : bool
        Go on without positions that cannot be priced. Results then say what was left out.
    sample : {"bonds", "mixed", "fund", "bank", "pension"}, optional
        Which simulated sample to load.
    answers : list, optional
        What to do with doubtful quotes, as in `Market`. Kept as a tuple of `Answer`.
    credit_rules : list of dict, optional
        Rules that override the book's credit classes, as in `Book.with_credit_rules`.
    extrapolation : str, optional
        As in `Market`. With `liabilities` it is by default "flat-zero", for them and the assets alike.

    Examples
    --------
    >>> inputs = Inputs(curves={"UST": "fetch:ust", "SOFR": {"path": "ois.csv", "quote": "swap"}})
    >>> inputs.to_dict()["curves"]["SOFR"]
    {'path': 'ois.csv', 'quote': 'swap'}
    """

    currency: str | None = None
    as_of: date | str | None = None
    skip_unsupported: bool = False
    sample: str | None = None
    answers: Any = ()
    credit_rules: Any = ()
    extrapolation: Any = None
    contact: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        named = self.curves
        if not isinstance(named, Mapping) or "path" in named:
            named = {} if named is None else {"": named}
        if "" in named and len(named) > 1:
            raise InputError("One of several curves has no name. Name each, such as UST=treasury.csv.")
        object.__setattr__(self, "curves", {name: Source.of(given) for name, given in named.items()})
        for table in TABLES[1:]:
            if (given := getattr(self, table)) is not None:
                object.__setattr__(self, table, Source.of(given))
        if self.market is not None:
            object.__setattr__(self, "market", market_source(self.market))
        object.__setattr__(self, "answers", read_answers(self.answers))
        object.__setattr__(self, "credit_rules", read_credit_rules(self.credit_rules))
        if self.extrapolation is not None:
            object.__setattr__(self, "extrapolation", str(Extrapolation.of(self.extrapolation)))
        if not isinstance(self.skip_unsupported, bool):
            raise InputError(f"skip_unsupported is {self.skip_unsupported!r}. Give true or false.")
        if self.sample is not None and self.sources:
            raise InputError(
                f"The simulated sample cannot be mixed with other data ({listing(self.sources)}). "
                "Leave out one or the other."
            )

    @classmethod
    def from_dict(cls, settings: Mapping[str, Any], folder: Path | None = None) -> "Inputs":
        """From plain values, such as a TOML table. Relative paths are taken from `folder`.

        Parameters
        ----------
        settings : dict
            By the names of this class's parameters.
        folder : Path, optional
            By default paths stay as they are.
        """
        for key in settings:
            check_choice("data setting", key, (*TABLES, *SETTINGS, "contact"))
        inputs = cls(**settings)
        return inputs if folder is None else inputs.under(folder)

    def to_dict(self) -> dict[str, Any]:
        """Plain values for TOML or JSON, without the contact or what is unset. `from_dict` reads them."""
        tables = by_table({key: source.to_dict() for key, source in self.sources.items()})
        plain = {
            **vars(self),
            **tables,
            "contact": None,
            "as_of": self.as_of and str(self.as_of),
            "answers": [answer.to_dict() for answer in self.answers],
            "credit_rules": [rule.to_dict() for rule in self.credit_rules],
        }
        return {key: value for key, value in plain.items() if value}

    def with_sources(self, sources: Mapping[str, Source]) -> "Inputs":
        """The same settings, with these sources in place of all of its own.

        Parameters
        ----------
        sources : dict of Source
            Keyed as `sources` is.

        Returns
        -------
        Inputs
            A copy.
        """
        tables: dict[str, Any] = dict.fromkeys(TABLES) | by_table(sources)
        return replace(self, **tables)

    def under(self, folder: Path) -> "Inputs":
        """The same, with relative paths taken from `folder`.

        Parameters
        ----------
        folder : Path
            Such as the folder of a config.

        Returns
        -------
        Inputs
            A copy.
        """
        return self.with_sources({key: source.under(folder) for key, source in self.sources.items()})

    @property
    def sources(self) -> dict[str, Source]:
        """Every source that is named, by "curves" or "curves:NAME", "book", "prices" and so on."""
        return by_key(self)

    @property
    def book_source(self) -> Source:
        """The book's source, with `skip_unsupported` among its options if that is set."""
        return self.source_of("book")

    def source_of(self, key: str) -> Source:
        """A table's source, with the settings that its reader takes among its options.

        Parameters
        ----------
        key : str
            One of `sources`.

        Returns
        -------
        Source
            A book's has `skip_unsupported` if that is set, and a fund's filing has the `contact`.
        """
        if key not in BOOKS:
            return self.sources[key]
        source: Source = self._need(key)
        if self.contact and source.is_download:
            source = source.with_option("contact", self.contact)
        return source.with_option("skip_unsupported", True) if self.skip_unsupported else source

    @property
    def sample_name(self) -> str | None:
        """The sample that loads, or None if other data does."""
        return None if self.sources else "bonds" if self.sample is None else self.sample

    def paths(self) -> list[Path]:
        """Every file on disk that loading reads."""
        return [path for source in self.sources.values() for path in source.paths()]

    def load(self, progress: Progress | None = None) -> "tuple[Book, Market]":
        """The book and its market.

        Parameters
        ----------
        progress : callable, optional
            Called with the steps done and their total while data downloads.

        Returns
        -------
        tuple of Book and Market
            The market is on `as_of`, with the `answers`.
        """
        if self.sample_name is not None:
            return self._sample()
        market = self._market_for_book(progress)
        return self.load_book(market.as_of), market

    def load_through_time(self, progress: Progress | None = None) -> "tuple[Book | BookHistory, Market]":
        """The same as `load`, but with the whole history if the book is one.

        Parameters
        ----------
        progress : callable, optional
            Called with the steps done and their total while data downloads.

        Returns
        -------
        tuple of (Book or BookHistory) and Market
            For `backtest`, `explain_pnl` and `explain_var_change`, which take either.
        """
        if self.sample_name is not None:
            return self._sample()
        market = self._market_for_book(progress)
        return self.load_books(None, market.as_of if self.book and self.book.is_download else None), market

    def _market_for_book(self, progress: Progress | None) -> "Market":
        """Load the market, after checking that both curves and positions are named."""
        self._need_curves()
        self._need(LIABILITIES if self.liabilities else "book")
        return self.load_market(progress)

    def load_books(self, start: date | None = None, end: date | None = None) -> "Book | BookHistory":
        """The history of books, if the source has several dates or is a blotter, and else the one book.

        Parameters
        ----------
        start, end : date, optional
            Dated files that are not needed for these days are left unread.

        Returns
        -------
        Book or BookHistory
            With the `credit_rules`, and any `liabilities` on every date.
        """
        return self.with_liabilities(self._assets(start, end))

    def load_liabilities(self) -> "Book | None":
        """The liabilities alone, or None if none are named."""
        found: Book | None = self.liabilities and self.liabilities.read(LIABILITIES)
        return found

    def with_liabilities(self, books: Any) -> Any:
        """Add any `liabilities` to other positions.

        Parameters
        ----------
        books : Book, BookHistory or None
            The assets.

        Returns
        -------
        Book or BookHistory
            The assets and the liabilities together.
        """
        return add_liabilities(books, self.load_liabilities())

    def _assets(self, start: date | None, end: date | None) -> Any:
        if self.sample_name is not None:
            return self._sample()[0]
        if self.book is None and self.liabilities:
            return None
        source = self._with_auctions("book")
        for name, day in (("start", start), ("end", end)):
            if day is not None:
                source = source.with_option(name, day)
        return self._with_credit_rules(source.read("book"))

    def load_book(self, on: date | str | None = None) -> "Book":
        """The book alone.

        Parameters
        ----------
        on : date or "YYYY-MM-DD", optional
            The date to take from a history. By default `as_of`, and without that the latest.

        Returns
        -------
        Book
            Of that date or the latest before it, and never a later one.
        """
        when: Any = on or self.as_of
        book = found = self._assets(when, when)
        if isinstance(found, risk.BookHistory):
            book = risk.pricing.book_on(found, when or found.dates[-1])
            # A maturity such as 10Y counts from the day it first appeared, which only earlier files show.
            if when and len(found) == 1 and "fixed_on" in book.positions:
                book = risk.pricing.book_on(self._assets(None, when), when)
        whole: Book = self.with_liabilities(book)
        return whole

    def load_benchmark(self, on: date | str | None = None) -> "Book | None":
        """The benchmark alone.

        Parameters
        ----------
        on : date or "YYYY-MM-DD", optional
            As in `load_book`.

        Returns
        -------
        Book or None
            With the `credit_rules`, so that an issuer is the same on both sides. None if none is named.
        """
        when: Any = on or self.as_of
        found = self.load_benchmarks(when)
        if found is None or isinstance(found, risk.Book):
            return found
        return risk.pricing.book_on(found, when or found.dates[-1])

    def load_benchmarks(self, end: date | str | None = None) -> "Book | BookHistory | None":
        """The benchmark's history, if its source has several dates, and else the one book.

        Parameters
        ----------
        end : date or "YYYY-MM-DD", optional
            Later files and filings are left unread. By default `as_of`.

        Returns
        -------
        Book, BookHistory or None
            As in `load_benchmark`.
        """
        if self.benchmark is None:
            return None
        source = self._with_auctions("benchmark")
        if (end := end or self.as_of) and source.workspace is None:
            source = source.with_option("end", end)
        found: Book | BookHistory = source.read("benchmark")
        return found.with_credit_rules(self.credit_rules, strict=False) if self.credit_rules else found

    def read_book(self, path: Any) -> "Book":
        """Read a further book, such as an earlier one, with the same `skip_unsupported` and `credit_rules`.

        Parameters
        ----------
        path : path
            Its file.

        Returns
        -------
        Book
            Checked and ready to price.
        """
        return self._with_credit_rules(risk.read_book(path, skip_unsupported=self.skip_unsupported))

    def _with_auctions(self, table: str) -> Source:
        """A book's source, with the stored Treasury auctions if the market is a download.

        The auctions supply a Treasury's terms, so that a row needs only its CUSIP.
        """
        source = self.source_of(table)
        if self.market is None or source.is_download or source.workspace is not None:
            return source
        from risk.ingest.markets import treasury_auctions

        auctions, _ = treasury_auctions(None, risk.ingest.Store(self.market.options.get("store")))
        return source.with_option("auctions", auctions) if len(auctions) else source

    def _with_credit_rules(self, book: Books) -> Books:
        ruled: Any = book.with_credit_rules(self.credit_rules) if self.credit_rules else book
        return ruled

    def load_curves(self, progress: Progress | None = None) -> "Mapping[str, CurveHistory]":
        """The curves' whole histories by name, whatever `as_of` is.

        Parameters
        ----------
        progress : callable, optional
            Called with the steps done and their total while data downloads.

        Returns
        -------
        dict of CurveHistory
            A lone unnamed curve has the name "".
        """
        if self.sample_name is not None:
            return self._sample()[1].curves
        if self.market is not None:
            return by_table(self._fetched(progress, lambda key: table_of(key) == "curves"))["curves"]
        return {name: source.read(curve_key(name), progress) for name, source in self._need_curves().items()}

    def load_series(self, table: str, progress: Progress | None = None) -> "pd.DataFrame | None":
        """One of the market's histories, such as "prices" or "vols", whole; None if it is not named.

        Parameters
        ----------
        table : str
            Which of them to load.
        progress : callable, optional
            Called with the steps done and their total while data downloads.

        Returns
        -------
        DataFrame or None
            Date x series, in the unit that `Market` takes.
        """
        check_choice("table", table, HISTORY_KINDS)
        if self.sample_name is not None:
            return getattr(self._sample()[1], table)
        if self.market is not None:
            return self._fetched(progress, table.__eq__).get(table)
        return (source := getattr(self, table)) and source.read(table, progress)

    def load_market(self, progress: Progress | None = None, *, latest: bool = False) -> "Market":
        """The market alone, for which no book need be named.

        Parameters
        ----------
        progress : callable, optional
            Called with the steps done and their total while data downloads.
        latest : bool
            Give it on its last date. A downloaded `market` ends soon after `as_of`.

        Returns
        -------
        Market
            On `as_of`, with the `answers`.
        """
        dated = replace(self, as_of=None) if latest else self
        if self.sample_name is not None:
            return dated._sample()[1]
        if self.market is not None:
            return dated.market_of(**by_table(self._fetched(progress)))
        curves = self.load_curves(progress)
        series = {table: self.load_series(table, progress) for table in HISTORY_KINDS}
        return dated.market_of(curves.get("", curves), **series)

    def _fetched(
        self, progress: Progress | None, only: Callable[[str], bool] | None = None
    ) -> dict[str, Any]:
        """The downloaded market's tables by key, joined with the user's own. `only` chooses among the keys.

        The book and the benchmark are read first, since their currencies and dates decide what to download.
        """
        own = {
            key: source.read(key, progress)
            for key, source in self.sources.items()
            if key not in (*BOOKS, LIABILITIES, "market") and (only is None or only(key))
        }
        books = []
        for table, load in (("book", self.load_book), ("benchmark", self.load_benchmark)):
            if source := getattr(self, table) or (table == "book" and self.liabilities):
                # An error in a file is raised later, when the file is read for the analysis.
                try:
                    books.append(load())
                except InputError:
                    if source.is_download:
                        raise
        needs: dict[str, Any] = {
            "on": self.as_of,
            "own": own,
            "only": only,
            "progress": progress,
            **needs_of(books),
        }
        needs["all_fx"] |= self.currency is not None
        tables: dict[str, Any] = self.market.read_market(**needs)
        return tables

    def market_of(self, curves: Any, liabilities: Any = None, **series: Any) -> "Market":
        """The market of tables that are loaded already.

        Parameters
        ----------
        curves : CurveHistory, or dict of them by name
            As in `Market`.
        liabilities : Book, optional
            Any that are held beside the market. They only choose the default `extrapolation`.
        **series : DataFrame
            The other histories, as in `Market`.

        Returns
        -------
        Market
            In `currency` and on `as_of`, with the `answers`.
        """
        usual = None if liabilities is None and self.liabilities is None else FLAT_ZERO
        settings = {"currency": self.currency, "as_of": self.as_of, "answers": self.answers}
        return risk.Market(curves, **series | settings, extrapolation=self.extrapolation or usual)

    def _sample(self) -> "tuple[Book, Market]":
        book, market = risk.sample(self.sample_name or "")
        book = self._with_credit_rules(book)
        if self.currency is None and not self.answers and self.extrapolation is None:
            return book, market.at(self.as_of)
        return book, self.market_of(**by_table(by_key(market)))

    def _need_curves(self) -> Any:
        if not self.curves and self.market is None:
            raise InputError(
                f"Data was given ({listing(self.sources)}), but no curves. "
                "The simulated sample never fills in beside other data.",
                "curves",
                purpose="To name the curves",
                also=[Remedy("market", ("us",), "To download a market")],
            )
        return self.curves

    def _need(self, table: str) -> Any:
        if not (found := getattr(self, table)):
            raise InputError(
                f"Data was given ({listing(self.sources)}), but no {table}. "
                "The simulated sample never fills in beside other data.",
                table,
                purpose=f"To name the {table}",
            )
        return found


def add_liabilities(books: Any, liabilities: "Book | None") -> Any:
    """A book, or each book of a history, with some liabilities. Either may be None."""
    if books is None or liabilities is None:
        return liabilities if books is None else books
    if isinstance(books, risk.Book):
        return books + liabilities
    each = ((day, books.at(day) + liabilities) for day in books.dates)
    return risk.BookHistory(
        each, source=listing([books.source, liabilities.source]), trades=books.recorded or None
    )


def by_key(holder: "Inputs | Market") -> dict[str, Any]:
    """The tables that an `Inputs` names or a market holds, keyed as `Inputs.sources` is."""
    others = {table: getattr(holder, table, None) for table in TABLES[1:]}
    curves = {curve_key(name): curve for name, curve in holder.curves.items()}
    return curves | {table: held for table, held in others.items() if held is not None}
