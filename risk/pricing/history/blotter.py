"""Books a blotter's trades in the order of their dates, and gives the positions at each day's close."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import groupby
from math import copysign, isclose, isnan
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints
from risk.core.bundled import profile
from risk.core.errors import InputError
from risk.dates.days import NO_DAY, to_date, to_datetimes, to_day
from risk.pricing.book import Book, with_sizes
from risk.pricing.history.history import BookHistory
from risk.pricing.history.matching import RowKeys, column_hash
from risk.pricing.open_terms import has_open_terms, is_priced

_SUB_BOOKS = profile("book_history")["headers"]["sub_book"]
_SETTLED = 10  # days after its maturity by which a position has paid all that it will


@dataclass(frozen=True, eq=False)
class Event:
    """A row of a blotter.

    Attributes
    ----------
    day : int
        Its trade date, as a day number.
    action : {"new", "unwind", "amend", "cancel", "void"}
        A cancellation reverses a trade from the date of the cancellation, but a void trade is never booked.
    where : str
        Its file and line.
    name, security, target : str
        Its own id, its security's, and the id that it acts on. Each may be "".
    row : int
        The place of its terms among the trades' rows, or -1 if it gives only some.
    price, cash : float
        The dealt price and the amount received, or NaN.
    changes : callable or None
        Given the code of the position's product, returns the cells that this row fills.
    of : Event, optional
        The trade that it acts on, if that is known.
    """

    day: int
    action: str
    where: str
    name: str
    security: str
    target: str
    row: int
    price: float
    cash: float
    changes: Callable[[int], dict[str, Any]] | None
    of: "Event | None" = None


@dataclass(eq=False)
class _Position:
    """A position in the blotter. `row` has its current terms, and `first` is the row that opened it."""

    number: int
    name: str
    first: int
    row: int
    fixed_on: int
    marked_on: int
    size: float = 0.0
    trades: list["_Trade"] = field(default_factory=list)


@dataclass(eq=False)
class _Trade:
    position: _Position
    size: float
    price: float
    cash: float
    unwinds: list["_Trade"] = field(default_factory=list)


class _Change(NamedTuple):
    """A change in a position, followed by the position's state after it."""

    day: int
    action: str
    size: float
    price: float
    cash: float
    number: int
    row: int
    fixed_on: int
    marked_on: int
    held: float


def history_of_trades(rows: Book, opened: int, events: Sequence[Event], source: str) -> BookHistory:
    """Book a blotter's events.

    Parameters
    ----------
    rows : Book
        The opening positions, and then the terms of the trades. Its `as_of` is the opening book's date.
    opened : int
        How many of its rows are the opening book's.
    events : sequence of Event
        Those of one day are booked in this order, with new trades first.
    source : str
        How messages and results name the history.

    Returns
    -------
    BookHistory
        With a book for each trade date, and its own record of the trades.

    Raises
    ------
    InputError
        If an event is of no open position, or unwinds more than is held.
    """
    blotter = _Blotter(rows, opened)
    for event in sorted(events, key=lambda event: (event.day, event.action not in ("new", "void"))):
        blotter.book(event)
    recorded: dict[date, tuple[pd.DataFrame, pd.DataFrame]] = {}
    return BookHistory(_books(blotter, recorded, source), source=source, trades=recorded)


