"""Principal portfolios: uncorrelated portfolios, in order of the variance that they explain."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from risk.config.portfolios import BASES, PortfolioConfig
from risk.core import theme
from risk.core.arrays import Floats, Mask
from risk.core.charts import bars
from risk.core.errors import check_choice, check_int
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.factors.covariance.completion import Completed
from risk.pca.charts import scree_chart
from risk.pca.counts import noise_edge
from risk.pca.solvers import solve
from risk.portfolios.covariance import eigenportfolios, estimate, long_biased
from risk.portfolios.panel import ReturnPanel, to_panel
from risk.portfolios.synchrony import synchronised

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


def portfolio_names(count: int, prefix: str = "PP") -> pd.Index:
    """PP1, PP2, ..."""
    return pd.Index([f"{prefix}{place}" for place in range(1, count + 1)], name="portfolio")


def above_noise(weights: Floats, variances: Floats, own: Floats, basis: str, observations: float) -> Mask:
    """Mark the portfolios that vary more than any could by chance if the assets were independent.

    `own` is the assets' variances. A portfolio's variance, over what it would be without correlation, is at
    most the correlation's largest eigenvalue. So the Marchenko-Pastur edge also tests portfolios that come
    from the covariance. A dominant portfolio can hide real ones, as a curve's shift hides its twist. The test
    is therefore repeated on the residuals of those found, at 1.5 times the edge, since residuals are never
    quite independent.
    """
    size, squares = len(own), weights**2
    edge, metric = noise_edge(size, observations), own if basis == "correlation" else np.ones(size)
    found = variances > edge * (own @ squares)
    loads = variances / (metric @ squares) ** 2
    while 0 < found.sum() < size / 2:
        left = np.maximum(own - metric**2 * (squares @ (loads * found)), 1e-4 * own)
        more = ~found & (variances > 1.5 * edge * size / (size - found.sum()) * (left @ squares))
        if not more.any():
            break
        found |= more
    return found


@dataclass(frozen=True, repr=False, eq=False)
class PrincipalPortfolios(Result):
    """Uncorrelated portfolios, in order of the variance that they explain.

    A gap in an asset's returns takes its expected value. `volatility` and `explained` include the residual
    variance of such gaps, which `returns` cannot show.

    Attributes
    ----------
    weights : DataFrame
        Asset x portfolio. Each is net long with a gross weight of one.
    returns : DataFrame
        Date x portfolio, as fractions over `horizon` periods.
    volatility : Series
        Annual, as a fraction.
    explained : Series
        Each one's share of the assets' variance.
    above_noise : Series
        Whether chance cannot account for it.
    basis : {"covariance", "correlation"}
        Whose eigenvectors they come from.
    horizon : int
        Periods in each overlapping return.
    provenance : Provenance
        The last date, the source, the assets left out and what was assumed.
    """

    weights: pd.DataFrame
    returns: pd.DataFrame
    volatility: pd.Series
    explained: pd.Series
    above_noise: pd.Series
    basis: str
    horizon: int
    provenance: Provenance
    _panel: ReturnPanel
    _data: Completed
    _scale: Floats
    _matrix: Floats | None
    _json_fields = ("explained", "weights")

    def express(self, weights: Any = None) -> pd.DataFrame:
        """Write a portfolio as holdings of the principal portfolios.

        Parameters
        ----------
        weights : Series or dict by asset, or Allocation, optional
            Fractions. Equal by default.

        Returns
        -------
        DataFrame
            By principal portfolio: the `holding`, its annual `volatility` and its `share` of the variance.
            The "residual" row is what lies outside them.
        """
        held = self._panel.holdings(weights)
        portfolios = self.weights.loc[self._panel.assets].to_numpy()
        scaled = portfolios * self._scale[:, None]
        holding = (held * self._scale) @ scaled / np.einsum("ij,ij->j", scaled, scaled)
        rest = held - portfolios @ holding
        covariances, rest_covariances = (
            self._data.times(part) * self._panel.periods if self._matrix is None else self._matrix @ part
            for part in (held, rest)
        )
        table = {
            "holding": np.append(holding, np.nan),
            "volatility": np.append(np.abs(holding) * self.volatility, np.sqrt(abs(rest @ rest_covariances))),
            "share": np.append(holding * (covariances @ portfolios), rest @ covariances)
            / (held @ covariances),
        }
        return pd.DataFrame(table, self.weights.columns.append(pd.Index(["residual"], name="portfolio")))

    def summary(self) -> pd.DataFrame:
        """Each portfolio's share of variance, annual volatility and net weight in percent."""
        table = {
            "share of variance (%)": self.explained * 100,
            "cumulative (%)": self.explained.cumsum() * 100,
            "volatility (%)": self.volatility * 100,
            "net weight (%)": self.weights.sum() * 100,
        }
        return pd.DataFrame(table).join(self.above_noise)

    def plot(self) -> "Figure":
        """Shares of variance, with the portfolios that may be noise in grey."""
        chart = scree_chart(self.explained, self.provenance)
        colours = np.where(self.above_noise, theme.BLUE, theme.GREY)[: len(chart.data[0].x)]
        chart.update_traces(marker_color=colours, selector={"type": "bar"})
        return chart.update_xaxes(title_text="blue: above noise")

    def plot_weights(self, portfolio: str = "PP1") -> "Figure":
        """One portfolio's weights.

        Parameters
        ----------
        portfolio : str
            A column of `weights`.

        Returns
        -------
        plotly.graph_objects.Figure
            The chart.
        """
        weights = self.weights[[check_choice("portfolio", portfolio, self.weights.columns)]] * 100
        ordered = weights.sort_values(portfolio, ascending=False)
        return bars(ordered, f"Weights of {portfolio}", "weight (%)", self.provenance, most=40)


