"""The calendar of events: the shipped ones and a user's, and the days on which they reach each market."""

from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints
from risk.dates.days import LATEST, to_datetimes, to_day, to_days
from risk.market.events.clocks import first_close_after, trading_days
from risk.market.events.shipped import shipped_days, shipped_kinds

_LONGEST_CLOSURE = 10  # days: a longer step between two quotes is a gap, whose move says nothing of an event
_RECENT = 24  # dates from which a kind's frequency is taken


@dataclass(frozen=True, eq=False)
class Schedule:
    """The dates of one kind of event, in order. The list is complete up to the day `known_until`.

    `times` and `zones` are "" for an event without a time, which counts on its own date in every market.
    """

    days: Ints
    times: np.ndarray
    zones: np.ndarray
    known_until: int
    _arrivals: dict[str, Ints] = field(default_factory=dict, repr=False)

    @cached_property
    def per_day(self) -> float:
        """How many there are in a calendar day, on average."""
        recent = self.days[-_RECENT:]
        return (len(recent) - 1) / (recent[-1] - recent[0]) if len(recent) > 1 else 0.0

    def arrivals(self, clock: str) -> Ints:
        """For each date, the trading day whose move it falls in, in a market with this `clock`."""
        if clock not in self._arrivals:
            days, open_days = self.days.copy(), trading_days(clock)
            for zone in set(self.zones.tolist()) - {""}:
                chosen = self.zones == zone
                times, place = np.unique(self.times[chosen], return_inverse=True)
                after_midnight = pd.to_timedelta([f"{time}:00" for time in times])[place]
                local = pd.DatetimeIndex(to_datetimes(days[chosen])) + after_midnight
                # Any reading will do for the hour in which summer time starts or ends.
                moments = local.tz_localize(zone, np.ones(len(local), dtype=bool), "shift_forward")
                days[chosen] = first_close_after(moments, clock)
            self._arrivals[clock] = open_days[np.searchsorted(open_days, days)]
        return self._arrivals[clock]

    def counts(self, clock: str, closes: Ints) -> Floats:
        """The number of events between each of the days `closes` and the next.

        Past `known_until` it is the expected number at the recent frequency, since an unknown date is not the
        same as no event.
        """
        known = np.searchsorted(np.sort(self.arrivals(clock)), closes, side="right")
        return np.diff(known + self.per_day * np.maximum(closes - self.known_until, 0))


@dataclass(frozen=True, eq=False)
class EventCalendar:
    """The schedule of each kind of event, by its name."""

    schedules: dict[str, Schedule]

    @classmethod
    def of(cls, events: pd.DataFrame | None) -> "EventCalendar":
        """The shipped calendar, with a user's `events` as `checked_events` gives them."""
        if events is None:
            return _shipped()
        schedules = dict(_shipped().schedules)
        for kind, rows in events.groupby("kind", sort=False):
            schedules[str(kind)] = _extended(str(kind), rows)
        return cls({kind: schedule for kind, schedule in schedules.items() if len(schedule.days)})

    @property
    def kinds(self) -> list[str]:
        """The name of each kind of event."""
        return list(self.schedules)

    def marks(self, clock: str, closes: Ints) -> Floats:
        """Step x kind: the events in each move of a daily history that has quotes on the days `closes`."""
        counts = np.column_stack([each.counts(clock, closes) for each in self.schedules.values()])
        return counts * (np.diff(closes) <= _LONGEST_CLOSURE)[:, None]

    def expected(self, clock: str, day: int, last: int) -> Floats:
        """By kind, the events in the move from the close of `day` to that of `last`."""
        return np.concatenate([each.counts(clock, np.array([day, last])) for each in self.schedules.values()])

    def between(self, clocks: list[str], day: int, last: int) -> list[tuple[int, str]]:
        """The date and kind of each event between the closes of `day` and `last` in any of these markets."""
        found = set()
        for kind, schedule in self.schedules.items():
            for arrivals in map(schedule.arrivals, clocks):
                found |= {(int(own), kind) for own in schedule.days[(arrivals > day) & (arrivals <= last)]}
        return sorted(found)

    def ending_before(self, last: int) -> dict[str, int]:
        """The kinds whose dates are not known as far as `last`, each with the day up to which they are."""
        return {kind: each.known_until for kind, each in self.schedules.items() if each.known_until < last}


@cache
def _shipped() -> EventCalendar:
    schedules = {}
    for kind, entry in shipped_kinds().items():
        days = shipped_days(kind)
        times, zones = (np.full(len(days), entry[name]) for name in ("time", "zone"))
        schedules[kind] = Schedule(days, times, zones, to_day(entry["known_until"]))
    return EventCalendar(schedules)


def _extended(kind: str, rows: pd.DataFrame) -> Schedule:
    """A kind's schedule with a user's rows, which add to any shipped dates, retime them or cancel them."""
    rows, entry = rows.set_axis(to_days(rows.index)), shipped_kinds().get(kind)
    table = rows[["time", "zone"]]
    if entry:
        usual = {"time": entry["time"], "zone": entry["zone"]}
        table = table.assign(zone=table["zone"].where(table["time"] != "", ""))
        table = pd.concat([pd.DataFrame(usual, shipped_days(kind)), table.mask(table == "").fillna(usual)])
    table = table[~table.index.duplicated(keep="last")].drop(rows.index[rows["cancelled"]]).sort_index()
    days, times = table.index.to_numpy(), table["time"].to_numpy("str")
    # A list is taken to be complete until the next date could be due. A lone date has no next one.
    known_until = int(days[-1] + np.diff(days[-_RECENT:]).min() - 1) if len(days) > 1 else LATEST
    if entry and (not len(days) or days[-1] <= to_day(entry["known_until"])):
        known_until = to_day(entry["known_until"])
    return Schedule(days, times, np.where(times == "", "", table["zone"].to_numpy("str")), known_until)
