"""Bonds with no call date, whose published effective maturity, yield to worst or duration implies one.

If such a figure shows that the bond is expected to be repaid early, the bond becomes a `StructuredBond`. It
is made callable at par where a call can explain the figure. Sometimes no call can, as when a bond below par
has a put or a coupon that resets. The bond is then assumed to be repaid on the day that the figure implies.
"""

from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.dates.days import NO_DAY, to_day
from risk.market.risk_factors import SPREAD, VOL
from risk.pricing.call_signs import has_signs, workout_days
from risk.pricing.columns import BookCells
from risk.pricing.credit.vocabulary import GOVERNMENT
from risk.pricing.engines import calls
from risk.pricing.engines.coupons import BULLET, bond_dates
from risk.pricing.engines.spreads import HIGHEST_USUAL_SPREAD
from risk.pricing.engines.structured_bonds import ExercisedBonds
from risk.pricing.flows import PricingContext, expected_flows, in_blocks
from risk.pricing.mapping import Mapper
from risk.pricing.problems import Problems
from risk.pricing.product import register
from risk.pricing.products.bond import Bond
from risk.pricing.products.callable import (
    CALL,
    StructuredBond,
    bond_legs,
    resolve_calls_and_puts,
)
from risk.pricing.published import published
from risk.pricing.terms import NONE, Changes, Loadings, Terms, When, codes_in_use
from risk.pricing.yields import yield_measures

# Days. A workout this near maturity is a par call, or the reset in the last year of a bank's bond.
_NEAR_MATURITY = 460
_LEAST_GAP = 20  # days by which a workout date must come before maturity to count
# Percent. A yield to worst shows a call if it is so far below the file's yield to maturity, or below ours.
_YIELD_GAP, _OWN_YIELD_GAP = 0.005, 0.1
_ENOUGH_BONDS = 5  # below par, to measure how closely the file's yields agree with ours
_MATCHING_STEPS = 5
_TOO_LONG = 1.1  # times a fixed coupon's duration
_FIGURES = {
    "workout": "effective maturity",
    "ytw": "yield to worst",
    "ytc": "yield to call",
    "duration": "duration",
}
_PLAIN_CALL = {"call_style": calls.BERMUDAN, "put_style": calls.EUROPEAN, "index": NONE}


def _years_at_yield(coupon: Floats, price: Floats, rate: Floats, frequency: Ints) -> Floats:
    """The years to repayment at par that give a bond this yield.

    A bond's premium is the annuity of its excess coupon: price - 100 = (coupon - rate) (1 - v) 100 / rate,
    where v is the discount factor to repayment. That gives v, and so the time.
    """
    with np.errstate(all="ignore"):
        return (
            -np.log1p((100 - price) * rate / (coupon - rate) / 100)
            / np.log1p(rate / frequency / 100)
            / frequency
        )


def _years_at_duration(coupon: Floats, price: Floats, duration: Floats, longest: Floats) -> Floats:
    """The life at which a semi-annual bond at this price has this modified duration, by bisection."""

    def duration_of(years: Floats) -> Floats:
        def value(rate: Floats) -> Floats:
            discount = (1 + rate / 2) ** (-2 * years)
            return coupon * (1 - discount) / rate + 100 * discount

        rate, bump = np.full(len(coupon), 0.05), 1e-6
        for _ in range(8):  # Newton's method on the logarithm of the price, whose slope is the duration
            slope = np.log(value(rate) / value(rate + bump)) / bump
            rate = np.clip(rate + np.log(value(rate) / price) / slope, -0.5, 5)
        return slope

    low, high = np.full(len(coupon), 0.02), longest
    for _ in range(16):
        middle = (low + high) / 2
        short = duration_of(middle) < duration
        low, high = np.where(short, middle, low), np.where(short, high, middle)
    return high


def _in_percent(yields: Floats, coupon: Floats) -> Floats:
    known = ~np.isnan(yields)
    decimals = known.any() and np.median(np.abs(yields[known])) < 0.2 and np.median(coupon[known]) > 1
    return 100 * yields if decimals else yields


def _own_yield_gap(gaps: Floats, price: Floats) -> float:
    """How far a yield to worst must lie below our yield to maturity to show a call.

    Below par the two are the same yield, so those bonds show how closely the file's conventions match ours.
    """
    known = np.abs(gaps[(price < 100) & ~np.isnan(gaps)])
    if len(known) < _ENOUGH_BONDS:
        return _OWN_YIELD_GAP
    return float(np.clip(3 * np.quantile(known, 0.9), 2 * _YIELD_GAP, _OWN_YIELD_GAP))


def _model_durations(terms: Terms, context: PricingContext, first_call: Ints) -> Floats:
    """Effective durations of bonds that are callable at par from these days on, to within a few percent."""
    terms = terms.replace(call_date=When.dated(first_call))
    quiet = replace(context, problems=Problems(context.problems.names))
    batch = ExercisedBonds(terms.replace(size=np.ones(len(terms))), quiet, bond_legs(terms, quiet)).batch()
    value, timed = (
        sum(part.times(((part.pay - context.day) / 365) ** power).totals(len(terms)) for part in batch.flows)
        for power in (0, 1)
    )
    return timed / value / (1 + context.curve.quotes.mean() / 200)


