"""A loopback server for every publisher of markets and holdings, each under its own name and in its layout.

With a folder of real data it serves those histories, carried on to `latest` by a seeded random walk.
Whatever the folder lacks is made up.
"""

import io
import json
import threading
import zipfile
from functools import cache
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pandas as pd

import risk
from risk.ingest.downloads.transport import PUBLISHERS
from tests.downloads.helpers import Publisher

CONTACT = "Ada Quant ada@example.com"
SERIES_ID, CIK = "S000013795", 822977
YEARS = {"3M": 0.25, "6M": 0.5} | {f"{n}Y": n for n in (1, 2, 3, 5, 7, 10, 15, 20, 25, 30)}
SPREADS = {"BAMLC0A0CM": 1.3, "BAMLC0A1CAAA": 0.5, "BAMLC0A2CAA": 0.7, "BAMLC0A3CA": 1.1, "BAA10Y": 2.1}
SPREADS |= {"BAMLC0A4CBBB": 1.6, "BAMLH0A0HYM2": 4.5, "BAMLH0A1HYBB": 3.0, "BAMLH0A2HYB": 4.7}
SPREADS |= {"BAMLH0A3HYC": 10.5, "BAMLEMCBPIOAS": 2.9, "BAMLHE00EHYIOAS": 4.6}
CURVES = {
    "ust": ("curves/ust_par_1990_2026_joined.csv", 3.5, {}),
    "real": ("inflation/treasury_real_par_2003_2022.csv", 1.2, {}),
    "ecb": ("curves/ecb_aaa_spot_2004_2024.csv", 2.0, {"unit": "decimal", "quote": "zero"}),
    "boe": ("curves/boe_spot_2000_2024.csv", 3.0, {"unit": "decimal", "quote": "zero"}),
    "mof": ("curves/japan_mof_jgbcme_all.csv", 0.8, {}),
    "boc": ("curves/boc_bond_yields_2001_2021.csv", 2.5, {}),
}
AUCTION = dict.fromkeys(["int_rate", "spread", "ref_cpi_on_dated_date", "first_int_payment_date"], "null")
AUCTION |= dict.fromkeys(["floating_rate", "inflation_index_security", "callable"], "No")
# CUSIP, kind, auctioned, issued, dated, maturity and other terms, as the Treasury announced them.
AUCTIONS = [
    ("912828ZK9", "Note", "2020-04-28", "2020-04-30", "2020-04-30", "2022-04-30", {"spread": "0.114"}),
    ("91282CDX6", "Note", "2022-01-20", "2022-01-31", "2022-01-15", "2032-01-15", {"int_rate": "0.125"}),
    ("91282CEP2", "Note", "2022-05-11", "2022-05-16", "2022-05-15", "2032-05-15", {"int_rate": "2.875"}),
    ("91282CEP2", "Note", "2022-06-08", "2022-06-15", "2022-05-15", "2032-05-15", {"int_rate": "2.875"}),
    ("91282CGF2", "Note", "2023-01-25", "2023-01-31", "2023-01-31", "2025-01-31", {"spread": "0.2"}),
    ("91282CGM7", "Note", "2023-02-08", "2023-02-15", "2023-02-15", "2033-02-15", {"int_rate": "3.5"}),
    ("912797FA0", "Bill", "2023-05-22", "2023-05-25", "null", "2023-11-24", {}),
]


def walked(table, latest, step, seed, relative=False):
    """A history carried on to a date. The columns move together, each with a little of its own."""
    table = table.loc["2004":latest]
    days = pd.bdate_range(table.index[-1], latest)[1:]
    draws = np.random.default_rng(seed).normal(size=(len(days), 1 + table.shape[1]))
    moves = draws[:, :1] + 0.2 * draws[:, 1:]
    path = pd.DataFrame(step * moves, days, table.columns).ewm(alpha=0.005).sum()
    last = table.ffill().iloc[-1]
    return pd.concat([table, last * np.exp(path) if relative else last + path])


