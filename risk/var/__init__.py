"""Value at risk and expected shortfall: simulation, other methods, contributions and backtests."""

from risk.var.analysis import simulated_scenarios, value_at_risk
from risk.var.backtesting import BacktestResult, backtest, backtest_series, pnl_attribution, traffic_light
from risk.var.comparison import MethodComparison, compare_methods
from risk.var.result import VaRResult
from risk.var.settings import METHODS

__all__ = [
    "METHODS",
    "BacktestResult",
    "MethodComparison",
    "VaRResult",
    "backtest",
    "backtest_series",
    "compare_methods",
    "pnl_attribution",
    "simulated_scenarios",
    "traffic_light",
    "value_at_risk",
]
