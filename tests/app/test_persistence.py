"""Work lasts from one session to the next, beside other programs, and through a failed save."""

import sqlite3
from contextlib import closing

import pytest

import risk
from risk.workbench.owners import COOKIE, Serving, owner_of
from risk.workspace import File, Workspace, database
from tests.app.helpers import Visitor, unescaped
from tests.app.test_data import BOOK, CURVE, edit, loaded

pytestmark = pytest.mark.usefixtures("start")
NAME = "My workspace"


def notional(visitor):
    return visitor.visit.book.positions.loc["A", "notional"]


def resized(visitor, size):
    return edit(visitor.open("data", "Book"), "Apply the changes", edited_rows={0: {"notional": size}})


def test_every_kind_of_change_is_there_in_a_new_session_and_can_be_undone_there():
    first = resized(loaded(), 9e6).set("Confidence", 0.95).set("As of", risk.sample()[1].dates[-9].date())
    edit(first.open("report"), "Keep these limits", added_rows=[{"measure": "DV01", "limit": 1000}])
    first.set("Title", "Morning").open("stress", "Builder").set("Keep it as", "Up 50").press("Keep")
    first.open("stress", "Library").set("Scenarios", "file").send(
        "Scenario file", "s.csv", "scenario,10Y\nUp,40\n"
    )
    var = first.open("var").figure("1-day 95% VaR")

    second = Visitor("var")
    visit = second.visit
    assert (second.figure("1-day 95% VaR"), visit.as_of, notional(second)) == (var, first.visit.as_of, 9e6)
    assert (visit.config.title, visit.config.limits[0].limit) == ("Morning", 1000)
    assert visit.files["Scenario file"].name == "s.csv"
    kept = second.open("stress", "Kept").app.dataframe[0].value["pnl"]
    assert kept["Up 50"] == pytest.approx(
        risk.stress_test(visit.book, visit.market, {"parallel": 50}).pnl.iloc[0]
    )

    second.open("data")
    for _ in range(7):
        second.press("Undo")
    assert (notional(second), visit.as_of, visit.config.limits, visit.files) == (5e6, None, (), {})
    assert second.control("Confidence").value == 0.99
    assert notional(second.press("Redo")) == 9e6
    assert Visitor().press("Undo").press("Undo").press("Undo").visit.data.sample == "bonds"


def test_drawing_a_page_changes_nothing():
    visitor = Visitor("report")
    assert visitor.open("workspace").visit.workspace.revision == 1
    assert visitor.control("Undo").disabled


def test_workspaces_are_created_switched_and_deleted():
    visitor = loaded().open("workspace").set("Name", "Rates *desk*").press("Create")
    assert not visitor.visit.data.tables
    assert "already" in visitor.open("workspace").set("Name", "rates *DESK*").press("Create").errors[0]
    assert Visitor().visit.workspace.name == "Rates *desk*"
    assert notional(visitor.set("Workspace :gray[· saved]", NAME)) == 5e6
    assert visitor.press("Delete it for good").visit.workspace.name == "Rates *desk*"
    assert Workspace.names() == ["Rates *desk*"]


def test_another_programs_changes_show_and_are_not_overwritten():
    visitor, job = loaded().open("report"), Workspace(NAME)
    job.configure(title="Nightly", horizon=10)
    visitor.set("Confidence", 0.95).draw()
    analysis = job.settings.analysis
    assert (job.settings.title, analysis.horizon, analysis.confidence) == ("Nightly", 10, 0.95)
    assert (visitor.control("Title").value, visitor.control("Horizon (days)").value) == ("Nightly", 10)
    job.set("book", File("job.csv", BOOK.replace("5000000", "7000000").encode()))
    assert notional(visitor.draw()) == 7e6


@pytest.mark.parametrize(("choice", "kept"), [("Keep mine", 9e6), ("Take theirs", 7e6)])
def test_two_changes_to_one_thing_wait_for_a_choice(choice, kept):
    visitor, job = loaded().open("data", "Book"), Workspace(NAME)
    job.set("book", File("job.csv", BOOK.replace("5000000", "7000000").encode()))
    edit(visitor, "Apply the changes", edited_rows={0: {"notional": 9e6}})
    assert "job.csv" in visitor.errors[0]
    assert (job.table("book").positions.loc["A", "notional"], notional(visitor)) == (7e6, 9e6)
    assert not visitor.press(choice).errors
    assert job.table("book").positions.loc["A", "notional"] == notional(visitor) == kept


