"""A column of cells as its source holds them, and quick operations on Arrow arrays of text."""

import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cached_property, lru_cache
from hashlib import sha1
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from risk.core.arrays import Floats, Ints, Mask
from risk.core.bundled import profile

Texts: TypeAlias = Any
"""A pyarrow array of `TEXT`, null where a cell is empty."""

TEXT = pa.large_string()

_ORDINARY: dict[int, int | None] = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_ORDINARY |= dict.fromkeys(map(ord, "\xa0\u202f\u2009\u3000"), ord(" "))
_ORDINARY |= dict.fromkeys(map(ord, "\u200b\u200e\u200f\ufeff"))
MISSING = profile("tables")["missing"]
"""What publishers write, in lower case, where there is no value."""
_MOST_CACHED = 20_000  # cells in an array whose matches are cached


@dataclass(frozen=True)
class Cells:
    """A column. `written` has its text cells, and `stored` those that the source kept as numbers, or NaN."""

    written: Texts
    stored: Floats | None = None

    @classmethod
    def of_objects(cls, objects: Iterable[object]) -> "Cells":
        """From the mixed values of a worksheet or an object column."""
        items = list(objects)
        stored = np.array([item if _is_number(item) else np.nan for item in items], dtype=float)
        written = [None if _is_number(item) else cell_text(item) or None for item in items]
        return cls(pa.array(written, TEXT), stored)

    @classmethod
    def of_series(cls, series: pd.Series) -> "Cells":
        """From a DataFrame's column, of any dtype."""
        if series.dtype.kind in "fiu":
            return cls(pa.nulls(len(series), TEXT), series.to_numpy(dtype=float, na_value=np.nan))
        if series.dtype.kind == "M":
            days = pd.DatetimeIndex(series).tz_localize(None).to_numpy().astype("datetime64[D]")
            return cls(pc.cast(pa.array(days, from_pandas=True), TEXT))
        if isinstance(series.dtype, pd.StringDtype):
            return cls(trimmed(pa.chunked_array(pa.array(series, TEXT)).combine_chunks()))
        return cls.of_objects(series)

    @cached_property
    def text(self) -> Texts:
        """Every cell as text."""
        if self.stored is None:
            return self.written
        whole = (self.stored == np.rint(self.stored)) & (np.abs(self.stored) < 1e18)
        integers = pa.array(np.where(whole, self.stored, 0).astype(np.int64), mask=~whole)
        others = pa.array(self.stored, mask=whole | np.isnan(self.stored))
        return pc.coalesce(self.written, pc.cast(integers, TEXT), pc.cast(others, TEXT))

    @cached_property
    def filled(self) -> Mask:
        """Which cells hold anything."""
        count = len(self.written)
        written = to_mask(self.written.is_valid()) if self.written.null_count else np.ones(count, bool)
        return written if self.stored is None else written | ~np.isnan(self.stored)

    @cached_property
    def valued(self) -> Mask:
        """Which cells hold something other than a mark for a missing value."""
        written = has_value(self.written)
        return written if self.stored is None else written | ~np.isnan(self.stored)

    @property
    def has_any(self) -> bool:
        """Whether any cell has a value."""
        return bool(self.filled.any() and (self.take(slice(0, 50)).valued.any() or self.valued.any()))

    def take(self, rows: Ints | slice) -> "Cells":
        """The cells in these rows."""
        written = self.written[rows] if isinstance(rows, slice) else self.written.take(rows)
        return Cells(written, None if self.stored is None else self.stored[rows])


def joined(columns: Sequence[Cells]) -> Cells:
    """Several columns end to end, so that one Arrow call can work on them all."""
    written = pa.concat_arrays([column.written for column in columns])
    if all(column.stored is None for column in columns):
        return Cells(written)
    parts = [np.full(len(c.written), np.nan) if c.stored is None else c.stored for c in columns]
    return Cells(written, np.concatenate(parts))


