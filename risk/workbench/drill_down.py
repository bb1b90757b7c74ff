"""Leads from a total on one page to its positions, and from those to a single position."""

from contextlib import suppress

import streamlit as st

import risk
from risk.var import PositionRisk
from risk.workbench import persistence
from risk.workbench.calls import page_run, run
from risk.workbench.visit import current

BY, GROUPS, SEARCH = "positions.by", "positions.groups", "positions.search"
_OPEN, _LEAVING = "positions.open", "positions.leaving"


def position_risk() -> PositionRisk:
    """Today's figures by position, with the P&L since the last close if the book has a price then."""
    visit, explained = current(), None
    result = run("result", risk.value_at_risk, visit.book, visit.market, **visit.settings)
    with suppress(risk.InputError):
        explained = run("explained", risk.explain_pnl, visit.books, visit.market)
    return run("by_position", risk.var.position_risk, result, explained)


def to_group(tag: str, group: str | None) -> None:
    """List a group's positions, or with None them all. For a button's callback."""
    persistence.put(BY, tag)
    persistence.put(f"{GROUPS}.{tag}", [] if group is None else [group])
    persistence.put(SEARCH, "")
    to_position(None)


def to_position(position: str | None) -> None:
    """Open one position, or with None the list. For a button's callback."""
    st.session_state[_OPEN] = position
    st.session_state[_LEAVING] = page_run().page != "positions"


def opened() -> str | None:
    """The id of the position that is open."""
    return st.session_state.get(_OPEN)


def follow(page: str) -> None:
    """Go to the Positions page if a button asked for it. Leaving that page closes the open position."""
    if st.session_state.pop(_LEAVING, False):
        st.switch_page("views/positions.py")
    if page != "positions":
        st.session_state.pop(_OPEN, None)
