"""The `risk hedge` command."""

from concurrent.futures import Executor
from typing import Annotated, Any

import typer

import risk
from risk.cli.flags import DAY, Relative, TicketsOut, flag
from risk.cli.loading import benchmark_of
from risk.cli.model_options import options_from
from risk.cli.options import Json, shared_options
from risk.cli.output import Extra, log, progress_bar, show
from risk.config.hedge import COMPARED, HedgeConfig
from risk.core.errors import InputError
from risk.ingest.inputs import Inputs

_INSTRUMENTS = (
    "What may be traded: labels such as 2Y,10Y or SOFR:5Y,fx:EUR, or a file of positions. Default: the "
    "benchmark tenors."
)
_METHOD = f"{HedgeConfig.options()['method'].description} Default: {HedgeConfig.method}."
_LIMITS = HedgeConfig.options()["limits"].help
_START = "The first date of the walk-forward test. Default: five years back."


@shared_options
@options_from(HedgeConfig)
def command(
    inputs: Inputs,
    executor: Executor | None,
    factors: str | None,
    target: str | None,
    instruments: Annotated[str | None, flag("LIST|PATH", _INSTRUMENTS)] = None,
    method: Annotated[str | None, flag("NAME", _METHOD)] = None,
    limits: Annotated[float | None, typer.Option("--limits", "--limit", metavar="SIZE", help=_LIMITS)] = None,
    out: TicketsOut = None,
    frontier: Annotated[
        bool, typer.Option("--frontier", help="Also show trading cost against the risk that is left.")
    ] = False,
    walk_forward: Annotated[
        bool, typer.Option("--walk-forward", help="Also test the hedge on past moves.")
    ] = False,
    start: Annotated[str | None, flag(DAY, _START)] = None,
    rebalance: Annotated[
        str, typer.Option(help="How often that test rebalances: daily, weekly, monthly or quarterly.")
    ] = "monthly",
    relative: Relative = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Find trades that hedge the book, and show VaR, ES and stress losses before and after."""
    if start and not walk_forward:
        raise InputError("--start is the start of the walk-forward test. Add --walk-forward, or use --as-of.")
    book, market = inputs.load()
    options |= {"limits": limits, "executor": executor}
    options["factors"] = int(factors) if factors and factors.isdecimal() else factors
    options["target"] = target and inputs.read_book(target)
    method = method or ("factor-neutral" if factors else HedgeConfig.method)
    benchmark = benchmark_of(inputs, market, relative)
    result = risk.hedge(book, market, instruments, method, benchmark=benchmark, **options)
    extras = [Extra(None, "Tickets", result.tickets), Extra(None, "Key-rate DV01", result.key_rate)]
    extras.append(Extra(None, "Stress", result.stress.nsmallest(8, "before")))
    if frontier:
        extras.append(Extra("frontier", "Frontier", result.frontier().summary()))
    if walk_forward:
        methods = list(dict.fromkeys([method, *COMPARED]))
        with progress_bar("Walking forward") as progress:
            options |= {"start": start, "rebalance": rebalance, "progress": progress}
            test = risk.hedging.walk_forward(result.at_risk, market, instruments, methods, **options)
        extras.append(Extra("walk_forward", "Walk-forward", test.summary()))
    if out:
        result.to_csv(out)
        log(f"Saved {len(result.trades):,} tickets to {out}")
    show(result, as_json, *extras)
    if result.caution:
        log(result.caution)
