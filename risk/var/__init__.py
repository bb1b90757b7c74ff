"""Value at risk and expected shortfall: simulation, other methods, contributions and backtests."""

from risk.var.analysis import simulated_scenarios, value_at_risk
from risk.var.comparison import MethodComparison, compare_methods
from risk.var.result import VaRResult
from risk.var.settings import METHODS

__all__ = [
    "METHODS",
    "MethodComparison",
    "VaRResult",
    "compare_methods",
    "simulated_scenarios",
    "value_at_risk",
]
