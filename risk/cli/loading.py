"""How a command loads its book, its market and any benchmark."""

from dataclasses import replace
from typing import TYPE_CHECKING

import risk
from risk.cli.output import log, progress_bar
from risk.core.errors import InputError
from risk.core.parallel import Progress
from risk.ingest.inputs import Inputs

if TYPE_CHECKING:
    from risk import Book, BookHistory, Market


class CommandInputs(Inputs):
    """The `Inputs` that a command receives.

    They draw a progress bar while data downloads, and warn if our prices, yields or durations are far from
    those that the book's own file publishes.
    """

    def load_market(self, progress: Progress | None = None, *, latest: bool = False) -> "Market":
        """The market, with a progress bar unless the caller has its own."""
        with progress_bar("Downloading") as bar:
            return super().load_market(progress or bar, latest=latest)

    def load(self, progress: Progress | None = None) -> "tuple[Book, Market]":
        """The book and its market, after a warning of any large differences."""
        book, market = super().load(progress)
        _warn_of_differences(book, market)
        return book, market

    def load_through_time(self, progress: Progress | None = None) -> "tuple[Book | BookHistory, Market]":
        """The book or its history and the market, after a warning of any large differences."""
        books, market = super().load_through_time(progress)
        _warn_of_differences(books, market)
        return books, market


def _warn_of_differences(book: "Book | BookHistory", market: "Market") -> None:
    from risk.funds.reconciliation import reconciliation_caution

    if caution := reconciliation_caution(book, market):
        log(f"Warning: {caution} `risk reconcile` lists the differences.\n")


def or_sample(inputs: Inputs, name: str) -> Inputs:
    """The inputs, or the simulated sample `name` if they name no data and no other sample."""
    return inputs if inputs.sources or inputs.sample is not None else replace(inputs, sample=name)


def load_active(inputs: Inputs, relative: bool | None, units: str) -> "tuple[Book, Market]":
    """The book less any benchmark, scaled to `units`, and its market."""
    book, market = inputs.load()
    return risk.pricing.active_book(book, market, benchmark_of(inputs, market, relative), units), market


def benchmark_of(inputs: Inputs, market: "Market", relative: bool | None) -> "Book | None":
    """The benchmark that the flags ask for, on the market's date."""
    found = benchmarks_of(inputs, market, relative)
    return None if found is None else risk.pricing.book_on(found, market.as_of)


def benchmarks_of(inputs: Inputs, market: "Market", relative: bool | None) -> "Book | BookHistory | None":
    """The benchmark with any earlier dates. The sample fund's index is used only if `relative` is True."""
    if relative is False:
        return None
    benchmark = inputs.load_benchmarks(market.as_of)
    if benchmark is not None or not relative:
        return benchmark
    if inputs.sample_name == "fund":
        return risk.sample_benchmark()
    raise InputError("This needs a benchmark. Give --benchmark with its positions, or try --sample fund.")
