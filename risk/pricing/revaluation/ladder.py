"""The parallel shifts at which path models are run, and interpolation between them."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from risk.core.arrays import Floats, Ints

_RUNGS = np.array([25.0, 60, 130, 300, 700])  # bp, up and down
_STRETCH = 60.0  # bp: about where the rungs begin to widen
_FADES_BY = 250.0  # bp


@dataclass(frozen=True, eq=False)
class Ladder:
    """Parallel shifts in bp. A function of the shift is stored as *knots*: values at `rungs`, then slopes.

    Second derivatives are measured only at the rungs `curved`, and vega only at `with_vega`. Both are places
    among the rungs, and both include the middle rung, which is today's curve.
    """

    rungs: Floats
    curved: Ints
    with_vega: Ints

    @property
    def middle(self) -> int:
        """The place of today's curve."""
        return len(self.rungs) // 2

    def weights(self, shifts: Floats) -> Floats:
        """Knot x shift: the weights of Hermite's cubic."""
        return _hermite(self.rungs, shifts)

    def knots(self, values: Floats) -> Floats:
        """Position x knot x term from position x rung x term, with the slopes of a spline."""
        return np.concatenate([values, _spline(self.rungs, self.rungs, 1) @ values], axis=1)

    def from_some(self, places: Ints) -> Floats:
        """Rung x place: the spline through values that are known only at some rungs. It fades beyond them."""
        known = self.rungs[places]
        nearest = np.clip(self.rungs, known[0], known[-1])
        spline = (
            _spline(np.arcsinh(known / _STRETCH), np.arcsinh(nearest / _STRETCH)) if len(known) > 1 else 1
        )
        return fading(self.rungs - nearest)[:, None] * spline


def fading(shifts: Floats) -> Floats:
    """The share of a higher derivative that is assumed to remain, so many bp from where it was measured."""
    return 1 / (1 + (shifts / _FADES_BY) ** 2)


@cache
def ladder(detail: int) -> Ladder:
    """Each level of `detail` halves the gaps between the rungs, and measures more at them."""
    usual, step = np.concatenate([-_RUNGS[::-1], [0], _RUNGS]), 2**detail
    rungs = np.interp(np.arange(step * (len(usual) - 1) + 1) / step, np.arange(len(usual)), usual)
    curved = ([0], [-60, 0, 60], [-130, -60, -25, 0, 25, 60, 130])[min(detail, 2)]
    with_vega = usual if detail else [-130, -60, -25, 0, 25, 60, 130]
    return Ladder(rungs, rungs.searchsorted(curved), rungs.searchsorted(with_vega))


def _hermite(rungs: Floats, shifts: Floats) -> Floats:
    count, below = len(shifts), np.searchsorted(rungs[1:-1], shifts)
    gap = np.diff(rungs)[below]
    along = (shifts - rungs[below]) / gap
    upper, hump = along**2 * (3 - 2 * along), along * (1 - along) * gap
    weights, at = np.zeros(2 * len(rungs) * count), below * count + np.arange(count)
    weights[at], weights[at + count] = 1 - upper, upper
    at += len(rungs) * count
    weights[at], weights[at + count] = hump * (1 - along), -hump * along
    return weights.reshape(2 * len(rungs), count)


def _spline(known: Floats, wanted: Floats, derivative: int = 0) -> Floats:
    """Wanted x known: the matrix of a cubic spline."""
    from scipy.interpolate import CubicSpline

    return CubicSpline(known, np.eye(len(known)), bc_type="natural")(wanted, derivative)
