"""Chooses a fully invested portfolio by risk parity, minimum variance or Sharpe ratio."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from risk.config.portfolios import PortfolioConfig
from risk.core import theme
from risk.core.arrays import Floats
from risk.core.charts import bars, lines
from risk.core.errors import InputError, check_int, listing
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.market.market import Market
from risk.portfolios.bets import Diversification, diversification_of
from risk.portfolios.covariance import eigenportfolios, estimate, given_covariance
from risk.portfolios.holdings import book_of
from risk.portfolios.limits import region_of
from risk.portfolios.optimisers import AllocationProblem, risk_parity, singular
from risk.portfolios.panel import ReturnPanel, annual_return, by_label, groups_of, to_panel
from risk.portfolios.principal import above_noise
from risk.pricing import Book

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


ByLabel: TypeAlias = float | Mapping[Any, float] | pd.Series | None


@dataclass(frozen=True, repr=False, eq=False)
class Allocation(Result):
    """A fully invested portfolio. Returns and volatilities are annual fractions, estimated in sample.

    Attributes
    ----------
    weights : Series
        By asset. They sum to one.
    method : str
        How they were chosen.
    sectors : Series or None
        Each asset's sector, if they were given.
    provenance : Provenance
        The last date, the source, the assets left out and what was assumed.
    """

    weights: pd.Series
    method: str
    sectors: pd.Series | None
    provenance: Provenance
    _panel: ReturnPanel
    _problem: AllocationProblem
    _basis: str
    _json_fields = ("method", "weights", "volatility", "expected_return", "sharpe")

    @cached_property
    def _held(self) -> Floats:
        return self.weights[self._panel.assets].to_numpy()

    @property
    def covariance(self) -> pd.DataFrame:
        """The annual covariance that the weights were chosen on."""
        return pd.DataFrame(self._problem.matrix, self._panel.assets, self._panel.assets)

    @property
    def volatility(self) -> float:
        """Annual volatility under `covariance`."""
        return float(np.sqrt(max(self._held @ self._problem.matrix @ self._held, 0.0)))

    @property
    def expected_return(self) -> float:
        """The annual return, if each asset earns its expected one."""
        return float(self._held @ self._problem.expected)

    @property
    def sharpe(self) -> float:
        """Expected return above the risk-free one, over volatility."""
        return (self.expected_return - self._problem.risk_free) / self.volatility

    @property
    def risk_shares(self) -> pd.Series:
        """Each asset's share of the portfolio's variance. They sum to one."""
        parts = self._held * (self._problem.matrix @ self._held)
        return self._panel.over_universe(parts / parts.sum() + 0.0, "share of risk")

    def by_sector(self) -> pd.DataFrame:
        """Net weight and share of risk by sector, in percent."""
        if self.sectors is None:
            raise InputError("This allocation has no sectors.", "sectors", purpose="To allocate with them")
        return self._shares().groupby(self.sectors).sum().rename_axis("sector")

    def diversification(self) -> Diversification:
        """Risk by principal portfolio and the effective number of bets, under `covariance`."""
        matrix, assets = self._problem.matrix, self._panel.assets
        return diversification_of(matrix, self._held, assets, self._basis, self.provenance)

    def frontier(self, points: int = 25) -> "EfficientFrontier":
        """The efficient frontier under the same covariance, expected returns and limits.

        Parameters
        ----------
        points : int
            How many, from 2 to 1,000.

        Returns
        -------
        EfficientFrontier
            From the least volatility to the greatest expected return.
        """
        problem, panel = self._problem, self._panel
        weights = problem.frontier(check_int("points", points, 2, 1000))
        volatility = np.sqrt(np.einsum("ij,ij->i", weights @ problem.matrix, weights))
        expected = weights @ problem.expected
        sharpe = (expected - problem.risk_free) / volatility
        table = pd.DataFrame({"expected_return": expected, "volatility": volatility, "sharpe": sharpe})
        alone = {"expected_return": problem.expected, "volatility": np.sqrt(problem.matrix.diagonal())}
        held = pd.DataFrame(weights.T, panel.assets).reindex(panel.universe, fill_value=0.0)
        assets = pd.DataFrame(alone, panel.assets)
        return EfficientFrontier(table.rename_axis("point"), held, assets, self, self.provenance)

    def to_book(self, market: Market, value: float = 1_000_000) -> Book:
        """Positions worth `value` in the market's currency: equities by quantity and tenors as par bonds.

        Parameters
        ----------
        market : Market
            With the assets' prices, dated no earlier than the returns.
        value : float
            What the book is worth.

        Returns
        -------
        Book
            A position for each holding.

        Raises
        ------
        InputError
            If the market lacks an asset, or the weights would look ahead of it.
        """
        return book_of(self.weights, market, value, self.sectors, self.provenance)

    def _shares(self) -> pd.DataFrame:
        return pd.DataFrame({"weight (%)": self.weights, "share of risk (%)": self.risk_shares}) * 100

    def summary(self) -> pd.DataFrame:
        """Weight, share of risk, volatility and expected return in percent: in all, then by holding."""
        table = self._shares()
        table["volatility (%)"] = self._panel.over_universe(np.sqrt(self._problem.matrix.diagonal())) * 100
        table["expected return (%)"] = self._panel.over_universe(self._problem.expected) * 100
        figures = [[100.0, 100.0, self.volatility * 100, self.expected_return * 100]]
        total = pd.DataFrame(figures, [f"Portfolio ({self.method})"], table.columns)
        held = table[self.weights.abs() > 1e-9].sort_values("weight (%)", key=abs, ascending=False)
        return pd.concat([total, held])

    def plot(self) -> "Figure":
        """The largest holdings' weights beside their shares of risk."""
        title = f"{self.method.replace('-', ' ').capitalize()}, {self.volatility:.1%} volatility"
        return bars(self.summary().iloc[1:, :2], title, "% of the portfolio", self.provenance, most=40)