class _Blotter:
    """The positions and trades so far. `book` applies the next event, and logs its effects in `entries`."""

    def __init__(self, rows: Book, opened: int) -> None:
        self.rows, self.terms, frame = rows, rows.terms, rows.positions
        self.start = NO_DAY if rows.as_of is None else to_day(rows.as_of)
        self.instruments = RowKeys(rows).instrument
        parts = [column_hash("part", frame[tag]) for tag in rows.tags if tag.lower() in _SUB_BOOKS]
        self._keys = sum(parts, RowKeys(rows).contract).tolist()
        self._parts = sum(parts, np.zeros(len(rows), dtype=np.uint64)).tolist()
        self._open_terms, self._sided = has_open_terms(self.terms), self.terms.trait("has_side")
        self._marked = frame.filter(["price", "spread", "vol"]).notna().to_numpy(bool).any(axis=1)
        self._paid_for = self.terms.trait("is_security") & ~self.terms.trait("is_derivative")
        self._paid_for |= self.terms.trait("has_quantity") | self.terms.trait("is_option")
        self.amended: list[dict[str, Any]] = []
        self.positions: list[_Position] = []
        self.entries: list[_Change] = []
        self.earlier = 0
        self._names: set[str] = set()
        self._by_name: dict[str, list[_Position]] = {}
        self._by_terms: dict[int, list[_Position]] = {}
        self._trades: dict[str | Event, list[_Trade]] = {}
        self._void = set(rows.skipped.index)
        for row, (name, stated) in enumerate(rows.stated_ids.iloc[:opened].fillna("").items()):
            position = self._opened(row, str(stated), self.start, str(name))
            self._deal(self.start, "opening", position, self.terms.size[row], np.nan, np.nan, stated)

    def book(self, event: Event) -> None:
        """Apply one event."""
        if event.action == "void":
            self._void.add(event.name)
        elif event.day <= self.start:
            self.earlier += 1
        elif event.row >= 0 or event.target not in self._void or event.target in self._trades:
            actions = {"new": self._new, "unwind": self._unwind, "amend": self._amend, "cancel": self._cancel}
            actions[event.action](event)

    def _new(self, event: Event) -> None:
        if event.row < 0:
            position = self._trade_of(event).position
            size = self._signed(self._changes(event, position), position)
            if size is None:
                raise InputError(f"{event.where}: the trade has no size. Give its notional or quantity.")
        else:
            position, size = self._position_for(event), float(self.terms.size[event.row])
            if self._marked[event.row] and position.row < len(self.rows):
                position.row, position.marked_on = event.row, event.day
        action = "new" if not position.size else "resized"
        trade = self._deal(event.day, action, position, size, event.price, self._cash(event, position, size))
        keys: set[str | Event] = {event, event.name, event.security}
        for key in keys - {""}:
            self._trades.setdefault(key, []).append(trade)

    def _position_for(self, event: Event) -> _Position:
        """The position that a new trade adds to, found by id or else by terms. It may be a new one."""
        name, row = event.security or event.name, event.row
        if name:
            alike = self._by_name.get(name, [])
            same = [each for each in alike if self._keys[each.first] == self._keys[row]]
            if event.security:  # the opening book may spell out more of a security's terms than a ticket
                same += [each for each in alike if self._parts[row] in (0, self._parts[each.first])]
        else:
            # A tenor that is dealt on two days is two contracts.
            same = [
                each
                for each in self._by_terms.get(int(self.instruments[row]), [])
                if self._parts[row] in (0, self._parts[each.first])
                and (each.fixed_on == event.day or not self._open_terms[row])
            ]
        return same[0] if same else self._opened(row, name, event.day, name)

    def _opened(self, row: int, stated: str, day: int, name: str) -> _Position:
        turn = 1 if name else len(self.positions)
        while not name or name in self._names:
            turn += 1
            name = f"{stated} ({turn})" if stated else str(turn)
        own = (self.terms.fixed_on.day[row], self.terms.priced_on.day[row])
        fixed_on, marked_on = (day if stated_day == NO_DAY else int(stated_day) for stated_day in own)
        position = _Position(len(self.positions), name, row, row, fixed_on, marked_on)
        self.positions.append(position)
        self._names.add(name)
        self._by_name.setdefault(stated, []).append(position)
        self._by_terms.setdefault(int(self.instruments[row]), []).append(position)
        return position

    def _unwind(self, event: Event) -> None:
        trade = self._trade_of(event)
        position = trade.position
        # With no stated size, an unwind that names a trade closes that trade, and one that names a security
        # closes the whole position.
        whole = trade.size if event.of and abs(trade.size) < abs(position.size) else position.size
        own_id = event.target not in self._by_name and trade.size * position.size > 0
        whole = copysign(min(abs(trade.size), abs(whole)), whole) if own_id and event.target else whole
        stated = self._signed(self._changes(event, position), position)
        size = -copysign(whole if stated is None else stated, position.size)
        if not position.size or abs(size) > abs(position.size) * (1 + 1e-9):
            raise InputError(
                f"{event.where}: it unwinds {abs(size):,.0f} of {position.name}, but "
                f"{abs(position.size):,.0f} is held on {to_date(event.day)}. Check the size and the date."
            )
        done = self._deal(
            event.day, "resized", position, size, event.price, self._cash(event, position, size)
        )
        if event.name and event.name != event.target:
            self._trades[event.name] = [done]
        # An unwind of a security belongs to no single trade, so no cancellation reverses it.
        if event.target and not event.security:
            trade.unwinds.append(done)

    def _cancel(self, event: Event) -> None:
        trade = self._trade_of(event)
        for each in (trade, *trade.unwinds):
            if each.size:
                self._reverse(event.day, "cancelled", each)

    def _amend(self, event: Event) -> None:
        """Reverse a trade and book it again. If its terms change, those of its whole position do."""
        trade = self._trade_of(event)
        position, changes = trade.position, self._changes(event, trade.position)
        size = self._signed(changes, position, trade.size)
        size, price, cash = trade.size if size is None else size, event.price, event.cash
        if isnan(price) and isnan(cash):
            price, cash = trade.price, trade.cash * size / (trade.size or np.nan)
        else:
            cash = self._cash(event, position, size)
        self._reverse(event.day, "amended", trade)
        cells = self._cells(position.row)
        sizes = ("notional", "quantity", "side", "direction")
        changed = {
            name: cell for name, cell in changes.items() if name not in sizes and cell != cells.get(name)
        }
        rest = position.size if changed else 0.0  # its other trades take the new terms too
        if rest:
            self._deal(event.day, "amended", position, -rest, np.nan, np.nan)
        if changed:
            self.amended.append(cells | changed | {"_where": event.where})
            position.row = len(self.rows) + len(self.amended) - 1
            position.marked_on = event.day if "price" in changed else position.marked_on
        if rest:
            self._deal(event.day, "amended", position, rest, np.nan, np.nan)
        self._deal(event.day, "amended", position, size, price, cash)
        trade.size, trade.price, trade.cash = size, price, cash
        if event.name and event.name != event.target:
            self._trades[event.name] = [trade]

    def _reverse(self, day: int, action: str, trade: _Trade) -> None:
        self._deal(day, action, trade.position, -trade.size, trade.price, -trade.cash)
        trade.size = 0.0 if action == "cancelled" else trade.size

    def _cells(self, row: int) -> dict[str, Any]:
        if row >= len(self.rows):
            return self.amended[row - len(self.rows)]
        return self.rows.positions.iloc[row].dropna().to_dict()

    def _trade_of(self, event: Event) -> _Trade:
        """The trade that an event acts on. Of several under one id, the latest that is of its size."""
        found = self._trades.get(event.of or event.target) or self._trades.get(event.security, [])
        if not found and event.row >= 0:
            alike = self._by_terms.get(int(self.instruments[event.row]), [])
            found = [
                trade for each in alike if each.size for trade in each.trades if trade.size * each.size > 0
            ]
        if not (found := [trade for trade in found if trade.size]):
            what = event.target or "a position with its terms"
            raise InputError(
                f"{event.where}: there is no open trade or opening position for {what} on "
                f"{to_date(event.day)}. Check its id and its date, or give the opening book."
            )
        if len(found) > 1 and event.action != "new":
            stated = self._signed(self._changes(event, found[-1].position), found[-1].position)
            held = [trade for trade in found if trade.position.size] or found
            found = [trade for trade in held if stated and isclose(abs(trade.size), abs(stated))] or held
        return found[-1]

    def _changes(self, event: Event, position: _Position) -> dict[str, Any]:
        return event.changes(int(self.terms.product[position.first])) if event.changes else {}

    def _signed(self, changes: dict[str, Any], position: _Position, was: float = 0.0) -> float | None:
        """The signed size that a row gives, or None. An amendment with no side keeps the sign of `was`."""
        size = changes.get("notional", changes.get("quantity"))
        side = changes.get("side", changes.get("direction"))
        if isinstance(size, str):
            raise InputError(f"{position.name}: the size {size!r} is not a number. Correct it.")
        if side is None or (side in ("pay", "receive") and not self._sided[position.first]):
            return size if size is None or size < 0 or not was else copysign(size, was)
        if size is None and not was:
            return None
        sign = -1 if side in ("pay", "short", "buy protection") else 1
        return sign * abs(was if size is None else size)

    def _cash(self, event: Event, position: _Position, size: float) -> float:
        """The signed cash of a trade, or NaN if its price should be used.

        Files seldom sign the cost of a purchase, so the sign comes from the size. A price is preferred to an
        amount, since an amount includes fees.
        """
        if not self._paid_for[position.first]:
            return event.cash
        return -copysign(event.cash, size) if isnan(event.price) else np.nan

    def _deal(
        self,
        day: int,
        action: str,
        position: _Position,
        size: float,
        price: float,
        cash: float,
        name: str = "",
    ) -> _Trade:
        before = position.size
        position.size = 0.0 if isclose(before, -size, rel_tol=1e-9) else before + size
        action = "closed" if action == "resized" and not position.size else action
        state = (position.number, position.row, position.fixed_on, position.marked_on, position.size)
        self.entries.append(_Change(day, action, size, price, cash, *state))
        position.trades.append(trade := _Trade(position, size, price, cash))
        if name:
            self._trades.setdefault(name, []).append(trade)
        return trade

    def all_rows(self) -> Book:
        """The rows of the opening book and of the trades, and then those that amendments made."""
        if not self.amended:
            return self.rows
        table = pd.DataFrame(self.amended)
        table = table.set_axis(pd.Index(table.pop("_where"), name="id"))
        return self.rows + Book(
            table, source=self.rows.source, as_of=self.rows.as_of, labels=self.rows.labels
        )


