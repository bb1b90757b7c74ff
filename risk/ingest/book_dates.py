"""The dates that a holdings file gives: those of each position, and that of the book."""

import re
from datetime import date
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from risk.core.arrays import Floats, Ints, Mask
from risk.core.bundled import either
from risk.core.errors import InputError
from risk.ingest.book_columns import WORDS, Roles
from risk.ingest.book_words import first_filled
from risk.ingest.tenor_labels import bare_number, tenor_in
from risk.pricing import book_columns
from risk.tables import Table, mapped, words
from risk.tables.cells import TEXT, Texts, distinct, has_value, matches
from risk.tables.days import iso_dates, looks_like_date, parse_dates

_DATED = re.compile(rf"(?i)(?:{either(WORDS['before_date'])})\b[ :,=]*(?=(.{{6,30}}))")


def find_dates(table: Table, roles: Roles, priced: Mask) -> tuple[dict[str, pd.Series], date | None]:
    """The table's date columns, and the date of its holdings.

    All are read with the day first, or none is. In the rows that will be `priced`, a cell that is no date
    stays as text, for the book to take as a tenor or to refuse.
    """
    columns = {
        name: first_filled(table, roles[name])
        for name in (*book_columns("date"), "as_of", "workout")
        if name in roles
    }
    if title := date_in_title(table.title):
        columns["title"] = pa.array([title], TEXT)
    plain = {name: days for name, texts in columns.items() if (days := iso_dates(texts)) is not None}
    found = {name: pd.Series(days.astype("datetime64[s]")) for name, days in plain.items()}
    coded = {name: distinct(texts) for name, texts in columns.items() if name not in plain}
    for name, days in _parsed_together(table, coded).items():
        spellings, codes = coded[name]
        others = np.append(np.isnat(days[:-1]) & has_value(spellings), False)
        # A row that is not priced may still be carried as a proxy, by a tenor but by no other text.
        numbered = np.append(matches(spellings, r"^\d[\d.]* ?[a-z]*$"), False) & (name == "maturity")
        if name in book_columns("date") and (others[codes] & (priced | numbered[codes])).any():
            unit = "M" if "months" in roles[name][0].units else "Y"
            tenors = mapped(pd.Series(spellings, dtype="str").where(others[:-1]), partial(_tenor, unit=unit))
            spelt = tenors.fillna(pd.Series(days[:-1]).astype("str"))
            found[name] = pd.Series(spelt.array.take(codes, allow_fill=True))
        else:
            found[name] = pd.Series(days[codes])
    return found, _own_date(table, roles, found.pop("as_of", None), found.pop("title", None))


def _parsed_together(table: Table, coded: dict[str, tuple[Texts, Ints]]) -> dict[str, Floats]:
    """For each column, the date of each distinct cell, or NaT for a tenor, and a last NaT for blanks."""
    if not coded:
        return {}
    dated = {name: is_date(spellings) for name, (spellings, _) in coded.items()}

    def where(at: int) -> str:
        name, code = [(name, code) for name in coded for code in np.flatnonzero(dated[name])][at]
        return table.place if name == "title" else table.where(int(np.argmax(coded[name][1] == code)))

    texts = pa.concat_arrays([spellings.filter(dated[name]) for name, (spellings, _) in coded.items()])
    days, note = parse_dates(texts, where, table.options.dayfirst, ahead=True)
    table.notes.extend(filter(None, [note]))
    found = {}
    for name, mask in dated.items():
        found[name] = np.full(len(mask) + 1, np.datetime64("NaT", "s"))
        found[name][:-1][mask], days = days[: mask.sum()], days[mask.sum() :]
    return found


def is_date(spellings: Texts) -> Mask:
    """Which cells are whole dates or spreadsheets' day numbers. A year or a month alone is not one."""
    vague = matches(spellings, r"^(\d{4}|\d{6}|\d{4}[-/]\d\d?|\d\d?[-/]\d{4}|[a-z]+[-. ]*\d+|\d+ ?q\d)$")
    return looks_like_date(spellings, bare=True) & ~vague


def _tenor(text: str, unit: str) -> str:
    """A tenor in its plain spelling. Other text stays as it is, for the book to refuse with its line."""
    try:
        tenor = tenor_in(f"{text}{unit}" if bare_number(text) else text) if len(text) < 20 else None
    except InputError:
        return text
    return str(tenor or text)


def date_in_title(title: str) -> str | None:
    """The text of the first whole date that follows words such as "as of"."""
    for line in title.splitlines()[:60]:
        for found in _DATED.finditer(line[:300]):
            parts = found[1].split()
            options = pa.array([" ".join(parts[:n]).strip(",;)") for n in (4, 3, 2, 1)], TEXT)
            if (dated := is_date(options) & ~matches(options, r"^\d{5}(\.|$)")).any():
                return str(options[int(np.argmax(dated))].as_py())
    return None


def _own_date(table: Table, roles: Roles, column: pd.Series | None, title: pd.Series | None) -> date | None:
    """The one date of the holdings, from their column or else the title. Several dates are refused."""
    days = [] if column is None else sorted(column.dropna().unique())
    if len(days) > 1:
        label = roles["as_of"][0].label
        if words(label) != "date" or ("id" in roles and table.text(roles["id"][0].at).duplicated().any()):
            raise InputError(
                f"{table.place} has holdings for {len(days)} dates, from {days[0]:%Y-%m-%d} to "
                f"{days[-1]:%Y-%m-%d}, which would be added up. Keep one date's rows.",
                "columns",
                [{label: "tag"}],
                purpose="If they are all held together",
            )
    if len(days) == 1:
        return days[0].date()
    return None if title is None else title[0].date()
