"""Copies stored runs out of a report folder, and into a workspace's."""

import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import filelock

from risk.core.errors import DataUnavailable, InputError
from risk.report.publishing import write_synced
from risk.report.runs import run_folders
from risk.workspace.database import WAIT_SECONDS

Run = tuple[tuple[str, int], Mapping[str, bytes]]
"""A run's ISO date and number, and its files by name."""


def read_runs(out: Path) -> Iterator[Run]:
    """Every run of a report folder, oldest first."""
    for day, folders in reversed(list(run_folders(out))):
        for folder in reversed(folders):
            yield (day, int(folder.name)), _files(folder)


def add_runs(out: Path, runs: Iterable[Run]) -> int:
    """Add runs after any of the same dates, and count them. One that is there already is skipped."""
    draft, added = out / ".draft", 0
    try:
        out.mkdir(0o700, exist_ok=True)
        with filelock.FileLock(out / ".lock", WAIT_SECONDS, mode=0o600):  # the lock that a report takes
            for (day, _), files in runs:
                taken = [each for each in (out / "runs" / day).glob("*") if each.name.isdecimal()]
                if any(_files(folder) == files for folder in taken):
                    continue
                shutil.rmtree(draft, ignore_errors=True)
                for folder in (draft, out / "runs", out / "runs" / day):
                    folder.mkdir(0o700, exist_ok=True)
                for name, content in files.items():
                    write_synced(draft / name, content)
                    (draft / name).chmod(0o600)
                number = max((int(folder.name) for folder in taken), default=0) + 1
                draft.rename(out / "runs" / day / str(number))
                added += 1
    except filelock.Timeout:
        raise DataUnavailable(f"Another job is still writing to {out}. Try again when it ends.") from None
    except OSError as error:
        raise InputError(
            f"Cannot copy the runs to {out}: {error.strerror}. Free some space, and import them again."
        ) from error
    return added


def _files(folder: Path) -> dict[str, bytes]:
    try:
        return {file.name: file.read_bytes() for file in sorted(folder.glob("*")) if file.is_file()}
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}. Check that you may.") from error
