"""Each position's Hull-White volatilities: its own, or those that reprice its co-terminal swaptions.

Exercising on a date is like entering a swap from that date to maturity. So each exercise date takes the
variance at which the model gives that co-terminal swaption its market price. One of those swaptions is the
position's *key swaption*, which carries all its vega.
"""

from typing import Any

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.dates.days import NO_DAY
from risk.market.risk_factors import VOL
from risk.market.volatility.forwards import forward_rates
from risk.pricing import columns as c
from risk.pricing.columns import Column
from risk.pricing.engines.exercise import Calibration
from risk.pricing.engines.hull_white import MEAN_REVERSION, calibrated_volatility
from risk.pricing.engines.spreads import Security
from risk.pricing.flows import PricingContext
from risk.pricing.mapping import Mapper
from risk.pricing.terms import NONE, Changes, Terms, codes_in_use
from risk.pricing.volatility import load_volatility, note_sources, state_levels

MEAN_REVERSION_COLUMN = Column(
    "mean_reversion",
    "number",
    "Of the Hull-White model, in percent a year. Blank means 3.",
    valid=(0, 50, "mean_reversion is {0:g}. Give it in percent a year, from 0 to 50: 3 for 0.03."),
    elsewhere="ignored",
)
DERIVED: dict[str, Any] = {"short_rate_vol": False, "key_vol": np.nan, "held_through": NO_DAY}
"""`short_rate_vol` says that `vol` is the short rate's and not a swaption's. `key_vol` is the market's
volatility of the key swaption, once it is fixed. `held_through` is the day up to which an aged bond's calls
and puts are known not to have been exercised."""

_NO_VOLATILITY = (
    "its option needs a volatility, and the curve's history is too short to measure one. "
    "Give vol in bp a year, or add a volatility surface or a longer history."
)
_LEAST_VOL = 1e-3  # bp
_LONGEST_TENOR = 30  # years
_LATEST_EXPIRY = 15  # years: later dates count for little, and take the short-rate volatility of this one


def check_mean_reversion(terms: Terms, cells: c.BookCells) -> None:
    """Refuse a mean reversion that looks like a decimal."""
    cause = "mean_reversion is {0:g}, which means {0:g}%. Write {1:g} for {1:g}%, or 0 for none."
    rate = terms.mean_reversion
    cells.problems.flag(terms, (rate > 0) & (rate <= 0.1), cause, rate, 100 * rate)


def key_swaption(day: int, first: Ints, last: Ints, maturity: Ints) -> tuple[Floats, Floats]:
    """The expiry and tenor in years of the co-terminal swaption that matters most to each position.

    At the money a co-terminal is worth about root(t) x (T - t), which is greatest at a third of the life T.
    """
    life = (maturity - day) / 365
    earliest, latest = (np.maximum(days - day, 1) / 365 for days in (first, last))
    expiry = np.clip(np.minimum(life, _LONGEST_TENOR) / 3, earliest, np.maximum(earliest, latest))
    return expiry, np.clip(life - expiry, 1 / 12, _LONGEST_TENOR)


def has_no_volatility(terms: Terms, mapper: Mapper) -> Mask:
    """The positions that state none, on a curve for which the market has none."""
    lacking, one = np.zeros(len(terms), dtype=bool), np.ones(1)
    for code in codes_in_use(terms.curve):
        lacking[terms.curve == code] = np.isnan(mapper.snapshot.atm_volatility(mapper.labels[code], one, one))
    return lacking & np.isnan(terms.vol) & ~mapper.cells.filled("vol_series")[terms.row]


def load_key_swaption(terms: Terms, mapper: Mapper, key: tuple[Floats, Floats], live: Mask) -> Changes:
    """Load the `live` positions on their key swaptions' volatilities, and note the source of each."""
    lacking = live & has_no_volatility(terms, mapper)
    mapper.lacking.flag(terms, lacking, _NO_VOLATILITY)
    live = live & ~lacking & (terms.curve != NONE)
    load_volatility(terms, mapper, *key, where=live)
    state_levels(terms[live], mapper, np.where(terms.black, np.nan, terms.vol)[live])
    on_surface = live & np.isnan(terms.vol) & ~mapper.cells.filled("vol_series")[terms.row]
    note_sources(terms, mapper, on_surface)
    return {"on_surface": on_surface}


def follow_volatility(terms: Terms, moves: Floats) -> Changes:
    """Move a stated normal volatility, and a fixed `key_vol`, with their risk factors."""
    move = terms.loadings(VOL).total(moves)
    return {
        "vol": np.maximum(terms.vol + np.where(terms.black, 0, move), 0),
        "key_vol": np.maximum(terms.key_vol + move, 0),
    }


def follow_spread_and_volatility(terms: Terms, moves: Floats) -> Changes:
    """Move a security's stated spread, and its volatilities, with their risk factors."""
    return Security.follow(terms, moves) | follow_volatility(terms, moves)


