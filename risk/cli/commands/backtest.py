"""The `risk backtest` command."""

from concurrent.futures import Executor
from typing import Annotated, Any

import typer

import risk
from risk.cli.advice import answer_flags
from risk.cli.flags import DAY, Relative, Units, flag
from risk.cli.loading import benchmarks_of
from risk.cli.model_options import options_from
from risk.cli.options import Json, shared_options
from risk.cli.output import Extra, log, progress_bar, show
from risk.config.backtest import BacktestConfig
from risk.config.var import VaRConfig
from risk.core.errors import InputError
from risk.ingest.inputs import Inputs

_START = "The first day of P&L to test. Default: the latest 500 days."
_CONFIDENCE = f"The confidence, as a fraction. Repeat it for several. Default: {VaRConfig.confidence}."
_METHOD = f"The VaR method, as in `risk var`. Repeat it to compare several. Default: {VaRConfig.method}."
_SERIES = "Test your own figures, from a file with date, pnl and var, and optionally es and theoretical."


@shared_options
@options_from(BacktestConfig)
def command(
    inputs: Inputs,
    executor: Executor | None,
    start: Annotated[str | None, flag(DAY, _START)] = None,
    end: Annotated[str | None, flag(DAY, "The last day of P&L to test.")] = None,
    confidence: Annotated[list[float] | None, typer.Option(help=_CONFIDENCE)] = None,
    method: Annotated[list[str] | None, typer.Option(help=_METHOD)] = None,
    by: Annotated[list[str] | None, flag("TAG", "Also test each group of a tag.")] = None,
    series: Annotated[str | None, flag("PATH", _SERIES)] = None,
    top: Annotated[int, typer.Option(min=0, help="How many of the largest breaches to print.")] = 10,
    relative: Relative = None,
    units: Units = "money",
    as_json: Json = False,
    **options: Any,
) -> None:
    """Test past VaR and ES against the P&L that followed. A history of books adds the actual P&L."""
    levels = confidence or [VaRConfig.confidence]
    if series is not None:
        chosen = start or end or method or by or relative or units != "money"
        if chosen or len(levels) > 1 or inputs.sources or inputs.sample or inputs.as_of:
            raise InputError(
                "--series tests the whole of one file at one confidence. Leave out the options that choose "
                "a book, a market, dates, groups or a method."
            )
        result = risk.var.backtest_series(
            series, confidence=levels[0], horizon=options["horizon"], currency=inputs.currency
        )
    else:
        book, market = inputs.load_through_time()
        options |= {"method": method or VaRConfig.method, "by": by or (), "executor": executor}
        options |= {"benchmark": benchmarks_of(inputs, market, relative), "units": units}
        with progress_bar("Backtesting") as progress:
            result = risk.backtest(book, market, start, end, levels, progress=progress, **options)
    extras = [Extra("by_year", "By year", result.by_year)]
    if actual := result.actual:
        extras.append(Extra("actual_by_year", "By year, on actual P&L", actual.by_year))
    if len(result.family) > 1:
        extras.append(Extra("comparison", "Comparison", result.comparison))
    if top:
        extras.append(Extra(None, "Largest breaches", result.breaches.nlargest(top, "excess")))
    if top and actual:
        extras.append(Extra(None, "Largest breaches of actual P&L", actual.breaches.nlargest(top, "excess")))
    if len(result.left_out):
        extras.append(Extra(None, "Days that could not be scored", result.left_out))
    show(result, as_json, *extras)
    if result.questions:
        log(answer_flags(result.questions))