@dataclass(frozen=True, repr=False, eq=False)
class EfficientFrontier(Result):
    """The least volatility at each expected return, as annual fractions.

    Attributes
    ----------
    points : DataFrame
        Each point's expected_return, volatility and sharpe.
    weights : DataFrame
        Asset x point.
    assets : DataFrame
        Each asset's own expected_return and volatility.
    allocation : Allocation
        The one whose covariance and limits were used.
    provenance : Provenance
        The last date, the source, the assets left out and what was assumed.
    """

    points: pd.DataFrame
    weights: pd.DataFrame
    assets: pd.DataFrame
    allocation: Allocation
    provenance: Provenance
    _json_fields = ("weights",)

    def summary(self) -> pd.DataFrame:
        """Each point's expected return and volatility in percent, Sharpe ratio and number of holdings."""
        table = self.points * [100, 100, 1]
        table.columns = ["expected return (%)", "volatility (%)", "Sharpe ratio"]
        return table.assign(holdings=(self.weights.abs() > 1e-6).sum())

    def plot(self) -> "Figure":
        """The frontier, the single assets and the allocation that it came from."""
        title, chosen = "Efficient frontier, in sample", self.allocation
        line = (100 * self.points).set_index("volatility")["expected_return"].rename("frontier")
        chart = lines(line, title, "expected return (%)", self.provenance, x="volatility (%)")
        x, y = 100 * self.assets["volatility"], 100 * self.assets["expected_return"]
        dots = {"marker": {"size": 5, "color": theme.GREY}, "text": theme.texts(self.assets.index)}
        chart.add_scatter(x=x, y=y, name="assets", mode="markers", **dots)
        mark = {"name": chosen.method, "marker": {"size": 12, "symbol": "diamond", "color": theme.ORANGE}}
        return chart.add_scatter(x=[100 * chosen.volatility], y=[100 * chosen.expected_return], **mark)


