"""Reads a JSON or XML feed as a table, by taking the longest list of flat records in it."""

import json
import re
from collections import defaultdict
from typing import Any
from xml.etree import ElementTree

import pandas as pd

from risk.core.errors import InputError
from risk.tables.table import as_input_error


def records_of(text: str, name: str) -> pd.DataFrame:
    """One row for each record, and a column for each of its fields."""
    with as_input_error(
        (ValueError, ElementTree.ParseError, RecursionError), f"{name} is not whole JSON or XML"
    ):
        lists = _in_xml(text.strip(), name) if text.lstrip().startswith("<") else _in_json(text)
    records = max(lists, key=lambda rows: sum(map(len, rows)), default=[])
    fields = {field for record in records for field in record}
    if not fields or len(fields) > 2000:
        raise InputError(f"{name} holds no list of records. Save the data as CSV or Excel.")
    return pd.DataFrame(records, dtype=object)


def _in_json(text: str) -> list[list[dict[str, Any]]]:
    try:
        pending = [json.loads(text)]
    except json.JSONDecodeError:
        pending = [[json.loads(line) for line in text.splitlines() if line.strip()]]
    lists = []
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            pending.extend([*item.values(), _as_records(item)])
        elif isinstance(item, list) and all(isinstance(record, dict) for record in item):
            flat = [{key: _leaf(value) for key, value in record.items()} for record in item]
            if not any(isinstance(value, dict | list) for record in flat for value in record.values()):
                lists.append(flat)
    return lists


def _as_records(item: dict[str, Any]) -> list[dict[str, Any]]:
    """The records of an object with column names beside rows, or with a record under each date."""
    names, rows = item.get("column_names", item.get("columns")), item.get("data")
    if isinstance(names, list) and isinstance(rows, list) and "index" not in item:
        return [dict(zip(map(str, names), row, strict=True)) for row in rows if isinstance(row, list)]
    dated = all(re.match(r"\d{4}-\d\d", key) and isinstance(row, dict) for key, row in item.items())
    return [{"date": key, **row} for key, row in item.items()] if dated else []


def _leaf(value: Any) -> Any:
    """A value, also where it comes wrapped as {"v": 4.25}."""
    return next(iter(value.values())) if isinstance(value, dict) and len(value) == 1 else value


def _in_xml(text: str, name: str) -> list[list[dict[str, Any]]]:
    if "<!ENTITY" in text:
        raise InputError(f"{name} declares XML entities, which a data feed does not. Save the data as CSV.")
    by_tag = defaultdict(list)
    for element in ElementTree.fromstring(text).iter():
        if len(element) > 1 and not any(len(child) for child in element):
            by_tag[element.tag].append({child.tag.rpartition("}")[2]: child.text for child in element})
    return [records for records in by_tag.values() if len(records) > 1 or len(by_tag) == 1]
