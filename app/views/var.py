"""The VaR page: the distribution, contributions, methods, what-if trades and stressed VaR."""

from typing import Any

import pandas as pd
import streamlit as st

import risk
from risk.var import METHODS, LongVaRResult, VaRResult
from risk.var.events import event_notes
from risk.workbench import controls, editor, relative, show
from risk.workbench.calls import page_run, run
from risk.workbench.visit import current
from risk.workbench.wording import amount, escaped

ADDED_UP: dict[str, Any] = {"total": ["var", "es"], "share": "var"}

visit = current()
show.title(
    "Value at risk",
    "VaR and ES are positive losses. Contributions add up to the whole, and a negative one lowers risk.",
)
market, settings, against = visit.market, visit.settings, relative.options()
book, currency = relative.book(against), relative.unit()


def measured() -> VaRResult:
    return run("result", risk.value_at_risk, book, market, **settings)


def distribution() -> None:
    result = measured()
    label = result.settings.label
    is_aged = result.headline_var > result.var
    error = f"standard error {amount(result.std_error)}"
    counted = "counted in" if result.settings.is_long else "not in"
    cards = [
        show.money(f"{label} VaR", result.headline_var, "with options aged" if is_aged else error),
        show.money(f"{label} ES", result.headline_es, f"standard error {amount(result.es_std_error)}"),
        show.money("Carry and roll-down", result.carry, f"over the horizon; {counted} VaR", signed=True),
    ]
    if isinstance(result, LongVaRResult):
        cards.append(show.money("VaR without carry", result.var_excluding_carry, "against a still market"))
    elif result.has_options:
        cards.append(show.money("VaR with carry", result.var_including_carry, "and options' time decay"))
    scenarios = f"{result.paths:,} scenarios" if result.paths else "closed form"
    show.headlines(*cards, show.Headline("Method", METHODS[result.method], scenarios))
    for note in event_notes(result):
        st.caption(escaped(note))
    show.charts(result.plot(), result.plot_worst(5 if len(market.curves) == 1 else 1))
    left, right = st.columns(2, gap="medium")
    with left:
        show.table(f"By factor ({currency})", result.headline_factors.rename_axis("factor"), **ADDED_UP)
        if result.has_options:
            aged = result.summary().loc["With the date held":].rename_axis(columns=None)
            show.table(f"As options age ({currency})", aged)
    with right:
        show.table("Value, carry and other risks", result.beside())


def contributions() -> None:
    result = measured()
    with controls.row():
        by = controls.pick("By", [*controls.groupings(book), "factor", "position"])
        grouped = by not in ("factor", "position")
        table = result.by(by) if grouped else result.factors if by == "factor" else result.positions
        table = table.sort_values("var", ascending=False)
        group = controls.pick("Drill into", table.index, width=260) if grouped else None
    with show.beside(result.plot_contributions(by)):
        show.table(f"Contributions by {by} ({currency})", table, **ADDED_UP)
    if grouped:
        members = result.positions[result.pricer.groups(by) == group]
        terms = (book if against["units"] == "money" else visit.book).positions.filter(
            ["type", "notional", "quantity", "maturity", "coupon"]
        )
        ranked = members.join(terms).sort_values("var", ascending=False)
        show.table(f"Positions in {group} ({currency})", ranked, **ADDED_UP)


def incremental() -> None:
    by = controls.pick("By", [*controls.groupings(book), "position"])
    found = run("incremental", risk.var.incremental_var, book, market, by, top=8, **settings)
    st.caption(
        "Up to eight of the largest contributors. "
        "Stand-alone is a group's VaR by itself; incremental is what the book's VaR would lose without it."
    )
    with show.beside(found.plot(), share=0.55):
        show.table(f"Stand-alone and incremental VaR ({currency})", found.summary())


def methods() -> None:
    shared = {name: value for name, value in settings.items() if name != "method"}
    comparison = run("comparison", risk.var.compare_methods, book, market, **shared)
    show.chart(comparison.plot(), 360)
    show.table(f"Methods compared ({currency})", comparison.summary())


def what_if() -> None:
    figures = st.container()
    example = pd.DataFrame([{"id": "New trade", "type": "bond", "notional": -10e6, "maturity": "10Y"}])
    trade = editor.edit_trade(example, ["call_date", "expiry", "vol", "currency", "curve"])
    st.caption(
        "Change the trade or add rows, written as in a file: 7m, 4.25%, Swap. "
        "A negative notional sells, and a tenor with no coupon is at par."
    )
    if trade is None:
        return
    editor.add_to_book("Add the trade to the book", trade)
    if editor.is_added(trade):
        now, note = measured(), "the book as it is now"
        with figures:
            show.headlines(
                show.money("VaR with the trade", now.var, note), show.money("ES with the trade", now.es, note)
            )
        return
    outcome = run("outcome", risk.var.what_if, visit.book, market, trade, **against, **settings)
    with figures:
        show.headlines(
            show.money("VaR with the trade", outcome.after.var, was=outcome.before.var, rise="bad"),
            show.money("ES with the trade", outcome.after.es, was=outcome.before.es, rise="bad"),
            show.money("VaR of the trade alone", outcome.alone.var),
        )
    with show.beside(outcome.plot(), 360, 0.45):
        show.table(f"Before and after ({currency})", outcome.summary(), changes=["Change"])


def change() -> None:
    since = controls.day("Since", 1)
    page_run().unit = ""  # the change is explained in money
    found = run("change", risk.var.explain_var_change, visit.books, market, since, **settings)
    show.headlines(
        show.money(f"VaR on {found.before.as_of}", found.before.var),
        show.money(f"VaR on {found.after.as_of}", found.after.var, was=found.before.var, rise="bad"),
    )
    for note in found.calendar_notes:
        st.caption(escaped(note))
    show.chart(found.plot(), 360)
    show.table(f"Causes of the change in the book's own VaR ({market.currency})", found.summary())


def events() -> None:
    days = controls.number("Business days ahead", 40, 1, 2520)
    found = run("events", risk.var.upcoming_events, market, book, days=days)
    st.caption(
        "A multiplier is the volatility of a day with that event over an ordinary day's, as learned from "
        "this history. Add your own events on the Data page."
    )
    show.table("Coming events", found.events, rows=8)
    show.chart(found.plot(), 120 + 22 * len(found.largest_multipliers()))


def stressed() -> None:
    shared = {name: settings[name] for name in ("confidence", "horizon", "seed")}
    found = run("stressed", risk.var.stressed_var, book, market, **shared)
    show.headlines(
        show.money(f"Stressed {found.at_var.settings.label} VaR", found.var),
        show.money(f"Stressed {found.at_es.settings.label} ES", found.es),
        show.Headline("Worst twelve months for this book", f"{found.start} to {found.end}"),
    )
    with show.beside(found.plot()):
        show.table(f"Stressed and latest periods ({currency})", found.summary())


show.tabs(
    {
        "Distribution": distribution,
        "Contributions": contributions,
        "Incremental": incremental,
        "Methods compared": methods,
        "What if": what_if,
        "Why it changed": change,
        "Events": events,
        "Stressed VaR": stressed,
    }
)
