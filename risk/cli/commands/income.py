"""The `risk income` command."""

from concurrent.futures import Executor
from typing import Annotated, Any

import typer

import risk
from risk.cli.flags import BankBy, flag, pairs
from risk.cli.loading import or_sample
from risk.cli.model_options import options_from
from risk.cli.options import Json, shared_options
from risk.cli.output import Extra, by_tag, progress_bar, show
from risk.config.income import IncomeConfig
from risk.ingest.inputs import Inputs

_SOURCES = (
    "A file of scenarios, an episode, or one of the sets basel, ramps, factors, curve and episodes. Repeat "
    "it for several. Default: basel and ramps."
)
_TERM = "One term of a scenario of your own, such as parallel=300, 2Y=50 or twist=2sd."


@shared_options
@options_from(IncomeConfig, "months", "balance_sheet", "base_rates", "horizon")
def command(
    inputs: Inputs,
    executor: Executor | None,
    scenarios: Annotated[
        list[str] | None, typer.Option("--scenarios", "--scenario", metavar="PATH|NAME", help=_SOURCES)
    ] = None,
    shock: Annotated[list[str] | None, flag("LABEL=SIZE", _TERM)] = None,
    ramp: Annotated[int, flag("MONTHS", "Phase each scenario in over this many months.")] = 0,
    by: BankBy = None,
    monthly: Annotated[bool, typer.Option("--monthly", help="Also print each month.")] = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Project a bank's net interest income, in a base case and under shocks and ramps."""
    chosen = [*(scenarios or ()), *([pairs("shock", shock)] if shock else ())] or None
    book, market = or_sample(inputs, "bank").load()
    with progress_bar("Projecting") as progress:
        found = risk.net_interest_income(
            book, market, scenarios=chosen, ramp=ramp, executor=executor, progress=progress, **options
        )
    extras = [Extra(None, "By year", found.by_year.T)] if found.months > 12 else []
    if len(found.by_currency) > 1:
        extras.append(Extra(None, "By currency", found.by_currency.T))
    for tag in by or ["type"]:
        table = found.by(tag)
        extras.append(by_tag(tag, table)._replace(title=None))
        extras.append(Extra(None, f"By {tag}", table.T if len(table) < len(table.columns) else table))
    show(found, as_json, *extras, *([Extra(None, "By month", found.by_month)] if monthly else []))
