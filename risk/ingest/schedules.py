"""Gathers each bond's calls, puts and coupon steps into one cell, such as `call_schedule`.

A file may give them in a table of their own, as repeats of the bond's row, in numbered columns, or already in
one cell.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from risk.core.arrays import Mask
from risk.core.errors import InputError, listing
from risk.core.limits import SizeLimit
from risk.ingest.book_columns import (
    SIZE_ROLES,
    ColumnMapping,
    header_roles,
    role_of,
    with_columns,
    without_units,
)
from risk.tables import Table, words
from risk.tables.cells import TEXT, Cells, matches
from risk.tables.days import looks_like_date, parse_dates

SCHEDULE_ROWS = SizeLimit(2_000_000, "rows of schedules", "Keep only those of the bonds that you hold.")

_SCHEDULES = {
    "call_schedule": ("call_date", "call_price"),
    "put_schedule": ("put_date", "put_price"),
    "coupon_schedule": ("step_date", "step_coupon"),
}
_NAMING_ROLES = ("id", "ticker", "description")
# What a table of schedules may call the figure beside each date, since its dates already say what that is.
_PLAIN_PRICE = re.compile(r"(strike|redemption|exercise)( price| px)?|price|px")
_PLAIN_COUPON = re.compile(r"(new )?(coupon( rate)?|cpn|rate)")
_NEAR_PAR = r"(9\d|1[0-4]\d)([.,]\d+)? ?%?"
_STYLE = r"(?i)american|european|bermudan|make.?whole"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(?i)(?<![\d.])(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?([-/.])\d\d?\1(?:\d{{4}}|\d\d)|(?:19|20)\d{{6}}"
    rf"|\d\d?[- ]?{_MONTH}[- ]?(?:\d{{4}}|\d\d)|{_MONTH} \d\d?,? \d{{4}})(?!\d)"
)
_NO_MATURITY = r"(^|\D)[29]999(\D|$)|^[29]999\d{4}$"


def is_schedule(table: Table, mapping: ColumnMapping) -> bool:
    """Whether a table lists bonds' calls, puts or steps, and no holdings."""
    roles = set(header_roles(table, mapping))
    features = {name for schedule, parts in _SCHEDULES.items() for name in (schedule, *parts)}
    return bool(roles & features and roles & set(_NAMING_ROLES) and not roles & set(SIZE_ROLES))


def _texts(table: Table, at: int) -> pd.Series:
    return table.text(at).where(table.has_value(at))


def _entries(table: Table, date: int, value: int | None) -> pd.Series:
    """Each row's date and figure as one text, such as "2029-06-15 103".

    A figure whose date is missing is kept, so that the book refuses the schedule and does not lose the call.
    """
    days = _texts(table, date)
    if (serial := days.str.fullmatch(r"\d{5}", na=False)).any():  # a workbook's day numbers
        dates = table.take(serial.to_numpy()).dates([date], ahead=True).ravel()
        days = days.mask(serial, pd.Series(dates, days.index[serial]).astype("str"))
    if value is None:
        return days
    figures = _texts(table, value)
    return (days + " " + figures.fillna("")).fillna(figures.where(figures.str.contains("[1-9]")))


def _joined(entries: pd.Series, keys: pd.Series | pd.Index) -> pd.Series:
    """Each key's entries as one cell. A price of 100 with no date at all is an export's filler."""
    given = entries.notna().to_numpy()
    cells = entries[given].groupby(np.asarray(keys)[given]).agg("; ".join).astype("str")
    return cells[~cells.str.fullmatch(r"100([.,]0+)?(; 100([.,]0+)?)*")]


def _by_bond(table: Table, roles: list[str], keys: pd.Series) -> Iterator[tuple[str, list[int], pd.Series]]:
    """For each schedule that the rows give: its name, the columns that it used, and each bond's cell."""
    for name, (date, value) in _SCHEDULES.items():
        if date in roles or (value in roles and "as_of" in roles):
            date_at = roles.index(date if date in roles else "as_of")
            value_at = roles.index(value) if value in roles else None
            cells = _joined(_entries(table, date_at, value_at), keys)
            yield name, [date_at] if value_at is None else [date_at, value_at], cells


def _key(texts: pd.Series) -> pd.Series:
    return texts.str.strip("' ").str.upper()


