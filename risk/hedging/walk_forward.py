"""A walk-forward test: each hedge is fitted on what was known, and held over the moves that followed."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from risk.config.hedge import COMPARED
from risk.config.var import LEAST_MOVES
from risk.core.arrays import Floats, Mask
from risk.core.errors import InputError, listing
from risk.core.limits import SizeLimit
from risk.core.parallel import Progress
from risk.core.provenance import Provenance
from risk.exposure import replay
from risk.factors.covariance import first_date, forecastable
from risk.hedging.analysis import instruments_for
from risk.hedging.candidates import Instruments
from risk.hedging.exposures import Exposures
from risk.hedging.issuers import classified_together, not_held
from risk.hedging.problem import NoHedge
from risk.hedging.request import Request
from risk.hedging.sizing import Sizing
from risk.hedging.track_record import UNHEDGED, HedgeTrackRecord
from risk.market.market import Market
from risk.market.moves.spacing import PERIODS_PER_YEAR
from risk.pricing import Book, BookPricer, Pricer, ResolvedBook, pricer_for

_DEFAULT_YEARS = 5
_DURATION_HEDGE = 3652  # days: a duration hedge uses the instrument that matures nearest to ten years
_SIZES = SizeLimit(50_000_000, "sizes", "Rebalance less often, or use fewer instruments or methods.")


@dataclass(frozen=True, eq=False)
class _HedgedPeriod:
    """The outcome of one holding period.

    `pnl` is the unhedged book's by day, and `unit_pnl` is day x instrument. `errors` has the reason to leave
    out each day, or None. `sizes` and `costs` (of trading one unit) are method x instrument. The sizes of a
    hedge that was refused are NaN, and `refusals` has the reason.
    """

    pnl: Floats
    unit_pnl: Floats
    errors: list[InputError | None]
    quote_value: Floats
    sizes: Floats
    costs: Floats
    refusals: dict[str, str]


def _book_at(book: ResolvedBook, market: Market, day: date) -> ResolvedBook:
    """The book on a past day: it has today's remaining lives, and spreads and volatilities of that day."""
    return replay.constant_maturity(
        book.with_levels_moved(market.snapshot(), market.snapshot(day)), market.as_of, day
    )


def _hedged_period(
    others: Sequence[replay.BookAt],
    table: pd.DataFrame,
    new: Mask,
    requests: dict[str, Request],
    known: replay.KnownMarket,
    held: Pricer,
    start: int,
    end: int,
) -> _HedgedPeriod:
    """Fit each hedge on row `start`, and hold it to `end`. `others` are the instruments and any target."""
    units, *target = (known.pricer(book_at, start) for book_at in others)
    market, first = known.market.at(known.dates[start]), next(iter(requests.values()))
    shared = Exposures(market, held, units, target[0] if target else None, first, new)
    known.check(shared.drivers, start, start)
    shape, refusals = (len(requests), len(table)), {}
    sizes, costs = np.full(shape, np.nan), np.zeros(shape)
    for place, (name, request) in enumerate(requests.items()):
        shared = shared.for_request(request)
        try:
            sizing = Sizing.of(shared, table)
            if request.method == "dv01" and not request.keep:
                sizing = _duration_hedge(sizing, units)
            sizes[place] = sizing.solve()[0]
            costs[place] = sizing.problem.costs
        except NoHedge as refusal:
            refusals[name] = refusal.cause

    rows = range(start + 1, end + 1)
    errors = replay.attempt_each(lambda row: known.check(shared.drivers, row - 1, row, forecast=False), rows)
    # A day's P&L is the value under the move from `start` to that day, less that under the move to the day
    # before, both as they were known on the day. A driver without a history is not in the P&L.
    pnl, unit_pnl = np.zeros(len(rows)), np.zeros((len(rows), len(table)))
    # Screening can revise an earlier quote. Consecutive days that see the same history share one path.
    for seen, run in groupby(rows, lambda row: None if errors[row - rows[0]] else known.on(row)):
        if seen is None:
            continue
        days = np.array(list(run))
        path = np.nan_to_num(known.moves(shared.drivers, start, [days[0] - 1, *days], days[-1]))
        pnl[days - rows[0]] = np.diff(shared.gap_pnl(path))
        unit_pnl[days - rows[0]] = np.diff(shared.unit_pnl(path), axis=0)
    return _HedgedPeriod(pnl, unit_pnl, errors, shared.quote_value, sizes, costs, refusals)


