"""Builds a report in memory from a book and its market."""

import platform
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from datetime import UTC, date, datetime
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

import risk
from risk.core.errors import InputError
from risk.core.json_values import json_ready
from risk.core.parallel import Progress
from risk.funds.reconciliation import reconciliation_caution
from risk.ingest.inputs import by_key
from risk.market.market import Market
from risk.pricing import Book, BookHistory
from risk.report import continuity, sections
from risk.report.backtesting import backtest_section
from risk.report.bank import bank_section
from risk.report.books import PastBooks, table_digest
from risk.report.breaches import limit_section
from risk.report.config import ReportConfig
from risk.report.contents import CONTENTS
from risk.report.document import Report
from risk.report.doubts import AS_GIVEN, AS_SLIPS, doubt_section, doubt_summary, under_reading
from risk.report.freshness import overdue, overdue_book, overdue_holdings
from risk.report.fund import fund_summary
from risk.report.groups import groups_section
from risk.report.layout import Section
from risk.report.ledger import ledger_of
from risk.report.limits import LimitUse, limit_use, under_both_readings
from risk.report.measures import Measures
from risk.report.outcomes import ledger_start, outcomes
from risk.report.pnl import pnl_section
from risk.report.runs import ROWS, SCHEMA_VERSION, book_name


