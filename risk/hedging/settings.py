"""The settings that say how each instrument is traded: its cost, its lot and the limits on its size.

A setting comes from an argument, which is one number or a dict by instrument, or else from a column of the
table of instruments.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from risk.core.arrays import Floats
from risk.core.errors import InputError, check_float
from risk.hedging.request import find_name
from risk.tables import Table, read_number, words
from risk.tables.cells import Cells

# The headers of each setting, in lower-case words. "min" and "max" limit the holding after the trade, and
# "minimum" is the smallest trade.
_HEADERS = {
    "cost": r"((trading|dealing) )?cost(( in)? bps?)?",
    "lot": r"(round )?lot( size)?|increment",
    "min": r"min|min(imum)? holding",
    "max": r"max(imum)?( holding)?",
    "minimum": r"minimum|min(imum)? trade",
}
_HIGHEST_COST = 1000  # bp


def setting_of(header: object) -> str | None:
    """The setting that a column gives, such as "cost" for "Cost (bp)", or None."""
    return next((name for name, pattern in _HEADERS.items() if re.fullmatch(pattern, words(header))), None)


def setting_columns(frame: pd.DataFrame) -> list[str]:
    """The headers of the columns that give settings."""
    return [header for header in frame if setting_of(header)]


def with_numeric_settings(table: Table) -> Table:
    """A file's table with its settings as numbers, and their headers in one spelling.

    A book keeps these columns as text. They are parsed first, since only the whole file shows whether
    100.000 is a hundred or a hundred thousand.
    """
    found = {at: name for at, header in enumerate(table.header) if (name := setting_of(header))}
    if not found:
        return table
    for name in found.values():
        _refuse_repeats(name, [table.header[at] for at in found if found[at] == name])
    columns, header = list(table.columns), list(table.header)
    decimal = table.decimal_mark(list(found), small=[at for at in found if found[at] == "cost"])
    for at, name in found.items():
        parsed = table.parse([at], decimal, "amount")
        values, in_percent = parsed.values[:, 0], parsed.percent[:, 0]
        if name != "cost" and in_percent.any():
            row = int(in_percent.argmax())
            raise InputError(
                f"{table.where(row)}: {header[at]} is {table.text(at).iloc[row]!r}. "
                "Give a face amount, or a number of contracts or shares."
            )
        columns[at], header[at] = Cells.of_series(pd.Series(np.where(in_percent, 100 * values, values))), name
    return replace(table, columns=columns, above=[*table.above[:-1], header])


def _refuse_repeats(name: str, headers: list[str]) -> None:
    if len(headers) > 1:
        raise InputError(f"The columns {headers[0]!r} and {headers[1]!r} both give the {name}. Keep one.")


def by_instrument(what: str, given: Any, table: pd.DataFrame, *, signed: bool = False) -> Floats:
    """Each instrument's setting, from the argument or else from its column in `table`. NaN if neither says.

    Only a `signed` setting, which is a limit, may be negative or infinite.
    """
    values = _from_column(what, table)
    if isinstance(given, Mapping | pd.Series):
        for name, value in given.items():
            if value is not None:
                label = name if name in table.index else find_name("instrument", name, table.index)
                values[table.index.get_loc(label)] = _number(f"{what} of {name}", value, signed)
    elif given is not None:
        values[:] = _number(what, given, signed)
    if not signed and (bad := (values < 0) | np.isinf(values)).any():
        raise InputError(f"{what} of {table.index[bad][0]} is {values[bad][0]:g}. Give 0 or more.")
    if what == "cost" and (bad := values > _HIGHEST_COST).any():
        raise InputError(
            f"cost of {table.index[bad][0]} is {values[bad][0]:,.0f}, which looks like an amount of money. "
            f"Give the cost of trading in bp, up to {_HIGHEST_COST:,}."
        )
    return values


def _from_column(what: str, table: pd.DataFrame) -> Floats:
    headers = [header for header in table if setting_of(header) == what]
    _refuse_repeats(what, headers)
    if not headers:
        return np.full(len(table), np.nan)
    cells = table[headers[0]]
    values = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=float, na_value=np.nan, copy=True)
    # A book that was loaded earlier holds text as it was typed, such as "1,000,000" or "0.5bp".
    for row in np.flatnonzero(np.isnan(values) & (cells.fillna("") != "").to_numpy(dtype=bool)):
        unit = "bp" if what == "cost" else ""
        values[row] = read_number(str(cells.iloc[row]), f"{what} of {table.index[row]}", unit)
    return values


def _number(what: str, value: Any, may_be_infinite: bool) -> float:
    if may_be_infinite and isinstance(value, float) and np.isinf(value):
        return value
    return check_float(what, value)


def holding_limits(limits: Any, table: pd.DataFrame) -> tuple[Floats, Floats]:
    """The least and the most that may be held of each instrument. They are infinite where none is set."""
    if isinstance(limits, Mapping | pd.Series):
        least, most = ({name: _range(limit)[side] for name, limit in limits.items()} for side in (0, 1))
    else:
        least, most = _range(limits)
    lower = by_instrument("min", least, table, signed=True)
    upper = by_instrument("max", most, table, signed=True)
    return np.where(np.isnan(lower), -np.inf, lower), np.where(np.isnan(upper), np.inf, upper)


def _range(limit: Any) -> tuple[Any, Any]:
    if isinstance(limit, tuple | list) and len(limit) == 2:
        return limit[0], limit[1]
    if limit is None:
        return None, None
    if isinstance(limit, bool) or not isinstance(limit, Real) or not float(limit) >= 0:
        raise InputError(f"A limit is {limit!r}. Give the largest size either way, or a pair (least, most).")
    return -float(limit), float(limit)
