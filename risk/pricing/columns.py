"""The columns of a book: how a product declares one, how its cells are read, and the common columns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import InputError, listing
from risk.dates.calendars import CALENDAR_ALIASES, CALENDARS
from risk.dates.daycounts import DAY_COUNTS, find_day_count
from risk.dates.days import EARLIEST, LATEST, NO_DAY, to_day, to_days
from risk.market.tenors import find_tenor
from risk.pricing.problems import Problems, RowNames
from risk.pricing.terms import NONE, When

_MOST_DAYS = 30
_WIDEST_SPREAD = 10_000_000  # bp: a bond in default that is due within days is that wide


@dataclass(frozen=True)
class Column:
    """A column of a book. Its values become the term of the same name.

    Attributes
    ----------
    name : str
        The header.
    kind : {"text", "number", "date"}
        A date column holds dates or tenors.
    help : str
        A hint for someone who types a position.
    synonyms : tuple of str
        Other headers for it in files, in lower-case words, best first.
    unit : {"", "amount", "bp"}
        An amount is scaled with the position. Readers turn percentages in a column of bp into bp.
    read : callable, optional
        Reads the term, given the `BookCells` and the column's name. Numbers and dates need none. A text
        column without one has no term: it stays in the table, where `Mapper.each` reads it.
    write : callable, optional
        Turns one entry of the term back into a cell. It is needed if pricing can change the term.
    valid : tuple of (float, float, str), optional
        The least and the greatest number, and what to say of any other, with {0} for the number.
    if_empty : str
        What to say where a product requires it and it is empty.
    elsewhere : {"refused", "ignored", "screened"}
        What happens to a value on a position whose product lacks the column. A screened column is a tag
        there, and like any tag it is searched for terms that are not priced.
    if_elsewhere : str
        What to say where it is refused.
    stays_tag : bool
        Files publish it for positions of every type. So readers leave it under its own header, and the
        product's `tidy` fetches it.
    """

    name: str
    kind: Literal["text", "number", "date"]
    help: str = ""
    synonyms: tuple[str, ...] = ()
    unit: Literal["", "amount", "bp"] = ""
    read: Callable[["BookCells", str], Any] | None = None
    write: Callable[[Any], str] | None = None
    valid: tuple[float, float, str] | None = None
    if_empty: str = "Give it."
    elsewhere: Literal["refused", "ignored", "screened"] = "refused"
    if_elsewhere: str = "Clear it."
    stays_tag: bool = False


class BookCells:
    """Typed access to a table of positions. A cell that cannot be used is recorded in `problems`.

    A caller that does not report faults gives no `problems`. `declares` is a function that gives the rows
    whose product has a column. Without it, every row has every column.
    """

    def __init__(
        self,
        frame: pd.DataFrame,
        problems: Problems | None = None,
        declares: Callable[[str], Mask] | None = None,
    ) -> None:
        self.frame, self.problems = frame, problems or Problems(RowNames("", frame.index, None))
        self.declares = declares or (lambda name: self.constant(True))
        self._distinct: dict[str, tuple[Ints, list[str]]] = {}
        self._numbers: dict[str, Floats] = {}

    def constant(self, value: object) -> Floats:
        """One read-only value for every row, which takes no memory."""
        return np.broadcast_to(np.array(value), len(self.frame))

    def refuse(self, rows: Mask, name: str, advice: str) -> None:
        """Record a fault for some cells of a column. The message quotes each cell before the advice."""
        self.problems.add(rows, lambda row: f"{name} is {str(self.frame[name].iloc[row])!r}. {advice}")

    def distinct(self, name: str) -> tuple[Ints, list[str]]:
        """A text column as codes into its distinct values. The last value is "", for blank cells."""
        if name not in self.frame:
            return self.constant(NONE), [""]
        if name not in self._distinct:
            codes, values = pd.factorize(self.frame[name])
            self._distinct[name] = codes, [*(str(value).strip() for value in values), ""]
        return self._distinct[name]

    def each(self, name: str, convert: Callable[[str], Any]) -> Floats:
        """Apply a function to each cell's text. It is called once for each distinct value."""
        codes, values = self.distinct(name)
        converted = [convert(value) for value in values]
        return np.array(converted)[codes] if len(values) > 1 else self.constant(converted[0])

    def filled(self, name: str) -> Mask:
        """The rows with any text in a column."""
        return self.each(name, bool)

    def numbers(self, name: str) -> Floats:
        """A column of numbers, with NaN for blank cells. Any other cell is recorded as a fault."""
        if name not in self.frame:
            return self.constant(np.nan)
        if name not in self._numbers:
            column = self.frame[name]
            if column.dtype.kind in "fiu":
                values = column.to_numpy(dtype=float, na_value=np.nan)
                bad = np.isinf(values)
            else:
                values = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(
                    float, na_value=np.nan
                )
                bad = ~np.isfinite(values) & (column.notna() & (column != "")).to_numpy(dtype=bool)
            self.refuse(bad, name, "Give a number.")
            # A faulty cell reads as 1, so that it is not reported a second time as empty.
            self._numbers[name] = np.where(bad, 1.0, values) if bad.any() else values
        return self._numbers[name]

    def figures(self, name: str) -> Floats:
        """Like `numbers`, but rows whose product lacks the column may hold anything, and read as NaN."""
        if name not in self.frame or not (rows := self.declares(name)).any():
            return self.constant(np.nan)
        values = numbers_in(self.frame, name)
        bad = rows & np.isnan(values) & self.filled(name)
        self.refuse(bad, name, "Give a number.")
        return np.where(bad, 1.0, np.where(rows, values, np.nan))

    def whole_days(self, name: str) -> Ints:
        """Numbers of days, and `NONE` for blank cells."""
        if name not in self.frame:
            return self.constant(NONE)
        days = self.numbers(name)
        valid = np.isin(days, np.arange(_MOST_DAYS + 1))
        self.refuse(~valid & ~np.isnan(days), name, f"Give a whole number of days from 0 to {_MOST_DAYS}.")
        return np.where(valid, days, NONE).astype(np.int64)

    def codes(
        self, name: str, find: Callable[[str], int | None], advice: str, rows: Mask | bool = True
    ) -> Ints:
        """Each cell's code, and `NONE` for blank cells. Among `rows`, text that has no code is refused."""
        found = {text: find(text) for text in self.distinct(name)[1] if text}
        unknown = {text for text, code in found.items() if code is None}
        if unknown:
            self.refuse(self.each(name, unknown.__contains__) & rows, name, advice)
        return self.each(name, lambda text: NONE if text in unknown else found.get(text, NONE))

    def words(self, name: str, words: Mapping[str, int], rows: Mask | bool = True) -> Ints:
        """Each cell's value in `words`, as for `codes`."""
        return self.codes(name, lambda word: words.get(word.lower()), f"Use one of: {listing(words)}.", rows)

    def when(self, name: str, rows: Mask | bool = True) -> When:
        """Dates or tenors. Among `rows`, anything else is refused."""
        if name not in self.frame:
            return When.dated(self.constant(NO_DAY))
        if self.frame[name].dtype.kind == "M":
            when = When.dated(to_days(self.frame[name].dt.tz_localize(None).to_numpy()))
        else:
            codes, values = self.distinct(name)
            when = When(*np.array([date_or_tenor(value) for value in values]).T)[codes]
        bad = (when.day != NO_DAY) & ((when.day < EARLIEST) | (when.day > LATEST))
        advice = "Give a date such as 2031-06-30 or a tenor such as 10Y, up to the limit of 150 years."
        self.refuse(bad & rows, name, advice)
        when.day[bad] = LATEST if name == "maturity" else NO_DAY
        return when

    def term(self, column: Column) -> Any:
        """Read and check a column. Returns its term, or None for text that stays in the table."""
        name = column.name
        if column.read:
            term = column.read(self, name)
        elif column.kind == "date":
            term = self.when(name, self.declares(name) if column.elsewhere == "screened" else True)
        else:
            term = self.numbers(name) if column.kind == "number" else None
        if column.valid and name in self.frame:
            least, most, cause = column.valid
            self.problems.add((term < least) | (term > most), lambda row: cause.format(term[row]))
        return term


