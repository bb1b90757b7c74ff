"""Adjusted closing prices and Treasury yield indexes from Yahoo Finance, through yfinance."""

import re
import threading
from collections.abc import Iterable
from datetime import date

import numpy as np
import pandas as pd

from risk.core.errors import InputError
from risk.core.limits import ASSETS
from risk.ingest.downloads.spans import DAY, Span
from risk.ingest.downloads.store import Entry
from risk.ingest.downloads.transport import Passing, Transport, rate_limited, unreachable

TITLE = "Yahoo Finance"
FIRST = date(1970, 1, 2)
YIELD_INDEXES = {"^IRX": "3M", "^FVX": "5Y", "^TNX": "10Y", "^TYX": "30Y"}

_HUNDREDTHS = {"GBp": "GBP", "GBX": "GBP", "ZAc": "ZAR", "ILA": "ILS"}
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


def extended(stored: Entry, ticker: str, wanted: Span, transport: Transport, refresh: bool) -> Entry:
    """A ticker's stored closes, brought to cover `wanted`.

    A split or dividend restates every earlier adjusted close. So later dates are added only if the
    overlap still agrees; otherwise the whole history is downloaded again.
    """
    if stored.spans:
        held = stored.spans[0]
        if wanted.first >= held.first and not refresh:
            later = Span(min(held.last, stored.table.index[-1].date()), wanted.last).widened()
            newer = transport.retrying(lambda: _closes(ticker, later, transport.timeout))
            old, new = stored.table["close"].align(newer.table["close"], join="inner")
            if len(old) and np.allclose(old, new, rtol=1e-5, atol=0):
                return stored.updated(newer)
        wanted = Span(min(wanted.first, held.first), max(wanted.last, held.last))
    return transport.retrying(lambda: _closes(ticker, wanted, transport.timeout))


def _closes(ticker: str, span: Span, timeout: float) -> Entry:
    history, currency = _history(ticker, span, timeout)
    closes = history["Close"].dropna() if len(history) else pd.Series(index=pd.DatetimeIndex([]))
    now = pd.Timestamp.now(closes.index.tz)
    if now.hour < _CLOSED_BY:
        closes = closes[closes.index < now.normalize()]
    closes.index = closes.index.tz_localize(None).normalize().as_unit("us").rename("date")
    closes = span.rows(closes[~closes.index.duplicated(keep="last")].sort_index())
    if closes.empty:
        raise _no_prices(ticker, span)
    table = (closes / (100 if currency in _HUNDREDTHS else 1)).to_frame("close")
    return Entry(table, (span.settled(closes.index[-1].date()),), _HUNDREDTHS.get(currency or "", currency))


def _history(ticker: str, span: Span, timeout: float) -> tuple[pd.DataFrame, str | None]:
    import yfinance
    from yfinance import exceptions

    with _SETTINGS:
        # Left as it is, yfinance logs a dead network and an unknown ticker alike, and returns no rows.
        hidden, yfinance.config.debug.hide_exceptions = yfinance.config.debug.hide_exceptions, False
        try:
            listed = yfinance.Ticker(ticker)
            history = listed.history(
                start=str(span.first), end=str(span.last + DAY), auto_adjust=True, timeout=timeout
            )
            return history, listed.get_history_metadata().get("currency")
        except exceptions.YFRateLimitError as error:
            raise rate_limited(TITLE) from error
        except exceptions.YFTickerMissingError as error:
            raise _no_prices(ticker, span) from error
        except Exception as error:
            status = getattr(getattr(error, "response", None), "status_code", None)
            if status == 404:
                raise _no_prices(ticker, span) from error
            if isinstance(error, OSError) and not status and not isinstance(error, ValueError):
                raise unreachable(TITLE) from error
            raise Passing(f"{TITLE} sent no usable reply for {ticker}. Try again later.") from error
        finally:
            yfinance.config.debug.hide_exceptions = hidden


class UnknownTicker(InputError):
    """Yahoo has no prices for a ticker."""


def _no_prices(ticker: str, span: Span) -> UnknownTicker:
    return UnknownTicker(f"{TITLE} has no prices for {ticker} from {span}.")
