"""A table of liabilities is in the app's figures once, and the market's extrapolation can be chosen."""

import numpy as np
import pandas as pd
import pytest

import risk
from tests.app.helpers import PAGES, Visitor

DAYS = pd.bdate_range(end="2026-06-30", periods=300)
MOVES = np.random.default_rng(0).normal(0, 0.03, (300, 1)) + np.random.default_rng(1).normal(
    0, 0.01, (300, 4)
)
YIELDS = pd.DataFrame(4 + MOVES.cumsum(axis=0) - MOVES.sum(axis=0), DAYS, ["2Y", "5Y", "10Y", "30Y"])
BOOK = "id,type,notional,maturity\nA,cashflow,4000000,2036-06-30\n"
BENEFITS = "Date,Pensioners\n2076-06-30,10000000\n"


def discounted(amount, day, rate=0.04):
    return amount * np.exp(-rate * (pd.Timestamp(day) - DAYS[-1]).days / 365)


ASSETS, OWED = discounted(4e6, "2036-06-30"), discounted(1e7, "2076-06-30")


def with_files(book=BOOK, benefits=BENEFITS, spread=""):
    visitor = Visitor().upload("curves", "curve.csv", YIELDS.to_csv(index_label="date"))
    visitor.set("Quote", "zero").set("Currency", "USD").press("Use this yield curve")
    if book:
        visitor.upload("book", "book.csv", book).press("Use this book")
    if benefits:
        visitor.upload("liabilities", "benefits.csv", benefits).set("Spread (bp)", spread).press("Use these")
    return visitor


def value(visitor):
    return visitor.open("overview").figure("Value")


def test_dropped_liabilities_are_in_the_figures_and_in_the_views_python(tmp_path, monkeypatch):
    visitor = with_files(spread="50")
    surplus = ASSETS - discounted(1e7, "2076-06-30", 0.045)
    assert visitor.open("pension").figure("Surplus") == pytest.approx(surplus, abs=0.5)
    monkeypatch.chdir(tmp_path)
    YIELDS.to_csv("curve.csv", index_label="date")
    (tmp_path / "book.csv").write_text(BOOK)
    (tmp_path / "benefits.csv").write_text(BENEFITS)
    exec(visitor.code, names := {})
    assert names["funding"].surplus == pytest.approx(surplus)


@pytest.mark.parametrize("book", [BOOK, None])
def test_every_page_is_drawn_with_liabilities(book):
    visitor = with_files(book)
    assert value(visitor) == pytest.approx(ASSETS * bool(book) - OWED, abs=0.5)
    for page in PAGES:
        assert visitor.open(page).app.title
    for view in visitor.open("data").views:
        assert not visitor.open("data", view).errors


def test_changes_of_the_book_do_not_copy_the_liabilities_into_it():
    visitor = with_files()
    visitor.open("data", "History").press("Save the book as that of 2026-06-30")
    assert value(visitor) == pytest.approx(ASSETS - OWED, abs=0.5)
    visitor.open("var", "What if").press("Add the trade to the book")
    assert visitor.visit.workspace.table("book").latest.positions.index.tolist() == ["A", "New trade"]
    assert value(visitor) == pytest.approx(ASSETS - OWED - 1e7, rel=1e-3)
    assert risk.price(*visitor.visit.workspace.load())["value"].sum() == pytest.approx(
        value(visitor), abs=0.5
    )


def test_a_book_that_needs_one_rule_is_offered_it_and_the_data_page_changes_it():
    book = "type,notional,coupon,maturity\ncashflow,10000000,,2076-06-30\nbond,1,4,2076-06-30\n"
    visitor = with_files(book, benefits=None).open("overview").press("Extrapolate by flat-zero")
    assert value(visitor) == pytest.approx(OWED, abs=2)
    rule = "smith-wilson ufr=3.3 llp=20"
    visitor.open("data", "Market").set("Extrapolation", rule)
    assert value(visitor) > 1.02 * OWED
    assert f"extrapolation={rule!r}" in visitor.code
    assert risk.price(*visitor.visit.workspace.load())["value"].sum() == pytest.approx(
        value(visitor), abs=0.5
    )
