"""Where a result's figures come from, and what they leave out."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from typing import Any


@dataclass(frozen=True)
class Provenance:
    """The date, currency and data source of a result.

    `left_out` describes positions that are not in the figures; `notes` are assumptions that were made.
    """

    as_of: date | None = None
    currency: str | None = None
    source: str = ""
    simulated: bool = False
    left_out: str = ""
    notes: tuple[str, ...] = ()

    def noting(self, notes: Iterable[str]) -> "Provenance":
        """The same with further notes, each said once."""
        return replace(self, notes=tuple(dict.fromkeys((*self.notes, *notes))))

    def lines(self) -> list[str]:
        """Plain text to print under a result."""
        parts = [f"As of {self.as_of}" if self.as_of else "", self.currency, self.source]
        head = " | ".join(filter(None, ["SIMULATED DATA" if self.simulated else "", *parts]))
        return list(filter(None, [head, self.left_out and f"Left out: {self.left_out}", *self.notes]))

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON values."""
        return {**vars(self), "as_of": self.as_of and self.as_of.isoformat(), "notes": list(self.notes)}
