"""The results that limits and sections share, each worked out once."""

from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from risk.exposure import Sensitivities, sensitivities
from risk.funds.characteristics import Characteristics, characteristics
from risk.funds.tracking import TrackingError, tracking_error
from risk.market.market import Market
from risk.market.quality_report import DataQuality, check_data, recent_warnings
from risk.pricing import Book, BookHistory, BookPricer, benchmark_book, book_on, pricer_for
from risk.report.config import Analysis
from risk.report.layout import TAG
from risk.stress import StressTest, stress_test
from risk.tables import words
from risk.var import VaRResult, value_at_risk

_MOST_TAGS, _MOST_GROUPS = 3, 25
_NAMES = ("name", "security name", "description", "security description")
_RECENT_DATES = 21


@dataclass(frozen=True, eq=False)
class Measures:
    """A book on a market, under a report's settings.

    `book` and `benchmark` are those of the market's date. `books` and `benchmarks` are as they were given,
    so each may be a history.
    """

    book: Book
    market: Market
    analysis: Analysis
    executor: Executor | None = None
    benchmark: Book | None = None
    books: Book | BookHistory | None = None
    benchmarks: Book | BookHistory | None = None

    @classmethod
    def of(
        cls,
        books: Book | BookHistory,
        market: Market,
        analysis: Analysis,
        executor: Executor | None = None,
        benchmarks: Book | BookHistory | None = None,
    ) -> "Measures":
        """From a book and a benchmark that may be histories."""
        benchmark = None if benchmarks is None else book_on(benchmarks, market.as_of)
        return cls(book_on(books, market.as_of), market, analysis, executor, benchmark, books, benchmarks)

    @property
    def pricer(self) -> BookPricer:
        """The book's pricer, which the book keeps."""
        return pricer_for(self.book, self.market)

    @cached_property
    def reference(self) -> BookPricer:
        """The pricer of the benchmark by itself."""
        assert self.benchmark is not None
        return pricer_for(benchmark_book(self.benchmark, self.market), self.market)

    def priced_positions(self) -> pd.DataFrame:
        """The positions that are priced."""
        return self.pricer.book.positions.loc[self.pricer.ids]

    def on(self, market: Market) -> "Measures":
        """The same book and settings on another market. On the same market, cached results are kept."""
        return self if market is self.market else replace(self, market=market)

    @cached_property
    def var(self) -> VaRResult:
        """VaR and ES of the whole book."""
        return self.var_of(self.book)

    @cached_property
    def exposure(self) -> Sensitivities:
        """The sensitivities, with carry over the horizon."""
        return sensitivities(self.book, self.market, horizon=self.analysis.horizon)

    @cached_property
    def stress(self) -> StressTest:
        """P&L in the report's scenarios."""
        return stress_test(self.book, self.market, self.analysis.scenarios, executor=self.executor)

    @cached_property
    def characteristics(self) -> Characteristics:
        """Yield, duration and spread, beside those of any benchmark."""
        return characteristics(self.book, self.market, benchmark=self.benchmark)

    @cached_property
    def tracking(self) -> TrackingError:
        """Tracking error against the benchmark."""
        assert self.benchmark is not None
        return tracking_error(self.book, self.benchmark, self.market)

    @cached_property
    def quality(self) -> DataQuality:
        """The findings about the market's histories."""
        return check_data(self.market)

    @property
    def data_warnings(self) -> list[str]:
        """Doubtful values that bear on VaR, then errors on the latest dates of any history."""
        findings = self.quality.findings
        recent = findings[findings["last"] >= self.market.dates[-_RECENT_DATES:][0]]
        errors = replace(self.quality, findings=recent).lines(["error"])
        return [*recent_warnings(self.market, self.pricer.drivers), *(f"Data {line}" for line in errors)]

    @cached_property
    def tags(self) -> list[str]:
        """The tags that were asked for, or else the first few that split the book into a few groups."""
        if self.analysis.by is not None:
            return list(dict.fromkeys(self.analysis.by))
        return [tag for tag in [*self.pricer.book.tags, "type"] if self._splits(tag)][:_MOST_TAGS]

    def _splits(self, tag: str) -> bool:
        """Whether a tag splits the book into a few groups, and so is worth a table.

        A column of numbers is not, nor one that most positions leave blank. Tags that name an owner, such as
        desk, may be mostly blank, so that new trades with no desk cannot make the table vanish.
        """
        groups = self.pricer.groups(tag)
        names = pd.Series(groups.unique())
        if tag in self.pricer.book.owner_tags:
            return len(names) > 1 and (names != "(none)").sum() <= _MOST_GROUPS
        few = 1 < len(names) <= min(_MOST_GROUPS, len(groups) - 1)
        return (
            few and (groups == "(none)").mean() < 0.5 and pd.to_numeric(names, errors="coerce").isna().all()
        )

    def var_of(self, book: Book, **changes: Any) -> VaRResult:
        """VaR of a book under the same settings, but for any `changes` to them."""
        options = self.analysis.var_options | changes
        if not changes:
            return value_at_risk(book, self.market, executor=self.executor, **options)
        if (key := (book, *sorted(options.items()))) not in self._other_vars:
            self._other_vars[key] = value_at_risk(book, self.market, executor=self.executor, **options)
        return self._other_vars[key]

    @cached_property
    def _other_vars(self) -> dict[tuple[Any, ...], VaRResult]:
        """The cache of `var_of`, since several limits may ask for the same VaR."""
        return {}


def with_names(table: pd.DataFrame, book: Book) -> pd.DataFrame:
    """A table that starts with a column of ids, and after it each position's name, if the book has names."""
    ids = table.iloc[:, 0]
    for header in book.positions:
        if words(header) in _NAMES and TAG + header not in table:
            names = ids.map(book.positions[header].astype("str")).fillna("")
            return pd.concat([ids, names.rename("name"), table.iloc[:, 1:]], axis=1)
    return table
