"""Scenarios from the past: replays of the market's history, and a book's worst windows."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from risk.config.stress import StressConfig
from risk.core.arrays import Floats, Ints
from risk.core.errors import InputError, listing
from risk.dates.days import to_timestamp
from risk.market.market import Market
from risk.market.moves.spacing import elapsed
from risk.pricing import Book
from risk.stress.context import StressContext
from risk.stress.run import StressTest, run_scenarios
from risk.stress.scenario import Move, Scenario


@dataclass(frozen=True, kw_only=True)
class HistoricalScenario(Scenario):
    """The market's own move from `start` to `end`."""

    start: date
    end: date
    on: str = "either"
    is_past = True

    def describe(self) -> str:
        """The two dates."""
        return f"{self.start} to {self.end}"

    def move(self, context: StressContext) -> Move:
        """The past move of each of the book's drivers. A missing move is estimated from similar drivers."""
        market = context.market
        rows = [market.row_of(day) for day in (self.start, self.end)]
        dates = market.joint.dates[: rows[1] + 1]
        first, last = (day.date() for day in dates[rows])
        if first == last:
            raise InputError(f"both of its dates fall to the curve of {first}. Choose dates further apart.")
        shocks, notes = self._own_moves(context, context.held)
        if (lacking := np.isnan(shocks)).any():
            raise InputError(
                f"the book holds {listing(context.labels[context.held][lacking], 6)}, with no level on "
                f"{first} or {last}. Load a longer history, or choose other dates."
            )
        if last > market.as_of:
            notes.append(f"{self.name}: this move ends after {market.as_of}, so it was not known then.")
        if (first, last) != (self.start, self.end):
            notes.append(f"{self.name}: the nearest curves are those of {first} and {last}.")
        horizon = max(round(elapsed(dates, market.spacing)[rows[0] :].sum() * context.period), 1)
        still = context.names(context.historyless[context.held])
        return Move(shocks, horizon, notes=tuple(notes), still=still)

    def _own_moves(self, context: StressContext, places: Ints) -> tuple[Floats, list[str]]:
        market = context.market if self.end <= context.market.as_of else context.market.at(self.end)
        starts, ends = np.array([[market.row_of(self.start)], [market.row_of(self.end)]])
        market.screened.require_answers(context.labels[places], self.start, self.end)
        shocks, notes = context.past_moves(market, starts, ends, places)
        return shocks[0], [f"{self.name}: {note}." for note in notes]


def replay(start: date | str, end: date | str, name: str | None = None) -> Scenario:
    """The market's own move between two dates, applied to today's levels.

    Parameters
    ----------
    start, end : date or "YYYY-MM-DD"
        Each falls to the last curve on or before it.
    name : str, optional
        By default the two dates.

    Returns
    -------
    Scenario
        It adds the changes of yields, spreads and volatilities, and applies the returns of prices.

    Raises
    ------
    InputError
        If either is not a date, or `start` is not before `end`.
    """
    first, last = to_timestamp(start, "start").date(), to_timestamp(end, "end").date()
    if first >= last:
        raise InputError(f"A replay starts on {first} and ends on {last}. Give a start before the end.")
    return HistoricalScenario(name or f"{first} to {last}", start=first, end=last)


@StressConfig.document
def worst_windows(
    book: Book, market: Market, horizon: int = StressConfig.horizon, count: int = StressConfig.count
) -> StressTest:
    """Replays of the `count` worst windows of `horizon` business days that do not overlap, worst first.

    Every window up to the market's date is revalued in full. Each scenario has its `start` and `end`.

    Parameters
    ----------
    book : Book
        The positions.
    market : Market
        Today's levels, and the history behind factors and plausibility.
    {horizon}
    {count}

    Returns
    -------
    StressTest
        With a replay for each window.

    Raises
    ------
    InputError
        If the history has no window of that length.
    """
    context = StressContext(book, market, horizon)
    windows = context.past_windows(context.held, context.horizon)
    if not len(windows.rows):
        raise InputError(
            f"Up to {market.as_of} there is no window of {horizon} business days with a level for every "
            "driver of the book. Load a longer history, or choose a shorter horizon."
        )
    pnl = context.pricer.pnl(windows.moves, scale_back=True)
    chosen = windows.lowest(pnl, StressConfig(count=count).count)
    first, last = windows.ends(0)[0], windows.ends(-1)[1]
    notes = [f"Searched {len(pnl):,} windows from {first:%Y-%m-%d} to {last:%Y-%m-%d}."]
    if windows.lacking:
        notes.append(f"{windows.lacking:,} more lack a driver of the book, and were not searched.")
    return replace(run_scenarios(context, [replay(*windows.ends(one)) for one in chosen]), notes=tuple(notes))
