"""Turns the payments of an actuary's tables into the rows of a book."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from risk.config.extrapolation import Extrapolation
from risk.core.errors import InputError, check_choice, check_float, listing, unknown
from risk.core.limits import SizeLimit
from risk.dates.days import to_date, to_day, to_days, to_timestamp
from risk.ingest.book_dates import date_in_title
from risk.ingest.liabilities.amounts import TIME, Amounts, find_amounts, indexation_of
from risk.ingest.liabilities.labels import Indexation, currencies_in, is_inflow, says
from risk.ingest.liabilities.layout import PAYMENTS, Layout, find_layout
from risk.ingest.liabilities.timing import TIMINGS, payment_times
from risk.pricing import Book, book_columns
from risk.tables import ReadOptions, Source, Table, words
from risk.tables.cells import TEXT
from risk.tables.days import parse_dates
from risk.tables.sources import choose_sheet, read_files

PAYMENT_KINDS = SizeLimit(5_000, "kinds of payment", "Add up the members' payments by date and kind.")

# A header may say CPI of payments that already include it, so the names are not searched for terms.
_LABELS = ("id", "liability")


def read_liabilities(
    source: Source,
    *,
    valued_on: date | str | None = None,
    currency: str | None = None,
    curve: str | None = None,
    spread: float | str | None = None,
    extrapolation: Extrapolation | str | None = None,
    index: str | None = None,
    inflation_floor: float | None = None,
    inflation_cap: float | None = None,
    inflation_vol: float | None = None,
    timing: str | None = None,
    scale: float | None = None,
    columns: Mapping[str, str] | None = None,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> Book:
    r"""Read projected payments, with years or dates down and a column for each kind, as a book.

    A header such as "Real", "CPI" or "LPI(0,5)" makes its column inflation-linked. Totals are checked and
    left out, and "£m" or "in thousands" scales the amounts. Add the result to the assets for the surplus.

    Parameters
    ----------
    source : path, file object, DataFrame, or a list of these
        CSV, Excel or Parquet, with at most 200,000 amounts. Several files are added together.
    valued_on : date or "YYYY-MM-DD", optional
        The day from which years count, and in whose money linked amounts are. By default the date in the
        table's title, and without one the day on which the book is valued.
    currency : str, optional
        By default the one that the table names, or else the market's.
    curve : str, optional
        The curve that discounts them. By default the currency's government curve.
    spread : float or str, optional
        A fixed margin over it in bp, with no credit risk; or the name of a spread history, such as "AA".
    extrapolation : Extrapolation or str, optional
        For these payments alone. By default the curve's, or else a flat zero rate.
    index : str, optional
        The price index of columns that do not name one, such as "UKRPI". If no column says that it is
        linked, all are but the nominal ones. "inflation" is the currency's usual index.
    inflation_floor, inflation_cap : float, optional
        In percent a year, for the linked columns whose header has no limits; or only for those that speak of
        a limit without a figure, if there are any.
    inflation_vol : float, optional
        The standard deviation of a year's inflation in bp, which a floor or a cap needs.
    timing : {"middle", "end", "start"}, optional
        When a year's payments fall. By default its middle.
    scale : float, optional
        What amounts are multiples of, whatever the table says.
    columns : dict, optional
        What some columns hold, by header: "nominal", "real", an index with any limits, "time" or "ignore".
    dayfirst, decimal, sheet, encoding : optional
        See `risk.tables.ReadOptions`.

    Returns
    -------
    Book
        A negative `cashflow` for each amount paid, with its column's header in the tag `liability`.

    Raises
    ------
    InputError
        If the table could be read in two ways, or has a term that is not priced. `.option` names what
        settles a doubt.

    Examples
    --------
    >>> import io
    >>> table = io.StringIO("Year,Pensioners (£m),Deferred RPI (£m)\n2030,12.5,3\nTotal,12.5,3\n")
    >>> read_liabilities(table).positions[["notional", "maturity", "index"]].to_numpy().tolist()
    [[-12500000.0, '2030-07-01', nan], [-3000000.0, '2030-07-01', 'RPI']]
    """
    if not isinstance(columns, Mapping | None):
        raise InputError(f"columns is {columns!r}. Give a mapping such as {{'Deferred': 'real'}}.")
    stated = _Options(
        None if valued_on is None else to_day(to_timestamp(valued_on, "valued_on")),
        currency,
        index,
        _number("inflation_floor", inflation_floor),
        _number("inflation_cap", inflation_cap),
        timing and check_choice("timing", timing, TIMINGS),
        _number("scale", scale),
        {words(label): str(role) for label, role in (columns or {}).items()},
    )
    if stated.scale is not None and stated.scale <= 0:
        raise InputError(f"scale is {scale!r}. Give a positive number, such as 1000.")
    options = ReadOptions(dayfirst, decimal, sheet, encoding=encoding)
    files = list(read_files(source, options))
    if (saved := _saved_book(files)) is not None:
        terms = {"curve": curve, "spread": spread, "extrapolation": extrapolation and str(extrapolation)}
        if stated != _Options(None, None, None, None, None, None, None, {}) or inflation_vol is not None:
            raise InputError(f"{files[0][0].name} is a book already. Give its terms in its own columns.")
        saved = saved.assign(**{name: given for name, given in terms.items() if given is not None})
        return Book(saved, source=files[0][0].name, labels=_LABELS)
    layouts = [_layout(sheets, stated) for sheets in files]
    labels = {words(label): label for layout in layouts for label in layout.labels if label}
    for label in columns or ():
        if words(label) not in labels:
            raise unknown("column", label, labels.values()).within(layouts[0].table.place)
    frame = pd.concat([part for layout in layouts for part in _rows(layout, stated)], ignore_index=True)
    name = listing(dict.fromkeys(layout.table.name for layout in layouts), 3)
    PAYMENTS.check(len(frame), name)
    limited = frame[["inflation_floor", "inflation_cap"]].notna().any(axis=1)
    if limited.any() and inflation_vol is None:
        raise InputError(
            f"{name}: {frame['liability'][limited].iloc[0]} limits inflation, which is an option.",
            "inflation_vol",
            purpose="To give the standard deviation of a year's inflation in bp, such as 150",
        )
    frame = frame.assign(
        inflation_vol=np.where(limited, _number("inflation_vol", inflation_vol) or 0, np.nan),
        curve=curve,
        spread=spread,
        extrapolation=extrapolation and str(Extrapolation.of(extrapolation)),
    )
    lines, notes = frame.pop("line"), [note for layout in layouts for note in layout.table.notes]
    return Book(frame.dropna(axis=1, how="all"), source=name, notes=notes, lines=lines, labels=_LABELS)


@dataclass(frozen=True)
class _Options:
    """The user's options, checked."""

    valued_on: int | None
    currency: str | None
    index: str | None
    floor: float | None
    cap: float | None
    timing: str | None
    scale: float | None
    columns: dict[str, str]


