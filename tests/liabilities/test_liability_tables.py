import io

import numpy as np
import pandas as pd
import pytest

import risk
from risk import InputError
from risk.ingest import Inputs
from tests.cli.helpers import run


def read(text, **options):
    return risk.read_liabilities(io.StringIO(text), **options).positions


def totals(text, **options):
    """What is paid, by index and limits."""
    rows = read(text, **options).reindex(columns=["index", "inflation_floor", "inflation_cap", "notional"])
    kinds = rows.iloc[:, :3].apply(lambda row: " ".join(map(str, row.dropna())), axis=1)
    return (-rows["notional"].groupby(kinds).sum()).to_dict()


@pytest.mark.parametrize(
    "text",
    [
        "Year,Nominal,Real\n2030,1000,2000\n2031,1500,500\n",
        "Scheme X\nIn thousands\n\nYear,Nominal,Real,Total\n2030,1,2,3\n2031,1.5,0.5,2\nTotal,2.5,2.5,5\n",
        "Year,Fixed ($m),Inflation-linked ($000)\n2030,0.001,2\n2031,0.0015,0.5\n,0.0025,2.5\n",
        "Year,Fixed,Real\n,$'000,$'000\n2030,(1),(2)\n2031,(1.5),(0.5)\n",
        "Jahr;Nominal;Real\n2030;1.000,00;2.000,00\n2031;1.500,00;500,00\nSumme;2.500,00;2.500,00\n",
        ",Nominal,,Real,\nYear,Retired,Deferred,Retired,Deferred\n2030,400,600,1100,900\n2031,1500,-,500,-\n",
        "Year,Pensioners,,Deferred,\n,Nominal,Real,Nominal,Real\n2030,400,1100,600,900\n2031,1500,500,,\n",
        "Year,Basis,Amount\n2030,Nominal,1000\n2030,Real,2000\n2031,Nominal,1500\n2031,Real,500\n",
        "Year,Actives,Retired,Nominal,Real,Outgo\n2030,700,2300,1000,2000,3000\n2031,900,1100,1500,500,2000\n",
        "Year,Nominal,Real,DF,PV nominal\n2030,1000,2000,1,900\n2031,1500,500,1,1200\nPV,2100,2200,,\n",
        ",Nominal,Real\n2030,1000,2000\n2031,1500,500\nSource: the actuary\n",
    ],
)
def test_the_same_payments_however_they_are_laid_out(text):
    assert totals(text) == pytest.approx({"": 2500, "inflation": 2500})
    assert set(read(text)["maturity"]) == {"2030-07-01", "2031-07-01"}


@pytest.mark.parametrize(
    ("header", "kind"),
    [
        ("LPI(0,5)", "inflation 0.0 5.0"),
        ("LPI (0,5%)", "inflation 0.0 5.0"),
        ("Post-97 LPI 5%", "inflation 0.0 5.0"),
        ("LPI2.5", "inflation 0.0 2.5"),
        ("RPI (3%-5%)", "RPI 3.0 5.0"),
        ("CPI capped at 2.5%", "CPI 2.5"),
        ("RPI min 0% max 5%", "RPI 0.0 5.0"),
        ("RPI 0% floor 5% cap", "RPI 0.0 5.0"),
        ("Deferred UK CPI", "UK CPI"),
        ("Fixed 3%", ""),
        ("Non-linked", ""),
    ],
)
def test_a_header_gives_the_index_and_its_limits(header, kind):
    assert totals(f'Year,"{header}"\n2030,5\n', inflation_vol=150) == {kind: 5}


@pytest.mark.parametrize(
    ("times", "options", "maturities"),
    [
        ("Year 1 2", {}, ["6M", "18M"]),
        ("Year 0 1", {}, ["6M", "18M"]),
        ("Year 1 2", {"timing": "end"}, ["1Y", "2Y"]),
        ("Term 1 2", {}, ["1Y", "2Y"]),
        ("Year 0.5 1.5", {"valued_on": "2026-03-31"}, ["2026-09-30", "2027-09-30"]),
        ("Month 1 18", {}, ["1M", "18M"]),
        ("Year 2026 2027", {"valued_on": "2026-09-30"}, ["2026-11-15", "2027-07-01"]),
        ("Year 2026/27 2027/28", {"valued_on": "2026-03-31", "timing": "end"}, ["2027-03-31", "2028-03-31"]),
        ("Date 30/06/2030 31/12/2170", {}, ["2030-06-30", "2170-12-31"]),
    ],
)
def test_when_payments_fall(times, options, maturities):
    header, *cells = times.split()
    text = f"{header},Benefits\n" + "".join(f"{cell},7\n" for cell in cells)
    assert read(text, **options)["maturity"].tolist() == maturities


