"""From a book and its market to a report, in memory."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from datetime import UTC, date, datetime
from functools import partial
from pathlib import Path
from typing import Any

from risk.core.errors import InputError
from risk.core.executor import Progress
from risk.core.json_values import plain
from risk.market.market import Market
from risk.pricing import Book
from risk.report import continuity, record, sections
from risk.report.config import ReportConfig
from risk.report.document import Report
from risk.report.freshness import overdue, overdue_holdings
from risk.report.layout import Section, Table
from risk.report.limits import limit_use
from risk.report.measures import Measures
from risk.report.runs import SCHEMA_VERSION


def build_report(
    book: Book,
    market: Market,
    config: ReportConfig | None = None,
    *,
    history: Path | None = None,
    files: Sequence[dict[str, str]] = (),
    backfilled: bool = False,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Report:
    """Work out a report without writing or sending it. A section that cannot be worked out says why.

    Parameters
    ----------
    config : ReportConfig, optional
        Its title, analysis and limits are used. Its data is not loaded: `book` and `market` are.
    history : Path, optional
        A report folder, whose earlier runs give the trend and the change of VaR. It is only read.
    files : list of dict
        Hashes of the files behind the data, to record beside those of the tables.
    backfilled : bool
        Mark it as worked out after its date.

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
    measures = Measures(book, market, config.analysis, executor)
    for tag in measures.tags:
        measures.pricer.groups(tag)
    var, limits = measures.var, limit_use(measures, config.limits)
    summary = identity(config, market, var.provenance.simulated) | {
        "generated": timestamp(),
        "backfilled": backfilled,
        "status": limits.status,
        **{name: getattr(var, name) for name in ("var", "es", "std_error", "value", "dv01", "paths")},
        "seed": config.analysis.seed,
        "positions": len(measures.pricer.ids),
        "book_as_of": book.as_of,
        "source": var.provenance.source,
        "left_out": var.provenance.left_out,
        "stale": _stale(book, market, config),
        "data_warnings": measures.data_warnings,
    }
    earlier = continuity.Earlier.of(history, summary) if history else continuity.Earlier()
    since = earlier.since(market)
    change, summary["previous"] = continuity.change_section(measures, earlier)
    summary["outcomes"] = continuity.outcomes(market, earlier)
    makers: dict[str, Callable[[Measures], Section]] = {
        "limits": lambda _: Section(
            {"checks": Table("Use of each limit, worst first", limits.table, len(limits.table))}
        ),
        "risk": sections.risk_section,
        "change": lambda _: change,
        "trend": partial(continuity.trend_section, earlier=earlier, summary=summary),
        "curves": partial(sections.curve_section, since=since),
        "exposures": sections.exposure_section,
        "stress": sections.stress_section,
        "pnl": partial(sections.pnl_section, since=since),
        "backtest": sections.backtest_section,
        "hedge": sections.hedge_section,
        "positions": sections.position_section,
        "quality": sections.quality_section,
        "omissions": sections.omission_section,
    }
    made = {}
    for done, (key, make) in enumerate(makers.items(), 1):
        try:
            made[key] = make(measures)
        except InputError as error:
            if key == "stress" and config.analysis.scenarios != ("standard",):
                raise
            made[key] = Section({}, missing=str(error))
        if progress:
            progress(done, len(makers))
    made_from = {
        "versions": record.versions(),
        "inputs": [*files, *record.table_hashes(book, market)],
        "settings": record.settings_of(config),
    }
    return Report(plain(summary | {"since": since}), made, made_from, limits, var, var.provenance)


def identity(config: ReportConfig, market: Market, simulated: bool) -> dict[str, Any]:
    """The part of a report's summary that says what it measures."""
    return {
        "schema_version": SCHEMA_VERSION,
        "title": config.title,
        "as_of": str(market.as_of),
        "currency": market.currency,
        "simulated": simulated,
        **config.analysis.model_dump(include={"confidence", "horizon", "method"}),
    }


def timestamp() -> str:
    """The time now, as ISO text in UTC."""
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def _stale(book: Book, market: Market, config: ReportConfig) -> list[str]:
    """What is too old for the report's date: today, unless another was chosen."""
    if market.provenance.simulated and config.data.sample_name:
        return []
    today = market.as_of if market.date_was_chosen else date.today()
    return overdue(market, config.freshness, today) + overdue_holdings(book, market, config.freshness, today)
