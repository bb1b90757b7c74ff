"""Curve factors named by shape, their history, and covariance forecasts."""

from risk.factors.basis import FactorBasis, factor_basis
from risk.factors.curve import CurveFactors, curve_factors

__all__ = ["CurveFactors", "FactorBasis", "curve_factors", "factor_basis"]
