"""Swaptions, caps and floors on a term index, such as Euribor. They are discounted on the overnight curve."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from risk.dates.daycounts import year_fractions
from risk.pricing.engines.options import OptionLegs, option_batch, option_dates, units_of
from risk.pricing.engines.swaps import convention_of
from risk.pricing.flows import Flows, PricedBatch, PricingContext
from risk.pricing.mapping import Mapper
from risk.pricing.product import register
from risk.pricing.products.options import Cap, Floor, RateOption, Swaption, resolve_options
from risk.pricing.products.term_index import (
    INDEX,
    NEXT_RESET,
    PRICES,
    RESET_FREQUENCY,
    TERM_INDICES,
    TermSwap,
    fixing_days,
    floating_coupons,
    index_attribute,
    schedule_from_resets,
)
from risk.pricing.terms import NONE, Changes, Terms


def resolve_term_options(terms: Terms, mapper: Mapper) -> Changes:
    """Fill in the conventions of the index's standard swap, or for a cap those of the index itself."""
    is_swaption, resets = terms.declares("expiry"), index_attribute(terms, "frequency")
    mapper.problems.flag(
        terms,
        ~is_swaption & (terms.frequency != NONE) & (terms.frequency != resets),
        "its frequency is not {}, that of its index. Clear it, or name the index that it pays.",
        resets,
    )
    usual = {
        "frequency": np.where(is_swaption, index_attribute(terms, "fixed_frequency"), resets),
        "day_count": np.where(
            is_swaption, index_attribute(terms, "fixed_day_count"), index_attribute(terms, "day_count")
        ),
    }
    changes = {
        name: np.where(getattr(terms, name) == NONE, own, getattr(terms, name)) for name, own in usual.items()
    }
    changes |= schedule_from_resets(terms, mapper, index_attribute(terms, "months"), from_spot=True)
    mapper.assume(terms, _skips_first(terms), "Without the first period, whose rate is fixed as they start")
    return changes | resolve_options(terms.replace(**changes), mapper)


def _skips_first(terms: Terms) -> np.ndarray:
    """Caps that start at spot, which by custom leave out their first period."""
    return ~terms.declares("expiry") & ~terms.start.given & terms.maturity.is_tenor


def value_term_options(terms: Terms, context: PricingContext) -> PricedBatch:
    """A caplet's rate is uncertain until it is fixed, and then the caplet is a known payment."""
    index, context = TERM_INDICES[terms.index[0]], context.on(terms.discount[0])
    convention = convention_of(terms, context, index)
    dates, is_swaption = option_dates(terms, context, convention), terms.declares("expiry")
    cycle = np.where(terms.cycle.given, terms.cycle.day, dates.last)
    resets = np.full(len(terms), index.frequency)
    if (rows := np.flatnonzero(_skips_first(terms))).size:
        periods = convention.periods(dates.start[rows], dates.last[rows], resets[rows], context.since)
        first = np.flatnonzero(np.diff(periods.owner, prepend=-1))
        dates.start[rows[periods.owner[first]]] = periods.end[first]
        cause = f"its only period of {index.name} is fixed at once. Give a start or a later maturity."
        context.problems.flag(terms[rows], np.bincount(periods.owner, minlength=len(rows)) < 2, cause)
        context.problems.refuse()
    fixed, floating = (
        convention.periods(dates.start, dates.last, frequency, context.since, cycle)
        for frequency in (terms.frequency, resets)
    )
    (unit, opens), (floating_unit, _) = units_of(terms, fixed.owner), units_of(terms, floating.owner)
    holder = fixed.owner[opens]
    accruals = year_fractions(terms.day_count[fixed.owner], fixed.start, fixed.end, fixed.icma_year)
    # A caplet pays its rate on its own day count, and a swap's floating leg on that of the index.
    years = (floating.end - floating.start) / index.days_a_year
    years[~is_swaption[floating.owner]] = accruals[~is_swaption[fixed.owner]]
    by_unit, unstated = replace(floating, owner=floating_unit), np.full(len(years), np.nan)
    paid: list[Flows] = []
    if len(holder):
        plain = terms[holder].replace(margin=np.zeros(len(holder)))
        paid, _ = floating_coupons(plain, context, by_unit, years, floating.end, unstated)
    annuity = context.payments(unit, fixed.pay).times(accruals)
    start, end = fixed.start[opens], fixed.end[opens]
    days = np.maximum(fixing_days(index, start) - context.day, 0)
    return option_batch(
        terms, context, dates, OptionLegs(holder, annuity, paid or [annuity], start, end, days)
    )


class OnTermIndex(RateOption):
    """The base of swaptions, caps and floors on a term index."""

    defaults: ClassVar = {}
    derived: ClassVar = {**RateOption.derived, **TermSwap.derived}
    identity = (*RateOption.identity, "index")
    prices = PRICES
    batch_by = (*TermSwap.batch_by, "black")
    claims = staticmethod(TermSwap.claims)
    find_curve = staticmethod(TermSwap.find_curve)
    resolve = staticmethod(resolve_term_options)
    value = staticmethod(value_term_options)


@register
class TermSwaption(OnTermIndex, Swaption):
    """The right to enter a swap against a term index. `frequency` and `day_count` are the fixed leg's."""

    columns = (*Swaption.columns, INDEX, RESET_FREQUENCY)


@register
class TermCap(OnTermIndex, Cap):
    """A call on each period's fixing."""

    columns = (*Cap.columns, INDEX, NEXT_RESET, RESET_FREQUENCY)


@register
class TermFloor(OnTermIndex, Floor):
    """A put on each period's fixing."""

    columns = TermCap.columns