def _duration_hedge(sizing: Sizing, units: Pricer) -> Sizing:
    """A duration hedge trades only the instrument nearest to ten years on each curve."""
    terms, problem = units.positions, sizing.problem
    distance = np.abs(terms.maturity - units.snapshot.day - _DURATION_HEDGE)
    nearest = pd.Series(distance).groupby(terms.curve).rank(method="first").to_numpy() == 1
    return replace(sizing, problem=replace(problem, offered=nearest & (problem.dv01 > 0)))


def walk_forward(
    book: Book,
    market: Market,
    instruments: Instruments = None,
    methods: Sequence[str] | Mapping[str, Mapping[str, Any]] = COMPARED,
    *,
    start: date | str | None = None,
    end: date | str | None = None,
    rebalance: str | int = "monthly",
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> HedgeTrackRecord:
    """How hedges of today's book would have done, refitted on each past date with no later data.

    On every rebalancing date the book and the instruments have the remaining lives that they have today.
    A hedge that is refused leaves the one before it in place. Quotes are screened as they were on each day,
    and a day that follows a gap or rests on a doubtful quote is left out, as in `backtest`.

    Parameters
    ----------
    book : Book
        Today's positions.
    market : Market
        Its history up to `as_of` is replayed.
    instruments : list of labels, Book, DataFrame or file, optional
        As in `hedge`.
    methods : list of methods, or dict from a name to arguments of `hedge`
        Here "dv01" trades only the instrument nearest to ten years on each curve.
    start, end : date or "YYYY-MM-DD", optional
        By default the last five years, after at least 250 periods of history.
    rebalance : {"daily", "weekly", "monthly", "quarterly", "yearly"} or int
        On the last date of each, or after this many dates.
    executor : concurrent.futures.Executor, optional
        By default a long run starts a process for each core. The figures are the same on any.
    progress : callable, optional
        Called with the holding periods done and their total.
    **options : object
        Arguments of `hedge` for every method, such as `cost`, `limits` or `target`.

    Returns
    -------
    HedgeTrackRecord
        Each method's daily P&L, sizes and costs, in the reporting currency.

    Raises
    ------
    InputError
        If an argument is wrong, the book cannot be priced, or no day can be tested.
    """
    requests = _requests(methods, options)
    first, held = next(iter(requests.values())), pricer_for(book, market)
    widest = Request("factor-neutral", target=first.target)
    units = pricer_for(instruments_for(instruments, held, widest), market)
    pricers = [held, units, *([pricer_for(first.target, market)] if isinstance(first.target, Book) else [])]
    table, padded = units.book.positions.iloc[units.rows], market.padded()
    books = classified_together(pricers) or [pricer.portable for pricer in pricers]
    book_at, *others = (partial(_book_at, each, padded) for each in books)
    rows = _rows(held, start, end)
    periods = replay.holding_periods(market.dates, rows, rebalance)
    _SIZES.check(len(periods) * len(table) * len(requests), "Rebalancing dates x instruments x methods")
    score = partial(_hedged_period, others, table, not_held(units, [held, *pricers[2:]]), requests)
    outcomes = replay.replay(score, {UNHEDGED: book_at}, market, periods, executor, progress)[UNHEDGED]

    begin = market.dates[rows[0]].date()
    late = sorted(set(forecastable(market, held.drivers)) - set(forecastable(market, held.drivers, begin)))
    notes = [f"Left out of the hedge: {text}." for each in pricers[1:] if (text := each.provenance.left_out)]
    if late:
        notes.append(f"Not in the hedge until they have a history: {listing(late, 6)}.")
    if held.unit_shock("spread").any():
        notes.append(
            "The hedges allow for all of the book's credit risk, but P&L has only the spread moves of which "
            "the market has a history."
        )
    if first.target or first.keep:
        notes.append("P&L is that of the book less its target.")
    hedged = dict(zip(periods, outcomes, strict=True))
    return _track_record(hedged, market.dates, list(requests), table.index, held.provenance.noting(notes))


def _track_record(
    periods: dict[replay.Period, _HedgedPeriod | InputError],
    dates: pd.DatetimeIndex,
    methods: list[str],
    instruments: pd.Index,
    provenance: Provenance,
) -> HedgeTrackRecord:
    """Hold each method's hedge until the next one that is made, and pay for the difference."""
    held = np.zeros((len(methods), len(instruments)))
    days, sizes, turnover, costs, refusals = list[Any](), {}, {}, {}, []
    for (start, end), period in periods.items():
        if isinstance(period, InputError):
            days += [period] * (end - start)
            continue
        day = dates[start]
        sizes[day] = np.where(np.isnan(period.sizes), held, period.sizes)
        traded, held = np.abs(sizes[day] - held), sizes[day]
        turnover[day], costs[day] = traded @ period.quote_value, np.vecdot(traded, period.costs)
        pnl = np.column_stack([period.pnl, period.pnl[:, None] + period.unit_pnl @ held.T])
        days += [error or amounts for error, amounts in zip(period.errors, pnl, strict=True)]
        refusals += [(day, *refusal) for refusal in period.refusals.items()]
    dates = dates[min(periods)[0] : max(periods)[1] + 1].rename("date")
    left_out = replay.LeftOut(pd.Series(days, dates[1:], dtype=object))
    if left_out.kept.empty:
        raise left_out.refusal("the hedges")
    opened, instruments = pd.Index(sizes, name="date"), instruments.rename("instrument")
    by_method = zip(methods, np.stack([*sizes.values()], axis=1), strict=True)
    note = f"Today's book, hedged {len(opened):,} times from {dates[0]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d}."
    return HedgeTrackRecord(
        pd.DataFrame(turnover.values(), opened, methods),
        pd.DataFrame(costs.values(), opened, methods),
        np.diff(dates)[left_out.scored].sum() / pd.Timedelta(days=365.25),
        provenance.noting([note, *left_out.notes]),
        pd.DataFrame(left_out.kept.tolist(), left_out.kept.index, [UNHEDGED, *methods]),
        {method: pd.DataFrame(amounts, opened, instruments) for method, amounts in by_method},
        pd.DataFrame(refusals, columns=["date", "method", "reason"]),
        left_out.reasons,
    )


def _requests(methods: Any, options: dict[str, Any]) -> dict[str, Request]:
    names = [methods] if isinstance(methods, str) else methods
    if isinstance(names, Sequence):
        names = {str(name): {"method": name} for name in names}
    if not isinstance(names, Mapping) or not names or not all(isinstance(v, Mapping) for v in names.values()):
        raise InputError(
            'methods must be a list such as ["min-variance", "dv01"], or a dict of arguments by name.'
        )
    if UNHEDGED in names or any({"target", "keep", "horizon"} & set(own) for own in names.values()):
        raise InputError(
            f"Methods are compared with one {UNHEDGED} book. Give target, keep and horizon for all of them, "
            f"and name none {UNHEDGED!r}."
        )
    shared = options | {"target": Request(target=options.get("target")).target}
    requests = {}
    for name, own in names.items():
        arguments = shared | dict(own)
        if arguments.get("method") != "factor-neutral":  # shared factors are for that method alone
            arguments["factors"] = own.get("factors")
        requests[str(name)] = Request.from_keywords(arguments)
    return requests


def _rows(held: BookPricer, start: date | str | None, end: date | str | None) -> range:
    """The rows of the test, which leave enough of the book's history before them to fit a hedge."""
    market, first = held.market, first_date(held.market, held.drivers, held.delta())
    most = round(_DEFAULT_YEARS * PERIODS_PER_YEAR[market.spacing]) + 1
    if len(rows := replay.rows_to_replay(held, start, end, most)) < 3:
        raise InputError(
            f"There are {len(rows)} dates to test hedges on. The history runs from "
            f"{market.dates[0]:%Y-%m-%d} to {market.as_of}; choose a start and an end within it."
        )
    if market.dates[rows[0]] < (earliest := market.dates[market.dates >= first][: LEAST_MOVES + 1][-1]):
        raise InputError(
            f"A hedge is fitted on at least {LEAST_MOVES} moves, and the book's history starts on "
            f"{first:%Y-%m-%d}. Choose a start from {earliest:%Y-%m-%d} on."
        )
    return rows
