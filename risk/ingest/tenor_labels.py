"""The tenor in a label as people and publishers write it: 10 Yr, 120M, ten-year, 0.25, DGS10, SR_7Y6M."""

import re
from functools import lru_cache
from typing import NamedTuple

from risk.core.bundled import profile
from risk.core.limits import MATURITY
from risk.market.tenors import Tenor, find_tenor
from risk.tables.vocabulary import patterns, words

_PROFILE = profile("curves")
_UNITS = {letter: "|".join(forms) for letter, forms in _PROFILE["tenor_units"].items()}
_UNIT = "|".join(_UNITS.values())
_SPELT = _PROFILE["numbers"]
_COUNT = r"(?<!\d)(?<!\d[.,])(\d{1,5}(?:[.,]\d{1,12})?)"
_LENGTH = re.compile(rf"{_COUNT}[-_. ]{{0,3}}({_UNIT})(?![^\W\d_])")
_UNIT_FIRST = re.compile(rf"(?:^|[_ ])(y|yr|years?|m|months?)[_ ]?{_COUNT}$")
# Digits and letters that only look like a tenor, because they are part of a code or a year.
_IN_CODES = re.compile(
    r"(?<=[a-z])\d+[adjw]\b|\d[adjmw]\d|\dy\d+(?![\d ]*m)|"
    rf"(?<![\d.,])(?!1[0-8]\d\d ?({_UNITS['M']})\b)\d{{4,}}(?! ?d)"
)
_RANGE = re.compile(
    rf"\d ?({_UNIT})? ?(to|bis|-|\u2013|x|/) ?\d+ ?-?({_UNIT})\b|"
    r"\b(over|under|more than|up to)[ .]\d|\d ?\+|[<>] ?\d"
)
_YEARS_AND_MONTHS = re.compile(rf"\d[-_. ]{{0,3}}({_UNITS['Y']})(?:[-_., ]|and){{0,5}}\d")
# The tenor of a swap's floating index, as in "10Y Euribor 6M", "6M Euribor 10Y" or "Swap 10Y vs 6M".
_RESET = rf"(?<![\d.,])(?:1|3|6|12)[-_ ]?(?:{_UNITS['M']})(?![a-z])"
_INDEX_TENORS = [
    re.compile(rf"(ibor|term sofr)[-_ ]*{_RESET}"),
    re.compile(rf"{_RESET}[-_ ]*([a-z]*ibor|(cme )?term sofr)"),
    re.compile(rf"(\bvs?\.?|against|/|\() ?{_RESET}"),
]


class Code(NamedTuple):
    """A publisher's series code, as the curves profile describes it."""

    pattern: str
    says: str
    currency: str


_CODES = [(re.compile(code["pattern"]), Code(**code)) for code in _PROFILE["codes"]]


@lru_cache(maxsize=4096)
def find_code(label: str) -> tuple[Tenor, Code] | None:
    """The tenor and meaning of a publisher's series code."""
    text = label[:300].upper().rpartition("/")[2]
    text = re.sub(r"^(SECURITY|TICKER) |( [A-Z]{3,4})? (INDEX|CURNCY|GOVT)$", "", text)
    for pattern, code in _CODES:
        if found := pattern.fullmatch(text):
            per_year = {"y": 1, "m": 12, "c": 100}
            years = sum(
                float(_PROFILE["terms"].get(n) or n.replace("_", ".")) / per_year[k[0]]
                for k, n in found.groupdict().items()
                if n
            )
            return (Tenor.of_years(years), code) if 0 < years <= MATURITY.most else None
    return None


@lru_cache(maxsize=4096)
def tenor_in(label: str) -> Tenor | None:
    """The one length of time that a label names. A range or a pair of tenors names none.

    The exception is a swap's maturity beside the tenor of its floating index.

    >>> [str(tenor_in(label)) for label in ("10 Yr", "1.5 Month", "1y 6m", "Ten-year yield", "3 to 5 year")]
    ['10Y', '1.5M', '18M', '10Y', 'None']
    """
    text = " ".join(label[:600].lower().split())
    if re.fullmatch(r"'?(\d{3}[a-z\d]{5}\d|[a-z]{2}[a-z\d]{9}\d)'?", text):  # a CUSIP or ISIN
        return None
    if re.fullmatch(r"o/?n|overnight", text):
        return Tenor(days=1)
    text = re.sub(rf"\b({'|'.join(_SPELT)})\b", lambda found: str(_SPELT[found[0]]), text)
    if re.search("swap|irs|ibor|term sofr", text) and len(_LENGTH.findall(text)) == 2:
        text = next((form.sub(" ", text, 1) for form in _INDEX_TENORS if form.search(text)), text)
    if _RANGE.search(text) or re.search(r"\d[ym][ x_]?\d+y", text):
        return None
    text = _IN_CODES.sub("x", text)
    lengths = list(dict.fromkeys((n.replace(",", "."), _letter(unit)) for n, unit in _LENGTH.findall(text)))
    if not lengths and (found := _UNIT_FIRST.search(text)):
        lengths = [(found[2].replace(",", "."), _letter(found[1]))]
    if [unit for _, unit in lengths] == ["Y", "M"] and not re.search(r"-\s*\d+\s*m", text[1:]):
        lengths = lengths if float(lengths[1][0]) < 12 and _YEARS_AND_MONTHS.search(text) else []
    elif len(lengths) != 1:
        return None
    tenor = find_tenor("".join(count + unit for count, unit in lengths))
    return tenor if tenor and tenor.years else None


def _letter(unit: str) -> str:
    return next(letter for letter, spellings in _UNITS.items() if re.fullmatch(spellings, unit))


def bare_number(label: str) -> float | None:
    """A label that is only a positive number, such as a year fraction."""
    number = float(label.replace(",", ".")) if re.fullmatch(r"\d{0,5}[.,]?\d{1,20}", label) else 0
    return number or None


def unit_in(text: str) -> str | None:
    """Y, M, W, D or B (business days), if the text names one unit, as "Maturity (months)" does."""
    found = [
        letter for letter, forms in patterns("curves", "bare_units").items() if forms.search(words(text))
    ]
    return found[0] if len(found) == 1 else None


def without_tenor(label: str) -> str:
    """What a label says besides its tenor: "gacgb index" of both GACGB3M Index and GACGB10 Index."""
    return words(re.sub(r"\d+", " ", _LENGTH.sub(" ", label[:600].lower())))
