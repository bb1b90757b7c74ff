"""The backtest of a book over its market's history."""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from datetime import date
from functools import cache, partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from risk.config.backtest import BacktestConfig
from risk.config.var import VaRConfig
from risk.core.errors import InputError, listing
from risk.core.parallel import Progress
from risk.core.provenance import Provenance
from risk.dates.days import to_timestamp
from risk.exposure.replay import BookAt, LeftOut, constant_maturity, replay, rows_to_replay
from risk.factors.covariance.unquoted import titles
from risk.market.market import Market
from risk.market.moves.spacing import BUSINESS_DAYS, step_lengths
from risk.pricing import OLDEST_BOOK, Book, BookHistory, BookPricer, active_books, book_on, netted, pricer_for
from risk.var.backtesting.books import ActualPnL, HeldBooks, score_both, unquestioned_pricer
from risk.var.backtesting.long_days import LEAST_PATHS
from risk.var.backtesting.result import WHOLE_BOOK, BacktestResult, backtest_result
from risk.var.backtesting.scoring import observable, score_day

DEFAULT_FORECASTS = 500
"""How many of the latest forecasts are tested when no start is given."""

_LINEAR_PATHS, _OPTION_PATHS = 1024, 4096  # for each day, at a confidence of up to 99%
_MOST_GROUPS = 200


