"""What the labels of a table of volatilities say: a column's role, a length of time, a strike."""

import re
from collections.abc import Sequence
from functools import lru_cache

from risk.core.errors import InputError
from risk.ingest.tenor_labels import bare_number, tenor_in
from risk.market.tenors import Tenor
from risk.market.volatility.quotes import ATM, OFFSET, STRIKE
from risk.market.volatility.sabr import PARAMETERS
from risk.tables import words
from risk.tables.vocabulary import is_called

_EXPIRY = (
    r"(option |opt )?(expiry|expiries|expiration|exp)( tenor| term)?|(option|opt)( tenor| term| maturity)?"
)
_TENOR = r"((swap|underlying|und|cap) )?(tenors?|term|length|maturity|maturities|tail)|underlying|swap"
_ROLES = {
    "expiry": _EXPIRY,
    "tenor": _TENOR,
    "currency": r"currency|ccy|curr?",
    "offset": r"(strike |atm )?(offset|spread)|moneyness|rel(ative)? strike",
    "strike": r"strikes?( rate)?",
    "shift": r"shift|displacement",
    "kind": r"model|((vol|volatility|quote|instrument|product) )?type|convention|instrument|product",
    "unit": r"units?",
    **{name: f"(sabr )?{name}" for name in PARAMETERS},
    "nu": r"(sabr )?(nu|vol ?(of )?vol)",
    "value": r".*(vols?|volatility|volatilities)\b.*|value|quote|mid|level|sigma|iv|(log ?)?normal|black",
}
_UNIT = r"( in)?( (years?|yrs?|y|months?|m|%|percent|pct|bps?|decimals?))?"
_STRIKE = re.compile(r"(?:(atmf?)|k ?=?)? ?(?:([-+\u2212]?) ?(\d*[.,]?\d+(?:e[-+]\d\d?)?) ?(%|bps?)?)?")
_LONGEST = 100  # years, for a length that is a bare number


@lru_cache(maxsize=4096)
def role_of(label: str) -> str:
    """What a column with this header holds, or ""."""
    plain = words(label)
    role = next((role for role, forms in _ROLES.items() if re.fullmatch(f"({forms}){_UNIT}", plain)), "")
    return role or ("date" if plain and is_called(label, "date") else "")


def axes_named(corner: str) -> list[str]:
    """The roles "expiry" and "tenor", in the order in which a grid's corner names them."""
    return [
        role
        for part in re.split(r"[\\/|]| x | by | vs ", corner)
        if (role := role_of(part)) in ("expiry", "tenor")
    ]


def length_in(text: str, per_year: int | None = None) -> str:
    """The expiry or tenor that a cell holds, or "". With `per_year`, a bare number counts in that unit."""
    if (number := bare_number(text)) is not None:
        return (
            str(Tenor.of_years(number / per_year))
            if per_year and 0.002 < number / per_year <= _LONGEST
            else ""
        )
    return str(tenor_in(text) or "") if len(text) < 16 else ""


def _strike_parts(text: str) -> re.Match[str] | None:
    """Match a strike label. The groups are "atm", the sign, the figure and the unit. (50) and 50- are -50."""
    return _STRIKE.fullmatch(re.sub(r"^\((.+)\)$|^(.+)-$", r"-\1\2", text.lower()))


def is_strike(text: str) -> bool:
    """Whether a label could be a strike, or a distance from the money."""
    found = _strike_parts(text)
    return bool(found and (found[1] or found[3]))


def strikes_in(
    texts: Sequence[str], role: str, unit: str, place: str, *, is_cap: bool
) -> list[tuple[str, float]]:
    """Parse some strike labels. Each gives `ATM`, `OFFSET` or `STRIKE`, and its figure in percent.

    The labels are read together. They are offsets from the forward rate if the column's `role` says so, if
    one has a plus sign, or if a swaption's lie on both sides of zero. If neither the labels nor their header
    state a `unit`, it is inferred from their size.
    """
    found = []
    for text in texts:
        if not (match := _strike_parts(text)):
            raise InputError(f"{place}: {text[:40]!r} is not a strike. Write it like 4.5%, ATM or +50bp.")
        found.append(match)
    numbers = [float((m[3] or "0").replace(",", ".")) * (1 if m[2] in ("+", "", None) else -1) for m in found]
    given = [number for number, match in zip(numbers, found, strict=True) if match[3]] or [0.0]
    largest = max(map(abs, given))
    unit = unit or ("bp" if largest >= 20 else "decimal" if largest < 0.2 else "percent")
    signed = any(match[2] == "+" or (match[1] and match[3]) for match in found)
    around_zero = min(given) <= -0.3 * max(given) or (unit == "bp" and min(given) < 100)
    point = OFFSET if role == "offset" or signed or (around_zero and not is_cap) else STRIKE
    points = []
    for number, match in zip(numbers, found, strict=True):
        percent = {"%": 1, "percent": 1, "decimal": 100}.get(match[4] or unit, 0.01) * number
        points.append(
            (ATM, 0.0) if not match[3] or (point == OFFSET and not number) else (point, round(percent, 8))
        )
    return points
