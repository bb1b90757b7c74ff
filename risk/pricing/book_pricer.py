"""Prices a book in a market, with the labels and the provenance that results need."""

import copy
import weakref
from concurrent.futures import Executor
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints
from risk.core.errors import InputError, listing
from risk.core.parallel import run_tasks
from risk.core.provenance import Provenance
from risk.dates.days import to_datetimes
from risk.market.driver_groups import drivers_named
from risk.market.market import Market
from risk.pricing.book import Book
from risk.pricing.columns import numbers_in, with_cells
from risk.pricing.coverage import coverage, proxy_notes
from risk.pricing.disclosures import assumptions, describe_left_out, explain_left_out
from risk.pricing.engines.horizons import SPREAD_HORIZON
from risk.pricing.filing import HELD_ON
from risk.pricing.filings.filed_values import net_assets_since
from risk.pricing.fixing import fixed, priced_rows, with_spreads_for_prices
from risk.pricing.flows import Flows
from risk.pricing.history.history import BookHistory, book_on
from risk.pricing.mapping import ResolvedBook
from risk.pricing.market_proxies import mapped_with_proxies
from risk.pricing.pricer import Pricer
from risk.pricing.product import book_columns
from risk.pricing.terms import NONE
from risk.pricing.yields import BondFlows, quote_dates

_LARGEST_SHOCK = 10_000
OLDEST_BOOK = 35  # days: month-end holdings serve through the next month
VALUE_WEIGHT = "value_weight"
"""The tag of a benchmark that gives only weights. Its sizes are then placeholders."""
CREDIT_GROUPS = {"class": "credit_class", **{tag: tag for tag in ("rating", "grade", "sector", "issuer")}}
_FIXING_DATES = ("fixed_on", "priced_on")
_TASK = 16_384  # scenarios


