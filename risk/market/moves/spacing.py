"""The dates of a history: its frequency, its trading days, and the length of each step between them."""

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import InputError, check_choice
from risk.dates.calendars import calendar
from risk.dates.days import EARLIEST, LATEST, ONE_DAY, WEEKDAYS_A_YEAR, to_days
from risk.market.risk_factors import EQUITY, RATES, Kind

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
BUSINESS_DAYS = {name: PERIODS_PER_YEAR["daily"] / periods for name, periods in PERIODS_PER_YEAR.items()}
"""From one date to the next, by spacing."""
_CALENDAR_PERIODS = {"weekly": "W-SUN", "monthly": "M", "quarterly": "Q", "yearly": "Y"}

# Holidays cannot explain over 4 long steps in 10, 8 in 60 or 20 in 250. The Treasury, gilt, euro, JGB and
# Canadian histories have at most 3 in 10 and 6 in 60.
_TOO_MANY = ((4, 10), (8, 60), (20, 250))
_FIRST_STEPS = 30  # these are judged together, which is no look-ahead since a forecast needs as many
_LONGEST_STEP = 10  # periods; any longer step is a gap

_SAMPLE = 8  # columns that are compared first, which spares a pass over thousands of prices
_WIDE_CURVE = 6  # tenors; so many do not often stay unchanged together by chance
_LEAST_REPEATS, _YEAR = 3, 260  # so many repeats within a year's rows show that the source fills holidays


def weekdays_between(dates: pd.Index) -> Ints:
    """Weekdays from each date to the next."""
    days = dates.to_numpy().astype("datetime64[D]")
    return np.busday_count(days[:-1], days[1:])


def spacing_of(dates: pd.Index) -> str:
    """Whether the latest of these ascending dates are daily, weekly, monthly, quarterly or yearly."""
    step = np.median(weekdays_between(dates[-61:])) if len(dates) > 1 else 1
    return next(name for name, (usual, _, _) in _SPACINGS.items() if step <= usual)


def follows(dates: pd.Index, spacing: str | None = None) -> Mask:
    """For each date but the first, whether it is one period after the one before, with no gap between."""
    return weekdays_between(dates) <= _SPACINGS[spacing or spacing_of(dates)][1]


