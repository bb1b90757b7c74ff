"""The folder of real market data, which RISK_TEST_DATA names. It is not part of the repository."""

import os
import sys
from pathlib import Path


def optional_folder() -> Path | None:
    """The folder, or None for a benchmark that can run without it."""
    return Path(named) if (named := os.environ.get("RISK_TEST_DATA")) else None


def required_folder() -> Path:
    """The folder, for a study that has nothing to measure without it."""
    return optional_folder() or sys.exit("Set RISK_TEST_DATA to the folder of real market data.")
