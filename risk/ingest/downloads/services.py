"""The publishers of yield curves: what to ask each for, and how to check that its reply is complete."""

import io
import re
import zipfile
import zlib
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from risk.core.bundled import profile
from risk.core.errors import DataUnavailable, InputError, listing
from risk.core.limits import MEGABYTES
from risk.ingest.curves import read_curves
from risk.ingest.downloads import spans
from risk.ingest.downloads.spans import DAY, OVERLAP, PUBLICATION_LAG, Span
from risk.ingest.downloads.store import Entry
from risk.ingest.downloads.transport import (
    PUBLISHERS,
    Publisher,
    Refused,
    TransientError,
    Transport,
    cut_off,
    in_known_layout,
)
from risk.market.moves.spacing import HOLIDAY_SPAN

_FIGURE = re.compile(rb"\n.*[,>]-?\d+(\.\d+)?\s*(,|</d:[BT]C_|$)", re.MULTILINE)
_LONGEST_CLOSURE = 11  # days from one quote to the next, over Golden Week of 2019
_ROW_DATE = re.compile(rb"^\d{4}-\d\d-\d\d", re.MULTILINE)


@dataclass(frozen=True)
class Service(ABC):
    """A publisher's history. `data/profiles/downloads.toml` has the fields, and says what they mean."""

    publisher: Publisher
    title: str
    first: date
    series: Any
    terms: dict[str, Any] = field(default_factory=dict)
    lag: int = PUBLICATION_LAG

    def windows(self, missing: list[Span]) -> list[Span]:
        """The spans to download, each of which is stored whole or not at all."""
        wide = spans.merged(span.widened() for span in missing)
        return [Span(max(span.first, self.first), span.last) for span in wide]

    def parts(self, window: Span) -> list[str]:
        """The requests that make up a window."""
        return [""]

    @abstractmethod
    def download(self, transport: Transport, base: str, window: Span, part: str) -> Entry:
        """Send one request, and return its figures once they are checked to be complete."""

    def _yields(self, body: bytes, name: str = "the reply") -> pd.DataFrame:
        if not body.strip():
            raise TransientError(f"{self.title} sent an empty reply. Try again later.")
        file = io.BytesIO(body)
        file.name = name
        try:
            return read_curves(file, unit="percent", dayfirst=False, quote=self.terms["quote"]).yields
        except InputError as error:
            raise Refused(f"{self.title} sent something other than a yield curve: {error.cause}") from error

    def _check_span(self, found: Span, asked: Span, what: str = "", closed: int = HOLIDAY_SPAN) -> None:
        """Refuse a reply that lacks more at either end than holidays or the lag in publishing explain."""
        before, after = Span(asked.first, found.first - DAY), Span(found.last + DAY, asked.last)
        if before.weekdays > closed or (after.weekdays > closed and not after.recent):
            raise TransientError(
                f"{self.title} sent only {found}{what} when asked for {asked}. The reply is partial or "
                "stale, so none of it is used. Try again later."
            )


class Treasury(Service):
    """The US Treasury. It serves one year in each request, as CSV or else from its XML feed."""

    def windows(self, missing: list[Span]) -> list[Span]:
        """Whole calendar years."""
        years = sorted({year for span in missing for year in range(span.first.year, span.last.year + 1)})
        whole = [Span(date(year, 1, 1), min(date(year, 12, 31), spans.today())) for year in years]
        return [year for year in whole if year.less(missing) != [year]]

    def download(self, transport: Transport, base: str, window: Span, part: str) -> Entry:
        """One year, which is empty if nothing of it has been published yet."""
        year = window.first.year
        query = f"{self.series}&field_tdr_date_value={year}"
        try:
            url = f"{base}/daily-treasury-rates.csv/{year}/all?type={query}&page&_format=csv"
            body = transport.get(url, self.title)
        except Refused:
            body = transport.get(f"{base}/pages/xml?data={query}", self.title)
        if window.recent and not _FIGURE.search(body):
            return Entry()
        yields = self._yields(body)
        self._check_span(found := Span.of(yields), window)
        return Entry(window.rows(yields), (window.settled(found.last),))


