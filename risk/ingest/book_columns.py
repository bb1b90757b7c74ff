"""Finds the role of each column in a holdings file.

A role is a column of the book, such as `coupon`, or one that only helps to read it, such as `market_value`.
It comes from the header's synonyms or from the user's `columns=`. A column with no role becomes a tag.
"""

import difflib
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from risk.core.bundled import either, profile
from risk.core.errors import InputError, listing, unknown
from risk.dates.daycounts import find_day_count
from risk.pricing import book_columns, registered_products
from risk.tables import Table, words
from risk.tables.cells import TEXT, Cells, has_value, sample_rows
from risk.tables.days import looks_like_date

ColumnMapping = dict[str, str | None]
"""The user's `columns=`: from a header's words to its role, or to None for a tag."""

SIZE_ROLES = ("notional", "size", "quantity", "payment", "market_value")
"""The roles that can say how large a position is."""

_HEADERS, WORDS = profile("book_columns"), profile("book_words")
CURRENCIES = _HEADERS["currencies"]
SIDES = {word: side for side, spellings in WORDS["sides"].items() for word in spellings}
_QUALIFIER = re.compile(rf"(?: (?:{either(_HEADERS['units'], CURRENCIES, *_HEADERS['scales'].values())}))+$")


def _cache_key() -> tuple[object, ...]:
    """The registered products. Headers are cached under them, since a new product brings new headers."""
    return registered_products()


@lru_cache(maxsize=1)
def _spellings(products: tuple[object, ...]) -> dict[str, tuple[str, int]]:
    """The role and rank of each known header, without its spaces."""
    known = _HEADERS["synonyms"]
    # The book's columns come last, so that they win a header that a helping role also lists.
    synonyms = {role: listed for role, listed in known.items() if role not in book_columns()}
    own = {name: column for name, column in book_columns().items() if not column.stays_tag}
    synonyms |= {name: [*known.get(name, ()), *column.synonyms] for name, column in own.items()}
    return {
        re.sub("[ _]", "", spelling): (role, rank)
        for role, listed in synonyms.items()
        for rank, spelling in enumerate([role, *listed])
    }


def header_says(kind: str, label: str) -> bool:
    """Whether a header has the words that `book_columns.toml` lists under this key."""
    return bool(re.search(rf"\b({either(_HEADERS[kind])})(?!\w)", words(label)))


@dataclass(frozen=True)
class FileColumn:
    """A file's column that has a role.

    `at` is its position and `label` its header. `rank` is 0 if the header is the role's own name or the user
    mapped it, and higher for a less usual synonym. `units` is the end of the header, such as "% usd".
    """

    at: int
    label: str
    rank: int
    units: str

    @property
    def scale(self) -> float:
        """What the header says that amounts are multiples of."""
        return _scale_in(self.units)

    @property
    def in_percent(self) -> bool:
        """Whether the header says that its figures are in percent."""
        return bool(re.search("%|pct|percent", self.units))


class Roles(dict[str, list[FileColumn]]):
    """The file's columns for each role, with the likeliest first."""

    def best(self, *roles: str) -> list[FileColumn]:
        """The best column of each of these roles that the table has."""
        return [self[role][0] for role in roles if role in self]

    def every(self, *roles: str) -> list[FileColumn]:
        """All the columns of these roles."""
        return [column for role in roles for column in self.get(role, [])]


def without_units(label: str) -> str:
    """A header's words, without a currency, a scale or the like at their end."""
    return _QUALIFIER.sub("", words(label[:100]))


def header_scale(label: str) -> float:
    """What a header says that its amounts are multiples of: 1,000 for "Cash (000s)", and 1 for "Cash"."""
    return _scale_in(words(label[:100]).removeprefix(without_units(label)))


def _scale_in(units: str) -> float:
    scales = _HEADERS["scales"].items()
    return next((float(size) for size, names in scales if re.search(rf"\b({names})\b", units)), 1.0)


def header_roles(table: Table, mapping: ColumnMapping) -> list[str]:
    """The role of each column by its header alone, or "" if it has none."""
    return [mapping.get(words(label), (role_of(label) or ("",))[0]) or "" for label in table.header]


def with_columns(table: Table, added: Mapping[str, Any], without: Collection[int] = ()) -> Table:
    """The table with further columns at its end, and without the columns at some positions."""
    kept = [at for at in range(len(table.columns)) if at not in without]
    cells = [*(table.columns[at] for at in kept), *(Cells.of_series(pd.Series(x)) for x in added.values())]
    header = [*(table.header[at] for at in kept), *added]
    return replace(table, columns=cells, above=[*table.above[:-1], header], widths=None)


def role_of(label: str) -> tuple[str, int, str] | None:
    """A header's role, rank and units, as in `FileColumn`, or None if it has no role."""
    return _role_of(label, _cache_key())