def _number(name: str, given: Any) -> float | None:
    """An option as a number. It may arrive as text, since the app passes on what was typed."""
    if isinstance(given, str) and re.fullmatch(r"-?\d+(\.\d+)?", given.strip()):
        return float(given)
    return None if given is None else check_float(name, given)


def _saved_book(files: list[list[Table]]) -> pd.DataFrame | None:
    """The rows of one file that has a book's own columns, as a workspace's zip holds them."""
    sheet = files[0][0]
    header = next(iter(sheet.above + sheet.rows(slice(0, 1))), [])
    if len(files) > 1 or not {"type", "notional", "maturity"} <= set(header):
        return None
    PAYMENTS.check(len(sheet) - 1, sheet.place)
    rows = pd.DataFrame(sheet.rows(slice(0 if sheet.above else 1, None)), columns=header, dtype="str")
    rows = rows.mask(rows == "").dropna(how="all")
    for name in rows.columns.intersection(list(book_columns("number"))):
        with suppress(ValueError):  # the book names the cell
            rows[name] = pd.to_numeric(rows[name])
    return rows


def _layout(sheets: list[Table], stated: _Options) -> Layout:
    if sheets[0].options.sheet is not None:
        sheets = [choose_sheet(sheets, sheets[0].options.sheet)]
    time = next((label for label, role in stated.columns.items() if role == TIME), None)
    found = [layout for sheet in sheets if len(sheet) and (layout := find_layout(sheet, time))]
    if len(found) > 1:
        names = [layout.table.sheet for layout in found]
        raise InputError(
            f"{sheets[0].name} has payments on several sheets: {listing(names)}.", "sheet", names
        )
    if not found:
        raise InputError(
            f"{sheets[0].name} has no column of years or dates with amounts beside it. Put the times down "
            "one column, under a header such as Year or Date."
        )
    return found[0]


def _valued_on(layout: Layout) -> int | None:
    """The table's date as a day number, if its title gives one."""
    text = date_in_title(
        re.sub(r"(?i)\b(?:valuation|valued|prices|money) (?:at|on)\b|(?<!as )\bat\b", "as at", layout.title)
    )
    if text is None:
        return None
    table = layout.table
    days, _ = parse_dates(pa.array([text], TEXT), lambda _: f"{table.place}, title", table.options.dayfirst)
    table.notes.append(f"{table.place}: years and linked amounts count from {days[0]}, as its title says.")
    return int(to_days(days)[0])


def _groups(layout: Layout, amounts: list[Amounts], keys: list[int]) -> Iterator[tuple[str, Amounts, Any]]:
    """Each kind of payment: its name, its column and its rows. In a long table, text cells name the kind."""
    table = layout.table
    cells = pd.DataFrame({at: table.text(at).fillna("") for at in keys}, range(len(table)))
    groups = cells.groupby(keys, sort=False).indices if keys else {(): np.arange(len(table))}
    PAYMENT_KINDS.check(len(groups) * len(amounts), table.place)
    for column in amounts:
        for key, rows in groups.items():
            text = " ".join(filter(None, [key] if isinstance(key, str) else key))
            if not says("columns", "total", text) or len(groups) == 1:
                yield f"{text} {column.label}".strip(), column, rows[column.values[rows] != 0]