def _schedule_roles(schedule: Table, roles: list[str], keys: pd.Series) -> list[str]:
    """The roles of a schedule's columns, where a plain header such as Price or Type describes each call.

    A table that also has maturities lists securities. Its Price is then the bond's own, unless it changes
    from one of the bond's rows to the next.
    """
    roles, lists_securities = list(roles), "maturity" in roles
    has_calls = bool({"call_date", "call_price"} & set(roles))
    lacking = [value for date, value in _SCHEDULES.values() if date in roles and value not in roles]
    doubtful = []
    for at, label in enumerate(schedule.header):
        if roles[at] not in ("", "price", "coupon", "type"):
            continue
        texts, name = _texts(schedule, at).dropna(), without_units(label)
        if texts.empty or (lists_securities and not (texts.groupby(keys).nunique() > 1).any()):
            continue
        is_other = texts.str.fullmatch("(?i)put|sink.*")
        if has_calls and "put_date" not in roles and is_other.any():
            row = int(is_other.idxmax())
            raise InputError(
                f"{schedule.where(row)}: {label} is {texts[row][:40]!r}, in a table of calls. Give puts "
                "under Put Date and Put Price, and remove any other row that is no call."
            )
        plain = [
            x for x in lacking if (_PLAIN_COUPON if x == "step_coupon" else _PLAIN_PRICE).fullmatch(name)
        ]
        if len(plain) == 1 and plain[0] not in roles:
            roles[at] = plain[0]
        elif roles[at] == "type" and texts.str.fullmatch(_STYLE).any():
            roles[at] = "call_style" if has_calls else "put_style"
        elif texts.str.fullmatch(_NEAR_PAR).all():
            doubtful.append(label)
    if doubtful and {"call_price", "put_price"} & set(lacking) - set(roles):
        raise InputError(
            f"{schedule.place}: {doubtful[0]} could be the price on each date, which would otherwise be 100. "
            "Rename it Call Price or Put Price, or remove it."
        )
    return roles


def _from_table(table: Table, schedule: Table, mapping: ColumnMapping) -> tuple[Table, bool]:
    """The holdings with the terms from a table of schedules, and whether that table names any of them.

    The two are joined on the pair of id, ticker or name columns that matches the most bonds.
    """
    own, theirs = header_roles(table, mapping), header_roles(schedule, mapping)
    pairs = [
        (_key(_texts(table, here)), _key(_texts(schedule, there)).ffill())
        for here in np.flatnonzero(np.isin(own, _NAMING_ROLES)).tolist()
        for there in np.flatnonzero(np.isin(theirs, _NAMING_ROLES)).tolist()
    ]
    ids, keys = max(pairs, key=lambda pair: pair[0][pair[0].isin(pair[1])].nunique(), default=(None, None))
    if ids is None or not ids.dropna().isin(keys).any():
        return table, False
    theirs = _schedule_roles(schedule, theirs, keys)
    passed_over = (*_NAMING_ROLES, "as_of", "type", "price", "coupon", "maturity")
    columns: dict[str, pd.Series] = {}
    used: list[int] = []
    for name, places, cells in _by_bond(schedule, theirs, keys):
        columns[name], used = ids.map(cells), used + places
    for at, (label, role) in enumerate(zip(schedule.header, theirs, strict=True)):
        if label and at not in used and role not in passed_over:
            columns[role or label] = ids.map(_texts(schedule, at).groupby(keys).first())
    return _merged(table, own, columns), True


def _merged(table: Table, roles: list[str], columns: dict[str, pd.Series]) -> Table:
    """The table with further columns. Where it has one already, its own cells come first.

    Two schedules of one bond are joined, since each may list only some of its dates.
    """
    added, replaced = {name: cells.astype("str") for name, cells in columns.items()}, []
    for name, cells in added.items():
        places = [at for at, pair in enumerate(zip(roles, table.header, strict=True)) if name in pair]
        if places:
            own = _texts(table, places[0])
            if name in _SCHEDULES:
                own = own.mask(cells.notna() & own.notna() & (own != cells), cells + "; " + own)
            added[name] = own.fillna(cells)
            replaced.append(places[0])
    return with_columns(table, added, replaced)


def _from_repeats(table: Table, mapping: ColumnMapping) -> Table:
    """The holdings with one row for a bond whose row is repeated with only another date and figure."""
    roles = header_roles(table, mapping)
    if "id" not in roles or not {date for date, _ in _SCHEDULES.values()} & set(roles):
        return table
    ids = _texts(table, roles.index("id"))
    listed = np.isin(roles, [name for parts in _SCHEDULES.values() for name in parts])
    dates = [at for at, role in enumerate(roles) if role in {date for date, _ in _SCHEDULES.values()}]
    keys = ids.ffill()
    repeated: Mask = np.any(
        [_texts(table, at).groupby(keys).transform("nunique") > 1 for at in dates], axis=0
    )
    for at in np.flatnonzero(~listed).tolist() if repeated.any() else ():
        repeated &= (_texts(table, at).groupby(keys).transform("nunique") <= 1).to_numpy()
    if not repeated.any():
        return table
    # In a table of holdings, a plain date is the day of the holdings and never that of a call.
    undated_roles = ["" if role == "as_of" else role for role in roles]
    schedules = _by_bond(table, undated_roles, keys.where(repeated))
    columns = {name: keys.map(cells) for name, _, cells in schedules}
    dropped = repeated & keys.duplicated().to_numpy()
    lines = listing(table.lines[dropped], 6)
    table.notes.append(
        f"{table.name}: line {lines} repeat a bond with another date, and were read as its schedule."
    )
    return _merged(table, roles, columns).take(~dropped)