@lru_cache(maxsize=2048)
def _role_of(label: str, products: tuple[object, ...]) -> tuple[str, int, str] | None:
    spellings = _spellings(products)
    text = words(label[:100].replace("£", " gbp ").replace("€", " eur "))
    text = f"{text[2:]} %" if text.startswith("% ") and "coupon" in text else text
    for stem in (text, _QUALIFIER.sub("", text)):
        if found := spellings.get(stem.replace(" ", "")):
            return *found, text[len(stem) :].strip()
    parts = [spellings.get(words(part).replace(" ", ""), ("",))[0] for part in label[:100].split("/")]
    return ("size", 1, "") if set(parts) <= {"notional", "size", "quantity"} else None


def checked_mapping(columns: Mapping[str, str | None] | None) -> ColumnMapping:
    """The user's `columns=` as a `ColumnMapping`. Each pair may be given either way round."""
    if not isinstance(columns, Mapping | None):
        raise InputError(f"columns is {columns!r}. Give a mapping such as {{'Nominal held': 'notional'}}.")
    mapping: ColumnMapping = {}
    roles = [*book_columns(), *_HEADERS["synonyms"], *profile("book_history")["headers"]]
    for label, role in (columns or {}).items():
        if role in (None, "tag") or role in roles:
            mapping[words(label)] = None if role == "tag" else role
        elif label in roles:
            mapping[words(role)] = label
        else:
            raise unknown("book column", role, [*book_columns(), "tag"])
    return {label: "market_value" if role == "value" else role for label, role in mapping.items()}


def find_roles(table: Table, mapping: ColumnMapping, *, sized: bool = True) -> Roles:
    """The roles of the columns that are not empty. If `sized`, a table with no amounts is refused."""
    names = [words(label) for label in table.header]
    if absent := [label for label in mapping if label not in names]:
        raise InputError(f"{table.place}: {unknown('column', absent[0], filter(None, table.header))}")
    roles = Roles()
    for at, (label, name) in enumerate(zip(table.header, names, strict=True)):
        found = role_of(label)
        if name in mapping:
            units = _QUALIFIER.search(name)
            found = (role, -1, units[0].strip() if units else "") if (role := mapping[name]) else None
        elif found and found[1] and found[0] == "size":
            found = _role_by_values(table, at, found[0]), *found[1:]
        if found and (table.columns[at].filled.any() if found[0] == "ticker" else table.columns[at].has_any):
            roles.setdefault(found[0], []).append(FileColumn(at, label, *found[1:]))
    for role, found_columns in roles.items():
        mapped = [replace(column, rank=0) for column in found_columns if column.rank < 0]
        found_columns[:] = sorted(mapped or found_columns, key=_preference)
        first, *others = found_columns
        twins = [
            c for c in others if _preference(c) == _preference(first) and role in (*book_columns(), "size")
        ]
        if any(not table.text(twin.at).equals(table.text(first.at)) for twin in twins):
            raise InputError(
                f"{table.place}: {first.label!r} and {twins[0].label!r} both give the {role}, and differ. "
                "Remove one.",
                "columns",
                [{twins[0].label: "tag"}],
                purpose="To keep it as a tag",
            )
    if {"type", "ticker", "quantity", "price"} <= set(roles) and "notional" not in roles:
        accounts = _some_values(table, roles["type"][0].at)
        if accounts <= set(WORDS["broker_accounts"]) and "type" not in mapping.values():
            del roles["type"]
    _assign_payments(table, roles)
    _refuse_misnamed(table, roles, mapping)
    if sized and not roles.best(*SIZE_ROLES):
        names = [label[:40] for label in table.header if label]
        taken = {column.at for column in roles.every(*roles)}
        spare = [(at, label) for at, label in enumerate(table.header) if label and at not in taken]
        amounts = [label for at, label in spare if _are_amounts(_some_values(table, at))]
        raise InputError(
            f"{table.place} has no notional or quantity among its columns ({listing(names)}), "
            "so it is not a book of positions. Add a column of face amounts or balances.",
            "columns" if amounts else None,
            [{name: role} for name in amounts[:3] for role in ("notional", "payment")],
            purpose="If one of them is the face amount, or a payment that is due on its date",
        )
    return roles


def _assign_payments(table: Table, roles: Roles) -> None:
    """Decide whether a table of amounts and dates is a schedule of payments, and set its roles to match."""
    if payments := roles.pop("payment", None):
        if {"notional", "size", "quantity", "coupon"} & set(roles) and payments[0].rank:
            return  # a loan's instalment
        roles["payment"] = payments
        due = [at for at, label in enumerate(table.header) if header_says("payment_date", label)]
        if due and "maturity" not in roles:
            roles["maturity"] = [FileColumn(due[0], table.header[due[0]], 0, "")]
            if "as_of" in roles and roles["as_of"][0].at == due[0]:
                del roles["as_of"]
    elif not {"type", "coupon", "price", "side", "ticker", "margin", "notional", "quantity"} & set(roles):
        dated = "maturity" in roles or any(header_says("payment_date", label) for label in table.header)
        for column in roles.best("size", "market_value")[:1]:
            timed = any(re.search(r"\bdur(ation)?\b", words(label)) for label in table.header)
            if dated and not timed and column.rank and header_says("bare_amount", column.label):
                raise InputError(
                    f"{table.place}: {column.label} could be payments, each due on its date, or the face "
                    f"amounts of bonds at par.",
                    "columns",
                    [{column.label: "payment"}, {column.label: "notional"}],
                    purpose="To say which",
                )


