"""The sidebar's controls for the date and for the VaR options, which every page uses."""

from collections.abc import Iterable
from datetime import date
from typing import Any

import streamlit as st

from risk.config.var import METHODS, VaRConfig
from risk.pricing import Book
from risk.workbench import controls
from risk.workbench.visit import Visit

_CONFIDENCES = (0.95, 0.975, 0.99, 0.995, 0.999)
_PATHS = (None, 16_384, 262_144, 1_048_576)


def as_of(visit: Visit) -> None:
    """The box for the valuation date, and a button that goes to the book's date or to the latest."""
    if (market := visit.data.market) is None or visit.loaded_market is None:
        return
    first, last = market.dates[0].date(), market.as_of

    def go_to(day: date) -> None:
        visit.configure(as_of=None if day == last else day)

    chosen = visit.loaded_market.as_of
    st.date_input(
        "As of",
        min_value=first,
        max_value=max(last, chosen),
        format="YYYY-MM-DD",
        help="No later data is used.",
        **controls.setting("as_of", visit.as_of or last, go_to),
    )
    held = visit.data.books.as_of if isinstance(visit.data.books, Book) else None
    at_book = held and held != chosen and first <= held <= last
    target, label = (held, "Go to the book's date") if at_book else (last, "Go to the latest date")
    if target != (visit.as_of or last):
        st.button(
            label, on_click=visit.attempt, args=(go_to, target), type="tertiary", icon=":material/event:"
        )


def var_options(visit: Visit) -> None:
    """The sidebar's VaR options. Their defaults, bounds and methods are those of `VaRConfig`."""

    def ask(place: Any, label: str, name: str, usual: Iterable[Any] = (), shown: Any = None) -> None:
        option, held = VaRConfig.options()[name], visit.settings[name]
        saved = controls.setting(name, held)
        if usual:
            choices = list(dict.fromkeys([*usual, held]))
            place.selectbox(label, choices, format_func=shown, placeholder="Automatic", **saved)
        else:
            place.number_input(label, option.ge, option.le, **saved)

    left, right = st.columns(2, gap="xsmall")
    ask(left, "Confidence", "confidence", _CONFIDENCES, lambda level: f"{level * 100:g}%")
    ask(right, "Horizon (days)", "horizon")
    ask(st, "VaR method", "method", METHODS, METHODS.get)
    simulation = st.popover("Simulation", type="tertiary", icon=":material/tune:")
    ask(simulation, "Paths", "paths", _PATHS, lambda count: f"{count:,}" if count else "Automatic")
    ask(simulation, "Seed", "seed")
