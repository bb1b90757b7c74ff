"""Every view of every page: on the sample, without a book, on bad input, and against the library."""

import pandas as pd
import pytest

import risk
from risk.ingest import sample_files
from tests.app.helpers import PAGES, Visitor

NEED_A_BOOK = {"positions", "exposures", "pnl", "credit", "var", "backtest", "stress", "hedge"}


@pytest.fixture(scope="module")
def on_sample():
    visitor = Visitor()
    visitor.visit.configure(paths=4096)
    return visitor


@pytest.fixture(scope="module")
def without_book():
    return (
        Visitor()
        .upload("curves", "ust.csv", sample_files()["ust"].read_bytes())
        .press("Use this yield curve")
    )


@pytest.fixture(scope="module")
def unpriceable():
    """Two dates of one tenor, and a share for which there is no price."""
    visitor = Visitor().upload("curves", "two.csv", "date,10Y\n2024-01-02,4.1\n2024-01-03,4.2\n")
    visitor.press("Use this yield curve").upload("book", "book.csv", "type,ticker,quantity\nequity,ZZZ,10\n")
    return visitor.press("Use this book")


def each_view(visitor, page):
    for view in visitor.open(page).views:
        yield visitor.open(page, view)


@pytest.mark.parametrize("page", PAGES)
def test_each_view_opens_with_results_on_the_sample(on_sample, page):
    for shown in each_view(on_sample, page):
        app = shown.app
        assert not shown.errors
        assert any("Simulated data" in line.value and "2026-12-31" in line.value for line in app.markdown)
        bare = {("data", "Load"), ("data", "History"), ("relative_value", "Bonds"), ("credit", None)}
        bare |= {("report", "Limit history"), ("report", "Past runs"), ("workspace", "Workspaces")}
        bare |= {("pnl", "Trades and payments"), ("reconcile", None), ("benchmark", "Choose a benchmark")}
        bare |= {("attribution", "Choose a benchmark"), ("tracking_trades", "Choose a benchmark")}
        bare |= {("stress", "Kept"), ("pension", None), ("start", None)}
        if (page, shown.view) not in bare:
            assert app.get("plotly_chart") or app.dataframe, shown.view
        if page not in ("data", "report"):
            assert len(app.dataframe) <= len(app.download_button) + (shown.view == "What if")


@pytest.mark.parametrize("page", PAGES)
def test_each_view_works_or_asks_for_a_book(without_book, page):
    for shown in each_view(without_book, page):
        assert not shown.errors
        assert not any("Simulated data" in line.value for line in shown.app.markdown)
        if page in NEED_A_BOOK:
            assert "needs a book" in shown.app.info[0].value


@pytest.mark.parametrize("page", PAGES)
def test_each_view_gives_the_librarys_message_for_data_that_it_cannot_use(unpriceable, page):
    messages = [error for shown in each_view(unpriceable, page) for error in shown.errors]
    if page in NEED_A_BOOK - {"backtest"}:
        assert any("ZZZ" in message for message in messages)


def test_a_book_without_a_curve_asks_for_one():
    visitor = Visitor().upload("book", "b.csv", "notional,maturity\n1000000,10Y\n").press("Use this book")
    for page in set(PAGES) - {"benchmark", "data", "report", "start", "workspace"}:
        assert "a yield curve" in visitor.open(page).app.info[0].value


def test_figures_equal_the_librarys():
    book, market = risk.sample()
    visitor, near = Visitor("overview"), {"abs": 0.5}
    var = risk.value_at_risk(book, market)
    assert visitor.figure("1-day 99% VaR") == pytest.approx(var.var, **near)
    assert visitor.figure("1-day 99% ES") == pytest.approx(var.es, **near)
    assert visitor.figure("P&L") == pytest.approx(risk.explain_pnl(book, market).pnl, **near)
    assert visitor.open("exposures").figure("DV01") == pytest.approx(
        risk.sensitivities(book, market).dv01, **near
    )
    assert visitor.open("hedge").figure("VaR hedged") == pytest.approx(
        risk.hedge(book, market).after.var, **near
    )
    factors = risk.curve_factors(market, "2021-12-31")
    assert visitor.open("factors").figure("Shift") == pytest.approx(
        100 * factors.explained["shift"], abs=0.05
    )
    moved = risk.revalue(book, market, 50 * factors.loadings["shift"]).iloc[0]
    assert visitor.open("factors", "Move the curve").figure("P&L") == pytest.approx(moved, **near)
    stress = visitor.open("stress").app.dataframe[0].value["pnl"]
    assert stress.to_dict() == pytest.approx(risk.stress_test(book, market, horizon=1).pnl.to_dict(), **near)
    visitor.open("stress", "Builder").set("Steepener (bp)", 25)
    built = risk.stress_test(book, market, {"parallel": 50, "steepener": 25}).pnl.iloc[0]
    assert visitor.figure("P&L") == pytest.approx(built, **near)
    visitor.open("var", "Contributions").set("Drill into", "Long end")
    by_desk, inside = (table.value["var"].drop("Total") for table in visitor.app.dataframe)
    assert by_desk.to_dict() == pytest.approx(var.by("desk")["var"].to_dict())
    assert inside.sum() == pytest.approx(by_desk["Long end"])
    weights = risk.allocate(risk.portfolios.asset_returns(market, start="2021-12-31"))
    assert visitor.open("portfolios", "Allocation").figure("Volatility") == pytest.approx(
        100 * weights.volatility, abs=0.005
    )


