"""Checks earlier VaR against the hypothetical and the actual P&L that followed it."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Any

import pandas as pd

from risk.config.var import LONGEST_STATIC_HORIZON
from risk.core.errors import InputError, listing
from risk.market.credit.links import observed_move
from risk.market.market import Market
from risk.market.moves.spacing import BUSINESS_DAYS, follows
from risk.market.quality.questions import DoubtfulQuotes
from risk.pricing import Book, pricer_for, revalue
from risk.report.books import PastBooks
from risk.report.continuity import EarlierRuns
from risk.report.doubts import AS_GIVEN, AS_SLIPS, under_reading
from risk.report.ledger import Ledger
from risk.report.measures import Measures
from risk.var import value_at_risk
from risk.var.backtesting.long_days import held_pnl

_MOST_IDLE = 25  # how many market dates back to work out actual P&L for runs that were never checked


@dataclass(frozen=True)
class _Forecast:
    """An earlier VaR to check.

    `headline` is compared with actual P&L. `held` is the VaR with the date held, and is compared with
    hypothetical P&L, which holds the date too.
    """

    as_of: date
    headline: float
    held: float
    book: Callable[[], Book]
    published: bool = True


def _horizon_start(measures: Measures) -> pd.Timestamp:
    """The date of the VaR whose horizon ends today."""
    return measures.market.dates[-1 - _steps(measures) :][0]


def ledger_start(measures: Measures, since: date) -> pd.Timestamp:
    """The earliest date from which checking the earlier VaR needs the actual P&L."""
    dates = measures.market.dates
    waiting = dates[dates <= pd.Timestamp(since)][-_steps(measures) :][0]
    return min(max(waiting, dates[-_MOST_IDLE:][0]), _horizon_start(measures))


def outcomes(
    measures: Measures, earlier: EarlierRuns, books: PastBooks, ledger: Ledger
) -> list[dict[str, Any]]:
    """Each earlier VaR that no run has checked, against the P&L over its horizon once that has ended."""
    market, found = measures.market, []
    checked = {outcome["as_of"] for outcome in earlier.outcomes if not outcome.get("in_doubt")}
    forecasts = [
        _Forecast(
            run.as_of, run.summary["var"], run.summary.get("var_date_held", run.summary["var"]), run.book
        )
        for run in earlier.runs
        if run.summary["as_of"] not in checked and pd.Timestamp(run.as_of) in market.dates
    ]
    if (start := _horizon_start(measures)).date() not in {run.as_of for run in earlier.runs}:
        forecasts += _unpublished(measures, books, start)
    for forecast in forecasts:
        dates = market.dates[market.dates >= pd.Timestamp(forecast.as_of)][: _steps(measures) + 1]
        if len(dates) > _steps(measures):
            outcome = _settled_outcome(forecast, measures, dates)
            known = (
                books.has_actual_pnl(dates[0], dates[-1])
                and _spans_horizon(measures, dates)
                and not outcome.get("in_doubt")
            )
            actual = ledger.actual(dates[0], dates[-1]) if known else None
            exceeded = None if actual is None else -actual > forecast.headline
            found.append(outcome | {"actual": actual, "actual_exceeded": exceeded})
    return found


def _steps(measures: Measures) -> int:
    """The horizon in steps of the history, rounded up."""
    return math.ceil(measures.analysis.horizon / round(BUSINESS_DAYS[measures.market.spacing]))


def _spans_horizon(measures: Measures, dates: pd.DatetimeIndex) -> bool:
    """Whether the dates are consecutive and cover exactly the VaR horizon."""
    spacing = measures.market.spacing
    is_whole_steps = measures.analysis.horizon % round(BUSINESS_DAYS[spacing]) == 0
    return is_whole_steps and bool(follows(dates, spacing).all())


def _unpublished(measures: Measures, books: PastBooks, day: pd.Timestamp) -> list[_Forecast]:
    """The VaR of a date that has a book but no run, from what was known on it."""
    if day < books.as_of and books.has_book(day):
        with suppress(InputError):
            book, options = books.at(day), measures.analysis.var_options
            if not len(book):
                return []
            var = value_at_risk(book, measures.market.at(day), executor=measures.executor, **options)
            return [_Forecast(day.date(), var.headline_var, var.var, lambda: book, published=False)]
    return []


def _settled_outcome(forecast: _Forecast, measures: Measures, dates: pd.DatetimeIndex) -> dict[str, Any]:
    """A forecast's outcome. If a doubtful quote changes it, it is left for a run that has the answer."""
    market, work = measures.market, partial(_outcome, forecast, measures.analysis.horizon, dates=dates)
    found, asked = under_reading(AS_SLIPS, market, work)
    if asked and under_reading(AS_GIVEN, market, work)[0] != found:
        quotes = listing([f"{question.series} on {question.date}" for question in asked], 4)
        missing = f"It waits for an answer about {quotes}."
        return found | {"pnl": None, "exceeded": None, "missing": missing, "in_doubt": True}
    return found


def _outcome(forecast: _Forecast, horizon: int, market: Market, dates: pd.DatetimeIndex) -> dict[str, Any]:
    """The hypothetical P&L of a forecast's book under the move over `dates`, and whether it exceeded VaR."""
    var, day = forecast.held, forecast.as_of
    found = {"as_of": str(day), "until": str(dates[-1].date()), "var": var}
    found |= {"headline_var": forecast.headline, "published": forecast.published}
    try:
        if horizon % round(BUSINESS_DAYS[market.spacing]):
            raise InputError(f"A {market.spacing} history has no move over a horizon of that length.")
        if not follows(dates, market.spacing).all():
            raise InputError("The history has a gap after that date.")
        book, then = forecast.book(), market.at(day)
        pricer = pricer_for(book, then)
        drivers = pricer.drivers
        market.screened.require_answers(drivers)
        # Today's market knows which of the later quotes were bad.
        start, end = market.snapshot(day), market.snapshot(dates[-1])
        move = pd.Series(observed_move(then.snapshot(), start, end, drivers), drivers)
        move[move.isna() & ~move.index.isin(then.drivers)] = 0.0  # default moves cannot be observed
        if move.isna().any():
            raise InputError(f"The move of {listing(move.index[move.isna()], 4)} is not known.")
        if horizon > LONGEST_STATIC_HORIZON:
            pnl = held_pnl(
                pricer, horizon, len(dates) - 1, lambda row: market.snapshot(dates[row]), move.to_numpy()
            )
        else:
            pnl = float(revalue(book, then, move.to_frame().T).iloc[0])
    except DoubtfulQuotes:
        raise
    except InputError as error:
        return found | {"pnl": None, "exceeded": None, "missing": error.cause}
    return found | {"pnl": pnl, "exceeded": -pnl > var, "missing": None}
