"""Finds which rows of two books are the same position: by id, or by terms if the ids do not settle it."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from risk.core.arrays import Ints, Mask
from risk.core.bundled import profile
from risk.pricing.book import Book
from risk.pricing.product import book_columns
from risk.pricing.terms import NONE, When

_RULES = profile("book_history")
_SIZES = ("id", "notional", "quantity", "side")
_NAMES = ("issuer", "issuer name", "name", "description", "security", "security name")


def column_hash(name: str, column: pd.Series | np.ndarray) -> Ints:
    """A 64-bit hash of each cell, salted with the column's name. A row's key is the sum over its columns.

    A blank cell hashes to 0, so an empty column and a missing column give the same key.
    """
    codes, values = pd.factorize(column)
    hashes = pd.util.hash_array(np.asarray(values), categorize=False)
    return np.append(hashes * np.uint64(2 * zlib.crc32(name.encode()) + 1), np.uint64(0))[codes]


def _summed(hashes: Iterable[Ints], count: int) -> Ints:
    return sum(hashes, np.zeros(count, dtype=np.uint64))


class RowKeys:
    """What identifies each row of a book, as hashes that can be compared with another book's."""

    def __init__(self, book: Book, *, sure_ids: bool = False) -> None:
        self.book, self.frame, self.count, self._sure_ids = book, book.positions, len(book), sure_ids

    @cached_property
    def stated(self) -> Ints:
        """The id that the row gives, and 0 without one."""
        return column_hash("id", self.book.stated_ids)

    @cached_property
    def is_counter(self) -> bool:
        """Whether the ids only count the rows, as a spreadsheet's first column may."""
        ids = self.book.stated_ids
        numbers = pd.to_numeric(ids, errors="coerce") if ids.iloc[:1].isin(["0", "1"]).any() else None
        return not self._sure_ids and numbers is not None and bool((np.diff(numbers) == 1).all())

    @cached_property
    def dates(self) -> Ints:
        """The dates and tenors of the contract."""
        return _summed(self._terms("date"), self.count)

    @cached_property
    def contract(self) -> Ints:
        """Every term but the size and the marks."""
        return _summed([self.dates, *self._terms("number"), *self._terms("text")], self.count)

    @cached_property
    def instrument(self) -> Ints:
        """The contract and its name, since two issuers' bonds may have the same terms."""
        names = [name for name in self.book.tags if name.lower() in _NAMES]
        return self.contract + _summed((column_hash(name, self.frame[name]) for name in names), self.count)

    @cached_property
    def labels(self) -> Ints:
        """The tags that are words, such as a desk. Numeric tags are omitted, since a yield changes daily."""
        tags = {name: self.frame[name].dropna() for name in self.book.tags}
        worded = [name for name, cells in tags.items() if len(cells) and str(cells.iloc[0])[:1].isalpha()]
        return _summed((column_hash(name, self.frame[name]) for name in worded), self.count)

    @cached_property
    def size(self) -> Ints:
        """The signed size."""
        return column_hash("size", self.book.terms.size)

    def _terms(self, kind: str) -> Iterator[Ints]:
        terms = self.book.terms
        for name, column in book_columns(kind).items():
            if name not in self.frame or name in _SIZES or name in _RULES["marks"]:
                continue
            term = getattr(terms, name, None)
            if isinstance(term, When):
                yield column_hash(name, np.where(term.is_tenor | ~term.given, np.nan, term.day))
                yield column_hash(
                    f"{name} in", np.where(term.is_tenor, term.months + term.days / 1e6, np.nan)
                )
                continue
            cells = self.frame[name]
            if kind == "number":
                cells = pd.to_numeric(cells, errors="coerce").astype(float)
            if column.unit == "amount":
                cells = cells / np.where(terms.size == 0, np.nan, terms.size)
            if name == "coupon":
                cells = cells.mask(self.frame["type"].isin(_RULES["floating"]))
            if column.elsewhere == "screened":
                cells = cells.where(terms.declares(name))
            yield column_hash(name, cells.round(9) if kind == "number" else cells)


