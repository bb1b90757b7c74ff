"""Spans of dates: which have been downloaded, and which are missing."""

from collections.abc import Iterable
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd

DAY = timedelta(days=1)
OVERLAP = 10 * DAY
"""Stored days that are asked for again with each gap. They bring revisions, and no good reply is empty."""

PUBLICATION_LAG = 5
"""Weekdays for which the latest data may still be unpublished."""


def today() -> date:
    """The date on this machine."""
    return date.today()


class Span(NamedTuple):
    """The dates from `first` to `last`, both included."""

    first: date
    last: date

    @classmethod
    def of(cls, table: pd.DataFrame | pd.Series) -> "Span":
        """From a table's earliest date to its latest."""
        return cls(table.index.min().date(), table.index.max().date())

    def __str__(self) -> str:
        return f"{self.first} to {self.last}"

    @property
    def weekdays(self) -> int:
        """How many of its dates are not weekends."""
        return max(int(np.busday_count(self.first, self.last + DAY)), 0) if self.first <= self.last else 0

    @property
    def recent(self) -> bool:
        """Whether all of it is so recent that it may not have been published yet."""
        return Span(self.first, today()).weekdays <= PUBLICATION_LAG

    def widened(self) -> "Span":
        """With the overlap at both ends, but no future date."""
        return Span(self.first - OVERLAP, min(self.last + OVERLAP, today()))

    def rows(self, table: pd.DataFrame) -> pd.DataFrame:
        """The table's rows on these dates."""
        return table.loc[pd.Timestamp(self.first) : pd.Timestamp(self.last)]

    def settled(self, latest: date) -> "Span":
        """The part of this span that need not be asked for again, after a reply that ends on `latest`.

        That is all of it, unless its last days are so recent that they may yet be published.
        """
        return Span(self.first, min(latest, self.last)) if Span(self.last, self.last).recent else self

    def less(self, spans: Iterable["Span"]) -> list["Span"]:
        """The parts of this span that `spans` do not cover, other than weekends."""
        left, start = [], self.first
        for span in sorted(spans):
            left.append(Span(start, min(span.first - DAY, self.last)))
            start = max(start, span.last + DAY)
        return [span for span in [*left, Span(start, self.last)] if span.weekdays]


def merged(spans: Iterable[Span]) -> tuple[Span, ...]:
    """Join the spans that overlap or touch, and put them in order."""
    joined: list[Span] = []
    for span in sorted(spans):
        if joined and span.first <= joined[-1].last + DAY:
            joined[-1] = Span(joined[-1].first, max(joined[-1].last, span.last))
        else:
            joined.append(span)
    return tuple(joined)
