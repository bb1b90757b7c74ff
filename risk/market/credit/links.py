"""Drivers whose moves are weighted sums of other drivers' moves.

A credit class's dispersion is its spread's move in percent of its level. A swap spread is the move of the
swap curve less that of the government curve.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from risk.core.arrays import Floats
from risk.market.credit.sources import CreditMarket
from risk.market.risk_factors import BASIS, DISPERSION, RiskFactor
from risk.market.snapshot import Snapshot

Links = dict[str, dict[str, float]]
"""For each linked driver, the weights on other drivers' moves that give its own."""


def links_of(snapshot: Snapshot, drivers: Sequence[str]) -> Links:
    """The linked drivers among `drivers`, with their weights at this snapshot's levels."""
    links: Links = {}
    for label in drivers:
        kind = RiskFactor.parse(label).kind
        if (kind is DISPERSION or kind is BASIS) and (driver := CreditMarket.of(snapshot).find(label)):
            if kind is DISPERSION:
                links[label] = {driver.label: 100 / driver.level}
            elif driver.legs:
                links[label] = driver.legs
    return links


def inputs_of(drivers: Sequence[str], links: Links) -> list[str]:
    """The drivers to look up: those that are not linked, and the legs of those that are."""
    legs = (leg for own in links.values() for leg in own)
    return list(dict.fromkeys([*(label for label in drivers if label not in links), *legs]))


def with_linked(start: Snapshot, drivers: Sequence[str], find: Callable[[list[str]], Floats]) -> Floats:
    """The moves of `drivers` from `start`, along the last axis. `find` gives those that are not linked."""
    if not (links := links_of(start, drivers)):
        return find(list(drivers))
    labels = inputs_of(drivers, links)
    moves = dict(zip(labels, find(labels).T, strict=True))
    moves |= {label: sum(w * moves[leg] for leg, w in legs.items()) for label, legs in links.items()}
    return np.array([moves[label] for label in drivers]).T


def observed_move(today: Snapshot, start: Snapshot, end: Snapshot, drivers: Sequence[str]) -> Floats:
    """`today.move`, extended to linked drivers. NaN where a move cannot be observed."""
    return with_linked(start, drivers, partial(today.move, start, end))
