"""Runs the speed benchmarks: `python -m benchmarks [AREA ...] [--quick] [--seed N]`."""

import argparse
import importlib
import json
import secrets
from pathlib import Path

from benchmarks.harness import Bench

HERE = Path(__file__).parent


def main() -> None:
    areas = [p.stem for p in sorted(HERE.glob("*.py")) if "\ndef run(bench" in p.read_text()]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", help=f"default: {' '.join(areas)}")
    parser.add_argument("--quick", action="store_true", help="small inputs, to check that it runs")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    options = parser.parse_args()
    print(f"seed {options.seed}")
    (HERE / "results").mkdir(exist_ok=True)
    for area in options.areas or areas:
        print(f"\n## {area}")
        bench = Bench(options.seed, options.quick)
        importlib.import_module(f"benchmarks.{area}").run(bench)
        (HERE / "results" / f"{area}.json").write_text(json.dumps(bench.rows, indent=1))


if __name__ == "__main__":
    main()
