"""The P&L that time and the market's moves made on the positions of one close, split by cause."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from risk.core.arrays import Floats
from risk.core.errors import InputError, listing
from risk.dates.days import to_date
from risk.exposure.attribution import attribute_along
from risk.exposure.carry import carry_and_roll
from risk.factors.basis import factor_basis
from risk.market.credit.links import observed_move
from risk.market.market import Market
from risk.market.risk_factors import EQUITY, FX, ISSUER, RATES, SPREAD, VOL, RiskFactor
from risk.market.snapshot import Snapshot
from risk.pricing import Pricer


@dataclass(frozen=True)
class MarketMoves:
    """The P&L `lines` by position, and the market's `move` by driver, which is NaN where it is not observed.

    `aged` is the opening positions at the opening quotes, on the closing day.
    """

    lines: dict[str, Floats]
    move: pd.Series
    aged: Pricer


def market_moves(opening: Pricer, first: Snapshot, last: Snapshot, market: Market) -> MarketMoves:
    """P&L from `first` to `last`, on the factors of `market`. What expires in between is settled then."""
    found, expiry = _by_cause(opening, first, last, market), opening.positions.expiry
    for day in np.unique(expiry[(expiry >= first.day) & (expiry < last.day)]).tolist():
        rows, settled = np.flatnonzero(expiry == day), {}
        if day > first.day:
            quoted = market.dates[market.dates <= pd.Timestamp(to_date(day))][-1]
            expiring = Pricer(opening.resolved.select(rows), opening.snapshot)
            settled = _by_cause(expiring, first, market.snapshot(quoted).rolled(day), market).lines
        for line, amounts in found.lines.items():
            amounts[rows] = settled.get(line, 0.0)
    return found


def _by_cause(opening: Pricer, first: Snapshot, last: Snapshot, market: Market) -> MarketMoves:
    aged = opening.aged(replace(opening.snapshot.rolled(last.day), known=last.day))
    closing = market.snapshot()
    quoted = [label for placed in aged.curves for label in closing.curve_drivers(placed.curve.name)]
    drivers = list(dict.fromkeys([*quoted, *aged.drivers]))
    seen = observed_move(closing, first, last, drivers)
    for place in np.flatnonzero(np.isnan(seen)):  # two surfaces show a move, and need no history
        if all(day.volatilities.is_quoted(drivers[place]) for day in (first, last)):
            seen[place] = last.volatilities.level(drivers[place]) - first.volatilities.level(drivers[place])
    # A spread or a volatility without a history stays as it is stated. A curve or a price has to be there.
    unseen = np.array(drivers, dtype=str)[np.isnan(seen)].tolist()
    if unknown := [label for label in unseen if RiskFactor.parse(label).kind in (RATES, EQUITY, FX)]:
        raise InputError(
            f"{listing(unknown)} has no level on {to_date(first.day)} or {to_date(last.day)}. "
            "Choose other dates."
        )
    place_of = {label: place for place, label in enumerate(drivers)}
    move, used = np.nan_to_num(seen), np.array([place_of[label] for label in aged.drivers], dtype=int)
    basis, pnl = factor_basis(market, drivers), aged.pnl_by_position(move[None, used])[0]
    causes = attribute_along(basis, move, pnl, lambda parts: aged.delta_along(parts[:, used]).T)
    causes.pop(ISSUER.name, None)  # no market shows an issuer's own move
    carry, roll = carry_and_roll(opening, aged)
    return MarketMoves({"carry": carry, "roll": roll, **causes}, pd.Series(seen[used], aged.drivers), aged)


def beyond_drivers(opening: Pricer, gap: Floats) -> dict[str, Floats]:
    """Assign to a line each position's `gap`: its full revaluation less the P&L of its drivers' moves.

    The gap has one likely cause for each kind of position. For a pool, a mortgage rate was published, and for
    a linker a price index. For an option, the smile moved or a default volatility was estimated again. For a
    credit, the spread's history moved it a little differently from its loadings. Any other gap is convexity.
    """
    positions = opening.positions
    causes = {
        "prepayment": np.isin(positions.type, ("mbs", "agency_cmbs")),
        "inflation": np.isin(
            positions.curve, [n for n, c in opening.snapshot.curves.items() if c.kind == "real"]
        ),
        "volatility": positions.holders.get(VOL.name, False),
        "spread": positions.holders.get(SPREAD.name, False),
        "convexity": True,
    }
    lines, open_rows = {}, np.ones(len(gap), dtype=bool)
    for line, rows in causes.items():
        lines[line], open_rows = np.where(open_rows & rows, gap, 0.0), open_rows & ~np.asarray(rows)
    return lines


def common_spread_pnl(found: MarketMoves, spread_moves: Floats) -> tuple[Floats, list[str]]:
    """The P&L of marked positions from the common move of their class's marks, if it has no history.

    That move is the median over the class's issuers, so that one issuer's news does not move the class. The
    second result names the classes that were moved in this way.
    """
    positions, marked = found.aged.positions, ~np.isnan(spread_moves)
    unseen = found.move.index[found.move.isna()]
    if not len(rows := np.flatnonzero(marked & np.isin(positions.spread_factor, unseen))):
        return np.zeros(len(marked)), []
    issuers = np.where(positions.issuer[rows] == "", rows.astype(str), positions.issuer[rows])
    by_issuer = pd.Series(spread_moves[rows]).groupby([positions.spread_factor[rows], issuers]).median()
    common = by_issuer.groupby(level=0).median()
    move = found.move.fillna(0.0)
    without, with_common = found.aged.pnl_by_position(
        np.array([move, move.add(common, fill_value=0)[move.index]])
    )
    return np.where(marked, with_common - without, 0.0), list(common.index)


def on_common_tenors(own: Snapshot, other: Snapshot) -> Snapshot:
    """The snapshot `own`, without any tenors that `other` lacks."""
    cut = {
        name: curve.keeping(other.curves[name].tenors)
        for name, curve in own.curves.items()
        if name in other.curves and not set(curve.tenors) <= set(other.curves[name].tenors)
    }
    return replace(own, curves={**own.curves, **cut}) if cut else own
