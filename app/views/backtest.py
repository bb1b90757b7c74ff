"""The backtest page: past VaR against the P&L that followed, with its tests and breaches."""

import streamlit as st

import risk
from risk.var import METHODS, BacktestResult
from risk.workbench import controls, prompts, relative, show
from risk.workbench.calls import run
from risk.workbench.visit import current

TONES = {"green": "ok", "pass": "ok", "amber": "warning", "red": "breach", "reject": "breach"}
HEADINGS = {"red_share": "Days red (%)", "kupiec_p": "Kupiec p", "independence_p": "Independence p"}

visit = current()
show.title(
    "Backtest",
    "Each past day's VaR, from data known then, against the P&L that followed. A loss beyond it is a breach.",
)
market, book, settings = visit.market, visit.book, visit.settings
horizon = settings["horizon"] if settings["horizon"] > 1 else None  # one step, on weekly data too


def tested(name: str, others: list[str]) -> BacktestResult:
    options = settings | {"method": [settings["method"], *others], "horizon": horizon, "paths": None}
    return run(name, risk.backtest, visit.books, market, start, **options, by=by or (), **against)


with controls.row():
    against = relative.options()
    start = controls.backtest_start(2, 250)
    methods = {name: label for name, label in METHODS.items() if name != settings["method"]}
    others = controls.pick_many("Also test", methods, blank="No other method", width=210)
    groups = {"": "No group", **{tag: tag for tag in controls.groupings(book)}}
    by = controls.pick("Also test each", groups, width=140)
    found = all_series = tested("backtest", others)
    if len(found.family) > 1:
        series = {result.label: key for key, result in found.family.items()}
        found = run("series", found.of, *series[controls.pick("Show", series.keys(), width=380)])
    both = {each.pnl_kind: each for each in (found, found.actual) if each}
    if found.actual:
        found = both[controls.pick("P&L", {"hypothetical": "Hypothetical", "actual": "Actual"}, width=140)]


def zone(label: str, result: BacktestResult) -> show.Headline:
    light = result.traffic_light
    note = f"{light.breaches} of the latest {light.days} breached"
    return show.Headline(label, light.zone.capitalize(), note, tone=TONES.get(light.zone))


prompts.ask_about_quotes(found.questions)
verdict, p_value = found.tests.loc["Kupiec", ["verdict", "p_value"]]
show.headlines(
    show.Headline("Breaches", f"{found.days['breach'].sum():,}", f"in {len(found.days):,} forecasts"),
    show.Headline("Breach rate", f"{found.breach_rate:.2%}", f"the aim is {1 - found.confidence:.2%}"),
    zone("Basel zone", found),
    show.Headline("Kupiec test", verdict.capitalize(), f"p-value {p_value:.3f}", tone=TONES.get(verdict)),
)
if len(both) > 1:
    st.caption(
        "Hypothetical P&L is the market's move on each day's opening book. Actual P&L adds trades, carry and "
        "your marks."
    )
    show.headlines(*(zone(f"On {kind} P&L", each) for kind, each in both.items()))


def days() -> None:
    show.chart(found.plot(), 420)
    left, right = st.columns(2, gap="medium")
    with left:
        years = found.by_year
        total = {**years[["days", "breaches"]].sum(), "breach_rate": found.breach_rate}
        show.table(
            f"By year ({found.currency})", years, percent=("breach_rate",), total=total, signed=["worst_pnl"]
        )
    with right:
        show.table(f"By day ({found.currency})", found.days.iloc[::-1])
    if len(found.left_out):
        show.table("Days that could not be scored", found.left_out.rename("reason"))


def tests() -> None:
    show.table("Tests (a p-value below 0.05 rejects the model)", found.tests)
    show.chart(found.plot_zones(), 340)


def breaches() -> None:
    if found.breaches.empty:
        st.info("No loss passed VaR in this period.")
        return
    show.chart(found.plot_breaches())
    amounts = found.breaches.select_dtypes("number").columns.difference(["var", "es"])
    show.table(f"Breaches ({found.currency})", found.breaches, total=list(amounts))


def comparison() -> None:
    compared = all_series
    if len(all_series.family) == 1:
        usual: list[str] = [name for name in ("monte-carlo", "historical", "parametric") if name in methods]
        compared = tested("compared", usual)
    st.caption("The same days by each method or group. Choose others above, under Also test.")
    table = compared.comparison.droplevel("confidence").rename(METHODS, level="method")
    table = table.droplevel("group") if not by else table
    show.table("Methods and groups", table, percent=("breach_rate", "red_share"), headings=HEADINGS)
    show.chart(compared.plot_comparison())


show.tabs({"P&L and VaR": days, "Tests": tests, "Breaches": breaches, "Comparison": comparison})
