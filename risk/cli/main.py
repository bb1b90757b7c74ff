"""The entry point of the `risk` command: finds the commands, and turns errors into exit codes."""

import importlib
import os
import pkgutil
import sys
from collections.abc import Sequence
from enum import IntEnum
from typing import Annotated

import typer

import risk
from risk.cli import commands
from risk.cli.options import hint_for
from risk.cli.output import log
from risk.core.errors import DataUnavailable, InputError


class ExitCode(IntEnum):
    """What a scheduler sees. Success is 0."""

    FAULT = 1
    BAD_INPUT = 2
    DATA_UNAVAILABLE = 3
    LIMIT_BREACH = 4


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"eigenrisk {risk.__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Yield-curve and portfolio risk built on principal components.

    With no data named, commands run on a simulated sample. Exit codes: 0 success, 2 bad input,
    3 data stale or unreachable, 4 limit breached, 1 any other fault.
    """


def build_app(wanted: str = "") -> typer.Typer:
    """The program with every command, or with `wanted` alone if that is one: it starts sooner."""
    app = typer.Typer(
        callback=_root,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 110},
    )
    found = {module.name.replace("_", "-"): module.name for module in pkgutil.iter_modules(commands.__path__)}
    for name in [wanted] if wanted in found else found:
        app.command(name)(importlib.import_module(f"{commands.__name__}.{found[name]}").command)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command line and exit. Set RISK_DEBUG=1 to see the traceback of a fault."""
    words = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        build_app(words[0])(words, prog_name="risk")
    except InputError as error:
        log(f"Error: {error}{hint_for(error)}")
        sys.exit(ExitCode.DATA_UNAVAILABLE if isinstance(error, DataUnavailable) else ExitCode.BAD_INPUT)
    except Exception as error:
        if os.environ.get("RISK_DEBUG"):
            raise
        log(f"Failed: {type(error).__name__}: {error}\nSet RISK_DEBUG=1 to see where.")
        sys.exit(ExitCode.FAULT)
