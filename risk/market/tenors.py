"""Tenors: lengths of time such as 3M, 1.5M or 10Y, and their one spelling."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from risk.core.errors import InputError
from risk.core.limits import MATURITY

_PLAIN = re.compile(r"(?:(\d{1,4})Y)?(\d{1,6}(?:\.\d{1,12})?)([DWMY])")


@dataclass(frozen=True)
class Tenor:
    """Whole calendar months, or else a number of days (1.5M is 45 days)."""

    months: int = 0
    days: int = 0

    @classmethod
    def of_years(cls, years: float) -> "Tenor":
        """The tenor nearest to a year fraction: 0.25 is 3M and 0.0833 is 1M."""
        MATURITY.check(years, "Tenor")
        months = years * 12
        if abs(months - round(months)) < 0.045 and round(months):
            return cls(months=round(months))
        halves = months < 12 and abs(months * 2 - round(months * 2)) < 0.01
        return cls(days=round(months * 30 if halves else years * 365))

    @property
    def years(self) -> float:
        """The nominal length in years, for ordering and drawing."""
        return self.months / 12 + self.days / (360 if self._half_months else 365)

    @property
    def _half_months(self) -> bool:
        return self.days % 30 == 15 and 30 < self.days < 360

    def __str__(self) -> str:
        if self.months:
            return f"{self.months}M" if self.months % 12 else f"{self.months // 12}Y"
        if self._half_months:
            return f"{self.days / 30:g}M"
        return f"{self.days}D" if self.days % 7 or not self.days else f"{self.days // 7}W"


@lru_cache(maxsize=4096)
def find_tenor(label: str) -> Tenor | None:
    """The tenor in a plain label (10Y, 120m, 1.5M, 13W, 1Y6M), or None if it is not one."""
    match = _PLAIN.fullmatch(label.strip().upper())
    if not match or (match[1] and match[3] != "M"):
        return None
    count, unit = float(match[2]), match[3]
    if unit in "DW":
        days = round(count * (7 if unit == "W" else 1))
        MATURITY.check(days / 365.25, f"Tenor {label}")
        return Tenor(days=days)
    return Tenor.of_years(int(match[1] or 0) + (count if unit == "Y" else count / 12))


def parse_tenor(label: object) -> Tenor:
    """The tenor in a plain label, or an `InputError`."""
    tenor = find_tenor(str(label))
    if tenor is None or not tenor.years:
        raise InputError(f"{label!r} is not a tenor. Write a length of time such as 3M, 18M or 10Y.")
    return tenor


def tenor_years(labels: Iterable[object]) -> list[float]:
    """The length in years of each label in an iterable."""
    return [parse_tenor(label).years for label in labels]
