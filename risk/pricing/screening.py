"""Finds the terms in a book's tags and names that would change its cash flows, so that none is ignored.

Each rule in `data/profiles/book_terms.toml` describes one term, such as a call, and the headers and words
that show it. A row that shows the term is accepted if its product prices the term, and may be changed to
another type that does. Otherwise it is unsupported.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from risk.core.arrays import Floats, Ints, Mask
from risk.core.bundled import either, profile
from risk.pricing import columns as c
from risk.pricing.call_signs import first_calls, has_signs
from risk.pricing.pool_names import PoolNames
from risk.pricing.product import book_types, registered_products, term_columns, without_labels
from risk.pricing.terms import NONE, codes_in_use
from risk.tables import words
from risk.tables.cells import TEXT, Cells, Texts, distinct, has_value, matches

NO_INDEX_RATIO = "linker without an index ratio"
_LONGEST_FLOATING_DURATION = 1.5  # years: a floater's rate is fixed for a year at most


@dataclass(frozen=True)
class Screened:
    """What a book's tags and names show.

    Attributes
    ----------
    types : Series
        Each row's type: one of `book_types()`, or else what an unsupported row is counted as.
    codes : array of int
        Each row's place in `registered_products()`, and `NONE` if it is unsupported.
    reasons : Series
        For a row that a term makes unsupported, the cell that shows it and the term.
    currencies : Series or None
        The currency of each row's overnight index, if any row names one.
    fixed_to_floating : array of bool
        The bonds whose words say that their fixed coupon later floats.
    implied : dict
        By column, the cells that other words imply, such as the `call_date` of a "10NC2". Each is by row.
    notes : list of str
        Notes on the terms that were accepted although they are not priced.
    culprits : list of str
        The columns that made rows unsupported.
    """

    types: pd.Series
    codes: Ints
    reasons: pd.Series
    currencies: pd.Series | None
    fixed_to_floating: Mask
    implied: dict[str, pd.Series]
    notes: list[str]
    culprits: list[str]


def screen(frame: pd.DataFrame, labels: Collection[str] = ()) -> Screened:
    """Find the product of each position, and any term of it that the product would ignore.

    Parameters
    ----------
    frame : DataFrame
        Positions with a `type` column.
    labels : collection of str
        Columns that are not looked at.

    Returns
    -------
    Screened
        Rows with such a term are unsupported.
    """
    return _Screen(frame, labels).run()


def _terms() -> dict[str, Any]:
    return profile("book_terms")


@cache
def _regex(pattern: str, whole: bool = False) -> str:
    """Expand a pattern of the profile. The result matches words within a cell, or else the `whole` cell."""
    pattern = re.sub(r"<(\w+)>", lambda found: f"(?:{_terms()['words'][found[1]]})", pattern)
    pattern = pattern.replace(" ?", r"[\W_]*").replace(" ", r"[\W_]+")
    return rf"^(?:{pattern})$" if whole else rf"(?m)(?:^|[\W_])(?:{pattern})(?:$|[\W_])"


def _is_header(pattern: str | list[str] | None, label: str) -> bool:
    """Whether a column's header matches a pattern of the profile."""
    return bool(pattern and _header_matches(either(pattern), label))


@lru_cache(maxsize=8192)
def _header_matches(pattern: str, label: str) -> bool:
    return bool(re.search(_regex(pattern), words(label)))


@dataclass
class _Column:
    """A column as text. Rules are tried once on each different value."""

    label: str
    cells: pd.Series

    @cached_property
    def text(self) -> Texts:
        return Cells.of_series(self.cells).text

    @cached_property
    def coded(self) -> tuple[Texts, Ints]:
        return distinct(self.text)

    @cached_property
    def names(self) -> tuple[Texts, Ints]:
        """The values that may name a term, with harmless phrases removed, and their places in `coded`."""
        values = self.coded[0]
        places = np.flatnonzero(matches(values, _any_name()))
        harmless = "(?i)" + _regex(either(_terms()["harmless"]))
        return pc.replace_substring_regex(values.take(places), harmless, " "), places

    def rows(self, values: Mask) -> Mask:
        """Expand a mask over the distinct values to a mask over the rows."""
        return np.append(values, False)[self.coded[1]]

    def rows_naming(self, pattern: str) -> Mask:
        """The rows whose name shows a term. Outside a column of names, it must fill the cell."""
        (names, places), found = self.names, np.zeros(len(self.coded[0]), dtype=bool)
        found[places] = matches(names, _regex(pattern, not _is_header(_terms()["name_columns"], self.label)))
        return self.rows(found)

    def rows_stating(self, rule: dict[str, Any]) -> Mask:
        """The rows whose cell has a value, other than a neutral one such as "no" or 0."""
        values = self.coded[0]
        found = has_value(values)
        if not rule.get("zero_counts"):
            neutral = either(_terms()["neutral"], rule.get("neutral", "n"))
            found = found & ~matches(values, _regex(neutral, whole=True))
        if "values" in rule:
            found = found & matches(values, _regex(either(rule["values"])))
        return self.rows(found)

    def numbers(self) -> Floats:
        values = pd.Series(self.coded[0], dtype="str").str.replace(",", ".").str.strip(" %")
        return np.append(pd.to_numeric(values, errors="coerce").to_numpy(float), np.nan)[self.coded[1]]