def _role_by_values(table: Table, at: int, role: str) -> str:
    """The role of a column such as "Holdings" or "Position", which may hold sizes, names or sides."""
    sample = _some_values(table, at)
    if 2 * sum(bool(re.match("[a-z]{4}|[a-z]+$|[a-z. ]{5}", cell)) for cell in sample) <= len(sample):
        return role
    return "side" if sample <= set(SIDES) else "description"


def _preference(column: FileColumn) -> tuple[bool, bool, bool, int]:
    """A sort key that puts a position's own currency before a reporting one, and a date before a term."""
    own, converted = header_says("own_currency", column.label), re.search(CURRENCIES, column.units)
    return not own, bool(converted), bool(re.search("y(ea)?r|month", column.units)), column.rank


def _refuse_misnamed(table: Table, roles: Roles, mapping: ColumnMapping) -> None:
    """Refuse a column with no role that seems to hold a term. As a tag, it would be ignored in pricing."""
    used = {column.at for column in roles.every(*roles)}
    for at, label in enumerate(table.header):
        name = words(label)
        if at in used or name in mapping or name == "type" or not table.columns[at].has_any:
            continue
        role, misspelt = _resembles(name, _some_values(table, at))
        adds = misspelt and role in roles and (table.has_value(at) > table.has_value(roles[role][0].at)).any()
        if role and (adds or role not in roles):
            raise InputError(
                f"{table.place}: the column {label!r} looks like {role}, which changes the figures. "
                "Rename it.",
                "columns",
                [{label: role}, {label: "tag"}],
                purpose="Or, to say what it is",
            )


def _some_values(table: Table, at: int) -> set[str]:
    """Up to a hundred of a column's values, in lower case."""
    cells = table.cells(at)
    rows = np.flatnonzero(cells.filled)
    texts = cells.take(rows[sample_rows(len(rows), 3000)]).text.unique()[:100]
    return {text.lower() for text in texts.filter(has_value(texts)).to_pylist()}


def _are_figures(sample: set[str]) -> bool:
    return 2 * sum(bool(re.match(r"[-+($€£. ]*\d", cell)) for cell in sample) >= len(sample)


def _are_amounts(sample: set[str]) -> bool:
    """Whether most values are figures, and they are not all dates."""
    return bool(sample) and _are_figures(sample) and not looks_like_date(pa.array(sample, TEXT)).all()


def _resembles(name: str, sample: set[str]) -> tuple[str, bool]:
    """The book column that a header or its values suggest, and whether the header is a misspelling of it."""
    dates = any(re.search(r"^\d|\d\d", cell) for cell in sample)
    fits = {"text": True, "number": _are_figures(sample), "date": dates}
    spellings = _spellings(_cache_key())
    # A product refuses a row that lacks one of its required columns, so their lookalikes may stay tags.
    needed = {
        name for each in registered_products() for name in (each.implied_by, *(c.name for c in each.required))
    }
    passed_over = {"id", *(needed - set(_HEADERS["synonyms"]))}
    fitting = [
        role
        for role, column in book_columns().items()
        if role not in passed_over
        and column.elsewhere != "screened"
        and (fits[column.kind] or role == "frequency")
    ]
    stem = _QUALIFIER.sub("", name).replace(" ", "")
    known = [s for s, (role, rank) in spellings.items() if role in fitting and (not rank or len(s) > 7)]
    close = difflib.get_close_matches(stem, known, 1, 0.8) or [s for s in known if sorted(s) == sorted(stem)]
    if not header_says("harmless", name):
        if close and abs(len(close[0]) - len(stem)) <= 1 and not header_says("spelt_right", name):
            return spellings[close[0]][0], True
        for role, telltale in _HEADERS["telltales"].items():
            if role in fitting and re.search(rf"\b({telltale})\b", name):
                return role, False
        if all(re.fullmatch(CURRENCIES, cell) for cell in sample):
            return "currency", False
    reversing = any(len(cell) > 1 and SIDES.get(cell) in ("short", "pay") for cell in sample)
    if reversing and sample <= set(SIDES) and not header_says("harmless", name.replace("trade", "")):
        return "side", False
    if all("/" in cell and find_day_count(cell) is not None for cell in sample):
        return "day_count", False
    return "", False
