"""The `risk surplus-at-risk` command."""

from concurrent.futures import Executor
from typing import Any

import risk
from risk.cli.flags import By
from risk.cli.loading import or_sample
from risk.cli.model_options import options_from
from risk.cli.options import Json, shared_options
from risk.cli.output import Extra, by_tag, in_percent, progress_bar, show
from risk.config.pension import SurplusConfig
from risk.ingest.inputs import Inputs


@shared_options
@options_from(SurplusConfig)
def command(
    inputs: Inputs, executor: Executor | None, by: By = None, as_json: Json = False, **options: Any
) -> None:
    """Simulate how far a pension fund's surplus and funding ratio may fall, by default within a year."""
    book, market = or_sample(inputs, "pension").load()
    with progress_bar("Simulating") as progress:
        result = risk.surplus_at_risk(book, market, executor=executor, progress=progress, **options)
    extras = [Extra(None, "By factor", result.by_factor), *(by_tag(tag, result.by(tag)) for tag in by or ())]
    show(result, as_json, *extras, Extra(None, "At the end", in_percent(result.quantiles, "ratio")))
