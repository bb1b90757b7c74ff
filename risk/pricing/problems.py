"""Collects what is wrong with a book's rows, so that one error lists them all."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from risk.core.arrays import Ints, Mask
from risk.core.errors import InputError

_MOST_LISTED = 200


@dataclass(frozen=True)
class RowNames:
    """How messages name a row: by its line in the file if it has one, and by its id."""

    source: str
    ids: Ints
    lines: Ints | None

    def __call__(self, row: int) -> str:
        return f"{self.ids[row]}" if self.lines is None else f"line {self.lines[row]} ({self.ids[row]})"


@dataclass
class Problems:
    """Faulty rows and their causes."""

    names: RowNames
    found: list[tuple[Ints, str | Callable[[int], str]]] = field(default_factory=list)

    def add(self, rows: Mask | Ints, cause: str | Callable[[int], str]) -> None:
        """Record a cause, or a function that gives it for a row, for a mask or an array of rows."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        if len(rows):
            self.found.append((rows, cause))

    def refuse(self, *advice: str) -> None:
        """Raise one error that lists the rows, if there are any, and any further `advice`."""
        if not self.found:
            return
        count = len(np.unique(np.concatenate([rows for rows, _ in self.found])))
        most = max(_MOST_LISTED // len(self.found), 20)
        listed, rest = [], []
        for rows, cause in self.found:
            causes = [(row, cause if isinstance(cause, str) else cause(row)) for row in rows[:most]]
            listed += causes
            if len(rows) > most:
                rest.append(f"  and {len(rows) - most:,} more like {self.names(causes[-1][0])}")
        lines = [f"  {self.names(row)}: {cause}" for row, cause in sorted(listed, key=lambda pair: pair[0])]
        head = f"{self.names.source}: {count:,} position{'s' * (count > 1)} cannot be priced."
        raise InputError("\n".join([head, *lines, *rest, *advice]))
