"""The `risk explain` command."""

from concurrent.futures import Executor
from typing import Annotated

import typer

import risk
from risk.cli.flags import DAY, End, GroupBy, Relative, Units, flag
from risk.cli.loading import benchmarks_of
from risk.cli.options import Json, shared_options
from risk.cli.output import Extra, by_tag, progress_bar, show
from risk.core.errors import InputError
from risk.ingest.inputs import Inputs

_START = (
    "The opening date. Default: the date before --as-of, or with --daily a history's first date or the last "
    "year end."
)
_EARLIER = "The book held on --start, which gives the actual P&L. A --book of several dates needs none."


@shared_options
def command(
    inputs: Inputs,
    executor: Executor | None,
    start: Annotated[str | None, flag(DAY, _START)] = None,
    end: End = None,
    earlier_book: Annotated[str | None, flag("PATH", _EARLIER)] = None,
    by: GroupBy = "type",
    daily: Annotated[bool, typer.Option("--daily", help="Give the P&L of each day and each month.")] = False,
    relative: Relative = None,
    units: Units = "money",
    as_json: Json = False,
) -> None:
    """Explain the P&L between two dates by carry, each factor, marks and trades."""
    if daily and earlier_book is not None:
        raise InputError(
            "--daily follows a history. Leave out --earlier-book, and give --book the books of all dates, "
            "such as positions/{date}.csv."
        )
    book, market = inputs.load_through_time()
    benchmark = None if daily else benchmarks_of(inputs, market, relative)
    if daily and (relative or units != "money"):
        raise InputError(
            "--daily gives the book's own P&L in money. Leave it out, or use `risk attribution`."
        )
    if daily:
        with progress_bar("Valuing each day") as progress:
            series = risk.daily_pnl(book, market, start, end, by=by, executor=executor, progress=progress)
        assert series.by_group is not None
        show(
            series,
            as_json,
            Extra(None, "By month", series.by_month.T),
            by_tag(by, series.by_group.sum().rename("pnl")),
            Extra(None, "The latest days", series.days[["hypothetical", "actual", "closing value"]].tail(23)),
        )
        return
    earlier = None if earlier_book is None else inputs.with_liabilities(inputs.read_book(earlier_book))
    result = risk.explain_pnl(
        book, market, start, end, earlier_book=earlier, benchmark=benchmark, units=units
    )
    extras = [
        by_tag(by, result.by(by))._replace(title=None),
        Extra("bridge_by", f"By {by}", result.bridge_by(by)),
    ]
    if len(result.trades):
        extras.append(Extra("trades", "Trades", result.trades.set_index("id")))
    show(result, as_json, *extras)
