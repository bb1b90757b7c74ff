"""Swaps of one floating rate for another in the same currency."""

from dataclasses import replace
from functools import partial
from typing import ClassVar

import numpy as np

from risk.core.arrays import Ints, Mask
from risk.core.errors import InputError, listing
from risk.dates.swaps import SwapPeriods
from risk.market.indices import Index, find_index, indices, overnight_index
from risk.market.risk_factors import BASIS, RATES, RiskFactor
from risk.pricing import columns as c
from risk.pricing.columns import BookCells, Column
from risk.pricing.engines import notionals
from risk.pricing.engines.swaps import convention_of, swap_dates
from risk.pricing.flows import Flows, PricedBatch, PricingContext
from risk.pricing.mapping import Mapper
from risk.pricing.product import Product, register
from risk.pricing.products.swap import assume_start
from risk.pricing.products.term_index import NO_CURVE, TERM_INDICES, curves_of, floating_coupons
from risk.pricing.terms import NONE, Changes, Terms

_INDICES = list(indices())
_LEGS = {"receive": 1.0, "pay": -1.0}
_USUAL_FREQUENCY = 4  # payments a year, when both legs are on overnight rates


def _index_codes(cells: BookCells, name: str) -> Ints:
    return cells.each(name, lambda text: _INDICES.index(index) if (index := find_index(text)) else NONE)


def _leg_columns(leg: str, *others: str) -> tuple[Column, Column]:
    def headers(*endings: str) -> tuple[str, ...]:
        names = (
            f"{word}{middle} {end}" for end in endings for word in (leg, *others) for middle in ("", " leg")
        )
        return tuple(names)

    return (
        Column(
            f"{leg}_index",
            "text",
            f"Of a basis swap: the rate that it {leg}s, such as SOFR, FED FUNDS or EURIBOR 3M.",
            synonyms=headers("index", "float index", "floating index", "reference rate"),
            read=_index_codes,
            elsewhere="screened",
        ),
        Column(
            f"{leg}_margin",
            "number",
            f"Of a basis swap: bp over its {leg}_index.",
            synonyms=headers("margin", "spread"),
            unit="bp",
            read=BookCells.figures,
            valid=(-2000, 2000, f"{leg}_margin is out of range. Give it in bp: 12.5 for 0.125%."),
            elsewhere="screened",
        ),
    )


def _curves(index: Index, mapper: Mapper) -> tuple[str, str]:
    """The names of the curve that projects an index, and of the curve that discounts its payments."""
    if index.is_term:
        names = curves_of(index, mapper)
    else:
        usual = mapper.curve("", index.currency, "swap")
        own = [name for name, history in mapper.market.curves.items() if history.index == index]
        names = (own[0] if own else usual), usual
    return mapper.curve(names[0], index.currency, "swap"), mapper.curve(names[1], index.currency, "swap")


def _overnight_coupons(
    terms: Terms, context: PricingContext, periods: SwapPeriods, index: Index
) -> list[Flows]:
    """Compounded coupons per 1 of notional. The margin is simple interest on top."""
    snapshot, owner = context.snapshot, periods.owner
    curve = snapshot.curves[context.labels[terms.projection[0]]]
    days = np.concatenate([periods.start, periods.end])
    start, end = np.split(
        replace(context, curve=curve).compounding(days, np.tile(terms.row[owner], 2), index), 2
    )
    paid = context.payments(owner, periods.pay)
    margin = np.nan_to_num(terms.margin)[owner] / 1e4 * (periods.end - periods.start) / index.days_a_year
    grown = replace(
        paid.times(start / end), start=periods.start, end=periods.end, projection=curve.name, index=index.name
    )
    return [paid.times(margin - 1), grown]


