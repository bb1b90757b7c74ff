"""Finds the row of a market's calendar for a date, and notes the series that were not quoted on it."""

from collections.abc import Iterator
from datetime import date

import numpy as np

from risk.core.errors import InputError, listing
from risk.dates.days import ONE_DAY
from risk.market.moves.joint import STALE_AFTER, JointTable

_LATE_ROWS = 5
_MOST_MISSING = 2  # long tenors; a last row that lacks more is still being published


def row_on(days: np.ndarray, when: date, source: str) -> int:
    """The last of some `datetime64[D]` days on or before a date, which may be a holiday but not in a gap."""
    day = np.datetime64(when, "D")
    row = int(days.searchsorted(day, side="right")) - 1
    allowed = 0 if row == len(days) - 1 else STALE_AFTER
    if row < 0 or (days[row] != day and np.busday_count(days[row] + ONE_DAY, day + ONE_DAY) > allowed):
        raise InputError(
            f"{source} has no curve on {day}. It runs from {days[0]} to {days[-1]}; "
            f"the nearest date to use is {days[max(row, 0)]}."
        )
    return row


def last_whole_row(table: JointTable, row: int) -> int:
    """The latest row up to `row` on which every curve has been published in full.

    A row is incomplete if it lacks all of a curve's three longest tenors. Tenors that have not been quoted
    for a week have been discontinued, and do not count.
    """
    rows = slice(max(row - _LATE_ROWS, 0), row + 1)
    recent = ~np.isnan(table.levels[rows, : table.others.start]) & ~table.estimated[rows]
    whole = np.ones(len(recent), dtype=bool)
    for name in table.years:
        quoted = recent[:, table.columns[name]]
        if (live := np.flatnonzero(quoted.any(axis=0))).size:
            whole &= quoted[:, live[-_MOST_MISSING - 1 :]].any(axis=1)
    return row - int(whole[::-1].argmax())


def unquoted_notes(table: JointTable, row: int) -> Iterator[str]:
    """Notes on the series whose level on a row is an earlier quote, or is estimated from other tenors."""
    carried = (table.seen[row] < table.weekdays[row]) & ~np.isnan(table.levels[row])
    for marked, how in (
        (carried, "their last level"),
        (table.estimated[row], "the last quote moved with the neighbouring tenors"),
    ):
        if len(labels := table.labels[np.flatnonzero(marked)]):
            yield f"Not quoted on {table.dates[row]:%Y-%m-%d}, so at {how}: {listing(labels, 6)}."
