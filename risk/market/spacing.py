"""How far apart a history's rows are, and which pairs of rows are one period apart."""

import numpy as np
import pandas as pd

from risk.core.arrays import Ints, Mask

HOLIDAY_SPAN = 3
"""Most weekdays that one daily move may span. Easter, from Thursday to Tuesday, spans three."""

# Spacing: the longest usual step and the longest single period, in weekdays, and periods a year.
_SPACINGS = {
    "daily": (2, HOLIDAY_SPAN, 252),
    "weekly": (7, 8, 52),
    "monthly": (26, 28, 12),
    "quarterly": (70, 72, 4),
    "yearly": (np.inf, 270, 1),
}
PERIODS_PER_YEAR = {name: periods for name, (_, _, periods) in _SPACINGS.items()}


def weekdays_between(dates: pd.Index) -> Ints:
    """Weekdays from each date to the next."""
    days = dates.to_numpy().astype("datetime64[D]")
    return np.busday_count(days[:-1], days[1:])


def spacing_of(dates: pd.Index) -> str:
    """Whether the latest of these ascending dates are daily, weekly, monthly, quarterly or yearly."""
    step = np.median(weekdays_between(dates[-61:])) if len(dates) > 1 else 1
    return next(name for name, (usual, _, _) in _SPACINGS.items() if step <= usual)


def follows(dates: pd.Index, spacing: str | None = None) -> Mask:
    """For each date but the first: is it one period after the one before, with no gap between?"""
    return weekdays_between(dates) <= _SPACINGS[spacing or spacing_of(dates)][1]
