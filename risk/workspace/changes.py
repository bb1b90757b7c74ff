"""A workspace's state as entries by key, and the log of the changes that led to it.

Nothing is ever overwritten: a change adds a row for each key that it alters. So any earlier state can be
read, and to undo a change is to add another that puts its keys back.
"""

import copy
import json
import sqlite3
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

import pandas as pd

from risk.core.errors import InputError
from risk.workspace import blobs


class Conflict(InputError):
    """A change would overwrite another that was made meanwhile. Nothing was stored."""


class State:
    """A workspace's `entries` at one revision, within a transaction.

    A writer edits `entries`, and describes each edit in `log_lines`.
    """

    def __init__(self, connection: sqlite3.Connection, revision: int | None = None) -> None:
        self.connection = connection
        self.revision = last_revision(connection) if revision is None else revision
        # Beside max(), SQLite takes the other columns from the row that has the maximum.
        rows = connection.execute(
            "SELECT key, value, max(change) FROM entries WHERE change <= ? GROUP BY key", (self.revision,)
        ).fetchall()
        self._stored = {key: value for key, value, _ in rows if value is not None}
        self._changed_in = {key: change for key, _, change in rows}
        self.entries: dict[str, Any] = {key: json.loads(value) for key, value in self._stored.items()}
        self.log_lines: list[str] = []
        self.reverses: int | None = None

    def put(self, content: bytes) -> str:
        """Store bytes, and give the name by which an entry refers to them."""
        return blobs.put(self.connection, content)

    def get(self, name: str) -> bytes:
        """The bytes of that name."""
        return blobs.get(self.connection, name)

    def drop(self, keys: Iterable[str]) -> None:
        """Remove those of the keys that are there."""
        for key in list(keys):
            self.entries.pop(key, None)

    def without(self, key: str) -> "State":
        """A view that lacks a key."""
        view = copy.copy(self)
        view.entries = {name: value for name, value in self.entries.items() if name != key}
        return view

    def commit(self, words: str | None, since: int | None) -> None:
        """Store the edits as one change, unless an edited key has changed after revision `since`."""
        texts = {key: json.dumps(value, default=str) for key, value in self.entries.items()}
        keys = [key for key in texts | self._stored if texts.get(key) != self._stored.get(key)]
        if not keys and self.reverses is None:
            return
        latest = max((self._changed_in.get(key, 0) for key in keys), default=0)
        if since is not None and latest > since:
            raise Conflict(
                f"The workspace has changed meanwhile: {self._words_of(latest)}. Nothing was overwritten. "
                "Look at it again, and then repeat your change."
            )
        now = datetime.now(UTC).isoformat(timespec="seconds")
        row = (self.revision + 1, now, words or "; ".join(self.log_lines), self.reverses)
        self.connection.execute("INSERT INTO changes VALUES (?, ?, ?, ?)", row)
        self.connection.executemany(
            "INSERT INTO entries VALUES (?, ?, ?)", [(key, row[0], texts.get(key)) for key in keys]
        )

    def undo(self, number: int | None) -> str:
        """Reverse a change, by default the latest that is not undone. Gives its description."""
        changes = log(self.connection)
        standing = changes.index[changes["status"] == "done"]
        if number is None and standing.empty:
            raise InputError("There is no change to undo.")
        if number is not None and number not in standing:
            raise InputError(
                f"Change {number!r} is not one that stands. Give a number that the log has as done."
            )
        number = int(standing[0]) if number is None else int(number)
        self._reverse(number)
        self.log_lines.append(f"Undid: {self._words_of(number)}")
        return self._words_of(number)

    def redo(self) -> str:
        """Make the change that was last undone again. Gives its description."""
        waiting = _open_undos(self.connection)
        if not waiting:
            raise InputError("There is no undone change to redo.")
        self._reverse(max(waiting))
        words = self._words_of(waiting[max(waiting)])
        self.log_lines.append(f"Redid: {words}")
        return words

    def _reverse(self, number: int) -> None:
        before = State(self.connection, number - 1).entries
        rows = self.connection.execute("SELECT key, value FROM entries WHERE change = ?", (number,))
        for key, value in rows.fetchall():
            if self._stored.get(key) != value:
                later = self._changed_in[key]
                raise Conflict(
                    f"That would also take back change {later}: {self._words_of(later)}. Undo that one first."
                )
            self.drop([key])
            if key in before:
                self.entries[key] = before[key]
        self.reverses = number

    def _words_of(self, number: int) -> str:
        return self.connection.execute("SELECT words FROM changes WHERE number = ?", (number,)).fetchone()[0]


def last_revision(connection: sqlite3.Connection) -> int:
    """The number of the last change, or 0."""
    return connection.execute("SELECT coalesce(max(number), 0) FROM changes").fetchone()[0]


def log(connection: sqlite3.Connection) -> pd.DataFrame:
    """Every change by number, latest first, with its "time", its words as "change", and its "status"."""
    rows = connection.execute("SELECT * FROM changes ORDER BY number DESC").fetchall()
    own = {number for number, _, _, reverses in rows if reverses is None}
    undone = set(_open_undos(connection).values())

    def status(number: int, reverses: int | None) -> str:
        if reverses is None:
            return "undone" if number in undone else "done"
        return "undo" if reverses in own else "redo"

    listed = [(number, time, words, status(number, reverses)) for number, time, words, reverses in rows]
    table = pd.DataFrame(listed, columns=["number", "time", "change", "status"]).set_index("number")
    return table.assign(time=pd.to_datetime(table["time"], utc=True))


def _open_undos(connection: sqlite3.Connection) -> dict[int, int]:
    """The undos that no redo has reversed, each with the number of the change that it undid."""
    undos: dict[int, int] = {}
    rows = connection.execute("SELECT number, reverses FROM changes WHERE reverses NOT NULL ORDER BY number")
    for number, reverses in rows:
        if undos.pop(reverses, None) is None:
            undos[number] = reverses
    return undos
