"""Prices, returns and other dated series from files and DataFrames."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from risk.core.errors import InputError, choose, listing
from risk.core.limits import ASSETS
from risk.ingest.curve_meaning import of_labels
from risk.ingest.price_fields import closing_prices
from risk.ingest.tenor_labels import find_code
from risk.ingest.units import PERCENT_PER, return_unit
from risk.market.spacing import spacing_of
from risk.tables import Heading, Options, Panel, Source, join, read_panels, words

_YIELD_LABEL = re.compile(r"[\d.]+ ?(y|yr|years?|m|mo|months?)")


def read_prices(
    source: Source,
    *,
    ticker: str | None = None,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    duplicates: str | None = None,
) -> pd.DataFrame:
    """Read prices as date x ticker, in the file's currency units, NaN where there is none.

    Of open, high, low, close and volume, the adjusted close is taken, or else the close. `ticker` names
    the asset of a file that does not; the default comes from the file's name. The other options are those
    of `risk.tables.Options`. `.attrs` has the "source" and "notes".
    """

    def prices(panel: Panel) -> pd.DataFrame:
        chosen = closing_prices(panel, ticker)
        frame, marked = _frame(panel, list(chosen.values()), list(chosen))
        _refuse_other_than_prices(frame, marked, panel)
        return frame

    return gather(source, Options(dayfirst, decimal, sheet, duplicates), prices)


def read_returns(
    source: Source,
    *,
    unit: str | None = None,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    duplicates: str | None = None,
) -> pd.DataFrame:
    """Read returns as date x asset, in decimals: 0.01 is 1%.

    `unit` is the file's: "percent", "decimal" or "bp". It is inferred if the figures leave no doubt.
    The other options and `.attrs` are as in `read_prices`.
    """
    if unit is not None:
        choose("unit", unit, PERCENT_PER)

    def returns(panel: Panel) -> pd.DataFrame:
        named = [h for h in panel.headings if h.keys and re.search(r"\bret(urns?)?\b", words(h.labels[0]))]
        frame, marked = named_series(replace(panel, headings=named or panel.headings))
        stated = of_labels([*panel.title.splitlines(), *panel.headings[0].labels]).unit
        found = "percent" if marked else unit or return_unit(frame, stated, panel.table.place)
        if found != "decimal":
            panel.table.notes.append(f"{panel.table.name}: returns in {found} were converted to decimals.")
        return frame * PERCENT_PER[found] / 100 if found != "decimal" else frame

    return gather(source, Options(dayfirst, decimal, sheet, duplicates), returns)


def read_series(
    source: Source,
    *,
    unit: str | None = None,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    duplicates: str | None = None,
) -> pd.DataFrame:
    """Read any dated figures, such as FX rates, spreads, volatilities or fixings, as date x name.

    Figures stay as written. `unit`, "percent" or "bp", is the unit wanted: series whose cells or labels
    state the other one are converted. The other options and `.attrs` are as in `read_prices`.
    """
    if unit is not None:
        choose("unit", unit, ("percent", "bp"))

    def series(panel: Panel) -> pd.DataFrame:
        frame, marked = named_series(panel)
        if marked and unit == "bp":
            return frame * 100
        if unit and not marked:
            stated = [of_labels([*h.labels, *panel.title.splitlines()]).unit or unit for h in panel.headings]
            return frame * np.array([PERCENT_PER[own] / PERCENT_PER[unit] for own in stated])
        return frame

    return gather(source, Options(dayfirst, decimal, sheet, duplicates), series)


def named_series(panel: Panel) -> tuple[pd.DataFrame, bool]:
    """Every series of a table under its own name, and whether the cells state their unit."""
    headings = panel.headings
    names = [heading.name for heading in headings]
    if len(set(names)) < len(names):
        names = [" ".join(dict.fromkeys((*h.keys, *h.labels[: 1 if h.keys else 2]))) for h in headings]
    return _frame(panel, headings, names)


def gather(source: Source, options: Options, read: Callable[[Panel], pd.DataFrame]) -> pd.DataFrame:
    """Apply `read` to each dated table of the source and join the results, with their source and notes."""
    frames, places, notes, files = [], [], [], []
    for panels in read_panels(source, options):
        files.append(panels[0].table.name)
        start = len(frames)
        for panel in panels:
            table = panel.table
            if (
                table.separator
                and table.sheet
                and any(_repeats(panel, other) for other in panels[: len(frames) - start])
            ):
                notes.append(f"{table.name}: passed over the table {table.sheet!r}. Choose it with sheet=.")
                continue
            frames.append(read(panel))
            places.append(table.place)
            notes += table.notes
        _refuse_rival_sheets(frames[start:], panels, options)
    frame = join(frames, places, options.duplicates)
    ASSETS.check(frame.shape[1], listing(files, 3))
    quoted = ~np.isnan(frame.to_numpy()).all(axis=1)
    frame = frame if quoted.all() else frame[quoted]
    if frame.empty:
        raise InputError(f"{listing(files, 3)} has dates but no values. Check that it was saved in full.")
    name = listing(dict.fromkeys(files), 3)
    if (spacing := spacing_of(frame.index)) != "daily":
        notes.append(f"{name}: the dates are {spacing}.")
    frame.attrs = {"source": name, "notes": tuple(dict.fromkeys(notes))}
    return frame


def _repeats(panel: Panel, earlier: Panel) -> bool:
    """Whether a stacked table gives the same series for the same dates again, under another title."""
    shared = {heading.name for heading in panel.headings} & {heading.name for heading in earlier.headings}
    return bool(shared) and bool(np.isin(panel.days, earlier.days).any())


def _refuse_rival_sheets(frames: list[pd.DataFrame], panels: list[Panel], options: Options) -> None:
    if len(frames) > 1 and not panels[0].table.separator:
        sheets = [panel.table.sheet for panel in panels]
        try:
            join(frames, sheets, options.duplicates)
        except InputError as error:
            message = f"{panels[0].table.name}: the sheets {listing(sheets)} differ. Choose one with sheet=."
            raise InputError(message, "sheet", sheets) from error


def _frame(panel: Panel, headings: list[Heading], names: list[str]) -> tuple[pd.DataFrame, bool]:
    place = panel.table.place
    ASSETS.check(len(names), place)
    if not names:
        raise InputError(f"{place} has dates but no column of numbers. Check that it is the right file.")
    if twice := [name for name, count in Counter(names).items() if count > 1 or not name]:
        found = f"{listing(twice)} is there more than once" if all(twice) else "a column has no name"
        raise InputError(f"{place}: {found}. Give each column its own name.")
    return panel.frame(headings, names)


def _refuse_other_than_prices(frame: pd.DataFrame, marked: bool, panel: Panel) -> None:
    values, place = frame.to_numpy(), panel.table.place
    negative = (values < 0).sum(axis=0) / np.maximum((~np.isnan(values)).sum(axis=0), 1)
    yields = [h for h in panel.headings[:50] if _YIELD_LABEL.fullmatch(h.name.lower()) or find_code(h.name)]
    if 2 * len(yields) > len(panel.headings[:50]) > 1 or (yields and find_code(yields[0].name)):
        raise InputError(
            f"{place} holds yields by tenor, such as {yields[0].name}, not prices. Use read_curves."
        )
    if marked or (negative > 0.1).any():
        found = (
            "% signs" if marked else f"many negative values in {listing(frame.columns[negative > 0.1], 4)}"
        )
        raise InputError(f"{place} has {found}, so it holds returns, not prices. Use read_returns.")
