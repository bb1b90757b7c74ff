"""The report page: building and storing reports, and setting limits."""

import streamlit as st

import risk
from risk.report import ReportConfig
from risk.stress import episodes
from risk.stress.library import SETS
from risk.workbench import controls, editable_grid, limit_editor, limits, runs, show, workspaces
from risk.workbench.calls import define, run, with_spinner
from risk.workbench.dataset import file_name
from risk.workbench.visit import current
from risk.workbench.wording import escaped, option_name

visit = current()
show.title(
    "Report",
    "The full report as HTML, Excel and JSON, the limits with their history, and the stored runs.",
)


def contents() -> None:
    config, analysis = visit.config, visit.config.analysis
    known = [*SETS, *(str(episode.name) for episode in episodes()), *analysis.scenarios]
    with controls.row():
        title = controls.setting(
            "title", config.title, lambda text: visit.configure(title=text.strip() or "Risk report")
        )
        st.text_input("Title", width=260, **title)
        sets = controls.setting(
            "scenarios",
            list(analysis.scenarios),
            lambda names: visit.configure(scenarios=names or ["standard"]),
        )
        st.multiselect("Stress scenarios", dict.fromkeys(known), format_func=option_name, width=300, **sets)
        st.number_input(
            "Backtest days",
            0,
            value=None,
            step=250,
            width=140,
            placeholder="Automatic",
            **controls.setting("backtest_days", analysis.backtest_days),
        )
        st.toggle("Suggest a hedge", **controls.setting("hedge", analysis.hedge))


def files() -> None:
    with controls.row():
        builds = st.button("Build the report", type="primary", icon=":material/play_arrow:")
        stores = st.button(
            "Store a run", icon=":material/save:", help="As a scheduled report does, but it sends nothing."
        )
        kept = (builds or stores) and limit_editor.keep_typed()
        keys = visit.report_config.model_dump(mode="json", exclude={"data"}, exclude_defaults=True)
        config = define("config", f"risk.report.ReportConfig(**{keys!r})", lambda: ReportConfig(**keys))
        wanted = (visit.books, visit.market, config, visit.benchmark)
        if builds:
            st.session_state["report_of"] = wanted
        if stores:
            workspaces.check_saved()
            stored = with_spinner(visit.workspace.report, as_of=visit.market.as_of)
            show.rerun_with_message(f"The run of {stored.as_of} is stored.")
        if kept:  # the frame, with Undo, was drawn before
            show.rerun_with_message("The typed limits are kept.")
        is_built = list(map(id, wanted)) == list(map(id, st.session_state.get("report_of", ())))
        if not is_built or editable_grid.edits("limits"):
            return
        report = run("report", risk.report.build_report, *wanted[:3], benchmark=visit.benchmark)
        stem = file_name(f"report_{report.as_of}", report.provenance.simulated)
        show.download("HTML", report.to_html, f"{stem}.html")
        show.download("Excel", report.to_xlsx, f"{stem}.xlsx")
        show.download("JSON", report.to_json, f"{stem}.json")
    st.info(escaped("\n".join(report.lines(with_answers=False))), icon=":material/description:")


def report() -> None:
    with st.container(border=True), show.errors_in_place():
        contents()
        files()
    st.subheader("Limits", anchor=False)
    limit_editor.edit()
    if visit.config.limits:
        use = limits.check()
        show.chart(use.plot().update_yaxes(zeroline=False), 110 + 28 * len(use.table))
        show.table(
            f"{use.verdict} ({use.currency})", use.table.drop(columns="measure"), percent=("use", "warning")
        )


show.tabs({"Report and limits": report, "Limit history": limits.history, "Past runs": runs.view})
