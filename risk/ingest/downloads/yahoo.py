"""Adjusted closing prices and Treasury yield indexes from Yahoo Finance, through yfinance."""

import os
import re
import threading
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd

from risk.core.bundled import profile
from risk.core.errors import InputError
from risk.core.limits import ASSETS
from risk.ingest.downloads.services import check_figures
from risk.ingest.downloads.spans import DAY, PUBLICATION_LAG, Span
from risk.ingest.downloads.store import Entry, Store
from risk.ingest.downloads.transport import (
    PUBLISHERS,
    TransientError,
    Transport,
    in_known_layout,
    rate_limited,
    unreachable,
)

TITLE = PUBLISHERS["yahoo"].title
FIRST = date(1970, 1, 2)
YIELD_INDEXES = profile("downloads")["yahoo"]["yield_indexes"]

_MINOR_UNITS = profile("downloads")["yahoo"]["minor_units"]
_NO_DATA = re.compile(r"no data found|data doesn't exist", re.IGNORECASE)
_CLOSED_BY = 18  # hour at the exchange before which today's row may be a price in mid-session
_BILL_DAYS = 91
_SETTINGS = threading.Lock()  # yfinance's are process-wide


def tickers_of(given: object) -> list[str]:
    """Tickers in upper case, each once, in the order given."""
    names = re.split(r"[\s,]+", given.strip()) if isinstance(given, str) else given
    names = list(names) if isinstance(names, Iterable) else [given]
    ASSETS.check(len(names), "Tickers")
    for name in names or [given]:
        if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z0-9^][A-Za-z0-9.=&_-]{0,31}", name.strip()):
            raise InputError(
                f"{name!r} is not a ticker. Give Yahoo's symbols, such as AAPL, VOD.L or EURUSD=X."
            )
    return list(dict.fromkeys(str(name).strip().upper() for name in names))


def bond_equivalent(discount: pd.Series) -> pd.Series:
    """The simple ACT/365 yield of a 13-week bill from its ACT/360 discount rate, both in percent."""
    return 365 * discount / (360 - _BILL_DAYS * discount / 100)


def in_whole_units(entry: Entry) -> Entry:
    """Closes in a minor unit, such as pence, converted to its currency."""
    if entry.currency not in _MINOR_UNITS:
        return entry
    currency, units = _MINOR_UNITS[entry.currency]
    return replace(entry, table=entry.table / units, currency=currency)


def update_prices(store: Store, ticker: str, wanted: Span, transport: Transport, refresh: bool) -> Entry:
    """Download the `wanted` closes that the store lacks for a ticker, and return all that it holds."""
    with store.locked(name := f"prices-{ticker}"):
        entry = in_whole_units(store.read(name))
        if refresh or wanted.less(entry.spans):
            entry = _extended(entry, ticker, wanted, transport, refresh)
            store.write(name, entry)
    return entry


def _extended(stored: Entry, ticker: str, wanted: Span, transport: Transport, refresh: bool) -> Entry:
    """A ticker's stored closes, brought to cover `wanted`.

    A split or dividend restates every earlier adjusted close. So later dates are added only if the
    overlap still agrees; otherwise the whole history is downloaded again.
    """
    if stored.spans:
        held = stored.spans[0]
        if wanted.first >= held.first and not refresh:
            later = Span(min(held.last, stored.table.index[-1].date()), wanted.last).widened()
            newer = transport.retrying(lambda: download(ticker, later, transport))
            old, new = stored.table["close"].align(newer.table["close"], join="inner")
            if len(old) and np.allclose(old, new, rtol=1e-5, atol=0):
                return stored.updated(newer)
        wanted = Span(min(wanted.first, held.first), max(wanted.last, held.last))
    return transport.retrying(lambda: download(ticker, wanted, transport))


def download(ticker: str, span: Span, transport: Transport) -> Entry:
    """A ticker's closes on some dates, in one try."""
    if os.environ.get(PUBLISHERS["yahoo"].variable):
        history, listing = _from_mirror(ticker, span, transport)
    else:
        history, listing = _from_yfinance(ticker, span, transport.timeout)
    with in_known_layout(TITLE):
        return _entry(ticker, span, history, listing)


def _entry(ticker: str, span: Span, history: pd.DataFrame, listing: Mapping[str, Any]) -> Entry:
    """A reply's closes, splits and currency as the store keeps them. `listing` is Yahoo's metadata."""
    if history.empty:
        raise UnknownTicker(ticker)
    now = pd.Timestamp.now(pd.DatetimeIndex(history.index).tz)
    if now.hour < _CLOSED_BY:
        history = history[history.index < now.normalize()]
    days = pd.DatetimeIndex(history.index).tz_localize(None).normalize().as_unit("us").rename("date")
    history = span.rows(check_figures(history.set_axis(days).sort_index(kind="stable"), TITLE))
    closes = history["Close"].dropna()
    closes = closes[~closes.index.duplicated(keep="last")]
    if closes.empty:
        raise UnknownTicker(ticker)
    ratios = history.get("Stock Splits", pd.Series(dtype=float))
    splits = {f"{day:%Y-%m-%d}": float(ratio) for day, ratio in ratios[ratios > 0].items()}
    complete = (_complete(span, Span.of(closes), listing),)
    return in_whole_units(Entry(closes.to_frame("close"), complete, listing.get("currency"), splits))


