"""Reads the book that a config names, or its history of books, once for all the dates of a job."""

import os
from dataclasses import replace
from datetime import date
from functools import cached_property

import risk
from risk.core.errors import DataUnavailable, InputError
from risk.ingest.inputs import Inputs, Source
from risk.pricing import Book, BookHistory

_DATE = "{date}"


class BookSource:
    """The books that `data` names, up to the date `last`.

    `findings` collects the reasons why older files could not be used.
    """

    def __init__(self, data: Inputs, last: date) -> None:
        self.data, self.last = data, last
        self.findings: list[str] = []
        self._single_books: dict[date, Book] = {}

    def on(self, day: date) -> Book | BookHistory:
        """The book or history for a date's report. If each date has a file, that date's must be there."""
        found, missing = self._all_books, self._missing(day)
        if isinstance(found, InputError):
            if missing and not self._has_files():
                raise _missing_book_error(day, missing)
            if missing or not self._patterns:
                raise found
            # A fault in an old file is no reason to go without today's risk.
            if day not in self._single_books:
                self._single_books = {day: self.of_day(day).load_book(day)}
            self.findings = [f"The earlier files are not used, but the stored runs are. {found.cause}"]
            return self._single_books[day]
        if missing and isinstance(found, BookHistory) and not found.recorded and str(day) not in found.dates:
            raise _missing_book_error(day, missing)
        return found

    def benchmark_on(self, day: date) -> Book | BookHistory | None:
        """The benchmark for a date's report, if the data names one. The sample fund has its index."""
        if self.data.sample_name == "fund" and self.data.benchmark is None:
            return risk.sample_benchmark()
        return self.data.load_benchmarks(day)

    def of_day(self, day: date) -> Inputs:
        """The data with `{date}` in the book's paths filled in, if that date's files exist."""
        if self.data.book is None or not self._patterns or self._missing(day):
            return self.data
        places = [_with_date(place, day) if _is_dated(place) else place for place in self.data.book.places]
        return self.data.with_sources(
            self.data.sources | {"book": replace(self.data.book, places=tuple(places))}
        )

    @cached_property
    def _patterns(self) -> list[str | os.PathLike[str]]:
        places = self.data.book.places if self.data.book else ()
        return [place for place in places if _is_dated(place)]

    @cached_property
    def _all_books(self) -> Book | BookHistory | InputError:
        try:
            return self.data.load_books(None, self.last)
        except InputError as error:
            return error

    def _missing(self, day: date) -> list[str]:
        names = (_with_date(place, day) for place in self._patterns)
        return [name for name in names if not Source((name,)).paths()[0].exists()]

    def _has_files(self) -> bool:
        try:
            return all(Source((place,)).paths() for place in self._patterns)
        except InputError:
            return False


def _is_dated(place: object) -> bool:
    return isinstance(place, str | os.PathLike) and _DATE in os.fspath(place)


def _with_date(place: str | os.PathLike[str], day: date) -> str:
    return os.fspath(place).replace(_DATE, str(day))


def _missing_book_error(day: date, missing: list[str]) -> DataUnavailable:
    return DataUnavailable(
        f"There is no book for {day}: {missing[0]} is missing. Try again when it is there."
    )
