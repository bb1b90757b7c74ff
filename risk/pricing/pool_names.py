"""The terms of a mortgage pool that its name or its CUSIP shows, such as `UMBS MORTPASS 2% 01/51`."""

import re
from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from risk.core.arrays import Floats, Ints, Mask
from risk.core.bundled import either, profile
from risk.dates.days import MONTH_NAMES
from risk.pricing.columns import BookCells
from risk.pricing.terms import NONE
from risk.tables import words
from risk.tables.cells import Cells, distinct

_OWN_COLUMNS = "cusip|isin|identifier|agency|program(me)?|pool"
_MONTH_NAME = rf"({'|'.join(MONTH_NAMES)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_TERM = r"(10|15|20|30|40)[ -]?(?:y|yrs?|years?)"
# After the agency's prefix come the coupon's whole percent, a digit for its fraction, the term, and the month
# of settlement in base 13.
_TBA_CUSIP = r"(?:us)?(?:01f|02r|01n|21h)(\d\d)(\d)[46]([1-9abc])\d\d?"
# A date and the places of its year and month. "5 1/2" is a coupon, so a year has at least two digits.
_DATES = (
    (r"(20\d\d)-(\d\d)-\d\d", 0, 1),
    (r"(\d\d?)/\d\d?/(?:20)?(\d\d)", 1, 0),
    (r"(\d\d?)/(?:20)?(\d\d)", 1, 0),
)
FIRST_YEAR = 1850  # `dates.days.split` counts months from its January


def _whole(pattern: str) -> str:
    """Wrap a pattern in word boundaries. A full stop or a slash inside a number is not a boundary."""
    return rf"(?:^|[^a-z0-9./]|[a-z][./])(?:{pattern})(?:$|[^a-z0-9./]|[./]$|[./][^0-9])"


def programme_named(text: str) -> int | None:
    """The place in the profile of the programme that an `agency` cell names."""
    plain = re.sub(r"[_\-]+", " ", text.lower())
    programmes = profile("mortgages")["programme"]
    return next((k for k, each in enumerate(programmes) if re.search(_whole(each["words"]), plain)), None)


