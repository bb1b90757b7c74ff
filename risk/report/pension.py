"""The sections of a pension fund: its funding and hedge ratios, its surplus at risk, and its collateral."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from risk.alm.pension.balance_sheet import has_liabilities
from risk.alm.pension.collateral import collateral_calls
from risk.alm.pension.funding import funding
from risk.alm.pension.hedges import hedge_liabilities
from risk.alm.pension.ratios import hedge_ratios
from risk.alm.pension.stress import funding_stress
from risk.alm.pension.surplus import surplus_at_risk
from risk.config.pension import report_options
from risk.report.layout import AMOUNT, SHARE, SMALL, ReportTable, Section, Style, flat, stacked_by_tag
from risk.report.measures import Measures
from risk.report.sections import own_notes

_RATIOS = ("ratio", "linked_share", "ratio_at_risk", "deficit_probability", "rates", "inflation")
_FORMATS = dict.fromkeys(_RATIOS, SHARE) | {"ratio_change": Style("+z.1%", "+0.0%;-0.0%;0.0%")}
_FUNDING = {
    "ratio": "Funding ratio",
    "ratio_change": "Change in ratio",
    "surplus_change": "Change in surplus",
}
_HEDGING = {"ratio": "Hedge ratio", "rates": "Rates hedged", "inflation": "Inflation hedged", "ie01": "IE01"}
_AT_RISK = {
    "at_risk": "Surplus at risk",
    "ratio_at_risk": "Funding ratio at risk",
    "deficit_probability": "Chance of a deficit",
    "benefits": "Benefits paid",
}
_RISE = {"yield_headroom": "Rise that exhausts collateral (bp)", "buffer": "Buffer (bp)"}


def is_pension_fund(measures: Measures) -> bool:
    """Whether the report has these sections: as its config says, or else if the book looks like one."""
    asked = measures.analysis.pension
    return has_liabilities(measures.pricer) if asked is None else asked is not False


def has_hedge_target(measures: Measures) -> bool:
    """Whether the config says anything of a liability hedge."""
    return bool(_options(measures).hedge.keys() - {"tenors"})


class _Options(NamedTuple):
    """The config's `pension` table, split by the analysis that takes each key."""

    surplus: dict[str, Any]
    collateral: dict[str, Any]
    hedge: dict[str, Any]


def _options(measures: Measures) -> _Options:
    asked = measures.analysis.pension
    surplus, collateral, hedge = report_options(asked if isinstance(asked, dict) else {})
    return _Options({"seed": measures.analysis.seed} | surplus, collateral, hedge)


def _scenarios(measures: Measures) -> Any:
    return None if measures.analysis.scenarios == ("standard",) else measures.analysis.scenarios


def _row(result: object, *names: str, **more: Any) -> pd.DataFrame:
    return pd.DataFrame([{name: getattr(result, name) for name in names} | more])


def funding_section(measures: Measures) -> Section:
    """Both sides today and under stress, and the hedge ratios."""
    book, market = measures.book, measures.market
    today, ratios = funding(book, market), hedge_ratios(book, market, _options(measures).hedge.get("tenors"))
    stress = funding_stress(book, market, _scenarios(measures), executor=measures.executor)
    totals = _row(today, "assets", "liabilities", "surplus", "ratio", "duration", "linked_share")
    scenarios = flat(stress.table, "scenario").astype({"scenario": "str"}).sort_values("ratio", kind="stable")
    named = _FUNDING | {"duration": "Duration (years)", "linked_share": "Linked to inflation"}
    hedging = partial(ReportTable, named=_HEDGING, formats=_FORMATS)
    tables = {
        "totals": ReportTable(
            "Today", totals, named=named, formats=_FORMATS | {"duration": SMALL}, signed=["surplus"]
        ),
        "hedge_ratios": hedging("Hedge ratios", ratios.total.reset_index()),
        "by_tenor": hedging("Hedge ratios by tenor", ratios.by_tenor.reset_index()),
        "by_factor": hedging("Hedge ratios by factor", ratios.by_factor.reset_index()),
        "by_curve": hedging("Hedge ratios by curve", ratios.by_curve.reset_index(), 0),
        "stress": ReportTable(
            "Funding under stress, worst first",
            scenarios,
            10,
            _FUNDING,
            _FORMATS,
            signed=["surplus_change", "ratio_change"],
        ),
        "benefits": ReportTable(
            "Benefits by year", flat(today.benefits, "paid_in").astype({"paid_in": "str"}), 0
        ),
    }
    charts: list[Callable[[], Any]] = [
        *(partial(ratios.plot, risk) for risk in ratios.by_tenor.index.unique("risk")),
        stress.plot,
        today.plot,
    ]
    meaning = (
        "A hedge ratio is the assets' gain over the liabilities' when rates fall by 1 bp, or when inflation "
        "rises by 1 bp. Assets include hedges, and are net of borrowing."
    )
    return Section(tables, charts, [meaning, *own_notes(ratios, measures)])


