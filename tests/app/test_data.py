"""Loading and changing data."""

import json

import pandas as pd
import pytest

import risk
from benchmarks.inputs import bonds
from risk.ingest import sample_files
from risk.workbench import visit
from tests.app.helpers import Visitor, unescaped

CURVE = sample_files()["ust"].read_bytes()
BOOK = (
    "id,type,notional,maturity,coupon,desk\nA,bond,5000000,2036-11-15,4.5,Rates\nB,bond,-2000000,2Y,,Macro\n"
)


def loaded(book=BOOK, name="book.csv"):
    visitor = Visitor().upload("curves", "ust.csv", CURVE).press("Use this yield curve")
    return visitor.upload("book", name, book).press("Use this book")


def edit(visitor, button, **changes):
    """Change the grid in view, and press its button."""
    visitor.app.session_state[visitor.app.dataframe[0].key] = {
        "edited_rows": {},
        "added_rows": [],
        "deleted_rows": [],
        **changes,
    }
    return visitor.press(button)


def test_an_upload_is_previewed_and_changes_nothing_until_it_is_used():
    visitor = Visitor().upload("curves", "ust.csv", CURVE)
    assert "11 tenors, 2,493 dates" in visitor.app.success[0].value
    assert visitor.visit.data.sample == "bonds"
    data = visitor.press("Use this yield curve").visit.data
    assert (data.sample, data.book, data.market.prices) == (None, None, None)
    assert not visitor.visit.config.limits


def test_bad_input_shows_the_librarys_message_and_keeps_the_data():
    visitor = loaded()
    before = visitor.open("var").figure("1-day 99% VaR")
    assert "coupon is 425" in visitor.upload("book", "bad.csv", BOOK.replace("4.5", "425")).errors[0]
    assert "noise.csv" in visitor.upload("curves", "noise.csv", bytes(range(256))).errors[0]
    visitor.upload("prices", "p.csv", "date,AAA\n2026-12-29,10\n2026-12-30,-5\n2026-12-31,10\n")
    assert "AAA" in (visitor.errors or visitor.press("Use these").errors)[0]
    visitor.open("data", "Book")
    assert "425" in edit(visitor, "Apply the changes", edited_rows={0: {"coupon": 425}}).errors[0]
    assert visitor.open("var").figure("1-day 99% VaR") == before


def test_each_doubt_is_asked_and_settled():
    visitor = Visitor().upload("curves", "c.csv", "date,2Y,10Y\n01/02/2024,4.1,4.2\n02/03/2024,4.2,4.3\n")
    question = visitor.control("Does the day come before the month?")
    visitor.set(question.label, question.options.index("Yes")).press("Use this yield curve")
    assert str(visitor.visit.market.as_of) == "2024-03-02"
    visitor.upload("book", "b.csv", BOOK + "C,cmbs,1000,2030-01-01,3,Rates\n")
    visitor.press("Go on without them").press("Use this book")
    assert "1 cmbs" in visitor.open("positions").app.warning[0].value


def test_positions_that_the_market_cannot_price_can_be_left_out():
    visitor = loaded("type,notional,maturity,ticker,quantity\nbond,1000000,10Y,,\nequity,,,ZZZ,10\n").open(
        "var"
    )
    assert "ZZZ" in visitor.errors[0]
    visitor.press("Go on without them")
    assert visitor.figure("1-day 99% VaR") > 0
    assert "1 equity" in visitor.app.warning[0].value


def test_a_book_of_another_time_asks_which_date_is_meant():
    visitor = loaded("as of date,notional,maturity\n2024-06-28,1000000,10Y\n").open("exposures")
    assert "is dated 2024-06-28" in visitor.errors[0]
    aged = risk.price(visitor.visit.book, visitor.visit.data.at("2026-12-31"))["value"].sum()
    assert visitor.press("Value it on 2026-12-31").figure("Value") == pytest.approx(aged, abs=0.5)
    assert "is dated 2024-06-28" in visitor.app.warning[0].value
    assert not visitor.press("Go to the book's date").app.warning
    assert (str(visitor.visit.market.as_of), visitor.figure("Value")) == ("2024-06-28", 1e6)


def test_a_second_curve_is_added_beside_the_first_and_removed():
    visitor = loaded().upload("curves", "sofr.csv", sample_files()["sofr"].read_bytes())
    visitor.set("Quote", "swap").press("Use this yield curve")
    assert [curve.quote for curve in visitor.visit.market.curves.values()] == ["par", "swap"]
    [button for button in visitor.app.button if button.label == "Remove"][1].click()
    assert len(visitor.draw().visit.market.curves) == 1


def test_an_edit_to_one_row_of_a_large_book_shows():
    positions = bonds(1, 60_000)
    visitor = loaded(positions.to_csv(index=False)).open("exposures")
    before = visitor.figure("DV01")
    positions.loc[41_234, "notional"] += 1e9
    expected = risk.sensitivities(risk.read_book(positions), visitor.visit.market).dv01
    edit(
        visitor.open("data", "Book"),
        "Apply the changes",
        edited_rows={41_234: {"notional": positions.loc[41_234, "notional"]}},
    )
    assert visitor.open("exposures").figure("DV01") == pytest.approx(expected, abs=0.5)
    assert abs(expected - before) > 1000


