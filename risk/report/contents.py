"""A report's sections, in order. A new one is a function in a file of its own and a line in `CONTENTS`."""

from collections.abc import Callable
from typing import NamedTuple

from risk.exposure.credit import has_credit
from risk.report import pension, sections
from risk.report.attribution import attribution_section
from risk.report.bank import has_bank_section
from risk.report.benchmark import benchmark_section
from risk.report.credit import credit_section
from risk.report.events import events_section
from risk.report.layout import Section
from risk.report.measures import Measures
from risk.report.paths import paths_section
from risk.report.reconciliation import has_own_figures, reconciliation_section
from risk.report.term_structure import term_structure_section


class SectionSpec(NamedTuple):
    """A section's key in report.json, its title, the function that makes it, and when it applies.

    If `make` raises an `InputError`, the section is shown as missing, with that reason. A section with no
    `make` needs earlier runs or other sections, so `build_report` supplies its function. The title also names
    an Excel sheet, so it may have at most 31 characters.
    """

    key: str
    title: str
    make: Callable[[Measures], Section] | None = None
    applies: Callable[[Measures], bool] = lambda _: True


def has_benchmark(measures: Measures) -> bool:
    """Whether the report is against a benchmark."""
    return measures.benchmark is not None


CONTENTS = (
    SectionSpec("limits", "Limits"),
    SectionSpec("bank", "Banking book", applies=has_bank_section),
    SectionSpec("funding", "Funding", pension.funding_section, pension.is_pension_fund),
    SectionSpec("surplus", "Surplus at risk", pension.surplus_section, pension.is_pension_fund),
    SectionSpec("collateral", "Collateral", pension.collateral_section, pension.is_pension_fund),
    SectionSpec(
        "liability_hedge", "Liability hedge", pension.liability_hedge_section, pension.has_hedge_target
    ),
    SectionSpec("pnl", "P&L explain"),
    SectionSpec("groups", "Desks and sectors", applies=lambda measures: bool(measures.tags)),
    SectionSpec("attribution", "Return attribution", attribution_section, has_benchmark),
    SectionSpec("risk", "VaR and ES", sections.risk_section),
    SectionSpec("benchmark", "Against the benchmark", benchmark_section, has_benchmark),
    SectionSpec("change", "Why VaR changed"),
    SectionSpec("events", "Events", events_section),
    SectionSpec("trend", "Trend"),
    SectionSpec("curves", "Curves and factors"),
    SectionSpec(
        "paths", "Simulated curves", paths_section, lambda measures: measures.analysis.curve_paths > 0
    ),
    SectionSpec(
        "term_structure", "Term structure", term_structure_section, lambda m: m.analysis.term_structure
    ),
    SectionSpec("exposures", "Exposures", sections.exposure_section),
    SectionSpec("credit", "Credit", credit_section, lambda measures: has_credit(measures.pricer)),
    SectionSpec("stress", "Stress tests", sections.stress_section),
    SectionSpec("backtest", "Backtest"),
    SectionSpec("hedge", "Suggested hedge", sections.hedge_section),
    SectionSpec("positions", "Positions", sections.position_section),
    SectionSpec("reconciliation", "Reconciliation", reconciliation_section, has_own_figures),
    SectionSpec("quality", "Data quality"),
    SectionSpec("omissions", "Not in the figures", sections.omission_section),
)

TITLES = {"questions": "Doubtful quotes", **{part.key: part.title for part in CONTENTS}, "record": "Record"}
"""Each section's title, by key."""
