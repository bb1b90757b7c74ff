"""Reads a blotter's rows into the events of a ledger."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Mask
from risk.core.errors import InputError
from risk.core.limits import HISTORY_DATES, SizeLimit
from risk.dates.days import NO_DAY, to_days
from risk.ingest.book_columns import (
    SIDES,
    ColumnMapping,
    find_roles,
    header_scale,
    with_columns,
    without_units,
)
from risk.ingest.book_dates import find_dates, is_date
from risk.ingest.book_figures import Figures
from risk.ingest.book_rows import positions_only
from risk.ingest.book_words import find_sides
from risk.ingest.books import BookReader, text_terms
from risk.ingest.history.trade_columns import RULES, TradeColumns
from risk.pricing import Book, Event, book_columns
from risk.tables import Table, mapped, words

TRADES = SizeLimit(2_000_000, "trades", "Give a later opening book, and only the trades since.")


class Blotter:
    """One table of trades. `book` has the terms of each new trade, and `events` an entry for each row.

    `known` are the ids in the opening book and in earlier blotters, and `futures` those of them that are
    futures.
    """

    def __init__(
        self, table: Table, reader: BookReader, schedules: list[Table], known: set[str], futures: set[str]
    ) -> None:
        TRADES.check(len(table), table.place)
        self.table, dated_by = _trades_only(table, reader.mapping)
        table = self.table
        self._columns = columns = TradeColumns(table, reader.mapping)
        self._reader = replace(reader, mapping=columns.book_mapping)
        self._earlier_futures = futures
        self._days = to_days(table.dates([dated_by])[:, 0])
        if (self._days == NO_DAY).any():
            row = int(np.argmax(self._days == NO_DAY))
            raise InputError(f"{table.where(row)}: {table.header[dated_by]} is empty. Give the trade's date.")
        HISTORY_DATES.check(len(np.unique(self._days)), table.place)

        roles = columns.roles
        self._dealt_at = _dealt_price_column(columns)
        own = columns.find("trade_id")
        self._ids = self._texts(own if own is not None else next((c.at for c in roles.best("id")), None))
        self._securities = self._texts(columns.find("security_id"))
        self._targets = self._texts(columns.refers_to).fillna(self._ids).fillna(self._securities)
        actions, sides = columns.actions_and_sides
        special = [dated_by, self._dealt_at, columns.refers_to, *columns.cash, *columns.actions]
        special += [columns.unwind_date, columns.unwind_price, columns.unwind_cash]
        self._terms = _with_sides(columns.without([*special, *(c.at for c in roles.every("as_of"))]), sides)

        has_id = self._targets.notna().to_numpy()
        complete = self._filled("maturity", "ticker", "type") & self._filled("notional", "size", "quantity")
        self._actions = self._as_first_booked(actions, known, has_id, complete)
        self._new = (self._actions == "new").to_numpy()
        # A further trade under an id need not repeat its terms. A row with no id can only name them.
        has_terms = self._new & self._filled("maturity", "ticker")
        ids = known | {*self._ids[has_terms].dropna(), *self._securities[has_terms].dropna()}
        further = ~has_terms & (self._ids.isin(ids) | self._securities.isin(ids)).to_numpy()
        self._described = (self._new & ~further) | (~has_id & complete)
        rows = self._terms.take(self._described)
        rows = replace(rows, above=rows.above[-1:], repeats=())
        self.book: Book | None = self._reader.book([*schedules, rows]) if len(rows) else None
        self._follow_ups = np.flatnonzero(~(self._new & self._described))
        self._follow_up_cells = cache(self._read_follow_ups)

    def _as_first_booked(
        self, actions: pd.Series, known: set[str], has_id: Mask, complete: Mask
    ) -> pd.Series:
        """The actions, where a row that amends, unwinds or cancels a trade is also its only record.

        An export may show only each trade's latest state. An amended or unwound trade is then a new one, and
        a cancelled one is void. The row must be `complete`, with both terms and a size.
        """
        new = (actions == "new").to_numpy()
        opened = known | {*self._ids[new].dropna(), *self._securities[new].dropna()}
        first = complete & ~(self._targets.isin(opened) | self._targets.duplicated()).to_numpy()
        actions = actions.mask(first & has_id & (actions == "amend"), "new")
        if (ended_at := self._columns.unwind_date) is not None:
            actions = actions.mask(first & self.table.has_value(ended_at) & (actions == "unwind"), "new")
        return actions.mask(first & has_id & (actions == "cancel"), "void")

    def _filled(self, *roles: str) -> Mask:
        """The rows that have a value in the best column of any of these roles."""
        masks = [self.table.has_value(column.at) for column in self._columns.roles.best(*roles)]
        return np.any([np.zeros(len(self.table), dtype=bool), *masks], axis=0)

    def _texts(self, at: int | None) -> pd.Series:
        return self.table.blank() if at is None else self.table.text(at).where(self.table.has_value(at))

    def _decimal_mark(self, at: int) -> str:
        return self.table.decimal_mark([at], [c.at for c in self._columns.roles.best("coupon")])

    def _cash(self, columns: Sequence[int | None]) -> Floats:
        """Each row's first amount in some columns, times the scale in that column's header."""
        found = np.full(len(self.table), np.nan)
        for at in (at for at in columns if at is not None):
            amounts = self.table.parse([at], self._decimal_mark(at), "amount").values[:, 0]
            found = np.where(np.isnan(found), amounts * header_scale(self.table.header[at]), found)
        return found

    def _prices(self, at: int | None) -> Floats:
        if at is None:
            return np.full(len(self.table), np.nan)
        return self._columns.prices(at, self._decimal_mark(at), futures=self._future_rows)

    def _future_rows(self) -> Mask:
        """The rows that trade a future. An unwind shows that only by the id that it acts on."""
        own = self._columns.futures
        ids = self._earlier_futures | {*self._ids[own].dropna(), *self._securities[own].dropna()}
        return own | (self._targets.isin(ids) | self._securities.isin(ids)).to_numpy()

    def events(self, first_row: int) -> list[Event]:
        """The rows as events, in the file's order, or in reverse if the file runs back in time.

        `first_row` is where this blotter's `book` starts among the positions of the whole history.
        """
        table, columns = self.table, self._columns
        rows = np.full(len(table), -1)
        if self.book is not None and (lines := self.book.row_names.lines) is not None:
            rows[np.searchsorted(table.lines, lines)] = first_row + np.arange(len(lines))
        prices, cash = self._prices(self._dealt_at), self._cash(columns.cash)
        ends = np.full(len(table), NO_DAY)
        if columns.unwind_date is not None:
            ends = to_days(table.dates([columns.unwind_date])[:, 0])
        end_prices = self._prices(columns.unwind_price)
        end_cash = self._cash([columns.unwind_cash])
        prices = np.where(self._new, prices, np.where(np.isnan(end_prices), prices, end_prices))
        names = [each.to_numpy(object, na_value="") for each in (self._ids, self._securities, self._targets)]
        events = []
        for at, action in enumerate(self._actions):
            own, security, target = (str(each[at]) for each in names)
            if action == "new" and self._described[at] and rows[at] < 0:
                action = "void"  # it cannot be priced, and the book says so
            event = Event(
                day=int(self._days[at]),
                action=action,
                where=table.where(at),
                name=own or security,
                security=security,
                target=target,
                row=int(rows[at]),
                price=float(prices[at]),
                cash=float(cash[at]),
                changes=partial(self._changes, at),
            )
            events.append(event)
            if action == "new" and ends[at] != NO_DAY:
                unwind = replace(event, day=int(ends[at]), action="unwind", of=event, changes=None)
                events.append(replace(unwind, price=float(end_prices[at]), cash=float(end_cash[at])))
        backwards = (np.diff(self._days) <= 0).all() and self._days[0] > self._days[-1]
        return events[::-1] if backwards else events

    def _changes(self, row: int, product: int) -> dict[str, Any]:
        """The cells that a row fills, in the book's columns and units, for a position of this product."""
        cells = self._follow_up_cells(product).iloc[np.searchsorted(self._follow_ups, row)]
        return cells.dropna().to_dict()

    def _read_follow_ups(self, product: int) -> pd.DataFrame:
        """The rows that act on an earlier trade, read as they would be for a position of this product."""
        reader, whole = self._reader, find_roles(self._terms, self._reader.mapping, sized=False)
        table = self._terms.take(self._follow_ups)
        sides, directions = find_sides(table, whole.every("side"))
        figures = Figures(table, whole, np.full(len(table), product), reader.unit, reader.scale)
        found = {**text_terms(table, whole), **find_dates(table, whole, np.ones(len(table), dtype=bool))[0]}
        found |= {"side": sides, "direction": directions, **figures.columns(table.blank())}
        taken = {column.at for column in whole.every(*book_columns(), "size")}
        tags = {label: table.text(at) for at, label in enumerate(table.header) if label and at not in taken}
        return pd.DataFrame(
            tags | {name: cells for name, cells in found.items() if name not in ("id", "workout")}
        )


