"""A market's volatility surface on its date, as tables and charts."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from risk.core.charts import heat_map, lines
from risk.core.errors import InputError, check_float, unknown
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.market.curve import Curve
from risk.market.market import Market
from risk.market.tenors import parse_tenor
from risk.market.volatility.forwards import forward_rates
from risk.market.volatility.grid import Grid, expiry_days
from risk.market.volatility.realised import FEWEST_MOVES
from risk.market.volatility.sabr import PARAMETERS
from risk.market.volatility.sources import BENCHMARK, Volatilities
from risk.market.volatility.swaptions import SabrSmile

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_OFFSETS = np.arange(-300, 301, 25.0)  # bp from the forward rate
_SHOWN = ("3M", "1Y", "5Y")  # the expiries whose smiles are drawn together


@dataclass(frozen=True, repr=False, eq=False)
class VolSurface(Result):
    """One currency's normal volatilities in bp a year, which price the options that state no `vol`.

    Attributes
    ----------
    volatilities : Volatilities
        The market's, on its date.
    curve : Curve
        The one that gives the forward rates.
    provenance : Provenance
        The date, sources and notes.
    """

    volatilities: Volatilities
    curve: Curve
    provenance: Provenance
    _json_fields = ("atm", "caplets")

    @cached_property
    def atm(self) -> pd.DataFrame:
        """Expiry x tenor: swaptions at the money."""
        surface = self.volatilities.swaptions(self.curve.currency)
        grid = surface.grid if surface else Grid.default(self.curve.currency)
        vols = self.volatilities.at(self.curve.name, *grid.node_years(self.volatilities.day))
        axes = pd.Index(grid.expiries, name="expiry"), pd.Index(grid.tenors, name="tenor")
        return pd.DataFrame(vols.reshape(len(grid.expiries), -1), *axes)

    @property
    def has_smile(self) -> bool:
        """Whether swaptions' volatilities depend on their strikes."""
        surface = self.volatilities.swaptions(self.curve.currency)
        return bool(surface and (surface.smile or surface.is_black))

    @property
    def caplets(self) -> pd.DataFrame:
        """Years to the middle of a period x strike in percent: stripped caplets. Empty without cap quotes."""
        if not (stripped := self.volatilities.caplets(self.curve.name)):
            return pd.DataFrame()
        strikes = np.round(100 * stripped.strikes, 8) if stripped.strikes.any() else ["ATM"]
        return pd.DataFrame(
            stripped.vols, pd.Index(stripped.middle.round(2), name="years"), pd.Index(strikes, name="strike")
        )

    @cached_property
    def sabr(self) -> pd.DataFrame:
        """By expiry and tenor: SABR's parameters, given or fitted to the smile, and the shift in percent.

        It is empty where there are neither parameters nor three strikes.
        """
        surface = self.volatilities.swaptions(self.curve.currency)
        smile = surface and surface.with_sabr(self.curve).smile
        if not isinstance(smile, SabrSmile):
            return pd.DataFrame(columns=[*PARAMETERS, "shift"], dtype=float)
        nodes = pd.MultiIndex.from_product(
            [smile.grid.expiries, smile.grid.tenors], names=["expiry", "tenor"]
        )
        return pd.DataFrame(smile.parameters.T, nodes, list(PARAMETERS)).assign(shift=100 * smile.shift)

    def vol(self, expiry: str, tenor: str, strike: float | None = None) -> float:
        """Give one swaption's volatility.

        Parameters
        ----------
        expiry, tenor : str
            Such as "18M" and "10Y". They need not be quoted.
        strike : float, optional
            In percent. By default at the money.

        Returns
        -------
        float
            Normal, in bp a year.

        Raises
        ------
        InputError
            If a length or the strike cannot be read.
        """
        years = self._years(expiry, tenor)
        offset = 0.0
        if strike is not None:
            offset = 100 * check_float("strike", strike) - 1e4 * forward_rates(self.curve, *years)[0]
        return float(self.volatilities.at(self.curve.name, *years, offset)[0])

    def smile(self, expiry: str = BENCHMARK[0], tenor: str = BENCHMARK[1]) -> pd.Series:
        """Give one swaption's volatility along its strikes.

        Parameters
        ----------
        expiry, tenor : str
            Such as "18M" and "10Y". They need not be quoted.

        Returns
        -------
        Series
            Normal, in bp a year, by the strike less the forward rate in bp.

        Raises
        ------
        InputError
            If a length cannot be read.
        """
        vols = self.volatilities.at(self.curve.name, *self._years(expiry, tenor), _OFFSETS)
        return pd.Series(vols, pd.Index(_OFFSETS, name="offset"), name=f"{expiry} x {tenor}").dropna()

    def summary(self) -> pd.DataFrame:
        """The volatilities at the money."""
        return self.atm

    def plot(self) -> "Figure":
        """The volatilities at the money, by expiry and tenor."""
        title = f"{self.curve.currency} volatility at the money (bp)"
        hover = "%{y} x %{x}: %{z:.1f}<extra></extra>"
        chart = heat_map(self.atm, title, self.provenance, hovertemplate=hover, xgap=1, ygap=1)
        chart.update_traces(
            colorscale="Blues", zmid=None, texttemplate="%{z:.0f}" if self.atm.size <= 80 else None
        )
        return chart.update_xaxes(title_text="Tenor", showgrid=False).update_yaxes(title_text="Expiry")

    def plot_smile(self, expiry: str | None = None, tenor: str = BENCHMARK[1]) -> "Figure":
        """Draw volatility against the strike.

        Parameters
        ----------
        expiry : str, optional
            By default 3M, 1Y and 5Y together.
        tenor : str
            Of the swap.

        Returns
        -------
        Figure
            A line for each expiry.

        Raises
        ------
        InputError
            If a length cannot be read.
        """
        smiles = pd.concat([self.smile(each, tenor) for each in ([expiry] if expiry else _SHOWN)], axis=1)
        title, along = f"{self.curve.currency} smile", "Strike less forward rate (bp)"
        chart = lines(smiles, title, "Normal volatility (bp)", self.provenance, x=along, markers=True)
        return chart.update_layout(showlegend=True, margin_b=80)

    def plot_caplets(self) -> "Figure":
        """Stripped caplets' volatilities at the money, by the middle of their periods."""
        stripped = self.volatilities.caplets(self.curve.name)
        vols = pd.Series(stripped.at_the_money(stripped.middle), stripped.middle) if stripped else pd.Series()
        title = f"{self.curve.currency} caplets at the money"
        return lines(vols.rename("caplets"), title, "Normal volatility (bp)", self.provenance, x="Years")

    def _years(self, expiry: str, tenor: str) -> tuple[np.ndarray, np.ndarray]:
        day = self.volatilities.day
        days = expiry_days(self.curve.currency, (str(parse_tenor(expiry)),), day)
        return (days - day) / 365, np.array([parse_tenor(tenor).years])


