"""Caplets' volatilities, stripped from the flat volatilities at which caps are quoted.

A flat volatility prices every caplet of its cap, so it is an average over them. Going through the maturities
in turn, the caplets that a cap adds to the one before take the single volatility that makes up its price.
Every quoted cap is then worth what its flat volatility says, unless no volatility is low enough for that.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from risk.core.arrays import Floats
from risk.dates.daycounts import year_fractions
from risk.market.curve import Curve
from risk.market.indices import overnight_index
from risk.market.tenors import parse_tenor
from risk.market.volatility.formulas import days_in_arrears, solve_rising, time_value
from risk.market.volatility.grid import bracket, fill_along
from risk.market.volatility.quotes import STRIKE

_LEAST_SHARE, _MOST_SHARE = 0.1, 10  # bounds on a caplet's volatility, over its cap's normal one
_NEGLIGIBLE = 1e-14  # a time value per 1 of notional that says nothing of a volatility


@dataclass(frozen=True, eq=False)
class CapletSurface:
    """Normal volatilities in bp as period x strike, from the quotes of the day `quoted`.

    `middle` is the years to the middle of each period, and `forward` its rate. `unmatched` counts the quotes
    that no caplet volatility could match, because the shorter caps were already worth too much.
    """

    quoted: int
    middle: Floats
    forward: Floats
    strikes: Floats
    vols: Floats
    unmatched: int

    def volatility(self, middle: Floats, strike: Floats) -> Floats:
        """For caplets by the middle of their periods and their strikes: bilinear, and flat outside."""
        early, late, later = bracket(self.middle, middle)
        low, high, higher = bracket(self.strikes, strike)
        first, second = (
            self.vols[row, low] * (1 - higher) + self.vols[row, high] * higher for row in (early, late)
        )
        return first * (1 - later) + second * later

    def at_the_money(self, middle: Floats) -> Floats:
        """The same at the forward rates."""
        return self.volatility(middle, np.interp(middle, self.middle, self.forward))


def strip_caps(quoted: int, quotes: pd.DataFrame, curve: Curve) -> CapletSurface:
    """Strip caps that start on the curve's spot date. `quotes` has the fields of `Quote` and a `value`.

    Caps on an overnight rate pay quarterly. Those on a term index leave out the first period, which is fixed.
    Quotes at the money are used only if there are none by strike.
    """
    by_strike = (quotes["point"] == STRIKE).any()
    quotes = quotes[quotes["point"] == STRIKE] if by_strike else quotes
    flat = quotes.pivot(index="expiry", columns="strike", values="value").sort_index(
        key=lambda maturities: maturities.map(lambda label: parse_tenor(label).years)
    )
    strikes, maturities = flat.columns.to_numpy() / 100, list(map(parse_tenor, flat.index))
    is_black, shift = bool(quotes["is_black"].iloc[0]), quotes["shift"].iloc[0] / 100

    index, day = curve.index or overnight_index(curve.currency), curve.day
    convention, frequency = index.swap_convention(), index.frequency if index.is_term else 4
    spot = convention.spot(np.full(len(maturities), day))
    ends = convention.maturity(spot, *np.array([(each.months, each.days) for each in maturities]).T)
    periods = convention.periods(spot[:1], ends[-1:], np.array([frequency]), day, spot[:1])
    accrual = year_fractions(
        np.full(len(periods.end), index.day_count), periods.start, periods.end, periods.icma_year
    )
    forward = (curve.discount(periods.start) / curve.discount(periods.end) - 1) / accrual
    annuity = accrual * (curve.discount_curve or curve).discount(periods.pay)
    if index.is_term:
        days = np.maximum(convention.calendar.advance(periods.start, -index.fixing_lag) - day, 0)
        annuity[0] = 0
    else:
        days = days_in_arrears(periods.start - day, convention.calendar.advance(periods.end, -1) - day)
    root_time, middle = np.sqrt(days / 365), (periods.start + periods.end) / 2

    def value(rows: slice, strike: Floats, vols: Floats, black: bool = False) -> Floats:
        deviation = vols * root_time[rows, None]
        if black:
            rates = np.maximum(forward[rows, None] + shift, 1e-8), np.maximum(strike + shift, 1e-8)
            return annuity[rows] @ time_value(*rates, deviation, is_black=True)
        return annuity[rows] @ time_value(forward[rows, None], strike, deviation)

    vols, done, unmatched = np.empty((len(forward), len(strikes))), 0, 0
    for end, quote in zip(ends, fill_along(strikes, flat.to_numpy()), strict=True):
        count = max(int(np.searchsorted(middle, end)), 1)
        whole, known, added = slice(count), slice(done), slice(done, count)
        if not annuity[added].any():
            continue
        rate = annuity[whole] @ forward[whole] / annuity[whole].sum()
        strike = strikes if by_strike else np.array([rate])
        usual = quote * np.sqrt(np.maximum((strike + shift) * (rate + shift), 1e-6)) if is_black else quote
        price = value(whole, strike, quote, is_black)
        target, least = price - value(known, strike, vols[known]), _LEAST_SHARE * usual
        found = solve_rising(partial(value, added, strike), target, least, _MOST_SHARE * usual)
        is_informative = price > _NEGLIGIBLE
        vols[added], done = np.where(is_informative, found, usual), count
        unmatched += int((is_informative & (found < 1.001 * least)).sum())
    if not done:  # the only cap is one period that is already fixed
        vols[:], done = np.nan, 1
    return CapletSurface(
        quoted, (middle[:done] - day) / 365, forward[:done], strikes, 1e4 * vols[:done], unmatched
    )
