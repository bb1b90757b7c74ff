"""P&L by named factor: the first-order effect of each part of a move, with convexity as the rest."""

from collections.abc import Callable, Collection

import numpy as np

from risk.core.arrays import Floats
from risk.factors.basis import FactorBasis, factor_basis
from risk.factors.shapes import SHAPES
from risk.market.market import Market
from risk.pricing import Pricer

CURVE_CAUSES = (*SHAPES, "residual", "convexity")
"""The causes that every attribution has. A book has one more for each other kind of risk that it holds."""

_ROUNDING = 1e-11  # of the P&L: what subtraction leaves of a book with no convexity


def attribute_pnl(
    pricer: Pricer, market: Market, moves: Floats, pnl: Floats | float, *, still: Collection[str] = ()
) -> dict[str, Floats]:
    """Split a book's P&L under some moves among the named factors.

    Parameters
    ----------
    pricer : Pricer
        The book.
    market : Market
        Whose history defines shift, twist and curvature.
    moves : ndarray
        One move of `pricer.drivers`, or scenario x driver, in bp or percent.
    pnl : float or ndarray
        The P&L to split, for each move.
    still : collection of str
        Drivers that no scenario moves. A kind of risk factor that has only these gets no entry.

    Returns
    -------
    dict of str to ndarray
        By cause, in the shape and currency of `pnl`, to which they sum: shift, twist, curvature, residual
        and convexity, then equity, fx, spread (a whole class's move), issuer (issuers' own moves), basis and
        volatility where held.
    """
    basis, delta = factor_basis(market, pricer.drivers), pricer.delta()
    causes = attribute_along(basis, moves, pnl, lambda parts: parts @ delta)
    if not still:
        return causes
    moving = basis.split(np.array([driver not in still for driver in pricer.drivers], dtype=float))
    return {cause: part for cause, part in causes.items() if cause in CURVE_CAUSES or moving[cause].any()}


def attribute_along(
    basis: FactorBasis, moves: Floats, pnl: Floats | float, first_order: Callable[[Floats], Floats]
) -> dict[str, Floats]:
    """Split any P&L among the named factors, given its first-order response to a move.

    Parameters
    ----------
    basis : FactorBasis
        The named factors.
    moves : ndarray
        One move of `basis.drivers`, or scenario x driver, in bp or percent.
    pnl : float or ndarray
        The P&L to split, such as one for each scenario or for each position.
    first_order : callable
        Takes the parts of `moves`, stacked along a new first axis, and gives the first-order P&L of each.

    Returns
    -------
    dict of str to ndarray
        By cause, as `attribute_pnl` gives it.
    """
    parts = basis.split(moves)
    linear = first_order(np.array(list(parts.values())))
    rest = pnl - linear.sum(axis=0)
    causes = dict(zip(parts, linear + 0.0, strict=True))  # adding 0.0 turns -0.0 into 0.0
    causes["convexity"] = np.where(np.abs(rest) <= _ROUNDING * np.abs(pnl), 0.0, rest)[()]
    return {cause: causes[cause] for cause in (*CURVE_CAUSES, *parts)}
