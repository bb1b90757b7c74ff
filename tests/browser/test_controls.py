"""Each control does what it says, and each refusal comes with a way past it."""

import io
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

import risk
from risk.ingest import sample_files
from tests.app.screen_words import CODE
from tests.browser.helpers import card, choose, download, fill, go, press, select_cell, settle, tab, upload

YIELDS = next(iter(risk.sample()[1].curves.values())).yields
BOND = "id,type,notional,maturity,desk\nA,bond,50000000,10Y,Rates\n"


@pytest.fixture
def own(visit, tmp_path):
    """Opens a page on files of the visitor's own, which are given as text by their kind."""

    def open_page(link, **files):
        page = visit("data")
        for kind, text in files.items():
            (path := tmp_path / f"my_{kind}.csv").write_text(text)
            upload(page, {"curves": "Yield curve", "book": "Book", "prices": "Equity prices"}[kind], path)
        go(page, link)
        return page

    return open_page


def main(page):
    return page.get_by_test_id("stMain")


def figure(page, label):
    return float(card(page, label).first.inner_text().replace(",", ""))


def table(page, name):
    """A table that is on the screen, by its download."""
    heading = page.get_by_test_id("stHorizontalBlock").filter(has_text=name).last
    with page.expect_download() as started:
        heading.get_by_role("button", name="CSV").click()
    return pd.read_csv(started.value.path(), index_col=0)


def book_in_use(page):
    go(page, "Data")
    tab(page, "Book")
    return risk.read_book(io.BytesIO(download(page, "Download the book in use"))).positions


def paste(page, name, text, right=0):
    """Paste into a grid's first row, so many cells to the right."""
    grid = page.locator(f".st-key-grid_{name}")
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    select_cell(page, grid.get_by_test_id("stDataFrame"), 0, right)
    page.keyboard.press("Control+v", delay=80)
    settle(page)
    # The grid tells a screen reader of new cells only when the cursor moves.
    page.keyboard.press("ArrowRight")
    expect(grid.locator("canvas table")).to_contain_text(text.split()[0])
    settle(page)


def click_twice(page, label, pause):
    button = page.get_by_role("button", name=label)
    button.scroll_into_view_if_needed()
    box = button.bounding_box()
    for _ in range(2):
        page.mouse.click(box["x"] + 20, box["y"] + 15)
        page.wait_for_timeout(pause)
    settle(page)


@pytest.mark.parametrize("pause", [0, 150, 600])
def test_a_double_click_books_a_trade_once_with_its_desk(visit, pause):
    page, held = visit("var"), risk.sample()[0].positions
    tab(page, "What if")
    promised = figure(page, "VaR with the trade")
    choose(page, "Desk", "Long end")
    click_twice(page, "Add the trade to the book", pause)
    expect(main(page)).to_contain_text("Added to the book")
    assert figure(page, "VaR with the trade") == promised
    assert book_in_use(page)["desk"].iloc[len(held) :].to_dict() == {"New trade": "Long end"}


def test_tickets_go_once_to_a_new_desk_and_a_hedged_book_is_offered_no_more(visit):
    page, held = visit("hedge"), risk.sample()[0].positions
    page.get_by_role("combobox", name="Desk").fill("Overlay")
    page.get_by_role("option", name="Overlay").click()
    settle(page)
    click_twice(page, "Apply to the book", 100)
    expect(main(page)).to_contain_text("No trade lowers the risk")
    expect(page.get_by_role("button", name="Apply")).to_have_count(0)
    choose(page, "Method", "DV01")
    expect(main(page)).to_contain_text("These tickets raise VaR")
    expect(page.get_by_role("button", name="Apply anyway")).to_be_visible()
    assert book_in_use(page)["desk"].iloc[len(held) :].tolist() == ["Overlay"] * 4


