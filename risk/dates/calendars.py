"""Business-day calendars, as tables over all days."""

from functools import cache

import numpy as np

from risk.core.arrays import Ints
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
        is_open = (days + 3) % 7 < 5
        is_open[np.array(holidays, dtype=np.int64) - TABLE_START] = False
        self._open = days[is_open]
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

    def between(self, first: int, last: int) -> Ints:
        """The business days from `first` up to but not including `last`."""
        return self._open[self._next[first - TABLE_START] : self._next[last - TABLE_START]]


@cache
def calendar(name: str) -> Calendar:
    """A currency's rates calendar. One that is not in `CALENDARS` closes on weekends only."""
    if name not in _MARKETS:
        return Calendar([])
    import holidays
    from dateutil.easter import easter

    years = range(1950, 2101)
    closed = [to_day(day) for day in holidays.financial_holidays(_MARKETS[name], years=years)]
    if name == "USD":  # no SOFR is published on Good Friday, even in years when bonds trade
        closed += [to_day(easter(year)) - 2 for year in years]
    return Calendar(closed)
