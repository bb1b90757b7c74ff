"""The seeded generator of the sample. `python -m risk.ingest.simulation data/sample` writes its files."""

FILE_PREFIX = "simulated_"
"""Starts each file's name, so that a result read from one names its source as simulated."""
