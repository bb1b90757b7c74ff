"""Shows positions as text in the app's grid, and reads what is typed there as a book's file is read."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from risk.core.errors import InputError
from risk.core.limits import POSITIONS
from risk.ingest.book_columns import find_roles
from risk.ingest.book_dates import find_dates
from risk.ingest.book_figures import Figures
from risk.ingest.book_words import find_sides, find_types
from risk.ingest.books import text_terms
from risk.ingest.saving import dates_as_text
from risk.pricing import book_columns, book_types, registered_products
from risk.tables import ReadOptions, Table, read_number
from risk.tables.sources import frame_as_table

# A file's reader offers an option to settle a doubt. In a grid, the advice is to type the cell again.
_RETYPE = {
    "unit": "Write it in full, such as 4.25% for a coupon or 99.5 for a price.",
    "dayfirst": "Write the year first, as in 2031-06-30.",
}


def as_text(positions: pd.DataFrame) -> pd.DataFrame:
    """Every cell as a person would type it, or missing if it is blank."""
    frame = dates_as_text(positions)
    columns = {
        name: cells.map(_figure, na_action="ignore") if cells.dtype.kind == "f" else cells
        for name, cells in frame.items()
    }
    return pd.DataFrame(columns, frame.index).astype("str").replace("", None)


def _figure(value: float) -> str:
    return f"{value:,.15g}"


def read_typed_rows(typed: pd.DataFrame, held: pd.DataFrame, source: str) -> tuple[pd.DataFrame, pd.Series]:
    """The positions that a grid of text stands for, and which of its rows are new or changed.

    `held` are the positions that the grid first showed, with their ids in a column. A cell whose text has not
    changed keeps its exact value, so that editing one cell cannot change the meaning of another.
    """
    POSITIONS.check(len(typed), source)
    typed = (
        typed.astype("str").apply(lambda cells: cells.str.strip()).replace("", None).reset_index(drop=True)
    )
    ids = pd.Index(held.get("id", []), dtype="str")
    before = dates_as_text(held).set_axis(ids).reindex(typed["id"], columns=typed.columns)
    before = before.reset_index(drop=True)
    shown = as_text(before).apply(lambda cells: cells.str.strip())
    changed = typed.fillna("") != shown.fillna("")
    rows = changed.any(axis=1) | typed["id"].duplicated()
    fresh = changed & typed.notna()
    try:
        read = _read_cells(typed, fresh, source) if fresh.any(axis=None) else {}
    except InputError as doubt:
        raise InputError(f"{doubt.cause} {_RETYPE.get(doubt.option or '', '')}".strip()) from None
    figures = {*book_columns("number"), *held.select_dtypes("number").dropna(axis=1, how="all")}
    for name in changed.columns[changed.any()]:
        if name not in read and name in figures:
            read[name] = typed[name][fresh[name]].map(_number_or_text)
    for name in dict.fromkeys([*read, *changed.columns[changed.any()]]):
        cells = before.get(name, pd.Series(None, typed.index)).astype(object)
        if name in typed:
            cells = cells.mask(changed[name], typed[name])
        if name in read:
            cells.loc[read[name].index] = read[name]
        before[name] = cells.infer_objects()
    return before, rows


def _number_or_text(text: str) -> Any:
    try:
        return read_number(text, "")
    except InputError:
        return text


def _read_cells(typed: pd.DataFrame, fresh: pd.DataFrame, source: str) -> dict[str, pd.Series]:
    """By book column, the values of the `fresh` cells, which were just typed, and of any that they affect."""
    rows = fresh.any(axis=1).to_numpy()
    index = typed.index[rows]
    terms = typed[[name for name, column in book_columns().items() if name in typed and not column.stays_tag]]
    whole = _table(terms, source).take(rows)
    roles = find_roles(whole, {}, sized=False)
    sides, directions = find_sides(whole, roles.every("side"))
    written = terms["type"][rows].reset_index(drop=True)
    types = written.where(written.isin(book_types()), find_types(whole, roles, sides))

    # Long or short gives the size its sign, so the size is read again with it.
    directed = pd.Series(directions.notna().to_numpy(), index).reindex(typed.index, fill_value=False)
    fresh = fresh.assign(**{name: fresh[name] | directed for name in terms.filter(["notional", "quantity"])})
    context = terms.filter(["id", "type", "side", "model"])
    table = _table(terms.where(fresh[terms.columns]).assign(**context), source).take(rows)
    roles = find_roles(table, {}, sized=False)
    plainest = {product.name: code for code, product in reversed(list(enumerate(registered_products())))}
    codes = np.array([plainest.get(name, -1) for name in types])
    try:
        figures = Figures(table, roles, codes, None, None)
    except InputError:  # 1,500 alone could be either, and the grid writes its own figures with a point
        table = replace(table, options=ReadOptions(decimal="."))
        figures = Figures(table, roles, codes, None, None)
    dates, _ = find_dates(table, roles, codes >= 0)
    found = {**text_terms(table, roles), "type": types, **dates_as_text(pd.DataFrame(dates))}
    found |= figures.columns(directions)
    read = {name: pd.Series(np.asarray(cells, object), index).dropna() for name, cells in found.items()}
    if "side" in terms:
        side = sides.fillna(directions.where(figures.protection))
        read["side"] = side.set_axis(index)[(fresh["side"] | directed)[rows]]
    return read


def _table(frame: pd.DataFrame, source: str) -> Table:
    return frame_as_table(frame, source, ReadOptions())
