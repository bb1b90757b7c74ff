"""The menu, the sidebar, the filter, the way down to a position, and what is in view."""

import pytest
from playwright.sync_api import expect

import risk
from tests.browser.helpers import card, choose, click_in, fill, go, press, settle, tab

LAPTOP, PHONE = {"width": 1280, "height": 720}, {"width": 390, "height": 780}
CLIPPED = """() => [...document.querySelectorAll('[data-testid=stMetric]')].filter(card => {
    const text = document.createRange();
    text.selectNodeContents(card.querySelector('[data-testid=stMetricValue] p'));
    const lines = text.getClientRects();
    return lines.length > 1 || lines[0].right > card.getBoundingClientRect().right;
}).map(card => card.innerText)"""
SCROLLING = """() => [...document.querySelectorAll('[data-testid=stColumn] .dvn-scroller')]
    .filter(grid => grid.scrollWidth > grid.clientWidth + 2).length"""


def open_row(page, row):
    """Press the button of a row in the first table, which is drawn on a canvas."""
    grid = page.get_by_test_id("stDataFrame").first
    grid.locator("td").first.wait_for(state="attached")
    box, y = grid.bounding_box(), 50 + 30 * row
    for x in range(10, 400, 6):  # the cursor shows where the button is
        page.mouse.move(box["x"] + x, box["y"] + y)
        page.wait_for_timeout(80)
        if grid.locator("canvas").first.evaluate("canvas => canvas.style.cursor") == "pointer":
            break
    click_in(page, grid, x + 6, y)
    settle(page)


@pytest.mark.parametrize("screen", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_the_collapsed_sidebar_reopens_with_the_mouse(visit, screen):
    page = visit(**screen)
    sidebar = page.get_by_test_id("stSidebar")
    if screen is LAPTOP:
        sidebar.hover()
        page.get_by_test_id("stSidebarCollapseButton").get_by_role("button").click()
    expect(sidebar).to_have_attribute("data-collapsed", "true")
    page.get_by_test_id("stExpandSidebarButton").click(timeout=20_000)
    expect(sidebar).to_have_attribute("data-collapsed", "false")
    go(page, "Curve")


def test_the_menu_leaves_out_pages_that_do_not_apply(visit):
    page = visit()
    page.get_by_test_id("stTopNavSection").filter(has_text="Book").click()
    links = page.get_by_test_id("stTopNavDropdownLink").locator("p")
    expect(links).to_have_text(["Positions", "Exposures", "P&L", "Benchmark"])


def test_key_figures_are_in_view_and_whole(visit):
    page = visit(**LAPTOP)
    for link in ("Overview", "Positions", "P&L", "VaR", "Curve"):
        go(page, link)
        cards = page.get_by_test_id("stMetric").all()
        assert len(cards) >= 4
        for each in cards:
            expect(each).to_be_in_viewport(ratio=1, timeout=5000)
        assert page.evaluate(CLIPPED) == []
    go(page, "Overview")
    page.set_viewport_size(PHONE)
    settle(page)
    assert page.evaluate(CLIPPED) == []
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_pnl_has_a_sign_and_a_colour(visit, scheme):
    pnl = risk.explain_pnl(*risk.sample()).pnl
    figure = card(visit(color_scheme=scheme), "P&L")
    expect(figure).to_have_text(f"{pnl:+,.0f}")
    expect(figure).to_have_css("color", "rgb(0, 138, 98)" if pnl > 0 else "rgb(208, 74, 30)")


def test_a_desk_opens_its_positions_and_a_position_its_figures(visit):
    book, market = risk.sample()
    result = risk.value_at_risk(book, market)
    desks = result.by("desk")["var"]
    largest = result.by_position[book.positions["desk"] == desks.idxmax()].idxmax()
    page = visit(**LAPTOP)
    open_row(page, 0)
    expect(page.get_by_role("heading", name="Positions")).to_be_visible()
    expect(card(page, "VaR contribution")).to_have_text(f"{desks.max():,.0f}")
    fill(page, "Search", largest)
    expect(card(page, "Positions")).to_have_text("1")
    open_row(page, 0)
    expect(card(page, "Yield")).to_have_text(f"{risk.price(book, market).at[largest, 'ytw']:.3f}%")
    expect(page.get_by_text("Key-rate DV01")).to_be_visible()
    press(page, "All positions")
    expect(page.get_by_label("Search", exact=True)).to_have_value(largest)


def test_the_filter_holds_across_pages_and_a_reload_until_it_is_cleared(visit):
    book, market = risk.sample()
    part = book.select(book.positions["desk"] == "Long end")
    whole_var, part_var = (f"{risk.value_at_risk(each, market).var:,.0f}" for each in (book, part))
    page = visit()
    press(page, "Filter")
    choose(page, "Desk", "Long end")
    page.keyboard.press("Escape")
    page.get_by_role("heading", name="Overview").click()
    expect(card(page, "99% VaR")).to_have_text(part_var)
    go(page, "Data")
    expect(page.locator(".st-key-filtered")).to_contain_text("is off on this page")
    go(page, "VaR")
    page.reload()
    expect(page.locator(".st-key-filtered")).to_contain_text(f"{len(part)} of {len(book)} positions")
    expect(card(page, "99% VaR")).to_have_text(part_var)
    press(page, "Clear the filter")
    expect(card(page, "99% VaR")).to_have_text(whole_var)


def test_a_table_offers_only_the_download_that_is_safe_in_a_spreadsheet(visit):
    page = visit()
    page.get_by_test_id("stDataFrame").first.hover()
    expect(page.get_by_role("button", name="Search").first).to_be_visible()
    expect(page.get_by_role("button", name="Download as CSV")).to_have_count(0)


def test_a_table_beside_a_chart_keeps_its_whole_width(visit):
    page = visit(**LAPTOP)
    go(page, "VaR")
    for view in ("Contributions", "Incremental", "What if"):
        tab(page, view)
        assert page.evaluate(SCROLLING) == 0, view
