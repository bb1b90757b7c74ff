"""Writes sized instruments as tickets: positions whose terms mean the same on any later day."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from risk.config.credit_rules import CreditRule
from risk.core.arrays import Floats, Mask
from risk.core.errors import InputError, listing
from risk.hedging.settings import setting_columns
from risk.pricing import Book, BookPricer, Pricer, names_issuer, pricer_for

_FIRST = ("type", "side", "notional", "quantity", "ticker", "maturity", "coupon")


def book_like(positions: pd.DataFrame, book: Book, **changes: Any) -> Book:
    """A new book with the source, date, labels and credit rules of `book`, but not its net assets."""
    names = ("source", "as_of", "simulated", "labels", "credit_rules")
    return Book(positions, **{name: getattr(book, name) for name in names} | changes)


def with_fixed_terms(units: BookPricer, credit_rules: tuple[CreditRule, ...] = ()) -> BookPricer:
    """The instruments with their terms fixed, so that they can be priced again on any day.

    A tenor becomes a date, a par coupon is stated, a price becomes a spread, and the curve and currency are
    named. The `credit_rules` of the book that they hedge apply to them, as well as their own.
    """
    book, matured = units.book, units.positions.matured
    if matured.any():
        raise InputError(
            f"{book.source}: {listing(units.ids[matured])} matured or expired by "
            f"{units.market.as_of}. Take them out of the instruments."
        )
    frame = units.dated_positions()
    frame = frame.drop(columns=setting_columns(frame))
    rules = tuple(dict.fromkeys(credit_rules + book.credit_rules))
    return pricer_for(book_like(frame, book, as_of=None, credit_rules=rules), units.market)


def trade_actions(pricer: Pricer, long: Mask) -> np.ndarray:
    """The words for each trade: swaps receive or pay, CDS sell or buy protection, and others buy or sell."""
    swap, cds = pricer.positions.has_side, pricer.positions.type == "cds"
    actions = ["receive", "pay", "sell protection", "buy protection", "buy"]
    return np.select([swap & long, swap, cds & long, cds, long], actions, "sell")


def settled_abroad(units: Pricer) -> Mask:
    """Which instruments are paid for in a foreign currency. Foreign cash is bought with the reporting one."""
    return (units.positions.fx != "") & ~units.positions.is_cash


def tickets(units: BookPricer, sizes: Floats, prefix: str, taken: Collection[str] = ()) -> Book:
    """A book of the instruments whose size is not zero. Their ids start with `prefix`, and are not `taken`.

    A trade in a foreign currency comes with a cash ticket that settles it, so that it changes no FX exposure.
    """
    frame = units.book.resized(sizes).positions[sizes != 0]
    # Tickets get new ids, so an id that names the issuer is kept in another column.
    if (is_issuer := names_issuer(frame.index)).any() and "instrument" not in frame:
        frame["instrument"] = frame.index.where(is_issuer)
    # A bond of no known issuer offsets a holding only if it can be seen to be the same security.
    if units.unit_shock("issuer").any() and (pooled := units.own_moves.pooled[sizes != 0]).any():
        frame["instrument_id"] = frame.get("instrument_id", frame.index.where(pooled))
    if (paid := settled_abroad(units) & (sizes != 0)).any():
        rates = [units.snapshot.levels[label] for label in units.positions.fx[paid]]
        owed = pd.Series(-(sizes * units.values)[paid] / rates, units.groups("currency")[paid])
        cash = owed.groupby(level=0, sort=False).sum().round(2).rename("notional").reset_index()
        cash = cash.assign(type="cash").set_axis(cash["currency"] + " settlement")
        frame = pd.concat([frame, cash[cash["notional"] != 0]])
    filled = frame.columns[frame.notna().any().to_numpy()] if len(frame) else ["type", "notional"]
    order = [name for name in _FIRST if name in filled] + [name for name in filled if name not in _FIRST]
    turn, ids = 1, [f"{prefix} {name}" for name in frame.index]
    while any(name in taken for name in ids):
        turn += 1
        ids = [f"{prefix} {name} ({turn})" for name in frame.index]
    frame = frame.reindex(columns=order).set_axis(pd.Index(ids, name="id", dtype="str"))
    return book_like(frame, units.book, source="tickets", as_of=None, simulated=units.provenance.simulated)
