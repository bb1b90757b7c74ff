"""The `risk price-profile` command."""

from typing import Annotated

import risk
from risk.cli.flags import flag
from risk.cli.options import Json, shared_options
from risk.cli.output import show
from risk.ingest.inputs import Inputs


@shared_options
def command(
    inputs: Inputs,
    position: Annotated[str | None, flag("ID", "The position to price. Default: the whole book.")] = None,
    shift: Annotated[
        list[float] | None,
        flag("BP", "A parallel shift of yields. Repeat it for several. Default: a range of ±300."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Price the book or one position under parallel shifts of rates, to show its convexity."""
    book, market = inputs.load()
    show(risk.price_profile(book, market, position, shift or None), as_json)
