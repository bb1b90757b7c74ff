"""Input past each stated limit is refused by name, under caps on memory and processor time."""

import subprocess
import sys

import pytest

SCRIPT = """
import resource
import numpy as np, pandas as pd, risk
book, market = risk.sample()
days = lambda count: pd.date_range("1700-01-01", periods=count)
resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**30, 3 * 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
with open("big.csv", "wb") as sparse:
    sparse.truncate(501 * 2**20)
with open("long.csv", "w") as file:
    file.write("notional,coupon,maturity\\n" + "1,4,2031-06-30\\n" * 2_000_001)
for call in [{calls}]:
    try:
        call()
        print("accepted")
    except risk.InputError as error:
        print(" ".join(str(error).split()))
"""
CASES = {
    "risk.read_curves('big.csv')": "500 MB",
    "risk.read_book('long.csv')": "2,000,000 positions",
    "risk.read_curves(pd.DataFrame({'2Y': 4.0, '10Y': 4.5}, days(200_001)))": "200,000 dates",
    "risk.read_curves(pd.DataFrame(4.0, days(3), [f'{n}M' for n in range(1, 1002)]))": "1,000 tenors",
    "risk.read_prices(pd.DataFrame(40.0, days(3), [f'S{n}' for n in range(20_001)]))": "20,000 assets",
    "risk.allocate(pd.DataFrame(0.01, days(50), [f'S{n}' for n in range(20_001)]))": "20,000 assets",
    "risk.value_at_risk(book, market, paths=100_000_001)": "100,000,000",
    "risk.read_book(pd.DataFrame({'notional': [1], 'coupon': 4, 'maturity': '151Y'}))": "150 years",
}


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")
def test_each_limit_is_refused_by_name(tmp_path):
    script = SCRIPT.replace("{calls}", ", ".join(f"lambda: {call}" for call in CASES))
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    for message, limit in zip(done.stdout.splitlines(), CASES.values(), strict=True):
        assert limit in message
