"""The reconcile page: our figures beside those that the book's file publishes."""

import streamlit as st

import risk
from risk.workbench import controls, show
from risk.workbench.calls import run
from risk.workbench.visit import current

visit = current()
show.title(
    "Reconcile",
    "Our prices, yields and durations beside those that the book's file publishes, on the file's date. "
    "A calibrated figure was our input, so its agreement checks nothing.",
)
found = run("reconciled", risk.reconcile, visit.book, visit.market)


def positions() -> None:
    show.table(f"In total, on {found.as_of}", found.totals.reset_index(), percent=["calibrated"], places=2)
    with controls.row():
        column = controls.pick(
            "The file's column", list(found.totals.index.unique("column")[::-1]), width=260
        )
    rows = found.positions[found.positions["column"] == column].drop(columns=["column", "unit", "value"])
    show.chart(found.plot_figure(column), 380)
    show.table(f"Largest differences first (effects in {found.currency})", rows, places=2)


def filing() -> None:
    groups = {pair: ", ".join(pair) for pair in found.by_tenor().index.droplevel("side").unique()}
    with controls.row():
        measure, group = controls.pick("Figure", groups, width=260)
    show.chart(found.plot_buckets(measure, group), 340)
    show.table(
        f"Losses per +1 bp on {found.as_of} ({found.currency})", found.by_tenor().reset_index(), places=0
    )


parts = {"DV01 and CS01 by tenor": (filing, found.buckets), "Positions": (positions, found.positions)}
if shown := {title: part for title, (part, table) in parts.items() if len(table)}:
    show.tabs(shown)
else:
    st.info(
        "There is nothing to compare. Columns such as Market Value, YTM or Duration in the book's file are "
        "checked here.",
        icon=":material/info:",
    )
