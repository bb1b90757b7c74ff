"""The pricer behind a result that is against a benchmark, or in shares of net assets.

Risk is proportional to size. So a result in bp of net assets is the result for the same book, scaled until
its net assets are 10,000, and no analysis needs to know its unit.
"""

import copy
import weakref
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from risk.core.errors import InputError, check_choice
from risk.core.provenance import Provenance
from risk.core.units import UNITS
from risk.market.market import Market
from risk.pricing.active.holdings import Holdings, match_holdings, sizes_from_weights
from risk.pricing.active.net_assets import net_assets
from risk.pricing.book import Book
from risk.pricing.book_pricer import OLDEST_BOOK, VALUE_WEIGHT, BookPricer, pricer_for
from risk.pricing.history.history import BookHistory, book_on

SIDES = ("portfolio", "benchmark", "active")
_OLDEST_BENCHMARK = 400  # days: a fund that serves as one may publish its holdings once a year
_WEIGHTED_VALUE = 1e7  # for a weight of 1, so that the sizes look like face amounts
_IN_BOTH = ("id", "position", "type", "curve", "currency", "class", "grade")


class ScaledPricer(BookPricer):
    """A `BookPricer` whose amounts are in some `units`. `active_pricer` makes one.

    Parameters
    ----------
    book : Book
        The positions, already scaled.
    market : Market
        Its date is the valuation date.
    provenance : Provenance
        The provenance that results will carry.
    """

    def __init__(self, book: Book, market: Market, provenance: Provenance) -> None:
        super().__init__(book, market)
        self.provenance = provenance
        self.book.compiled = weakref.ref(self)  # so that any analysis of `self.book` uses this pricer

    def in_same_units(self, book: Book) -> Book:
        """Scale another book, such as a proposed trade, as this one was.

        Parameters
        ----------
        book : Book
            Positions in money.

        Returns
        -------
        Book
            Its results on this market are in shares of this book's net assets.
        """
        own, units = pricer_for(book, self.market), self.provenance.units
        provenance = replace(own.provenance, net_assets=self.provenance.net_assets).in_units(units)
        return _book_holding(ScaledPricer(own.book * provenance.scale, self.market, provenance))


class ActivePricer(ScaledPricer):
    """A book less its benchmark, which is scaled to the book's net assets. `active_pricer` makes one.

    The book's positions come first, under their own ids, and then those that only the benchmark has. A
    security that both hold has one row, with the difference of the sizes.

    Parameters
    ----------
    holdings : Holdings
        Both sides.
    market : Market
        Its date is the valuation date.
    provenance : Provenance
        That of the results, with their units.
    side : {"active", "portfolio", "benchmark"}
        Which side's sizes it prices.

    Attributes
    ----------
    holdings : Holdings
        Both sides.
    sizes : DataFrame
        Id x ("portfolio", "benchmark", "active"): notionals or quantities as they are held, in any `units`.
    """

    def __init__(
        self, holdings: Holdings, market: Market, provenance: Provenance, side: str = "active"
    ) -> None:
        self.holdings, self.side = holdings, side
        super().__init__(
            holdings.book.resized(getattr(holdings, side) * provenance.scale), market, provenance
        )
        self.sizes = pd.DataFrame({name: getattr(holdings, name) for name in SIDES}, self.ids)

    @cached_property
    def portfolio(self) -> "ActivePricer":
        """The book alone, with the same rows. It holds 0 of what only the benchmark has."""
        return ActivePricer(self.holdings, self.market, self.provenance, "portfolio")

    @cached_property
    def benchmark(self) -> "ActivePricer":
        """The scaled benchmark alone, with the same rows."""
        return ActivePricer(self.holdings, self.market, self.provenance, "benchmark")

    @property
    def sides(self) -> dict[str, "ActivePricer"]:
        """The pricers of "portfolio", "benchmark" and "active"."""
        return {"portfolio": self.portfolio, "benchmark": self.benchmark, "active": self}

    @property
    def weights(self) -> pd.DataFrame:
        """Id x ("portfolio", "benchmark", "active"): values as fractions of net assets."""
        assert self.provenance.net_assets
        return self.sizes.mul(self.holdings.unit_value / self.provenance.net_assets, axis=0) + 0.0

    def groups(self, tag: str) -> pd.Series:
        """Give each position's value of a tag or a column.

        Parameters
        ----------
        tag : str
            "issuer" and "rating" are the credit model's, since two files seldom write them alike. So is
            "sector", unless both files have that column; a position with none goes by its class or type.

        Returns
        -------
        Series
            Text, by id. Under a tag that only the book has, the benchmark's other rows are "(benchmark)".
        """
        held, shared = self.positions, tag in self.holdings.shared_tags
        if tag in ("issuer", "rating"):
            return pd.Series(getattr(held, tag), self.ids, "str", tag).replace("", "(none)")
        if tag == "sector":
            found = pd.Series(
                np.where(held.sector == "", held.credit_class, held.sector), self.ids, "str", tag
            )
            stated = super().groups(tag) if shared else found
            found = found.mask(found == "", held.type)
            return stated.mask(stated.isin(["", "(none)"]), found)
        groups = super().groups(tag)
        if shared or tag in _IN_BOTH:
            return groups
        return groups.mask((groups == "(none)") & (self.holdings.portfolio == 0), "(benchmark)")


