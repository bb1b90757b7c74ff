"""The choices that define a VaR figure, checked once."""

from dataclasses import dataclass

from risk.core.errors import InputError
from risk.core.limits import PATHS
from risk.core.options import Options, option

LONGEST_HORIZON = 2520
"""The longest horizon of VaR, in business days: ten years."""

LONGEST_STATIC_HORIZON = 20
"""The longest horizon, in business days, for which scenarios are valued on today's date.

Over a longer horizon the book ages along simulated paths.
"""

LEAST_MOVES, LONGEST_WINDOW = 30, 4000
"""The fewest and the most past moves that a risk forecast rests on."""

METHODS = {
    "monte-carlo": "Monte Carlo",
    "through-the-cycle": "Through the cycle",
    "historical": "Historical",
    "filtered-historical": "Filtered historical",
    "parametric": "Parametric, delta",
    "delta-gamma": "Parametric, delta-gamma",
    "factor-normal": "Normal factors",
}
"""Each method's name and title."""

_USUAL_PATHS = 65_536
_FEWEST_PATHS, _FEWEST_LONG_PATHS = 4096, 16_384
_USUAL_MOVES, _LONG_MOVES = 2**25, 2**20  # budgets of paths x drivers, for short and long horizons
_TAIL_PATHS, _LONG_TAIL_PATHS = 10, 40  # the fewest paths beyond VaR
_WINDOWS = {"filtered-historical": 1000}
_WITHOUT_PATHS = ("historical", "filtered-historical", "parametric")


def check_paths_in_tail(paths: int, confidence: float) -> None:
    """Refuse a number of paths that would leave none beyond the quantile."""
    tail = 1 - confidence
    if paths * tail < 1 - 1e-9:
        raise InputError(
            f"{paths:,} paths leave none beyond a confidence of {confidence}. "
            f"Ask for at least {_TAIL_PATHS / tail:,.0f} paths, or a lower confidence."
        )


@dataclass(frozen=True)
class VaRConfig(Options):
    """The arguments of `value_at_risk` that choose the measure and the model."""

    confidence: float = option(
        0.99,
        "A fraction: 0.99 is 99%.",
        ge=0.5,
        lt=1,
        advice="Give a fraction from 0.5 up to 1: a finite number such as 0.99 for 99%.",
    )
    horizon: int = option(1, "Business days. Beyond 20 the book ages along paths.", ge=1, le=LONGEST_HORIZON)
    method: str = option(
        "monte-carlo", "How scenarios are made and valued.", choices=METHODS, noun="VaR method"
    )
    paths: int | None = option(
        None,
        "Simulated scenarios. Default: 65,536; fewer for many drivers, more at a very high confidence.",
        ge=100,
    )
    seed: int = option(0, "The same seed gives the same figures.", ge=0)
    factors: int = option(3, "Components of each curve, for factor-normal.", ge=1)
    window: int | None = option(
        None,
        "Past moves, for historical and factor-normal (500) and filtered-historical (1,000). "
        "A confidence that needs more takes up to 4,000.",
        ge=LEAST_MOVES,
        le=LONGEST_WINDOW,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        PATHS.check(self.paths_for(1), "paths" if self.paths else f"A confidence of {self.confidence}")
        if self.simulates and self.paths:
            check_paths_in_tail(self.paths, self.confidence)

    def paths_for(self, drivers: int) -> int:
        """The number of paths to simulate for so many drivers: `paths` if it is given, or else a default.

        The default is 65,536. It falls past 512 drivers, to bound the work, and rises if need be so that ten
        paths lie beyond VaR. Paths over a long horizon cost more and are not stratified, so their number
        falls to 16,384 at 64 drivers, and 40 must lie beyond VaR.
        """
        if self.paths:
            return self.paths
        drivers = max(drivers, 1)
        if self.is_long:
            affordable = max(_LONG_MOVES // drivers // 4096 * 4096, _FEWEST_LONG_PATHS)
            in_tail = _LONG_TAIL_PATHS
        else:
            affordable = max(_USUAL_MOVES // drivers, _FEWEST_PATHS)
            in_tail = _TAIL_PATHS
        return max(min(affordable, _USUAL_PATHS), round(in_tail / self.tail))

    @property
    def is_long(self) -> bool:
        """Whether the book ages along paths."""
        return self.horizon > LONGEST_STATIC_HORIZON

    @property
    def tail(self) -> float:
        """The probability of a loss beyond VaR."""
        return 1 - self.confidence

    @property
    def simulates(self) -> bool:
        """Whether the method draws random paths."""
        return self.method not in _WITHOUT_PATHS or (self.is_long and self.method == "parametric")

    @property
    def periods(self) -> int:
        """How many past moves the historical and factor-normal methods use.

        If the usual window would leave no scenario beyond VaR, the default is the longest window allowed.
        """
        usual = _WINDOWS.get(self.method, 500)
        is_too_few = self.method.endswith("historical") and usual * self.tail < 1 - 1e-9
        return self.window or (LONGEST_WINDOW if is_too_few else usual)

    @property
    def label(self) -> str:
        """Such as "1-day 99%"."""
        return f"{self.horizon}-day {self.confidence * 100:.10g}%"

    @property
    def titles(self) -> list[str]:
        """Such as "1-day 99% VaR" and "1-day 99% ES"."""
        return [f"{self.label} VaR", f"{self.label} ES"]

    @property
    def days(self) -> str:
        """The horizon in words, such as "10 business days"."""
        return "1 business day" if self.horizon == 1 else f"{self.horizon} business days"


@dataclass(frozen=True)
class StressedVaRConfig(Options):
    """The arguments of `stressed_var` that choose the measures and the period's length."""

    confidence: float = VaRConfig.shared("confidence", help="The confidence of VaR, as a fraction.")
    es_confidence: float = VaRConfig.shared(
        "confidence", default=0.975, help="The confidence of ES, as a fraction."
    )
    horizon: int = VaRConfig.shared("horizon", help="Business days, up to 20.")
    search: str = option(
        "es", "The measure to make largest.", choices=("es", "var"), noun="measure to search on"
    )
    window: int | None = VaRConfig.shared("window", help="Scenarios in a period. Default: a year's.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.horizon > LONGEST_STATIC_HORIZON:
            raise InputError(
                f"Stressed VaR rests on one year of history, which holds too few separate periods of "
                f"{self.horizon:,} business days for a quantile. It goes up to {LONGEST_STATIC_HORIZON}. "
                "For a longer one, use plain VaR, or replay the worst windows as a stress test.",
                "horizon",
                [10, LONGEST_STATIC_HORIZON],
                purpose="To measure stressed VaR",
            )
