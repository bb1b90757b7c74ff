"""Reads stored runs, and tells which of them measured the same book.

A run is `runs/DATE/NUMBER` in a report folder. It is written once and never changed.
"""

import hashlib
import io
import json
import os
import re
import tomllib
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path, PurePath
from typing import Annotated, Any, Literal, TypeGuard

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StrictBool, StrictFloat, StrictInt

from risk.core.errors import InputError
from risk.core.limits import SizeLimit
from risk.ingest.inputs import Inputs
from risk.pricing import Book

SCHEMA_VERSION = 1
"""Of report.json and of stored runs. Keys may be added within a version; any other change raises it."""

SUMMARY, FIGURES, BOOK, CONFIG = "summary.json", "report.json", "book.parquet", "config.toml"
LIMITS, ROWS, BACKTEST = "limits.parquet", "rows.parquet", "backtest.parquet"
PNL, PNL_GROUPS = "pnl.parquet", "pnl_groups.parquet"
CHECKSUMS = "checksums.json"
"""The SHA-256 of each Parquet file, which has no check of its own. Runs of earlier versions lack it."""

TABLE_CELLS = SizeLimit(200_000_000, "cells", "No report stores a table so large. Restore the file.")
"""Parquet packs repeated values so tightly that a file's size does not bound its table's."""

_WORKSPACE = "workspace:"
_DOWNLOADS = ("fetch:", "store:")
_SAME = ("title", "currency", "simulated")
_MODEL = ("confidence", "horizon", "method")
_TERMS = ("type", "maturity", "coupon", "ticker")
_SIZES = ("notional", "quantity")
_YEAR, _MONTH, _DAY = r"(?:19|20)\d\d", r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_MONTH_NAME = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"(?<!\d)(?:{_YEAR}[-_./]?{_MONTH}(?:[-_./]?{_DAY})?(?:[T_-]?\d{{6}})?|{_DAY}[-_.]?{_DAY}[-_.]?{_YEAR}"
    rf"|\d\d?[-_ ]?{_MONTH_NAME}[-_ ]?(?:{_YEAR}|\d\d))(?!\d)",
    re.IGNORECASE,
)


_Day = Annotated[str, AfterValidator(date.fromisoformat)]


class _Stored(BaseModel):
    """The parts of a summary that later runs rely on."""

    model_config = ConfigDict(allow_inf_nan=False)


class _Outcome(_Stored):
    as_of: _Day
    pnl: StrictFloat | None
    actual: StrictFloat | None = None


class _Question(_Stored):
    series: str
    date: _Day
    actions: Annotated[tuple[str, ...], Field(min_length=2)]


class _Figures(_Stored):
    value: StrictFloat
    var: StrictFloat
    es: StrictFloat
    dv01: StrictFloat
    status: Literal["breach", "unchecked", "warning", "ok"]
    var_date_held: StrictFloat = 0.0


class _Readings(_Stored):
    as_given: _Figures
    as_slips: _Figures


class _Summary(_Figures):
    as_of: _Day
    title: str
    generated: str
    simulated: StrictBool
    backfilled: StrictBool = False
    currency: str
    confidence: StrictFloat
    horizon: StrictInt
    method: str
    book: str | None = None
    book_as_of: _Day | None = None
    book_fund: dict[Literal["net_assets", "filing"], Any] = {}
    book_labels: tuple[str, ...] = ()
    outcomes: tuple[_Outcome, ...] = ()
    questions: tuple[_Question, ...] = ()
    readings: _Readings | None = None


@dataclass(frozen=True, eq=False)
class StoredRun:
    """A report as it was published.

    Attributes
    ----------
    folder : Path
        Such as reports/runs/2026-12-31/1.
    summary : dict
        The top-level figures of its report.json.
    """

    folder: Path
    summary: dict[str, Any]

    @property
    def as_of(self) -> date:
        """The date of its figures."""
        return date.fromisoformat(self.summary["as_of"])

    def figures(self) -> dict[str, Any]:
        """Its whole report.json."""
        return read_figures(self.folder / FIGURES)

    def positions(self) -> pd.DataFrame:
        """The table of the positions that it measured."""
        return _read_table(self.folder / BOOK)

    def limits(self) -> pd.DataFrame:
        """Its table of limit use, as in `LimitUse.table`."""
        if (table := cached_table(self, LIMITS)) is not None:
            return table
        try:
            return pd.DataFrame(self.figures()["sections"]["limits"]["checks"])
        except (KeyError, TypeError) as error:
            raise _damaged(self.folder / FIGURES) from error

    def book(self) -> Book:
        """The positions that it measured. The book's `notes` name any term that the run did not price."""
        return stored_book(self.positions(), self.summary)


