"""Lines up a user's own series of P&L and forecasts."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from risk.core.errors import InputError, listing
from risk.core.limits import DATES


def paired(given: Mapping[str, Any]) -> tuple[pd.DataFrame, pd.Series]:
    """The rows that have every figure, in order, and for each other row what it lacks.

    Series are matched by their labels. Plain sequences must be as long as the first series.
    """
    columns = {name: _numbers(name, values) for name, values in given.items()}
    labelled = [name for name, values in given.items() if isinstance(values, pd.Series)]
    lead = (labelled or list(columns))[0]
    for name, column in columns.items():
        if name not in labelled:
            if len(column) != len(columns[lead]):
                raise InputError(
                    f"{name} has {len(column):,} values and {lead} has {len(columns[lead]):,}. "
                    "Give as many of each, or Series indexed by date."
                )
            column.index = columns[lead].index
        elif isinstance(column.index, pd.DatetimeIndex) != isinstance(columns[lead].index, pd.DatetimeIndex):
            raise InputError(f"Only one of {lead} and {name} is indexed by date. Index both by date.")
    table = pd.concat(columns, axis=1, sort=True).sort_index().dropna(how="all")
    blank = table.isna()
    lacking = blank.any(axis=1)
    if lacking.all():
        raise InputError(f"No day has all of {listing(columns)}. Give series that cover the same dates.")
    reasons = "It has no " + blank[lacking].idxmax(axis=1).astype("str") + "."
    return table[~lacking], reasons.rename("reason")


def _numbers(name: str, values: Any) -> pd.Series:
    try:
        array = values.to_numpy(float, na_value=np.nan) if isinstance(values, pd.Series) else values
        array = np.array(array, dtype=float)
    except (TypeError, ValueError):
        raise InputError(
            f"{name} holds something other than numbers. Give one amount for each day."
        ) from None
    if array.ndim != 1 or np.isinf(array).any():
        raise InputError(f"{name} is not one column of finite numbers. Give one amount for each day.")
    DATES.check(len(array), name)
    return pd.Series(array, _labels(name, values.index) if isinstance(values, pd.Series) else None)


def _labels(name: str, index: pd.Index) -> pd.Index:
    if not pd.api.types.is_integer_dtype(index):
        try:
            dates = index.to_timestamp() if isinstance(index, pd.PeriodIndex) else index
            index = pd.to_datetime(dates, format="ISO8601").tz_localize(None).normalize().rename("date")
        except (TypeError, ValueError):
            raise InputError(f"{name} is not indexed by date. Give dates, or text like 2024-03-28.") from None
    if index.has_duplicates or index.hasnans:
        found = listing(index[index.duplicated() | index.isna()].astype("str"), 4)
        raise InputError(f"{name} repeats or lacks dates ({found}). Give one amount for each day.")
    return index
