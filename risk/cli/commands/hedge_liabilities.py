"""The `risk hedge-liabilities` command."""

from concurrent.futures import Executor
from typing import Annotated, Any

import risk
from risk.cli.flags import Haircuts, PensionTenors, TicketsOut, flag, read_haircuts
from risk.cli.loading import or_sample
from risk.cli.model_options import options_from
from risk.cli.options import Json, shared_options
from risk.cli.output import Extra, in_percent, log, show
from risk.config.hedge import HedgeConfig
from risk.config.pension import CollateralConfig, LiabilityHedgeConfig, SurplusConfig
from risk.ingest.inputs import Inputs

_INSTRUMENTS = "What may be traded: swaps, bonds, labels such as SOFR:30Y,TIPS:30Y, or a file of positions."
_LIMITS = HedgeConfig.options()["limits"].help


@shared_options
@options_from(LiabilityHedgeConfig)
@options_from(SurplusConfig)
@options_from(CollateralConfig)
def command(
    inputs: Inputs,
    executor: Executor | None,
    instruments: Annotated[str, flag("KIND|LIST|PATH", _INSTRUMENTS)] = "swaps",
    tenors: PensionTenors = None,
    limits: Annotated[float | None, flag("SIZE", _LIMITS)] = None,
    haircuts: Haircuts = None,
    out: TicketsOut = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Find trades that bring a pension fund's rate and inflation hedge ratios to a target."""
    options |= {"instruments": instruments, "tenors": tenors, "limits": limits, "executor": executor}
    result = risk.hedge_liabilities(
        *or_sample(inputs, "pension").load(), haircuts=read_haircuts(haircuts), **options
    )
    if out:
        result.to_csv(out)
        log(f"Saved {len(result.trades):,} tickets to {out}")
    by_tenor = Extra(None, "Hedge ratios by tenor", in_percent(result.by_tenor, "before", "after"))
    show(result, as_json, Extra(None, "Tickets", result.tickets), by_tenor)
