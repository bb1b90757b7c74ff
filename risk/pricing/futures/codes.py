"""Reads a contract and its month from a code or a name, as exchanges, vendors and funds write them."""

import re
from datetime import date
from functools import cache, lru_cache
from typing import NamedTuple

from risk.core.bundled import profile
from risk.dates.days import MONTH_NAMES, to_date
from risk.pricing.futures.contracts import CONTRACTS
from risk.pricing.terms import NONE
from risk.tables import words

_LETTERS = "fghjkmnquvxz"
_MONTH_NAME = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    "|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_YEAR = r"(?P<year>20\d\d|\d\d)"
_MONTH_FORMS = [
    re.compile(form)
    for form in (
        rf"(?P<rest>.+?) ?(?P<letter>[{_LETTERS}]) ?(?P<year>20\d\d|\d\d?)(?: (?P<decade>\d))?",
        rf"(?P<rest>.+?) ?(?P<name>{_MONTH_NAME}) ?(?:\d\d? )?{_YEAR}",
        rf"(?P<rest>.+?) \d\d? ?(?P<name>{_MONTH_NAME}) ?{_YEAR}",
        rf"(?P<name>{_MONTH_NAME}) ?{_YEAR} (?P<rest>.+)",
        r"(?P<rest>.+?) (?P<year>20\d\d) ?(?P<number>0[1-9]|1[0-2])(?: ?[0-3]\d)?",
        r"(?P<rest>.+?) (?P<number>0?[1-9]|1[0-2]) (?P<year>20\d\d)",
    )
]
_GENERIC = re.compile(r" ?(?:c?\d|a|f)$")  # TY1, TYc1, TYA and ZN=F name no month
_LATE_DELIVERY = 6  # days
_LONGEST = 100  # characters


class Code(NamedTuple):
    """A place in `CONTRACTS`, and a month or `NONE`.

    Months count from January of the year as written: H7 is 7 * 12 + 2, and H27 is 2027 * 12 + 2.
    """

    contract: int
    month: int


@lru_cache(maxsize=65536)
def find_code(text: str, currency: str = "") -> Code | None:
    """The contract and month of a code or a name, or None.

    All of the text must be understood, so an option on a future gives None.

    >>> spellings = "ZNH27", "TYH27 Comdty", "ZN Mar27", "US 10YR NOTE (CBT)MAR27"
    >>> len({find_code(text) for text in spellings}), find_code("TYH7C 112 Comdty")
    (1, None)
    """
    if len(text) > _LONGEST:
        return None
    every = words(text.upper().replace("®", "")).split()
    plain = " ".join(word for word in every if word not in profile("futures")["filler"])

    def contract_of(name: str) -> int | None:
        for place, contract in enumerate(CONTRACTS):
            if name == contract.bloomberg.lower() != "" and (
                "comdty" in every or currency == contract.currency
            ):
                return place
        return next((place for place, pattern in enumerate(_spellings()) if pattern.fullmatch(name)), None)

    for form in _MONTH_FORMS:
        if (found := form.fullmatch(plain)) and (place := contract_of(found["rest"])) is not None:
            return Code(place, _month(found.groupdict()))
    places = (contract_of(name) for name in (plain, _GENERIC.sub("", plain)))
    return next((Code(place, NONE) for place in places if place is not None), None)


def _month(parts: dict[str, str]) -> int:
    year = (parts.get("decade") or "") + parts["year"]  # Reuters writes an expired contract as TYH3^2
    if "letter" in parts:
        month = _LETTERS.index(parts["letter"])
    else:
        month = MONTH_NAMES.index(parts["name"][:3]) if "name" in parts else int(parts["number"]) - 1
    return 12 * (int(year) + (2000 if len(year) == 2 else 0)) + month


@cache
def _spellings() -> list[re.Pattern[str]]:
    shared = profile("futures")["words"]
    names = (re.sub(r"<(\w+)>", lambda found: shared[found[1]], each.names) for each in CONTRACTS)
    return [
        re.compile("|".join([*map(str.lower, contract.codes), name]))
        for contract, name in zip(CONTRACTS, names, strict=True)
    ]


def _ticker(contract: int, month: int) -> str:
    return f"{CONTRACTS[contract].codes[0]}{_LETTERS[month % 12].upper()}{month // 12 % 100:02d}"


def contract_code(text: str, currency: str, expiry: date) -> tuple[str, float] | None:
    """Find the futures contract that a fund names, and that stops trading on a day.

    Parameters
    ----------
    text : str
        Its code or name, with or without a month.
    currency : str
        The contract's.
    expiry : date
        Its last day, which gives the month where the text does not.

    Returns
    -------
    tuple of (str, float), or None
        Its ticker, such as "ZNM23", and the face amount of one contract. None if it is not known.

    Raises
    ------
    TypeError
        If `text` is not text.
    """
    code = find_code(text, currency)
    if code is None or (contract := CONTRACTS[code.contract]).currency != currency:
        return None
    # A short note is delivered just after its month, and a quarter's rate is named for its first month.
    last = 12 * expiry.year + expiry.month - 1 - (expiry.day <= _LATE_DELIVERY)
    month = last - contract.period if contract.period > 1 else last
    if code.month != NONE:
        month += (code.month - month + 6) % 12 - 6
    elif not contract.period:
        month -= (month + 1) % 3
    face = 100 * contract.point * (12 / contract.period if contract.period else 1)
    return _ticker(code.contract, month), face


def current_ticker(ticker: str, day: int) -> str:
    """Roll a ticker to the front contract, if holders would have left its own contract by `day`.

    They leave a bond future when its delivery month starts, and a rate future when its last month starts. A
    ticker with a one-digit year, or with no month, is left as it is.
    """
    code, today = find_code(ticker), to_date(day)
    if code is None or code.month < 120:
        return ticker
    period, month = CONTRACTS[code.contract].period, code.month
    while month + period <= 12 * today.year + today.month - 1:
        month += period or 3
    return ticker if month == code.month else _ticker(code.contract, month)


def names_contract(text: str, *, with_month: bool = False) -> bool:
    """Say whether text is the code or the name of a known futures contract.

    Parameters
    ----------
    text : str
        Such as "ZNH7", "TYH7 Comdty", "FGBL Mar27" or "US 10YR NOTE (CBT) JUN23".
    with_month : bool
        It must also say its month.

    Returns
    -------
    bool
        True if a book may have it as a future's `ticker`.

    Raises
    ------
    TypeError
        If `text` is not text.
    """
    code = find_code(text)
    return code is not None and not (with_month and code.month == NONE)