def allocate(
    returns: Any,
    method: str = PortfolioConfig.method,
    *,
    long_only: bool = True,
    min_weight: ByLabel = None,
    max_weight: ByLabel = None,
    sectors: Mapping[Any, str] | pd.Series | None = None,
    min_sector: ByLabel = None,
    max_sector: ByLabel = None,
    space: str = PortfolioConfig.space,
    n_components: int | None = None,
    basis: str = PortfolioConfig.basis,
    cleaning: str = PortfolioConfig.cleaning,
    covariance: Any = None,
    budgets: ByLabel = None,
    expected_returns: ByLabel = None,
    target_return: float | None = None,
    risk_free: float = PortfolioConfig.risk_free,
) -> Allocation:
    """Weights that sum to one. Weights, limits and annual returns are all fractions: 0.05 is 5%.

    Parameters
    ----------
    returns : DataFrame, file, Market or CurveHistory
        Date x asset simple returns, NaN at gaps. An asset with too few returns, or no recent one, gets
        no weight and is named in the result.
    method : {"risk-parity", "principal-risk-parity", "min-variance", "max-sharpe", "equal-weight"}
        The first divides risk evenly among assets and the second among principal portfolios.
    long_only : bool
        Whether short sales are ruled out.
    min_weight, max_weight : number, or Series or dict by asset, optional
        Limits on each asset. Without a `min_weight`, `max_weight` also caps the size of a short.
    sectors : Series or dict by asset, optional
        Each asset's sector.
    min_sector, max_sector : number, or Series or dict by sector, optional
        Limits on each sector's net weight. Likewise, `max_sector` alone holds either way.
    space : {"assets", "principal"}
        "principal" holds only mixtures of the leading principal portfolios.
    n_components : int, optional
        How many of those. By default the ones above noise.
    basis : {"covariance", "correlation"}
        Whose eigenvectors they are.
    cleaning : {"shrinkage", "clip", "factor", "sample"}
        See `estimate_covariance`.
    covariance : Covariance or DataFrame, optional
        Your own annual matrix, in place of that estimate.
    budgets : Series or dict by asset, optional
        Relative shares of risk for "risk-parity".
    expected_returns : Series or dict by asset, optional
        Annual. By default the history's means, which are very noisy.
    target_return : float, optional
        The least annual return that "min-variance" must expect.
    risk_free : float
        The annual return on cash, for the Sharpe ratio.

    Returns
    -------
    Allocation
        The weights, with their volatility, expected return and shares of risk.

    Raises
    ------
    InputError
        If the limits conflict, an option does not apply to the method, or a figure looks like a
        percentage.

    References
    ----------
    Richard and Roncalli, for risk parity under limits.
    """
    PortfolioConfig(method, space, basis, cleaning)
    if space == "principal" and method == "risk-parity":
        method = "principal-risk-parity"
    principal = space == "principal" or method == "principal-risk-parity"
    if budgets is not None and method != "risk-parity":
        raise InputError("budgets has no effect here. It is for risk parity on assets.")
    if target_return is not None and method != "min-variance":
        raise InputError("target_return has no effect here.", "method", ["min-variance"], purpose="To use it")
    if n_components is not None and not principal:
        raise InputError("n_components has no effect here.", "space", ["principal"], purpose="To use it")
    panel = to_panel(returns).usable(traded=True)
    groups = None if sectors is None else groups_of("sectors", sectors, panel.universe)
    region = region_of(panel, long_only, min_weight, max_weight, groups, min_sector, max_sector)
    if covariance is None:
        fitted = estimate(panel, cleaning)
        matrix, mean, observations = fitted.matrix.to_numpy(), fitted.mean.to_numpy(), fitted.observations
        panel = replace(panel, provenance=fitted.provenance)
    else:
        matrix, observations = given_covariance(covariance, panel), len(panel.values)
        mean = np.nanmean(panel.values, axis=0) * panel.periods
    # Short sales let an optimiser lever up mixes that only look riskless because the history is too short.
    may_short = method in ("min-variance", "max-sharpe") and not principal and (region.lower < 0).any()
    too_short = (covariance is not None or cleaning == "sample") and observations <= len(matrix)
    if may_short and too_short and np.linalg.matrix_rank(matrix, hermitian=True) < len(matrix):
        raise singular()
    expected = mean if expected_returns is None else _expected(expected_returns, panel)
    problem = AllocationProblem(matrix, expected, annual_return("risk_free", risk_free, 0.25), region)
    leading = _leading(matrix, basis, n_components, observations) if principal else np.zeros((0, 0))
    if space == "principal":
        problem = replace(problem, span=leading)
    if method == "risk-parity":
        weights = risk_parity(matrix, _budgets(budgets, panel, region.upper), region)
    elif method == "principal-risk-parity":
        weights = problem.nearest(leading.sum(axis=1))  # each has a variance of one, so the sum is parity
    elif method == "max-sharpe":
        weights = problem.max_sharpe()
    elif method == "min-variance":
        target = None if target_return is None else annual_return("target_return", target_return, 1.5)
        weights = problem.min_variance(target)
    else:
        weights = _most_equal(problem)
    notes = [f"Principal portfolios used: {leading.shape[1]}."] if principal else []
    if expected_returns is None and (method == "max-sharpe" or target_return is not None):
        notes.append("Expected returns are the history's means, which predict little.")
    provenance = panel.provenance.noting(notes)
    return Allocation(panel.over_universe(weights), method, groups, provenance, panel, problem, basis)