class BookPricer(Pricer):
    """A `Pricer` that knows its book and market. `pricer_for` makes one, and keeps it for the next call.

    Parameters
    ----------
    book : Book
        The positions.
    market : Market
        Its date is the valuation date.

    Attributes
    ----------
    ids : Index
        The positions that are priced, in order.
    rows : array of int
        Their places in the book.
    """

    def __init__(self, book: Book, market: Market) -> None:
        _check_dates(book, market)
        # The book will cache this pricer. If the pricer pointed back at it, the cycle would keep the arrays
        # of both in memory until garbage collection, so the pricer takes a copy.
        given = book
        book, mapped = mapped_with_proxies(copy.copy(given), market)
        self.book, self.market = book, market
        super().__init__(fixed(book, market, mapped), market.snapshot())
        market.screened.require_answers(self.drivers)
        self.rows: Ints = mapped.terms.row
        self.ids: pd.Index = book.positions.index[self.rows] if len(mapped.left_out) else book.positions.index
        book.net_assets = net_assets_since(given, self.ids, self.values, market)

    @cached_property
    def portable(self) -> ResolvedBook:
        """The book in a form that other days can price: each price is replaced by the spread that it implies.

        Tenors and par coupons that would be fixed today stay open. To value the book on another snapshot with
        the same remaining maturities, use `Pricer(portable.shifted(other.day - snapshot.day), other)`.
        """
        rows = priced_rows(self._book)
        return (
            with_spreads_for_prices(self._book, rows, self._valuation.resolved.spread[rows])
            if len(rows)
            else self._book
        )

    def groups(self, tag: str) -> pd.Series:
        """Give each position's value of a tag or a column.

        Parameters
        ----------
        tag : str
            "curve" and "currency" are those that pricing used. So are "class", "rating", "grade", "sector"
            and "issuer", unless the book has a column of that name which no credit rule overrides.

        Returns
        -------
        Series
            Text, by id.
        """
        ruled = any(tag in dict(rule.sets) for rule in self.book.credit_rules)
        if tag in CREDIT_GROUPS and (ruled or tag not in self.book.positions):
            found = getattr(self.positions, CREDIT_GROUPS[tag])
            return pd.Series(found, self.ids, "str", tag).replace("", "(none)")
        if tag not in ("curve", "currency"):
            return self.book.groups(tag).iloc[self.rows]
        names, codes = [*self._book.labels, "(none)"], getattr(self._book.terms, tag)
        return pd.Series(pd.array(names, dtype="str").take(codes % len(names)), self.ids, name=tag)

    def totals_by(self, tag: str, by_position: pd.DataFrame) -> pd.DataFrame:
        """Sum a table over the `groups` of a tag.

        Parameters
        ----------
        tag : str
            A tag or a column.
        by_position : DataFrame
            By id.

        Returns
        -------
        DataFrame
            By group.
        """
        return by_position.groupby(self.groups(tag)).sum()

    def cash_flows(self) -> pd.DataFrame:
        """Undiscounted payments, date x currency, converted to the reporting currency at today's FX rates.

        Floating coupons are projected from the curve, and linkers pay at today's index ratio. Options,
        futures, equities and cash have no scheduled payments.
        """
        today, spread = self.snapshot.day, np.nan_to_num(self._valuation.resolved.spread)
        ladders = {currency: np.zeros(0) for currency in self.groups("currency").unique()}
        for flows in (self._as_paid(each.unpacked()) for each in self._valuation.flows):
            if flows.curve and flows.index != SPREAD_HORIZON and (flows.owner < len(spread)).all():
                ahead, so_far = flows.pay - today, ladders.get(flows.currency, np.zeros(0))
                discount = self.snapshot.curves[flows.curve].extended(flows.extrapolation).discount(flows.pay)
                # Flows are present values, so undo the discounting on the curve and at the spread.
                amount = flows.value / discount * np.exp(spread[flows.owner] * ahead / 365e4)
                ladders[flows.currency] = np.bincount(ahead, amount, len(so_far)).astype(float)
                ladders[flows.currency][: len(so_far)] += so_far
        table = pd.DataFrame({currency: pd.Series(ladder) for currency, ladder in ladders.items()})
        table = table.fillna(0.0)
        table = table[table.any(axis=1)]
        return table.set_axis(pd.Index(to_datetimes(today + table.index.to_numpy(int)), name="date"))

    def _as_paid(self, flows: Flows) -> Flows:
        """Restate an inflation leg, which is valued on the real curve, as the nominal amount that it pays."""
        if not flows.projection:
            return flows
        if self.snapshot.curves[flows.curve].kind == "real":
            return replace(flows, curve=flows.projection, pay=flows.start)
        if self.snapshot.curves[flows.projection].kind == "real":  # it has yet to start
            return replace(flows, pay=flows.pay + flows.start - flows.end)
        return flows

    def bond_flows(self, rows: Ints) -> BondFlows:
        """List the payments of fixed-coupon bonds, from the dates on which their quoted prices settle.

        Parameters
        ----------
        rows : array of int
            Their places among the positions.

        Returns
        -------
        BondFlows
            Per 100 of face, with the yields that any prices give.
        """
        terms = self._valuation.resolved[rows]
        return BondFlows(terms, quote_dates(terms, self.snapshot.day, np.ones(len(terms), dtype=bool)))

    def dated_positions(self) -> pd.DataFrame:
        """The positions as today's pricing resolved them.

        Tenors have become dates, par coupons are stated, prices have become spreads, and each row names its
        curve and its currency.
        """
        terms, given = self._valuation.resolved, self._book.terms
        frame = self.book.positions.iloc[self.rows].drop(columns=["price", *_FIXING_DATES], errors="ignore")
        for name, column in book_columns().items():
            if column.kind == "date" and column.elsewhere != "screened" and name not in _FIXING_DATES:
                if name in frame or getattr(terms, name).given.any():
                    frame[name] = to_datetimes(getattr(terms, name).day)
            elif column.write and any(entry is not None for entry in getattr(terms, name)):
                frame[name] = [
                    None if entry is None else column.write(entry) for entry in getattr(terms, name)
                ]
        if (forward := terms.declares("settlement") & terms.settlement.given).any():
            settles = to_datetimes(terms.settlement.day).astype("datetime64[D]").astype(str)
            frame = with_cells(frame, "settlement", forward, settles)
        par = np.round(np.where(terms.trait("is_fixed_coupon"), np.maximum(terms.coupon, 0), terms.coupon), 6)
        frame["coupon"] = np.where(np.isnan(given.coupon), par, given.coupon)
        quoted = terms.trait("is_security") | terms.trait("is_margined")
        at_spread = ~np.isnan(given.spread) | (~np.isnan(given.price) & quoted)
        if at_spread.any():
            frame["spread"] = np.where(at_spread, terms.spread, np.nan)
        stated = terms.declares("index_ratio") & ~np.isnan(numbers_in(frame, "index_ratio"))
        return with_cells(frame, "index_ratio", stated, terms.index_ratio).assign(
            currency=self.groups("currency"), curve=self.groups("curve").where(terms.curve != NONE)
        )

    def shock_array(self, shocks: Any) -> Floats:
        """Put labelled shocks in the order of `drivers`.

        Parameters
        ----------
        shocks : DataFrame, or a Series or dict for one scenario
            An omitted driver is unmoved, and one that neither the market nor the book knows is an error.

        Returns
        -------
        array
            Scenario x driver.
        """
        frame = _as_scenarios(shocks)
        places, labels = self._drivers_of([str(label) for label in frame.columns])
        frame = frame if places == list(range(frame.shape[1])) else frame.iloc[:, places]
        if labels.has_duplicates:
            raise InputError(
                f"shocks: {listing(labels[labels.duplicated()])} is there twice. Give each driver once."
            )
        try:
            values = frame.to_numpy(dtype=float, na_value=np.nan)
        except (TypeError, ValueError):
            raise InputError(
                "shocks: some moves are text. Give numbers: bp, or percent for equity and FX."
            ) from None
        if (
            not np.isfinite(values.sum())
            or max(values.max(initial=0), -values.min(initial=0)) > _LARGEST_SHOCK
        ):
            row, column = np.argwhere(~(np.abs(values) <= _LARGEST_SHOCK))[0]
            raise InputError(
                f"shocks: {labels[column]} is {values[row, column]:g} in scenario {frame.index[row]}. "
                f"Give a move of at most {_LARGEST_SHOCK:,} bp or percent, and 0 for none."
            )
        if list(labels) == self.drivers:
            return values
        column = labels.get_indexer(self.drivers)
        array = np.zeros((len(self.drivers), len(frame)))
        array[column != NONE] = values.T[column[column != NONE]]
        return array.T

    def _drivers_of(self, names: list[str]) -> tuple[list[int], pd.Index]:
        """Expand column names to driver labels. Returns the column of each label, and the labels.

        A name may stand for a group of drivers, as `vol:USD` does. A driver that has a column of its own
        takes that column, and not its group's.
        """
        held = tuple(self.drivers)
        exact, groups = {label.lower() for label in (*held, *self.snapshot.levels)}, {}
        for place, name in enumerate(names):
            if name.strip().lower() not in exact:
                groups[place] = drivers_named(name, held, self.snapshot, self.positions.class_drivers)
        pairs = [
            (at, self.market.driver(name, held)) for at, name in enumerate(names) if groups.get(at) is None
        ]
        own = {label for _, label in pairs}
        pairs += [(at, label) for at, group in groups.items() for label in group or () if label not in own]
        return [at for at, _ in pairs], pd.Index([label for _, label in pairs])

    @cached_property
    def provenance(self) -> Provenance:
        """The market's provenance, plus the book's source, what was left out and what was assumed."""
        book, base = self.book, self.market.provenance
        whole = replace(
            base,
            source=listing(dict.fromkeys([base.source, book.source])),
            simulated=base.simulated or book.simulated,
            left_out=describe_left_out(book, self._book.left_out),
            coverage=coverage(book, self._valuation),
        )
        first = [*filter(None, [self.why_left_out]), *proxy_notes(book, self._valuation)]
        return whole.noting(first).noting(
            [*book.notes, *self._book.notes, *assumptions(book, self.market, self._valuation)]
        )

    @cached_property
    def why_left_out(self) -> str:
        """Why this market cannot price some of the positions. Empty if it prices all."""
        return explain_left_out(self.book, self._book.lacking) if self._book.lacking.found else ""


