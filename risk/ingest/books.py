"""Books of positions from files and DataFrames."""

import re
from collections.abc import Mapping
from functools import reduce
from operator import add

import numpy as np
import pandas as pd

from risk.core.errors import InputError, choose, finite, listing
from risk.core.limits import POSITIONS
from risk.ingest.book_columns import CURRENCIES, Roles, checked_mapping, find_roles, refuse_misnamed, role_of
from risk.ingest.book_figures import Figures
from risk.ingest.book_rows import find_dates, positions_only, refuse_second_header
from risk.ingest.book_words import find_sides, find_types, first_filled, with_calls
from risk.pricing import Book
from risk.pricing.columns import COLUMNS, TEXT_COLUMNS
from risk.tables import Options, Source, Table, mapped, read_tables, words
from risk.tables.cells import has_value, raw

_SYMBOLS = {"$": "USD", "US$": "USD", "€": "EUR", "EURO": "EUR", "£": "GBP", "US DOLLAR": "USD"}
_CREDIT = r"agenc|corp|credit|muni|supra|covered|high yield"


def read_book(
    source: Source | Book,
    *,
    skip_unsupported: bool = False,
    columns: Mapping[str, str | None] | None = None,
    unit: str | None = None,
    scale: float | None = None,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
) -> Book:
    """Read positions, one a row. Columns go by their usual names; any other column is a tag.

    Parameters
    ----------
    source : path, folder, file object, DataFrame, a list of these, or Book
        CSV, TSV, Excel or Parquet. Several files make one book.
    skip_unsupported : bool
        Go on without positions that cannot be priced. Every result then says what was left out.
    columns : mapping
        From a header to a book column, such as {"Held": "notional"}, or to "tag".
    unit : {"percent", "decimal"}
        Of coupons. It is asked for only if they look like decimals (0.0425).
    scale : float
        What notionals are multiples of, where the header does not say.
    dayfirst, decimal, sheet
        See `risk.tables.Options`.

    Examples
    --------
    >>> import io
    >>> text = "CUSIP;Par (000s);Cpn;Maturity Date;Px\\nA1;(2.500);4 1/8;15.08.2053;95-16+\\n"
    >>> read_book(io.StringIO(text), decimal=",").positions[["notional", "coupon", "price"]].to_dict("list")
    {'notional': [-2500000.0], 'coupon': [4.125], 'price': [95.515625]}
    """
    if isinstance(source, Book):
        return source
    if unit is not None:
        choose("unit", unit, ("percent", "decimal"))
    if scale is not None and finite("scale", scale) <= 0:
        raise InputError(f"scale is {scale!r}. Give a positive number, such as 1000.")
    mapping = checked_mapping(columns)
    tables = read_tables(
        source, Options(dayfirst, decimal, sheet), lambda x: role_of(x) or words(x) in mapping
    )
    POSITIONS.check(sum(map(len, tables)), listing((table.name for table in tables), 3))
    books = [_book(table, mapping, unit, scale, bool(skip_unsupported)) for table in tables]
    if len({book.as_of for book in books} - {None}) > 1:
        dates = listing(f"{book.source} is of {book.as_of}" for book in books if book.as_of)
        raise InputError(f"{dates}. Give the holdings of one date.")
    return reduce(add, books)


def _book(
    table: Table, mapping: dict[str, str | None], unit: str | None, scale: float | None, skip: bool
) -> Book:
    roles = find_roles(table, mapping)
    refuse_misnamed(table, roles, mapping)
    table, sections = positions_only(table, roles)
    sides, directions = find_sides(table, roles.get("side", []))
    types = find_types(table, roles, sides, sections)
    figures = Figures(table, roles, types, unit, scale)
    priced = figures.priced
    numbers = figures.columns(directions)
    if figures.unread or not priced.all():
        odd = np.any([~priced, *(text.notna() for text in figures.unread.values())], axis=0)
        refuse_second_header(table, odd)
    dates, as_of = find_dates(table, roles, priced)
    if "call" in dates:
        types = with_calls(types, dates.pop("call"), dates.get("maturity"))
    terms = {**_texts(table, roles), "type": types, **numbers, **dates}
    terms |= {"side": sides} if sides.notna().any() else {}
    used = figures.used | {roles[name][0].at for name in (*terms, "side") if name in roles}
    used -= {column.at for name in ("type", "side") for column in roles.get(name, []) if column.rank}
    tags = _tags(table, used) | ({} if sections is None else {"section": sections})
    frame = pd.DataFrame({name: terms[name] for name in _ORDER if name in terms} | tags, copy=False)
    _refuse_unsigned_shorts(table, frame, sections)
    notes = [*table.notes, *_caveats(table, roles, frame)]
    return Book(
        frame,
        source=table.name,
        as_of=as_of,
        skip_unsupported=skip,
        notes=list(dict.fromkeys(notes)),
        lines=table.lines,  # type: ignore[arg-type]
    )


