"""A flag is never ignored, and every flag has help."""

import pytest
import typer

import risk
from risk.cli.main import build_app
from risk.ingest.inputs import Inputs
from tests.cli.helpers import run
from tests.report.helpers import desk


@pytest.mark.parametrize(
    "words",
    [
        ["collateral", "--haircut", "government=3", "--haircut", "Government=5"],
        ["stress", "basel", "--capital", "1e6", "--capital", "2e6"],
        ["portfolios", "--sample", "mixed", "--max-weight", "0.1", "--max-weight", "0.2"],
        ["workspace", "create", "Desk", "--set", "limits='ucits'", "--set", "limits='18f-4'"],
    ],
)
def test_a_second_value_does_not_silently_replace_the_first(words):
    done = run(*words)
    assert (done.code, "once" in done.err) == (2, True)


def test_a_value_that_is_nested_without_end_is_refused():
    assert run("workspace", "create", "Desk", "--set", "limits=" + "[" * 5000).code == 2


def test_check_prices_the_book_on_a_downloaded_market(tmp_path, monkeypatch):
    monkeypatch.setattr(Inputs, "load_market", lambda *_, **__: desk()[1])
    (book := tmp_path / "book.csv").write_text(
        "id,notional,maturity,coupon,currency\nA,100,2034-05-15,4,JPY\n"
    )
    done = run("check", "--market", "store:us", "--book", book, "--strict")
    assert (done.code, "cannot be priced" in done.out) == (2, True)


def test_simulate_does_not_save_over_its_curves(tmp_path):
    risk.sample()[1].curves["USD"].yields.tail(300).to_csv(path := tmp_path / "usd.csv")
    before = path.read_bytes()
    done = run("simulate", "--curves", path, "--paths", "16", "--save", path)
    assert (done.code, path.read_bytes() == before) == (2, True)


def test_every_flag_has_help_that_is_a_sentence():
    for name, command in typer.main.get_command(build_app()).commands.items():
        for flag in command.params:
            assert flag.help.endswith("."), (name, flag.name)
