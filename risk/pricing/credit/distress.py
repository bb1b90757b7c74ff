"""When a bond is in distress."""

from risk.core.arrays import Floats, Mask
from risk.core.bundled import profile

DISTRESSED_SPREAD: float = profile("credit")["distressed"]["spread"]
"""In bp. At this spread or more, a bond trades on its price and not on a yield."""

_NEAR_PAR = 90  # above this price, a wide spread only means that the bond is nearly due


def in_distress(spread: Floats, clean_price: Floats) -> Mask:
    """The bonds that trade on what their holders expect to recover, and not on a yield."""
    return (spread >= DISTRESSED_SPREAD) & (clean_price < _NEAR_PAR)
