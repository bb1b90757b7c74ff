"""A book as it was valued at the close of one day, with its owner's marks."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.dates.days import NO_DAY, to_date, to_day
from risk.market.market import Market
from risk.market.snapshot import Snapshot
from risk.pricing.book import Book
from risk.pricing.book_pricer import CREDIT_GROUPS
from risk.pricing.columns import numbers_in
from risk.pricing.fixing import fixed
from risk.pricing.fx import fx_rate
from risk.pricing.mapping import ResolvedBook
from risk.pricing.market_proxies import mapped_with_proxies
from risk.pricing.market_values import currency_in, is_local, market_value_columns
from risk.pricing.pricer import Pricer
from risk.pricing.terms import Terms

# A figure that is further than this from the model's is in another unit, or is no mark at all.
_WIDEST_DERIVATIVE = 0.1  # of the notional
_WIDEST_SHARE = 0.1  # of the market's price, which may have been adjusted for a split


@dataclass(frozen=True, eq=False)
class Close:
    """Positions at the close of a day. Amounts are in the reporting currency.

    Attributes
    ----------
    pricer : Pricer
        The positions on that day's quotes. A security's price is already in its spread.
    book : Book
        The book that they came from.
    adjustment : array
        How far the book's own value of each derivative or share lies above the model's.
    notes : tuple of str
        About marks that were not used.
    """

    pricer: Pricer
    book: Book
    adjustment: Floats
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, book: Book, market: Market, day: pd.Timestamp) -> "Close":
        """Value a book on a date of a market's history.

        Parameters
        ----------
        book : Book
            Of that date or an earlier one.
        market : Market
            Its quotes are taken as they are known today, so that a share split or a corrected quote does not
            appear as a gain.
        day : Timestamp
            The date.

        Returns
        -------
        Close
            At the book's marks. An older mark is applied as the gap to the model that it showed on its own
            date.
        """
        then = market.at(day)
        priced, mapped = mapped_with_proxies(book, then)
        pricer = Pricer(fixed(priced, then, mapped), market.snapshot(day))
        close = cls(pricer, priced, np.zeros(len(mapped)))
        if not len(rows := np.flatnonzero(~np.isnan(close._stated_values))):
            return close
        adjustment, odd = close.adjustment.copy(), np.zeros(len(mapped), dtype=bool)
        days = np.minimum(close.mark_days[rows], close.day)
        for marked in np.unique(days[days >= to_day(market.dates[0].date())]).tolist():
            own = rows[days == marked]
            part = close.part(own, market.snapshot(to_date(marked)))
            adjustment[own], odd[own] = part._gaps_to_marks()
        adjustment[pricer.positions.matured] = 0
        note = "Marks that are too far from the model's value to be in the same unit are not used"
        return replace(close, adjustment=adjustment, notes=close.noted(note, odd))

    @property
    def day(self) -> int:
        """The date, as a day number."""
        return self.pricer.snapshot.day

    @property
    def terms(self) -> Terms:
        """The terms as that day fixed them."""
        return self.pricer._valuation.resolved

    @property
    def values(self) -> Floats:
        """The value of each position, at its mark."""
        return self.pricer.values + self.adjustment

    @cached_property
    def ids(self) -> pd.Index:
        """The ids of the positions."""
        ids, rows = self.book.positions.index, self.terms.row
        return ids if len(rows) == len(ids) else ids[rows]

    @cached_property
    def mark_days(self) -> Ints:
        """The day of each position's price or value, if it has one."""
        stated = self.terms.priced_on.day
        return np.where(stated == NO_DAY, to_day(self.book.as_of or to_date(self.day)), stated)

    @cached_property
    def fx_rates(self) -> Floats:
        """What 1 of each position's currency is worth."""
        return self.pricer.resolved.fx_rates(self.pricer.snapshot)

    @property
    def keeps_sizes(self) -> bool:
        """Whether every position keeps its size until it ends, whatever the market does meanwhile."""
        terms = self.terms
        shrinks = is_pool(terms) | terms.declares("call_date") | (terms.is_debt & (terms.amortisation > 0))
        renews = terms.trait("is_banking") | terms.trait("is_proxy")
        return not (shrinks.any() or renews.any() or self.pricer.has_models)

    def holding(self, positions: ResolvedBook, snapshot: Snapshot) -> "Close":
        """Value the same book's positions on other terms or another day, without marks.

        Parameters
        ----------
        positions : ResolvedBook
            From this one's pricer.
        snapshot : Snapshot
            The market.

        Returns
        -------
        Close
            Of those positions.
        """
        return Close(Pricer(positions, snapshot), self.book, np.zeros(len(positions)))

    def part(self, rows: Ints, snapshot: Snapshot) -> "Close":
        """Value some positions on other quotes. Their prices and their gaps to the model stay.

        Parameters
        ----------
        rows : array of int
            Their places, ascending.
        snapshot : Snapshot
            The market.

        Returns
        -------
        Close
            Of those positions.
        """
        return Close(Pricer(self.pricer._book.select(rows), snapshot), self.book, self.adjustment[rows])

    def labels(self, rows: Ints) -> pd.DataFrame:
        """Give the columns by which some positions can be grouped.

        Parameters
        ----------
        rows : array of int
            Their places.

        Returns
        -------
        DataFrame
            By id: the book's columns, with the curve, the currency and the credit that pricing used.
        """
        frame, found = self.book.positions.iloc[self.terms.row[rows]], self.pricer.positions
        ruled = {tag for rule in self.book.credit_rules for tag, _ in rule.sets}
        names = np.array([*self.pricer.resolved.labels, ""])
        used = {tag: names[getattr(self.terms, tag)[rows]] for tag in ("curve", "currency")}
        used |= {
            tag: getattr(found, name)[rows]
            for tag, name in CREDIT_GROUPS.items()
            if tag in ruled or tag not in frame
        }
        return frame.assign(**used)

    def noted(self, text: str, rows: Mask) -> tuple[str, ...]:
        """Word a note about some positions.

        Parameters
        ----------
        text : str
            What it says of them.
        rows : array of bool
            The positions.

        Returns
        -------
        tuple of str
            The text and an id, joined by a tab, for each. A result gathers those of all its days.
        """
        return tuple(f"{text}\t{name}" for name in self.ids[rows])

    @cached_property
    def _stated_values(self) -> Floats:
        """The value that the book gives to each position whose price does not set a spread, or NaN."""
        terms, given = self.terms, self.pricer._book.terms
        own = ~terms.trait("is_security") & ~terms.trait("is_cash") & ~is_future(terms)
        values, frame = np.full(len(terms), np.nan), self.book.positions
        if not own.any():
            return values
        for name in market_value_columns(frame.drop(columns=list(self.book.labels), errors="ignore")):
            figures = numbers_in(frame, name)[terms.row] * self._unit_of(name)
            # Files write 0 for a value that they lack.
            values = np.where(np.isnan(values) & (figures != 0), figures, values)
        from_price = given.price * terms.size * self.fx_rates
        values = np.where(is_share(terms) & ~np.isnan(given.price), from_price, values)
        values = np.where(terms.trait("is_option") & np.isnan(values), from_price / 100, values)
        return np.where(own, values, np.nan)

    def _unit_of(self, header: str) -> Floats | float:
        """The FX rate for a column of values, which is in the reporting currency unless its header says."""
        if is_local(header):
            return self.fx_rates
        named = currency_in(header)
        return fx_rate(named, self.pricer.snapshot) if named else 1.0

    def _gaps_to_marks(self) -> tuple[Floats, Mask]:
        """Each stated value less the model's, and the positions whose gap is too large to be believed."""
        terms, model = self.terms, self.pricer.values
        gap = self._stated_values - model
        widest = np.where(
            is_share(terms), _WIDEST_SHARE * model, _WIDEST_DERIVATIVE * terms.size * self.fx_rates
        )
        believable = np.abs(gap) <= np.abs(widest)
        return np.where(believable, gap, 0.0), ~believable


def is_future(terms: Terms) -> Mask:
    """The contracts that are settled each day, and so are worth nothing at a close."""
    return terms.trait("is_margined")


def is_share(terms: Terms) -> Mask:
    """The positions that are a quantity at the market's price."""
    return terms.trait("has_quantity") & (terms.trait("curve_kind") == "")


def is_pool(terms: Terms) -> Mask:
    """The securities whose face falls as borrowers repay."""
    return terms.declares("wac")


def index_ratios(terms: Terms) -> Floats:
    """The index ratio of a linker or a linked cashflow, and 1 for any other position."""
    linked = terms.declares("index_ratio") | terms.declares("inflation_cap")
    return np.where(linked & terms.is_debt, np.nan_to_num(terms.index_ratio, nan=1), 1)
