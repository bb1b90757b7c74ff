"""The `risk exposures` command."""

from typing import Annotated

import typer

import risk
from risk.cli.flags import GroupBy, Relative, Units
from risk.cli.loading import load_active
from risk.cli.options import Json, shared_options
from risk.cli.output import Extra, by_tag, show
from risk.ingest.inputs import Inputs


@shared_options
def command(
    inputs: Inputs,
    by: GroupBy = "type",
    horizon: Annotated[
        int, typer.Option(help="The business days over which to give carry and roll-down.")
    ] = 1,
    relative: Relative = None,
    units: Units = "money",
    as_json: Json = False,
) -> None:
    """Show value, key-rate DV01, factor exposures, CS01, vega and carry."""
    book, market = load_active(inputs, relative, units)
    result = risk.sensitivities(book, market, horizon=horizon)
    key_rate = Extra("key_rate_dv01", "Key-rate DV01", result.key_rate.sum())
    compared = []
    if result.is_relative:
        titles = {"key_rate": "Key-rate DV01", "factor": "P&L per +1 bp of score", "spread": "CS01 by spread"}
        compared = [Extra(f"{name}_compared", title, result.compared(name)) for name, title in titles.items()]
        compared.append(Extra("weights", f"Weights by {by} (fractions of net assets)", result.weights(by)))
        key_rate = key_rate._replace(title=None)
    grid = result.vega_grid
    vega = [
        Extra("vega_by_bucket", None, result.vega.sum()),
        Extra(None, "Vega by bucket", grid.where(grid != 0)),
    ]
    show(result, as_json, key_rate, *compared, *(vega if len(grid) else []), by_tag(by, result.by(by)))
