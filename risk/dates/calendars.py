"""Business-day calendars, as tables over all days."""

from datetime import date, timedelta
from functools import cache

import numpy as np
from dateutil.easter import easter

from risk.core.arrays import Ints, Mask
from risk.dates.days import TABLE_END, TABLE_START, split, to_day

# Each calendar's market in the `holidays` package, which knows dates up to 2100.
_MARKETS = {
    "USD": "XSIF",
    "EUR": "XECB",
    "GBP": "XLON",
    "JPY": "XJPX",
    "CAD": "XTSE",
    "CHF": "XSWX",
    "AUD": "XASX",
}
_YEARS = range(1950, 2101)
CALENDARS = ("WEEKENDS", *_MARKETS)
CALENDAR_ALIASES = {
    **dict.fromkeys(["US", "SOFR", "SIFMA", "USGS", "NEWYORK", "NYC"], "USD"),
    **dict.fromkeys(["TARGET", "TARGET2", "T2", "ESTR", "EUTA"], "EUR"),
    **dict.fromkeys(["UK", "LONDON", "SONIA", "GBLO"], "GBP"),
    **dict.fromkeys(["JP", "TOKYO", "JPTO"], "JPY"),
}


class Calendar:
    """Business days, and the usual ways to move a date onto one."""

    def __init__(self, holidays: list[int]) -> None:
        days = np.arange(TABLE_START, TABLE_END)
        is_open = (days + 3) % 7 < 5  # day 0 is a Thursday
        is_open[np.array(holidays, dtype=np.int64) - TABLE_START] = False
        self._open = days[is_open]
        # For every day, the place in `_open` of the first business day on or after it.
        self._next: Ints = np.cumsum(is_open) - is_open

    def advance(self, days: Ints, count: int = 0) -> Ints:
        """`count` business days after the first business day on or after each day."""
        return self._open[self._next[days - TABLE_START] + count]

    def modified_following(self, days: Ints) -> Ints:
        """The next business day, or the previous one if that would leave the month."""
        moved = self.advance(days)
        late = np.flatnonzero(moved != days)
        late = late[split(moved[late])[0] != split(days[late])[0]]
        moved[late] = self.advance(days[late], -1)
        return moved

    def is_month_end(self, days: Ints) -> Mask:
        """Whether no business day follows each day in its month."""
        return split(self.advance(days + 1))[0] != split(days)[0]

    def between(self, first: int, last: int) -> Ints:
        """The business days from `first` up to but not including `last`."""
        return self._open[self._next[first - TABLE_START] : self._next[last - TABLE_START]]


@cache
def calendar(name: str) -> Calendar:
    """A currency's rates calendar. One that is not in `CALENDARS` closes on weekends only."""
    if name not in _MARKETS:
        return Calendar([])
    import holidays

    closed = set(holidays.financial_holidays(_MARKETS[name], years=_YEARS))
    if name == "CHF":  # the exchange closes on these two days, but payments are made
        closed -= {date(year, 12, day) for year in _YEARS for day in (24, 31)}
    return Calendar([to_day(day) for day in closed.union(_bank_holidays(name))])


def _bank_holidays(name: str) -> list[date]:
    """Days on which no overnight rate is published, although the market in `_MARKETS` is open."""
    if name == "USD":  # no SOFR is published on Good Friday, even in years when bonds trade
        return [easter(year) - timedelta(2) for year in _YEARS]
    if name == "CAD":  # Remembrance Day, and the National Day for Truth and Reconciliation
        days = [date(year, 11, 11) for year in _YEARS] + [date(year, 9, 30) for year in _YEARS if year > 2020]
        return [day if day.weekday() < 5 else _monday_from(day) for day in days]
    if name == "AUD":  # Sydney's Bank Holiday and Labour Day
        return [_monday_from(date(year, month, 1)) for year in _YEARS for month in (8, 10)]
    return []


def _monday_from(day: date) -> date:
    return day + timedelta(-day.weekday() % 7)
