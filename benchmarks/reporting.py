"""Full reports as HTML, Excel and JSON: of a fund against a benchmark, and from files in a new process."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import risk
from benchmarks import funds, inputs
from benchmarks.harness import Bench, best_time

CONFIG = """
data = { curves = "curves.csv", book = "book.csv", currency = "USD" }
limits = [
    { measure = "var", limit = 1e12, each = "desk" },
    { measure = "dv01", limit = 1e12 },
    { measure = "factor", limit = 1e12 },
    { measure = "stress", limit = 1e12, each = "desk" },
]
"""


def _against_a_benchmark(rows, benchmark, curves):
    report = risk.report.build_report(risk.Book(rows), risk.Market(curves), benchmark=risk.Book(benchmark))
    return report.to_html(), report.to_xlsx(), report.to_json()


def _aggregate_beside_plain(bench: Bench) -> None:
    count = 100 if bench.quick else 12_000
    seeds = (bench.seed, bench.seed + 9)
    curves = inputs.history(bench.seed, 2500)
    plain = [funds.long_only(inputs.bonds(seed, count)) for seed in seeds]
    mixed = [funds.aggregate(seed, count) for seed in seeds]
    risk.price(risk.Book(funds.aggregate(0, 100)), risk.Market(curves))  # loads the compiled kernels
    simple, _ = best_time(lambda: _against_a_benchmark(*plain, curves), 1)
    bench.record(f"Full report against a benchmark, {count:,} plain bonds", simple)
    seconds, _ = best_time(lambda: _against_a_benchmark(*mixed, curves), 1)
    bench.record(
        "The same, with credit, callables and pools", seconds, times_plain=seconds / simple, target=3
    )


def run(bench: Bench) -> None:
    _aggregate_beside_plain(bench)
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
