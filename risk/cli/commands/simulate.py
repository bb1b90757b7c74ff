"""The `risk simulate` command."""

from concurrent.futures import Executor
from typing import Annotated, Any

import typer

import risk
from risk.cli.flags import flag
from risk.cli.model_options import options_from
from risk.cli.options import Json, shared_options
from risk.cli.output import Extra, log, progress_bar, show
from risk.config.paths import DRIFTS, LAYOUTS, MEASURES, PathsConfig
from risk.core.errors import InputError, check_choice
from risk.ingest.inputs import Inputs


@shared_options
@options_from(PathsConfig)
def command(
    inputs: Inputs,
    executor: Executor | None,
    only: Annotated[list[str] | None, flag("CURVE", "Simulate only these curves. Default: all.")] = None,
    driver: Annotated[
        list[str] | None,
        flag("LABEL", "Also simulate a risk factor such as spread:IG or fx:EUR, a kind such as fx, or all."),
    ] = None,
    drift: Annotated[
        str, typer.Option(help=f"What the median path follows. One of: {', '.join(DRIFTS)}.")
    ] = "none",
    view: Annotated[
        list[str] | None,
        flag("WHEN:2Y=3,10Y=4", "Set median yields in percent, on a date or after a time such as 6M."),
    ] = None,
    lower_bound: Annotated[
        float | None, typer.Option(help="The floor of nominal yields, in percent. Default: the currency's.")
    ] = None,
    fan: Annotated[
        list[str] | None, flag("LABEL", "Print the quantiles of this risk factor by date. Default: 10Y.")
    ] = None,
    save: Annotated[str | None, flag("PATH", "Write every path to a .csv or .parquet file.")] = None,
    measure: Annotated[str, typer.Option(help=f"What to save. One of: {', '.join(MEASURES)}.")] = "yields",
    layout: Annotated[
        str, typer.Option(help=f"The layout of the saved file. One of: {', '.join(LAYOUTS)}.")
    ] = "wide",
    as_json: Json = False,
    **options: Any,
) -> None:
    """Simulate paths of whole curves over months or years, and print their quantiles or save them."""
    from risk.factors.dynamics.drift import read_view
    from risk.factors.dynamics.export import checked_path

    if view and drift != "none":
        raise InputError("--view and --drift both set the median path. Give one of them.")
    target = None if save is None else checked_path(save)
    form = check_choice("measure", measure, MEASURES), check_choice("layout", layout, LAYOUTS)
    options |= {"drift": read_view(view) if view else drift, "lower_bound": lower_bound}
    market = inputs.load_market()
    with progress_bar("Simulating") as progress:
        paths = risk.simulate_curves(
            market, curves=only, drivers=driver or (), executor=executor, progress=progress, **options
        )
    fans = {label: paths.quantiles(label) for label in fan or [paths.main_driver]}
    if target:
        paths.save(target, *form)
        log(f"Saved {paths.paths:,} paths to {target}.")
    printed = (Extra(None, f"Quantiles of {label}", table) for label, table in fans.items())
    show(paths, as_json, Extra("quantiles", None, fans), *printed)
