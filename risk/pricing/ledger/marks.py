"""The P&L that the owner's marks add to a held position, beyond what the market's moves explain."""

from dataclasses import dataclass

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.market.risk_factors import SPREAD
from risk.pricing.credit.distress import DISTRESSED_SPREAD
from risk.pricing.ledger.close import Close, index_ratios, is_future, is_pool
from risk.pricing.ledger.payments import Carried

_SAME_LEVEL = 1e-9  # bp


@dataclass(frozen=True)
class HeldPositions:
    """The positions that are in two closes.

    `before` and `after` are their places in each. `share` is the part of the closing size that was held from
    the opening, and not bought since.
    """

    before: Ints
    after: Ints
    share: Floats


def pnl_from_marks(
    opening: Close, carried: Carried, closing: Close, held: HeldPositions
) -> tuple[dict[str, Floats], Floats]:
    """Attribute the gap between each held position's carried value and its closing value.

    Returns the gap by line of the P&L, and the move of each marked spread in bp beyond its class's history.
    That move is NaN for a position with no new mark.
    """
    old, new = carried.positions.terms[held.before], closing.terms[held.after]
    value = (carried.left * carried.rest)[held.before]
    inflation = value * (index_ratios(new) / carried.index_ratio[held.before] - 1)
    gap = closing.pricer.values[held.after] * held.share - value - inflation
    move, is_proxy = new.spread - old.spread, new.trait("is_proxy")
    widened = new.trait("is_security") & ((np.abs(move) > _SAME_LEVEL) | is_proxy)
    is_credit = new.loadings(SPREAD).held | old.loadings(SPREAD).held
    is_new = (closing.mark_days[held.after] > opening.day) & ~new.at_class_level
    marked = widened & is_credit & is_new
    # A position's whole gap goes to the first cause that applies to it.
    causes = {
        "issuer": marked,
        "marks": is_proxy,
        "spread": widened & is_credit,
        "bond residual": widened,
        "volatility": np.nan_to_num(new.vol) != np.nan_to_num(old.vol),
        "prepayment": is_pool(new),
        "unexplained": np.ones(len(gap), dtype=bool),
    }
    first = np.argmax(list(causes.values()), axis=0)
    lines = {name: np.where(first == place, gap, 0.0) for place, name in enumerate(causes)}
    lines["marks"] += closing.adjustment[held.after] * held.share - opening.adjustment[held.before]
    stated = is_credit & is_new & new.trait("is_security") & ~is_proxy & (old.spread < DISTRESSED_SPREAD)
    return lines | {"inflation": inflation}, np.where(stated, move, np.nan)


def margin_from_marks(opening: Close, carried: Carried, closing: Close, held: HeldPositions) -> Floats:
    """By opening position: the variation margin at a future's own prices, less that at the model's."""
    more = np.zeros(len(opening.values))
    stated: Mask = ~np.isnan(opening.pricer._book.terms.price[held.before])
    stated |= ~np.isnan(closing.pricer._book.terms.price[held.after])
    live = is_future(closing.terms)[held.after] & ~closing.pricer.positions.matured[held.after]
    if len(pairs := np.flatnonzero(stated & live)):
        before, after = held.before[pairs], held.after[pairs]
        rise = closing.pricer.positions.clean_price[after] - opening.pricer.positions.clean_price[before]
        margin = opening.terms.size[before] * (closing.terms.point_value * closing.fx_rates)[after] * rise
        more[before] = margin - carried.paid["margin"][before]
    return more
