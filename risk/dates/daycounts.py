"""Day-count conventions."""

import re

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.dates.days import is_month_end, join, split

DAY_COUNTS = (
    *("ACT/ACT ICMA", "ACT/360", "ACT/365F", "30/360", "30E/360"),
    *("ACT/ACT ISDA", "30/360 US", "ACT/365 BOND"),
)
"""ACT/365 BOND is ACT/365F, except that a bond's regular coupons are equal, as in Canada and Japan."""
ICMA, ACT_360, ACT_365F, THIRTY_360, THIRTY_E_360, ISDA, THIRTY_US, ACT_365_BOND = range(len(DAY_COUNTS))
_SPELLINGS = {
    ICMA: "AA AAICMA AAISMA AABOND ICMA ISMA",
    ACT_360: "A360",
    ACT_365F: "A365 A365F A365FIXED",
    THIRTY_360: "30360 30360BOND 30360BONDBASIS BONDBASIS 30360ISDA 360360",
    THIRTY_E_360: "30E360 30360E 30360EUROPEAN 30360ICMA 30360ISMA EUROBONDBASIS",
    ISDA: "AAISDA",
    THIRTY_US: "30360US 30U360 30360SIA US30360",
    ACT_365_BOND: "A365BOND A365CANADIAN A365CAD",
}


def find_day_count(label: str) -> int | None:
    """The place in `DAY_COUNTS` of a convention in any usual spelling."""
    key = re.sub(r"ACT(UAL)?", "A", re.sub(r"[^A-Z0-9]", "", label.upper()))
    return next((code for code, names in _SPELLINGS.items() if key in names.split()), None)


def year_fractions(codes: Ints, start: Ints, end: Ints, icma_year: Floats) -> Floats:
    """Years from `start` to `end`, each by its own convention.

    `icma_year` is the length in days of the regular period times the coupons a year.
    """
    if len(codes) and codes[0] != ICMA and (codes == codes[0]).all():
        return _year_fraction(int(codes[0]), start, end)
    years = (end - start) / icma_year
    if codes.any():
        for code in np.flatnonzero(np.bincount(codes)[1:]) + 1:
            rows = np.flatnonzero(codes == code)
            years[rows] = _year_fraction(int(code), start[rows], end[rows])
    return years


def _year_fraction(code: int, start: Ints, end: Ints) -> Floats:
    if code in (ACT_360, ACT_365F, ACT_365_BOND):
        return (end - start) / (360 if code == ACT_360 else 365)
    if code == ISDA:
        return _calendar_years(end) - _calendar_years(start)
    (month1, day1), (month2, day2) = split(start), split(end)
    if code == THIRTY_US:
        # February's last day counts as the 30th: always at the start, and at the end if the start does.
        late = np.flatnonzero(day1 >= 28)
        february = late[(month1[late] % 12 == 1) & is_month_end(start[late])]
        day2[february[(month2[february] % 12 == 1) & is_month_end(end[february])]] = 30
        day1[february] = 30
    day1 = np.minimum(day1, 30)
    day2 = np.where((day1 == 30) | (code == THIRTY_E_360), np.minimum(day2, 30), day2)
    return (30 * (month2 - month1) + day2 - day1) / 360


def _calendar_years(days: Ints) -> Floats:
    year = split(days)[0] // 12
    new_year = join(year * 12, 1)
    return year + (days - new_year) / (join(year * 12 + 12, 1) - new_year)
