"""The `risk collateral` command."""

from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import risk
from risk.cli.flags import Haircuts, PensionScenarios, read_haircuts
from risk.cli.loading import or_sample
from risk.cli.model_options import options_from
from risk.cli.options import Json, shared_options
from risk.cli.output import Extra, show
from risk.config.pension import CollateralConfig
from risk.ingest.inputs import Inputs


@shared_options
@options_from(CollateralConfig)
def command(
    inputs: Inputs,
    executor: Executor | None,
    scenarios: PensionScenarios = None,
    haircuts: Haircuts = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Show the collateral that hedges and repos would call under stress, and what is left to meet it."""
    options |= {"haircuts": read_haircuts(haircuts), "executor": executor}
    result = risk.collateral_calls(*or_sample(inputs, "pension").load(), scenarios or None, **options)
    extras = [
        Extra(None, "Free collateral today", result.today),
        Extra(
            None, "Calls by source, in the worst scenarios", result.by_source.loc[result.summary().index[:5]]
        ),
        Extra(None, "The parallel move that exhausts it (bp)", result.exhausted_by),
    ]
    show(replace(result, provenance=result.provenance.noting([result.verdict()])), as_json, *extras)
