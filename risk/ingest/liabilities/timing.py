"""When the payments of each row fall: on a date, at a term, or within a year."""

import re

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints
from risk.core.errors import InputError
from risk.core.limits import MATURITY
from risk.dates.days import add_months, to_date, to_days
from risk.ingest.liabilities.labels import kind_of_time
from risk.ingest.liabilities.layout import Layout
from risk.market.tenors import Tenor
from risk.tables import words

TIMINGS = {"middle": 0.5, "end": 1.0, "start": 0.0}
"""How far through its year a year's payments fall."""

_FIRST_CALENDAR_YEAR, _LAST_CALENDAR_YEAR = 1900, 2250
_A_YEAR_END = -1  # the day before 1970 began
_TWO_YEARS = "^([0-9]{4}) ?[/\u2013-] ?(?:[0-9]{2})?([0-9]{2})$"
_TO = " ?(?:[\u2013-]|to) ?"
_SEVERAL_YEARS = rf"^\d+ ?\+|^(?:\d{{1,3}}{_TO}\d{{1,3}}|\d{{4}}{_TO}\d{{4}})$"


def payment_times(layout: Layout, valued_on: int | None, timing: str | None) -> tuple[pd.Series, pd.Series]:
    """Each row's maturity for a book, and its time as the file gives it, in one spelling."""
    table, header = layout.table, layout.labels[layout.time]
    texts, kind = table.text(layout.time).str.lower(), kind_of_time(header)
    bare = texts.str.replace(r"^(?:year|yr|fy|y|t) ?| ?(?:y|yrs?|years?)$", "", regex=True)
    spans = bare.str.extract(_TWO_YEARS).astype(float)
    if ((spans[0] + 1) % 100 == spans[1]).all():
        if valued_on is None:
            cause = f"{table.where(0)}: {texts[0]!r} does not say on which day the year starts."
            raise InputError(cause, "valued_on", purpose="To give the table's date, on which a year ends")
        starts = _anniversaries(valued_on, spans[0].to_numpy(np.int64))
        return _within_years(layout, starts, valued_on, timing), texts
    if (ranged := bare.str.contains(_SEVERAL_YEARS)).any():
        row = int(ranged.argmax())
        raise InputError(
            f"{table.where(row)}: {texts[row]!r} spans several years. Give each year its own row."
        )
    numbers = pd.to_numeric(
        bare.str.replace(r"^(\d),(\d{3})$", r"\1\2", regex=True).str.replace(",", "."), "coerce"
    )
    values = numbers.to_numpy(float)
    if np.isnan(values).any() or values.max() > _LAST_CALENDAR_YEAR:
        if (is_year := values <= _LAST_CALENDAR_YEAR).any():
            row = int(np.argmax(is_year if is_year.mean() < 0.5 else ~is_year))
            raise InputError(
                f"{table.where(row)}: {texts[row][:40]!r} is unlike the other times. Write all in one way."
            )
        days = to_days(table.dates([layout.time], ahead=True)[:, 0])
        if kind == "period" and (len(days) == 1 or np.diff(np.unique(days)).min(initial=365) > 360):
            starts = add_months(days, np.full(len(days), -12))
            return _within_years(layout, starts, valued_on, timing), _dates(days)
        return _dates(days), _dates(days)
    shown = numbers.map("{:g}".format)
    if values.min() >= _FIRST_CALENDAR_YEAR and not (values % 1).any():
        if valued_on is not None and re.search("end|to", words(header)):  # the scheme's own years
            starts = _anniversaries(valued_on, values.astype(np.int64) - 1)
        else:
            starts = _anniversaries(_A_YEAR_END, values.astype(np.int64) - 1)
        return _within_years(layout, starts, valued_on, timing), shown
    return _terms(layout, values / 12 if kind == "months" else values, kind, valued_on, timing), shown


def _anniversaries(day: int, years: Ints) -> Ints:
    return add_months(np.full(len(years), day), 12 * (years - to_date(day).year))


def _dates(days: Ints) -> pd.Series:
    return pd.Series(days.astype("datetime64[D]").astype(str), dtype="str")


def _share_of_year(layout: Layout, timing: str | None) -> float:
    """How far through its year a payment falls. If the user did not say, a note states the default."""
    if timing is None:
        place = layout.table.place
        layout.table.notes.append(f"{place}: each year's payments are taken to fall in its middle.")
    return TIMINGS[timing or "middle"]


def _within_years(layout: Layout, starts: Ints, valued_on: int | None, timing: str | None) -> pd.Series:
    """A date in each year that begins at `starts`. The current year begins at the table's date instead."""
    share, ends = _share_of_year(layout, timing), add_months(starts, np.full(len(starts), 12))
    if valued_on is not None:
        starts = np.where(ends > valued_on, np.maximum(starts, valued_on), starts)
    return _dates(starts + np.maximum(np.floor(share * (ends - starts)), 1).astype(np.int64))


def _terms(
    layout: Layout, years: Floats, kind: str | None, valued_on: int | None, timing: str | None
) -> pd.Series:
    """The maturities for terms in years: dates if the table has a date, and otherwise tenors."""
    table = layout.table
    if kind in ("period", None) and not (years % 1).any():
        from_zero = years.min() == 0
        years = years - (not from_zero) + _share_of_year(layout, timing)
        if from_zero:
            table.notes.append(f"{table.place}: year 0 is taken as the first year.")
    elif timing and kind == "years":
        years = years - 1 + TIMINGS[timing]
    if years.max() > MATURITY.most:
        MATURITY.check(np.ceil(years.max()), table.where(int(years.argmax())))
    tenors = [Tenor.of_years(each) if each > 1 / 365 else Tenor(days=1) for each in years]
    if valued_on is None:
        table.notes.append(f"{table.place} has no date, so its years count from the day of the market.")
        return pd.Series(map(str, tenors), dtype="str")
    months, days = np.array([(tenor.months, tenor.days) for tenor in tenors]).T
    return _dates(add_months(np.full(len(years), valued_on), months) + days)
