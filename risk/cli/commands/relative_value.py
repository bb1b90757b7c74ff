"""`risk relative-value`"""

from dataclasses import replace
from typing import Annotated

import typer

import risk
from risk.cli.options import Json, shared_options
from risk.cli.output import log, progress_bar, show
from risk.core.errors import InputError
from risk.ingest.inputs import Inputs


@shared_options
def command(
    inputs: Inputs,
    curve: Annotated[str | None, typer.Option(metavar="NAME", help="Default: the first curve.")] = None,
    window: Annotated[int, typer.Option(help="The latest dates, over which means are taken.")] = 250,
    factors: Annotated[int, typer.Option(help="1, 2 or 3 of shift, twist and curvature.")] = 3,
    horizon: Annotated[int, typer.Option(help="Business days of reversion, carry and roll-down.")] = 21,
    top: Annotated[int, typer.Option(help="How many spreads and butterflies to list.")] = 10,
    trade: Annotated[
        str | None, typer.Option(metavar="NAME", help="Add the tickets of a listed trade, such as 2Y-5Y-10Y.")
    ] = None,
    dv01: Annotated[float, typer.Option(help="Of that trade's main leg.")] = 10_000,
    out: Annotated[
        str | None, typer.Option("--out", metavar="PATH", help="Save those tickets as CSV.")
    ] = None,
    model: Annotated[
        str, typer.Option(help="Fitted to the prices in --book: svensson, nelson-siegel or spline.")
    ] = "svensson",
    as_json: Json = False,
) -> None:
    """Rich and cheap tenors, ranked spreads and butterflies, and with --book, rich and cheap bonds."""
    from risk.tables import write_csv

    if out and not trade:
        raise InputError("--out saves the tickets of one trade. Name it with --trade.")
    with progress_bar("Downloading") as progress:
        market = inputs.load_market(progress)
    result = risk.hedging.rich_cheap(market, curve, window=window, factors=factors)
    screen = risk.hedging.curve_trades(market, curve, window=window, horizon=horizon, top=top)
    tables, notes = {"Trades": screen.summary()}, screen.provenance.notes
    if inputs.book is not None:
        bonds = risk.hedging.bond_curve(inputs.load_book(), market, model, curve)
        tables["Bonds"] = bonds.summary()
        notes += (*bonds.provenance.notes, *filter(None, [bonds.provenance.left_out]))
    if trade:
        tables["Tickets"] = screen.tickets(trade, dv01).positions
    if out:
        write_csv(tables["Tickets"], out, index=True)
        log(f"Saved the tickets to {out}")
    show(replace(result, provenance=result.provenance.noting(notes)), as_json, tables=tables)
