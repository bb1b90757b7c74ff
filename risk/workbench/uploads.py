"""Reads a visitor's files, puts the reader's questions, and shows what was understood."""

from collections import Counter
from collections.abc import Callable, Hashable
from typing import Any

import pandas as pd
import streamlit as st

from risk.core.errors import InputError, listing
from risk.ingest.inputs import Source
from risk.ingest.table_keys import LIABILITIES, TABLES
from risk.market.history import KINDS, QUOTES, CurveHistory
from risk.market.history_kinds import HISTORY_KINDS
from risk.market.volatility.quotes import find_quote
from risk.pricing import Book, BookHistory, count_by_type
from risk.tables import read_number
from risk.workbench import charts, controls, prompts, show
from risk.workbench.calls import with_spinner
from risk.workbench.dataset import Loaded
from risk.workbench.visit import current
from risk.workbench.wording import escaped, heading
from risk.workspace import File

_TITLES = {"curves": "Yield curve", **{table: kind.title for table, kind in HISTORY_KINDS.items()}}
TABLE_NAMES = {table: _TITLES.get(table, table.capitalize()) for table in TABLES if table != "market"}
_LIABILITY_OPTIONS = {
    "valued_on": ("Date of the table", "From its title"),
    "currency": ("Currency", "From the file"),
    "curve": ("Discount curve", "The government's"),
    "spread": ("Spread (bp)", "None; or a series"),
    "index": ("Price index", "From the headers"),
    "inflation_vol": ("Inflation volatility (bp)", "For floors and caps"),
}
"""By the reader's option: the label of its box, and what a blank one means."""
_MOST_ANSWERED = 50  # sets of files whose answers are remembered


def read(
    table: str, files: list[File], reader: Callable[[dict[str, Any]], Loaded], *context: Hashable
) -> Loaded | None:
    """Read files with the visitor's answers so far. Return None while the reader still has a question.

    `context` is anything else that the result depends on, and is part of its cache key.
    """
    visit, content = current(), (table, *((file.name, file.digest) for file in files))
    files_key = f"{visit.load_count}.{hash(content)}"
    latest = list(st.session_state.get("answers", {}).items())[-_MOST_ANSWERED:]
    answered = st.session_state["answers"] = dict(latest)
    answers = answered.setdefault(files_key, {})
    options = {**_ask_meaning(table, files_key), **answers}
    if answers:
        with st.container(horizontal=True, vertical_alignment="center"):
            settled = "; ".join(
                f"{heading(name)}: {prompts.choice_name(said)}" for name, said in answers.items()
            )
            st.caption(escaped(f"Settled. {settled}"), width="content")
            st.button(
                "Ask again",
                f"ask again.{files_key}",
                on_click=answers.clear,
                type="tertiary",
                icon=":material/undo:",
            )
    try:
        return visit.cached((content, repr(options), *context), lambda: with_spinner(reader, options))
    except InputError as error:
        prompts.show_error(error, settings=False)
        if chosen := prompts.ask_reading_option(error, files_key):
            answers.update(Source((), answers).with_option(*chosen).options)
            st.rerun()
        return None


def _ask_meaning(table: str, files_key: str) -> dict[str, Any]:
    """Ask what a table means, since its file may not say. The answers are for these files alone."""

    def pick(option: str, names: dict[str, str], width: int) -> str:
        return st.selectbox(
            heading(option), names, 0, names.__getitem__, f"{option}.{files_key}", width=width
        )

    if table == "vols":
        smile = pick("smile", {"": "Interpolate the quotes", "sabr": "Fit SABR"}, 220)
        return {"smile": smile} if smile else {}
    if table == LIABILITIES:
        return _ask_about_liabilities(files_key)
    if table != "curves":
        return {}
    choices = {"unit": ("percent", "decimal", "bp"), "quote": QUOTES, "kind": KINDS}
    with controls.row():
        stated = {
            option: pick(option, {"": "From the file", **controls.with_titles(words)}, 150)
            for option, words in choices.items()
        }
        stated["currency"] = st.text_input(
            "Currency", max_chars=3, placeholder="From the file", width=150, key=f"currency.{files_key}"
        ).strip()
    return {option: value for option, value in stated.items() if value}


