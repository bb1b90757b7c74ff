"""Finds the files of a history, and the dates in their names."""

import glob
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path, PurePath
from typing import Any

import pandas as pd

from risk.core.errors import InputError
from risk.dates.days import MONTH_NAMES
from risk.tables.sources import is_data_file

_FIELD = re.compile(r"\{date(?::([^{}]+))?\}")
_YEAR, _SEP = r"(?P<y>(?:19|20)\d\d)", r"[-_./ ]"
_NAME = rf"(?<![a-z])(?P<m>{'|'.join(MONTH_NAMES)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_ANY_YEAR, _TIME = r"(?P<y>(?:19|20)?\d\d)", r"(?:\d{4}|\d{6})?"
_D, _M, _DD, _MM, _YY = r"(?P<d>\d\d?)", r"(?P<m>\d\d?)", r"(?P<d>\d\d)", r"(?P<m>\d\d)", r"(?P<y>\d\d)"
# Families of spellings, the surest first. Within one, each spelling says whether it has the day first.
_FAMILIES: tuple[tuple[tuple[str, bool | None], ...], ...] = (
    ((f"{_YEAR}{_SEP}{_M}{_SEP}{_D}", None),),
    ((f"{_YEAR}{_MM}{_DD}{_TIME}", None),),
    ((f"{_D}{_SEP}?{_NAME}{_SEP}?{_YEAR}", None),),
    ((f"{_NAME}{_SEP}?{_D}(?:, |{_SEP})?{_YEAR}", None),),
    ((f"{_YEAR}{_SEP}?{_NAME}{_SEP}?{_D}", None),),
    ((f"{_D}{_SEP}?{_NAME}{_SEP}?{_ANY_YEAR}", None),),
    ((f"{_D}{_SEP}{_M}{_SEP}{_YEAR}", True), (f"{_M}{_SEP}{_D}{_SEP}{_YEAR}", False)),
    ((f"{_DD}{_MM}{_YEAR}", True), (f"{_MM}{_DD}{_YEAR}", False)),
    ((f"{_YEAR}{_SEP}?{_MM}", None),),
    ((f"{_NAME}{_SEP}?{_YEAR}", None),),
    (
        (f"{_YY}{_SEP}?{_MM}{_SEP}?{_DD}", None),
        (f"{_DD}{_SEP}?{_MM}{_SEP}?{_YY}", True),
        (f"{_MM}{_SEP}?{_DD}{_SEP}?{_YY}", False),
    ),
)
_MUCH_CLOSER = 8  # one reading of a run of names is taken if its dates lie this many times closer together


def is_pattern(place: Any) -> bool:
    """Whether a path has a field such as {date} or {date:%Y%m%d}."""
    return isinstance(place, str | os.PathLike) and bool(_FIELD.search(os.fspath(place)))


def files_of(place: Any, *, deep: bool = True) -> list[Any]:
    """The files of a pattern, a glob or a folder, in the order of their names. Anything else is one file.

    If `deep`, a folder with no data files of its own gives those of its subfolders.
    """
    if not isinstance(place, str | os.PathLike):
        return [place]
    path = Path(os.path.expanduser(place))
    if is_pattern(place):
        return list(_matching(str(path)))
    if path.is_dir():
        found = list(filter(_is_data, path.iterdir()))
        if deep and not found:
            found = list(filter(_is_data, path.rglob("*")))
        return sorted(map(str, found)) or [str(path)]
    return [place] if path.exists() else sorted(glob.glob(str(path), recursive=True)) or [place]


def _is_data(file: Path) -> bool:
    return is_data_file(file.name) and not file.name.lower().startswith("readme") and file.is_file()


def _matching(pattern: str) -> dict[str, date | None]:
    """The files with a date where the pattern has its field, and that date if the field has a format."""
    pieces = _FIELD.split(pattern)
    literal, formats = pieces[::2], pieces[1::2]
    wild = ["/".join("*" * (1 + (each or "").count("/"))) for each in formats]
    search = "".join(_escaped(text) + stars for text, stars in zip(literal, [*wild, ""], strict=True))
    shape = "(.+?)".join(re.escape(text).replace(r"\*", ".*") for text in literal)
    found: dict[str, date | None] = {}
    for file in sorted(glob.glob(search)):
        if not (match := re.fullmatch(shape, file)):
            continue
        if all(formats):
            with suppress(ValueError, re.error):
                found[file] = datetime.strptime(match[match.re.groups], formats[-1]).date()
        elif any(_read(spelling, match[1], whole=True) for family in _FAMILIES for spelling, _ in family):
            found[file] = None
    return found