def numbers_in(frame: pd.DataFrame, name: str) -> Floats:
    """A column as numbers, with NaN for any other cell, and throughout if the table lacks it."""
    if name not in frame:
        return np.full(len(frame), np.nan)
    values = pd.to_numeric(frame[name], errors="coerce").to_numpy(float, na_value=np.nan)
    return np.where(np.isfinite(values), values, np.nan)


def with_cells(frame: pd.DataFrame, name: str, rows: Mask, values: Any) -> pd.DataFrame:
    """Set some rows of a column, in a copy of the table.

    `values` is one value, an array with an entry for every row of the table, or None to clear the cells.
    """
    if not rows.any():
        return frame
    new = pd.Series(values, frame.index)
    old = frame.get(name, pd.Series(np.nan, frame.index))
    if values is not None and name in frame and old.dtype != new.dtype:
        old, new = old.astype(object), new.astype(object)
    column = old.mask(rows) if values is None else new.where(rows, old)
    return frame.assign(**{name: column.infer_objects()})


def with_texts(frame: pd.DataFrame, name: str, texts: pd.Series) -> pd.DataFrame:
    """Make a column text and set some of its cells, in a copy. `texts` is indexed by place in the table."""
    column = pd.Series(frame.get(name), frame.index).astype("str")
    column.iloc[texts.index] = texts.array
    return frame.assign(**{name: column})


def date_or_tenor(text: str) -> tuple[int, int, int]:
    """Parse one entry of a `When`, as (day, months, days). Unreadable text gives a day past `LATEST`."""
    if not text:
        return NO_DAY, NONE, 0
    try:
        if text[-1].isalpha() and (tenor := find_tenor(text.replace(" ", ""))):
            return NO_DAY, tenor.months, tenor.days
        return to_day(date.fromisoformat(text.removesuffix(" 00:00:00"))), NONE, 0
    except (InputError, ValueError):
        return LATEST + 1, NONE, 0


