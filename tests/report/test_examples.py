"""The shell lines of the scheduler examples, run as cron and systemd would run them."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.report.helpers import config_in

EXAMPLES = Path(__file__).parents[2] / "examples"
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")


def shell(line, folder):
    (folder / ".venv").mkdir()
    (folder / ".venv" / "bin").symlink_to(Path(sys.executable).parent)
    bare = {"PATH": "/usr/bin:/bin"}
    return subprocess.run(["/bin/sh", "-c", line], cwd=folder, env=bare, capture_output=True, text=True)


def test_cron_logs_a_breach_and_prints_one_line(tmp_path):
    config_in(tmp_path, limits=[{"measure": "var", "limit": 1}])
    line = (EXAMPLES / "crontab").read_text().splitlines()[-1].split(maxsplit=5)[5]
    assert (
        shell(line.replace("/srv/risk", "."), tmp_path).stdout
        == "risk report exited with 4: see report.log\n"
    )
    assert "Breach: VaR" in (tmp_path / "report.log").read_text()


def test_systemd_tries_again_while_the_data_is_late(tmp_path):
    config_in(tmp_path, "2024-06-28")
    line = re.search(r"ExecStart=/bin/sh -c '(.*)'", (EXAMPLES / "risk-report.service").read_text())[1]
    done = shell(line.replace("$$", "$").replace("900 900 900", "0"), tmp_path)
    assert (done.returncode, done.stderr.count("Stale data")) == (3, 2)
