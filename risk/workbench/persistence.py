"""Makes a control keep its value through a change of tab or page, a reload and a restart.

Streamlit forgets a widget that is not drawn. So each change is written to the workspace's drafts at once, and
a new widget starts from there.
"""

from collections.abc import Hashable
from typing import Any

import streamlit as st

from risk.workbench.visit import current

_UNSET = object()  # None is a value that a control can have


def control(name: str, *restart_on: Hashable) -> dict[str, Any]:
    """Keywords for any Streamlit control. Each sample, and each set of curves, has its own value.

    Until the visitor has set it, the control takes its default afresh whenever `restart_on` changes.
    """
    key = ".".join(map(str, (name, current().load_count, *restart_on)))
    return {**_keywords(key, _draft_name(name)), "persist_state": "session"}


def put(name: str, value: Any) -> None:
    """Set a `control` of any page, from a callback."""
    kept = control(name)
    st.session_state[kept["key"]] = value
    kept["on_change"]()


def tabs(name: str, labels: list[str]) -> dict[str, Any]:
    """Keywords for `st.tabs`."""
    if name not in st.session_state and current().drafts.get(name) not in labels:
        st.session_state[name] = labels[0]
    return _keywords(name, name)


def chosen(name: str) -> Any:
    """What the visitor last set a `control` to, even if that is now out of its range. None if never."""
    return current().drafts.get(_draft_name(name))


def _draft_name(name: str) -> str:
    data = current().data
    return repr((name, data.sample, *data.curves))


def _keywords(key: str, draft: str) -> dict[str, Any]:
    drafts = current().drafts
    if key not in st.session_state and (value := drafts.get(draft, _UNSET)) is not _UNSET:
        st.session_state[key] = value
    return {"key": key, "on_change": lambda: drafts.put(draft, st.session_state[key])}