def _trades_only(table: Table, mapping: ColumnMapping) -> tuple[Table, int]:
    """The table without its totals and headings, and the position of its column of trade dates."""
    columns = TradeColumns(table, mapping)
    dated_by = columns.date
    if dated_by is None and "as_of" in columns.roles:
        dated_by = columns.roles["as_of"][0].at
    if dated_by is None:
        raise InputError(f"{table.place} has no trade date. Add a column of that name.")
    # A row with a date is a trade, however little else it gives. One without may be a total.
    dated = is_date(table.cells(dated_by).text.fill_null(""))
    doubtful = ~dated | ((columns.actions_and_sides[0] == "new").to_numpy() & (table.counts < 3))
    kept = positions_only(table, columns.roles)[0].lines if doubtful.any() else table.lines
    return table.take(~doubtful | np.isin(table.lines, kept)), dated_by


def _dealt_price_column(columns: TradeColumns) -> int | None:
    """The position of the dealt prices. A plain Price is one, unless market values show it to be a mark."""
    if columns.price is not None or "market_value" in columns.roles:
        return columns.price
    plain = RULES["headers"]["plain_price"]
    return next((c.at for c in columns.roles.every("price") if without_units(c.label) in plain), None)


def _with_sides(table: Table, sides: pd.Series) -> Table:
    """The table with a column for the sides found among its actions. Buy is left out, as the default."""
    sides = sides.where(mapped(sides, lambda text: SIDES.get(words(text))) != "long")
    return table if sides.isna().all() else with_columns(table, {"position side": sides})
