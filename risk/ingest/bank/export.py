"""The columns of a bank's export by role, and their cells as words, figures, periods and dates."""

import re
from dataclasses import replace
from functools import cache, cached_property, lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from risk.core.arrays import Floats, Ints, Mask
from risk.core.bundled import either, profile
from risk.core.errors import InputError
from risk.dates.days import NO_DAY, to_days
from risk.ingest.book_columns import ColumnMapping, FileColumn, Roles, header_scale, without_units
from risk.ingest.book_dates import find_dates
from risk.pricing import months_in
from risk.tables import Table, words
from risk.tables.cells import TEXT, Cells, distinct, matches

RULES = profile("bank_exports")
DEPOSIT_SIDES = {"deposits_taken": -1, "deposits_placed": 1}
"""Roles that a user may give the balances, to say whether the bank owes its deposits or placed them."""
DATES = ("start", "maturity", "balloon_date", "next_reset", "amortises_to", "interest_only_until")
_MAPPED_ROLES = {"type": "product", **dict.fromkeys(DEPOSIT_SIDES, "notional"), "lifetime_rise": "rate_cap"}
_RATES = ("coupon", "margin", "rate_cap", "rate_floor", "periodic_cap")
_PERIOD_UNITS = re.compile(r"( in)? (days|mos?|mths?)$")


@lru_cache(maxsize=2048)
def roles_of(label: str) -> dict[str, int]:
    """The roles that a header may have, each with how usual a spelling it is."""
    spellings = words(label[:100]), _PERIOD_UNITS.sub("", without_units(label))
    found = {}
    for role, patterns in RULES["headers"].items():
        for rank, pattern in reversed(list(enumerate(patterns))):
            if any(re.fullmatch(pattern, text) for text in spellings):
                found[role] = rank
    return found


@cache
def whole_cell(name: str) -> str:
    """The pattern under this key of the profile's `cells`, made to match a whole cell."""
    return f"^({RULES['cells'][name]})$"


class Words:
    """A column's distinct cells in lower-case words. `codes` has each row's place among them, or -1."""

    def __init__(self, cells: Cells) -> None:
        self.written, self.codes = distinct(pc.if_else(cells.valued, cells.text, None))
        plain = pc.replace_substring_regex(pc.utf8_lower(self.written), r"[^\pL\d]+", " ")
        self.plain = pc.utf8_trim_whitespace(plain)

    def matching(self, pattern: str | list[str]) -> Mask:
        """The rows whose words match a pattern, or any of a list."""
        return np.append(matches(self.plain, either(pattern)), False)[self.codes]

    def which(self, patterns: list[str]) -> Ints:
        """For each row, the position of the first pattern that its words match, or -1."""
        found = np.select([matches(self.plain, each) for each in patterns], range(len(patterns)), -1)
        return np.append(found, -1)[self.codes]


