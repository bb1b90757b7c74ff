"""The tenor in a label as people and publishers write it: 10 Yr, 120M, ten-year, 0.25, DGS10, SR_7Y6M."""

import re
from dataclasses import dataclass
from functools import lru_cache

from risk.core.limits import MATURITY
from risk.market.tenors import Tenor, find_tenor

_UNITS = {
    "Y": r"y|yrs?|years?|j|jahre?n?|jr|jaar|a|ans?|a[nñ]os?|ann[io]|år|年",
    "M": r"m|mos?|mths?|mons?|months?|monate?|mois|mes|meses|mesi|[かヶカ个]?月",
    "W": r"w|wks?|weeks?|wochen?|semaines?",
    "D": r"d|days?|tage?|jours?|d[ií]as?",
}
_UNIT = "|".join(_UNITS.values())
_NUMBERS = "one two three four five six seven eight nine ten eleven twelve"
_SPELT = {word: n for n, word in enumerate(_NUMBERS.split(), 1)} | {
    "fifteen": 15,
    "eighteen": 18,
    "twenty-five": 25,
    "twenty five": 25,
    "twenty": 20,
    "thirty": 30,
    "forty": 40,
    "fifty": 50,
}
_COUNT = r"(?<!\d)(?<!\d[.,])(\d{1,5}(?:[.,]\d{1,12})?)"
_LENGTH = re.compile(rf"{_COUNT}[-_. ]{{0,3}}({_UNIT})(?![^\W\d_])")
_UNIT_FIRST = re.compile(rf"(?:^|[_ ])(y|yr|years?|m|months?)[_ ]?{_COUNT}$")
_IN_CODES = re.compile(
    r"(?<=[a-z])\d+[adjw]\b|\d[adjmw]\d|\dy\d+(?![\d ]*m)|"
    rf"(?<![\d.,])(?!1[0-8]\d\d ?({_UNITS['M']})\b)\d{{4,}}(?! ?d)"
)
_RANGE = re.compile(
    rf"\d ?({_UNIT})? ?(to|bis|-|\u2013|x|/) ?\d+ ?-?({_UNIT})\b|"
    r"\b(over|under|more than|up to)[ .]\d|\d ?\+|[<>] ?\d"
)


@dataclass(frozen=True)
class Code:
    """What a publisher's series code says. `pattern` captures years as y, months as m, or hundredths as c."""

    pattern: str
    says: str
    currency: str


_TERMS = {"S": 5, "M": 10, "L": 20}
"""The Bank of England's short, medium and long, in years."""
_COUNTRIES = {"US": "USD", "GB": "GBP", "JP": "JPY", "CA": "CAD", "AU": "AUD", "NZ": "NZD", "CN": "CNY"}
_ANNUAL = {"(?:DE|FR|IT|ES|NL|BE|AT|EU)": "EUR", "CH": "CHF", "SE": "SEK", "NO": "NOK"}
_SPAN = r"(?:(?P<m>\d+)M|(?P<y>\d+)Y)"

