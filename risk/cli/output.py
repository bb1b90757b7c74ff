"""What commands print: results on stdout, as text or JSON; messages and progress on stderr."""

import dataclasses
import json
import math
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date, datetime
from typing import TYPE_CHECKING, Any

import typer

from risk.core.executor import Progress

if TYPE_CHECKING:
    import pandas as pd

    from risk.core.result import Result

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: str, *, stderr: bool = False) -> None:
    """Print plain text. Control characters from a user's file are not passed to the terminal."""
    typer.echo(_CONTROL.sub("?", text), err=stderr)


def log(text: str) -> None:
    """Print plain text on stderr."""
    say(text, stderr=True)


def table_text(table: "pd.DataFrame | pd.Series", rows: int | None = None) -> str:
    """A table rounded for reading. Past `rows` rows, the rest are counted."""
    from risk.core.result import format_figure

    if table.empty:
        return "None."
    rest = f"\n... and {len(table) - rows:,} more" if rows and len(table) > rows else ""
    return table.iloc[:rows].map(format_figure).to_string() + rest


def show(
    result: "Result",
    as_json: bool = False,
    *,
    tables: "Mapping[str, pd.DataFrame | pd.Series] | None" = None,
    fields: Mapping[str, object] | None = None,
    rows: int | None = 80,
) -> None:
    """Print a result's summary, further `tables` by title, and where its figures come from.

    Text shows `rows` rows of each table. JSON has them all, unrounded, with `fields` at its top level,
    each table under its title in snake case, "summary", and the provenance's fields.
    """
    tables = tables or {}
    if as_json:
        keyed = {re.sub(r"\W+", "_", title.lower()).strip("_"): table for title, table in tables.items()}
        fields = fields or {}
        show_json({**fields, **result.provenance.to_dict(), "summary": result.summary(), **keyed, **fields})
        return
    parts = [table_text(result.summary(), rows)]
    parts += [f"{title}\n{table_text(table, rows)}" for title, table in tables.items()]
    say("\n\n".join([*parts, "\n".join(result.provenance.lines())]).rstrip())


def show_json(value: object) -> None:
    """Print strict JSON, in which a missing figure is null. See `plain`."""
    typer.echo(json.dumps(plain(value), indent=2, allow_nan=False))


def plain(value: Any) -> Any:
    """JSON values. A Series is an object by label, and a DataFrame an object of rows by label.

    Where labels repeat or have several levels, it is a list of rows instead, each holding its labels.
    """
    import numpy as np
    import pandas as pd

    if isinstance(value, pd.DataFrame | pd.Series):
        if not value.index.is_unique or value.index.nlevels > 1:
            return plain(value.reset_index().to_dict("records"))
        return plain(value.to_dict("index") if isinstance(value, pd.DataFrame) else value.to_dict())
    if isinstance(value, Mapping):
        return {_key(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray | pd.Index):
        return [plain(item) for item in value]
    if dataclasses.is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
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
    return " ".join(map(_key, label)) if isinstance(label, tuple) else str(plain(label))


@contextmanager
def progress_bar(title: str) -> Iterator[Progress | None]:
    """A `progress=` callback that draws on stderr, or None if that is not a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = progress.TextColumn("{task.description}", markup=False), progress.BarColumn()
    counts = progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
    with progress.Progress(
        *columns, *counts, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task(title, visible=False)
        yield lambda done, total: bar.update(task, completed=done, total=total, visible=True)
