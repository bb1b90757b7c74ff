"""The books as they were: each day's positions, the VaR that they had, and their actual P&L."""

from collections.abc import Sequence
from concurrent.futures import Executor
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd

from risk.config.var import VaRConfig
from risk.core.errors import InputError
from risk.core.parallel import Progress
from risk.exposure import PNL_LINES, daily_pnl
from risk.exposure.replay import KnownMarket, Period, attempt_each
from risk.market.market import Market
from risk.pricing import (
    Book,
    BookHistory,
    BookPricer,
    Pricer,
    ResolvedBook,
    accepting_past,
    book_on,
    pricer_for,
    resolved_for,
)
from risk.var.backtesting.scoring import DayScore, observable, score_day
from risk.var.engine import measure_alone

_DAYS_KEPT = 64  # so that the groups of a chunk of days share each day's book
_FIRST_DAYS = 10
_ROUNDING = 0.005  # a loss below half a cent breaches nothing


def unquestioned_pricer(book: Book, market: Market) -> BookPricer:
    """A pricer that ignores doubts about past quotes.

    It serves only to fix the book's terms. A doubt is raised by the backtest's days that use its quote.
    """
    return pricer_for(book, accepting_past(market))


class HeldBooks:
    """Each day's book, mapped to the market as it was known on that day."""

    def __init__(self, history: BookHistory, market: Market, tags: Sequence[str]) -> None:
        self.history, self.market, self.tags = history, market, tags
        self._kept: dict[date, tuple[ResolvedBook, dict[str, pd.Series]]] = {}

    def on(self, tag: str | None, name: str, day: date) -> ResolvedBook:
        """The book on a day, or its group `name` of a `tag`. With those two bound, this is a `BookAt`."""
        book, groups = self._kept.get(day) or self._mapped(day)
        if tag is not None:
            book = book.select((groups[tag] == name).to_numpy())
        if not len(book):
            raise InputError(f"Nothing was held on {day}.")
        return book

    def _mapped(self, day: date) -> tuple[ResolvedBook, dict[str, pd.Series]]:
        book, then = book_on(self.history, day), self.market.at(day)
        if not self.tags or not len(book):
            return resolved_for(book, then), dict.fromkeys(self.tags, pd.Series(dtype="str"))
        pricer = unquestioned_pricer(book, then)
        found = pricer.portable, {tag: pricer.groups(tag) for tag in self.tags}
        self._kept = dict([*self._kept.items(), (day, found)][-_DAYS_KEPT:])
        return found


class BothScores(NamedTuple):
    """For each case, one day's `hypothetical` score, and the VaR and ES of the `whole` of the book's risk."""

    hypothetical: Sequence[DayScore | InputError]
    whole: Sequence[tuple[float, float] | InputError]


def score_both(
    cases: Sequence[VaRConfig], market: Market, known: KnownMarket, pricer: Pricer, start: int, end: int
) -> BothScores:
    """Score a day. Marks move with risks that have no history, so the VaR for actual P&L has those too."""
    known.check(pricer.drivers, start, end)
    (scores,) = attempt_each(lambda row: score_day(cases, known, pricer, row, end), [start])
    scores = [scores] * len(cases) if isinstance(scores, InputError) else scores
    seen = observable(pricer)
    if {*seen.quoted, *seen.links} >= set(pricer.drivers):
        complete = [each for each in scores if isinstance(each, DayScore) and not each.untested]
        if len(complete) == len(cases):
            return BothScores(scores, [(each.var, each.es) for each in complete])
    then = market.at(known.dates[start])

    def measured(case: VaRConfig) -> tuple[float, float]:
        found = measure_alone(pricer, then, case)
        return found.var, found.es

    return BothScores(scores, attempt_each(measured, cases))


class ActualPnL:
    """The actual P&L of each period, for the whole book and for the groups of some tags.

    `names` has each tag's groups, and `notes` has those of the P&L bridge. `scale` is what one unit of money
    is in the books' units, which may be shares of net assets.
    """

    def __init__(
        self,
        history: BookHistory,
        market: Market,
        periods: Sequence[Period],
        tags: Sequence[str],
        executor: Executor | None,
        progress: Progress | None,
        scale: float = 1.0,
    ) -> None:
        self._rounding = _ROUNDING * scale
        self._opens, self._closes = (market.dates[list(rows)] for rows in zip(*periods, strict=True))
        by, end = list(tags) or None, self._closes[-1]
        # The first days may be ones on which the book cannot be valued.
        for tries, start in enumerate(starts := self._opens[:_FIRST_DAYS], 1):
            try:
                daily = daily_pnl(history, market, start, end, by=by, executor=executor, progress=progress)
                break
            except InputError:
                if tries == len(starts):
                    raise
        self._days, self._groups = daily.days, pd.DataFrame() if daily.by_group is None else daily.by_group
        self.names = {tag: list(self._groups[tag]) for tag in tags}
        self.notes = daily.provenance.notes

    def scores(
        self, tag: str | None, name: str, forecasts: Sequence[tuple[float, float] | InputError]
    ) -> list[DayScore | InputError]:
        """Each period's forecast beside its P&L. A breach of the whole book has its P&L by line."""
        days = self._days
        if tag is None:
            lines = days[[line for line in PNL_LINES if line in days]]
        else:
            lines = self._groups[tag].reindex(days.index, columns=[name], fill_value=0.0)
        running = pd.concat([lines.iloc[:1].set_axis(days["since"].iloc[:1]) * 0, lines.cumsum()])
        made = running.reindex(self._closes).to_numpy() - running.reindex(self._opens).to_numpy()
        scores: list[DayScore | InputError] = []
        for amounts, forecast in zip(made, forecasts, strict=True):
            pnl = 0.0 if abs(amounts.sum()) < self._rounding else float(amounts.sum())
            if isinstance(forecast, InputError):
                scores.append(forecast)
            elif np.isnan(pnl):
                scores.append(InputError("The book cannot be valued at both ends of the move."))
            else:
                breached = tag is None and pnl < -forecast[0]
                causes = dict(zip(lines, amounts, strict=True)) if breached else {}
                scores.append(DayScore(pnl, *forecast, pnl, causes, ()))
        return scores
