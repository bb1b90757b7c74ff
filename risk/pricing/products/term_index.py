"""Swaps and floating-rate notes on a term index, such as Euribor or Term SOFR.

A period's rate is fixed a few days before it starts. Until then it is the forward rate of the index's own
curve P, (P(start) / P(end) - 1) / accrual, and afterwards a known amount. Payments are discounted on the
overnight curve.
"""

import re
from collections.abc import Iterator
from functools import partial
from typing import ClassVar

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import InputError
from risk.dates.daycounts import year_fractions
from risk.dates.days import NO_DAY, add_months, is_month_end, join, split, to_datetimes
from risk.dates.swaps import SwapPeriods
from risk.market.indices import Index, find_index, indices
from risk.market.risk_factors import BASIS, RATES, RiskFactor
from risk.pricing.columns import BookCells, Column
from risk.pricing.engines.coupons import Coupons, bond_dates, coupon_periods, repayments
from risk.pricing.engines.notionals import Notionals
from risk.pricing.engines.spreads import security_batch
from risk.pricing.engines.swaps import convention_of, swap_dates
from risk.pricing.flows import Flows, PricedBatch, PricingContext, projected
from risk.pricing.mapping import Mapper, NotInMarket
from risk.pricing.product import register
from risk.pricing.products.floater import Floater, default_margins
from risk.pricing.products.swap import Swap
from risk.pricing.terms import NONE, Changes, Terms, codes_in_use

TERM_INDICES = [index for index in indices() if index.is_term]
PRICES = ("an index other than the overnight rate", "a rate that is set in advance")
NO_CURVE = (
    "With no curve of their index, projected on their currency's at a basis that is 0 today and moves as "
    "a risk factor (for their market value, add a curve named after the index)"
)
_RESET_WORDS = {
    1: "1m 1month m monthly",
    3: "3m 3months q quarterly",
    6: "6m 6months s sa semi semiannual semiannually",
    12: "12m 12months 1y a annual annually yearly",
}
_DAYS_A_MONTH = 365.25 / 12
_SHIFT_SLACK = 5  # days by which a period's end leaves its cycle when a backtest shifts every date


def _reset_months(cells: BookCells, name: str) -> Ints:
    """Months between resets: 0 if blank, and `NONE` for any other text."""
    months = {word: count for count, words in _RESET_WORDS.items() for word in words.split()}
    return cells.each(name, lambda text: months.get(re.sub(r"[\W_]", "", text.lower()), NONE) if text else 0)


def _index_codes(cells: BookCells, name: str) -> Ints:
    """Each row's place in `TERM_INDICES`, or `NONE`.

    An index without a tenor takes that of the resets. A row that names no index may name an index's curve.
    """

    def code(text: str, tenor: str = "") -> int:
        index = find_index(f"{text} {tenor}")
        return TERM_INDICES.index(index) if index and index.is_term else NONE

    if name not in cells.frame:
        return cells.each("curve", code)
    codes, resets = cells.each(name, code), _reset_months(cells, RESET_FREQUENCY.name)
    for months in _RESET_WORDS:
        completed = cells.each(name, partial(code, tenor=f"{months}M"))
        codes = np.where((codes == NONE) & (resets == months), completed, codes)
    return np.where(cells.filled(name), codes, cells.each("curve", code))


INDEX = Column(
    "index",
    "text",
    "Of a swap or floater: EURIBOR 6M or TERM SOFR 3M. Blank means the overnight rate. Of a linker or an "
    "inflation swap: its price index, such as USCPI.",
    synonyms=("floating index", "float index", "rate index", "reference index", "reference rate", "ref rate"),
    read=_index_codes,
    elsewhere="screened",
)
NEXT_RESET = Column(
    "next_reset",
    "date",
    "On a term index: the date on which the next period starts, or is fixed.",
    synonyms=(
        "next reset date",
        "next fixing",
        "next fixing date",
        "reset date",
        "first reset date",
        "float date",
        "floating start date",
    ),
    elsewhere="screened",
)
RESET_FREQUENCY = Column(
    "reset_frequency",
    "text",
    "On a term index: the length of a floating period, such as 6M or quarterly.",
    synonyms=("reset freq", "reset period", "reset tenor", "fixing frequency", "index tenor"),
    read=_reset_months,
    elsewhere="screened",
)


