"""Finds the units that a filer uses for rates and exchange rates, which only the whole filing can show."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from statistics import median

from risk.ingest.nport.document import RULES, Holding

_HIGHEST_DECIMAL = 0.1  # a typical rate below this is a decimal
_LEAST_PERCENT = 0.3  # and none that is a decimal lies above this


@dataclass(frozen=True)
class FilingUnits:
    """A filing's date and units.

    The scales turn its coupons and its swaps' rates into percent. `dollars_per_unit` is true if its exchange
    rates are dollars for one unit of a currency, and false if they are units for a dollar.
    """

    as_of: date
    coupon_scale: float
    swap_scale: float
    dollars_per_unit: bool

    @classmethod
    def of(cls, holdings: list[Holding], as_of: date) -> "FilingUnits":
        """The units that most of the holdings show."""
        coupons = (each.debt.number("annualizedRt") for each in holdings if each.debt)
        swaps = (
            legs.number("fixedRecDesc@fixedRt", "fixedPmntDesc@fixedRt")
            for each in holdings
            if each.asset == "DIR"
            for legs in (each.derivative, each.underlying)
        )
        inverted = 0
        for each in holdings:
            if (rate := each.own.number("currencyConditional@exchangeRt")) > 0 and rate != 1:
                side = (each.currency in RULES["below_a_dollar"]) - (each.currency in RULES["above_a_dollar"])
                inverted += side if rate < 1 else -side
        return cls(as_of, _scale(coupons), _scale(swaps), inverted > 0)

    def local_value(self, holding: Holding) -> float:
        """A holding's value in its own currency, or NaN if the filing has no rate for it."""
        if holding.currency == "USD":
            return holding.value
        rate = holding.own.number("currencyConditional@exchangeRt")
        if not rate > 0 or rate == 1:
            return float("nan")
        return holding.value / rate if self.dollars_per_unit else holding.value * rate

    def years_to(self, day: date) -> float:
        """The years from the filing's date to a day."""
        return (day - self.as_of).days / 365.25


def _scale(rates: Iterable[float]) -> float:
    """100 if the rates are decimals, and 1 if they are in percent."""
    given = sorted(abs(rate) for rate in rates if abs(rate) > 0)
    is_decimal = given and median(given) < _HIGHEST_DECIMAL and given[len(given) * 9 // 10] < _LEAST_PERCENT
    return 100.0 if is_decimal else 1.0
