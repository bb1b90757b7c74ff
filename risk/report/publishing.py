"""Puts a report in its folder, whole or not at all."""

import json
import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import filelock

from risk.core.errors import DataUnavailable, InputError
from risk.report.config import ReportConfig
from risk.report.document import Report
from risk.report.runs import (
    BOOK,
    CHECKSUMS,
    CONFIG,
    SUMMARY,
    as_stored,
    checksums,
    readable_runs,
    run_folders,
    same_series,
)

LATEST = ("report.html", "report.xlsx", "report.json")
"""The files of the latest run that are also kept at the top of the folder."""

_WORKBOOK = "report.xlsx"
_WAIT_SECONDS = 600


def run_files(report: Report, config: ReportConfig) -> dict[str, bytes]:
    """Each file of a stored run, by name."""
    pricer = report.value_at_risk.pricer
    files = dict(zip(LATEST, (report.to_html(), report.to_xlsx(), report.to_json()), strict=True))
    files[SUMMARY] = json.dumps(report.headline, indent=1).encode()
    files[BOOK] = as_stored(pricer.book.positions.loc[pricer.ids]).to_parquet()
    for section in report.sections.values():
        files |= {name: table.to_parquet() for name, table in section.cached.items()}
    files[CHECKSUMS] = checksums(files)
    if report.record["settings"]["data"] is not None:
        files[CONFIG] = config.pinned(report.headline["as_of"]).to_toml().encode(errors="replace")
    return files


def publish(out: Path, report: Report, files: Mapping[str, bytes], began: str | None) -> Report:
    """Store a run under a new number, and return the report with its `folder`. No stored run is rewritten.

    The run also replaces the copies at the top of the folder, unless the same book has a run of a later date
    that should stay there. That is so if this run is of a past date on purpose (`began` is None), or if the
    later run was made after this one `began`.
    """
    draft = out / ".draft"
    try:
        out.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(out / ".lock", timeout=_WAIT_SECONDS):  # freed by the system on a kill
            shutil.rmtree(draft, ignore_errors=True)
            try:
                return _store(out, draft, report, files, _is_latest(out, report, began))
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    except filelock.Timeout:
        raise DataUnavailable(f"Another job is still writing to {out}. Try again when it ends.") from None
    except OSError as error:
        raise InputError(
            f"Cannot write the report to {out}: {error.strerror or error}. Earlier runs are unharmed. Free "
            "some space, or name another folder."
        ) from error


def _store(out: Path, draft: Path, report: Report, files: Mapping[str, bytes], is_latest: bool) -> Report:
    """Write every file to a draft folder, and only then rename the draft into place."""
    day, latest = report.headline["as_of"], LATEST if is_latest else ()
    (draft / "run").mkdir(parents=True)
    for name, content in files.items():
        write_synced(draft / "run" / name, content)
    for name in latest:
        write_synced(draft / name, files[name])
    taken = next((folders for known, folders in run_folders(out) if known == day), None)
    folder = out / "runs" / day / str(int(taken[0].name) + 1 if taken else 1)
    folder.parent.mkdir(parents=True, exist_ok=True)
    os.rename(draft / "run", folder)
    try:
        if is_latest:
            _replace_copies(out, draft)
    except OSError as error:
        return replace(
            report,
            folder=folder,
            not_copied=f"The copies at the top of {out} were not brought up to date: "
            f"{error.strerror or error}. Close any report that is open. This run is whole in {folder}.",
        )
    return replace(report, folder=folder)


def _replace_copies(out: Path, draft: Path) -> None:
    """Replace the copies so that, whenever this stops, those that are there come from one run.

    Three files cannot change in one step, so two are taken away while the third changes. That one is the
    workbook, which Excel locks while it is open.
    """
    others, taken = [name for name in LATEST if name != _WORKBOOK], []
    try:
        for name in others:
            with suppress(FileNotFoundError):
                os.rename(out / name, draft / f"old-{name}")
                taken.append(name)
        os.replace(draft / _WORKBOOK, out / _WORKBOOK)
    except OSError:
        for name in taken:
            os.rename(draft / f"old-{name}", out / name)
        raise
    for name in others:
        os.replace(draft / name, out / name)


def write_synced(path: Path, content: bytes) -> None:
    """Write a new file, and wait until it is on the disk."""
    with path.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _is_latest(out: Path, report: Report, began: str | None) -> bool:
    later = (run for day, runs in run_folders(out) if day > report.headline["as_of"] for run in runs)
    return not any(
        same_series(run.summary, report.headline) and (began is None or run.summary["generated"] > began)
        for run in readable_runs(later, [])
    )
