"""The rows that any kind of holding may become."""

from typing import Any

Row = dict[str, Any]
"""Cells by column. One with a `reason` is left out."""


def left_out(kind: str, reason: str = "it has no model", **cells: Any) -> Row:
    """The row of a holding that is not priced. Results name it by its `kind`, with its amount."""
    return {"type": kind, "reason": reason, **cells}


def as_proxy(row: Row, kind: str, reason: str) -> Row:
    """A row that is priced in place of a holding of some `kind`, and so counts as a proxy."""
    return row | {"proxy_for": kind, "proxy_reason": reason}
