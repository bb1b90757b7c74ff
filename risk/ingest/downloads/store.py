"""The local store of downloads: a Parquet file for each history and a gzip file for each document.

Each is replaced whole or not at all.
"""

import gzip
import json
import math
import os
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from urllib.parse import quote, unquote

import filelock
import pandas as pd
import platformdirs
import pyarrow as pa
import pyarrow.parquet as pq

from risk.core.errors import DataUnavailable, InputError
from risk.ingest.downloads.spans import Span, merged

FORMAT_VERSION = 1
HOLDINGS = "holdings-"
FRESH_SECONDS = 600
"""Seconds after a download during which the publisher is not asked for anything newer."""

_HEADER = b"eigenrisk"
_WAIT_SECONDS = 900


@dataclass(frozen=True, eq=False)
class Entry:
    """A date x series table, and the spans of dates that it is known to hold in full.

    A share also has its `currency`, and `splits`: the new shares for each old one, by ISO date.
    """

    table: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(index=pd.DatetimeIndex([], name="date")))
    spans: tuple[Span, ...] = ()
    currency: str | None = None
    splits: dict[str, float] = field(default_factory=dict)

    def splits_in(self, span: Span) -> dict[str, float]:
        """The splits on these dates."""
        return {day: ratio for day, ratio in self.splits.items() if str(span.first) <= day <= str(span.last)}

    def updated(self, newer: "Entry") -> "Entry":
        """With the rows of `newer` added, or in place of those on the same dates."""
        kept = self.table[~self.table.index.isin(newer.table.index)]
        table = pd.concat([kept, newer.table], sort=False).sort_index() if len(kept) else newer.table
        spans = merged([*self.spans, *newer.spans])
        return Entry(table, spans, newer.currency or self.currency, self.splits | newer.splits)


