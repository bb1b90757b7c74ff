"""A full report from a cold start: a new process reads the files and writes HTML, Excel and JSON."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import inputs
from benchmarks.harness import Bench

CONFIG = """
data = { curves = "curves.csv", book = "book.csv", currency = "USD" }
limits = [
    { measure = "var", limit = 1e12, each = "desk" },
    { measure = "dv01", limit = 1e12 },
    { measure = "factor", limit = 1e12 },
    { measure = "stress", limit = 1e12, each = "desk" },
]
"""


def run(bench: Bench) -> None:
    count, curves = 500 if bench.quick else 10_000, inputs.history(bench.seed, 2500)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        curves.yields.round(2).to_csv(folder / "curves.csv", index_label="date")
        inputs.bonds(bench.seed, count).to_csv(folder / "book.csv", index=False)
        (folder / "report.toml").write_text(CONFIG)
        command = [sys.executable, "-c", "from risk.cli.main import main; main()", "report", "report.toml"]
        for day, turn in zip(curves.dates[-2:], ("first run", "next day's run"), strict=True):
            start = time.perf_counter()
            subprocess.run(
                [*command, "--as-of", str(day.date())], cwd=folder, check=True, capture_output=True
            )
            seconds = time.perf_counter() - start
            figures = json.loads((folder / "reports" / "report.json").read_text())
            missing = {key for key, section in figures["sections"].items() if section["missing"]}
            if missing - {"trend"} or figures["positions"] != count:
                raise AssertionError(f"The report is not whole: it lacks {missing or 'positions'}")
            bench.record(f"Full report, {count:,} bonds, cold start, {turn}", seconds, target_seconds=10)