def vol_surface(market: Market, currency: str | None = None) -> VolSurface:
    """Show the volatilities that a market gives options on its date: its quotes, or else the default.

    Parameters
    ----------
    market : Market
        With or without `vols`.
    currency : str, optional
        By default the first that has quotes, or else the first curve's.

    Returns
    -------
    VolSurface
        At the money, along the smile and for caplets, in bp a year.

    Raises
    ------
    InputError
        If the currency has no curve, or neither quotes nor enough history for the default.
    """
    if not isinstance(market, Market):
        raise InputError(f"market is a {type(market).__name__}. Give risk.Market(curves, vols=...).")
    volatilities = market.snapshot().volatilities
    chosen = str(currency or next(iter([*quoted_currencies(market), *market.currencies.values()]))).upper()
    if (curve := volatilities.curve_of(chosen)) is None:
        raise unknown("currency of a nominal curve", chosen, dict.fromkeys(market.currencies.values()))
    sources = dict.fromkeys(volatilities.source(curve.name, caplets=caplets) for caplets in (False, True))
    notes = [f"From {' and '.join(sources)}."]
    if (nearest := volatilities.nearest_date(chosen)) and not volatilities.swaptions(chosen):
        notes.append(f"The surface of {nearest} does not serve on this date.")
    found = VolSurface(volatilities, curve, market.provenance.noting(notes))
    if found.atm.isna().any(axis=None):
        raise InputError(
            f"The market gives no {chosen} volatility on {market.as_of}: it needs quotes, or "
            f"{FEWEST_MOVES} moves of its curve. Lognormal quotes need rates above minus their shift.",
            "vols",
            purpose="To give a surface",
        )
    return found


def quoted_currencies(market: Market) -> list[str]:
    """The currencies that have usable swaption or cap quotes on a market's date."""
    volatilities = market.snapshot().volatilities
    curves = filter(None, map(volatilities.curve_of, dict.fromkeys(market.currencies.values())))
    return [c.currency for c in curves if volatilities.swaptions(c.currency) or volatilities.caplets(c.name)]