@BacktestConfig.document
def backtest(
    book: Book | BookHistory,
    market: Market,
    start: date | str | None = None,
    end: date | str | None = None,
    confidence: float | Sequence[float] = VaRConfig.confidence,
    horizon: int | None = None,
    method: str | Sequence[str] = VaRConfig.method,
    paths: int | None = None,
    seed: int = VaRConfig.seed,
    executor: Executor | None = None,
    *,
    by: str | Sequence[str] = (),
    overlapping: bool = False,
    factors: int = VaRConfig.factors,
    window: int | None = None,
    progress: Progress | None = None,
    benchmark: Book | BookHistory | None = None,
    units: str = "money",
) -> BacktestResult:
    """Each past day's VaR and ES, from the data known then, against the fully revalued P&L of the next move.

    One book keeps its remaining maturities on every day, and a history gives the book that was held on it.
    Each forecast is the one that `value_at_risk` gives for that book with the same arguments. Thousands of
    government bonds are first netted into their payments, and those keep their remaining times. Quotes are
    screened as they were on each day. A day that cannot be scored is listed in `left_out`, as is one that
    rests on a quote which was in doubt then and has no answer, or which has since proved wrong.

    The test is like for like: a risk whose move cannot be observed, such as a spread without a history or an
    issuer's own, is in neither the forecast nor the P&L, and the notes name it. A history is also tested
    on its actual P&L, with trades, carry and the user's marks, against a VaR that has those risks too.

    Parameters
    ----------
    book : Book or BookHistory
        Today's positions, or the books as they were.
    market : Market
        Its history up to `as_of` is replayed.
    start, end : date or "YYYY-MM-DD", optional
        The first and last day whose P&L is tested. By default the latest 500.
    confidence : float or list
        As in `value_at_risk`. All levels and methods run in one pass; the first of each leads the result,
        and `result.of(...)` gives the others.
    {horizon}
    method : str or list
        As in `value_at_risk`.
    {paths}
    {seed}
    executor : concurrent.futures.Executor, optional
        By default a long run starts a process for each core. The figures are the same on any.
    by : str or list of str
        Also test each group of these tags as a book of its own.
    {overlapping}
    {factors}
    {window}
    progress : callable, optional
        Called with the days done and their total.
    benchmark : Book or BookHistory, optional
        Tests relative VaR: that of the book less this one, which is scaled to the book's net assets.
    units : {"money", "percent", "bp"}
        Of every amount: the reporting currency, or shares of the book's net assets.

    Returns
    -------
    BacktestResult
        Each day's P&L, VaR and ES in the reporting currency, and the tests. For a history, its `actual`
        is the same on actual P&L.

    Raises
    ------
    DoubtfulQuotes
        If a quote on `as_of` is in doubt, or no day is free of doubt.
    InputError
        If the book cannot be priced, or no day can be tested.

    Examples
    --------
    >>> import risk
    >>> result = risk.backtest(*risk.sample(), start="2026-11-01")
    >>> list(result.days)
    ['pnl', 'var', 'es', 'breach']
    """
    config = BacktestConfig(horizon, paths, seed, overlapping, factors, window)
    if isinstance(book, BookHistory) and end is None and isinstance(market, Market):
        end = _last_known(book, market)
    book, labelled = active_books(book, market, benchmark, units, start, end)
    history = book if isinstance(book, BookHistory) else None
    pricer = _last_pricer(book, market, end)
    horizon, span = _horizon(market, config.horizon)
    cases = [
        _with_paths(VaRConfig(level, horizon, name, paths, seed, factors, window), pricer)
        for name in _listed(method)
        for level in _listed(confidence)
    ]
    if not cases:
        raise InputError("method or confidence is an empty list. Give at least one of each.")
    cases, step = list(dict.fromkeys(cases)), 1 if overlapping else span
    tags = [str(tag) for tag in _listed(() if by is None else by)]
    names = {tag: sorted(pricer.groups(tag).unique()) for tag in tags}
    rows = rows_to_replay(pricer, start, end, DEFAULT_FORECASTS, span, step)
    if history:
        rows = rows[bisect_left(rows, market.dates.searchsorted(history.dates[0])) :]
    if not rows:
        held = f"the books start on {history.dates[0]:%Y-%m-%d}, " if history else ""
        raise InputError(
            f"No forecast from {start or 'the start'} to {end or 'the end'} has a move to test it: {held}the "
            f"history runs from {market.dates[0]:%Y-%m-%d} to {market.as_of}, and each move takes {span} "
            f"{market.spacing} step(s). Choose other dates, or load a longer history."
        )
    periods = [(row, row + span) for row in rows]
    days = pd.DataFrame({"forecast_on": market.dates[rows]}, market.dates[span:][rows].rename("date"))
    tested = partial(_family, days, cases, step, span)
    provenance, untested = _provenance(pricer, market)
    provenance = labelled(provenance)
    if not history:
        books = _todays_books(pricer, _groups(names))
        replayed = replay(partial(score_day, cases), books, market, periods, executor, progress)
        return tested(replayed, provenance.noting(untested))

    # A history is tested twice: on hypothetical P&L, and on the P&L that it actually made.
    made = ActualPnL(history, market, periods, tags, executor, _half(progress, 0), provenance.scale)
    groups = _groups({tag: sorted({*names[tag], *made.names[tag]}) for tag in tags})
    held_books = HeldBooks(history, market, tags)
    books = {label: partial(held_books.on, *group) for label, group in groups.items()}
    both = replay(partial(score_both, cases, market), books, market, periods, executor, _half(progress, 1))
    hypothetical, actual = {}, {}
    for label, outcomes in both.items():
        hypothetical[label] = [day if isinstance(day, InputError) else day.hypothetical for day in outcomes]
        forecasts = [[day] * len(cases) if isinstance(day, InputError) else day.whole for day in outcomes]
        by_case = (made.scores(*groups[label], own) for own in zip(*forecasts, strict=True))
        actual[label] = list(zip(*by_case, strict=True))
    provenance = replace(
        provenance, source=listing(dict.fromkeys([market.provenance.source, history.source]))
    )
    provenance = provenance.noting(_history_notes(history, days))
    return _paired(
        tested(hypothetical, provenance.noting(untested), "hypothetical"),
        tested(actual, provenance.noting(made.notes), "actual"),
    )


