"""A book of positions. It holds their terms, and knows no market."""

import copy
import os
import re
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from risk.config.credit_rules import load_credit_rules, read_credit_rules
from risk.core.arrays import Floats
from risk.core.errors import InputError, Remedy, check_float, listing, unknown
from risk.core.limits import POSITIONS
from risk.dates.days import to_timestamp
from risk.pricing.columns import BookCells, numbers_in, with_cells, with_texts
from risk.pricing.credit.rules import check_rules
from risk.pricing.filing import HELD_ON, Filing, as_filing
from risk.pricing.market_values import market_value_columns, with_values_scaled
from risk.pricing.open_terms import has_open_terms, is_priced, with_fresh_terms
from risk.pricing.problems import FaultyRows, Problems, RowNames
from risk.pricing.product import (
    book_columns,
    book_types,
    parse_terms,
    registered_products,
    term_columns,
    without_labels,
)
from risk.pricing.proxying import as_proxies, carry_as_proxies
from risk.pricing.screening import Screened, screen
from risk.pricing.terms import NONE, Terms, codes_in_use

SKIP = Remedy("skip_unsupported", (True,), "To go on without them")
_SETTINGS = (
    *("source", "skipped", "skip_unsupported", "proxies", "simulated"),
    *("notes", "labels", "credit_rules", "net_assets", "filing"),
)
_OWNER = re.compile(
    r"(?i)(trading.?|sub.?)?(desk|book|portfolio|strategy|trader|account|sleeve)(.?(name|id|code))?"
)


def count_by_type(types: pd.Series) -> str:
    """Count positions in words.

    Parameters
    ----------
    types : Series
        The type of each.

    Returns
    -------
    str
        Such as "652 cmbs, 48 linker".
    """
    return listing(
        f"{count:,} {name}" for name, count in types.fillna("without a type").value_counts().items()
    )


def _refusal(names: RowNames, types: pd.Series, reasons: pd.Series) -> str:
    """The error for unsupported rows: a count by type, and a few rows that show each unpriced term."""
    lines = [
        f"{names.source}: {len(types):,} of {len(names.ids):,} positions are of a type that cannot be "
        f"priced: {count_by_type(types)}."
    ]
    if len(reasons) < len(types):
        lines[0] += f" The types are {listing(book_types(), 50)}."
    lines[0] += " Debt with a market value and a duration is carried as a proxy, but a derivative is not."
    if len(reasons):
        shown = reasons.groupby(reasons.str.replace("(?s)^.*', which shows ", "", regex=True)).head(10)
        lines += [f"  {names(row)}: {reason}." for row, reason in shown.items()]
        if len(shown) < len(reasons):
            lines.append(f"  and {len(reasons) - len(shown):,} more like these.")
    return "\n".join(lines)


def _label_remedies(culprits: list[str], from_reader: bool) -> list[Remedy]:
    """For the first few columns that showed an unpriced term, how to declare the column a mere label."""
    names = list(dict.fromkeys(culprits))[:3]
    if from_reader:
        return [Remedy("columns", ({name: "tag"},), f"If {name} is only a label") for name in names]
    return [Remedy("labels", ([name],), f"If {name} is only a label") for name in names]


def _with_named_series(frame: pd.DataFrame) -> pd.DataFrame:
    """Move any name in `spread` or `vol`, such as IG, to `spread_series` or `vol_series`."""
    for name in ("spread", "vol"):
        if name in frame and frame[name].dtype.kind not in "fiu":
            text, series = frame[name].astype("str"), f"{name}_series"
            named = text.str.match(r"[A-Za-z]", na=False)
            frame = frame.assign(
                **{name: frame[name].mask(named), series: text.where(named, frame.get(series))}
            )
    return frame


def _stated_ids(frame: pd.DataFrame) -> pd.Series:
    """The id that each row itself gives, or NaN.

    An index named "id" is taken to come from another book, so the row numbers and the suffixes such as " (2)"
    that `Book` added are removed again.
    """
    if "id" in frame:
        ids = frame["id"].reset_index(drop=True).astype("str")
        return ids.mask(ids == "")
    if frame.index.name != "id":
        return pd.Series(index=range(len(frame)), dtype="str")
    ids = pd.Series(frame.index).astype("str")
    stems = ids.str.replace(r" \(\d+\)$", "", regex=True)
    numbered = ids == pd.Series(np.arange(1, len(ids) + 1)).astype("str")
    return ids.mask(stems.duplicated(keep=False), stems).mask(numbered | (ids == ""))


