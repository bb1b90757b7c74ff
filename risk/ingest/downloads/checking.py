"""Asks each publisher for a little of its latest data, to find out what is wrong with any of them."""

import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial
from urllib.parse import urlsplit

import pandas as pd

from risk.core.errors import DataUnavailable, InputError
from risk.ingest.downloads import soma, spans
from risk.ingest.downloads.edgar import Edgar, has_contact
from risk.ingest.downloads.gathering import HISTORIES, MarketDownloader, Part
from risk.ingest.downloads.store import Store
from risk.ingest.downloads.transport import PUBLISHERS, Publisher, Transport

_FUND = "AGG"
_TIMEOUTS_ALLOWED = 3  # the whole test of a service may take so many times `timeout`
_TITLES = {
    "ust": "Treasury par yields",
    "ust-real": "Treasury real yields",
    "fred": "Treasury yields, second source",
    "BAMLC0A0CM": "Credit spreads",
    "SOFR": "SOFR",
    "nyfed-sofr": "SOFR, second source",
    "MORTGAGE30US": "Mortgage rate",
    "CPIAUCNS": "CPI",
    "MOVE": "Rate volatility",
    "auctions": "Treasury terms",
    "ecb-fx": "FX rates",
    "fred-fx": "FX rates, second source",
    "ecb": "Euro area yields",
    "ESTR": "ESTR",
    "boe": "Gilt yields",
    "IUDSOIA": "SONIA",
    "mof": "Japanese yields",
    "boc": "Canadian yields",
    "CORRA": "CORRA",
}


def check_services(*, contact: str | None = None, timeout: float = 30.0) -> pd.DataFrame:
    """Test each service that markets and holdings come from. The store is neither read nor changed.

    Parameters
    ----------
    contact : str, optional
        As in `fetch_holdings`. Without one the SEC is not asked.
    timeout : float
        Seconds of silence to allow. No request is tried again.

    Returns
    -------
    DataFrame
        By what is asked for: the "publisher" and its "host", the "status" ("ok", "failed", "stale" or
        "not tested"), the "seconds" that it took, and the "finding" in words.

    Raises
    ------
    InputError
        If `timeout` is not valid, or a variable that names a mirror is not a web address.
    """
    transport = Transport(timeout, 0, 0).limited(_TIMEOUTS_ALLOWED)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        store = Store(folder)
        tests: dict[str, tuple[Publisher, Callable[[], tuple[str, str]]]] = {
            title: (HISTORIES[name].publisher, partial(_history, name, store, transport))
            for name, title in _TITLES.items()
        }
        tests["The Fed's holdings"] = soma.FED, partial(_soma, transport)
        tests["Funds' filings"] = PUBLISHERS["sec"], partial(_filings, store, transport, contact)
        with ThreadPoolExecutor(len(tests)) as pool:
            rows = list(pool.map(lambda test: _row(*test), tests.values()))
    columns = ["publisher", "host", "status", "seconds", "finding"]
    return pd.DataFrame(rows, pd.Index(list(tests), name="data"), columns)


def _row(publisher: Publisher, test: Callable[[], tuple[str, str]]) -> tuple[object, ...]:
    host, began = urlsplit(publisher.address()).hostname, time.monotonic()
    try:
        status, finding = test()
    except InputError as error:
        status, finding = "failed", str(error)
    return publisher.title, host, status, round(time.monotonic() - began, 1), finding


def _history(name: str, store: Store, transport: Transport) -> tuple[str, str]:
    today = spans.today()
    start = today - timedelta(days=2 * HISTORIES[name].lag)
    [[found]] = MarketDownloader(store, transport, today, today, False, False).gather(
        [Part(name, (name,), start)]
    )
    if found.fault:
        raise DataUnavailable(found.fault)
    if found.table.empty:
        return "stale", f"It answers, but has no figures since {start}."
    return "ok" if found.is_current(today) else "stale", f"Its latest figures are of {found.last}."


def _soma(transport: Transport) -> tuple[str, str]:
    return "ok", f"Its latest holdings are of {soma.weeks(transport, 'latest')[-1]}."


def _filings(store: Store, transport: Transport, contact: str | None) -> tuple[str, str]:
    if not has_contact(contact):
        return "not tested", "The SEC asks for your name and email. Give them in --contact or RISK_CONTACT."
    period = Edgar(store, transport, contact, False).latest_period(_FUND)
    return "ok", f"The latest filing of {_FUND} is for {period}."
