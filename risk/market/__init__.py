"""Tenors, curves, histories, risk drivers and data quality."""
