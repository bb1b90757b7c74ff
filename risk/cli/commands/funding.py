"""The `risk funding` command."""

from concurrent.futures import Executor
from dataclasses import replace

import risk
from risk.cli.flags import By, PensionScenarios, PensionTenors
from risk.cli.loading import or_sample
from risk.cli.options import Json, shared_options
from risk.cli.output import Extra, by_tag, in_percent, show
from risk.ingest.inputs import Inputs


@shared_options
def command(
    inputs: Inputs,
    executor: Executor | None,
    tenors: PensionTenors = None,
    scenarios: PensionScenarios = None,
    by: By = None,
    as_json: Json = False,
) -> None:
    """Show a pension fund's funding ratio, its hedge ratios, and its funding under stress."""
    book, market = or_sample(inputs, "pension").load()
    result, ratios = risk.funding(book, market), risk.hedge_ratios(book, market, tenors)
    stress = risk.funding_stress(book, market, scenarios or None, executor=executor)
    extras = [by_tag(tag, result.by(tag)) for tag in by or ()]
    extras.append(
        Extra(None, "Hedge ratios: gain for -1 bp of rates, or +1 bp of inflation", ratios.summary())
    )
    for part in ("tenor", "factor", "curve"):
        extras.append(Extra(None, f"By {part}", in_percent(getattr(ratios, f"by_{part}"), "ratio")))
    extras.append(Extra(None, "Funding under stress, worst first", stress.summary()))
    if as_json:
        extras += [Extra("hedge_ratios", None, ratios.to_dict()), Extra("stress", None, stress.to_dict())]
    provenance = ratios.provenance.noting(stress.provenance.notes)
    show(replace(result, provenance=provenance), as_json, *extras)
