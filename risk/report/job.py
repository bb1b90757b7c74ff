"""The scheduled job: load the data, refuse it if it is stale, then build, store and send the report."""

import hashlib
import os
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd

from risk.core.errors import DataUnavailable, InputError, Remedy
from risk.core.parallel import Progress
from risk.dates.days import to_timestamp
from risk.ingest.inputs import Inputs
from risk.market.market import Market
from risk.pricing import book_on
from risk.report import delivery
from risk.report.advice import advice_for_config
from risk.report.book_source import BookSource
from risk.report.building import build_report, identity, timestamp
from risk.report.config import ReportConfig, is_file_name
from risk.report.document import Report
from risk.report.freshness import age, overdue, overdue_book, overdue_holdings
from risk.report.publishing import publish, run_files
from risk.report.runs import continues_from, readable_runs, run_folders

Place = str | os.PathLike[str]


def write_report(
    config: ReportConfig | Place | None = None,
    out: Place | None = None,
    *,
    deliver: bool = True,
    allow_stale: bool | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **data: Any,
) -> Report:
    """Write report.html, report.xlsx and report.json to `out`, keep them as a dated run, and deliver them.

    A breach, a doubtful quote or a failed delivery raises nothing: see the result's `status` and
    `undelivered`.

    Parameters
    ----------
    config : ReportConfig or path of a TOML file, optional
        The data, analysis, limits and delivery.
    out : path, optional
        By default the config's `out`, or else "reports".
    deliver : bool
        Send the config's mail and webhook.
    allow_stale : bool, optional
        Label data that is too old for today, instead of raising `DataUnavailable`. By default only
        without a config. A stated `as_of` is never stale.
    executor, progress : optional
        As in `value_at_risk`.
    **data
        `curves`, `book`, `as_of` and the other fields of `Inputs`, in place of the config's. Each table
        may be a file or a DataFrame. With no data named at all, the simulated sample is used.

    Returns
    -------
    Report
        With its stored run in `folder`.

    Raises
    ------
    DataUnavailable
        If the data is stale or cannot be reached.
    InputError
        If the input is bad, or the folder cannot be written.
    """
    began = timestamp()
    if allow_stale is None:
        allow_stale = config is None
    with advice_for_config(config, _given_keys(data)):
        config = with_data(config, data)
        current = config.data.as_of is None
        allow_stale = allow_stale or (config.freshness.allow_stale and config.freshness.max_age is None)
        strict = current and not allow_stale and config.data.sample_name is None
        market = config.data.load_market(latest=True)
        if not current:
            market = _on_stated_date(market, config)
        elif strict:
            _refuse_stale(overdue(market, config.freshness, date.today()), market, "max_age")
        books = BookSource(config.data, market.as_of)
        if strict:
            book = book_on(books.on(market.as_of), market.as_of)
            _refuse_stale(overdue_book(book, market, config.freshness), market, "max_book_age")
            _refuse_stale(overdue_holdings(book, market, config.freshness, date.today()), market, "max_age")
        report, files = _build_run(
            books, market, config, _folder(config, out), executor=executor, progress=progress
        )
    report = publish(_folder(config, out), report, files, began if current else None)
    return replace(report, undelivered=delivery.send(report, files, config)) if deliver else report


def backfill(
    config: ReportConfig | Place | None,
    start: date | str,
    end: date | str | None = None,
    out: Place | None = None,
    *,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **data: Any,
) -> pd.DataFrame:
    """Store a run for each date of the history from `start` to `end` that has none. Nothing is delivered.

    Parameters
    ----------
    config : ReportConfig or path of a TOML file, or None
        The data, analysis and limits.
    start, end : date or "YYYY-MM-DD"
        Both included. `end` is by default `as_of`, or the last date.
    out, executor, progress : optional
        As in `write_report`.
    **data
        As in `write_report`.

    Returns
    -------
    DataFrame
        By date, "var" and "es" as positive losses, "status" and "folder" of the runs that were added.
        `.attrs["notes"]` name the stored runs that were damaged, and any doubtful quotes.

    Raises
    ------
    InputError
        If the history has no such dates, or a date's report cannot be made. Earlier dates stay stored.
    """
    with advice_for_config(config, _given_keys(data)):
        config = with_data(config, data)
        return _backfill(config, start, end, _folder(config, out), executor, progress)


def _backfill(
    config: ReportConfig,
    start: Any,
    end: Any,
    folder: Path,
    executor: Executor | None,
    progress: Progress | None,
) -> pd.DataFrame:
    market = config.data.load_market()
    days = market.dates[market.dates.slice_indexer(to_timestamp(start), end and to_timestamp(end))]
    if days.empty:
        raise InputError(
            f"The history has no date from {start} to {end or market.as_of}. "
            f"Choose dates from {market.dates[0]:%Y-%m-%d} to {market.as_of}."
        )
    stored, rows, notes = dict(run_folders(folder)), [], list[str]()
    books = BookSource(config.data, days[-1].date())
    for done, day in enumerate(days, 1):
        then = market.at(day)
        try:
            report = _backfill_date(
                config, books, then, folder, stored.get(str(then.as_of), []), notes, executor
            )
        except InputError as error:
            raise error.within(f"Backfill stopped at {then.as_of}") from None
        if report:
            rows.append((day, report.var, report.es, report.status, report.folder))
            notes += [*report.headline["earlier_runs"], *filter(None, [report.not_copied])]
            if report.headline["questions"]:
                notes += report.lines()
        if progress:
            progress(done, len(days))
    added = pd.DataFrame(rows, columns=["as_of", "var", "es", "status", "folder"]).set_index("as_of")
    added.attrs["notes"] = tuple(dict.fromkeys(notes))
    return added


