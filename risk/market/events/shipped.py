"""The kinds of event that ship in `data/profiles/events.toml`, and the rule for US payrolls."""

import re
from functools import cache
from typing import Any

import numpy as np

from risk.core.arrays import Ints
from risk.core.bundled import profile
from risk.dates.days import ONE_DAY, split, to_day, to_days

PAYROLLS = "US payrolls"


def shipped_kinds() -> dict[str, dict[str, Any]]:
    """Each kind's entry in the profile, by its name."""
    return profile("events")["kinds"]


def kind_key(name: str) -> str:
    """A key that all spellings of a kind share. For a shipped kind it is the name, so "FOMC" gives "Fed"."""
    key = re.sub(r"[\s_-]+", " ", name).strip().casefold()
    named = (kind for kind, entry in shipped_kinds().items() if key in (kind.casefold(), *entry["words"]))
    return next(named, key)


@cache
def shipped_days(kind: str) -> Ints:
    """The day numbers of a shipped kind, in order."""
    entry = shipped_kinds()[kind]
    days = to_days([f"{year}-{day}" for year, days in entry["dates"].items() for day in days.split()])
    if kind == PAYROLLS:
        usual = payroll_days(entry["by_rule_from"], entry["known_until"].year)
        days = np.union1d(days, np.setdiff1d(usual, [to_day(day) for day in entry["not_on"]]))
    return days


def payroll_days(first_year: int, last_year: int) -> Ints:
    """The releases of these years by the BLS's rule: the third Friday after the week that holds the 12th."""
    surveyed = np.arange(f"{first_year - 1}-12", f"{last_year}-12", dtype="datetime64[M]")
    saturdays = np.busday_offset(
        surveyed.astype("datetime64[D]") + 11 * ONE_DAY, 0, "forward", weekmask="Sat"
    )
    fridays = to_days(saturdays) + 20
    month, day = split(fridays)
    # A Friday in the first three days of the year gives way to the next, and Independence Day to Thursday.
    new_year, independence_day = (month % 12 == 0) & (day <= 3), (month % 12 == 6) & np.isin(day, (3, 4))
    return np.where(new_year, fridays + 7, np.where(independence_day, fridays - 1, fridays))
