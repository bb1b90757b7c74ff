"""The `risk repricing-gap` command."""

from concurrent.futures import Executor

import risk
from risk.cli.flags import BankBy
from risk.cli.loading import or_sample
from risk.cli.options import Json, shared_options
from risk.cli.output import by_tag, show
from risk.ingest.inputs import Inputs


@shared_options
def command(inputs: Inputs, executor: Executor | None, by: BankBy = None, as_json: Json = False) -> None:
    """Sort a bank's principal into Basel's buckets, by the time until it reprices."""
    gap = risk.repricing_gap(*or_sample(inputs, "bank").load(), executor=executor)
    show(
        gap, as_json, *(by_tag(tag, gap.by(tag) if tag == "id" else gap.by(tag).T) for tag in by or ["type"])
    )