class PoolNames:
    """The pool terms in a table's ids and descriptive tags. The first column that gives a term counts."""

    def __init__(self, cells: BookCells) -> None:
        frame, terms = cells.frame, profile("book_terms")
        self._count = len(frame)
        naming = rf"\b({either(terms['name_columns'], _OWN_COLUMNS)})\b"
        others = rf"\b({either(terms['group_columns'], 'dates?|dt')})\b"
        columns = [
            frame[label]
            for label in frame
            if label != "type" and re.search(naming, words(label)) and not re.search(others, words(label))
        ]
        if frame.index.name == "id":
            columns.append(frame.index.to_series())
        coded = [distinct(Cells.of_series(each).text) for each in columns if each.dtype.kind == "O"]
        self._columns = [
            (pc.replace_substring(pc.utf8_lower(texts), "_", " "), codes) for texts, codes in coded
        ]

    def _showing(self, pattern: str) -> Mask:
        """The rows in which any column contains a pattern."""
        found = np.zeros(self._count, dtype=bool)
        for texts, codes in self._columns:
            hits = pc.match_substring_regex(texts, _whole(pattern)).fill_null(False)
            found |= np.append(hits.to_numpy(zero_copy_only=False), False)[codes]
        return found

    def _first_of(self, patterns: Mapping[int, str]) -> Ints:
        return np.select([self._showing(pattern) for pattern in patterns.values()], list(patterns), NONE)

    def _figures(self, pattern: str, within: str = "", without: str = "", base: int = 10) -> Floats:
        """The numbers that a pattern's groups capture, group x row, or NaN where no cell matches.

        Only cells that also contain `within` count, and text that matches `without` is removed first.
        """
        names = [f"g{k}" for k in range(re.compile(pattern).groups)]
        unused = iter(names)
        named = re.sub(r"\((?!\?)", lambda _: f"(?P<{next(unused)}>", pattern)
        found = np.full((len(names), self._count), np.nan)
        for texts, codes in self._columns:
            if within:
                texts = pc.if_else(pc.match_substring_regex(texts, _whole(within)), texts, None)
            if without:
                texts = pc.replace_substring_regex(texts, without, " ")
            groups = pc.extract_regex(texts, _whole(named))
            if groups.null_count < len(groups):
                values = np.array([_numbers(pc.struct_field(groups, name), base) for name in names])
                found = np.where(np.isnan(found), values[:, codes], found)
        return found

    @cached_property
    def programme(self) -> Ints:
        """The place of each row's programme in the profile, or `NONE`."""
        programmes = dict(enumerate(profile("mortgages")["programme"]))
        by_words = self._first_of({k: each["words"].replace(" ", "[ -]") for k, each in programmes.items()})
        by_cusip = self._first_of(
            {k: rf"^(us)?({each['cusips']})[0-9a-z]{{4,6}}\d$" for k, each in programmes.items()}
        )
        return np.where(by_words == NONE, by_cusip, by_words)

    @cached_property
    def is_agency(self) -> Mask:
        """The rows that name an agency, or only say that they are an agency's."""
        return ((self.programme != NONE) | self._showing("agency")) & ~self._showing("non[ -]?agency")

    @cached_property
    def has_other_cusip(self) -> Mask:
        """The rows that have a CUSIP but no sign of an agency, and so are private-label."""
        return self._showing(r"^(us)?\d{3}[0-9a-z]{2}[a-z][0-9a-z]{2}\d\d?$") & ~self.is_agency

    @cached_property
    def is_tba(self) -> Mask:
        """The rows that are named as TBAs, or have a TBA's CUSIP."""
        return self._showing(profile("mortgages")["names"]["tba"])

    @cached_property
    def term(self) -> Ints:
        """The loans' original term in months, or `NONE`."""
        stated = 12 * self._figures(_TERM)[0]
        by_ticker = self._first_of(
            {int(k): each for k, each in profile("mortgages")["names"]["terms"].items()}
        )
        return np.where(np.isnan(stated), by_ticker, stated).astype(np.int64)

    @cached_property
    def coupon(self) -> Floats:
        """In percent, or NaN. A figure with no percent sign counts only beside an agency's name or TBA."""
        agency = either(*(each["words"] for each in profile("mortgages")["programme"]), "tba")
        whole, above, below = self._figures(r"(\d\d?)[ -](\d)/([248])%?", agency)
        points, eighths, _ = self._figures(_TBA_CUSIP)
        others = rf"\b{_TERM}|(gnma|mae) [12] |{_MONTH_NAME}[ -]?\d+|\(\d+\)$"
        choices = [
            whole + above / below,
            self._figures(r"(\d\d?(?:\.\d+)?) ?%")[0],
            self._figures(r"(\d\d?\.\d+)s?", agency)[0],
            points + np.select([eighths == 0, eighths == 2], [0, 0.5], np.nan),
            self._figures(r"(\d|1[0-2])s?", agency, others)[0],
        ]
        return _first_known(choices)

    @cached_property
    def month(self) -> Ints:
        """The month of a date in the name, counted as by `dates.days.split`, or `NONE`."""
        months = []
        for pattern, year, month in _DATES:
            parts = self._figures(pattern)
            count = 12 * (2000 + parts[year] % 100 - FIRST_YEAR) + parts[month] - 1
            months.append(np.where((parts[month] >= 1) & (parts[month] <= 12), count, np.nan))
        return np.nan_to_num(_first_known(months), nan=NONE).astype(np.int64)

    @cached_property
    def vintage(self) -> Ints:
        """July of the year in which the loans were made, counted as `month` is, or `NONE`."""
        years = [
            self._figures(r"((?:19|20)\d\d) (?:prod|production|vintage|origination)")[0],
            self._figures(r"(?:vintage|production|(?:fnc[lit]|g[2n]sf|fglmc) [\d.]+) ((?:19|20)\d\d)")[0],
        ]
        return np.nan_to_num(12 * (_first_known(years) - FIRST_YEAR) + 6, nan=NONE).astype(np.int64)

    @cached_property
    def settlement_month(self) -> Ints:
        """A TBA's month of the year, from 0 for January, or `NONE`."""
        months = [self._figures(_TBA_CUSIP, base=13)[2] - 1, self._figures(rf"{_MONTH_NAME}(?:\d\d)?")[0]]
        months.append(np.where(self.month == NONE, np.nan, self.month % 12))
        return np.nan_to_num(_first_known(months), nan=NONE).astype(np.int64)


def _first_known(choices: list[Floats]) -> Floats:
    return np.select([~np.isnan(each) for each in choices], choices, np.nan)


def _numbers(texts: pa.Array, base: int) -> Floats:
    """Figures or the names of months as numbers, with a last NaN for blank cells."""
    values, codes = distinct(texts)

    def number(text: str) -> float:
        if text in MONTH_NAMES:
            return MONTH_NAMES.index(text)
        return int(text, base) if base != 10 else float(text) if text[:1].isdigit() else np.nan

    return np.append(np.array([*map(number, values.to_pylist()), np.nan])[codes], np.nan)