_ORDER = tuple(dict.fromkeys(("id", "type", "notional", "quantity", "maturity", "coupon", *COLUMNS)))


def _texts(table: Table, roles: Roles) -> dict[str, pd.Series]:
    """The text columns that need no more than tidying."""
    found = {}
    for name in set(TEXT_COLUMNS) & set(roles) - {"type", "side"}:
        if name in ("id", "ticker"):  # NA is a ticker
            text = table.text(roles[name][0].at)
            quoted = text.str.startswith("'").any()
            found[name] = text.str.replace(r"^'([^']+)'?$", r"\1", regex=True) if quoted else text
        else:
            texts = first_filled(table, roles[name])
            found[name] = pd.Series(texts, dtype="str").where(has_value(texts))
    if "currency" in found:
        found["currency"] = mapped(
            found["currency"], lambda code: _SYMBOLS.get(code.upper(), code.upper().rstrip("."))
        )
    size = next((roles[name][0] for name in ("notional", "size") if name in roles), None)
    if size and "currency" not in found and not raw(table.cells(size.at).written).isascii():
        found["currency"] = mapped(table.text(size.at).str.extract("([£€])")[0], _SYMBOLS.get)
    if size and (stated := re.search(CURRENCIES, size.units)):
        code = stated[0].upper()
        found["currency"] = found.get("currency", table.blank()).fillna(code)
        if (other := found["currency"].notna() & (found["currency"] != code)).any():
            raise InputError(
                f"{table.where(int(other.argmax()))}: {size.label} is in {code}, but the position is in "
                f"{found['currency'][other].iloc[0]}. Give each notional in its own currency."
            )
    return found


def _tags(table: Table, used: set[int]) -> dict[str, pd.Series]:
    """The remaining columns as text, under names that no term has."""
    tags: dict[str, pd.Series] = {}
    for at, label in enumerate(table.header):
        if at not in used and label and table.columns[at].filled.any():
            while label in COLUMNS or label in tags:
                label += " (tag)"
            tags[label] = table.text(at)
    return tags


def _refuse_unsigned_shorts(table: Table, frame: pd.DataFrame, sections: pd.Series | None) -> None:
    if sections is None:
        return
    short = sections.str.contains(r"(?i)sold short|short (?:position|sale)|^shorts?$|liabilit")
    sizes = frame.filter(["notional", "quantity"]).select_dtypes("number")
    if (unsigned := short & (sizes > 0).any(axis=1)).any():
        row = int(unsigned.argmax())
        raise InputError(
            f"{table.where(row)} is under {sections[row]!r} but is positive. Make shorts negative."
        )


def _caveats(table: Table, roles: Roles, frame: pd.DataFrame) -> list[str]:
    """What the file shows that its positions' terms leave out."""
    notes = []
    if "type" in roles and not table.text(roles["type"][0].at).equals(frame["type"]):
        written = table.text(roles["type"][0].at)
        credit = written.isin(
            [text for text in written.dropna().unique() if re.search(_CREDIT, text.lower())]
        )
        credit &= (frame["type"] == "bond") & frame.filter(["price", "spread"]).isna().all(axis=1)
        if credit.any():
            notes.append(
                f"{table.name}: {credit.sum():,} agency or credit bonds have no price or spread, so they are "
                "valued on the curve with no spread."
            )
    for label in table.header:
        if re.search(r"^(dirty|full) price|^price dirty|^ytm|^yield", words(label)) and not {
            "price",
            "spread",
        } & set(frame):
            notes.append(f"{table.name}: {label} is not used. Give a clean price or a spread to match it.")
    return notes
