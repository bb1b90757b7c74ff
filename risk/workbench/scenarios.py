"""The stress scenarios that a visitor has named, and that the workspace keeps."""

from dataclasses import replace

import streamlit as st

from risk.stress import Scenario
from risk.stress.history import HistoricalScenario
from risk.workbench import controls, show
from risk.workbench.calls import define
from risk.workbench.visit import MissingInput, current
from risk.workspace import Workspace


def keep(scenario: Scenario, horizon: int) -> None:
    """A box for a name, and a button that saves the scenario under it.

    Nothing is shown for a scenario that only its own set can make, such as a Basel shock.
    """
    if isinstance(scenario, HistoricalScenario):
        scenario = HistoricalScenario("", start=scenario.start, end=scenario.end)
    elif type(scenario) is Scenario and scenario.shocks:
        scenario = replace(scenario, horizon=scenario.horizon or horizon)
    else:
        return
    name = controls.text("Keep it as", placeholder="A name", max_chars=80, width=200)
    is_taken = name in _by_name()
    if not st.button(
        "Replace" if is_taken else "Keep",
        icon=":material/bookmark_add:",
        help="The workspace's reports and limits then include it.",
    ):
        return
    if not name:
        st.caption("Give it a name first.", width="content")
        return
    current().change(f"Kept the scenario {name}", lambda held: held.add_scenarios(scenario.named(name)))
    show.rerun_with_message(f"{name} is kept, under Kept.")


def kept() -> tuple[Scenario, ...]:
    """Every kept scenario, under controls that rename or remove one."""
    visit, known = current(), _by_name()
    if not known:
        raise MissingInput(
            "None is kept yet. Name one in the Library, the Builder or Reverse.", links_to_data=False
        )
    old = st.selectbox("Kept scenario", known, width=220)
    new = st.text_input("New name", max_chars=80, width=200, key=controls.key("new name", old)).strip()

    def rename(workspace: Workspace) -> None:
        workspace.add_scenarios(known[old].named(new))
        workspace.remove_scenario(old)

    # Keyed by the scenario, so that a double click cannot go on to the next one.
    if st.button("Rename", controls.key("rename", old)):
        if new and new not in known:
            visit.change(f"Renamed the scenario {old} to {new}", rename)
            show.rerun_with_message("The scenario is renamed.")
        st.caption("Give it a name that no other has.", width="content")
    if st.button("Remove it", controls.key("remove", old)):
        visit.change(f"Removed the scenario {old}", lambda workspace: workspace.remove_scenario(old))
        show.rerun_with_message("The scenario is removed.")
    code = f"risk.Workspace({visit.workspace.name!r}).scenarios"
    return define("scenarios", code, lambda: tuple(visit.scenarios), *visit.scenarios)


def _by_name() -> dict[str, Scenario]:
    return {str(scenario.name): scenario for scenario in current().scenarios}
