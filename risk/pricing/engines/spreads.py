"""The base of securities, and their Z-spreads: given, read from a history, or implied by a price."""

from typing import ClassVar

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.market.risk_factors import SPREAD
from risk.pricing import columns as c
from risk.pricing.columns import BookCells, Column
from risk.pricing.credit.distress import DISTRESSED_SPREAD, in_distress
from risk.pricing.credit.vocabulary import RATINGS
from risk.pricing.flows import Flows, PricedBatch, PricingContext
from risk.pricing.product import Product
from risk.pricing.terms import Changes, Terms

HIGHEST_USUAL_SPREAD = 3000
"""The spread in bp beyond which a bond is so deep in distress that its price could be taken for a yield."""


class Security(Product):
    """A claim on an issuer, discounted at a spread. Its price, if it has one, implies the spread."""

    columns: ClassVar[tuple[Column, ...]] = (
        c.MATURITY,
        c.SPREAD,
        *c.factor_columns("spread"),
        c.usual_column("settlement_days", "number", read=BookCells.whole_days),
    )
    factors = (SPREAD,)
    is_security = True

    @staticmethod
    def parse(terms: Terms, cells: BookCells) -> Changes:
        """Refuse prices in another unit."""
        cause = "price is {:g}. Give the clean price per 100 of face, or leave it empty."
        cells.problems.flag(terms, (terms.price < 0.01) | (terms.price > 1000), cause, terms.price)
        return {}

    @staticmethod
    def follow(terms: Terms, moves: Floats) -> Changes:
        """A stated spread moves with its factors."""
        return {"spread": terms.spread + terms.loadings(SPREAD).total(moves)}


def flat_rate(owner: Ints, value: Floats, years: Floats, target: Floats) -> Floats:
    """For each owner, the continuous rate that discounts its values to its target. NaN if there is none."""
    rate = np.zeros(len(target))
    with np.errstate(all="ignore"):
        for _ in range(60):
            discounted = value * np.exp(-rate[owner] * years)
            total = np.bincount(owner, discounted, len(target))
            step = np.log(total / target) * total / np.bincount(owner, discounted * years, len(target))
            rate += step
            if not (np.abs(step) > 1e-9).any():
                break
    return np.where(np.abs(step) <= 1e-9, rate, np.nan)


def semiannual_yield(owner: Ints, amounts: Floats, years: Floats, dirty: Floats) -> Changes:
    """The semi-annual yield in percent of known payments, with its modified duration and convexity."""
    rate = flat_rate(owner, amounts, years, dirty)
    shares, growth = amounts * np.exp(-rate[owner] * years) / dirty[owner], np.exp(rate / 2)
    return {
        "ytm": 200 * (growth - 1),
        "duration": np.bincount(owner, shares * years, len(dirty)) / growth,
        "convexity": np.bincount(owner, shares * years * (years + 0.5), len(dirty)) / growth**2,
    }


def stated_spreads(terms: Terms, context: PricingContext) -> Floats:
    """Each spread in bp: the position's own, or else the weighted level of the histories that it loads on."""
    levels = terms.loadings(SPREAD).total(np.nan_to_num(context.levels))
    return np.where(np.isnan(terms.spread), levels, terms.spread)


def at_spread(flows: Flows, spread: Floats, day: int) -> Flows:
    """The flows, discounted further at their positions' spreads in bp."""
    if not spread.any():
        return flows
    return flows.times(np.exp(spread[flows.owner] * np.maximum(flows.pay - day, 0) / -365e4))


def _without_pull_to_par(
    terms: Terms, context: PricingContext, unit: list[Flows], spread: Floats
) -> list[Flows]:
    """Scale the flows of bonds aged since `context.since`, so that a distressed bond keeps its price.

    At a constant spread a bond earns its whole yield. For a distressed bond most of that yield is the loss
    that the market expects, so here it earns only its coupon, and nothing if it is in default.
    """
    count, days = len(terms), context.day - context.since
    now, before = np.zeros(count), np.zeros(count)
    for part in unit:
        aged = np.minimum(part.pay, context.day) - context.since
        now += part.totals(count)
        before += part.times(np.exp(spread[part.owner] * aged / -365e4)).totals(count)
    before *= context.curve.discount(np.array([context.day + days]))[0]
    coupon = np.where(terms.credit_rating == RATINGS.index("D"), 0, np.nan_to_num(terms.coupon))
    is_distressed = in_distress(spread, 100 * before) & (now > 0)
    scale = np.divide(before + coupon / 100 * days / 365, now, np.ones(count), where=is_distressed)
    return [part.times(scale[part.owner]) for part in unit]


def security_batch(
    terms: Terms, context: PricingContext, unit: list[Flows], accrued: Floats, resolved: Changes
) -> PricedBatch:
    """Discount flows per 1 of face at their spreads, and scale them to the positions."""
    count, spread = len(terms), stated_spreads(terms, context)
    live = np.zeros(count, dtype=bool)
    for part in unit:
        live[part.owner] = True
    if (priced := live & ~np.isnan(terms.price)).any():
        spread = np.where(priced, _implied_spreads(terms, context, unit, accrued, priced), spread)
    unit = [at_spread(part, spread, context.day) for part in unit]
    if context.since < context.day and (spread >= DISTRESSED_SPREAD).any():
        unit = _without_pull_to_par(terms, context, unit, spread)
    dirty = sum(part.totals(count) for part in unit)
    return PricedBatch(
        [part.times(terms.size[part.owner]) for part in unit],
        {**resolved, "spread": spread, "price": np.nan},
        ~live,
        accrued=100 * accrued,
        clean_price=100 * (dirty - accrued),
    )


def _implied_spreads(
    terms: Terms, context: PricingContext, unit: list[Flows], accrued: Floats, priced: Floats
) -> Floats:
    owner, value, pay = (
        np.concatenate([getattr(f, name) for f in unit]) for name in ("owner", "value", "pay")
    )
    keep = priced[owner]
    years = (pay[keep] - context.day) / 365
    implied = 1e4 * flat_rate(owner[keep], value[keep], years, terms.price / 100 + accrued)
    # A price rounded near maturity implies any spread, so only a large gap in price is a fault.
    gap = np.abs(np.log(np.maximum(np.bincount(owner, value, len(terms)), 1e-300) * 100 / terms.price))
    like_a_yield = terms.price < np.fmax(terms.coupon, context.curve.quotes.max()) + 3
    too_wide = (implied > HIGHEST_USUAL_SPREAD) & like_a_yield & (terms.price < 15) & ~terms.distressed
    absurd = priced & (np.isnan(implied) | (((implied < -2000) | too_wide) & (gap > 0.1)))
    context.problems.flag(
        terms,
        absurd,
        "no believable spread gives its price. Give the clean price per 100 of face, not a yield. "
        "If the bond is in distress, write Distressed in a sector column.",
    )
    return np.where(absurd, 0.0, implied)
