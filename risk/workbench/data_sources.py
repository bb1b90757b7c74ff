"""The three ways to get data: a market by one click, a fund or files of one's own, and a sample."""

import streamlit as st

from risk.ingest.samples import SAMPLES
from risk.workbench import data_loads, downloading, dropped_files, show
from risk.workbench.wording import option_name

_SAMPLE_TITLES = {
    "bonds": "Treasury bonds",
    "mixed": "Rates, options and shares",
    "fund": "Aggregate bond fund",
    "bank": "Regional bank",
    "pension": "Pension fund",
}


def choices() -> None:
    """A card for each source of data, and beneath them any files that were dropped."""
    market, own, sample = st.columns([3, 5, 3], border=True)
    with market, show.errors_in_place():
        _heading("Today's market", "public", "Curves, rates, spreads and FX, from those who publish them.")
        downloading.market_buttons()
    with own:
        _heading(
            "Your portfolio", "upload_file", "Drop all your files at once. Each is known by its content."
        )
        files = dropped_files.box()
        with show.errors_in_place():
            downloading.fund_form()
    with sample, show.errors_in_place():
        _heading("A sample", "science", "A simulated book and its market, with no download.")
        for name in SAMPLES:
            title = _SAMPLE_TITLES.get(name) or option_name(name)
            if st.button(title, width="stretch"):
                data_loads.request(data_loads.DataLoad(f"Loaded the sample: {title}", sample=name))
    if files:
        with show.errors_in_place():
            dropped_files.review(files)


def _heading(name: str, icon: str, words: str) -> None:
    with st.container(gap=None):
        st.subheader(f":material/{icon}: {name}", anchor=False)
        st.caption(words)