def _key_volatilities(terms: Terms, context: PricingContext, rows: Mask, market: Floats) -> Floats:
    """For some rows: the volatility that is already fixed, else the level of their series, else `market`."""
    loadings, levels = terms.loadings(VOL), np.full(len(context.labels), np.nan)
    for code in codes_in_use(loadings.factor[rows & ~terms.on_surface]):
        levels[code] = context.snapshot.volatilities.level(context.labels[code])
    series = np.where(loadings.held & ~terms.on_surface, loadings.total(levels), np.nan)
    found = np.where(np.isnan(terms.key_vol), np.where(np.isnan(series), market, series), terms.key_vol)
    context.problems.flag(terms, rows & np.isnan(found), _NO_VOLATILITY)
    context.problems.refuse()
    return np.where(rows, found, np.nan)


def calibrate(
    terms: Terms,
    context: PricingContext,
    live: Mask,
    key: tuple[Floats, Floats],
    maturity: Ints,
    strike: Floats | None = None,
) -> tuple[Calibration, Changes]:
    """Calibrate the `live` positions. Also gives the volatility of each one's `key` swaption, as terms.

    A bond is calibrated to standard swaptions at the money. A swaption is calibrated on its own fixed leg, at
    its `strike`, which is a decimal. Once `key_vol` is fixed, the market gives only the shape across dates
    and strikes. On a later day the position's volatility has then moved exactly as its risk factors did.
    """
    name, day, volatilities = context.labels[terms.curve[0]], context.day, context.snapshot.volatilities
    reversion = np.nan_to_num(terms.mean_reversion / 100, nan=MEAN_REVERSION)
    stated, shift = ~np.isnan(terms.vol), np.nan_to_num(terms.shift) / 100
    market = np.full(len(terms), np.nan)
    if (rows := live & ~stated).any():
        market[rows] = volatilities.at(name, key[0][rows], key[1][rows])
    key_vol = _key_volatilities(terms, context, live & ~stated, market)
    shaped = (market > 0) & (terms.on_surface | ~terms.loadings(VOL).held)

    def swaptions(owner: Ints, expiry: Floats, tenor: Floats) -> tuple[Floats, Floats]:
        """Normal volatilities in bp, and strikes less forward rates."""
        vols = np.where(stated, terms.vol, key_vol)[owner]
        black, offset = terms.black[owner], np.zeros(len(owner))
        if len(owner) and (strike is not None or black.any()):
            forward = forward_rates(context.snapshot.curves[name], expiry, tenor)
            offset = offset if strike is None else strike[owner] - forward
            rates = (forward + shift[owner] + np.outer([0, 1], offset))[:, black]
            cause = "Black's model needs forward and strike above minus the shift. Raise shift."
            context.problems.add(terms.row[np.unique(owner[black][rates.min(axis=0) <= 0])], cause)
            context.problems.refuse()
            vols[black] = 1e4 * _normal_from_black(vols[black] / 100, rates[0], rates[1], expiry[black])
        if (rows := shaped[owner]).any():
            shape = volatilities.at(name, expiry[rows], tenor[rows], 1e4 * offset[rows]) / market[owner[rows]]
            vols[rows] *= np.nan_to_num(shape, nan=1)
        return np.maximum(vols, _LEAST_VOL), offset

    def short_rate_vols(owner: Ints, decided: Ints, exercised: Ints) -> Floats:
        vols, rows = np.maximum(terms.vol[owner], _LEAST_VOL) / 1e4, ~terms.short_rate_vol[owner]
        owner, expiry = owner[rows], (decided[rows] - day) / 365
        latest = np.maximum(key[0][owner], _LATEST_EXPIRY)
        tenor = (maturity[owner] - exercised[rows]) / 365 + np.maximum(expiry - latest, 0)
        expiry, tenor = np.minimum(expiry, latest), np.clip(tenor, 1 / 365, _LONGEST_TENOR)
        normal, offset = swaptions(owner, expiry, tenor)
        own_leg = None if strike is None else (terms.frequency[owner], terms.day_count[owner])
        vols[rows] = calibrated_volatility(
            context.curve, reversion[owner], expiry, tenor, normal / 1e4, offset, own_leg
        )
        return vols

    reference, rows = np.ones(len(terms)), np.flatnonzero(live)
    reference[rows] = swaptions(rows, key[0][rows], key[1][rows])[0]
    resolved = {"key_vol": key_vol, "priced_vol": np.where(live, reference, np.nan)}
    return Calibration(reversion, short_rate_vols, reference), resolved


def _normal_from_black(vol: Floats, forward: Floats, strike: Floats, expiry: Floats) -> Floats:
    """The leading terms of Hagan and Woodward's equivalent volatility."""
    moneyness = 1 + np.log(forward / strike) ** 2 / 24
    variance = vol**2 * expiry
    return vol * np.sqrt(forward * strike) * moneyness / (1 + variance / 24 + variance**2 / 5760)
