"""Finds a fund's N-PORT filing on EDGAR, within the SEC's rules of fair access."""

import json
import os
import re
import threading
import time
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from datetime import date, timedelta
from typing import Any, NamedTuple, TypeVar
from xml.etree import ElementTree

from risk.core.errors import DataUnavailable, InputError, listing
from risk.ingest.downloads.store import FRESH_SECONDS, HOLDINGS, Store
from risk.ingest.downloads.transport import (
    PUBLISHERS,
    Refused,
    TransientError,
    Transport,
    cut_off,
    in_known_layout,
)

Reply = TypeVar("Reply")

SEC = PUBLISHERS["sec"]
CONTACT_VARIABLE = "RISK_CONTACT"

_FUND_LIST, _COMPANY_LIST = "company_tickers_mf.json", "company_tickers.json"
_LIST_LIFE = 7 * 86_400  # seconds
_BETWEEN_REQUESTS = 0.125  # seconds; the SEC allows ten a second
_HEAD = 100_000  # bytes, within which a filing states its series and its date
_LATEST_FILING = timedelta(days=200)  # from a period's end to its filing, at most. The SEC allows 60 days
_SERIES_ID = r"S\d{9}"
_ATOM = "{http://www.w3.org/2005/Atom}"
_REQUEST_LOCK = threading.Lock()  # the SEC's limit is on the user, not on each call


class FilingEntry(NamedTuple):
    """An entry of EDGAR's list of a fund's filings."""

    accession: str
    cik: int
    filed: date
    is_amendment: bool


def has_contact(contact: str | None) -> bool:
    """Whether the user gave a name and an email, in `contact` or in the environment."""
    return bool(contact or os.environ.get(CONTACT_VARIABLE))


def user_agent(contact: str | None) -> str:
    """The User-Agent header that the SEC requires, with the user's name and email.

    No error repeats the contact, since errors reach logs and reports.
    """
    given = contact or os.environ.get(CONTACT_VARIABLE, "")
    plain = unicodedata.normalize("NFKD", str(given)).encode("ascii", "ignore").decode()
    text = " ".join(plain.split())
    if not re.search(r"\w@[\w-]+\.\w", text) or len(text) > 200 or not text.isprintable():
        found = "The contact that was given is not that." if given else "It is sent to the SEC alone."
        raise InputError(
            f"The SEC asks for your name and email with each request. {found} Give it like "
            f'"Your Name you@example.com", in --contact, as contact in Python or under [data] in a config, '
            f"or in the environment variable {CONTACT_VARIABLE}."
        )
    return f"Eigenrisk {text}"


def fund_name(given: object) -> str:
    """A ticker, a series or class id, or a CIK, as EDGAR's lists write it."""
    name = str(given).strip().upper() if isinstance(given, str | int) else ""
    if not re.fullmatch(r"[A-Z0-9][A-Z0-9.-]{0,15}", name):
        raise InputError(
            f"{given!r} is not a fund's ticker. Give one such as AGG, its series id or CIK, or soma."
        )
    return name


