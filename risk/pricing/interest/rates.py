"""The months of a projection, and the market rates that hold in each of them under some scenarios."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.dates.days import is_month_end, join, split
from risk.market.curve import Curve

LONGEST_TERM = 600
"""In months. Longer business is renewed at this term's rate."""
DAYS_A_MONTH = 365 / 12
_KEY_SHAPE = (10_000, LONGEST_TERM + 1, 13, 366)  # curve, term, period, basis


def month_ends(day: int, months: int) -> Ints:
    """Today and the same day of each later month. From the last day of a month, they are last days too."""
    month, date = split(np.array([day]))
    return join(month + np.arange(months + 1), np.where(is_month_end(np.array([day])), 31, date))


def rate_keys(curve: int, term: Ints | int, period: Ints | int, basis: Ints | int) -> Ints:
    """Pack the description of each market rate into one integer, its key.

    `curve` is a place among the snapshot's curves. A rate is fixed for a `term` of months, or is overnight if
    that is 0. It is paid every `period` months, on a `basis` of 360 or 365 days a year.
    """
    term = np.minimum(term, LONGEST_TERM)
    period = np.where(term > 0, np.clip(period, 1, np.maximum(term, 1)), period)
    return np.asarray(np.ravel_multi_index(np.broadcast_arrays(curve, term, period, basis), _KEY_SHAPE))


def terms_of(keys: Ints) -> tuple[Ints, Ints]:
    """Each rate's term in months, and its days a year."""
    _, term, _, basis = np.unravel_index(keys, _KEY_SHAPE)
    return term, basis


class MonthlyCurves:
    """Curves that hold for a month at a time. Here they stay as they are today, and subclasses move them.

    Parameters
    ----------
    curves : mapping of Curve by name
        All those of the snapshot, in its order.
    months : int
        The length of the projection.
    count : int
        The number of scenarios.

    Attributes
    ----------
    edges : array of int
        The day numbers on which the months begin, and the last one ends.
    """

    def __init__(self, curves: Mapping[str, Curve], months: int = 1, count: int = 1) -> None:
        self.curves, self.months, self.count = list(curves.values()), months, count
        self.edges = month_ends(self.curves[0].day, months)

    def log_discounts(self, curve: Curve, ahead: Floats) -> Floats:
        """Give a curve as it stands in each month.

        Parameters
        ----------
        curve : Curve
            Today's.
        ahead : array
            Days from the middle of a month.

        Returns
        -------
        array, ahead x month x scenario
            Log discount factors. The last two axes may have a length of 1.
        """
        return curve.log_discount(ahead)[:, None, None]

    @cached_property
    def today(self) -> "MonthlyCurves":
        """Today's curves, as one month of one scenario."""
        return MonthlyCurves({curve.name: curve for curve in self.curves})

    def rates(self, keys: Ints) -> Floats:
        """Work out market rates.

        A rate with a term is the par coupon, which over one period is the simple rate of a term index. The
        overnight rate is given as the simple rate that it compounds to over a period.

        Parameters
        ----------
        keys : array of int
            From `rate_keys`.

        Returns
        -------
        array, key x month x scenario
            In percent.
        """
        distinct, place = np.unique(keys, return_inverse=True)
        curve, term, period, basis = np.unravel_index(distinct, _KEY_SHAPE)
        table = np.empty((len(distinct), self.months, self.count))
        for code in np.unique(curve).tolist():
            ahead = np.maximum(np.arange(term[curve == code].max() + 1) * DAYS_A_MONTH, 1)
            logs = self.log_discounts(self.curves[code], ahead)
            for step in np.unique(period[curve == code]).tolist():
                own, days = (curve == code) & (period == step), max(step * DAYS_A_MONTH, 1)
                table[own & (term == 0)] = np.expm1(-logs[0] * days) / days
                if (own := own & (term > 0)).any():
                    table[own] = _par_rates(np.exp(logs[: term[own].max() + 1]), step)[term[own]]
        table *= 100 * basis[:, None, None]
        return table[place]


def _par_rates(discounts: Floats, period: int) -> Floats:
    """Par coupons per day for each term in months, from monthly discount factors.

    The par coupon is (1 - D(term)) / annuity. Coupons are counted back from the end, so any short period is
    the first, and each term's annuity is that of the term one period shorter plus one more coupon.
    """
    annuity = discounts * (np.clip(np.arange(len(discounts)), 1, period) * DAYS_A_MONTH)[:, None, None]
    for first in range(1, period + 1):
        np.cumsum(annuity[first::period], axis=0, out=annuity[first::period])
    return (1 - discounts) / annuity