def _any_name() -> str:
    return _regex(either(*(rule["names"] for rule in _terms()["rule"] if "names" in rule)))


def _may_name_terms(columns: list[_Column]) -> list[_Column]:
    """The columns that might name a term. One search of each column's joined text rules out most of them."""
    lines = [column.text.drop_null() for column in columns]
    newline = pa.scalar("\n", TEXT)
    joined = [pc.binary_join(pa.LargeListArray.from_arrays([0, len(x)], x), newline) for x in lines]
    if not joined:
        return []
    found = matches(pa.concat_arrays(joined), _any_name())
    return [column for column, suspect in zip(columns, found, strict=True) if suspect]


class _Screen:
    """One run of the rules over a table.

    `codes` gives each row's place in `kinds`. That list starts with the known `types`, and gains a
    description for each kind of row that is unsupported.
    """

    def __init__(self, frame: pd.DataFrame, labels: Collection[str]) -> None:
        self.frame = frame = frame.reset_index(drop=frame.index.name != "id")
        codes, written = pd.factorize(frame["type"], use_na_sentinel=False)
        self.products, self.types = registered_products(), book_types()
        self.kinds = [*self.types, *(None if pd.isna(name) else str(name) for name in written)]
        plain = [str(name).strip().lower() for name in written]
        places = [
            self.types.index(n) if n in self.types else len(self.types) + i for i, n in enumerate(plain)
        ]
        self.codes = np.array(places, dtype=int)[codes]
        self.reasons: list[pd.Series] = []
        self.notes: list[str] = []
        self.culprits: list[str] = []
        self.cells = c.BookCells(without_labels(frame, labels))
        self.implied: dict[str, pd.Series] = {}
        self.fixed_to_floating = np.zeros(len(frame), dtype=bool)
        looked_at = {*frame} - {*term_columns(), *labels} | {"id", "ticker", "index_ratio"} - {*labels}
        self.columns = [_Column(label, frame[label]) for label in frame if label in looked_at]
        texts = [column for column in self.columns if column.cells.dtype.kind == "O"]
        self.named = _may_name_terms([x for x in texts if not _is_header(_terms()["group_columns"], x.label)])

    def run(self) -> Screened:
        for rule in _terms()["rule"]:
            for column, shown, by_name in self._evidence(rule):
                rows = shown & self._rows_subject_to(rule, by_name)
                if rows.any():
                    self._apply(rule, column, rows & ~self._priced(rule, column, by_name))
        self._check_spellings()
        currencies = self._check_overnight()
        codes = self._products()
        for place, name in enumerate(self.types):
            if (unclaimed := (self.codes == place) & (codes == NONE)).any():
                needed = next(product.implied_by for product in self.products if product.name == name)
                self.codes[unclaimed] = len(self.kinds)
                self.kinds.append(f"{name} without its {needed or 'terms'}")
        types = pd.Series(pd.array(pa.array(self.kinds, TEXT).take(self.codes), dtype="str"))
        reasons = pd.concat(self.reasons) if self.reasons else pd.Series(dtype="str")
        found = currencies, self.fixed_to_floating, self.implied
        return Screened(types, codes, reasons.sort_index(), *found, self.notes, self.culprits)

    def _is_type(self, types: Collection[str]) -> Mask:
        return np.isin(np.arange(len(self.kinds)), [self.types.index(name) for name in types])[self.codes]

    def _products(self) -> Ints:
        """Each row's product, given its current type. A variant comes after its parent, and so wins."""
        found = np.full(len(self.codes), NONE, dtype=np.int64)
        present = np.bincount(self.codes, minlength=len(self.types))
        for code, product in enumerate(self.products):
            if present[place := self.types.index(product.name)]:
                found[(self.codes == place) & product.claims(self.cells)] = code
        return found

    def _rows_subject_to(self, rule: dict[str, Any], by_name: bool) -> Mask:
        """The rows to which a rule applies. See `Product.screened_as` for types that no rule names."""
        named = {name for each in _terms()["rule"] for name in each["on"]}
        others = [each for each in self.products if each.name not in named and not each.is_proxy]
        if by_name and not rule.get("any_type"):
            others = [each for each in others if each.screened_as in rule["on"]]
        return self._is_type([*rule["on"], *(each.name for each in others)])

    def _priced(self, rule: dict[str, Any], column: _Column, by_name: bool) -> Mask:
        """The rows whose product prices a rule's term, as this column shows it.

        A column that the product does not read never counts as priced, since it may say something more.
        """
        header = words(column.label).replace(" ", "")
        bare = re.sub(r"( (%|pct|bps?|days))+$", "", words(column.label)).replace(" ", "")
        term, codes = rule.get("key", rule["term"]), self._products()
        priced = np.zeros(len(codes), dtype=bool)
        for code in codes_in_use(codes):
            product = self.products[code]
            read = [each for each in product.columns if each.name in self.frame]
            own = {
                re.sub("[ _]", "", name): each.name for each in read for name in (each.name, *each.synonyms)
            }
            name = own.get(header, own.get(bare, "" if by_name else None))
            if term in product.prices and name is not None:
                priced |= (codes == code) & np.logical_not(product.lacks(term, name, self.cells))
        return priced

    def _columns_under(self, headers: str | list[str] | None) -> list[_Column]:
        others = _terms()["other_columns"]
        return [x for x in self.columns if _is_header(headers, x.label) and not _is_header(others, x.label)]

    def _evidence(self, rule: dict[str, Any]) -> list[tuple[_Column, Mask, bool]]:
        """Each column that shows a rule's term, the rows on which it does, and whether by a name."""
        found = [
            (column, column.rows_stating(rule), False) for column in self._columns_under(rule.get("columns"))
        ]
        if (
            "cells" in rule
            and (name := rule["cells"][0]) in self.frame
            and self.frame[name].dtype.kind == "O"
        ):
            column = _Column(name, self.frame[name])
            found.append((column, column.rows_stating({"values": rule["cells"][1]}), False))
        if "names" in rule and self.named and self._rows_subject_to(rule, by_name=True).any():
            found += [(column, column.rows_naming(either(rule["names"])), True) for column in self.named]
        return [each for each in found if each[1].any()]

    def _apply(self, rule: dict[str, Any], column: _Column, rows: Mask) -> None:
        """Act on the rows that show a term: fill other cells, change their type, or make them unsupported."""
        if "when" in rule:
            rows &= self._rows_with(rule["when"])
        if "unless" in rule:
            rows &= ~self._rows_with(rule["unless"])
        if "late_days" in rule and rows.any():
            rows &= ~self._is_near_maturity(column, rows, rule["late_days"])
        if "sets" in rule:
            self._imply(rule, column, rows)
            if "becomes" not in rule:
                return
        becomes = rule.get("becomes")
        refused = rows & ~self._is_type(rule["on"]) if becomes else rows
        term = ". ".join(filter(None, [rule["term"], _terms()["advice"].get(rule.get("key", rule["term"]))]))
        self._refuse(refused, column, term, rule.get("counted_as", _terms()["counted_as"]))
        if not becomes:
            return
        rows &= ~refused
        self.codes[rows] = self.types.index(becomes)
        if becomes == "bond":
            self.fixed_to_floating |= rows
        if becomes == "linker":
            term = "indexation, and there is no index_ratio, base_cpi or dated date"
            self._refuse(rows & ~self._rows_with("index_ratio|base_cpi|start"), column, term, NO_INDEX_RATIO)

    def _imply(self, rule: dict[str, Any], column: _Column, rows: Mask) -> None:
        """Fill the cells that a rule `sets`, such as the `call_date` of a bond that is named "10NC2"."""
        for name, value in rule["sets"].items():
            places = np.flatnonzero(rows if rule.get("overrides") else rows & ~self._rows_with(name))
            if value == "<non-call period>":
                texts = first_calls(pd.Series(column.text.take(places).to_pylist(), places), self.cells)
            elif value.startswith("="):
                texts = pd.Series(self.frame.get(value[1:]), self.frame.index).iloc[places]
                texts = texts.astype("str").set_axis(places).dropna()
            else:
                texts = pd.Series(value, places, dtype="str")
            if len(texts):
                self.implied[name] = texts.combine_first(self.implied.get(name, texts))
                self.frame = c.with_texts(self.frame, name, texts)
                self.cells = c.BookCells(c.with_texts(self.cells.frame, name, texts), self.cells.problems)
                self.notes += [note for note in filter(None, [rule.get("note")]) if note not in self.notes]

    def _refuse(self, rows: Mask, column: _Column, term: str, counted_as: str) -> None:
        if not rows.any():
            return
        for code in np.unique(self.codes[rows]):
            self.codes[rows & (self.codes == code)] = len(self.kinds)
            self.kinds.append(counted_as.format(type=self.types[code]))
        cells = pd.Series(pd.array(column.text.filter(rows), dtype="str"), np.flatnonzero(rows)).str[:60]
        self.culprits.append(column.label)
        self.reasons.append(f"{column.label} is '" + cells + f"', which shows {term}")

    def _rows_with(self, name: str) -> Mask:
        """The rows that meet a condition in a rule's `when` or `unless`. Most conditions name a column."""
        if "|" in name:
            return np.any([self._rows_with(each) for each in name.split("|")], axis=0)
        if name == "two_indices":
            return np.asarray(next(x for x in self.products if x.name == "basis_swap").claims(self.cells))
        if name == "signs_of_a_call":
            return has_signs(self.cells)
        if name == "agency_named":
            return PoolNames(self.cells).is_agency
        if name == "workout":
            return has_signs(self.cells, "workout")
        if name == "not_callable":
            return self.cells.filled("callable") & ~self._rows_with("callable")
        if name == "fixed_to_floating":
            return self.fixed_to_floating
        if name == "long_duration":
            return self._durations > _LONGEST_FLOATING_DURATION
        if name == "overnight":
            return np.any([np.zeros(len(self.codes), bool), *(rows for *_, rows in self._overnight)], axis=0)
        label = "amortisation" if name == "amortises" else name
        if label not in self.frame:
            return np.zeros(len(self.codes), dtype=bool)
        return _Column(label, self.frame[label]).rows_stating({})

    def _is_near_maturity(self, column: _Column, rows: Mask, days: int) -> Mask:
        """The rows whose cell is a date shortly before maturity, such as the usual par call."""
        cells = column.cells, self.frame.get("maturity", pd.Series(index=self.frame.index))
        first, last = (
            pd.to_datetime(x[rows].astype("str").str[:10], format="%Y-%m-%d", errors="coerce") for x in cells
        )
        left, late = (last - first).dt.days.to_numpy(), np.zeros(len(rows), dtype=bool)
        late[rows] = left <= days
        if ((left > 0) & (left <= days)).any():
            self.notes.append(f"Where {column.label} is within six months of maturity, it is not priced.")
        return late

    @cached_property
    def _durations(self) -> Floats:
        """The shortest of the durations that each row states."""
        stated = [x.numbers() for x in self.columns if _is_header(_terms()["duration_columns"], x.label)]
        return np.fmin.reduce([np.full(len(self.codes), np.nan), *stated])

    @cached_property
    def _overnight(self) -> list[tuple[_Column, str, Mask]]:
        """For each column of indices and each currency, the rows that name its overnight rate."""
        return [
            (column, currency, column.rows_stating({"values": pattern}))
            for column in self._columns_under("<index_columns>")
            for currency, pattern in _terms()["overnight"].items()
        ]

    def _check_spellings(self) -> None:
        """Refuse rows that state a term under a misspelt header, which would otherwise be kept as a tag."""
        for column in self.columns:
            name = words(column.label).replace(" ", "_").replace("amortiz", "amortis")
            if name in _terms()["exact_columns"] and name not in self.frame:
                rows = column.rows_stating({}) & self._is_type(
                    {x.name for x in self.products if not x.is_proxy}
                )
                self._refuse(rows, column, f"a term for the column {name}", "{type} with a misnamed term")

    def _check_overnight(self) -> pd.Series | None:
        """An overnight index gives a floating position its currency, and must agree with a stated one."""
        if not any(rows.any() for *_, rows in self._overnight):
            return None
        stated = pd.Series(self.frame.get("currency"), self.frame.index, dtype="str")
        stated = stated.mask(stated == "")
        for column, currency, named in self._overnight:
            rows = named & self._is_type(
                {each.name for each in self.products if each.curve_kind == "swap" and not each.has_quantity}
            )
            stated = stated.mask(rows & stated.isna(), currency)
            foreign = rows & (stated.str.strip().str.upper() != currency).to_numpy()
            self._refuse(foreign, column, "the index of another currency", "{type} on another index")
        return stated if stated.notna().any() else None
