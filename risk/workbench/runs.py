"""The reports that are stored in the workspace."""

import pandas as pd
import streamlit as st

from risk.report import StoredRun
from risk.workbench import controls, show
from risk.workbench.dataset import file_name
from risk.workbench.visit import MissingInput, current

_FIGURES = ["status", "var", "es", "pnl", "dv01", "value"]
_FORMS = {"HTML": "html", "Excel": "xlsx", "JSON": "json"}


def stored() -> list[StoredRun]:
    """The last run of each date, oldest first."""
    if not (runs := current().workspace.runs):
        raise MissingInput(
            "No run is stored yet. Press Store a run on the first tab, or schedule the report.",
            links_to_data=False,
        )
    return runs


def figures() -> pd.DataFrame:
    """By date up to the chosen one: the VaR and ES of the runs that measured them as the sidebar does."""
    visit = current()
    same = {name: visit.settings[name] for name in ("confidence", "horizon")} | {
        "currency": visit.market.currency
    }
    alike = {
        pd.Timestamp(run.as_of): run.summary
        for run in visit.workspace.runs
        if run.as_of <= visit.market.as_of and same.items() <= run.summary.items()
    }
    return pd.DataFrame(list(alike.values()), list(alike), ["var", "es"])


def view() -> None:
    """Each run's main figures, and its files."""
    runs = {str(run.as_of): run for run in reversed(stored())}
    table = pd.DataFrame([run.summary for run in runs.values()], pd.Index(runs, name="date"))
    table["measure"] = [
        f"{run.summary['horizon']}-day {run.summary['confidence'] * 100:g}%" for run in runs.values()
    ]
    show.table("Runs, latest first", table.filter([*_FIGURES, "currency", "measure", "simulated"]))
    with controls.row():
        run = runs[st.selectbox("Run", runs, width=170)]
        for label, ending in _FORMS.items():
            if (path := run.folder / f"report.{ending}").is_file():
                show.download(
                    label,
                    path.read_bytes,
                    file_name(f"report_{run.as_of}.{ending}", run.summary["simulated"]),
                )
