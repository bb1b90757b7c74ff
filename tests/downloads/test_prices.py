from datetime import date

import numpy as np
import pandas as pd
import pytest
import yfinance

import risk
from risk.ingest.downloads import spans
from tests.cli.helpers import run

DAYS = pd.bdate_range("2024-01-02", "2024-06-14")
CLOSES = pd.Series(100.0 + np.arange(len(DAYS)), DAYS)


def test_markets_keep_their_own_dates_currencies_and_order(yahoo):
    yahoo.add("ZZZ", CLOSES.drop(pd.Timestamp("2024-05-27")))
    yahoo.add("AAA.L", CLOSES, "GBp", "Europe/London")
    yahoo.add("7777.T", CLOSES["2024-03-01":], "JPY", "Asia/Tokyo")
    prices = risk.fetch_prices(["zzz", "AAA.L", "7777.T", "ZZZ"])
    assert prices.attrs["currencies"] == {"ZZZ": "USD", "AAA.L": "GBP", "7777.T": "JPY"}
    assert list(prices.index) == list(DAYS)
    assert prices.iloc[-1].tolist() == [218, 2.18, 218]
    assert prices.isna().sum().tolist() == [1, 0, 43]
    pd.testing.assert_frame_equal(risk.fetch_prices("ZZZ, AAA.L 7777.T", offline=True), prices)
    assert run("fetch", "--tickers", "AAA.L", "--json").json["AAA.L"]["currency"] == "GBP"
    assert len(yahoo.calls) == 3


@pytest.mark.parametrize(
    ("restated", "requests"), [(1.0, ["2024-05-21"]), (0.25, ["2024-05-21", "2024-01-02"])]
)
def test_an_update_adds_new_dates_unless_a_split_restated_the_old(restated, requests, yahoo):
    yahoo.add("AAA", CLOSES)
    risk.fetch_prices("AAA", "2024-01-02", "2024-05-31")
    yahoo.add("AAA", CLOSES * restated)
    yahoo.calls.clear()
    np.testing.assert_array_equal(risk.fetch_prices("AAA", "2024-01-02")["AAA"], CLOSES * restated)
    assert [start for _, start in yahoo.calls] == requests


def test_unknown_tickers_are_all_named_and_nothing_is_returned(yahoo):
    yahoo.add("AAA", CLOSES)
    with pytest.raises(risk.InputError, match="no prices for NOPE, NADA") as refusal:
        risk.fetch_prices(["NOPE", "AAA", "NADA"])
    assert not isinstance(refusal.value, risk.DataUnavailable)


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (yfinance.exceptions.YFRateLimitError(), "limiting the rate"),
        (ConnectionError("no route"), "could not be reached"),
        (KeyError("chart"), "no usable reply"),
    ],
)
def test_failures_have_their_own_messages_and_leave_yfinance_as_it_was(error, message, yahoo):
    yahoo.listed["AAA"] = error
    with pytest.raises(risk.DataUnavailable, match=message):
        risk.fetch_prices("AAA", retries=2, backoff=0)
    assert len(yahoo.calls) == 3
    assert yfinance.config.debug.hide_exceptions


@pytest.mark.parametrize("tickers", [[], "", None, [3], "../x", ["AAA", "^TNX"]])
def test_what_is_not_a_list_of_tickers_is_refused(tickers, yahoo):
    with pytest.raises(risk.InputError):
        risk.fetch_prices(tickers)
    assert not yahoo.calls


def test_yield_indexes_become_a_curve_with_the_bill_on_a_bond_basis(yahoo):
    for ticker, quote in {"^IRX": 5.0, "^FVX": 4.2, "^TNX": 4.3, "^TYX": 4.4}.items():
        yahoo.add(ticker, pd.Series(quote, DAYS))
    price = 100 * (1 - 0.05 * 91 / 360)  # 31 CFR 356, Appendix B
    expected = {"3M": (100 / price - 1) * 365 / 91 * 100, "5Y": 4.2, "10Y": 4.3, "30Y": 4.4}
    assert risk.fetch_curves("yahoo").yields.iloc[-1].to_dict() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "rows", "first", "currency", "per"),
    [
        ("AAPL_6mo", 127, "2025-04-30", "USD", 1),
        ("AAPL_split_and_dividend", 49, "2020-08-31", "USD", 1),
        ("OCDO.L_pence", 1, "2020-01-02", "GBP", 100),
        ("WSU.DE", 3, "2023-08-04", "EUR", 1),
    ],
)
def test_recorded_replies(name, rows, first, currency, per, yahoo, real_data, monkeypatch):
    monkeypatch.setattr(spans, "today", lambda: date(2026, 1, 2))
    reply = yahoo.replay(real_data / "http" / f"yahoo_chart_{name}.json")
    prices = risk.fetch_prices(reply["meta"]["symbol"])
    assert (len(prices), prices.index[0], *prices.attrs["currencies"].values()) == (
        rows,
        pd.Timestamp(first),
        currency,
    )
    np.testing.assert_allclose(prices.iloc[:, 0] * per, reply["indicators"]["adjclose"][0]["adjclose"])
