"""The part of a book, or of a history, that has some labels: one desk, say, or two sectors."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import TypeVar

import numpy as np
import pandas as pd

from risk.core.arrays import Mask
from risk.core.bundled import profile
from risk.core.errors import InputError, listing
from risk.market.market import Market
from risk.pricing.book import Book
from risk.pricing.book_pricer import BookPricer, pricer_for
from risk.pricing.history.history import BookHistory, book_on

Books = TypeVar("Books", Book, BookHistory)
Where = Mapping[str, Collection[str]]

_CREDIT = ("sector", "class", "rating", "issuer")
_FROM_PRICING = (*_CREDIT, "grade", "type", "curve", "currency")
_FIRST = (*profile("book_history")["headers"]["sub_book"], "sector")
_OF_ONE_SECURITY = (
    "name",
    "description",
    "cusip",
    "isin",
    "sedol",
    "figi",
    "lei",
    "proxy_for",
    "filed as",
    "proxy_reason",
)
_MOST_GROUPS = 200
_ONLY_PART = "This is only a part of the book, with"


def group_tags(book: Book, market: Market, most: int = _MOST_GROUPS) -> list[str]:
    """Find the labels that split a book into groups.

    Parameters
    ----------
    book : Book
        The positions.
    market : Market
        Pricing on it gives the credit labels that the book has no column for.
    most : int
        A label with more groups than this is omitted.

    Returns
    -------
    list of str
        A label such as the desk comes first, then the sector, the other tags, and "type", "curve" and
        "currency". Figures and securities' identifiers are not among them.

    Raises
    ------
    InputError
        If the market cannot price the book.
    """
    pricer, positions = pricer_for(book, market), book.positions
    own = [tag for tag in book.tags if tag.lower() not in _OF_ONE_SECURITY and not _is_figure(positions[tag])]
    tags = [tag for tag in dict.fromkeys([*own, *_CREDIT]) if 1 < pricer.groups(tag).nunique() <= most]
    tags.sort(key=lambda tag: _FIRST.index(tag.lower()) if tag.lower() in _FIRST else len(_FIRST))
    return [*tags, "type", "curve", "currency"]


def _is_figure(column: pd.Series) -> bool:
    """Whether a column holds fractions. Whole numbers may well be labels, such as account numbers."""
    return column.dtype.kind == "f" and bool((column.dropna() % 1 != 0).any())


def describe_part(where: Where) -> str:
    """Put a choice of labels in words.

    Parameters
    ----------
    where : dict of str to list of str
        As for `part_of`.

    Returns
    -------
    str
        Such as "desk: Rates; rating: AA, A".
    """
    return "; ".join(f"{tag}: {listing(groups, 4)}" for tag, groups in where.items())


def part_of(book: Books, market: Market, where: Where) -> Books:
    """Keep the positions that have some labels.

    The part is not a fund, so it has no net assets, and percentages are of its own value. A position that
    cannot be priced stays in the part unless it is known to belong elsewhere, so that results still say what
    they leave out.

    Parameters
    ----------
    book : Book or BookHistory
        In a history a position's latest labels, up to the market's date, count on every date. So a move from
        one desk to another is no trade.
    market : Market
        Pricing on it gives the labels that are no column, such as the credit class.
    where : dict of str to list of str
        For each tag, the groups to keep, as `BookPricer.groups` names them. A position must meet every tag.

    Returns
    -------
    Book or BookHistory
        As it was given. It may have no positions.

    Raises
    ------
    InputError
        If the book has no such tag, or the market cannot price it.

    Examples
    --------
    >>> import risk
    >>> book, market = risk.sample()
    >>> len(part_of(book, market, {"type": ["bill"]}))
    4
    """
    where = {
        tag: [groups] if isinstance(groups, str) else list(map(str, groups)) for tag, groups in where.items()
    }
    pricer, held = pricer_for(book, market), book_on(book, market.as_of)
    ids = _matching(held.positions, pricer, where)
    if isinstance(book, BookHistory):
        ids = ids.append(_departed(book, market, where, held.positions.index))

    def changes(skipped: pd.DataFrame, notes: tuple[str, ...]) -> dict[str, object]:
        note = f"{_ONLY_PART} {describe_part(where)}."
        skipped = skipped[_may_match(skipped, where)]
        return {"skipped": skipped, "notes": (note, *notes), "net_assets": None, "filing": None}

    if isinstance(book, BookHistory):
        return book.of_positions(ids, changes)
    if book.filing and book.as_of and book.as_of < market.as_of:
        book = pricer.book  # rolled forward as a whole, since every pool pays down into one row of cash
    return book._like(book.positions[book.positions.index.isin(ids)], **changes(book.skipped, book.notes))


def is_part(book: Book) -> bool:
    """Tell whether a book came from `part_of`, so that it must not be stored as the whole.

    Parameters
    ----------
    book : Book
        It may have been changed or added to since.

    Returns
    -------
    bool
        Whether its notes say so.
    """
    return any(note.startswith(_ONLY_PART) for note in book.notes)


def _may_match(rows: pd.DataFrame, where: Where) -> Mask:
    """The rows that their own cells do not rule out. A blank label that pricing could fill rules out none."""
    keep = np.ones(len(rows), dtype=bool)
    for tag, groups in where.items():
        if tag == "id" or (tag == "position" and tag not in rows):
            keep &= rows.index.isin(groups)
            continue
        cells = pd.Series(rows.get(tag), rows.index).astype("str").fillna("")
        unknown = (cells == "") & (tag in _FROM_PRICING)
        keep &= (cells.replace("", "(none)").isin(groups) | unknown).to_numpy(bool)
    return keep


def _matching(rows: pd.DataFrame, pricer: BookPricer, where: Where) -> pd.Index:
    """The ids of the priced positions that match, and of the unpriced ones that might."""
    priced = np.ones(len(pricer.ids), dtype=bool)
    for tag, groups in where.items():
        priced &= pricer.groups(tag).isin(groups).to_numpy()
    unpriced = rows[~rows.index.isin(pricer.ids)]
    return pricer.ids[priced].append(unpriced.index[_may_match(unpriced, where)])


def _departed(history: BookHistory, market: Market, where: Where, seen: pd.Index) -> list[pd.Index]:
    """The matching positions that were closed by the market's date, each judged as it last stood."""
    found, needs_pricing = [], any(tag in _FROM_PRICING for tag in where)
    for stamp in history.dates[history.dates <= pd.Timestamp(market.as_of)][::-1]:
        rows = history.rows_on(stamp)
        if (gone := rows[~rows.index.isin(seen)]).empty:
            continue
        seen, ids = seen.append(gone.index), gone.index[_may_match(gone, where)]
        if needs_pricing:
            with suppress(InputError):  # then no analysis can take that date's book either
                last = history.at(stamp)._like(gone, stated_ids=gone.index, skipped=None)
                ids = _matching(gone, pricer_for(last, market.at(stamp)), where)
        found.append(ids)
    return found