def _frequencies(cells: BookCells, name: str) -> Ints:
    """Payments a year, or `NONE` if blank. A zero-coupon bond may say 0, which also reads as `NONE`."""
    if name not in cells.frame:
        return cells.constant(NONE)
    frequency = cells.numbers(name)
    valid = np.isin(frequency, (1, 2, 3, 4, 6, 12))
    # Only bonds have the column `first_coupon`.
    no_coupons = (frequency == 0) & cells.declares("first_coupon") & ~(np.abs(cells.numbers("coupon")) > 0)
    cells.problems.add(
        ~valid & ~no_coupons & ~np.isnan(frequency) & cells.declares(name),
        lambda row: f"frequency is {frequency[row]:g}. Give the payments a year: 1, 2, 3, 4, 6 or 12.",
    )
    return np.where(valid, frequency, NONE).astype(np.int64)


def _day_counts(cells: BookCells, name: str) -> Ints:
    return cells.codes(name, find_day_count, f"Use one of: {listing(DAY_COUNTS)}.")


def _calendars(cells: BookCells, name: str) -> Ints:
    places = {calendar: place for place, calendar in enumerate(CALENDARS)}
    places |= {alias: places[calendar] for alias, calendar in CALENDAR_ALIASES.items()}
    advice = f"Use one of: {listing(CALENDARS)}."
    return cells.codes(name, lambda text: places.get(text.upper().replace(" ", "")), advice)


def _sides(cells: BookCells, name: str) -> Ints:
    """`PAY` or `RECEIVE`, or `NONE`. Other positions may say that they are long, which changes nothing."""
    words = dict.fromkeys(["pay", "payer", "pay fixed", "p"], PAY)
    words |= dict.fromkeys(["receive", "receiver", "receive fixed", "rec", "r"], RECEIVE)
    sided = cells.declares(name) if name in cells.frame else cells.constant(True)
    protection = cells.declares("upfront") if name in cells.frame else sided  # a CDS has words of its own
    cells.problems.add(
        cells.each(name, lambda text: text.lower() not in ("", "long", "buy")) & ~sided & ~protection,
        "side is only for swaps and swaptions. Clear it, and make a short position's size negative.",
    )
    return cells.words(name, words, sided)


def factor_columns(name: str) -> tuple[Column, Column]:
    """The columns that tie a spread or a volatility to a history, or else state its daily move."""
    valid = (0, 1000, f"{name}_vol is out of range. Give bp a day, from 0 to 1,000.")
    return usual_column(f"{name}_series", "text"), usual_column(
        f"{name}_vol", "number", unit="bp", valid=valid
    )


RECEIVE, PAY = range(2)

# Exports fill these columns on rows of every type, so they are ignored where a product lacks them. Their
# synonyms are in data/profiles/book_columns.toml.
usual_column = partial(Column, elsewhere="ignored")
ID, TYPE, CURRENCY, CURVE = (usual_column(name, "text") for name in ("id", "type", "currency", "curve"))
NOTIONAL = usual_column(
    "notional",
    "number",
    "Face amount. Negative is short.",
    if_empty="Give the face amount, negative if short.",
)
QUANTITY = usual_column(
    "quantity", "number", "Shares or futures contracts.", if_empty="Give the number of shares or contracts."
)
_WHEN = "A date such as 2036-11-15, or a tenor such as 10Y."
MATURITY = usual_column("maturity", "date", _WHEN, if_empty="Give a date, or a tenor such as 10Y.")
SIDE = usual_column("side", "text", "Of a swap or swaption: pay or receive fixed.", read=_sides)
TICKER = usual_column("ticker", "text", if_empty="Name the share or contract.")
START, EXPIRY = usual_column("start", "date", _WHEN), usual_column("expiry", "date", _WHEN)
FREQUENCY = usual_column("frequency", "number", read=_frequencies)
DAY_COUNT = usual_column("day_count", "text", read=_day_counts)
CALENDAR = usual_column("calendar", "text", read=_calendars)
PRICE = usual_column("price", "number", "Clean, per 100.")
FIXED_ON = usual_column("fixed_on", "date", "The day from which its tenors count, if not the book's date.")
PRICED_ON = usual_column("priced_on", "date", "The day of its price, if not the book's date.")

COUPON = Column(
    "coupon",
    "number",
    "In percent; also a swap's fixed rate or an option's strike. Blank with a tenor means at par.",
    valid=(-50, 50, "coupon is {0:g}, which means {0:g}%. Coupons are in percent: write 4.25 for 4.25%."),
)
SPREAD = Column(
    "spread",
    "number",
    "In bp.",
    unit="bp",
    valid=(-2000, _WIDEST_SPREAD, "spread is out of range. Give it in bp: 125 for 1.25%."),
    if_elsewhere="For a spread on a swap's floating leg, use margin.",
)
MARGIN = Column(
    "margin",
    "number",
    unit="bp",
    valid=(-5000, 5000, "margin is out of range. Give it in bp: 125 for 1.25%."),
)
SCHEDULE = (MATURITY, COUPON, START, FREQUENCY, DAY_COUNT, CALENDAR)
"""The columns of anything that pays at regular dates."""
