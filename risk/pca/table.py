"""Checks a table and puts it in the centred, scaled and weighted form that the solvers work on."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from risk.core.arrays import Floats
from risk.core.errors import InputError, check_float, listing
from risk.core.limits import ASSETS, DATES
from risk.core.provenance import Provenance

_LARGEST = 1e100  # sums of squares stay finite


@dataclass(frozen=True, eq=False)
class PreparedTable:
    """A table that is ready to be decomposed.

    Attributes
    ----------
    values : array, row x column
        (table - mean) / divisor, with NaN at gaps.
    weights : array
        The rows' weights, which sum to one.
    variable_weights : array
        What each column's variance was multiplied by, through `divisor`.
    """

    values: Floats
    index: pd.Index
    columns: pd.Index
    mean: Floats
    divisor: Floats
    weights: Floats
    variable_weights: Floats
    provenance: Provenance
    centred: bool = True
    scaled: bool = False
    has_gaps: bool = False

    @property
    def effective_rows(self) -> float:
        """The number of equally weighted rows that would hold as much information."""
        return float(1 / (self.weights @ self.weights))

    @property
    def covariance_weights(self) -> Floats:
        """The weights of the rows' outer products in the unbiased covariance."""
        return self.weights / self.bias

    @property
    def bias(self) -> float:
        """What a weighted mean of squares is divided by to be unbiased: (n - 1) / n for equal weights."""
        return 1 - 1 / self.effective_rows if self.centred else 1.0

    @property
    def original(self) -> Floats:
        """The values in the table's own units."""
        return self.values * self.divisor + self.mean

    def with_values(self, values: Floats, weights: Floats | None = None) -> "PreparedTable":
        """Other values of the same shape, in the table's own units, centred and scaled in the same way."""
        weights = self.weights if weights is None else weights / weights.sum()
        total = weights @ values
        has_gaps = bool(np.isnan(total).any())
        share: Any = 1.0  # of the rows' weight on which each column is known
        if has_gaps:
            share = weights @ ~np.isnan(values)
            if (few := np.count_nonzero(~np.isnan(values[weights > 0]), axis=0) < 2).any():
                raise InputError(
                    f"Table: fewer than two values in {listing(self.columns[few])}. Drop such columns."
                )
            total = weights @ np.nan_to_num(values)
        mean = total / share if self.centred else np.zeros(len(total))
        # A rounded mean would leave a constant column with noise, which scaling would blow up. Only a column
        # whose first and last values do not differ can be constant, so the others are not searched.
        suspects = ~(np.abs(values[0] - values[-1]) > 0)
        if self.centred and suspects.any():
            low, high = np.nanmin(values[:, suspects], axis=0), np.nanmax(values[:, suspects], axis=0)
            mean[suspects] = np.where(low == high, low, mean[suspects])
        standard = values - mean
        divisor = 1 / np.sqrt(self.variable_weights)
        if self.scaled:
            known = np.nan_to_num(standard) if has_gaps else standard
            overlap = weights**2 @ ~np.isnan(values) if has_gaps else weights @ weights
            squares = np.einsum("i,ij,ij->j", weights, known, known)
            std = np.sqrt(squares / (share - overlap / share if self.centred else share))
            divisor = divisor * nonzero(std)
        if (divisor != 1).any():
            standard /= divisor
        return replace(self, values=standard, mean=mean, divisor=divisor, weights=weights, has_gaps=has_gaps)

    def standardise(self, rows: object) -> tuple[Floats, pd.Index]:
        """New rows that have a value, in this table's form, and their labels. Columns go by label."""
        frame = as_frame(rows, "Rows", one_row=True)
        if isinstance(rows, pd.Series | pd.DataFrame):
            if absent := [name for name in self.columns if name not in frame.columns]:
                raise InputError(f"Rows: no column {listing(absent)}. Give each one, with NaN where unknown.")
            frame = frame[self.columns]
        elif frame.shape[1] != len(self.columns):
            raise InputError(
                f"Rows: {frame.shape[1]} columns. Give the {len(self.columns)} that were fitted."
            )
        values = numbers(frame, "Rows")
        some = ~np.isnan(values).all(axis=1)
        if not some.any():
            raise InputError("Rows: there are no values. Give at least one.")
        return (values[some] - self.mean) / self.divisor, frame.index[some]


def nonzero(std: Floats) -> Floats:
    """Standard deviations that are safe to divide by: a constant column's becomes one."""
    return np.where(std > 0, std, 1.0)


def centred_table(frame: pd.DataFrame, mean: Floats, weights: Floats, source: Provenance) -> PreparedTable:
    """An unscaled table, centred on a mean that the caller has already estimated."""
    values, ones = frame.to_numpy() - mean, np.ones(len(mean))
    has_gaps = bool(np.isnan(values).any())
    return PreparedTable(
        values, frame.index, frame.columns, mean, ones, weights, ones, source, has_gaps=has_gaps
    )


