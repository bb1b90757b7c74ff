"""The `risk relative-value` command."""

from dataclasses import replace
from typing import Annotated

import typer

import risk
from risk.cli.flags import flag
from risk.cli.model_options import options_from
from risk.cli.options import Json, shared_options
from risk.cli.output import Extra, log, show
from risk.config.hedge import RelativeValueConfig
from risk.core.errors import InputError
from risk.ingest.inputs import Inputs

_TRADE = "Add the tickets of a listed trade, such as 2Y-5Y-10Y."


@shared_options
@options_from(RelativeValueConfig)
def command(
    inputs: Inputs,
    window: int,
    factors: int,
    horizon: int,
    model: str,
    top: Annotated[int, typer.Option(help=RelativeValueConfig.options()["top"].help)] = 10,
    curve: Annotated[str | None, flag("NAME", "The curve to screen. Default: the first.")] = None,
    trade: Annotated[str | None, flag("NAME", _TRADE)] = None,
    dv01: Annotated[float, typer.Option(help="The DV01 of that trade's main leg.")] = 10_000,
    out: Annotated[str | None, flag("PATH", "Save those tickets as CSV.")] = None,
    as_json: Json = False,
) -> None:
    """Find rich and cheap tenors, and rank curve trades. With --book, also find rich and cheap bonds."""
    from risk.tables import write_csv

    if out and not trade:
        raise InputError("--out saves the tickets of one trade. Name it with --trade.")
    market = inputs.load_market()
    result = risk.hedging.rich_cheap(market, curve, window=window, factors=factors)
    screen = risk.hedging.curve_trades(market, curve, window=window, horizon=horizon, top=top)
    extras, notes = [Extra("trades", "Trades", screen.summary())], screen.provenance.notes
    if inputs.book is not None:
        bonds = risk.hedging.bond_curve(inputs.load_book(market.as_of), market, model, curve)
        extras.append(Extra("bonds", "Bonds", bonds.summary()))
        notes += (*bonds.provenance.notes, *filter(None, [bonds.provenance.left_out]))
    if trade:
        tickets = screen.tickets(trade, dv01).positions
        extras.append(Extra("tickets", "Tickets", tickets))
    if out:
        write_csv(tickets, out, index=True)
        log(f"Saved the tickets to {out}")
    show(replace(result, provenance=result.provenance.noting(notes)), as_json, *extras)
