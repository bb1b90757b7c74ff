"""`risk factors`"""

from typing import Annotated

import typer

import risk
from risk.cli.options import Json, shared_options
from risk.cli.output import progress_bar, show
from risk.ingest.inputs import Inputs


@shared_options
def command(
    inputs: Inputs,
    start: Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="First date. Default: all.")] = None,
    components: Annotated[int, typer.Option(min=1, help="Loadings to print.")] = 3,
    on: Annotated[str, typer.Option(metavar="changes|levels", help="What to decompose.")] = "changes",
    halflife: Annotated[
        float | None, typer.Option(help="Rows after which a row's weight has halved.")
    ] = None,
    tenors: Annotated[str | None, typer.Option(metavar="2Y,5Y,10Y", help="Fit these tenors only.")] = None,
    as_json: Json = False,
) -> None:
    """Shift, twist and curvature of a curve history."""
    with progress_bar("Downloading") as progress:
        market = inputs.load_market(progress)
    chosen = None if tenors is None else tenors.split(",")
    factors = risk.curve_factors(market, start, on=on, halflife=halflife, tenors=chosen)
    fields = {"explained": factors.explained, "volatility": factors.volatility}
    show(factors, as_json, tables={"Loadings": factors.loadings.iloc[:, :components]}, fields=fields)
