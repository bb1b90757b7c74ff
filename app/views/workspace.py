"""The workspace page: export, import, deletion and the log of changes."""

import shlex

import streamlit as st

from risk.workbench import controls, show, workspaces
from risk.workbench.calls import with_spinner
from risk.workbench.dataset import file_name
from risk.workbench.visit import current
from risk.workbench.wording import escaped

MOST_CHANGES = 500

visit = current()
workspace, owner = visit.workspace, workspaces.owner()
show.title(
    "Workspace", "Your data, books, limits, scenarios, settings and runs. Each change is saved at once."
)


def this_one() -> None:
    st.subheader(escaped(workspace.name), anchor=False)
    st.markdown(escaped(owner.words))
    if owner.is_operator:
        st.caption("Commands, scheduled reports and notebooks share it:")
        st.code(f"risk report --workspace {shlex.quote(workspace.name)}", "bash", wrap_lines=True)
    with controls.row():
        name = file_name("workspace.zip", visit.data.simulated)
        unready = not visit.data.tables or bool(visit.saving.unsaved)
        show.download("Export a zip", workspace.to_zip, name, type="primary", disabled=unready)
        if st.button(
            "Refresh from sources", icon=":material/refresh:", help="Downloads, and files named by path."
        ):
            workspaces.check_saved()
            changed = with_spinner(workspace.refresh)
            visit.reload()
            show.rerun_with_message("; ".join(changed) or "Nothing has changed.")
        with st.popover("Delete", icon=":material/delete:"):
            st.markdown("Its data, changes and runs are removed. This cannot be undone.")
            st.button("Delete it for good", on_click=visit.attempt, args=(workspaces.delete,))


def manage() -> None:
    with st.container(border=True), show.errors_in_place():
        this_one()
    left, right = st.columns(2)
    with left.container(border=True, height="stretch"), show.errors_in_place():
        st.subheader("New", anchor=False)
        name = st.text_input(
            "Name", placeholder="Such as Rates desk", max_chars=100, key=controls.key("name")
        )
        if st.button("Create", icon=":material/add:"):
            workspaces.create(name)
            st.switch_page("views/start.py")
    with right.container(border=True, height="stretch"), show.errors_in_place():
        st.subheader("Import", anchor=False)
        if sent := controls.files("A saved workspace", help="A zip. It opens as a workspace of its own."):
            with_spinner(workspaces.import_zip, sent[0])
            show.rerun_with_message("The workspace is imported.")


def changes() -> None:
    log = workspaces.log(visit).head(MOST_CHANGES)
    if log.empty:
        st.info("Nothing has been changed yet.", icon=":material/history:")
        return
    shown = log.assign(time=log["time"].dt.strftime("%Y-%m-%d %H:%M:%S")).rename(
        columns={"time": "time (UTC)"}
    )
    show.table("Changes, latest first", shown)
    done = log.loc[log["status"] == "done", "change"]
    if len(done):
        with controls.row():
            names = {int(number): f"{number}. {words}" for number, words in done.items()}
            number = st.selectbox("Change", names, format_func=names.__getitem__, width=480)
            st.button("Undo this one alone", on_click=visit.attempt, args=(workspaces.undo, number))


show.tabs({"Workspaces": manage, "Changes": changes})
