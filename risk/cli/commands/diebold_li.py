"""The `risk diebold-li` command."""

from typing import Annotated

import typer

import risk
from risk.cli.flags import Start, WhichCurve
from risk.cli.options import Json, shared_options
from risk.cli.output import Extra, show
from risk.config.term_structure import FORECAST_MONTHS
from risk.ingest.inputs import Inputs


@shared_options
def command(
    inputs: Inputs,
    start: Start = None,
    of: WhichCurve = None,
    months: Annotated[
        list[int] | None,
        typer.Option(help="How many months ahead to forecast. Repeat it for several. Default: 1, 6 and 12."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Forecast the curve with the Diebold-Li model, and score it against a random walk."""
    market = inputs.load_market()
    found = risk.diebold_li(market, start, curve=of, months=months or FORECAST_MONTHS)
    show(found, as_json, Extra(None, "Zero rates (%), by months ahead", found.forecast))
