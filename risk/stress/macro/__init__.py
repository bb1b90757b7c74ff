"""Macro factors, their link to markets, and supervisory scenarios."""
