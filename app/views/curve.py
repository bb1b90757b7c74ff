"""The curve page: today's yields and their moves, history and coverage."""

from typing import Any

import pandas as pd
import streamlit as st

import risk
from risk.market.board import PERIODS
from risk.workbench import charts, controls, show
from risk.workbench.calls import curve_history, run
from risk.workbench.visit import current

RANGE = {"low": "1Y low", "high": "1Y high", "percentile": "1Y percentile"}

show.title(
    "Curve",
    "Yields in percent, up to the chosen date. "
    "A move between two dates is in bp, split into shift, twist and curvature.",
)
market = current().market
curves = curve_history(controls.curve())


def board() -> None:
    found = run("board", risk.yield_board, curves)
    rows = found.summary()
    usual = [name for name in ("2Y", "10Y", "30Y", "2s10s", "5s30s", "2s5s10s") if name in rows.index]
    cards = [
        show.Headline(
            name,
            f"{rows.at[name, 'level']:.3f}%"
            if name in found.yields.index
            else f"{rows.at[name, 'level']:z.1f} bp",
            None if pd.isna(change := rows.at[name, "1D"]) else "on the day",
            None if pd.isna(change) else f"{change:+z.1f} bp",
        )
        for name in usual or rows.index[:6]
    ]
    show.headlines(*cards)
    for name, table, places in (
        ("Yields (%, with changes in bp)", found.yields, 3),
        ("Slopes: the longer yield less the shorter (bp)", found.slopes, 1),
        ("Butterflies: twice the middle less the wings (bp)", found.butterflies, 1),
    ):
        if len(table):
            digits = (
                dict.fromkeys(PERIODS, 1)
                | dict.fromkeys(["level", "low", "high"], places)
                | {"percentile": 0}
            )
            look: dict[str, Any] = {
                "percent": ["percentile"],
                "changes": PERIODS,
                "headings": RANGE,
                "rows": 16,
                "wide": True,
            }
            show.table(name, table.dropna(axis=1, how="all"), places=digits, **look)
    left, right = st.columns(2, gap="medium")
    with left:
        show.chart(found.plot(controls.switch("Change over", PERIODS)), 320)
    with right:
        show.chart(found.plot_history(controls.pick("Through time", rows.index, "2s10s")), 320)


def history() -> None:
    with controls.row():
        shown = run("shown", curves.between, controls.since())
        usual = [tenor for tenor in ("3M", "2Y", "10Y", "30Y") if tenor in curves.tenors]
        tenors = controls.pick_many("Tenors", curves.tenors, usual, width=460, blank="All") or curves.tenors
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
        show.table(
            "Move by tenor (bp)", move.parts.assign(total=move.move), places=1, changes=[*move.parts, "total"]
        )
    with right:
        show.table("Size of each part", move.summary())


def surface() -> None:
    with controls.row():
        shown = run("shown", curves.between, controls.since())
        flat = controls.switch("Draw as", ["Surface", "Heat map"]) == "Heat map"
    show.chart(charts.surface(shown, flat), 560)


def coverage() -> None:
    show.table("Quotes by tenor", curves.summary())


show.tabs(
    {"Board": board, "History": history, "Compare dates": compare, "Surface": surface, "Coverage": coverage}
)
