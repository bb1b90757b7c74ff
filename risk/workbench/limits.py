"""How much of each limit the visitor's book uses, today and over the stored runs."""

import pandas as pd
import streamlit as st

import risk
from risk.report import LimitUse
from risk.workbench import filtering, runs, show
from risk.workbench.calls import page_run, run, with_spinner
from risk.workbench.visit import MissingInput, current
from risk.workbench.wording import escaped

_IN_OVERVIEW = 5
_COLOURS = {"breach": "red", "unchecked": "gray", "warning": "orange", "ok": "green"}


def chosen_scenarios() -> list[tuple[str, ...]]:
    """The last argument of `stress_test` for the report's scenarios; none for the standard set."""
    scenarios = current().report_config.analysis.scenarios
    return [] if scenarios == ("standard",) else [scenarios]


def check() -> LimitUse:
    """Check the limits on the whole book, whatever the filter."""
    visit = current()
    limits = [limit.model_dump(exclude_defaults=True) for limit in visit.config.limits]
    analysis = visit.report_config.analysis.model_dump(
        include={*visit.settings, "scenarios"}, exclude_defaults=True
    )
    options = {"analysis": analysis or None, "benchmark": visit.benchmark}
    with filtering.suspended():
        return run("limits", risk.report.check_limits, visit.book, visit.market, limits, **options)


def overview(use: LimitUse) -> None:
    """Show the most used limits as bars."""
    with st.container(gap="xsmall", key="limits"):
        st.markdown(f"**{escaped(use.verdict)}**")
        if current().book_filter:
            st.caption("Limits are on the whole book, whatever the filter.")
        for row in use.table.head(_IN_OVERVIEW).itertuples():
            name = escaped(row.name + ("" if row.scope == "Book" else f", {row.scope}"))
            used = 0.0 if pd.isna(row.use) else row.use
            amount = "" if pd.isna(row.use) else f":gray[{row.use:.0%} of {row.limit:,.0f}]"
            badge = f":{_COLOURS[row.status]}-badge[{show.STATUS_ICONS.get(row.status, '')} {row.status}]"
            bar = st.container(key=page_run().key(f"tone-{row.status}"))
            bar.progress(min(used, 1.0), f"{name} {badge} {amount}")
        if use.table.empty:
            st.caption("Limits on risk, size or concentration show their use here.")
        st.page_link("views/report.py", label="Set limits", icon=":material/tune:")


def history() -> None:
    """Each limit's use and breaches over the workspace's stored runs."""
    workspace, stored = current().workspace, runs.stored()
    if not any(len(run.limits()) for run in reversed(stored)):
        raise MissingInput(
            "No stored run has checked a limit. Set some on the first tab, and store a run.",
            links_to_data=False,
        )
    found = with_spinner(risk.report.limit_history, workspace.reports)
    page_run().notes += found.provenance.notes
    show.chart(found.plot(), 360)
    if len(found.breaches):
        show.table("Breaches, latest first", found.breaches, percent=("peak",))
    else:
        st.success("No limit was breached in these runs.", icon=":material/check:")
    show.table("Use of each limit", found.summary().reset_index(), percent=("use", "mean_use", "peak"))