def _names_term_index(cells: BookCells) -> Mask:
    return _index_codes(cells, INDEX.name) != NONE


def index_attribute(terms: Terms, field: str) -> Ints:
    """An attribute of each position's `Index`."""
    return np.array([getattr(index, field) for index in TERM_INDICES])[terms.index]


def _by_index(terms: Terms, rows: Mask) -> Iterator[tuple[Index, Ints]]:
    for code in codes_in_use(terms.index[rows]):
        yield TERM_INDICES[code], np.flatnonzero(rows & (terms.index == code))


def _names_other_curve(name: str) -> bool:
    return bool(name) and find_index(name) not in TERM_INDICES


def curves_of(index: Index, mapper: Mapper) -> tuple[str, str]:
    """The curves that project and discount an index. With no curve of its own, its currency's does both."""
    if all(history.index != index for history in mapper.market.curves.values()):
        return (mapper.curve("", index.currency, "swap"),) * 2
    try:
        return mapper.market.index_curves(index)
    except InputError as error:
        raise NotInMarket(error.cause) from None


def find_projections(terms: Terms, mapper: Mapper, rows: Mask | None = None) -> Ints:
    """The code of each position's projection curve. An index with no curve gets a basis factor."""

    def projection(code: int, currency: str) -> str:
        index = TERM_INDICES[code]
        if currency.upper() not in ("", index.currency):
            raise InputError(f"it is in {currency}, but {index.name} is a {index.currency} rate. Change one.")
        return mapper.curve(curves_of(index, mapper)[0], index.currency, "swap")

    def basis(code: int, curve: int) -> str | None:
        index = TERM_INDICES[code]
        return (
            None
            if mapper.market.curves[mapper.labels[curve]].index == index
            else RiskFactor(BASIS, index.name).label
        )

    projections = mapper.each(terms, projection, terms.index, "currency", where=rows)
    bases = mapper.each(terms, basis, terms.index, projections, where=projections != NONE)
    mapper.load(terms, BASIS, bases)
    mapper.assume(terms, bases != NONE, NO_CURVE)
    return projections


def _find_curves(terms: Terms, mapper: Mapper) -> Changes:
    """The index's own curve projects. The overnight curve discounts, unless the row names another."""

    def discount(code: int, named: str) -> str:
        index = TERM_INDICES[code]
        if not _names_other_curve(named):
            if named and find_index(named) != index:
                raise InputError(f"it pays {index.name}, but its curve is {named}. Clear the curve.")
            named = curves_of(index, mapper)[1]
        return mapper.curve(named, index.currency, "swap")

    projections = find_projections(terms, mapper)
    discounts = mapper.each(terms, discount, terms.index, "curve", where=projections != NONE)
    # Results list a position under the curve that its row names, or else under its index's.
    names_discount = mapper.cells.each("curve", _names_other_curve)[terms.row]
    mapper.load(terms, RATES, np.where(names_discount, projections, discounts))
    curves = np.where(names_discount, discounts, projections)
    return {"curve": curves, "projection": projections, "discount": discounts}


def fixing_days(index: Index, start: Ints) -> Ints:
    """The days on which the rates of periods with these starts are fixed."""
    return index.swap_convention().calendar.advance(start, -index.fixing_lag)


def _nearest_roll(anchor: Ints, months: Ints, day: Ints) -> Ints:
    """The date that is a whole number of periods from `anchor`, and nearest to `day`."""
    roll = add_months(anchor, np.rint((day - anchor) / (months * _DAYS_A_MONTH)).astype(np.int64) * months)
    return np.where(is_month_end(anchor), join(split(roll)[0], 31), roll)


def _is_reset_of(index: Index, roll: Ints, reset: Ints) -> Mask:
    """Whether a date is a roll date as files give it: unadjusted, adjusted, or the day of its fixing."""
    calendar = index.swap_convention().calendar
    return (fixing_days(index, calendar.modified_following(roll)) <= reset) & (
        reset <= calendar.advance(roll)
    )


