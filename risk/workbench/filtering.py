"""The one filter, which narrows the book of every page to some of its groups."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import streamlit as st

from risk.core.errors import InputError
from risk.pricing import Book, BookHistory, describe_part, group_tags, part_of, pricer_for
from risk.workbench.calls import run
from risk.workbench.visit import MissingInput, Visit, current
from risk.workbench.wording import escaped, heading

_MOST_GROUPS = 2000
_ICON = ":material/filter_alt:"
_NOT_FILTERED = {
    "whole": "is off on this page, which is of the whole book.",
    "market": "has no effect on this page, which does not use the book.",
}


def chosen() -> dict[str, list[str]]:
    """For each tag of this book that the visitor has filtered by, the groups to keep."""
    visit = current()
    kept = dict(visit.drafts.get(_draft(visit), []))
    return {tag: groups for tag, groups in kept.items() if tag in _choices(visit)}


def keep(tag: str, groups: list[str]) -> None:
    """Filter by these groups of a tag. An empty list stops filtering by that tag."""
    visit, where = current(), chosen() | {tag: groups}
    visit.drafts.put(_draft(visit), [[name, list(each)] for name, each in where.items() if each])


def clear() -> None:
    """Show the whole book again."""
    current().drafts.put(_draft(current()), [])


def apply(visit: Visit, scope: str) -> None:
    """Turn the filter on for a page whose `scope` is "part", and off for any other."""
    visit.book_filter = _filtered if scope == "part" and chosen() else None


@contextmanager
def suspended() -> Iterator[None]:
    """Turn the filter off in the block, for a figure that is compared with a limit or with capital."""
    visit = current()
    previous = visit.book_filter
    visit.book_filter = None
    try:
        yield
    finally:
        visit.book_filter = previous


def whole_book() -> Book:
    """The whole book, for a view that sets it against capital. The view says so if there is a filter."""
    if current().book_filter:
        st.caption(f"{_ICON} This view is of the whole book, whatever the filter.")
    with suspended():
        return current().book


def shown(book: Book) -> Book:
    """The part of the book that the filter leaves, or all of it if the filter leaves nothing."""
    return part if current().book_filter and len(part := _part(book)) else book


def sidebar(visit: Visit) -> None:
    """A box for each tag that splits the book."""
    if not (choices := _choices(visit)):
        return
    where = chosen()
    label = f"Filter ({len(where)})" if where else "Filter"
    look: dict[str, Any] = {"type": "primary" if where else "secondary", "icon": _ICON, "width": "stretch"}
    with st.popover(label, key="filter", **look):
        st.caption("It narrows every page. VaR is then that of these positions by themselves.")
        for tag, groups in choices.items():
            if len(groups) > 1 or tag in where:
                key = f"filter.{tag}"
                st.session_state[key] = where.get(tag, [])
                st.multiselect(
                    escaped(heading(tag)),
                    list(dict.fromkeys([*groups, *where.get(tag, [])])),
                    key=key,
                    on_change=lambda tag=tag, key=key: keep(tag, st.session_state[key]),
                    placeholder="All",
                )


def banner(visit: Visit, scope: str) -> None:
    """Say what the filter is and what it does to this page, with a button that clears it."""
    if not (where := chosen()) or (held := visit.loaded_book) is None:
        return
    words = escaped(describe_part(where))
    if scope in _NOT_FILTERED:
        line = f":gray[{_ICON} The filter ({words}) {_NOT_FILTERED[scope]}]"
    else:
        line = (
            f":primary-badge[{_ICON} Filtered] **{words}** · {len(_part(held)):,} of {len(held):,} positions"
        )
        if visit.loaded_benchmark:
            line += " :gray[· The whole benchmark is scaled to their value.]"
    with st.container(horizontal=True, vertical_alignment="center", key="filtered", gap="xsmall"):
        st.markdown(line, width="content")
        st.button("Clear the filter", on_click=clear, type="tertiary", icon=":material/close:")


def _draft(visit: Visit) -> str:
    return f"filter of {visit.data.sample or 'own data'}"


def _choices(visit: Visit) -> dict[str, list[str]]:
    """The groups of each tag. There are none while the book cannot be priced, which the frame reports."""
    with suppress(InputError, MissingInput):
        if held := visit.loaded_book:
            market = visit.market

            def find() -> dict[str, list[str]]:
                groups = pricer_for(held, market).groups
                return {tag: sorted(groups(tag).unique()) for tag in group_tags(held, market, _MOST_GROUPS)}

            return market.memo(("groups", held), find)
    return {}


def _part(books: Book | BookHistory) -> Any:
    name = "parts" if isinstance(books, BookHistory) else "part"
    return run(name, part_of, books, current().market, chosen())


def _filtered(books: Book | BookHistory) -> Any:
    if not len(part := _part(books)):
        raise MissingInput(
            "No position is left by the filter. Widen it in the sidebar, or clear it.", links_to_data=False
        )
    return part
