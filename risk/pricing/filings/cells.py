"""Reads and rewrites the cells of a filing's rows."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from risk.core.arrays import Floats, Ints, Mask
from risk.dates.days import to_datetimes
from risk.pricing.columns import with_cells
from risk.pricing.product import book_columns

VALUE = "Market Value USD"
"""The column of each holding's value as filed."""

_OF_CASH = ("id", "type", "notional", "currency", "fixed_on", "priced_on")


def texts_in(frame: pd.DataFrame, name: str) -> pd.Series:
    """A column as text, which is all blank if the table lacks it."""
    return pd.Series(frame.get(name), frame.index).astype("str")


def written_dates(days: Ints) -> NDArray[np.str_]:
    """Day numbers as a table's cells."""
    return to_datetimes(days).astype("datetime64[D]").astype(str)


def is_type(frame: pd.DataFrame, *types: str) -> Mask:
    """The rows of some types."""
    return frame["type"].isin(types).to_numpy(bool)


def with_many(frame: pd.DataFrame, rows: Mask, **cells: Any) -> pd.DataFrame:
    """Set some rows of several columns, as `with_cells` does for one. None clears a cell."""
    for name, values in cells.items():
        if values is not None or name in frame:
            frame = with_cells(frame, name, rows, values)
    return frame


def as_cash(frame: pd.DataFrame, rows: Mask, amounts: Floats) -> pd.DataFrame:
    """Turn some rows into cash of these `amounts` in their own currencies, and clear their other terms."""
    cleared = [name for name in (*book_columns(), "proxy_for", "proxy_reason") if name not in _OF_CASH]
    # A name such as "floating rate note" would be screened as a term of the cash.
    named = {"name": "Cash", "filed as": texts_in(frame, "filed as").fillna(texts_in(frame, "name")).array}
    return with_many(frame, rows, **dict.fromkeys(cleared), **named, type="cash", notional=amounts)
