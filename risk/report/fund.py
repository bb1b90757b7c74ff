"""What the first screen, the mail and the JSON say of a fund."""

from typing import Any

import pandas as pd

from risk.core.errors import InputError
from risk.market.quality.questions import DoubtfulQuotes
from risk.pricing import net_assets
from risk.report.layout import ReportTable, Style
from risk.report.measures import Measures

_AVERAGES = ("yield", "duration", "spread")
_HEADINGS = {
    "net_assets": "Net assets",
    "yield": "Yield to worst (%)",
    "duration": "Effective duration",
    "spread": "Spread (bp)",
    "var": "VaR of net assets",
    "es": "ES of net assets",
    "tracking_error": "Tracking error",
    "priced": "Share priced",
}
_WORDS = {"yield": "yield {:z.2f}%", "duration": "duration {:z.2f}", "spread": "spread {:z,.0f} bp"}


def fund_summary(measures: Measures) -> dict[str, Any] | None:
    """The `fund` of report.json, or None for a book with no filing, net assets or benchmark.

    A figure that cannot be worked out is None, and `missing` says why.
    """
    book, filing, today = measures.book, measures.book.filing, measures.market.as_of
    if not (filing or book.net_assets or measures.benchmark):
        return None
    coverage = measures.pricer.provenance.coverage
    assert coverage
    found: dict[str, Any] = {
        "name": filing and filing.name,
        "filing_date": filing and filing.as_of,
        "age_days": filing and (today - filing.as_of).days,
        "priced": 1 - coverage.shares["not_priced"],
        "priced_exactly": coverage.shares["exact"],
        **dict.fromkeys(["net_assets", "var", "es", *_AVERAGES, "tracking_error", "benchmark", "missing"]),
    }
    try:
        assets = net_assets(measures.pricer)
        found |= {"net_assets": assets, "var": measures.var.headline_var / assets}
        found["es"] = measures.var.headline_es / assets
        averages = measures.characteristics.table.loc[list(_AVERAGES)]
        found |= averages["portfolio"].to_dict()
        if (benchmark := measures.benchmark) is not None:
            own = measures.reference.provenance
            name = benchmark.filing.name if benchmark.filing else benchmark.source
            facts = {"name": name, "as_of": benchmark.as_of, "left_out": own.left_out}
            found["benchmark"] = facts | averages["benchmark"].to_dict()
            found["tracking_error"] = measures.tracking.annual
    except DoubtfulQuotes:
        raise
    except InputError as error:
        found["missing"] = error.cause
    return found


def fund_lines(fund: dict[str, Any] | None, currency: str) -> list[str]:
    """A `fund_summary` in a few sentences."""
    if not fund:
        return []
    lines = [f"{fund['name']}: {filing_age(fund)}"] if fund["name"] else []
    if fund["net_assets"]:
        lines.append(
            f"Net assets {fund['net_assets']:,.0f} {currency}, VaR {fund['var']:.2%} of them{_averages(fund)}"
        )
    if fund["tracking_error"] is not None:
        against, bp = fund["benchmark"], 1e4 * fund["tracking_error"]
        lines.append(f"Tracking error {bp:,.0f} bp a year against {against['name']}{_averages(against)}")
    return lines


def fund_tables(fund: dict[str, Any] | None) -> dict[str, ReportTable]:
    """A `fund_summary`'s figures as a table of one row, for the workbook."""
    if not fund:
        return {}
    row = pd.DataFrame([{name: fund[name] for name in _HEADINGS}], dtype=float).dropna(axis=1)
    formats = dict.fromkeys(["var", "es", "tracking_error", "priced"], Style(".2%", "0.00%"))
    return {"fund": ReportTable(fund["name"] or "Fund", row, named=_HEADINGS, formats=formats)}


def filing_age(fund: dict[str, Any]) -> str:
    """Such as "filing of 2023-03-31, 91 days old"."""
    days = fund["age_days"]
    age = f", {days:,} day{'s' if days > 1 else ''} old" if days > 0 else ""
    return f"filing of {fund['filing_date']}{age}"


def _averages(side: dict[str, Any]) -> str:
    known = [text.format(side[name]) for name, text in _WORDS.items() if side[name] is not None]
    return f" ({', '.join(known)})" if known else ""