def test_a_title_gives_the_date_the_currency_and_the_terms():
    rows = read("Valuation as at 31 March 2026\n£m in today's money\nYear,Pensioners\n1,2\n")
    found = rows[["notional", "maturity", "start", "currency", "index"]].to_numpy().tolist()
    assert found == [[-2e6, "2026-09-30", "2026-03-31", "GBP", "inflation"]]


def test_contributions_are_received():
    rows = read("Year,Benefits,Contributions,Net\n2030,900,100,800\n2031,700,200,500\n")
    assert rows["notional"].tolist() == [-900, -700, 100, 200]


TWO_VIEWS = "Year,Nominal,Real\n" + "".join(f"{n},{9000 * 1.03**n:.0f},9000\n" for n in range(1, 6))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TWO_VIEWS, "same payments"),
        ("Year,Benefits,Total\n2030,100,150\n2031,100,160\n", "not the sum"),
        ("Year,Benefits\n2030,100\n2031,100\nTotal,300\n", "line 4.*add up to 200"),
        ("Year,Benefits\n2030,100\n2030,100\n", "line 3.*second time"),
        ("Year,Benefits\n2030,100\n,100\n2032,100\n", "line 3.*no year"),
        ("Year,Benefits\n2030,100\n2031+,900\n", "several years"),
        ("Year,Benefits\n2030,100\nThereafter,900\n", "no year or date"),
        ("Year,Benefits\n2030,100\n2031,tbc\n", "not a number"),
        ("Year,Benefits\n2030,100\nReal,\n2031,100\n", "stands among"),
        ("Year,Benefits,X7\n2030,100,3\n", "nothing shows"),
        ("Year,Benefits\n2030,100\n2031,N/A\n", "line 3.*Give the amount"),
        ("Year,Fixed,Real\n2030,100,#REF!\n2031,100,#REF!\n", "#REF!"),
        ("Year,Benefits,RPI\n2030,100,3.1\n2031,90,3.2\n", "an assumption"),
        ("Year,Actives,Deferred,Total real\n2030,100,300,400\n2031,90,20,110\n", "do not say so"),
        ("Year,Basis,Amount\n2030,Real,100\n2031,,90\n", "line 3.*Basis is empty"),
        ("Year,Benefits\nN/A,120\n2031,100\n2032,90\n", "line 2: 'N/A' is no year"),
        ("Year,Benefits\n,120\n2031,100\n2032,90\n", "line 2 has amounts but no year"),
        ("Year,LPI\n2030,100\n", "does not say to what"),
        ("Year,LPI5\n2030,100\n", "inflation_vol="),
        ("Year,CPI+1%\n2030,100\n", "not priced"),
        ("Year,Salary linked\n2030,100\n", "not priced"),
        ("Year,Nominal (CPI)\n2030,100\n", "both nominal and linked"),
        ("Year,Benefits\n1,1\n152,1\n", "limit of 150 years"),
        ("Year,1,2\nBenefits,5,5\n", "no column of years"),
        ("Year,Benefits\n" + "1,1\n" * 200_001, "limit of 200,000"),
    ],
    ids=lambda each: each[:30],
)
def test_a_table_that_could_be_misread_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_each_answer_to_a_doubt_settles_it():
    with pytest.raises(InputError) as doubt:
        read(TWO_VIEWS)
    kinds = [set(totals(TWO_VIEWS, columns=choice)) for choice in doubt.value.choices]
    assert kinds == [{"inflation"}, {""}, {"", "inflation"}]


@pytest.fixture
def files(tmp_path):
    days = pd.bdate_range(end="2026-06-30", periods=300)
    moves = np.random.default_rng(0).normal(0, 0.02, (300, 3)).cumsum(axis=0)
    pd.DataFrame(4 + moves - moves[-1], days.rename("date"), ["2Y", "10Y", "30Y"]).to_csv(tmp_path / "c.csv")
    (tmp_path / "l.csv").write_text("Date,Benefits ($m)\n2076-06-30,10\n")
    for day in ("2026-06-29", "2026-06-30"):
        (tmp_path / f"b_{day}.csv").write_text("id,type,notional,maturity,coupon\nz,bond,4e6,2076-06-30,0\n")
    return tmp_path