def stored_book(
    positions: pd.DataFrame, summary: dict[str, Any], stated_ids: pd.Series | None = None
) -> Book:
    """The book of a run's positions and summary."""
    stored = partial(
        Book,
        positions,
        source=f"the run of {summary['as_of']}",
        as_of=summary.get("book_as_of"),
        simulated=summary["simulated"],
        stated_ids=stated_ids,
        **summary.get("book_fund", {}),
    )
    try:
        return stored(labels=summary.get("book_labels", ()))
    except InputError as refusal:
        # An earlier version treated this term, such as a call, as a label. Reopen the book the same way.
        found = " ".join(refusal.cause.split())
        note = f"The run of {summary['as_of']} ignored terms, and is compared as it was measured. {found}"
        return stored(labels=["id", *positions.columns], notes=[note])


def cached_table(run: StoredRun, name: str) -> pd.DataFrame | None:
    """A table that a run cached to save later runs some work. None if it is missing or damaged."""
    try:
        return _read_table(run.folder / name)
    except InputError:
        return None


def checksums(files: dict[str, bytes]) -> bytes:
    """The content of `CHECKSUMS` for a run's files."""
    tables = {name: content for name, content in files.items() if name.endswith(".parquet")}
    return json.dumps({name: hashlib.sha256(tables[name]).hexdigest() for name in tables}, indent=1).encode()


def check_table_size(content: bytes, name: str) -> None:
    """Refuse a Parquet file that would unpack to too many cells."""
    about = pq.read_metadata(io.BytesIO(content))
    # Not the columns' own counts: pyarrow aborts the process if it is asked for a damaged column's.
    TABLE_CELLS.check(about.num_rows * about.num_columns, name)


def _read_table(path: Path) -> pd.DataFrame:
    expected = None
    with suppress(OSError, ValueError, KeyError, TypeError):
        expected = json.loads(path.with_name(CHECKSUMS).read_bytes())[path.name]
    try:
        content = path.read_bytes()
        if expected not in (None, hashlib.sha256(content).hexdigest()):
            raise _damaged(path)
        check_table_size(content, str(path))
        return pd.read_parquet(io.BytesIO(content))
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, pa.ArrowException) as error:
        raise _damaged(path) from error


def open_run(folder: str | os.PathLike[str]) -> StoredRun:
    """Open a stored run.

    Parameters
    ----------
    folder : path
        Such as reports/runs/2026-12-31/1.

    Returns
    -------
    StoredRun
        Its summary, with its figures and its book on demand.

    Raises
    ------
    InputError
        If its figures or its book are missing or damaged, or of a later format.
    """
    run = StoredRun(Path(folder), read_figures(Path(folder) / SUMMARY))
    # A trend opens 250 runs, so the two large files are only checked for being cut short.
    try:
        pq.read_metadata(run.folder / BOOK)
    except (OSError, ValueError, pa.ArrowException) as error:
        raise _damaged(run.folder / BOOK) from error
    if not _has_closing_brace(run.folder / FIGURES):
        run.figures()
    return run


def stored_runs(out: str | os.PathLike[str]) -> list[StoredRun]:
    """The last run of each date in a report folder. A damaged run is passed over, and named in a warning.

    Parameters
    ----------
    out : path
        The report folder.

    Returns
    -------
    list of StoredRun
        Oldest first.

    Raises
    ------
    OSError
        If the folder cannot be listed.
    """
    skipped: list[str] = []
    last = [next(readable_runs(folders, skipped), None) for _, folders in run_folders(Path(out))]
    for note in skipped:
        warnings.warn(note, stacklevel=2)
    return [run for run in reversed(last) if run]


def readable_runs(folders: Iterable[Path], skipped: list[str]) -> Iterator[StoredRun]:
    """The runs that open. A sentence that names each of the others is added to `skipped`."""
    for folder in folders:
        try:
            run = open_run(folder)
            if str(run.as_of) != folder.parent.name:
                raise InputError(f"{folder} is the run of {run.as_of}. Move it to that date, or delete it.")
            yield run
        except InputError as error:
            skipped.append(skipped_run_note(folder, error))


def skipped_run_note(folder: Path, error: InputError) -> str:
    """The sentence that says why a run is passed over."""
    return f"The run of {folder.parent.name} is passed over: {error.cause}"


def run_folders(out: Path) -> Iterator[tuple[str, list[Path]]]:
    """Each ISO date that has runs, with their folders. Both come latest first."""
    for day in sorted((out / "runs").glob("????-??-??"), reverse=True):
        if folders := [folder for folder in day.glob("*") if re.fullmatch("[0-9]+", folder.name)]:
            yield day.name, sorted(folders, key=lambda folder: -int(folder.name))


