"""Opens, creates, imports and deletes a visitor's workspaces."""

import tempfile
from itertools import count
from pathlib import Path

import pandas as pd
import streamlit as st

from risk.core.errors import InputError
from risk.ingest.inputs import Inputs
from risk.workbench import startup
from risk.workbench.owners import Owner, Serving, owner_of
from risk.workbench.visit import UNSAVED, Visit, current
from risk.workbench.wording import escaped
from risk.workspace import File, Workspace

_SPARE = "Spare"


def owner() -> Owner:
    """Whose workspaces this session may open."""
    if "owner" not in st.session_state:
        cookies = st.context.cookies.to_dict()
        st.session_state["owner"] = owner_of(Serving.current(), st.context.headers, cookies)
    return st.session_state["owner"]


def home() -> Path:
    """The folder of the visitor's workspaces. If they have none, one that ends with the session stands in."""
    if own := owner().home:
        return own
    if "scratch" not in st.session_state:
        st.session_state["scratch"] = tempfile.TemporaryDirectory(prefix="eigenrisk-")
    return Path(st.session_state["scratch"].name)


def serving() -> Serving:
    """How `risk app` was started, or the defaults if the pages were started in another way."""
    return Serving.current() or Serving()


def open_visit() -> Visit:
    """The visitor's state. A new session opens the workspace that it had before a reload or a restart."""
    if "visit" not in st.session_state:
        asked = st.query_params.get("workspace")
        st.session_state["is_arriving"] = asked is None and st.context.url is not None
        try:
            open_named(startup.name_to_open(home(), serving(), asked, owner().is_operator))
        except InputError as error:  # one that is damaged must not bar the way to the others
            open_named(Workspace.create(_SPARE, home=home(), exist_ok=True).name)
            current().control_error = error
    if owner().home and st.query_params.get("workspace") != current().workspace.name:
        st.query_params["workspace"] = current().workspace.name
    return current()


def check_saved() -> None:
    """Refuse to go on while the open workspace has unsaved changes."""
    if "visit" in st.session_state and current().saving.unsaved:
        raise InputError("Some changes to this workspace are not saved. Save or discard them first.")


def open_named(name: str) -> None:
    """Work on another of the visitor's workspaces."""
    check_saved()
    inputs, failure = Inputs.from_dict(serving().inputs), None
    if name == startup.starting_name(inputs):
        workspace, failure = startup.open_starting(home(), inputs)
    else:
        workspace = Workspace(name, home=home())
    load_count = current().load_count + 1 if "visit" in st.session_state else 0
    st.session_state["visit"] = visit = UNSAVED.get(workspace.folder) or Visit(workspace, load_count)
    st.session_state["not_refreshed"] = failure
    for key in ("runs_stamp", "pending_load"):
        st.session_state.pop(key, None)
    startup.remember(visit.workspace)


def create(name: str) -> None:
    """Make an empty workspace, and work on it."""
    check_saved()
    startup.WORKSPACES.check(len(Workspace.names(home())) + 1, "A new workspace")
    open_named(Workspace.create(name, home=home()).name)


def import_zip(file: File) -> None:
    """Open a zip as a new workspace, named after it. A zip that is refused leaves nothing behind."""
    check_saved()
    taken = [name.casefold() for name in Workspace.names(home())]
    startup.WORKSPACES.check(len(taken) + 1, "A new workspace")
    stem = Path(file.name).stem.strip()[:80] or "Imported"
    names = (f"{stem} {number}" if number > 1 else stem for number in count(1))
    workspace = Workspace.create(next(name for name in names if name.casefold() not in taken), home=home())
    try:
        workspace.import_zip(file)
    except BaseException:
        workspace.delete()
        raise
    open_named(workspace.name)


def delete() -> None:
    """Remove the open workspace for good, and open another."""
    visit = current()
    visit.workspace.delete()
    visit.saving.discard()
    UNSAVED.pop(visit.workspace.folder, None)
    open_named(next(iter(Workspace.names(home())), startup.starting_name(Inputs.from_dict(serving().inputs))))


def log(visit: Visit) -> pd.DataFrame:
    """The workspace's changes up to the one that the visitor sees."""
    changes = visit.workspace.log()
    return changes[changes.index <= visit.saving.revision]


def undo(number: int | None) -> None:
    """Undo the change with this number in the log, or with None redo the last one."""
    check_saved()
    words = current().undo(number)
    st.session_state["toast"] = escaped(f"{'Redone' if number is None else 'Undone'}: {words}.")
