"""Errors, limits, provenance, chart theme and task running: what every other package shares."""
