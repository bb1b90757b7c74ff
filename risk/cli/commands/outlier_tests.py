"""The `risk outlier-tests` command."""

from concurrent.futures import Executor
from typing import Annotated

import risk
from risk.cli.flags import flag, pairs
from risk.cli.loading import or_sample
from risk.cli.model_options import options_from
from risk.cli.options import DataFlags, Json, shared_options
from risk.cli.output import Extra, show
from risk.config.income import IncomeConfig
from risk.core.errors import InputError
from risk.ingest.inputs import Inputs

_SIZES = "A currency's parallel, short and long shocks in bp, such as NOK=200,300,150. Repeat it for several."


@shared_options
@options_from(IncomeConfig, "tier1", "value_rules")
def command(
    inputs: Inputs,
    data_flags: DataFlags,
    executor: Executor | None,
    tier1: float | None,
    value_rules: str,
    sizes: Annotated[list[str] | None, flag("CODE=SIZES", _SIZES)] = None,
    as_json: Json = False,
) -> None:
    """Run the supervisors' outlier tests of a bank's economic value and income, with table IRRBB1."""
    from risk.alm.income.outliers import stated_tier1

    own = pairs("sizes", sizes or (), _numbers)
    book, market = or_sample(inputs, "bank").load()
    if tier1 is None:
        workspace = data_flags.workspace
        tier1 = stated_tier1(workspace.settings.analysis.tier1 if workspace else None, book)
    found = risk.outlier_tests(book, market, tier1, value_rules=value_rules, sizes=own, executor=executor)
    show(found, as_json, Extra("irrbb1", "Changes of economic value and income (IRRBB1)", found.table()))


def _numbers(text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise InputError(
            f"--sizes has {text!r}. Give three numbers in bp, such as NOK=200,300,150."
        ) from None