def _calls_at_duration(terms: Terms, context: PricingContext, duration: Floats, latest: Ints) -> Ints:
    """The first call dates, up to `latest`, that give these effective durations, by false position.

    The result is `NO_DAY` where even a call at the usual notice leaves the duration too long.
    """
    low = np.full(len(terms), context.day + calls.USUAL_NOTICE)
    high = np.maximum(latest, context.day + calls.USUAL_NOTICE + 1)
    under, over = (_model_durations(terms, context, days) - duration for days in (low, high))
    found = np.where(under > 0.02 * duration, NO_DAY, np.where(under >= 0, low, high))
    rows = np.flatnonzero((under < 0) & (over > 0))
    low, high, under, over = (each[rows] for each in (low, high, under, over))
    for _ in range(_MATCHING_STEPS):
        if not len(rows):
            break
        found[rows] = days = np.rint(low + (high - low) * under / (under - over)).astype(np.int64)
        gap = _model_durations(terms[rows], context, days) - duration[rows]
        low, under = np.where(gap < 0, days, low), np.where(gap < 0, gap, under)
        high, over = np.where(gap < 0, high, days), np.where(gap < 0, over, gap)
        going = np.abs(gap) > 0.01 * duration[rows]
        rows, low, high, under, over = (each[going] for each in (rows, low, high, under, over))
    return found


class _Workouts:
    """The workout dates that some bonds' published figures imply, as of the day of those figures.

    `day` is when each bond is expected to be repaid, or `NO_DAY`, and `source` names the figure that shows
    it. `duration` is the published duration where that shows an early repayment, and otherwise NaN.
    `to_maturity` is our modified duration to maturity.
    """

    def __init__(self, terms: Terms, frame: pd.DataFrame, today: int) -> None:
        maturity, price = terms.maturity.day, np.nan_to_num(terms.price, nan=100)
        ytm, self.to_maturity = yield_measures(terms, np.full(len(terms), today), price)[:2]
        life, stated_ytm = (maturity - today) / 365.25, _in_percent(published(frame, "ytm"), terms.coupon)
        worst = _in_percent(published(frame, "ytw"), terms.coupon)
        least_gap = np.where(np.isnan(stated_ytm), _own_yield_gap(ytm - worst, price), _YIELD_GAP)
        stated_ytm = np.where(np.isnan(stated_ytm), ytm, stated_ytm)
        years = {}
        for name in ("ytw", "ytc"):
            rate = _in_percent(published(frame, name), terms.coupon)
            gap = stated_ytm - rate if name == "ytw" else np.abs(stated_ytm - rate)
            shown = (gap > least_gap) & (np.abs(price - 100) > 0.1) & (life > 1)
            years[name] = np.where(shown, _years_at_yield(terms.coupon, price, rate, terms.frequency), np.nan)

        stated = published(frame, "duration")
        # Publishers' durations of one bond differ by a few percent, and by more at the long end.
        short = (stated > 0) & (stated < self.to_maturity * np.where(life < 12, 0.95, 0.9))
        short &= (stated < self.to_maturity - 0.25) & (ytm < HIGHEST_USUAL_SPREAD / 100)
        years["duration"] = np.full(len(terms), np.nan)
        years["duration"][short] = _years_at_duration(
            *(x[short] for x in (terms.coupon, price, stated, life))
        )
        self.duration = np.where(short, stated, np.nan)

        days = {
            name: today + np.ceil(365.25 * np.nan_to_num(x, posinf=0, neginf=0).clip(0))
            for name, x in years.items()
        }
        days["workout"] = workout_days(frame, today)
        self.day, self.source = np.full(len(terms), NO_DAY), np.full(len(terms), "", dtype=object)
        for name in ("ytc", "ytw", "workout", "duration"):
            shown = (days[name] > today) & (days[name] < maturity - _LEAST_GAP)
            # Later figures override earlier ones. But a duration sets the day only if nothing better does.
            if name == "duration":
                self.duration[~shown] = np.nan
                shown &= (self.day == NO_DAY) | (self.source == "ytc")
            self.day[shown], self.source[shown] = days[name][shown], name

    def only(self, rows: Mask) -> "_Workouts":
        """The workouts of some of the bonds."""
        part = copy(self)
        vars(part).update({name: column[rows] for name, column in vars(self).items()})
        return part


