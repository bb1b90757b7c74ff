"""Keeps a distressed bond at its price while one book is held without marks.

A held book is valued on each day at its spreads. At a constant spread a bond earns its whole yield, and a
distressed bond's yield is mostly the loss that the market expects. Left alone, a defaulted bond at 30 would
be pulled to par and show a large gain. So its spread is implied again from the price that it has aged to.
"""

from dataclasses import replace

import numpy as np

from risk.core.arrays import Floats, Mask
from risk.pricing import DISTRESSED_SPREAD, Close, Pricer, carry_over


def may_be_distressed(close: Close) -> Mask:
    """The positions whose spread is wide enough for them to trade on their price."""
    return close.terms.spread >= DISTRESSED_SPREAD


def before_pull_to_par(opening: Close, today: Close) -> Close:
    """An opening in which each distressed bond has the price that ages to the one that the book states.

    `opening` has the spreads that today's book implies. Discounting at those over the days up to a price's
    own date lowers it by the pull to par of those days, which is added back here.
    """
    if not (wide := may_be_distressed(opening)).any():
        return opening
    pull, priced_on = np.zeros(len(wide)), np.minimum(today.mark_days, today.day)
    for day in np.unique(priced_on[wide & (priced_on > opening.day)]).tolist():
        rows = np.flatnonzero(wide & (priced_on == day))
        bonds, unmoved = opening.part(rows, opening.pricer.snapshot), opening.pricer.snapshot.rolled(day)
        aged = bonds.pricer.aged(unmoved)
        pull[rows] = carry_over(bonds, aged, aged.values, unmoved).gaps["issuer"]
    return with_value_added(opening, pull)


def with_value_added(close: Close, amounts: Floats) -> Close:
    """A close whose bonds are worth `amounts` more, in the reporting currency, by a change of spread."""
    if not amounts.any():
        return close
    pricer = close.pricer
    book, held = pricer.resolved, pricer.positions
    rows = np.flatnonzero((amounts != 0) & (pricer.values != 0) & np.isfinite(held.clean_price))
    dirty = held.clean_price[rows] + held.accrued[rows]
    prices = held.clean_price[rows] + dirty * amounts[rows] / pricer.values[rows]
    rows, prices = rows[prices > 0], prices[prices > 0]
    if not len(rows):
        return close
    # The flag tells pricing that so low a price is meant, and is not a yield in the wrong column.
    priced = book.terms.updated([(rows, {"price": prices, "distressed": True})])
    spreads = Pricer(replace(book, terms=priced).select(rows), pricer.snapshot).positions.spread
    repriced = replace(book, terms=book.terms.updated([(rows, {"spread": spreads})]))
    return replace(close, pricer=Pricer(repriced, pricer.snapshot, like=pricer))
