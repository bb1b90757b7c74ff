"""The totals and shares of a table of amounts."""

from collections.abc import Collection

import numpy as np
import pandas as pd

_LEAST_NET = 0.01  # of the gross amount


def column_totals(table: pd.DataFrame, columns: Collection[str]) -> pd.Series:
    """The sum of each of these columns that the table has. A column that is all NaN has a total of NaN."""
    return table.loc[:, table.columns.isin(list(columns))].astype(float).sum(min_count=1)


def shares_of_total(amounts: pd.Series) -> pd.Series:
    """Each amount as a fraction of their sum, or NaN where they so nearly cancel that it means nothing.

    >>> shares_of_total(pd.Series([3.0, 1.0])).tolist(), shares_of_total(pd.Series([5.0, -5.0])).tolist()
    ([0.75, 0.25], [nan, nan])
    """
    net = amounts.sum()
    return amounts / (net if abs(net) > _LEAST_NET * amounts.abs().sum() else np.nan)
