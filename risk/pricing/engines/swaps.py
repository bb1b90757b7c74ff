"""The dates and legs of swaps, which options on them share."""

from dataclasses import dataclass

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.dates.calendars import CALENDARS
from risk.dates.daycounts import year_fractions
from risk.dates.days import NO_DAY
from risk.dates.schedules import roll_back
from risk.dates.swaps import SwapConvention, SwapPeriods
from risk.market.indices import Index, overnight_index
from risk.pricing.flows import Flows, PricingContext
from risk.pricing.terms import NONE, Terms


@dataclass(frozen=True)
class SwapLegs:
    """The legs of overnight index swaps, by period and per 1 of notional.

    `annuity` is the value of a fixed rate of 1. `unit` is the value of a payment of 1, and `grown` that of 1
    compounded over the period, so the floating coupon is `grown` less `unit`.
    """

    annuity: Flows
    grown: Flows
    unit: Flows
    periods: SwapPeriods

    def par_rates(self, count: int) -> Floats:
        """The fixed rate in percent that makes each position worth nothing; 0 if nothing is left to pay."""
        annuity = self.annuity.totals(count)
        floating = self.unit.worth(self.grown.value - self.unit.value).totals(count)
        return 100 * floating / np.where(annuity > 0, annuity, np.inf)


def convention_of(terms: Terms, context: PricingContext, index: Index | None = None) -> SwapConvention:
    """The convention of swaps on an index, by default the overnight one, with any calendar of the batch."""
    calendar = None if terms.calendar[0] == NONE else CALENDARS[terms.calendar[0]]
    return (index or overnight_index(context.currency)).swap_convention(calendar)


def swap_dates(
    terms: Terms, context: PricingContext, convention: SwapConvention, spot: Ints
) -> tuple[Ints, Ints]:
    """Each swap's start and maturity.

    A start tenor counts from spot, and a maturity tenor from the start. With no start, a swaption's swap or a
    swap with a tenor starts at spot, and any other is taken to have begun on its last roll date.
    """
    start = terms.start.counted_from(spot)
    rows = terms.start.is_tenor
    start[rows] = convention.calendar.advance(start[rows])
    start = np.where((start == NO_DAY) & (terms.maturity.is_tenor | terms.expiry.given), spot, start)
    maturity, rows = terms.maturity.day.copy(), terms.maturity.is_tenor
    maturity[rows] = convention.maturity(start[rows], terms.maturity.months[rows], terms.maturity.days[rows])
    context.check_maturity(terms, start, maturity)
    if (rows := np.flatnonzero(start == NO_DAY)).size:
        after = np.minimum(spot[rows], maturity[rows] - 1)
        periods = roll_back(maturity[rows], 12 // terms.frequency[rows], after, month_end=True)
        start[rows] = periods.start[np.cumsum(periods.counts) - periods.counts]
    return start, maturity


def swap_legs(
    terms: Terms, context: PricingContext, convention: SwapConvention, start: Ints, maturity: Ints
) -> SwapLegs:
    """The periods that are still to be paid."""
    periods = convention.periods(start, maturity, terms.frequency, context.since)
    codes = np.where(terms.day_count == NONE, convention.day_count, terms.day_count)[periods.owner]
    unit = context.payments(periods.owner, periods.pay)
    return SwapLegs(
        unit.times(year_fractions(codes, periods.start, periods.end, periods.icma_year)),
        context.compounded(unit, terms.row[periods.owner], periods.start, periods.end),
        unit,
        periods,
    )