@cache
def history(name, folder, latest):
    """Date x series, in the publisher's units."""
    seed, first = sum(name.encode()), pd.to_datetime(["2004-01-02"])

    def start(levels):
        return pd.DataFrame(levels, first)

    if name in CURVES:
        file, level, options = CURVES[name]
        table = start({tenor: level + np.log1p(years) / 3 for tenor, years in YEARS.items()})
        table = risk.read_curves(folder / file, **options).yields if folder else table
        return walked(table, latest, 0.04, seed).round(3)
    if name == "fx":
        table = start({"USD": 1.1, "JPY": 140.0, "GBP": 0.87, "CAD": 1.45, "CHF": 0.98, "SEK": 11.0})
        table = risk.read_series(folder / "fx/eurofxref-hist.zip") if folder else table
        live = table.columns[table.iloc[-1].notna()]
        return walked(table[live], latest, 0.004, seed, True).round(4).join(table.drop(columns=live))
    if name == "CPIAUCNS":
        months = pd.date_range("1990", pd.Timestamp(latest) - pd.Timedelta(days=48), freq="MS")
        levels = pd.Series(127.4 * 1.0022 ** np.arange(len(months)), months)
        if folder:
            real = pd.read_csv(folder / "inflation/cpi_u_nsa_to_2026.csv", index_col=0, parse_dates=True)
            ratio = (real["Index"].reindex(months) / levels).ffill()
            levels = (levels * ratio).mask(months == "2025-10-01")
        return levels.round(3).to_frame(name)
    if name in SPREADS:
        spreads = walked(start(SPREADS), latest, 0.012, 1, True).round(2)[[name]]
        return spreads.tail(780) if "BAML" in name else spreads
    if name == "MOVE":
        return walked(start({name: 100.0}), latest, 0.03, seed, True).round(2)
    if name == "MORTGAGE30US":
        rates = history("ust", folder, latest)["10Y"] + 2.5
        return rates[rates.index.day_of_week == 3].round(2).to_frame(name)
    curve = {"ESTR": "ecb", "IUDSOIA": "boe", "AVG.INTWO": "boc"}.get(name, "ust")
    return history(curve, folder, latest).bfill(axis=1).iloc[:-1, 0].round(2).to_frame(name)


def holding(name, cusip, value, maturity, coupon, currency="USD", issuer="CORP", kind="Fixed"):
    """A bond at par in a filing. A unit of any other currency is worth a dollar."""
    money = "<curCd>USD</curCd>"
    if currency != "USD":
        money = f'<currencyConditional curCd="{currency}" exchangeRt="1"/>'
    return (
        f"<invstOrSec><name>{name}</name><title>{name}</title><cusip>{cusip}</cusip><balance>{value}</balance>"
        f"<units>PA</units>{money}<valUSD>{value}</valUSD><payoffProfile>Long</payoffProfile>"
        f"<assetCat>DBT</assetCat><issuerCat>{issuer}</issuerCat><invCountry>US</invCountry><debtSec>"
        f"<maturityDt>{maturity}</maturityDt><couponKind>{kind}</couponKind><annualizedRt>{coupon}"
        "</annualizedRt><isDefault>N</isDefault></debtSec></invstOrSec>"
    )


