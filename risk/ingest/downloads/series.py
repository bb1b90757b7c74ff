"""The publishers of a market's other histories: spreads, fixings, FX, price indices and Treasury auctions."""

import io
from abc import abstractmethod

import pandas as pd

from risk.core.errors import InputError
from risk.ingest.downloads import spans
from risk.ingest.downloads.services import Service, check_figures, dated_csv, services_of, valet_table
from risk.ingest.downloads.spans import DAY, Span
from risk.ingest.downloads.store import Entry
from risk.ingest.downloads.transport import Transport, cut_off, in_known_layout
from risk.ingest.series import read_series

_PAGE, _MOST_PAGES = 10_000, 50


class Series(Service):
    """A history that takes one request for each series.

    Unlike a curve, it may start later than was asked: FRED gives only three years of some spreads.
    """

    def parts(self, window: Span) -> list[str]:
        """The publisher's codes."""
        return list(self.series)

    def download(self, transport: Transport, base: str, window: Span, part: str) -> Entry:
        """Download one series. If the reply ends early, the dates after it are asked for again next time."""
        with in_known_layout(self.title):
            table = self._table(transport, base, window, part).dropna(how="all")
        table = window.rows(check_figures(table, self.title))
        if table.empty:
            return Entry()
        last = Span.of(table).last
        is_whole = Span(last + DAY, window.last).weekdays <= self.lag
        is_final = is_whole and Span(window.last, spans.today()).weekdays > self.lag
        return Entry(table, (window if is_final else Span(window.first, last),))

    @abstractmethod
    def _table(self, transport: Transport, base: str, window: Span, code: str) -> pd.DataFrame:
        """The reply by date, oldest first."""


class FredSeries(Series):
    """Any series of FRED's."""

    def _table(self, transport: Transport, base: str, window: Span, code: str) -> pd.DataFrame:
        url = f"{base}/graph/fredgraph.csv?id={code}&cosd={window.first}&coed={window.last}"
        return dated_csv(transport.get(url, self.title), self.title)[code].to_frame(self.series[code])


class NewYorkFedRate(Series):
    """A reference rate from its administrator."""

    def _table(self, transport: Transport, base: str, window: Span, code: str) -> pd.DataFrame:
        url = f"{base}/rates/{code}/search.json?startDate={window.first}&endDate={window.last}"
        rows = transport.get_json(url, self.title)["refRates"]
        rates = {row["effectiveDate"]: float(row["percentRate"]) for row in rows}
        days = pd.DatetimeIndex(list(rates), name="date").as_unit("us")
        return pd.DataFrame({self.series[code]: list(rates.values())}, days).sort_index()


class EcbSeries(Series):
    """A series of the ECB's data portal."""

    def _table(self, transport: Transport, base: str, window: Span, code: str) -> pd.DataFrame:
        query = f"format=csvdata&detail=dataonly&startPeriod={window.first}&endPeriod={window.last}"
        body = transport.get(f"{base}/service/data/{code}?{query}", self.title)
        table = dated_csv(body, self.title, ["TIME_PERIOD", "OBS_VALUE"])
        return table["OBS_VALUE"].to_frame(self.series[code])


class ValetSeries(Series):
    """A series of the Bank of Canada's."""

    def _table(self, transport: Transport, base: str, window: Span, code: str) -> pd.DataFrame:
        return valet_table(transport, base, code, window, self.title)[code].to_frame(self.series[code])


class EcbFx(Series):
    """The euro's reference rates, all currencies and dates in one small zip."""

    def _table(self, transport: Transport, base: str, window: Span, code: str) -> pd.DataFrame:
        file = io.BytesIO(transport.get_bytes(f"{base}/{code}", self.title))
        file.name = code
        try:
            return read_series(file).add_prefix("EUR")
        except InputError as error:
            raise cut_off(self.title) from error


class Auctions(Series):
    """Every auction of a Treasury security by its date, with its terms."""

    def parts(self, window: Span) -> list[str]:
        """One request gives every field."""
        return [""]

    def _table(self, transport: Transport, base: str, window: Span, code: str) -> pd.DataFrame:
        dates = f"auction_date:gte:{window.first},auction_date:lte:{window.last}"
        query = f"fields={','.join(self.series)}&filter={dates}&sort=auction_date,cusip&page[size]={_PAGE}"
        rows: list[dict[str, str]] = []
        for page in range(1, _MOST_PAGES + 1):
            reply = transport.get_json(f"{base}/auctions_query?{query}&page[number]={page}", self.title)
            rows += reply["data"]
            if page >= reply["meta"]["total-pages"]:
                break
        if len(rows) < reply["meta"]["total-count"]:
            raise cut_off(self.title)
        table = pd.DataFrame([[row[name] for name in self.series] for row in rows], columns=self.series)
        table = table.astype("str").mask(table.isin(["null", ""]))
        for name in table.filter(regex="_date$").columns.difference(["ref_cpi_on_dated_date"]):
            table[name] = pd.to_datetime(table[name], format="%Y-%m-%d").dt.as_unit("us")
        figures = ["int_rate", "spread", "ref_cpi_on_dated_date"]
        table = table.astype(dict.fromkeys(figures, float))
        return table.set_index("auction_date").rename_axis("date").sort_index()


SERIES = services_of(FredSeries, NewYorkFedRate, EcbSeries, ValetSeries, EcbFx, Auctions)
