"""The `risk characteristics` command."""

import risk
from risk.cli.flags import Relative
from risk.cli.loading import benchmark_of
from risk.cli.options import Json, shared_options
from risk.cli.output import Extra, show
from risk.ingest.inputs import Inputs


@shared_options
def command(inputs: Inputs, relative: Relative = None, as_json: Json = False) -> None:
    """Show the portfolio's yield, duration, convexity and spread, beside those of any benchmark."""
    book, market = inputs.load()
    result = risk.characteristics(book, market, benchmark=benchmark_of(inputs, market, relative))
    show(result, as_json, Extra(None, "Key-rate durations", result.key_rate_durations))
