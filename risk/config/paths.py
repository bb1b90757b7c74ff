"""The choices that define simulated paths."""

from dataclasses import dataclass

from risk.config.var import VaRConfig
from risk.core.errors import InputError
from risk.core.limits import SizeLimit
from risk.core.options import Options, option

LONGEST_PATH = 7560
"""The longest horizon of simulated paths, in business days: about thirty years."""

DRIFTS = {"none": "None", "forwards": "Forwards"}
MEASURES = {"yields": "Yields", "zero_rates": "Zero rates", "discount_factors": "Discount factors"}
LAYOUTS = ("wide", "long")

_FEWER = "Ask for fewer paths, steps, curves or drivers."
PATH_VALUES = SizeLimit(250_000_000, "simulated values", _FEWER)
"""The limit on paths x steps x drivers. All these values are held in memory, and take 2 GB."""
PATH_MONTHS = SizeLimit(1_000_000_000, "monthly values", f"{_FEWER} Or shorten the horizon.")
"""The limit on paths x months x drivers. Paths advance at least monthly, however few steps are kept."""


@dataclass(frozen=True)
class PathsConfig(Options):
    """The arguments of `simulate_curves` that every interface offers."""

    horizon: int = option(250, "Business days to the last step.", ge=1, le=LONGEST_PATH)
    steps: int = option(12, "Evenly spaced dates, the last at the horizon.", ge=1)
    paths: int = option(10_000, "How many to simulate.", ge=1)
    seed: int = VaRConfig.shared("seed")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.steps > self.horizon:
            raise InputError(
                f"{self.steps:,} steps do not fit in a horizon of {self.horizon:,} business days. "
                f"Set steps to {self.horizon:,} or fewer."
            )

    def check_size(self, drivers: int) -> None:
        """Refuse a simulation of so many drivers if it is too large."""
        where = f"{self.paths:,} paths of {drivers:,} drivers"
        PATH_VALUES.check(self.paths * self.steps * drivers, f"{where} at {self.steps:,} steps")
        PATH_MONTHS.check(self.paths * (self.horizon // 21) * drivers, f"{where} over {self.horizon:,} days")