def _rows(layout: Layout, stated: _Options) -> Iterator[pd.DataFrame]:
    """The book's rows for each kind of payment in one table."""
    amounts, keys = find_amounts(layout, stated.columns, stated.scale)
    groups = [group for group in _groups(layout, amounts, keys) if len(group[2])]
    table = layout.table
    if not groups:
        raise InputError(f"{table.place} has no payments but zeros. Check that it was saved in full.")
    paying = np.unique(np.concatenate([rows for *_, rows in groups]))
    valued_on = _valued_on(layout) if stated.valued_on is None else stated.valued_on
    times = payment_times(
        Layout(table.take(paying), layout.labels, layout.time, "", None), valued_on, stated.timing
    )
    maturity, shown = (each.set_axis(paying) for each in times)
    indexations = _indexations(layout, groups, stated)
    # Tables show payments as positive or as negative. Contributions are received, whichever sign they have.
    inflows = [is_inflow(label) for label, *_ in groups]
    outgo = sum(
        c.values[rows].sum() for (_, c, rows), inflow in zip(groups, inflows, strict=True) if not inflow
    )
    for (label, column, rows), indexation, inflow in zip(groups, indexations, inflows, strict=True):
        if (twice := shown[rows].duplicated()).any():
            row = int(twice.idxmax())
            raise InputError(
                f"{table.where(row)}: {label} has {shown[row]} a second time. Keep one, or add them up."
            )
        values = column.values[rows]
        sign = np.sign(values.sum()) if inflow else 1 if outgo < 0 else -1
        if not inflow and (sign * values > 0).any():
            table.notes.append(f"{table.place}: amounts of the other sign in {label} are taken as received.")
        start = str(to_date(valued_on)) if indexation.linked_to and valued_on is not None else None
        if start and (early := maturity[rows] <= start).any():
            raise InputError(
                f"{table.where(int(early.idxmax()))} is not after {start}, the table's date. Delete the line."
            )
        yield pd.DataFrame(
            {
                "id": label + " " + shown[rows],
                "type": "cashflow",
                "notional": sign * values,
                "maturity": maturity[rows],
                "currency": stated.currency or _currency(layout, label, column, int(rows[0])),
                "index": indexation.linked_to or None,
                "start": start,
                "inflation_floor": np.nan if indexation.floor is None else indexation.floor,
                "inflation_cap": np.nan if indexation.cap is None else indexation.cap,
                "liability": label,
                "line": table.lines[rows],
            }
        ).astype(dict.fromkeys(["currency", "index", "start"], "str"))


def _currency(layout: Layout, label: str, column: Amounts, row: int) -> str | None:
    cell = layout.table.rows(slice(row, row + 1))[0][column.at]
    found = currencies_in(f"{label} {cell}") or currencies_in(layout.title)
    if len(found) > 1:
        raise InputError(f"{layout.table.place} names {listing(sorted(found))}.", "currency", sorted(found))
    return next(iter(found), None)


def _indexations(
    layout: Layout, groups: list[tuple[str, Amounts, Any]], stated: _Options
) -> list[Indexation]:
    """Each kind's indexation: its own, or else that of the title or of the user's options."""
    table, nominal = layout.table, Indexation("")
    said = [indexation_of(layout, label, column.stated) for label, column, _ in groups]
    titled = [line for line in layout.title.splitlines() if says("indexation", "title", line)]
    general = nominal
    if titled or (
        (stated.index or (stated.floor, stated.cap) != (None, None))
        and not any(x and x.linked_to for x in said)
    ):
        general = (indexation_of(layout, titled[0], None) if titled else None) or Indexation("inflation")
    if without_index := [label for (label, *_), own in zip(groups, said, strict=True) if own is None]:
        taken = "linked to inflation" if general.linked_to else "nominal, with any increases already in them"
        table.notes.append(f"{table.place}: taken as {taken}: {listing(without_index)}.")
    found, any_lacks = [], any(own and own.lacks_limit for own in said)
    for (label, *_), own in zip(groups, said, strict=True):
        own = own or general
        if own.linked_to == "inflation" and stated.index:
            own = own._replace(linked_to=stated.index)
        if own.lacks_limit and stated.cap is None and (stated.floor is None or own.floor is not None):
            cause = f"{table.place}: {label} limits inflation, but does not say to what."
            raise InputError(cause, "inflation_cap", purpose="To give the cap in percent a year")
        if own.lacks_limit or (own.linked_to and not any_lacks and (own.floor, own.cap) == (None, None)):
            own = own._replace(floor=own.floor if stated.floor is None else stated.floor, cap=stated.cap)
        found.append(own)
    return found
