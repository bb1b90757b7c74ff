from typing import Any

import streamlit as st

import risk
from risk.stress import StressTest
from risk.workbench import charts, controls, show
from risk.workbench.calls import define, run
from risk.workbench.visit import current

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
SHAPES = ("parallel", "steepener", "butterfly")
KINDS = {
    "equity": ("Equities (%)", 60),
    "fx": ("FX (%)", 40),
    "spread": ("Spreads (bp)", 400),
    "vol": ("Volatility (bp)", 100),
}
FILLS = {"none": "Stays still", "interpolate": "Tenors are interpolated", "model": "Takes its likeliest move"}

visit = current()
show.title(
    "Stress",
    "P&L by full revaluation if the market moved at once. "
    "Distance is how many standard deviations out a move lies.",
)
market, book = visit.market, visit.book
currency = market.currency


def days() -> int:
    return controls.number("Over (business days)", 10, 1, 260)


def detail(test: StressTest, scenario: object) -> None:
    """One scenario's curves, and where its P&L falls."""
    factors = charts.factor_bars(
        test.by_factor[scenario], "P&L by factor", f"P&L ({currency})", test.provenance
    )
    show.charts(test.plot_curve(scenario), factors, height=340, shares=[3, 2])
    tag = controls.pick("Split by", [*controls.groupings(book), "position"])
    split = test.by_position if tag == "position" else test.by(tag)
    left, right = st.columns(2, gap="medium")
    with left:
        show.table(f"P&L by {tag} ({currency})", split[scenario].rename("pnl").sort_values())
    with right:
        show.table(
            "Moves (bp; percent for equities and FX)", test.shocks.loc[scenario].rename("move"), places=1
        )


def library() -> None:
    with controls.row():
        chosen = controls.pick("Scenarios", SETS, width=240)
        horizon = days()
        scenarios = f"{controls.day('From', 21)} to {controls.day('To', 0)}" if chosen == "dates" else chosen
    if chosen == "file":
        sent = controls.kept_file("Scenario file", help="CSV, Excel or TOML. The Data page has a template.")
        if not sent:
            return
        scenarios = run("scenarios", risk.stress.read_scenarios, sent)
    if chosen == "worst":
        test = run("stress", risk.stress.worst_windows, book, market, horizon)
    else:
        test = run(
            "stress", risk.stress_test, book, market, *[scenarios] * (chosen != "standard"), horizon=horizon
        )
    ranked = test.summary().sort_values("pnl")
    with show.beside(test.plot(), min(200 + 22 * len(ranked), 780), 0.42):
        show.table(f"Scenarios, worst first ({currency})", ranked, rows=23)
    detail(test, controls.pick("Look into", ranked.index, width=320))


def builder() -> None:
    drivers = run("exposures", risk.sensitivities, book, market).delta.index
    left, right = st.columns([1, 3.8], gap="medium")
    with left:
        shocks = {
            shape: controls.slider(f"{shape.capitalize()} (bp)", 300, start=50 * (shape == "parallel"))
            for shape in SHAPES
        }
        shocks |= {
            kind: controls.slider(*KINDS[kind], 1)
            for kind in KINDS
            if drivers.str.startswith(f"{kind}:").any()
        }
        shocks = {label: size for label, size in shocks.items() if size}
        for driver in controls.picks("Single drivers", drivers):
            shocks[driver] = controls.driver_move(driver)
        fill = controls.pick("What is not named", FILLS, width=380)
        horizon = days()
    with right, show.problems():
        if not shocks:
            st.info("Move a slider, or pick a driver.")
            return
        scenario = run("scenario", risk.stress.Scenario, "Your scenario", shocks, fill=fill)
        test = run("stress", risk.stress_test, book, market, scenario, horizon=horizon)
        show.headlines(
            show.money("P&L", test.pnl.iloc[0], "fully revalued", signed=True), *plausibility(test)
        )
        detail(test, test.worst)


