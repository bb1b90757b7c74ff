"""The options of a bank's income, earnings at risk and outlier tests."""

from dataclasses import dataclass

from risk.config.stress import StressConfig
from risk.config.var import VaRConfig, check_paths_in_tail
from risk.core.options import Options, option

LONGEST_PROJECTION = 60
"""The longest projection of income, in months."""

BALANCE_SHEETS = {"constant": "Constant", "run-off": "Running off"}
BASE_RATES = {"unchanged": "Today's rates", "forwards": "Forward rates"}
SCENARIO_SETS = {
    "basel": "Basel's shocks",
    "ramps": "Ramps",
    "factors": "Factor shocks",
    "curve": "Curve shapes",
    "episodes": "Episodes",
}
USUAL_SETS = ("basel", "ramps")
VALUE_RULES = {"basel": "Basel", "eu": "EU"}


@dataclass(frozen=True)
class IncomeConfig(Options):
    """The arguments of `net_interest_income`, `earnings_at_risk` and `outlier_tests`. Each uses a few."""

    months: int = option(12, "The length of the projection.", ge=1, le=LONGEST_PROJECTION)
    balance_sheet: str = option(
        "constant",
        "Whether what is repaid is replaced by like business, or leaves.",
        choices=BALANCE_SHEETS,
        noun="balance sheet",
    )
    base_rates: str = option(
        "unchanged",
        "Whether the base case keeps today's curves, or follows their forward rates.",
        choices=BASE_RATES,
        noun="base case",
    )
    horizon: int = StressConfig.shared(
        "horizon", default=250, help="Business days behind a shock that is given in standard deviations."
    )
    confidence: float = VaRConfig.shared("confidence")
    paths: int = option(4000, "How many paths of the curves to simulate.", ge=2, le=100_000)
    seed: int = VaRConfig.shared("seed")
    tier1: float | None = StressConfig.shared("tier1")
    value_rules: str = option(
        "basel",
        "Whose sizes, floor and sum over currencies the test of economic value follows.",
        choices=VALUE_RULES,
        noun="set of rules",
    )

    def check_tail(self) -> None:
        """Refuse too few paths for the confidence."""
        check_paths_in_tail(self.paths, self.confidence)
