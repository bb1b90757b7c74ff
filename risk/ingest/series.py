"""Prices, returns, macro data and other dated series from files and DataFrames."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from risk.core.errors import InputError, check_choice, listing
from risk.core.limits import ASSETS
from risk.ingest.curve_meaning import of_labels
from risk.ingest.price_fields import closing_prices, has_bars
from risk.ingest.tenor_labels import find_code
from risk.ingest.units import PERCENT_PER, level_unit, return_unit
from risk.market.moves.spacing import spacing_of
from risk.tables import Heading, Panel, ReadOptions, Source, join, read_panels, words
from risk.tables.vocabulary import is_called

_YIELD_LABEL = re.compile(r"(?i)(?<![a-z\d])\d{1,3} ?(y|yr|years?|m|mo|months?|weeks?)\b")


def read_prices(
    source: Source,
    *,
    ticker: str | None = None,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    duplicates: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read prices by date and ticker. Of several fields, the adjusted close is taken, or else the close.

    Parameters
    ----------
    source : path, folder, file object, DataFrame, or a list of these
        The tables, which are joined by date.
    ticker : str
        Names the asset of a file that does not. The default comes from the file's name or title.
    dayfirst, decimal, sheet, duplicates, encoding : optional
        See `risk.tables.ReadOptions`.

    Returns
    -------
    DataFrame
        Date x ticker, in the file's currency units. `.attrs` has the "source" and "notes" and, where the
        files give them, "currency" as {ticker: code} and "splits" as {ticker: {"YYYY-MM-DD": ratio}}.

    Raises
    ------
    InputError
        If the source is no such table, or could be read in two ways. `.option` names what settles that.
    """

    def prices(panel: Panel) -> pd.DataFrame:
        if not has_bars(panel) and not any(heading.keys for heading in panel.headings):
            ASSETS.check(len(panel.headings), panel.table.place)
        chosen, said = closing_prices(panel, ticker)
        frame, marked = _frame(panel, chosen)
        frame.attrs = said
        _refuse_other_than_prices(frame, any(marked), panel)
        return frame

    return _read_and_join(source, ReadOptions(dayfirst, decimal, sheet, duplicates, encoding), prices)


