"""How many uncorrelated bets a portfolio holds (Meucci)."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from risk.config.portfolios import PortfolioConfig
from risk.core.arrays import Floats
from risk.core.charts import bars
from risk.core.errors import InputError
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.pca import sorted_eigh
from risk.portfolios.covariance import eigenportfolios, estimate
from risk.portfolios.panel import to_panel
from risk.portfolios.principal import portfolio_names

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_WIDEST_SUMMARY = 1000  # with more assets, minimum torsion is slow and is left out of the summary
_SHOWN = 10


@dataclass(frozen=True, repr=False, eq=False)
class Diversification(Result):
    """A portfolio's risk by uncorrelated source.

    Attributes
    ----------
    by_portfolio : Series
        Each principal portfolio's share of the variance.
    volatility : float
        Annual, as a fraction.
    provenance : Provenance
        The last date, the source, the assets left out and what was assumed.
    """

    by_portfolio: pd.Series
    volatility: float
    provenance: Provenance
    _matrix: Floats
    _weights: pd.Series

    @property
    def bets(self) -> float:
        """The effective number of bets on principal portfolios: exp of the entropy of `by_portfolio`."""
        return effective_number(self.by_portfolio.to_numpy())

    @cached_property
    def by_torsion(self) -> pd.Series:
        """Shares of the variance by minimum-torsion factor: the uncorrelated series closest to each asset."""
        shares = torsion_shares(self._matrix, self._weights.to_numpy())
        return pd.Series(shares, self._weights.index, name="share")

    @property
    def torsion_bets(self) -> float:
        """The effective number of bets on minimum-torsion factors."""
        return effective_number(self.by_torsion.to_numpy())

    def _leading(self) -> pd.Series:
        shown = self.by_portfolio.rank(ascending=False, method="first") <= _SHOWN
        rest = {} if shown.all() else {"the rest": self.by_portfolio[~shown].sum()}
        return pd.Series({**self.by_portfolio[shown], **rest}) * 100

    def summary(self) -> pd.DataFrame:
        """Volatility, the numbers of bets, and the largest shares of risk in percent."""
        rows = {"volatility (%)": self.volatility * 100, "effective bets, principal portfolios": self.bets}
        if len(self._weights) <= _WIDEST_SUMMARY:
            rows["effective bets, minimum torsion"] = self.torsion_bets
        rows |= {f"risk in {name} (%)": share for name, share in self._leading().items()}
        return pd.Series(rows).to_frame("value")

    def plot(self) -> "Figure":
        """The largest shares of risk by principal portfolio."""
        title = f"Risk by principal portfolio: {self.bets:.2f} effective bets"
        return bars(self._leading().rename("share"), title, "share of variance (%)", self.provenance)


def diversification(
    returns: Any, weights: Any = None, *, basis: str = PortfolioConfig.basis, cleaning: str = "sample"
) -> Diversification:
    """A portfolio's risk by uncorrelated source, and its effective number of bets.

    With shares of variance p, that number is exp(-sum(p ln p)).

    Parameters
    ----------
    returns : DataFrame, file, Market or CurveHistory
        Date x asset simple returns as fractions, NaN at gaps.
    weights : Series or dict by asset, or Allocation, optional
        Fractions. Equal by default.
    basis, cleaning : str
        As in `principal_portfolios`.

    Returns
    -------
    Diversification
        Shares of variance on principal portfolios and on minimum-torsion factors.

    Raises
    ------
    InputError
        If the weights name an unknown asset or one without enough history, or if they cancel.

    References
    ----------
    Meucci, for the effective number of bets; Meucci, Santangelo and Deguest, for minimum torsion.
    """
    panel = to_panel(returns).usable()
    held, fitted = panel.holdings(weights), estimate(panel, cleaning)
    return diversification_of(fitted.matrix.to_numpy(), held, panel.assets, basis, fitted.provenance)


def diversification_of(
    matrix: Floats, weights: Floats, assets: pd.Index, basis: str, provenance: Provenance
) -> Diversification:
    """`diversification` under a given annual covariance."""
    marginal = matrix @ weights
    if (variance := weights @ marginal) <= 1e-14 * (matrix.diagonal() @ weights**2):
        raise InputError("weights: the positions cancel, so they have no risk. Clean the covariance.")
    variances, portfolios = eigenportfolios(matrix, basis)
    parts = (marginal @ portfolios) ** 2 / variances
    shares = pd.Series(parts / parts.sum(), portfolio_names(len(parts)), name="share")
    return Diversification(shares, float(np.sqrt(variance)), provenance, matrix, pd.Series(weights, assets))


def effective_number(shares: Floats) -> float:
    """exp(-sum(p ln p)) of shares that sum to one: n for n equal shares.

    >>> round(effective_number(np.array([0.5, 0.5, 0.0])), 12)
    2.0
    """
    positive = shares[shares > 0]
    return float(np.exp(-positive @ np.log(positive)))


def torsion_shares(matrix: Floats, weights: Floats) -> Floats:
    """Shares of variance on the minimum-torsion factors of Meucci, Santangelo and Deguest.

    With correlation C, the factors' volatilities D satisfy D^2 = diag((DCD)^1/2), and the factors' parts of
    the variance are the squares of (DCD)^1/2 D^-1 (volatility x weight).
    """
    volatility = np.sqrt(matrix.diagonal())
    correlation, size = matrix / volatility / volatility[:, None], np.ones(len(matrix))
    for _ in range(500):
        values, vectors = sorted_eigh(correlation * size * size[:, None])
        roots = np.sqrt(values)
        better = vectors**2 @ roots / size
        if np.abs(better / size - 1).max() < 1e-7:
            break
        size = better
    parts = (vectors @ (roots * ((volatility * weights / size) @ vectors))) ** 2
    return parts / parts.sum()
