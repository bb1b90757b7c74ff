"""The project installs into an empty environment, and runs the guide from another folder."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

pytestmark = pytest.mark.install
ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
OLDEST, *_, NEWEST = re.findall(r"Python :: (3\.\d+)", "\n".join(PROJECT["classifiers"]))
OLDEST_DEPENDENCIES = [wanted.replace(">=", "==") for wanted in PROJECT["dependencies"]]
WALKS = ["rates-desk", "bond-fund", "bank", "pension-fund", "researcher"]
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


def wheel(folder):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", folder, ROOT, cwd=folder)
    return next(folder.glob("*.whl"))


def git_url(folder):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize(
    ("source", "version", "dependencies"),
    [
        pytest.param(wheel, OLDEST, OLDEST_DEPENDENCIES, id="wheel, oldest Python and dependencies"),
        pytest.param(wheel, NEWEST, [], id="wheel, newest Python"),
        pytest.param(git_url, OLDEST, [], id="git URL, oldest Python"),
        pytest.param(git_url, NEWEST, [], id="git URL, newest Python"),
    ],
)
def test_the_guide_and_the_sample_run_after_a_clean_install(source, version, dependencies, tmp_path):
    python = shutil.which(f"python{version}")
    assert python, f"Put python{version} on PATH. .ci/run shows one way to get it."
    programs, elsewhere = tmp_path / "env" / "bin", tmp_path / "elsewhere"
    elsewhere.mkdir()
    run(python, "-m", "venv", programs.parent, cwd=elsewhere)
    install = ["-m", "pip", "install", "--quiet", "--no-compile", source(tmp_path), *dependencies]
    run(programs / "python", *install, cwd=elsewhere)

    checked = run(programs / "python", ROOT / "tools" / "guide.py", "--check", cwd=elsewhere)
    assert all(f"{walk}.md agrees" in checked for walk in WALKS)

    import risk

    printed = json.loads(run(programs / "risk", "var", "--json", cwd=elsewhere))
    assert printed["var"] == pytest.approx(risk.value_at_risk(*risk.sample()).var, rel=0.01)
    run(programs / "risk", "report", "--sample", "mixed", "--out", "out", cwd=elsewhere)
    assert all((elsewhere / "out" / f"report.{kind}").stat().st_size for kind in ("html", "xlsx", "json"))
    run(programs / "python", "-c", PAGE_CHECK, cwd=elsewhere)
    names = run(programs / "python", "-m", "pip", "show", "--files", "eigenrisk", cwd=elsewhere)
    assert set(re.findall(r"^  ([\w-]+)/", names, re.MULTILINE)) == {"risk"}