def test_an_instruments_file_needs_no_sizes_and_shuts_the_box(visit, tmp_path):
    (path := tmp_path / "menu.csv").write_text(
        "id,maturity,coupon\nShort,2030-05-15,4\nLong,2045-05-15,4.5\n"
    )
    page = visit("hedge")
    press(page, "More")
    page.get_by_test_id("stFileUploader").locator("input").set_input_files(path)
    expect(page.get_by_role("textbox", name="Instruments")).to_be_disabled()
    page.keyboard.press("Escape")
    settle(page)
    expect(page.get_by_label("Futures")).to_have_count(0)
    assert table(page, "Tickets (DV01").index.tolist() == ["Hedge Short", "Hedge Long"]


def test_the_book_grid_reads_cells_as_a_file_does(own):
    page = own("Data", curves=YIELDS.iloc[-300:].to_csv(), book=BOND + "B,bond,1000000,5Y,Rates\n")
    tab(page, "Book")
    press(page, "Apply the changes")
    expect(main(page)).to_contain_text("Nothing has changed")
    paste(page, "book", "lots", right=2)
    press(page, "Apply the changes")
    expect(page.get_by_test_id("stAlert").first).to_contain_text("notional is 'lots'")
    paste(page, "book", "S\tSwap\t1,500,000\t10Y\t4.25%\tRates\tPay\nF\tFRN\t7m\t2031-08-15\t\tRates\t")
    click_twice(page, "Apply the changes", 100)
    rows = risk.read_book(io.BytesIO(download(page, "Download the book in use"))).positions
    assert rows[["type", "notional"]].T.to_dict("list") == {"S": ["swap", 1.5e6], "F": ["frn", 7e6]}
    assert rows.loc["S", ["coupon", "side"]].tolist() == [4.25, "pay"]


def test_reverse_stress_reads_an_amount_as_a_file_does(visit):
    page = visit("stress")
    tab(page, "Reverse")
    page.get_by_role("radio", name="A given loss").click()
    settle(page)
    fill(page, "Loss (USD)", "2.5m")
    expect(page.get_by_label("Loss (USD)")).to_have_value("2,500,000")
    assert figure(page, "P&L") == pytest.approx(-2.5e6, rel=1e-4)
    fill(page, "Loss (USD)", "2.5x")
    expect(main(page)).to_contain_text("Loss is '2.5x', which is not a number")
    expect(page.get_by_test_id("stMetric")).to_have_count(0)


def test_stress_takes_the_sidebars_horizon(visit):
    page = visit("stress")
    fill(page, "Horizon (days)", "5")
    expected = risk.stress_test(*risk.sample(), horizon=5).pnl
    assert table(page, "Scenarios, worst first")["pnl"].to_dict() == pytest.approx(expected.to_dict())


def test_the_likeliest_move_keeps_what_was_named_and_can_be_kept(visit):
    page = visit("stress")
    tab(page, "Builder")
    choose(page, "Single drivers", "10Y")
    page.keyboard.press("Escape")
    fill(page, "10Y (bp)", "40")
    choose(page, "What is not named", "Takes its likeliest move")
    assert table(page, "Moves (bp")["move"][["2Y", "10Y"]].tolist() == [50, 90]
    loss = figure(page, "P&L")
    fill(page, "Keep it as", "Auction tail")
    press(page, re.compile("Keep$"))
    tab(page, "Kept")
    fill(page, "New name", "Failed auction")
    press(page, "Rename")
    page.reload()
    expect(page.get_by_test_id("stMetric").first).to_contain_text("Failed auction")
    assert figure(page, "Worst P&L") == loss


def test_portfolios_need_only_prices_and_say_how_much_history_they_use(own):
    prices = pd.read_csv(sample_files()["prices"], index_col=0).iloc[-590:]
    page = own("Principal portfolios", prices=prices.to_csv())
    expect(main(page)).to_contain_text(re.compile(r"2\.[34] years"))
    expect(page.get_by_role("radio", name="2Y")).to_be_visible()
    expect(page.get_by_role("radio", name="5Y")).to_have_count(0)
    tab(page, "Allocation")
    choose(page, "Method", "Minimum variance")
    page.get_by_text("Long only").click()
    settle(page)
    assert table(page, "Allocation")["weight (%)"].min() < -5
    fill(page, "Largest weight (%)", "1%")
    press(page, re.compile(r"Allow \d"))
    expect(card(page, "Volatility")).to_be_visible()
    fill(page, "Largest weight (%)", "5")
    assert table(page, "Allocation")["weight (%)"].iloc[1:].abs().max() <= 5 + 1e-6


