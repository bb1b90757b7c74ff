"""The `risk price` command."""

from typing import Annotated

import risk
from risk.cli.flags import flag
from risk.cli.options import Json, shared_options
from risk.cli.output import log, say, show_json, table_text
from risk.ingest.inputs import Inputs

_PRINTED = "type maturity coupon clean_price accrued ytm spread duration value dv01 curve"
_PER_HUNDRED = ("coupon", "clean_price", "accrued", "ytm", "ytw")
_WITH_OPTIONS = ("ytw", "effective_duration", "effective_convexity", "average_life")
_CREDIT = ("class", "rating", "issuer")
_MOST_ROWS = 80


@shared_options
def command(
    inputs: Inputs,
    out: Annotated[str | None, flag("PATH", "Also save every row as CSV.")] = None,
    as_json: Json = False,
) -> None:
    """Show each position's value, clean price, yield, duration and DV01."""
    from risk.tables import write_csv

    book, market = inputs.load()
    table = risk.price(book, market)
    provenance, totals = risk.pricing.pricer_for(book, market).provenance, table[["value", "dv01"]].sum()
    if out:
        write_csv(table, out, index=True)
        log(f"Saved {len(table):,} positions to {out}")
    if as_json:
        show_json({**totals.to_dict(), **provenance.to_dict(), "positions": table})
        return
    quoted = {name: table[name].map("{:.4f}".format, na_action="ignore") for name in _PER_HUNDRED}
    has_credit = (table["class"].dropna() != "government").any()
    credit = [name for name in _CREDIT if has_credit and table[name].notna().any()]
    has_options = (table["vol"].notna() | table["cpr"].notna()) & table["average_life"].notna()
    options = _WITH_OPTIONS if has_options.any() or (table["ytw"] < table["ytm"]).any() else ()
    rows = table_text(table.assign(**quoted)[[*_PRINTED.split(), *options, *credit]], _MOST_ROWS)
    say("\n\n".join([rows, f"Total\n{table_text(totals)}", "\n".join(provenance.lines())]))
