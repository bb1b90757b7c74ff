"""Histories of price indices, as statistical offices, FRED and the Treasury lay them out."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from risk.core.errors import InputError, listing
from risk.core.limits import SizeLimit
from risk.dates.days import MONTH_NAMES
from risk.ingest.series import join_panels, series_by_name
from risk.market.price_indices import find_price_index, is_look_alike, is_unnamed
from risk.tables import Panel, ReadOptions, Source, Table, join, words
from risk.tables.dated import panels_of
from risk.tables.sources import read_files
from risk.tables.vocabulary import is_called

INDICES = SizeLimit(10_000, "price indices", "Keep only the indices that your linkers and swaps follow.")

_MONTHS = {name: f"M{number:02}" for number, name in enumerate(MONTH_NAMES, 1)}
_AVERAGE = r"M13|[SAQ]\d\d?"  # the BLS's periods for the mean of a year, or of a part of one
_FIGURE_OR_FAULT = r"(?i)\d|^#(?:ref|div|value|name|num)|^[-+]?inf"  # a digit, or a spreadsheet's error
_RATE = re.compile(r"\b(inflation|change|chg|pct|percent|yoy|mom|rate|pc1|pch)\b(?! index)|%")
_HEADER_WITHIN = 40  # rows


def read_cpi(
    source: Source,
    *,
    series: str | None = None,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    duplicates: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read the levels of price indices: monthly figures, or a daily reference index such as the Treasury's.

    Parameters
    ----------
    source : path, folder, file object, DataFrame, or a list of these
        Tables by date, or the BLS's by year and month. Columns of inflation rates are passed over.
    series : str, optional
        The index of a file that does not name it, such as "USCPI".
    dayfirst, decimal, sheet, duplicates, encoding : optional
        See `risk.tables.ReadOptions`.

    Returns
    -------
    DataFrame
        Date x index, for `Market(cpi=...)`. A monthly figure is dated in the month that it measures.
        `.attrs` has the "source" and "notes".

    Raises
    ------
    InputError
        If the source has no levels, or they are seasonally adjusted or leave out food and energy.
    """
    options = ReadOptions(dayfirst, decimal, sheet, duplicates, encoding)
    if series is not None and not find_price_index(series):
        raise InputError(f"series is {series!r}, which is no known price index. Give one such as USCPI.")
    frames, names, notes = [], [], []
    for sheets in read_files(source, options):
        frame = next((found for each in sheets if (found := by_year(each)) is not None), None)
        if frame is None:
            frame = join_panels([panels_of(sheets)], options, _by_date)
            notes += frame.attrs["notes"]
        frames.append(_index_levels(frame, sheets[0].name, series))
        names.append(sheets[0].name)
    table = join(frames, names, duplicates).dropna(how="all")
    table.attrs = {"source": listing(dict.fromkeys(names), 3), "notes": tuple(notes)}
    return table


def _by_date(panel: Panel) -> pd.DataFrame:
    chosen = series_by_name(panel)
    # No index has reached 100,000, so the mark in 281.148 or 281,148 is the decimal one.
    return panel.frame(list(chosen.values()), list(chosen), small=True)[0]


def _index_levels(frame: pd.DataFrame, place: str, series: str | None) -> pd.DataFrame:
    """Keep the columns that hold index levels, and give each its index's standard name, such as USCPI.

    A file with one unnamed column takes the name from `series`, or else from the file's name in `place`.
    """
    levels = [name for name in frame if not _RATE.search(f"{words(name)} {name}") and not is_look_alike(name)]
    if not levels:
        raise InputError(
            f"{place} has {listing(frame.columns)}, but linkers follow the level of all items, not "
            "seasonally adjusted. Give that, such as FRED's CPIAUCNS."
        )
    if len(levels) == 1 and not find_price_index(levels[0]):
        in_file_name = find_price_index(re.sub(r"(?i)([\W_]+(to|\d+))*\.\w+$", "", place))
        name = series or (in_file_name.name if in_file_name and is_unnamed(levels[0]) else levels[0])
        frame, levels = frame[levels].set_axis([name], axis=1), [name]
    own = [index.name if (index := find_price_index(name)) else name for name in levels]
    return frame[levels].set_axis(own if len(set(own)) == len(own) else levels, axis=1)


