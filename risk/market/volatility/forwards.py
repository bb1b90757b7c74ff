"""Forward swap rates at the nodes of a surface, for quotes whose meaning depends on them."""

import numpy as np

from risk.core.arrays import Floats
from risk.dates.daycounts import ACT_360
from risk.market.curve import Curve
from risk.market.indices import overnight_index


def forward_rates(curve: Curve, expiry: Floats, tenor: Floats, log_changes: Floats | None = None) -> Floats:
    """The rates as decimals of swaps with these starts and lengths in years, whatever days those fall on.

    With `log_changes` of the curve's pillars, pillar x scenario, the result is swap x scenario.
    """
    index = curve.index or overnight_index(curve.currency)
    count = np.maximum(np.rint(tenor * index.fixed_frequency), 1).astype(np.int64)
    swap, first = np.repeat(np.arange(len(count)), count), np.cumsum(count) - count
    length = (tenor / count)[swap]
    start = 365 * expiry[swap] + 365.25 * length * (np.arange(len(swap)) - first[swap])
    end = start + 365.25 * length

    def discount(of: Curve, days: Floats) -> Floats:
        logs = of.log_discount(days)[:, None]
        if log_changes is not None and of is curve:
            logs = logs + curve.log_moves(days, log_changes)
        return np.exp(logs)

    paid = discount(curve.discount_curve or curve, end)
    floating = np.add.reduceat((discount(curve, start) / discount(curve, end) - 1) * paid, first)
    accrual = length * (365.25 / 360 if index.fixed_day_count == ACT_360 else 1)
    rates = floating / np.add.reduceat(accrual[:, None] * paid, first)
    return rates[:, 0] if log_changes is None else rates
