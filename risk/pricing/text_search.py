"""Searches the text columns of a book for words, once for each distinct text."""

import re
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from risk.core.arrays import Ints, Mask
from risk.core.bundled import either, profile
from risk.pricing.terms import NONE
from risk.tables import cells

_PREFIX = 8  # the leading characters of an identifier, which show its issuer


def bare(header: str) -> str:
    """A header as the profile writes it: in lower case, with only letters."""
    return re.sub("[^a-z]", "", header.lower())


def headers_of(frame: pd.DataFrame, role: str) -> list[str]:
    """The columns that have a role in `data/profiles/issuers.toml`, such as "names". "id" is the index."""
    return [name for name in ("id", *frame.columns.tolist()) if _has_role(name, role)]


@lru_cache(maxsize=4096)
def _has_role(header: str, role: str) -> bool:
    patterns, name = profile("issuers")["columns"], bare(header)
    wanted = header != "type" and re.fullmatch(either(patterns[role]), name)
    return bool(wanted and not re.search(patterns["never"], name))


def texts_of(frame: pd.DataFrame, name: str) -> pa.Array:
    """A column, or the index for "id", as text."""
    column = frame.index if name == "id" else frame[name]
    return pa.chunked_array(pa.array(column.astype("str"))).combine_chunks()


class TextSearch:
    """Searches the columns of one role, on some `rows` of a book.

    `patterns` must cover everything that will be searched for. Texts that match none of them are discarded at
    once, so that each later search runs over only a few distinct texts.
    """

    def __init__(
        self, frame: pd.DataFrame, role: str, rows: Mask, patterns: Iterable[str | list[str]]
    ) -> None:
        self._role, self._count = role, len(frame)
        self._columns: list[tuple[Ints, Ints, pa.Array]] = []
        for name in headers_of(frame, role) if rows.any() else ():
            # Skip ids that are mere row numbers. Checking for that is quicker than compiling a long pattern.
            texts = texts_of(frame, name)
            if role == "identifiers" or not pc.all(pc.ascii_is_decimal(texts)).as_py():
                self._add(texts, rows, either(*patterns))

    def _add(self, texts: pa.Array, rows: Mask, anything: str) -> None:
        if self._role == "identifiers":
            # An identifier may have a spreadsheet's quote mark before it, or a suffix such as " (2)" after
            # it.
            whole = rf"(?i)^'?(?:{anything})\b"
            places = np.flatnonzero(rows & matches(texts, whole))
            texts = pc.utf8_slice_codeunits(pc.utf8_ltrim(texts.take(places), "'"), 0, _PREFIX)
            coded = texts.dictionary_encode()
            self._columns.append((places, coded.indices.to_numpy(), coded.dictionary))
            return
        coded = texts.fill_null("").dictionary_encode()
        candidates, codes = matches(coded.dictionary, as_words(anything)), coded.indices.to_numpy()
        places = np.flatnonzero(rows & candidates[codes])
        self._columns.append(
            (places, (np.cumsum(candidates) - 1)[codes[places]], coded.dictionary.filter(candidates))
        )

    def says(self, pattern: str | list[str], unless: str = "") -> Mask:
        """The rows with a cell that matches `pattern`, and does not match `unless`."""
        found, pattern = np.zeros(self._count, dtype=bool), either(pattern)
        for places, codes, texts in self._columns:
            if pattern and len(texts):
                hit = matches(
                    texts, f"(?i)^(?:{pattern})" if self._role == "identifiers" else as_words(pattern)
                )
                if unless:
                    hit &= ~matches(texts, as_words(unless))
                if hit.any():
                    found[places[hit[codes]]] = True
        return found

    def which(self, patterns: list[str]) -> Ints:
        """For each row the place of the first pattern that it matches, or `NONE`."""
        found = np.full(self._count, NONE)
        waiting = self.says(list(filter(None, patterns)))
        for place, pattern in enumerate(patterns):
            if waiting.any():
                hit = waiting & self.says(pattern)
                found[hit], waiting = place, waiting & ~hit
        return found


def as_words(pattern: str) -> str:
    """A pattern that matches whole words, in any letter case."""
    return rf"(?i)\b(?:{pattern})(?:\b|$)"


def matches(texts: pa.Array, pattern: str) -> Mask:
    """The texts that contain a pattern. Letter case matters unless the pattern says otherwise."""
    return cells.matches(texts, pattern, any_case=False)
