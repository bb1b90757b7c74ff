"""Maps a book to a market, and turns debt that this market cannot price into proxies."""

import re

import pandas as pd

from risk.core.errors import InputError
from risk.market.market import Market
from risk.pricing.book import Book
from risk.pricing.filings.faulty_rows import without_faulty_rows
from risk.pricing.filings.updating import up_to_date
from risk.pricing.mapping import Mapper, ResolvedBook

# Causes that a proxy cannot cure. It needs a curve and an FX rate as much as the position did, and a misnamed
# curve is a mistake that the user should see.
_NO_PROXY = re.compile(r"has no (\w+ curve|curve|FX rate)")


def mapped_with_proxies(book: Book, market: Market) -> tuple[Book, ResolvedBook]:
    """The book as it is priced, and its mapping to the market.

    Filings are rolled forward to the market's date first. A linker in a market with no real curve is an
    example of a position that becomes a proxy.
    """
    return without_faulty_rows(book, lambda sound: _mapped(up_to_date(sound, market), market))


def _mapped(book: Book, market: Market) -> tuple[Book, ResolvedBook]:
    mapper, refusal = Mapper(book, market), None
    try:
        mapped = mapper.resolved()
    except InputError as error:
        refusal = error
    if book.proxies and (reasons := _reasons(book, mapper)):
        carried = book._with_proxies(pd.Series(reasons, dtype="str").sort_index())
        if carried is not book:
            return carried, Mapper(carried, market).resolved()
    if refusal:
        raise refusal
    return book, mapped


def _reasons(book: Book, mapper: Mapper) -> dict[int, str]:
    """Why the market cannot price each row of debt that a proxy could replace, by its place in the book."""
    if not mapper.lacking.found:
        return {}
    terms = book.terms
    debt = terms.is_debt | (terms.trait("name") == "equity")  # a bond fund's shares may state a duration
    causes = [
        (row, cause if isinstance(cause, str) else cause(row))
        for rows, cause in mapper.lacking.found
        for row in rows[debt[rows]].tolist()
    ]
    excluded = {row for row, cause in causes if _NO_PROXY.search(cause)}
    return {row: cause.partition(". ")[0].rstrip(".") for row, cause in causes if row not in excluded}
