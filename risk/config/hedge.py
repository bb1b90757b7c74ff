"""The options of a hedge and of relative value."""

# ruff: noqa: RUF009 (`option` makes a field, as `dataclasses.field` does)
from dataclasses import dataclass
from typing import Any

from risk.config.var import VaRConfig
from risk.core.errors import InputError
from risk.core.options import Options, option

METHODS = {
    "min-variance": "Least variance",
    "factor-neutral": "Factor-neutral",
    "key-rate": "Key-rate matching",
    "dv01": "DV01",
    "min-es": "Least ES",
}
"""Each method's name and title."""

COMPARED = ("min-variance", "factor-neutral", "key-rate", "dv01")
"""The methods that a walk-forward test compares by default."""

DEFAULT_COST = 0.25
"""The cost of one purchase or sale, in bp of the instrument's quote."""

CURVE_MODELS = {"svensson": "Svensson", "nelson-siegel": "Nelson-Siegel", "spline": "Spline"}
"""The name and title of each curve that can be fitted to bond prices."""

LEAST_DATES = 30
"""The shortest window of relative value."""


@dataclass(frozen=True)
class HedgeConfig(Options):
    """The arguments of `hedge` that say what the trades are to do.

    An option typed `Any` may be a table or a book in Python, so `risk.hedging.request` checks it.
    """

    method: str = option("min-variance", "How sizes are chosen.", choices=METHODS, noun="hedging method")
    factors: Any = option(None, "For factor-neutral: 1 to 3, or names.", metavar="N|LIST", flag_type=str)
    target: Any = option(None, "A benchmark or liabilities to match.", metavar="PATH", flag_type=str)
    keep: Any = option(None, "Factors to leave as they are, such as twist.", metavar="LIST", flag_type=str)
    best: int | None = option(None, "Use at most this many instruments.", ge=1, metavar="N")
    limits: Any = option(None, "The most to hold of any instrument, either way.", metavar="SIZE")
    long_only: bool = option(False, "Sell only what the book holds.")
    lot: Any = option(None, "Trade multiples of this amount; 0 for any.", metavar="SIZE", flag_type=float)
    cost: Any = option(None, f"Cost in bp of yield. Default: {DEFAULT_COST}.", metavar="BP", flag_type=float)
    budget: float | None = option(None, "The most that trading may cost.", ge=0, metavar="AMOUNT")
    confidence: float = VaRConfig.shared("confidence")
    horizon: int = VaRConfig.shared("horizon")
    seed: int = VaRConfig.shared("seed")

    def __post_init__(self) -> None:
        super().__post_init__()
        VaRConfig(self.confidence, self.horizon)  # refuses a confidence that would take too many paths
        if self.factors is not None and self.method != "factor-neutral":
            cause = f"The method {self.method} takes no factors."
            raise InputError(cause, "method", ["factor-neutral"], purpose="To be neutral to them")


@dataclass(frozen=True)
class RelativeValueConfig(Options):
    """The arguments of `rich_cheap`, `curve_trades` and `bond_curve`."""

    window: int = option(250, "The latest dates, over which means are taken.", ge=LEAST_DATES)
    factors: int = option(3, "The first 1, 2 or 3 of shift, twist and curvature.", ge=1, le=3)
    horizon: int = option(21, "Business days of reversion, carry and roll-down.", ge=1, le=250)
    top: int = option(20, "How many spreads and butterflies to list.", ge=1)
    model: str = option(
        "svensson", "The curve fitted to bond prices.", choices=CURVE_MODELS, noun="curve model"
    )
