"""The bridge from one close to the next, by position."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from risk.core.arrays import Floats
from risk.dates.days import to_date
from risk.exposure.pnl.distress import with_value_added
from risk.exposure.pnl.lines import CLOSING, OPENING, in_order
from risk.exposure.pnl.market_moves import (
    MarketMoves,
    beyond_drivers,
    common_spread_pnl,
    market_moves,
    on_common_tenors,
)
from risk.factors.covariance.unquoted import titles
from risk.market.market import Market
from risk.market.risk_factors import ISSUER, RiskFactor
from risk.market.snapshot import Snapshot
from risk.pricing import BookHistory, Carried, Close, Pricer, carry_over, reconcile_books

_ROUNDING = 1e-12  # of a position's size or value: what is left when two valuations agree
_UNSEEN = "Not in the P&L, for lack of a history"
_FROM_MARKS = "With no history, the move of the class is the median of its issuers' marks"


@dataclass(frozen=True)
class Step:
    """The bridge between two closes. Its `lines` run along `ids`, and are those of `PnLExplain.lines`.

    `aged` has the sensitivities behind the lines: the opening positions and quotes, on the closing day.
    """

    ids: pd.Index
    lines: dict[str, Floats]
    hypothetical: float
    move: pd.Series
    notes: list[str]
    trades: pd.DataFrame | None = None
    departed: list[pd.DataFrame] = field(default_factory=list)
    aged: Pricer | None = None

    @property
    def table(self) -> pd.DataFrame:
        """Id x line."""
        return pd.DataFrame({line: self.lines[line] for line in in_order(self.lines)}, self.ids)


def held_step(opening: Close, last: Snapshot, market: Market) -> tuple[Step, Close]:
    """The bridge of positions that nobody trades or marks, and their close on the day of `last`."""
    common_opening = _on_tenors_of(opening, last)
    found, carried, lines = _held(common_opening, opening.pricer.snapshot, last, market)
    closing = Close(Pricer(carried.remaining, last, like=opening.pricer), opening.book, opening.adjustment)
    gaps = carried.gaps
    # No mark moves a distressed bond here, so it closes at its aged price, without the pull to par.
    pulled = (np.abs(gaps["issuer"]) > _rounding(opening)) & (carried.left > 0)
    closing = with_value_added(closing, np.where(pulled, -gaps["issuer"], 0.0))
    common_closing = _on_tenors_of(closing, opening.pricer.snapshot)
    revalued = common_closing.values - carried.left * carried.rest
    further = {
        **gaps,
        "issuer": gaps["issuer"] + np.where(pulled, revalued, 0.0),
        "unexplained": np.where(pulled, 0.0, revalued),
        "tenors": common_opening.values - opening.values + closing.values - common_closing.values,
        **{kind: -amounts for kind, amounts in carried.paid.items()},
    }
    lines = {OPENING: opening.values, **_joined(lines, further, _rounding(opening)), CLOSING: closing.values}
    hypothetical = _hypothetical(common_opening, carried)
    return Step(opening.ids, lines, hypothetical, found.move, _unseen(found.move), aged=found.aged), closing


def actual_step(opening: Close, closing: Close, history: BookHistory, market: Market) -> Step:
    """The bridge between two books of a history, with their marks and the trades between them."""
    first, last = opening.pricer.snapshot, closing.pricer.snapshot
    common_opening, common_closing = _on_tenors_of(opening, last), _on_tenors_of(closing, first)
    found, carried, lines = _held(common_opening, first, last, market)
    entries = reconcile_books(common_opening, carried, common_closing, history, market)
    common, classes = common_spread_pnl(found, entries.spread_moves)

    def widened(by_opening: Floats) -> Floats:
        """Amounts by opening position, with zeros for the positions that are new."""
        return np.append(by_opening, np.zeros(len(entries.ids) - len(by_opening)))

    further = dict(entries.lines)
    further["spread"] += widened(common)
    further["issuer"] -= widened(common)
    further["tenors"] = widened(common_opening.values - opening.values)
    if common_closing is not closing:
        places, gap = entries.ids.get_indexer(closing.ids), closing.values - common_closing.values
        further["tenors"][places] += gap * entries.held_share
        further["purchases"][places] += gap * (1 - entries.held_share)
        further[CLOSING][places] = closing.values
    closed = further.pop(CLOSING)
    rounding = np.maximum(widened(_rounding(opening)), _ROUNDING * np.abs(closed))
    lines = _joined({line: widened(amounts) for line, amounts in lines.items()}, further, rounding)
    lines.setdefault("unexplained", np.zeros(len(closed)))
    is_marked = not np.isnan(entries.spread_moves).all()
    own_moves = [label for label in found.move.index if is_marked and RiskFactor.parse(label).kind == ISSUER]
    notes = [*closing.notes, *entries.notes, *(f"{_FROM_MARKS}\t{name}" for name in titles(classes))]
    return Step(
        entries.ids,
        {OPENING: widened(opening.values), **lines, CLOSING: closed},
        _hypothetical(common_opening, carried),
        found.move,
        [*notes, *_unseen(found.move.drop([*classes, *own_moves]))],
        entries.trades,
        entries.departed,
        found.aged,
    )


def _held(
    opening: Close, first: Snapshot, last: Snapshot, market: Market
) -> tuple[MarketMoves, Carried, dict[str, Floats]]:
    """Hold the opening positions until `last`. The lines lead to their value with payments."""
    pricer = opening.pricer
    market.screened.require_answers(pricer.drivers, to_date(first.day), to_date(last.day))
    found = market_moves(pricer, first, last, market.at(to_date(last.day)))
    moved = pricer.values + sum(found.lines.values())
    carried = carry_over(opening, found.aged, moved, on_common_tenors(last, first))
    gap, rounding = carried.value - moved, _rounding(opening)
    further = beyond_drivers(pricer, gap) if (np.abs(gap) > rounding).any() else {}
    return found, carried, _joined(found.lines, further, rounding)


def _hypothetical(opening: Close, carried: Carried) -> float:
    """What the opening positions made with no trades and no marks."""
    return float((carried.value + carried.discount_released - opening.pricer.values).sum())


def _on_tenors_of(close: Close, other: Snapshot) -> Close:
    """The close on only the tenors that `other` has too, so that a tenor which starts or stops is no move."""
    common = on_common_tenors(close.pricer.snapshot, other)
    return close if common is close.pricer.snapshot else close.part(np.arange(len(close.ids)), common)


def _rounding(close: Close) -> Floats:
    return _ROUNDING * np.maximum(np.abs(close.values), np.abs(close.pricer.positions.size))


def _joined(lines: dict[str, Floats], further: dict[str, Floats], rounding: Floats) -> dict[str, Floats]:
    """The sum of two sets of lines. Amounts in `further` that are only rounding are left out."""
    joined = dict(lines)
    for line, amounts in further.items():
        if (counts := np.abs(amounts) > rounding).any():
            joined[line] = joined.get(line, 0.0) + np.where(counts, amounts, 0.0)
    return joined


def _unseen(move: pd.Series) -> list[str]:
    return [f"{_UNSEEN}\t{name}" for name in titles(move.index[move.isna()])]
