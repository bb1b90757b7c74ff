"""Reads the ranges that a limit may name: of tenors, such as "2Y to 5Y", and of ratings."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from risk.core.arrays import Floats, Mask
from risk.core.errors import InputError
from risk.market.tenors import Tenor, parse_tenor
from risk.pricing import RATINGS, read_rating

UNRATED = "unrated"
HIGH_YIELD = RATINGS[RATINGS.index("BB") :]
INVESTMENT_GRADE = RATINGS[: RATINGS.index("BB")]

_NUMBER = r"\d+(?:\.\d+)?"
_TENOR = rf"{_NUMBER}[DWMY]"
_DASH = "[-\u2013]"
# Each form of a range of tenors, without spaces, and whether it takes in its start and its end.
_FORMS = (
    (rf"(?P<start>{_NUMBER}[DWMY]?)(?:TO|{_DASH})(?P<end>{_TENOR})", True, True),
    (rf"(?:UPTO|<=)(?P<end>{_TENOR})", True, True),
    (rf"(?:UNDER|BELOW|<)(?P<end>{_TENOR})", True, False),
    (rf"(?:OVER|ABOVE|BEYOND|>)(?P<start>{_TENOR})", False, True),
    (rf"(?P<start>{_TENOR})(?:\+|AND(?:OVER|ABOVE|LONGER))", True, True),
)
_DOWN = r"(.+?) +(?:and|or|&) +(?:below|lower|worse|under)"
_UP = r"(.+?) +(?:and|or|&) +(?:above|higher|better|over)"


@dataclass(frozen=True)
class TenorRange:
    """The tenors from `start` to `end`, on one `curve` or on all.

    An end that is None is unbounded. `from_start` and `to_end` say whether each end is included.
    """

    curve: str
    start: Tenor | None
    end: Tenor | None
    from_start: bool
    to_end: bool

    def contains(self, places: Floats, place_of: Callable[[Tenor], float]) -> Mask:
        """Which of `places` lie in the range. `place_of` puts a tenor on their scale, such as years."""
        start = place_of(self.start) if self.start else -np.inf
        end = place_of(self.end) if self.end else np.inf
        after = places >= start if self.from_start else places > start
        return after & (places <= end if self.to_end else places < end)

    def ends_at_start_of(self, other: "TenorRange") -> bool:
        """Whether this range ends at, and includes, the tenor at which another starts."""
        meets = self.end is not None and self.end == other.start
        return meets and self.to_end and self.curve.lower() == other.curve.lower()


def tenor_range(text: str) -> TenorRange | None:
    """The range in a text such as "2Y to 5Y", "SOFR:2-5Y" or "over 10Y". None if it is not a range."""
    curve, _, written = text.rpartition(":")
    for pattern, from_start, to_end in _FORMS:
        if found := re.fullmatch(pattern, "".join(written.upper().split())):
            first, last = found.groupdict().get("start", "0"), found.groupdict().get("end")
            if last and first[-1].isdigit():
                first += last[-1]
            start = parse_tenor(first) if float(first.rstrip("DWMY")) else None
            end = parse_tenor(last) if last else None
            if start and end and start.years >= end.years:
                raise InputError(f"tenor is {text!r}. Put the shorter tenor first, as in '2Y to 5Y'.")
            return TenorRange(curve.strip(), start, end, from_start, to_end)
    return None


def rating_range(text: str) -> tuple[str, ...]:
    """The ratings, without notches, in a text such as "BBB", "BB and below", "AA to A" or "HY"."""
    words = " ".join(text.split())
    if words.lower() in (UNRATED, "not rated", "nr"):
        return (UNRATED,)
    if found := re.fullmatch(_DOWN, words, re.IGNORECASE):
        return RATINGS[_rank(found[1], text, "+1") :]
    if found := re.fullmatch(_UP, words, re.IGNORECASE):
        return RATINGS[: _rank(found[1], text, "-3") + 1]
    if found := re.fullmatch(r"(.+?) to (.+)", words, re.IGNORECASE):
        best, worst = sorted(found.groups(), key=lambda end: read_rating(end)[0])
        return RATINGS[_rank(best, text, "+1") : _rank(worst, text, "-3") + 1]
    rating, grade = read_rating(words)
    if rating < 0 <= grade:
        return (INVESTMENT_GRADE, HIGH_YIELD)[grade]
    return (RATINGS[_rank(words, text)],)


def _rank(word: str, text: str, notches: str = "") -> int:
    """A rating's index in `RATINGS`.

    Ratings are compared without notches, so only `notches` may follow the letters: those that leave the range
    unchanged, as the + in "BB+ and below" does.
    """
    place = read_rating(word)[0]
    if place < 0 or not re.fullmatch(r"[A-Za-z]+[-+123]?", word):
        raise InputError(f"rating is {text!r}. Write one such as 'BBB', 'BB and below', 'AA to A' or 'HY'.")
    if not word[-1].isalpha() and word[-1] not in notches:
        raise InputError(
            f"rating is {text!r}, but ratings are read without notches. Write {RATINGS[place]} for all of "
            "its notches, or pick the cell's text with where."
        )
    return place
