"""The `risk tracking-trades` command."""

from typing import Annotated, Any

import risk
from risk.cli.flags import TicketsOut, flag
from risk.cli.loading import benchmark_of
from risk.cli.model_options import options_from
from risk.cli.options import Json, shared_options
from risk.cli.output import Extra, log, show
from risk.config.tracking_trades import TrackingTradesConfig
from risk.ingest.inputs import Inputs

_CANDIDATES = (
    "What may be bought: a file of positions, or labels such as 2Y,10Y. Default: the benchmark's securities."
)


@shared_options
@options_from(TrackingTradesConfig)
def command(
    inputs: Inputs,
    candidates: Annotated[str | None, flag("PATH|LIST", _CANDIDATES)] = None,
    out: TicketsOut = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Find trades that bring tracking error to a target. With --cash and no --book, build a portfolio."""
    if options["cash"] > 0 and inputs.book is None and inputs.sample_name is None:
        book, market = None, inputs.load_market()
    else:
        book, market = inputs.load()
    benchmark = benchmark_of(inputs, market, relative=True)
    assert benchmark is not None
    result = risk.tracking_trades(book, benchmark, market, candidates, **options)
    if out:
        result.to_csv(out)
        log(f"Saved {len(result.trades):,} tickets to {out}")
    if result.reached is False:
        log(result.provenance.notes[0])
    factors = Extra(None, "Tracking error by factor (bp a year)", result.by_factor)
    show(result, as_json, Extra(None, "Tickets", result.tickets), factors)