def plausibility(test: StressTest) -> list[show.Headline]:
    row = test.plausibility.iloc[0].dropna()
    cards = {
        "distance": ("Distance", "{:.1f} sd", f"over {row['horizon']:.0f} business days"),
        "loss_percentile": ("Worse than", "{:.1f}%", "of past windows, for this book"),
    }
    return [
        show.Headline(label, form.format(row[name]), note)
        for name, (label, form, note) in cards.items()
        if name in row
    ]


def grid() -> None:
    with controls.row():
        horizon = days()
        names = {"": "All curves", **{name: name for name in market.curves}}
        curve = controls.pick("Curve", names) if len(market.curves) > 1 else ""
    found = run("grid", risk.stress.factor_grid, book, market, horizon=horizon, curve=curve or None)
    show.chart(found.plot(), 460)
    show.table(f"P&L by shift and twist ({currency})", found.summary())


def reverse() -> None:
    with controls.row():
        if controls.switch("Find", ["The worst move", "A given loss"]) == "A given loss":
            worst = run("at_three", risk.reverse_stress, book, market, distance=3)
            aim = {
                "loss": controls.number(
                    f"Loss ({currency})", float(f"{abs(worst.pnl):.1g}"), 0.0, format="%.0f", width=200
                )
            }
        else:
            aim = {"distance": controls.number("Within (sd)", 3.0, 0.5, 20.0, 0.5)}
        horizon = days()
    found = run("reverse", risk.reverse_stress, book, market, **aim, horizon=horizon)
    show.headlines(show.money("P&L", found.pnl, "fully revalued", signed=True), *plausibility(found.test))
    detail(found.test, found.test.worst)
    show.table(f"The most similar past windows ({currency})", found.nearest)


def basel() -> None:
    with controls.row():
        tier1 = controls.number(
            f"Tier 1 capital ({currency})",
            None,
            1.0,
            format="%.0f",
            placeholder="For the outlier test",
            width=220,
        )
        edition = controls.switch("Shock sizes", [2026, 2016])
        floor = "eu" if controls.toggle("EU floor on rates") else None
    found = run("basel", risk.stress.basel_test, book, market, tier1, edition=edition, floor=floor)
    with show.beside(found.plot(), share=0.5):
        show.table(f"Change of economic value ({currency})", found.summary())


def macro() -> None:
    with st.container(border=True):
        left, right = st.columns(2)
        with left:
            past = controls.kept_file(
                "Macro history",
                help="Monthly or quarterly series, such as FRED-MD or the Fed's historic file.",
            )
        with right:
            ahead = controls.kept_file(
                "Scenario (optional)",
                help="A supervisory path. Without one, each macro factor is shocked in turn.",
            )
    history: Any = past
    scenario: Any = ahead
    if not past and not visit.data.sample:
        st.info("This needs a macro history. Add FRED-MD or the Federal Reserve's historic file above.")
        return
    if not past:
        made = run("simulated", risk.stress.sample_macro)
        history = define("history", "simulated[0]", lambda: made[0], made)
        scenario = ahead or define("scenario", "simulated[1]", lambda: made[1], made)
    capital = controls.number(
        f"Capital ({currency})", None, 1.0, format="%.0f", placeholder="Optional", width=220
    )
    found = run("macro", risk.stress.macro_stress, book, market, history, scenario, capital=capital)
    show.charts(found.plot(), found.model.plot(), height=420)
    show.table(f"Worst step ({currency})", found.summary())
    show.table(
        f"Moves and P&L by step (bp; percent for equities; {currency})",
        found.moves.assign(pnl=found.pnl.iloc[:, 0]),
    )
    show.table("How well macro factors explain each move", found.model.fit)


show.views(
    {"Library": library, "Builder": builder, "Grid": grid, "Reverse": reverse, "Basel": basel, "Macro": macro}
)