class Export:
    """A bank's table, with the position of each role's column in `at`.

    The roles are the keys of `headers` in `bank_exports.toml`. `candidates` has every column that could have
    each, the likeliest first. `mapping` and `unit` are the user's `columns=` and `unit=`.
    """

    def __init__(self, table: Table, mapping: ColumnMapping, unit: str | None) -> None:
        self.table, self.mapping, self.unit = table, mapping, unit
        self.candidates: dict[str, list[int]] = {}
        ranked = []
        for at, label in enumerate(table.header):
            name = words(label)
            roles = (
                {_MAPPED_ROLES.get(mapping[name] or "", mapping[name]): -1}
                if name in mapping
                else roles_of(label)
            )
            if roles and table.columns[at].has_any:
                ranked += [
                    (rank, at, role) for role, rank in roles.items() if role and role in RULES["headers"]
                ]
        for _, at, role in sorted(ranked):
            self.candidates.setdefault(role, []).append(at)
        self.at = {role: places[0] for role, places in self.candidates.items()}
        self._words: dict[int, Words] = {}

    def __contains__(self, role: str) -> bool:
        return role in self.at

    def label(self, role: str) -> str:
        """The header of a role's column."""
        return self.table.header[self.at[role]]

    def mapped_as(self, role: str) -> str | None:
        """What the user called a role's column, if anything."""
        return self.mapping.get(words(self.label(role))) if role in self else None

    def note(self, text: str) -> None:
        """Add a note on how the file was read, which every result repeats."""
        self.table.notes.append(f"{self.table.name}: {text}")

    def refuse(self, rows: Mask, cause: str, *choices: dict[str, str], purpose: str = "To say which") -> None:
        """Refuse the first of some rows, if any. `choices` are values of `columns=` that settle it."""
        if rows.any():
            where = f"{self.table.where(int(rows.argmax()))}: {cause}"
            raise InputError(where, "columns", choices, purpose=purpose) if choices else InputError(where)

    def words(self, column: str | int) -> Words:
        """The words of a role's column, or of the column at a place."""
        at = self.at.get(column, -1) if isinstance(column, str) else column
        if at not in self._words:
            blank = Cells(pa.nulls(len(self.table), TEXT))
            self._words[at] = Words(blank if at < 0 else self.table.columns[at])
        return self._words[at]

    def says(self, role: str, name: str) -> Mask:
        """The rows whose cell matches the pattern under this key of the profile's `cells`."""
        return self.words(role).matching(RULES["cells"][name])

    def text(self, role: str) -> pd.Series:
        """A role's cells, and NaN where they have no value."""
        at = self.at.get(role)
        return self.table.blank() if at is None else self.table.text(at).where(self.table.has_value(at))

    @cached_property
    def decimal(self) -> str:
        """The file's decimal mark."""
        rates = [self.at[role] for role in _RATES if role in self]
        return self.table.decimal_mark([self.at["notional"], *rates], rates)

    def figures(self, role: str, style: str = "") -> tuple[Floats, Mask]:
        """A role's numbers, and which are marked as percent or bp. Those are given in percent."""
        if role not in self:
            return np.full(len(self.table), np.nan), np.zeros(len(self.table), dtype=bool)
        parsed = self.table.parse([self.at[role]], self.decimal, style)
        return parsed.values[:, 0].copy(), parsed.percent[:, 0]

    def amounts(self, role: str) -> Floats:
        """A role's amounts of money, without their sign, in the unit of the balances.

        A header with no scale takes the balances', unless most of its amounts would then exceed them.
        """
        amounts = np.abs(self.figures(role, "amount")[0])
        if role not in self:
            return amounts
        own, unit = header_scale(self.label(role)), header_scale(self.label("notional"))
        if own == 1 and unit != 1:
            exceeds = amounts > np.abs(self.figures("notional", "amount")[0])
            own = 1 if 2 * exceeds.sum() > (amounts > 0).sum() else unit
        return amounts * (own / unit)

    def header_has(self, role: str, pattern: str) -> bool:
        """Whether a role's header holds one of some words."""
        return role in self and bool(re.search(rf"(^| )({pattern})( |$)", words(self.label(role))))

    def percents(self, role: str) -> Floats:
        """A role's rates in percent."""
        values, marked = self.figures(role)
        factor = 0.01 if self.header_has(role, "bps?") else 100 if self.unit == "decimal" else 1
        return np.where(marked, values, np.round(values * factor, 10))

    def months(self, role: str, rows: Mask) -> Floats:
        """The periods of some rows in months, and NaN elsewhere. A bare number is in its header's unit."""
        column = self.words(role)
        texts = [text.replace(",", ".") for text in column.written.to_pylist()]
        named = np.array([*map(months_in, texts), None], dtype=float)[column.codes]
        bare = self.bare_periods(role)
        factor = (
            12.0 if self.header_has(role, "years?|yrs?") else 1 / 30.4 if self.header_has(role, "days") else 1
        )
        months = np.where(np.isnan(bare), named, np.rint(bare * factor))
        unread = rows & (column.codes >= 0) & ~(months >= 0) & ~self.says(role, "fixed")
        if unread.any():
            found = f"{self.label(role)} is {self.text(role)[unread.argmax()][:40]!r}"
            self.refuse(unread, f"{found}. Give a number of months, or a period such as 5Y.")
        return np.where(rows, months, np.nan)

    def bare_periods(self, role: str) -> Floats:
        """The periods that are written as numbers with no unit, and NaN for other cells."""
        column = self.words(role)
        texts = pd.Series(column.written, dtype="str").str.replace(",", ".")
        numbers = pd.to_numeric(texts, errors="coerce").to_numpy(float)
        return np.append(np.where(np.abs(numbers) < 1e9, numbers, np.nan), np.nan)[column.codes]

    def has_no_unit(self, role: str) -> bool:
        """Whether a column of periods has only bare numbers, under a header that gives no unit."""
        units = "years?|yrs?|days|months?|mos?|mths?|warm|wam"
        return not self.header_has(role, units) and not self.words(role).matching(r"\pL").any()

    @cached_property
    def dates(self) -> dict[str, pd.Series]:
        """The file's columns among `DATES`, as dates or tenors. Fillers such as 12/31/9999 become blank."""
        present = [role for role in DATES if role in self]
        columns = list(self.table.columns)
        for role in present:
            cells, at_once = columns[self.at[role]], self.says(role, "at_once")
            blank = self.says(role, "no_date") | at_once
            columns[self.at[role]] = Cells(pc.if_else(blank, None, cells.text))
        # The general reader knows book columns alone, so a balloon's date is passed to it as an expiry.
        names = {role: "expiry" if role == "balloon_date" else role for role in present}
        roles = Roles({names[role]: [FileColumn(self.at[role], self.label(role), 0, "")] for role in present})
        found, _ = find_dates(
            replace(self.table, columns=columns), roles, np.ones(len(self.table), dtype=bool)
        )
        return {role: found[names[role]] for role in present}

    def days(self, role: str) -> Ints:
        """A role's day numbers, and `NO_DAY` for a blank or a tenor."""
        if role not in self.dates:
            return np.full(len(self.table), NO_DAY)
        return to_days(pd.to_datetime(self.dates[role], format="%Y-%m-%d", errors="coerce"))