def _ask_about_liabilities(files_key: str) -> dict[str, Any]:
    """Ask how an actuary's payments are dated, indexed and discounted. A blank box keeps the default."""
    with controls.row():
        typed = {
            option: st.text_input(
                label, max_chars=40, placeholder=usual, width=170, key=f"{option}.{files_key}"
            ).strip()
            for option, (label, usual) in _LIABILITY_OPTIONS.items()
        }
        timings = controls.with_titles(["middle", "start", "end"])
        timing = st.selectbox(
            "Paid in each year's", timings, 0, timings.__getitem__, f"timing.{files_key}", width=170
        )
    stated: dict[str, Any] = {option: text for option, text in typed.items() if text}
    for option in ("spread", "inflation_vol"):
        # A spread that starts with a letter is the name of a history.
        if option in stated and not (option == "spread" and stated[option][0].isalpha()):
            stated[option] = read_number(stated[option], _LIABILITY_OPTIONS[option][0], "bp")
    return stated if timing == "middle" else stated | {"timing": timing}


def describe(
    value: CurveHistory | Book | BookHistory | pd.DataFrame | None,
) -> tuple[str, str, tuple[str, ...]]:
    """A table's source, what it holds, and the reader's notes."""
    if value is None:
        return "", "not read yet", ()
    if isinstance(value, BookHistory):
        _, latest, notes = describe(value.latest)
        return (
            value.source,
            f"books from {value.dates[0].date()}, {len(value):,} in all; the latest has {latest}",
            notes,
        )
    if isinstance(value, Book):
        dated = f"; as of {value.as_of}" if value.as_of else ""
        left_out = f"; left out: {count_by_type(value.skipped['type'])}" if len(value.skipped) else ""
        held = count_by_type(value.positions["type"]) or "no positions"
        return value.source, held + left_out + dated, value.notes
    if isinstance(value, CurveHistory):
        meaning = " ".join(dict.fromkeys(filter(None, [value.currency, value.kind, value.quote])))
        return value.source, f"{meaning}, {len(value.tenors)} tenors, {_span(value.yields)}", value.notes
    source, notes = value.attrs.get("source", ""), tuple(value.attrs.get("notes", ()))
    if "maturity" in value and "coupon" in value:
        return source, f"{len(value):,} bonds", notes
    if "kind" in value and "cancelled" in value:
        return source, f"{len(value):,} events: {listing(value['kind'].unique(), 4)}", notes
    quotes = [quote for name in value if "smile" in value.attrs and (quote := find_quote(name))]
    counts = Counter(
        f"{quote.currency} {'cap' if quote.is_cap else 'swaption'} quotes".strip() for quote in quotes
    )
    counts["series"] = value.shape[1] - len(quotes)
    held = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    return source, f"{held}, {_span(value)}", notes


def _span(frame: pd.DataFrame) -> str:
    dates = frame.index.dropna()
    if len(dates) < 2:
        return f"of {dates[0].date()}" if len(dates) else "with no date"
    return f"{len(dates):,} dates from {dates[0].date()} to {dates[-1].date()}"


def preview(value: CurveHistory | Book | BookHistory | pd.DataFrame, brief: bool = False) -> None:
    """What the reader understood: in words, and unless `brief` as a chart or a table."""
    _, holds, notes = describe(value)
    st.success(escaped("\n".join([f"Understood: {holds}.", *notes])), icon=":material/check:")
    if brief:
        return
    if isinstance(value, CurveHistory):
        tenors = dict.fromkeys(value.tenors[place] for place in (0, len(value.tenors) // 2, -1))
        with show.beside(charts.yield_lines(value, list(tenors)), 330, 0.5):
            latest = value.yields.iloc[:-4:-1].rename(index=lambda day: str(day.date()))
            show.table("Latest yields (%)", latest.T, rows=8)
    elif isinstance(value, BookHistory):
        show.table("First positions of the latest book", value.latest.positions.head(200), rows=8)
    elif isinstance(value, Book):
        show.table("First positions", value.positions.head(200))
    else:
        show.table("Latest rows", value.iloc[:-9:-1, :100])
