"""From whatever a user passes as `scenarios` to a list of them."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pandas as pd

from risk.core.errors import InputError, listing, unknown
from risk.market.market import Market
from risk.pricing import Book
from risk.stress.basel import basel_scenarios
from risk.stress.files import from_fields, read_scenarios
from risk.stress.history import episodes, replay
from risk.stress.library import curve_shocks, factor_shocks, standard_scenarios, tenor_shocks
from risk.stress.scenario import Scenario, scenario_of
from risk.tables import words

SETS: dict[str, Callable[[Book, Market], Iterable[Scenario]]] = {
    "standard": standard_scenarios,
    "curve": lambda book, market: curve_shocks(),
    "factors": lambda book, market: factor_shocks(market),
    "tenors": lambda book, market: tenor_shocks(market),
    "basel": lambda book, market: basel_scenarios(),
    "episodes": lambda book, market: episodes(),
}
_PERIOD = re.compile(r"(\d{4}-\d\d-\d\d)\s*(?:to|\.\.|:|/)\s*(\d{4}-\d\d-\d\d)")


def gather_scenarios(given: Any, book: Book, market: Market) -> list[Scenario]:
    """The scenarios that `given` stands for; see `stress_test`. There is at least one, and names differ."""
    scenarios = _gather("standard" if given is None else given, book, market)
    if not scenarios:
        raise InputError("There is no scenario to run. Give at least one, or None for the standard set.")
    names = pd.Index([scenario.name for scenario in scenarios], tupleize_cols=False)
    if names.has_duplicates:
        repeated = listing(names[names.duplicated()].unique(), 6)
        raise InputError(f"Several scenarios are named {repeated}. Give each its own name.")
    return scenarios


def _gather(given: Any, book: Book, market: Market) -> list[Scenario]:
    if isinstance(given, Scenario):
        return [given]
    if isinstance(given, str):
        return _from_text(given, book, market)
    if isinstance(given, pd.DataFrame):
        return _from_frame(given)
    if isinstance(given, os.PathLike) or hasattr(given, "read"):
        return read_scenarios(given)
    if isinstance(given, pd.Series):
        return [scenario_of(given)]
    if isinstance(given, Mapping):
        if not any(isinstance(value, Mapping | pd.Series | Scenario) for value in given.values()):
            return [scenario_of(given)] if given else []
        if "name" in given and isinstance(given.get("shocks"), Mapping):
            return [from_fields(given["name"], {k: v for k, v in given.items() if k != "name"})]
        return [_named(name, value) for name, value in given.items()]
    if isinstance(given, Iterable) and not isinstance(given, bytes):
        return [scenario for item in given for scenario in _gather(item, book, market)]
    raise InputError(
        f"scenarios holds a {type(given).__name__}. Give Scenario objects, shocks such as "
        '{"Rise": {"10Y": 50}}, a table, a file or the name of an episode.'
    )


def _named(name: Any, value: Any) -> Scenario:
    if isinstance(value, Scenario):
        return value.named(name)
    return from_fields(name, value) if isinstance(value, Mapping) and value else Scenario(name, value)


def _from_text(text: str, book: Book, market: Market) -> list[Scenario]:
    wanted = text.strip().lower()
    if wanted in SETS:
        return list(SETS[wanted](book, market))
    if period := _PERIOD.fullmatch(wanted):
        return [replay(period[1], period[2])]
    if os.path.exists(text) or re.search(r"[/\\]|\.\w{2,7}$", text):
        return read_scenarios(text)
    known = {s.name: s for s in (*episodes(), *basel_scenarios(), *standard_scenarios(book, market))}
    found = [scenario for name, scenario in known.items() if str(name).lower() == wanted]
    if not found:
        raise unknown("scenario, set or file", text, [*SETS, *known])
    return found


def _from_frame(frame: pd.DataFrame) -> list[Scenario]:
    """A table of numbers keeps its index as the names. Any other is read as a file would be."""
    numeric = all(dtype.kind in "iuf" for dtype in frame.dtypes)
    if not numeric or words(frame.index.name) in ("driver", "tenor") or frame.columns.has_duplicates:
        return read_scenarios(frame)
    if isinstance(frame.index, pd.DatetimeIndex):
        return [Scenario(day, row) for day, row in frame.iterrows()]  # a gap in past moves is not a zero
    rows = zip(frame.index, frame.to_numpy(dtype=float, na_value=float("nan")).tolist(), strict=True)
    return [
        from_fields(
            name, {label: size for label, size in zip(frame.columns, row, strict=True) if size == size}
        )
        for name, row in rows
    ]
