"""The section that sets each desk's or sector's value, P&L and risk side by side."""

from collections.abc import Mapping

import pandas as pd

from risk.core.errors import InputError
from risk.market.quality.questions import DoubtfulQuotes
from risk.report.layout import ReportTable, Section, flat, stacked_by_tag
from risk.report.measures import Measures
from risk.stress.run import run_scenarios

_PERIODS = ("day", "month", "year")
_SUMMED = ("positions", "value", *_PERIODS, "dv01", "cs01", "var", "es", "stress")


def groups_section(measures: Measures, made: Mapping[str, Section]) -> Section:
    """A row for each group of each tag, largest contribution to VaR first. `made` has the P&L's section."""
    worst, pnl = _worst_stress(measures), made["pnl"].tables.get("by_tag")
    figures = measures.exposure.positions[["value", "dv01", "cs01"]].join(measures.var.positions)
    figures = figures.assign(positions=1, **({} if worst is None else {"stress": worst}))
    tables = {}
    for tag in measures.tags:
        table = measures.pricer.totals_by(tag, figures)
        if pnl is not None:
            # A group that has closed since may still have P&L.
            own = pnl.frame[pnl.frame["tag"] == tag].drop(columns="tag").set_index("group")
            table = table.join(own, how="outer").fillna(0).astype({"positions": int})
        table = table.filter(_SUMMED).sort_values("var", key=abs, ascending=False, kind="stable")
        tables[tag] = flat(table, "group")
    table = ReportTable(
        "By group, largest contribution to VaR first",
        stacked_by_tag(tables),
        named={"day": "Day's P&L", "stress": "Worst stress"},
        total=_SUMMED,
        share=("value", "var"),
        signed=(*_PERIODS, "stress"),
        bars="var",
    )
    notes = ["VaR and ES are contributions, so each adds up to the book's."]
    if measures.var.headline_var != measures.var.var:
        notes = ["VaR and ES are contributions, which add up to the book's with the date held."]
    if worst is not None:
        notes.append(f"The worst stress is that of the whole book: {worst.name}.")
    return Section({"by_tag": table}, notes=notes)


def _worst_stress(measures: Measures) -> pd.Series | None:
    """Each position's P&L in the book's worst scenario, or None if the stress tests say why there is none."""
    try:
        stress = measures.stress
    except DoubtfulQuotes:
        raise
    except InputError:
        return None
    scenario = stress.scenarios[int(stress.pnl.argmin())]
    return run_scenarios(stress.context, [scenario]).by_position.iloc[:, 0].rename(stress.worst)
