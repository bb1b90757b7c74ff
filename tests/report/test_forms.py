import io
import json
import re
import shutil

import openpyxl
import pandas as pd
import pytest

import risk
from risk.report import ReportConfig, build_report
from tests.report.helpers import QUICK, desk, positions, yields

NAMES = ["=1+1", "<b>x</b>", "</script><img src=x onerror=alert(1)>"]


def tables(report, section):
    return {key: table.frame for key, table in report.sections[section].tables.items()}


@pytest.fixture(scope="module")
def awkward():
    book = positions().assign(id=NAMES, desk=[NAMES[1], NAMES[1], NAMES[0]])
    limits = [{"measure": "dv01", "limit": 1, "each": "desk", "name": NAMES[2]}]
    curves = dict.fromkeys([NAMES[1], "UST"], desk()[1].curves["USD"])
    held, market = risk.read_book(book.assign(curve=[NAMES[1], "UST", "UST"])), risk.Market(curves)
    return build_report(held, market, ReportConfig(title=NAMES[2], analysis=QUICK, limits=limits))


def test_figures_on_the_mixed_sample_are_the_librarys():
    book, market = risk.sample("mixed")
    report = build_report(book, market, ReportConfig(analysis={"paths": 2048, "seed": 7, "backtest_days": 5}))
    figures, var = json.loads(report.to_json()), risk.value_at_risk(book, market, paths=2048, seed=7)
    assert (figures["var"], figures["es"], figures["seed"]) == (var.headline_var, var.headline_es, 7)
    sections = figures["sections"]
    assert [key for key, section in sections.items() if section["missing"]] == ["trend"]
    assert {r["scenario"]: r["pnl"] for r in sections["stress"]["scenarios"]} == dict(
        risk.stress_test(book, market).pnl
    )
    assert sections["pnl"]["causes"][-1]["pnl"] == risk.explain_pnl(book, market).pnl
    assert sum(row["var"] for row in sections["positions"]["positions"]) == pytest.approx(var.var)
    change = sum(row["var"] for row in sections["change"]["causes"])
    assert figures["previous"]["var"] + change == pytest.approx(var.headline_var)
    hedged = book + risk.hedge(book, market).trades
    assert (
        sections["hedge"]["effect"][0]["after"] == risk.value_at_risk(hedged, market, paths=2048, seed=7).var
    )
    page = report.to_html().decode()
    assert f"<b>{var.headline_var:,.0f}</b>" in page
    assert "Simulated data" in page


def test_the_new_york_feds_book(real_data, treasury, tmp_path):
    path = real_data / "books" / "nyfed_soma_holdings_2022-02-16.csv"
    curves = real_data / "curves" / "ust_par_1990_2026_joined.csv"
    report = risk.write_report(
        curves=curves, book=path, skip_unsupported=True, as_of="2022-02-16", out=tmp_path
    )
    book, market = risk.read_book(path, skip_unsupported=True), risk.Market(treasury, as_of="2022-02-16")
    assert report.var == risk.value_at_risk(book, market).var
    assert "48 linker" in " ".join(report.cautions())
    assert len(tables(report, "backtest")["days"]) == 250
    stored = risk.report.open_run(report.folder).book()
    assert risk.price(stored, market)["value"].sum() == pytest.approx(report.headline["value"], rel=1e-12)


def test_names_stay_text_in_html(awkward):
    from plotly.offline import get_plotlyjs

    page = awkward.to_html().decode().replace(get_plotlyjs(), "")
    assert "&lt;b&gt;x&lt;/b&gt;" in page
    assert not any(name in page for name in NAMES[1:])
    assert not re.search(r"""<[^>]*(src|href)=["'][^#]""", page)


def test_excel_has_text_as_text_and_numbers_as_numbers(awkward):
    workbook = openpyxl.load_workbook(io.BytesIO(awkward.to_xlsx()))
    assert all(cell.data_type != "f" for sheet in workbook for row in sheet for cell in row)
    rows = {row[0].value: row for row in workbook["Positions"]}
    assert set(NAMES) < set(rows)
    value = rows[NAMES[2]][3]
    assert value.value == pytest.approx(risk.price(*desk())["value"]["Long"])
    assert (value.value < 0, value.number_format) == (True, "#,##0")
    assert {row[0].value: row[1].value for row in workbook["Summary"]}["VaR"] == pytest.approx(awkward.var)


