"""The valuation of European swaptions, caps and floors, on any index.

A *unit* is one option on one rate: a swaption, or one caplet of a cap.

An option keeps the volatility of its own strike when rates move (sticky strike). A scenario's moves of
at-the-money volatilities are added to that, so the smile shifts up or down but does not slide along the
strikes.
"""

from dataclasses import dataclass, replace

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.dates.days import NO_DAY
from risk.dates.swaps import SwapConvention
from risk.market.risk_factors import VOL, RiskFactor
from risk.market.volatility.formulas import TINY, bachelier, black
from risk.market.volatility.forwards import forward_rates
from risk.market.volatility.grid import CAPLET_YEARS, Grid, bracket, expiry_days, node_of, whole_months
from risk.pricing.engines.swaps import swap_dates
from risk.pricing.flows import Flows, Payoff, PricedBatch, PricingContext
from risk.pricing.mapping import Mapper
from risk.pricing.terms import NONE, Changes, Loadings, Terms, codes_in_use
from risk.pricing.volatility import by_curve, load_nodes, load_series, note_sources, state_levels

USUAL_VOLATILITY = 90.0
"""In bp: for pools, loans and deposits on a curve whose history is too short to measure a volatility."""


@dataclass(frozen=True)
class RateOptions(Payoff):
    """Options on a swap rate or on one period's rate. Each reads two sums: its annuity and its floating leg.

    The arrays are columns with a row for each unit. Rates are decimals. `per_bp` converts 1 bp of normal
    volatility into the unit's own kind of volatility.
    """

    size: Floats
    strike: Floats
    payer: Ints
    vol: Floats
    per_bp: Floats
    root_time: Floats
    shift: Floats
    loadings: Loadings
    is_black: bool

    def parts(self, most: int) -> list[tuple["RateOptions", slice]]:
        """Split the units into payoffs of at most `most` each."""
        columns = {name: each for name, each in vars(self).items() if name not in ("is_black", "sum_owner")}
        parts = []
        for at in range(0, len(self.owner), most):
            sums = slice(2 * at, 2 * min(at + most, len(self.owner)))
            own = {name: column[at : at + most] for name, column in columns.items()}
            parts.append((replace(self, sum_owner=self.sum_owner[sums], **own), sums))
        return parts

    def vol_loadings(self) -> Loadings:
        """The loadings by unit, since each caplet loads on the nodes around its own expiry."""
        return self.loadings

    def value(self, sums: Floats, vol_shocks: Floats | None) -> Floats:
        """The annuity times the mean payoff on the forward rate."""
        annuity = sums[0::2]
        forward = sums[1::2] / annuity
        deviation = self.vol * self.root_time
        if vol_shocks is not None:
            moves = vol_shocks * (self.per_bp * self.root_time)
            deviation = np.add(moves, deviation, out=moves)
        deviation = np.maximum(deviation, TINY, out=deviation)
        if self.is_black:
            value = black(forward + self.shift, self.strike + self.shift, deviation, self.payer)
        else:
            forward -= self.strike
            forward *= self.payer
            value = bachelier(forward, deviation)
        value *= annuity
        value *= self.size
        return value


@dataclass(frozen=True)
class OptionDates:
    """Day numbers by position. Caps have no `expiry`.

    Periods are generated up to `last`. That is the maturity, or for an expired swaption a past day, so that
    it has none.
    """

    expiry: Ints
    start: Ints
    maturity: Ints
    last: Ints


@dataclass(frozen=True)
class OptionLegs:
    """The units of some options, each with the position that is its `holder`. Flows are owned by units.

    The dates and the days of variance are those of a unit's first period, and so serve only for caplets.
    """

    holder: Ints
    annuity: Flows
    floating: list[Flows]
    start: Ints
    end: Ints
    variance_days: Floats


def option_dates(terms: Terms, context: PricingContext, convention: SwapConvention) -> OptionDates:
    """A swaption is worth its exercise value on its expiry date, and has been settled after that."""
    day, is_swaption = context.day, terms.declares("expiry")
    expiry = np.where(is_swaption, terms.expiry.counted_from(day), NO_DAY)
    rolled = is_swaption & terms.expiry.is_tenor
    expiry[rolled] = convention.calendar.modified_following(expiry[rolled])
    spot = convention.spot(np.where(is_swaption & ~terms.start.is_tenor, expiry, day))
    start, maturity = swap_dates(terms, context, convention, spot)
    context.problems.flag(
        terms, start < expiry, "its swap starts before the option expires. Check start and expiry."
    )
    expired = is_swaption & (expiry < context.since)
    return OptionDates(expiry, start, maturity, np.where(expired, np.minimum(start, day - 30), maturity))