def surplus_section(measures: Measures) -> Section:
    """Surplus at risk by factor and by tag, and where the funding ratio may end."""
    options = _options(measures).surplus
    found = surplus_at_risk(measures.book, measures.market, executor=measures.executor, **options)
    totals = _row(found, "at_risk", "es", "carry", "benefits", "ratio_at_risk", "deficit_probability")
    parts: dict[str, Any] = {"total": ("at_risk", "es"), "share": ["at_risk"], "bars": "at_risk"}
    table = partial(ReportTable, named=_AT_RISK | _FUNDING, formats=_FORMATS)
    tables = {
        "totals": table(found.label, totals),
        "by_factor": table("Contributions by factor", flat(found.by_factor, "factor"), **parts),
        "quantiles": table("Surplus and funding ratio at the end", flat(found.quantiles, "quantile")),
    }
    if groups := {
        tag: flat(found.by(tag).sort_values("at_risk", ascending=False), "group") for tag in measures.tags
    }:
        tables["by_tag"] = table("Contributions by group", stacked_by_tag(groups), **parts)
    meaning = (
        f"The fall from today's surplus over {found.var.settings.days}, with a standard error of "
        f"{found.std_error:,.0f}. The figures at the end include contributions of "
        f"{found.settings.contributions:,.0f}."
    )
    return Section(tables, [found.plot, found.plot_contributions], [meaning, *own_notes(found, measures)])


def collateral_section(measures: Measures) -> Section:
    """Calls beside what is left to meet them, and the rise in yields that exhausts it."""
    options = _options(measures).collateral
    found = collateral_calls(
        measures.book, measures.market, _scenarios(measures), executor=measures.executor, **options
    )
    totals = _row(found, "available", "yield_headroom", buffer=found.settings.buffer)
    totals = totals.astype(float).assign(status="ok" if found.meets_buffer else "breach")
    scenarios = flat(found.summary(), "scenario").astype({"scenario": "str"})
    sources = flat(found.by_source.loc[found.summary().index], "scenario").astype({"scenario": "str"})
    tables = {
        "totals": ReportTable(
            "Against the buffer", totals, named=_RISE, formats=dict.fromkeys(_RISE, AMOUNT)
        ),
        "today": ReportTable("Free collateral today", flat(found.today, "item"), total=["amount"]),
        "scenarios": ReportTable(
            "Calls under stress, least headroom first", scenarios, 10, signed=["headroom"]
        ),
        "by_source": ReportTable(
            "Calls by source", sources.rename(columns=lambda name: name.replace(" ", "_")), 0
        ),
        "exhausted_by": ReportTable(
            "The parallel move that exhausts it", flat(found.exhausted_by, "move"), 0
        ),
    }
    return Section(tables, [found.plot, found.plot_scenarios], [found.verdict(), *own_notes(found, measures)])


def liability_hedge_section(measures: Measures) -> Section:
    """Tickets that reach the config's hedge ratios, and the risk before and after them."""
    surplus, collateral, hedge = _options(measures)
    options = surplus | collateral | hedge
    found = hedge_liabilities(measures.book, measures.market, executor=measures.executor, **options)
    effect = ReportTable(
        "Before and after",
        flat(found.effect, "fund"),
        named=_HEDGING | _AT_RISK | _RISE,
        formats=_FORMATS | dict.fromkeys(_RISE, AMOUNT),
    )
    shares = dict.fromkeys(found.by_tenor.columns, SHARE)
    tables = {
        "effect": effect,
        "tickets": ReportTable("Tickets", flat(found.tickets, "ticket"), named=_HEDGING),
        "by_tenor": ReportTable("Hedge ratios by tenor", found.by_tenor.reset_index(), 0, formats=shares),
    }
    return Section(tables, [partial(found.plot, risk) for risk in found.targets], own_notes(found, measures))
