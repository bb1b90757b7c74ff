"""The `risk credit` command."""

from typing import Annotated

import typer

import risk
from risk.cli.flags import Relative, Units, flag
from risk.cli.loading import load_active
from risk.cli.options import Json, shared_options
from risk.cli.output import Extra, by_tag, show
from risk.ingest.inputs import Inputs


@shared_options
def command(
    inputs: Inputs,
    by: Annotated[
        str | None,
        flag("TAG", "Group by this tag, in place of class, sector, rating and tenor."),
    ] = None,
    recovery: Annotated[
        float | None,
        typer.Option(help="The percent of face recovered on default, where the book states none."),
    ] = None,
    relative: Relative = None,
    units: Units = "money",
    as_json: Json = False,
) -> None:
    """Show CS01, duration times spread, issuer concentration and loss on default."""
    book, market = load_active(inputs, relative, units)
    result = risk.credit_risk(book, market, recovery=recovery)
    tags = [by] if by else ["class", "sector", "rating", "tenor"]
    extras = [by_tag(tag, result.by(tag)) for tag in tags]
    if result.is_relative:
        extras += [Extra(None, f"CS01 by {tag}", result.compared(tag)) for tag in tags]
    extras.append(Extra(None, "By issuer, largest loss on default first", result.issuers))
    show(result, as_json, *(extras if len(result.positions) else ()), rows=80 if by else 20)
