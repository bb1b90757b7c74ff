"""A page's controls. Each keeps its value through a reload, until other data is loaded."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date
from typing import Any

import pandas as pd
import streamlit as st

from risk.core.errors import InputError
from risk.market.risk_factors import RiskFactor
from risk.pricing import Book, group_tags, names_contract
from risk.tables import read_number
from risk.workbench import persistence, wording
from risk.workbench.calls import RemedyButton, page_run
from risk.workbench.dataset import UPLOAD
from risk.workbench.visit import current
from risk.workspace import File

_WIDTH = 190
_MOST_STEPPED = 5000  # counts up to here have steppers, and are too small to be written 2.5k
_SPANS = (1, 2, 5, 10)  # years


def row() -> Any:
    """A place where controls stand side by side."""
    return st.container(horizontal=True, vertical_alignment="bottom")


def key(label: str, *more: object) -> str:
    """The key of the page's control with this label."""
    return ".".join(map(str, (page_run().page, label, current().load_count, *more)))


def _persistent(label: str, *more: object) -> dict[str, Any]:
    return persistence.control(f"{page_run().page}.{label}", *more)


def put(label: str, value: Any) -> None:
    """Set the page's control with this label, from a callback."""
    persistence.put(f"{page_run().page}.{label}", value)


def offer_remedy(option: str, label: str, button: Callable[[Any], str], value: Callable[[Any], Any]) -> None:
    """Declare that the control with this label sets an option of the library.

    An error which suggests a value for that option then shows a button that sets the control. Both functions
    take the suggested value: `button` returns the button's label, and `value` returns the control's value.
    """
    page_run().remedies[option] = RemedyButton(button, lambda choice: put(label, value(choice)))


def setting(name: str, held: Any, keep: Callable[[Any], object] | None = None) -> dict[str, Any]:
    """Keywords for a control that shows a saved setting, whoever set it, and saves a change at once."""
    state, visit = f"setting.{name}", current()
    # Set on every drawing: a browser that missed the first would send the control's default back as a change.
    st.session_state[state] = held
    store = keep or (lambda value: visit.configure(**{name: value}))
    return {"key": state, "on_change": lambda: visit.attempt(store, st.session_state[state])}


def _names(options: Iterable[Any]) -> Callable[[Any], str]:
    return options.__getitem__ if isinstance(options, Mapping) else wording.choice


def pick(
    label: str, options: Iterable[Any], default: Any = None, *, width: int = _WIDTH, help: str | None = None
) -> Any:
    """A drop-down list. `options` may map each value to its title. Titles are shown as plain text."""
    listed = list(options)
    place = listed.index(default) if default in listed else 0
    return st.selectbox(label, listed, place, _names(options), help=help, width=width, **_persistent(label))


def pick_many(
    label: str,
    options: Iterable[Any],
    default: Sequence[Any] = (),
    *,
    width: int = 380,
    blank: str = "None",
) -> list[Any]:
    """A list from which any number of `options` can be chosen. `blank` says what choosing none means."""
    return st.multiselect(
        label,
        list(options),
        list(default),
        _names(options),
        placeholder=blank,
        width=width,
        **_persistent(label),
    )


def switch(label: str, options: Iterable[Any], default: Any = None) -> Any:
    """A row of buttons for a few `options`. Titles are shown as Markdown, so they must not be users' text."""
    listed = list(options)
    first = listed[0] if default is None else default
    return st.segmented_control(
        label, listed, default=first, required=True, format_func=_names(options), **_persistent(label)
    )


def with_titles(options: Iterable[str]) -> dict[str, str]:
    """The library's option values, each mapped to its title."""
    return {option: wording.option_name(option) for option in options}


def number(
    label: str, value: Any, least: Any = None, most: Any = None, step: Any = None, **keywords: Any
) -> Any:
    """A box for a number, which returns `value` if it is left blank.

    The number must be whole if the first of `value`, `least`, `most` and `step` to be given is an int. A
    browser's number box drops characters that it does not know, so it turns 2.5m into 2.5 and 2,5 into 25.
    Only small counts use it. Other numbers are typed as text and read as a file's cell is, in percent or bp
    if the label has "(%" or "(bp".
    """
    keywords = {"width": 170, **keywords}
    persistent = _persistent(label)
    is_whole = isinstance(next((x for x in (value, least, most, step) if x is not None), None), int)
    if is_whole and most is not None and most <= _MOST_STEPPED:
        return st.number_input(label, least, most, value, step, **keywords, **persistent)
    unit = re.search(r"\((%|bp)", label)
    name = label.partition(" (")[0].replace("\\", "")

    def read() -> float | None:
        typed = st.session_state[persistent["key"]].strip()
        return read_number(typed, name, unit[1] if unit else "") if typed else None

    def spell_out() -> None:
        with suppress(InputError):  # it is refused when the page is drawn
            st.session_state[persistent["key"]] = wording.in_full(read())
        persistent["on_change"]()

    keywords.setdefault("placeholder", wording.in_full(value))
    keywords |= persistent | {"on_change": spell_out}
    st.text_input(label, wording.in_full(value), **keywords)
    if (found := read()) is None:
        return value
    is_outside = (least is not None and found < least) or (most is not None and found > most)
    if is_outside or (is_whole and not found.is_integer()):
        bounds = {"at least": least, "at most": most}
        span = " and ".join(f"{words} {wording.in_full(x)}" for words, x in bounds.items() if x is not None)
        wanted = " of ".join(filter(None, ["a whole number" if is_whole else "a number", span]))
        raise InputError(f"{name} is {wording.in_full(found)}. Give {wanted}.")
    return int(found) if is_whole else found