# `says` is read like any description: see curve_meaning.
_CODES = (
    Code(r"[DW]?GS(?:(?P<m>\d+)MO?|(?P<y>\d+)(?:YR)?)", "par", "USD"),
    Code(r"[DW]?FII(?P<y>\d+)", "real par", "USD"),
    Code(r"[DWM]SWP(?P<y>\d+)|ICERATES1100USD(?P<y2>\d+)Y", "swap", "USD"),
    Code(r"[DW]?TB(?P<m>\d+)(?:MS|WK|YR)?|RIFSGFS[MWY](?P<m2>\d+).*", "bank discount", "USD"),
    Code(r"T(?P<y>\d+)YI(?:E|EM|FR)|BKEVEN(?:1?F)?(?P<y2>\d+)", "breakeven", "USD"),
    Code(r"T(?P<y>\d+)Y(?:\d+[YM]|FF)M?", "spread", "USD"),
    Code(r"RIFLGFC(?:M(?P<m>\d+)|Y(?P<y>\d+))_XII.*", "real par", "USD"),
    Code(r"RIFLGFC(?:M(?P<m>\d+)|Y(?P<y>\d+))_N.*", "par", "USD"),
    Code(r"RIFLDIY(?P<y>\d+)_N.*", "swap", "USD"),
    Code(r"RILSPDEPM(?P<m>\d+)_N.*|DED(?P<m2>\d+)", "deposit", "USD"),
    Code(r"(?:SVENY|THREEFY|ACMY)(?P<y>\d+)", "zero", "USD"),
    Code(r"SVENPY(?P<y>\d+)", "par", "USD"),
    Code(r"(?:SVEN1?F|TIPS[15]?F|THREEFF)(?P<y>\d+)", "forward", "USD"),
    Code(r"(?:THREEFYTP|ACMTP|ACMRNY)(?P<y>\d+)", "term premium", "USD"),
    Code(r"TIPSY(?P<y>\d+)", "real zero", "USD"),
    Code(r"TIPSPY(?P<y>\d+)", "real par", "USD"),
    Code(r"BC_(?:(?P<m>\d+(?:_5)?)MONTH|(?P<y>\d+)YEAR)", "par", "USD"),
    Code(r"TC_(?P<y>\d+)YEAR", "real par", "USD"),
    Code(r"(?:.*[.(])?SR_(?:(?P<y>\d+)Y)?(?:(?P<m>\d+)M)?\)?", "zero", "EUR"),
    Code(r"(?:.*[.(])?PY_(?:(?P<y>\d+)Y)?(?:(?P<m>\d+)M)?\)?", "par", "EUR"),
    Code(r"(?:.*[.(])?IF_(?:(?P<y>\d+)Y)?(?:(?P<m>\d+)M)?\)?", "forward", "EUR"),
    Code(r"ZC(?P<c>\d{3,4})YR", "zero", "CAD"),
    Code(r"BBS.*\.ZST\..*\.R(?P<y>\d\d)XX\..*", "zero", "EUR"),
    Code(r"BBS.*\.ZAR\..*\.R(?P<y>\d\d)XX\..*", "par annual coupon", "EUR"),
    Code(r"IU[DMQA](?P<y>[SML])NPY", "par", "GBP"),
    Code(r"IU[DMQA](?P<y>[SML])NZC", "zero", "GBP"),
    Code(r"IU[DMQA](?P<y>[SML])RZC", "real zero", "GBP"),
    Code(r"IU[DMQA](?P<y>[SML])IZC", "breakeven", "GBP"),
    Code(r"FCMYGBAG(?P<y>\d+)D?", "par", "AUD"),
    Code(r"FZCY(?P<c>\d+)D", "zero", "AUD"),
    Code(r"SEGVB(?P<y>\d+)YC|SETB(?P<m>\d+)MBENCHC?", "par annual coupon", "SEK"),
    Code(r"(?P<y>10)J0", "", "CHF"),
    Code(rf"USGG{_SPAN}R?|GT(?P<y2>\d+)", "par", "USD"),
    Code(r"USGGT(?P<y>\d+)YR?|GTII(?P<y2>\d+)|US(?P<y3>\d+)YTIP=RR", "real par", "USD"),
    Code(r"USGGBE(?P<y>\d+)", "breakeven", "USD"),
    Code(r"(?:GDBR|GFRN|GBTPGR)(?P<y>\d+)|GT(?:DEM|FRF|EUR)(?P<y2>\d+)Y", "par annual coupon", "EUR"),
    Code(r"GUKG(?P<y>\d+)", "par", "GBP"),
    Code(r"GJGB(?P<y>\d+)", "par", "JPY"),
    Code(rf"USOSFR(?P<y2>\d+)|USD(?:SR)?OIS{_SPAN}=", "ois", "USD"),
    Code(r"USSW(?:AP)?(?P<y>\d+)|USDSB3L(?P<y2>\d+)Y=", "swap", "USD"),
    Code(r"EUSA(?P<y>\d\d?)|EURAB6E(?P<y2>\d+)Y=", "swap annual coupon", "EUR"),
    *(Code(rf"{land}{_SPAN}T=(?:RR|X)", "par", money) for land, money in _COUNTRIES.items()),
    *(Code(rf"{land}{_SPAN}T=(?:RR|X)", "par annual coupon", money) for land, money in _ANNUAL.items()),
)
_COMPILED = [(re.compile(code.pattern), code) for code in _CODES]


@lru_cache(maxsize=4096)
def find_code(label: str) -> tuple[Tenor, Code] | None:
    """The tenor and meaning of a publisher's series code."""
    text = label[:300].upper().rpartition("/")[2]
    text = re.sub(r"^(SECURITY|TICKER) |( [A-Z]{3,4})? (INDEX|CURNCY|GOVT)$", "", text)
    for pattern, code in _COMPILED:
        if found := pattern.fullmatch(text):
            per_year = {"y": 1, "m": 12, "c": 100}
            years = sum(
                float(_TERMS.get(n) or n.replace("_", ".")) / per_year[k[0]]
                for k, n in found.groupdict().items()
                if n
            )
            return (Tenor.of_years(years), code) if 0 < years <= MATURITY.most else None
    return None


@lru_cache(maxsize=4096)
def tenor_in(label: str) -> Tenor | None:
    """The one length of time that a label names. A range or a pair of tenors names none.

    >>> [str(tenor_in(label)) for label in ("10 Yr", "1.5 Month", "1y 6m", "Ten-year yield", "3 to 5 year")]
    ['10Y', '1.5M', '18M', '10Y', 'None']
    """
    text = " ".join(label[:600].lower().split())
    if re.fullmatch(r"'?(\d{3}[a-z\d]{5}\d|[a-z]{2}[a-z\d]{9}\d)'?", text):  # a CUSIP or ISIN
        return None
    if re.fullmatch(r"o/?n|overnight", text):
        return Tenor(days=1)
    text = re.sub(rf"\b({'|'.join(_SPELT)})\b", lambda found: str(_SPELT[found[0]]), text)
    if _RANGE.search(text) or re.search(r"\d[ym][ x_]?\d+y", text):
        return None
    text = _IN_CODES.sub("x", text)
    lengths = list(dict.fromkeys((n.replace(",", "."), _letter(unit)) for n, unit in _LENGTH.findall(text)))
    if not lengths and (found := _UNIT_FIRST.search(text)):
        lengths = [(found[2].replace(",", "."), _letter(found[1]))]
    if [unit for _, unit in lengths] == ["Y", "M"] and not re.search(r"minus|less|-\s*\d+\s*m", text[1:]):
        lengths = lengths if float(lengths[1][0]) < 12 else []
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
    """Y, M, W or D, if the text names one unit of time for bare numbers, as "Maturity (months)" does."""
    names = {"Y": "years?|yrs?|jahren?", "M": "months|monaten?", "W": "weeks", "D": "days"}
    found = [letter for letter, name in names.items() if re.search(rf"(?<![a-z])({name})\b", text.lower())]
    return found[0] if len(found) == 1 else None
