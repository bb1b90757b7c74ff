"""Collects what is wrong with a book's rows, so that one error lists them all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import InputError, Remedy
from risk.pricing.terms import Terms

_MOST_LISTED, _MOST_KNOWN = 200, 20_000


@dataclass(frozen=True)
class RowNames:
    """How messages name a row: by its line in the file if it has one, and by its id."""

    source: str
    ids: Ints
    lines: Ints | None

    def __call__(self, row: int) -> str:
        """Such as "line 7 (UST 10Y)"."""
        return f"{self.ids[row]}" if self.lines is None else f"line {self.lines[row]} ({self.ids[row]})"


class FaultyRows(InputError):
    """An error that lists faulty rows. `causes` has each row's first cause, by its place in the book."""

    causes: dict[int, str]


@dataclass
class Problems:
    """Faulty rows and their causes."""

    names: RowNames
    found: list[tuple[Ints, str | Callable[[int], str]]] = field(default_factory=list)

    def add(self, rows: Mask | Ints, cause: str | Callable[[int], str]) -> None:
        """Record a cause for some rows, given as a mask or as places. It may be a function of the row."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        if len(rows):
            self.found.append((rows, cause))

    def flag(self, terms: Terms, faulty: Mask, cause: str, *values: Floats) -> None:
        """Record a cause for the `faulty` ones of `terms`. Each row's entries of `values` fill its braces."""
        if faulty.any():
            rows, shown = terms.row[faulty], [value[faulty] for value in values]
            self.add(rows, lambda row: cause.format(*(each[np.searchsorted(rows, row)] for each in shown)))

    @property
    def rows(self) -> Ints:
        """The faulty rows, ascending."""
        return np.unique(np.concatenate([np.zeros(0, dtype=int), *(rows for rows, _ in self.found)]))

    def refuse(self, also: Sequence[Remedy] = ()) -> None:
        """Raise one error that lists the rows, if there are any."""
        if self.found:
            error = FaultyRows(self.describe(), also=also)
            error.causes = {
                row: cause if isinstance(cause, str) else cause(row)
                for rows, cause in reversed(self.found)
                for row in rows[:_MOST_KNOWN].tolist()
            }
            raise error

    def describe(self) -> str:
        """The message: a line for each faulty row, up to a limit for each cause."""
        most = max(_MOST_LISTED // len(self.found), 20)
        listed, rest = [], []
        for rows, cause in self.found:
            causes = [(row, cause if isinstance(cause, str) else cause(row)) for row in rows[:most]]
            listed += causes
            if len(rows) > most:
                rest.append(f"  and {len(rows) - most:,} more like {self.names(causes[-1][0])}")
        lines = [f"  {self.names(row)}: {cause}" for row, cause in sorted(listed, key=lambda pair: pair[0])]
        return "\n".join(
            [f"{self.names.source}: {positions(len(self.rows))} cannot be priced.", *lines, *rest]
        )


def positions(count: int) -> str:
    """Such as "1 position" or "1,200 positions"."""
    return "1 position" if count == 1 else f"{count:,} positions"
