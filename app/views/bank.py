"""The page of a bank's rate risk: the outlier tests, income, earnings at risk and the repricing gap."""

from typing import Any

import streamlit as st

import risk
from risk.alm.income.balance_sheet import SIDES
from risk.alm.income.outliers import stated_tier1
from risk.config.income import BALANCE_SHEETS, BASE_RATES, SCENARIO_SETS, VALUE_RULES, IncomeConfig
from risk.core.result import Result
from risk.workbench import controls, show, wording
from risk.workbench.calls import run
from risk.workbench.visit import current

YEARS = {12: "1Y", 24: "2Y", 36: "3Y"}
TONES = {"pass": "ok", "outlier": "breach", "none": "warning"}
VERDICTS = {
    "pass": "within {:g}%",
    "outlier": "an outlier: over {:g}%",
    "none": "no verdict: part is left out",
}
HEADINGS = {"eve": "Economic value", "nii": "Net interest income", "change_percent": "Change (%)"}

visit = current()
show.title(
    "Bank",
    "What moves of rates do to the banking book's income and economic value. A loss is negative.",
)


def warn_of_left_out(found: Result) -> None:
    if found.provenance.left_out:
        st.warning(wording.escaped(f"Left out: {found.provenance.left_out}."), icon=":material/warning:")


def projection() -> dict[str, Any]:
    return {
        "months": controls.switch("Period", YEARS),
        "balance_sheet": controls.switch("Balance sheet", BALANCE_SHEETS),
        "base_rates": controls.switch("Base case", BASE_RATES),
    }


def tests() -> None:
    book, market, saved = visit.book, visit.market, visit.config.analysis.tier1
    with controls.row():
        usual = stated_tier1(saved, book)
        tier1 = controls.amount("Tier 1 capital", usual, 1, placeholder="For the verdicts", width=220)
        rules = controls.switch("Rules for value", VALUE_RULES)
        if tier1 != usual and st.button("Use this capital in reports"):
            visit.configure(tier1=tier1)
            show.rerun_with_message("Reports now use this Tier 1 capital.")
    found = run("tests", risk.outlier_tests, book, market, tier1, value_rules=rules)
    cards = []
    for name, test in found.summary().iterrows():
        cards.append(show.money(f"{name}, worst", -test["loss"], test["worst_shock"], signed=True))
        if tier1:
            note = VERDICTS[test["verdict"]].format(test["limit_percent"])
            share = f"{test['percent_of_tier1']:.1f}%"
            cards.append(show.Headline("Of Tier 1", share, note, tone=TONES[test["verdict"]]))
    show.headlines(*cards)
    warn_of_left_out(found)
    with show.beside(found.plot(), 400, 0.58):
        changes = found.table().drop(index="Tier 1 capital", errors="ignore")
        show.table(f"Changes, as in IRRBB1 ({found.currency})", changes, signed=True, headings=HEADINGS)


def income() -> None:
    book, market = visit.book, visit.market
    with controls.row():
        options = projection()
        sets = SCENARIO_SETS | {"own": "My own move"}
        scenarios: Any = controls.pick("Scenarios", {"usual": "Basel and ramps", **sets}, width=170)
        by = controls.pick("By", controls.groupings(book), width=130)
    if scenarios == "own":
        with controls.row():
            shapes = {
                name: controls.number(f"{name.capitalize()} (bp)", 0.0) for name in ("parallel", "steepener")
            }
            options["ramp"] = controls.number("Months to arrive", 0, 0, 36)
        scenarios = shapes
    options["scenarios"] = None if scenarios == "usual" else scenarios
    found = run("income", risk.net_interest_income, book, market, **options)
    change, unit = found.change, found.currency
    show.headlines(
        show.money("Base income", found.base, f"over {found.months} months"),
        show.money("Worst change", change.min(), str(change.idxmin()), signed=True),
        show.money("Best change", change.max(), str(change.idxmax()), signed=True),
    )
    warn_of_left_out(found)
    show.charts(found.plot(by), found.plot_months(), height=400)
    show.table(
        f"By scenario ({unit})", found.summary(), signed=["change", "change_percent"], headings=HEADINGS
    )
    split = run("split", found.by, by, change=True)
    show.table(f"Base income and its changes by {by} ({unit})", split, total=True, signed=list(split)[1:])
    show.table(f"By month ({unit})", found.by_month, total=True)


def earnings() -> None:
    book, market = visit.book, visit.market
    with controls.row():
        options = projection()
        options["confidence"] = controls.switch("Confidence", {0.95: "95%", 0.99: "99%"}, 0.99)
        options["paths"] = controls.number("Paths", IncomeConfig.paths, 100, 20_000, width=110)
        by = controls.pick("By", controls.groupings(book), width=130)
    found = run("earnings", risk.earnings_at_risk, book, market, **options)
    show.headlines(
        show.money("Earnings at risk", found.ear, f"{found.confidence:.0%}, {found.months} months"),
        show.money("Expected shortfall", found.shortfall, "the mean fall beyond it"),
        show.money("Base income", found.base, f"over {found.months} months"),
        show.money("Mean less base", found.mean - found.base, f"of {found.paths:,} paths", signed=True),
    )
    warn_of_left_out(found)
    show.charts(found.plot(), found.plot_months(), height=400)
    show.table(f"By {by} ({found.currency})", run("parts", found.by, by), total=True, share="shortfall")


def gap() -> None:
    with controls.row():
        by = controls.pick("Split by", {None: "Side"} | {tag: tag for tag in controls.groupings(visit.book)})
    found = run("gap", risk.repricing_gap, visit.book, visit.market)
    share = f"{found.one_year / found.assets:+z.1%}" if found.assets else "-"
    show.headlines(
        show.money("Gap up to a year", found.one_year, "positive gains as rates rise"),
        show.Headline("Of earning assets", share, "the same gap"),
        show.money("Earning assets", found.assets, "principal"),
    )
    warn_of_left_out(found)
    show.chart(found.plot(by), 440)
    show.table(f"Repricing gap ({found.currency})", found.table, total=[*SIDES, "gap"], rows=20)
    if by:
        show.table(f"By {by} ({found.currency})", found.by(by), total=True)


show.tabs({"Outlier tests": tests, "Income": income, "Earnings at risk": earnings, "Repricing gap": gap})
