"""What the relatives of PCA accept: a table without gaps, or the scores of a fit."""

from dataclasses import replace

import numpy as np
import pandas as pd

from risk.core.errors import InputError, listing
from risk.core.provenance import Provenance
from risk.pca.components import Components, check_fit
from risk.pca.fit import principal_components
from risk.pca.table import as_frame, last_date, numbers, provenance_of


def complete_rows(table: object, fewest: int = 2) -> tuple[pd.DataFrame, Provenance]:
    """The rows of a table that have every value, with a note of how many do not."""
    given = as_frame(table)
    frame = pd.DataFrame(numbers(given), given.index, given.columns).dropna()
    if len(frame) < fewest:
        gappy = given.columns[given.isna().any().to_numpy()]
        advice = f"Drop columns with gaps, such as {listing(gappy, 4)}." if len(gappy) else "Give more rows."
        raise InputError(f"Table: {len(frame)} rows have every value, and {fewest} are needed. {advice}")
    notes = [f"Rows with gaps, left out: {len(given) - len(frame):,}."] if len(frame) < len(given) else []
    return frame, replace(provenance_of(given), as_of=last_date(frame.index)).noting(notes)


def require_non_negative(frame: pd.DataFrame, advice: str) -> None:
    """Refuse a table that has a value below zero, or none above."""
    values = frame.to_numpy()
    if (values < 0).any():
        row, column = np.argwhere(values < 0)[0]
        where = f"Table, row {frame.index[row]}, column {frame.columns[column]}"
        raise InputError(f"{where}: {values[row, column]:g} is negative. {advice}")
    if not values.any():
        raise InputError(f"Table: every value is zero. {advice}")


def leading_components(table: object, n_components: int | None, fewest: int) -> Components:
    """The first components of a table, or of a fit such as curve factors. By default up to three."""
    fit = table if isinstance(table, Components) else principal_components(table, n_components)
    fit = check_fit(fit, fewest).first(n_components or min(3, len(fit.names)))
    fit.linear_model("rows in the table's units")
    if not fit.model.whitener.diagonal().all():
        raise InputError("Table: some of those components have no variance. Ask for fewer.")
    return fit


def in_table_units(fit: Components, scores: pd.DataFrame) -> pd.DataFrame:
    """The rows that have these scores."""
    model = fit.model
    rows = model.decode(scores.to_numpy()) * model.table.divisor + model.table.mean
    return pd.DataFrame(rows, scores.index, model.table.columns)
