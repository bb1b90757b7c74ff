"""The covariance of risk factors' moves, for VaR, stress tests, hedges, curve factors and portfolios.

`FactoredCovariance` is the interface. It gives variances, products and a root without forming the square
matrix. The usual implementation is a `Forecast`, which is made in three steps:

1. `MoveHistory` gives the `Past`: the moves known on a date, with missing ones imputed.
2. A `ForecastModel` weights those moves.
3. `Unquoted` adds the drivers that have no history.

`window_moments` is a separate estimator for curve factors. It fits many windows of a few tenors at once, and
imputes no moves.
"""

from risk.factors.covariance.factored import FactoredCovariance
from risk.factors.covariance.forecast import Forecast
from risk.factors.covariance.gaps import window_moments
from risk.factors.covariance.history import MoveHistory, Past, first_date, forecastable, with_history
from risk.factors.covariance.model import CURRENT, ForecastModel
from risk.factors.covariance.unquoted import Unquoted, is_stock_market

__all__ = [
    "CURRENT",
    "FactoredCovariance",
    "Forecast",
    "ForecastModel",
    "MoveHistory",
    "Past",
    "Unquoted",
    "first_date",
    "forecastable",
    "is_stock_market",
    "window_moments",
    "with_history",
]
