"""Backtests: past forecasts against the P&L that followed, and the statistical tests of them."""

from risk.var.backtesting.attribution import PnLAttribution, pnl_attribution
from risk.var.backtesting.coverage import TrafficLight, traffic_light
from risk.var.backtesting.history import backtest
from risk.var.backtesting.result import BacktestResult
from risk.var.backtesting.series import backtest_series

__all__ = [
    "BacktestResult",
    "PnLAttribution",
    "TrafficLight",
    "backtest",
    "backtest_series",
    "pnl_attribution",
    "traffic_light",
]
