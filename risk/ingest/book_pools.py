"""The current face of mortgage pools, in a file that may give their original face and a factor."""

import re

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Mask
from risk.core.bundled import profile
from risk.core.errors import InputError
from risk.ingest.book_columns import FileColumn, Roles
from risk.tables import Table, words

_CLOSE = 0.03  # a market value may hold a month's interest


def current_faces(table: Table, roles: Roles, frame: pd.DataFrame, values: Floats, pools: Mask) -> Floats:
    """The `notional` column, with the original faces of the `pools` scaled to what is outstanding.

    `values` are the file's market values. They imply a factor of 100 * value / (face * price). That is used
    where the file has no factor, and shows whether a header such as Par means the original or the current
    face.
    """
    faces, columns = frame["notional"].to_numpy(float, copy=True), roles.every("notional", "size", "quantity")
    factors = _factors(table, pools)
    prices = pd.to_numeric(pd.Series(frame.get("price"), frame.index), errors="coerce").to_numpy(float)
    implied = np.abs(100 * values / np.where(faces * prices == 0, np.nan, faces * prices))
    unread, has_original = pools.copy(), any(_says(column, "original") for column in columns)
    for column in columns:
        rows = unread & table.has_value(column.at)
        unread &= ~rows
        is_current = has_original or not column.rank or _says(column, "current")
        if _says(column, "original"):
            factors[rows] = np.where(np.isnan(factors), np.minimum(implied, 1), factors)[rows]
            _require_factors(table, column, rows & np.isnan(factors) & (faces != 0))
        elif is_current or not _is_original(table, column, rows & (factors < 1), factors, implied):
            continue
        if (scaled := rows & (factors < 1)).any():
            faces[scaled] *= factors[scaled]
            table.notes.append(f"{table.name}: pools' {column.label} was scaled to their current face.")
    return faces


def _says(column: FileColumn, face: str) -> bool:
    """Whether a header names the "original" or the "current" face."""
    return bool(re.search(rf"\b({profile('mortgages')['headers'][face]})\b", words(column.label)))


def _factors(table: Table, pools: Mask) -> Floats:
    """The share of each pool that is outstanding, or NaN. A column may give it in percent."""
    pattern = profile("mortgages")["headers"]["factor"]
    found = [at for at, label in enumerate(table.header) if re.fullmatch(pattern, words(label))]
    if not found:
        return np.full(len(table), np.nan)
    parsed = table.parse(found[:1], table.decimal_mark(found[:1], found[:1]), "", strict=False)
    factors = np.where(pools, parsed.values[:, 0], np.nan)
    factors /= 100 if (factors > 1.5).any() else 1
    if (odd := (factors < 0) | (factors > 1 + 1e-9) | (pools & parsed.bad[:, 0])).any():
        row = int(odd.argmax())
        raise InputError(
            f"{table.where(row)}: {table.header[found[0]]} is {table.text(found[0])[row][:40]!r}, which is "
            "out of range. Give the share of the original face that is outstanding, from 0 to 1."
        )
    return factors


def _require_factors(table: Table, column: FileColumn, lacking: Mask) -> None:
    if lacking.any():
        raise InputError(
            f"{table.where(int(lacking.argmax()))}: the pool has its {column.label}, but not how much "
            "is outstanding. Give it a Factor or a Current Face."
        )


def _is_original(table: Table, column: FileColumn, rows: Mask, factors: Floats, implied: Floats) -> bool:
    """Whether a header such as Par holds original faces. The user is asked if market values do not show."""
    if not rows.any():
        return False
    if (valued := rows & (implied > 0) & (factors > 0)).any():
        as_original, as_current = (np.median(np.abs(np.log(x[valued]))) for x in (implied / factors, implied))
        if min(as_original, as_current) < _CLOSE:
            return bool(as_original < as_current)
    raise InputError(
        f"{table.where(int(rows.argmax()))}: beside a factor, {column.label} could be the original face "
        "or the current face. If it is the original, rename it Original Face.",
        "columns",
        [{column.label: "notional"}],
        purpose="If it is the current face",
    )
