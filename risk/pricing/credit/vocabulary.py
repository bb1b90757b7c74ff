"""The names behind the codes of a position's credit terms. A code is a place in one of these tuples."""

CLASSES = ("government", "sovereign", "agency", "mortgage", "municipal", "emerging", "corporate")
"""`government` is the curve's own government. `sovereign` is any other government of an advanced economy."""
GOVERNMENT, SOVEREIGN, AGENCY, MORTGAGE, MUNICIPAL, EMERGING, CORPORATE = range(len(CLASSES))

RATINGS = ("AAA", "AA", "A", "BBB", "BB", "B", "CCC", "D")
"""Ratings without notches. CCC includes CC and C."""

GRADES = ("IG", "HY")
INVESTMENT_GRADE, HIGH_YIELD = range(len(GRADES))

SECTORS = (
    "financial",
    "utility",
    "energy",
    "materials",
    "industrial",
    "consumer",
    "health care",
    "technology",
    "communications",
    "real estate",
)