def build_report(
    book: Book | BookHistory,
    market: Market,
    config: ReportConfig | None = None,
    *,
    benchmark: Book | BookHistory | None = None,
    history: Path | None = None,
    files: Sequence[dict[str, str]] = (),
    backfilled: bool = False,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Report:
    """Work out a report without writing or sending it. A section that cannot be worked out says why.

    If a figure or a limit rests on a doubtful quote, the report asks about it and gives both readings.

    Parameters
    ----------
    book : Book or BookHistory
        The positions. A history also gives the earlier books for the P&L and the backtest.
    market : Market
        Their market, on the report's date.
    config : ReportConfig, optional
        Its title, analysis and limits are used. Its data is not loaded: `book` and `market` are.
    benchmark : Book or BookHistory, optional
        What the book is measured against, and the reference portfolio of a limit on relative VaR.
    history : Path, optional
        A report folder, whose earlier runs give the trend, the change of VaR and the earlier books. It is
        only read.
    files : list of dict
        Hashes of the files behind the data, to record beside those of the tables.
    backfilled : bool
        Mark it as worked out after its date.
    executor, progress : optional
        As in `value_at_risk`.

    Returns
    -------
    Report
        With `to_html`, `to_xlsx` and `to_json`.

    Raises
    ------
    InputError
        If the book cannot be priced on the market, or the config names a tag or scenario that is not there.

    Examples
    --------
    >>> import risk
    >>> report = build_report(*risk.sample(), ReportConfig(analysis={"paths": 4096, "backtest_days": 0}))
    >>> report.status, report.to_html()[:15]
    ('ok', b'<!DOCTYPE html>')
    """
    config = config or ReportConfig()
    if not isinstance(config, ReportConfig):
        raise InputError(f"config is a {type(config).__name__}. Give a ReportConfig: see ReportConfig.read.")
    book_history = book if isinstance(book, BookHistory) else None
    # `measures` treats any doubtful quotes as slips, and `original` leaves them unanswered.
    original = Measures.of(book, market, config.analysis, executor, benchmark)
    book = original.book
    measures, limits, doubts = _measure_under_doubt(original, config)
    var = measures.var
    summary = identity(config, market, var.provenance.simulated, history) | {
        "generated": timestamp(),
        "backfilled": backfilled,
        **_figures(measures, limits),
        "std_error": var.std_error,
        "paths": var.paths,
        "seed": config.analysis.seed,
        "positions": len(measures.pricer.ids),
        "book_as_of": measures.pricer.book.as_of,
        "book_labels": book.labels,
        "book_fund": measures.pricer.book.fund_facts,
        "fund": under_reading(AS_SLIPS, measures.market, lambda seen: fund_summary(measures.on(seen)))[0],
        "differences": reconciliation_caution(book, measures.market),
        "source": var.provenance.source,
        "left_out": var.provenance.left_out,
        "coverage": var.provenance.to_dict()["coverage"],
        "stale": _stale(book, market, config),
        "data_warnings": measures.data_warnings,
        "questions": [],
        "readings": None,
        **doubts,
    }
    earlier = continuity.EarlierRuns.of(history, summary, measures) if history else continuity.EarlierRuns()
    since = earlier.since(market)
    summary["earlier_runs"] = earlier.findings
    summary["previous"] = earlier.previous
    # A filing shows no day's trades or marks, so its P&L is hypothetical however many runs there are.
    books = PastBooks(
        measures.pricer, () if book.filing else earlier.runs, None if book.filing else book_history
    )
    summary |= {"book_key": books.key(books.as_of), "pnl": None}
    opening = ledger_start(measures, since)
    ledger, _ = under_reading(
        AS_SLIPS,
        measures.market,
        lambda seen: ledger_of(measures.on(seen), books, earlier.runs_with_caches, opening),
    )
    summary["outcomes"] = outcomes(original, earlier, books, ledger)

    made = {"questions": doubt_section(summary, limits.table)} if doubts else {}
    sections_with_history: dict[str, Callable[[Measures], Section]] = {
        "limits": lambda _: limit_section(limits, earlier.runs, summary),
        "bank": partial(bank_section, runs=earlier.runs),
        "pnl": partial(pnl_section, books=books, ledger=ledger, since=since, summary=summary),
        "groups": partial(groups_section, made=made),
        "change": partial(continuity.change_section, earlier=earlier, books=books, summary=summary),
        "trend": partial(continuity.trend_section, earlier=earlier, summary=summary),
        "curves": partial(sections.curve_section, since=since),
        "backtest": partial(backtest_section, books=books, runs=earlier.runs_with_caches),
        "quality": lambda measures: sections.quality_section(measures, original.quality),
    }
    makers = {
        part.key: part.make or sections_with_history[part.key] for part in CONTENTS if part.applies(measures)
    }
    for done, (key, make) in enumerate(makers.items(), 1):
        try:
            made[key] = _make_section(make, measures)
        except InputError as error:
            if key == "stress" and config.analysis.scenarios != ("standard",):
                raise
            made[key] = Section({}, missing=error.cause)
        if progress:
            progress(done, len(makers))
    made["pnl"] = replace(made["pnl"], cached={**ledger.cached, ROWS: books.rows()})
    return Report(
        json_ready(summary | {"since": since}),
        made,
        _record(config, book, market, files),
        limits,
        var,
        var.provenance,
    )


def _measure_under_doubt(
    original: Measures, config: ReportConfig
) -> tuple[Measures, LimitUse, dict[str, Any]]:
    """The results and the limit use, with any doubtful quotes treated as slips.

    If there are such quotes, the main figures are also worked out with them as given. The third value has the
    summary's keys for both readings, and is otherwise empty.
    """

    def work(market: Market) -> tuple[Measures, LimitUse, dict[str, Any]]:
        measures = original.on(market)
        for tag in measures.tags:
            measures.pricer.groups(tag)
        limits = limit_use(measures, config.limits)
        return measures, limits, _figures(measures, limits)

    (measures, limits, as_slips), questions = under_reading(AS_SLIPS, original.market, work)
    if not questions:
        return measures, limits, {}
    (_, given_limits, as_given), others = under_reading(AS_GIVEN, original.market, work)
    questions = list({(question.series, question.date): question for question in others + questions}.values())
    doubts = doubt_summary(questions, original.market.answers, {"as_given": as_given, "as_slips": as_slips})
    return measures, under_both_readings(limits, given_limits), doubts


def _figures(measures: Measures, limits: LimitUse) -> dict[str, Any]:
    var = measures.var
    figures = {"value": var.value, "var": var.headline_var, "es": var.headline_es, "dv01": var.dv01}
    return {"status": limits.status, **figures, "var_date_held": var.var}


def _make_section(make: Callable[[Measures], Section], measures: Measures) -> Section:
    """Make a section. Doubtful quotes that only it needs, such as old ones, are noted and taken as slips."""
    section, questions = under_reading(AS_SLIPS, measures.market, lambda market: make(measures.on(market)))
    notes = [f"Taken as a slip here: {question.text}" for question in questions]
    return replace(section, notes=[*section.notes, *notes])


def identity(config: ReportConfig, market: Market, simulated: bool, out: Path | None) -> dict[str, Any]:
    """The keys of a report's summary that say which book and measure it is of. `out` is its folder."""
    return {
        "schema_version": SCHEMA_VERSION,
        "title": config.title,
        "book": book_name(config.data, out, simulated),
        "as_of": str(market.as_of),
        "currency": market.currency,
        "simulated": simulated,
        **config.analysis.model_dump(include={"confidence", "horizon", "method"}),
    }


def timestamp() -> str:
    """The time now, as ISO text in UTC."""
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def _stale(book: Book, market: Market, config: ReportConfig) -> list[str]:
    """Sentences on data that is too old for today, or for the report's date if one was chosen."""
    if market.provenance.simulated and config.data.sample_name:
        return []
    rules, today = config.freshness, market.as_of if market.date_was_chosen else date.today()
    return (
        overdue(market, rules, today)
        + overdue_book(book, market, rules)
        + overdue_holdings(book, market, rules, today)
    )


def _record(
    config: ReportConfig, book: Book, market: Market, files: Sequence[dict[str, str]]
) -> dict[str, Any]:
    """What a report was made from, so that it can be made again. Delivery is left out."""
    tables = {"book": book.positions}
    for key, held in by_key(market).items():
        history = held if isinstance(held, pd.DataFrame) else held.yields
        tables[key] = history.loc[: pd.Timestamp(market.as_of)].dropna(axis=1, how="all")
    hashes = [
        {"input": key, "source": "as loaded", "sha256": table_digest(table)} for key, table in tables.items()
    ]
    try:
        data = json_ready(config.data.to_dict())
    except InputError:  # it is held in memory
        data = None
    libraries = {name: version(name) for name in ("numpy", "scipy", "pandas")}
    return {
        "versions": {"eigenrisk": risk.__version__, "python": platform.python_version(), **libraries},
        "inputs": [*files, *hashes],
        "settings": {
            "data": data,
            **config.model_dump(mode="json", include={"analysis", "limits", "freshness"}),
        },
    }
