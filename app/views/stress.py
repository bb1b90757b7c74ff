"""The stress page: shipped, built and saved scenarios, and reverse, Basel and macro stress."""

from typing import Any

import pandas as pd
import streamlit as st

import risk
from risk.config.stress import FILLS, StressConfig
from risk.config.var import LONGEST_HORIZON, VaRConfig
from risk.market.risk_factors import RATES, RiskFactor
from risk.pricing import pricer_for
from risk.stress import StressTest
from risk.workbench import charts, controls, filtering, relative, scenarios, show
from risk.workbench.calls import define, run
from risk.workbench.visit import current
from risk.workbench.wording import readable

SETS = {
    "standard": "Standard set",
    "curve": "Curve shapes",
    "factors": "Factors",
    "tenors": "Each tenor",
    "basel": "Basel shocks",
    "episodes": "Past episodes",
    "worst": "This book's worst windows",
    "dates": "Between two dates",
    "file": "From a file",
}
PLACES = {"distance": 1, "percentile": 1, "loss_percentile": 1}
HEADINGS = {
    "horizon": "Days",
    "distance": "Distance (sd)",
    "percentile": "Past moves smaller (%)",
    "loss_percentile": "Past losses smaller (%)",
}
SHAPES = {"parallel": 50, "steepener": 0, "butterfly": 0}  # where each slider starts

visit = current()
show.title(
    "Stress",
    "P&L by full revaluation if the market moved at once. "
    "Distance is how many standard deviations out a move lies.",
)
market = visit.market
book, currency = relative.book(relative.options()), relative.unit()


def ask_horizon() -> int:
    """The days that a move takes: the sidebar's horizon, unless others are typed here."""
    usual = visit.settings["horizon"]
    typed = controls.number(
        "Over (business days)", None, 1, LONGEST_HORIZON, placeholder=f"Sidebar's: {usual}"
    )
    return typed or usual


def detail(test: StressTest, scenario: object) -> None:
    """One scenario's curves, and where its P&L falls."""
    if scenario in test.periods.index:
        st.caption(test.periods[scenario])
    left, right = st.columns([3, 2], gap="medium")
    with left:
        show.chart(test.plot_curve(scenario), 340)
    with right, show.errors_in_place():
        by_factor = test.by_factor[scenario]
        show.chart(charts.factor_bars(by_factor, "P&L by factor", f"P&L ({currency})", test.provenance), 340)
    tag = controls.pick("Split by", [*controls.groupings(book), "position"])
    split = (test.by_position if tag == "position" else test.by(tag))[scenario].rename("pnl")
    left, right = st.columns(2, gap="medium")
    with left:
        show.table(f"P&L by {tag} ({currency})", split.sort_values(), total=True, share="pnl")
    with right:
        moves = test.shocks.loc[scenario].rename("move")
        show.table("Moves (bp; percent for prices)", moves, places=1, changes=["move"])


def ranking(test: StressTest, horizon: int | None) -> None:
    """Several scenarios, worst first, and one in detail. With their `horizon`, that one can be kept."""
    ranked = test.summary().sort_values("pnl")
    losses = f"{(test.pnl < 0).sum():,} of {len(ranked):,}"
    show.headlines(
        show.money("Worst P&L", test.pnl.min(), readable(test.worst), signed=True),
        show.money("Best P&L", test.pnl.max(), readable(ranked.index[-1]), signed=True),
        show.Headline("Scenarios that lose", losses, "fully revalued"),
    )
    show.table(f"Scenarios, worst first ({currency})", ranked, rows=10, places=PLACES, headings=HEADINGS)
    show.chart(test.plot(), min(200 + 22 * len(ranked), 780))
    with controls.row():
        name = controls.pick("Look into", ranked.index, width=320)
        if horizon:
            scenarios.keep(test.scenarios[list(test.pnl.index).index(name)], horizon)
    detail(test, name)


def library() -> None:
    with controls.row():
        chosen = controls.pick("Scenarios", SETS, width=240)
        horizon = ask_horizon()
        given = f"{controls.day('From', 21)} to {controls.day('To', 0)}" if chosen == "dates" else chosen
        if chosen in ("standard", "factors") and horizon != StressConfig.horizon:
            st.caption(
                "On the Overview, in reports and in limits, a standard deviation is that of "
                f"{StressConfig.horizon} days.",
                width=300,
            )
    if chosen == "file":
        sent = controls.saved_file("Scenario file", help="CSV, Excel or TOML. The Data page has a template.")
        if not sent:
            return
        given = run("scenarios", risk.stress.read_scenarios, sent)
    if chosen == "worst":
        ranking(run("stress", risk.stress.worst_windows, book, market, horizon), horizon)
    else:
        ranking(run("stress", risk.stress_test, book, market, given, horizon=horizon), horizon)


def kept() -> None:
    with controls.row():
        named = scenarios.kept()
        horizon = ask_horizon()
    ranking(run("stress", risk.stress_test, book, market, named, horizon=horizon), None)
    made_of = {str(each.name): readable(each.describe()) for each in named}
    show.table("What each is made of", pd.Series(made_of, name="shocks").rename_axis("scenario"))


