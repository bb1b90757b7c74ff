"""Dates as whole days since 1970-01-01, with month arithmetic by table look-up."""

from datetime import date, timedelta

import numpy as np
import pandas as pd

from risk.core.arrays import Ints, Mask
from risk.core.errors import InputError

MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
WEEKDAYS_A_YEAR = 261
ONE_DAY = np.timedelta64(1, "D")
NO_DAY = -(10**9)
"""Stands for a date that was not given. It is earlier than every real one."""

_MONTHS = np.arange("1850-01", "2451-02", dtype="datetime64[M]")
_FIRST = _MONTHS.astype("datetime64[D]").astype(np.int64)
_LENGTH = np.diff(_FIRST)
_MONTH_OF = np.repeat(np.arange(len(_LENGTH), dtype=np.int32), _LENGTH)
TABLE_START, TABLE_END = int(_FIRST[0]), int(_FIRST[-1])
_EPOCH = date(1970, 1, 1)


def to_day(when: date) -> int:
    """The day number of a date."""
    return when.toordinal() - _EPOCH.toordinal()


def to_date(day: int) -> date:
    """The date of a day number."""
    return _EPOCH + timedelta(int(day))


EARLIEST, LATEST = to_day(date(1900, 1, 1)), to_day(date(2250, 12, 31))


def to_days(dates: object) -> Ints:
    """Day numbers of an array or index of dates, with `NO_DAY` for missing ones."""
    return np.maximum(np.asarray(dates).astype("datetime64[D]").astype(np.int64), NO_DAY)


def to_datetimes(days: Ints) -> Ints:
    """The reverse of `to_days`."""
    return np.where(days == NO_DAY, np.datetime64("NaT", "D"), days.astype("datetime64[D]")).astype(
        "datetime64[us]"
    )


def split(days: Ints) -> tuple[Ints, Ints]:
    """Months since January 1850, and the day of the month."""
    month = _MONTH_OF[days - TABLE_START].astype(np.int64)
    return month, days - _FIRST[month] + 1


def join(month: Ints, day_of_month: Ints | int) -> Ints:
    """The reverse of `split`. A day that the month lacks becomes its last."""
    return _FIRST[month] + np.minimum(day_of_month, _LENGTH[month]) - 1


def add_months(days: Ints, months: Ints | int) -> Ints:
    """The same day of the month, `months` later."""
    month, day_of_month = split(days)
    return join(month + months, day_of_month)


def is_month_end(days: Ints) -> Mask:
    """Whether each day is the last of its month."""
    return split(days + 1)[1] == 1


def to_timestamp(day: object, name: str = "The date") -> pd.Timestamp:
    """A date argument as a midnight timestamp. Text must put the year first, which leaves no doubt."""
    try:
        stamp = pd.to_datetime(day, format="ISO8601") if isinstance(day, str | date | np.datetime64) else None
    except ValueError:
        stamp = None
    if pd.isna(stamp):
        raise InputError(f"{name} is {day!r}. Write a date as year-month-day, such as 2024-08-29.")
    return pd.Timestamp(stamp).tz_localize(None).normalize()