WORTH = np.exp(-0.04 * (pd.Timestamp("2076-06-30") - pd.Timestamp("2026-06-30")).days / 365)


def test_inputs_add_them_to_the_book_on_every_date(files):
    curves = {"path": "c.csv", "quote": "zero"}
    inputs = Inputs(curves=curves, book="b_{date}.csv", liabilities="l.csv").under(files)
    assert risk.price(*inputs.load())["value"].tolist() == pytest.approx([4e6 * WORTH, -1e7 * WORTH])
    history, market = inputs.load_through_time()
    assert not len(history.trades())
    before = risk.price(history.at("2026-06-29"), market.at("2026-06-29"))["value"].sum()
    assert risk.explain_pnl(history, market, "2026-06-29").pnl == pytest.approx(-6e6 * WORTH - before)


def test_a_workspace_and_its_zip_keep_them(files):
    workspace, copy = (risk.Workspace.create(name, home=files) for name in ("fund", "copy"))
    workspace.set("curves", files / "c.csv", quote="zero")
    workspace.set("liabilities", files / "l.csv", spread=50)
    workspace.configure(extrapolation="Smith-Wilson UFR=3.3")
    copy.import_zip(risk.workspace.File("fund.zip", workspace.to_zip()))
    book, market = copy.inputs().load()
    assert book.positions["spread"].tolist() == [50]
    assert str(market.curves["USD"].extrapolation) == "smith-wilson ufr=3.3"


def test_a_workspace_zips_liabilities_that_were_read_already(files):
    workspace, copy = (risk.Workspace.create(name, home=files) for name in ("fund", "copy"))
    table = io.StringIO("Year,Fixed,LPI5\n2030,5,6\n")
    book = risk.read_liabilities(table, inflation_vol=150, spread=50, extrapolation="flat-zero")
    workspace.set("liabilities", book)
    copy.import_zip(risk.workspace.File("fund.zip", workspace.to_zip()))
    kept = ["notional", "inflation_cap", "spread", "extrapolation", "liability"]
    pd.testing.assert_frame_equal(
        copy.table("liabilities").positions[kept], book.positions[kept], check_dtype=False
    )


def test_a_command_and_a_report_take_them(files):
    flags = ["--curves", files / "c.csv", "--quote", "zero", "--liabilities", files / "l.csv", "--json"]
    assert run("var", *flags).json["value"] == pytest.approx(-1e7 * WORTH)
    data = [
        'curves = {path = "c.csv", quote = "zero"}',
        'liabilities = "l.csv"',
        'extrapolation = "flat-forward"',
    ]
    (files / "r.toml").write_text("\n".join(["[data]", *data]))
    done = run("report", files / "r.toml", "--as-of", "2026-06-30")
    assert done.code == 0, done.err
    assert "Extrapolation of USD: flat-forward" in next(files.rglob("report.json")).read_text()


EIOPA = "term_structure/EIOPA_RFR_20260630_Term_Structures.xlsx"


@pytest.mark.parametrize("alpha", [0.073103, None])
def test_eiopas_euro_curve_is_rebuilt_from_its_first_twenty_years(real_data, alpha):
    sheet = pd.read_excel(real_data / EIOPA, "RFR_spot_no_VA", header=None, engine="calamine")
    published, whole = 100 * sheet.iloc[10:, 2].to_numpy(float), risk.read_curves(real_data / EIOPA)
    assert (whole.currency, whole.quote, str(whole.dates[0].date())) == ("EUR", "zero", "2026-06-30")
    choice = risk.Extrapolation("smith-wilson", ufr=3.3, alpha=alpha)
    liquid = risk.read_curves(whole.yields.iloc[:, :20], quote="zero", extrapolation=choice)
    rebuilt = liquid.zero_rates([f"{n}Y" for n in range(1, 151)], compounding="annual")
    assert rebuilt.to_numpy() == pytest.approx(published, abs=0.005)
    assert rebuilt.attrs["alpha"] == pytest.approx(0.073103, abs=0.002)
