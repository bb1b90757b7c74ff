"""The `risk factors` command."""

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
    components: Annotated[int, typer.Option(min=1, help="How many factors' loadings to print.")] = 3,
    tenors: Annotated[str | None, flag("2Y,5Y,10Y", "Fit these tenors only.")] = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Fit shift, twist and curvature to a curve's history."""
    market = inputs.load_market()
    chosen = None if tenors is None else tenors.split(",")
    factors = risk.curve_factors(market, start, tenors=chosen, **options)
    show(factors, as_json, Extra("loadings", "Loadings", factors.loadings.iloc[:, :components]))
