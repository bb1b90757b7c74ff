"""What a visitor has typed or chosen outlasts a change of tab, page or workspace, a reload and a restart."""

import io
import json
import os
import shlex
import subprocess
import sys
import zipfile

from playwright.sync_api import expect

import risk
from risk.ingest import sample_files
from tests.app.conftest import running
from tests.browser.helpers import (
    card,
    choose,
    download,
    drop,
    fill,
    go,
    press,
    select_cell,
    settle,
    tab,
    upload,
)


def grid(page, name):
    return page.locator(f".st-key-grid_{name}")


def cells(page, name):
    """The rows in view, as the grid gives them to a screen reader."""
    return grid(page, name).locator("canvas table")


def type_in(page, name, row, texts):
    """Type in a row's cells, by column."""
    for column, text in texts.items():
        select_cell(page, grid(page, name).get_by_test_id("stDataFrame"), row, column)
        page.keyboard.press("Enter", delay=60)
        page.locator(".gdg-input").fill(text)
        page.keyboard.press("Enter")
        settle(page)


def add_row(page, name):
    grid(page, name).get_by_test_id("stDataFrame").hover()
    grid(page, name).get_by_role("button", name="Add row").click()
    settle(page)


def set_date(page, label, day):
    box = page.get_by_test_id("stDateInput").filter(has_text=label)
    box.get_by_role("spinbutton").first.click()
    page.keyboard.type(day.replace("-", ""))
    page.keyboard.press("Escape")
    page.get_by_test_id("stMain").get_by_role("heading").first.click()
    settle(page)


def test_rows_typed_in_the_book_and_the_what_if_last_until_they_are_applied(visit):
    page = visit("data")
    tab(page, "Book")
    type_in(page, "book", 0, {0: "Renamed bill"})
    tab(page, "Load")
    tab(page, "Book")
    expect(cells(page, "book")).to_contain_text("Renamed bill")
    choose(page, "More columns", "currency")
    page.keyboard.press("Escape")
    expect(cells(page, "book")).to_contain_text("Renamed bill")

    go(page, "VaR")
    expect(page.get_by_text("Edits to the book are not applied yet")).to_be_visible()
    tab(page, "What if")
    type_in(page, "trade", 0, {0: "My idea"})
    tab(page, "Contributions")
    tab(page, "What if")
    page.reload()
    expect(cells(page, "trade")).to_contain_text("My idea")
    press(page, "Add the trade to the book")

    press(page, "Go to them")
    expect(cells(page, "book")).to_contain_text("Renamed bill")
    press(page, "Apply the changes")
    expect(page.get_by_text("not applied yet")).to_have_count(0)
    held = download(page, "Download the book in use").decode()
    assert (held.count("Renamed bill"), held.count("My idea")) == (1, 1)


def test_typed_limits_reach_the_report_and_the_samples_stay_behind(visit, tmp_path):
    page = visit("report")
    add_row(page, "limits")
    expect(page.get_by_text("row 5 (VaR): it has no amount")).to_be_visible()
    press(page, "Build the report")
    expect(page.get_by_role("button", name="JSON")).to_have_count(0)
    type_in(page, "limits", 4, {1: "1.25m"})
    tab(page, "Past runs")
    tab(page, "Report and limits")
    press(page, "Build the report")
    checks = json.loads(download(page, "JSON"))["sections"]["limits"]["checks"]
    assert sorted(row["limit"] for row in checks) == [3e5, 1.25e6, 2.5e6, 4e6, 5e7]

    go(page, "Data")
    drop(page, sample_files()["ust"], sample_files()["book_bonds"])
    expect(page.get_by_test_id("stMain")).to_contain_text("Keep Limits: the 1 that you set")
    press(page, "Use these")
    go(page, "Workspace")
    config = zipfile.ZipFile(io.BytesIO(download(page, "Export a zip"))).read("report.toml").decode()
    assert [limit.limit for limit in risk.report.ReportConfig.from_toml(config).limits] == [1.25e6]


def test_the_date_does_not_overwrite_a_typed_period(visit):
    page = visit("pnl")
    page.get_by_role("radio", name="Other").click()
    settle(page)
    set_date(page, "From", "2026-10-01")
    set_date(page, "As of", "2026-11-30")
    expect(page.locator(".st-key-source")).to_contain_text("As of 2026-11-30")
    page.get_by_text("Python for this view").click()
    expect(page.get_by_test_id("stCode")).to_contain_text("'2026-10-01'")
    expect(page.get_by_test_id("stCode")).not_to_contain_text("2026-12-31")


def test_each_user_comes_back_to_their_own_workspace_page_and_drafts_after_a_restart(browse, tmp_path):
    words = "--allow-host", "risk.example", "--identity-header", "X-User"
    ada, bob = ({"extra_http_headers": {"X-User": name}} for name in ("ada", "bob"))
    with running(tmp_path, *words) as port:
        page = browse(port, "workspace", **ada)
        fill(page, "Name", "Fund desk")
        press(page, "Create")
        press(page, "Aggregate bond fund")
        fund_var = card(page, "99% VaR").first.inner_text()
        go(page, "VaR")
        tab(page, "What if")
        type_in(page, "trade", 0, {0: "Overnight idea"})
    with running(tmp_path, *words, port=port):
        page = browse(port, "", **ada)
        expect(cells(page, "trade")).to_contain_text("Overnight idea")
        expect(page.locator(".st-key-source")).to_contain_text("Fund desk")
        choose(page, "Workspace", "My workspace")
        tab(page, "What if")
        expect(cells(page, "trade")).to_contain_text("New trade")
        choose(page, "Workspace", "Fund desk")
        go(page, "Overview")
        expect(card(page, "99% VaR").first).to_have_text(fund_var)

        other = browse(port, "?workspace=Fund+desk", **bob)
        expect(other.locator(".st-key-source")).to_contain_text("My workspace")
        other.get_by_role("combobox", name="Workspace").click()
        expect(other.get_by_role("option")).to_have_text(["My workspace"])


def test_the_command_that_a_workspace_prints_runs_on_its_own_data(browse, tmp_path):
    (curves := tmp_path / "old.csv").write_text(
        next(iter(risk.sample()[1].curves.values())).yields[:900].to_csv()
    )
    (book := tmp_path / "book.csv").write_text("type,notional,maturity\nbond,1000000,10Y\n")
    with running(tmp_path) as port:
        page = browse(port, "data")
        upload(page, "Yield curve", curves)
        upload(page, "Book", book)
        go(page, "Workspace")
        _, *words = shlex.split(page.get_by_test_id("stCode").first.inner_text())
    command = [sys.executable, "-c", "from risk.cli.main import main; main()", *words]
    done = subprocess.run(
        command, env=os.environ | {"RISK_WORKSPACES": str(tmp_path / "workspaces")}, cwd=tmp_path
    )
    assert done.returncode == 0
