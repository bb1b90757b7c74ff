"""The options of trades that follow a benchmark."""

# ruff: noqa: RUF009 (`option` makes a field, as `dataclasses.field` does)
from dataclasses import dataclass
from typing import Any

from risk.core.options import Options, option


@dataclass(frozen=True)
class TrackingTradesConfig(Options):
    """The arguments of `tracking_trades` that say what the trades are to do."""

    target_bp: float | None = option(
        None, "The tracking error to reach, in bp a year. By default the least.", ge=0, metavar="BP"
    )
    turnover: float | None = option(
        None,
        "The most turnover: the lesser of purchases and sales, as a fraction of net assets.",
        ge=0,
        le=2,
        advice="Give a fraction of net assets from 0 to 2: write 0.1 for 10%.",
        metavar="FRACTION",
    )
    max_bonds: int | None = option(None, "The most securities to hold after the trades.", ge=1, metavar="N")
    max_trades: int | None = option(None, "The most securities to trade.", ge=1, metavar="N")
    lot: Any = option(
        None, "Trade multiples of this face; 0 for any. Default: 1,000.", metavar="SIZE", flag_type=float
    )
    minimum: Any = option(
        None, "The least face to trade, or to leave of a holding.", metavar="SIZE", flag_type=float
    )
    cash: float = option(0.0, "New money to invest, or if negative to raise.", metavar="AMOUNT")
    spend_cash: bool = option(False, "Let the trades spend the cash that the book holds.")
    long_only: bool = option(True, "Sell only what the book holds.")
    self_financing: bool = option(
        True, "Purchases equal sales and new money. Otherwise cash is lent or borrowed."
    )
    memory: str = option(
        "current", "The covariance's memory, as in tracking error.", choices=("current", "through-the-cycle")
    )
