"""The `risk events` command."""

from typing import Annotated

import typer

import risk
from risk.cli.options import Json, shared_options
from risk.cli.output import Extra, show
from risk.ingest.inputs import Inputs


@shared_options
def command(
    inputs: Inputs,
    days: Annotated[int, typer.Option(min=1, help="How many business days to look ahead.")] = 40,
    top: Annotated[int, typer.Option(min=1, help="How many risk factors to print multipliers for.")] = 24,
    as_json: Json = False,
) -> None:
    """List coming payrolls, CPI releases and policy meetings, and what each adds to volatility."""
    has_book = inputs.book or inputs.liabilities or inputs.sample_name
    book, market = inputs.load() if has_book else (None, inputs.load_market())
    result = risk.var.upcoming_events(market, book, days=days)
    title = "Volatility on an event day, times an ordinary day's"
    show(result, as_json, Extra(None, title, result.largest_multipliers(top).round(2)))
