"""Each command from a cold start, with the process's peak memory."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks import funds, inputs
from benchmarks.credit import corporates
from benchmarks.real_data import optional_folder
from risk.core.limits import POSITIONS

RISK = str(Path(sys.executable).with_name("risk"))
ON_A_BOOK = ("var", "exposures", "explain", "stress", "hedge", "backtest", "check")
ON_A_CURVE = ("factors", "relative-value")
ON_A_FUND = (
    *("price", "price-profile", "credit", "characteristics", "events"),
    *("stressed-var", "var-change", "incremental-var --by type", "stress reverse --distance 4"),
)
ON_SAMPLES = {
    "bonds": ("diebold-li", "nelson-siegel", "term-premium", "simulate", "stress basel", "stress grid"),
    "mixed": ("vols", "credit-factors", "deliverables", "stress episodes", "stress worst"),
    "fund": ("tracking-error", "tracking-trades --target-bp 10", "attribution", *ON_A_FUND),
    "bank": ("income", "earnings-at-risk", "outlier-tests", "repricing-gap"),
    "pension": ("funding", "collateral", "surplus-at-risk", "hedge-liabilities"),
}
# A child inherits its parent's peak memory, so a small process starts each command.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - start, peak / (1e6 if sys.platform == "darwin" else 1e3))
"""


def cold(*words, repeat=3):
    """The least seconds over a few fresh processes, and their peak resident megabytes."""
    runs = []
    while len(runs) < repeat and sum(seconds for seconds, _ in runs) < 6:
        printed = subprocess.check_output([sys.executable, "-c", LAUNCHER, *map(str, words)])
        runs.append(tuple(map(float, printed.split())))
    return min(runs)


def run(bench):
    def record(job, *words, **more):
        seconds, megabytes = cold(*words, repeat=1 if bench.quick else 3)
        bench.record(
            job, seconds, resident_mb=megabytes, **{name: ratio(seconds) for name, ratio in more.items()}
        )
        return seconds

    python = sys.executable, "-c"
    pandas = record("import pandas", *python, "import pandas")
    record("import risk", *python, "import risk", seconds_over_pandas=lambda s: s - pandas)
    loaded = "import risk; risk.read_curves, risk.read_book, risk.value_at_risk"
    record(
        "import risk, with readers and VaR loaded", *python, loaded, seconds_over_pandas=lambda s: s - pandas
    )
    bare = record("import pandas, scipy.stats", *python, "import pandas, scipy.stats")
    record("risk --help", RISK, "--help")
    record("risk var: sample", RISK, "var", times_bare_start=lambda s: s / bare)
    for command in (*ON_A_BOOK[1:], *ON_A_CURVE, "portfolios"):
        record(f"risk {command}: sample", RISK, command)
    for sample, commands in ON_SAMPLES.items():
        for command in commands:
            record(f"risk {command}: sample {sample}", RISK, *command.split(), "--sample", sample)
    if data := optional_folder():
        files = (
            "--book",
            data / funds.REAL_BOOK,
            "--curves",
            data / funds.REAL_CURVE,
            "--as-of",
            funds.REAL_DATE,
        )
        for command in ("var", "exposures", "explain", "stress", "hedge", "reconcile", *ON_A_FUND):
            record(f"risk {command}: the real fund", RISK, *command.split(), *files)
    with tempfile.TemporaryDirectory() as folder:
        curves, book = Path(folder, "curves.csv"), Path(folder, "book.csv")
        inputs.history(bench.seed, 9000).yields.round(3).to_csv(curves)
        for command in ON_A_CURVE:
            record(f"risk {command}: 36 years", RISK, command, "--curves", curves, "--unit", "percent")
        for count in (200,) if bench.quick else (10_000, 100_000):
            inputs.bonds(bench.seed, count).to_csv(book, index=False)
            files = "--curves", curves, "--unit", "percent", "--book", book
            for command in ON_A_BOOK:
                if command == "backtest" and count > 10_000:
                    continue  # `scaling` times a shorter one
                record(f"risk {command}: 36 years, {count:,} bonds", RISK, command, *files)
        record(
            f"risk var: {count:,} bonds x {10 * count:,} paths",
            RISK,
            "var",
            *files,
            "--paths",
            10 * count,
            "--json",
        )
        for count in () if bench.quick else (200_000, POSITIONS.most):
            for name, rows in (
                ("bonds", inputs.bonds),
                ("corporates", partial(corporates, issuers=count // 10)),
            ):
                rows(bench.seed, count).to_csv(book, index=False)
                record(f"risk var: {count:,} {name}", RISK, "var", *files)
