"""The `risk earnings-at-risk` command."""

from concurrent.futures import Executor
from typing import Any

import risk
from risk.cli.flags import BankBy
from risk.cli.loading import or_sample
from risk.cli.model_options import options_from
from risk.cli.options import Json, shared_options
from risk.cli.output import Extra, by_tag, progress_bar, show
from risk.config.income import IncomeConfig
from risk.ingest.inputs import Inputs


@shared_options
@options_from(IncomeConfig, "months", "confidence", "paths", "seed", "balance_sheet", "base_rates")
def command(
    inputs: Inputs, executor: Executor | None, by: BankBy = None, as_json: Json = False, **options: Any
) -> None:
    """Simulate how far a bank's net interest income may fall."""
    book, market = or_sample(inputs, "bank").load()
    with progress_bar("Projecting") as progress:
        found = risk.earnings_at_risk(book, market, executor=executor, progress=progress, **options)
    groups = (by_tag(tag, found.by(tag)) for tag in by or ["type"])
    show(found, as_json, Extra(None, "Quantiles of income so far", found.quantiles), *groups)
