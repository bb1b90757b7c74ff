"""The Federal Reserve's portfolio, from the New York Fed, in the layout of its own holdings file."""

import io
import json
from datetime import date

import pandas as pd

from risk.core.errors import InputError
from risk.ingest.downloads.store import FRESH_SECONDS, HOLDINGS, Store
from risk.ingest.downloads.transport import PUBLISHERS, Refused, TransientError, Transport, in_known_layout

NAME = "SOMA"
FED = PUBLISHERS["nyfed"]

_HEADINGS = {
    "asOfDate": "As Of Date",
    "cusip": "CUSIP",
    "securityType": "Security Type",
    "securityDescription": "Security Description",
    "term": "Term",
    "maturityDate": "Maturity Date",
    "issuer": "Issuer",
    "spread": "Spread (%)",
    "coupon": "Coupon (%)",
    "currentFaceValue": "Current Face Value",
    "parValue": "Par Value",
    "inflationCompensation": "Inflation Compensation",
}


def download_holdings(
    store: Store, transport: Transport, day: date | None, refresh: bool
) -> tuple[bytes, list[str]]:
    """The last weekly holdings up to a day as CSV, and a note if agency debt and CMBS could not be had."""
    week = _week(store, transport, day, refresh)
    document = f"{HOLDINGS}{NAME}-{week}"
    if not refresh and (content := store.read_document(document)):
        return content, []
    treasuries = transport.retrying(lambda: _holdings(transport, f"tsy/get/all/asof/{week}.json"))
    if treasuries.empty:
        raise TransientError(f"{FED.title} sent no Treasuries for {week}. Try again later.")
    try:
        agencies = transport.retrying(lambda: _holdings(transport, f"agency/get/asof/{week}.json"))
    except Refused as error:
        pools = transport.retrying(lambda: _pools(transport, week))
        note = f"The list of agency debt and CMBS is left out. {error}"
        # This is not stored, or it would pass for the whole portfolio on the next call.
        return _as_csv(treasuries, pools), [note]
    store.write_document(document, content := _as_csv(treasuries, agencies))
    return content, []


def weeks(transport: Transport, which: str) -> list[str]:
    """The ISO dates of the "latest" holdings, or the "list" of all."""
    reply = transport.get_json(f"{FED.address()}/soma/asofdates/{which}.json", FED.title)
    with in_known_layout(FED.title):
        found = sorted(str(date.fromisoformat(day)) for day in reply["soma"]["asOfDates"])
    if not found:
        raise TransientError(f"{FED.title} sent no dates of holdings. Try again later.")
    return found


def _week(store: Store, transport: Transport, day: date | None, refresh: bool) -> str:
    which = "list" if day else "latest"
    document = f"soma-dates-{which}"
    if refresh or store.age(document) > FRESH_SECONDS:
        store.write_document(
            document, json.dumps(transport.retrying(lambda: weeks(transport, which))).encode()
        )
    known = json.loads(store.read_document(document) or b"")
    if not (earlier := [week for week in known if week <= str(day or date.max)]):
        raise InputError(f"The Fed's holdings begin on {known[0]}. Choose a later date than {day}.")
    return earlier[-1]


def _holdings(transport: Transport, path: str) -> pd.DataFrame:
    reply = transport.get_json(f"{FED.address()}/soma/{path}", FED.title)
    with in_known_layout(FED.title):
        rows = [[holding.get(field) for field in _HEADINGS] for holding in reply["soma"]["holdings"]]
    return pd.DataFrame(rows, columns=list(_HEADINGS.values()))


def _pools(transport: Transport, week: str) -> pd.DataFrame:
    body = transport.get(f"{FED.address()}/soma/mbs/get/asof/{week}.csv", FED.title)
    with in_known_layout(FED.title):
        pools = pd.read_csv(io.BytesIO(body), dtype="str").filter(_HEADINGS.values())
        return pools.assign(CUSIP=pools["CUSIP"].str.strip("'"))


def _as_csv(*tables: pd.DataFrame) -> bytes:
    return pd.concat(tables).to_csv(index=False).encode()
