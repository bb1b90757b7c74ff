"""Converts results and tables to values that strict JSON can hold."""

import dataclasses
import math
from collections.abc import Mapping
from datetime import date, datetime
from typing import Any


def json_ready(value: Any) -> Any:
    """`value` as lists, dicts, text and finite numbers. NaN and infinity become None.

    A Series becomes an object keyed by label, and a DataFrame an object of rows keyed by label. Where labels
    repeat or have several levels, the table becomes a list of rows that each hold their labels.
    """
    if type(value) in (str, int, bool) or (type(value) is float and math.isfinite(value)):
        return value  # nearly every cell of a large table

    import numpy as np
    import pandas as pd

    if isinstance(value, pd.DataFrame | pd.Series):
        if not value.index.is_unique or value.index.nlevels > 1:
            return json_ready(value.reset_index().to_dict("records"))
        return json_ready(value.to_dict("index") if isinstance(value, pd.DataFrame) else value.to_dict())
    if isinstance(value, Mapping):
        return {_key(key): json_ready(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray | pd.Index):
        return [json_ready(item) for item in value]
    if dataclasses.is_dataclass(value):
        return {field.name: json_ready(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, np.number | np.bool):
        value = value.item()
    if pd.isna(value) or (isinstance(value, float) and not math.isfinite(value)):
        return None
    if isinstance(value, datetime) and value.time() == datetime.min.time():
        value = value.date()
    if isinstance(value, date):
        return value.isoformat()
    return value if isinstance(value, str | int | float) else str(value)


def _key(label: object) -> str:
    return " ".join(map(_key, label)) if isinstance(label, tuple) else str(json_ready(label))