def as_frame(table: object, where: str = "Table", *, one_row: bool = False) -> pd.DataFrame:
    """A DataFrame, or a two-dimensional array as one. `one_row` reads a Series or flat array as a row."""
    if one_row and isinstance(table, pd.Series):
        table = table.to_frame().T
    frame: Any = table
    if not isinstance(table, pd.DataFrame):
        try:
            array = np.asarray(table, dtype=float)
        except (TypeError, ValueError):
            array = np.zeros(())
        if array.ndim != 2 and not (one_row and array.ndim == 1):
            raise InputError(
                f"{where}: this {type(table).__name__} is not a table of numbers. "
                "Give a DataFrame or a two-dimensional array, with a column for each variable."
            )
        frame = pd.DataFrame(np.atleast_2d(array), copy=False)
    DATES.check(len(frame), where)
    ASSETS.check(frame.shape[1], where)
    if frame.columns.has_duplicates:
        twice = listing(frame.columns[frame.columns.duplicated()])
        raise InputError(f"{where}: column {twice} is there more than once. Keep one of each.")
    return frame


def numbers(frame: pd.DataFrame, where: str = "Table") -> Floats:
    """The frame's values as floats, which may be a view of it. Text, dates and infinities are refused."""
    values = frame.to_numpy()
    if values.dtype.kind not in "fiub":
        frame = frame.infer_objects()
        if text := [name for name, dtype in frame.dtypes.items() if dtype.kind not in "fiub"]:
            raise InputError(
                f"{where}: column {listing(text)} does not hold numbers. "
                "Make dates or labels the index, and drop other text."
            )
        values = frame.to_numpy(dtype=float)
    values = values.astype(float, copy=False)
    with np.errstate(over="ignore", invalid="ignore"):
        ordinary = np.linalg.norm(values) < _LARGEST  # one quick pass clears a table without gaps
    if not ordinary and (huge := np.abs(values) > _LARGEST).any():
        row, column = np.argwhere(huge)[0]
        raise InputError(
            f"{where}, row {frame.index[row]}, column {frame.columns[column]}: {values[row, column]} "
            "is too large to be data. Correct it, or put NaN for a gap."
        )
    return values


def decay_weights(rows: int, halflife: float | None) -> Floats:
    """Weights that end at 1 and halve every `halflife` rows back; all 1 without a half-life."""
    if halflife is None:
        return np.ones(rows)
    if check_float("halflife", halflife) < 1:
        raise InputError(f"halflife is {halflife!r}. Give a number of rows, 1 or more, such as 60.")
    return 0.5 ** (np.arange(rows)[::-1] / halflife)


def _by_label(name: str, given: object, labels: pd.Index) -> Floats:
    """Weights matched to `labels`: by label if they have labels, or else by position."""
    try:
        series = pd.Series(given) if isinstance(given, Mapping) else given
        if isinstance(series, pd.Series) and not series.index.equals(labels):
            series = series.reindex(labels)
        weights = np.asarray(series, dtype=float)
    except (TypeError, ValueError):
        weights = np.zeros(0)
    if weights.shape != (len(labels),) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError(f"{name} do not fit the table. Give {len(labels):,} numbers, none of them negative.")
    return weights


def last_date(index: pd.Index) -> date | None:
    """The latest date of an index of dates."""
    return index.max().date() if isinstance(index, pd.DatetimeIndex) and not index.hasnans else None


def provenance_of(frame: pd.DataFrame) -> Provenance:
    """The source that a reader recorded on a table."""
    return Provenance(source=str(frame.attrs.get("source", "")), simulated=bool(frame.attrs.get("simulated")))


def prepare(
    table: object,
    *,
    center: bool = True,
    scale: bool = False,
    weights: object = None,
    halflife: float | None = None,
    variable_weights: object = None,
) -> PreparedTable:
    """Check a user's table and options. Rows without any value are left out, and counted in a note."""
    for name, flag in (("center", center), ("scale", scale)):
        if not isinstance(flag, bool | np.bool_):
            raise InputError(f"{name} is {flag!r}. Give True or False.")
    frame = as_frame(table)
    values, index = numbers(frame), frame.index
    row_weights = decay_weights(len(index), halflife)
    if halflife is not None and last_date(index):
        # The weights go by each date's rank, whatever the order of the rows.
        row_weights = row_weights[index.argsort(kind="stable").argsort()]
    if weights is not None:
        row_weights = row_weights * _by_label("weights", weights, index)
    column_weights = np.ones(frame.shape[1])
    if variable_weights is not None:
        column_weights = _by_label("variable_weights", variable_weights, frame.columns)
        if unweighted := list(frame.columns[column_weights == 0]):
            raise InputError(f"variable_weights: {listing(unweighted)} has none. Drop it.")
    notes: tuple[str, ...] = ()
    # An empty row shows in the first column, which spares most tables the whole search.
    if np.isnan(values[:, :1]).any() and (empty := np.isnan(values).all(axis=1)).any():
        values, index, row_weights = values[~empty], index[~empty], row_weights[~empty]
        notes = (f"Rows with no values, left out: {empty.sum():,}.",)
    if not values.size or row_weights.sum() <= row_weights.max() * (1 + 1e-9):
        raise InputError(
            f"Table: {np.count_nonzero(row_weights)} usable rows and {frame.shape[1]} columns. "
            "Give at least two rows with weight, and one column."
        )
    provenance = replace(provenance_of(frame), as_of=last_date(index), notes=notes)
    mean, divisor = np.zeros(frame.shape[1]), np.ones(frame.shape[1])
    raw = PreparedTable(
        values, index, frame.columns, mean, divisor, row_weights, column_weights, provenance, center, scale
    )
    return raw.with_values(values, row_weights)