def read_returns(
    source: Source,
    *,
    unit: str | None = None,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    duplicates: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read returns by date and asset.

    Parameters
    ----------
    source : path, folder, file object, DataFrame, or a list of these
        The tables, which are joined by date.
    unit : {"percent", "decimal", "bp"}
        The file's. It is inferred if the figures leave no doubt.
    dayfirst, decimal, sheet, duplicates, encoding : optional
        See `risk.tables.ReadOptions`.

    Returns
    -------
    DataFrame
        Date x asset, in decimals: 0.01 is 1%. `.attrs` has the "source" and "notes".

    Raises
    ------
    InputError
        If the source is no such table, or could be read in two ways. `.option` names what settles that.
    """
    if unit is not None:
        check_choice("unit", unit, PERCENT_PER)

    def returns(panel: Panel) -> pd.DataFrame:
        frame, marked = _frame(panel, _by_name(panel, "return"))
        stated = of_labels([*panel.title.splitlines(), *panel.headings[0].labels]).unit
        bare = frame.loc[:, [not own for own in marked]]
        found = unit or (return_unit(bare, stated, panel.table.place) if bare.size else "percent")
        if found != "decimal":
            panel.table.notes.append(f"{panel.table.name}: returns in {found} were converted to decimals.")
        return frame / np.where(np.array(marked) != "", 100, 100 / PERCENT_PER[found])

    return _read_and_join(source, ReadOptions(dayfirst, decimal, sheet, duplicates, encoding), returns)


def read_series(
    source: Source,
    *,
    unit: str | None = None,
    written_in: str | None = None,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    duplicates: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read any dated figures, such as FX rates, spreads, volatilities or fixings.

    Parameters
    ----------
    source : path, folder, file object, DataFrame, or a list of these
        The tables, which are joined by date.
    unit : {"percent", "bp"}
        Converts the figures to this unit. Without it they stay as written.
    written_in : {"percent", "decimal", "bp"}
        The file's unit, where its cells and labels state none and its figures are too small for `unit`.
    dayfirst, decimal, sheet, duplicates, encoding : optional
        See `risk.tables.ReadOptions`.

    Returns
    -------
    DataFrame
        Date x name. Of open, high, low and close it has the close. `.attrs` has the "source" and "notes".

    Raises
    ------
    InputError
        If the source is no such table, or could be read in two ways. `.option` names what settles that.
    """
    if unit is not None:
        check_choice("unit", unit, ("percent", "bp"))
    if written_in is not None:
        check_choice("unit of the file", written_in, PERCENT_PER)

    def series(panel: Panel) -> pd.DataFrame:
        return series_frame(panel, series_by_name(panel), unit, written_in)

    return _read_and_join(source, ReadOptions(dayfirst, decimal, sheet, duplicates, encoding), series)


def series_by_name(panel: Panel) -> dict[str, Heading]:
    """The series of a table of levels. Of open, high, low and close it is the close."""
    return closing_prices(panel, None)[0] if has_bars(panel) else _by_name(panel, "level")


def series_frame(
    panel: Panel, chosen: dict[str, Heading], unit: str | None, written_in: str | None
) -> pd.DataFrame:
    """Some of a table's series by date, in a unit as `read_series` takes it."""
    frame, marked = _frame(panel, chosen)
    if unit is None:
        return frame * np.where(np.array(marked) == "bp", 100, 1) if any(marked) else frame
    for (name, heading), own in zip(chosen.items(), marked, strict=True):
        stated = written_in or of_labels([*heading.labels, *panel.title.splitlines()]).unit
        written = "percent" if own else stated or level_unit(frame[name], unit, panel.table.place)
        if written != unit:
            frame[name] = (frame[name] * PERCENT_PER[written] / PERCENT_PER[unit]).round(12)
    return frame


def read_macro(
    source: Source,
    *,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    duplicates: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read macro series, or a supervisory scenario. A quarter, month or year is dated on its last day.

    Parameters
    ----------
    source : path, folder, file object, DataFrame, or a list of these
        The tables, which are joined by date.
    dayfirst, decimal, sheet, duplicates, encoding : optional
        See `risk.tables.ReadOptions`.

    Returns
    -------
    DataFrame
        Date x series, in the file's units. Besides "source" and "notes", `.attrs` has "scenario", the name
        in the latest file's scenario column or None, and "transforms", FRED-MD's code for each series.

    Raises
    ------
    InputError
        If the source is no such table, or could be read in two ways. `.option` names what settles that.
    """
    transforms: dict[str, int] = {}
    scenarios: dict[np.datetime64, str] = {}

    def series(panel: Panel) -> pd.DataFrame:
        frame, _ = _frame(panel, _by_name(panel))
        for name, heading in zip(frame.columns, panel.headings, strict=True):
            for label, role in zip(heading.labels, heading.roles, strict=True):
                if words(role) in ("transform", "tcode") and label.removesuffix(".0").isdecimal():
                    transforms[name] = int(float(label))
                elif "scenario" in words(role) and not heading.keys:
                    scenarios[panel.days.max()] = label
        return frame

    frame = _read_and_join(source, ReadOptions(dayfirst, decimal, sheet, duplicates, encoding), series)
    frame.attrs |= {"transforms": transforms, "scenario": scenarios[max(scenarios)] if scenarios else None}
    return frame


def _by_name(panel: Panel, role: str | None = None) -> dict[str, Heading]:
    """A table's series by name.

    A long table may have several figures for each, such as a rate and a volume. The one for `role` is kept.
    """
    long = [heading for heading in panel.headings if heading.keys and heading.labels]
    if named := [heading for heading in long if role and is_called(heading.labels[0], role, "series")]:
        panel = replace(panel, headings=named)
    names = [panel.own_name(heading) for heading in panel.headings]
    if twice := listing(name for name, count in Counter(names).items() if count > 1 and name):
        raise InputError(
            f"{panel.table.place}: {twice} is there more than once. Give each column its own name."
        )
    return dict(zip(names, panel.headings, strict=True))


def _read_and_join(
    source: Source, options: ReadOptions, read: Callable[[Panel], pd.DataFrame]
) -> pd.DataFrame:
    """Apply `read` to each dated table of the source and join the results, with their source and notes."""
    return join_panels(read_panels(source, options), options, read, source)


def join_panels(
    by_file: Iterable[list[Panel]],
    options: ReadOptions,
    read: Callable[[Panel], pd.DataFrame],
    source: object = None,
) -> pd.DataFrame:
    """Apply `read` to each file's dated tables and join the results, with their source and notes.

    If `source` holds DataFrames, the currencies and splits in their `attrs` are passed on.
    """
    frames: list[pd.DataFrame] = []
    places, notes, files = [], [], []
    items = source if isinstance(source, list | tuple) else [source]
    said = [item.attrs for item in items if isinstance(item, pd.DataFrame)]
    for panels in by_file:
        files.append(panels[0].table.name)
        taken: list[Panel] = []
        for panel in panels:
            table = panel.table
            if table.separator and table.sheet and any(_repeats(panel, earlier) for earlier in taken):
                notes.append(f"{table.name}: passed over the table {table.sheet!r}; see the sheet option.")
                continue
            taken.append(panel)
            frames.append(read(panel))
            places.append(table.place)
            notes += table.notes
        if len(panels) > 1 and not panels[0].table.separator:
            _refuse_conflicting_sheets(frames[-len(panels) :], panels, options)
    said += [frame.attrs for frame in frames]
    frame = join(frames, places, options.duplicates)
    ASSETS.check(frame.shape[1], listing(files, 3))
    quoted = ~np.isnan(frame.to_numpy()).all(axis=1)
    frame = frame if quoted.all() else frame[quoted]
    if frame.empty:
        raise InputError(f"{listing(files, 3)} has dates but no values. Check that it was saved in full.")
    name = listing(dict.fromkeys(files), 3)
    if (spacing := spacing_of(frame.index)) != "daily":
        notes.append(f"{name}: the dates are {spacing}.")
    frame.attrs = {"source": name, "notes": tuple(dict.fromkeys(notes)), **_by_ticker(said, name)}
    if isinstance(source, pd.DataFrame) and source.attrs.get("simulated"):
        frame.attrs["simulated"] = True
    return frame


def _repeats(panel: Panel, earlier: Panel) -> bool:
    """Whether a stacked table gives the same series for the same dates again, under another title."""
    shared = {(h.keys, h.labels) for h in panel.headings} & {(h.keys, h.labels) for h in earlier.headings}
    return bool(shared) and bool(np.isin(panel.days, earlier.days).any())


def _refuse_conflicting_sheets(frames: list[pd.DataFrame], panels: list[Panel], options: ReadOptions) -> None:
    sheets = [panel.table.sheet for panel in panels]
    try:
        join(frames, sheets, options.duplicates)
    except InputError as error:
        raise InputError(
            f"{panels[0].table.name}: the sheets {listing(sheets)} differ.", "sheet", sheets
        ) from error


def _frame(panel: Panel, chosen: dict[str, Heading]) -> tuple[pd.DataFrame, list[str]]:
    place = panel.table.place
    ASSETS.check(len(chosen), place)
    if not chosen:
        raise InputError(f"{place} has dates but no column of numbers. Check that it is the right file.")
    if "" in chosen:
        raise InputError(f"{place}: a column has no name. Give each column its own name.")
    return panel.frame(list(chosen.values()), list(chosen))


def _by_ticker(said: list[dict], place: str) -> dict[str, dict]:
    """Merge the "currency" and "splits" of several tables. A key is left out if no table has it."""
    currencies: dict[str, str] = {}
    splits: dict[str, dict[str, float]] = {}
    for attrs in said:
        stated = attrs.get("currency")
        for ticker, code in stated.items() if isinstance(stated, dict) else ():
            if currencies.setdefault(ticker, code) != code:
                raise InputError(
                    f"{place}: {ticker} is priced in {currencies[ticker]} and in {code}. Keep one."
                )
        for ticker, ratios in attrs.get("splits", {}).items():
            splits.setdefault(ticker, {}).update(ratios)
    merged: dict[str, dict] = {"currency": currencies, "splits": splits}
    return {name: found for name, found in merged.items() if found}


def _refuse_other_than_prices(frame: pd.DataFrame, marked: bool, panel: Panel) -> None:
    values, place = frame.to_numpy(), panel.table.place
    negative = (values < 0).sum(axis=0) / np.maximum((~np.isnan(values)).sum(axis=0), 1)
    sample = [heading.name for heading in panel.headings[:50]]
    yields = [name for name in sample if _YIELD_LABEL.search(name) or find_code(name)]
    if 3 * len(yields) > len(sample) and np.nanmax(values, initial=0) < 40 and yields != ["3M"]:
        raise InputError(f"{place} holds yields by tenor, such as {yields[0]}, not prices. Use read_curves.")
    below_zero = frame.columns[negative > 0.1]
    if marked or len(below_zero):
        found = "% signs" if marked else f"many negative values in {listing(below_zero, 4)}"
        raise InputError(f"{place} has {found}, so it holds returns, not prices. Use read_returns.")
