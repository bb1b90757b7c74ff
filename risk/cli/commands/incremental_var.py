"""The `risk incremental-var` command."""

from concurrent.futures import Executor
from typing import Annotated, Any

import typer

import risk
from risk.cli.flags import Relative, Units, flag
from risk.cli.loading import load_active
from risk.cli.model_options import options_from
from risk.cli.options import Json, shared_options
from risk.cli.output import progress_bar, show
from risk.config.var import VaRConfig
from risk.ingest.inputs import Inputs


@shared_options
@options_from(VaRConfig)
def command(
    inputs: Inputs,
    executor: Executor | None,
    by: Annotated[
        str, flag("TAG", "Measure each position, or each group of a tag, type, curve or currency.")
    ] = "position",
    top: Annotated[
        int | None, typer.Option(help="Measure only this many of the largest contributors.")
    ] = None,
    relative: Relative = None,
    units: Units = "money",
    as_json: Json = False,
    **options: Any,
) -> None:
    """Show the stand-alone and incremental VaR of each position or group."""
    book, market = load_active(inputs, relative, units)
    with progress_bar("Measuring") as progress:
        result = risk.var.incremental_var(
            book, market, by, top=top, executor=executor, progress=progress, **options
        )
    show(result, as_json)
