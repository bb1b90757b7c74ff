"""The choices that every series of a VaR backtest shares."""

from dataclasses import dataclass

from risk.config.var import VaRConfig
from risk.core.options import Options, option


@dataclass(frozen=True)
class BacktestConfig(Options):
    """The arguments of `backtest`, other than its dates and its lists of levels, methods and tags."""

    horizon: int | None = VaRConfig.shared(
        "horizon", default=None, help="Business days. Default: one step of the history, so 5 if it is weekly."
    )
    paths: int | None = VaRConfig.shared(
        "paths",
        help="Scenarios for each day. Default: 1,024, or 4,096 with options or futures; more above 99%.",
    )
    seed: int = VaRConfig.shared("seed")
    overlapping: bool = option(False, "Forecast every day. Tests still use horizons that do not overlap.")
    factors: int = VaRConfig.shared("factors")
    window: int | None = VaRConfig.shared("window")
