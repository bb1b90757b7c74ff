"""Lists of scheduled events, which extend the shipped calendar."""

import re

import pandas as pd

from risk.core.bundled import profile
from risk.core.errors import InputError, listing
from risk.market.events import checked_events
from risk.tables import ReadOptions, Source, Table, read_tables, words

_WORDS = profile("events")["list"]
_CLOCK_TIME = r"(?i)(?:^|[\sT])(\d{1,2}:\d\d(?::\d\d)?(?:\s*[ap]\.?m\b\.?)?)(?:\.0+)?\s*(.*)$"


def read_events(
    source: Source,
    *,
    dayfirst: bool | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    r"""Read scheduled events to add to the calendar, for `Market(events=...)`.

    What a new kind adds is learned from its past dates, so list those as well as the coming ones.

    Parameters
    ----------
    source : path, folder, file object, DataFrame, or a list of these
        A row for each event, with its `date` and `kind`. It may have a `time` and its `zone`, such as 08:30
        and America/New_York, and `cancelled`, which takes a date out of the calendar.
    dayfirst, sheet, encoding : optional
        See `risk.tables.ReadOptions`.

    Returns
    -------
    DataFrame
        By date: `kind`, `time`, `zone` and `cancelled`. `.attrs` has the "source" and "notes".

    Raises
    ------
    InputError
        If a column is missing, a cell cannot be read, or a time has no zone.

    Examples
    --------
    >>> import io
    >>> text = "Date,Event,Time,Zone\n2028-01-26,FOMC,,\n2027-01-20,UK CPI,7:00,London\n"
    >>> read_events(io.StringIO(text))[["kind", "time", "zone"]].to_numpy().tolist()
    [['UK CPI', '07:00', 'Europe/London'], ['Fed', '', '']]
    """
    if isinstance(source, pd.DataFrame):  # as text, since the table reader keeps only a timestamp's date
        source = source.astype(dict.fromkeys(source.select_dtypes(["datetime", "datetimetz"]), "str"))
    tables = read_tables(source, ReadOptions(dayfirst, None, sheet, encoding=encoding), is_header)
    name = listing((table.name for table in tables), 3)
    events = checked_events(pd.concat(map(_rows, tables), ignore_index=True), name)
    notes = [note for table in tables for note in table.notes]
    events.attrs = {"source": name, "notes": tuple(dict.fromkeys(notes))}
    return events


def is_header(label: str) -> bool:
    """Whether a label is a usual column heading in a list of events."""
    return any(words(label) in names for names in _WORDS["headers"].values())


def columns_of(table: Table) -> dict[str, int]:
    """The column of each role. A table with no date or no kind of event is refused."""
    labels, columns = [words(label) for label in table.header], {}
    for role, names in _WORDS["headers"].items():
        if found := [labels.index(name) for name in names if name in labels]:
            columns[role] = found[0]
    if not {"date", "kind"} <= set(columns):
        raise InputError(
            f"{table.place} needs a column of dates and one of kinds of event. It has "
            f"{listing(table.header, 12)}. Name them date and kind."
        )
    return columns


def _rows(table: Table) -> pd.DataFrame:
    """One file's events, under the names that `checked_events` takes."""
    columns = columns_of(table)
    table = table.take(table.has_value(columns["date"]) | table.has_value(columns["kind"]))
    for role in ("date", "kind"):
        if not (given := table.has_value(columns[role])).all():
            raise InputError(f"{table.where(int(given.argmin()))}: the event has no {role}. Give it one.")
    if not len(table):
        raise InputError(f"{table.place} lists no events. Give a row for each, with its date and kind.")
    cells = {
        role: table.text(columns[role]) if role in columns else table.blank() for role in _WORDS["headers"]
    }
    # The time may be in the date's cell, and the zone in the time's. Midnight stands for no time.
    beside_date, alone = (cells[role].str.extract(_CLOCK_TIME) for role in ("date", "time"))
    beside_date = beside_date.mask(beside_date[0].str.fullmatch("0?0:00(:00)?"), axis=0)
    return pd.DataFrame(
        {
            "date": table.dates([columns["date"]])[:, 0],
            "kind": cells["kind"],
            "time": alone[0].fillna(cells["time"]).fillna(beside_date[0]),
            "zone": cells["zone"].fillna(alone[1].replace("", None)).fillna(beside_date[1]),
            "cancelled": _cancelled(table, cells["cancelled"]),
        }
    )


def _cancelled(table: Table, cells: pd.Series) -> pd.Series:
    yes, no = (cells.str.fullmatch(_WORDS[answer], flags=re.IGNORECASE) for answer in ("yes", "no"))
    if (unclear := cells.notna() & ~yes & ~no).any():
        row = int(unclear.argmax())
        raise InputError(f"{table.where(row)}: cancelled is {cells.iloc[row]!r}. Write yes or no.")
    return yes
