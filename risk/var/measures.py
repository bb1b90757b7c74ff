"""What every method gives: VaR and ES, and the weighted scenarios that explain them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from risk.core.arrays import Floats, Mask

Valuer = Callable[[Floats], tuple[Floats, int]]
"""Scenario x driver moves -> their P&L, and how many had to be scaled back."""

_BAND = 0.4  # VaR is explained by scenarios whose rank is within this share of its own
WORST_KEPT = 25


@dataclass(frozen=True, eq=False)
class WeightedScenarios:
    """Scenario x driver `moves` with `weights` that sum to one, and the `pnl` of each."""

    moves: Floats
    weights: Floats
    pnl: Floats

    @classmethod
    def centred(cls, moves: Floats, weights: Floats, pnl: Floats, loss: float) -> "WeightedScenarios":
        """Tilt the weights along P&L so that the mean loss is exactly `loss`: contributions then add up."""
        used = weights > 0
        moves, weights, pnl = moves[used], weights[used] / weights[used].sum(), pnl[used]
        # The least change of weights that moves their mean to `loss` is linear in P&L, as in a regression.
        deviations = pnl - weights @ pnl
        if (variance := weights @ deviations**2) > (1e-9 * loss) ** 2:
            weights = weights * (1 + deviations * (-loss - weights @ pnl) / variance)
        return cls(moves, weights, pnl)

    @classmethod
    def worst_of(cls, moves: Floats, pnl: Floats) -> "WeightedScenarios":
        """The worst scenarios, worst first and equally weighted."""
        order = np.argsort(pnl, kind="stable")[:WORST_KEPT]
        return cls(moves[order], np.full(len(order), 1 / len(order)), pnl[order])

    @property
    def mean(self) -> Floats:
        """The weighted mean move of each driver."""
        return self.weights @ self.moves


@dataclass(frozen=True, eq=False)
class RiskMeasures:
    """VaR and ES as positive losses, and a sample `pnl` of equally likely outcomes.

    `order` says how the scenarios were valued: 1 or 2 for an expansion to that order, and None for in full.
    `at_var` and `in_tail` are the scenarios that explain VaR and ES. They and the `worst` are None unless an
    explanation was asked for. If only the tail was valued in full, the rest of `pnl` is an estimate, and
    `in_full` is a function that values all of it.
    """

    var: float
    es: float
    std_error: float
    es_std_error: float
    scenarios: int
    pnl: Floats
    scaled_back: int = 0
    order: int | None = None
    at_var: WeightedScenarios | None = None
    in_tail: WeightedScenarios | None = None
    worst: WeightedScenarios | None = None
    in_full: Callable[[], Floats] | None = None


def in_common(sets: Sequence[WeightedScenarios]) -> tuple[Floats, Floats]:
    """The distinct scenarios of several sets, so that each is valued once, and weights as set x scenario."""
    moves = np.ascontiguousarray(np.vstack([each.moves for each in sets]))
    as_bytes = moves.view(f"V{moves[0].nbytes}")[:, 0] if moves.size else np.zeros(len(moves))
    _, first, place = np.unique(as_bytes, return_index=True, return_inverse=True)
    places = np.split(place, np.cumsum([len(each.weights) for each in sets[:-1]], dtype=int))
    pairs = zip(places, sets, strict=True)
    return moves[first], np.array([np.bincount(own, each.weights, len(first)) for own, each in pairs])


def tail_measures(worst: Floats, beyond: float) -> tuple[float, float]:
    """VaR and ES from the lowest P&Ls of a sample, in ascending order.

    `beyond` is the number of outcomes in the tail, which is the sample's size times 1 - confidence. The k-th
    worst of n stands at probability (k - 1/2) / n, with straight lines between.
    """
    var = -float(np.interp(beyond - 0.5, np.arange(len(worst)), worst))
    return var + 0.0, max(-float(tail_weights(len(worst), beyond) @ worst), var) + 0.0


def tail_weights(count: int, beyond: float) -> Floats:
    """The weight in ES of each of `count` ascending outcomes."""
    return np.clip(beyond - np.arange(count), 0, 1) / beyond


def ranks_read(beyond: float) -> int:
    """How many of the worst outcomes the measures, their errors and their contributions depend on."""
    return max(int(beyond * (1 + _BAND)) + 2, WORST_KEPT)


def var_band(worst: Floats, beyond: float) -> tuple[float, float]:
    """The lowest and highest P&L of the scenarios that explain VaR."""
    low, high = (beyond - 0.5) * (1 - _BAND), (beyond - 0.5) * (1 + _BAND)
    return worst[max(int(low), 0)], worst[min(int(high) + 1, len(worst) - 1)]


def within(pnl: Floats, band: tuple[float, float]) -> Mask:
    """Which outcomes lie in a band, its ends included whatever the rounding."""
    slack = 1e-10 * np.abs(pnl)
    return (pnl + slack >= band[0]) & (pnl - slack <= band[1])