def schedule_from_resets(terms: Terms, mapper: Mapper, months: Ints, *, from_spot: bool) -> Changes:
    """Check each `next_reset` against periods of `months`, and replace it by the roll date that it means.

    Periods normally roll back from maturity. If the reset is not on that schedule, they roll forward from the
    start, which must then agree with the reset, and the last period is short. A row with no start is taken to
    have begun one period before its reset.
    """
    cause = "its reset_frequency is not {}M, the length of its floating periods. Nothing else is priced."
    mapper.problems.flag(
        terms, (terms.reset_frequency != 0) & (terms.reset_frequency != months), cause, months
    )
    if not terms.next_reset.given.any():
        return {}
    day = mapper.snapshot.day
    today = mapper.book_day
    changes = {name: getattr(terms, name).copy() for name in ("start", "maturity", "cycle", "next_reset")}
    for index, rows in _by_index(terms, terms.next_reset.given):
        own, step = terms[rows], months[rows]
        start, maturity = bond_dates(
            own, index.swap_convention().spot(np.array([day]))[0] if from_spot else day
        )
        reset = own.next_reset.counted_from(today)
        roll = _nearest_roll(maturity, step, reset)
        off_cycle = ~_is_reset_of(index, roll, reset)
        cycle = np.where(start == NO_DAY, add_months(reset, -step), start)
        roll = np.where(off_cycle, np.where(start == NO_DAY, reset, _nearest_roll(cycle, step, reset)), roll)
        first_fixing = _is_reset_of(index, cycle, reset)  # of a position that has not started yet
        off_cycle &= ~first_fixing
        # An old file may show a reset that has passed. That is accepted only if it is on the usual schedule.
        passed = off_cycle & (start == NO_DAY) & (reset < today)
        skips_one = fixing_days(index, add_months(roll, -step)) > np.maximum(start, today)
        wrong = ~_is_reset_of(index, roll, reset) | passed | skips_one | (roll > maturity) | (roll < start)
        mapper.problems.flag(
            own,
            wrong & ~first_fixing,
            f"next_reset is {{}}, which is not the next reset of {index.name} periods of {{}} months that "
            "end on {}. Check it and the start. A coupon that is fixed for longer is not priced.",
            to_datetimes(reset).astype("datetime64[D]"),
            step,
            to_datetimes(maturity).astype("datetime64[D]"),
        )
        mapper.assume(own, off_cycle, "With periods that run through next_reset, so that the last is short")
        changes["next_reset"][rows] = roll
        for name, days in (("start", cycle), ("cycle", cycle), ("maturity", maturity)):
            changes[name][rows[off_cycle]] = days[off_cycle]
    return changes


def floating_coupons(
    terms: Terms,
    context: PricingContext,
    periods: SwapPeriods | Coupons,
    years: Floats,
    rate_end: Ints,
    stated: Floats,
) -> tuple[list[Flows], Floats]:
    """The floating coupons per 1 of notional, with their margins, and each coupon's known rate as a decimal.

    `years` are the accrual fractions, times any share of the notional. A forward rate runs from its period's
    start to `rate_end`. A past fixing is the published one, else the one `stated` in percent, else an
    estimate from the curve's history. Today's fixing stays open to scenarios unless it is published or
    stated.
    """
    index, snapshot, owner = TERM_INDICES[terms.index[0]], context.snapshot, periods.owner
    curve = snapshot.curves[context.labels[terms.projection[0]]]
    history, fixing_day = snapshot.fixings[curve.name].of(index), fixing_days(index, periods.start)
    fixing, due = np.full(len(owner), np.nan), fixing_day <= context.day
    published = history.given(fixing_day[due], snapshot.known)
    fixing[due] = np.where(np.isnan(published), stated[due], published)
    # If the market had the fixing of its own date, then once rolled forward it has that of the new date too.
    rolled, known_day = context.day > snapshot.known, np.array([snapshot.known])
    has_todays = rolled and not np.isnan(history.given(known_day, snapshot.known)[0])
    if (missing := np.isnan(fixing) & (due if has_todays else fixing_day < context.day)).any():
        fixing[missing] = history.estimated(fixing_day[missing], snapshot.known)
        context.estimated.append(terms.row[owner[missing]])

    is_open, calendar = np.isnan(fixing), index.swap_convention().calendar
    start = calendar.advance(periods.start[is_open])
    end = calendar.advance(np.maximum(rate_end[is_open], start + 1))
    # An open coupon is weight * (P(start) / P(end) - 1). The weight is 1 where it accrues as the index does.
    weight = years[is_open] * index.days_a_year / (end - start)
    rates = np.nan_to_num(fixing) / 100 + np.nan_to_num(terms.margin)[owner] / 1e4
    known = rates * years
    known[is_open] -= weight
    growing = context.payments(owner[is_open], periods.pay[is_open]).times(weight)
    flows = [
        context.payments(owner, periods.pay).times(known),
        projected(growing, start, end, curve, index.name),
    ]
    return flows, rates