def with_data(config: ReportConfig | Place | None, data: dict[str, Any]) -> ReportConfig:
    """A config, read if it is a path, with some of its data settings replaced."""
    if isinstance(config, str | os.PathLike):
        config = ReportConfig.read(config)
    elif not isinstance(config, ReportConfig | None):
        raise InputError(
            f"config is a {type(config).__name__}. Give a TOML file or a ReportConfig, and name any data: "
            "write_report(curves=..., book=..., out=...)."
        )
    config, given = config or ReportConfig(), Inputs.from_dict(data)
    kept: dict[str, Any] = vars(config.data) | ({"sample": None} if given.sources or given.market else {})
    if given.sample is not None:
        kept = {key: value for key, value in kept.items() if key in ("as_of", "currency")}
    changed = {key: getattr(given, key) for key in _given_keys(data)}
    changed["answers"] = (*kept.get("answers", ()), *given.answers)
    return config.changed(data=Inputs(**kept | changed))


def _backfill_date(
    config: ReportConfig,
    books: BookSource,
    market: Market,
    out: Path,
    stored: list[Path],
    skipped: list[str],
    executor: Executor | None,
) -> Report | None:
    """Add a run for the market's date. None if one of the runs `stored` for it is of this book."""
    config = config.changed(data=replace(config.data, as_of=market.as_of))
    wanted = identity(config, market, market.provenance.simulated, out)

    def positions() -> pd.DataFrame:
        return book_on(books.on(market.as_of), market.as_of).positions

    if any(continues_from(wanted, positions, run) for run in readable_runs(stored, skipped)):
        return None
    report, files = _build_run(books, market, config, out, backfilled=True, executor=executor)
    return publish(out, report, files, None)


def _build_run(
    books: BookSource, market: Market, config: ReportConfig, out: Path, **options: Any
) -> tuple[Report, dict[str, bytes]]:
    """Build the report, with the SHA-256 of each input file in its record, and the files of its run."""
    book, sources = books.on(market.as_of), books.of_day(market.as_of).sources
    paths = [(role, path) for role, source in sources.items() for path in source.paths()]
    scenarios = dict.fromkeys([*config.analysis.scenarios, *config.analysis.bank_scenarios])
    paths += [("scenarios", Path(name)) for name in scenarios if is_file_name(name)]
    hashes = []
    for role, path in paths:
        if path.is_file():
            with suppress(OSError), path.open("rb") as file:  # an unreadable one is for its reader to refuse
                digest = hashlib.file_digest(file, "sha256").hexdigest()
                hashes.append({"input": role, "source": path.name, "sha256": digest})
    benchmark = books.benchmark_on(market.as_of)
    report = build_report(book, market, config, benchmark=benchmark, history=out, files=hashes, **options)
    report.headline["earlier_runs"] += books.findings
    return report, run_files(report, config)


def _given_keys(data: dict[str, Any]) -> list[str]:
    return [key for key, value in data.items() if value is not None]


def _refuse_stale(late: list[str], market: Market, option: str) -> None:
    if late:
        raise DataUnavailable(
            f"Stale data. {' '.join(late)} No report was written. Update the data.",
            "as_of",
            [str(market.as_of)],
            purpose="To report on a past date",
            also=[Remedy(option, purpose="To allow older data")],
            advice=f"Or pass as_of='{market.as_of}' for that date, or allow_stale=True to label it as old.",
        )


def _folder(config: ReportConfig, out: Place | None) -> Path:
    if not isinstance(out, str | os.PathLike | None):
        raise InputError(f"out is a {type(out).__name__}. Give the path of a folder.")
    return Path(out or config.out or "reports").expanduser()


def _on_stated_date(market: Market, config: ReportConfig) -> Market:
    """The market on the config's `as_of`. A holiday after the data's end takes the last close."""
    wanted = to_timestamp(config.data.as_of or market.as_of).date()
    if wanted <= market.as_of or config.data.sample_name or wanted > date.today():
        return market.at(wanted)
    following = date.fromordinal(wanted.toordinal() + 1)
    if age(market.as_of, following, market.currencies.values(), config.freshness.holidays) > 1:
        raise DataUnavailable(
            f"There is no data for {wanted}: the curves end on {market.as_of}. No report was written. "
            "Try again when it has arrived, or choose an earlier date."
        )
    return market.at(market.as_of)
