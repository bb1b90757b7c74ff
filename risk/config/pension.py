"""The options of a pension fund's analyses."""

# ruff: noqa: RUF009 (`option` makes a field, as `dataclasses.field` does)
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from risk.config.hedge import HedgeConfig
from risk.config.var import LONGEST_STATIC_HORIZON, VaRConfig
from risk.core.errors import InputError, check_choice, check_float
from risk.core.options import Options, option

YEAR = 261
"""The number of weekdays in a year."""

ELIGIBLE = {
    "cash": "Cash alone",
    "government": "Cash and government bonds",
    "corporate": "Also investment-grade credit",
    "equity": "Also shares",
}
"""What may be posted as collateral. Each choice takes in those before it."""

MATCHES = {"tenor": "At every tenor", "total": "In total, with least variance"}
"""Where a hedge must reach its target."""

_RATIO = "Give a fraction from 0 to 2: write 0.9 for 90%."


@dataclass(frozen=True)
class SurplusConfig(Options):
    """The arguments of `surplus_at_risk` that choose the measure and the assumptions."""

    confidence: float = VaRConfig.shared("confidence", default=0.95, help="A fraction: 0.95 is 1 in 20.")
    horizon: int = VaRConfig.shared(
        "horizon", default=YEAR, ge=LONGEST_STATIC_HORIZON + 1, help="Business days."
    )
    method: str = VaRConfig.shared("method")
    paths: int | None = VaRConfig.shared("paths", default=16_384, help="Simulated paths.")
    seed: int = VaRConfig.shared("seed")
    contributions: float = option(
        0.0, "What the sponsor and the members pay in over the horizon.", metavar="AMOUNT"
    )
    cash_return: float | None = option(
        None,
        "What cash earns and overnight borrowing costs, in percent a year. Default: the short rate.",
        ge=-10,
        le=100,
        metavar="PERCENT",
    )
    equity_premium: float = option(
        0.0, "What shares earn above cash, in percent a year.", ge=-20, le=20, metavar="PERCENT"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        _ = self.var_settings  # refuses too few or too many paths

    @property
    def var_settings(self) -> VaRConfig:
        """The same measure, as `value_at_risk` takes it."""
        return VaRConfig(self.confidence, self.horizon, self.method, self.paths, self.seed)


@dataclass(frozen=True)
class CollateralConfig(Options):
    """The arguments of `collateral_calls` that say what may be posted, and how much must be left."""

    eligible: str = option(
        "government",
        "What may be posted. Each choice takes in those before it.",
        choices=ELIGIBLE,
        noun="kind of eligible collateral",
    )
    haircuts: Any = option(
        None, "In percent, by kind: cash, government, corporate or equity. A kind that is named is eligible."
    )
    initial_margin: float = option(
        0.0, "Collateral that is held as initial margin, and so cannot meet a call.", ge=0, metavar="AMOUNT"
    )
    buffer: float = option(
        250.0, "The rise in yields that the collateral should withstand, in bp.", ge=1, le=1000, metavar="BP"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.haircuts, Mapping | None):
            raise InputError(f"haircuts is {self.haircuts!r:.80}. Give a table of percentages by kind.")
        for name, percent in (self.haircuts or {}).items():
            check_choice("kind of collateral", name, ELIGIBLE)
            if not 0 <= check_float(f"The haircut of {name}", percent) <= 100:
                raise InputError(f"The haircut of {name} is {percent:g}. Give it in percent, from 0 to 100.")


@dataclass(frozen=True)
class LiabilityHedgeConfig(Options):
    """The arguments of `hedge_liabilities` that say what the trades are to do."""

    ratio: float = option(
        1.0, "The hedge ratio to reach, as a fraction.", ge=0, le=2, advice=_RATIO, metavar="FRACTION"
    )
    inflation_ratio: float | None = option(
        None, "Another ratio for inflation. Default: the same.", ge=0, le=2, advice=_RATIO, metavar="FRACTION"
    )
    keep: str | None = option(
        None, "A hedge ratio to leave as it is.", choices=("rates", "inflation"), noun="ratio to keep"
    )
    match: str | None = option(
        None,
        "Where to reach it. Default: at every tenor, or in total with instruments of your own.",
        choices=MATCHES,
        noun="way to match",
    )
    lot: Any = HedgeConfig.shared("lot")
    cost: Any = HedgeConfig.shared("cost")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.keep == "inflation" and self.inflation_ratio is not None:
            raise InputError("The inflation hedge ratio is both to be kept and given a target. Choose one.")


def split_options(given: Mapping[str, Any], *models: type[Options]) -> list[dict[str, Any]]:
    """Share out keyword options among the models that declare them, and check them. Refuse an unknown one."""
    for name in given:
        check_choice("option", name, [name for model in models for name in model.options()])
    parts = [{name: value for name, value in given.items() if name in model.options()} for model in models]
    for model, own in zip(models, parts, strict=True):
        model(**own)
    return parts


def report_options(given: Mapping[str, Any]) -> list[dict[str, Any]]:
    """A report's `[analysis.pension]`, as the options of surplus at risk, of collateral and of the hedge."""
    labels = {name: given[name] for name in ("instruments", "tenors") if name in given}
    for name, value in labels.items():
        is_list = isinstance(value, list | tuple) and all(isinstance(label, str) for label in value)
        if not is_list and (name, value) not in (("instruments", "swaps"), ("instruments", "bonds")):
            kinds = '"swaps", "bonds" or ' if name == "instruments" else ""
            raise InputError(f'{name} is {value!r:.80}. Give {kinds}a list such as ["10Y", "30Y"].')
    others = {name: value for name, value in given.items() if name not in labels}
    *parts, hedge = split_options(others, SurplusConfig, CollateralConfig, LiabilityHedgeConfig)
    return [*parts, hedge | labels]
