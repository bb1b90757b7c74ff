"""The frame around every page: the menu, the sidebar, the data's source, notes, and the page's Python."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import streamlit as st

from risk.core.errors import InputError
from risk.pricing import Book, BookHistory
from risk.workbench import (
    cautions,
    drill_down,
    filtering,
    navigation,
    show,
    sidebar,
    workspace_status,
    workspaces,
)
from risk.workbench.calls import PageRun
from risk.workbench.visit import Visit
from risk.workbench.wording import escaped, readable

_NOTES_IN_VIEW = 4


def draw(groups: Mapping[str, Sequence[navigation.Page]]) -> None:
    """Draw the menu, and run the open page inside the frame that all pages share."""
    visit = None
    with suppress(Exception):  # it is opened again below, where a failure can be shown
        visit = workspaces.open_visit()
    page, script = navigation.menu(groups, visit)
    drill_down.follow(page.name)
    st.set_page_config(page_title=f"{page.title} · Eigenrisk")
    source = st.container(key="source")
    this_run = PageRun(page.name, st.container(key="busy").empty())
    st.session_state["page_run"] = this_run
    if message := st.session_state.pop("toast", None):
        st.toast(message, icon=":material/check_circle:")
    with st.container(key="cautions"), show.errors_in_place():
        visit = workspaces.open_visit()
        filtering.apply(visit, page.scope)
        with st.sidebar, show.errors_in_place():
            workspace_status.sidebar(visit)
            sidebar.as_of(visit)
            filtering.sidebar(visit)
            sidebar.var_options(visit)
        source.markdown(_source_line(visit))
        filtering.banner(visit, page.scope)
        workspace_status.cautions(visit)
        if visit.data.unread_tables:
            cautions.ask_about_files(visit)
        else:
            cautions.about_data(visit, page.scope)
    if "visit" not in st.session_state:
        return
    with show.errors_in_place():
        script.run()
    _footer(this_run)
    # Last, so that a change is judged against the data on which the visitor decided it.
    workspace_status.watch()


def _source_line(visit: Visit) -> str:
    """One line of Markdown on what the figures rest on."""
    data = visit.data
    mark = ":orange-badge[:material/science: Simulated data] " if data.simulated else ""
    try:
        held = visit.loaded_book
    except InputError:  # the history starts later, which the cautions say
        held = None
    book = "No book" if held is None else f"{len(held):,} positions"
    if held is not None and isinstance(data.books, BookHistory):
        book += f" of {held.as_of}"
    elif held is not None and not data.sample:
        book += f" from {held.source if len(held.source) <= 36 else held.source[:36] + '…'}"
    if isinstance(data.assets, Book) and data.tables["book"].code and not data.tables["book"].source:
        book += ", changed here"
    if (market := visit.loaded_market) is None:
        about = f"{visit.workspace.name[:30]} · No yield curve · {book}"
        if "prices" in data.tables:
            about += " · Share prices loaded"
        return f"{mark}:gray[{escaped(about)}]"
    about = escaped(
        f"{visit.workspace.name[:30]} · {market.currency} · {book} · Market: {market.provenance.source}"
    )
    return f"{mark}**As of {market.as_of}** :gray[· {about}]"


def _footer(this_run: PageRun) -> None:
    notes = [escaped(readable(note)) for note in dict.fromkeys(this_run.notes)]
    if notes:
        st.caption("  \n".join(["**Notes**", *notes[:_NOTES_IN_VIEW]]))
    if rest := notes[_NOTES_IN_VIEW:]:
        st.expander(f"{len(rest)} more", type="compact").caption("  \n".join(rest))
    if this_run.lines:
        st.expander("Python for this view", icon=":material/code:").code(this_run.code(), wrap_lines=True)
