"""Downloads a market's histories in parallel, and falls back on a second source where the first fails."""

import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, replace
from datetime import date, timedelta

import pandas as pd

from risk.core.deadline import within
from risk.core.errors import DataUnavailable, InputError
from risk.core.parallel import Progress
from risk.ingest.downloads import yahoo
from risk.ingest.downloads.series import SERIES
from risk.ingest.downloads.services import SERVICES, Service
from risk.ingest.downloads.spans import DAY, Span
from risk.ingest.downloads.store import FRESH_SECONDS, Entry, Store
from risk.ingest.downloads.transport import PUBLISHERS, NoAnswer, Transport
from risk.ingest.downloads.updating import update_history

STORED_CURVE_AGE = 2
"""Weekdays by which a curve that failed to update may be behind and still be used: today and a holiday."""

_AT_ONCE = 4  # histories of one publisher
_SHORTEST_CURVE = timedelta(days=730)
_GRACE = 1.0  # seconds past its deadline, in which a download can raise its own, more exact error


class YahooIndex(Service):
    """An index on Yahoo Finance. It is stored as any ticker is."""

    def download(self, transport: Transport, base: str, window: Span, part: str) -> Entry:
        """Download its closing levels."""
        return yahoo.download(self.series, window, transport)


HISTORIES: dict[str, Service] = {
    **SERVICES,
    **SERIES,
    "MOVE": YahooIndex(PUBLISHERS["yahoo"], yahoo.TITLE, date(2002, 11, 12), "^MOVE"),
}


@dataclass(frozen=True)
class Part:
    """One piece of a market: a curve, or some columns of another table.

    `choices` names the histories that can supply it, the best first. `key` is its table, as in
    `Inputs.sources`. If a part that `is_essential` cannot be had, the whole download fails.
    """

    key: str
    choices: tuple[str, ...]
    start: date
    is_essential: bool = False


@dataclass(frozen=True, eq=False)
class StoredHistory:
    """The latest unbroken stretch of a history in the store.

    It `is_complete` if it reaches back as far as was asked. `fault` says why its update failed, if it did.
    """

    name: str
    table: pd.DataFrame
    is_complete: bool
    fault: str = ""

    @property
    def service(self) -> Service:
        """Its publisher and terms."""
        return HISTORIES[self.name]

    @property
    def last(self) -> date:
        """Its latest date, or the earliest possible if it has none."""
        return Span.of(self.table).last if len(self.table) else date.min

    def weekdays_behind(self, day: date) -> int:
        """How many weekdays up to a day it lacks."""
        return Span(self.last + DAY, day).weekdays

    def is_current(self, day: date) -> bool:
        """Whether it is recent enough to be used on `day`."""
        is_stored_curve = self.fault and self.name in SERVICES
        return self.weekdays_behind(day) <= (STORED_CURVE_AGE if is_stored_curve else self.service.lag)

    def is_long_enough(self, since: date) -> bool:
        """Whether it can be used. A partial curve must span two years and reach back to `since`."""
        if self.is_complete or self.name not in SERVICES:
            return True
        return len(self.table) > 0 and Span.of(self.table).first <= min(since, self.last - _SHORTEST_CURVE)


class MarketDownloader:
    """Updates the stored histories up to `end`, for a market on `day`. If `offline`, it only reads them."""

    def __init__(
        self, store: Store, transport: Transport, day: date, end: date, offline: bool, refresh: bool
    ) -> None:
        self.store, self.transport, self.day, self.end = store, transport, day, end
        self.offline, self.refresh = offline, refresh
        self._slots = {publisher: threading.Semaphore(_AT_ONCE) for publisher in PUBLISHERS.values()}
        self._unreachable: dict[str, str] = {}

    def gather(self, parts: Sequence[Part], progress: Progress | None = None) -> list[list[StoredHistory]]:
        """For each part, the stored history of every source that was tried, in order."""
        pool = ThreadPoolExecutor(max(len(parts), 1))
        try:
            futures = [pool.submit(self._try_sources, part) for part in parts]
            for done, future in enumerate(as_completed(futures), 1):
                future.result()
                if progress:
                    progress(done, len(parts))
        finally:
            pool.shutdown(wait=False)
        return [future.result() for future in futures]

    def _try_sources(self, part: Part) -> list[StoredHistory]:
        found = []
        for at, name in enumerate(part.choices):
            wanted = Span(max(part.start, HISTORIES[name].first), self.end)
            # Each choice leaves the next ones their share of the time.
            seconds = (self.transport.deadline - time.monotonic()) / (len(part.choices) - at)
            fault = "" if self.offline else self._update(name, wanted, seconds, part.is_essential)
            found.append(last := self._stored(name, wanted, fault))
            if last.is_complete and last.is_current(self.day):
                break
        return found

    def _update(self, name: str, wanted: Span, seconds: float, is_essential: bool) -> str:
        """Download what the store lacks, and say why if that fails."""
        service, entry = HISTORIES[name], _entry_name(name)
        base, missing = service.publisher.address(), wanted.less(self.store.read(entry).spans)
        is_unpublished = all(Span(span.first, self.end).weekdays <= service.lag for span in missing)
        if not self.refresh and (not missing or (is_unpublished and self.store.age(entry) < FRESH_SECONDS)):
            return ""
        transport = replace(self.transport, deadline=time.monotonic() + seconds)

        def update() -> None:
            with self._slots[service.publisher]:
                if base in self._unreachable and not is_essential:
                    raise DataUnavailable(self._unreachable[base])
                try:
                    if isinstance(service, YahooIndex):
                        yahoo.update_prices(self.store, service.series, wanted, transport, self.refresh)
                    else:
                        update_history(self.store, entry, service, wanted, transport, base, self.refresh)
                except DataUnavailable as error:
                    if isinstance(error.__cause__, NoAnswer):
                        self._unreachable[base] = str(error.__cause__)
                    raise

        try:
            within(seconds + _GRACE, update)
        except TimeoutError:
            return str(transport.stalled(service.title))
        except yahoo.UnknownTicker:
            return f"{service.title} has no figures for {service.series}."
        except InputError as error:
            return str(error.__cause__ if isinstance(error.__cause__, DataUnavailable) else error)
        return ""

    def _stored(self, name: str, wanted: Span, fault: str) -> StoredHistory:
        entry = self.store.read(_entry_name(name))
        span = max((span for span in entry.spans if span.first <= wanted.last), default=None)
        if span is None:
            return StoredHistory(name, Entry().table, False, fault)
        table = Span(max(span.first, wanted.first), min(span.last, wanted.last)).rows(entry.table)
        if isinstance(HISTORIES[name], YahooIndex):
            table = table.set_axis([name], axis=1)
        return StoredHistory(
            name, table.dropna(how="all"), not Span(wanted.first, span.first - DAY).weekdays, fault
        )


def _entry_name(name: str) -> str:
    if isinstance(service := HISTORIES[name], YahooIndex):
        return f"prices-{service.series}"
    return f"curves-{name}" if name in SERVICES else f"series-{name}"
