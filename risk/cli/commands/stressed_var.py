"""The `risk stressed-var` command."""

from typing import Annotated, Any

import risk
from risk.cli.flags import DAY, By, Relative, Units, flag
from risk.cli.loading import load_active
from risk.cli.model_options import options_from
from risk.cli.options import Json, shared_options
from risk.cli.output import by_tag, show
from risk.config.var import StressedVaRConfig
from risk.ingest.inputs import Inputs


@shared_options
@options_from(StressedVaRConfig)
def command(
    inputs: Inputs,
    end: Annotated[
        str | None, flag(DAY, "Use the period that ends on this date, in place of the worst.")
    ] = None,
    by: By = None,
    relative: Relative = None,
    units: Units = "money",
    as_json: Json = False,
    **options: Any,
) -> None:
    """Measure VaR and expected shortfall on the book's worst twelve months of history."""
    book, market = load_active(inputs, relative, units)
    result = risk.var.stressed_var(book, market, end=end, **options)
    show(result, as_json, *(by_tag(tag, result.by(tag)) for tag in by or ()))
