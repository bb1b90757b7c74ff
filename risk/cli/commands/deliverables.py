"""The `risk deliverables` command."""

import risk
from risk.cli.options import Json, shared_options
from risk.cli.output import say, show_json, table_text
from risk.ingest.inputs import Inputs

_MOST_ROWS = 400
_FORMATS = {"coupon": "{:g}", "conversion_factor": "{:.7g}", "futures_price": "{:.4f}"}


@shared_options
def command(inputs: Inputs, as_json: Json = False) -> None:
    """List each bond future's basket, with conversion factors and the cheapest bond to deliver."""
    book, market = inputs.load()
    table, provenance = risk.deliverables(book, market), risk.pricing.pricer_for(book, market).provenance
    if as_json:
        show_json({**provenance.to_dict(), "deliverables": table.reset_index()})
        return
    shown = table.assign(**{name: table[name].map(form.format) for name, form in _FORMATS.items()})
    rows = table_text(shown, _MOST_ROWS) if len(table) else "The book has no live bond futures."
    say("\n\n".join([rows, "\n".join(provenance.lines())]))
