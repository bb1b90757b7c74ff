"""Fixes each tenor, par coupon and implied spread once, on its own date, so that the position then ages.

A "10Y" swap at par that was dealt last month has last month's maturity date and coupon, and a price from last
month implies a spread on last month's curve. That date is the row's `fixed_on` or `priced_on`, or else the
book's date. A book with no date is fixed on the day on which it is valued.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints
from risk.core.errors import InputError
from risk.dates.days import to_date, to_day, to_days
from risk.market.market import Market
from risk.market.risk_factors import SPREAD
from risk.market.snapshot import Snapshot
from risk.pricing.book import Book
from risk.pricing.history.matching import RowKeys, column_hash
from risk.pricing.history.trades import deals
from risk.pricing.mapping import ResolvedBook
from risk.pricing.open_terms import NOT_AGREED, has_open_terms
from risk.pricing.product import book_columns
from risk.pricing.terms import NONE, When, alike, codes_in_use
from risk.pricing.valuation import Valuation

_FEW_DATES = 2


def priced_rows(book: ResolvedBook) -> Ints:
    """The securities and futures whose price sets their spread."""
    terms = book.terms
    return np.flatnonzero(~np.isnan(terms.price) & (terms.trait("is_security") | terms.trait("is_margined")))


def with_spreads_for_prices(book: ResolvedBook, rows: Ints, spread: Floats) -> ResolvedBook:
    """The book with the prices of some `rows` replaced by spreads."""
    return replace(book, terms=book.terms.updated([(rows, {"spread": spread, "price": np.nan})]))


def fixed(book: Book, market: Market, mapped: ResolvedBook) -> ResolvedBook:
    """Fix the terms and spreads of a mapped book that date from another day than the market's."""
    if book.as_of is None and book.positions.columns.intersection(["fixed_on", "priced_on"]).empty:
        return mapped
    fixer = _Fixer(book, market)
    return fixer.with_spreads(fixer.with_dealt_prices(fixer.with_terms(mapped)))


