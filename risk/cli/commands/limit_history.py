"""The `risk limit-history` command."""

from pathlib import Path
from typing import Annotated

import typer

import risk
from risk.cli.flags import DAY, flag
from risk.cli.options import Json
from risk.cli.output import Extra, show


def command(
    folder: Annotated[Path | None, typer.Argument(help="The report folder. Default: reports.")] = None,
    workspace: Annotated[str | None, flag("NAME", "Use a workspace's runs.")] = None,
    start: Annotated[str | None, flag(DAY, "The first date.")] = None,
    end: Annotated[str | None, flag(DAY, "The last date.")] = None,
    title: Annotated[str | None, typer.Option(help="The report's title, if the folder has several.")] = None,
    as_json: Json = False,
) -> None:
    """Show the use of each limit over the stored runs, and its breaches."""
    if folder and workspace is not None:
        raise risk.InputError("Both a folder and --workspace are named. Leave one out.")
    if workspace is not None:
        folder = risk.Workspace(workspace).reports
    result = risk.report.limit_history(folder or "reports", start, end, title=title)
    spells = Extra(None, "Breaches, latest first", result.breaches.set_index(["name", "scope"]))
    show(result, as_json, *([spells] if len(result.breaches) else []))
