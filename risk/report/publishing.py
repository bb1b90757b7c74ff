"""Puts a report in its folder, whole or not at all."""

import json
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

import filelock

from risk.core.errors import DataUnavailable, InputError
from risk.report.config import ReportConfig
from risk.report.document import Report
from risk.report.runs import BOOK, SUMMARY, book_bytes, read_figures, run_folders, series_of

LATEST = ("report.html", "report.xlsx", "report.json")
"""The files of the latest run that are also kept at the top of the folder."""

_WAIT_SECONDS = 600


def run_files(report: Report, config: ReportConfig) -> dict[str, bytes]:
    """Each file of a stored run, by name."""
    pricer = report.value_at_risk.pricer
    files = dict(zip(LATEST, (report.to_html(), report.to_xlsx(), report.to_json()), strict=True))
    files[SUMMARY] = json.dumps(report.headline, indent=1).encode()
    files[BOOK] = book_bytes(pricer.book.positions.loc[pricer.ids])
    if report.record["settings"]["data"] is not None:
        files["config.toml"] = config.pinned(report.headline["as_of"]).to_toml().encode(errors="replace")
    return files


def publish(out: Path, report: Report, files: Mapping[str, bytes], began: str | None) -> Path:
    """Store a run under a new number and return its folder. Nothing that is there already is opened to write.

    It also becomes the latest, unless that has a later date and this run looks back on purpose (`began` is
    None) or was overtaken by a run made after `began`.
    """
    draft = out / ".draft"
    try:
        out.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(out / ".lock", timeout=_WAIT_SECONDS):  # freed by the system on a kill
            shutil.rmtree(draft, ignore_errors=True)
            try:
                return _move_in(out, draft, report.headline["as_of"], files, _leads(out, report, began))
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    except filelock.Timeout:
        raise DataUnavailable(f"Another job is still writing to {out}. Try again when it ends.") from None
    except OSError as error:
        raise InputError(
            f"Cannot write the report to {out}: {error.strerror or error}. Earlier runs are unharmed. Free "
            "some space, close any open report, or name another folder."
        ) from error


def _move_in(out: Path, draft: Path, day: str, files: Mapping[str, bytes], leads: bool) -> Path:
    """Every byte is on disk before the first rename."""
    latest = LATEST if leads else ()
    (draft / "run").mkdir(parents=True)
    for name, content in files.items():
        _write(draft / "run" / name, content)
    for name in latest:
        _write(draft / name, files[name])
    taken = next((folders for known, folders in run_folders(out) if known == day), None)
    folder = out / "runs" / day / str(int(taken[0].name) + 1 if taken else 1)
    folder.parent.mkdir(parents=True, exist_ok=True)
    os.rename(draft / "run", folder)
    for name in latest:
        os.replace(draft / name, out / name)
    return folder


def _write(path: Path, content: bytes) -> None:
    with path.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _leads(out: Path, report: Report, began: str | None) -> bool:
    try:
        top = read_figures(out / "report.json")
    except InputError:
        return True
    later = series_of(top) == series_of(report.headline) and top["as_of"] > report.headline["as_of"]
    return not (later and (began is None or top["generated"] > began))