def units_of(terms: Terms, owner: Ints) -> tuple[Ints, Mask]:
    """The unit of each period, given its position, and a mask of the periods that are a unit's first."""
    opens = ~terms.declares("expiry")[owner] | (np.diff(owner, prepend=-1) != 0)
    return np.cumsum(opens) - 1, opens


def option_batch(terms: Terms, context: PricingContext, dates: OptionDates, legs: OptionLegs) -> PricedBatch:
    """Value options that share a model. One with no strike is struck at the par rate of its swap or cap."""
    holder, count, day = legs.holder, len(terms), context.day
    annuity = legs.annuity.totals(len(holder))
    floating = np.sum([flows.totals(len(holder)) for flows in legs.floating], axis=0)
    forward, worth = floating / annuity, np.bincount(holder, annuity, count)
    par = 100 * np.bincount(holder, floating, count) / np.where(worth > 0, worth, np.inf)
    coupon = np.where(np.isnan(terms.coupon), par, terms.coupon)
    strike, is_caplet = coupon[holder] / 100, ~terms.declares("expiry")[holder]
    years = np.where(is_caplet, legs.variance_days, np.maximum(dates.expiry[holder] - day, 0)) / 365

    own = _own_volatilities(terms, context)
    vol = own[holder]
    if (rows := np.flatnonzero(np.isnan(vol))).size:
        expiry = np.where(is_caplet, np.maximum(legs.start - day, 0) / 365, years)
        tenor = np.where(is_caplet, CAPLET_YEARS, whole_months(dates.maturity - dates.start)[holder])
        middle = np.where(is_caplet, ((legs.start + legs.end) / 2 - day) / 365, np.nan)
        curve = context.labels[terms.curve[0]]
        places = (each[rows] for each in (expiry, tenor, forward, strike, middle))
        vol[rows] = context.snapshot.volatilities.of_options(curve, *places)
        context.problems.add(
            terms.row[np.unique(holder[np.isnan(vol)])],
            "the market gives it no volatility on this date. Black quotes give none where its forward rate "
            "or strike is not above minus their shift. Give vol in bp a year.",
        )
    is_black, shift = bool(terms.black[0]), np.nan_to_num(terms.shift)[holder] / 100
    if is_black:
        below = np.unique(holder[np.minimum(forward, strike) + shift <= 0])
        context.problems.add(
            terms.row[below], "Black's model needs forward and strike above minus the shift. Raise shift."
        )
    context.problems.refuse()
    per_bp = 1e-4 / (forward + shift) if is_black else np.full(len(holder), 1e-4)
    payoff = RateOptions(
        owner=holder,
        sum_owner=np.repeat(holder, 2),
        size=terms.size[holder, None],
        strike=strike[:, None],
        payer=terms.payer[holder, None].astype(float),
        vol=vol[:, None] / (100 if is_black else 1e4),
        per_bp=per_bp[:, None],
        root_time=np.sqrt(years)[:, None],
        shift=shift[:, None],
        loadings=_unit_loadings(terms, context, legs, is_caplet),
        is_black=is_black,
    )
    inputs = [legs.annuity.into(2 * legs.annuity.owner), *(f.into(2 * f.owner + 1) for f in legs.floating)]
    # The volatility shown for a cap is the mean over its caplets, weighted by their at-the-money vegas.
    weight = annuity * np.sqrt(years) + TINY
    total = np.bincount(holder, weight, count)
    mean = np.bincount(holder, weight * payoff.vol[:, 0] / per_bp, count) / np.where(total > 0, total, np.nan)
    resolved = {"coupon": coupon, "vol": own, "priced_vol": mean}
    resolved |= {"start": dates.start, "maturity": dates.maturity, "expiry": dates.expiry}
    return PricedBatch([], resolved, total == 0, payoff, inputs)


