"""The `risk init` command."""

from pathlib import Path
from typing import Annotated

import typer

import risk
from risk.cli.output import log


def command(
    path: Annotated[Path, typer.Argument(help="The file to write, or a folder for report.toml.")] = Path(
        "report.toml"
    ),
) -> None:
    """Write a commented config for `risk report`. No file is overwritten."""
    path = path / "report.toml" if path.is_dir() or not path.suffix else path
    text = risk.report.example_config()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise risk.InputError(f"Cannot write {path}: {error.strerror}. Give another name.") from error
    log(f"Wrote {path}. Name your data in it, then run: risk report {path}")