def step_lengths(dates: pd.Index, spacing: str | None = None) -> Floats:
    """How many periods lie between each date and the next; NaN across a gap.

    A step over a holiday is one period. Where odd steps come more often than holidays do, rows are missing
    or the frequency has changed, and each step counts as the weekdays that it spans.
    """
    spacing = spacing or spacing_of(dates)
    weekdays = np.maximum(weekdays_between(dates), 1)
    spans = weekdays / (260 // PERIODS_PER_YEAR[spacing])
    odd = np.abs(spans - 1) > 0.25
    so_far = np.cumsum(odd)
    uneven = np.zeros(len(odd), dtype=bool)
    for most, among in _TOO_MANY:
        uneven |= so_far - np.append(np.zeros(among, dtype=int), so_far)[: len(odd)] > most
    uneven[:_FIRST_STEPS] = uneven[:_FIRST_STEPS].any()
    usual = np.where(weekdays <= _SPACINGS[spacing][1], 1.0, np.nan)
    return np.where(odd & uneven & (spans <= _LONGEST_STEP), spans, usual)


def elapsed(dates: pd.Index, spacing: str | None = None) -> Floats:
    """`step_lengths`, in which a gap counts as the periods that would fit in it."""
    spacing = spacing or spacing_of(dates)
    lengths = step_lengths(dates, spacing)
    return np.where(np.isnan(lengths), weekdays_between(dates) / (260 // PERIODS_PER_YEAR[spacing]), lengths)


def periods_per_year(dates: pd.Index) -> int:
    """How many of these dates' steps make a year, allowing for missing rows and for trading at weekends."""
    spacing = spacing_of(dates)
    lengths = step_lengths(dates, spacing)
    lengths = lengths[~np.isnan(lengths)]
    year = float(PERIODS_PER_YEAR[spacing])
    if spacing == "daily":
        weekends = np.mean(dates.day_of_week >= 5)
        year = min(year / (1 - weekends), 365) if weekends < 0.25 else 365
    return max(round(year / lengths.mean() if len(lengths) else year), 1)


def periods(
    dates: pd.Index, frequency: str | None, source: str, spacing: str | None = None
) -> tuple[Ints, Mask]:
    """The rows that end each period of a frequency, and for each but the first whether its period is whole.

    The frequency is by default the dates' own `spacing`. A last period that has not ended is left out.
    """
    spacing = spacing or spacing_of(dates)
    frequency = spacing if frequency is None else check_choice("frequency", frequency, _SPACINGS)
    if frequency == spacing:
        return np.arange(len(dates)), ~np.isnan(step_lengths(dates, spacing))
    if PERIODS_PER_YEAR[frequency] > PERIODS_PER_YEAR[spacing]:
        raise InputError(
            f"{source} is {spacing}, so it has no {frequency} moves. Ask for {spacing} or longer."
        )
    period = dates.to_period(_CALENDAR_PERIODS[frequency])
    rows = np.flatnonzero(np.diff(period.asi8, append=period.asi8[-1] + 1))
    last, end = (
        index[rows].to_numpy().astype("datetime64[D]") + ONE_DAY for index in (dates, period.end_time)
    )
    left, step = np.busday_count(last, end), WEEKDAYS_A_YEAR // PERIODS_PER_YEAR[spacing]
    ended = left < _SPACINGS[spacing][1]
    if left[-1] >= step:
        rows, ended = rows[:-1], ended[:-1]
    return rows, ended[:-1] & ended[1:] & (np.diff(period.asi8[rows]) == 1)


def drop_filled_days(table: pd.DataFrame, kind: Kind, currency: str | None = None) -> pd.DataFrame:
    """Drop the rows that only repeat the last close over a weekend or a holiday.

    A weekend on which anything moved is kept. So is a longer run of repeated weekdays, which is a feed that
    stopped or a peg. Only curves and share prices are searched for holidays.
    """
    values, days = table.to_numpy(), to_days(table.index)
    repeats = _repeats(values)
    if not repeats.any() or spacing_of(table.index) != "daily":
        return table
    weekend = table.index.day_of_week >= 5
    filled = repeats & weekend
    brief = _short_runs(repeats, ~weekend)
    quotes = np.zeros(len(values), dtype=int)
    quotes[brief] = (~np.isnan(values[brief])).sum(axis=1)
    if kind == EQUITY:
        filled |= brief & ((quotes > 1) | np.logical_or.accumulate(filled))
    elif kind == RATES and brief.any():
        wide = quotes >= _WIDE_CURVE
        filled |= wide & (np.convolve(wide, np.ones(_YEAR))[: len(wide)] >= _LEAST_REPEATS)
        rows = np.flatnonzero(brief & (days >= EARLIEST) & (days <= LATEST))
        filled[rows] |= calendar((currency or "USD").upper()).advance(days[rows]) != days[rows]
    return table[~filled] if filled.any() else table


def _repeats(values: Floats) -> Mask:
    """The rows in which every value is blank or the same as in the row before."""
    rows = np.arange(1, len(values))
    for part in (values[:, :_SAMPLE], values):
        later = part[rows]
        rows = rows[((later == part[rows - 1]) | np.isnan(later)).all(axis=1)]
    repeats = np.zeros(len(values), dtype=bool)
    repeats[rows] = True
    return repeats


def _short_runs(repeats: Mask, weekday: Mask) -> Mask:
    """Repeated weekdays in runs that are no longer than a holiday, after which the quotes moved on."""
    run = np.cumsum(~repeats)
    length = np.bincount(run, repeats & weekday)[run]
    return repeats & weekday & (length < HOLIDAY_SPAN) & (run < run[-1])


def weekday_numbers(dates: pd.Index) -> Ints:
    """A count of weekdays, in which a weekend belongs to the Monday after."""
    return np.busday_count(np.datetime64("1850-01-01"), to_days(dates).astype("datetime64[D]"))
