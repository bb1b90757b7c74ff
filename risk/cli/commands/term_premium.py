"""The `risk term-premium` command."""

from typing import Any

import risk
from risk.cli.flags import Start, WhichCurve
from risk.cli.model_options import options_from
from risk.cli.options import Json, shared_options
from risk.cli.output import Extra, show
from risk.config.term_structure import TermPremiumConfig
from risk.ingest.inputs import Inputs


@shared_options
@options_from(TermPremiumConfig)
def command(
    inputs: Inputs, start: Start = None, of: WhichCurve = None, as_json: Json = False, **options: Any
) -> None:
    """Split yields into expected short rates and the Adrian-Crump-Moench term premium."""
    market = inputs.load_market()
    found = risk.term_premium(market, start, curve=of, **options)
    latest = Extra(None, "Premium (%) on the last dates", found.premium.tail())
    show(found, as_json, latest, Extra("premium", None, found.premium))
