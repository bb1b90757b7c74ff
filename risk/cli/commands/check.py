"""`risk check`"""

from dataclasses import replace
from typing import Annotated

import typer

import risk
from risk.cli.options import Json, shared_options
from risk.cli.output import progress_bar, say, show
from risk.core.errors import InputError
from risk.ingest.inputs import SERIES, Inputs

_MOST_LINES = 25


@shared_options
def command(
    inputs: Inputs,
    everything: Annotated[bool, typer.Option("--all", help="List every finding, notes too.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with code 2 if there is an error.")] = False,
    as_json: Json = False,
) -> None:
    """Report gaps, bad ticks and what was inferred in the data."""
    if inputs.sample_name:
        quality = risk.check_data(inputs.load_market())
    else:
        with progress_bar("Downloading") as progress:
            curves = inputs.load_curves(progress) if inputs.curves else None
            series = {table: inputs.load_series(table, progress) for table in SERIES}
        quality = risk.check_data(curves, as_of=inputs.as_of, **series)
    if inputs.book:
        book = inputs.load_book()
        told = f"{book.source}: {len(book.positions):,} positions read, {len(book.skipped):,} left out."
        quality = replace(quality, provenance=quality.provenance.noting([told, *book.notes]))
    show(quality, as_json, fields={"ok": quality.ok, "findings": quality.findings.to_dict("records")})
    lines = quality.lines() if everything else quality.lines(["error", "warning"])[:_MOST_LINES]
    if rest := len(quality.findings) - len(lines):
        lines.append(f"--all lists {rest:,} more.")
    if not as_json:
        say("\n" + "\n".join(lines or ["Nothing suspect was found."]))
    if strict and not quality.ok:
        raise InputError("The data holds values that cannot be right. Mend them at their source.")
