"""The report's backtest, on the books as they were held.

Each run caches the days that it scores, so that the next run scores only its own new day.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

import risk
from risk.core.errors import InputError
from risk.market.moves.spacing import BUSINESS_DAYS
from risk.market.quality.questions import DoubtfulQuotes
from risk.report.books import PastBooks, consecutive_dates, day_keys, short_key
from risk.report.layout import ReportTable, Section, flat
from risk.report.measures import Measures
from risk.report.runs import BACKTEST, StoredRun, cached_table
from risk.report.sections import own_notes
from risk.var import BacktestResult, backtest

_USUAL_DAYS, _FEWEST_NEW = 250, 5
_MODELLED_FLOWS = 1_000_000  # payments that one run may model over all its new days
_CAUSE = "cause:"
_SERIES = ("hypothetical", "actual")


def backtest_section(measures: Measures, books: PastBooks, runs: Sequence[StoredRun]) -> Section:
    """Test past VaR against the P&L that followed, reusing days cached by `runs` (oldest first)."""
    market, asked = measures.market, measures.analysis.backtest_days
    if asked == 0:
        raise InputError("The config sets backtest_days to 0.")
    options: dict[str, Any] = measures.analysis.var_options | {"paths": None, "horizon": None}
    wanted = asked or _USUAL_DAYS
    # The first forecast needs earlier moves to learn from: a year of them, or half of a short history.
    testable = max(len(market.dates) // 2, len(market.dates) - 251)
    dates = market.dates[-1 - min(wanted, testable) :]
    if len(dates) < 2:
        raise InputError("The history has no move to test.")
    keys = _keys(measures, books, dates, options)
    known = _cached_days(runs, keys)
    missing = keys.index.difference(known.index)
    affordable = max(_MODELLED_FLOWS // max(measures.pricer.modelled_flows, 1), _FEWEST_NEW)
    most = len(missing) if asked else affordable
    new = _score_days(measures, books, dates, missing[max(len(missing) - most, 0) :], options)
    new = new.assign(key=keys)
    days = pd.concat([table for table in (known, new) if len(table)]).sort_index()
    notes = [note for own in days["notes"].dropna().iloc[-1:] for note in own.splitlines()]
    if len(missing) > most:
        notes.append(
            f"Each day reruns the models of callables and pools, so a run scores {most:,} new days until "
            f"there are {len(keys):,}. Set backtest_days to score them all at once."
        )
    results = {name: _result(days, name, measures) for name in _SERIES}
    if (tested := results["hypothetical"]) is None:
        return Section(
            {}, missing=f"No day could be tested. {days['reason'].iloc[-1]}", cached={BACKTEST: new}
        )
    tables, drawn = _tables(tested, ""), [tested.plot]
    if (actual := results["actual"]) is not None:
        tables |= _tables(actual, "actual_")
        drawn.append(actual.plot)
    return Section(tables, drawn, [*_coverage(tested, books), *notes], cached={BACKTEST: new})


def _keys(
    measures: Measures, books: PastBooks, dates: pd.DatetimeIndex, options: dict[str, Any]
) -> pd.Series:
    """For each date of P&L, a hash of all that its score depends on: books, quotes, settings and version."""
    keys, settings = day_keys(books, measures.market, dates), (options, risk.__version__)
    pairs = zip(dates[:-1], keys.iloc[:-1], keys.iloc[1:], strict=True)
    return pd.Series(
        [short_key(day >= books.first_with_positions, *both, settings) for day, *both in pairs],
        dates[1:],
        "str",
    )


def _cached_days(runs: Sequence[StoredRun], keys: pd.Series) -> pd.DataFrame:
    """The cached days whose keys still match. Days that a doubtful quote held up are scored again."""
    tables = [table for run in runs if (table := cached_table(run, BACKTEST)) is not None and len(table)]
    if not tables:
        return pd.DataFrame(index=keys.index[:0])
    days = pd.concat(tables)
    days = days[(days["key"].to_numpy() == keys.reindex(days.index).to_numpy()) & ~days["in_doubt"]]
    return days[~days.set_index("series", append=True).index.duplicated(keep="last")]


def _score_days(
    measures: Measures,
    books: PastBooks,
    dates: pd.DatetimeIndex,
    wanted: pd.DatetimeIndex,
    options: dict[str, Any],
) -> pd.DataFrame:
    """A row for each wanted date and series, with its figures or the reason why it has none."""
    opening = pd.Series(dates[:-1], dates[1:])
    has_book = (opening[wanted] >= books.first_with_positions).to_numpy()
    tables = []
    for as_held, days in ((False, wanted[~has_book]), (True, wanted[has_book])):
        for span in consecutive_dates(dates, days):
            try:
                book = books.between(opening[span[0]], span[-1]) if as_held else measures.book
                tested = backtest(
                    book,
                    measures.market,
                    span[0].date(),
                    span[-1].date(),
                    executor=measures.executor,
                    **options,
                )
            except InputError as error:
                rows = {
                    "series": _SERIES[0],
                    "reason": error.cause,
                    "in_doubt": isinstance(error, DoubtfulQuotes),
                }
                tables.append(pd.DataFrame(rows, span).assign(notes=None))
                continue
            # Notes that start with a count are about this span alone.
            notes = "\n".join(note for note in own_notes(tested, measures) if not note[0].isdigit())
            tables.append(_rows(tested, _SERIES[0]).assign(notes=notes))
            if tested.actual is not None:
                actual = _rows(tested.actual, _SERIES[1])
                # Without both days' books, the trades and marks of several days would count as one's.
                known = [books.has_actual_pnl(opening[day], day) for day in actual.index]
                tables.append(actual[known])
    table = pd.concat(tables) if tables else pd.DataFrame(index=wanted)
    return table.rename_axis("date")


def _rows(tested: BacktestResult, series: str) -> pd.DataFrame:
    scored = tested.table.drop(columns=["breach", "tested"]).join(tested.causes.add_prefix(_CAUSE))
    rows = pd.concat([scored.assign(reason=""), tested.left_out.to_frame("reason")])
    return rows.assign(series=series, in_doubt=(rows["reason"] != "") & bool(tested.questions))


def _result(days: pd.DataFrame, series: str, measures: Measures) -> BacktestResult | None:
    """The tests on one kind of P&L, hypothetical or actual. None if no day has it."""
    days = days[days["series"] == series]
    scored = days[days["reason"] == ""]
    if scored.empty:
        return None
    causes = scored.filter(like=_CAUSE).dropna(how="all").dropna(axis=1, how="all").fillna(0.0)
    columns = scored.columns.intersection(["forecast_on", "pnl", "var", "es", "theoretical"])
    table = scored[columns].dropna(axis=1)
    settings = measures.var.settings
    return BacktestResult(
        table.assign(tested=True, breach=table["pnl"] < -table["var"]),
        days.loc[days["reason"] != "", "reason"],
        replace(measures.var.provenance, notes=()),
        settings.confidence,
        round(BUSINESS_DAYS[measures.market.spacing]),
        settings.method,
        pnl_kind=series,
        causes=causes.rename(columns=lambda name: name.removeprefix(_CAUSE)),
    )


def _tables(tested: BacktestResult, prefix: str) -> dict[str, ReportTable]:
    breaches = tested.breaches[["pnl", "var", "cause"]].iloc[::-1]
    return {
        f"{prefix}tests": ReportTable(f"Tests of {tested.label}", flat(tested.tests, "test")),
        f"{prefix}breaches": ReportTable(
            f"Losses beyond VaR, on {tested.pnl_kind} P&L", flat(breaches, "as_of"), 10
        ),
        f"{prefix}days": ReportTable(
            f"Each forecast, with {tested.pnl_kind} P&L", flat(tested.days, "as_of"), 0
        ),
    }


def _coverage(tested: BacktestResult, books: PastBooks) -> list[str]:
    """Sentences that say which days are tested, and on which books."""
    table, left_out, first = tested.table, tested.left_out, books.first_with_positions
    notes = [f"{len(table):,} forecasts from {table.index[0]:%Y-%m-%d} to {table.index[-1]:%Y-%m-%d}."]
    as_held = int((table["forecast_on"] >= first).sum())
    if as_held:
        notes.append(f"The latest {as_held:,} are on the books as they were, from {first:%Y-%m-%d}.")
    if older := sum(not books.has_book(day) for day in table["forecast_on"] if day >= first):
        notes.append(f"{older:,} of those dates have no book and hold the one before, with no actual P&L.")
    if as_held < len(table):
        notes.append(
            f"The book of {len(table) - as_held:,} days is not known. Each is tested on the book of the run "
            "that scored it, with the same remaining maturities, and has no actual P&L."
        )
    if len(left_out):
        latest = f"{left_out.index[-1]:%Y-%m-%d}: {left_out.iloc[-1]}"
        notes.append(f"{len(left_out):,} more could not be scored. The latest is {latest}")
    return notes
