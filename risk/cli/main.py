"""The entry point of the `risk` command: finds the commands, and turns errors into exit codes."""

import importlib
import io
import os
import pkgutil
import re
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import risk
from risk.cli import commands
from risk.cli.advice import in_flags
from risk.cli.output import ExitCode, log
from risk.core.errors import DataUnavailable, InputError

_HELP = ("--help", "-h")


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
    3 data stale or unreachable, 4 limit breached, 5 report not delivered, 1 any other fault.
    """


class _Command(TyperCommand):
    def invoke(self, ctx: Any) -> Any:
        """Run the command, and give an error's remedies as this command's flags."""
        try:
            return super().invoke(ctx)
        except InputError as error:
            if error.interface != "python":
                raise
            raise error.worded_for("command", in_flags(error, self.params)) from None

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse a second file where one is read, which would otherwise replace the first unseen."""
        given = self.make_parser(ctx).parse_args(list(args))[2]
        for option in given:
            if "PATH" in (option.metavar or "") and not option.multiple and given.count(option) > 1:
                raise InputError(f"{option.opts[0]} is given more than once, but takes one file. Name one.")
        return super().parse_args(ctx, args)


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
        module = importlib.import_module(f"{commands.__name__}.{found[name]}")
        # The list of commands would otherwise cut each one's first sentence to fit a line.
        summary = re.split(r"(?<=\.)\s", module.command.__doc__ or "")[0]
        if wanted in _HELP:  # the list shows no flags, and declaring them takes most of its time
            app.command(name, short_help=summary)(lambda: None)
        else:
            app.command(name, cls=_Command, short_help=summary)(module.command)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command line and exit. Set RISK_DEBUG=1 to see the traceback of a fault."""
    words = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows gives a pipe or a file its local code page, which cannot hold every id.
            stream.reconfigure(errors="backslashreplace")
    try:
        build_app(words[0])(words, prog_name="risk")
    except InputError as error:
        log(f"Error: {error}")
        sys.exit(ExitCode.DATA_UNAVAILABLE if isinstance(error, DataUnavailable) else ExitCode.BAD_INPUT)
    except Exception as error:
        if os.environ.get("RISK_DEBUG"):
            raise
        log(f"Failed: {type(error).__name__}: {error}\nSet RISK_DEBUG=1 to see where.")
        sys.exit(ExitCode.FAULT)
