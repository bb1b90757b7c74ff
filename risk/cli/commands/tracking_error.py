"""The `risk tracking-error` command."""

from typing import Annotated

import typer

import risk
from risk.cli.flags import Units, flag
from risk.cli.loading import benchmark_of, or_sample
from risk.cli.options import Json, shared_options
from risk.cli.output import Extra, by_tag, show
from risk.ingest.inputs import Inputs

_BY = "Split by this tag, in place of sector, issuer and position. Repeat it for several."


@shared_options
def command(
    inputs: Inputs,
    by: Annotated[list[str] | None, flag("TAG", _BY)] = None,
    memory: Annotated[
        str, typer.Option(help="The covariance to use: current, or the steadier through-the-cycle.")
    ] = "current",
    units: Units = "bp",
    top: Annotated[int, typer.Option(min=1, help="How many of the largest contributors to print.")] = 10,
    as_json: Json = False,
) -> None:
    """Forecast tracking error against a benchmark, and show its causes and the active weights."""
    inputs = or_sample(inputs, "fund")  # the one sample that has a benchmark
    book, market = inputs.load()
    benchmark = benchmark_of(inputs, market, True)
    assert benchmark is not None
    result = risk.tracking_error(book, benchmark, market, memory=memory, units=units)
    described = risk.characteristics(book, market, benchmark=benchmark)
    extras = [
        Extra(None, "Characteristics", described.summary()),
        Extra("characteristics", None, described.table),
    ]
    for tag in by or ("sector", "issuer", "position"):
        table, key = result.table(tag), by_tag(tag, result.by(tag))
        largest = f", the largest {top} of {len(table):,}" if len(table) > top else ""
        title = f"By {tag}{largest} (weights in %, contributions in {result.currency})"
        extras += [
            key._replace(title=None),
            Extra(f"weights_{key.key}", None, table),
            Extra(None, title, table[:top]),
        ]
    show(result, as_json, *extras)
