"""What the headers and titles of liabilities say: an index, its limits, a scale, a currency."""

import re
from typing import NamedTuple

from risk.core.bundled import either, profile
from risk.core.errors import InputError
from risk.tables import words

_WORDS, _HEADERS = profile("liabilities"), profile("book_columns")
_AFTER_INDEX = rf"(?:lpi|{_WORDS['indexation']['index']})"
_PAIR = re.compile(
    rf"{_AFTER_INDEX}[ _(\[]*(?P<floor>-?\d+(?:\.\d+)?) ?%? ?(?:[,;/_\u2013-]|to) ?(?P<cap>\d+(?:\.\d+)?)"
)
_LIMIT_WORDS = ("floor|floored|min|minimum", "lpi|cap|capped|max|maximum|up to|limited to")
_MARGIN = re.compile(rf"{_AFTER_INDEX} ?[+-] ?\d[\d.]* ?(%|bp)")
_BEFORE_SCALE = rf"(?:\b(?:{_HEADERS['currencies']}|in)[ _]?|[$€£(\[] ?)['\u2019]?"


class Indexation(NamedTuple):
    """How some amounts are indexed: `linked_to` an index, or "" if nominal, with limits in percent a year.

    `lacks_limit` is true if the label speaks of a limit but gives no figure, as a bare "LPI" does.
    """

    linked_to: str
    floor: float | None = None
    cap: float | None = None
    lacks_limit: bool = False


def says(section: str, key: str, text: str) -> bool:
    """Whether a text has one of the profile's words."""
    return bool(re.search(rf"(?<!\w)(?:{either(_WORDS[section][key])})(?!\w)", _spaced(text)))


def _spaced(text: str) -> str:
    return re.sub(r"(?<=pi)(?=\d)", " ", words(text[:200]))


def is_inflow(label: str) -> bool:
    """Whether the fund receives these amounts. A net figure, such as "Benefits less premiums", is paid."""
    return says("columns", "inflow", label) and not says("columns", "net", label)


def kind_of_time(header: str) -> str | None:
    """The kind of times that a header names: "period", "years", "months" or "date". Otherwise None."""
    text = words(header[:100])
    return next((kind for kind, forms in _WORDS["time"].items() if re.fullmatch(either(forms), text)), None)


def indexation_in(label: str) -> Indexation | None:
    """What a label says of its indexation, or None. One that could mean two things raises an `InputError`."""
    text = re.sub(r"(?<=\d),(?=5 ?%)(?<!\(\d,)", ".", label[:200].lower())  # "max 2,5%", but not "(0,5%)"
    if says("indexation", "unpriced", text) or _MARGIN.search(text):
        raise InputError("follows something other than a price index, which is not priced")
    rest = re.sub(rf"\b(?:{_WORDS['indexation']['nominal']})\b", "", _spaced(text))
    named = re.search(rf"\b{_WORDS['indexation']['index']}\b", rest)
    linked = bool(named) or says("indexation", "linked", rest)
    if rest != _spaced(text):
        if linked:
            raise InputError("reads as both nominal and linked")
        return Indexation("")
    limited = says("indexation", "limits", text)
    if not linked and not limited:
        return None
    index = named[0].strip().upper() if named else "inflation"
    if pair := _PAIR.search(text):
        return Indexation(index, float(pair["floor"]), float(pair["cap"]))
    floor, cap = _limits(text)
    if not limited and re.search(rf"{_AFTER_INDEX}[ _(]*\d[\d.]* ?%", text):
        raise InputError("has a figure beside its index, which could be a cap or an assumed rate")
    if floor is None and "lpi" in text:
        floor = 0.0  # such pensions never fall
    return Indexation(index, floor, cap, limited and cap is None and (floor is None or "lpi" in text))


def _limits(text: str) -> tuple[float | None, float | None]:
    """A label's floor and cap. The figure may come first, as in "0% floor", or last, as in "floor 0%"."""
    leading = re.search(rf"\d ?% ?({'|'.join(_LIMIT_WORDS)})\b", text)
    trailing = re.search(rf"({'|'.join(_LIMIT_WORDS)})(?: at| of)?[ _(]*\d", text)
    figure_first = leading and not (trailing and trailing.start() < leading.start() and trailing[1] != "lpi")
    form = (
        r"(\d+(?:\.\d+)?) ?% ?(?:{})\b"
        if figure_first
        else r"(?:{})(?: at| of)?[ _(]*(\d\d?(?:\.\d+)?)(?![\d.])"
    )
    floor, cap = (re.findall(form.format(names), text) for names in _LIMIT_WORDS)
    return float(floor[-1]) if floor else None, float(cap[-1]) if cap else None


def scale_in(text: str, *, is_header: bool = False) -> float | None:
    """What a text says that amounts are multiples of, as in "£m", "(000s)" or "in thousands"."""
    for size, names in _HEADERS["scales"].items():
        spelt = "|".join(name for name in names.split("|") if is_header or len(name) > 3)
        if re.search(
            rf"{_BEFORE_SCALE}(?:{names})\b|(?<![\w,.'\u2019])['\u2019]?(?:{spelt})\b(?!,\d)",
            text.lower().replace("_", " "),
        ):
            return float(size)
    return None


def currencies_in(text: str) -> set[str]:
    """The currencies that a text names. A dollar sign could be any of several."""
    codes = re.findall(rf"\b({_HEADERS['currencies']})(?:m|mm|mn|k|bn)?\b", words(text))
    return {*map(str.upper, codes), *(code for sign, code in _WORDS["symbols"].items() if sign in text)}
