"""What a report was made from, so that it can be made again."""

import hashlib
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

import risk
from risk.core.errors import InputError
from risk.core.json_values import plain
from risk.ingest.inputs import SERIES
from risk.market.market import Market
from risk.pricing import Book
from risk.report.config import ReportConfig, is_file_name

_LIBRARIES = ("numpy", "scipy", "pandas")


def file_hashes(config: ReportConfig) -> list[dict[str, str]]:
    """The SHA-256 of each file that a config names. An unreadable one is for its reader to refuse."""
    paths = [(role, path) for role, source in config.data.sources.items() for path in source.paths()]
    paths += [("scenarios", Path(name)) for name in config.analysis.scenarios if is_file_name(name)]
    found = []
    for role, path in paths:
        try:
            if path.is_file():
                with path.open("rb") as file:
                    digest = hashlib.file_digest(file, "sha256").hexdigest()
                found.append({"input": role, "source": path.name, "sha256": digest})
        except OSError:
            continue
    return found


def table_hashes(book: Book, market: Market) -> list[dict[str, str]]:
    """The SHA-256 of each table as it was loaded, up to the market's date, wherever it came from."""
    tables = {f"curves:{name}": curve.yields for name, curve in market.curves.items()}
    tables |= {name: table for name in SERIES if (table := getattr(market, name)) is not None}
    known = {name: table.loc[: pd.Timestamp(market.as_of)] for name, table in tables.items()}
    known = {name: table.dropna(axis=1, how="all") for name, table in known.items()}
    return [
        {"input": name, "source": "as loaded", "sha256": _digest(table)}
        for name, table in {"book": book.positions, **known}.items()
    ]


def settings_of(config: ReportConfig) -> dict[str, Any]:
    """Every setting that bears on the figures, defaults included. Delivery is left out."""
    try:
        data = plain(config.data.to_dict())
    except InputError:
        data = None
    return {"data": data, **config.model_dump(mode="json", include={"analysis", "limits", "freshness"})}


def versions() -> dict[str, str]:
    """The versions of Eigenrisk, Python and the numerical libraries."""
    libraries = {name: version(name) for name in _LIBRARIES}
    return {"eigenrisk": risk.__version__, "python": platform.python_version(), **libraries}


def _digest(table: pd.DataFrame) -> str:
    rows = pd.util.hash_pandas_object(table).to_numpy().astype("<u8")
    return hashlib.sha256(repr(list(table.columns)).encode() + rows.tobytes()).hexdigest()