class Fred(Service):
    """FRED. It serves one tenor in each request.

    Holidays and years without quotes come as blank rows, so the listed dates show whether a reply is
    complete.
    """

    def parts(self, window: Span) -> list[str]:
        """The series that had begun by the window's end."""
        return [series for series, year in self.series.items() if year <= window.last.year + 1]

    def download(self, transport: Transport, base: str, window: Span, part: str) -> Entry:
        """One series, which may have only blank rows."""
        query = f"id={part}&cosd={window.first}&coed={window.last}"
        body = transport.get(f"{base}/graph/fredgraph.csv?{query}", self.title)
        listed = pd.to_datetime([day.decode() for day in _ROW_DATE.findall(body)], errors="coerce").dropna()
        due = Span(max(window.first, date(self.series[part], 1, 1)), window.last)
        blank = part.encode() in body[:100] and not _FIGURE.search(body) and (len(listed) or not due.weekdays)
        yields = Entry().table if blank else window.rows(self._yields(body))
        found = Span.of(listed.to_series()) if len(listed) else window if blank else Span.of(yields)
        self._check_span(found, due, f" of {part}")
        return Entry(yields, (window.settled(found.last),))


class Ecb(Service):
    """Spot rates of AAA-rated euro area governments, all tenors in one request."""

    def download(self, transport: Transport, base: str, window: Span, part: str) -> Entry:
        """Every tenor, each of which must cover the window."""
        key = "B.U2.EUR.4F.G_N_A.SV_C_YM." + "+".join(f"SR_{tenor}" for tenor in self.series)
        query = f"format=csvdata&detail=dataonly&startPeriod={window.first}&endPeriod={window.last}"
        yields = self._yields(transport.get(f"{base}/service/data/YC/{key}?{query}", self.title))
        if lacking := [tenor for tenor in self.series if tenor not in yields]:
            raise TransientError(
                f"{self.title} sent a partial reply, without {listing(lacking)}. Try again later."
            )
        reaches = {tenor: Span.of(yields[tenor].dropna()) for tenor in self.series}
        for tenor, found in reaches.items():
            self._check_span(found, window, f" of {tenor}")
        return Entry(window.rows(yields), (window.settled(min(found.last for found in reaches.values())),))


class Monthly(Service):
    """A publisher with a small file for this month and a large archive, which is fetched only if needed."""

    def download(self, transport: Transport, base: str, window: Span, part: str) -> Entry:
        """The window's rows from either file or both."""
        month = spans.today().replace(day=1)
        tables = []
        if window.last >= month - OVERLAP:  # on a month's first days the small file still has the last one
            tables = self._tables(transport, f"{base}/{self.series['month']}", window)
        begins = Span.of(tables[0]).first if tables else window.last + DAY
        # A window starts with some days that are stored already. Those alone do not justify the archive.
        if tables and not Span(window.first + OVERLAP, begins - DAY).weekdays:
            window = Span(max(window.first, min(begins, window.first + OVERLAP)), window.last)
        else:
            tables = [*self._tables(transport, f"{base}/{self.series['archive']}", window), *tables]
        yields = pd.concat([Entry().table, *tables])
        yields = window.rows(yields[~yields.index.duplicated(keep="last")].sort_index())
        if yields.empty or yields.index.diff().max() > pd.Timedelta(days=_LONGEST_CLOSURE):
            raise TransientError(f"{self.title} sent files that lack part of {window}. Try again later.")
        self._check_span(found := Span.of(yields), window, closed=2 * HOLIDAY_SPAN)
        return Entry(yields, (window.settled(found.last),))

    @abstractmethod
    def _tables(self, transport: Transport, url: str, window: Span) -> list[pd.DataFrame]:
        """The tables of yields in one of the files. The list is empty if the file has no rows yet."""


class Mof(Monthly):
    """Japanese government bonds, as CSV."""

    def _tables(self, transport: Transport, url: str, window: Span) -> list[pd.DataFrame]:
        body = transport.get(url, self.title)
        # The footer is in Shift-JIS, and is no part of the table.
        rows = re.findall(rb"^(?:Date|\d{4}/\d\d?/\d\d?),[^\r\n]*", body, re.MULTILINE)
        return [] if len(rows) == 1 else [self._yields(b"\n".join(rows) or body)]