def by_year(table: Table) -> pd.DataFrame | None:
    """Read one of the BLS's layouts as date x index, or return None if the table is in neither.

    One layout has a row for each year and a column for each month. The other has a row for each period.
    """
    top = [*table.above, *table.rows(slice(0, _HEADER_WITHIN))]
    for at, header in enumerate([words(cell) for cell in row] for row in top):
        if "year" in header and ({"period", "value"} <= set(header) or {"jan", "feb", "dec"} <= set(header)):
            body = table.take(slice(max(at + 1 - len(table.above), 0), len(table)))
            title = [cell for row in top[:at] for cell in row]
            return _by_month(_records(body, header, title), body)
    return None


def _records(body: Table, header: list[str], title: list[str]) -> pd.DataFrame:
    """Either layout as text, with a row for each cell of figures. The index is the cell's row in `body`."""
    names = [name for name in header if name in ("series id", "year", "period", "value", *_MONTHS)]
    if twice := listing(name for name, count in Counter(names).items() if count > 1):
        raise InputError(f"{body.place} has more than one column called {twice}. Keep one.")
    cells = pd.DataFrame({name: body.text(header.index(name)).fillna("").str.strip() for name in names})
    # The series' code says more than its title, which is the same with and without seasonal adjustment.
    titles = [*re.findall(r"\bC[UW][SU]R\w+", " ".join(title)), *filter(find_price_index, title), "CPI"]
    cells["name"] = cells.get("series id", titles[0])
    if {"period", "value"} <= set(names):
        return cells
    cells = cells.filter(["name", "year", *_MONTHS]).rename(columns=_MONTHS)
    return cells.melt(["name", "year"], var_name="period", ignore_index=False)


def _by_month(records: pd.DataFrame, body: Table) -> pd.DataFrame:
    """Parse `_records` into date x index. A cell that is neither a level nor a mark for none is refused."""
    # A month that was never published has a dash, and any cell may have the mark of a footnote.
    figures = records["value"].str.replace(r"\s*\(\w\)$", "", regex=True).str.replace(",", ".")
    records = records.assign(level=pd.to_numeric(figures, errors="coerce"))
    is_summary = records["year"].map(lambda text: is_called(text, "summary")).astype(bool)
    is_average = records["period"].str.fullmatch(_AVERAGE, case=False)
    records = records[figures.str.contains(_FIGURE_OR_FAULT) & ~is_average & ~is_summary]
    year = pd.to_numeric(records["year"].str.extract(r"^((?:1[89]|2[01])\d\d)(?:\.0+)?$")[0])
    month = pd.to_numeric(records["period"].str.extract(r"^[Mm](0?[1-9]|1[0-2])$")[0])
    for column, faulty, example in (
        ("year", year.isna(), "2025"),
        ("period", month.isna(), "M09"),
        ("value", ~np.isfinite(records["level"]), "324.8"),
    ):
        if faulty.any():
            cell = records[faulty].iloc[0]
            raise InputError(
                f"{body.where(cell.name)}: the {column} is {cell[column][:40]!r}. Write it like {example}."
            )
    if records.empty:
        raise InputError(f"{body.place} has no figures for its months. Give levels such as 324.8.")
    INDICES.check(records["name"].nunique(), body.place)
    months = (12 * (year - 1970) + month - 1).to_numpy(np.int64)
    records["date"] = months.astype("datetime64[M]").astype("datetime64[us]")
    distinct = records.drop_duplicates(["name", "date", "level"])
    if not body.options.duplicates and (again := distinct.duplicated(["name", "date"])).any():
        cell = distinct[again].iloc[0]
        cause = f"{body.where(cell.name)}: there are two figures for one month, {cell['date']:%Y-%m}."
        raise InputError(cause, "duplicates", ("first", "last"), purpose="To keep one of them")
    kept = body.options.duplicates or "first"
    return records.pivot_table("level", "date", "name", aggfunc=kept).rename_axis(columns=None)
