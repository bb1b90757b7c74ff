"""Coupon periods of many instruments at once, as flat arrays."""

from dataclasses import dataclass

import numpy as np

from risk.core.arrays import Ints, Mask
from risk.dates.days import is_month_end, join, split


@dataclass(frozen=True)
class Periods:
    """Regular periods, in date order within each instrument.

    `owner` is the row of each period's instrument, and `counts` the number of periods of each instrument.
    """

    owner: Ints
    start: Ints
    end: Ints
    counts: Ints

    def repeat(self, by_row: Ints) -> Ints:
        """Repeat each instrument's value over its periods."""
        return np.repeat(by_row, self.counts)


def roll_back(
    maturity: Ints, months: Ints, after: Ints | int, *, month_end: Mask | bool, cycle: Ints | None = None
) -> Periods:
    """The unadjusted periods of `months`, rolled back from `maturity`, that end later than `after`.

    With `month_end`, a maturity on the last day of its month keeps every date on a last day. With `cycle`,
    the periods run through that date instead, and the last is the one in which `maturity` falls.
    """
    anchor = maturity if cycle is None else cycle
    month, day = split(anchor)
    day = np.where(month_end & is_month_end(anchor), 31, day)
    if cycle is not None:
        month += (split(maturity)[0] - month) // months * months
        month += months * (join(month, day) < maturity)
    # Count each instrument's periods, and then lay all their end dates out in one array.
    floor = np.minimum(after, maturity)
    counts = (month - split(floor)[0]) // months
    counts += join(month - counts * months, day) > floor
    counts[floor == maturity] = 0
    first = np.cumsum(counts) - counts
    opening = month - counts * months
    steps = np.arange(1, counts.sum() + 1) * np.repeat(months, counts)
    end = join(np.repeat(opening - first * months, counts) + steps, np.repeat(day, counts))
    start = np.empty_like(end)
    start[1:] = end[:-1]
    start[first[counts > 0]] = join(opening, day)[counts > 0]
    return Periods(np.repeat(np.arange(len(counts)), counts), start, end, counts)
