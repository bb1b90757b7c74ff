"""European swaptions, caps and floors on the overnight rate, under Bachelier's model or shifted Black."""

from typing import ClassVar

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.market.risk_factors import VOL
from risk.market.volatility.formulas import days_in_arrears
from risk.pricing import columns as c
from risk.pricing.columns import BookCells, Column
from risk.pricing.engines.options import OptionLegs, option_batch, option_dates, resolve_volatility, units_of
from risk.pricing.engines.swaps import convention_of, swap_legs
from risk.pricing.flows import PricedBatch, PricingContext
from risk.pricing.mapping import Mapper
from risk.pricing.product import Product, register
from risk.pricing.products.swap import assume_start
from risk.pricing.terms import NONE, Changes, Terms

_LEAST_PLAIN_VOL = 30  # with no model named, a smaller `vol` could be in bp or in percent
NORMAL, BLACK, HULL_WHITE = range(3)
_MODELS = {
    **dict.fromkeys(("bachelier", "normal"), NORMAL),
    **dict.fromkeys(("black", "shifted black", "lognormal"), BLACK),
    **dict.fromkeys(("hull-white", "hull white", "hw"), HULL_WHITE),
}


def value_options(terms: Terms, context: PricingContext) -> PricedBatch:
    """Value options that share a model. A swaption is one unit, and a cap has a unit for each caplet."""
    convention, day = convention_of(terms, context), context.day
    dates = option_dates(terms, context, convention)
    legs = swap_legs(terms, context, convention, dates.start, dates.last)
    unit, opens = units_of(terms, legs.unit.owner)
    first, last = legs.grown.start[opens], legs.grown.end[opens]
    units = OptionLegs(
        holder=legs.unit.owner[opens],
        annuity=legs.annuity.into(unit),
        floating=[legs.grown.into(unit), legs.unit.times(-1).into(unit)],
        start=first,
        end=last,
        variance_days=days_in_arrears(first - day, convention.calendar.advance(last, -1) - day),
    )
    return option_batch(terms, context, dates, units)


def resolve_options(terms: Terms, mapper: Mapper) -> Changes:
    """Note the caps and floors that have no start, and find each option's volatility."""
    return assume_start(terms, mapper) | resolve_volatility(terms, mapper)


def _models(cells: BookCells, name: str) -> Ints:
    return cells.words(name, _MODELS, cells.declares(name))


VOL_COLUMN = c.usual_column("vol", "number", "Normal volatility in bp. Blank takes the market's.")
MODEL = c.usual_column("model", "text", read=_models)


class RateOption(Product):
    """The base of swaptions, caps and floors.

    `payer` is 1 for an option that gains as rates rise, and otherwise -1. `black` marks a stated Black
    volatility, and `on_surface` one that comes from a surface or the default. `priced_vol` is the normal
    volatility at which the option was valued.
    """

    columns: ClassVar[tuple[Column, ...]] = (
        *c.SCHEDULE,
        VOL_COLUMN,
        MODEL,
        c.usual_column(
            "shift", "number", valid=(0, 20, "shift is out of range. Give it in percent: 2 for 2%.")
        ),
        *c.factor_columns("vol"),
    )
    defaults: ClassVar = {"frequency": 4}
    derived: ClassVar = {"payer": -1, "black": False, "on_surface": False, "priced_vol": np.nan}
    identity = (*Product.identity, "payer")
    curve_kind = "swap"
    batch_by: ClassVar[tuple[str, ...]] = ("calendar", "black")
    is_option = True
    resolve = staticmethod(resolve_options)
    value = staticmethod(value_options)

    @staticmethod
    def parse(terms: Terms, cells: BookCells) -> Changes:
        """Refuse a volatility that is in the unit of the other model, or could be."""
        # An option that takes the market's volatility has the same price under either model.
        vol, black, flag = terms.vol, (terms.model == BLACK) & ~np.isnan(terms.vol), cells.problems.flag
        cause = "caps and floors are not priced under Hull-White. Clear model, or write normal or black."
        flag(terms, (terms.model == HULL_WHITE) & ~terms.declares("expiry"), cause)
        cause = "vol is {:g}. Normal volatilities are in bp a year: write 95 for 0.95%."
        flag(terms, ~black & ((vol < 2) | (vol > 2000)), cause, vol)
        cause = (
            "vol is {:g}, which could be bp or percent. "
            "Set model to normal for bp a year, or to black for percent."
        )
        flag(terms, ~cells.filled("model")[terms.row] & (vol >= 2) & (vol < _LEAST_PLAIN_VOL), cause, vol)
        flag(
            terms,
            black & ~((vol >= 1) & (vol <= 500)),
            "a Black option needs its vol in percent: write 25 for 25%.",
        )
        return {"black": black}

    @staticmethod
    def follow(terms: Terms, moves: Floats) -> Changes:
        """A stated normal volatility moves with its factors."""
        return {"vol": np.maximum(terms.vol + np.where(terms.black, 0, terms.loadings(VOL).total(moves)), 0)}


@register
class Swaption(RateOption):
    """The right to enter a swap on the expiry date."""

    name = "swaption"
    columns = (*RateOption.columns, c.EXPIRY, c.SIDE)
    defaults: ClassVar = {"frequency": 1}

    @staticmethod
    def parse(terms: Terms, cells: BookCells) -> Changes:
        """Require a side and an expiry."""
        cells.problems.flag(terms, terms.side == NONE, "a swaption needs a side. Write pay or receive.")
        cells.problems.flag(
            terms, ~terms.expiry.given, "a swaption needs its expiry: a date, or a tenor such as 1Y."
        )
        return RateOption.parse(terms, cells) | {"payer": np.where(terms.side == c.PAY, 1, -1)}


@register
class Cap(RateOption):
    """A call on each period's compounded overnight rate."""

    name = "cap"

    @staticmethod
    def parse(terms: Terms, cells: BookCells) -> Changes:
        """A cap gains as rates rise."""
        return RateOption.parse(terms, cells) | {"payer": 1}


@register
class Floor(RateOption):
    """A put on each period's compounded overnight rate."""

    name = "floor"
