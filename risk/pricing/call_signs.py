"""Signs of a call in a holdings file: a name such as "10NC2", a workout date, yields, durations."""

import re

import numpy as np
import pandas as pd

from risk.core.arrays import Ints, Mask
from risk.core.bundled import either, profile
from risk.dates.days import NO_DAY, add_months, to_date, to_days
from risk.pricing.columns import BookCells
from risk.pricing.published import figure_headers, published
from risk.tables import words

SIGNS = ("workout", "ytw", "ytc", "duration")
_NON_CALL = re.compile(
    r"(?i)(?<![a-z\d./])(?:(?P<life>\d{1,2}(?:\.\d+)?)(?:y|yr)?[ -]?|perp)?(?:nc|non[ -]?call)[ -]?"
    r"(?P<lock>\d{1,2}(?:\.\d+)?)(?P<unit>m|mo|y|yr)?(?![a-z\d/]|\.\d|%)"
)


def first_calls(names: pd.Series, cells: BookCells) -> pd.Series:
    """The date or tenor of the first call that each name gives. Names that give none are omitted.

    "10NC2" is a ten-year bond that cannot be called for two years, so it is callable eight years before it
    matures. "NC2" alone is callable two years after its start. A number that stands apart from "NC2" may be
    the coupon, so it counts as the life only if it has a unit, as in "10Y NC2".
    """
    start, maturity, found = cells.when("start", False), cells.when("maturity", False), {}
    for row, name in names.items():
        if not (match := _NON_CALL.search(name)):
            continue
        lock = round(float(match["lock"]) * (1 if (match["unit"] or "").lower().startswith("m") else 12))
        attached = re.match(r"(?i)[\d.]+(y|nc|non)", match[0])
        life = round(12 * float(match["life"])) if attached else 0
        if life > lock and maturity.day[row] != NO_DAY:
            found[row] = str(to_date(int(add_months(maturity.day[row], lock - life))))
        elif life > lock and maturity.months[row] > life - lock:
            found[row] = f"{maturity.months[row] - life + lock}M"
        elif start.day[row] != NO_DAY:
            found[row] = str(to_date(int(add_months(start.day[row], lock))))
    return pd.Series(found, dtype="str")


def workout_days(frame: pd.DataFrame, today: int) -> Ints:
    """Each row's effective maturity, given as a date or as years from `today`, or `NO_DAY`."""
    years = published(frame, "workout")
    days = np.where((years > 0) & (years < 150), today + np.rint(365.25 * np.nan_to_num(years)), NO_DAY)
    for name in figure_headers(frame.columns, "workout"):
        dates = pd.to_datetime(frame[name].astype("str").str[:10], format="%Y-%m-%d", errors="coerce")
        days = np.where(days == NO_DAY, to_days(dates.to_numpy()), days)
    return days.astype(np.int64)


def has_signs(cells: BookCells, *figures: str) -> Mask:
    """The rows that publish a nonzero value for any of `figures`. By default those are all of `SIGNS`."""
    found = cells.constant(False)
    for name in figure_headers(cells.frame.columns, *(figures or SIGNS)):
        found = found | cells.each(name, lambda text: bool(re.search("[1-9]", text)))
    return found


def is_flagged(cells: BookCells, name: str) -> Mask:
    """The rows that say yes in a column of flags. Any word counts, other than the profile's words for no."""
    neutral = re.compile(either(profile("book_terms")["neutral"]))
    return cells.each(name, lambda text: bool(words(text)) and not neutral.fullmatch(words(text)))