def principal_portfolios(
    returns: Any,
    n_components: int | None = None,
    *,
    basis: str = PortfolioConfig.basis,
    cleaning: str = "sample",
    horizon: int | None = None,
) -> PrincipalPortfolios:
    """The eigenportfolios of asset returns, using all of each asset's history.

    Parameters
    ----------
    returns : DataFrame, file, Market or CurveHistory
        Date x asset simple returns as fractions. A gap takes the value expected from the other assets.
    n_components : int, optional
        By default every portfolio that has any variance.
    basis : {"covariance", "correlation"}
        With "correlation" the weights are eigenvectors over volatilities, so that quiet assets count too.
    cleaning : {"sample", "shrinkage", "clip", "factor"}
        With "sample" the portfolios' returns are exactly uncorrelated; otherwise they are uncorrelated under
        the cleaned covariance (see `estimate_covariance`).
    horizon : int, optional
        Periods in each overlapping return. By default 1, or 5 or 10 if markets close at different hours.

    Returns
    -------
    PrincipalPortfolios
        Their weights, returns and shares of variance.

    Raises
    ------
    InputError
        If the returns are too few or are not fractions, or an option is out of range.
    """
    scaled = check_choice("basis", basis, BASES) == "correlation"
    panel = to_panel(returns).usable()
    data, horizon, provenance = synchronised(panel, horizon)
    rows, size = data.rows.shape
    most = min(rows - 1, size) if cleaning == "sample" else size
    count = most if n_components is None else check_int("n_components", n_components, 1, most)
    own = data.variances
    scale, matrix = data.volatility if scaled else np.ones(size), None
    if cleaning == "sample":
        values, weights = _eigenpairs(data.rows / scale, count)
        weights = long_biased(weights / scale[:, None])
        values = values + np.einsum(
            "ij,ij->j", weights[data.gappy], data.residual_covariance @ weights[data.gappy]
        )
        order = np.argsort(-values, kind="stable")
        values, weights = values[order], weights[:, order]
    else:
        matrix = estimate(panel, cleaning, horizon=horizon).matrix.to_numpy()
        values, weights = eigenportfolios(matrix / panel.periods, basis)
        values, weights = values[:count], weights[:, :count]
    gross, names = np.abs(weights).sum(axis=0), portfolio_names(len(values))
    weights, variances = weights / gross, values / gross**2
    earned = data.rows @ weights * np.sqrt(horizon * (rows - 1)) + horizon * data.mean @ weights
    return PrincipalPortfolios(
        pd.DataFrame(weights, panel.assets, names).reindex(panel.universe, fill_value=0.0),
        pd.DataFrame(earned, panel.index[horizon - 1 :], names, copy=False),
        pd.Series(np.sqrt(variances * panel.periods), names, name="volatility"),
        pd.Series(values / (own / scale**2).sum(), names, name="explained"),
        pd.Series(above_noise(weights, variances, own, basis, data.observations), names, name="above noise"),
        basis,
        horizon,
        provenance,
        panel,
        data,
        scale,
        matrix,
    )


def _eigenpairs(standard: Floats, count: int) -> tuple[Floats, Floats]:
    """Eigenvalues and vectors whose scores are uncorrelated to rounding. Zero eigenvalues are dropped."""
    values, vectors, used = solve(standard, count)
    if used != "svd" and values[-1] < 1e-5 * values[0]:
        values, vectors, _ = solve(standard, count, "svd")
    real = values > 1e-14 * values[0]
    return values[real], vectors[:, real]
