"""The actual P&L of each day since the last year end, for the month and the year to date.

Each run caches the days that it computes. A later run computes only the days that no run has cached, or whose
books or quotes have changed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from risk.core.errors import InputError, listing
from risk.exposure import daily_pnl
from risk.market.quality.questions import DoubtfulQuotes
from risk.report.books import PastBooks, consecutive_dates, day_keys
from risk.report.measures import Measures
from risk.report.runs import PNL, PNL_GROUPS, StoredRun, cached_table

UNSPLIT = "(not split)"
"""The group of the P&L that was kept before a tag was asked for, or that no lasting id can be given."""

_CENT = 0.005


@dataclass(frozen=True, eq=False)
class Ledger:
    """The actual P&L of each day.

    `days` is as in `DailyPnL`. `groups` has rows of date, tag, group and pnl. `cached` has the days that this
    run computed, by file name. `restated` has a sentence if any differs from what an earlier run published.
    """

    days: pd.DataFrame = field(default_factory=pd.DataFrame)
    groups: pd.DataFrame = field(default_factory=pd.DataFrame)
    cached: dict[str, pd.DataFrame] = field(default_factory=dict)
    restated: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def actual(self, start: pd.Timestamp, end: pd.Timestamp) -> float | None:
        """The P&L from one close to another. None if the ledger's days do not cover exactly that period."""
        if self.days.empty:
            return None
        days = self.days[(self.days.index > start) & (self.days.index <= end)]
        chained = [*days["since"], end] == [start, *days.index]
        return float(days["actual"].sum()) if len(days) and chained else None


def ledger_of(measures: Measures, books: PastBooks, runs: Sequence[StoredRun], since: pd.Timestamp) -> Ledger:
    """The ledger from the last year end, or from `since` if that is earlier, as far as there are books.

    Days that `runs` (oldest first) have cached are reused.
    """
    market = measures.market
    year_end = market.dates[max(int(market.dates.searchsorted(pd.Timestamp(market.as_of.year, 1, 1))) - 1, 0)]
    dates = market.dates[market.dates >= max(min(year_end, since), books.first)]
    if len(dates) < 2:
        return Ledger()
    keys = day_keys(books, market, dates)
    days, groups, published = _cached_days(runs, keys)
    covered = [day for row in days for day in dates[(dates > row["since"]) & (dates <= row.name)]]
    new_days, new_groups, notes = [], [], list[str]()
    for span in consecutive_dates(dates, dates[1:].difference(covered)):
        opening = dates[dates < span[0]][-1]
        period = dates[dates.slice_indexer(opening, span[-1])]
        for table, by_group in _compute_days(measures, books, period, notes):
            new_days.append(table.assign(key=keys[table["since"]].to_numpy() + keys[table.index]))
            new_groups.append(by_group)
    if not days and not new_days:
        return Ledger(notes=notes)
    kept = {PNL: _joined(new_days), PNL_GROUPS: pd.concat(new_groups, ignore_index=True)} if new_days else {}
    table = _joined([*([pd.DataFrame(days)] if days else []), *new_days]).drop(columns="key")
    whole = pd.concat([*groups, *new_groups], ignore_index=True)
    return Ledger(table, whole, kept, _restated(table["actual"], published), notes)


def _cached_days(
    runs: Sequence[StoredRun], keys: pd.Series
) -> tuple[list[pd.Series], list[pd.DataFrame], dict[pd.Timestamp, float]]:
    """The cached days whose keys still match, their P&L by group, and each day's last published P&L."""
    days: list[pd.Series] = []
    groups, published, taken = [], dict[pd.Timestamp, float](), set[pd.Timestamp]()
    for run in reversed(runs):
        if pd.Timestamp(run.as_of) <= keys.index[0] or (table := cached_table(run, PNL)) is None:
            continue
        published = table["actual"].to_dict() | published
        wanted = keys.reindex(table["since"]).set_axis(table.index) + keys.reindex(table.index)
        valid = table[table["key"] == wanted]
        if valid.empty or (by_group := cached_table(run, PNL_GROUPS)) is None:
            continue
        own = []
        for day, row in valid.iterrows():
            if taken.isdisjoint(spanned := keys.index[(keys.index > row["since"]) & (keys.index <= day)]):
                taken.update(spanned)
                days.append(row)
                own.append(day)
        groups.append(by_group[by_group["date"].isin(own)])
    return days, groups, published


def _compute_days(
    measures: Measures, books: PastBooks, dates: pd.DatetimeIndex, notes: list[str]
) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
    """The P&L of the days after the first of `dates`, in total and by group.

    If a stored book cannot be priced, the period is halved until only that book's days are lost.
    """
    start, end, tags = dates[0], dates[-1], list(dict.fromkeys([*measures.tags, "id"]))
    inner = dates[1:-1].intersection(books.dates)

    def in_halves() -> list[tuple[pd.DataFrame, pd.DataFrame]]:
        middle = inner[len(inner) // 2]
        halves = dates[dates <= middle], dates[dates >= middle]
        return [part for half in halves for part in _compute_days(measures, books, half, notes)]

    try:
        history = books.between(start, end)
        # A history fixes a maturity of "10Y" on the first date that has it. Each stored run fixed it afresh,
        # so such days are computed one by one, as the runs computed them.
        if len(inner) and history is not books.history and "fixed_on" in history.latest.positions:
            return in_halves()
        found = daily_pnl(history, measures.market, start, end, by=tags, executor=measures.executor)
    except DoubtfulQuotes:
        raise
    except InputError as error:
        if len(inner):
            return in_halves()
        notes.append(f"There is no P&L from {start:%Y-%m-%d} to {end:%Y-%m-%d}. {error.cause}")
        return []
    assert found.by_group is not None
    amounts = found.by_group.T.rename_axis(index=["tag", "group"], columns="date").stack()
    return [(found.days, amounts[amounts != 0].rename("pnl").reset_index())]


def _joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Tables of days as one, in date order. A line of P&L that a day lacks is zero on that day."""
    table = pd.concat(tables).sort_index().rename_axis("date")
    return table.fillna(dict.fromkeys(table.columns.difference(["since", "key"]), 0.0))


def _restated(actual: pd.Series, published: dict[pd.Timestamp, float]) -> list[str]:
    change = (actual - pd.Series(published, dtype=float).reindex(actual.index)).iloc[:-1].dropna()
    changed = change[change.abs() > _CENT]
    if changed.empty:
        return []
    days = listing(pd.DatetimeIndex(changed.index).strftime("%Y-%m-%d"), 4)
    return [
        f"Restated: the books or quotes behind the P&L of {days} have changed since it was reported. It is "
        f"worked out again, and differs by {changed.sum():+z,.0f} in all."
    ]
