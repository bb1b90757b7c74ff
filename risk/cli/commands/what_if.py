"""The `risk what-if` command."""

from concurrent.futures import Executor
from typing import Annotated, Any

import risk
from risk.cli.flags import Relative, Units, flag
from risk.cli.loading import benchmark_of
from risk.cli.model_options import options_from
from risk.cli.options import Json, shared_options
from risk.cli.output import Extra, show
from risk.config.var import VaRConfig
from risk.ingest.inputs import Inputs


@shared_options
@options_from(VaRConfig)
def command(
    inputs: Inputs,
    executor: Executor | None,
    trade: Annotated[str, flag("PATH", "A file of the proposed positions, laid out like a book.")],
    relative: Relative = None,
    units: Units = "money",
    as_json: Json = False,
    **options: Any,
) -> None:
    """Measure VaR before and after a proposed trade."""
    book, market = inputs.load()
    options |= {"benchmark": benchmark_of(inputs, market, relative), "units": units}
    result = risk.var.what_if(book, market, trade, executor=executor, **options)
    show(result, as_json, Extra(None, "By factor", result.by_factor))