def test_the_backtest_equals_the_librarys(on_sample):
    found = risk.backtest(*risk.sample(), start="2026-12-01")
    days = on_sample.open("backtest", "P&L and VaR").app.dataframe[1].value
    assert list(days["var"][: len(found.days)]) == pytest.approx(list(found.days["var"][::-1]))
    assert on_sample.figure("Breaches") == (-days["pnl"] > days["var"]).sum()


def test_date_and_settings_hold_across_pages():
    visitor = Visitor().open("curve", "History")
    visitor.set("As of", pd.Timestamp("2025-06-30").date()).set("Confidence", 0.95).set("Horizon (days)", 10)
    assert visitor.app.dataframe[0].value.index[0] == "2025-06-30"
    visitor.set("VaR method", "historical").open("data").open("var")
    book, market = risk.sample()
    expected = risk.value_at_risk(book, market.at("2025-06-30"), 0.95, 10, "historical").var
    assert visitor.figure("10-day 95% VaR") == pytest.approx(expected, abs=0.5)
    names = {}
    exec(visitor.code, names)
    assert names["result"].var == expected


@pytest.mark.parametrize(
    ("page", "view"),
    [
        ("overview", "History"),
        ("positions", None),
        ("curve", "Board"),
        ("curve", "Compare dates"),
        ("factors", "Move the curve"),
        ("factors", "PCA variants"),
        ("exposures", "Sensitivities"),
        ("pnl", "Bridge"),
        ("var", "What if"),
        ("stress", "Builder"),
        ("stress", "Macro"),
        ("relative_value", "Curve trades"),
        ("portfolios", "Structure"),
        ("report", "Report and limits"),
    ],
)
def test_the_python_of_a_view_gives_its_results(on_sample, page, view):
    names = {}
    exec(on_sample.open(page, view).code, names)
    compared = 0
    for name, shown in on_sample.app.session_state["page_run"].names.values():
        if hasattr(shown, "summary"):
            pd.testing.assert_frame_equal(names[name].summary(), shown.summary())
            compared += 1
    assert compared


def test_a_hedge_is_applied_and_undone():
    visitor = Visitor().open("hedge")
    before, after = visitor.figure("VaR now"), visitor.figure("VaR hedged")
    assert visitor.press("Apply to the book").open("var").figure("1-day 99% VaR") == after < before / 10
    assert visitor.press("Undo").figure("1-day 99% VaR") == before


def test_the_mixed_sample_has_several_curves():
    visitor = Visitor().open("data").press("Rates, options and shares")
    visitor.open("factors", "Move the curve").set("Curve", "EUR")
    book, market = risk.sample("mixed")
    move = 50 * risk.curve_factors(market.curves["EUR"], "2021-12-31").loadings["shift"].add_prefix("EUR:")
    assert visitor.figure("P&L") == pytest.approx(risk.revalue(book, market, move).iloc[0], abs=0.5)


def test_a_fault_of_ours_shows_no_traceback(monkeypatch):
    def broken(book, market, horizon=1):
        raise ZeroDivisionError("a secret")

    visitor = Visitor()
    broken.__name__ = "sensitivities"
    monkeypatch.setattr(risk, "sensitivities", broken)
    app = visitor.app.switch_page("views/exposures.py").run()
    assert not app.exception
    assert "fault of its own" in app.error[0].value
    assert "secret" not in app.error[0].value


@pytest.mark.parametrize("name", ["mixed", "fund", "bank", "pension"])
def test_a_position_of_each_type_shows_its_value(name):
    visitor = Visitor()
    visitor.visit.use_sample(name, "A sample")
    visitor.visit.configure(paths=4096)
    values = risk.price(*risk.sample(name))["value"]
    for position in visitor.visit.book.positions.drop_duplicates("type").index:
        visitor.app.session_state["positions.open"] = position
        shown = visitor.open("positions").figure("Value")
        rounding = 5e5 if abs(shown) >= 1e9 else 0.51  # billions have three decimals
        assert shown == pytest.approx(values[position], abs=rounding)