def builder() -> None:
    drivers = pricer_for(book, market).drivers
    left, right = st.columns([1, 3.2], gap="medium")
    with left:
        shocks: dict[str, float] = {
            name: controls.slider(f"{name.title()} (bp)", 300, start=bp) for name, bp in SHAPES.items()
        }
        for kind in dict.fromkeys(RiskFactor.parse(driver).kind for driver in drivers):
            if kind != RATES and kind.shocks:
                shocks[kind.name] = controls.slider(f"{kind.plural} ({kind.unit})", 4 * max(kind.shocks), 1)
        shocks = {label: size for label, size in shocks.items() if size}
        for driver in controls.pick_many("Single drivers", drivers, blank="None; each adds to the above"):
            shocks[driver] = controls.driver_move(driver)
        fill = controls.pick("What is not named", FILLS, width=380)
        horizon = ask_horizon()
    with right, show.errors_in_place():
        if not shocks:
            st.info("Move a slider, or pick a driver.")
            return
        scenario = run("scenario", risk.stress.Scenario, "Your scenario", shocks, fill=fill)
        outcome(run("stress", risk.stress_test, book, market, scenario, horizon=horizon), horizon)


def outcome(test: StressTest, horizon: int) -> None:
    """The P&L of a test's only scenario, how plausible it is, and its detail."""
    row = test.plausibility.iloc[0].dropna()
    cards = [show.money("P&L", test.pnl.iloc[0], "fully revalued", signed=True)]
    if "distance" in row:
        period = f"over {VaRConfig(horizon=horizon).days}"
        cards.append(show.Headline("Distance", f"{row.distance:.1f} sd", period))
    if "loss_percentile" in row:
        cards.append(show.Headline("Worse than", f"{row.loss_percentile:.1f}%", "of its past windows"))
    show.headlines(*cards)
    with controls.row():
        scenarios.keep(test.scenarios[0], horizon)
    detail(test, test.worst)


def grid() -> None:
    with controls.row():
        horizon = ask_horizon()
        names = {"": "All curves", **{name: name for name in market.curves}}
        curve = controls.pick("Curve", names) if len(market.curves) > 1 else ""
    found = run("grid", risk.stress.factor_grid, book, market, horizon=horizon, curve=curve or None)
    show.chart(found.plot(), 460)
    show.table(f"P&L by shift and twist ({currency})", found.summary(), signed=True)


def reverse() -> None:
    with controls.row():
        sought = controls.switch("Find", ["The worst move", "A given loss"])
        horizon = ask_horizon()
        if sought == "A given loss":
            worst = run("at_three", risk.reverse_stress, book, market, distance=3, horizon=horizon)
            aim = {"loss": controls.amount("Loss", float(f"{abs(worst.pnl):.1g}"), unit=currency, width=220)}
        else:
            aim = {"distance": controls.number("Within (sd)", 3.0, 0.5, 20.0, 0.5)}
    found = run("reverse", risk.reverse_stress, book, market, **aim, horizon=horizon)
    outcome(found.test, horizon)
    show.table(f"The most similar past windows ({currency})", found.nearest)


def basel() -> None:
    book, currency = filtering.whole_book(), market.currency  # a bank's own loss is set against its capital
    with controls.row():
        tier1 = controls.amount("Tier 1 capital", least=1, placeholder="For the outlier test", width=220)
        edition = controls.switch("Shock sizes", [2026, 2016])
        floor = "eu" if controls.toggle("EU floor on rates") else None
    found = run("basel", risk.stress.basel_test, book, market, tier1, edition=edition, floor=floor)
    cards = [show.money("Worst change of value", found.pnl.min(), str(found.pnl.idxmin()), signed=True)]
    if tier1:
        worst = found.summary().sort_values("percent_of_tier1").iloc[-1]
        verdict, tone = ("an outlier", "breach") if worst["outlier"] else ("not an outlier", "ok")
        cards.append(
            show.Headline("Loss over Tier 1", f"{worst['percent_of_tier1']:.1f}%", verdict, tone=tone)
        )
    show.headlines(*cards)
    with show.beside(found.plot(), share=0.45):
        show.table(f"Change of economic value ({currency})", found.summary())


def macro() -> None:
    book, currency = filtering.whole_book(), market.currency  # as for Basel
    with st.container(border=True):
        left, right = st.columns(2)
        with left:
            past: Any = controls.saved_file("Macro history", "Such as FRED-MD or the Fed's historic file.")
        with right:
            ahead: Any = controls.saved_file("Scenario (optional)", "Without one, each factor is shocked.")
    if not past and not visit.data.sample:
        st.info("This needs a macro history. Add FRED-MD or the Federal Reserve's historic file above.")
        return
    if not past:
        made = run("simulated", risk.stress.sample_macro)
        past = define("history", "simulated[0]", lambda: made[0], made)
        ahead = ahead or define("scenario", "simulated[1]", lambda: made[1], made)
    capital = controls.amount("Capital", least=1, placeholder="Optional", width=220)
    found = run("macro", risk.stress.macro_stress, book, market, past, ahead, capital=capital)
    show.charts(found.plot(), found.model.plot(), height=420)
    show.table(f"Worst step ({currency})", found.summary())
    steps = found.moves.assign(pnl=found.pnl.iloc[:, 0])
    show.table(f"Moves and P&L by step (bp; percent for equities; {currency})", steps)
    show.table("How well macro factors explain each move", found.model.fit)


show.tabs(
    {
        "Library": library,
        "Builder": builder,
        "Kept": kept,
        "Grid": grid,
        "Reverse": reverse,
        "Basel": basel,
        "Macro": macro,
    }
)
