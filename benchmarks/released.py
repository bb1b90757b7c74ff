"""The longest waits beside the same calls in the last release, each in a process of its own."""

import compileall
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from benchmarks import inputs
from tests.released import RELEASE, ROOT, unpacked_release

_JOBS = Path(__file__).with_name("release_jobs.py")
_COMMAND = "from risk.cli.main import main; main()"


def _python(source, folder, *arguments):
    """What a new process prints, with the package imported from `source`."""
    environment = os.environ | {"PYTHONPATH": str(source)}
    command = [sys.executable, "-P", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True).stdout


def _record(bench, job, ours, theirs, target, **more):
    bench.record(
        job, ours, peer=RELEASE, peer_seconds=theirs, times_faster=theirs / ours, target=target, **more
    )


def _beside(bench, released, job, rows, quote, arguments, target):
    curves = inputs.history(bench.seed, 2500, quote=quote)
    fields = {"yields": curves.yields, "currency": "USD", "quote": quote}
    pd.to_pickle((fields, inputs.fixings(curves), rows), released / "inputs.pickle")
    ours, theirs = (json.loads(_python(source, released, _JOBS, *arguments)) for source in (ROOT, released))
    ratios = {f"{name}_ratio": ours[name] / theirs[name] for name in ours if name != "seconds"}
    _record(bench, job, ours["seconds"], theirs["seconds"], target, **ratios)


def _cold_start(bench, released):
    times = {ROOT: [], released: []}
    for source in [*times] * (2 if bench.quick else 7):
        start = time.perf_counter()
        _python(source, released, "-c", _COMMAND, "var")
        times[source].append(time.perf_counter() - start)
    _record(bench, "risk var on the sample, from a cold start", min(times[ROOT]), min(times[released]), 1)


def run(bench):
    count, seed, year = (20, bench.seed, 5) if bench.quick else (1000, bench.seed, 250)
    bonds, options = inputs.bonds(seed, 10 * count), inputs.swaptions(seed, 10 * count)
    stated = options.assign(vol_vol=1.0)  # so that both simulate the same risks
    both = pd.concat([bonds[: 5 * count], options[:count]], ignore_index=True)
    with tempfile.TemporaryDirectory() as folder:
        released = unpacked_release(Path(folder))
        for source in (ROOT, released):  # as an installation does
            compileall.compile_dir(source / "risk", quiet=1)
        for job in (
            (f"value_at_risk, {10 * count:,} swaptions", stated, "swap", ["var"], 10),
            ("The same on default volatility moves, which the release lacks", options, "swap", ["var"], 10),
            (f"incremental_var, {count:,} bonds", bonds[:count], "par", ["incremental"], 10),
            (f"backtest, {count:,} swaptions, {year} days", options[:count], "swap", ["backtest", year], 5),
            (f"backtest, {10 * count:,} bonds, {2 * year} days", bonds, "par", ["backtest", 2 * year], 3),
            (f"report, {5 * count:,} bonds and {count:,} swaptions", both, "swap", ["report"], 5),
        ):
            _beside(bench, released, *job)
        _cold_start(bench, released)