def stated_fixings(terms: Terms, coupons: Coupons) -> Floats:
    """In percent: the fixing that a note's coupon implies for the period to `next_reset`. NaN for others."""
    owner = coupons.owner
    current = (np.abs(coupons.end - terms.next_reset.day[owner]) <= _SHIFT_SLACK) & (terms.coupon[owner] != 0)
    return np.where(current, (terms.coupon - terms.margin / 100)[owner], np.nan)


@register
class TermSwap(Swap):
    """A fixed rate against a term index. `frequency` and `day_count` are the fixed leg's."""

    columns = (*Swap.columns, INDEX, NEXT_RESET, RESET_FREQUENCY)
    defaults: ClassVar = {}
    derived: ClassVar = {"projection": NONE, "discount": NONE}
    identity = (*Swap.identity, "index")
    prices = (*Swap.prices, *PRICES)
    batch_by = ("calendar", "index", "discount")
    claims = staticmethod(_names_term_index)
    find_curve = staticmethod(_find_curves)

    @staticmethod
    def resolve(terms: Terms, mapper: Mapper) -> Changes:
        """The fixed leg is by default that of the index's standard swap."""
        changes = schedule_from_resets(terms, mapper, index_attribute(terms, "months"), from_spot=True)
        changes |= Swap.resolve(terms.replace(**changes), mapper)
        return changes | {
            "frequency": np.where(
                terms.frequency == NONE, index_attribute(terms, "fixed_frequency"), terms.frequency
            ),
            "day_count": np.where(
                terms.day_count == NONE, index_attribute(terms, "fixed_day_count"), terms.day_count
            ),
        }

    @staticmethod
    def value(terms: Terms, context: PricingContext) -> PricedBatch:
        """Each leg has its own periods. A swap without a fixed rate is struck at par."""
        index, count = TERM_INDICES[terms.index[0]], len(terms)
        context = context.on(terms.discount[0])
        convention = convention_of(terms, context, index)
        # A swap that gives no start began on the last date on which both legs rolled.
        both_legs = terms.replace(frequency=np.gcd(terms.frequency, index.frequency))
        start, maturity = swap_dates(
            both_legs, context, convention, convention.spot(np.full(count, context.day))
        )
        cycle = np.where(terms.cycle.given, terms.cycle.day, maturity)
        fixed, floating = (
            convention.periods(start, maturity, frequency, context.since, cycle)
            for frequency in (terms.frequency, np.full(count, index.frequency))
        )
        amounts = Notionals(terms, context, convention, (start, maturity), both_legs.frequency, cycle)
        years = (floating.end - floating.start) / index.days_a_year * amounts.of(floating)
        paid, _ = floating_coupons(terms, context, floating, years, floating.end, np.full(len(years), np.nan))
        accruals = year_fractions(terms.day_count[fixed.owner], fixed.start, fixed.end, fixed.icma_year)
        annuity = context.payments(fixed.owner, fixed.pay).times(accruals * amounts.of(fixed))
        worth = annuity.totals(count)
        par = 100 * sum(flows.totals(count) for flows in paid) / np.where(worth > 0, worth, np.inf)
        coupon = np.where(np.isnan(terms.coupon), par, terms.coupon)
        flows = [flows.times(-terms.size[flows.owner]) for flows in paid]
        flows.append(annuity.times((terms.size * coupon / 100)[fixed.owner]))
        matured = np.bincount(fixed.owner, minlength=count) == 0
        resolved = {"coupon": coupon, "start": start, "maturity": maturity, **amounts.resolved}
        return PricedBatch(flows, resolved, matured)


