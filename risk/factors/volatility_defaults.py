"""The default moves of rate volatilities: in proportion to their levels, and in a few smooth shapes."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from risk.core.arrays import Floats
from risk.factors.default_moves import DefaultMove, over_horizon
from risk.market.indices import currency_in
from risk.market.risk_factors import VOL, RiskFactor
from risk.market.snapshot import Snapshot
from risk.market.volatility.grid import node_of, years_of
from risk.market.volatility.sizes import HORIZONS, usual_moves
from risk.market.volatility.sources import BENCHMARK

_WITH_RATES = 0.2  # measured on 1Y x 10Y
_WITH_SHARES = -0.2  # assumed
_CORRELATION_WITH_USD = 0.6  # assumed, between the level of another currency's surface and the dollar's
_PERCENTILE = 2.606  # the 99th of a Student t with 5 degrees of freedom, in standard deviations
_WIDEST = 0.3  # the log move past which skew grows no further, as volatility reverts to its mean

# A surface moves by a sum of independent cosine waves over log expiry and log tenor. These are their sizes,
# by the half-waves along each axis. They give three components the measured 67, 12 and 7% of variance.
_WAVES = ((1.0, 0.58, 0.45), (0.94, 0.47, 0.28), (0.51, 0.3, 0.19), (0.38, 0.19, 0.0), (0.28, 0.0, 0.0))
_EXPIRY_SPAN, _TENOR_SPAN = (1 / 24, 30), (0.5, 40)

_MOVE_INDEX = re.compile(r"(?<![a-z])move(?![a-z])", re.IGNORECASE)
_ON_RATES = re.compile(r"swaption|rates?\b|treasur|\bust\b|\bcaps?\b", re.IGNORECASE)


def volatility_move(label: str, snapshot: Snapshot, days: float) -> DefaultMove | None:
    """The default move in bp of a surface's node or of a volatility series. None if it has no level."""
    level = snapshot.volatilities.level(label)
    if np.isnan(level):
        return None
    currency, expiry, tenor = place_of(label, snapshot)
    logs = over_horizon(days, HORIZONS, usual_moves(expiry, tenor))
    skew = min(logs, _WIDEST)
    down, up = -np.expm1(-_PERCENTILE * skew) / skew, np.expm1(_PERCENTILE * skew) / skew
    waves = _waves(currency, expiry, tenor)
    return DefaultMove(logs * level, currency, _WITH_RATES, _WITH_SHARES, waves, down, up)


def peers(snapshot: Snapshot, defaults: Sequence[str], live: Collection[str]) -> list[str]:
    """The histories that default nodes are regressed on: their currency's series and nearest quoted nodes."""
    nodes = [node for label in defaults if (node := node_of(label))]
    if not nodes:
        return []
    quoted = [label for label in snapshot.levels if label in live and RiskFactor.parse(label).kind is VOL]
    currencies, places = {node[0] for node in nodes}, {label: node_of(label) for label in quoted}
    found = [label for label in quoted if not places[label] and _currency_named(label) in currencies]
    for currency, *years in nodes:
        own = {label: place[1:] for label, place in places.items() if place and place[0] == currency}
        if own:
            found.append(list(own)[np.abs(np.log(np.divide(list(own.values()), years))).sum(axis=1).argmin()])
    return list(dict.fromkeys(found))


def with_stated_sizes(snapshot: Snapshot, stated: Mapping[str, float]) -> tuple[Snapshot, dict[str, float]]:
    """Turn the `stated` daily moves of surface nodes into the levels that would give them by default.

    Returns the snapshot with those levels, and the stated moves of the other drivers.
    """
    nodes = {label: node for label, size in stated.items() if size > 0 and (node := node_of(label))}
    if not nodes:
        return snapshot, dict(stated)
    levels = {label: stated[label] / usual_moves(*node[1:])[0] for label, node in nodes.items()}
    rest = {label: size for label, size in stated.items() if label not in nodes}
    return replace(snapshot, volatilities=replace(snapshot.volatilities, stated=levels)), rest


def _currency_named(label: str) -> str:
    """The currency of a series whose name shows it to be a rate volatility, or ""."""
    name = RiskFactor.parse(label).name
    if _MOVE_INDEX.search(name):
        return "USD"
    currency = currency_in(name)
    return currency if name.upper() == currency or _ON_RATES.search(name) else ""


def place_of(label: str, snapshot: Snapshot) -> tuple[str, float, float]:
    """A driver's currency, expiry and tenor. MOVE is of one-month options on Treasuries."""
    if node := node_of(label):
        return node
    name = RiskFactor.parse(label).name
    if _MOVE_INDEX.search(name):
        return "USD", years_of("1M"), years_of("10Y")
    currency = currency_in(name) or next(iter(snapshot.curves.values())).currency
    return currency, years_of(BENCHMARK[0]), years_of(BENCHMARK[1])


@lru_cache(maxsize=4096)
def _waves(currency: str, expiry: float, tenor: float) -> dict[str, float]:
    """A node's loadings on the independent cosine waves of its currency's surface."""

    def cosines(years: float, span: tuple[float, float], count: int) -> Floats:
        return np.cos(np.pi * np.arange(count) * np.interp(np.log(years), np.log(span), (0, 1)))

    by_expiry = cosines(expiry, _EXPIRY_SPAN, len(_WAVES))
    by_tenor = cosines(tenor, _TENOR_SPAN, len(_WAVES[0]))
    sizes = np.outer(by_expiry, by_tenor) * _WAVES
    waves = {f"vol {currency} {place}": float(size) for place, size in np.ndenumerate(sizes) if size}
    if currency != "USD":
        waves |= {
            "vol USD (0, 0)": _CORRELATION_WITH_USD,
            f"vol {currency} (0, 0)": float(np.sqrt(1 - _CORRELATION_WITH_USD**2)),
        }
    return waves
