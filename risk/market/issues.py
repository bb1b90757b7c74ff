"""A market's list of government bonds, from which the baskets of futures are built."""

import numpy as np
import pandas as pd

from risk.core.errors import InputError
from risk.core.limits import SizeLimit
from risk.dates.days import EARLIEST, LATEST, NO_DAY, to_datetimes, to_days

ISSUES = SizeLimit(200_000, "rows", "Keep only the government's notes and bonds, of one date.")
UNDATED = EARLIEST
"""The day from which an issue counts if its list gives no date."""

_DATES = ("maturity", "issued", "dated", "first_coupon", "auctioned")
_TYPES = {"id": "str", "currency": "str", "coupon": float, "auction_price": float}
_ADVICE = "Load the list with risk.read_issues."


def checked_issues(issues: object, source: str = "Market") -> pd.DataFrame:
    """Check a list of bonds, and return it with every column, indexed and sorted by date.

    The date is the first on which a bond may be in a basket. It is the issue date or, if that is blank, the
    later of the dated date and the date in the given index.
    """
    if not isinstance(issues, pd.DataFrame) or not {"coupon", "maturity"} <= set(issues.columns):
        raise InputError(f"{source}: issues is not a table with a coupon and a maturity. {_ADVICE}")
    ISSUES.check(len(issues), source)
    try:
        table = issues.reindex(columns=[*_TYPES, *_DATES]).astype(_TYPES)
        days = {name: to_days(pd.to_datetime(table[name], format="ISO8601")) for name in _DATES}
    except (TypeError, ValueError):
        raise InputError(f"{source}: issues has cells that are not numbers or dates. {_ADVICE}") from None
    faulty = (days["maturity"] <= np.maximum(days["issued"], days["dated"])) | (table["coupon"].abs() > 50)
    faulty |= table["coupon"].isna() & (days["issued"] == NO_DAY)
    for each in days.values():
        faulty |= (each != NO_DAY) & ((each < EARLIEST) | (each > LATEST - 36525))
    if faulty.any():
        row = table[faulty].iloc[0]
        raise InputError(
            f"{source}: the issue with coupon {row['coupon']:g} and maturity {str(row['maturity'])[:10]} "
            "cannot be right. Give its coupon in percent, and a maturity after its issue date."
        )
    listed = to_days(issues.index) if isinstance(issues.index, pd.DatetimeIndex) else UNDATED
    known = np.where(days["issued"] == NO_DAY, np.maximum(listed, days["dated"]), days["issued"])
    table = table.assign(**{name: to_datetimes(each) for name, each in days.items()})
    table = table.set_axis(pd.DatetimeIndex(to_datetimes(np.maximum(known, UNDATED)), name="date"))
    table = table.sort_values(["date", "maturity", "coupon"])
    table.attrs = dict(issues.attrs)
    return table
