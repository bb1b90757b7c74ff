"""`risk hedge`"""

from typing import Annotated, Any

import typer

import risk
from risk.cli.options import Json, shared_options
from risk.cli.output import log, progress_bar, show
from risk.core.errors import InputError
from risk.ingest.inputs import Inputs


def _option(metavar: str, text: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=text, show_default=False)


@shared_options
def command(
    inputs: Inputs,
    executor: Any,
    instruments: Annotated[
        str | None,
        _option(
            "LIST|PATH", "Such as 2Y,10Y or SOFR:5Y,fx:EUR, or a file of positions. Default: the benchmarks."
        ),
    ] = None,
    method: Annotated[
        str | None, _option("NAME", "min-variance (the default), factor-neutral, key-rate, dv01 or min-es.")
    ] = None,
    factors: Annotated[
        str | None, _option("N|LIST", "For factor-neutral: 1, 2, 3 or such as shift,twist.")
    ] = None,
    target: Annotated[str | None, _option("PATH", "Positions to match: a benchmark, or liabilities.")] = None,
    keep: Annotated[str | None, _option("LIST", "Factors to leave as they are, such as twist.")] = None,
    best: Annotated[int | None, _option("N", "Use at most this many instruments.")] = None,
    limits: Annotated[
        float | None,
        _option("SIZE", "The most to hold of any instrument, either way.", "--limits", "--limit"),
    ] = None,
    long_only: Annotated[bool, typer.Option("--long-only", help="Sell only what the book holds.")] = False,
    lot: Annotated[float | None, _option("SIZE", "Trade multiples of this face amount; 0 for any.")] = None,
    cost: Annotated[float | None, _option("BP", "Cost of trading, in bp of yield. Default: 0.25.")] = None,
    budget: Annotated[float | None, _option("AMOUNT", "The most that trading may cost.")] = None,
    confidence: Annotated[float, typer.Option(help="Of VaR and ES, as a fraction.")] = 0.99,
    horizon: Annotated[int, typer.Option(help="Business days.")] = 1,
    out: Annotated[
        str | None, _option("PATH", "Save the tickets as CSV, which --book can load.", "--out")
    ] = None,
    frontier: Annotated[bool, typer.Option("--frontier", help="Add cost against risk left.")] = False,
    walk_forward: Annotated[
        bool, typer.Option("--walk-forward", help="Add a test of the methods on past moves.")
    ] = False,
    start: Annotated[str | None, _option("YYYY-MM-DD", "Of that test. Default: five years back.")] = None,
    rebalance: Annotated[
        str, typer.Option(help="In that test: daily, weekly, monthly or quarterly.")
    ] = "monthly",
    as_json: Json = False,
) -> None:
    """Tickets that hedge the book, with VaR, ES and stress losses before and after."""
    if start and not walk_forward:
        raise InputError("--start is the start of the walk-forward test. Add --walk-forward, or use --as-of.")
    with progress_bar("Downloading") as progress:
        book, market = inputs.load(progress)
    options: dict[str, Any] = {
        "factors": int(factors) if factors and factors.isdecimal() else factors,
        "target": target and risk.read_book(target, skip_unsupported=inputs.skip_unsupported),
        "keep": keep,
        "best": best,
        "limits": limits,
        "long_only": long_only,
        "lot": lot,
        "cost": cost,
        "budget": budget,
        "confidence": confidence,
        "horizon": horizon,
    }
    method = method or ("factor-neutral" if factors else "min-variance")
    result = risk.hedge(book, market, instruments, method, executor=executor, **options)
    stress = result.stress.sort_values("before")
    tables = {"Tickets": result.tickets, "Key-rate DV01": result.key_rate}
    tables["Stress"] = stress if as_json else stress.head(8)
    if frontier:
        tables["Frontier"] = result.frontier().summary()
    if walk_forward:
        methods = list(dict.fromkeys([method, *risk.hedging.COMPARED]))
        with progress_bar("Walking forward") as progress:
            test = risk.hedging.walk_forward(
                book,
                market,
                instruments,
                methods,
                start=start,
                rebalance=rebalance,
                executor=executor,
                progress=progress,
                **options,
            )
        tables["Walk-forward"] = test.summary()
    if out:
        result.to_csv(out)
        log(f"Saved {len(result.trades):,} tickets to {out}")
    risks = {
        name: {"var": r.var, "es": r.es} for name, r in (("before", result.before), ("after", result.after))
    }
    show(result, as_json, tables=tables, fields={"method": method, **risks, "cost": result.cost})