@register
class TermFloater(Floater):
    """A note that pays a term index plus a margin, discounted on the overnight curve at its spread.

    Its `coupon` is the whole rate of the period that ends on `next_reset`.
    """

    columns = (*Floater.columns, INDEX, NEXT_RESET, RESET_FREQUENCY)
    defaults: ClassVar = {}
    derived: ClassVar = {"projection": NONE, "discount": NONE}
    identity = (*Floater.identity, "index")
    prices = PRICES
    batch_by = ("index", "discount")
    claims = staticmethod(_names_term_index)
    find_curve = staticmethod(_find_curves)

    @staticmethod
    def resolve(terms: Terms, mapper: Mapper) -> Changes:
        """Find the period that `coupon` belongs to. With a price or a spread, it implies an empty margin."""
        frequency = np.where(terms.frequency == NONE, index_attribute(terms, "frequency"), terms.frequency)
        months = 12 // frequency
        changes = schedule_from_resets(terms, mapper, months, from_spot=False) | {"frequency": frequency}
        terms, day = terms.replace(**changes), mapper.snapshot.day
        start, maturity = bond_dates(terms, day)
        today = np.maximum(start, mapper.book_day)
        roll = _nearest_roll(maturity, months, today)
        roll = np.where(roll > today, roll, _nearest_roll(maturity, months, add_months(today, months)))
        has_coupon, reset = np.abs(terms.coupon) > 0, terms.next_reset.copy()
        reset[has_coupon & ~reset.given] = roll[has_coupon & ~reset.given]

        margin, unstated = default_margins(terms), has_coupon & np.isnan(terms.margin)
        quoted = ~np.isnan(terms.price) | (np.abs(terms.spread) > 0)
        for index, rows in _by_index(terms, unstated & quoted & (terms.projection != NONE)):
            history = mapper.snapshot.fixings[mapper.labels[terms.projection[rows[0]]]].of(index)
            fixed_on = fixing_days(index, np.maximum(start[rows], add_months(reset.day[rows], -months[rows])))
            published = history.given(fixed_on, day)
            fixing = np.where(np.isnan(published), history.estimated(fixed_on, day), published)
            margin[rows] = 100 * np.maximum(terms.coupon[rows] - fixing, 0)
        text = "Floating-rate notes whose margin is their coupon less their index's last fixing (give margin)"
        mapper.assume(terms, unstated & quoted, text)
        mapper.assume(
            terms, unstated & ~quoted, "Floating-rate notes with no margin, taken to pay their index alone"
        )
        return changes | {"next_reset": reset, "margin": margin}

    @staticmethod
    def value(terms: Terms, context: PricingContext) -> PricedBatch:
        """A note that pays more or less often than its index's tenor still pays that tenor's rate."""
        index, context = TERM_INDICES[terms.index[0]], context.on(terms.discount[0])
        start, maturity = bond_dates(terms, context.day)
        context.check_maturity(terms, start, maturity)
        coupons = coupon_periods(terms, start, maturity, context.day, context.since, index.day_count)
        owner, convention = coupons.owner, index.swap_convention()
        tenor_end = convention.maturity(convention.calendar.advance(coupons.start), index.months, 0)
        rate_end = np.where(
            terms.frequency[owner] == index.frequency,
            coupons.end,
            convention.calendar.modified_following(tenor_end),
        )
        stated = stated_fixings(terms, coupons)
        flows, rates = floating_coupons(terms, context, coupons, coupons.years, rate_end, stated)
        flows[0] = flows[0].worth(
            flows[0].value + context.curve.discount(coupons.pay) * repayments(terms, coupons)[1]
        )
        accrued = coupons.total(rates * coupons.elapsed)
        return security_batch(terms, context, flows, accrued, {"start": start, "maturity": maturity})
