"""The menu of pages: their groups, and the data to which each applies."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import streamlit as st

from risk.alm.income.balance_sheet import has_accounts
from risk.alm.pension.balance_sheet import has_liabilities
from risk.core.errors import InputError
from risk.exposure.credit import has_credit as pricer_has_credit
from risk.funds.reconciliation import can_reconcile
from risk.pricing import pricer_for
from risk.workbench.visit import MissingInput, Visit


class Page(NamedTuple):
    """A script in `app/views`, with its title and its Material icon.

    It is in the menu while `applies` holds for the visitor's data, and can always be reached by its address.
    `scope` says what its figures cover: the `part` of the book that the filter leaves, the `whole` book
    whatever the filter, or the `market` alone.
    """

    name: str
    title: str
    icon: str
    applies: Callable[[Visit], object] = lambda visit: True
    scope: Literal["part", "whole", "market"] = "part"


def has_curve(visit: Visit) -> bool:
    """Whether a yield curve is loaded."""
    return visit.loaded_market is not None


def has_assets(visit: Visit) -> bool:
    """Whether there are yields or share prices to make portfolios of."""
    return has_curve(visit) or "prices" in visit.data.tables


def has_book(visit: Visit) -> bool:
    """Whether there are positions, and a curve on which to price them."""
    return has_curve(visit) and bool(visit.loaded_book)


def has_benchmark(visit: Visit) -> bool:
    """Whether a benchmark is loaded, and a curve on which to price it."""
    return has_curve(visit) and visit.loaded_benchmark is not None


def has_credit(visit: Visit) -> bool:
    """Whether any position has spread risk."""
    return _priced_book_has(pricer_has_credit, visit)


def has_own_figures(visit: Visit) -> bool:
    """Whether the book's file publishes figures to set beside ours."""
    return has_curve(visit) and visit.loaded_book is not None and can_reconcile(visit.loaded_book)


def is_bank(visit: Visit) -> bool:
    """Whether the book has loans or deposits."""
    return _priced_book_has(has_accounts, visit)


def is_pension_fund(visit: Visit) -> bool:
    """Whether the book has liabilities to set against its assets."""
    return _priced_book_has(has_liabilities, visit)


def _priced_book_has(test: Callable[[Any], bool], visit: Visit) -> bool:
    if not has_curve(visit) or visit.loaded_book is None:
        return False
    return test(pricer_for(visit.loaded_book, visit.market))


def menu(groups: Mapping[str, Sequence[Page]], visit: Visit | None) -> tuple[Page, Any]:
    """Draw the menu. Gives the open page, and Streamlit's object that runs it."""
    made = {
        page: st.Page(
            f"views/{page.name}.py",
            title=page.title,
            icon=f":material/{page.icon}:",
            visibility="visible" if visit is None or _applies(page, visit) else "hidden",
        )
        for pages in groups.values()
        for page in pages
    }
    chosen = st.navigation(
        {name: [made[page] for page in pages] for name, pages in groups.items()}, position="top"
    )
    return next(page for page, script in made.items() if script is chosen), chosen


def _applies(page: Page, visit: Visit) -> bool:
    try:
        return bool(page.applies(visit))
    except (InputError, MissingInput):  # the page itself will say what is wrong with the data
        return True
