"""The findings of `check_data` in one table: suspect quotes, stale runs and missing dates."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from risk.core.errors import listing
from risk.market.moves.arithmetic import runs
from risk.market.moves.spacing import HOLIDAY_SPAN, follows, spacing_of, weekdays_between
from risk.market.quality.doubts import NEVER, find_doubts
from risk.market.risk_factors import FIXING, Kind

_LONG_GAP = 10  # weekdays, which is more than any market's holidays
_MEMORY = 60  # quotes on each side of a run, from which the odds of an unchanged quote are estimated
_STALE_ODDS = 1e-7


class Finding(NamedTuple):
    """Something odd in rows `first` to `last` of some columns. `size` is in multiples of the usual move."""

    severity: str
    problem: str
    columns: tuple[int, ...]
    first: int
    last: int
    detail: str
    size: float = np.inf


def merge_findings(found: list[Finding]) -> list[Finding]:
    """Merge the findings of one problem on the same dates, and keep the detail of the largest."""
    groups = defaultdict(list)
    for finding in found:
        groups[finding.severity, finding.problem, finding.first, finding.last].append(finding)
    ranked = [sorted(group, key=lambda finding: -finding.size) for group in groups.values()]
    return [group[0]._replace(columns=tuple(c for f in group for c in f.columns)) for group in ranked]


def series_text(labels: pd.Index, finding: Finding) -> str:
    """Name a finding's series, to start the sentence that its `detail` ends."""
    names = labels[list(finding.columns)]
    if len(names) == len(labels) > 1 and finding.problem in ("gap", "stale", "duplicate date"):
        return "every series"
    return names[0] + (f" (like {listing(names[1:], 5)})" if len(names) > 1 else "")


def date_range_text(first: pd.Timestamp, last: pd.Timestamp) -> str:
    """One date, or the first and the last."""
    return f"{first:%Y-%m-%d}" + (f" to {last:%Y-%m-%d}" if last > first else "")


def gap_findings(table: pd.DataFrame) -> Iterator[Finding]:
    """Find missing dates, series that start late or end early, and blanks longer than a holiday."""
    dates, every = table.index, tuple(range(table.shape[1]))
    daily, steps = spacing_of(dates) == "daily", weekdays_between(dates)
    uncounted = "the move across is not counted as one period's"
    for row in np.flatnonzero(~follows(dates)).tolist():
        severity = "note" if daily and steps[row] <= _LONG_GAP else "warning"
        detail = f"has no rows for {steps[row] - 1:,} weekdays; {uncounted}"
        yield Finding(severity, "gap", every, row, row + 1, detail)
    end, elapsed = len(table) - 1, np.append(0, steps.cumsum())
    for column, first, last in runs(table.isna().to_numpy()):
        span, cells = elapsed[min(last + 1, end)] - elapsed[max(first - 1, 0)], ((column,), first, last)
        if first == 0 and last == end:
            yield Finding("warning", "empty", *cells, "has no values")
        elif daily and span <= HOLIDAY_SPAN:
            continue
        elif first == 0:
            yield Finding("note", "starts late", *cells, f"starts on {dates[last + 1]:%Y-%m-%d}")
        elif last == end:
            yield Finding("warning", "ends early", *cells, f"was last quoted on {dates[first - 1]:%Y-%m-%d}")
        else:
            severity = "warning" if span > _LONG_GAP else "note"
            yield Finding(severity, "gap", *cells, f"is blank on {last - first + 1:,} dates; {uncounted}")


def quote_findings(table: pd.DataFrame, kind: Kind) -> list[Finding]:
    """The suspect quotes as known on the table's last row, and its stale runs."""
    found, now, values = [], len(table) - 1, table.to_numpy(dtype=float, copy=True)
    for doubt in find_doubts(table, kind):
        problem, first, returned = doubt.problem, doubt.first, doubt.back != NEVER
        last = doubt.back - 1 if returned else first
        if problem == "jump of 100 times" and not returned:
            # One of the two stretches cannot be right, and the shorter is the likelier.
            severity, (first, last) = "error", ((first, now) if 2 * first > now else (0, first - 1))
        elif problem in ("jump of 100 times", "zero for missing"):
            severity = "error"
        elif returned:
            severity, problem = "warning" if doubt.certain == NEVER else "error", "spike"
        elif doubt.confirmed != NEVER:
            severity, problem = "warning", "level shift"
        else:
            severity = "note" if doubt.asked == NEVER else "warning"
        if severity == "error":
            values[first : last + 1, doubt.column] = np.nan
        detail = doubt.description(table.index, now)
        found.append(Finding(severity, problem, (doubt.column,), first, last, detail, doubt.size))
    return found if kind == FIXING else [*found, *_stale_runs(pd.DataFrame(values))]


def _stale_runs(table: pd.DataFrame) -> Iterator[Finding]:
    """Find runs of equal values that are too long for chance, given how often the series is unchanged."""
    moves = (table - table.ffill().shift()).to_numpy()
    still, quoted = moves == 0, ~np.isnan(moves)
    copied = (still == quoted).all(axis=1) & (still.sum(axis=1) >= 6)
    for _, first, last in runs(copied[:, None]):
        if last > first or last == len(moves) - 1:
            columns = tuple(np.flatnonzero(still[first]).tolist())
            yield Finding("warning", "stale", columns, first, last, "repeats the row before in full")
            quoted[first : last + 1] = still[first : last + 1] = False
    # Only columns with a run of four need the slower test below.
    long = still[3:] & ~(quoted & ~still)[:-3] & ~(quoted & ~still)[1:-2] & ~(quoted & ~still)[2:-1]
    for column in np.flatnonzero(long.any(axis=0)).tolist():
        rows = np.flatnonzero(quoted[:, column])
        same = still[rows, column]
        for _, first, last in runs(same[:, None]):
            if (length := last - first + 1) < 4:
                continue
            around = np.append(same[max(first - _MEMORY, 0) : first], same[last + 1 : last + 1 + _MEMORY])
            if ((around.sum() + 1) / (len(around) + 2)) ** length < _STALE_ODDS:
                detail = f"stays at {table.iat[rows[first], column]:g} for {length + 1} quotes"
                yield Finding("warning", "stale", (column,), int(rows[first]), int(rows[last]), detail)
