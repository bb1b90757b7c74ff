"""A bond's calls and puts: their columns, and the dates and amounts at which it may be redeemed early."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.core.bundled import profile
from risk.dates.days import NO_DAY, add_months
from risk.pricing.columns import BookCells, Column
from risk.pricing.engines.coupons import Coupons, years_accrued
from risk.pricing.engines.dated_values import DatedValues, ranges, read_entries, write_entries
from risk.pricing.engines.exercise import Rights, keyed
from risk.pricing.terms import NONE, Terms, When
from risk.tables import words

STYLES = ("bermudan", "american", "european", "make-whole")
BERMUDAN, AMERICAN, EUROPEAN, MAKE_WHOLE = range(len(STYLES))
USUAL_NOTICE = 30  # days
NEAR = 5  # days: a call date and a coupon date this close are taken to be the same day
# From 30 years after the first call, as on a perpetual, the lattice has one exercise date every 4 years.
_DENSE_YEARS, _SPARSE_YEARS = 30, 4
# Lattice steps in the first year of an American window, if it opens within a year and if it opens later.
# Steps lengthen with the square root of time, up to a coupon period.
_STEPS_SOON, _STEPS_LATER = 8, 4


@lru_cache(maxsize=1024)
def style_named(text: str) -> int | None:
    """The place in `STYLES` of the style that a cell names.

    It is `NONE` for words that name no style, such as "callable" or "no", and None for text that is not
    known.
    """
    known = profile("calls")["styles"]
    found = (name for name, pattern in known.items() if re.fullmatch(pattern, words(text)))
    return next((STYLES.index(name) if name in STYLES else NONE for name in found), None)


def months_named(text: str) -> int | None:
    """The months between call dates for a word such as "quarterly".

    It is `NONE` for a style such as "continuous", and None for text that is not known.
    """
    known = profile("calls")["months"]
    found = (int(months) for months, pattern in known.items() if re.fullmatch(pattern, words(text)))
    return next(found, None if style_named(text) is None else NONE)


def _styles(cells: BookCells, name: str) -> Ints:
    return cells.codes(name, style_named, f"Use one of: {', '.join(STYLES)}.", cells.declares(name))


def _months(cells: BookCells, name: str) -> Ints:
    advice = "Use monthly, quarterly, semi-annual, annual, continuous or once."
    return cells.codes(name, months_named, advice, cells.declares(name))


def _prices(cells: BookCells, name: str) -> Floats:
    """Call or put prices. Exports write 0 where there is none."""
    prices = cells.figures(name)
    return np.where(prices == 0, np.nan, prices) if name in cells.frame else prices


def _dates(cells: BookCells, name: str) -> When:
    """Call or put dates. Words such as "not callable" count as an empty cell."""
    is_none = cells.each(name, lambda text: text == "0" or (text[:1].isalpha() and style_named(text) == NONE))
    return cells.when(name, cells.declares(name) & ~is_none)


def feature_column(name: str, kind: str, hint: str = "", **options: Any) -> Column:
    """A column that is a tag on other products, with the headers that the profile lists for it."""
    options |= {"kind": kind, "help": hint, "synonyms": tuple(profile("calls")["headers"].get(name, ()))}
    if kind == "date":
        options["read"] = _dates
    return Column(name, elsewhere="screened", **options)


def schedule_column(name: str, hint: str) -> Column:
    """A column of dates with a figure each."""
    return feature_column(name, "text", hint, read=read_entries, write=write_entries)


COLUMNS = (
    feature_column("call_date", "date", "A bond's first or next call: a date, or a tenor such as 2Y."),
    feature_column("call_price", "number", "Clean, per 100. Blank means 100.", read=_prices),
    feature_column(
        "call_style", "text", "bermudan (on coupon dates), american, european or make-whole.", read=_styles
    ),
    schedule_column(
        "call_schedule",
        "Dates with prices, such as 2029-06-15 103; 2030-06-15 101.5.",
    ),
    feature_column(
        "call_frequency", "text", "Of calls that are not on coupon dates, such as quarterly.", read=_months
    ),
    feature_column("call_notice", "number", "In days. Blank means none."),
    feature_column("par_call_date", "date", "From this date on, the bond may be called at par on any day."),
    feature_column("put_date", "date", "When the holder may have the bond repaid."),
    feature_column("put_price", "number", "Clean, per 100. Blank means 100.", read=_prices),
    feature_column("put_style", "text", "european (the default), bermudan or american.", read=_styles),
    schedule_column("put_schedule", "Dates with prices."),
    *(feature_column(name, "text") for name in ("callable", "puttable", "make_whole")),
)


@dataclass(frozen=True)
class Side:
    """The calls, or the puts, of some bonds: the `prices` on their stated dates, and each bond's `first` day.

    A date without a price takes the previous price, or else `usual_price`. `style` says whether the right can
    also be exercised on other dates. `months` is the gap between Bermudan dates that are not coupon dates.
    """

    prices: DatedValues
    usual_price: Floats
    first: Ints
    style: Ints
    months: Ints
    is_put: bool

    def price_on(self, owner: Ints, day: Ints) -> Floats:
        """The clean prices of exercise on some days."""
        slack = NEAR * (self.style[owner] != AMERICAN)
        return self.prices.on(owner, day, np.nan_to_num(self.usual_price, nan=100)[owner], slack)

    @property
    def last(self) -> Ints:
        """The last stated day of a European right, and otherwise a day after any maturity."""
        days = np.full(len(self.first), NO_DAY)
        days[self.prices.owner] = self.prices.day
        return np.where((self.style == EUROPEAN) | (days == NO_DAY), days, -NO_DAY)


def sides(terms: Terms, origin: Ints) -> tuple[Side, Side]:
    """The calls and the puts. Tenors count from `origin`."""
    count = len(terms)
    par = np.full(count, 100.0)
    calls = DatedValues.of(
        terms.call_schedule, origin, (terms.call_date, terms.call_price), (terms.par_call_date, par)
    )
    puts = DatedValues.of(terms.put_schedule, origin, (terms.put_date, terms.put_price))
    first = calls.first_days(count)
    first = np.where(first == NO_DAY, NO_DAY, np.maximum(first, terms.earliest_call.day))
    return (
        Side(calls, terms.call_price, first, terms.call_style, terms.call_frequency, False),
        Side(puts, terms.put_price, puts.first_days(count), terms.put_style, np.full(count, NONE), True),
    )


def _distinct(owner: Ints, day: Ints) -> tuple[Ints, Ints]:
    kept = np.unique(keyed(owner, day), return_index=True)[1]
    return owner[kept], day[kept]


def _on_coupon_dates(owner: Ints, day: Ints, ends: tuple[Ints, Ints], floats_from: Ints) -> Ints:
    """Move each day to a coupon date if one is near. While the coupon floats, move it to the next one."""
    at = np.searchsorted(keyed(*ends), keyed(owner, day - NEAR))
    found, end = np.append(ends[0], NONE)[at] == owner, np.append(ends[1], 0)[at]
    return np.where(found & ((end <= day + NEAR) | (day > floats_from[owner])), end, day)


def _american_days(owner: Ints, day: Ints, opens: Ints, until: Ints, today: Ints) -> tuple[Ints, Ints, Mask]:
    """The lattice dates of American windows: their owners, their days, and which are halfway dates.

    They fill the gaps between the sorted days given, and go on up to `until`. Exercise is likeliest just
    after a window opens, so they are evenly spaced in the square root of time.
    """
    later = np.where(np.diff(owner, append=NONE) == 0, np.roll(day, -1), until[owner])
    low, high = (np.sqrt(np.maximum(days - opens[owner], 0)) for days in (day, later))
    density = np.where(opens - today <= 365, _STEPS_SOON, _STEPS_LATER)[owner]
    steps = np.ceil(density * (high - low) / np.sqrt(365) - 0.2).astype(np.int64)
    steps = 2 * np.maximum(steps, 1) * (later > day)
    run, place = ranges(steps)
    root = low[run] + (high - low)[run] * (place // 2 * 2 + np.array([[0], [2]])) / steps[run]
    edges = opens[owner[run]] + np.rint(root**2).astype(np.int64)
    halfway = place % 2 == 1
    days = np.where(halfway, edges.sum(axis=0) // 2, edges[0])
    new = ~halfway | (days > edges[0])
    return owner[run][new], days[new], halfway[new]


def exercise_days(
    side: Side, ends: tuple[Ints, Ints], maturity: Ints, floats_from: Ints, since: Ints, today: Ints
) -> tuple[Ints, Ints, Mask]:
    """The exercise dates of one side: their owners, their days, and which are halfway dates (see `Rights`).

    `ends` has the owners and the end dates of the coupon periods. A date counts if it is after `since`. An
    American window that is already open starts on the day after `today`.
    """
    first, american = side.first, side.style == AMERICAN
    given, stated = first != NO_DAY, side.prices
    opens = np.where(american, np.maximum(first, today + 1), first)
    own_cycle = given & (side.style == BERMUDAN) & (side.months != NONE)
    run, place = ranges(np.where(own_cycle, (maturity - first) // (28 * np.abs(side.months)) + 1, 0).clip(0))
    cycle = add_months(stated.first_days(len(first))[run], place * side.months[run])
    on_coupons = (given & ~own_cycle & (side.style != EUROPEAN))[ends[0]]
    # Far beyond a perpetual's first call, a few dates do as well as all of them.
    years = (ends[1] - np.maximum(first, today)[ends[0]]) / 365
    count = np.bincount(ends[0], minlength=len(first))
    from_last = count[ends[0]] - 1 - ranges(count)[1]
    a_year = np.rint(count * 365 / np.maximum(maturity - today, 365)).astype(np.int64).clip(1)
    on_coupons &= (years < _DENSE_YEARS) | (from_last % (_SPARSE_YEARS * a_year[ends[0]]) == 0)

    owner = np.concatenate([stated.owner, run, ends[0][on_coupons], np.flatnonzero(american & given)])
    day = np.concatenate([stated.day, cycle, ends[1][on_coupons], opens[american & given]])
    fixed_window = american[owner] & (day <= floats_from[owner])
    day = np.where(fixed_window, day, _on_coupon_dates(owner, day, ends, floats_from))
    counts = (day >= opens[owner] - NEAR * ~fixed_window) & (day > since[owner]) & (day < maturity[owner])
    owner, day = _distinct(owner[counts], day[counts])

    window = american[owner] & (day < floats_from[owner])
    between = _american_days(owner[window], day[window], opens, np.minimum(maturity, floats_from), today)
    dated = owner[~window], day[~window], np.zeros((~window).sum(), dtype=bool)
    owner, day, halfway = map(np.concatenate, zip(between, dated, strict=True))
    kept = np.unique(keyed(owner, day), return_index=True)[1]
    return owner[kept], day[kept], halfway[kept]


@dataclass(frozen=True)
class Periods:
    """All the coupon periods of some bonds, sorted. Fixed ones accrue at `rate`, which is a decimal.

    `balance` is outstanding during each period, and `principal` is repaid at its end.
    """

    coupons: Coupons
    rate: Floats
    balance: Floats
    principal: Floats

    def redemptions(self, terms: Terms, owner: Ints, day: Ints, price: Floats) -> tuple[Ints, Floats, Floats]:
        """For redemptions on some days at clean prices: the pay days, the principal, and the amounts paid."""
        coupons = self.coupons
        period = np.searchsorted(keyed(coupons.owner, coupons.end), keyed(owner, day))
        at_end = coupons.end[period] == day
        principal = self.balance[period] - at_end * self.principal[period]
        accrued = np.where(at_end, 0, self.rate[period] * years_accrued(terms, coupons, period, day))
        return np.where(at_end, coupons.pay[period], day), principal, principal * (price / 100 + accrued)


def bond_rights(
    terms: Terms, both: tuple[Side, Side], periods: Periods, floats_from: Ints, since: Ints | int, day: int
) -> tuple[Rights, Floats]:
    """The calls and puts that can still be exercised, and the principal that each would repay."""
    coupons, notice = periods.coupons, np.nan_to_num(terms.call_notice).astype(np.int64)
    maturity = np.full(len(terms), NO_DAY)
    maturity[coupons.owner] = coupons.end
    parts, principals = [], []
    for side in both:
        ends = coupons.owner, coupons.end
        owner, days, halfway = exercise_days(side, ends, maturity, floats_from, since + notice, day + notice)
        pay, principal, amount = periods.redemptions(terms, owner, days, side.price_on(owner, days))
        is_put = np.full(len(owner), side.is_put)
        parts.append(Rights(owner, days, days - notice[owner], pay, amount, is_put, halfway))
        principals.append(principal)
    # A holder who is called below that day's put price would put instead, so the call costs the put price.
    calls, puts = parts
    _, call, put = np.intersect1d(keyed(calls.owner, calls.day), keyed(puts.owner, puts.day), True, True)
    calls.amount[call] = np.maximum(calls.amount[call], puts.amount[put] * (1 + 1e-9))
    return Rights.joined(parts), np.concatenate(principals)