def amount(
    label: str, value: float | None = None, least: float = 0.0, unit: str = "", **keywords: Any
) -> Any:
    """An amount such as 2.5m, in a `unit` or else the reporting currency."""
    return number(
        f"{label} ({unit or current().market.currency})", value and float(value), float(least), **keywords
    )


def slider(label: str, most: int, step: int = 5, start: int = 0) -> int:
    """A whole number from `-most` to `most`."""
    return st.slider(label, -most, most, start, step, **_persistent(label))


def driver_move(driver: str) -> float:
    """The move of one driver, in its own unit."""
    name = wording.escaped(wording.readable(driver))
    return number(f"{name} ({RiskFactor.parse(driver).kind.unit})", 0.0, width="stretch") or 0.0


def text(label: str, value: str = "", **keywords: Any) -> str:
    """A line of text."""
    return (st.text_input(label, value, **keywords, **_persistent(label)) or "").strip()


def contracts(label: str) -> list[str]:
    """Futures by their typed codes. Other text is refused, since the library might take it for a path."""
    typed = text(label, placeholder="ZNH7, FGBL Mar27", max_chars=400, width=_WIDTH)
    codes = [code.strip() for code in typed.split(",") if code.strip()]
    for code in codes:
        if not re.fullmatch(r"[\w ()-]+", code) or not names_contract(code, with_month=True):
            raise InputError(f"{code!r} is not a futures contract with its month. Write one such as ZNH7.")
    return codes


def toggle(label: str, on: bool = False) -> bool:
    """Yes or no."""
    return st.toggle(label, on, **_persistent(label))


def day(label: str, rows_back: int) -> str:
    """A date of the history, as YYYY-MM-DD. Its box starts `rows_back` dates before the last."""
    dates = current().market.dates
    start = dates[max(len(dates) - 1 - rows_back, 0)].date()
    persistent = _persistent(label, dates[-1].date())
    found: date = st.date_input(
        label, start, dates[0].date(), dates[-1].date(), format="YYYY-MM-DD", width=140, **persistent
    )
    typed = persistence.chosen(f"{page_run().page}.{label}")
    if isinstance(typed, date) and typed != found:
        st.caption(f"The history up to the sidebar's date lacks {typed}, so {found} is used.", width=220)
    return found.isoformat()


def since(default: int = 0, label: str = "History", dates: pd.Index | None = None) -> str | None:
    """The date some years before the last of `dates`, as YYYY-MM-DD, or None for all of them.

    They are the market's by default. A span that they do not cover is not offered.
    """
    dates = current().market.dates if dates is None else dates
    starts = {years: dates[-1] - pd.DateOffset(years=years) for years in _SPANS}
    spans = {
        years: f"{years}Y" for years, start in starts.items() if start + pd.Timedelta(days=7) >= dates[0]
    }
    years = switch(label, {**spans, 0: "All"}, default if default in spans else 0)
    return str(starts[years].date()) if years else None


def backtest_start(default: int, training_dates: int) -> str:
    """Ask for a backtest's period, and return its first date.

    That date leaves `training_dates` before it, or half of the history if that is fewer.
    """
    dates = current().market.dates
    tested = dates[min(training_dates, len(dates) // 2) :]
    return max(since(default, "Period", tested) or "", str(tested[0].date()))


def curve() -> str:
    """The name of one of the market's curves. With only one there is nothing to ask."""
    names = list(current().market.curves)
    return pick("Curve", names, width=130) if len(names) > 1 else names[0]


def groupings(book: Book) -> list[str]:
    """The columns that split a book into a readable number of groups."""
    market = current().market
    return list(market.memo(("tags", book), lambda: group_tags(book, market)))


def files(label: str, *, several: bool = False, help: str | None = None) -> list[File]:
    """The files that the visitor has just dropped here."""
    sent: Any = st.file_uploader(
        label, accept_multiple_files=several, key=key(label), help=help, max_upload_size=UPLOAD.most
    )
    return [File.named(file.name, file.getvalue()) for file in (sent if several else [sent] if sent else [])]


def saved_file(label: str, help: str | None = None) -> File | None:
    """A place for one file, which is saved in the workspace until the visitor removes it."""
    held = current().files
    if label not in held:
        if sent := files(label, help=help):
            current().keep_file(label, sent[0])
            st.rerun()
        return None
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{label}:** {wording.escaped(held[label].name)}", width="content")
        if st.button("Remove", key=key(label, "remove"), type="tertiary"):
            current().keep_file(label, None)
            st.rerun()
    return held[label]
