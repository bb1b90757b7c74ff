"""Reads the words in a holdings file's cells: kinds of instrument, directions and coupon frequencies."""

import re
from functools import partial

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from risk.core.arrays import Floats, Mask
from risk.core.bundled import either, profile
from risk.core.errors import InputError
from risk.ingest.book_columns import SIDES, WORDS, FileColumn, Roles
from risk.ingest.book_futures import contract_tickers, named_futures
from risk.pricing import NO_INDEX_RATIO, book_types, registered_products, screen
from risk.tables import Table, mapped, words
from risk.tables.cells import Texts, has_value, matches


def type_named(text: str) -> str | None:
    """The book type for a publisher's word: empty for a kind that is not priced, and None for other text.

    >>> [type_named(text) for text in ("NotesBonds", "TIPS", "Agency MBS", "Bond Future", "Run by")]
    ['bond', 'linker', 'mbs', 'future', None]
    """
    plain = "certificates of deposit" if text.strip() == "CDs" else words(text)
    # The profile's first entry matches our own names for unpriced rows, such as "swap on another index".
    counted_as, *usual = WORDS["types"]
    own = [(each.name, f"^{words(each.name)}$|{each.synonyms}".rstrip("|")) for each in registered_products()]
    return next(
        (name for name, pattern in (counted_as, *own, *usual) if re.search(rf"\b({pattern})\b", plain)), None
    )


def find_types(table: Table, roles: Roles, sides: pd.Series) -> pd.Series:
    """Each row's type as the file states or implies it. One that is not priced keeps its own name."""
    if stated := roles.get("type"):
        written = pd.Series(first_filled(table, stated), dtype="str")
        if not stated[0].rank and written.isin(book_types()).all():
            return written
        spellings = written.dropna().drop_duplicates().reset_index(drop=True)
        kinds = mapped(spellings, lambda text: type_named(text) or ("CD" if text == "CDs" else text))
        # The type's word is screened alone, to see whether it names something that is not priced. Each row's
        # own cells will show its agency and its amortisation later, so here they are taken as given.
        guarantor = kinds.isin(["mbs", "agency_cmbs"]).map({True: "UMBS", False: ""})
        terms = {"type": kinds, "name": spellings, "agency": guarantor}
        if filled(table, roles, "amortisation", "notional_schedule").any():
            terms["amortisation"] = "linear"
        refused = screen(pd.DataFrame(terms)).reasons.index
        refused = refused[kinds[refused] != "basis_swap"]
        kinds[refused] = spellings[refused]
        types = mapped(written, dict(zip(spellings, kinds, strict=True)).get)
    else:
        types = _implied(table, roles, sides)
    if not filled(table, roles, "index_ratio", "inflation", "base_cpi", "start").any():
        types = types.mask(types == "linker", NO_INDEX_RATIO)
    if (futures := (types == "future").to_numpy(bool)).any():
        types = types.mask(
            futures & contract_tickers(table, roles, futures).isna(), "future on an unknown contract"
        )
        uncounted = ~filled(table, roles, "quantity", "size") & ~filled(table, roles, "ticker")
        types = types.mask((types == "future") & uncounted, "future without its number of contracts")
    return types


def named(table: Table, roles: Roles, kind: str) -> Mask:
    """The rows whose name, id or ticker matches the pattern under this key of `book_words.toml`."""
    columns = roles.every("description", "id", "ticker")
    found = [matches(table.cells(column.at).text, either(WORDS[kind])) for column in columns]
    return np.any([np.zeros(len(table), dtype=bool), *found], axis=0)


def first_filled(table: Table, columns: list[FileColumn]) -> Texts:
    """The best column's cells. Unless its header is the role's own name, the others fill its gaps."""
    texts = table.cells(columns[0].at).text
    for column in columns[1:] if columns[0].rank else []:
        if words(column.label) not in ("term", "date") and not column.units:
            texts = pc.if_else(has_value(texts), texts, table.cells(column.at).text)
    return texts


def filled(table: Table, roles: Roles, *names: str) -> Mask:
    """The rows that have a value in any column of these roles."""
    masks = [table.has_value(column.at) for column in roles.every(*names)]
    return np.any(masks, axis=0) if masks else np.zeros(len(table), dtype=bool)


def _implied(table: Table, roles: Roles, sides: pd.Series) -> pd.Series:
    """Each row's type in a file with no type column, from the terms that the row fills."""
    dated, swap = filled(table, roles, "maturity"), sides.isin(["pay", "receive"]).to_numpy()
    shares = ~dated & ~filled(table, roles, "coupon")
    shares &= "ticker" in roles and table.cells(roles["ticker"][0].at).filled
    signs = {
        **{
            each.name: filled(table, roles, each.implied_by)
            for each in registered_products()
            if each.implied_by
        },
        "cash": named(table, roles, "cash_balance") & ~dated if not dated.all() else ~dated,
        "future": named_futures(table, roles),
        "equity": shares,
        "swaption": swap & filled(table, roles, "expiry"),
        "swap": swap,
        "linker": filled(table, roles, "index_ratio", "inflation"),
        "frn": filled(table, roles, "margin"),
    }
    chosen = np.select(list(signs.values()), range(len(signs)), len(signs))
    return pd.Series(pd.array([*signs, "bond"], dtype="str").take(chosen))


def find_sides(table: Table, columns: list[FileColumn]) -> tuple[pd.Series, pd.Series]:
    """Each row's side (pay, receive, or that of a CDS), and its direction (long or short).

    One column may hold both kinds of word.
    """
    sides = directions = table.blank()
    for column in columns:
        written = table.text(column.at).where(table.has_value(column.at))
        said = mapped(written, partial(_side, label=words(column.label)))
        odd = written.notna() & said.isna()
        if odd.any() and (said.notna().any() or words(column.label) not in ("position type", "direction")):
            row = int(odd.argmax())
            raise InputError(
                f"{table.where(row)}: {column.label} is {written[row][:40]!r}. Write pay or receive for a "
                "swap or swaption, and long or short for anything else."
            )
        sides = sides.fillna(said.where(~said.isin(["long", "short"])))
        directions = directions.fillna(said.where(said.isin(["long", "short"])))
    return sides, directions


def _side(text: str, label: str) -> str | None:
    """The side or direction of one cell. The header may be part of it, as with Fixed under Pay Leg."""
    said = f"{SIDES.get(words(text), words(text))} protection" if "protection" in label else words(text)
    for side, key in (("buy protection", "buys"), ("sell protection", "sells")):
        if re.search(profile("cds")[key], said):
            return side
    verb = re.fullmatch(r"(?:is )?(pay|receive|short)(?: leg| flag)?(?: type)?", label)
    return SIDES.get(f"{verb[1]} {words(text)}" if verb else words(text))


def frequencies(written: pd.Series) -> Floats:
    """Payments a year for words such as semi-annual or 6M; NaN for anything else."""
    codes, texts = pd.factorize(written)
    known = WORDS["frequencies"].items()
    found = [next((int(n) for n, p in known if re.fullmatch(p, words(t))), np.nan) for t in texts]
    return np.array([*found, np.nan], dtype=float)[codes]
