"""Cells that list dates with a value each, such as the call schedule "2029-06-15 103; 2030-06-15 101.5"."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints
from risk.core.limits import SizeLimit
from risk.dates.days import EARLIEST, LATEST, NO_DAY, to_date
from risk.pricing.columns import BookCells, date_or_tenor
from risk.pricing.engines.exercise import keyed
from risk.pricing.terms import When

Entries = tuple[tuple[int, int, int, float], ...]
"""The day, months and days of each date as in a `When`, and its value."""

SCHEDULE_DATES = SizeLimit(2_000, "dates", "Keep only the dates on which something changes.")

_DATE = re.compile(r"\d{4}-\d\d-\d\d|(?<![\d.,])\d+[YM](?:\d+M)?\b", re.IGNORECASE)
# A hyphen that touches a date separates it from its value, and is no minus sign.
_DATE_AND_HYPHEN = re.compile(f"(?:{_DATE.pattern})-?", re.IGNORECASE)
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?")
_BETWEEN = re.compile(r"(?i)(?:[\s;|,:=@%/()\[\]{}'\"]|at|on|from)*")
_SLACK = 5  # days: a schedule's date also covers a coupon date that falls this little before it


def ranges(counts: Ints) -> tuple[Ints, Ints]:
    """For consecutive runs of these lengths: the run of each entry, and its place in the run.

    >>> [each.tolist() for each in ranges(np.array([2, 0, 1]))]
    [[0, 0, 2], [0, 1, 0]]
    """
    run = np.repeat(np.arange(len(counts)), counts)
    return run, np.arange(len(run)) - np.repeat(np.cumsum(counts) - counts, counts)


def parse_entries(text: str) -> Entries | None:
    """The entries of a cell, or None if it is not a schedule or gives one date two values.

    Dates that stand alone have the value NaN.
    """
    dates, rest = [date_or_tenor(each) for each in _DATE.findall(text)], _DATE_AND_HYPHEN.sub(" ", text)
    values = [float(each.replace(",", ".")) for each in _NUMBER.findall(rest)] or [np.nan] * len(dates)
    valid = all(day == NO_DAY or EARLIEST <= day <= LATEST for day, *_ in dates)
    if not (dates and valid and len(dates) == len(values) and _BETWEEN.fullmatch(_NUMBER.sub("", rest))):
        return None
    entries = tuple((*when, value) for when, value in zip(dates, values, strict=True))
    return entries if len(set(entries)) == len(set(dates)) else None


def check_list_lengths(cells: BookCells, name: str, lengths: list[int], limit: SizeLimit) -> None:
    """Hold a column of lists to a limit. `lengths` are those of its distinct cells."""
    by_row, names = np.array(lengths)[cells.distinct(name)[0]] * cells.declares(name), cells.problems.names
    if by_row.any():
        limit.check(by_row.max(), f"{names.source}, {name} of {names(int(by_row.argmax()))}")


def read_entries(cells: BookCells, name: str) -> Floats:
    """A column as `Entries`, and None for other cells."""
    if name not in cells.frame:
        return cells.constant(None)
    codes, texts = cells.distinct(name)
    check_list_lengths(cells, name, [len(_DATE.findall(text)) for text in texts], SCHEDULE_DATES)
    entries = np.fromiter(map(parse_entries, texts), dtype=object, count=len(texts))[codes]
    advice = "Give dates with one figure each, such as 2029-06-15 103; 2030-06-15 101.5."
    cells.refuse(cells.filled(name) & pd.isna(entries) & cells.declares(name), name, advice)
    return entries


def write_entries(entries: Entries) -> str:
    """The text of a cell with these entries, which must have dates and not tenors."""
    return "; ".join(f"{to_date(day)} {value:.10g}".removesuffix(" nan") for day, _, _, value in entries)


@dataclass(frozen=True)
class DatedValues:
    """Values that each hold from a day on, sorted by owner and day."""

    owner: Ints
    day: Ints
    value: Floats

    @classmethod
    def of(cls, schedules: Floats, origin: Ints, *singles: tuple[When, Floats]) -> "DatedValues":
        """From a column of `Entries`, and column pairs that give one entry. Tenors count from `origin`."""
        rows = np.flatnonzero(pd.notna(schedules))
        owner = np.repeat(rows, [len(entries) for entries in schedules[rows]]).astype(np.int64)
        table = np.array([entry for entries in schedules[rows] for entry in entries]).reshape(-1, 4)
        parts = [(owner, When(*table[:, :3].astype(np.int64).T).counted_from(origin[owner]), table[:, 3])]
        for when, values in singles:
            rows = np.flatnonzero(when.given)
            parts.append((rows, when.counted_from(origin)[rows], values[rows]))
        owner, day, value = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(keyed(owner, day), kind="stable")
        return cls(owner[order], day[order], value[order])

    def first_days(self, count: int) -> Ints:
        """Each owner's first day, or `NO_DAY`."""
        days = np.full(count, NO_DAY)
        days[self.owner[::-1]] = self.day[::-1]
        return days

    def for_owners(self, owners: Ints) -> "DatedValues":
        """The values of a list of owners, which may repeat, renumbered by their places in that list."""
        first, last = (np.searchsorted(self.owner, owners, side) for side in ("left", "right"))
        owner, place = ranges(last - first)
        return DatedValues(owner, self.day[first[owner] + place], self.value[first[owner] + place])

    def on(self, owner: Ints, day: Ints, otherwise: Floats | float, slack: Ints | int = _SLACK) -> Floats:
        """The value in force for each owner on a day: its latest that is dated up to `slack` days later."""
        stated = ~np.isnan(self.value)
        at = np.searchsorted(keyed(self.owner, self.day)[stated], keyed(owner, day + slack), side="right") - 1
        found = np.append(self.owner[stated], -1)[at] == owner
        return np.where(found, np.append(self.value[stated], np.nan)[at], otherwise)


def with_dates(schedules: Floats, origin: Ints) -> Floats:
    """A column of `Entries` with dates in place of tenors."""
    dated = schedules.copy()
    for row in np.flatnonzero(pd.notna(schedules)):
        if any(entry[0] == NO_DAY for entry in schedules[row]):
            found = DatedValues.of(schedules[row : row + 1], origin[row : row + 1])
            dated[row] = tuple((int(d), -1, 0, v) for d, v in zip(found.day, found.value, strict=True))
    return dated


def shifted(schedules: Floats, days: int) -> Floats:
    """A column of `Entries` with every date moved. Tenors need no shift."""
    moved = schedules.copy()
    for row in np.flatnonzero(pd.notna(schedules)):
        moved[row] = tuple((day if day == NO_DAY else day + days, *rest) for day, *rest in schedules[row])
    return moved