def _family(
    days: pd.DataFrame,
    cases: Sequence[VaRConfig],
    step: int,
    span: int,
    replayed: Mapping[str, Sequence[Any]],
    provenance: Provenance,
    pnl_kind: str | None = None,
) -> BacktestResult:
    """A result for each group and case. The first is returned, and its `family` holds them all.

    A case is one method at one confidence. Forecasts are `step` rows apart, and each move takes `span` rows.
    """
    notes = []
    family: dict[tuple[str, str, float], BacktestResult] = {}
    for group, outcomes in replayed.items():
        for place, case in enumerate(cases):
            scores = [day if isinstance(day, InputError) else day[place] for day in outcomes]
            left_out = LeftOut(pd.Series(scores, days.index, dtype=object))
            if left_out.scored.any():
                # The tests use the first horizon that was scored, and those that follow it end to end.
                apart = (np.arange(len(days)) - left_out.scored.argmax()) * step % span == 0
                found = _result(days.assign(tested=apart), left_out, group, case, provenance, pnl_kind)
                family[group, case.method, case.confidence] = found
            elif family:
                reason = left_out.reasons.iloc[-1]
                notes.append(f"No day could be tested for {group} by {case.method}. {reason}")
            else:
                raise left_out.refusal(f"{group} by {case.method}")
    family |= {key: replace(member, family=family) for key, member in family.items()}
    first = next(iter(family.values()))
    return replace(first, provenance=first.provenance.noting(notes))


def _paired(hypothetical: BacktestResult, actual: BacktestResult) -> BacktestResult:
    """Give each hypothetical test the actual one of the same group and case."""
    family: dict[tuple[str, str, float], BacktestResult] = {}
    for key, member in hypothetical.family.items():
        family[key] = replace(member, family=family, actual=actual.family.get(key))
    return replace(hypothetical, family=family, actual=actual)


def _half(progress: Progress | None, before: int) -> Progress | None:
    """The progress callback for one of two passes, of which `before` are already done."""
    return None if progress is None else lambda done, total: progress(before * total + done, 2 * total)


def _last_known(history: BookHistory, market: Market) -> date | None:
    """The date of the last book, if the market runs on so long after it that what was held is not known."""
    last = book_on(history, max(market.as_of, history.dates[0].date())).as_of
    return last if last and (market.as_of - last).days > OLDEST_BOOK else None


def _last_pricer(book: Book | BookHistory, market: Market, end: date | str | None) -> BookPricer:
    """The pricer of one book, or of a history's last book that holds anything."""
    if not isinstance(book, BookHistory) or not isinstance(market, Market):
        return unquestioned_pricer(book, market) if isinstance(market, Market) else pricer_for(book, market)
    last = min(pd.Timestamp(market.as_of), to_timestamp(end or market.as_of, "end"))
    for day in (last, *book.dates[book.dates < last][::-1]):
        if len(held := book_on(book, day)):
            return unquestioned_pricer(held, market.at(last))
    raise InputError(
        f"{book.source} holds no position up to {last:%Y-%m-%d}, so there is nothing to backtest."
    )


def _history_notes(history: BookHistory, days: pd.DataFrame) -> list[str]:
    notes = ["Each day is tested on the book that was held at the close before it."]
    if not history.is_blotter and (older := (~days["forecast_on"].isin(history.dates)).sum()):
        notes.append(
            f"{older:,} days have no book of their own and hold the one before. Actual P&L has the trades "
            "and the marks of such days on the date of the next book."
        )
    return notes


def _listed(given: Any) -> list[Any]:
    return list(given) if pd.api.types.is_list_like(given) else [given]


def _with_paths(case: VaRConfig, pricer: BookPricer) -> VaRConfig:
    """The case with a default number of paths, which doubles each time that the tail halves below 1%."""
    usual = LEAST_PATHS if case.is_long else _LINEAR_PATHS if pricer.linear else _OPTION_PATHS
    doublings = max(math.ceil(math.log2(0.01 / case.tail) - 1e-9), 0)
    return replace(case, paths=case.paths or usual * 2**doublings)


