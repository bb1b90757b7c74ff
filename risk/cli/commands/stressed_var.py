"""`risk stressed-var`"""

from typing import Annotated

import typer

import risk
from risk.cli.options import Json, shared_options
from risk.cli.output import progress_bar, show
from risk.ingest.inputs import Inputs


@shared_options
def command(
    inputs: Inputs,
    confidence: Annotated[float, typer.Option(help="Of VaR, as a fraction.")] = 0.99,
    es_confidence: Annotated[float, typer.Option(help="Of ES, as a fraction.")] = 0.975,
    horizon: Annotated[int, typer.Option(help="Business days.")] = 1,
    search: Annotated[str, typer.Option(metavar="es|var", help="The measure to make largest.")] = "es",
    window: Annotated[int | None, typer.Option(help="Moves in a period. Default: a year's.")] = None,
    end: Annotated[
        str | None, typer.Option(metavar="YYYY-MM-DD", help="Take the period that ends then, not the worst.")
    ] = None,
    by: Annotated[list[str] | None, typer.Option(metavar="TAG", help="Also break down by a tag.")] = None,
    as_json: Json = False,
) -> None:
    """VaR and expected shortfall on the book's worst twelve months of history."""
    with progress_bar("Downloading") as progress:
        book, market = inputs.load(progress)
    result = risk.var.stressed_var(
        book, market, confidence, horizon, es_confidence=es_confidence, search=search, window=window, end=end
    )
    fields = {name: getattr(result, name) for name in ("var", "es", "start", "end", "factors", "positions")}
    show(result, as_json, tables={f"By {tag}": result.by(tag) for tag in by or ()}, fields=fields)
