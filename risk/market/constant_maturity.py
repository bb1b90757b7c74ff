"""Total returns of bonds that are bought new at a fixed maturity each period."""

import numpy as np
import pandas as pd

from risk.core.arrays import Floats
from risk.core.errors import check_choice
from risk.market.bootstrap import SOLVED, Bootstrap
from risk.market.moves.arithmetic import interpolated
from risk.market.pillars import SIMPLE_UP_TO, bond_equations, interpolation, tenor_dates
from risk.market.returns import PeriodYields
from risk.market.tenors import Tenor, tenor_years

PARTS = ("total", "carry", "roll", "price")
_ANY_DAY = 11337  # 2001-01-15. One schedule serves every date, so that all are bootstrapped at once.


def total_returns(
    moves: PeriodYields, part: str, coupons_per_year: int | None, scale: float = 1.0
) -> pd.DataFrame:
    """Returns, as fractions, of a new bond at each maturity, bought at a period's start and sold at its end.

    The bond is at par, or is a zero-coupon bond if `coupons_per_year` is None. `scale` turns quotes into
    ACT/365 rates.
    """
    check_choice("part of the return", part, PARTS)
    held = moves.days[:, None] / 365
    left = np.maximum(moves.years - held, 0)
    bought = moves.before * scale / 100

    def earned(curves: Floats | None) -> Floats:
        """The return if the bond is sold on these curves; with None, at the yield at which it was bought."""
        rates = None if curves is None else curves * scale / 100
        sold = (
            bought if rates is None else interpolated(rates, np.array(tenor_years(moves.quoted)), left, True)
        )
        if coupons_per_year is None:
            return np.expm1(bought * (held + left) - sold * left)
        gain = 0 if rates is None else (bought - sold) * _annuities(rates, moves, coupons_per_year)
        bond = (1 + gain) * (1 + sold / coupons_per_year) ** (coupons_per_year * held)
        bill = (1 + bought * (held + left)) / (1 + sold * left)
        return np.where(moves.years <= SIMPLE_UP_TO, bill, bond) - 1

    start, end = moves.curves
    with np.errstate(all="ignore"):
        returns = earned({"carry": None, "roll": start}.get(part, end))
        if part in ("roll", "price"):
            returns -= earned(start if part == "price" else None)
    return moves.table(returns)


def _annuities(rates: Floats, moves: PeriodYields, coupons_per_year: int) -> Floats:
    """The value of 1 a year until each maturity, on each row's bootstrapped par curve; NaN if it has none."""
    step = 1 / coupons_per_year
    schedules = [np.arange(years, 1e-9, -step).round(9) for years in moves.years]
    times = np.unique(np.concatenate(schedules))
    amounts = np.array([np.isin(times, schedule) * np.minimum(times, step) for schedule in schedules])
    days = tenor_dates(_ANY_DAY, tuple(str(Tenor.of_years(max(time, 0.003))) for time in times)) - _ANY_DAY
    distinct = np.diff(tenor_dates(_ANY_DAY, tuple(moves.quoted)), prepend=0) > 0
    annuities = np.full((len(rates), len(schedules)), np.nan)
    known = ~np.isnan(rates) & distinct
    # Dates that quote the same tenors are bootstrapped together.
    patterns = pd.Series([row.tobytes() for row in known], dtype=object)
    for rows in patterns.groupby(patterns).indices.values():
        quoted = known[rows[0]]
        pars = rates[np.ix_(rows, quoted)].T.copy()
        if len(pars) == 1:  # a lone quote is a flat curve
            annuities[rows] = (amounts @ (1 + pars * step) ** (-times[:, None] / step)).T
        elif len(pars):
            equations = bond_equations(_ANY_DAY, tuple(moves.quoted[quoted]), coupons_per_year)
            logs, failed = Bootstrap(equations).solve(pars, -pars * equations.pillar_days[:, None] / 365)
            discounts = np.exp(interpolation(equations.pillar_days, days) @ logs)
            annuities[rows] = np.where(failed == SOLVED, amounts @ discounts, np.nan).T
    return annuities