def filing(period, *holdings, series=SERIES_ID, name="Test Bond Fund", net_assets=3e6):
    """An N-PORT filing."""
    holdings = holdings or [holding("US Treasury Note", "91282CEP2", 3e6, "2032-05-15", 2.875, issuer="UST")]
    return (
        '<?xml version="1.0" encoding="UTF-8"?><edgarSubmission xmlns="http://www.sec.gov/edgar/nport">'
        "<headerData><submissionType>NPORT-P</submissionType></headerData><formData><genInfo>"
        f"<seriesName>{name}</seriesName>{f'<seriesId>{series}</seriesId>' if series else ''}"
        f"<repPdEnd>2099-12-31</repPdEnd><repPdDate>{period}</repPdDate></genInfo><fundInfo><netAssets>"
        f"{net_assets}</netAssets></fundInfo><invstOrSecs>{''.join(holdings)}</invstOrSecs></formData>"
        "</edgarSubmission>"
    ).encode()


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@cache
def boe_workbook(folder, latest, first, last):
    from openpyxl import Workbook

    table = history("boe", folder, latest).loc[first:last].filter(["1Y", "2Y", "5Y", "10Y", "20Y", "25Y"])
    book = Workbook(write_only=True)
    book.create_sheet("info").append(["Bank of England yield curve data"])
    sheet = book.create_sheet("4. spot curve")
    top = [[None, "UK nominal spot curve"], [], ["Maturity"], ["years:", *map(YEARS.get, table)], []]
    for row in [*top, *([day.to_pydatetime(), *row] for day, *row in table.itertuples())]:
        sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


