"""Stored runs: `runs/DATE/NUMBER` in a report folder. A run is written once and never changed."""

import io
import json
import math
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd

from risk.core.errors import InputError
from risk.pricing import Book

SCHEMA_VERSION = 1
"""Of report.json and of stored runs. Keys may be added within a version; any other change raises it."""

SUMMARY, BOOK = "summary.json", "book.parquet"
_NUMBERS = ("var", "es", "dv01", "confidence", "horizon")
_NEEDED = {*_NUMBERS, "title", "generated", "simulated", "currency", "method", "status"}


@dataclass(frozen=True, eq=False)
class StoredRun:
    """A report as it was published. `summary` holds the top-level figures of its report.json."""

    folder: Path
    summary: dict[str, Any]

    @property
    def as_of(self) -> date:
        """The date of its figures."""
        return date.fromisoformat(self.summary["as_of"])

    def figures(self) -> dict[str, Any]:
        """Its whole report.json."""
        return read_figures(self.folder / "report.json")

    def book(self) -> Book:
        """The positions that it measured."""
        try:
            positions = pd.read_parquet(self.folder / BOOK)
        except (OSError, ValueError) as error:
            raise _damaged(self.folder / BOOK) from error
        source, simulated = f"the run of {self.as_of}", self.summary["simulated"]
        return Book(positions, source=source, as_of=self.summary.get("book_as_of"), simulated=simulated)


def open_run(folder: str | os.PathLike[str]) -> StoredRun:
    """The run in a folder such as reports/runs/2026-12-31/1."""
    return StoredRun(Path(folder), read_figures(Path(folder) / SUMMARY))


def stored_runs(out: str | os.PathLike[str]) -> list[StoredRun]:
    """The last run of each date in a report folder, oldest first."""
    return [open_run(folders[0]) for _, folders in run_folders(Path(out))][::-1]


def run_folders(out: Path) -> Iterator[tuple[str, list[Path]]]:
    """Each ISO date that has runs, with their folders. Both come latest first."""
    for day in sorted((out / "runs").glob("????-??-??"), reverse=True):
        if folders := [folder for folder in day.glob("*") if re.fullmatch("[0-9]+", folder.name)]:
            yield day.name, sorted(folders, key=lambda folder: -int(folder.name))


def series_of(summary: dict[str, Any]) -> tuple[Any, ...]:
    """What runs have in common if one follows on from another."""
    return summary["title"], summary["currency"], summary["simulated"]


def book_bytes(positions: pd.DataFrame) -> bytes:
    """Positions as Parquet. A column that mixes kinds of value, such as dates and tenors, becomes text."""
    mixed = [name for name, dtype in positions.dtypes.items() if pd.api.types.is_object_dtype(dtype)]
    texts = {name: positions[name].astype("str").str.removesuffix(" 00:00:00") for name in mixed}
    table, stream = positions.copy(), io.BytesIO()
    table[mixed], table.attrs = pd.DataFrame(texts, table.index), {}
    table.to_parquet(stream)
    return stream.getvalue()


def read_figures(path: Path) -> dict[str, Any]:
    """A report.json or summary.json in a format that this version knows."""
    try:
        figures = json.loads(path.read_bytes())
        if known := figures["schema_version"] <= SCHEMA_VERSION:
            date.fromisoformat(figures["as_of"])
            if _NEEDED - figures.keys() or not all(math.isfinite(figures[key]) for key in _NUMBERS):
                raise KeyError
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise _damaged(path) from error
    if not known:
        raise InputError(
            f"{path} has format {figures['schema_version']}, and this version reads up to {SCHEMA_VERSION}. "
            "Upgrade eigenrisk."
        )
    return figures


def _damaged(path: Path) -> InputError:
    return InputError(f"{path} is missing or damaged. Restore it, or delete its folder.")
