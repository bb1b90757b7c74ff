"""The section on return against the benchmark, over the month to date."""

from itertools import dropwhile

import pandas as pd

from risk.funds.attribution.analysis import attribute_return, first_date
from risk.funds.attribution.effects import EFFECT_TITLES
from risk.report.layout import FINE, SMALL, ReportTable, Section, flat
from risk.report.measures import Measures

_SHOWN = 0.0005  # bp
_RETURNS = ("Benchmark return", "Active return", "Portfolio return")


def attribution_section(measures: Measures) -> Section:
    """The month's active return in bp: by effect, by sector, and the issuers whose selection counted most."""
    market, dates = measures.market, measures.market.dates
    book = measures.book if measures.books is None else measures.books
    benchmark = measures.benchmark if measures.benchmarks is None else measures.benchmarks
    assert benchmark is not None
    month_end = dates[max(dates.searchsorted(pd.Timestamp(market.as_of.replace(day=1))) - 1, 0)]
    if (start := max(month_end, first_date(book, benchmark, market))) >= dates[-1]:
        return Section({}, missing="There is no earlier date with both a book and a benchmark.")
    found = attribute_return(book, benchmark, market, start)
    sectors = found.by_sector.loc[:, found.by_sector.any()]
    sectors = sectors.assign(total=sectors.sum(axis=1)).sort_values("total", ascending=False)
    named = {name.replace(" ", "_"): title for name, title in EFFECT_TITLES.items()}
    sectors = flat(sectors.rename(columns=lambda name: name.replace(" ", "_")), "sector")
    amounts = sectors.columns[1:].tolist()
    effects = flat(found.summary().iloc[:, 0].rename("bp"), "effect")
    tables = {
        "effects": ReportTable(
            f"Return since {found.start}",
            effects,
            named={"bp": "bp"},
            formats={"bp": SMALL},
            signed=["bp"],
            strong=_RETURNS,
        ),
        "by_sector": ReportTable(
            "By sector (bp)", sectors, 40, named, dict.fromkeys(sectors, SMALL), total=amounts, signed=amounts
        ),
    }
    if len(selection := found.selection[found.selection.abs() >= _SHOWN]):
        issuers = flat(selection.rename("bp"), "issuer")
        tables["selection"] = ReportTable(
            "Issuer selection, largest first",
            issuers,
            10,
            {"bp": "bp"},
            {"bp": FINE},
            total=["bp"],
            signed=["bp"],
            bars="bp",
        )
    # The notes before the one that names the benchmark are about pricing, and the report has them already.
    notes = dropwhile(lambda note: not note.startswith("Against "), found.provenance.notes)
    return Section(tables, [found.plot, found.plot_sectors], list(notes))
