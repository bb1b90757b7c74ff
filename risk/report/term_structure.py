"""The section on models of the whole curve: Nelson-Siegel factors, their forecasts and the term premium."""

from risk.core.errors import InputError
from risk.factors import diebold_li, nelson_siegel, term_premium
from risk.market.market import Market
from risk.report.layout import ReportTable, Section, flat, merged
from risk.report.measures import Measures


def term_structure_section(measures: Measures) -> Section:
    """The three models of the market's main curve. One that the history cannot support says why."""
    parts = []
    for make in (_premium, _factors, _forecasts):
        try:
            parts.append(make(measures.market))
        except InputError as error:
            parts.append(Section({}, notes=[error.cause]))
    return merged(parts)


def _premium(market: Market) -> Section:
    found = term_premium(market)
    split = found.summary().set_axis(["fitted", "expected", "premium", "mean_premium"], axis=1)
    named = dict(zip(split.columns, found.summary().columns, strict=True))
    table = ReportTable(
        "Zero yields, split into expected rates and term premium", flat(split, "tenor"), named=named
    )
    return Section({"term_premium": table}, [found.plot], found.provenance.notes)


def _factors(market: Market) -> Section:
    found = nelson_siegel(market)
    factors = flat(found.factors.iloc[-1].rename("last"), "factor", mean=found.factors.mean())
    return Section({"nelson_siegel": ReportTable("Nelson-Siegel factors (%)", factors)}, [found.plot])


def _forecasts(market: Market) -> Section:
    found = diebold_li(market)
    scores = found.summary().set_axis(["forecasts", "model_bp", "walk_bp", "ratio", "p_value"], axis=1)
    named = dict(zip(scores.columns, found.summary().columns, strict=True))
    title = "Diebold-Li forecasts against a random walk: a ratio under 1 is better"
    return Section({"forecasts": ReportTable(title, flat(scores, "months"), named=named)}, [found.plot])
