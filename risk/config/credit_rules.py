"""A user's rules, which override the credit class, rating, sector or issuer that a book's columns give."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from risk.core.errors import InputError, check_choice, listing
from risk.core.limits import SizeLimit
from risk.core.toml import CHARACTERS, parse_toml

FIELDS = ("class", "rating", "sector", "issuer")
"""What a rule can set."""
KEY = "credit_rules"
EXAMPLE = '[[credit_rules]]\nwhere = { issuer = "Petroleos Mexicanos*" }\nclass = "emerging"\nrating = "BB"'

RULES = SizeLimit(10_000, "rules", "Merge rules that set the same values: a condition may list alternatives.")
CONDITION_LENGTH = SizeLimit(50_000, "characters", "Split its values among several rules.")
"""A condition's values become one regular expression, and Arrow cannot compile a much longer one."""

_ONE_LINE = 'such as { where = { issuer = "Pemex*" }, class = "emerging" }'


@dataclass(frozen=True)
class CreditRule:
    """Sets the credit class, rating, sector or issuer of the positions that meet its conditions.

    Attributes
    ----------
    where : tuple of (str, tuple of str)
        Columns, each with the values of which a position must have one. A `*` stands for any text.
    sets : tuple of (str, str)
        Some of `FIELDS`, with their values.
    """

    where: tuple[tuple[str, tuple[str, ...]], ...]
    sets: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, given: Any, name: str) -> "CreditRule":
        """Read a rule from a table that holds `where` and the fields to set. Errors call the rule `name`."""
        if isinstance(given, CreditRule):
            return given
        if not isinstance(given, Mapping) or not isinstance(given.get("where"), Mapping):
            raise InputError(f"{name} is {given!r}. Give a table with its conditions in where, {_ONE_LINE}.")
        sets = {
            check_choice(f"key of {name}", key, ("where", *FIELDS)): _text(value, f"{name}: {key}")
            for key, value in given.items()
            if key != "where"
        }
        if not sets:
            raise InputError(f"{name} sets nothing. Give it one of: {listing(FIELDS)}.")
        where = []
        for column, values in given["where"].items():
            listed = values if isinstance(values, list | tuple) and values else [values]
            texts = tuple(_text(each, f"{name}: {column}") for each in listed)
            CONDITION_LENGTH.check(len("|".join(texts)), f"{name}: {column}")
            where.append((str(column), texts))
        return cls(tuple(where), tuple(sets.items()))

    def to_dict(self) -> dict[str, Any]:
        """Plain values for TOML or JSON, which `of` reads back."""
        where = {column: list(values) if len(values) > 1 else values[0] for column, values in self.where}
        return {"where": where, **dict(self.sets)}


def _text(value: object, name: str) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int) or not str(value).strip():
        raise InputError(f"{name} is {value!r}. Give text, in quotes.")
    return str(value).strip()


def read_credit_rules(given: Any) -> tuple[CreditRule, ...]:
    """The rules in a list of tables, or in one table. None means no rules."""
    if given is None:
        return ()
    listed = [given] if isinstance(given, Mapping | CreditRule) else given
    if not isinstance(listed, list | tuple):
        raise InputError(f"{KEY} is {given!r}. Give a list of tables, each {_ONE_LINE}.")
    RULES.check(len(listed), KEY)
    return tuple(CreditRule.of(each, f"credit rule {number}") for number, each in enumerate(listed, 1))


def parse_credit_rules(text: str, source: str) -> tuple[CreditRule, ...]:
    """The rules in TOML text, which is either a file of rules alone or a report config."""
    tables = parse_toml(text, source, f"Write each rule like this:\n{EXAMPLE}")
    is_report_config = isinstance(tables.get("data"), dict)
    holder = tables["data"] if is_report_config else tables
    if tables and KEY not in holder:
        raise InputError(f"{source} has no {KEY}. Write each rule like this:\n{EXAMPLE}")
    # Rules under a misspelt or misplaced heading would otherwise be dropped without a word.
    if is_report_config and KEY in tables:
        raise InputError(f"{source} has rules both inside and outside [data]. Head each [[data.{KEY}]].")
    if not is_report_config and (others := [key for key in tables if key != KEY]):
        raise InputError(
            f"{source} has {listing(others)} beside {KEY}. Write each rule like this:\n{EXAMPLE}"
        )
    return read_credit_rules(holder.get(KEY))


def rules_as_toml(rules: Sequence[CreditRule]) -> str:
    """The text that `parse_credit_rules` reads back."""
    import tomli_w

    return tomli_w.dumps({KEY: [rule.to_dict() for rule in rules]}) if rules else ""


def load_credit_rules(path: str | os.PathLike[str]) -> tuple[CreditRule, ...]:
    """The rules in a TOML file."""
    try:
        with Path(path).expanduser().open(encoding="utf-8-sig") as file:
            text = file.read(CHARACTERS.most + 1)
    except (OSError, UnicodeDecodeError) as error:
        cause = getattr(error, "strerror", None) or "it is not UTF-8 text"
        raise InputError(f"{path} cannot be read: {cause}. Give a TOML file of credit rules.") from None
    return parse_credit_rules(text, os.fspath(path))
