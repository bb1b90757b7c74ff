"""Quotes laid out by expiry and tenor: grids, long tables, and mixtures of the two.

Every such table is read in one way. Some columns say what a row quotes (its date, expiry, tenor, strike and
so on), each column of figures may add a tenor, a strike or a SABR parameter, and the title says the rest.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, pairwise

import numpy as np
import pandas as pd
import pyarrow as pa

from risk.core.arrays import Floats, Ints, Mask
from risk.core.bundled import profile
from risk.core.errors import InputError, listing
from risk.core.limits import SizeLimit
from risk.ingest.book_dates import date_in_title
from risk.ingest.curve_meaning import of_labels
from risk.ingest.tenor_labels import bare_number, unit_in
from risk.ingest.vols.blocks import LOGNORMAL, NORMAL, Block, model_in
from risk.ingest.vols.labels import axes_named, is_strike, length_in, role_of, strikes_in
from risk.market.indices import currency_in
from risk.market.tenors import parse_tenor
from risk.market.volatility.quotes import Quote, find_quote
from risk.market.volatility.sabr import PARAMETERS
from risk.tables import Table, words
from risk.tables.cells import TEXT, matches
from risk.tables.days import parse_dates
from risk.tables.numerals import NUMBER_LIKE
from risk.tables.records import refuse_overflow
from risk.tables.vocabulary import is_called

GRIDS = SizeLimit(3_000, "tables of quotes", "Put the rows under one header, with a column of dates.")

_HEADER_WITHIN = 40  # rows
_UNIT = re.compile(profile("tables")["unit_row"])
# A date after one of these words is when the file was made, and not the date of its quotes.
_SAVED = re.compile(r"(?i)\b(generated|exported|printed|created|downloaded|saved|run)\b")
_LABELS = ("date", "currency", "offset", "strike", "shift", "kind", "unit")
_CAPS, _CAPLETS = re.compile(r"\b(caps?|floors?|capfloors?)\b"), re.compile(r"\b(cap|floor|option)lets?\b")
_OFFSET = re.compile(r"(?i)atmf? ?[-+] ?\d+(?:\.\d+)? ?(?:bps?|%)?|(?<![\w.])[-+]\d+ ?bps?\b")
_SHIFT = re.compile(r"(?i)shift\w*\W{0,3}(?:of |by )?(\d+(?:\.\d+)?) ?(%|bp)|(\d+(?:\.\d+)?) ?(%|bp)s? shift")
_DATED_NAME = re.compile(r"(?<!\d)((?:19|20)\d\d)[-_.]?(0\d|1[0-2])[-_.]?([0-3]\d)(?!\d)")


@dataclass(frozen=True)
class _Header:
    """A table's header, and what each column holds.

    `roles` gives the columns that describe a row, such as its "expiry" or "date". `figures` lists the columns
    of quotes. `across` is what their headings are: "tenor", "strike", "parameter", or "" for a plain value.
    """

    labels: list[str]
    roles: dict[str, int]
    figures: list[int]
    across: str
    unit: str = ""  # what a row of units under the header says of the figures

    @property
    def key(self) -> int:
        """The column that every row of quotes fills."""
        return next(self.roles[role] for role in ("pair", "expiry", "tenor") if role in self.roles)

    def length(self, column: int, text: str) -> str:
        """The expiry or tenor in a cell of a column, or ""."""
        return length_in(text, 12 if unit_in(self.labels[column]) == "M" else 1)

    def holds_key(self, text: str) -> bool:
        """Whether a cell of the `key` column names an option."""
        return bool(find_quote(text) if "pair" in self.roles else self.length(self.key, text))


def laid_out_blocks(sheet: Table) -> Iterator[Block]:
    """Each table of quotes in a sheet, from the top down. There are none in a sheet of another kind."""
    above, rest, heading = sheet.above, replace(sheet, above=[]), None
    labels: list[str] = []
    for tables_read in count():
        rows = above + rest.rows(slice(0, _HEADER_WITHIN))
        if not len(rest) or not (found := _first_header(rows)):
            break
        at, first, header = found
        # A row of quotes with a mistyped expiry must not pass for a header of strikes or of tenors in years.
        is_figures = all(map(bare_number, filter(None, header.labels[1:])))
        if heading is not None:
            is_quotes = is_figures and header.labels[1:] != labels[1:]
            _refuse_figures(rest.take(slice(0, at + 1 if is_quotes else at)))
        elif at >= len(above) and _is_first_row_of_quotes(header, rows[:at], rows[first]):
            _refuse_figures(rest.take(slice(at - len(above), at - len(above) + 1)))
        labels = header.labels
        title = "\n".join(" ".join(filter(None, row)) for row in rows[:at] if any(row))
        rest = rest.take(slice(max(first - len(above), 0), len(rest)))
        codes, spellings = pd.factorize(rest.text(header.key))
        keyed = np.array([*map(header.holds_key, spellings), False])[codes]
        # Each unbroken run of rows with an expiry is a table, so those to come can be counted unread.
        to_come = np.count_nonzero(np.diff(keyed[rest.counts > 0].astype(int), prepend=0) == 1)
        GRIDS.check(tables_read + int(to_come), sheet.place)
        end = int(np.append(~keyed & (rest.counts > 0), True).argmax())
        body = replace(rest.take(np.flatnonzero(keyed[:end])), above=[header.labels])
        refuse_overflow(body, max(at for at, label in enumerate(header.labels) if label))
        _check_other_columns(body, header)
        yield _Layout(body, header, title, heading or "").block()
        above, rest, heading = [], rest.take(slice(end, len(rest))), title if heading is None else heading
    if heading is not None:
        _refuse_figures(rest)


def _is_first_row_of_quotes(header: _Header, earlier: list[list[str]], below: list[str]) -> bool:
    """Whether a row that was taken for a header is only figures, under a row that heads the same columns."""
    corner = header.labels[header.key]
    if not corner or axes_named(corner) or not all(bare_number(header.labels[at]) for at in header.figures):
        return False
    others = (_header(row, below) for row in earlier)
    return any(other and set(header.figures) <= set(other.figures) for other in others)


def _check_other_columns(body: Table, header: _Header) -> None:
    """Refuse a column of figures whose tenor or strike is mistyped, and note any other that is not read."""
    if header.across not in ("tenor", "strike"):
        return
    read = {*header.figures, *header.roles.values()}
    for at, label in enumerate(header.labels):
        if label and at not in read and matches(body.columns[at].text, NUMBER_LIKE).any():
            if re.search(r"\d|^#", label):
                raise InputError(
                    f"{body.place}: the heading {label[:40]!r} is no {header.across}. Write it like "
                    f"{header.labels[header.figures[0]]}, or take the column out."
                )
            body.notes.append(f"{body.place}: the column {label[:40]!r} was not read as volatilities.")


def _date_in(text: str) -> str | None:
    """A whole date anywhere in a title, whether or not words such as "as of" lead to it."""
    if _SAVED.search(text):
        return date_in_title(text[text.lower().find("as of") :])
    parts = (
        re.sub(r"[()\[\]]", " ", text[:300]).split() if re.search(r"\d{4}|\d[-/.]\d+[-/.]\d", text) else []
    )
    return date_in_title("\n".join(f"As of {' '.join(parts[at:])}" for at in range(len(parts))))


def _refuse_figures(rows: Table) -> None:
    """Refuse a row of quotes among `rows`, which lie outside the tables and should hold only text."""
    numbers = sum((matches(column.text, NUMBER_LIKE) for column in rows.columns), np.zeros(len(rows), int))
    for at in np.flatnonzero((numbers > 0) & (rows.counts > 1) & (2 * numbers >= rows.counts - 1)):
        cells = list(filter(None, rows.rows(slice(at, at + 1))[0]))
        if not is_called(cells[0], "summary"):
            raise InputError(
                f"{rows.where(int(at))} has figures but no expiry that can be read: {listing(cells, 3)}. "
                "Write it like 3M or 10Y, or take the line out."
            )


def _first_header(rows: list[list[str]]) -> tuple[int, int, _Header] | None:
    """Find the first header among some rows. Return its row, its first row of quotes, and itself."""
    units = [any(row) and all(map(_UNIT.fullmatch, row)) for row in rows]
    wide = [at for at, row in enumerate(rows) if any(row[1:]) and not units[at]]
    for at, first in pairwise(wide):
        if {*map(role_of, rows[first])} & {"expiry", "tenor", "date"}:  # this row only groups the next one's
            continue
        # pandas writes the name of a grid's rows on a line of its own, under the header.
        named = next((row for row in rows[at + 1 : first] if axes_named(row[0])), rows[at])
        labels = [below or label for label, below in zip(rows[at], named, strict=True)]
        if header := _header(labels, rows[first]):
            if units[at + 1]:
                stated = {*(rows[at + 1][column] for column in header.figures)}
                header = replace(header, unit=stated.pop() if len(stated) == 1 else "")
            return at, first, header
    return None


def _header(labels: list[str], first: list[str]) -> _Header | None:
    """Read `labels` as the header of quotes whose first row is `first`, or return None if it is not one."""
    roles: dict[str, int] = {}
    for at, (label, cell) in enumerate(zip(labels, first, strict=True)):
        role = role_of(label)
        if role == "tenor" and "tenor" in roles and "expiry" not in roles:  # as in Maturity, Tenor
            roles["expiry"] = roles.pop("tenor")
        if role in (*_LABELS, "expiry", "tenor") and not find_quote(cell):
            roles.setdefault(role, at)
        elif not length_in(label) and find_quote(cell):
            roles.setdefault("pair", at)
        elif not length_in(label) and length_in(cell, 1 if axes_named(label) else None):
            roles.setdefault("tenor" if "expiry" in roles else "expiry", at)
    if not roles and not labels[0] and all(length_in(label, 1) for label in labels[1:] if label):
        roles = {"expiry": 0} if length_in(first[0], 1) and any(map(length_in, labels)) else {}
    lengths = [roles[role] for role in ("expiry", "tenor") if role in roles]
    header = _Header(labels, roles, [], "")
    if not (lengths or "pair" in roles) or not header.holds_key(first[header.key]):
        return None
    free = [at for at, label in enumerate(labels) if label and at not in roles.values()]
    one_length = len(lengths) == 1 and "pair" not in roles
    tests = {
        "parameter": lambda label: role_of(label) in PARAMETERS,
        "tenor": lambda label: one_length and length_in(label),
        "strike": is_strike,
        "": lambda label: role_of(label) == "value",
    }
    for across, test in tests.items():
        if figures := [at for at in free if test(labels[at])]:
            # A dated table of a tenor and a value alone is a few single series.
            is_series = one_length and not across and "date" in roles and "strike" not in roles
            return None if is_series else replace(header, figures=figures, across=across)
    return replace(header, figures=free) if free and not one_length else None


@dataclass(frozen=True, eq=False)
class _Layout:
    """One table of quotes. `title` is the text above it, and `heading` that above the sheet's first table."""

    table: Table
    header: _Header
    title: str
    heading: str

    def block(self) -> Block:
        """Parse its quotes."""
        table, columns = self.table, self._figures
        parsed = table.parse(columns, table.decimal_mark(columns, columns))
        values, marked = parsed.values.copy(), parsed.percent & ~np.isnan(parsed.values)
        headers = [self.header.labels[at] for at in columns if not self.header.across]
        stated = [
            *headers,
            self.header.unit,
            *self._distinct("unit"),
            *(_SHIFT.sub("", _OFFSET.sub("", text)) for text in self._texts[:-1]),
        ]
        unit = of_labels(text for text in stated if "strike" not in text.lower()).unit
        if self.header.across == "parameter" or self._parameter:
            values[marked] /= 100
        elif marked.any():
            _refuse_mixed_units(table, marked | np.isnan(values))
            unit = "percent"
        model = next(filter(None, map(model_in, [*headers, *self._texts])), "")
        if any(model_in(kind) for kind in self._distinct("kind")):
            model = NORMAL  # a column gives each row's model, and `_of_row` marks the lognormal ones
        codes, quotes = self._quotes()
        cells = (codes[:, None] * len(columns) + np.arange(len(columns))).ravel()
        rows = np.repeat(np.arange(len(table)), len(columns))
        return Block.of_records(
            table, rows, self._days()[rows], quotes, cells, values.ravel(), model=model, unit=unit
        )

    @cached_property
    def _texts(self) -> list[str]:
        """All that describes the table, the nearest first and the file's name last."""
        corner = self.header.labels[self.header.key]
        name = re.sub(r"[_-]+", " ", self.table.name.rpartition(".")[0])
        lines = [*self.title.splitlines()[::-1], self.table.sheet, *self.heading.splitlines()[::-1]]
        return ["" if role_of(corner) else corner, *lines, name]

    @cached_property
    def _own_text(self) -> str:
        """The text that tells this table from others in its file: its corner, last title line and sheet."""
        return f"{self._texts[0]}\n{self.title.rpartition(chr(10))[2]}\n{self.table.sheet}"

    @cached_property
    def _parameter(self) -> str:
        """The SABR parameter of which the whole table is a grid, or ""."""
        named = set(words(f"{self._own_text} {self._texts[-1]}").split()) & set(PARAMETERS)
        return named.pop() if len(named) == 1 and self.header.across == "tenor" else ""

    @cached_property
    def _figures(self) -> list[int]:
        """The columns to read. Of several volatilities for each row, it is the mid, or the normal one."""
        columns, labels = self.header.figures, self.header.labels
        if self.header.across:
            return columns
        columns = [at for at in columns if "mid" in words(labels[at]).split()] or columns
        columns = [at for at in columns if model_in(labels[at]) == NORMAL] or columns
        if len(columns) > 1:
            raise InputError(
                f"{self.table.place}: any of {listing(labels[at] for at in columns)} could hold the "
                "volatility. Keep one, and call it vol."
            )
        return columns

    @cached_property
    def _of_caps(self) -> bool:
        """Whether the text around the table says that it quotes caps."""
        for text in map(words, [*self.header.labels, *self._texts]):
            if _CAPLETS.search(text) and "swaption" not in text:
                raise InputError(
                    f"{self.table.place} holds caplets' volatilities. Give caps' flat volatilities, or give "
                    "these as swaptions, with their expiry and a tenor of 3M."
                )
            if _CAPS.search(text) or "swaption" in text:
                return "swaption" not in text
        return False

    def _distinct(self, role: str) -> list[str]:
        at = self.header.roles.get(role)
        return [] if at is None else list(self.table.text(at).dropna().unique())

    def _days(self) -> Floats:
        """Each row's date: its own, else the title's or the file name's, else NaT."""
        table = self.table
        if "date" in self.header.roles:
            days = table.dates([self.header.roles["date"]])[:, 0]
            if np.isnat(days).any():
                raise InputError(f"{table.where(int(np.isnat(days).argmax()))} has no date. Fill it in.")
            return days
        named = _DATED_NAME.search(table.name)
        written = [
            *(map(_date_in, self._texts[:-1])),
            named and "-".join(named.groups()),
        ]
        if text := next(filter(None, written), None):
            day, _ = parse_dates(pa.array([text], TEXT), lambda _: table.place, table.options.dayfirst)
            return np.repeat(day, len(table))
        return np.full(len(table), np.datetime64("NaT", "D"))

    def _quotes(self) -> tuple[Ints, list[Quote]]:
        """Number the distinct rows, and describe the quote in each of their columns of figures.

        The first result is each row's number. The second lists the quotes of row 0, then of row 1, and so on.
        """
        roles = {role: at for role, at in self.header.roles.items() if role not in ("date", "unit")}
        cells = pd.DataFrame({role: self.table.text(at).fillna("") for role, at in roles.items()})
        codes = cells.groupby(list(roles), sort=False).ngroup().to_numpy()
        firsts = np.unique(codes, return_index=True)[1]
        records = cells.iloc[firsts].to_dict("records")
        by_row = [self._of_row(record, row) for record, row in zip(records, firsts, strict=True)]
        labels, across = [self.header.labels[at] for at in self._figures], self._across(by_row)
        if across == "tenor":
            return codes, self._of_grid(self._with_strikes(by_row, records), labels)
        if across == "parameter":
            return codes, [quote._replace(point=role_of(label)) for quote in by_row for label in labels]
        by_row = [self._as_cap(quote) if not quote.tenor or quote.is_cap else quote for quote in by_row]
        if across == "strike":
            points = strikes_in(labels, "", "", self.table.place, is_cap=by_row[0].is_cap)
            return codes, [
                quote._replace(point=point, strike=strike) for quote in by_row for point, strike in points
            ]
        return codes, self._with_strikes(by_row, records)

    def _across(self, by_row: list[Quote]) -> str:
        """What the headings of the figures are.

        Bare numbers such as 2 and 10 were taken for strikes. If the rows give no tenor they are tenors in
        years, unless the table is of caps.
        """
        labels = [self.header.labels[at] for at in self._figures]
        in_years = all((bare_number(label) or 0) >= 1 for label in labels)
        bare = self.header.across == "strike" and in_years and not by_row[0].tenor
        return (
            "tenor"
            if bare and not self._of_caps and "strike" not in words(self._own_text)
            else self.header.across
        )

    def _of_row(self, cells: dict[str, str], row: int) -> Quote:
        """The quote that a row's `cells` describe. The title supplies a missing currency or shift."""
        header, place = self.header, self.table.where(row)
        quote = find_quote(cells.get("pair", "")) or Quote("", "", "")
        lengths = [
            (role, header.length(header.roles[role], cells[role]))
            for role in ("expiry", "tenor")
            if role in cells
        ]
        kind = words(cells.get("kind", ""))
        is_cap = quote.is_cap or bool(_CAPS.search(kind)) or (self._of_caps and "swaption" not in kind)
        for role, length in () if quote.expiry else lengths:
            if not length and not (is_cap and not cells[role]):
                raise InputError(f"{place}: {role} is {cells[role][:40]!r}. Write it like 3M or 10Y.")
            quote = quote._replace(tenor=length) if quote.expiry else quote._replace(expiry=length)
        currency = cells.get("currency", "").upper()
        if currency and not re.fullmatch("[A-Z]{3}", currency):
            raise InputError(f"{place}: currency is {currency[:40]!r}. Give a three-letter code such as USD.")
        currency = currency or quote.currency or self._currency
        shift = self._shift(cells.get("shift", ""), place)
        is_black = quote.is_black or model_in(kind) == LOGNORMAL
        return quote._replace(currency=currency, is_cap=is_cap, is_black=is_black, shift=shift or quote.shift)

    @cached_property
    def _currency(self) -> str:
        return next(filter(None, (currency_in(words(text)) for text in self._texts)), "")

    def _shift(self, cell: str, place: str) -> float:
        """A shift in percent, from its cell or else from the title."""
        if not cell:
            found = next(filter(None, map(_SHIFT.search, self._texts)), None)
            cell = "".join(filter(None, found.groups())) if found else "0"
        if not is_strike(cell):
            raise InputError(f"{place}: shift is {cell[:40]!r}. Write it like 3%.")
        return strikes_in([cell], "", "", place, is_cap=True)[0][1]

    def _with_strikes(self, by_row: list[Quote], records: list[dict[str, str]]) -> list[Quote]:
        """The quotes at the strikes of their own column, or at the distance that the title gives."""
        role = next((role for role in ("offset", "strike") if role in self.header.roles), "")
        if not role:
            offset = _OFFSET.search(self._own_text)
            point = (
                strikes_in([offset[0]], "offset", "", "", is_cap=False)[0]
                if offset
                else (self._parameter, 0.0)
            )
            return [
                quote._replace(point=point[0], strike=point[1]) if point[0] else quote for quote in by_row
            ]
        unit = of_labels([self.header.labels[self.header.roles[role]]]).unit
        points: dict[tuple[bool, str], tuple[str, float]] = {}
        for is_cap in (False, True):
            texts = list(
                {record[role] for record, q in zip(records, by_row, strict=True) if q.is_cap == is_cap}
            )
            found = strikes_in(texts, role, unit, self.table.place, is_cap=is_cap)
            points |= {(is_cap, text): point for text, point in zip(texts, found, strict=True)}
        found = [points[quote.is_cap, record[role]] for record, quote in zip(records, by_row, strict=True)]
        return [
            quote._replace(point=point, strike=strike)
            for quote, (point, strike) in zip(by_row, found, strict=True)
        ]

    def _of_grid(self, by_row: list[Quote], labels: list[str]) -> list[Quote]:
        """The quote of each cell of a grid, row by row.

        Expiries are on the axis that has lengths under a year. If both or neither do, they are the rows,
        unless the corner names the tenor first.
        """
        across = [length_in(label, 1) for label in labels]
        down_is_short, across_is_short = (
            min(parse_tenor(label).years for label in axis) < 1
            for axis in ([q.expiry for q in by_row], across)
        )
        named = axes_named(self.header.labels[self.header.key])
        turned = across_is_short if down_is_short != across_is_short else named[:1] == ["tenor"]
        if turned or named[:1] != ["expiry"]:
            self.table.notes.append(
                f"{self.table.place}: the rows were read as {'tenors' if turned else 'expiries'}."
            )
        pairs = [
            (quote, (other, quote.expiry) if turned else (quote.expiry, other))
            for quote in by_row
            for other in across
        ]
        return [quote._replace(expiry=expiry, tenor=tenor, is_cap=False) for quote, (expiry, tenor) in pairs]

    def _as_cap(self, quote: Quote) -> Quote:
        """Read a row as a cap, whose maturity is the longer of its lengths and whose index has the shorter.

        A table with strikes and only one length can only be of caps.
        """
        named = role_of(self.header.labels[self.header.key])
        has_strikes = self.header.across == "strike" or "strike" in self.header.roles
        if not quote.is_cap and (named == "expiry" or not has_strikes):
            raise InputError(
                f"{self.table.place} gives an expiry or a tenor, but not both. Add the other in a column, "
                "or, if these are caps' flat volatilities, head that column Cap maturity."
            )
        shorter, longer = sorted(
            (quote.expiry, quote.tenor), key=lambda each: parse_tenor(each).years if each else 0
        )
        return quote._replace(expiry=longer, tenor=shorter, is_cap=True)


def _refuse_mixed_units(table: Table, marked: Mask) -> None:
    if not marked.all():
        raise InputError(
            f"{table.where(int(np.argmin(marked.all(axis=1))))} has a figure without the % or bp that others "
            "have. Write them all alike."
        )
