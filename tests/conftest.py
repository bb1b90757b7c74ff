import os
import re
import sys
from pathlib import Path
from uuid import uuid4

import pytest
from hypothesis import settings

MAIN = sys.modules["__main__"]
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

SLOW = re.compile(
    r"tests/(app|cli|downloads|report|workspace)/"
    r"|test_(app|cluster|docs|fuzz\w*|interfaces|notebooks|promises|walk_forward|\w*commands?)\.py"
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests of whole interfaces, fuzzing and decades of real data run under `make test-slow`."""
    for item in items:
        if SLOW.search(item.nodeid) or "real_data" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def real_data():
    """The folder of real market files, which are not part of the repository."""
    folder = os.environ.get("RISK_TEST_DATA")
    if not folder:
        pytest.skip("set RISK_TEST_DATA to the folder of real market data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def treasury(real_data):
    import risk

    return risk.read_curves(real_data / "curves" / "ust_par_1990_2026_joined.csv")


@pytest.fixture(autouse=True)
def own_main_module():
    """Streamlit leaves its script as `__main__`, and a process started by a later test would run it."""
    sys.modules["__main__"] = MAIN


@pytest.fixture(autouse=True)
def own_workspaces(tmp_path_factory, monkeypatch):
    """Each test has its own folders of workspaces and downloads, which are made only if they are used."""
    monkeypatch.setenv("RISK_STORE", str(tmp_path_factory.getbasetemp() / f"store-{uuid4().hex}"))
    monkeypatch.setenv("RISK_WORKSPACES", str(tmp_path_factory.getbasetemp() / f"workspaces-{uuid4().hex}"))
