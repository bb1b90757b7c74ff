"""Calls the library for a page. Each call is cached, shows its progress, and is recorded as Python."""

import inspect
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import pandas as pd
import streamlit as st

import risk
from risk.core.parallel import Progress
from risk.core.result import Result
from risk.market.history import CurveHistory
from risk.pricing import BookHistory
from risk.workbench.visit import current
from risk.workspace import File

Returned = TypeVar("Returned")
_PROGRESS_DELAY = 0.4  # seconds before a progress bar shows


class RemedyButton(NamedTuple):
    """A button that resolves an error. Both functions take the value that the error suggests."""

    label: Callable[[Any], str]
    apply: Callable[[Any], object]


@dataclass
class PageRun:
    """The state of one run of a page's script, which Streamlit repeats after every change of a control.

    Attributes
    ----------
    page : str
        The name of the script.
    spinner_slot
        The place where a slow call shows its spinner.
    lines, notes : list of str
        The Python and the results' notes that the page's footer shows.
    names : dict
        The variable name of each result in `lines`, and the result itself, by the result's id.
    asked : set
        The doubtful quotes and the errors that have been shown, so that none is shown twice.
    remedies : dict
        By the library's option, the button with which one of the page's controls resolves an error.
    count : int
        The number of keys that have been given out.
    unit : str
        The unit of the page's amounts, if the visitor was asked for one.
    """

    page: str
    spinner_slot: Any
    lines: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    names: dict[int, tuple[str, Any]] = field(default_factory=dict)
    asked: set[Hashable] = field(default_factory=set)
    remedies: dict[str, RemedyButton] = field(default_factory=dict)
    count: int = 0
    unit: str = ""

    def key(self, label: str) -> str:
        """A key for an element that holds no state, and that no other element has."""
        self.count += 1
        return f"{self.page}.{label}.{self.count}"

    def code(self) -> str:
        """A script that gives the page's results."""
        visit = current()
        dated = [f"market = market.at({visit.as_of.isoformat()!r})"] if visit.as_of else []
        if isinstance(visit.data.books, BookHistory):
            dated.append("book = risk.pricing.book_on(books, market.as_of)")
        imports = ["import pandas as pd"] if any("pd.DataFrame(" in line for line in self.lines) else []
        return "\n".join([*imports, "import risk", "", *visit.data.code(), *dated, *self.lines])


def page_run() -> PageRun:
    """The run of the page that is being drawn."""
    return st.session_state["page_run"]


def run(name: str, function: Callable[..., Returned], /, *args: Any, **options: Any) -> Returned:
    """Call a function, cache its result for this visitor, and record `name = function(...)` for the page.

    An argument may be the book, the market, the result of an earlier `run`, a `File`, or plain values. The
    first three never change, so the cache compares them by identity. It compares the others by content.
    """
    parameters = inspect.signature(function).parameters
    options = {
        k: v for k, v in options.items() if k not in parameters or not _is_default(v, parameters[k].default)
    }
    objects: list[Any] = []
    given = [
        *(_as_python(arg, objects) for arg in args),
        *(f"{k}={_as_python(v, objects)}" for k, v in options.items()),
    ]
    owner = getattr(function, "__self__", None)
    called = _public_name(function) if owner is None else f"{_as_python(owner, objects)}.{function.__name__}"

    def compute() -> Returned:
        return with_spinner(function, *map(_opened, args), **{k: _opened(v) for k, v in options.items()})

    return define(name, f"{called}({', '.join(given)})", compute, *objects)


def with_spinner(function: Callable[..., Returned], /, *args: Any, **options: Any) -> Returned:
    """Call a function under a spinner, with a progress bar if it takes a `progress` argument."""
    slot = page_run().spinner_slot
    try:
        with slot.container(), st.spinner("Working", show_time=True):
            if "progress" in inspect.signature(function).parameters:
                options["progress"] = _progress(st.empty())
            return function(*args, **options)
    finally:
        slot.empty()


def define(name: str, code: str, compute: Callable[[], Returned], *objects: Any) -> Returned:
    """Cache `compute()` and record it as `name = code`. The code refers to `objects` by name."""
    key: Hashable = (code, *(item.digest if isinstance(item, File) else id(item) for item in objects))
    # The cache also keeps the objects alive, or Python could give their ids to others.
    answer, _ = current().cached(key, lambda: (compute(), objects))
    page = page_run()
    page.names[id(answer)] = name, answer
    if (line := f"{name} = {code}") not in page.lines:
        page.lines.append(line)
    if isinstance(answer, Result):
        page.notes += answer.provenance.notes
    return answer


def curve_history(name: str) -> CurveHistory:
    """One of the market's curves, up to the chosen date."""
    market = current().market
    code = f"market.curves[{name!r}].between(end=market.as_of)"
    return define("curves", code, lambda: market.curves[name].between(end=market.as_of), market)


def _is_default(value: object, default: object) -> bool:
    return type(value) is type(default) and bool(value == default)


def _opened(value: Any) -> Any:
    return value.open() if isinstance(value, File) else value


def _public_name(function: Callable[..., Any]) -> str:
    name = function.__name__
    package = "risk" if getattr(risk, name, None) is function else f"risk.{function.__module__.split('.')[1]}"
    return f"{package}.{name}"


def _as_python(value: Any, objects: list[Any]) -> str:
    """An argument as Python. Any object that this text only names is added to `objects`."""
    if isinstance(value, File):
        objects.append(value)
        return repr(value.name)
    if (loaded := current().loaded_benchmark) and value is not None and value is loaded.value:
        objects.append(define("benchmark", loaded.code, lambda: value, value))
        return "benchmark"
    if isinstance(value, BookHistory):
        objects.append(value)
        return page_run().names.get(id(value), ("books",))[0]
    if isinstance(value, risk.Book | risk.Market) or id(value) in page_run().names:
        objects.append(value)
        return page_run().names.get(id(value), (type(value).__name__.lower(),))[0]
    if isinstance(value, pd.DataFrame):
        rows = [{k: v for k, v in row.items() if pd.notna(v)} for row in value.to_dict("records")]
        return f"pd.DataFrame({rows!r})"
    if isinstance(value, list | tuple):
        return f"[{', '.join(_as_python(item, objects) for item in value)}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_as_python(item, objects)}" for key, item in value.items()) + "}"
    if value is None or isinstance(value, str | int | float):
        return repr(value)
    raise TypeError(f"A {type(value).__name__} cannot be a cache key. Make it with `run` or `define`.")


def _progress(slot: Any) -> Progress:
    due = time.monotonic() + _PROGRESS_DELAY

    def report(done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _PROGRESS_DELAY / 4
            slot.progress(done / total)

    return report
