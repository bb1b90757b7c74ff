"""The controls that show, remove and replace the visitor's benchmark."""

import streamlit as st

from risk.workbench import controls, data_loads, show, uploads
from risk.workbench.dataset import Loaded
from risk.workbench.downloading import fetched_fund
from risk.workbench.visit import current
from risk.workbench.wording import escaped


def _as_load(loaded: Loaded) -> data_loads.DataLoad:
    return data_loads.DataLoad(
        f"Loaded the benchmark: {uploads.describe(loaded.value)[0]}", {"benchmark": loaded}
    )


def choose() -> None:
    """Show the benchmark in use, and take another."""
    visit = current()
    if "benchmark" in visit.workspace.keys:
        with st.container(horizontal=True, vertical_alignment="center"):
            with show.errors_in_place():
                source, holds, _ = uploads.describe(visit.benchmark)
                st.markdown(f"**Benchmark:** {escaped(holds)} :gray[· {escaped(source)}]", width="content")
            if st.button("Remove", key=controls.key("remove"), type="tertiary"):
                visit.change("Removed the benchmark", lambda workspace: workspace.remove("benchmark"))
                show.rerun_with_message("The benchmark is removed.")
    if fetched := fetched_fund("benchmark", "Fetch the benchmark"):
        data_loads.request(_as_load(fetched))
    files = controls.files("Benchmark files", several=True, help="CSV, Excel, Parquet or N-PORT XML.")
    if not files:
        st.caption("Laid out as a book, of any size. A column of weights may stand in for the sizes.")
    elif loaded := uploads.read("benchmark", files, lambda given: Loaded.of_files("benchmark", files, given)):
        data_loads.list_effects(_as_load(loaded).effects())
        if st.button("Use this benchmark", type="primary"):
            _as_load(loaded).apply()
        uploads.preview(loaded.value)
