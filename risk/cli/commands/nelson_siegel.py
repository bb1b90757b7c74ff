"""The `risk nelson-siegel` command."""

from typing import Any

import risk
from risk.cli.flags import Start, WhichCurve
from risk.cli.model_options import options_from
from risk.cli.options import Json, shared_options
from risk.cli.output import Extra, show
from risk.config.term_structure import NelsonSiegelConfig
from risk.ingest.inputs import Inputs


@shared_options
@options_from(NelsonSiegelConfig)
def command(
    inputs: Inputs, start: Start = None, of: WhichCurve = None, as_json: Json = False, **options: Any
) -> None:
    """Fit Nelson-Siegel or Svensson factors, and compare them with the principal components."""
    market = inputs.load_market()
    fit = risk.nelson_siegel(market, start, curve=of, **options)
    show(
        fit,
        as_json,
        Extra(None, "Factors (%) on the last dates", fit.factors.tail()),
        Extra("factors", None, fit.factors),
        Extra("against_components", "Correlation of moves with the components", fit.against_components),
    )
