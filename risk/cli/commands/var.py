"""The `risk var` command."""

from concurrent.futures import Executor
from typing import Annotated, Any

import typer

import risk
from risk.cli.flags import By, Relative, Units
from risk.cli.loading import load_active
from risk.cli.model_options import options_from
from risk.cli.options import Json, shared_options
from risk.cli.output import Extra, by_tag, progress_bar, show
from risk.config.var import VaRConfig
from risk.ingest.inputs import Inputs


@shared_options
@options_from(VaRConfig)
def command(
    inputs: Inputs,
    executor: Executor | None,
    by: By = None,
    top: Annotated[int, typer.Option(min=0, help="How many of the largest contributors to print.")] = 10,
    compare: Annotated[bool, typer.Option("--compare", help="Show every method side by side.")] = False,
    relative: Relative = None,
    units: Units = "money",
    as_json: Json = False,
    **options: Any,
) -> None:
    """Measure value at risk and expected shortfall, by factor and by position."""
    book, market = load_active(inputs, relative, units)
    with progress_bar("Simulating") as progress:
        result = risk.value_at_risk(book, market, executor=executor, progress=progress, **options)
    extras = [Extra(None, "Value, carry and other risks", result.beside())]
    if top:
        largest = result.positions.iloc[result.by_position.reset_index(drop=True).abs().nlargest(top).index]
        extras.append(Extra(None, "Largest contributors", largest))
    extras += [by_tag(tag, result.by(tag)) for tag in by or ()]
    if compare:
        del options["method"]
        with progress_bar("Comparing") as progress:
            methods = risk.var.compare_methods(book, market, executor=executor, progress=progress, **options)
        extras.append(Extra("methods", f"Methods. {methods.verdict}", methods.summary()))
        extras.append(Extra("missed_by_factors", None, methods.missed))
    show(result, as_json, *extras)
