"""Users' scenarios from CSV, Excel, TOML and DataFrames."""

import os
import re
from collections.abc import Hashable, Mapping
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any, cast

import numpy as np
import pandas as pd

from risk.core.bundled import bundled
from risk.core.errors import InputError, listing
from risk.core.limits import SizeLimit
from risk.core.toml import parse_toml
from risk.market.risk_factors import RiskFactor
from risk.stress.history import replay
from risk.stress.past_episodes import episode
from risk.stress.scenario import UNIT, Scenario
from risk.tables import Source, Table, read_table, read_text, words
from risk.tables.cells import Cells, matches

SCENARIOS = SizeLimit(100_000, "scenarios", "Split the file, or give stress_test a DataFrame of numbers.")
SHOCK_CELLS = SizeLimit(10_000_000, "cells", SCENARIOS.remedy)

_NAMES = ("scenario", "name", "scenario name")
_LABELS = ("driver", "tenor", "factor", "risk factor", "label", "maturity")
_SIZES = re.compile(r"(shock|move|size|change|value)( (bps?|%|sd))?")
_HEADED_UNIT = re.compile(rf"\({UNIT}\)$", re.IGNORECASE)
_TEXTS = ("fill", "on", "episode", "unit")
_DATES = ("start", "end")
_REMARKS = ("description", "note", "notes", "comment", "comments", "remark", "remarks", "source")
_SETTINGS = ("horizon", "fill", "on")


def example_file() -> Path:
    """A TOML file of scenarios that runs on any market, to copy and change.

    Returns
    -------
    Path
        Inside the installed package.
    """
    return bundled("data") / "scenarios.toml"


def from_fields(name: Hashable, fields: Mapping[Any, Any]) -> Scenario:
    """A scenario from its fields: shocks and settings, or `start` and `end`, or an `episode`."""
    given = {key: value for key, value in fields.items() if key not in _REMARKS}
    if given.keys() == {"episode"}:
        return episode(given["episode"]).named(name)
    if given.keys() == set(_DATES):
        return replay(given["start"], given["end"]).named(name)
    if past := given.keys() & {"episode", *_DATES}:
        raise InputError(
            f"Scenario {name!r} has {listing(given)}, of which {listing(sorted(past))} belongs to a replay. "
            "Give start and end alone, an episode alone, or shocks."
        )
    settings = {key: given.pop(key) for key in _SETTINGS if key in given}
    if isinstance(given.get("shocks"), Mapping):
        given = {**given.pop("shocks"), **given}
    if not given:
        raise InputError(f"Scenario {name!r} has no shocks. Give at least one, such as parallel = 100.")
    return Scenario(name, given, **settings)


def read_scenarios(
    source: Source,
    *,
    sheet: str | int | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
) -> list[Scenario]:
    """Read scenarios from a TOML file, or from a table in any form that the other readers take.

    A table has a row for each scenario and a column for each label, or the other way round under a first
    heading "driver" or "tenor", or the three columns scenario, driver and shock. Labels and sizes are those
    of `Scenario`; a blank cell is no shock.

    Parameters
    ----------
    source : path, file or DataFrame
        It is taken for TOML if its name ends in ".toml".
    sheet : str or int, optional
        Of a workbook.
    decimal : {".", ","}, optional
        The decimal mark, if the file does not show it.
    dayfirst : bool, optional
        Whether 03/04/2024 is in April, if the file does not show it.

    Returns
    -------
    list of Scenario
        In the file's order.

    Raises
    ------
    InputError
        If the file cannot be read, holds no scenario or over 100,000, or has a malformed one.
    """
    path = os.fspath(source) if isinstance(source, str | os.PathLike) else getattr(source, "name", "")
    if isinstance(path, str) and path.lower().endswith(".toml"):
        place = PureWindowsPath(path).name
        found = _from_toml(parse_toml(read_text(cast(Any, source)), place), place)
    else:
        table = read_table(source, known=_is_heading, sheet=sheet, decimal=decimal, dayfirst=dayfirst)
        SHOCK_CELLS.check(len(table) * len(table.header), table.place)
        place, found = table.place, _from_table(table)
    SCENARIOS.check(len(found), place)
    if not found:
        raise InputError(f"{place} holds no scenario. Give a name and at least one shock for each.")
    try:
        return [from_fields(name, fields) for name, fields in found]
    except InputError as error:
        raise error.within(place) from None


def _from_toml(document: dict[str, Any], place: str) -> list[tuple[Hashable, dict[str, Any]]]:
    """Each scenario's name and fields, from ["Name"] tables or a list of [[scenario]] tables with names."""
    found: list[tuple[Hashable, dict[str, Any]]] = []
    for key, value in document.items():
        listed = key in ("scenario", "scenarios")
        if listed and isinstance(value, dict) and "name" not in value:
            found += _from_toml(value, place)
            continue
        for fields in value if listed and isinstance(value, list) else [value]:
            if not isinstance(fields, dict) or (listed and "name" not in fields):
                raise InputError(f"{place}: {key} is not a named scenario. Start each with its [name].")
            found.append((str(fields.pop("name", key)), fields))
    return found


def _is_heading(label: str) -> bool:
    word = words(label)
    return word in (*_NAMES, *_LABELS) or bool(_SIZES.fullmatch(word) or RiskFactor.find(label))


