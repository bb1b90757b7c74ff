"""The project installs into an empty environment, and runs from another folder."""

import json
import os
import re
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import pytest

pytestmark = pytest.mark.install
ROOT = Path(__file__).parent.parent
PAGE_CHECK = """
from streamlit.testing.v1 import AppTest
from risk.core.bundled import bundled
assert "site-packages" in str(bundled("app"))
app = AppTest.from_file(str(bundled("app") / "streamlit_app.py"), default_timeout=120).run()
assert not app.exception and not app.error and app.metric
"""


def run(*words, cwd):
    clean = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        list(map(str, words)), cwd=cwd, env=clean, capture_output=True, text=True, timeout=1500
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def wheel_with_oldest_dependencies(folder):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", folder, ROOT, cwd=folder)
    ranges = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    return [*folder.glob("*.whl"), *(re.sub(">=", "==", wanted) for wanted in ranges)]


def git_url_with_newest_dependencies(folder):
    return [f"git+{ROOT.as_uri()}"]


@pytest.mark.parametrize("requirements", [wheel_with_oldest_dependencies, git_url_with_newest_dependencies])
def test_the_sample_runs_after_a_clean_install(requirements, tmp_path):
    venv.create(tmp_path / "env", with_pip=True)
    programs, elsewhere = tmp_path / "env" / "bin", tmp_path / "elsewhere"
    elsewhere.mkdir()
    run(programs / "python", "-m", "pip", "install", "--quiet", *requirements(tmp_path), cwd=elsewhere)

    import risk

    printed = json.loads(run(programs / "risk", "var", "--json", cwd=elsewhere))
    assert printed["var"] == pytest.approx(risk.value_at_risk(*risk.sample()).var, rel=0.01)
    run(programs / "risk", "report", "--sample", "mixed", "--out", "out", cwd=elsewhere)
    assert all((elsewhere / "out" / f"report.{kind}").stat().st_size for kind in ("html", "xlsx", "json"))
    run(programs / "python", "-c", PAGE_CHECK, cwd=elsewhere)
    names = run(programs / "python", "-m", "pip", "show", "--files", "eigenrisk", cwd=elsewhere)
    assert set(re.findall(r"^  ([\w-]+)/", names, re.MULTILINE)) == {"risk"}
