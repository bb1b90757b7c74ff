"""Curves, books and histories as Parquet, with what describes them as JSON in the file's metadata.

The files are plain and uncompressed, so that two versions of a table have most of their bytes in common.
`blobs` stores those once, and compresses them.
"""

import json
from collections.abc import Mapping
from datetime import date, datetime
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from risk.market.bond_markets import UsualCoupons
from risk.market.history import CurveHistory
from risk.market.indices import find_index
from risk.pricing import Book
from risk.workspace.changes import State

_ABOUT = b"eigenrisk"
_ROWS, _STATED_ID, _LINE = "__rows__", "__stated_id__", "__line__"
_CURVE = ("quote", "kind", "currency", "source", "simulated", "notes")
_BOOK = ("source", "as_of", "skip_unsupported", "proxies", "simulated", "notes", "labels")
_SECONDS = "datetime64[s]"  # Parquet has no such unit
_PAGE = 1 << 30


def put_value(state: State, value: Any) -> dict[str, Any]:
    """Store a curve, a book or a table, and give the part of an entry from which `get_value` rebuilds it."""
    if isinstance(value, CurveHistory):
        about = {name: getattr(value, name) for name in _CURVE}
        about["answers"] = [answer.to_dict() for answer in value.answers]
        about["index"] = value.index and value.index.name
        if value.extrapolation:
            about["extrapolation"] = str(value.extrapolation)
        if not isinstance(value.coupons_per_year, UsualCoupons):  # which follow the market
            about["coupons_per_year"] = value.coupons_per_year
        return {"type": "curves", "table": state.put(to_parquet(value.yields, about))}
    if isinstance(value, Book):
        about = {name: getattr(value, name) for name in _BOOK} | value.fund_facts
        about["credit_rules"] = [rule.to_dict() for rule in value.credit_rules]
        frame = value.positions
        if not value.stated_ids.equals(frame.index.to_series()):
            frame[_STATED_ID] = value.stated_ids
        if value.row_names.lines is not None:
            # As steps, since one row more in the file would change the number of every later line.
            frame[_LINE] = np.diff(value.row_names.lines, prepend=0)
        tables = {"table": to_parquet(frame, about), "skipped": to_parquet(value.skipped)}
        return {"type": "book", **{part: state.put(content) for part, content in tables.items()}}
    return {"type": "series", "table": state.put(to_parquet(value))}


def get_value(state: State, stored: Mapping[str, Any], skip_unsupported: bool = False) -> Any:
    """Rebuild what `put_value` stored. `skip_unsupported` can be turned on for a book stored without it."""
    frame, about = from_parquet(state.get(stored["table"]))
    if stored["type"] == "curves":
        return CurveHistory(frame, **about | {"index": about["index"] and find_index(about["index"])})
    if stored["type"] == "book":
        stated = frame.pop(_STATED_ID) if _STATED_ID in frame else frame.index
        lines = frame.pop(_LINE).cumsum().to_numpy() if _LINE in frame else None
        skipped = from_parquet(state.get(stored["skipped"]))[0]
        about["skip_unsupported"] |= skip_unsupported
        return Book(frame, stated_ids=stated, lines=lines, skipped=skipped, **about)
    return frame


def to_parquet(frame: pd.DataFrame, about: Mapping[str, Any] | None = None) -> bytes:
    """A table with its `attrs` and a description. Cells of mixed kinds keep their kinds."""
    described = {"about": about, "attrs": frame.attrs, "columns": list(frame), "heading": frame.columns.name}
    bare = frame.set_axis([str(place) for place in range(frame.shape[1])], axis=1)
    bare.attrs = {}
    if frame.size and (frame.dtypes == np.float64).all():
        # Row after row, so that a new date changes the end of one column, and not the end of each.
        table = pa.Table.from_pandas(bare.iloc[:, :0], preserve_index=True)
        rows = pa.FixedSizeListArray.from_arrays(pa.array(bare.to_numpy().ravel()), frame.shape[1])
        table = table.append_column(_ROWS, rows)
    else:
        mixed = [name for name, dtype in bare.dtypes.items() if pd.api.types.is_object_dtype(dtype)]
        described["mixed"] = mixed
        described["seconds"] = [name for name, dtype in bare.dtypes.items() if dtype == _SECONDS]
        table = pa.Table.from_pandas(bare.assign(**{name: _cells_as_json(bare[name]) for name in mixed}))
    metadata = {**table.schema.metadata, _ABOUT: json.dumps(_tagged(described))}
    sink = pa.BufferOutputStream()
    plain = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    pq.write_table(table.replace_schema_metadata(metadata), sink, data_page_size=_PAGE, **plain)
    return sink.getvalue().to_pybytes()


def from_parquet(content: bytes) -> tuple[pd.DataFrame, Any]:
    """The table and the description that `to_parquet` was given."""
    table = pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
    described = _from_json(table.schema.metadata[_ABOUT])
    if _ROWS in table.column_names:
        values = table[_ROWS].combine_chunks().flatten().to_numpy().reshape(len(table), -1)
        frame = pd.DataFrame(values, table.drop_columns(_ROWS).to_pandas().index)
    else:
        frame = table.to_pandas(use_threads=False)
        for name in described["seconds"]:
            frame[name] = frame[name].astype(_SECONDS)
        for name in described["mixed"]:
            codes, texts = pd.factorize(frame[name])
            cells = np.fromiter(map(_from_json, texts), object, len(texts))
            frame[name] = pd.Series(cells[codes], frame.index, dtype=object)
    frame.columns = pd.Index(described["columns"], name=described["heading"])
    frame.attrs = described["attrs"]
    return frame, described["about"]


def _cells_as_json(column: pd.Series) -> pd.Series:
    codes, cells = pd.factorize(column, use_na_sentinel=False)
    texts = pd.array([json.dumps(_tagged(cell)) for cell in cells], dtype="str")
    return pd.Series(texts.take(codes), column.index)


def _tagged(value: Any) -> Any:
    """Plain values for JSON. Each kind that JSON lacks becomes an object whose one key names the kind."""
    if value is pd.NaT or value is pd.NA:
        return None
    if isinstance(value, datetime | np.datetime64):
        return {"timestamp": pd.Timestamp(value).isoformat()}
    if isinstance(value, date):
        return {"date": value.isoformat()}
    if isinstance(value, Mapping):
        return {"dict": [[_tagged(key), _tagged(item)] for key, item in value.items()]}
    if isinstance(value, list | tuple):
        items = [_tagged(item) for item in value]
        return {"tuple": items} if isinstance(value, tuple) else items
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float | None) else str(value)


def _from_json(text: str | bytes) -> Any:
    def untagged(tagged: dict[str, Any]) -> Any:
        kinds: dict[str, Any] = {
            "timestamp": pd.Timestamp,
            "date": date.fromisoformat,
            "dict": dict,
            "tuple": tuple,
        }
        [(kind, value)] = tagged.items()
        return kinds[kind](value)

    return json.loads(text, object_hook=untagged)