def checked_net_assets(amount: float | None) -> float | None:
    """Check a fund's net assets.

    Parameters
    ----------
    amount : float or None
        In money.

    Returns
    -------
    float or None
        The same.

    Raises
    ------
    InputError
        If it is not a positive number.
    """
    if amount is not None and check_float("net_assets", amount) <= 0:
        raise InputError(f"net_assets is {amount!r}. Give the fund's net assets as a positive amount.")
    return None if amount is None else float(amount)


def with_sizes(frame: pd.DataFrame, terms: Terms, sizes: Floats) -> pd.DataFrame:
    """Resize a table of positions, whose parsed terms are `terms`.

    Other amounts and market values change in proportion. A swap's sign is written as its `side`.
    """
    frame = frame.copy(deep=False)
    counted, swap = terms.trait("has_quantity"), terms.trait("has_side")
    for name, column in book_columns().items():
        if column.unit == "amount" and name in frame:
            amounts = getattr(terms, name) / np.where(terms.size == 0, np.inf, terms.size) * sizes
            frame = with_cells(frame, name, terms.declares(name), amounts)
    frame = with_values_scaled(frame, sizes / np.where(terms.size == 0, np.inf, terms.size), terms)
    if swap.any():
        sides = frame.get("side", pd.NA)
        frame["side"] = np.where(swap, np.where(sizes < 0, "pay", "receive"), sides)
    for name, rows in (("quantity", counted), ("notional", ~counted)):
        if rows.any():
            frame[name] = np.where(rows, np.where(swap, np.abs(sizes), sizes), np.nan)
    return frame


def _scaled_skipped(skipped: pd.DataFrame, factor: float) -> pd.DataFrame:
    """The rows that were left out, with their sizes and market values multiplied by a factor."""
    if not len(skipped):
        return skipped
    sizes = {name: numbers_in(skipped, name) for name in ("notional", "quantity")}
    is_short = (sizes["notional"] < 0) | (sizes["quantity"] < 0)
    amounts = {name: size for name, size in sizes.items() if name in skipped}
    for name in market_value_columns(skipped):
        values = numbers_in(skipped, name)
        amounts[name] = np.where(is_short, -np.abs(values), values)  # some files leave a short's unsigned
    return skipped.assign(**{name: factor * amount for name, amount in amounts.items()})


