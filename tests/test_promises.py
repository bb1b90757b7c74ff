"""Programs that follow the last release's manual still run, and what that release stores still opens."""

import json
import os
import re
import shlex
import subprocess
import sys
from operator import attrgetter

import pytest
import typer

import risk
from risk.cli.main import build_app
from risk.report import ReportConfig, stored_runs
from tests.cli.helpers import run
from tests.released import unpacked_release

CONFIG = """
data = { curves = "curve.csv", book = "book.csv", currency = "USD" }
analysis = { paths = 2048, backtest_days = 5, hedge = false }
limits = [{ measure = "var", limit = 1e9, each = "desk" }]
"""


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return unpacked_release(tmp_path_factory.mktemp("release"))


def blocks(release, language, pages="docs/*.md"):
    texts = (page.read_text(encoding="utf-8") for page in sorted(release.glob(pages)))
    return [block for text in texts for block in re.findall(rf"^```{language}\n(.*?)^```", text, re.S | re.M)]


def test_the_python_examples_of_its_manual_run(release, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ran = 0
    for page in [release / "README.md", *sorted(release.glob("docs/*.md"))]:
        names = {}
        for block in blocks(release, "python", str(page.relative_to(release))):
            exec(compile(block, page.name, "exec"), names)
            ran += 1
    assert ran > 30


def test_the_names_on_its_api_page_are_there(release):
    table = (
        (release / "docs/api.md").read_text(encoding="utf-8").partition("| Topic |")[2].partition("\n\n")[0]
    )
    names = re.findall(r"`([\w.]*\w)`", table)
    assert len(names) > 50
    assert all(map(callable, attrgetter(*names)(risk)))


def test_the_commands_of_its_manual_keep_their_options(release):
    commands = typer.main.get_command(build_app()).commands
    lines = [line for block in blocks(release, "sh") for line in block.replace("\\\n", " ").splitlines()]
    calls = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("risk ")]
    assert len(calls) > 40
    for name, *words in calls:
        known = {flag for each in commands[name].params for flag in (*each.opts, *each.secondary_opts)}
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= known, (name, words)


def test_a_config_and_a_run_that_it_writes_open_and_carry_on(release, tmp_path):
    def released(*words):
        command = [sys.executable, "-P", "-c", "from risk.cli.main import main; main()", *words]
        subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(release)}, check=True)

    released("init", "report.toml")
    assert ReportConfig.read(tmp_path / "report.toml").limits
    (config := tmp_path / "desk.toml").write_text(CONFIG)
    risk.sample()[1].curves["USD"].yields.to_csv(tmp_path / "curve.csv")
    (tmp_path / "book.csv").write_text("id,notional,coupon,maturity,desk\nA,5000000,4,2035-05-15,Rates\n")
    released("report", "desk.toml", "--as-of", "2026-12-30")
    stored = json.loads((tmp_path / "reports/report.json").read_text())

    assert run("report", config, "--as-of", "2026-12-31").code == 0
    assert len(stored_runs(tmp_path / "reports")) == 2
    today = json.loads((tmp_path / "reports/report.json").read_text())
    assert today["previous"]["var"] == stored["var"]
