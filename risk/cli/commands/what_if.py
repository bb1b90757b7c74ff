"""`risk what-if`"""

from concurrent.futures import Executor
from typing import Annotated, Any

import typer

import risk
from risk.cli.measures import Confidence, Horizon, Method, Paths, Seed
from risk.cli.options import Json, shared_options
from risk.cli.output import progress_bar, show
from risk.ingest.inputs import Inputs


@shared_options
def command(
    inputs: Inputs,
    executor: Executor | None,
    trade: Annotated[str, typer.Option(metavar="PATH", help="Proposed positions, laid out like a book.")],
    confidence: Confidence = 0.99,
    horizon: Horizon = 1,
    method: Method = "monte-carlo",
    paths: Paths = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """VaR before and after a proposed trade."""
    options: dict[str, Any] = {"confidence": confidence, "horizon": horizon, "method": method, "paths": paths}
    with progress_bar("Downloading") as progress:
        book, market = inputs.load(progress)
    result = risk.var.what_if(book, market, trade, executor=executor, seed=seed, **options)
    fields = {"before": result.before.var, "after": result.after.var, "change": result.change}
    show(result, as_json, tables={"By factor": result.by_factor}, fields=fields)
