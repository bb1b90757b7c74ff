"""Applies a user's credit rules to the rows of a book."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from risk.config.credit_rules import FIELDS, CreditRule
from risk.core.arrays import Ints, Mask
from risk.core.errors import InputError, listing, unknown
from risk.pricing.credit.ratings import read_rating
from risk.pricing.credit.sectors import read_sector
from risk.pricing.credit.vocabulary import CLASSES, SECTORS
from risk.pricing.terms import NONE
from risk.pricing.text_search import bare, headers_of, matches, texts_of

Coded = tuple[Ints, Sequence[str] | pd.Index]
"""Each row's place among some names, or `NONE`, and the names."""

_CLASS_WORDS = {"other sovereign": "sovereign", "muni": "municipal", "mbs": "mortgage", "em": "emerging"}


def read_class(text: str) -> int:
    """The place in `CLASSES` of the class that a rule names, or `NONE`."""
    word = _CLASS_WORDS.get(text.lower(), text.lower())
    return CLASSES.index(word) if word in CLASSES else NONE


def _columns_named(frame: pd.DataFrame, name: str) -> list[str]:
    """The columns that a rule's condition refers to. "cusip" may mean the id, as readers move it there."""
    same = [own for own in ("id", *frame.columns) if bare(own) == bare(name)]
    if name in same:
        return [name]
    return same or (headers_of(frame, "identifiers") if bare(name) in ("cusip", "isin", "sedol") else [])


def check_rules(rules: Sequence[CreditRule], frame: pd.DataFrame | None = None) -> None:
    """Refuse a rule that sets an unreadable value or, if `frame` is given, names a column that it lacks."""
    for number, rule in enumerate(rules, 1):
        sets = dict(rule.sets)
        if "class" in sets and read_class(sets["class"]) == NONE:
            raise InputError(
                f"Credit rule {number}: class is {sets['class']!r}. Use one of: {listing(CLASSES)}. "
                'For a grade, set rating to "IG" or "HY".'
            )
        if "rating" in sets and read_rating(sets["rating"])[1] == NONE:
            raise InputError(
                f"Credit rule {number}: rating is {sets['rating']!r}. Write it like BBB-, Ba1 or HY."
            )
        if "sector" in sets and read_sector(sets["sector"]) == NONE:
            raise InputError(
                f"Credit rule {number}: sector is {sets['sector']!r}. Use one of: {listing(SECTORS)}."
            )
        for name, _ in rule.where:
            if frame is not None and name.lower() not in FIELDS and not _columns_named(frame, name):
                known = dict.fromkeys(["id", *frame.columns, *FIELDS])
                raise InputError(f"Credit rule {number}: {unknown('column', name, known)}")


@dataclass(frozen=True)
class Overrides:
    """The outcome of matching rules to a book.

    `values` has, for each of `FIELDS`, the value that each row gets from the first rule that sets that field.
    `unmatched` has the numbers of the rules that match no row.
    """

    values: dict[str, Coded]
    unmatched: list[int]

    def sets(self, field: str) -> Mask:
        """The rows for which a rule sets a field. If no rule sets it, a single False that broadcasts."""
        return self.values[field][0] != NONE if field in self.values else np.zeros(1, dtype=bool)

    def apply(self, field: str, found: Ints, read: Callable[[str], int]) -> Ints:
        """Replace the codes that were `found` where a rule sets the field. `read` turns text into a code."""
        if field not in self.values:
            return found
        codes, values = self.values[field]
        return np.where(codes == NONE, found, np.array([*map(read, values)])[codes])


def _is_any_of(texts: pa.Array, wanted: Sequence[str]) -> Mask:
    """Which texts equal one of the values in any letter case, where * stands for any text."""
    pattern = "|".join(".*".join(map(re.escape, value.split("*"))) for value in wanted)
    return matches(texts, rf"(?is)^\s*(?:{pattern})\s*$")


def find_overrides(
    rules: Sequence[CreditRule], frame: pd.DataFrame, rows: Mask, found: dict[str, Coded]
) -> Overrides:
    """Match rules to some `rows`. A condition on one of `FIELDS` also matches the value that was `found`."""
    coded: dict[str, list[tuple[Ints, pa.Array]]] = {}

    def columns(name: str) -> list[tuple[Ints, pa.Array]]:
        if name not in coded:
            own = (
                texts_of(frame, each).fill_null("").dictionary_encode()
                for each in _columns_named(frame, name)
            )
            coded[name] = [(each.indices.to_numpy(), each.dictionary) for each in own]
            if name.lower() in found:
                codes, names = found[name.lower()]
                coded[name].append((codes, pa.array([*names, ""], pa.string())))
        return coded[name]

    values: dict[str, tuple[Ints, list[str]]] = {}
    unmatched = []
    for number, rule in enumerate(rules, 1):
        hit = rows.copy()
        for name, wanted in rule.where:
            hit &= np.any([_is_any_of(texts, wanted)[codes] for codes, texts in columns(name)], axis=0)
        if not hit.any():
            unmatched.append(number)
            continue
        for field, value in rule.sets:
            codes, texts = values.setdefault(field, (np.full(len(frame), NONE), []))
            codes[hit & (codes == NONE)] = len(texts)
            texts.append(value)
    return Overrides(dict(values), unmatched)