def _books(
    blotter: _Blotter, recorded: dict[date, tuple[pd.DataFrame, pd.DataFrame]], source: str
) -> Iterator[tuple[date, Book]]:
    """Yield each day's book, after adding that day's trades to `recorded`."""
    rows, count = blotter.all_rows(), len(blotter.positions)
    frame = rows.positions.drop(columns=["fixed_on", "priced_on"], errors="ignore")
    names = pd.Index([position.name for position in blotter.positions], dtype="str", name="id")
    instrument = pd.factorize(blotter.instruments[[position.first for position in blotter.positions]])[0]
    is_open, priced, maturity = has_open_terms(rows.terms), is_priced(frame), rows.terms.maturity.day
    last_price, last_dealt = np.full(count, np.nan), np.full(count, NO_DAY)
    notes = [note for note in rows.notes if not note.startswith("Repeated ids")]
    if blotter.earlier:
        notes.append(f"{blotter.earlier:,} trades up to {rows.as_of} are taken to be in the opening book.")

    def table(state: pd.DataFrame, sizes: Floats) -> pd.DataFrame:
        at: Ints = state["row"].to_numpy()
        own = instrument[state["number"]]
        found = with_sizes(frame.iloc[at], rows.terms[at], sizes).set_axis(names[state["number"]])
        return found.assign(
            fixed_on=to_datetimes(np.where(is_open[at], state["fixed_on"], NO_DAY)),
            priced_on=to_datetimes(np.where(priced[at], state["marked_on"], last_dealt[own])),
            dealt_price=last_price[own],
        )

    state = pd.DataFrame(columns=list(_Change._fields))
    for day, group in groupby(blotter.entries, lambda entry: entry.day):
        entries = pd.DataFrame(group)
        quoted = entries[entries["price"].notna() & (entries["action"] != "cancelled")]
        dealt = instrument[quoted["number"]]
        last_price[dealt], last_dealt[dealt] = quoted["price"], day
        state = pd.concat([state, entries]) if len(state) else entries
        state = state.drop_duplicates("number", keep="last").sort_values("number")
        ends = maturity[state["row"]]
        state = state[(state["held"] != 0) & ((ends == NO_DAY) | (ends + _SETTLED >= day))]
        if day != blotter.start:
            when = to_datetimes(np.full(len(entries), day))
            trades = entries[["action", "size", "price", "cash"]].assign(trade_date=when)
            trades.insert(0, "id", names[entries["number"]])
            trades.insert(0, "date", when)
            recorded[to_date(day)] = trades, table(entries, entries["size"].to_numpy())
        held = table(state, state["held"].to_numpy())
        yield (
            to_date(day),
            rows._like(held, source=source, as_of=to_date(day), notes=notes, stated_ids=held.index),
        )
