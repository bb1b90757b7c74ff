"""The one definition of a market's named factors, shared by exposures, VaR, stress and hedges."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import compress

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import InputError, listing, unknown
from risk.factors.covariance import window_moments
from risk.factors.shapes import SHAPES, find_shapes
from risk.market.market import Market
from risk.market.risk_factors import DISPERSION, SERIES_KINDS, SPREAD, VOL, RiskFactor
from risk.market.tenors import tenor_years

WINDOW = 500
"""The latest moves, equally weighted, that a market's factors are fitted to: two years of daily data."""

# The part of a move that each kind of driver other than rates belongs to. A credit class's dispersion moves
# with its spread, so the two are one part.
_PARTS = {kind: name for name, kind in SERIES_KINDS.items()} | {DISPERSION: SPREAD.name, VOL: "volatility"}


@dataclass(frozen=True, eq=False)
class _CurveBlock:
    """One curve's named factors. `loadings` and `weights` are tenor x factor."""

    shapes: list[str]
    factors: list[str]
    loadings: Floats
    weights: Floats
    volatility: Floats


class FactorBasis:
    """Shift, twist and curvature of each curve among `drivers`. `factor_basis` makes one.

    The factors are labelled "shift", "twist" and "curvature" in a market with one curve, and "SOFR:shift" and
    so on in a market with several. A shape that the history does not show is left out, and moves of that
    shape count as residual.

    Parameters
    ----------
    drivers : sequence of str
        The labels of the columns that moves have.
    blocks : list
        For each curve, its places among `drivers` and its fitted factors.

    Attributes
    ----------
    factors : list of str
        The labels of the named factors.
    """

    def __init__(self, drivers: Sequence[str], blocks: list[tuple[Ints, _CurveBlock]]) -> None:
        self.drivers = list(drivers)
        self.factors = [factor for _, block in blocks for factor in block.factors]
        self._blocks = blocks

    @cached_property
    def loadings(self) -> pd.DataFrame:
        """Driver x factor: the move in bp for +1 bp of score. Columns have unit length."""
        return self._by_driver([block.loadings for _, block in self._blocks])

    @cached_property
    def projection(self) -> pd.DataFrame:
        """Factor x driver: scores = projection @ move, and projection @ loadings is the identity."""
        return self._by_driver([block.weights for _, block in self._blocks]).T

    @cached_property
    def volatility(self) -> pd.Series:
        """The standard deviation of each score over one period (a day, for daily data), in bp."""
        values = [value for _, block in self._blocks for value in block.volatility]
        return pd.Series(values, pd.Index(self.factors, name="factor"), dtype=float, name="volatility")

    def split(self, moves: Floats) -> dict[str, Floats]:
        """Split moves into parts that sum to them.

        Parameters
        ----------
        moves : ndarray
            Scenario x driver, or one move, in bp or percent.

        Returns
        -------
        dict of str to ndarray
            Each in the shape of `moves`: shift, twist, curvature and residual, over all curves, and then
            equity, fx, spread, issuer, basis and volatility where there are such drivers.

        Raises
        ------
        InputError
            If `moves` does not have a column for each driver.
        """
        moves = np.asarray(moves, dtype=float)
        if moves.shape[-1:] != (len(self.drivers),):
            raise InputError(
                f"Moves have shape {moves.shape}. Give a column for each of {len(self.drivers)} drivers."
            )
        parts = {name: np.zeros(moves.shape) for name in (*SHAPES, "residual")}
        for columns, block in self._blocks:
            rest = moves[..., columns]
            scores = rest @ block.weights
            for place, shape in enumerate(block.shapes):
                part = scores[..., place, None] * block.loadings[:, place]
                parts[shape][..., columns] = part
                rest -= part
            parts["residual"][..., columns] = rest
        for name, is_in_part in self._series.items():
            parts[name] = np.where(is_in_part, moves, 0.0)
        return parts

    @cached_property
    def _series(self) -> dict[str, Mask]:
        """Which drivers belong to each part that is not a curve's."""
        parts = [_PARTS.get(RiskFactor.parse(driver).kind) for driver in self.drivers]
        return {name: np.array([part == name for part in parts]) for name in _PARTS.values() if name in parts}

    def _by_driver(self, matrices: list[Floats]) -> pd.DataFrame:
        table, start = np.zeros((len(self.drivers), len(self.factors))), 0
        for (rows, _), matrix in zip(self._blocks, matrices, strict=True):
            table[rows, start : start + matrix.shape[1]] = matrix
            start += matrix.shape[1]
        return pd.DataFrame(table, self.drivers, self.factors).rename_axis(index="driver", columns="factor")


def factor_basis(market: Market, drivers: Sequence[str] | None = None) -> FactorBasis:
    """The named factors of a market at its `as_of`, from the latest 500 moves of each curve.

    Parameters
    ----------
    market : Market
        The history.
    drivers : sequence of str, optional
        All of a curve's live tenors or none of them, and any equity, fx, spread and vol labels, whether or
        not the market has a history for those. By default the market's.

    Returns
    -------
    FactorBasis
        Loadings, projection and volatilities, in bp.

    Raises
    ------
    InputError
        If a driver is unknown or repeated, or a curve has only some of its tenors.
    """
    if not isinstance(market, Market):
        raise InputError(f"market is a {type(market).__name__}. Give a risk.Market.")
    labels = tuple(market.drivers if drivers is None else drivers)
    return market.memo(("factor basis", labels), lambda: _assemble(market, labels))


def _assemble(market: Market, drivers: tuple[str, ...]) -> FactorBasis:
    places = {driver: place for place, driver in enumerate(drivers)}
    if len(places) < len(drivers):
        raise InputError("drivers: a label is there more than once. Keep one of each.")
    blocks = []
    for name in market.curves:
        live = market.curve_drivers(name)
        if any(driver in places for driver in live):
            if absent := [driver for driver in live if driver not in places]:
                raise InputError(f"drivers lack {listing(absent)}. Give all of a curve's tenors, or none.")
            block = market.memo(("curve factors", name), partial(_fit_block, market, name))
            blocks.append((np.array([places.pop(driver) for driver in live]), block))
    for driver in places:
        if RiskFactor.parse(str(driver)).kind not in _PARTS:
            raise unknown(f"risk driver on {market.as_of}", driver, market.drivers)
    return FactorBasis(drivers, blocks)


def _fit_block(market: Market, name: str) -> _CurveBlock:
    drivers, changes = market.curve_drivers(name), market.changes()
    moves = changes.to_numpy()[-WINDOW:, changes.columns.get_indexer(drivers)]
    moves = moves[~np.isnan(moves).all(axis=1)]
    years = np.array(tenor_years(RiskFactor.parse(driver).coordinates[0] for driver in drivers))
    covariances = np.zeros((1, len(drivers), len(drivers)))
    if len(moves) > 1:
        _, covariances = window_moments(moves, np.ones((1, len(moves))), np.log(years))
    fitted = find_shapes(covariances, years)
    found = fitted.found[0]
    shapes = list(compress(SHAPES, found))
    factors = [RiskFactor.of_column(name, shape, len(market.curves) > 1).label for shape in shapes]
    loadings, weights = fitted.loadings[0][:, found], fitted.weights[0][:, found]
    return _CurveBlock(shapes, factors, loadings, weights, np.sqrt(fitted.variances[0][found]))
