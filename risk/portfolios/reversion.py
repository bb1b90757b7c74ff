"""Avellaneda and Lee's scores: how far each asset has strayed from its principal portfolios."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from risk.core import theme
from risk.core.autoregression import fit_ar1
from risk.core.charts import bars
from risk.core.errors import InputError, check_int
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.factors.covariance.completion import complete
from risk.pca.solvers import solve
from risk.portfolios.panel import by_label, to_panel

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

OPEN, CLOSE_SHORT, CLOSE_LONG = 1.25, 0.75, -0.50
"""The scores at which positions open and close, in standard deviations."""


@dataclass(frozen=True, repr=False, eq=False)
class ResidualScores(Result):
    """How far each asset has strayed from its principal portfolios, and the positions that this calls for.

    Attributes
    ----------
    scores : Series by asset
        In standard deviations, negative if cheap, for the assets that revert fast enough.
    speed : Series by asset
        The rate of reversion a year, for the same assets.
    positions : Series by asset
        +1, -1 or 0 for every asset.
    weights : Series by asset
        Those positions in equal size, hedged with principal portfolios, at a gross weight of one.
    provenance : Provenance
        The date, sources and notes.
    """

    scores: pd.Series
    speed: pd.Series
    positions: pd.Series
    weights: pd.Series
    provenance: Provenance
    _json_fields = ("weights",)

    def summary(self) -> pd.DataFrame:
        """Score, half-life and position by asset, cheapest first."""
        side = self.positions[self.scores.index].map({1: "long", -1: "short", 0: ""})
        table = {"score": self.scores, "half-life (days)": 252 * np.log(2) / self.speed, "position": side}
        return pd.DataFrame(table).sort_values("score")

    def plot(self) -> "Figure":
        """The furthest scores, and the levels at which a position opens."""
        chart = bars(
            self.summary()[["score"]], "Residual scores", "standard deviations", self.provenance, most=40
        )
        for level in (-OPEN, OPEN):
            chart.add_hline(level, line={"dash": "dot", "color": theme.GREY})
        return chart


def residual_scores(
    returns: Any, n_components: int | None = None, *, window: int = 252, fit: int = 60, held: Any = None
) -> ResidualScores:
    """Mean-reversion scores on the last date.

    The last `fit` returns of each asset are regressed on the principal portfolios of the last `window` rows'
    correlation, and an AR(1) is fitted to the cumulated residual. Only assets whose reversion time is under
    half of `fit` get a score. Positions open beyond 1.25; a long closes above -0.50, a short below 0.75.

    Parameters
    ----------
    returns : DataFrame, file, Market or CurveHistory
        Date x asset simple returns, as fractions.
    n_components : int, optional
        By default 15, or a fifth of the assets or a quarter of `fit` if fewer.
    window : int
        The latest rows, from which the principal portfolios come.
    fit : int
        The latest rows, on which each residual is fitted.
    held : Series by asset, optional
        The `positions` of the last run, to which the closing levels apply.

    Returns
    -------
    ResidualScores
        Each asset's score in standard deviations, and its position.

    Raises
    ------
    InputError
        If there are fewer than `fit` rows or three assets.

    References
    ----------
    Avellaneda and Lee (2010), "Statistical arbitrage in the US equities market".
    """
    window = check_int("window", window, 20)
    fit = check_int("fit", fit, 20, window)
    panel = to_panel(returns).rows(-window).usable(traded=True)
    rows, size = panel.values.shape
    if rows < fit or size < 3:
        raise InputError(f"Returns: {rows} rows of {size} assets. Give at least {fit} rows of three assets.")
    count = max(1, min(15, size // 5, fit // 4))
    if n_components is not None:
        count = check_int("n_components", n_components, 1, min(size - 2, fit // 2))
    data = complete(panel.values, panel.closed)
    volatility = np.sqrt(data.variances)
    portfolios = solve(data.deviations / volatility, count)[1] / volatility[:, None]
    recent = data.deviations[-fit:] - data.deviations[-fit:].mean(axis=0)
    factors = recent @ portfolios
    betas = np.linalg.lstsq(factors, recent)[0]
    intercept, slope, residuals = fit_ar1(np.cumsum(recent - factors @ betas, axis=0))
    stable = np.where(np.abs(slope) < 1, slope, 0.0)  # only these have a long-run mean and deviation
    centre, deviation = intercept / (1 - stable), residuals.std(axis=0, ddof=1) / np.sqrt(1 - stable**2)
    quoted = np.isnan(panel.values[-fit:]).mean(axis=0) <= 0.1
    fast = quoted & (slope > 0) & (slope < np.exp(-2 / fit)) & (deviation > 1e-8 * volatility)
    scores = np.zeros(size)
    if fast.any():  # the cumulated residual ends at zero, so its distance from its mean is minus that mean
        scores[fast] = (centre[fast].mean() - centre[fast]) / deviation[fast]
    kept = panel.universe.isin(panel.assets)
    before = by_label("held", {} if held is None else held, panel.universe, 0.0)[kept]
    long = (scores < -OPEN) | ((before > 0) & (scores < CLOSE_LONG))
    short = (scores > OPEN) | ((before < 0) & (scores > CLOSE_SHORT))
    positions = long.astype(float) - short
    weights = positions - portfolios @ (betas @ positions)
    panel = panel.leaving_out(panel.assets[~quoted], "gaps in the fitted rows")
    return ResidualScores(
        pd.Series(scores[fast], panel.assets[fast], name="score"),
        pd.Series(-panel.periods * np.log(slope[fast]), panel.assets[fast], name="speed"),
        panel.over_universe(positions, "position").astype(int),
        panel.over_universe(weights / (np.abs(weights).sum() or 1.0)),
        panel.provenance.noting([f"{fast.sum():,} of {size:,} assets revert fast enough to be scored."]),
    )
