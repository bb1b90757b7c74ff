"""Components of rows that arrive over time, in memory that does not grow with them."""

from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd

from risk.core.errors import InputError, check_int
from risk.pca.components import Components, neutral_names
from risk.pca.eigen import sorted_eigh
from risk.pca.model import Decomposition, check_variance
from risk.pca.table import (
    PreparedTable,
    as_frame,
    centred_table,
    decay_weights,
    last_date,
    nonzero,
    numbers,
    provenance_of,
)


class OnlineComponents:
    """Takes complete rows, oldest first. `fit()` equals `principal_components` of all the rows so far.

    Parameters
    ----------
    scale : bool
        Divide each column by its standard deviation, for correlation PCA.
    halflife : float, optional
        The number of rows back from the latest over which weight halves. By default all count alike.

    Attributes
    ----------
    rows : int
        How many have been added.

    Raises
    ------
    InputError
        If `halflife` is less than one row.

    Examples
    --------
    >>> online = OnlineComponents().update([[1, 2], [3, 5]]).update([4, 9])
    >>> online.rows, online.fit().variances.round(3).tolist()
    (3, [14.523, 0.143])
    """

    def __init__(self, *, scale: bool = False, halflife: float | None = None) -> None:
        self.rows = 0
        self._scale, self._halflife = scale, halflife
        self._decay = decay_weights(2, halflife)[0]
        self._layout: PreparedTable | None = None
        self._weight = self._squared_weight = 0.0

    def update(self, rows: object) -> Self:
        """Add a row or a table of rows. Rows that are refused change nothing.

        Parameters
        ----------
        rows : DataFrame, Series or array
            Oldest first. Columns are matched to the first rows' by label, or else by position.

        Returns
        -------
        OnlineComponents
            This same object, so that calls can be chained.

        Raises
        ------
        InputError
            If a column or a value is missing, or is not a number.
        """
        layout = self._layout or self._first_layout(rows)
        values, index = layout.standardise(rows)
        if np.isnan(values).any():
            row, column = np.argwhere(np.isnan(values))[0]
            raise InputError(
                f"Rows: {layout.columns[column]} is missing in row {index[row]}. "
                "Give complete rows, or fit gaps with principal_components."
            )
        if self._layout is None:
            self._mean, self._scatter = np.zeros(values.shape[1]), np.zeros((values.shape[1],) * 2)
        weights, kept = decay_weights(len(values), self._halflife), self._decay ** len(values)
        old, new = self._weight * kept, weights.sum()
        mean = weights @ values / new
        deviations, step = values - mean, mean - self._mean
        # The scatter about the joint mean is that of each part, plus that between the two parts' means.
        between = np.outer(step, step) * old * new / (old + new)
        self._scatter = self._scatter * kept + (deviations.T * weights) @ deviations + between
        self._mean = self._mean + step * new / (old + new)
        self._weight, self._squared_weight = old + new, self._squared_weight * kept**2 + weights @ weights
        self.rows += len(values)
        self._layout = replace(layout, provenance=replace(layout.provenance, as_of=last_date(index)))
        return self

    def fit(self, n_components: int | None = None) -> Components:
        """The components so far. Past rows are not kept, so `scores` is empty: use `transform`.

        Parameters
        ----------
        n_components : int, optional
            By default all.

        Returns
        -------
        Components
            In the rows' units, or in standard deviations if they are scaled.

        Raises
        ------
        InputError
            If there are fewer than two rows, nothing varies, or `n_components` is out of range.
        """
        if self._layout is None or self.rows < 2:
            raise InputError(f"There are {self.rows} rows so far. Add at least two with update().")
        covariance = self._scatter / (self._weight - self._squared_weight / self._weight)
        std = np.sqrt(covariance.diagonal())
        divisor = nonzero(std) if self._scale else np.ones(len(std))
        covariance = covariance / np.outer(divisor, divisor)
        most = min(self.rows, len(divisor))
        count = most if n_components is None else check_int("n_components", n_components, 1, most)
        mean, total = self._layout.mean + self._mean, check_variance(covariance.trace())
        table = replace(self._layout, mean=mean, divisor=divisor, scaled=self._scale)
        variances, loadings = sorted_eigh(covariance, count)
        model = Decomposition(table, variances, loadings, np.zeros((0, count)), total, "eigh", covariance)
        return Components(model, neutral_names(count))

    @staticmethod
    def _first_layout(rows: object) -> PreparedTable:
        """An empty table of these columns, centred on the first row so that large means lose no digits."""
        frame = as_frame(rows, "Rows", one_row=True)
        origin = numbers(frame.dropna(how="all"), "Rows")[:1].sum(axis=0)
        empty = pd.DataFrame(np.zeros((0, frame.shape[1])), columns=frame.columns)
        return centred_table(empty, origin, np.zeros(0), provenance_of(frame))
