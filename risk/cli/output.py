"""What commands give: text or JSON on stdout, messages and progress on stderr, and an exit code."""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NamedTuple

import typer

from risk.core.json_values import json_ready
from risk.core.parallel import Progress

if TYPE_CHECKING:
    import pandas as pd

    from risk.core.result import Result

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class ExitCode(IntEnum):
    """What a scheduler sees. Success is 0."""

    FAULT = 1
    BAD_INPUT = 2
    DATA_UNAVAILABLE = 3
    LIMIT_BREACH = 4
    NOT_DELIVERED = 5


def say(text: str, *, stderr: bool = False) -> None:
    """Print plain text. Control characters from a user's file are not passed to the terminal."""
    typer.echo(_CONTROL.sub("?", text), err=stderr)


def log(text: str) -> None:
    """Print plain text on stderr."""
    say(text, stderr=True)


def table_text(table: "pd.DataFrame | pd.Series", rows: int | None = None) -> str:
    """A table rounded for reading. Past `rows` rows, the rest are counted."""
    import pandas as pd

    from risk.core.result import format_figure

    if table.empty:
        return "None."
    rest = f"\n... and {len(table) - rows:,} more" if rows and len(table) > rows else ""
    with pd.option_context("display.max_colwidth", None):
        return table.iloc[:rows].map(format_figure).to_string() + rest


class Extra(NamedTuple):
    """A table or figure that a command prints beside its result.

    Attributes
    ----------
    key : str or None
        Its key in JSON. None leaves it out of JSON, as when the result's `to_dict` already has it.
    title : str or None
        Its heading in text. None leaves it out of text.
    value : DataFrame or Series
        Without a title, any value that JSON can hold.
    """

    key: str | None
    title: str | None
    value: Any


def in_percent(table: "pd.DataFrame", *columns: str) -> "pd.DataFrame":
    """A table whose `columns` are turned from fractions into percent, and headed so."""
    shown = table.assign(**{name: 100 * table[name] for name in columns})
    return shown.rename(columns={name: f"{name} (%)" for name in columns})


def by_tag(tag: str, table: "pd.DataFrame | pd.Series") -> Extra:
    """The table that `--by TAG` asks for. Its key is `by_` and the tag in snake case."""
    return Extra("_".join(["by", *re.findall(r"\w+", tag.lower())]), f"By {tag}", table)


def show(result: "Result", as_json: bool = False, *extras: Extra, rows: int | None = 80) -> None:
    """Print a result's summary, the `extras`, and where its figures come from.

    Text shows `rows` rows of each table. JSON is `result.to_dict()` and the extras, whole and unrounded.
    """
    if as_json:
        whole = result.to_dict()
        # A tag's name is the user's, and must not replace one of the result's own keys.
        show_json(whole | {key: value for key, _, value in extras if key and key not in whole})
        return
    parts = [table_text(result.summary(), rows)]
    parts += [f"{title}\n{table_text(table, rows)}" for _, title, table in extras if title]
    say("\n\n".join([*parts, "\n".join(result.provenance.lines())]).rstrip())


def show_table(table: "pd.DataFrame", as_json: bool, *footer: str) -> None:
    """Print a bare table. Text has the lines of the `footer` beneath it."""
    if as_json:
        show_json(table)
    else:
        say("\n".join([table_text(table), "", *footer]).rstrip())


def show_json(value: object) -> None:
    """Print strict JSON, in which a missing figure is null. See `json_ready`."""
    typer.echo(json.dumps(json_ready(value), indent=2, allow_nan=False))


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