def _early_ends(terms: Terms, mapper: Mapper, workouts: _Workouts, today: int) -> Changes:
    """For bonds that are expected to be repaid early: a first call date, or else a day of repayment."""
    resets = mapper.book.fixed_to_floating[terms.row]
    may_call = ~resets & ((terms.maturity.day - workouts.day > _NEAR_MATURITY) | (workouts.source == "ytc"))
    first_call = np.where(
        may_call & ((workouts.source == "ytc") | ~(terms.price <= 100)), workouts.day, NO_DAY
    )
    snapshot = mapper.snapshot if today == mapper.snapshot.day else mapper.market.snapshot(mapper.book.as_of)
    unloaded = terms.with_loadings(dict.fromkeys((SPREAD, VOL), Loadings.none(len(terms))))
    for code in codes_in_use(terms.curve[may_call]):
        rows, curve = may_call & (terms.curve == code), snapshot.curves.get(mapper.labels[code])
        if curve is None or np.isnan(snapshot.atm_volatility(curve.name, np.ones(1), np.ones(1))[0]):
            first_call[rows] = NO_DAY
            continue
        levels = np.full(len(mapper.labels), np.nan)
        context = PricingContext(
            snapshot, today, tuple(mapper.labels), levels, mapper.problems, [], curve, curve.currency
        )
        rows = np.flatnonzero(rows & ~np.isnan(workouts.duration))
        for part in in_blocks(rows, expected_flows(terms[rows], today)) if len(rows) else ():
            first_call[part] = _calls_at_duration(
                unloaded[part], context, workouts.duration[part], workouts.day[part]
            )
    called = first_call != NO_DAY
    source = np.where(called & ~np.isnan(workouts.duration), "duration", workouts.source)
    for name, figure in _FIGURES.items():
        text = f"With no call date, but a published {figure} that shows an early end, so taken to be"
        mapper.assume(
            terms, (source == name) & called, f"{text} callable at par from the day that it implies"
        )
        mapper.assume(terms, (source == name) & ~called, f"{text} repaid on the day that it implies")
    cycle = np.where(called | terms.cycle.given, terms.cycle.day, terms.maturity.day)
    days = {"call_date": first_call, "redeemed": np.where(called, NO_DAY, workouts.day), "cycle": cycle}
    return {name: When.dated(each) for name, each in days.items()}


@register
class PublishedBond(Bond):
    """A bond with published figures that may show a call. It resolves to a `Bond` or a `StructuredBond`."""

    columns = (*Bond.columns, *(x for x in calls.COLUMNS if x.name in ("callable", "call_price")))
    prices = (CALL,)

    @staticmethod
    def claims(cells: BookCells) -> Mask:
        """The rows with such a figure, unless they give the terms of their calls."""
        found = has_signs(cells)
        return found & ~StructuredBond.claims(cells) if found.any() else found

    @staticmethod
    def resolve(terms: Terms, mapper: Mapper) -> Changes:
        """Infer calls from the figures. Government bonds are assumed to have none."""
        Bond.resolve(terms, mapper)
        day, as_of = mapper.snapshot.day, mapper.book.as_of
        today = (
            to_day(as_of) if as_of and mapper.market.dates[0].date() <= as_of < mapper.market.as_of else day
        )
        start, maturity = bond_dates(terms, day)
        dated = terms.replace(
            start=When.dated(start),
            maturity=When.dated(maturity),
            product=np.full(len(terms), terms.products.index(StructuredBond)),
            **{name: np.full(len(terms), code) for name, code in _PLAIN_CALL.items()},
        )
        rows = (terms.credit_class != GOVERNMENT) & (terms.curve != NONE) & (terms.amortisation == BULLET)
        rows = np.flatnonzero(rows & (maturity > today + 2 * _LEAST_GAP) & ~np.isnan(terms.coupon))
        changes = [(np.arange(len(terms)), {"product": terms.products.index(Bond)})]
        if len(rows):
            own = dated[rows]
            workouts = _Workouts(own, mapper.cells.frame.iloc[own.row], to_day(as_of) if as_of else day)
            _check_later_floating(own, mapper, workouts)
            early = workouts.day > today
            if early.any():
                own, found = own[early], _early_ends(own[early], mapper, workouts.only(early), today)
                found |= resolve_calls_and_puts(own.replace(**found), mapper)
                found["payments_vary"] |= found["redeemed"].given
                changes.append((rows[early], found | _PLAIN_CALL | {"product": own.product}))
        updated = terms.updated(changes)
        return {name: getattr(updated, name) for _, each in changes for name in each}


def _check_later_floating(terms: Terms, mapper: Mapper, workouts: _Workouts) -> None:
    """Refuse a fixed-to-floating bond whose published duration is longer than a fixed coupon could give."""
    stated = published(mapper.cells.frame.iloc[terms.row], "duration")
    cause = (
        "it has a fixed coupon that later floats, but no reset date. Its duration is given as {:g}, "
        "where a coupon fixed to maturity has only {:.1f}. Give next_reset and margin."
    )
    odd = mapper.book.fixed_to_floating[terms.row] & (stated > _TOO_LONG * workouts.to_maturity)
    mapper.lacking.flag(terms, odd, cause, stated, workouts.to_maturity)