@register
class BasisSwap(Product):
    """A swap that receives one index and pays another, each with a margin. A negative size reverses the legs.

    A term leg pays as often as its tenor. An overnight leg pays by `frequency`, or else with the other leg.
    """

    name = "basis_swap"
    synonyms = (
        r"^((tenor|single currency|ois|ir) )?basis( swaps?)?$|^float(ing)? (to |vs? )?float(ing)?( swaps?)?$"
    )
    columns = (
        c.MATURITY,
        c.START,
        c.FREQUENCY,
        c.CALENDAR,
        c.MARGIN,
        *_leg_columns("receive", "rec", "rcv", "recv"),
        *_leg_columns("pay"),
        *notionals.COLUMNS,
    )
    derived: ClassVar = {"receive_curve": NONE, "pay_curve": NONE, **notionals.DERIVED}
    identity = (
        "receive_index",
        "pay_index",
        "receive_margin",
        "pay_margin",
        "frequency",
        *notionals.IDENTITY,
    )
    prices = (
        "two floating legs",
        "an index other than the overnight rate",
        "a floating index on a fixed-rate bond",
        "a floating rate on a deposit",
        notionals.TERM,
    )
    screened_as = "swap"
    curve_kind = "swap"
    batch_by = ("calendar", "receive_index", "pay_index")
    lacks = staticmethod(notionals.lacks_schedule)
    tidy = staticmethod(notionals.tidy_schedules)
    shift_dates = staticmethod(notionals.shift_notionals)

    @staticmethod
    def claims(cells: BookCells) -> Mask:
        """The rows that name two known indices."""
        return (_index_codes(cells, "receive_index") != NONE) & (_index_codes(cells, "pay_index") != NONE)

    @staticmethod
    def parse(terms: Terms, cells: BookCells) -> Changes:
        """Refuse a margin or a coupon that does not say which leg it is on, and legs that do not match."""
        flag, (receive, pay) = partial(cells.problems.flag, terms), (terms.receive_index, terms.pay_index)
        flag(np.abs(terms.margin) > 0, "margin does not say its leg. Give receive_margin or pay_margin.")
        flag(np.abs(terms.coupon) > 0, "a basis swap has no fixed rate. Give receive_margin or pay_margin.")
        currency = np.array([index.currency for index in _INDICES])
        flag(currency[receive] != currency[pay], "its indices are of two currencies, which is not priced.")
        flag(receive == pay, "it pays the index that it receives. Check pay_index and receive_index.")
        own = np.array([index.frequency if index.is_term else 0 for index in _INDICES])
        both_term = (own[receive] > 0) & (own[pay] > 0)
        cause = "each term leg pays as often as its tenor, and is not compounded. Clear the frequency."
        flag(both_term & (terms.frequency != NONE), cause)
        cause = "its day_count is not that of its indices, on which each leg accrues. Clear it."
        basis = np.array([index.day_count for index in _INDICES])[pay]
        flag((terms.day_count != NONE) & (terms.day_count != basis), cause)
        notionals.check_notionals(terms, cells)
        usual = np.maximum(own[receive], own[pay])
        usual = np.where(usual > 0, usual, _USUAL_FREQUENCY)
        return {"frequency": np.where(terms.frequency == NONE, usual, terms.frequency), "coupon": np.nan}

    @staticmethod
    def find_curve(terms: Terms, mapper: Mapper) -> Changes:
        """The overnight curve discounts. An index without a curve is projected on it, with a basis factor."""

        def discount(receive: int, pay: int, named: str, currency: str) -> str:
            legs = _INDICES[receive], _INDICES[pay]
            if currency.upper() not in ("", legs[0].currency):
                rates = listing(index.name for index in legs)
                raise InputError(
                    f"it is in {currency}, but {rates} are {legs[0].currency} rates. Change one."
                )
            discounting = [_curves(index, mapper)[1] for index in legs]
            return mapper.curve(named or discounting[0], legs[0].currency, "swap")

        def basis(code: int, curve: int) -> str | None:
            index = _INDICES[code]
            own = mapper.market.curves[mapper.labels[curve]].index or overnight_index(index.currency)
            return None if own == index else RiskFactor(BASIS, index.name).label

        curves = mapper.each(terms, discount, terms.receive_index, terms.pay_index, "curve", "currency")
        changes, placed = {"curve": curves}, curves != NONE
        for leg in _LEGS:
            codes = getattr(terms, f"{leg}_index")
            projections = mapper.each(
                terms, lambda code: _curves(_INDICES[code], mapper)[0], codes, where=placed
            )
            bases = mapper.each(terms, basis, codes, projections, where=placed)
            mapper.load(terms, RATES, np.where(projections == curves, NONE, projections))
            mapper.load(terms, BASIS, bases)
            mapper.assume(terms, bases != NONE, NO_CURVE)
            changes[f"{leg}_curve"] = projections
        return changes

    @staticmethod
    def resolve(terms: Terms, mapper: Mapper) -> Changes:
        """Note the swaps that have no start, and set the date of each notional."""
        assume_start(terms, mapper)
        return notionals.date_notionals(terms, mapper)

    @staticmethod
    def value(terms: Terms, context: PricingContext) -> PricedBatch:
        """Each leg has the periods, the day count and the payment lag of its own index."""
        count = len(terms)
        legs = {leg: _INDICES[getattr(terms, f"{leg}_index")[0]] for leg in _LEGS}
        frequencies = {
            leg: np.full(count, index.frequency) if index.is_term else terms.frequency
            for leg, index in legs.items()
        }
        shared = np.gcd(*frequencies.values())  # times a year that both legs roll together
        convention = convention_of(terms, context, legs["receive"])
        spot = convention.spot(np.full(count, context.day))
        start, maturity = dates = swap_dates(terms.replace(frequency=shared), context, convention, spot)
        amounts = notionals.Notionals(terms, context, convention, dates, shared)
        flows, live = [], np.zeros(count, dtype=bool)
        for leg, index in legs.items():
            leg_convention = convention_of(terms, context, index)
            periods = leg_convention.periods(start, maturity, frequencies[leg], context.since)
            own = terms.replace(
                margin=getattr(terms, f"{leg}_margin"), projection=getattr(terms, f"{leg}_curve")
            )
            sizes = _LEGS[leg] * terms.size[periods.owner] * amounts.of(periods)
            if index.is_term:
                own = own.replace(index=np.full(count, TERM_INDICES.index(index)))
                years = (periods.end - periods.start) / index.days_a_year
                unstated = np.full(len(years), np.nan)
                flows += floating_coupons(own, context, periods, years * sizes, periods.end, unstated)[0]
            else:
                flows += [part.times(sizes) for part in _overnight_coupons(own, context, periods, index)]
            live[periods.owner] = True
        return PricedBatch(flows, {"start": start, "maturity": maturity, **amounts.resolved}, ~live)
