"""One fit of macro factors, and of market moves on them."""

import numpy as np
import pandas as pd

from risk.core.errors import InputError
from risk.pca import component_regression, principal_components

LEAST_PERIODS = 20
_OUTLIER = 6  # interquartile ranges from the median
_REFITS = 10


class Links:
    """Correlation components of a stationary `panel`, and a regression of each of `moves` on their scores.

    Outliers such as the spring of 2020 are pulled in, and a gap takes its series' mean. Series and moves
    with under 20 values are left out.
    """

    def __init__(self, panel: pd.DataFrame, moves: pd.DataFrame, count: int) -> None:
        low, middle, high = (row for _, row in panel.quantile([0.25, 0.5, 0.75]).iterrows())
        reach = (_OUTLIER * (high - low)).where(high > low, np.inf)
        self._limits = middle - reach, middle + reach
        panel = self._tamed(panel.loc[:, (panel.count() >= LEAST_PERIODS) & (panel.std() > 0)])
        if panel.shape[1] < count:
            raise InputError(
                f"The macro history has {panel.shape[1]} series, besides market prices, that vary over "
                f"{LEAST_PERIODS} periods or more, and {count} factors need as many. Give a longer history, "
                "more series or fewer factors."
            )
        self.components = principal_components(panel.fillna(panel.mean()), count, scale=True)
        self.regressions = {
            name: component_regression(self.components, series.dropna(), count)
            for name, series in moves.items()
            if series.count() >= max(LEAST_PERIODS, 2 * count) and series.std() > 0
        }

    def scores(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The factors of stationary rows, in standard deviations. Rows may have gaps."""
        return self.components.transform(self._tamed(rows[self.components.loadings.index]), whiten=True)

    def predict(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The market moves that stationary rows imply."""
        constants = pd.Series({name: r.betas["beta"].iloc[0] for name, r in self.regressions.items()})
        return self.scores(rows) @ self.betas + constants

    @property
    def betas(self) -> pd.DataFrame:
        """Factor x market move, for one standard deviation of the factor."""
        slopes = pd.DataFrame({name: r.betas["beta"].iloc[1:] for name, r in self.regressions.items()})
        return slopes.reindex(self.components.variances.index).mul(np.sqrt(self.components.variances), axis=0)

    def _tamed(self, rows: pd.DataFrame) -> pd.DataFrame:
        low, high = (limit[rows.columns].to_numpy() for limit in self._limits)
        return pd.DataFrame(np.clip(rows.to_numpy(), low, high), rows.index, rows.columns)


def out_of_sample(panel: pd.DataFrame, moves: pd.DataFrame, count: int) -> pd.DataFrame:
    """By move: R-squared and periods over the history's second half, each tenth from a fit to earlier rows.

    R-squared is one less the squared errors over those of the earlier rows' mean, so it can be negative.
    """
    edges = np.unique(
        np.linspace(max(len(panel) // 2, 2 * LEAST_PERIODS), len(panel), _REFITS + 1).astype(int)
    )
    errors, plain = moves * np.nan, moves * np.nan
    for start, stop in zip(edges, edges[1:] if edges[0] < len(panel) else [], strict=False):
        try:
            links = Links(panel.iloc[:start], moves.iloc[:start], count)
        except InputError:
            continue
        actual = moves.iloc[start:stop]
        errors.iloc[start:stop] = (actual - links.predict(panel.iloc[start:stop])).reindex_like(actual) ** 2
        plain.iloc[start:stop] = (actual - moves.iloc[:start].mean()) ** 2
    fit = 1 - errors.sum(min_count=1) / plain.where(errors.notna()).sum(min_count=1)
    return pd.DataFrame({"out_of_sample_r_squared": fit, "out_of_sample_periods": errors.count()})
