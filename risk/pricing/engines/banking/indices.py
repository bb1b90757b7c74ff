"""The indices that loans and deposits follow: swap indices, prime, Treasury yields and the like."""

import re
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.core.bundled import profile
from risk.dates.days import add_months
from risk.market.indices import Index, find_index, indices

FIXED_RATE = re.compile(r"(fixed|fix|fxd)( rate)?|f|none|n ?a|no index|not applicable|0|")
"""The ways in which an index column, as `plain_text`, says that the rate is fixed."""
_UNITS = {"d": 0, "w": 0, "m": 1, "y": 12}
_TENOR = re.compile(r"(?<!\d)(\d{1,3}) ?(d(?:ays?)?|w(?:ks?|eeks?)?|m(?:os?|ths?|onths?)?|y(?:rs?|ears?)?)\b")
_NUMBERS = {"one": 1, "two": 2, "three": 3, "five": 5, "six": 6, "seven": 7, "ten": 10, "twelve": 12}
_PERIODS = {
    0: "d|daily|immediate(ly)?|overnight|float(ing)?|continuous|w|weekly",
    1: "m|monthly",
    3: "q|qtr|qtrly|quarterly",
    6: "s|sa|s a|semi|semi ?annual(ly)?",
    12: "a|y|annual(ly)?|yearly",
}
_FILLER = re.compile(r"\b(rate|index|yield|avg|average|weekly|daily|monthly)\b")
_HALF_YEAR = 6
LONGEST_TENOR = 360  # months


@dataclass(frozen=True)
class Family:
    """An index without its tenor. `market` is the matching swap index, if any. See `banking.toml`."""

    name: str
    currency: str = ""
    curve: str = "swap"
    has_tenor: bool = False
    over: float = 0.0
    administered: bool = False
    words: str = ""
    market: Index | None = None


@cache
def families() -> tuple[Family, ...]:
    """Every family. The first is for a floating rate that names no index, and so follows its own curve."""
    return (
        Family("", has_tenor=True),
        *(Family(index.name, index.currency, market=index) for index in indices()),
        *(Family(name, **fields) for name, fields in profile("banking")["indices"].items()),
    )


def plain_text(text: str) -> str:
    """In lower case, with spaces for punctuation and digits for small numbers."""
    text = " ".join(re.findall(r"\d+|[^\W\d_]+|€", text.lower().removesuffix(".0")))
    return " ".join(str(_NUMBERS.get(word, word)) for word in text.split())


def months_in(text: str) -> int | None:
    """A period such as "quarterly", "5Y" or "60" in months, with 0 for daily, or None for other text.

    Parameters
    ----------
    text : str
        A cell.

    Returns
    -------
    int or None
        Days and weeks are rounded to months.
    """
    text = plain_text(text)
    if re.fullmatch(r"\d{1,6}", text):
        return int(text)
    if found := _TENOR.fullmatch(text):
        count, unit = int(found[1]), found[2][0]
        return count * _UNITS[unit] or round(count / (30.4 if unit == "d" else 4.35))
    return next((months for months, words in _PERIODS.items() if re.fullmatch(words, text)), None)


@lru_cache(maxsize=4096)
def read_index(text: str, reset_months: int = 0) -> tuple[int, int] | None:
    """The index that a cell names, as its place in `families` and its tenor in months, or None.

    An index that states no tenor takes that of the resets. An average of an overnight rate counts as that
    rate.

    >>> [(families()[k].name, n) for k, n in map(read_index, ("WSJ Prime", "5 Yr CMT", "30-day avg SOFR"))]
    [('PRIME', 0), ('CMT', 60), ('SOFR', 1)]
    """
    plain = plain_text(text)
    tenor = _TENOR.search(plain)
    months = (months_in(tenor[0]) or 0) if tenor else reset_months
    bare = " ".join(_FILLER.sub(" ", _TENOR.sub(" ", plain)).split())
    known = families()
    for place, family in enumerate(known):
        if family.words and re.fullmatch(family.words, bare):
            return (place, min(months or 12, LONGEST_TENOR)) if family.has_tenor else (place, 0)
    index = find_index(text) or find_index(f"{bare} {months or 1}M") or find_index(bare)
    if index is None:
        return None
    return [family.market for family in known].index(index), index.months or (months if tenor else 0)


@dataclass(frozen=True)
class Fixings:
    """The distinct fixings of one index. Each is the rate from `start` to `end`, and neither day is past.

    `years` is the time until the fixing is known, and `share` is the part of it that scenarios can still
    move. If `is_yield`, it is a par yield with semi-annual coupons. Otherwise it is simple interest on a year
    of `days_a_year`.
    """

    day: int
    start: Ints
    end: Ints
    years: Floats
    share: Floats
    months: int
    is_yield: bool
    days_a_year: int

    def growth(self, logs: Floats) -> Floats:
        """P(start) / P(end), fixing x scenario, from log discount factors that are day ahead x scenario."""
        return np.exp(logs[self.start - self.day] - logs[self.end - self.day])

    def rates(self, logs: Floats) -> Floats:
        """The forward rates in percent, fixing x scenario, from the same log discount factors."""
        growth = self.growth(logs)
        if not self.is_yield:
            return (growth - 1) * self._per_growth[:, None]
        annuity, opening = np.zeros_like(growth), logs[self.start - self.day]
        for months in range(self.months, 0, -_HALF_YEAR):
            paid = logs[add_months(self.start, months) - self.day]
            annuity += np.exp(paid - opening) * min(months, _HALF_YEAR) / 12
        return 100 * (1 - 1 / growth) / annuity

    def slopes(self, growth: Floats) -> Floats:
        """The derivative of each fixing's open part to its growth. For a par yield this is approximate."""
        return self.share * (1200 / self.months / growth if self.is_yield else self._per_growth)

    @property
    def _per_growth(self) -> Floats:
        return 100 * self.days_a_year / (self.end - self.start)
