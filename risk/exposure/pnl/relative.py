"""The P&L bridge of a book less its benchmark, and in shares of the net assets at its start."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from risk.exposure.pnl.lines import OPENING, in_order
from risk.exposure.pnl.result import PnLExplain
from risk.market.market import Market
from risk.pricing import (
    ActivePricer,
    Book,
    BookHistory,
    active_pricer,
    book_on,
    net_assets,
    pricer_for,
    side_history,
)

Books = Book | BookHistory


def explain_relative(
    explain: Callable[[Books], PnLExplain], book: Books, market: Market, benchmark: Books | None, units: str
) -> PnLExplain:
    """The bridge of a book less its benchmark, in `units`. `explain` bridges any books over the period."""
    if isinstance(book, Book) and benchmark is not None:
        found, assets = _held(explain, book, market, benchmark)
    else:
        found = explain(book)
        assets = found.start_value + net_assets(found.pricer) - float(found.pricer.values.sum())
        if isinstance(book, BookHistory) and benchmark is not None:
            found = _actual(explain, found, book, market, benchmark)
    provenance = replace(found.provenance, net_assets=assets).in_units(units)
    scale = provenance.scale
    return replace(
        found,
        lines=found.lines * scale + 0.0,
        hypothetical=found.hypothetical * scale,
        trades=found.trades.assign(pnl=found.trades["pnl"] * scale),
        provenance=provenance.noting([f"Net assets were {market.currency} {assets:,.0f} on {found.start}."]),
    )


def _held(
    explain: Callable[[Books], PnLExplain], book: Book, market: Market, benchmark: Books
) -> tuple[PnLExplain, float]:
    """The active bridge when both sides are held throughout, and the net assets that both start with.

    The positions of both sides are bridged once, per unit of size, and then weighted by the active sizes.
    """
    pricer = active_pricer(book, market, benchmark)
    assert isinstance(pricer, ActivePricer)
    assert pricer.provenance.net_assets
    both, found = pricer.holdings, explain(pricer.holdings.book)
    sizes = both.book.terms.size
    per_unit = found.lines.div(np.where(sizes == 0, np.inf, sizes), axis=0)
    # The sides are matched in net assets today, so take each back to the start and match them there.
    gained = both.unit_value - per_unit[OPENING].to_numpy()
    ours, theirs = (pricer.provenance.net_assets - side @ gained for side in (both.portfolio, both.benchmark))
    lines = per_unit.mul(both.portfolio - both.benchmark * (ours / theirs), axis=0)
    notes = found.provenance.notes[len(pricer_for(both.book, market).provenance.notes) :]
    provenance = replace(pricer.provenance, as_of=found.end).noting(notes)
    active = replace(found, lines=lines, pricer=pricer, provenance=provenance)
    return replace(active, hypothetical=active.pnl), ours


def _actual(
    explain: Callable[[Books], PnLExplain],
    own: PnLExplain,
    book: BookHistory,
    market: Market,
    benchmark: Books,
) -> PnLExplain:
    """The book's own bridge, less that of a benchmark which is scaled to it again on each of its dates."""
    opening = {own.start: book_on(book, own.start).dated(own.start)}
    later = {day: book.at(day) for day in book.dates if own.start < day.date() <= own.end}
    history, last, notes = side_history(
        "benchmark", BookHistory(opening | later), market, benchmark, "money", None, own.end
    )
    other = explain(history)
    columns, ids = in_order({*own.lines, *other.lines}), own.lines.index.union(other.lines.index, sort=False)
    ours, theirs = (each.lines.reindex(ids, columns=columns, fill_value=0.0) for each in (own, other))
    departed = pd.concat([own.departed, other.departed])
    named = replace(own.provenance, benchmark=last.provenance.benchmark, notes=last.provenance.notes[:1])
    return replace(
        own,
        lines=ours - theirs,
        hypothetical=own.hypothetical - other.hypothetical,
        pricer=last,
        departed=departed[~departed.index.duplicated()],
        provenance=named.noting([*notes, *own.provenance.notes]),
    )
