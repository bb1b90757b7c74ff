"""Keeps simulated curves valid: above their currency's lower bound, and not too steep to bootstrap."""

from collections.abc import Mapping
from numbers import Real

import numpy as np

from risk.core.arrays import Floats
from risk.core.bundled import profile
from risk.core.errors import InputError, check_choice, check_float
from risk.factors.dynamics.priors import SHARE_OF_NOMINAL
from risk.market.bootstrap import SOLVED
from risk.market.curve import Curve
from risk.market.market import Market

LowerBound = float | Mapping[str, float] | None

_LONG = 5.0  # years: a shorter par rate always has a discount factor
_SUSPECT_STEEPNESS = 0.4  # the bootstrap fails near 1
_STEEPEST = 0.10  # the most by which a long forward rate may pass its par rate
_MOST_REPAIRS = 60


def lower_bounds(market: Market, lowest: Mapping[str, float], given: LowerBound = None) -> dict[str, float]:
    """Each curve's bound in percent, or -inf. `lowest` is the lowest point of each one's central path."""
    chosen = _chosen(market, given)
    bounds = {}
    for name, low in lowest.items():
        if name not in chosen:
            bounds[name] = _usual_bound(market, name, low)
        elif chosen[name] < low:
            bounds[name] = chosen[name]
        else:
            raise InputError(
                f"The lower bound is {chosen[name]:g}%, but curve {name} is at {low:.4g}% today or on its "
                "central path. Give a bound below that, in percent."
            )
    return bounds


def _chosen(market: Market, given: LowerBound) -> dict[str, float]:
    curves = market.snapshot().curves
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        given = {name: given for name, curve in curves.items() if curve.kind not in SHARE_OF_NOMINAL}
    for bound in given.values():
        if not (isinstance(bound, Real) and bound == -np.inf):
            check_float("The lower bound in percent", bound)
    return {check_choice("curve", name, curves): float(bound) for name, bound in given.items()}


def _usual_bound(market: Market, name: str, lowest: float) -> float:
    """A margin below zero, the currency's lowest policy rate and its lowest yield, as known on the date."""
    curves, rules = market.snapshot().curves, profile("lower_bounds")
    if curves[name].kind in SHARE_OF_NOMINAL:
        return -np.inf
    currency, joint = curves[name].currency, market.joint
    seen = [
        np.nanmin(joint.levels[: len(market.dates), joint.columns[other]])
        for other, curve in curves.items()
        if curve.currency == currency and curve.kind not in SHARE_OF_NOMINAL
    ]
    cuts = [rate for day, rate in rules["policy"].get(currency, {}).items() if day <= str(market.as_of)]
    below_policy = [rate - rules["below_policy"] for rate in cuts]
    return round(float(min([min(0, lowest, *seen) - rules["below_yields"], *below_policy])), 2)


def compress_near_bound(moves: Floats, room: Floats, widest: float) -> None:
    """In place, compress downward `moves` so that none reaches -`room`, the distance to the lower bound.

    Let z be the lesser of half the room and `widest`. A move that ends more than z above the bound is
    unchanged. One that would go a depth d into that zone goes only d z / (d + z). That has slope 1 at d = 0,
    rises with d and never reaches z, so the paths keep their order.
    """
    zone = np.minimum(room / 2, widest)
    start = zone - room
    depth = np.maximum(start - moves, 0)
    # d - d^2 / (d + z) = d z / (d + z), computed in place since the arrays are large.
    squares = depth * depth
    depth += zone
    squares /= depth
    moves += squares


def flatten_steep_curves(curve: Curve, moves: Floats) -> None:
    """In place, flatten the long end of any par curve that is too steep to bootstrap.

    `moves` is step x tenor x path, in bp. If a par rate exceeds one over the annuity of the earlier coupons,
    those coupons alone are worth more than par, and the last discount factor would be negative. At high rates
    a small rise from 20 to 30 years is enough. A flat extension always has a solution, so the rise is halved
    until there is one.
    """
    first = max(int(np.searchsorted(curve.years, _LONG, side="right")), 1)
    if curve.quote == "zero" or curve.kind == "inflation" or curve.depends_on or first == len(curve.years):
        return
    steps, paths = np.nonzero([_steepness(curve, step, first) > _SUSPECT_STEEPNESS for step in moves])
    shocks = moves[steps, :, paths].T
    _flatten(curve, shocks, first)
    moves[steps, :, paths] = shocks.T


def _steepness(curve: Curve, moves: Floats, first: int) -> Floats:
    """By path, roughly the share of the last discount factor lost to rises in par rates from `first` on."""
    rates = (moves[first - 1 :] + 100 * curve.quotes[first - 1 :, None]) / 1e4
    before = np.maximum(rates[:-1], 1e-3)
    # The annuity over the discount factor, as on a flat curve.
    leverage = np.expm1(np.minimum(before * curve.years[first - 1 : -1, None], 50)) / before
    return (np.maximum(rates[1:] - rates[:-1], 0) * leverage).sum(axis=0)


def _flatten(curve: Curve, moves: Floats, first: int) -> None:
    """In place, halve the first rise that is too steep in each column of `moves`, until none is."""
    suspects = np.arange(moves.shape[1])
    lengths = np.diff(curve.pillar_days)[first - 1 :, None] / 365
    for _ in range(_MOST_REPAIRS):
        if not len(suspects):
            return
        changes, failed = curve.log_changes(moves[:, suspects])
        quotes = moves[:, suspects] + 100 * curve.quotes[:, None]
        forwards = -np.diff(changes + curve.pillar_logs[:, None], axis=0)[first - 1 :] / lengths
        steep = forwards - quotes[first:] / 1e4 > _STEEPEST
        steep |= (failed != SOLVED) & (failed == np.arange(first, len(quotes))[:, None])
        steep &= quotes[first:] > quotes[first - 1 : -1]
        wrong = np.flatnonzero(steep.any(axis=0))
        pillar, suspects = first + steep[:, wrong].argmax(axis=0), suspects[wrong]
        moves[pillar, suspects] -= (quotes[pillar, wrong] - quotes[pillar - 1, wrong]) / 2
