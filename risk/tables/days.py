"""Parses dates in any usual spelling. The order of day and month is inferred only where it is certain."""

import re
import unicodedata
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from risk.core.arrays import Floats, Ints, Mask
from risk.core.bundled import profile
from risk.core.errors import InputError
from risk.tables.cells import TEXT, Texts, all_bytes, distinct, has_value, matches, to_mask

_MONTHS = {
    name[:length]: number
    for number, names in enumerate(profile("tables")["months"], 1)
    for name in names.split()
    for length in (3, 4, 10)
    if name[:length] != "jui"
}
_QUARTERS = {name: 3 * number for number in range(1, 5) for name in (f"q{number}", f"{number}q")}
_WORDS = _MONTHS | _QUARTERS | {"": -1}  # a part that is left out is the last that there is
_FEW = 50
_ERAS = {"s": 1925, "h": 1988, "r": 2018}
_IDEOGRAPHS = str.maketrans("昭平令元年月\u2010\u2011\u2012\u2013\u2014\u2015", "shr1--------")

_TIME = r"(?:t|,? +)\d{1,2}:\d\d[\d:.,]* ?(?:[ap]m)? ?(?:[a-z]{1,4})?(?:[-+]\d\d:?(?:\d\d)?)?"
_WEEKDAYS, _ORDINALS = "mon|tue|wed|thu|fri|sat|sun", "st|nd|rd|th|er"
# Text to strip from a date. Each entry has a pattern, its replacement, and pieces of text of which a cell
# must hold one to match. Looking for those first is much quicker than running the pattern.
_NOISE = (
    (rf"{_TIME}$", "", ":"),
    (rf"^(?:{_WEEKDAYS})[a-z]*\.?,? +", "", _WEEKDAYS),
    (rf"(\d)(?:{_ORDINALS})\b| (?:de|of)\b", r"\1", f"{_ORDINALS}| de| of"),
)
_YEAR, _ANY_YEAR = r"(?P<year>(?:1[7-9]|2[0-2])\d\d)", r"(?P<year>\d\d(?:\d\d)?)"
_DAY, _NAME, _GAP, _NO_DAY = r"(?P<day>\d\d?)", r"(?P<month>[a-z]+)", r"[\W_]*", "(?P<day>)"
_MONTH, _QUARTER = r"(?P<month>0?[1-9]|1[0-2])", r"(?P<month>q[1-4]|[1-4]q)"
_TRIPLE = r"(?P<year>\d{1,4})[-/. ] ?(?P<month>\d\d?)[-/. ] ?(?P<day>\d{1,4})"
_COMPACT = rf"{_YEAR}(?P<month>[01]\d)(?P<day>[0-3]\d)"
_FORMS = (
    _TRIPLE,  # 2024-08-29, and also 8/29/24 and 29.08.2024, whose order is settled later
    rf"{_COMPACT}(?:\.0|t?\d{{6}}z?)?",  # 20240829
    rf"{_DAY}{_GAP}{_NAME}{_GAP}{_ANY_YEAR}",  # 29-Aug-24
    rf"{_NAME}{_GAP}{_DAY}[\W_]+{_ANY_YEAR}",  # Aug 29, 2024
    rf"(?P<year>\d{{4}}){_GAP}{_NAME}{_GAP}{_DAY}",  # 2024-Aug-29
    rf"(?P<year>[shr]\d\d?)[-./](?P<month>\d\d?)[-./]{_DAY}",  # R6.8.29, in a Japanese era
    rf"{_NAME}{_GAP}{_ANY_YEAR}{_NO_DAY}",  # August 2024
    rf"{_ANY_YEAR}{_GAP}{_NAME}{_NO_DAY}",  # 2024 Aug, and 24-Aug as a spreadsheet rewrites Aug-24
    rf"{_QUARTER}[-/ ]?{_YEAR}{_NO_DAY}",  # Q3 2024
    rf"{_YEAR}[-:/ ]?{_QUARTER}{_NO_DAY}",  # 2024 Q3
    rf"{_YEAR}(?:[-/:]|-?m){_MONTH}{_NO_DAY}",  # 2024-08 and 2024M08
    rf"{_YEAR}(?P<month>0[1-9]|1[0-2]){_NO_DAY}",  # 202408
    rf"{_MONTH}[-/]{_YEAR}{_NO_DAY}",  # 08/2024
)
"""Every spelling of a date, in lower case, without its weekday and time."""
_BARE_FORMS = (rf"{_YEAR}(?P<month>){_NO_DAY}", rf"(?P<year>[1-9]\d{{4}})(?:\.\d+)?(?P<month>){_NO_DAY}")
"""A year, and a spreadsheet's day number, which are dates only in a column that is known to hold dates."""


