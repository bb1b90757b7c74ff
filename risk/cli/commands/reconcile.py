"""The `risk reconcile` command."""

from typing import Annotated

import typer

import risk
from risk.cli.flags import flag
from risk.cli.options import Json, shared_options
from risk.cli.output import Extra, log, show
from risk.ingest.inputs import Inputs

_MOST_ROWS = 20


@shared_options
def command(
    inputs: Inputs,
    out: Annotated[str | None, flag("PATH", "Also save every position as CSV.")] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with code 2 on a large difference.")] = False,
    as_json: Json = False,
) -> None:
    """Compare our prices, yields and durations with those that the book's file publishes."""
    from risk.tables import write_csv

    book, market = inputs.load()
    result = risk.reconcile(book, market)
    if out:
        write_csv(result.positions, out, index=True)
        log(f"Saved {len(result.positions):,} rows to {out}")
    checked = result.positions[~result.positions["calibrated"]].drop(columns=["unit", "calibrated"])
    tables = {
        "By tenor, as losses per +1 bp": result.by_tenor(),
        "Largest differences, without calibrated figures": checked.iloc[:_MOST_ROWS],
    }
    show(result, as_json, *(Extra(None, title, table) for title, table in tables.items() if len(table)))
    if strict and result.caution:
        raise risk.InputError("There are large differences. Check the terms of those positions.")