def test_a_file_of_the_same_name_and_size_is_read_again():
    visitor = loaded().upload("book", "book.csv", BOOK.replace("5000000", "7000000")).press("Use this book")
    assert visitor.visit.book.positions.loc["A", "notional"] == 7e6


def test_a_book_can_be_typed_in():
    visitor = Visitor().upload("curves", "ust.csv", CURVE).press("Use this yield curve").open("data", "Book")
    edit(visitor, "Apply the changes", added_rows=[{"type": "bond", "notional": 1e6, "maturity": "10Y"}])
    assert visitor.open("exposures").figure("Value") == 1e6


def test_limits_are_set_and_show_on_the_overview():
    visitor = loaded().open("report")
    edit(
        visitor, "Keep these limits", added_rows=[{"measure": "DV01", "limit": 1000, "where": "desk = Rates"}]
    )
    assert visitor.visit.config.limits[0].where == {"desk": "Rates"}
    assert any("1 breached" in line.value for line in visitor.open("overview").app.markdown)


def test_one_visitors_data_never_reaches_another():
    first, second = loaded(), Visitor()
    assert len(first.visit.book) == 2
    assert second.visit.data.sample == "bonds"
    assert second.visit.book is not Visitor().visit.book


def test_names_from_files_stay_text():
    name = "**b** <i>x</i> ![p](http://h.invalid/p) $a$ :red[r]"
    visitor = loaded(BOOK.replace("Rates", name), "*starred*.csv").open("var", "Contributions")
    lines = [line.value for line in visitor.app.markdown]
    heading = next(line for line in lines if "Positions in" in line)
    assert name in unescaped(heading)
    assert not any(markup in heading[2:-2] for markup in ("**", "<i>", "![", "http://", ":red["))
    assert any(r"\*starred\*" in line for line in lines)
    assert "<i>" not in str(json.loads(visitor.app.get("plotly_chart")[0].proto.spec))


def test_a_download_is_one_click_and_a_failure_keeps_the_data(monkeypatch):
    def fetch(source):
        if source == "ecb":
            raise risk.DataUnavailable("The ECB did not answer.")
        return risk.read_curves(sample_files()["sofr"])

    monkeypatch.setattr(risk, "fetch_curves", fetch)
    visitor = Visitor().open("data").press("ECB, euro AAA")
    assert visitor.errors == ["The ECB did not answer."]
    assert visitor.visit.data.sample
    assert "risk.fetch_curves('ust')" in visitor.press("US Treasury").open("curve").code


def test_visitors_start_from_the_operators_files(start, monkeypatch, tmp_path):
    (tmp_path / "book.csv").write_text(BOOK)
    inputs = risk.ingest.Inputs(sample_files()["ust"], tmp_path / "book.csv", as_of="2026-06-30")
    start(inputs=inputs.to_dict())
    monkeypatch.chdir(tmp_path)
    visitor = Visitor().open("var")
    assert visitor.figure("1-day 99% VaR") == pytest.approx(risk.value_at_risk(*inputs.load()).var, abs=0.5)


def test_the_cache_is_bounded():
    one = Visitor().visit
    for number in range(visit.MOST_RESULTS + 1):
        one.cached(number, lambda: "first")
    assert (one.cached(visit.MOST_RESULTS, lambda: "again"), one.cached(0, lambda: "again")) == (
        "first",
        "again",
    )


def test_the_real_treasury_history_and_the_new_york_feds_book(real_data, treasury):
    curve, book = (
        real_data / "curves/ust_par_1990_2026_joined.csv",
        real_data / "books/nyfed_soma_holdings_2022-02-16.csv",
    )
    visitor = Visitor().upload("curves", curve.name, curve.read_bytes()).press("Use this yield curve")
    visitor.upload("book", book.name, book.read_bytes())
    visitor.press("Use this book").press("Value it on 2022-02-16").open("exposures")
    visitor.press("Go on without them")  # its linkers have no real curve
    market = risk.Market(treasury, as_of=pd.Timestamp("2022-02-16"))
    expected = risk.sensitivities(risk.read_book(book, skip_unsupported=True), market)
    assert visitor.app.dataframe[0].value["dv01"].drop("Total").sum() == pytest.approx(expected.dv01)


def test_a_pages_own_file_is_held_across_pages():
    visitor = (
        Visitor("stress").set("Scenarios", "file").send("Scenario file", "s.csv", "scenario,10Y\nUp,40\n")
    )
    shown = visitor.open("curve").open("stress").app.dataframe[0].value["pnl"]
    assert shown["Up"] == pytest.approx(risk.revalue(*risk.sample(), {"10Y": 40}).iloc[0])


def test_a_hedge_takes_typed_futures_and_no_other_text(tmp_path):
    (tmp_path / "b.csv").write_text(BOOK)
    visitor = Visitor("hedge").set("Futures", "ZNH7, ZBH7")
    assert visitor.figure("VaR hedged") < visitor.figure("VaR now") / 2
    assert "not a futures contract" in visitor.set("Futures", str(tmp_path / "b.csv")).errors[0]