def as_stored(positions: pd.DataFrame) -> pd.DataFrame:
    """Positions in which a column that mixes kinds of value, such as dates and tenors, has become text."""
    mixed = [name for name, dtype in positions.dtypes.items() if pd.api.types.is_object_dtype(dtype)]
    texts = {name: positions[name].astype("str").str.removesuffix(" 00:00:00") for name in mixed}
    table = positions.assign(**texts)
    table.attrs = {}
    return table


def read_figures(path: Path) -> dict[str, Any]:
    """A report.json or summary.json in a format that this version knows."""
    try:
        figures = json.loads(path.read_bytes())
        if is_known := figures["schema_version"] <= SCHEMA_VERSION:
            _Summary.model_validate(figures)
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise _damaged(path) from error
    if not is_known:
        raise InputError(
            f"{path} has format {figures['schema_version']}, and this version reads up to {SCHEMA_VERSION}. "
            "Upgrade eigenrisk."
        )
    return figures


def _has_closing_brace(path: Path) -> bool:
    """Whether a file ends as report.json does. Its other closing braces are indented."""
    try:
        with path.open("rb") as file:
            file.seek(-2, os.SEEK_END)
            return file.read() == b"\n}"
    except OSError:
        return False


def _damaged(path: Path) -> InputError:
    return InputError(f"{path} is missing or damaged. Restore it, or delete its folder.")


def book_name(data: Inputs, out: Path | None, simulated: bool) -> str | None:
    """A name that identifies the book from run to run, or None if it has no file.

    It is the path from the report folder, with any date in it replaced by `{date}`.
    """
    if simulated and data.sample_name:
        return f"sample {data.sample_name}"
    if not data.book or not all(isinstance(place, str | os.PathLike) for place in data.book.places):
        return None
    if str(data.book.places[0]).startswith(_WORKSPACE):
        return str(data.book.places[0])
    names = []
    for place in data.book.places:
        if str(place).startswith(_DOWNLOADS):
            names.append(f"fetch:{str(place).partition(':')[2].upper()}")
            continue
        path = os.path.abspath(os.path.expanduser(place))
        with suppress(ValueError):  # Windows has no path from one drive to another
            path = os.path.relpath(path, out or ".")
        names.append(_DATE.sub("{date}", PurePath(path).as_posix()))
    sheet = data.book.options.get("sheet")
    return " + ".join(names) + ("" if sheet is None else f" [{sheet}]")


def same_series(one: dict[str, Any], other: dict[str, Any]) -> bool:
    """Tell whether two runs belong to one series of reports.

    Parameters
    ----------
    one, other : dict
        Their summaries.

    Returns
    -------
    bool
        Whether they have one title, currency and kind of data, and do not name different files of positions.

    Raises
    ------
    KeyError
        If one of them is no summary of a run.
    """
    names = {name for summary in (one, other) if _is_file(name := summary.get("book"))}
    return len(names) < 2 and all(one[key] == other[key] for key in _SAME)


def continues_from(summary: dict[str, Any], positions: Callable[[], pd.DataFrame], run: StoredRun) -> bool:
    """Whether the report of `summary`, on `positions`, measures a stored run's book in the same way.

    Books with the same `book_name` are the same. If one has no file, or the same file name lies in another
    folder, they are the same if most of their positions are.
    """
    if any(run.summary[key] != summary[key] for key in (*_SAME, *_MODEL)):
        return False
    ours, theirs = summary["book"], run.summary["book"] if "book" in run.summary else _name_from_config(run)
    if ours is not None and ours == theirs:
        return True
    if not (_is_file(ours) and _is_file(theirs)):
        return _mostly_shared(positions(), run.positions(), _TERMS)
    same_file = ours.rpartition("/")[2] == theirs.rpartition("/")[2]
    return same_file and _mostly_shared(positions(), run.positions(), (*_TERMS, *_SIZES))


def _is_file(name: str | None) -> TypeGuard[str]:
    """Whether a book's name is that of a file. One in memory has none, and a workspace may be renamed."""
    return name is not None and not name.startswith(_WORKSPACE)


def _name_from_config(run: StoredRun) -> str | None:
    """The name of the book of a run whose summary has none, from the config that repeats the run."""
    try:
        data = tomllib.loads((run.folder / CONFIG).read_text(encoding="utf-8"))["data"]
        return book_name(Inputs.from_dict(data), run.folder.parents[2], run.summary["simulated"])
    except (OSError, ValueError, KeyError, InputError):
        return None


def _mostly_shared(one: pd.DataFrame, other: pd.DataFrame, columns: tuple[str, ...]) -> bool:
    """Whether at least half of the larger book is in the other, by id and these columns."""
    shared = [column for column in columns if column in one and column in other]
    rows, others = (
        pd.util.hash_pandas_object(as_stored(book[shared]).astype("str")) for book in (one, other)
    )
    return 2 * int(rows.isin(others).sum()) >= max(len(rows), len(others))
