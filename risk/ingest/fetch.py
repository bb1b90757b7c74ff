"""Downloads curves and prices from their publishers, and keeps them in the local store."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

import pandas as pd

from risk.core.errors import DataUnavailable, InputError, check_choice, listing
from risk.core.parallel import Progress
from risk.dates.days import to_timestamp
from risk.ingest.downloads import spans, yahoo
from risk.ingest.downloads.services import SERVICES, Service
from risk.ingest.downloads.spans import DAY, PUBLICATION_LAG, Span
from risk.ingest.downloads.store import Entry, Store
from risk.ingest.downloads.transport import Transport
from risk.ingest.downloads.updating import update_history
from risk.market.history import CurveHistory

CURVE_SOURCES = (*SERVICES, "yahoo")


def fetch_curves(
    source: str = "ust",
    start: date | str | None = None,
    end: date | str | None = None,
    *,
    offline: bool = False,
    refresh: bool = False,
    store: str | os.PathLike[str] | None = None,
    base_url: str | None = None,
    timeout: float = 45.0,
    retries: int = 3,
    backoff: float = 1.0,
    progress: Progress | None = None,
) -> CurveHistory:
    """Download a curve's history, in percent. Only dates that the local store lacks are asked for.

    If any part fails, `DataUnavailable` says why. Older or partial data is never returned in its place.

    Parameters
    ----------
    source : {"ust", "ust-real", "fred", "fred-real", "ecb", "boe", "mof", "boc", "yahoo"}
        The US Treasury's par curve (from 1990) or real par curve (2003), the same from FRED (1962, 2003),
        the ECB's AAA zero curve (2004), the Bank of England's gilt zero curve (1979), Japan's (1974) or
        Canada's (2001) government yields, or Yahoo's four Treasury yield indexes.
    start, end : date or "YYYY-MM-DD", optional
        Both included. By default, all that there is.
    offline : bool
        Use the store alone.
    refresh : bool
        Download stored dates again, to pick up old revisions.
    store : path, optional
        The store's folder. By default RISK_STORE, or else the user's data folder.
    base_url : str, optional
        A mirror of the service; or set its variable, such as RISK_TREASURY_URL.
    timeout, retries, backoff : float, int, float
        Seconds of silence to allow, further tries of a request, and seconds before the first of them.
    progress : callable, optional
        Called with the number of requests done and their total.

    Returns
    -------
    CurveHistory
        Yields in percent, with the source's currency and kind of quote.

    Raises
    ------
    DataUnavailable
        If the service cannot be reached or sends part of the data or, offline, the store lacks the dates.
    InputError
        If an argument is not valid.
    """
    request = _Request(
        start, end, offline, refresh, Store(store), Transport(timeout, retries, backoff), progress
    )
    if check_choice("source of curves", source, CURVE_SOURCES) != "yahoo":
        return request.curve(SERVICES[source], f"curves-{source}", base_url)
    if base_url is not None:
        raise InputError("yfinance chooses Yahoo's address itself, so it can have no base URL.")
    yields = request.prices(list(yahoo.YIELD_INDEXES))
    return CurveHistory(yields, currency="USD", source=yahoo.TITLE, notes=yields.attrs["notes"])


def fetch_prices(
    tickers: str | Iterable[str],
    start: date | str | None = None,
    end: date | str | None = None,
    *,
    offline: bool = False,
    refresh: bool = False,
    store: str | os.PathLike[str] | None = None,
    timeout: float = 45.0,
    retries: int = 3,
    backoff: float = 1.0,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """Download closing prices from Yahoo Finance, date x ticker, adjusted for splits and dividends.

    Every ticker loads, or none does. Yahoo's Treasury indexes (^IRX, ^FVX, ^TNX, ^TYX) come as
    bond-equivalent yields in percent, under their tenors.

    Parameters
    ----------
    tickers : str or list of str
        Yahoo's symbols, such as "AAPL" or "VOD.L".
    start, end, offline, refresh, store, timeout, retries, backoff, progress : optional
        As in `fetch_curves`.

    Returns
    -------
    DataFrame
        Each share in its own currency, with minor units such as pence converted, and NaN on its market's
        holidays. `.attrs["currency"]` (or "currencies") has each ticker's currency. `.attrs["splits"]` has,
        for each ticker that split, the new shares for each old one by ISO date. `.attrs["notes"]` names
        any history that stops short.

    Raises
    ------
    DataUnavailable
        If Yahoo cannot be reached or, offline, the store lacks the dates.
    InputError
        If Yahoo does not know a ticker.
    """
    names = yahoo.tickers_of(tickers)
    if (indexes := [name for name in names if name in yahoo.YIELD_INDEXES]) and indexes != names:
        raise InputError(f'{listing(indexes)}: yields are not prices. Get them with fetch_curves("yahoo").')
    transport = Transport(timeout, retries, backoff)
    return _Request(start, end, offline, refresh, Store(store), transport, progress).prices(names)


@dataclass(frozen=True)
class _Request:
    """The arguments that `fetch_curves` and `fetch_prices` share."""

    start: date | str | None
    end: date | str | None
    offline: bool
    refresh: bool
    store: Store
    transport: Transport
    progress: Progress | None

    def curve(self, service: Service, name: str, base_url: str | None) -> CurveHistory:
        wanted = self._wanted(service.first, service.title)
        if self.offline:
            entry = self._stored(name, wanted)
        else:
            base = service.publisher.address(base_url)
            entry = update_history(
                self.store, name, service, wanted, self.transport, base, self.refresh, self.progress
            )
        if (yields := wanted.rows(entry.table)).empty:
            refusal = DataUnavailable if wanted.recent else InputError
            raise refusal(f"{service.title} has no quotes from {wanted}. Choose other dates.")
        return CurveHistory(yields, source=service.title, notes=self._offline_notes(yields), **service.terms)

    def prices(self, tickers: list[str]) -> pd.DataFrame:
        wanted, entries = self._wanted(yahoo.FIRST, yahoo.TITLE), {}
        for done, ticker in enumerate(tickers, 1):
            with suppress(yahoo.UnknownTicker):
                entries[ticker] = self._closes(ticker, wanted)
            if self.progress:
                self.progress(done, len(tickers))
        series = {ticker: wanted.rows(entry.table)["close"] for ticker, entry in entries.items()}
        if lacking := [ticker for ticker in tickers if not len(series.get(ticker, ()))]:
            raise InputError(
                f"{yahoo.TITLE} has no prices for {listing(lacking)} from {wanted}: unknown, or not listed "
                "then. Check the spelling and the exchange's suffix, as in VOD.L."
            )
        table = pd.concat(series, axis=1, sort=True)
        if self.offline and self.end is None:  # nothing later than the store's last date was asked for
            wanted = Span(wanted.first, Span.of(table).last)
        notes = [*self._offline_notes(table), *self._shortfalls(entries, wanted)]
        if "^IRX" in table:
            table["^IRX"] = yahoo.bond_equivalent(table["^IRX"])
            notes.append("^IRX is a discount rate, and was converted to a bond-equivalent yield.")
        currencies = {ticker: entry.currency for ticker, entry in entries.items() if entry.currency}
        splits = {ticker: ratios for ticker, entry in entries.items() if (ratios := entry.splits_in(wanted))}
        table.attrs = {"source": yahoo.TITLE, "notes": tuple(notes), "splits": splits}
        table.attrs |= {"currency": currencies, "currencies": currencies}
        return table.rename(columns=yahoo.YIELD_INDEXES)

    def _wanted(self, first: date, title: str) -> Span:
        whole = Span(first, spans.today())
        start, end = to_timestamp(self.start or first, "start"), to_timestamp(self.end or whole.last, "end")
        if not (wanted := Span(max(start.date(), first), min(end.date(), whole.last))).weekdays:
            raise InputError(
                f"{title} has no business day from {self.start or 'its start'} to {self.end or 'today'}. "
                f"Choose dates from {whole}, with start before end."
            )
        return wanted

    def _stored(self, name: str, wanted: Span) -> Entry:
        """The stored entry, if it has every wanted date. `start` and `end` default to the store's."""
        if not (entry := self.store.read(name)).spans:
            place = f"The store in {self.store.folder}"
            raise DataUnavailable(f"{place} has no {name}. Download it once with the network on.")
        first = wanted.first if self.start else max(wanted.first, entry.spans[0].first)
        last = wanted.last if self.end else min(wanted.last, entry.spans[-1].last)
        if missing := Span(first, last).less(entry.spans):
            raise DataUnavailable(
                f"The store holds {name} for {listing(entry.spans)}, and lacks {listing(missing)}. "
                "Download the rest, or choose dates that it holds."
            )
        return entry

    def _closes(self, ticker: str, wanted: Span) -> Entry:
        name = f"prices-{ticker}"
        if self.offline:
            return yahoo.in_whole_units(self._stored(name, wanted))
        return yahoo.update_prices(self.store, ticker, wanted, self.transport, self.refresh)

    def _offline_notes(self, table: pd.DataFrame) -> tuple[str, ...]:
        return (f"Taken from the local store without an update: {Span.of(table)}.",) if self.offline else ()

    def _shortfalls(self, entries: dict[str, Entry], wanted: Span) -> Iterator[str]:
        """Notes on the histories that lack more at either end than holidays or a later listing explain."""
        ends = {name: Span.of(wanted.rows(entry.table)).last for name, entry in entries.items()}
        if ended := [name for name in ends if Span(ends[name] + DAY, wanted.last).weekdays > PUBLICATION_LAG]:
            yield f"Prices end earlier than {wanted.last}: {listing(f'{t} on {ends[t]}' for t in ended)}."
        starts = {name: entry.spans[0].first for name, entry in entries.items()}
        late = [f"{name} on {start}" for name, start in starts.items() if start > wanted.first]
        if late and not self.offline:
            yield f"Prices start later than the listing did: {listing(late)}."