def efficient_frontier(returns: Any, points: int = 25, **options: Any) -> EfficientFrontier:
    """Markowitz's frontier: the least volatility at each expected return.

    Parameters
    ----------
    returns : DataFrame, file, Market or CurveHistory
        Date x asset simple returns as fractions, NaN at gaps.
    points : int
        How many, from 2 to 1,000.
    **options : dict
        Those of `allocate`, other than the method.

    Returns
    -------
    EfficientFrontier
        Each point's weights, annual return and volatility, in sample.

    Raises
    ------
    InputError
        As `allocate` does.
    """
    return allocate(returns, "min-variance", **options).frontier(points)


def _leading(matrix: Floats, basis: str, count: int | None, observations: float) -> Floats:
    """The chosen principal portfolios as columns, each with a variance of one."""
    variances, weights = eigenportfolios(matrix, basis)
    if count is None:
        chosen = above_noise(weights, variances, matrix.diagonal(), basis, observations)
        chosen[0] = True
    else:
        chosen = np.arange(len(variances)) < check_int("n_components", count, 1, len(variances))
    return weights[:, chosen] / np.sqrt(variances[chosen])


def _expected(given: object, panel: ReturnPanel) -> Floats:
    expected = by_label("expected_returns", given, panel.assets)
    annual_return("The typical entry of expected_returns", float(np.median(np.abs(expected))), 1.0)
    return expected


def _budgets(given: object, panel: ReturnPanel, caps: Floats) -> Floats:
    budgets = by_label("budgets", 1.0 if given is None else given, panel.assets)
    if (budgets <= 0).any():
        raise InputError(
            f"budgets: {listing(panel.assets[budgets <= 0])} must be positive. Or drop the asset."
        )
    budgets = budgets * (caps > 0)
    return budgets / budgets.sum()


def _most_equal(problem: AllocationProblem) -> Floats:
    """Equal weights, or those with the least sum of squares that the limits allow."""
    equal = np.full(len(problem.matrix), 1 / len(problem.matrix))
    if problem.span is None and problem.region.excess(equal) < 1e-12:
        return equal
    return replace(problem, matrix=np.eye(len(equal))).min_variance()