def cell_text(item: object) -> str:
    """A label or cell of any type as trimmed text; empty if it is a missing value."""
    if isinstance(item, str):
        return item.strip() if item.isascii() else _plain(item)
    if item is None or item is pd.NaT or item is pd.NA:
        return ""
    if isinstance(item, date | np.datetime64):
        return str(item)[:10]
    if isinstance(item, float):
        return "" if np.isnan(item) else f"{item:.15g}"
    return str(item)


def _plain(text: str) -> str:
    """Text without full-width or no-break characters, and with its accents composed."""
    return unicodedata.normalize("NFC", text.translate(_ORDINARY)).strip().encode(errors="replace").decode()


def _is_number(item: object) -> bool:
    if type(item) is float:
        return True
    if isinstance(item, int):
        return not isinstance(item, bool) and abs(item) < 2**53
    return not isinstance(item, str | np.timedelta64) and isinstance(item, Real | Decimal)


def to_mask(booleans: Any) -> Mask:
    """A pyarrow boolean array as a NumPy mask, false where null."""
    return (booleans.fill_null(False) if booleans.null_count else booleans).to_numpy(zero_copy_only=False)


def matches(texts: Texts, pattern: str, *, any_case: bool = True) -> Mask:
    """Which cells match a regular expression anywhere in their text.

    Arrow compiles the pattern on each call, which is slow, and a book's cells are searched again whenever the
    book changes. So the latest answers for small arrays are cached under a hash of their bytes.
    """
    if not len(texts):
        return np.zeros(0, dtype=bool)
    answer: list[Mask] = []
    if isinstance(texts, pa.Array) and max(len(texts), texts.get_total_buffer_size() / 100) <= _MOST_CACHED:
        hashes = [sha1(each, usedforsecurity=False).digest() if each else None for each in texts.buffers()]
        answer = _cache_slot(pattern, any_case, texts.type, texts.offset, len(texts), *hashes)
    if not answer:
        answer.append(to_mask(pc.match_substring_regex(texts, pattern, ignore_case=any_case)))
    return answer[0].copy()


@lru_cache(4096)
def _cache_slot(*_: Hashable) -> list[Mask]:
    """The cache's slot for a key: an empty list at first, into which `matches` puts its answer."""
    return []


def all_bytes(texts: Texts) -> bytes:
    """The bytes of all cells, end to end. Searching them is a quick way to rule out some character."""
    _, offsets, data = texts.buffers()
    if not len(texts) or data is None:
        return b""
    start, end = np.frombuffer(offsets, np.int64)[[texts.offset, texts.offset + len(texts)]]
    return data[start:end].to_pybytes()


def trimmed(texts: Texts) -> Texts:
    """The cells in ordinary characters and without surrounding space. One that is left empty is null."""
    content = all_bytes(texts)
    if not content.isascii():
        odd = pc.invert(pc.string_is_ascii(texts)).fill_null(False)
        spellings, codes = distinct(texts.filter(odd))
        ordinary = pa.array(map(_plain, spellings.to_pylist()), TEXT)
        texts = pc.replace_with_mask(texts, odd, ordinary.take(codes))
    if any(space in content for space in b" \t\r\n"):
        texts = pc.ascii_trim_whitespace(texts)
    empty = pc.equal(pc.binary_length(texts), 0)
    return pc.if_else(empty, pa.scalar(None, TEXT), texts) if pc.any(empty).as_py() else texts


def has_value(texts: Texts) -> Mask:
    """Which cells are neither empty nor a mark for a missing value."""
    marks = pc.is_in(pc.ascii_lower(texts), pa.array(MISSING, TEXT))
    return to_mask(pc.and_not(texts.is_valid(), marks))


def distinct(texts: Texts) -> tuple[Texts, Ints]:
    """The different values, and each cell's place among them (-1 for an empty cell)."""
    coded = texts.dictionary_encode()
    return coded.dictionary, coded.indices.fill_null(-1).to_numpy()


def sample_rows(count: int, most: int) -> Ints:
    """Up to `most` row numbers, evenly spaced from the first row to the last."""
    return np.linspace(0, count - 1, min(count, most)).astype(int)