def test_a_full_disk_is_shown_and_loses_nothing(monkeypatch):
    visitor, connect = loaded(), sqlite3.connect

    def with_no_room(*args, **options):
        connection = connect(*args, **options)
        connection.execute("PRAGMA max_page_count = 1")  # SQLite then allows the file its present size
        return connection

    with monkeypatch.context() as full:
        full.setattr(database.sqlite3, "connect", with_no_room)
        rows = "".join(f"X{n},bond,{1000 + n**3 % 99991},2030-01-15,3,Rates\n" for n in range(3000))
        visitor.upload("book", "big.csv", BOOK + rows).press("Use this book").set("Confidence", 0.95)
        assert all(words in visitor.errors[0] for words in ("Not saved", "big.csv", "95%", "full"))
        assert len(Workspace(NAME).table("book")) == 2
        reloaded = Visitor().press("Save again")
        assert (len(reloaded.visit.book), "Not saved" in reloaded.errors[0]) == (3002, True)
    assert not reloaded.press("Save again").errors
    stored = Workspace(NAME)
    assert (len(stored.table("book")), stored.settings.analysis.confidence) == (3002, 0.95)


def test_files_on_the_command_line_are_read_afresh_until_they_are_changed_here(start, tmp_path):
    loaded()
    (tmp_path / "c.csv").write_bytes(CURVE)
    (book := tmp_path / "b.csv").write_text(BOOK.replace("5000000", "6000000"))
    start(inputs={"curves": str(tmp_path / "c.csv"), "book": str(book)})
    assert notional(Visitor()) == 6e6
    book.write_text(BOOK.replace("5000000", "7000000"))
    visitor = Visitor()
    assert notional(visitor) == 7e6
    assert not any(button.label == "Read it again" for button in visitor.app.button)
    resized(visitor, 9e6)
    visitor = Visitor()
    assert notional(visitor) == 9e6
    assert notional(visitor.press("Read it again")) == 7e6
    book.unlink()
    assert "could not be read afresh" in Visitor().errors[0]
    start(workspace=NAME)
    assert notional(Visitor()) == 5e6


def test_a_team_visitor_who_cannot_be_told_apart_is_not_saved_and_is_told(start):
    loaded()
    start(team=True)
    visitor = Visitor()
    assert (visitor.visit.data.sample, visitor.visit.workspace.name) == ("bonds", NAME)
    assert any("Not saved" in unescaped(line.value) for line in visitor.app.caption)
    visitor.set("Confidence", 0.95)
    assert Visitor().visit.settings["confidence"] == Workspace(NAME).settings.analysis.confidence == 0.99


def test_each_visitor_has_a_folder_of_their_own():
    team, signed_in = Serving(team=True), Serving(True, "X-User")
    one, two = {COOKIE: "a1" * 32}, {COOKIE: "b2" * 32}
    homes = [
        owner_of(Serving(), {}, one).home,
        owner_of(team, {}, one).home,
        owner_of(team, {}, two).home,
        owner_of(signed_in, {"X-User": "first"}, one).home,
        owner_of(signed_in, {"X-User": "../second"}, one).home,
    ]
    assert len(set(homes)) == 5
    assert all(home.parent == homes[0] / "visitors" for home in homes[1:])
    assert owner_of(signed_in, {"X-User": "first"}, two).home == homes[3]
    # A header counts only if the operator named it, and an undeclared proxy never gets the operator's own.
    assert owner_of(team, {"X-User": "first"}, one).home == homes[1]
    assert owner_of(Serving(), {"X-Forwarded-For": "192.0.2.1"}, one).home == homes[1]
    unknown = [(None, {}, one), (team, {}, {}), (team, {}, {COOKIE: "short"}), (signed_in, {}, one)]
    assert [owner_of(*request).home for request in unknown] == [None] * 4


def test_a_workspace_that_cannot_be_opened_says_why_and_is_left_as_it_is():
    path = Visitor().visit.workspace.folder / database.FILE_NAME
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 999")
    stored, visitor = path.read_bytes(), Visitor()
    assert "format 999" in visitor.errors[0]
    assert (visitor.visit.workspace.name, path.read_bytes()) == ("Spare", stored)
