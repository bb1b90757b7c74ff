"""One day's swaption volatilities in one currency: at the money, and the smile around it.

An option's volatility is the bilinear interpolation of the at-the-money quotes, plus that of each node's
smile at the option's strike less the same at its forward rate. Black quotes are interpolated as they are, and
only then turned into the normal volatility with the same price.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints
from risk.market.curve import Curve
from risk.market.volatility.formulas import normal_of_black
from risk.market.volatility.forwards import forward_rates
from risk.market.volatility.grid import Grid, NodeTable, bracket, fill_along
from risk.market.volatility.quotes import ATM, OFFSET, STRIKE
from risk.market.volatility.sabr import FEWEST_STRIKES, FITTED_SHIFT, PARAMETERS, fit_sabr, sabr_volatility

_LEAST_SHARE = 0.05  # the floor on a volatility, as a share of that at the money


@dataclass(frozen=True, eq=False)
class QuotedSmile:
    """Volatilities as node x strike, linear between `strikes` and flat beyond them.

    With `is_relative` the strikes are distances from the forward rate.
    """

    grid: Grid
    strikes: Floats
    vols: Floats
    is_relative: bool

    def at_nodes(self, nodes: Ints, forward: Floats, strike: Floats, expiry: Floats) -> Floats:
        """Each of the `nodes`' volatility for an option on this forward rate and strike."""
        below, above, share = bracket(self.strikes, strike - forward if self.is_relative else strike)
        return self.vols[nodes, below] * (1 - share) + self.vols[nodes, above] * share


@dataclass(frozen=True, eq=False)
class SabrSmile:
    """SABR's `PARAMETERS` as parameter x node, and the `shift` of each node's rates."""

    grid: Grid
    parameters: Floats
    shift: Floats
    is_black: bool

    def at_nodes(self, nodes: Ints, forward: Floats, strike: Floats, expiry: Floats) -> Floats:
        """Each of the `nodes`' volatility for an option on this forward rate and strike."""
        shift, parameters = self.shift[nodes], self.parameters[:, nodes]
        return sabr_volatility(forward + shift, strike + shift, expiry, parameters, is_black=self.is_black)


