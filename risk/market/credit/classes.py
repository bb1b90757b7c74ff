"""The classes of spread, and how each of them moves."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from risk.core.arrays import Floats
from risk.core.bundled import profile

_PROFILE = profile("credit")
_DISTRESSED = _PROFILE["distressed"]

GRADE_OF: dict[str, str] = {rating: grade for grade, own in _PROFILE["ratings"].items() for rating in own}
"""The class, "IG" or "HY", of each whole-letter rating."""
RATINGS = tuple(GRADE_OF)
"""From AAA down to CCC, which stands for all below it too."""


class OwnMoves(NamedTuple):
    """Daily standard deviations, in bp, of the parts of a spread's move that its class does not share."""

    issuer: Floats
    sector: Floats
    rating: Floats


@dataclass(frozen=True)
class CreditClass:
    """A class of credit spread, with the defaults that are used where a market has no history of it.

    Attributes
    ----------
    name, title : str
        Its name in a driver's label, and its name on a screen.
    proportional : bool
        Whether a spread moves in proportion to its level. The sizes below are then percent, and otherwise bp.
    level, floor : float
        The usual spread, and that below which moves no longer shrink, in bp.
    deviation : list of float
        The standard deviation over 1, 10 and 21 business days.
    down, up : list of float
        The 1st and 99th percentiles over 1 and 10 days.
    with_rates, with_shares, with_credit : list of float
        Correlations over 1 and 10 days with the 10-year yield, shares and investment-grade spreads.
    stressed : float
        The volatility of the worst twelve months, over the usual one.
    issuer : float
        The daily standard deviation of one issuer's own move.
    stressed_down, stressed_up : list of float, optional
        The 1st and 99th percentiles over 1 and 10 days in their worst twelve months, where those are known.
    """

    name: str
    title: str
    proportional: bool
    level: float
    floor: float
    deviation: list[float]
    down: list[float]
    up: list[float]
    with_rates: list[float]
    with_shares: list[float]
    with_credit: list[float]
    stressed: float
    issuer: float
    stressed_down: list[float] | None = None
    stressed_up: list[float] | None = None

    def usual_level(self, rating: str = "") -> float:
        """The usual spread in bp of one of the class's ratings, or else of the whole class."""
        return float(_PROFILE["ratings"].get(self.name, {}).get(rating, self.level))

    def moving_spread(self, spread: Floats, duration: Floats) -> Floats:
        """The spread in bp that each position's moves are proportional to, in a proportional class.

        That is the position's own spread, but no less than the floor. A distressed bond's spread says little,
        since it grows without limit as maturity nears. So its spread times its `duration` in years is capped,
        which makes it move by a share of its price.
        """
        cap = _DISTRESSED["duration_times_spread"] / np.maximum(np.abs(duration), 1e-3)
        return np.clip(spread, self.floor, np.maximum(cap, _DISTRESSED["spread"]))

    def own_moves(self, spread: Floats, duration: Floats) -> OwnMoves:
        """The issuer, sector and rating volatilities of positions, from their spreads in bp and durations."""
        usual = np.full(np.shape(spread), float(self.issuer))
        if not self.proportional:
            return OwnMoves(usual, np.zeros_like(usual), np.zeros_like(usual))
        usual *= self.moving_spread(spread, duration) / 100
        distress = np.interp(spread / _DISTRESSED["spread"], [1, 2], [1, _DISTRESSED["issuer"]])
        shares = _PROFILE["own"]
        return OwnMoves(usual * distress, usual * shares["sector"], usual * shares["rating"])


CLASSES = {name: CreditClass(name, **figures) for name, figures in _PROFILE["classes"].items()}
"""Every class by its name. A government's bonds on its own curve have none."""
