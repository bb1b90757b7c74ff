"""The `risk vols` command."""

from typing import Annotated

import typer

import risk
from risk.cli.flags import flag
from risk.cli.options import Json, shared_options
from risk.cli.output import Extra, show
from risk.ingest.inputs import Inputs


@shared_options
def command(
    inputs: Inputs,
    of: Annotated[str | None, flag("CODE", "The surface's currency. Default: the first.")] = None,
    expiry: Annotated[str, typer.Option(help="The expiry of the swaption whose smile is printed.")] = "1Y",
    tenor: Annotated[str, typer.Option(help="The swap tenor of that swaption.")] = "10Y",
    sabr: Annotated[bool, typer.Option("--sabr", help="Also print SABR's parameters.")] = False,
    factors: Annotated[
        bool, typer.Option("--factors", help="Print the factors of its history instead.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Show the volatility surface in bp and a smile, or the factors of the surface's history."""
    market = inputs.load_market()
    if factors:
        fitted = risk.vol_factors(market, currency=of)
        title = "Move of one standard deviation of {}, in percent"
        show(
            fitted,
            as_json,
            *(Extra(name, title.format(name), fitted.moves(name)) for name in fitted.names[:3]),
        )
        return
    surface = risk.vol_surface(market, of)
    smile, caplets = surface.smile(expiry, tenor), surface.caplets
    extras = [
        Extra(
            "smile",
            f"Smile of {smile.name}, by bp from the forward rate" if surface.has_smile else None,
            smile,
        ),
        Extra(
            None,
            "Caplets, by years and strike" if len(caplets) else None,
            caplets.drop_duplicates(),
        ),
    ]
    show(surface, as_json, *extras, *([Extra("sabr", "SABR", surface.sabr)] if sabr else []), rows=None)