class Boe(Monthly):
    """Gilt spot rates, as zips of workbooks. The archive has a workbook for each span of years."""

    def _tables(self, transport: Transport, url: str, window: Span) -> list[pd.DataFrame]:
        # The site turns away the User-Agent of the requests library.
        named = replace(transport, headers={"User-Agent": "Mozilla/5.0 (compatible; Eigenrisk)"})
        file, tables = io.BytesIO(named.get_bytes(url, self.title)), []
        try:
            with in_known_layout(self.title), zipfile.ZipFile(file) as archive:
                for member in archive.infolist():
                    years = re.search(r"\d{4} to (\d{4})", member.filename)
                    is_too_old = years is not None and int(years[1]) < window.first.year
                    if self.series["workbook"] in member.filename and not is_too_old:
                        MEGABYTES.check(member.file_size / 1e6, self.title)
                        yields = self._yields(archive.read(member), "the reply.xlsx")
                        tables.append(yields.filter(self.series["tenors"]))
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
            raise cut_off(self.title) from error
        return tables


class Valet(Service):
    """Canadian benchmark bonds and bills. The long benchmark is a 30-year bond, and stands at 30Y."""

    def download(self, transport: Transport, base: str, window: Span, part: str) -> Entry:
        """Every tenor. The bonds must cover the window."""
        group = valet_table(transport, base, "group/bond_yields_benchmark", window, self.title)
        bonds = group.rename(columns=self.series["bonds"]).filter(self.series["bonds"].values())
        bonds = window.rows(bonds.dropna(how="all"))
        if bonds.empty or bonds.shape[1] < len(self.series["bonds"]):
            raise TransientError(f"{self.title} sent a partial reply. Try again later.")
        self._check_span(found := Span.of(bonds), window)
        try:
            bills = valet_table(transport, base, ",".join(self.series["bills"]), window, self.title)
        except Refused:  # the bonds make a curve without them
            bills = Entry().table
        bills = bills.rename(columns=self.series["bills"]).filter(self.series["bills"].values())
        return Entry(bills.reindex(bonds.index).join(bonds), (window.settled(found.last),))


def valet_table(transport: Transport, base: str, names: str, window: Span, title: str) -> pd.DataFrame:
    """Some of the Bank of Canada's series by their codes. The reply's header of descriptions is skipped."""
    url = f"{base}/observations/{names}/csv?start_date={window.first}&end_date={window.last}"
    return dated_csv(transport.get(url, title).partition(b'"OBSERVATIONS"')[2].strip(), title)


def dated_csv(body: bytes, title: str, columns: list[str] | None = None) -> pd.DataFrame:
    """A reply whose first column, or the first of `columns`, has ISO dates, and whose others have figures."""
    try:
        table = pd.read_csv(io.BytesIO(body), usecols=columns, index_col=0, dtype="str")
        days = pd.DatetimeIndex(pd.to_datetime(table.index, format="%Y-%m-%d"), name="date").as_unit("us")
    except ValueError as error:
        raise TransientError(f"{title} sent something other than dated figures. Try again later.") from error
    figures = table.apply(pd.to_numeric, errors="coerce").astype(float).set_axis(days)
    return check_figures(figures[~days.duplicated(keep="last")].sort_index(), title)


def check_figures(table: pd.DataFrame, title: str) -> pd.DataFrame:
    """Return a reply's table, or refuse it if a date is blank or a figure is infinite."""
    if table.index.hasnans or np.isinf(table.select_dtypes("number").to_numpy(float)).any():
        raise TransientError(f"{title} sent a blank date or an infinite figure. Try again later.")
    return table


def join_replies(parts: list[Entry]) -> Entry:
    """Join the replies for one window by date, up to the last date that all of them cover."""
    if not all(part.spans for part in parts):
        return Entry()
    span = min((part.spans[0] for part in parts), key=lambda span: span.last)
    table = pd.concat([part.table for part in parts], axis=1, sort=True)
    if table.columns.has_duplicates:
        raise DataUnavailable("The service sent one series in reply to several. Try again later.")
    return Entry(span.rows(table), (span,))


def services_of(*kinds: type[Service]) -> dict[str, Service]:
    """The services that the profile lists under these classes, by name."""
    found = {}
    for kind in kinds:
        for name, facts in profile("downloads")[kind.__name__].items():
            publisher = PUBLISHERS[facts["publisher"]]
            found[name] = kind(**{"title": publisher.title, **facts, "publisher": publisher})
    return found


SERVICES = services_of(Treasury, Fred, Ecb, Boe, Mof, Valet)
