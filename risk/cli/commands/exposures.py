"""`risk exposures`"""

from typing import Annotated

import typer

import risk
from risk.cli.options import Json, shared_options
from risk.cli.output import progress_bar, show
from risk.ingest.inputs import Inputs


@shared_options
def command(
    inputs: Inputs,
    by: Annotated[
        str, typer.Option(metavar="TAG", help="Group by a tag, type, curve, currency or id.")
    ] = "type",
    horizon: Annotated[int, typer.Option(help="Business days of carry and roll-down.")] = 1,
    as_json: Json = False,
) -> None:
    """Value, key-rate DV01, factor exposures, CS01, vega and carry."""
    with progress_bar("Downloading") as progress:
        book, market = inputs.load(progress)
    result = risk.sensitivities(book, market, horizon=horizon)
    tables = {"Key-rate DV01": result.key_rate.sum(), f"By {by}": result.by(by)}
    show(
        result, as_json, tables=tables, fields={"value": result.positions["value"].sum(), "dv01": result.dv01}
    )
