"""The `risk attribution` command."""

from typing import Annotated, Any

import risk
from risk.cli.flags import DAY, End, flag
from risk.cli.loading import benchmarks_of
from risk.cli.model_options import options_from
from risk.cli.options import Json, shared_options
from risk.cli.output import Extra, progress_bar, show
from risk.config.attribution import AttributionConfig
from risk.ingest.inputs import Inputs

_START = "The first date. Default: a history's first, or else the book's own date or the last year end."
_MOST_ISSUERS = 10


@shared_options
@options_from(AttributionConfig)
def command(
    inputs: Inputs,
    start: Annotated[str | None, flag(DAY, _START)] = None,
    end: End = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Split the return against the benchmark into carry, curve, sectors, issuers and currency."""
    book, market = inputs.load_through_time()
    benchmark = benchmarks_of(inputs, market, relative=True)
    assert benchmark is not None
    with progress_bar("Valuing each period") as progress:
        result = risk.attribute_return(book, benchmark, market, start, end, progress=progress, **options)
    sectors, periods = (
        table.assign(total=table.sum(axis=1)).round(2) for table in (result.by_sector, result.by_period)
    )
    extras = [Extra(None, "By sector", sectors), Extra(None, "By period", periods)]
    extras.append(Extra("selection", None, result.selection))
    if len(result.selection):
        extras.append(Extra(None, "The largest issuer selection", result.selection.head(_MOST_ISSUERS)))
    show(result, as_json, *extras)