def _as_scenarios(shocks: Any) -> pd.DataFrame:
    """Labelled shocks as a table, scenario x driver."""
    if isinstance(shocks, dict):
        shocks = (
            pd.Series(shocks, dtype=object)
            if all(map(np.isscalar, shocks.values()))
            else pd.DataFrame(shocks)
        )
    if isinstance(shocks, pd.Series):
        shocks = shocks.to_frame().T
    if not isinstance(shocks, pd.DataFrame):
        raise InputError(
            'shocks must name their drivers. Give a DataFrame, scenario x driver, or a dict like {"10Y": 50}.'
        )
    return shocks


def pricer_for(book: Book | BookHistory, market: Market) -> BookPricer:
    """Compile a book against a market.

    Books and markets never change, so the pricer is cached. The book keeps its latest pricer, and reuses an
    earlier one for as long as some result keeps that one alive.

    Parameters
    ----------
    book : Book or BookHistory
        The positions. Of a history, those of the market's date.
    market : Market
        Its date is the valuation date.

    Returns
    -------
    BookPricer
        Values, deltas and P&L under any shocks.

    Raises
    ------
    InputError
        If the market cannot price a position, or the book's date is far from the market's.
    """
    if isinstance(book, BookHistory) and isinstance(market, Market):
        book = market.memo(("book", book), partial(book_on, book, market.as_of))
    if not isinstance(book, Book) or not isinstance(market, Market):
        raise InputError(
            f"Expected a book and a market, but got {type(book).__name__} and {type(market).__name__}. "
            "Make them with risk.read_book(...) and risk.Market(risk.read_curves(...))."
        )
    _check_sized(book)
    compiled = book.compiled() if isinstance(book.compiled, weakref.ref) else book.compiled
    if compiled is not None and compiled.market is market:
        return compiled
    alive = [each for each in (compiled, *(kept() for kept in book.compiled_before)) if each is not None]
    if found := next((each for each in alive if each.market is market), None):
        return found
    book.compiled_before = tuple(map(weakref.ref, alive))
    compiled = book.compiled = BookPricer(book, market)
    compiled.book.compiled = weakref.ref(compiled)
    return compiled