class Store:
    """The downloads that are kept on this machine.

    Parameters
    ----------
    folder : path, optional
        By default the one named by RISK_STORE, or else the user's data folder.
    """

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        if not isinstance(folder, str | os.PathLike | None):
            raise InputError(f"store is {folder!r}. Give the path of a folder.")
        default = os.environ.get("RISK_STORE") or platformdirs.user_data_path("eigenrisk", False) / "store"
        self.folder = Path(folder or default).expanduser()

    def contents(self) -> pd.DataFrame:
        """By name: the first and last date, the numbers of dates and series, and the spans held in full."""
        names = sorted(unquote(path.stem) for path in self.folder.glob("*.parquet"))
        rows = []
        for entry in map(self.read, names):
            dates = entry.table.index
            rows.append((dates.min(), dates.max(), *entry.table.shape, ", ".join(map(str, entry.spans))))
        for name in self.documents(HOLDINGS):  # the name ends with the date of the holdings
            names.append(name)
            rows.append((pd.Timestamp(name[-10:]), pd.Timestamp(name[-10:]), 1, 1, name[-10:]))
        columns = ["first", "last", "dates", "series", "complete"]
        return pd.DataFrame(rows, pd.Index(names, name="name"), columns)

    def read(self, name: str) -> Entry:
        """What is stored under a name. Reading needs no lock.

        Parameters
        ----------
        name : str
            Such as "curves-ust" or "prices-AAPL".

        Returns
        -------
        Entry
            Empty if nothing is stored.
        """
        path = self._path(name, ".parquet")
        try:
            stored = pq.ParquetFile(pa.BufferReader(path.read_bytes()), page_checksum_verification=True)
            header = json.loads(stored.schema_arrow.metadata[_HEADER])
            if header["format"] <= FORMAT_VERSION:
                spans = tuple(Span(*map(date.fromisoformat, span)) for span in header["spans"])
                table = stored.read().to_pandas().set_index("date")
                return Entry(table, spans, header["currency"], header.get("splits", {}))
        except FileNotFoundError:
            return Entry()
        except (PermissionError, NotADirectoryError) as error:
            raise self._unusable(error) from error
        except (OSError, ValueError, KeyError, TypeError, pa.ArrowException) as error:
            raise InputError(f"The stored file {path} is damaged. Delete it and download again.") from error
        raise InputError(
            f"{path} has store format {header['format']}, and this version reads up to {FORMAT_VERSION}. "
            "Upgrade eigenrisk, or name another folder in RISK_STORE."
        )

    @contextmanager
    def locked(self, name: str) -> Iterator[None]:
        """Keeps other jobs from updating a name. The system frees the lock if its holder is killed.

        Parameters
        ----------
        name : str
            As in `read`.
        """
        lock = filelock.FileLock(self._path(name, ".lock"), timeout=_WAIT_SECONDS)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except filelock.Timeout as error:
            raise DataUnavailable(f"Another job is still downloading {name}. Try again later.") from error
        except OSError as error:
            raise self._unusable(error) from error
        try:
            yield
        finally:
            lock.release()

    def write(self, name: str, entry: Entry) -> None:
        """Replace what is stored under a name. The caller holds its lock.

        Parameters
        ----------
        name : str
            As in `read`.
        entry : Entry
            All that the name is to hold.
        """
        spans = [[str(day) for day in span] for span in entry.spans]
        header = {
            "format": FORMAT_VERSION,
            "spans": spans,
            "currency": entry.currency,
            "splits": entry.splits,
        }
        columns = {"date": entry.table.index.as_unit("us"), **dict(entry.table.items())}
        table = pa.table(columns, metadata={_HEADER: json.dumps(header)})
        file = pa.BufferOutputStream()
        pq.write_table(table, file, write_page_checksum=True)
        self._replace(name, ".parquet", file.getvalue().to_pybytes())

    def documents(self, prefix: str = "") -> list[str]:
        """The names of the stored documents, such as filings, in order.

        Parameters
        ----------
        prefix : str
            Only those that start with this.

        Returns
        -------
        list of str
            For `read_document`.
        """
        names = (unquote(path.stem) for path in self.folder.glob("*.gz"))
        return sorted(name for name in names if name.startswith(prefix))

    def read_document(self, name: str) -> bytes | None:
        """A stored document.

        Parameters
        ----------
        name : str
            One of `documents`.

        Returns
        -------
        bytes or None
            As it was written, or None if there is none.
        """
        path = self._path(name, ".gz")
        try:
            return gzip.decompress(path.read_bytes())
        except FileNotFoundError:
            return None
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise InputError(f"The stored file {path} is damaged. Delete it and download again.") from error
        except OSError as error:
            raise self._unusable(error) from error

    def write_document(self, name: str, content: bytes) -> None:
        """Keep a document in place of any of that name.

        Parameters
        ----------
        name : str
            Any name.
        content : bytes
            All of it.
        """
        with self.locked(name):
            self._replace(name, ".gz", gzip.compress(content, compresslevel=3))

    def age(self, name: str) -> float:
        """How long ago a history or a document was written.

        Parameters
        ----------
        name : str
            As in `read` or `read_document`.

        Returns
        -------
        float
            Seconds. Infinite if it never was.
        """
        for suffix in (".parquet", ".gz"):
            with suppress(OSError):
                return abs(time.time() - self._path(name, suffix).stat().st_mtime)
        return math.inf

    def _replace(self, name: str, suffix: str, content: bytes) -> None:
        draft = self._path(name, ".draft")
        try:
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            os.replace(draft, self._path(name, suffix))
        except OSError as error:
            with suppress(OSError):
                draft.unlink()
            raise self._unusable(error) from error

    def _path(self, name: str, suffix: str) -> Path:
        return self.folder / (quote(name, safe="") + suffix)

    def _unusable(self, error: OSError) -> DataUnavailable:
        return DataUnavailable(
            f"The store in {self.folder} cannot be used: {error.strerror or error}. What it held is "
            "unharmed. Free some space or mend the folder, or name another in RISK_STORE."
        )
