"""The units in which results give their amounts."""

UNITS = {"money": None, "percent": 100.0, "bp": 10_000.0}
"""For each unit, the size of the net assets in it: 100 percent, or 10,000 bp."""

LABELS = {"percent": "% of net assets", "bp": "bp of net assets"}
"""The label that a result in each unit shows in place of a currency."""