def _from_table(table: Table) -> list[tuple[Hashable, dict[str, Any]]]:
    """Each scenario's name and fields. The columns of names and of drivers show which layout it is."""
    heads = [words(name) for name in table.header]
    columns = [at for at, head in enumerate(heads) if head not in _REMARKS and table.cells(at).filled.any()]
    if not columns:
        return []
    name = next((at for at in columns if heads[at] in _NAMES), None)
    label = next((at for at in columns if heads[at] in _LABELS), None)
    if name is None and label is None and not _is_heading(table.header[columns[0]]):
        first = table.text(columns[0]).dropna()
        name = columns[0] if not heads[columns[0]] or first.str.contains(r"^\W*[^\W\d]").all() else None
    values = _values(table, [at for at in columns if at not in (name, label)], heads)
    names = [f"Scenario {row + 1}" for row in range(len(table))] if name is None else _filled(table, name)
    if label is None:
        return [(name, _row(values, row)) for row, name in enumerate(names) if words(str(name)) != "total"]
    return _from_driver_rows(table, _filled(table, label), None if name is None else names, values)


def _from_driver_rows(
    table: Table, drivers: list[str], names: list[str] | None, values: dict[str, list[Any]]
) -> list[tuple[Hashable, dict[str, Any]]]:
    """A table with a driver on each row. Each row `names` its scenario, or else each column is a scenario."""
    size = next((key for key in values if _SIZES.fullmatch(words(key))), None)
    if names is not None and size is None:
        raise InputError(f"{table.place} has scenarios and drivers, but no sizes. Name that column shock.")
    found: dict[Hashable, dict[str, Any]] = {}
    spellings: dict[str, str] = {}  # so that a name which is typed in another case is the same scenario
    for row, driver in enumerate(drivers):
        if words(driver) == "total":
            continue
        cells = _row(values, row)
        unit = cells.pop("unit", "")
        if names is None:
            entries = [(scenario, driver, cell) for scenario, cell in cells.items()]
        elif size in cells:
            unit = unit or "".join(words(size).split()[1:])
            name = spellings.setdefault(" ".join(names[row].casefold().split()).rstrip("."), names[row])
            entries = [(name, *pair) for pair in [(driver, cells.pop(size)), *cells.items()]]
        else:
            raise InputError(f"{table.where(row)}: {driver} has no shock. Give one, or remove the row.")
        for scenario, key, cell in entries:
            fields = found.setdefault(scenario, {})
            cell = f"{cell}{unit}" if unit and key == driver and not isinstance(cell, str) else cell
            if key in fields and (key == driver or fields[key] != cell):
                raise InputError(f"{table.where(row)}: {scenario} has {key} twice. Give it once.")
            fields[key] = cell
    return list(found.items())


def _filled(table: Table, column: int) -> list[str]:
    """A column's text, which must have no blank cell."""
    texts = table.text(column)
    if texts.isna().any():
        where = table.where(int(texts.isna().argmax()))
        raise InputError(f"{where}: {table.header[column] or 'the name'} is blank. Fill it in on every row.")
    return list(texts)


def _row(values: dict[str, list[Any]], row: int) -> dict[str, Any]:
    return {key: cells[row] for key, cells in values.items() if not pd.isna(cells[row])}


def _values(table: Table, columns: list[int], heads: list[str]) -> dict[str, list[Any]]:
    """Each column's cells: text, dates, or sizes that keep any unit written after them."""
    numeric = [at for at in columns if heads[at] not in (*_TEXTS, *_DATES)]
    bare, units = list(table.columns), {}
    for at in numeric:
        # A blank is no shock, so a failed look-up, which other readers take for a blank, must not pass.
        if (failed := matches(table.cells(at).text, "^#")).any():
            raise InputError(
                f"{table.where(int(failed.argmax()))}: {table.header[at]} is a spreadsheet's error. "
                "Give the shock, or leave the cell empty for none."
            )
        texts = table.text(at)
        units[at] = texts.str.extract(f"(?i){UNIT}$")[0]
        if units[at].notna().any():
            bare[at] = Cells.of_series(texts.str.replace(f"(?i){UNIT}$", "", regex=True))
    parsed = replace(table, columns=bare).numbers(numeric).T.tolist() if numeric else []
    numbers = dict(zip(numeric, parsed, strict=True))
    values: dict[str, list[Any]] = {}
    for at in columns:
        key = heads[at] if heads[at] in (*_TEXTS, *_DATES, *_SETTINGS) else table.header[at]
        stated = _HEADED_UNIT.search(key) if not _SIZES.fullmatch(heads[at]) else None
        key, usual = (key[: stated.start()].strip(), stated[1]) if stated else (key, np.nan)
        if not key or key in values:
            raise InputError(f"{table.place}: column {at + 1} is headed {key!r}. Give each its own heading.")
        if key in _DATES:
            values[key] = list(table.dates([at])[:, 0])
        elif key in _TEXTS:
            values[key] = list(table.text(at).str.lower())
        else:
            pairs = zip(numbers[at], units[at].fillna(usual), strict=True)
            values[key] = [
                size if pd.isna(unit) or np.isnan(size) else f"{size}{unit}" for size, unit in pairs
            ]
    return values