def test_a_short_backtest_has_no_zone_and_compares_methods(own):
    page = own("Backtest", curves=YIELDS.iloc[-40:].to_csv(), book=BOND)
    expect(card(page, "Basel zone")).to_have_text("Too short")
    tab(page, "Comparison")
    assert table(page, "Methods and groups").index.tolist() == ["Monte Carlo", "Parametric, delta"]
    expect(main(page)).to_contain_text(re.compile("No day could be tested for Book by historical", re.I))
    choose(page, "Also test", "Through the cycle")
    page.keyboard.press("Escape")
    settle(page)
    assert table(page, "Methods and groups").index.tolist() == ["Monte Carlo", "Through the cycle"]


def test_a_backtest_with_enough_history_compares_three_methods(own):
    page = own("Backtest", curves=YIELDS.iloc[-300:].to_csv(), book=BOND)
    tab(page, "Comparison")
    methods = table(page, "Methods and groups").index.tolist()
    assert methods == ["Monte Carlo", "Historical", "Parametric, delta"]


def test_historical_var_at_99_9_uses_the_history_or_offers_another_method(visit, own):
    long, short = visit("var"), own("VaR", curves=YIELDS.iloc[-600:].to_csv(), book=BOND)
    for page in (long, short):
        choose(page, "Confidence", "99.9%")
        choose(page, "VaR method", "Historical")
    expected = risk.value_at_risk(*risk.sample(), 0.999, method="historical").var
    assert figure(long, "99.9% VaR") == round(expected)
    expect(main(short)).to_contain_text("there are 599")
    press(short, "Use Monte Carlo")
    expect(card(short, "Method")).to_have_text("Monte Carlo")


def test_two_dates_are_compared_without_factors(own):
    page = own("Curve", curves="date,2Y,10Y\n2024-01-02,4.3,4.0\n2024-01-03,4.2,4.25\n")
    tab(page, "Compare dates")
    assert table(page, "Move by tenor")["total"].to_dict() == pytest.approx({"2Y": -10, "10Y": 25})


def test_factors_are_shown_without_their_bands(own):
    page = own("Factors", curves=YIELDS.iloc[-12:].to_csv())
    expect(main(page)).to_contain_text("no error bands")
    expect(page.get_by_test_id("stPlotlyChart")).to_have_count(2)
    assert "shift" in table(page, "Loadings (bp")


def test_a_refusal_comes_once_in_plain_words_with_a_button(own):
    book = "type,notional,maturity,ticker,quantity\nbond,1000000,10Y,,\nequity,,,ZZZ,10\n"
    page = own("VaR", curves=YIELDS.iloc[-300:].to_csv(), book=book)
    expect(page.get_by_test_id("stAlertContentError")).to_have_count(1)
    assert not CODE.findall(main(page).inner_text())
    press(page, "Go on without them")
    expect(card(page, "99% VaR")).to_be_visible()
    expect(main(page)).to_contain_text("left out of every figure")


def test_going_on_without_some_positions_says_why_each_is_left_out(own):
    book = "id,type,notional,coupon,maturity,index_ratio\nA,bond,1000000,4,2036-05-15,\n"
    book += "T,linker,1000000,1,2033-01-15,1.1\nM,cmo,1000000,4,2050-01-01,\n"
    page = own("Data", curves=YIELDS.iloc[-300:].to_csv())
    page.get_by_test_id("stFileUploader").filter(has_text="Your files").locator("input").set_input_files(
        {"name": "book.csv", "mimeType": "text/csv", "buffer": book.encode()}
    )
    settle(page)
    press(page, "Go on without them")
    press(page, "Use this book")
    go(page, "VaR")
    expect(main(page)).to_contain_text("2 positions are left out of every figure")
    expect(main(page)).to_contain_text("no USD real-yield curve")