def resolved_for(book: Book, market: Market) -> ResolvedBook:
    """Map a book to a market without valuing it, as a replay does for each day.

    Parameters
    ----------
    book : Book
        The positions.
    market : Market
        Its date is the valuation date.

    Returns
    -------
    ResolvedBook
        Ready for a `Pricer` on that date. Terms and prices of other dates are already fixed.

    Raises
    ------
    InputError
        If the market cannot price a position.
    """
    _check_sized(book)
    book, mapped = mapped_with_proxies(book, market)
    return fixed(book, market, mapped)


def _check_sized(book: Book) -> None:
    if VALUE_WEIGHT in book.positions:
        raise InputError(
            f"{book.source} has weights but no notional or quantity, so it can only be a benchmark. To "
            "analyse it by itself, add a column of face amounts."
        )


def _check_dates(book: Book, market: Market) -> None:
    """Refuse a book whose date is far from the market's, unless the user chose the valuation date.

    The figures would describe a book that nobody holds on that date.
    """
    if HELD_ON in book.positions and book.as_of and book.as_of <= market.as_of:
        return  # a filing is always old, and is rolled forward
    if book.as_of and not market.date_was_chosen and abs((market.as_of - book.as_of).days) > OLDEST_BOOK:
        covered = market.dates[0].date() <= book.as_of < market.as_of
        raise InputError(
            f"{book.source} is dated {book.as_of}, but the market ends on {market.as_of}.",
            "as_of",
            [str(book.as_of), str(market.as_of)] if covered else [str(market.as_of)],
            purpose="To choose the day on which to value these holdings",
        )


def revalue(book: Book, market: Market, shocks: Any, *, executor: Executor | None = None) -> pd.Series:
    """The book's P&L under each scenario, by full revaluation on the same date, in the reporting currency.

    Parameters
    ----------
    book : Book
        The positions.
    market : Market
        Its date is the valuation date.
    shocks : DataFrame, scenario x driver; or a Series or dict for one scenario
        Percent for `equity:` and `fx:` drivers, otherwise bp. An omitted driver is unmoved.
    executor : concurrent.futures.Executor, optional
        Runs blocks of scenarios. By default they run on local threads.

    Returns
    -------
    Series
        P&L by scenario. `.attrs["provenance"]` holds the date, the sources and what was left out.

    Raises
    ------
    InputError
        If a driver is unknown, a move is not a number, or no curve fits a scenario.
    """
    pricer, scenarios = pricer_for(book, market), _as_scenarios(shocks)
    array = pricer.shock_array(scenarios)
    value = partial(pricer.whole.total, scale_back=False)
    blocks = [array[start : start + _TASK] for start in range(0, len(array), _TASK)]
    with np.errstate(over="ignore", invalid="ignore"):
        pnl = np.concatenate([np.zeros(0), *(part for part, _ in run_tasks(value, blocks, executor))])
    if not np.isfinite(pnl).all():
        raise InputError(
            f"Scenario {scenarios.index[np.isfinite(pnl).argmin()]} is too large to value. Check its units."
        )
    result = pd.Series(pnl, scenarios.index, name="pnl")
    result.attrs["provenance"] = pricer.provenance.to_dict()
    return result
