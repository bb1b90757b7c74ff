"""Damaged scenario files, configs and labels give a result or an `InputError`, and nothing else."""

import contextlib
import io

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import risk
from risk.core.bundled import bundled
from risk.market.tenors import parse_tenor

BOOK, MARKET = risk.sample()
SCENARIOS = {
    "a.csv": "scenario,2Y,10Y,twist,equity\nRise,25,50,,-10%\nSteep,-10,,2sd,\n",
    "b.toml": risk.stress.example_file().read_text(encoding="utf-8"),
}
CONFIG = (bundled("data") / "report.toml").read_text(encoding="utf-8")
PIECES = [
    "",
    "-",
    "nan",
    "inf",
    "1e999",
    "99999",
    "0",
    '"',
    "=",
    "[",
    "]",
    "{}",
    "[]",
    ",",
    "\n",
    "\n#",
    "%",
    "sd",
    "true",
    "\0",
    "é",
    "2024-01-01",
]
EDITS = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 6), st.sampled_from(PIECES)), min_size=1, max_size=3
)


def damaged(text, edits):
    text = "\n".join(line for line in text.splitlines() if not line.startswith("#"))
    for share, length, piece in edits:
        at = int(share * len(text))
        text = text[:at] + piece + text[at + length :]
    return text


@settings(max_examples=400)
@given(st.sampled_from(list(SCENARIOS)), EDITS)
def test_scenario_files(name, edits):
    file = io.BytesIO(damaged(SCENARIOS[name], edits).encode())
    file.name = name
    with contextlib.suppress(risk.InputError):
        assert np.isfinite(risk.stress_test(BOOK, MARKET, risk.stress.read_scenarios(file)).pnl).all()


@settings(max_examples=400)
@given(EDITS)
def test_configs(edits):
    with contextlib.suppress(risk.InputError):
        config = risk.report.ReportConfig.from_toml(damaged(CONFIG, edits))
        assert risk.report.ReportConfig.from_toml(config.to_toml()).to_toml() == config.to_toml()


@settings(max_examples=400)
@given(st.text("0123456789.DWMYdy -e", max_size=12))
def test_tenors(label):
    with contextlib.suppress(risk.InputError):
        tenor = parse_tenor(label)
        assert parse_tenor(tenor) == tenor
