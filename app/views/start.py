"""The first page of a new workspace, which asks for data."""

import streamlit as st

from risk.workbench import data_sources, show
from risk.workbench.calls import page_run
from risk.workbench.visit import current

visit = current()
if st.session_state.pop("just_loaded", None) == "start":
    if visit.loaded_market is None:
        st.switch_page("views/data.py")
    st.switch_page("views/overview.py" if visit.loaded_book else "views/curve.py")

show.title("Start", "Choose your data. Everything you do is saved as you go, and can be undone.")
data_sources.choices()
page_run().notes.clear()  # they are about figures, and this page has none
