"""Reads the class, currency, rating and sector of a spread history from its name."""

import re
from functools import lru_cache
from typing import NamedTuple

from risk.core.bundled import either, profile
from risk.market.credit.classes import CLASSES, GRADE_OF

_PROFILE = profile("credit")
_WORDS = _PROFILE["words"]
_CURRENCIES = {code: [code.lower()] for code in profile("series")["currencies"]} | _WORDS["currencies"]
_TICKER = re.compile(r"([A-Z]+)(?:\.(?:US|L|K|O|P|AS|MI|SW)| [A-Z]{2}(?: EQUITY)?)?(?: \([A-Z]{3}\))?")
_IMPLIED = re.compile(r"(.+) from (.+)")


class SeriesName(NamedTuple):
    """What a spread history's name says about it. A part that the name does not give is empty.

    `usual` is its usual level in bp. `fund` is the column of prices from which it is implied, if it is. It is
    `narrow` if it covers only some maturities, or only part of a class that is not split by rating.
    """

    credit_class: str
    currency: str
    rating: str
    sector: str
    usual: float
    narrow: bool = False
    fund: str = ""


def class_name(credit_class: str, currency: str) -> str:
    """The name of a class's driver where it has no history: "IG" in dollars, and otherwise "EUR IG"."""
    return credit_class if currency == "USD" else f"{currency} {credit_class}"


def implied_name(credit_class: str, currency: str, fund: str) -> str:
    """The name of the history that a fund's prices imply, such as "IG from LQD"."""
    return f"{class_name(credit_class, currency)} from {fund}"


def fund_ticker(column: str) -> str:
    """The bond fund that a column of prices is, such as "LQD" for "LQD US Equity", or else ""."""
    ticker = _TICKER.fullmatch(column.strip().upper())
    return ticker[1] if ticker and ticker[1] in _PROFILE["funds"] else ""


@lru_cache(maxsize=4096)
def read_name(name: str) -> SeriesName | None:
    """What a series of this name stands for, or None if it is no class's.

    >>> [read_name(name)[:3] for name in ("BAMLC0A4CBBB", "US High Yield OAS", "EUR IG")]
    [('IG', 'USD', 'BBB'), ('HY', 'USD', ''), ('IG', 'EUR', '')]
    >>> read_name("Ford BB") is None
    True
    """
    if (implied := _IMPLIED.fullmatch(name)) and fund_ticker(implied[2]) and (found := read_name(implied[1])):
        return found._replace(currency=found.currency or "USD", fund=implied[2])
    text = " ".join(re.findall(r"[a-z0-9]+", name.lower()))
    if codes := [word for word in text.upper().split() if word in _PROFILE["codes"]]:
        return _coded(*_PROFILE["codes"][codes[0]]) if len(set(codes)) == 1 else None
    text, maturity = _without(text, _WORDS["plain"]), False
    if (shorter := _without(text, _WORDS["maturity"])) != text:
        text, maturity = shorter, True
    classes, text = _take(text, _WORDS["classes"])
    sectors, text = _take(text, _WORDS["sectors"])
    currencies, text = _take(text, _CURRENCIES)
    ratings, text = _take(text, _WORDS["ratings"])
    grades = {*(GRADE_OF[rating] for rating in ratings), *(each for each in classes if each in ("IG", "HY"))}
    # Two ratings or two grades make a difference between spreads, not a spread.
    if text or max(len(ratings), len(grades), len(currencies), len(sectors)) > 1:
        return None
    if not (classes or ratings or sectors):
        return None
    currency, rating, sector = ("".join(part) for part in (currencies, ratings, sectors))
    if others := [each for each in classes if each not in ("IG", "HY", "corporate")]:
        usual = CLASSES[others[0]].level
        return SeriesName(others[0], currency, "", "", usual, maturity or bool(grades or sector))
    grade = next(iter(grades), "IG")
    return SeriesName(grade, currency, rating, sector, CLASSES[grade].usual_level(rating), maturity)


@lru_cache(maxsize=1024)
def broad_sector(sector: str) -> str:
    """A position's sector as the names of spread histories write it, such as "financial" for "Banking"."""
    found, _ = _take(" ".join(re.findall(r"[a-z]+", sector.lower())), _WORDS["sectors"])
    return next(iter(found), "")


def _coded(currency: str, credit_class: str, rating: str = "", usual: float = 0) -> SeriesName:
    level = usual or CLASSES[credit_class].usual_level(rating)
    return SeriesName(credit_class, currency, rating, "", level, narrow=bool(usual))


def _without(text: str, patterns: str | list[str]) -> str:
    return " ".join(re.sub(rf"\b(?:{either(patterns)})\b", " ", text).split())


def _take(text: str, table: dict[str, list[str]]) -> tuple[list[str], str]:
    """The keys whose words are in a text, and the text without those words."""
    found = []
    for key, patterns in table.items():
        if (rest := _without(text, patterns)) != text:
            found.append(key)
            text = rest
    return found, text
