"""Finds what a history lacks: dates, a series' early or late years, and stretches in between."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from risk.market.findings import Finding, runs
from risk.market.spacing import HOLIDAY_SPAN, follows, spacing_of, weekdays_between

_LONG_GAP = 10  # weekdays, which is more than any market's holidays


def absences(table: pd.DataFrame) -> Iterator[Finding]:
    """Findings in a table by ascending date. Holidays are not among them."""
    dates, every = table.index, tuple(range(table.shape[1]))
    daily, steps = spacing_of(dates) == "daily", weekdays_between(dates)
    for row in np.flatnonzero(~follows(dates)).tolist():
        severity = "note" if daily and steps[row] <= _LONG_GAP else "warning"
        detail = (
            f"has no rows for {steps[row] - 1:,} weekdays; the move across is not counted as one period's"
        )
        yield Finding(severity, "gap", every, row, row + 1, detail)
    end, elapsed = len(table) - 1, np.append(0, steps.cumsum())
    for column, first, last in runs(table.isna().to_numpy()):
        span = elapsed[min(last + 1, end)] - elapsed[max(first - 1, 0)]
        if first == 0 and last == end:
            yield Finding("warning", "empty", (column,), first, last, "has no values")
        elif daily and span <= HOLIDAY_SPAN:
            continue
        elif first == 0:
            yield Finding(
                "note", "starts late", (column,), first, last, f"starts on {dates[last + 1]:%Y-%m-%d}"
            )
        elif last == end:
            detail = f"was last quoted on {dates[first - 1]:%Y-%m-%d}"
            yield Finding("warning", "ends early", (column,), first, last, detail)
        else:
            detail = f"is blank on {last - first + 1:,} dates; the move across is not counted as one period's"
            yield Finding("warning" if span > _LONG_GAP else "note", "gap", (column,), first, last, detail)
