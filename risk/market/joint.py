"""Every driver's level and move on one calendar: that of a market's first curve."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.market import panels
from risk.market.snapshot import RELATIVE, curve_label
from risk.market.spacing import HOLIDAY_SPAN, follows, spacing_of

KINDS = {"equity": "prices", "fx": "fx", "spread": "spreads", "vol": "vols"}
"""The prefix of each driver that is not a yield, and the market's table that holds it."""

_FROZEN_TENORS = 4  # fewer may all stand still by chance


@dataclass(frozen=True)
class JointTable:
    """Date x driver `levels`, and the weekday on which each was last `seen`. Curves come first."""

    dates: pd.DatetimeIndex
    labels: Any
    levels: Floats
    seen: Ints
    columns: dict[str, slice]
    others: slice

    @classmethod
    def of(cls, tables: Mapping[str, pd.DataFrame]) -> "JointTable":
        """Join tables that are named by their curve, or by their prefix in `KINDS`."""
        curves = [name for name in tables if name not in KINDS]
        dates = tables[curves[0]].index
        labels: list[str] = []
        columns, parts = {}, []
        for name, table in tables.items():
            columns[name] = slice(len(labels), len(labels) + table.shape[1])
            labels += [
                curve_label(name, column, len(curves) > 1 or name in KINDS) for column in table.columns
            ]
            parts.append(panels.align(table, dates, whole_rows=name not in KINDS))
        levels, seen = (np.hstack(arrays) for arrays in zip(*parts, strict=True))
        others = slice(columns[curves[-1]].stop, None)
        return cls(dates, np.array(labels, dtype=object), levels, seen, columns, others)

    def changes(self, rows: int) -> pd.DataFrame:
        """One-period moves over the first `rows` dates, NaN where unknown. Each uses no later date."""
        dates, levels, seen = self.dates[:rows], self.levels[:rows], self.seen[:rows]
        moves = np.diff(levels, axis=0)
        for name, columns in self.columns.items():
            if f"{name}:" in RELATIVE:
                moves[:, columns] *= 100 / levels[:-1, columns]
                relative = moves[:, columns]
                relative[(relative < -98) | (relative > 4900)] = (
                    np.nan
                )  # a change of unit, as pence to pounds
            elif name not in KINDS:
                moves[:, columns] *= 100
                moves[frozen(moves[:, columns]), columns] = np.nan
        moves[~follows(dates)] = np.nan
        if spacing_of(dates) == "daily":
            moves[(np.diff(seen, axis=0) > HOLIDAY_SPAN) | (seen[:, :1] - seen >= HOLIDAY_SPAN)[1:]] = np.nan
        return pd.DataFrame(moves, dates[1:], self.labels, copy=False)


def frozen(moves: Floats) -> Mask:
    """A dead feed's days, which would pass for calm ones, and the move that catches up after them.

    A curve counts as dead from the third day running on which it repeats in full, if it ever moved.
    """
    moved = (np.abs(moves) > 0).any(axis=1)
    repeats = ~moved & ((moves == 0).sum(axis=1) >= _FROZEN_TENORS) & np.logical_or.accumulate(moved)
    row = np.arange(len(moves))
    dead = row - np.maximum.accumulate(np.where(repeats, 0, row)) >= HOLIDAY_SPAN
    dead[1:] |= dead[:-1].copy()
    return dead
