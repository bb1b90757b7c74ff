"""An editable grid whose edits survive a change of tab or page, a reload and a restart.

Streamlit forgets a grid's edits whenever its rows or columns change. So each edit is written to the
workspace's drafts at once, under a key made from the row's contents, and a new widget starts from there.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

import numpy as np
import pandas as pd
import streamlit as st

from risk.workbench.visit import current

Edits = dict[str, dict[str, Any] | None]
"""By row, the cells that were typed, or None if the row was deleted. See `row_keys`."""

_ADDED = "+"


@dataclass
class _Grid:
    """One widget. `shown` is `start` with the edits made before it appeared, and `keys` name its rows."""

    start: pd.DataFrame
    shown: pd.DataFrame
    keys: list[str]
    load_count: int
    name: str = field(default_factory=lambda: uuid4().hex)


def grid(
    name: str,
    start: pd.DataFrame,
    *,
    pending: str | None = None,
    on_change: Callable[[], object] | None = None,
    **look: Any,
) -> pd.DataFrame:
    """Show `start` in an editable grid, and return it with the edits. `look` is for `st.data_editor`.

    Edits last until `discard`, even if `start` gains or loses rows or columns. While there are any, a line
    under the grid describes them with `pending`, such as "not applied yet", and offers to discard them.
    """
    visit, slot = current(), f"grid.{name}"
    held: _Grid | None = st.session_state.get(slot)
    is_drawn = held is not None and held.name in st.session_state and held.load_count == visit.load_count
    if held is None or not is_drawn or not held.start.equals(start):
        held = st.session_state[slot] = _Grid(start, *with_edits(start, edits(name)), visit.load_count)

    def keep() -> None:
        visit.drafts.put(slot, _merged_edits(edits(name), held, st.session_state[held.name]))
        if on_change:
            on_change()

    look = {"num_rows": "dynamic", "hide_index": True, "placeholder": "", **look}
    with st.container(key=f"grid_{name}", gap="xsmall"):
        rows = st.data_editor(held.shown, key=held.name, on_change=keep, **look)
        if typed := edits(name):
            _draft_notice(name, typed, held, pending)
    return rows.reset_index(drop=True)


def edits(name: str) -> Edits:
    """What has been typed in a grid and not discarded."""
    return current().drafts.get(f"grid.{name}", {})


def discard(name: str) -> None:
    """Drop a grid's edits."""
    current().drafts.put(f"grid.{name}", {})
    st.session_state.pop(f"grid.{name}", None)


@contextmanager
def applying(name: str) -> Iterator[None]:
    """Discard a grid's edits once the block has stored them.

    A second click stops the script when it next reads the session's state. The drafts are therefore found
    before the block and cleared straight after it, so that stored edits cannot be applied twice.
    """
    drafts = current().drafts
    yield
    drafts.put(f"grid.{name}", {})
    discard(name)


def _draft_notice(name: str, typed: Edits, held: _Grid, pending: str | None) -> None:
    shown = set(held.keys)
    orphaned = [key for key, cells in typed.items() if cells and key not in shown and key[0] != _ADDED]
    lines = []
    if pending:
        count = "1 row is" if len(typed) == 1 else f"{len(typed):,} rows are"
        lines.append(f":orange-badge[:material/edit: Draft] {count} changed, and {pending}.")
    if orphaned:
        lines.append(f"Edits of rows that have since changed elsewhere are set aside: {len(orphaned):,}.")
    if f"grid.{name}" in current().drafts.unsaved:
        lines.append(":red-badge[Not saved] The disk refused this draft, so a reload loses it.")
    if lines:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(" ".join(lines), width="content")
            st.button("Discard", f"discard.{name}", on_click=discard, args=(name,), type="tertiary")


def row_keys(frame: pd.DataFrame) -> list[str]:
    """A key for each row, made from its contents. It ignores the row's place and any blank columns."""
    total = np.zeros(len(frame), np.uint64)
    for column, cells in frame.items():
        filled = (cells.notna() & cells.astype(str).ne("")).to_numpy()
        total[filled] += pd.util.hash_array((f"{column}=" + cells[filled].astype(str)).to_numpy(object))
    repeats = pd.Series(total).groupby(total).cumcount()
    return [f"{content:x}.{repeat}" for content, repeat in zip(total.tolist(), repeats, strict=True)]


def with_edits(start: pd.DataFrame, typed: Edits) -> tuple[pd.DataFrame, list[str]]:
    """The edited rows with their keys. Edits of a row that `start` no longer has are passed over."""
    added = [key for key in typed if key[0] == _ADDED]
    frame = start.set_axis(row_keys(start))
    frame = frame.reindex([key for key in (*frame.index, *added) if typed.get(key, {}) is not None])
    by_column: dict[str, dict[str, Any]] = {}
    for key, cells in typed.items():
        for column, value in cells.items() if cells and key in frame.index else ():
            by_column.setdefault(column, {})[key] = value
    for column, values in by_column.items():
        before = frame[column] if column in frame else pd.Series(None, frame.index, "str")
        after = before.astype(object)
        after.loc[list(values)] = list(values.values())
        try:
            frame[column] = after.astype(before.dtype)
        except (TypeError, ValueError):  # the column held text when this was typed
            frame[column] = after.astype("str")
    return frame.reset_index(drop=True), list(frame.index)


def _merged_edits(stored: Edits, held: _Grid, state: Any) -> Edits:
    """The stored edits, which another browser tab may have added to, merged with one widget's edits."""
    own = f"{_ADDED}{held.name}."
    typed = {key: cells for key, cells in stored.items() if not key.startswith(own)}
    for place, cells in state["edited_rows"].items():
        key = held.keys[int(place)]
        typed[key] = {**(typed.get(key) or {}), **cells}
    for place in state["deleted_rows"]:
        typed[held.keys[place]] = None
    typed |= {f"{own}{place}": dict(cells) for place, cells in enumerate(state["added_rows"])}
    return {key: cells for key, cells in typed.items() if cells is not None or key[0] != _ADDED}
