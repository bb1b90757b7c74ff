"""The options of the stress analyses."""

from dataclasses import dataclass

from risk.config.var import VaRConfig
from risk.core.options import Options, option

FILLS = {
    "none": "Stays still",
    "interpolate": "Tenors are interpolated",
    "likeliest": "Takes its likeliest move",
    "model": "Likeliest, with shapes and kinds as averages",
}
"""What a scenario may do with the drivers that it does not name, each with its title."""

_AMOUNT = {"gt": 0, "advice": "Give a positive amount, in the reporting currency.", "metavar": "AMOUNT"}


@dataclass(frozen=True)
class StressConfig(Options):
    """The arguments that the stress analyses take. Each analysis uses a few of them."""

    horizon: int = VaRConfig.shared("horizon", default=10, help="Business days that a move takes.")
    fill: str = option("none", "What the drivers that a scenario does not name do.", choices=FILLS)
    count: int = option(5, "How many of the worst windows.", ge=1, le=1000)
    edition: int = option(2026, "The edition of Basel's shock sizes: 2026, or 2016 as first set.")
    offset: float = option(0.0, "The fraction of one currency's gain that counts against losses.", ge=0, le=1)
    tier1: float | None = option(None, "Tier 1 capital, in the reporting currency.", **_AMOUNT)
    loss: float | None = option(None, "The loss for reverse stress to reach.", **_AMOUNT)
    distance: float | None = option(None, "The most standard deviations out for a move.", gt=0, le=1000)
    rates: str = option("levels", "How a macro scenario's yields apply.", choices=("levels", "changes"))
