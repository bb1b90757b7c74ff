"""The section on a bank's rate risk: the outlier tests, IRRBB1, income, earnings at risk and the gap."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date
from functools import partial

import pandas as pd

from risk.alm.income.balance_sheet import SIDES, has_accounts
from risk.alm.income.earnings import earnings_at_risk
from risk.alm.income.gap import repricing_gap
from risk.alm.income.outliers import beside_previous, outlier_tests, stated_tier1
from risk.alm.income.projection import net_interest_income
from risk.core.errors import InputError
from risk.report.config import BankOptions
from risk.report.layout import MOVE, SMALL, ReportTable, Section, flat, merged, stacked_by_tag
from risk.report.measures import Measures
from risk.report.runs import StoredRun
from risk.report.sections import own_notes

_CHANGES = ("eve", "nii")


def has_bank_section(measures: Measures) -> bool:
    """Whether the config asks for it, or else the book has loans or deposits."""
    asked = measures.analysis.bank
    return has_accounts(measures.pricer) if asked is None else asked is not False


def bank_section(measures: Measures, runs: Sequence[StoredRun]) -> Section:
    """The section, with each part that the data supports and a note for each that it does not."""
    asked = measures.analysis.bank
    options = asked if isinstance(asked, BankOptions) else BankOptions()
    gap, parts = _gap(measures), []  # if the gap fails, the whole section is missing
    makers: list[Callable[[Measures, BankOptions], Section]] = [partial(_tests, runs=runs), _income]
    for make in [*makers, _earnings] if options.paths else makers:
        try:
            parts.append(make(measures, options))
        except InputError as error:
            parts.append(Section({}, notes=[error.cause]))
    return merged([*parts, gap])


def _tests(measures: Measures, options: BankOptions, runs: Sequence[StoredRun]) -> Section:
    tier1 = stated_tier1(measures.analysis.tier1, measures.book)
    found = outlier_tests(
        measures.book,
        measures.market,
        tier1,
        value_rules=options.value_rules,
        sizes=options.sizes,
        executor=measures.executor,
    )
    table, notes = found.table(), own_notes(found, measures)
    named = {name: f"\N{GREEK CAPITAL LETTER DELTA}{name.upper()}" for name in _CHANGES}
    if earlier := _previous(runs, options.previous):
        table = beside_previous(table, earlier[1])
        named = {name: f"{title}, {found.as_of}" for name, title in named.items()} | {
            f"{name}_previous": f"{title}, {earlier[0]}" for name, title in named.items()
        }
        notes.append(f"The previous period is the run of {earlier[0]}, as it was published.")
    elif options.previous:
        notes.append(f"No run up to {options.previous} has these figures, so there is no previous period.")
    if tier1 is None:
        notes.insert(0, "There are no verdicts, since the config gives no tier1 under [analysis].")
    if found.provenance.left_out != measures.var.provenance.left_out:
        notes.insert(0, f"Left out: {found.provenance.left_out}.")
    tables = {
        "outlier_tests": ReportTable(
            "Outlier tests",
            flat(found.summary(), "test"),
            named={"percent_of_tier1": "Of Tier 1 (%)", "limit_percent": "Limit (%)"},
            formats=dict.fromkeys(("percent_of_tier1", "limit_percent"), SMALL),
        ),
        "irrbb1": ReportTable(
            "Changes of economic value and net interest income (IRRBB1)",
            flat(table, "shock"),
            named=named,
            signed=list(table),
            strong=("Maximum loss",),
            unsigned=("Tier 1 capital",),
        ),
    }
    return Section(tables, [found.plot], notes)


def _previous(runs: Sequence[StoredRun], latest: date | None) -> tuple[date, pd.DataFrame] | None:
    """The date and IRRBB1 table of the last run, or the last up to `latest`. None if that run has none."""
    for run in [run for run in runs if latest is None or run.as_of <= latest][-1:]:
        with suppress(InputError, KeyError, TypeError, ValueError):
            table = pd.DataFrame(run.figures()["sections"]["bank"]["irrbb1"]).set_index("shock")
            return run.as_of, table[list(_CHANGES)].astype(float)
    return None


def _income(measures: Measures, options: BankOptions) -> Section:
    found = net_interest_income(
        measures.book,
        measures.market,
        scenarios=options.scenarios,
        executor=measures.executor,
        **options.shared,
    )
    ends = [found.change.idxmin(), found.change.idxmax()]
    named = {"worst": f"Change, {ends[0]}", "best": f"Change, {ends[1]}", "base": "Base income"}
    groups = {}
    for tag in dict.fromkeys(["type", *measures.tags, *(["currency"] if len(found.by_currency) > 1 else [])]):
        split = found.by(tag, change=True)[[found.by_scenario.index[0], *ends]]
        groups[tag] = flat(split.set_axis(["base", "worst", "best"], axis=1), "group")
    monthly = found.by_month.stack().rename("income").rename_axis(["month_end", "scenario"]).reset_index()
    tables = {
        "income": ReportTable(
            f"Net interest income over {found.months} months",
            flat(found.summary(), "scenario"),
            named={"change_percent": "Change (%)"},
            formats={"change_percent": MOVE},
            signed=("change",),
        ),
        "income_by_tag": ReportTable(
            "Income by group",
            stacked_by_tag(groups),
            named=named,
            total=tuple(named),
            signed=("worst", "best"),
        ),
        "income_by_month": ReportTable("Income by month", monthly, 0),
    }
    return Section(tables, [found.plot, found.plot_months], own_notes(found, measures))


def _earnings(measures: Measures, options: BankOptions) -> Section:
    found = earnings_at_risk(
        measures.book,
        measures.market,
        confidence=options.confidence,
        paths=options.paths,
        seed=measures.analysis.seed,
        executor=measures.executor,
        **options.shared,
    )
    table = ReportTable(f"Income on {found.paths:,} simulated paths", flat(found.summary(), "measure"))
    return Section({"earnings_at_risk": table}, [found.plot_months], own_notes(found, measures))


def _gap(measures: Measures) -> Section:
    found = repricing_gap(measures.book, measures.market, executor=measures.executor)
    by_product = found.by_product.stack().rename("amount").reset_index().query("amount != 0")
    tables = {
        "gap": ReportTable("Repricing gap", flat(found.table, "bucket"), total=(*SIDES, "gap")),
        "gap_by_product": ReportTable("Repricing gap by product and currency", by_product, 0),
    }
    return Section(tables, [found.plot], own_notes(found, measures))
