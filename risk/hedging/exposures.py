"""A book, its target and the candidates on one day, as exposures to the same drivers."""

import copy
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from risk.config.var import LONGEST_STATIC_HORIZON
from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import unknown
from risk.factors.basis import FactorBasis, factor_basis
from risk.factors.covariance import Forecast
from risk.factors.forecast import HEDGE_FITTING, NOISE_FLOOR
from risk.factors.shapes import SHAPES
from risk.hedging.issuers import IssuerExposures
from risk.hedging.problem import NoHedge
from risk.hedging.request import Request
from risk.hedging.tickets import settled_abroad
from risk.market.market import Market
from risk.market.risk_factors import BASIS, DISPERSION, ISSUER, KINDS, RATES, SPREAD, VOL, RiskFactor
from risk.pricing import Pricer

OWN_NOISE = 0.25
"""The assumed volatility of an instrument's yield relative to its curve, in bp a day.

Without it, two nearly identical bonds would seem a riskless pair that the optimiser could lever without end.
The instruments that define a curve have none.
"""

_NEAR_PILLAR = 7  # days: a plain instrument that matures this near to a quoted tenor is taken to be its quote


class Exposures:
    """The sensitivities of a book, its target and the candidates, over one list of risk drivers.

    An exposure is P&L in the reporting currency per +1 bp, or per +1% of a share price or an FX rate.

    Parameters
    ----------
    market : Market
        On the day of the hedge.
    held, units, target_pricer : Pricer
        The book, a size of one of each candidate, and the target if that is a book.
    request : Request
        What the hedge is to do.
    new : array of bool
        The candidates whose ids neither the book nor the target has.

    Attributes
    ----------
    drivers : list of str
        Those of all three pricers.
    curves : dict of arrays
        The columns of each curve's tenors.
    rates : array by driver
        1 for a tenor, else 0.
    own : array of bool by driver
        Marks the driver of issuers' own moves. It counts as 0 in these exposures, since `issuers` has them.
    issuers : IssuerExposures or None
        The exposures to each issuer, sector and rating, if there are any.
    book, target, gap : arrays by driver
        The book's exposure, the exposure to be left, and their difference, which is to be hedged.
    unit : array, candidate x driver
        The exposure of a size of one, net of the foreign cash that pays for it.
    forecast : Forecast
        The covariance that hedges are fitted to.
    """

    def __init__(
        self,
        market: Market,
        held: Pricer,
        units: Pricer,
        target_pricer: Pricer | None,
        request: Request,
        new: Mask,
    ) -> None:
        self.market, self.request = market, request
        self.held, self.units, self.target_pricer = held, units, target_pricer
        pricers = [pricer for pricer in (held, units, target_pricer) if pricer]
        kinds = {each.label: each.kind.name for pricer in pricers for each in pricer.risk_factors}
        self.drivers, self._kinds = list(kinds), np.array(list(kinds.values()), dtype=str)
        self._places = {label: place for place, label in enumerate(self.drivers)}
        names = dict.fromkeys(placed.curve.name for pricer in pricers for placed in pricer.curves)
        self.curves = {name: self.columns(market.curve_drivers(name)) for name in names}
        self.rates = (self._kinds == RATES.name).astype(float)
        self.own = self._kinds == ISSUER.name
        self.issuers = IssuerExposures.of(held, units, target_pricer, new) if self.own.any() else None
        stated = {label: vol for pricer in pricers for label, vol in pricer.stated.items()}
        horizon = min(request.horizon, LONGEST_STATIC_HORIZON)
        self.forecast = Forecast.of(market, self.drivers, horizon, HEDGE_FITTING, stated, NOISE_FLOOR)

        self._settlement = np.zeros((len(units.values), len(self.drivers)))
        paid = settled_abroad(units)
        self._settlement[paid, self.columns(units.positions.fx[paid])] = units.values[paid] / 100
        self.unit = self._on_all_drivers(units, units.delta_by_position()) - self._settlement
        # The value of 1 bp of a unit's price. Take the largest exposure: a forward's two would sum to zero.
        prices = [KINDS[name].relative for name in self._kinds]
        self._price_value = np.abs(self.unit).max(axis=1, where=np.array(prices, bool), initial=0) / 100
        self.book = self._on_all_drivers(held, held.delta())
        matched = (
            self._on_all_drivers(target_pricer, target_pricer.delta())
            if target_pricer
            else np.zeros(len(self.drivers))
        )
        self._stated_target = self._stated_exposure(matched)
        self.target = self._stated_target + matched
        self.gap = self.book - self.target

    def for_request(self, request: Request) -> "Exposures":
        """A copy for another request with the same target and horizon, which reuses all the work."""
        other = copy.copy(self)
        other.request = request
        return other

    def columns(self, labels: Sequence[str] | Floats) -> Ints:
        """The positions of some labels in `drivers`."""
        return np.array([self._places[label] for label in labels], dtype=int)

    @cached_property
    def basis(self) -> FactorBasis:
        """The market's named factors."""
        return factor_basis(self.market, self.drivers)

    def _on_all_drivers(self, pricer: Pricer, delta: Floats) -> Floats:
        wide = np.zeros((*delta.shape[:-1], len(self.drivers)))
        wide[..., self.columns(pricer.drivers)] = delta
        wide[..., self.own] = 0
        return wide

    def _stated_exposure(self, from_book: Floats) -> Floats:
        """The part of the target that is given as amounts by factor or driver, or is kept from the book.

        `from_book` is the exposure of any target book. A factor's amount is reached by adding a multiple of
        its row of the projection, which leaves the exposure to every other factor as it is.
        """
        target, request = np.zeros(len(self.drivers)), self.request
        if not request.keep and not isinstance(request.target, dict):
            return target
        amounts, factors = {}, {name.lower(): place for place, name in enumerate(self.basis.factors)}
        for name, amount in request.target.items() if isinstance(request.target, dict) else ():
            if name.lower() in factors:
                amounts[factors[name.lower()]] = amount
                continue
            try:
                target[self._places[self.market.driver(name, tuple(self.drivers))]] = amount
            except (KeyError, ValueError):
                known = [*self.basis.factors, *self.drivers]
                raise unknown("factor or driver in target", name, known) from None
        loadings, others = self.basis.loadings.to_numpy(), target + from_book
        amounts |= {place: self.book @ loadings[:, place] for place in self.factor_places(request.keep)}
        for place, amount in amounts.items():
            target += (amount - others @ loadings[:, place]) * self.basis.projection.to_numpy()[place]
        return target

    def factor_places(self, names: Sequence[str]) -> list[int]:
        """The positions of some factors in the basis. A bare "twist" means the twist of every curve."""
        places = []
        for name in names:
            labels = {
                name.lower(),
                *(RiskFactor.of_column(curve, name).label.lower() for curve in self.curves),
            }
            found = [place for place, factor in enumerate(self.basis.factors) if factor.lower() in labels]
            if not found and name.lower() in SHAPES:
                raise NoHedge(
                    f"The history up to {self.market.as_of} does not show {name}. Name fewer factors, or use "
                    "curves with more tenors."
                )
            if not found:
                raise unknown(f"factor on {self.market.as_of}", name, self.basis.factors)
            places += found
        return sorted(set(places))

    @cached_property
    def _traded(self) -> Mask:
        """Marks the drivers to which some candidate is exposed."""
        return (np.abs(self.unit) > 1e-9 * np.abs(self.unit).max(axis=1, keepdims=True, initial=0)).any(0)

    @cached_property
    def _of_traded_kind(self) -> Mask:
        """Marks the drivers of any kind, such as FX, that some candidate has. Dispersion counts as spread."""
        kinds = np.where(self._kinds == DISPERSION.name, SPREAD.name, self._kinds)
        return np.isin(kinds, kinds[self._traded])

    @property
    def leaves_credit(self) -> bool:
        """Whether there is spread risk to hedge, and no candidate has any."""
        return bool(self.gap[(self._kinds == SPREAD.name) & ~self._of_traded_kind].any())

    @cached_property
    def unhedgeable(self) -> Floats:
        """The exposure that the hedge does not try to offset.

        It is the exposure to kinds of driver that no candidate has, such as shares in a hedge made of bonds,
        less the part that a regression on the level of rates explains. It is taken to be independent of the
        candidates. Otherwise the optimiser would fit bond butterflies to a share's past moves, with large
        trades that change every month and take off no risk.
        """
        apart = np.where(self._of_traded_kind, 0.0, self.gap)
        if apart.any() and (traded := self._traded * self.rates).any():
            level = np.abs(self.gap) * self.rates
            level = level if level.any() else traded
            covariances = self.forecast.times(level)
            apart = apart - level * (apart @ covariances) / (level @ covariances)
        return apart

    @cached_property
    def quote_value(self) -> Floats:
        """The value of 1 bp of each candidate's quoted yield, spread, volatility or price."""
        *yields, vega = (
            np.abs(self.unit @ (self._kinds == kind.name)) for kind in (RATES, SPREAD, BASIS, VOL)
        )
        # An inflation swap is quoted in inflation, and has almost no DV01.
        curves = self.market.snapshot().curves
        linked = [at for name, at in self.curves.items() if curves[name].kind in ("real", "inflation")]
        yields += [np.abs(self.unit[:, columns].sum(axis=1)) for columns in linked]
        return np.max(yields, axis=0) + vega + self._price_value

    @cached_property
    def own_noise(self) -> Floats:
        """The volatility over the horizon of the P&L of each unit that its drivers do not explain."""
        terms, day = self.units.positions, self.units.snapshot.day
        plain = (terms.is_security | terms.has_side) & (terms.spread_factor == "")
        plain &= terms.start <= day + _NEAR_PILLAR
        # An FX forward's legs cancel, so its DV01 is taken curve by curve, and its price has noise too.
        by_curve = [np.abs(self.unit[:, columns].sum(axis=1)) for columns in self.curves.values()]
        dv01 = np.max([np.zeros(len(terms)), *by_curve], axis=0)
        noise = np.where(dv01 > 0, dv01 + self._price_value, 0) * OWN_NOISE * self.forecast.horizon**0.5
        for placed in self.units.curves:
            near = np.abs(terms.maturity[:, None] - day - placed.curve.pillar_days) <= _NEAR_PILLAR
            near &= (plain & (terms.curve == placed.curve.name))[:, None]
            noise[near.argmax(axis=0)[near.any(axis=0)]] = 0  # a tenor has one quote: the first
        return noise

    @cached_property
    def holdings(self) -> Floats:
        """How much of each candidate the book already holds."""
        return self.held.positions.holdings_of(self.units.positions)

    def gap_pnl(self, moves: Floats) -> Floats:
        """The P&L of the book less its target in each scenario (scenario x driver), by full revaluation.

        As in `unit_pnl`, issuers' own moves are left to `issuers`.
        """
        moves = np.where(self.own, 0, moves)
        pnl = self.held.pnl(moves[:, self.columns(self.held.drivers)], scale_back=True)
        if self.target_pricer:
            pnl = pnl - self.target_pricer.pnl(
                moves[:, self.columns(self.target_pricer.drivers)], scale_back=True
            )
        return pnl - moves @ self._stated_target

    def unit_pnl(self, moves: Floats, places: Ints | None = None) -> Floats:
        """Scenario x candidate, by full revaluation: all of them, or those at some ascending `places`."""
        moves = np.where(self.own, 0, moves)
        units = self.units if places is None else self.units.select(places)
        pnl = units.pnl_by_position(moves[:, self.columns(units.drivers)], scale_back=True)
        return pnl - moves @ (self._settlement if places is None else self._settlement[places]).T
