"""Past values of indices, which running swaps and floating-rate notes have already earned or fixed."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.dates.days import to_days
from risk.market.curve import Curve
from risk.market.indices import Index, currency_in, find_index
from risk.market.quality.screen import OpenQuestion, require_quotes
from risk.market.tenors import tenor_years

_TERM_WORDS = re.compile("IBOR|TERM", re.IGNORECASE)


@dataclass(frozen=True)
class Fixings:
    """An index's published fixings where they were given, and estimates from a curve's history elsewhere.

    Attributes
    ----------
    index : Index
        A term index for its own curve, and the currency's overnight index for any other.
    yields : DataFrame
        The curve's history, in percent.
    quote : str
        How that is quoted, as in `CurveHistory`.
    published : Series or None
        In percent, by date of fixing.
    open_questions : tuple
        Unanswered questions about the published fixings. Each stops only a position that uses its dates.
    others : mapping by Index
        The `published` and `open_questions` of the indices that have fixings but no curve.
    """

    index: Index
    yields: pd.DataFrame
    quote: str
    published: pd.Series | None = None
    open_questions: tuple[OpenQuestion, ...] = ()
    others: Mapping[Index, tuple[pd.Series, tuple[OpenQuestion, ...]]] = field(default_factory=dict)

    def of(self, index: Index) -> "Fixings":
        """The fixings of an index that this curve projects: its own, or one that has no curve."""
        if index == self.index:
            return self
        published, doubts = self.others.get(index, (None, ()))
        return replace(self, index=index, published=published, open_questions=doubts)

    def growth(self, starts: Ints, until: int, known: int) -> tuple[Floats, Mask]:
        """What 1 invested on each start has grown to by `until`, and whether that needed an estimate.

        This is for an overnight index, whose estimate is the curve's shortest tenor. Only data up to the day
        `known` is used; the last rate holds after it.
        """
        require_quotes(self.open_questions, int(starts.min()), min(until, known))
        days = self.index.swap_convention().calendar.between(int(starts.min()) - 10, until)
        quoted, shortest = self._shortest
        rates = shortest[_latest(quoted, np.minimum(days, known))]
        if self.quote != "swap":
            rates = rates * self.index.days_a_year / 365
        given = np.zeros(len(days), dtype=bool)
        if self.published is not None:
            fixed = to_days(self.published.index)
            place = _latest(fixed, np.minimum(days, known))
            given = (fixed[place] == days) & (days <= known)
            recent = (days >= known) & (fixed[place] <= known) & (fixed[place] > known - 6)
            rates = np.where(given | recent, self.published.to_numpy()[place], rates)
        edges = np.append(days, until)
        logs = np.append(0, np.cumsum(np.log1p(rates / 100 * np.diff(edges) / self.index.days_a_year)))
        last_estimate = days[~given].max(initial=days[0] - 1)
        return np.exp(logs[-1] - np.interp(starts, edges, logs)), starts <= last_estimate

    def given(self, days: Ints, known: int) -> Floats:
        """The published fixing of each day, in percent. NaN if there is none by the day `known`."""
        if self.published is None:
            return np.full(len(days), np.nan)
        for day in np.unique(days[days <= known]).tolist() if self.open_questions else ():
            require_quotes(self.open_questions, day, day)
        fixed = to_days(self.published.index)
        place = _latest(fixed, days)
        return np.where((fixed[place] == days) & (days <= known), self.published.to_numpy()[place], np.nan)

    def estimated(self, days: Ints, known: int) -> Floats:
        """A term index's fixing on each day, in percent, as the curve of that day implies it.

        Days after `known` take that day's curve, and days before the history its first.
        """
        quoted = self._shortest[0]
        distinct, place = np.unique(quoted[_latest(quoted, np.minimum(days, known))], return_inverse=True)
        rows = self.yields.to_numpy()[to_days(self.yields.index).searchsorted(distinct)]
        return np.array([self._implied(day, row) for day, row in zip(distinct, rows, strict=True)])[place]

    def _implied(self, day: int, quotes: Floats) -> float:
        """A term index's rate in percent from one day's quotes: the deposit's, or else the forward."""
        index, years = self.index, self._years
        if self.quote == "swap" and (own := quotes[(years == index.months / 12) & ~np.isnan(quotes)]).size:
            return float(own[0])
        # The index's period is within a year or so, where it hardly matters which curve discounts the swaps.
        live = np.flatnonzero(~np.isnan(quotes))
        live = live[: years[live].searchsorted(index.months / 12, side="right") + 1]
        tenors = tuple(self.yields.columns[live])
        curve = Curve(
            index.name, day, tenors, quotes[live], self.quote, "swap", 1, index.currency, index=index
        )
        convention = index.swap_convention()
        start = convention.spot(np.array([day]))
        end = convention.calendar.modified_following(convention.maturity(start, index.months, 0))
        growth = curve.discount(start) / curve.discount(end)
        return float((100 * (growth - 1) * index.days_a_year / (end - start))[0])

    @cached_property
    def _years(self) -> Floats:
        return np.array(tenor_years(self.yields.columns))

    @cached_property
    def _shortest(self) -> tuple[Ints, Floats]:
        """The days that have a quote, and the shortest tenor's on each."""
        quotes = self.yields.to_numpy()
        rates = quotes[np.arange(len(quotes)), np.isnan(quotes).argmin(axis=1)]
        return to_days(self.yields.index)[~np.isnan(rates)], rates[~np.isnan(rates)]


def fixing_columns(fixings: pd.DataFrame, indices: Mapping[str, Index]) -> dict[str, str]:
    """Match a market's fixings to its curves.

    Parameters
    ----------
    fixings : DataFrame
        Date x name.
    indices : mapping of curve name to Index
        The index whose past each curve needs.

    Returns
    -------
    dict of curve name to column
        A term or secondary index takes only a column with its own name. A currency's main overnight index
        also takes a column named after its curve or its currency. In a market of one currency it takes a
        lone overnight column of any name.
    """
    named = {column: find_index(column) for column in fixings if fixings[column].count()}
    overnight = [
        c for c, index in named.items() if not (index.is_secondary if index else _TERM_WORDS.search(c))
    ]
    if not overnight:  # Fed funds are a better stand-in for SOFR than a curve's short end is
        overnight = [column for column, index in named.items() if index and not index.is_term]
    lone = len(overnight) == 1 and len({index.currency for index in indices.values()}) == 1
    columns = {}
    for name, index in indices.items():
        found = [column for column in named if named[column] == index]
        if not index.is_secondary:
            exact = [c for wanted in (name.upper(), index.currency) for c in overnight if c.upper() == wanted]
            loose = [c for c in overnight if lone or (c.isalpha() and currency_in(c) == index.currency)]
            found = [*exact, *found, *loose]
        if found:
            columns[name] = found[0]
    return columns


def curveless_columns(fixings: pd.DataFrame, indices: Mapping[str, Index]) -> dict[Index, str]:
    """The columns of the secondary indices that have no curve, in the currencies of the curves' `indices`."""
    named = {find_index(column): column for column in reversed(fixings.columns) if fixings[column].count()}
    held = {index.currency for index in indices.values()}
    return {
        index: column
        for index, column in named.items()
        if index and index.is_secondary and index.currency in held and index not in indices.values()
    }


def _latest(dates: Ints, days: Ints) -> Ints:
    """The place of the last of `dates` on or before each day, or else of the first."""
    return np.maximum(np.searchsorted(dates, days, side="right") - 1, 0)