def _own_volatilities(terms: Terms, context: PricingContext) -> Floats:
    """Each position's `vol`, or else the level of its series. NaN where a surface or default serves."""
    vol, rows = terms.vol.copy(), np.isnan(terms.vol) & ~terms.on_surface
    loadings, levels = terms.loadings(VOL)[rows], np.zeros(len(context.labels))
    for code in codes_in_use(loadings.factor):
        levels[code] = context.snapshot.volatilities.level(context.labels[code])
    vol[rows] = loadings.total(levels)
    cause = "its volatility history has no value on this date. Give vol."
    context.problems.flag(terms, rows & np.isnan(vol), cause)
    context.problems.refuse()
    return vol


def _unit_loadings(terms: Terms, context: PricingContext, legs: OptionLegs, is_caplet: Mask) -> Loadings:
    """A swaption's own loadings, and for a caplet the two of its cap's nodes that lie around its expiry."""
    whole, holder = terms.loadings(VOL), legs.holder
    slots = (whole.factor != NONE).sum(axis=1)[holder]
    own = Loadings(whole.factor[:, :4][holder], whole.weight[:, :4][holder])
    if (rows := np.flatnonzero(is_caplet & (slots > 1))).size:
        # `_load_caps` gave each cap a run of nodes from the first expiry on, so the longest has them all.
        longest = whole.factor[holder[rows[slots[rows].argmax()]]]
        expiries = tuple(
            RiskFactor.parse(context.labels[code]).coordinates[0] for code in longest if code != NONE
        )
        early, late, later = bracket(expiry_days(context.currency, expiries, context.day), legs.start[rows])
        own.factor[rows], own.weight[rows] = NONE, 0.0
        for slot, (node, weight) in enumerate(((early, 1 - later), (late, later))):
            own.factor[rows, slot] = whole.factor[holder[rows], np.minimum(node, slots[rows] - 1)]
            own.weight[rows, slot] = weight
    return own


def resolve_volatility(terms: Terms, mapper: Mapper) -> Changes:
    """Load options on their volatilities, and mark those that take a surface's or the default."""
    day, is_swaption, live = mapper.snapshot.day, terms.declares("expiry"), terms.curve != NONE
    expiry = np.where(is_swaption, terms.expiry.counted_from(day), day)
    start = np.where(terms.start.given, terms.start.counted_from(day), expiry)
    end = terms.maturity.counted_from(start)
    tenor, levels = whole_months(end - start), terms.vol.copy()
    series = load_series(terms, mapper, live)
    for rows, curve in by_curve(terms, mapper, live & (series == NONE)):
        volatilities = mapper.snapshot.volatilities
        swaptions = rows[is_swaption[rows]]
        caps = rows[~is_swaption[rows]]
        if len(swaptions):
            grid, own = volatilities.grid(curve), terms[swaptions]
            days = np.where(
                own.expiry.is_tenor, grid.calendar.modified_following(expiry[swaptions]), expiry[swaptions]
            )
            nodes, weights = grid.corners(day, (days - day) / 365, tenor[swaptions])
            load_nodes(own, mapper, grid, np.where(weights > 0, nodes, NONE), weights)
        if len(caps):
            _load_caps(terms[caps], mapper, volatilities.grid(curve, caplets=True), start[caps], end[caps])
        if (black_rows := rows[terms.black[rows]]).size:
            ahead = np.maximum(start[black_rows] - day, 0) / 365
            rate = forward_rates(mapper.snapshot.curves[curve], ahead, tenor[black_rows])
            levels[black_rows] *= np.maximum(100 * rate + np.nan_to_num(terms.shift[black_rows]), 0.01)
    state_levels(terms[series == NONE], mapper, levels[series == NONE])
    has_level = [label in mapper.snapshot.levels or node_of(label) is not None for label in mapper.labels]
    on_surface = np.isnan(terms.vol) & ~np.array([*has_level, False])[series]
    note_sources(terms, mapper, on_surface, caplets=~is_swaption)
    return {"on_surface": on_surface}


def _load_caps(terms: Terms, mapper: Mapper, grid: Grid, start: Ints, end: Ints) -> None:
    """Load caps on the shortest tenor's nodes, from the first expiry up to their last caplet's."""
    day, places = mapper.snapshot.day, np.arange(len(grid.expiries))
    weights = grid.cap_weights(day, start, end)
    # A cap's last caplet expires a period before it ends, so a node just after its end is not needed.
    last = np.searchsorted(grid.expiry_years(day), (end - day) / 365 - 1 / 24)
    reach = np.maximum(last, np.where(weights > 0, places, 0).max(axis=1))
    load_nodes(
        terms, mapper, grid, np.where(places <= reach[:, None], places * len(grid.tenors), NONE), weights
    )
