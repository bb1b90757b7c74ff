"""What a check of the data found, and how it is put into words."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from risk.core.arrays import Mask
from risk.core.errors import listing


class Finding(NamedTuple):
    """Something odd in rows `first` to `last` of some columns. `size` is in multiples of the usual move."""

    severity: str
    problem: str
    columns: tuple[int, ...]
    first: int
    last: int
    detail: str
    size: float = np.inf


def runs(marked: Mask) -> Iterator[tuple[int, int, int]]:
    """The column, first row and last row of each unbroken run of marks."""
    columns, rows = np.nonzero(np.diff(marked.T, axis=1, prepend=False, append=False))
    return zip(columns[::2].tolist(), rows[::2].tolist(), (rows[1::2] - 1).tolist(), strict=True)


def grouped(found: list[Finding]) -> list[Finding]:
    """Findings of one problem on the same dates as one, with the detail of the largest."""
    groups = defaultdict(list)
    for finding in found:
        groups[finding.severity, finding.problem, finding.first, finding.last].append(finding)
    ranked = [sorted(group, key=lambda finding: -finding.size) for group in groups.values()]
    return [group[0]._replace(columns=tuple(c for f in group for c in f.columns)) for group in ranked]


def subject(labels: pd.Index, finding: Finding) -> str:
    """The series of a finding, as the subject of its detail."""
    names = labels[list(finding.columns)]
    if len(names) == len(labels) > 1 and finding.problem in ("gap", "stale", "duplicate date"):
        return "every series"
    return names[0] + (f" (like {listing(names[1:], 5)})" if len(names) > 1 else "")


def when_of(first: pd.Timestamp, last: pd.Timestamp) -> str:
    """One date, or the first and the last."""
    return f"{first:%Y-%m-%d}" + (f" to {last:%Y-%m-%d}" if last > first else "")