@dataclass(frozen=True, eq=False)
class SwaptionSurface:
    """The quotes of the day `quoted`, seen from `day`. Rates and volatilities are held as decimals."""

    quoted: int
    day: int
    at_the_money: NodeTable | None
    smile: QuotedSmile | SabrSmile | None
    shift: NodeTable
    is_black: bool

    @classmethod
    def of(
        cls, currency: str, quoted: int, day: int, latest: pd.DataFrame, smiles: pd.DataFrame
    ) -> "SwaptionSurface":
        """From the `latest` quotes at the money, and all those of the last date that has `smiles`.

        Both have the fields of `Quote` and a `value`, in one model.
        """
        atm = NodeTable.of(currency, latest, latest["value"]) if len(latest) else None
        every = latest if len(latest) else smiles
        shift, is_black = NodeTable.of(currency, every, every["shift"] / 100), bool(every["is_black"].iloc[0])
        return cls(quoted, day, atm, _smile(currency, day, smiles) if len(smiles) else None, shift, is_black)

    @property
    def grid(self) -> Grid:
        """The nodes that are quoted at the money, or else those of the smile."""
        return self.shift.grid

    def volatility(self, expiry: Floats, tenor: Floats, forward: Floats, strike: Floats) -> Floats:
        """Normal volatilities in bp. NaN where Black quotes meet a rate at or below minus their shift."""
        vol = self.at_the_money.at(self.day, expiry, tenor) if self.at_the_money else np.zeros(len(expiry))
        if self.smile:
            nodes, weights = self.smile.grid.corners(self.day, expiry, tenor)
            at_strike, at_forward = (
                (self.smile.at_nodes(nodes.T, forward, rate, np.maximum(expiry, 0)) * weights.T).sum(axis=0)
                for rate in (strike, forward)
            )
            level = vol if self.at_the_money else at_forward
            vol = np.maximum(level + at_strike - at_forward, _LEAST_SHARE * np.abs(level))
        if self.is_black:
            shift = self.shift.at(self.day, expiry, tenor)
            vol = normal_of_black(vol, forward + shift, strike + shift, expiry)
        return 1e4 * vol

    def on_curve(self, curve: Curve, expiry: Floats, tenor: Floats, offset: Floats) -> Floats:
        """`volatility` for strikes at an `offset`, in decimals, from a curve's forward rates."""
        relative = isinstance(self.smile, QuotedSmile) and self.smile.is_relative
        if not self.is_black and (self.smile is None or relative):
            return self.volatility(expiry, tenor, 0 * offset, offset)
        forward = forward_rates(curve, np.maximum(expiry, 0), tenor)
        return self.volatility(expiry, tenor, forward, forward + offset)

    def with_sabr(self, curve: Curve) -> "SwaptionSurface":
        """The surface in normal volatilities, with SABR fitted to each node's quotes if it has enough."""
        smile = self.smile
        if not isinstance(smile, QuotedSmile) or len(smile.strikes) < FEWEST_STRIKES:
            return self
        expiry, tenor = smile.grid.node_years(self.day)
        fits = []
        for years, length, forward in zip(expiry, tenor, forward_rates(curve, expiry, tenor), strict=True):
            strikes = smile.strikes + forward if smile.is_relative else smile.strikes
            vols = self.volatility(*np.broadcast_arrays(years, length, forward, strikes)) / 1e4
            usable = ~np.isnan(vols) & (strikes > -0.8 * FITTED_SHIFT)
            if usable.sum() < FEWEST_STRIKES:
                return self
            fits.append(fit_sabr(forward + FITTED_SHIFT, strikes[usable] + FITTED_SHIFT, years, vols[usable]))
        fitted = SabrSmile(smile.grid, np.array(fits).T, np.full(len(fits), FITTED_SHIFT), is_black=False)
        expiry, tenor = self.grid.node_years(self.day)
        levels = NodeTable(self.grid, self.on_curve(curve, expiry, tenor, 0 * expiry) / 1e4)
        return replace(self, at_the_money=levels, smile=fitted, is_black=False)


def _smile(currency: str, day: int, quotes: pd.DataFrame) -> QuotedSmile | SabrSmile:
    """One day's smile: SABR's if its parameters are given, and else that of the quotes."""
    by_point = dict(list(quotes.groupby("point")))
    if set(PARAMETERS) <= by_point.keys():
        alpha = by_point["alpha"]
        shift = NodeTable.of(currency, alpha, alpha["shift"] / 100)
        tables = [NodeTable.of(currency, by_point[name], by_point[name]["value"]) for name in PARAMETERS]
        parameters = np.array([table.at(day, *shift.grid.node_years(day)) for table in tables])
        return SabrSmile(shift.grid, parameters, shift.values, bool(alpha["is_black"].iloc[0]))
    is_relative = OFFSET in by_point
    wings = by_point[OFFSET if is_relative else STRIKE]
    grid, nodes = Grid.through(currency, wings)
    has_centre = is_relative and ATM in by_point
    strikes = np.unique(np.append(wings["strike"], [0.0] if has_centre else [])) / 100
    vols = np.full((len(grid.labels), len(strikes)), np.nan)
    vols[nodes, np.searchsorted(strikes, wings["strike"] / 100)] = wings["value"]
    if has_centre:
        centre = NodeTable.of(currency, by_point[ATM], by_point[ATM]["value"]).at(day, *grid.node_years(day))
        vols[nodes, np.searchsorted(strikes, 0.0)] = centre[nodes]
    return QuotedSmile(grid, strikes, grid.filled(fill_along(strikes, vols)), is_relative)
