"""Asks whether a page's figures are against the benchmark, and in what unit."""

from typing import Any

import streamlit as st

import risk
from risk.core.units import LABELS
from risk.pricing import Book
from risk.workbench import controls
from risk.workbench.calls import page_run, run
from risk.workbench.visit import current


def units(default: str = "money") -> str:
    """Ask for the unit of the page's amounts, and have its cards use it."""
    names = {"money": current().market.currency, "percent": "%", "bp": "bp"}
    shared: dict[str, Any] = {"key": f"relative.units.{default}", "persist_state": "session"}
    chosen = st.segmented_control(
        "Amounts in",
        list(names),
        default=default,
        required=True,
        format_func=names.__getitem__,
        help="The reporting currency, or shares of the book's net assets.",
        **shared,
    )
    page_run().unit = LABELS.get(chosen, names["money"])
    return chosen


def unit() -> str:
    """What the page's amounts are in."""
    return page_run().unit or current().market.currency


def options() -> dict[str, Any]:
    """Ask whether figures are relative, and in what unit. Gives the keywords of an analysis.

    The answers hold from page to page.
    """
    visit = current()
    with controls.row():
        chosen = units()
        shared: dict[str, Any] = {"key": "relative.on", "persist_state": "session"}
        is_relative = visit.loaded_benchmark is not None and st.toggle("Against the benchmark", **shared)
    return {"benchmark": visit.benchmark if is_relative else None, "units": chosen}


def book(chosen: dict[str, Any]) -> Book:
    """The book whose figures are those that `options` asked for."""
    visit = current()
    if chosen["benchmark"] is None and chosen["units"] == "money":
        return visit.book
    return run("active", risk.pricing.active_book, visit.book, visit.market, **chosen)