class Edgar:
    """Reads filings from EDGAR and keeps them in the store. With no `transport` it reads only the store.

    `notes` tell the user when a stored filing was used without an update.
    """

    def __init__(self, store: Store, transport: Transport | None, contact: str | None, refresh: bool) -> None:
        self.store, self.refresh = store, refresh
        self.transport = transport and replace(transport, headers={"User-Agent": user_agent(contact)})
        self.notes: list[str] = []

    def filing(self, name: str, day: date | None) -> bytes:
        """The fund's filing for its last period up to a day, as last amended."""
        fund = self._fund(name)
        if self.transport is None:
            self.notes.append("The filing is taken from the local store without a look for a later one.")
            return stored_holdings(self.store, fund, day, _not_stored(self.store, name, day))
        try:
            return self._downloaded(name, fund, day)
        except DataUnavailable as error:
            self.notes.append(f"The holdings could not be updated, so the stored filing serves. {error}")
            return stored_holdings(self.store, fund, day, error)

    def latest_period(self, name: str) -> str:
        """The date of the holdings that a fund filed last, for which only the first lines are read."""
        fund = self._fund(name)
        return self._period(self._filings(name, fund)[0], fund)

    def _fund(self, name: str) -> str:
        """The series id that a ticker stands for, or the CIK of a fund that has no series."""
        if re.fullmatch(_SERIES_ID, name):
            return name
        # A ticker that the stored list lacks may be a new fund's, so a fresh list is tried next.
        for life in (_LIST_LIFE, FRESH_SECONDS):
            classes = self._ticker_list(_FUND_LIST, life, name, _share_classes)
            if name.isdecimal():
                return _only_series(name, [row for row in classes if row[0] == int(name)])
            if found := [series for _, series, *names in classes if name in names]:
                return found[0]
            if cik := self._ticker_list(_COMPANY_LIST, life, name, _companies).get(name.replace(".", "-")):
                return f"{cik:010d}"
        raise InputError(
            f"The SEC lists no fund with the ticker {name}. Check the spelling, or give its series id (such "
            "as S000004362) or its CIK. Funds outside the US file no N-PORT: give their holdings file."
        )

    def _ticker_list(self, file: str, life: float, fund: str, read: Callable[[Any], Reply]) -> Reply:
        """One of the SEC's lists of tickers, parsed by `read`. It is renewed after `life` seconds."""
        name = f"edgar-{file}"
        stored = self.store.read_document(name)
        if self.transport and (self.refresh or self.store.age(name) > life):
            try:
                values = self._request(Transport.get_json, f"files/{file}")
                with in_known_layout(SEC.title):
                    found = read(values)
            except DataUnavailable:
                if stored is None or life == FRESH_SECONDS:
                    raise
            else:
                self.store.write_document(name, json.dumps(values).encode())
                return found
        if stored is None:
            raise _not_stored(self.store, fund, None)
        return read(json.loads(stored))

    def _downloaded(self, name: str, fund: str, day: date | None) -> bytes:
        """Find the filing for the last period up to `day`, and download it unless it is stored."""
        catalogue = f"edgar-periods-{fund}"
        known = json.loads(self.store.read_document(catalogue) or b"{}")
        periods, stored = known.setdefault("periods", {}), known.setdefault("stored", {})
        best: tuple[str, FilingEntry] | None = None
        filings = self._filings(name, fund)
        # The list gives the day of filing, not the period, and an old period may be amended at any time.
        for filed in filings:
            if best and str(filed.filed) <= best[0]:
                break
            if day and not filed.is_amendment and filed.filed > day + _LATEST_FILING:
                continue
            if filed.accession not in periods:
                periods[filed.accession] = self._period(filed, fund)
            period = periods[filed.accession]
            if period and period <= str(day or date.max) and (best is None or period > best[0]):
                best = period, filed
        if best is None:
            raise InputError(
                f"{name} has no N-PORT filing for a date up to {day or 'today'}. Its first was filed on "
                f"{filings[-1].filed}. Choose a later date."
            )
        period, filed = best
        document = f"{HOLDINGS}{fund}-{period}"
        is_stored = stored.get(period) == filed.accession and not self.refresh
        if not (is_stored and (content := self.store.read_document(document))):
            self.store.write_document(document, content := self._request(_get_filing, _path(filed)))
            stored[period] = filed.accession
        self.store.write_document(catalogue, json.dumps(known).encode())
        return content

    def _filings(self, name: str, fund: str) -> list[FilingEntry]:
        """The fund's filings and amendments, the last filed first."""
        document = f"edgar-filings-{fund}"
        is_new = self.refresh or self.store.age(document) > FRESH_SECONDS
        query = f"action=getcompany&CIK={fund}&type=NPORT-P&output=atom&count=100"
        feed = self._request(_get_feed, f"cgi-bin/browse-edgar?{query}") if is_new else None
        with in_known_layout(SEC.title):
            filings = _entries(feed or self.store.read_document(document) or b"")
        if feed:
            self.store.write_document(document, feed)
        if not filings:
            raise InputError(
                f"{name} has filed no N-PORT. Companies, money market funds and most unit trusts do not, and "
                "a new fund's first comes up to five months after it opens. Give its holdings file."
            )
        # A trust files for all its funds on one day, so most of its days of filing have several.
        days = Counter(filed.filed for filed in filings if not filed.is_amendment)
        if fund.isdecimal() and 2 * len(days) <= days.total():
            raise InputError(
                f"{name} is a trust that files for several funds. Give one's ticker or series id."
            )
        return filings

    def _period(self, filed: FilingEntry, fund: str) -> str:
        """The date of a filing's holdings, from its first lines. Empty if the filing is another series'."""
        head = self._request(_get_filing_head, _path(filed))
        series = _field("seriesId", head)
        return _field("repPdDate", head) if fund.isdecimal() or series in (fund, "") else ""

    def _request(self, get: Callable[[Transport, str, str], Reply], path: str) -> Reply:
        transport, url = self.transport, f"{SEC.address()}/{path}"
        assert transport is not None

        def in_turn() -> Reply:
            with _REQUEST_LOCK:
                time.sleep(_BETWEEN_REQUESTS)
            return get(transport, url, SEC.title)

        try:
            return transport.retrying(in_turn)
        except Refused as error:
            if "HTTP 403" not in str(error):
                raise
            raise Refused(
                f"{SEC.title} refused the request (HTTP 403). It does so for ten minutes after too many "
                "requests from one network, and for a contact that it does not take for a name and an email."
            ) from error


