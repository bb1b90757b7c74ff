"""Learns how much each kind of scheduled event adds to the variance of a series of moves.

A day's variance is an ordinary day's times 1 + the sum, over that day's events, of what each kind adds. To
learn those amounts, each past move is divided by the volatility of the days before it, and its absolute size
is regressed on the day's events. A regression separates kinds that fall on the same day, as the ECB and the
Bank of England often do. It uses absolute sizes, not squares, so that one extreme day does not decide the
answer.

The estimate is shrunk in three ways:

1. A ridge penalty acts as a few extra events that added nothing, which matters for a short history.
2. An estimate b with standard error s becomes b - s^2 / b, and 0 if it is below s (the non-negative garrote).
3. Among six kinds, one will often exceed s by chance. So a series keeps no effect at all unless its most
   significant one is over two standard errors, and it keeps its effects in full from three.
"""

from dataclasses import dataclass, replace

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import listing
from risk.dates.days import to_date
from risk.factors.covariance.model import ForecastModel, decay_weights, running_mean
from risk.market.events import EventCalendar, horizon_end

LEARNED_ON = 3000
"""The latest days from which the effect of events is learned."""

_BASELINE_DECAY = 0.97
_WARM_UP = 20  # the first days are skipped, as their baseline volatility rests on too few moves
_LARGEST = 6.0  # standard deviations: a larger move counts as this
_T_VALUE_RANGE = (2.0, 3.0)  # standard errors at which effects start to count, and count in full
_SERIES_AT_ONCE = 128  # keeps the working arrays of thousands of stocks small
_MOST_DATES = 3  # of one kind in a note


@dataclass(frozen=True, eq=False)
class PastEvents:
    """The events in each past period of a history, and those ahead of `day`, on which the history ends.

    A clock is the closing time that decides which day's move an event falls in. For each clock, `columns` has
    the drivers that close at that time, and `marks` the count of events by period and kind. There are no
    marks unless the history is daily. A horizon is counted in the trading days of the `home` currency.
    """

    calendar: EventCalendar
    home: str
    day: int
    columns: dict[str, Ints]
    marks: dict[str, Floats]

    def rows(self, chosen: slice | Mask | Ints) -> "PastEvents":
        """The same for some of the periods."""
        return replace(self, marks={clock: marks[chosen] for clock, marks in self.marks.items()})

    def per_day_ahead(self, clock: str, horizon: int) -> Floats:
        """For each kind, the mean number of events a day over the next `horizon` business days."""
        return self.calendar.expected(clock, self.day, horizon_end(self.day, horizon, self.home)) / horizon

    def ahead(self, horizon: int) -> list[tuple[int, str]]:
        """The date and kind of each event that moves any of the drivers within the horizon."""
        last = horizon_end(self.day, horizon, self.home)
        return self.calendar.between(list(self.columns) or [self.home], self.day, last)

    def beyond_calendar(self, horizon: int) -> str:
        """A sentence if the horizon passes the end of the known dates, or else ""."""
        ending = self.calendar.ending_before(horizon_end(self.day, horizon, self.home))
        kinds: dict[int, list[str]] = {}
        for kind, last in ending.items():
            kinds.setdefault(last, []).append(kind)
        parts = [f"{listing(names, 6)} after {to_date(last)}" for last, names in sorted(kinds.items())]
        if not parts:
            return ""
        return (
            f"The horizon passes the end of the event calendar, which has no dates for {'; '.join(parts)}. "
            "They count at their average frequency until you add them as events."
        )


def in_words(events: list[tuple[int, str]]) -> str:
    """Dates and kinds of events as "US payrolls on 2027-01-08; Fed on 2027-01-27"."""
    dates: dict[str, list[str]] = {}
    for day, kind in events:
        dates.setdefault(kind, []).append(str(to_date(day)))
    return "; ".join(
        f"{kind} on {', '.join(own)}" if len(own) <= _MOST_DATES else f"{kind} {len(own)} times from {own[0]}"
        for kind, own in dates.items()
    )


def added_variance(moves: Floats, marks: Floats, model: ForecastModel) -> Floats:
    """Kind x series: what one event adds to a day's variance, as a multiple of an ordinary day's.

    `moves` is period x series, and `marks` period x kind.
    """
    moves = moves[-LEARNED_ON:]
    known = np.floor(marks[-LEARNED_ON:][_WARM_UP:] + 1e-9)  # a fraction stands for a date that is not known
    added, weights = np.zeros((marks.shape[1], moves.shape[1])), decay_weights(model.event_decay, len(known))
    has_event = known @ np.ones(known.shape[1]) > 0
    if not has_event.any() or has_event.all():
        return added
    ordinary_weights, known = np.where(has_event, 0, weights) / weights[~has_event].sum(), known[has_event]
    weighted = known.T * weights[has_event]
    regression = np.linalg.inv(weighted @ known + model.event_prior * np.eye(len(added))) @ weighted
    for first in range(0, moves.shape[1], _SERIES_AT_ONCE):
        columns = slice(first, first + _SERIES_AT_ONCE)
        squares = moves[:, columns] ** 2
        baseline = running_mean(squares, _BASELINE_DECAY)[_WARM_UP - 1 : -1]
        ratios = np.minimum(squares[_WARM_UP:] / np.maximum(baseline, 1e-200), _LARGEST**2)
        sizes = np.sqrt(ratios)
        usual_size = ordinary_weights @ sizes
        usual_size[usual_size == 0] = np.inf  # a series that never moves on other days shows no multiple
        # Kind x series: the share by which an event raises the mean size of a move.
        excess = regression @ (sizes[has_event] / usual_size - 1)
        size_variance = np.maximum(ordinary_weights @ ratios / usual_size**2 - 1, 0)
        error_variance = np.outer((regression**2).sum(axis=1), size_variance)
        largest_t = (excess / np.sqrt(np.maximum(error_variance, 1e-24))).max(axis=0)
        shrunk = np.maximum(excess - error_variance / np.maximum(excess, 1e-12), 0)
        shrunk *= np.interp(largest_t, _T_VALUE_RANGE, (0, 1))
        added[:, columns] = (1 + shrunk) ** 2 - 1
    return added
