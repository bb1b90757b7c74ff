"""Saves a visitor's changes to their workspace, and holds on to those that could not be saved."""

import sqlite3
from collections.abc import Callable
from dataclasses import dataclass, field

from risk.core.errors import InputError
from risk.workspace import Conflict, Workspace


@dataclass(frozen=True)
class Change:
    """One change by a visitor: the `words` for the log, and the function that will `store` it."""

    words: str
    store: Callable[[Workspace], object]


@dataclass
class Saving:
    """Saves changes. The visitor sees `revision`, and `failure` says why any changes are `unsaved`."""

    workspace: Workspace
    revision: int = 0
    unsaved: list[Change] = field(default_factory=list)
    failure: InputError | None = None

    def save(self, change: Change) -> None:
        """Store a change after any unsaved ones. After a disk fault or a conflict it joins them."""
        try:
            self._store([*self.unsaved, change], self.revision)
        except InputError as error:
            if not isinstance(error, Conflict) and not isinstance(error.__cause__, sqlite3.Error | OSError):
                raise
            self.unsaved, self.failure = [*self.unsaved, change], error

    def retry(self, overwrite: bool = False) -> None:
        """Store the unsaved changes. With `overwrite`, they go on top of other people's changes."""
        try:
            self._store(self.unsaved, None if overwrite else self.revision)
        except InputError as error:
            self.failure = error

    def discard(self) -> None:
        """Drop the unsaved changes."""
        self.unsaved, self.failure = [], None

    def _store(self, changes: list[Change], since: int | None) -> None:
        with self.workspace.change("; ".join(change.words for change in changes), since=since):
            for change in changes:
                change.store(self.workspace)
        self.discard()
