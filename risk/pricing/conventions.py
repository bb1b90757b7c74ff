"""Gives each bond its market's conventions, and finds the bonds that are on their own government's curve."""

from collections.abc import Mapping

import numpy as np

from risk.core.arrays import Ints, Mask
from risk.dates.calendars import CALENDARS
from risk.dates.daycounts import DAY_COUNTS
from risk.dates.days import NO_DAY, is_month_end, join, split
from risk.market.bond_markets import BondMarket, bond_markets, curve_governments, governments, is_credit_curve
from risk.pricing.issuers import ABROAD, CORPORATE, GOVERNMENT, KINDS, UNKNOWN, Issuers
from risk.pricing.terms import NONE, Terms, When, cases

CurveNames = tuple[str, str, str]
"""A curve's currency, name and source."""


def market_of(kind: int, country: int, curve: CurveNames) -> BondMarket:
    """The market of a bond on a curve, from its issuer's kind and country."""
    markets, currency = bond_markets(), curve[0]
    at_home = country >= 0 and governments()[country].currency == currency
    if kind == GOVERNMENT and not at_home and country != NONE:
        kind = CORPORATE  # a government that borrows abroad does so as a company does
    if kind != GOVERNMENT:
        for market in markets.values():
            if market.currency == currency and KINDS[kind] in market.issuers:
                return market
    own = (country,) if at_home else curve_governments(*curve)
    return markets[governments()[own[0]].market if own else "other"]


def is_own_curve(kind: int, country: int, curve: CurveNames) -> bool:
    """Whether the bond is a government's and the curve is that government's, or its currency's swaps."""
    if kind != GOVERNMENT or is_credit_curve(curve[1]):
        return False
    own = curve_governments(*curve)
    return country == NONE or country in own or (country == ABROAD and not own)


def with_conventions(
    terms: Terms, issuers: Issuers, curve: Ints, curves: Mapping[int, CurveNames]
) -> tuple[Terms, Mask]:
    """Fill securities' blank conventions from their markets. Also returns those on their government's curve.

    `curve` is each position's key in `curves`, or `NONE`. Five terms are added. `record_calendar_days` says
    that ex-dividend days are calendar days (see `record_dates`). `trade_calendar` is the calendar of
    settlement. `floored` marks a market whose linkers repay at least par. `distressed` comes from `issuers`.
    `cycle` is a regular coupon date, for a bond whose maturity is not one.
    """
    security = terms.trait("is_security") & (curve != NONE)
    curve = np.where(security, curve, NONE)
    case, example = cases(curve, issuers.kind, issuers.country)
    found = [
        (int(issuers.kind[i]), int(issuers.country[i]), curves.get(curve[i], ("", "", ""))) for i in example
    ]
    markets = [market_of(*each) for each in found]

    def by_row(values: list[int] | list[bool]) -> Ints:
        return np.array(values, dtype=np.int64)[case]

    def filled(stated: Ints, usual: Ints, rows: Mask | bool) -> Ints:
        return np.where(rows & (stated == NONE), usual, stated)

    fixed, usual = terms.trait("is_fixed_coupon"), by_row([market.frequency for market in markets])
    frequency, has_coupons = filled(terms.frequency, usual, fixed), fixed & terms.declares("frequency")
    # A bond of an unknown issuer that amortises or pays at another frequency is not one of the government's,
    # such as a gilt. So it does not get the government's ex-dividend period.
    typical = (issuers.kind != UNKNOWN) | ((frequency == usual) & (terms.amortisation == 0))
    record_days = np.where(typical, by_row([market.record_days for market in markets]), 0)
    calendars = [CALENDARS.index(currency) if currency in CALENDARS else 0 for *_, (currency, _, _) in found]
    terms = terms.replace(
        frequency=frequency,
        day_count=filled(
            terms.day_count, by_row([DAY_COUNTS.index(m.day_count) for m in markets]), has_coupons
        ),
        settlement_days=filled(terms.settlement_days, by_row([m.settlement_days for m in markets]), True),
        ex_dividend_days=np.where(has_coupons, filled(terms.ex_dividend_days, record_days, has_coupons), 0),
        record_calendar_days=by_row([m.record_calendar_days and m.record_days > 0 for m in markets]) > 0,
        trade_calendar=by_row(calendars),
        floored=by_row([market.floor for market in markets]) > 0,
        distressed=issuers.distressed,
        cycle=_odd_cycles(terms, frequency),
    )
    return terms, security & (by_row([is_own_curve(*each) for each in found]) > 0)


def _odd_cycles(terms: Terms, frequency: Ints) -> When:
    """A regular coupon date of each bond whose last period is odd: its penultimate, or else its first."""
    cycle = np.maximum(terms.first_coupon.day, terms.penultimate_coupon.day)
    rows = np.flatnonzero((cycle != NO_DAY) & (terms.maturity.day != NO_DAY))
    maturity = terms.maturity.day[rows]
    (month, day), cycle_month = split(maturity), split(cycle[rows])[0]
    regular = (month - cycle_month) % (12 // frequency[rows]) == 0
    regular &= join(cycle_month, np.where(is_month_end(maturity), 31, day)) == cycle[rows]
    cycle[rows[regular]] = NO_DAY
    return When.dated(cycle)
