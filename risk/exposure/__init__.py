"""Sensitivities, carry and P&L explain."""

from risk.exposure.explain import PnLExplain, explain_pnl
from risk.exposure.greeks import Sensitivities, sensitivities

__all__ = ["PnLExplain", "Sensitivities", "explain_pnl", "sensitivities"]
