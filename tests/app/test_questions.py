"""The app asks about doubtful quotes and files, and keeps the answers."""

import numpy as np
import pandas as pd
import pytest

import risk
from risk.workbench.dataset import Loaded
from tests.app.helpers import PAGES, Visitor
from tests.app.test_workspace import zipped

YIELDS = risk.sample()[1].curves["USD"].yields.iloc[-320:]
BOOK = "type,notional,maturity,coupon,desk\nbond,5000000,2036-11-15,4.5,Zürich\n"
CONFIG = '[data.curves]\npath = "curves/usd.csv"\n[data.book]\npath = "book/b.csv"\n'


def opened(curves, book):
    """A visitor who has opened a workspace in the layout of version 1."""
    files = {"report.toml": CONFIG, "curves/usd.csv": curves, "book/b.csv": book}
    return Visitor().imports(zipped(files).data)


def test_a_doubtful_quote_is_asked_on_every_page_and_the_answer_is_saved(tmp_path):
    yields = YIELDS.copy()
    yields.loc[yields.index[-1], "10Y"] += 1
    visitor = opened(yields.to_csv(), BOOK)
    for page in PAGES:
        assert visitor.open(page).control("Drop")
    assert not visitor.open("var").app.metric
    var = visitor.press("Drop").figure("1-day 99% VaR")
    assert "market.answering([{'series': '10Y'" in visitor.code
    visitor.visit.configure(backtest_days=0)
    again = visitor.reimported().data
    assert risk.value_at_risk(again.book, again.market).var == pytest.approx(var, abs=0.5)
    visitor.exported().extractall(tmp_path)
    assert risk.write_report(tmp_path / "report.toml").var == pytest.approx(var, abs=0.5)
    assert visitor.open("data", "Quality").press("Ask again").control("Drop")


def test_a_stored_file_that_now_raises_a_question_stays_loaded_until_it_is_answered():
    years, weights = np.arange(1, 31), np.random.default_rng(1).normal(0, 0.02, (5, len(YIELDS)))
    fitted = 4 + np.polynomial.legendre.legval(np.linspace(-1, 1, 30), weights.cumsum(axis=1))
    curves = pd.DataFrame(fitted, YIELDS.index, [f"{year}Y" for year in years])
    visitor = opened(curves.to_csv(), BOOK).open("var")
    assert len(visitor.visit.data.market.dates) == len(curves)
    assert "usd.csv" in visitor.errors[0]
    assert not visitor.app.metric
    assert visitor.set("Are these par yields or zero rates?", 0).figure("1-day 99% VaR") > 0
    again = visitor.reimported().data
    assert (again.unread_tables, again.market.curves["USD"].quote) == ([], "zero")


def test_a_stored_file_that_is_now_refused_is_kept_as_it_was():
    visitor = opened("no curve here", BOOK)
    for page in PAGES:
        assert "usd.csv" in visitor.open(page).errors[0]
    saved = visitor.exported()
    assert saved.read("curves/usd.csv") == b"no curve here"


def test_downloaded_prices_keep_their_currencies_and_splits():
    prices = risk.sample()[1].prices.iloc[-50:, :2].set_axis(["7203.T", "AAPL"], axis=1)
    prices.iloc[:5, 1] = None
    prices.attrs = {"currency": {"7203.T": "JPY", "AAPL": "USD"}, "splits": {"AAPL": {"2026-12-01": 4.0}}}
    visitor = Visitor()
    visitor.visit.use_tables({"curves": Loaded(risk.CurveHistory(YIELDS))}, "Curves")
    visitor.visit.use_tables({"prices": Loaded.of_download("prices", "fetch:7203.T,AAPL", prices)}, "Prices")
    again = visitor.reimported().data.tables["prices"].value
    pd.testing.assert_frame_equal(again, prices, check_names=False, check_freq=False)
    assert {name: again.attrs[name] for name in prices.attrs} == prices.attrs


def test_a_stored_book_with_a_call_stays_loaded_and_gives_no_figure_unasked():
    book = (
        "id,type,notional,maturity,coupon,Call Price\nA,bond,5e6,2034-11-15,4,\nB,bond,2e6,2036-11-15,5,100\n"
    )
    visitor = opened(YIELDS.to_csv(), book).open("var")
    held = visitor.visit.data.book
    assert len(held) + len(held.skipped) == 2
    assert "Call Price" in visitor.errors[0]
    assert not visitor.app.metric
    assert visitor.press("Go on without them").figure("1-day 99% VaR") > 0
    assert "Left out" in visitor.app.warning[0].value
