import streamlit as st

import risk
from risk.workbench import charts, controls, show
from risk.workbench.calls import curve_history, run
from risk.workbench.visit import current

show.title(
    "Curve",
    "Yields in percent, up to the chosen date. "
    "A move between two dates is in bp, split into shift, twist and curvature.",
)
market = current().market
curves = curve_history(controls.curve())


def history() -> None:
    with controls.row():
        shown = run("shown", curves.between, controls.since())
        usual = [tenor for tenor in ("3M", "2Y", "10Y", "30Y") if tenor in curves.tenors]
        tenors = controls.picks("Tenors", curves.tenors, usual, width=460, blank="All") or curves.tenors
    show.chart(charts.yield_lines(shown, tenors), 440)
    show.table("Yields (%)", shown.yields.iloc[::-1])


def compare() -> None:
    with controls.row():
        start, end = controls.day("From", 21), controls.day("To", 0)
    move = run("move", risk.factors.split_move, curves, start, end)
    lines = {str(day): curves.yields.loc[str(day)] for day in (move.end, move.start)}
    show.charts(charts.curve_lines(lines, "The curve on both dates", market.provenance), move.plot())
    left, right = st.columns(2, gap="medium")
    with left:
        show.table("Move by tenor (bp)", move.parts.assign(total=move.move), places=1)
    with right:
        show.table("Size of each part", move.summary())


def surface() -> None:
    with controls.row():
        shown = run("shown", curves.between, controls.since())
        flat = controls.switch("Draw as", ["Surface", "Heat map"]) == "Heat map"
    show.chart(charts.surface(shown, flat), 560)


def coverage() -> None:
    show.table("Quotes by tenor", curves.summary())


show.views({"History": history, "Compare dates": compare, "Surface": surface, "Coverage": coverage})
