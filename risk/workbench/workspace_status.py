"""The open workspace in the frame of every page: its name, undo, and whatever is unsaved or stale."""

from contextlib import suppress
from operator import methodcaller

import streamlit as st

from risk.core.bundled import bundled
from risk.core.errors import InputError
from risk.ingest.inputs import Inputs
from risk.ingest.table_keys import short_name
from risk.workbench import controls, data_loads, editable_grid, prompts, show, startup
from risk.workbench.calls import page_run
from risk.workbench.visit import Visit, current
from risk.workbench.wording import escaped
from risk.workbench.workspaces import home, log, open_named, owner, serving, undo
from risk.workspace import Conflict, Workspace

_WATCH_SECONDS = 3
_HOME_PAGE = "overview"
_GRIDS = {
    "book": ("data", "Book", "Edits to the book are not applied yet, so no figure has them."),
    "limits": ("report", "Report and limits", "Changes to the limits are not kept yet, so none is checked."),
}
"""The grids whose drafts would change figures: the page and tab of each, and a reminder."""


def _resume(visit: Visit) -> None:
    """Remember the open page. The bare address leads to the last page opened, or else to Start."""
    page, last = page_run().page, visit.drafts.get("page")
    if st.session_state.pop("is_arriving", False) and page == _HOME_PAGE:
        pages = [script.stem for script in (bundled("app") / "views").glob("*.py")]
        wanted = last if last in pages else "start" if _is_new(visit) else page
        if wanted != page:
            st.switch_page(f"views/{wanted}.py")
    if last != page:
        visit.drafts.put("page", page)


def _is_new(visit: Visit) -> bool:
    """Whether nobody has chosen any data for the workspace, here or on the command line."""
    return not visit.data.tables or (
        visit.saving.revision <= 1 and bool(visit.data.sample) and not serving().inputs
    )


def sidebar(visit: Visit) -> None:
    """The list of workspaces, with Undo and Redo. A returning visitor is taken to their last page."""
    _resume(visit)
    name = visit.workspace.name
    names = list(dict.fromkeys([*Workspace.names(home()), name]))
    state = ":gray[· saved]" if owner().home and not visit.saving.unsaved else ":red[· not saved]"
    st.selectbox(f"Workspace {state}", names, **controls.setting("workspace", name, open_named))
    changes = log(visit)
    done = changes.loc[changes["status"] == "done", "change"]
    own = changes.loc[changes["status"].isin(["done", "undone"]), "status"]
    left, right = st.columns(2, gap="xsmall")
    # The change that gave a workspace its first data is left out, so that it is not undone by accident.
    undoable = done[~done.str.startswith(("Started", "Imported"))]
    last = next(iter(undoable.items()), None)
    left.button(
        "Undo",
        help=last and escaped(last[1]),
        disabled=last is None,
        on_click=visit.attempt,
        args=(undo, last and int(last[0])),
        icon=":material/undo:",
        width="stretch",
    )
    right.button(
        "Redo",
        disabled=own.empty or own.iloc[0] != "undone",
        on_click=visit.attempt,
        args=(undo, None),
        icon=":material/redo:",
        width="stretch",
    )


def cautions(visit: Visit) -> None:
    """Show whatever is unsaved or stale, with buttons that resolve it."""
    if error := visit.control_error:
        visit.control_error = None
        prompts.show_error(error)
    if not owner().home:
        st.caption(f":red-badge[Not saved] Your work ends with this session. {escaped(owner().words)}")
    if visit.saving.failure:
        _unsaved(visit, visit.saving.failure)
    _remind_of_drafts()
    data_loads.confirm_pending()
    if failure := st.session_state.get("not_refreshed"):
        cause = failure.cause if owner().is_operator else "Tell whoever runs this server."
        st.error(escaped(f"The data that the app was started with could not be read afresh. {cause}"))
    inputs = Inputs.from_dict(serving().inputs)
    for key in startup.detached_tables(visit.workspace, inputs) if owner().is_operator else ():
        with st.container(horizontal=True, vertical_alignment="center"):
            name = short_name(key)
            st.caption(
                escaped(f"Changed here, so no longer read from the command's source: {name}."),
                width="content",
            )
            if st.button("Read it again", key=f"relink.{key}", type="tertiary", icon=":material/refresh:"):
                visit.change(f"Read {name} from its source", methodcaller("set", key, inputs.sources[key]))
                show.rerun_with_message("It follows its source again.")


def _remind_of_drafts() -> None:
    def open_tab(page: str, tab: str) -> None:
        current().drafts.put(f"{page}.view", tab)
        st.session_state.pop(f"{page}.view", None)

    for name, (page, tab, words) in _GRIDS.items():
        if editable_grid.edits(name) and page_run().page != page:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.caption(f":orange-badge[:material/edit: Draft] {words}", width="content")
                if st.button(
                    "Go to them", f"draft.{name}", on_click=open_tab, args=(page, tab), type="tertiary"
                ):
                    st.switch_page(f"views/{page}.py")


def _unsaved(visit: Visit, failure: InputError) -> None:
    waiting = "; ".join(change.words for change in visit.saving.unsaved)
    is_conflict = isinstance(failure, Conflict)
    if is_conflict:
        others = visit.workspace.log()["change"].loc[: visit.saving.revision + 1]
        why = f"It was also changed elsewhere: {'; '.join(others.head(3))}. Nothing is overwritten."
    else:
        cause = failure.cause if owner().is_operator else "The server could not write to its disk."
        why = f"{cause} Your work is held in memory until the app is stopped."
    st.error(f"**Not saved:** {escaped(waiting)}.  \n{escaped(why)}", icon=":material/save:")
    with st.container(horizontal=True):
        keep, drop = ("Keep mine", "Take theirs") if is_conflict else ("Save again", "Discard these changes")
        st.button(keep, on_click=visit.attempt, args=(visit.retry, is_conflict), type="primary")
        st.button(drop, on_click=visit.attempt, args=(visit.discard,))


@st.fragment(run_every=_WATCH_SECONDS)
def watch() -> None:
    """Draw the app again when a command, a job or another tab has changed the workspace or stored a run."""
    visit, stamp = current(), 0
    with suppress(OSError):
        stamp = visit.workspace.reports.stat().st_mtime_ns
    try:
        is_behind = not visit.saving.unsaved and visit.workspace.revision != visit.saving.revision
        if is_behind:
            visit.reload()
            st.session_state["toast"] = escaped(f"Changed elsewhere: {log(visit)['change'].iloc[0]}.")
    except InputError as error:
        st.error(escaped(error.cause), icon=":material/error:")
        return
    if is_behind or st.session_state.setdefault("runs_stamp", stamp) != stamp:
        st.session_state["runs_stamp"] = stamp
        st.rerun()
