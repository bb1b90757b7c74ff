"""Parses numbers with decimal commas, thousands marks, accounting negatives, units or fractions."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from risk.core.arrays import Floats, Mask
from risk.core.errors import InputError
from risk.tables.cells import TEXT, Texts, all_bytes, distinct, has_value, matches, to_mask, trimmed

_MONEY = r"(?:[A-Z]{0,2}\$|[€£¥₹]|USD|EUR|GBP|JPY|CHF|CAD|AUD)"
_GAPS = " '\u2019_"
_ANY_NUMBER = re.compile(
    rf"(?P<open>\()?\s*(?P<sign>[-+])?\s*{_MONEY}?\s*(?P<inner>[-+(])?\s*"
    rf"(?P<digits>[\d.,](?:[\d.,{_GAPS}]*[\d.,])?)(?P<power>e[-+]?\d{{1,3}})?\s*"
    rf"(?P<unit>%|bps?|k|mm|mn|mio|m|bn)?\s*{_MONEY}?\s*(?P<close>\)\s*%?|-)?",
    re.IGNORECASE | re.ASCII,
)
_SIGNS = str.maketrans("\u2212\u2013\u2014", "---")
_SIZES = {"k": 1e3, "m": 1e6, "mm": 1e6, "mn": 1e6, "mio": 1e6, "bn": 1e9}
_THIRTY_SECONDS = re.compile(r"(\d{1,3})[-':]([0-2]\d|3[01])(?:['-]?([0-8+])|[ ]?([¼½¾]|\d/\d)|[.,](\d+))?")
_FRACTION = re.compile(r"(?:(\d{1,3})[ -]+)?(\d{1,3})/(2|4|8|16|32|64|128|256) ?%?")
_EIGHTHS = str.maketrans({glyph: f" {n}/8" for n, glyph in enumerate("⅛¼⅜½⅝¾⅞", 1)})

NUMBER_LIKE = r"^[-+(\x{2212}\x{2013}$€£¥ ]*[.,]?\d[\d.,' \x{2019}]*(e[-+]?\d+)? ?(%|bps?|[$€£])?[-)]?$"


class Parsed(NamedTuple):
    """`values` is NaN where missing or `bad`. `percent` marks cells that state their unit (% or bp)."""

    values: Floats
    percent: Mask
    bad: Mask


def shows_decimal(texts: Texts, mark: str, small: bool = False) -> Mask:
    """Which cells prove that `mark` is the decimal mark. `small` numbers never reach a thousand."""
    this, other = (r"\.", ",") if mark == "." else (",", r"\.")
    proofs = [
        rf"\d*{this}\d+" if small else rf"\d*{this}(\d{{1,2}}|\d{{4,}})|(0?|\d{{4,}}){this}\d+",
        rf"\d+([{other}{_GAPS}]\d{{2,3}})+{this}\d+",
        rf"\d{{1,3}}({other}\d{{3}}){{2,}}",
    ]
    prefix = r"[-+(\x{2212}$€£¥ ]*(?:[a-z]{3} )?"
    return matches(texts, rf"^{prefix}({'|'.join(proofs)})(e[-+]?\d+)?[-) %$€£a-z]*$")


def is_ambiguous(texts: Texts) -> Mask:
    """Which cells, such as 1.234 and 1,234, are a different number under each decimal mark."""
    return matches(texts, r"^[^\d.,]*[1-9]\d{0,2}[.,]\d{3}[^\d.,]*$")


def parse_numbers(texts: Texts, decimal: str, style: str = "") -> Parsed:
    """Read cells with this decimal mark.

    The `style` "amount" allows 5k and 10mm, and "price" allows 32nds, such as 99-16+. So does "futures",
    which reads a third digit as the CME writes it.

    The work is in three steps, the quickest first: a plain cast, then the usual thousands marks and brackets
    in Arrow, and then each remaining spelling in Python.
    """
    percent = np.zeros(len(texts), dtype=bool)
    if (values := _plain(texts, decimal)) is not None:
        return Parsed(values, percent, np.isinf(values))
    values, present = np.full(len(texts), np.nan), has_value(texts)
    rest, rows = texts.filter(present), np.flatnonzero(present)
    if (plain := _plain(rest, decimal)) is not None:
        values[rows] = plain
    else:
        this, other = (r"\.", ",") if decimal == "." else (",", r"\.")
        digits = rf"(\d+|[1-9]\d{{0,2}}({other}\d{{3}})+)({this}\d+)?%?"
        usual = matches(rest, rf"^(-?\$?{digits}|\(\$?{digits}\))$")
        chosen = rest.filter(usual)
        bare = pc.ascii_trim(pc.replace_substring(chosen, other[-1], ""), "-($%)")
        negative = to_mask(pc.or_(pc.starts_with(chosen, "-"), pc.starts_with(chosen, "(")))
        values[rows[usual]] = np.where(negative, -1, 1) * _plain(bare, decimal)
        percent[rows] = to_mask(pc.match_substring(rest, "%"))
        spellings, codes = distinct(rest.filter(~usual))
        read = np.array([_parse_cell(cell, decimal, style) for cell in spellings.to_pylist()]).reshape(-1, 2)
        values[rows[~usual]], percent[rows[~usual]] = read[codes].T
    return Parsed(values, percent, present & ~np.isfinite(values))


def read_number(text: str, what: str, unit: str = "") -> float:
    """One number as a person typed it, by the rules for a file's cell.

    Parameters
    ----------
    text : str
        Such as "1,500,000", "2.5m" or "(40)". A comma marks thousands, unless it cannot, as in "2,5".
    what : str
        How a refusal names it.
    unit : {"", "%", "bp"}
        The unit of the result. Only with one may the text state its own.

    Returns
    -------
    float
        The number.

    Raises
    ------
    InputError
        If it is no number, or is a rate where an amount is wanted.

    Examples
    --------
    >>> read_number("2.5m", "Loss"), read_number("2,5", "Cap", "%"), read_number("0.5%", "Move", "bp")
    (2500000.0, 2.5, 50.0)
    """
    texts = trimmed(pa.array([text], TEXT))
    decimal = "," if shows_decimal(texts, ",")[0] else "."
    (value,), (is_rate,), _ = parse_numbers(texts, decimal, "amount")
    if not np.isfinite(value) or (is_rate and not unit):
        example = f"2.5 or 2.5{unit}" if unit else "2500000, 2,500,000 or 2.5m"
        raise InputError(f"{what} is {text[:40]!r}, which is not a number here. Write it like {example}.")
    return round(float(value) * (100 if is_rate and unit == "bp" else 1), 12)


def _plain(texts: Texts, decimal: str) -> Floats | None:
    """The numbers, if every cell is digits with at most a sign, an exponent and the decimal mark."""
    if all_bytes(texts).translate(None, b"0123456789+-eE" + decimal.encode()):
        return None
    try:
        pointed = texts if decimal == "." else pc.replace_substring(texts, ",", ".")
        return pc.cast(pointed, pa.float64()).to_numpy(zero_copy_only=False, writable=True)
    except pa.ArrowInvalid:
        return None


def _parse_cell(cell: str, decimal: str, style: str) -> tuple[float, bool]:
    """One cell in any spelling: its value (NaN if it is no number) and whether that is in percent."""
    cell = " ".join(cell.translate(_SIGNS).split())
    if len(cell) > 60:
        return np.nan, False
    if style in ("price", "futures") and (ticks := _THIRTY_SECONDS.fullmatch(cell)):
        handle, count, eighths, part, decimals = ticks.groups()
        if style == "futures" and eighths:
            # The CME's third digit is the first decimal of the 32nd: 110-165 is 16.5, and 110-167 is 16.75.
            eighths = eighths.translate(str.maketrans("5678", "4567"))
        elif eighths == "8":
            return np.nan, False
        extra = int(eighths.replace("+", "4")) / 8 if eighths else float(f"0.{decimals or 0}")
        return int(handle) + (int(count) + (_parse_cell(part, ".", "")[0] if part else extra)) / 32, False
    if fraction := _FRACTION.fullmatch(cell.translate(_EIGHTHS).strip()):
        units, above, below = (int(part or 0) for part in fraction.groups())
        return units + above / below if above < below else np.nan, cell.endswith("%")
    if not (found := _ANY_NUMBER.fullmatch(cell)):
        return np.nan, False
    whole, _, part = found["digits"].partition(decimal)
    groups = rf"[{_GAPS}{',' if decimal == '.' else '.'}]"
    grouped = re.fullmatch(rf"\d*|[1-9]\d{{0,2}}({groups}\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}}", whole)
    signs = "".join(found[name] or "" for name in ("open", "sign", "inner", "close")).strip("% ")
    unit = (found["unit"] or "").lower()
    if not grouped or not re.fullmatch(r"\d*", part) or not whole + part:
        return np.nan, False
    if signs not in ("", "+", "-", "()") or (unit in _SIZES and style != "amount"):
        return np.nan, False
    value = float(f"{re.sub(groups, '', whole)}.{part}{found['power'] or ''}") * _SIZES.get(unit, 1)
    value /= 100 if unit.startswith("bp") else 1
    return -value if signs in ("-", "()") else value, "%" in cell or unit.startswith("bp")