class Replay(Publisher):
    """`filings` has, by series id or CIK, each filing's form, day of filing and content."""

    def __init__(self, latest, folder=None):
        super().__init__()
        self.latest, self.folder = latest, folder
        self.filings = {SERIES_ID: [("NPORT-P", "2023-05-26", filing("2023-03-31"))]}
        if folder:
            real = (folder / "funds/nport_goldman_sachs_bond_fund_2023-03-31.xml").read_bytes()
            self.filings = {SERIES_ID: [("NPORT-P", "2023-05-26", real)]}
        self.classes = [[CIK, SERIES_ID, "C000037818", "AGG"], [CIK, SERIES_ID, "C000037819", "GSFIX"]]
        self.classes.append([CIK, "S000000002", "C000000002", "OTHER"])
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    @property
    def environment(self):
        addresses = {publisher.variable: f"{self.url}/{name}" for name, publisher in PUBLISHERS.items()}
        return addresses | {"no_proxy": "127.0.0.1"}

    def asked(self, publisher=""):
        return [path for path in self.paths if path.startswith(f"/{publisher}/" if publisher else "")]

    def table(self, name, first=None, last=None):
        return history(name, self.folder, str(self.latest)).loc[first:last]

    def body(self, path):
        _, publisher, place = urlsplit(path).path.split("/", 2)
        query = {key: values[0] for key, values in parse_qs(urlsplit(path).query).items()}
        reply = getattr(self, publisher.replace("-", "_"))(place, query)
        return json.dumps(reply) if isinstance(reply, dict) else reply

    def treasury(self, place, query):
        year = query["field_tdr_date_value"]
        table = self.table("real" if "real" in query["type"] else "ust", year, year).dropna(axis=1, how="all")
        table = table.rename(columns=lambda tenor: tenor.replace("M", " Mo").replace("Y", " Yr"))
        return table[::-1].to_csv(index_label="Date", date_format="%m/%d/%Y") if len(table) else ""

    def fred(self, place, query):
        code, dates = query["id"], (query["cosd"], query["coed"])
        if code.startswith(("DGS", "DFII")):
            tenor = code.lstrip("DGSFI").replace("MO", "M")
            curve = self.table("ust" if "DGS" in code else "real", *dates)
            series = curve.get(tenor if "M" in tenor else f"{tenor}Y", curve.iloc[:, 0])
        elif code.startswith("DEX"):
            fx = self.table("fx", *dates)
            pairs = {"USEU": 1 / fx["USD"], "USUK": fx["GBP"] / fx["USD"]}
            pairs = {code: 1 / rate for code, rate in pairs.items()}
            series = (pairs | {"JPUS": fx["JPY"] / fx["USD"], "CAUS": fx["CAD"] / fx["USD"]})[code[3:]].round(
                4
            )
        else:
            series = self.table(code, *dates)[code]
        return series.rename(code).to_csv(index_label="observation_date")

    def ecb(self, place, query):
        dates = query["startPeriod"], query["endPeriod"]
        table = (
            self.table("ESTR", *dates) if "/EST/" in place else self.table("ecb", *dates).add_prefix("SR_")
        )
        table = table.filter(["ESTR", *place.rpartition(".")[2].split("+")])
        rows = table.rename_axis(index="TIME_PERIOD", columns="DATA_TYPE_FM").unstack().dropna()
        rows = rows.reset_index(name="OBS_VALUE")
        rows.insert(0, "KEY", "YC.B.U2.EUR.4F.G_N_A.SV_C_YM." + rows["DATA_TYPE_FM"])
        return rows.to_csv(index=False)

    def ecb_fx(self, place, query):
        text = self.table("fx")[::-1].to_csv(index_label="Date", na_rep="N/A", lineterminator="\n")
        text = text.replace("\n", ",\n")  # the ECB ends each line with a comma
        return zipped({"eurofxref-hist.csv": text})

    def months(self):
        month = pd.Timestamp(self.latest).replace(day=1)
        return f"{month:%Y-%m-%d}", f"{month - pd.Timedelta(days=1):%Y-%m-%d}"

    def boe(self, place, query):
        (begins, ended), of = self.months(), (self.folder, str(self.latest))
        if "latest" in place:
            current = boe_workbook(*of, begins, None)
            return zipped({"GLC Nominal daily data current month.xlsx": current, "OIS daily data.xlsx": b""})
        eras = {"2005 to 2015": ("2005", "2015"), "2016 to present": ("2016", ended)}
        return zipped({f"GLC Nominal daily data_{era}.xlsx": boe_workbook(*of, *eras[era]) for era in eras})

    def mof(self, place, query):
        begins, ended = self.months()
        table = self.table("mof", None, ended) if "all" in place else self.table("mof", begins)
        table = table.filter(regex="Y$").rename(index=lambda day: f"{day.year}/{day.month}/{day.day}")
        text = "Interest Rate,,,(Unit : %)\r\n" + table.to_csv(index_label="Date", na_rep="-")
        return (text + ",,,\r\n※If you cannot download the latest data, clear the cache.,,,\r\n").encode(
            "cp932"
        )

    def boc(self, place, query):
        codes, dates = place.split("/")[-2], (query["start_date"], query["end_date"])
        curve = self.table("boc", *dates)
        if codes == "AVG.INTWO":
            table = self.table(codes, *dates)
        elif codes.startswith("TB."):
            table = pd.DataFrame(dict.fromkeys(codes.split(","), curve["2Y"] - 0.1))
        else:
            table = pd.DataFrame({f"BD.CDN.{n}YR.DQ.YLD": curve[f"{n}Y"] for n in (2, 3, 5, 7, 10)})
            table = table.assign(**{"BD.CDN.LONG.DQ.YLD": curve["10Y"] + 0.3, "BD.CDN.RRB.DQ.YLD": 1.0})
        top = '\ufeff"TERMS AND CONDITIONS"\n"https://www.bankofcanada.ca/terms/"\n\n"OBSERVATIONS"\n'
        return top + table.round(3).to_csv(index_label="date", quoting=1)

    def yahoo(self, place, query):
        first, last = (pd.Timestamp(int(query[name]), unit="s") for name in ("period1", "period2"))
        closes = self.table("MOVE", first, last)["MOVE"]
        chart = {
            "meta": {"currency": "USD", "exchangeTimezoneName": "America/New_York"},
            "timestamp": [int(day.timestamp()) + 14 * 3600 for day in closes.index],
            "indicators": {"adjclose": [{"adjclose": closes.tolist()}]},
        }
        return {"chart": {"result": [chart], "error": None}}

    def auctions(self, place, query):
        first, last = (bound[-10:] for bound in query["filter"].split(","))
        names = ("cusip", "security_type", "auction_date", "issue_date", "dated_date", "maturity_date")
        bills = pd.date_range("2023-06", self.latest, freq="W-MON").strftime("%Y-%m-%d")
        weekly = [
            (f"9127{at:05d}", "Bill", day, day, "null", "2099-01-01", {}) for at, day in enumerate(bills)
        ]
        rows = []
        for *cells, terms in [*AUCTIONS, *weekly]:
            row = AUCTION | dict(zip(names, cells, strict=True)) | terms
            row |= {"floating_rate": "Yes"} if "spread" in terms else {}
            if row["cusip"] == "91282CDX6":
                row |= {"inflation_index_security": "Yes", "ref_cpi_on_dated_date": "277.202740"}
            if first <= row["auction_date"] <= last:
                rows.append({name: row[name] for name in query["fields"].split(",")})
        size, page = int(query["page[size]"]), int(query["page[number]"])
        meta = {"total-count": len(rows), "total-pages": -(-len(rows) // size)}
        return {"data": rows[(page - 1) * size : page * size], "meta": meta}

    def nyfed(self, place, query):
        if "sofr" in place:
            rates = self.table("SOFR", query["startDate"], query["endDate"])["SOFR"][::-1]
            rows = [{"effectiveDate": f"{day:%Y-%m-%d}", "percentRate": rate} for day, rate in rates.items()]
            return {"refRates": rows}
        if "asofdates" in place:
            weeks = pd.date_range("2022-01", self.latest, freq="W-WED").strftime("%Y-%m-%d")[::-1].tolist()
            return {"soma": {"asOfDates": weeks[: 1 if "latest" in place else None]}}
        week = {"asOfDate": place.rpartition("/")[2][:10]}
        pool = {"cusip": "3140XDV97", "securityDescription": "UMBS MORTPASS 2% 10/51", "term": "30yr"}
        if "/mbs/" in place:
            header = "As Of Date,CUSIP,Security Type,Security Description,Term,Current Face Value"
            return f"{header}\n{week['asOfDate']},'3140XDV97',MBS,{pool['securityDescription']},30yr,5e9\n"
        if "/tsy/" in place:
            rows = [
                {"cusip": "91282CEP2", "securityType": "NotesBonds", "maturityDate": "2032-05-15"}
                | {"coupon": "2.875", "parValue": "20000000000", "inflationCompensation": "", "spread": ""},
                {"cusip": "91282CDX6", "securityType": "TIPS", "maturityDate": "2032-01-15"}
                | {"coupon": "0.125", "parValue": "4000000000", "inflationCompensation": "360000000"},
            ]
        else:
            rows = [
                pool | {"securityType": "MBS", "currentFaceValue": "5000000000"},
                {"cusip": "31359MEU3", "securityType": "Agency Debts", "maturityDate": "2029-05-15"}
                | {"issuer": "FNMA", "coupon": "6.25", "parValue": "486000000"},
                {"cusip": "3138LM4F7", "securityType": "CMBS", "currentFaceValue": "124200000"}
                | {"securityDescription": "FNMA MORTPASS 3.56% 06/28"},
            ]
        return {"soma": {"holdings": [week | row for row in rows]}}

    def sec(self, place, query):
        if place.endswith("company_tickers_mf.json"):
            return {"fields": ["cik", "seriesId", "classId", "symbol"], "data": self.classes}
        if place.endswith("company_tickers.json"):
            return {"0": {"cik_str": 1510599, "ticker": "PDI", "title": "A closed-end fund"}}
        numbered = {
            f"{fund[-9:]:0>10}23{at:06d}": (fund, *each)
            for fund, filings in self.filings.items()
            for at, each in enumerate(filings)
        }
        if "primary_doc" in place:
            return numbered[place.split("/")[-2]][3]
        entries = [
            f'<entry><content type="text/xml"><filing-date>{filed}</filing-date><filing-href>https://www.sec.gov'
            f"/Archives/edgar/data/{CIK}/{number}/index.htm</filing-href><filing-type>{form}</filing-type>"
            "</content></entry>"
            for number, (fund, form, filed, _) in numbered.items()
            if fund == query["CIK"]
        ]
        return f'<?xml version="1.0" ?>\n<feed xmlns="http://www.w3.org/2005/Atom">{"".join(entries)}</feed>'
