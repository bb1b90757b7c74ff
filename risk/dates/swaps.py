"""The dates of swaps: their start, their maturity and the periods of a leg."""

from dataclasses import dataclass

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.dates.calendars import Calendar
from risk.dates.daycounts import ACT_360
from risk.dates.days import add_months, join, split
from risk.dates.schedules import roll_back


@dataclass(frozen=True)
class SwapPeriods:
    """Adjusted accrual periods and their payment dates. `icma_year` is as in `year_fractions`."""

    owner: Ints
    start: Ints
    end: Ints
    pay: Ints
    icma_year: Floats


@dataclass(frozen=True)
class SwapConvention:
    """Modified following, with any odd period first. `Index.swap_convention` makes one.

    With `month_end`, a swap that starts on the last business day of a month, and ends on one, rolls on month
    ends. The lags are in business days.
    """

    calendar: Calendar
    day_count: int
    spot_lag: int
    pay_lag: int
    month_end: bool = True

    @property
    def days_a_year(self) -> int:
        """The basis of the overnight rate."""
        return 360 if self.day_count == ACT_360 else 365

    def spot(self, days: Ints) -> Ints:
        """The start of a swap traded on each day."""
        return self.calendar.advance(days, self.spot_lag)

    def maturity(self, start: Ints, months: Ints | int, days: Ints | int) -> Ints:
        """The unadjusted end of swaps whose tenor is `months` and `days`."""
        end = add_months(start, months)
        month_end = self.month_end & self.calendar.is_month_end(start) & (days == 0)
        return np.where(month_end, _month_end(end), end + days)

    def periods(
        self, start: Ints, maturity: Ints, frequency: Ints, paid_after: int, cycle: Ints | None = None
    ) -> SwapPeriods:
        """The periods that are paid later than `paid_after`.

        With `cycle`, they run through that date and not back from maturity, so that the last may be short.
        """
        is_month_end, anchor = self.calendar.is_month_end, maturity if cycle is None else cycle
        month_end = self.month_end & is_month_end(start) & is_month_end(anchor)
        last = np.where(month_end & is_month_end(maturity), _month_end(maturity), maturity)
        cycle = None if cycle is None else np.where(month_end, _month_end(cycle), cycle)
        after = np.maximum(start, paid_after - 21)  # a period that has just ended may not have been paid yet
        rolled = roll_back(last, 12 // frequency, after, month_end=month_end, cycle=cycle)
        begin = self.calendar.modified_following(np.maximum(rolled.start, rolled.repeat(start)))
        end = self.calendar.modified_following(np.minimum(rolled.end, last[rolled.owner]))
        pay = self.calendar.advance(end, self.pay_lag)
        keep = np.flatnonzero((pay > paid_after) & (end > begin))
        icma_year = (rolled.end - rolled.start) * rolled.repeat(frequency)
        return SwapPeriods(rolled.owner[keep], begin[keep], end[keep], pay[keep], icma_year[keep])


def _month_end(days: Ints) -> Ints:
    return join(split(days)[0], 31)
