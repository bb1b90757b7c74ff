import os
import socket
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import typer

import risk
from risk.cli import options, output
from risk.cli.options import shared_options
from risk.ingest import sample_files
from tests.cli.helpers import run

FILES = sample_files()


def test_help_lists_the_commands_without_loading_pandas_or_numpy():
    script = "import sys\nfrom risk.cli.main import main\ntry: main(['--help'])\nfinally: print(*sys.modules)"
    words = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert {"check", "factors", "fetch"} <= set(words)
    assert not {"pandas", "numpy"} & set(words)


def test_version():
    assert run("--version").out == f"eigenrisk {risk.__version__}\n"


def test_factors_equal_the_library_and_use_no_later_data():
    found = run("factors", "--as-of", "2024-06-28", "--json").json
    expected = risk.curve_factors(risk.sample()[1].curves["USD"], end="2024-06-28")
    assert found["loadings"]["10Y"]["twist"] == pytest.approx(expected.loadings.loc["10Y", "twist"])
    assert (found["as_of"], found["simulated"]) == ("2024-06-28", True)
    assert "SIMULATED DATA" in run("factors").out


def data_options(**flags):
    return options.DataFlags(flags).inputs()


def test_options_reach_the_curve_that_they_name():
    inputs = data_options(
        curves=["A=a.csv", "B=b1.csv", "B=b2.csv"],
        book=["book.csv"],
        unit=["B=decimal", "percent"],
        read=["curves.dayfirst=true", "A.sheet=4. spot curve", "book.columns.notional=Face"],
    )
    assert inputs.to_dict() == {
        "curves": {
            "A": {"path": "a.csv", "unit": "percent", "dayfirst": True, "sheet": "4. spot curve"},
            "B": {"path": ["b1.csv", "b2.csv"], "unit": "decimal", "dayfirst": True},
        },
        "book": {"path": "book.csv", "columns": {"notional": "Face"}},
    }


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--curves", "[bold]absent.csv"], "[bold]absent.csv"),
        (["--curves", FILES["ust"], "--curves", "B=b.csv"], "has no name"),
        (["--curves", FILES["ust"], "--quote", "SOFR=swap"], "Unknown table or curve 'SOFR'"),
        (["--curves", FILES["ust"], "--read", "dayfirst"], "TABLE.OPTION=VALUE"),
        (["--unit", "decimal"], "none is named"),
        (["--as-of", "03/04/2024"], "year-month-day"),
        (["--nonsense"], "No such option"),
    ],
)
def test_bad_input_exits_2_with_plain_text_on_stderr(words, message):
    done = run("factors", *words)
    assert (done.code, done.out) == (2, "")
    assert message in done.err


def test_a_doubt_says_which_option_settles_it(tmp_path):
    (tmp_path / "c.csv").write_text("date,2Y,10Y\n01/02/2024,4.1,4.2\n")
    assert "--read curves.dayfirst=VALUE" in run("check", "--curves", tmp_path / "c.csv").err
    assert (
        run("check", "--curves", tmp_path / "c.csv", "--read", "curves.dayfirst=true", "--json").json["as_of"]
        == "2024-02-01"
    )


def test_a_fault_exits_1_without_a_traceback(monkeypatch):
    monkeypatch.delenv("RISK_DEBUG", raising=False)
    monkeypatch.setattr(risk, "curve_factors", lambda *_, **__: 1 / 0)
    done = run("factors")
    assert done.code == 1
    assert done.err.startswith("Failed: ZeroDivisionError")


def test_json_has_null_for_missing_figures_and_loses_no_repeated_row():
    table = pd.DataFrame({"x": [np.nan, np.inf], "day": pd.to_datetime(["2024-01-02", None])}, ["a", "a"])
    assert output.json_ready(table) == [
        {"index": "a", "x": None, "day": "2024-01-02"},
        {"index": "a", "x": None, "day": None},
    ]


def test_escape_codes_from_a_file_do_not_reach_the_terminal(capsys):
    output.say("\x1b]0;title\x07")
    assert capsys.readouterr().out == "?]0;title?\n"


def test_progress_is_drawn_on_a_terminal_only(capsys, monkeypatch):
    with output.progress_bar("Working") as progress:
        assert progress is None
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    with output.progress_bar("[b]Working") as progress:
        progress(1, 4)
    drawn = capsys.readouterr()
    assert "[b]Working" in drawn.err
    assert not drawn.out


def with_scheduler(address):
    app, found = typer.Typer(), []

    @app.command()
    @shared_options
    def command(executor):
        found.append(executor.submit(os.getpid).result())

    app(["--scheduler", address], standalone_mode=False)
    return found


def test_scheduler_gives_an_executor_on_the_cluster():
    from distributed import LocalCluster

    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, processes=False, **loopback) as cluster:
        assert with_scheduler(cluster.scheduler_address) == [os.getpid()]


def test_a_scheduler_that_does_not_answer(monkeypatch):
    monkeypatch.setattr(options, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(risk.DataUnavailable, match="No Dask scheduler"):
            with_scheduler(f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
