"""The lines of the bridge from an opening value to a closing one, with their order and their titles."""

from collections.abc import Collection, Iterable

from risk.core.errors import listing

OPENING, CLOSING = "opening value", "closing value"
PNL_LINES = (
    *("carry", "roll", "shift", "twist", "curvature", "residual", "convexity"),
    *("equity", "fx", "spread", "issuer", "basis", "volatility", "inflation", "prepayment"),
    *("bond residual", "marks", "tenors", "new trades", "closed trades", "amended trades", "unexplained"),
)
"""The lines that add up to the P&L."""

CASH_LINES = ("coupons", "principal", "exercises", "margin", "purchases", "sales", "cash balances")
"""The lines that change the book's value but are not P&L. Cash that positions pay out is negative."""

LINES = (OPENING, *PNL_LINES, *CASH_LINES, CLOSING)
LINE_TITLES = {line: line.capitalize() for line in LINES} | {
    "roll": "Roll-down",
    "residual": "Curve residual",
    "fx": "FX",
    "spread": "Class spread",
    "issuer": "Issuer spread",
    "prepayment": "Prepayments and calls",
    "marks": "Other marks",
    "tenors": "Tenors that start or stop",
    "coupons": "Coupons paid",
    "principal": "Principal paid",
    "exercises": "Exercises paid",
    "margin": "Variation margin",
}
"""What a screen calls each line."""


def in_order(present: Collection[str]) -> list[str]:
    """The lines that are `present`, in the bridge's order."""
    return [line for line in LINES if line in present]


def gathered(notes: Iterable[str]) -> list[str]:
    """Merge notes of the form text, tab, name, so that each text comes once and lists its names."""
    names: dict[str, dict[str, None]] = {}
    for text, _, name in (note.partition("\t") for note in notes):
        names.setdefault(text, {})[name] = None
    return [f"{text}: {listing(own)}." for text, own in names.items()]
