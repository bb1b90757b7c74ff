"""Where a day's volatilities come from: a surface, else a series named after the currency, else the curve."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date

import numpy as np

from risk.core.arrays import Floats
from risk.dates.days import to_date
from risk.market.curve import Curve
from risk.market.risk_factors import CAPLET, VOL, RiskFactor
from risk.market.tenors import Tenor
from risk.market.volatility.caplets import CapletSurface, strip_caps
from risk.market.volatility.grid import CAPLET_YEARS, Grid, expiry_days, years_of
from risk.market.volatility.history import QuoteHistory
from risk.market.volatility.realised import RealisedVolatility
from risk.market.volatility.swaptions import SwaptionSurface

BENCHMARK = ("1Y", "10Y")
"""The expiry and tenor that a currency's volatility stands for, where none is named."""


@dataclass(frozen=True, eq=False)
class Volatilities:
    """Normal volatilities in bp a year on `day`. A snapshot that is rolled forward keeps its own day's.

    Attributes
    ----------
    curves, levels : mapping
        The snapshot's.
    realised : mapping of RealisedVolatility by curve name
        For the default.
    quotes : mapping of QuoteHistory
        By currency, and by whether they are caps'.
    fits_sabr : bool
        Whether SABR is fitted to quoted smiles.
    stated : mapping of float by label
        The levels of nodes, where a book's own volatilities take the place of the default.
    """

    day: int = 0
    curves: Mapping[str, Curve] = field(default_factory=dict)
    levels: Mapping[str, float] = field(default_factory=dict)
    realised: Mapping[str, RealisedVolatility] = field(default_factory=dict)
    quotes: Mapping[tuple[str, bool], QuoteHistory] = field(default_factory=dict)
    fits_sabr: bool = False
    stated: Mapping[str, float] = field(default_factory=dict)
    _swaptions: dict[str, SwaptionSurface | None] = field(default_factory=dict, repr=False)
    _caplets: dict[str, CapletSurface | None] = field(default_factory=dict, repr=False)
    _found: dict[str, float] = field(default_factory=dict, init=False, repr=False)

    def curve_of(self, currency: str) -> Curve | None:
        """The curve that stands for a currency: its overnight swaps', or else a government's."""
        own = [
            curve
            for curve in self.curves.values()
            if curve.currency == currency and curve.kind in ("nominal", "swap")
        ]
        return min(own, key=lambda curve: (curve.is_projection, curve.kind != "swap"), default=None)

    def swaptions(self, currency: str) -> SwaptionSurface | None:
        """The currency's swaption surface, if it has recent enough quotes."""
        if currency not in self._swaptions:
            history, curve = self.quotes.get((currency, False)), self.curve_of(currency)
            surface = history.swaptions(self.day) if history else None
            self._swaptions[currency] = (
                surface.with_sabr(curve) if surface and curve and self.fits_sabr else surface
            )
        return self._swaptions[currency]

    def caplets(self, name: str) -> CapletSurface | None:
        """The caplets on the curve of this name, if caps in its currency are quoted on this day.

        If caps on several indices are quoted, those on the curve's own index are used, or else the most
        quoted.
        """
        if name not in self._caplets:
            curve, stripped = self.curves[name], None
            history = self.quotes.get((curve.currency, True))
            if history and (latest := history.latest(self.day)):
                quoted, quotes = latest
                own = str(Tenor(curve.index.months)) if curve.index and curve.index.is_term else "1D"
                tenor = own if (quotes["tenor"] == own).any() else quotes["tenor"].mode()[0]
                stripped = strip_caps(quoted, quotes[quotes["tenor"] == tenor], curve)
            self._caplets[name] = stripped
        return self._caplets[name]

    def series(self, currency: str) -> str | None:
        """The label of the series that is named after the currency, if there is one and no surface."""
        label = RiskFactor(VOL, currency).label
        found = next((own for own in (label, label.lower()) if own in self.levels), None)
        return found if found and not self.swaptions(currency) else None

    def grid(self, name: str, *, caplets: bool = False) -> Grid:
        """The nodes on which options on a curve load. Caplets without quotes lie on a swaption surface."""
        currency = self.curves[name].currency
        surface = self.swaptions(currency)
        if not surface or (caplets and self.caplets(name)):
            return Grid.default(currency, caplets=caplets)
        return surface.grid.widened()

    def at(self, name: str, expiry: Floats, tenor: Floats, offset: Floats | float = 0.0) -> Floats:
        """Swaption volatilities on a curve, by expiry and tenor in years and strike less forward in bp."""
        curve = self.curves[name]
        expiry, tenor, offset = np.broadcast_arrays(expiry, tenor, offset)
        if surface := self.swaptions(curve.currency):
            flat = (np.ravel(each).astype(float) for each in (expiry, tenor, offset / 1e4))
            return surface.on_curve(curve, *flat).reshape(expiry.shape)
        if series := self.series(curve.currency):
            return np.full(expiry.shape, self.levels[series])
        return self._realised(name)[1].implied(self.day, expiry, tenor)

    def of_options(
        self, name: str, expiry: Floats, tenor: Floats, forward: Floats, strike: Floats, middle: Floats
    ) -> Floats:
        """For options on a curve at their own forward rates and strikes, which are decimals.

        `middle` is the years to the middle of a caplet's period, and NaN for a swaption. Without cap quotes,
        a caplet is taken as a swaption on its period.
        """
        surface, is_caplet = self.swaptions(self.curves[name].currency), ~np.isnan(middle)
        vols = surface.volatility(expiry, tenor, forward, strike) if surface else self.at(name, expiry, tenor)
        if is_caplet.any() and (caplets := self.caplets(name)):
            vols[is_caplet] = caplets.volatility(middle[is_caplet], strike[is_caplet])
        return vols

    def level(self, label: str) -> float:
        """The at-the-money volatility of a driver, whether or not it has a history. NaN if it is unknown."""
        if label in self.levels or label in self.stated:
            return self.levels.get(label) or self.stated[label]
        if label not in self._found:
            self._found[label] = self._at_the_money(RiskFactor.parse(label))
        return self._found[label]

    def _at_the_money(self, factor: RiskFactor) -> float:
        if factor.kind is not VOL or (curve := self.curve_of(factor.name)) is None:
            return np.nan
        expiry, tenor = factor.coordinates or BENCHMARK
        years = (expiry_days(curve.currency, (expiry,), self.day) - self.day) / 365
        if tenor == CAPLET and (caplets := self.caplets(curve.name)):
            return float(caplets.at_the_money(years + CAPLET_YEARS / 2)[0])
        return float(self.at(curve.name, years, np.array([years_of(tenor)]))[0])

    def is_quoted(self, label: str) -> bool:
        """Whether a driver is a node whose level comes from swaption or cap quotes."""
        factor = RiskFactor.parse(label)
        if factor.kind is not VOL or not factor.coordinates:
            return False
        curve = self.curve_of(factor.name)
        on_caps = curve and factor.coordinates[1:] == (CAPLET,) and self.caplets(curve.name)
        return bool(on_caps or self.swaptions(factor.name))

    def nearest_date(self, currency: str, *, caplets: bool = False) -> date | None:
        """The nearest date with quotes of a currency's swaptions, or with `caplets` of them or its caps."""
        histories = (self.quotes.get((currency, is_cap)) for is_cap in {False, caplets})
        days = [int(day) for history in histories if history for day in history.days]
        return to_date(min(days, key=lambda day: abs(day - self.day))) if days else None

    def labels(self) -> list[str]:
        """Every node on which an option could load, and each currency's label for all its nodes."""
        grids = {self.grid(name, caplets=caplets) for name in self.curves for caplets in (False, True)}
        return [label for grid in grids for label in (*grid.labels, RiskFactor(VOL, grid.currency).label)]

    def source(self, name: str, *, caplets: bool = False) -> str:
        """Where the volatilities on a curve come from, in words that fit after "from"."""
        currency = self.curves[name].currency
        if caplets and (stripped := self.caplets(name)):
            return f"the {currency} cap quotes of {to_date(stripped.quoted)}"
        if surface := self.swaptions(currency):
            return f"the {currency} swaption surface of {to_date(surface.quoted)}"
        if self.series(currency):
            return f"the {currency} volatility series"
        return f"the realised volatility of curve {self._realised(name)[0]}"

    def _realised(self, name: str) -> tuple[str, RealisedVolatility]:
        """A curve's own history, or if that is too short the history of another curve in its currency."""
        own, one = self.curves[name], np.array(1.0)
        others = [
            c.name
            for c in self.curves.values()
            if c.currency == own.currency and c.kind in ("nominal", "swap")
        ]
        known = (
            each for each in (name, *others) if not np.isnan(self.realised[each].implied(self.day, one, one))
        )
        found = next(known, name)
        return found, self.realised[found]