def test_a_table_too_long_for_a_sheet_goes_on_in_the_next(awkward, monkeypatch):
    monkeypatch.setattr("risk.report.workbook._SHEET_ROWS", 2)
    workbook = openpyxl.load_workbook(io.BytesIO(awkward.to_xlsx()))
    assert set(NAMES) < {row[0].value for name in ("Positions", "Positions 2") for row in workbook[name]}


@pytest.mark.parametrize(
    ("book", "curves", "section"),
    [
        (pd.DataFrame({"type": ["cash"], "notional": [1e6]}), yields(), "hedge"),
        (positions().iloc[[0, 0]].assign(id=["a", "b"], notional=[1e6, -1e6]), yields(), "hedge"),
        (positions(), yields(days=risk.config.var.LEAST_MOVES + 1), "backtest"),
    ],
    ids=["cash", "flat", "short history"],
)
def test_a_section_that_cannot_be_worked_out_says_why(book, curves, section):
    report = build_report(*desk(book, curves), ReportConfig(analysis={"paths": 1024, "backtest_days": 20}))
    why = json.loads(report.to_json())["sections"][section]["missing"]
    assert why[:20] in report.to_html().decode()
    assert not re.search(r">[-+]?(nan|inf)%?<", report.to_html().decode())
    assert report.to_xlsx().startswith(b"PK")


def test_a_past_report_uses_no_later_data():
    config = ReportConfig(analysis={"paths": 1024, "backtest_days": 10})
    book, market = desk()
    whole, cut = market.at("2024-06-20"), desk(curves=yields().loc[:"2024-06-20"])[1]
    first, second = (build_report(book, known, config).to_dict() for known in (whole, cut))
    assert first["sections"]["backtest"]["days"][-1]["as_of"] == "2024-06-20"
    assert (first["sections"], first["inputs"]) == (second["sections"], second["inputs"])


def test_a_bad_quote_is_on_the_first_screen():
    curves = yields()
    curves.iloc[-3, 3] += 2
    assert "10Y" in build_report(*desk(curves=curves), ReportConfig(analysis=QUICK)).cautions()[-1]


@pytest.mark.browser
def test_the_page_draws_every_chart_offline_and_its_overview_fits_one_screen(awkward, tmp_path):
    from playwright.sync_api import sync_playwright

    (path := tmp_path / "report.html").write_bytes(awkward.to_html())
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        events = []
        for event in ("pageerror", "dialog", "requestfailed"):
            page.on(event, lambda found: events.append(found))
        page.goto(path.as_uri())
        assert page.locator(".chart.js-plotly-plot").count() == page.locator(".chart").count() > 5
        assert NAMES[1] in page.locator(".chart text").all_text_contents()
        assert page.locator("nav").bounding_box()["y"] < 800
        assert not events


@pytest.mark.browser
@pytest.mark.parametrize("width", [1280, 390])
def test_the_page_shows_signs_groups_the_benchmark_terms_and_no_cut_table(width, tmp_path):
    from playwright.sync_api import sync_playwright

    config = ReportConfig(analysis={"paths": 1024, "backtest_days": 0, "hedge": False})
    report = build_report(*risk.sample("fund"), config, benchmark=risk.sample_benchmark())
    (path := tmp_path / "report.html").write_bytes(report.to_html())
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(offline=True, viewport={"width": width, "height": 720})
        page.goto(path.as_uri())
        steps = page.locator(".waterfalllayer text").all_text_contents()
        assert steps
        assert all(re.fullmatch(r"0|[-+][\d,.]+", step) for step in steps)
        text = page.locator("main").text_content()
        for words in (
            "Desks and sectors",
            "Against the benchmark",
            "Notional",
            "Maturity",
            "The loss if every yield",
        ):
            assert words in text
        assert page.evaluate(
            "[...document.querySelectorAll('.scroll')].every(b => b.scrollWidth <= b.clientWidth)"
        )
