"""The conventions of each bond market, the governments that issue in them, and whose curve a curve is."""

import re
from dataclasses import dataclass
from functools import cache

from risk.core.bundled import profile


@dataclass(frozen=True)
class BondMarket:
    """One market's conventions. `data/profiles/bond_markets.toml` describes the fields."""

    name: str
    frequency: int
    day_count: str
    settlement_days: int
    record_days: int = 0
    record_calendar_days: bool = False
    floor: bool = False
    currency: str = ""
    issuers: tuple[str, ...] = ()


@dataclass(frozen=True)
class Government:
    """A government, and the patterns that find it. `data/profiles/bond_markets.toml` describes the fields."""

    code: str
    currency: str
    market: str
    isin: str
    country: str
    identifiers: str = ""
    bonds: str = ""
    benchmark: bool = False


class UsualCoupons(int):
    """A default number of coupons a year.

    The type marks that the user did not state it, so a market may replace it once it knows the curve's
    issuer.
    """


@cache
def bond_markets() -> dict[str, BondMarket]:
    """The markets by name."""
    return {name: BondMarket(name, **fields) for name, fields in profile("bond_markets")["markets"].items()}


@cache
def governments() -> tuple[Government, ...]:
    """The governments whose conventions are known. Arrays refer to one by its place here."""
    return tuple(
        Government(code, **fields) for code, fields in profile("bond_markets")["governments"].items()
    )


@cache
def curve_governments(currency: str, name: str = "", source: str = "") -> tuple[int, ...]:
    """The governments whose bonds have no credit spread over a curve, as positions in `governments()`.

    If the curve's name or its source names one government, it is that one. Otherwise they are the benchmark
    issuers of its currency, the main one first.
    """
    local = {place: each for place, each in enumerate(governments()) if each.currency == currency}
    for text, shortest in ((name, 2), (source, 4)):  # in a title, "at" and "it" are not countries
        words = re.findall("[a-z]+", text.lower())
        named = [
            place
            for place, each in local.items()
            if any(
                re.fullmatch(each.bonds, word) or (len(word) >= shortest and re.fullmatch(each.country, word))
                for word in words
            )
        ]
        if len(named) == 1:
            return tuple(named)
    return tuple(place for place, each in local.items() if each.benchmark)


def is_credit_curve(name: str) -> bool:
    """Whether a curve's name says that it is of companies, agencies or municipalities."""
    credit = profile("issuers")["curves"]["credit"]
    return any(re.fullmatch(credit, word) for word in re.findall("[a-z]+", name.lower()))


def usual_coupons(currency: str | None, name: str = "", source: str = "") -> UsualCoupons:
    """The coupons a year of the bonds behind a par curve that does not say: those of its government.

    Examples
    --------
    >>> usual_coupons("EUR"), usual_coupons("EUR", "BTP"), usual_coupons("USD"), usual_coupons(None)
    (1, 2, 2, 2)
    """
    own = curve_governments((currency or "").upper(), name, source)
    return UsualCoupons(bond_markets()[governments()[own[0]].market if own else "other"].frequency)
