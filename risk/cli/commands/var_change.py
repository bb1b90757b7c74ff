"""The `risk var-change` command."""

from concurrent.futures import Executor
from typing import Annotated, Any

import risk
from risk.cli.flags import DAY, flag
from risk.cli.model_options import options_from
from risk.cli.options import Json, shared_options
from risk.cli.output import show
from risk.config.var import VaRConfig
from risk.ingest.inputs import Inputs


@shared_options
@options_from(VaRConfig)
def command(
    inputs: Inputs,
    executor: Executor | None,
    start: Annotated[
        str | None, flag(DAY, "The date to compare with. Default: the one before --as-of.")
    ] = None,
    earlier_book: Annotated[
        str | None, flag("PATH", "The book held on --start. Default: that of --book.")
    ] = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Split a change of VaR into time, market level, events, volatility, correlation, tails and trades."""
    book, market = inputs.load_through_time()
    held = None
    if earlier_book is not None:
        held = inputs.with_liabilities(inputs.read_book(earlier_book))
    show(risk.var.explain_var_change(book, market, start, held, executor=executor, **options), as_json)