def _horizon(market: Market, horizon: int | None) -> tuple[int, int]:
    """The horizon in business days, and in rows of the history."""
    step = round(BUSINESS_DAYS[market.spacing])
    if horizon is None:
        return step, 1
    if horizon % step:
        raise InputError(
            f"horizon is {horizon}, but the history is {market.spacing}, so it has no moves of that length "
            f"to test against. Give a multiple of {step} business days, or load daily data."
        )
    return horizon, horizon // step


def _groups(names: dict[str, list[str]]) -> dict[str, tuple[str | None, str]]:
    """The tag and the name of the whole book and of each group, by a label such as "desk: Rates"."""
    for tag, own in names.items():
        if len(own) > _MOST_GROUPS:
            raise InputError(
                f"by={tag!r} makes {len(own):,} groups, and a backtest takes at most {_MOST_GROUPS}. "
                "Choose a broader tag, or select part of the book."
            )
    groups = {f"{tag}: {name}": (tag, name) for tag, own in names.items() for name in own}
    return {WHOLE_BOOK: (None, WHOLE_BOOK), **groups}


def _todays_books(pricer: BookPricer, groups: dict[str, tuple[str | None, str]]) -> dict[str, BookAt]:
    """Today's book and its groups, with the same remaining lives on every day."""
    if not len(book := pricer.portable):
        raise InputError(f"{pricer.book.source} has no position that can be priced, so nothing to backtest.")
    members = cache(pricer.groups)
    parts = {
        label: book if tag is None else book.select((members(tag) == name).to_numpy())
        for label, (tag, name) in groups.items()
    }
    today = pricer.market.as_of
    return {
        label: partial(constant_maturity, netted(part, pricer.snapshot), today)
        for label, part in parts.items()
    }


def _provenance(pricer: BookPricer, market: Market) -> tuple[Provenance, list[str]]:
    """The provenance, with the notes that apply to any P&L, and the further notes for hypothetical P&L."""
    seen = observable(pricer)
    notes, tested = seen.notes(), {*seen.quoted, *seen.links}
    if untested := titles(label for label in pricer.drivers if label not in tested):
        notes.append(f"Not tested, and not in VaR or P&L, for lack of a history: {listing(untested, 8)}.")
    spacing = []
    if market.spacing != "daily":
        spacing.append(f"The history is {market.spacing}, and so are the moves tested.")
    if (np.abs(step_lengths(market.dates) - 1) > 0).any():
        notes.append("Where rows are missing, the move that gives the P&L is scaled to the horizon too.")
    unanswered = set(pricer.market.screened.notes) - set(market.screened.notes)  # see unquestioned_pricer
    kept = tuple(note for note in pricer.provenance.notes if note not in unanswered)
    return replace(pricer.provenance, notes=kept).noting([*market.screened.notes, *spacing]), notes


def _result(
    days: pd.DataFrame,
    left_out: LeftOut,
    group: str,
    case: VaRConfig,
    provenance: Provenance,
    pnl_kind: str | None,
) -> BacktestResult:
    table = pd.DataFrame(left_out.kept.tolist(), left_out.kept.index).join(days)
    causes = pd.DataFrame.from_dict({day: own for day, own in table.pop("causes").items() if own}, "index")
    if pnl_kind == "actual":
        del table["theoretical"]
    elif len(causes):
        causes["convexity"] = causes.pop("convexity")  # last, as the rest
    if untested := [names for names in table.pop("untested") if names]:
        names = listing(dict.fromkeys(chain(*untested)), 4)
        note = f"Not in VaR or P&L on {len(untested):,} days without a history: {names}."
        provenance = provenance.noting([note])
    return backtest_result(
        table, left_out, provenance, case, method=case.method, group=group, causes=causes, pnl_kind=pnl_kind
    )
