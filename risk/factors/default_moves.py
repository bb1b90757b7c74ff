"""How a risk factor is assumed to move where the market has no history of it.

Each factor is a unit vector of loadings on independent sources of risk. A correlation is then an inner
product, so any set of factors has a valid correlation matrix, whatever their kinds and currencies.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from risk.core.arrays import Floats

Loadings = Mapping[str, float]
"""Weights on independent sources of risk, by their names."""

_GLOBAL_RATES = 0.6  # the correlation of two currencies' long yields
_SHARES_WITH_RATES = 0.3  # of the S&P 500 with the 10-year yield, over the years that the defaults cover


@dataclass(frozen=True)
class DefaultMove:
    """One driver's move over a given horizon.

    Attributes
    ----------
    deviation : float
        Its standard deviation, in the driver's unit.
    currency : str
        The currency whose rates it is correlated with.
    with_rates, with_shares : float
        Its correlations with that currency's 10-year yield and with the stock market.
    rest : dict
        What those two leave unexplained, as weights on independent sources with any names. Drivers that
        name the same source move together. Only the weights' proportions count.
    down, up : float, optional
        The sizes of its 1st and 99th percentiles, in standard deviations. By default a Student t's.
    stressed : float
        The ratio of its volatility in a year of stress to its usual volatility.
    stressed_down, stressed_up : float, optional
        The sizes of its percentiles in such a year, in that year's standard deviations. By default as usual.
    """

    deviation: float
    currency: str
    with_rates: float
    with_shares: float
    rest: Loadings
    down: float | None = None
    up: float | None = None
    stressed: float = 2.0
    stressed_down: float | None = None
    stressed_up: float | None = None

    @property
    def in_stress(self) -> "DefaultMove":
        """The same move in a year of stress."""
        down, up = self.stressed_down or self.down, self.stressed_up or self.up
        return replace(self, deviation=self.stressed * self.deviation, down=down, up=up)

    @property
    def loadings(self) -> Loadings:
        """The move in standard deviations, as a unit vector over all sources."""
        explained = explained_by_market(self.with_rates, self.with_shares, self.currency)
        left = max(1 - correlation(explained, explained), 0)
        return mixed([(1.0, explained), (np.sqrt(left / correlation(self.rest, self.rest)), self.rest)])


def rate_loadings(currency: str) -> Loadings:
    """The loadings of a currency's 10-year yield: partly on global rates, and partly on its own."""
    return {"rates": np.sqrt(_GLOBAL_RATES), f"rates {currency}": np.sqrt(1 - _GLOBAL_RATES)}


def share_loadings() -> Loadings:
    """The loadings of the stock market."""
    on_rates = _SHARES_WITH_RATES / np.sqrt(_GLOBAL_RATES)
    return {"rates": on_rates, "shares": np.sqrt(1 - on_rates**2)}


def explained_by_market(with_rates: float, with_shares: float, currency: str) -> Loadings:
    """The mix of rates and shares that has these correlations with them: a regression on the two."""
    between = _SHARES_WITH_RATES
    on_rates, on_shares = with_rates - between * with_shares, with_shares - between * with_rates
    scale = 1 / (1 - between**2)
    return mixed([(scale * on_rates, rate_loadings(currency)), (scale * on_shares, share_loadings())])


def mixed(parts: Sequence[tuple[float, Loadings]]) -> Loadings:
    """A weighted sum of loadings."""
    total: dict[str, float] = {}
    for weight, loadings in parts:
        for source, loading in loadings.items():
            total[source] = total.get(source, 0.0) + weight * loading
    return total


def correlation(first: Loadings, second: Loadings) -> float:
    """The inner product of two loadings, which for unit vectors is their correlation."""
    return sum(loading * second.get(source, 0.0) for source, loading in first.items())


def correlations(vectors: Sequence[Loadings]) -> Floats:
    """The matrix of correlations between every pair of loadings."""
    sources = list(dict.fromkeys(source for vector in vectors for source in vector))
    table = np.array([[vector.get(source, 0.0) for source in sources] for vector in vectors])
    return table @ table.T


def over_horizon(days: float, measured_over: Sequence[float], deviations: Sequence[float]) -> float:
    """A standard deviation over `days`: a power law between the measured horizons, a square root beyond."""
    within = min(max(days, measured_over[0]), measured_over[-1])
    measured = np.exp(np.interp(np.log(within), np.log(measured_over), np.log(deviations)))
    return float(measured * np.sqrt(days / within))
