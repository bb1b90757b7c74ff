"""A workspace's SQLite file: its format, its migrations and its transactions.

It uses the rollback journal. Unlike the write-ahead log, that needs no free space to read, and no memory
shared between processes.
"""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from risk.core.errors import DataUnavailable, InputError

FILE_NAME = "workspace.sqlite"
WAIT_SECONDS = 60


def _format_1(connection: sqlite3.Connection) -> None:
    for table in (
        "about (name TEXT NOT NULL)",
        "changes (number INTEGER PRIMARY KEY, time TEXT NOT NULL, words TEXT NOT NULL, reverses INTEGER)",
        # A row for each value that a key has had. NULL means that the change removed the key.
        "entries (key TEXT, change INTEGER, value TEXT, PRIMARY KEY (key, change)) WITHOUT ROWID",
        "blobs (sha256 TEXT PRIMARY KEY, chunks BLOB NOT NULL)",
        "chunks (number INTEGER PRIMARY KEY, digest BLOB UNIQUE NOT NULL, size INTEGER, data BLOB NOT NULL)",
    ):
        connection.execute(f"CREATE TABLE {table}")


MIGRATIONS: list[Callable[[sqlite3.Connection], None]] = [_format_1]
"""Step n turns format n - 1 into format n, so their number is today's format. Add steps; never edit one."""


class Database:
    """One workspace's file. Each transaction has its own connection, so any thread may start one."""

    def __init__(self, folder: Path, name: str) -> None:
        self.path, self.name = folder / FILE_NAME, name

    def create(self) -> None:
        """Make the file, in today's format."""
        self.path.touch(0o600)  # SQLite gives its journal the same mode
        with self._transaction("IMMEDIATE") as connection:
            _migrate(connection, 0)
            connection.execute("INSERT INTO about VALUES (?)", (self.name,))

    def stored_name(self) -> str:
        """The name as its creator spelt it, which every format keeps in one place."""
        with self._transaction("DEFERRED") as connection:
            return connection.execute("SELECT name FROM about").fetchone()[0]

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """A transaction that reads, and that sees no change which another process makes meanwhile."""
        with self._transaction("DEFERRED") as connection:
            if self._format(connection) == len(MIGRATIONS):
                yield connection
                return
        with self.writing() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A transaction that writes, after any migration. It waits for other writers, and is atomic."""
        with self._transaction("IMMEDIATE") as connection:
            _migrate(connection, self._format(connection))
            yield connection

    def _format(self, connection: sqlite3.Connection) -> int:
        found = connection.execute("PRAGMA user_version").fetchone()[0]
        if found > len(MIGRATIONS):
            raise InputError(
                f"The workspace {self.name!r} has format {found}, and this version reads up to "
                f"{len(MIGRATIONS)}. Upgrade eigenrisk."
            )
        if found < 1:
            raise self.damaged()
        return found

    def damaged(self) -> InputError:
        """The error for a file that does not hold what was written to it."""
        return InputError(f"The workspace {self.name!r} is damaged. Restore {self.path} from a backup.")

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[sqlite3.Connection]:
        address = f"{self.path.as_uri()}?mode=rw"  # so that a deleted workspace is not made again, empty
        try:
            with closing(
                sqlite3.connect(address, timeout=WAIT_SECONDS, isolation_level=None, uri=True)
            ) as connection:
                connection.execute("PRAGMA synchronous = EXTRA")
                # Pages that spilled before the commit would lock readers out for the rest of a long change.
                connection.execute("PRAGMA cache_spill = OFF")
                connection.execute(f"BEGIN {kind}")
                yield connection
                connection.execute("COMMIT")  # without it, closing rolls back
        except sqlite3.DatabaseError as error:
            if isinstance(error, sqlite3.ProgrammingError):
                raise
            raise self._refusal(error) from error

    def _refusal(self, error: sqlite3.DatabaseError) -> InputError:
        code = error.sqlite_errorcode & 0xFF
        if code == sqlite3.SQLITE_BUSY:
            return DataUnavailable(
                f"Another program is still using the workspace {self.name!r}. Try again when it ends."
            )
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
            return self.damaged()
        if code == sqlite3.SQLITE_CANTOPEN and not self.path.exists():
            return InputError(
                f"The workspace {self.name!r} has been deleted. Create it again, or open another."
            )
        return InputError(
            f"Cannot use the workspace {self.name!r}: {error}. It is as it was. Free some space, and check "
            f"that you may write to {self.path.parent}."
        )


def _migrate(connection: sqlite3.Connection, found: int) -> None:
    for number, step in enumerate(MIGRATIONS[found:], found + 1):
        step(connection)
        connection.execute(f"PRAGMA user_version = {number}")