class Book:
    """Positions, checked and ready to price. `read_book` makes one from a file or an untidy table.

    `book + other` joins two books, `-book` reverses one and `book * 2` scales it. A book never changes.

    Parameters
    ----------
    positions : DataFrame
        One row a position, with the documented columns. Without a `type` column, rows are bonds.
    source : str
        How messages and results name the book.
    as_of : date, optional
        The date of the holdings and of their prices, if the source says.
    skipped : DataFrame, optional
        Rows that the reader left out, with their `type`.
    skip_unsupported : bool
        Go on without positions of an unknown type, with a term that is not priced, or for which the market
        has no curve, price or FX rate. Every result then says what was left out.
    proxies : bool
        Carry a row that cannot be priced as a proxy, if it has a value and a duration or a maturity.
    simulated : bool
        The positions are made up, and results say so.
    notes : sequence of str
        What the reader assumed, for results to repeat.
    lines : sequence of int, optional
        Each row's line in its file, for messages.
    labels : collection of str
        Columns that are only labels. The other tags, and the ids, are searched for terms such as a call.
    credit_rules : list of dict, optional
        Rules that override credit classes, as in `with_credit_rules`, which also checks their columns.
    screened : Screened, optional
        The result of the search for terms, if a reader has already made it.
    stated_ids : sequence of str, optional
        Each row's id as its source gave it, where `positions` already has row numbers or counts for ids.
    net_assets : float, optional
        The fund's net assets on `as_of`. They are in the currency of `filing` if that is given, and otherwise
        in the reporting currency.
    filing : Filing or dict, optional
        The regulatory filing that the positions come from.

    Attributes
    ----------
    stated_ids : Series
        By id: the id that the row itself gives, which may be a repeat or missing.
    skipped : DataFrame
        The unsupported rows. Where a term made one so, `reason` gives the cell that shows it.

    Raises
    ------
    InputError
        If a row is faulty, or unsupported without `skip_unsupported`. It names each row and its cause.
    """

    def __init__(
        self,
        positions: pd.DataFrame,
        *,
        source: str = "DataFrame",
        as_of: date | None = None,
        skipped: pd.DataFrame | None = None,
        skip_unsupported: bool = False,
        proxies: bool = True,
        simulated: bool = False,
        notes: Sequence[str] = (),
        lines: Sequence[int] | None = None,
        labels: Collection[str] = (),
        credit_rules: Any = (),
        screened: Screened | None = None,
        stated_ids: Any = None,
        net_assets: float | None = None,
        filing: Filing | Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(positions, pd.DataFrame) or positions.columns.has_duplicates:
            raise InputError(
                f"{source}: positions are not a table with distinct columns. Load them with read_book."
            )
        POSITIONS.check(len(positions), source)
        self.source, self.skip_unsupported, self.simulated = source, skip_unsupported, simulated
        self.as_of: date | None = None if as_of is None else pd.Timestamp(as_of).date()
        self.net_assets, self.filing = checked_net_assets(net_assets), as_filing(filing)
        self.notes, self.credit_rules = tuple(notes), read_credit_rules(credit_rules)
        check_rules(self.credit_rules)
        frame = positions.rename(columns=str)
        stated = _stated_ids(frame) if stated_ids is None else pd.Series(pd.Index(stated_ids)).astype("str")
        frame = _with_named_series(self._with_ids(frame))
        if "type" not in frame:
            frame.insert(0, "type", "bond")
        self.labels = (labels,) if isinstance(labels, str) else tuple(dict.fromkeys(labels))
        from_reader = screened is not None
        screened = screened or screen(frame, self.labels)
        self.notes += tuple(note for note in screened.notes if note not in self.notes)
        frame["type"] = screened.types.array
        if screened.currencies is not None:
            frame["currency"] = screened.currencies.array
        for name, implied in screened.implied.items():
            frame = with_texts(frame, name, implied)
        self.proxies = proxies
        if proxies:
            frame, screened = carry_as_proxies(frame, screened, self.labels)
        for code in codes_in_use(screened.codes):
            frame, read_as = registered_products()[code].tidy(frame, screened.codes == code)
            self.notes += tuple(note for note in read_as if note not in self.notes)
        known = screened.codes != NONE
        unsupported = frame[~known].assign(reason=screened.reasons.reindex(np.flatnonzero(~known)).array)
        self.skipped: pd.DataFrame = unsupported if skipped is None else pd.concat([skipped, unsupported])
        self._frame = frame[known] if len(unsupported) else frame
        self.stated_ids: pd.Series = stated.set_axis(frame.index)[known]
        self.fixed_to_floating = screened.fixed_to_floating[known]
        numbered = None if lines is None else np.asarray(lines)
        self.row_names = RowNames(source, self._frame.index, None if numbered is None else numbered[known])
        problems = Problems(self.row_names)
        self.terms = parse_terms(without_labels(self._frame, self.labels), screened.codes[known], problems)
        if len(unsupported) and not skip_unsupported:
            refusal = _refusal(RowNames(source, frame.index, numbered), unsupported["type"], screened.reasons)
            also = _label_remedies(screened.culprits, from_reader)
            if problems.found:
                raise InputError(f"{problems.describe()}\n{refusal}", also=[SKIP, *also])
            raise InputError(refusal, SKIP.option, SKIP.choices, purpose=SKIP.purpose, also=also)
        try:
            problems.refuse()
        # It counts only the supported rows, but callers need places in the whole table.
        except FaultyRows as error:
            places = np.flatnonzero(known)
            error.causes = {int(places[row]): cause for row, cause in error.causes.items()}
            raise
        self.compiled: Any = None  # see `pricer_for`
        self.compiled_before: tuple[Any, ...] = ()
        self.fixed_before: dict[Any, pd.DataFrame] = {}  # see `fixing.py`

    def _with_ids(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The table indexed by distinct text ids: row numbers for blanks, and a count after repeats."""
        given = "id" in frame or frame.index.name == "id"
        names = frame.pop("id") if "id" in frame else frame.index if given else np.arange(1, len(frame) + 1)
        ids = pd.Series(pd.Index(names)).astype("str")
        if (blank := ids.isna() | (ids == "")).any():
            ids = ids.mask(blank, pd.Series(np.arange(1, len(ids) + 1)).astype("str"))
        while given and len(ids.unique()) < len(ids):
            turn = ids.groupby(ids).cumcount() + 1
            self.notes += (f"Repeated ids were numbered: {listing(ids[turn > 1].unique(), 4)}.",)
            ids = ids.mask(turn > 1, ids + " (" + turn.astype("str") + ")")
        return frame.set_axis(pd.Index(ids, name="id"))

    @property
    def positions(self) -> pd.DataFrame:
        """The positions by id. Changing this table leaves the book as it is."""
        return self._frame.copy(deep=False)

    @property
    def tags(self) -> list[str]:
        """The columns to group by that are not terms, such as `desk`."""
        return [name for name in self._frame.columns if name not in term_columns() and name != HELD_ON]

    @property
    def owner_tags(self) -> list[str]:
        """The `tags` that say who owns a position, such as `desk` or `portfolio`."""
        return [name for name in self.tags if _OWNER.fullmatch(name)]

    @property
    def fund_facts(self) -> dict[str, Any]:
        """`net_assets` and `filing`, if the book has them, as plain values that can be passed to `Book`."""
        facts = {"net_assets": self.net_assets, "filing": self.filing and self.filing.to_dict()}
        return {name: value for name, value in facts.items() if value is not None}

    @property
    def has_bond_prices(self) -> bool:
        """Whether any security states its price."""
        return bool((self.terms.trait("is_security") & ~np.isnan(self.terms.price)).any())

    def groups(self, tag: str) -> pd.Series:
        """Give each position's value of a tag or another column.

        Parameters
        ----------
        tag : str
            The column's name, or "id".

        Returns
        -------
        Series
            Text by id, with "(none)" where it is blank.
        """
        if tag == "id" or (tag == "position" and tag not in self._frame):
            return self._frame.index.to_series()
        if tag not in self._frame:
            raise unknown("tag", tag, [*self.tags, "type", "id"])
        return self._frame[tag].astype("str").fillna("(none)").replace("", "(none)")

    def with_credit_rules(self, rules: Any, *, strict: bool = True) -> "Book":
        """Override the credit class, rating, sector or issuer that some positions' columns give.

        Parameters
        ----------
        rules : list of dict, or the path of a TOML file of ``[[credit_rules]]``
            Each has its conditions under "where", and sets any of "class", "rating", "sector" and "issuer":
            ``{"where": {"name": "PEMEX*"}, "class": "emerging"}``. The first rule that sets one of those for
            a position counts.
        strict : bool
            Refuse a rule on a column that the book lacks. Otherwise it matches nothing, and results say so.

        Returns
        -------
        Book
            The same positions, with these rules in place of any that it had.

        Raises
        ------
        InputError
            If a rule cannot be read, or names a column that the book lacks.
        """
        book = copy.copy(self)
        is_path = isinstance(rules, str | os.PathLike)
        book.credit_rules = load_credit_rules(rules) if is_path else read_credit_rules(rules)
        check_rules(book.credit_rules, self._frame if strict else None)
        return book

    def select(self, rows: Any) -> "Book":
        """Pick some of the positions.

        Parameters
        ----------
        rows : mask or list of str
            The ones to keep.

        Returns
        -------
        Book
            Those positions.
        """
        try:
            return self._like(self._frame.loc[rows])
        except (KeyError, IndexError, pd.errors.IndexingError) as error:
            raise InputError(
                f"{self.source}: cannot select those positions ({error}). Give ids or a mask."
            ) from None

    def _settings(self) -> dict[str, Any]:
        """The arguments of `Book` that describe the book as a whole, apart from its date."""
        return {name: getattr(self, name) for name in _SETTINGS}

    def _like(self, frame: pd.DataFrame, **changes: Any) -> "Book":
        """A book of other rows, with this one's date and settings unless `changes` gives new ones."""
        if "stated_ids" not in changes:
            changes["stated_ids"] = self.stated_ids.reindex(frame.index)
        book = Book(frame, **{"as_of": self.as_of, **self._settings(), **changes})
        book.fixed_before = self.fixed_before
        return book

    def dated(self, as_of: date | str) -> "Book":
        """Hold the same positions on a date.

        Parameters
        ----------
        as_of : date or "YYYY-MM-DD"
            If the book has no date, its tenors, par coupons and prices are fixed on this one, and then age.

        Returns
        -------
        Book
            With this `as_of`. If the book had another date, its tenors and prices keep that one, in the
            columns `fixed_on` and `priced_on`.
        """
        frame = self.positions
        return self._redated(self._with_own_date(frame), to_timestamp(as_of, "as_of").date(), self.stated_ids)

    def _with_own_date(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Write the book's date into `fixed_on` and `priced_on`, on the rows that need it."""
        wanted = {"fixed_on": has_open_terms(self.terms), "priced_on": is_priced(frame)}
        for name, rows in wanted.items():
            if self.as_of is not None and rows.any():
                undated = rows & ~getattr(self.terms, name).given
                frame = with_cells(frame, name, undated, pd.Timestamp(self.as_of))
        return frame

    def _redated(self, frame: pd.DataFrame, as_of: date, stated_ids: pd.Series) -> "Book":
        """The same rows with new ids and dates. Their other terms are not parsed or checked again."""
        book, cells = copy.copy(self), BookCells(frame)
        book._frame, book.as_of, book.stated_ids = frame, as_of, stated_ids
        book.terms = self.terms.replace(fixed_on=cells.when("fixed_on"), priced_on=cells.when("priced_on"))
        book.row_names = RowNames(self.source, frame.index, self.row_names.lines)
        return book

    def _with_proxies(self, reasons: pd.Series) -> "Book":
        """Replace the rows in `reasons` by proxies where possible. Returns this same book if none can be."""
        frame, rows = as_proxies(self._frame, reasons, self.labels)
        return self._like(frame, lines=self.row_names.lines) if rows.any() else self

    def __len__(self) -> int:
        return len(self._frame)

    def __add__(self, other: "Book") -> "Book":
        if not isinstance(other, Book):
            return NotImplemented
        if self.as_of and other.as_of and self.as_of != other.as_of:
            latest = max(self.as_of, other.as_of)
            return self.dated(latest) + other.dated(latest)
        # If an undated trade such as a hedge is added to dated holdings, its tenors must still count from the
        # valuation date, and not from the date of the holdings.
        as_of = self.as_of or other.as_of
        frames = [
            b._frame if b.as_of == as_of else with_fresh_terms(b._frame, b.terms) for b in (self, other)
        ]
        assets = [book.net_assets for book in (self, other) if book.net_assets]
        filings = [book.filing for book in (self, other) if book.filing]
        return self._like(
            pd.concat(frames),
            net_assets=sum(assets) or None,
            filing=filings[0] if len(filings) == 1 else None,
            source=listing(dict.fromkeys([self.source, other.source])),
            stated_ids=pd.concat([self.stated_ids, other.stated_ids]),
            as_of=as_of,
            skipped=pd.concat([self.skipped, other.skipped]),
            skip_unsupported=self.skip_unsupported or other.skip_unsupported,
            proxies=self.proxies and other.proxies,
            simulated=self.simulated or other.simulated,
            notes=tuple(dict.fromkeys(self.notes + other.notes)),
            labels=self.labels + other.labels,
            credit_rules=tuple(dict.fromkeys(self.credit_rules + other.credit_rules)),
        )

    def __mul__(self, factor: float) -> "Book":
        if not isinstance(factor, Real):
            return NotImplemented
        scaled = self.resized(self.terms.size * check_float("The factor", factor))
        scaled.skipped = _scaled_skipped(self.skipped, factor)
        # A negated book has no net assets or filing, so `book - benchmark` keeps those of `book`.
        scaled.net_assets = self.net_assets * factor if self.net_assets and factor > 0 else None
        scaled.filing = self.filing.scaled(factor) if self.filing and factor > 0 else None
        return scaled

    __rmul__ = __mul__

    def __neg__(self) -> "Book":
        return self * -1

    def __sub__(self, other: "Book") -> "Book":
        return self + -other

    def resized(self, sizes: Any) -> "Book":
        """Hold the same instruments in other sizes.

        Parameters
        ----------
        sizes : array
            A notional or a quantity for each position. A positive swap receives fixed.

        Returns
        -------
        Book
            With any further amounts, such as the other leg of an FX forward, in proportion.
        """
        return self._like(with_sizes(self._frame, self.terms, np.asarray(sizes, dtype=float)))

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "compiled": None, "compiled_before": ()}

    def __repr__(self) -> str:
        held = count_by_type(self._frame["type"]) or "no positions"
        left_out = f"\nLeft out: {count_by_type(self.skipped['type'])}" if len(self.skipped) else ""
        return f"Book from {self.source}{' (simulated)' if self.simulated else ''}: {held}{left_out}"

    def _repr_html_(self) -> str:
        table = self._frame.rename_axis(columns=repr(self)).to_html(max_rows=20, na_rep="")
        return f'<div class="tex2jax_ignore mathjax_ignore">{table}</div>'
