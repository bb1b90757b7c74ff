"""The `risk credit-factors` command."""

from typing import Annotated, Any

import typer

import risk
from risk.cli.flags import Start, flag
from risk.cli.model_options import options_from
from risk.cli.options import Json, shared_options
from risk.cli.output import Extra, show
from risk.config.factors import FactorsConfig
from risk.ingest.inputs import Inputs


@shared_options
@options_from(FactorsConfig)
def command(
    inputs: Inputs,
    start: Start = None,
    components: Annotated[int, typer.Option(min=1, help="How many factors to print.")] = 3,
    series: Annotated[str | None, flag("IG,HY", "Fit these spreads only.")] = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Fit market, quality and further factors to several spread histories."""
    market = inputs.load_market()
    factors = risk.credit_factors(market, start, series=series.split(",") if series else None, **options)
    show(
        factors,
        as_json,
        Extra("loadings", "Loadings", factors.loadings.iloc[:, :components]),
        Extra("moves", "Move for one standard deviation (bp)", factors.moves.iloc[:, :components]),
    )
