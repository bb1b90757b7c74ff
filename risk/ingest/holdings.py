"""A fund's holdings from its filing with the SEC, or the Federal Reserve's, by way of the local store."""

import datetime
import io
import os
import re
from dataclasses import replace
from typing import Any

import risk
from risk.core.errors import DataUnavailable
from risk.dates.days import to_timestamp
from risk.ingest.books import BookReader
from risk.ingest.downloads import soma
from risk.ingest.downloads.edgar import Edgar, fund_name, stored_holdings
from risk.ingest.downloads.store import Store
from risk.ingest.downloads.transport import Transport
from risk.ingest.markets import treasury_auctions
from risk.pricing import Book

_TREASURY = re.compile(rb"[>,](US)?912[0-9A-Z]{5}\d\d?[<,]")


def fetch_holdings(
    ticker: str,
    date: datetime.date | str | None = None,
    *,
    contact: str | None = None,
    offline: bool = False,
    refresh: bool = False,
    store: str | os.PathLike[str] | None = None,
    timeout: float = 45.0,
    retries: int = 2,
    backoff: float = 1.0,
    **options: Any,
) -> Book:
    """Download a US fund's positions from its Form N-PORT, or the Federal Reserve's portfolio.

    If the publisher is down, the last stored holdings serve, and the book's notes say so.

    Parameters
    ----------
    ticker : str
        Of any share class of a mutual fund, an exchange-traded fund or a closed-end fund. The SEC's series
        id, class id or CIK serves too. "soma" is the Fed's Treasuries, agency debt, pools and CMBS.
    date : date or "YYYY-MM-DD", optional
        Take the last holdings that are dated on or before this day, as last amended. By default the latest.
    contact : str, optional
        Your name and email, which the SEC requires. By default RISK_CONTACT. It is sent to the SEC alone.
    offline, refresh, store, timeout, retries, backoff : optional
        As in `fetch_curves`. Offline, no contact is needed.
    **options
        As for `read_book`.

    Returns
    -------
    Book
        Dated as the holdings are, which for a filing is two months ago or more.

    Raises
    ------
    DataUnavailable
        If the publisher cannot be reached and the store has no such holdings.
    InputError
        If there is no contact, the SEC knows no such fund, or it has no filing by that date.
    """
    name, kept = fund_name(ticker), Store(store)
    day = None if date is None else to_timestamp(date, "date").date()
    transport = Transport(timeout, retries, backoff).limited(10)
    BookReader.of(**options)  # refuses a wrong option before anything is downloaded
    if name == soma.NAME:
        content, notes = _of_the_fed(kept, None if offline else transport, day, refresh)
    else:
        edgar = Edgar(kept, None if offline else transport, contact, refresh)
        content, notes = edgar.filing(name, day), edgar.notes
    file = io.BytesIO(content)
    file.name = "New York Fed SOMA" if name == soma.NAME else f"{name} N-PORT"
    if _TREASURY.search(content):
        auctions, fault = treasury_auctions(None if offline else replace(transport, retries=0), kept)
        options = {"auctions": auctions, **options}
        notes += [f"The list of Treasury auctions could not be updated. {fault}"] if fault else []
    book = risk.read_book(file, **options)
    book.notes = (*notes, *book.notes)
    return book


def _of_the_fed(
    store: Store, transport: Transport | None, day: datetime.date | None, refresh: bool
) -> tuple[bytes, list[str]]:
    """The Fed's file of holdings and any notes, from the store if they cannot be downloaded."""
    if transport is None:
        refusal = DataUnavailable(
            f"The store in {store.folder} has none of the Fed's holdings{f' up to {day}' if day else ''}. "
            "Download them once with the network on."
        )
        note = "The holdings are taken from the local store without an update."
        return stored_holdings(store, soma.NAME, day, refusal), [note]
    try:
        return soma.download_holdings(store, transport, day, refresh)
    except DataUnavailable as error:
        note = f"The holdings could not be updated, so the stored ones serve. {error}"
        return stored_holdings(store, soma.NAME, day, error), [note]