def looks_like_date(texts: Texts, bare: bool = False) -> Mask:
    """Which cells are spelt like dates. `bare` also admits years and spreadsheets' day numbers."""
    found = matches(texts, rf"^({_TRIPLE}|{_COMPACT})({_TIME})?$")
    rest = np.flatnonzero(~found & to_mask(texts.is_valid()))
    if len(rest):
        spellings, codes = distinct(texts.take(rest))
        found[rest] = _split(spellings, bare)[codes, 1] > 0
    return found


def iso_dates(texts: Texts) -> Floats | None:
    """The cells as datetime64[D] if all are written like 2024-08-29, and otherwise None."""
    try:
        pc.cast(texts.slice(0, 50), pa.date32())
        return pc.cast(texts, pa.date32()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def parse_dates(
    texts: Texts, where: Callable[[int], str], dayfirst: bool | None = None, *, ahead: bool = False
) -> tuple[Floats, str]:
    """Cells as datetime64[D], NaT where missing, and a note of what was inferred.

    A month, quarter or year stands for its last day. Two-digit years run from 1950 to 2049, or from
    1981 to 2080 for dates `ahead`, such as maturities. `where` names the place of a cell in an error.
    """
    if (days := iso_dates(texts)) is not None and not (days < np.datetime64("1000")).any():
        return days, ""
    spellings, codes = distinct(texts)
    present = has_value(spellings)
    first, second, third, year_first = _split(spellings, True).T

    def quote(which: Mask) -> str:
        row = int(np.argmax(which[codes] & (codes >= 0)))
        return f"{where(row)}: {texts[row].as_py()[:40]!r}"

    known, loose = year_first > 0, (year_first == 0) & (first > 0)
    year = np.where(known, first, third)
    year = np.where(year < 100, year + np.where(year > (80 if ahead else 49), 1900, 2000), year)
    by_day = _assemble(year, second, np.where(known, third, first))
    by_month = np.where(known, by_day, _assemble(year, first, second))
    if (bad := present & np.isnat(by_day) & np.isnat(by_month)).any():
        raise InputError(f"{quote(bad)} is not a date. Write it as year-month-day, such as 2024-08-29.")
    only_day, only_month, note = present & np.isnat(by_month), present & np.isnat(by_day), ""
    if dayfirst is None and (differ := loose & (by_day != by_month)).any():
        if only_day.any() and only_month.any():
            raise InputError(
                f"{quote(only_day)} has the day first, but {quote(only_month)} has the month first. "
                "Write all dates in one way."
            )
        if only_day.any() or only_month.any():
            dayfirst = bool(only_day.any())
        elif matches(spellings.filter(loose), r"^\d+\. ?\d+\.").all():
            dayfirst = True
        elif not ahead and _evenly_spaced(by_day[present]) != _evenly_spaced(by_month[present]):
            dayfirst = _evenly_spaced(by_day[present])
        else:
            raise InputError(
                f"{quote(differ)} could have the day or the month first, and no other date settles it.",
                "dayfirst",
                (True, False),
            )
        note = "Dates were read day first." if dayfirst else ""
    days = by_day if dayfirst else by_month
    if (bad := present & np.isnat(days)).any():
        order = "day" if dayfirst else "month"
        raise InputError(f"{quote(bad)} is not a date with the {order} first.", "dayfirst", (not dayfirst,))
    if not ahead and loose.sum() > 2 and third[loose].max() <= 31:
        swapped = _assemble(first + 2000, second, third)[loose]
        if not np.isnat(swapped).any() and 5 * np.median(_steps(swapped)) < np.median(_steps(days[loose])):
            raise InputError(f"{quote(loose)} may have the year first or last. Write years with four digits.")
    return np.append(days, np.datetime64("NaT", "D"))[codes], note


def _steps(days: Floats) -> Ints:
    return np.diff(np.sort(days)).astype(int)


def _evenly_spaced(days: Floats) -> bool:
    """Whether there are over 12 dates at nearly equal steps, such as the first of each month."""
    steps = _steps(days)
    return len(days) > 12 and bool(steps.max() <= steps.min() + 8)


def _assemble(year: Ints, month: Ints, day: Ints) -> Floats:
    """Dates from their parts, NaT where there is no such day. Day -1 is the month's last."""
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    last = (months + np.timedelta64(1, "M")).astype("datetime64[D]") - np.timedelta64(1, "D")
    days = np.where(day < 0, last, months.astype("datetime64[D]") + (day - 1) * np.timedelta64(1, "D"))
    valid = (year >= 1000) & (month >= 1) & (month <= 12) & (day != 0) & (days <= last)
    return np.where(valid, days, np.datetime64("NaT", "D"))


def _split(spellings: Texts, bare: bool) -> Ints:
    """A row for each date: its three numbers as written, and 1 if they are surely year, month and day.

    The row is all zeros for a cell that is no date.
    """
    texts, forms = _plain(spellings), _FORMS + _BARE_FORMS if bare else _FORMS
    # Arrow compiles a pattern on each call, so the forms of the first few cells are tried first. If there
    # are no other cells, no other form is tried.
    first = texts[: _FEW if len(texts) <= _FEW else 2].to_pylist()
    likely = [form for form in forms if any(map(re.compile(form).fullmatch, first))]
    parts, rows = np.zeros((len(texts), 4), dtype=np.int64), np.arange(len(texts))
    for form in likely if len(first) == len(texts) else dict.fromkeys([*likely, *forms]):
        found = pc.extract_regex(texts.take(rows), f"^{form}$")
        if found.null_count == len(found):
            continue
        fitting, found = rows[to_mask(found.is_valid())], found.drop_null()
        year, month, day = (_numbers(found.field(name)) for name in ("year", "month", "day"))
        known, valid = np.ones(len(year), dtype=bool), month != 0
        if form == _TRIPLE:  # 1.2.3 has no year
            known, valid = year > 31, pc.binary_length(texts).to_numpy()[fitting] > 5
        parts[fitting] = np.c_[year, np.where(month < 0, 12, month), day, known]
        parts[fitting[~valid]] = 0
        if not len(rows := rows[parts[rows, 1] == 0]):
            break
    if (serial := parts[:, 0] > 9999).any():
        days = pd.to_datetime(parts[serial, 0], unit="D", origin="1899-12-30")
        parts[serial, :3] = np.c_[days.year, days.month, days.day]
    return parts


def _plain(texts: Texts) -> Texts:
    """In lower-case ASCII, without a weekday before or a time after."""
    if not all_bytes(texts).isascii():
        cells = (unicodedata.normalize("NFKD", cell.translate(_IDEOGRAPHS)) for cell in texts.to_pylist())
        texts = pa.array([cell.encode("ascii", "ignore") for cell in cells], TEXT)
    texts = pc.ascii_lower(texts)
    content = all_bytes(texts).translate(None, b"0123456789/-.").decode()
    for noise, kept, clues in _NOISE:
        if any(clue in content for clue in clues.split("|")):
            texts = pc.replace_substring_regex(texts, noise, kept)
    return pc.ascii_trim(texts, " .-'()*")


def _numbers(parts: Texts) -> Ints:
    """Years, months or days as numbers, from figures or words. 0 for a word that is no month."""

    def number(part: str) -> int:
        if part[:1] in _ERAS and part[1:].isdigit():
            return _ERAS[part[0]] + int(part[1:])
        return int(part) if part.isdigit() else _WORDS.get(part, 0)

    if all_bytes(parts).isdigit():
        return pc.cast(parts, pa.int64()).to_numpy()
    spellings, codes = distinct(parts)
    return np.array([number(part) for part in spellings.to_pylist()])[codes]