@dataclass
class _Cache:
    """The latest benchmark of a book's pricer, with the pricers made from it, by unit."""

    benchmark: Book | BookHistory | None
    holdings: Holdings | None
    pricers: dict[str, BookPricer] = field(default_factory=dict)


def active_pricer(
    book: Book | BookHistory,
    market: Market,
    benchmark: Book | BookHistory | None = None,
    units: str = "money",
) -> BookPricer:
    """Compile a book, less any benchmark, for results in some units.

    Parameters
    ----------
    book : Book or BookHistory
        The positions. Of a history, those of the market's date.
    market : Market
        Its date is the valuation date.
    benchmark : Book or BookHistory, optional
        Of any size, in any currencies, and of an earlier date if need be.
    units : {"money", "percent", "bp"}
        The reporting currency, or shares of the book's net assets.

    Returns
    -------
    BookPricer
        An `ActivePricer` if there is a benchmark, and the result of `pricer_for` if neither option is given.
        For as long as the caller keeps it, any analysis of its `book` on that market uses it.

    Raises
    ------
    InputError
        If the market cannot price a position, or either book has no net assets.
    """
    units, own = check_choice("units", units, tuple(UNITS)), pricer_for(book, market)
    if benchmark is None and units == "money":
        return own
    kept = vars(own).get("_kept")
    if kept is None or kept.benchmark is not benchmark:
        kept = vars(own)["_kept"] = _Cache(
            benchmark, None if benchmark is None else _holdings(own, benchmark)
        )
    if units not in kept.pricers:
        kept.pricers[units] = _in_units(own, kept.holdings, units)
    return kept.pricers[units]


def active_book(
    book: Book | BookHistory,
    market: Market,
    benchmark: Book | BookHistory | None = None,
    units: str = "money",
) -> Book:
    """Give the book that makes any analysis on a market relative to a benchmark, and in some units.

    Parameters
    ----------
    book : Book or BookHistory
        The positions.
    market : Market
        The one on which it will be analysed.
    benchmark : Book or BookHistory, optional
        As for `active_pricer`.
    units : {"money", "percent", "bp"}
        As for `active_pricer`.

    Returns
    -------
    Book
        The active positions. Results on that same market name the benchmark and the units.

    Raises
    ------
    InputError
        As `active_pricer` does.
    """
    if benchmark is None and units == "money" and isinstance(book, Book):
        return book
    return _book_holding(active_pricer(book, market, benchmark, units))


def _book_holding(pricer: BookPricer) -> Book:
    """A copy of a pricer's book that holds a reference to the pricer, and so keeps it alive."""
    book = copy.copy(pricer.book)
    book.compiled = pricer
    return book


def _in_units(own: BookPricer, holdings: Holdings | None, units: str) -> BookPricer:
    market = own.market
    if holdings:
        return ActivePricer(holdings, market, holdings.provenance.in_units(units))
    assets = net_assets(own)
    provenance = replace(own.provenance, net_assets=assets).in_units(units)
    note = f"Net assets are {market.currency} {assets:,.0f}."
    return ScaledPricer(own.book * provenance.scale, market, provenance.noting([note]))


def benchmark_book(benchmark: Book | BookHistory, market: Market) -> Book:
    """Give a benchmark in a form that can be analysed by itself.

    Parameters
    ----------
    benchmark : Book or BookHistory
        It may give only weights, or be of an earlier date.
    market : Market
        The one on which it will be analysed.

    Returns
    -------
    Book
        Weights become the sizes that have those shares of the value on the benchmark's own date.

    Raises
    ------
    InputError
        If it gives weights that the market cannot turn into sizes.
    """
    current, dated = _current_benchmark(benchmark, market)
    if VALUE_WEIGHT not in current.positions:
        return current
    pricer, sizes = BookPricer(current, market), np.zeros(len(current))
    sizes[pricer.rows] = _WEIGHTED_VALUE * sizes_from_weights(pricer, dated)
    sized = current.resized(sizes)
    return sized._like(sized.positions.drop(columns=VALUE_WEIGHT))


def _current_benchmark(benchmark: Book | BookHistory, market: Market) -> tuple[Book, date | None]:
    """The benchmark as it is held on the market's date, and the date of its holdings."""
    if isinstance(benchmark, BookHistory):
        benchmark = book_on(benchmark, market.as_of)
    if not isinstance(benchmark, Book):
        raise InputError(f"benchmark is a {type(benchmark).__name__}. Load it with risk.read_book.")
    dated = benchmark.as_of
    if dated and not benchmark.filing and OLDEST_BOOK < (market.as_of - dated).days <= _OLDEST_BENCHMARK:
        benchmark = benchmark.dated(market.as_of)
    return benchmark, dated


def _holdings(own: BookPricer, benchmark: Book | BookHistory) -> Holdings:
    benchmark, dated = _current_benchmark(benchmark, own.market)
    compile_book = BookPricer if VALUE_WEIGHT in benchmark.positions else pricer_for
    return match_holdings(own, compile_book(benchmark, own.market), dated)
