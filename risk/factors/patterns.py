"""What credit and volatility factors share: log changes, and names from the patterns of their loadings."""

from dataclasses import replace

import numpy as np
import pandas as pd

from risk.core.arrays import Floats
from risk.core.provenance import Provenance
from risk.dates.days import to_timestamp
from risk.factors.panel import Day
from risk.pca.components import neutral_names
from risk.pca.model import Decomposition

_LEAST_COSINE = 0.7  # between a component and the pattern that it is named after


def log_changes(changes: pd.DataFrame, levels: pd.DataFrame) -> pd.DataFrame:
    """One-period `changes` as log changes of their `levels`, in percent. A fall counts as at most 99%."""
    return 100 * np.log((1 + changes / levels.shift().iloc[1:]).clip(lower=0.01))


def in_dates(table: pd.DataFrame, start: Day, end: Day) -> pd.DataFrame:
    """The rows from `start` to `end`, both included. None leaves that end open."""
    first, last = (None if day is None else to_timestamp(day) for day in (start, end))
    return table.loc[first:last]


def name_by_pattern(
    model: Decomposition, patterns: dict[str, Floats], source: Provenance
) -> tuple[Decomposition, list[str]]:
    """Name each component after the pattern that it is closest to, and give it that pattern's sign.

    No name is used twice, and a component that is close to no pattern keeps a name such as "PC3". The fit
    that is returned has the market's `source` as its provenance, with its own last date and notes.
    """
    count = model.loadings.shape[1]
    names, signs = neutral_names(count), np.ones(count)
    unused = {name: own / size for name, own in patterns.items() if (size := np.linalg.norm(own)) > 1e-9}
    for place, component in enumerate(model.loadings.T):
        cosines = {name: float(pattern @ component) for name, pattern in unused.items()}
        best = max(cosines, key=lambda name: round(abs(cosines[name]), 9), default=None)
        if best and abs(cosines[best]) >= _LEAST_COSINE:
            names[place], signs[place] = best, np.sign(cosines[best])
            del unused[best]
    fitted = model.table.provenance
    table = replace(model.table, provenance=replace(source, as_of=fitted.as_of, notes=fitted.notes))
    return replace(model, table=table, loadings=model.loadings * signs, scores=model.scores * signs), names