def _from_numbered_columns(table: Table, mapping: ColumnMapping) -> Table:
    """The table with schedules in place of columns such as Call Date 1, Call Price 1 and Call Date 2."""
    found: dict[tuple[str, str], int] = {}
    for at, label in enumerate(table.header):
        number = re.search(r"\d+", label)
        if number and words(label) not in mapping and (role := role_of(label.replace(number[0], " "))):
            found[role[0], number[0]] = at
    columns, used = {}, []
    for name, (date, value) in _SCHEDULES.items():
        pairs = [(at, found.get((value, number))) for (role, number), at in found.items() if role == date]
        if pairs:
            entries = pd.concat([_entries(table, *pair) for pair in pairs])
            columns[name] = _joined(entries, entries.index).reindex(range(len(table)))
            used += [at for pair in pairs for at in pair if at is not None]
    if not columns:
        return table
    table = with_columns(table, {}, used)
    return _merged(table, header_roles(table, mapping), columns)


def _with_plain_dates(table: Table, mapping: ColumnMapping) -> Table:
    """The table with its schedules' dates as year-month-day, and "perpetual" for a maturity in 9999."""
    roles, columns = header_roles(table, mapping), list(table.columns)
    maturities = [at for at, role in enumerate(roles) if role == "maturity"]
    for at in maturities if {"call_date", "call_schedule"} & set(roles) else ():
        if (never := matches(columns[at].text, _NO_MATURITY)).any():
            columns[at] = Cells.of_series(table.text(at).mask(never, "perpetual"))
    cells = {
        at: table.text(at) for at, role in enumerate(roles) if role in (*_SCHEDULES, "notional_schedule")
    }
    written = (text for each in cells.values() for text in each.dropna().unique())
    spelt = list(dict.fromkeys(found[0] for text in written for found in _DATE.finditer(text)))
    if spelt:
        # The maturities help to settle whether the day comes first.
        others = [columns[at].text.unique() for at in maturities]
        texts = pa.concat_arrays([pa.array(spelt, TEXT), *(x.filter(looks_like_date(x)) for x in others)])
        days, _ = parse_dates(texts, lambda _: table.place, table.options.dayfirst, ahead=True)
        plain = dict(zip(spelt, days.astype(str), strict=False))
        for at, each in cells.items():
            columns[at] = Cells.of_series(each.str.replace(_DATE, lambda found: plain[found[0]], regex=True))
    unchanged = all(new is old for new, old in zip(columns, table.columns, strict=True))
    return table if unchanged else replace(table, columns=columns)


def _refuse_sinking_fund(table: Table, mapping: ColumnMapping) -> None:
    """Refuse a table of sinking-fund payments, whose amounts must not be taken for further positions."""
    sinking = [label for label in table.header if words(label).startswith("sink")]
    if sinking and not set(header_roles(table, mapping)) & set(SIZE_ROLES):
        raise InputError(
            f"{table.place} lists a sinking fund's payments ({listing(sinking)}), which are not priced. "
            "Leave this table out. To carry those bonds as proxies, give each a market value, a duration "
            "and Yes under Sinkable."
        )


def with_schedules(tables: list[Table], mapping: ColumnMapping) -> list[Table]:
    """The tables of holdings, with every schedule in its bond's `call_schedule` or the like."""
    for table in tables if len(tables) > 1 else ():
        _refuse_sinking_fund(table, mapping)
    schedules = [table for table in tables if is_schedule(table, mapping)]
    holdings = [table for table in tables if not any(table is each for each in schedules)]
    if not holdings:
        return tables
    SCHEDULE_ROWS.check(sum(map(len, schedules)), listing((table.name for table in schedules), 3))
    holdings = [_from_repeats(_from_numbered_columns(table, mapping), mapping) for table in holdings]
    for schedule in schedules:
        merged = [
            _from_table(table, _from_numbered_columns(schedule, mapping), mapping) for table in holdings
        ]
        if not any(named for _, named in merged):
            raise InputError(
                f"{schedule.place} lists calls, puts or steps, but none of its ids is in "
                f"{listing(table.place for table in holdings)}. Use the same ids in both."
            )
        holdings = [table for table, _ in merged]
    return [_with_plain_dates(table, mapping) for table in holdings]
