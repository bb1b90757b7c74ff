"""Merges repeated dates, within a table or across tables. Values that differ are never merged silently."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import InputError, listing
from risk.core.limits import DATES
from risk.tables.delimited import CELLS
from risk.tables.table import Table


def _differ(ours: Floats, theirs: Floats) -> Mask:
    """Where both have a value and they are further apart than rounding in storage explains."""
    return np.abs(ours - theirs) > 1e-6 * (np.abs(ours) + 1e-3)


def _clash(found: str) -> InputError:
    return InputError(f"{found} Correct one.", "duplicates", ("first", "last"), purpose="To keep one of them")


def merge_repeats(slots: Ints, values: Floats, days: Floats, table: Table) -> tuple[Ints, Floats]:
    """The distinct `slots` in order, each with one row of values.

    A slot is a number for a row's date and series. Rows that share one must agree, unless the user said which
    to keep.
    """
    order = np.argsort(slots, kind="stable")
    repeated = order[1:][np.diff(slots[order]) == 0]
    if not len(repeated):
        return slots[order], values[order]
    grouped = pd.DataFrame(values).groupby(slots)
    kept = grouped.last() if table.options.duplicates == "last" else grouped.first()
    clash = _differ(values, kept.loc[slots].to_numpy()).any(axis=1)
    if clash.any() and not table.options.duplicates:
        row = int(np.argmax(clash))
        other = table.lines[np.argmax(slots == slots[row])]
        raise _clash(f"{table.where(row)}: the duplicate date {days[row]} has other values on line {other}.")
    outcome = f"the {table.options.duplicates} values were kept" if clash.any() else "their values agree"
    table.notes.append(f"{table.name}: duplicate dates {listing(np.unique(days[repeated]), 5)}; {outcome}.")
    return kept.index.to_numpy(), kept.to_numpy()


def join(frames: Sequence[pd.DataFrame], names: Sequence[str], duplicates: str | None = None) -> pd.DataFrame:
    """Several tables as one.

    Parameters
    ----------
    frames : list of DataFrame
        Each date x series.
    names : list of str
        Where each came from, for an error.
    duplicates : {"first", "last"}, optional
        Which to keep of different values in one cell.

    Returns
    -------
    DataFrame
        Every date and series of them all.

    Raises
    ------
    InputError
        If two values differ, and `duplicates` does not choose.
    """
    if len(frames) == 1:
        return frames[0]
    index = pd.DatetimeIndex(np.unique(np.concatenate([frame.index for frame in frames])), name="date")
    DATES.check(len(index), listing(names, 3))
    columns = pd.Index(list(dict.fromkeys(name for frame in frames for name in frame.columns)))
    CELLS.check(len(index) * len(columns), listing(names, 3))
    values = np.full((len(index), len(columns)), np.nan)
    for frame, name in zip(frames, names, strict=True):
        cells = np.ix_(index.get_indexer(frame.index), columns.get_indexer(frame.columns))
        old, new = values[cells], frame.to_numpy()
        if not duplicates and (clash := _differ(old, new)).any():
            row, column = np.argwhere(clash)[0]
            cell = f"{name}: {frame.columns[column]} on {frame.index[row]:%Y-%m-%d}"
            raise _clash(f"{cell} is {new[row, column]:g}, but an earlier table gives {old[row, column]:g}.")
        values[cells] = np.where(np.isnan(new) | (~np.isnan(old) & (duplicates != "last")), old, new)
    return pd.DataFrame(values, index, columns, copy=False)