@dataclass(frozen=True)
class Matching:
    """The rows of an earlier and a later book, by their places.

    Attributes
    ----------
    earlier, later : array of int
        Pair by pair, the rows that are one position.
    resized : array of bool
        By pair: its notional or quantity differs, or a swap's side.
    amended : array of bool
        By pair: another of its terms differs. Marks and tags do not count as terms.
    new : array of int
        The rows that only the later book has.
    closed : array of int
        The rows that only the earlier book has.
    """

    earlier: Ints
    later: Ints
    resized: Mask
    amended: Mask
    new: Ints
    closed: Ints

    @property
    def held(self) -> Mask:
        """By pair: it has the same terms and size in both books."""
        return ~self.resized & ~self.amended


def match_positions(earlier: Book, later: Book) -> Matching:
    """Match two books' positions by id, and those with no id, or a repeated one, by their terms.

    Parameters
    ----------
    earlier, later : Book
        In any order of rows. A row number, or the suffix in "A (2)", does not count as an id.

    Returns
    -------
    Matching
        The positions that are held, resized, amended, new and closed.
    """
    return match_keys(RowKeys(earlier), RowKeys(later))


def match_keys(old: RowKeys, new: RowKeys) -> Matching:
    """Like `match_positions`, on keys that a caller can reuse for the next comparison."""
    partner, free = np.full(new.count, NONE), np.ones(old.count, dtype=bool)
    for (old_key, old_rows), (new_key, new_rows) in _keys(old, new):
        before, after = np.flatnonzero(free & old_rows), np.flatnonzero((partner == NONE) & new_rows)
        found = _in_turn(old_key[before]).get_indexer(_in_turn(new_key[after]))
        partner[after[found != NONE]] = before[found[found != NONE]]
        free[before[found[found != NONE]]] = False
        if not (free.any() and (partner == NONE).any()):
            break
    after = np.flatnonzero(partner != NONE)
    before = partner[after]
    resized = ~np.isclose(old.book.terms.size[before], new.book.terms.size[after], rtol=1e-13, atol=0)
    amended = old.contract[before] != new.contract[after]
    return Matching(before, after, resized, amended, np.flatnonzero(partner == NONE), np.flatnonzero(free))


def _keys(old: RowKeys, new: RowKeys) -> Iterator[list[tuple[Ints, Mask | bool]]]:
    """The passes of the matching, surest first. Each gives, for each book, a key and the rows it may pair."""
    sides, counted = (old, new), old.is_counter and new.is_counter
    ids = [np.zeros_like(side.stated) if counted else side.stated for side in sides]
    # Unique ids come first. Then id and terms, with tags and size to tell lots apart. Then a repeated id
    # alone, and then terms alone if one of the two rows has no id.
    yield [(own, (own != 0) & ~pd.Index(own).duplicated(keep=False)) for own in ids]
    for extras in (("labels", "size"), ("labels",), ("size",), ()):
        yield [
            (own + side.instrument + _summed((getattr(side, name) for name in extras), side.count), True)
            for own, side in zip(ids, sides, strict=True)
        ]
    yield [(own, own != 0) for own in ids]
    yield [(old.instrument, ids[0] == 0), (new.instrument, True)]
    yield [(old.instrument, True), (new.instrument, ids[1] == 0)]
    yield [(side.stated + side.dates, side.stated != 0) for side in sides]  # a counter may be an id after all


def _in_turn(keys: Ints) -> pd.Index:
    """Make repeated keys distinct, so that the nth row with a key pairs with the other book's nth."""
    index = pd.Index(keys)
    if index.is_unique:
        return index
    return pd.Index(keys + pd.Series(keys).groupby(keys).cumcount().to_numpy(np.uint64))
