"""A run with nobody watching: load the data, refuse it if stale, then build, store and send the report."""

import os
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd

from risk.core.errors import DataUnavailable, InputError
from risk.core.executor import Progress
from risk.ingest.inputs import Inputs, Source
from risk.market.history import to_timestamp
from risk.market.market import Market
from risk.report import delivery
from risk.report.building import build_report, identity, timestamp
from risk.report.config import ReportConfig
from risk.report.continuity import is_like
from risk.report.document import Report
from risk.report.freshness import age, overdue, overdue_holdings
from risk.report.publishing import publish, run_files
from risk.report.record import file_hashes
from risk.report.runs import open_run, run_folders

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

    A breach or a failed delivery raises nothing: see the result's `status` and `undelivered`.

    Parameters
    ----------
    config : ReportConfig or path of a TOML file, optional
    out : path, optional
        By default the config's `out`, or else "reports".
    allow_stale : bool, optional
        Label data that is too old for today, instead of raising `DataUnavailable`. By default only
        without a config. A stated `as_of` is never stale.
    **data
        `curves`, `book`, `as_of` and the other fields of `Inputs`, in place of the config's. Each table
        may be a file or a DataFrame. With no data named at all, the simulated sample is used.
    """
    began, strict = timestamp(), not (config is None if allow_stale is None else allow_stale)
    config = with_data(config, data)
    current = config.data.as_of is None
    strict = strict and current and config.data.sample_name is None
    market = replace(config.data, as_of=None).load_market()
    if not current:
        market = _on(market, config)
    elif strict and (late := overdue(market, config.freshness, date.today())):
        raise _stale(late)
    config = _dated(config, market.as_of)
    book = config.data.load_book()
    if strict and (late := overdue_holdings(book, market, config.freshness, date.today())):
        raise _stale(late)
    folder = _folder(config, out)
    report = build_report(
        book, market, config, history=folder, files=file_hashes(config), executor=executor, progress=progress
    )
    files = run_files(report, config)
    report = replace(report, folder=publish(folder, report, files, began if current else None))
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

    Returns, by date, "var" and "es" as positive losses, "status" and "folder" of the runs that were added.
    `end` is by default `as_of`, or the last date. The other arguments are those of `write_report`.
    """
    config = with_data(config, data)
    market = config.data.load_market()
    days = market.dates[market.dates.slice_indexer(to_timestamp(start), end and to_timestamp(end))]
    if days.empty:
        raise InputError(
            f"The history has no date from {start} to {end or market.as_of}. "
            f"Choose dates from {market.dates[0]:%Y-%m-%d} to {market.as_of}."
        )
    rows = _backfilled(config, market, days, _folder(config, out), executor, progress)
    return pd.DataFrame(rows, columns=["as_of", "var", "es", "status", "folder"]).set_index("as_of")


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
    kept: dict[str, Any] = vars(config.data) | ({"sample": None} if given.sources else {})
    if given.sample is not None:
        kept = {key: value for key, value in kept.items() if key in ("as_of", "currency")}
    changed = {key: getattr(given, key) for key, value in data.items() if value is not None}
    return config.changed(data=Inputs(**kept | changed))


def _backfilled(
    config: ReportConfig,
    market: Market,
    days: pd.DatetimeIndex,
    out: Path,
    executor: Executor | None,
    progress: Progress | None,
) -> Iterator[tuple[Any, ...]]:
    stored = dict(run_folders(out))
    for done, day in enumerate(days, 1):
        then = market.at(day)
        wanted = identity(config, then, then.provenance.simulated)
        if not any(is_like(open_run(run), wanted) for run in stored.get(str(then.as_of), ())):
            dated = _dated(config.changed(data=replace(config.data, as_of=then.as_of)), then.as_of)
            try:
                book, files = dated.data.load_book(), file_hashes(dated)
                report = build_report(
                    book, then, dated, history=out, files=files, backfilled=True, executor=executor
                )
            except InputError as error:
                raise type(error)(f"Backfill stopped at {then.as_of}: {error}", error.option) from error
            yield (
                day,
                report.var,
                report.es,
                report.status,
                publish(out, report, run_files(report, dated), None),
            )
        if progress:
            progress(done, len(days))


def _stale(late: list[str]) -> DataUnavailable:
    return DataUnavailable(
        f"Stale data. {' '.join(late)} No report was written. Update the data, report on a past date with "
        "as_of (--as-of), or allow older data under [freshness] (--max-age)."
    )


def _folder(config: ReportConfig, out: Place | None) -> Path:
    if not isinstance(out, str | os.PathLike | None):
        raise InputError(f"out is a {type(out).__name__}. Give the path of a folder.")
    return Path(out or config.out or "reports").expanduser()


def _on(market: Market, config: ReportConfig) -> Market:
    """The market on the stated date. Past its end, a day off takes the last close."""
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


def _dated(config: ReportConfig, day: date) -> ReportConfig:
    """The config with `{date}` filled in, in the path of its book."""
    if not (book := config.data.book):
        return config
    places = [
        os.fspath(place).replace("{date}", str(day)) if isinstance(place, str | os.PathLike) else place
        for place in book.places
    ]
    for given, place in zip(book.places, places, strict=True):
        if isinstance(place, str) and "{date}" in str(given) and not Source((place,)).paths()[0].exists():
            raise DataUnavailable(
                f"There is no book for {day}: {place} is missing. Try again when it is there."
            )
    return config.changed(data=replace(config.data, book=replace(book, places=tuple(places))))