def _complete(asked: Span, reach: Span, listing: Mapping[str, Any]) -> Span:
    """The dates that need not be asked for again.

    If the reply starts after the share was listed, or ends before it last traded, that leaves out the rest.
    """
    listed = max(asked.first, _day(listing.get("firstTradeDate")) or reach.first)
    traded = min(asked.last, _day(listing.get("regularMarketTime")) or asked.last)
    starts_late = Span(listed, reach.first - DAY).weekdays > PUBLICATION_LAG
    ends_early = Span(reach.last + DAY, traded).weekdays > PUBLICATION_LAG
    last = reach.last if ends_early else asked.settled(reach.last).last
    return Span(reach.first if starts_late else asked.first, last)


def _day(time: Any) -> date | None:
    """The date of a time in yfinance's metadata, which is in seconds or a timestamp."""
    return None if time is None else pd.to_datetime(time, unit="s" if isinstance(time, int) else None).date()


def _from_mirror(ticker: str, span: Span, transport: Transport) -> tuple[pd.DataFrame, Mapping[str, Any]]:
    """What `_from_yfinance` gives, from a mirror of Yahoo's charts. yfinance cannot be pointed at one."""
    first, last = (int(pd.Timestamp(day).timestamp()) for day in (span.first - DAY, span.last + 2 * DAY))
    query = f"period1={first}&period2={last}&interval=1d&events=div%7Csplit"
    url = f"{PUBLISHERS['yahoo'].address()}/v8/finance/chart/{quote(ticker)}?{query}"
    with in_known_layout(TITLE):
        [chart] = transport.get_json(url, TITLE)["chart"]["result"]
        zone = chart["meta"]["exchangeTimezoneName"]
        times = pd.to_datetime(chart["timestamp"], unit="s", utc=True).tz_convert(zone)
        history = pd.DataFrame({"Close": chart["indicators"]["adjclose"][0]["adjclose"]}, times, dtype=float)
        for split in chart.get("events", {}).get("splits", {}).values():
            that_day = times.date == pd.Timestamp(split["date"], unit="s", tz=zone).date()
            history.loc[that_day, "Stock Splits"] = split["numerator"] / split["denominator"]
    return history, chart["meta"]


def _from_yfinance(ticker: str, span: Span, timeout: float) -> tuple[pd.DataFrame, Mapping[str, Any]]:
    import yfinance
    from yfinance import exceptions

    with _SETTINGS:
        # Left as it is, yfinance logs a dead network and an unknown ticker alike, and returns no rows.
        hidden, yfinance.config.debug.hide_exceptions = yfinance.config.debug.hide_exceptions, False
        try:
            listed = yfinance.Ticker(ticker)
            listed._data = _CheckedRequests(ticker)
            start, end = str(span.first), str(span.last + DAY)
            history = listed.history(start=start, end=end, auto_adjust=True, timeout=timeout)
            return history, listed.get_history_metadata()
        except InputError:
            raise
        except exceptions.YFRateLimitError as error:
            raise rate_limited(TITLE) from error
        except exceptions.YFTickerMissingError as error:
            raise UnknownTicker(ticker) from error
        except Exception as error:
            if isinstance(error, OSError) and not isinstance(error, ValueError):
                raise unreachable(TITLE) from error
            raise TransientError(f"{TITLE} sent no usable reply for {ticker}. Try again later.") from error
        finally:
            yfinance.config.debug.hide_exceptions = hidden


class _CheckedRequests:
    """Stands between one `yfinance.Ticker` and yfinance's session.

    yfinance keeps each reply about past dates for the life of the process, errors included, so a retry or
    a refresh would never be sent. It also reports a fault of Yahoo's as a ticker that has no prices.
    """

    def __init__(self, ticker: str) -> None:
        self.ticker = ticker

    def get(self, url: str, params: Mapping[str, Any], timeout: float) -> Any:
        from yfinance.data import YfData

        reply = YfData().get(url, params, timeout)
        try:
            chart = reply.json()["chart"]
        except (ValueError, KeyError, TypeError):
            chart = {}
        if reply.status_code == 200 and chart.get("result") and not chart.get("error"):
            return reply
        if reply.status_code in (200, 400, 404) and _NO_DATA.search(str(chart.get("error"))):
            raise UnknownTicker(self.ticker)
        raise TransientError(
            f"{TITLE} could not be reached: it answered the request for {self.ticker} with an error "
            f"(HTTP {reply.status_code}). Try again later."
        )

    cache_get = get


class UnknownTicker(InputError):
    """Yahoo has no prices for a ticker on the dates that were asked for."""