def _escaped(text: str) -> str:
    return "*".join(map(glob.escape, text.split("*")))


def stated_dates(place: Any) -> dict[str, date]:
    """By file, the dates that a pattern with a format of its own gives."""
    found = _matching(str(Path(os.path.expanduser(place)))) if is_pattern(place) else {}
    return {file: day for file, day in found.items() if day}


def _read(spelling: str, text: str, *, whole: bool = False) -> tuple[date, tuple[int, int]] | None:
    """The first date of this spelling in the text, and where it is. A month stands for its last day."""
    pattern = re.compile(rf"(?<!\d){spelling}(?!\d)", re.IGNORECASE)
    for match in filter(None, [pattern.fullmatch(text)]) if whole else pattern.finditer(text):
        year, month = int(match["y"]), match["m"].lower()
        year += 0 if year > 99 else 2000 if year < 70 else 1900
        with suppress(ValueError):
            first = date(year, MONTH_NAMES.index(month) + 1 if month in MONTH_NAMES else int(month), 1)
            day = match.groupdict().get("d") or pd.Timestamp(first).days_in_month
            return first.replace(day=int(day)), match.span()
    return None


def dates_in_names(names: Sequence[str], dayfirst: bool | None) -> list[tuple[date | None, str]]:
    """For each file: the date in its name, or else in its folders' names, and the name without it.

    All are read with the day first, or none is. Raises `InputError` if the names leave that open.
    """
    paths = [PurePath(name) for name in names]
    found = _dates_in([path.name for path in paths], dayfirst)
    if all(day is None for day, _ in found) and len({path.parent for path in paths}) > 1:
        shared = len(PurePath(os.path.commonpath([os.path.abspath(path) for path in paths])).parts)
        # The folder that all share may be their year.
        tails = [PurePath(os.path.abspath(path)).parts[max(shared - 2, 0) :] for path in paths]
        for skipped in (2, 1, 0):
            found = _dates_in(["/".join(tail[skipped:]) for tail in tails], dayfirst)
            if all(day for day, _ in found):
                break
    return found


def _dates_in(names: list[str], dayfirst: bool | None) -> list[tuple[date | None, str]]:
    found: list[tuple[date | None, str]] = [(None, name) for name in names]
    for family in _FAMILIES:
        readings = [
            {at: hit for at, name in enumerate(names) if not found[at][0] and (hit := _read(spelling, name))}
            for spelling, first in family
            if None in (first, dayfirst) or first == dayfirst
        ]
        for at, (day, (start, stop)) in _best_reading(readings, names).items():
            found[at] = day, names[at][:start] + names[at][stop:]
    return found


def _best_reading(readings: list[dict[int, Any]], names: list[str]) -> dict[int, Any]:
    """Choose among `readings`, each of which gives the dates of some names under one spelling.

    The one that dates the most names wins. In a tie, one wins if its dates lie much closer together, or if
    the names have dots, which put the day first. Otherwise the user is asked.
    """
    most = max(map(len, readings))
    whole = [each for at, each in enumerate(readings) if len(each) == most and each not in readings[:at]]
    if len(whole) == 1:
        return whole[0]
    spans = [(max(days) - min(days)).days for days in ([day for day, _ in r.values()] for r in whole)]
    closest, runner_up = sorted(spans)[:2]
    # The first of each month, read the other way round, is a run of days. But those include a weekend.
    best = whole[spans.index(closest)]
    weekdays = all(day.weekday() < 5 and (day.month, day.day) != (1, 1) for day, _ in best.values())
    if closest * _MUCH_CLOSER < runner_up and weekdays and (most > 5 or len(readings) > 2):
        return best
    if all(re.search(r"\d\.\d\d?\.\d{4}", names[at]) for at in best):
        return whole[0]
    at = next(at for at in whole[0] if whole[0][at] != whole[1].get(at))
    raise InputError(
        f"The date in the name {names[at]} could be read in two ways, and no other name settles it. "
        "A pattern can give its format, as in book_{date:%y%m%d}.csv.",
        "dayfirst",
        (True, False),
    )
