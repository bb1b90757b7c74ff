"""The legs of swaps, basis swaps, caps and floors."""

from dataclasses import replace

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.dates.calendars import CALENDARS
from risk.dates.daycounts import year_fractions
from risk.dates.swaps import SwapPeriods
from risk.market.indices import Index, indices, overnight_index
from risk.pricing.engines.notionals import Notionals
from risk.pricing.flows import PricingContext
from risk.pricing.interest.floating import floating_leg
from risk.pricing.interest.legs import AVERAGED, Accruals, Horizon, Leg, Renewal, par_keys, steps_down
from risk.pricing.products.term_index import TERM_INDICES
from risk.pricing.terms import NONE, Terms


class _Schedule:
    """The periods of some swaps' or caps' legs, on the conventions of an index."""

    def __init__(self, terms: Terms, context: PricingContext, index: Index) -> None:
        self._terms, self._context, self._index = terms, context, index
        self._convention = index.swap_convention(
            None if terms.calendar[0] == NONE else CALENDARS[terms.calendar[0]]
        )
        self._dates = terms.start.day, terms.maturity.day
        self._cycle = np.where(terms.cycle.given, terms.cycle.day, terms.maturity.day)
        self.floating_frequency = np.full(len(terms), index.frequency) if index.is_term else terms.frequency

    def periods(self, frequency: Ints) -> SwapPeriods:
        """The periods that are still to be paid."""
        return self._convention.periods(*self._dates, frequency, self._context.day, self._cycle)

    def years(self, periods: SwapPeriods) -> Floats:
        """The periods' year fractions, in the positions' own day counts."""
        codes = np.where(self._terms.day_count == NONE, self._convention.day_count, self._terms.day_count)
        return year_fractions(codes[periods.owner], periods.start, periods.end, periods.icma_year)

    def notionals(self, periods: SwapPeriods, shared: Ints) -> Floats:
        """Each period's notional. It steps on the dates that both legs share, `shared` times a year."""
        steps = Notionals(self._terms, self._context, self._convention, self._dates, shared, self._cycle)
        return self._terms.amount[periods.owner] * steps.of(periods)

    def floating(self, sign: float, shared: Ints) -> Leg:
        """The leg that receives the index, or pays it."""
        periods = self.periods(self.floating_frequency)
        years = (periods.end - periods.start) / self._index.days_a_year
        balance = sign * self.notionals(periods, shared)
        return floating_leg(self._terms, self._context, self._index, periods, balance, years)


def _on_index(terms: Terms, context: PricingContext) -> tuple[Terms, Index]:
    """The terms with their projection curve and day count filled in, and their index."""
    if terms.index[0] != NONE and terms.declares("index")[0]:
        return terms, TERM_INDICES[terms.index[0]]
    index = overnight_index(context.currency)
    day_count = np.where(terms.day_count == NONE, index.fixed_day_count, terms.day_count)
    return terms.replace(projection=terms.curve, day_count=day_count), index


def swap_legs(terms: Terms, context: PricingContext, horizon: Horizon) -> list[Leg]:
    """A fixed and a floating leg. A swap is renewed at the market's rate, with no margin on either."""
    terms, index = _on_index(terms, context)
    schedule = _Schedule(terms, context, index)
    shared, periods = np.gcd(terms.frequency, schedule.floating_frequency), schedule.periods(terms.frequency)
    owner, balance = periods.owner, schedule.notionals(periods, shared)
    fixed = Accruals(
        owner, periods.start, periods.end, balance * schedule.years(periods) / 100, terms.coupon[owner]
    )
    floating = schedule.floating(-1, shared)
    assert floating.renewal is not None
    return [
        Leg(
            [fixed], steps_down(periods, balance), Renewal(par_keys(terms, context, terms.projection[0]), 0.0)
        ),
        replace(floating, renewal=replace(floating.renewal, margin=0.0)),
    ]


def basis_swap_legs(terms: Terms, context: PricingContext, horizon: Horizon) -> list[Leg]:
    """Two floating legs, which are renewed at their own margins."""
    schedules = {}
    for sign, leg in ((1, "receive"), (-1, "pay")):
        own = terms.replace(margin=getattr(terms, f"{leg}_margin"), projection=getattr(terms, f"{leg}_curve"))
        schedules[sign] = _Schedule(own, context, list(indices())[getattr(terms, f"{leg}_index")[0]])
    shared = np.gcd(*(schedule.floating_frequency for schedule in schedules.values()))
    return [schedule.floating(sign, shared) for sign, schedule in schedules.items()]


def option_legs(terms: Terms, context: PricingContext, horizon: Horizon) -> list[Leg]:
    """The payments of caps and floors: max(rate - strike, 0), and -min(rate - strike, 0)."""
    terms, index = _on_index(terms, context)
    schedule, payer = _Schedule(terms, context, index), terms.payer[0]
    periods = schedule.periods(schedule.floating_frequency)
    balance, struck = payer * terms.amount[periods.owner], terms.replace(margin=-100 * terms.coupon)
    parts = floating_leg(struck, context, index, periods, balance, schedule.years(periods)).accruals
    if not index.is_term:
        # The option is on the whole period's rate, of which the past days are known.
        days, past = periods.end - periods.start, np.clip(context.day - periods.start, 0, None)
        start, end = (np.minimum(each, context.day) for each in (periods.start, periods.end))
        rows = terms.row[periods.owner]
        earned = context.compounding(start, rows) / context.compounding(end, rows) - 1
        rate = parts[0].rate + 100 * earned * index.days_a_year / days
        slope = (1 + earned) * np.maximum(1 - past / days, 0)  # the days to come compound on what is earned
        parts = [replace(parts[0], rate=rate, slope=slope, reads=AVERAGED)]
    return [Leg([replace(part, floor=0.0) if payer > 0 else replace(part, cap=0.0) for part in parts])]