def stored_holdings(store: Store, fund: str, day: date | None, refusal: DataUnavailable) -> bytes:
    """A fund's last stored holdings up to a day. If there are none, `refusal` is raised."""
    names = [name for name in store.documents(f"{HOLDINGS}{fund}-") if name[-10:] <= str(day or date.max)]
    if not names or (content := store.read_document(names[-1])) is None:
        raise refusal
    return content


def _not_stored(store: Store, name: str, day: date | None) -> DataUnavailable:
    return DataUnavailable(
        f"The store in {store.folder} has no filing of {name}{f' up to {day}' if day else ''}. "
        "Download it once with the network on."
    )


def _share_classes(values: Any) -> list[tuple[int, str, str, str]]:
    """Each class's CIK, series id, class id and ticker."""
    cik, series, share_class, ticker = map(values["fields"].index, ("cik", "seriesId", "classId", "symbol"))
    return [
        (int(row[cik]), row[series], row[share_class], str(row[ticker]).upper())
        for row in values["data"]
        if re.fullmatch(_SERIES_ID, str(row[series]))  # it goes into an address
    ]


def _companies(values: Any) -> dict[str, int]:
    """The CIK of each listed company, among which are closed-end funds and unit trusts."""
    return {str(row["ticker"]).upper(): int(row["cik_str"]) for row in values.values()}


def _only_series(cik: str, classes: list[tuple[int, str, str, str]]) -> str:
    series = {series: ticker or series for _, series, _, ticker in reversed(classes)}
    if len(series) > 1:
        raise InputError(
            f"CIK {cik} is a trust of {len(series):,} funds. Name one: {listing(sorted(series.values()), 8)}."
        )
    return next(iter(series), f"{int(cik):010d}")


def _entries(feed: bytes) -> list[FilingEntry]:
    filings = []
    for entry in ElementTree.fromstring(feed).iter(f"{_ATOM}content"):
        facts = {item.tag.removeprefix(_ATOM): (item.text or "").strip() for item in entry}
        if facts["filing-type"] in ("NPORT-P", "NPORT-P/A"):
            # Only digits are taken from the link, so that a reply cannot send the contact elsewhere.
            [(cik, accession)] = re.findall(r"/data/(\d+)/(\d{18})/", facts["filing-href"])
            filed = date.fromisoformat(facts["filing-date"])
            filings.append(FilingEntry(accession, int(cik), filed, facts["filing-type"].endswith("/A")))
    return sorted(filings, key=lambda each: (each.filed, each.is_amendment, each.accession), reverse=True)


def _path(filed: FilingEntry) -> str:
    return f"Archives/edgar/data/{filed.cik}/{filed.accession}/primary_doc.xml"


def _field(tag: str, head: bytes) -> str:
    found = re.search(rf"<(?:\w+:)?{tag}>\s*(S\d{{9}}|\d{{4}}-\d\d-\d\d)\s*<".encode(), head)
    return found[1].decode() if found else ""


def _get_feed(transport: Transport, url: str, title: str) -> bytes:
    feed = transport.get(url, title)
    if b"<!ENTITY" in feed:
        raise Refused(f"{title} sent something other than a list of filings.")
    try:
        ElementTree.fromstring(feed)
    except (ElementTree.ParseError, LookupError, ValueError) as error:  # the last two for an odd encoding
        raise cut_off(title) from error
    return feed


def _get_filing_head(transport: Transport, url: str, title: str) -> bytes:
    if not _field("repPdDate", head := transport.get_bytes(url, title, _HEAD)):
        raise TransientError(f"{title} sent a filing without its date, or only part of it. Try again later.")
    with in_known_layout(title):
        date.fromisoformat(_field("repPdDate", head))
    return head


def _get_filing(transport: Transport, url: str, title: str) -> bytes:
    if not re.search(rb"</(\w+:)?edgarSubmission>", (content := transport.get(url, title))[-2000:]):
        raise cut_off(title)
    return content