class _Fixer:
    """Values rows on their own dates."""

    def __init__(self, book: Book, market: Market) -> None:
        self.book, self.market, self.today = book, market, to_day(market.as_of)

    def with_terms(self, mapped: ResolvedBook) -> ResolvedBook:
        """Turn tenors into dates, and set the coupons and strikes that were struck at par."""
        days = self._days(mapped.terms.fixed_on)
        rows = np.flatnonzero(has_open_terms(mapped.terms) & (days != self.today))
        if not len(rows):
            return mapped
        dates = mapped.terms.dates_except(NOT_AGREED)
        schedules = [n for n, c in book_columns().items() if c.write and n not in NOT_AGREED]
        others = ["coupon", *(name for name in schedules if name in self.book.positions)]

        def resolve(part: ResolvedBook, day: int) -> dict[str, Floats]:
            # A price has its own date, and plays no part in a par coupon.
            unpriced = with_spreads_for_prices(part, priced := priced_rows(part), part.terms.spread[priced])
            terms = Valuation(unpriced, self._rolled(part, day)).resolved
            found = {name: getattr(terms, name) for name in others}
            return found | {name: getattr(terms, name).counted_from(day) for name in dates}

        found = self._by_day("terms", mapped, rows, days[rows], resolve)
        terms = mapped.terms.updated([(rows, {name: found[name].to_numpy() for name in found})])
        note = f"Tenors and par coupons were fixed {_on(days[rows])}, and have aged since."
        return replace(mapped, terms=terms, notes=(*mapped.notes, note))

    def with_dealt_prices(self, mapped: ResolvedBook) -> ResolvedBook:
        """Give a blotter's credit bonds that have no mark the price at which they were last dealt."""
        terms = mapped.terms
        rows = terms.priced_on.given & np.isnan(terms.price) & np.isnan(self.book.terms.spread[terms.row])
        if not rows.any():
            return mapped
        rows &= terms.trait("is_security") & ~terms.trait("is_derivative") & ~terms.names_series
        rows &= terms.loadings(SPREAD).held
        prices = np.where(rows, deals(self.book)[1][terms.row], terms.price)
        return replace(mapped, terms=terms.replace(price=prices))

    def with_spreads(self, mapped: ResolvedBook) -> ResolvedBook:
        """Imply spreads from earlier days' prices, and move them to today as their histories moved."""
        rows = priced_rows(mapped)
        days = self._days(mapped.terms.priced_on)[rows]
        earlier = (days < self.today) & (days >= self._calendar[0])
        if not len(rows := rows[earlier]):
            return mapped
        days, now = days[earlier], self.market.snapshot()

        def imply(part: ResolvedBook, day: int) -> dict[str, Floats]:
            return {"spread": Valuation(part, self._snapshot(day)).resolved.spread}

        spreads = self._by_day("spread", mapped, rows, days, imply)["spread"].to_numpy(copy=True)
        mapped = with_spreads_for_prices(mapped, rows, spreads)
        for group in alike(days) if self.market.spreads is not None or len(alike(days)) == 1 else ():
            then, own = self._snapshot(days[group[0]]), rows[group]
            if (mapped.terms.high_yield_driver[own] != NONE).any():
                implied = np.full(len(mapped), np.nan)
                implied[own] = spreads[group]
                mapped = mapped.graded(implied, then)
            spreads[group] = mapped.select(own).with_levels_moved(then, now).terms.spread
        note = f"Spreads are implied from the book's prices {_on(days)}."
        return replace(with_spreads_for_prices(mapped, rows, spreads), notes=(*mapped.notes, note))

    def _days(self, stated: When) -> Ints:
        """Each row's stated day, or else the book's date, or else the market's."""
        usual = to_day(self.book.as_of or self.market.as_of)
        return np.where(stated.given, stated.counted_from(self.today), usual)

    @cached_property
    def _calendar(self) -> Ints:
        return to_days(self.market.dates)

    def _rows(self, days: Ints) -> Ints:
        """The market's latest row on or before each day. A day before the history takes the first row."""
        return np.maximum(np.searchsorted(self._calendar, days, "right") - 1, 0)

    def _snapshot(self, day: int) -> Snapshot:
        return self.market.snapshot(to_date(int(self._calendar[self._rows(np.array(day))])))

    def _rolled(self, part: ResolvedBook, day: int) -> Snapshot:
        """The market on a day from which tenors count. The day may be a holiday, or outside the history."""
        snapshot = self._snapshot(day)
        curves = {part.labels[code] for code in codes_in_use(part.terms.curve)}
        if day < self._calendar[0] or not curves <= snapshot.curves.keys():
            terms = part.terms
            at_par = terms.trait("is_fixed_coupon") | terms.trait("has_side") | terms.trait("is_option")
            if (at_par := at_par & np.isnan(terms.coupon)).any():
                raise InputError(
                    f"{part.names.source}: {part.names(terms.row[at_par][0])} is struck at par on "
                    f"{to_date(day)}, when its curve has no quotes. Give its coupon, or a longer history."
                )
        if not part.in_use() & self._labels_today <= {*snapshot.curves, *snapshot.levels}:
            today = self.market.snapshot()
            quotes, levels = {**today.curves, **snapshot.curves}, {**today.levels, **snapshot.levels}
            return replace(snapshot, curves=quotes, levels=levels).rolled(day)
        return snapshot if snapshot.day == day else snapshot.rolled(day)

    @cached_property
    def _labels_today(self) -> set[str]:
        return {*self.market.snapshot().curves, *self.market.snapshot().levels}

    def _by_day(
        self,
        what: str,
        mapped: ResolvedBook,
        rows: Ints,
        days: Ints,
        work: Callable[[ResolvedBook, int], dict[str, Floats]],
    ) -> pd.DataFrame:
        """Run `work` for each of `rows` on that row's own day, and return the results as a table.

        The positions of a history may have been dealt on hundreds of dates, and a replay would value each of
        them again on every later day. So the books of a history share a cache, `fixed_before`.
        """

        def computed(places: Ints) -> pd.DataFrame:
            groups = [places[group] for group in alike(days[places])]
            parts = [pd.DataFrame(work(mapped.select(rows[g]), int(days[g[0]])), g) for g in groups]
            return pd.concat(parts).sort_index()

        if len(np.unique(days)) <= _FEW_DATES:
            return computed(np.arange(len(rows)))
        keys = self._keys(mapped, rows, days, priced=what == "spread")
        name = what, self._curve_terms, tuple(self.book.positions.columns), self.book.credit_rules
        known = self.book.fixed_before.get(name, pd.DataFrame(index=keys[:0]))
        if len(missing := np.flatnonzero(known.index.get_indexer(keys) == NONE)):
            fresh = computed(missing).set_axis(keys[missing])
            known = self.book.fixed_before[name] = pd.concat([known, fresh]) if len(known) else fresh
        return known.iloc[known.index.get_indexer(keys)]

    @cached_property
    def _curve_terms(self) -> tuple[object, ...]:
        curves = self.market.curves.items()
        return tuple(
            (n, c.quote, c.kind, c.coupons_per_year, c.extrapolation, self.market.currencies[n])
            for n, c in curves
        )

    @cached_property
    def _contracts(self) -> Ints:
        ids = self.book.positions.index.to_series()
        return RowKeys(self.book).contract + column_hash("id", ids)

    def _keys(self, mapped: ResolvedBook, rows: Ints, days: Ints, *, priced: bool) -> pd.Index:
        """A cache key for each row: a hash of its contract, its day and that day's quotes."""
        terms, (case, distinct) = mapped.terms, pd.factorize(days)
        levels = np.nan_to_num(self.market.joint.levels[self._rows(distinct)])
        quotes = np.array([hash(row.tobytes()) for row in levels])
        parts = {"day": days, "quotes": quotes[case], "spread": terms.spread[rows]}
        if priced:
            parts |= {"price": terms.price[rows], "fixed_on": terms.fixed_on.day[rows]}
        return pd.Index(sum(map(column_hash, parts, parts.values()), self._contracts[terms.row[rows]]))


def _on(days: Ints) -> str:
    first, last = to_date(days.min()), to_date(days.max())
    return f"on {first}" if first == last else f"on their own dates, from {first} to {last}"
