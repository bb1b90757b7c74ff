"""Mortgage pools that pay down at the mortgage rates of a path.

The aged pricer assumes that pools prepay at today's mortgage rate until the horizon. A path's own rates leave
a different balance. Principal that is repaid early comes back at par and earns nothing more, whereas it would
have been worth the pool's price at the end. So, beyond the aged pricer's P&L, a path adds

    (the path's balance - the unmoved market's balance) x (the final price - 1)
    + the interest on that difference up to the horizon.

Speeds and prices are computed on a grid of parallel shifts, and interpolated at the path's move of the
mortgage rate.
"""

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.pricing.ageing.parts import Part
from risk.pricing.ageing.timeline import Timeline
from risk.pricing.engines.mortgages.pools import Pools
from risk.pricing.engines.mortgages.prepayment import fitted_parameters, rate_days
from risk.pricing.engines.mortgages.rates import MortgageRate, blend, reading_days
from risk.pricing.pricer import Pricer

_SPEED_RUNGS = np.array([-700.0, -450, *range(-300, 301, 25), 450, 700])  # bp
_PRICE_RUNGS = np.array([-700.0, -300, -150, 0, 150, 300, 700])
_MOST_RUNS = 12  # runs of months. The months of a run share one mortgage rate


class Prepayments(Part):
    """The P&L that paths add to the aged `pricer` of some pools on one curve. Its `values` are 0."""

    def __init__(self, rows: Ints, pricer: Pricer, timeline: Timeline) -> None:
        self.rows, self.pricer, self.values, self._timeline = rows, pricer, np.zeros(len(rows)), timeline
        terms, today = pricer.resolved.terms, timeline.today
        curve = today.curves[pricer.resolved.labels[terms.curve[0]]]
        pools, reads = Pools(terms, today.day, today.day), reading_days(np.zeros(1, dtype=np.int64))
        self._currency = curve.currency
        self._rate = 100 * blend(timeline.log_discounts(curve.name, reads[:, 0]))

        paid = pools.live & (pools.pay[pools.calendar] <= timeline.end)
        months = int(np.flatnonzero(paid.any(axis=0)).max(initial=0)) + 1
        speeds = _speeds(pools, MortgageRate(today, curve))
        unmoved = speeds[_SPEED_RUNGS.searchsorted(0)]
        opening, closing = pools.balances(unmoved)
        face = terms.size * today.levels.get(pricer.positions.fx[0], 1.0)
        interest = (opening * paid)[:, :months] * (face * terms.coupon / 1200)[:, None]
        # For each shift, pool and month: the share that survives, over the share that does in the unmoved
        # market.
        kept = np.where(paid, (1 - speeds) / (1 - unmoved), 1)[:, :, :months]
        runs = np.array_split(np.arange(months), min(months, _MOST_RUNS))
        self._timing = np.array([timeline.on(rate_days(pools.months[run])).mean(axis=0) for run in runs])
        self._kept = [kept[:, :, run].prod(axis=2).T for run in runs]
        # A month's interest is on its opening balance. Balances are known only at the two ends of a run, so
        # the run's interest is shared between those ends.
        shares = [np.arange(len(run)) / len(run) for run in runs]
        self._interest = np.zeros((len(runs) + 1, len(rows), 1))
        for place, (run, later) in enumerate(zip(runs, shares, strict=True)):
            self._interest[place : place + 2, :, 0] += np.array([1 - later, later]) @ interest[:, run].T

        balance = face * np.where(paid, closing, 1).min(axis=1)
        shocks = np.outer(_PRICE_RUNGS, pricer.unit_shock("rates"))
        self._premium = _unpaid(pricer)[:, None] + pricer.pnl_by_position(shocks, scale_back=True).T
        self._premium -= balance[:, None]

    def by_position(self, paths: Floats) -> Floats:
        """Position x path."""
        used = np.flatnonzero(self._rate)
        moves = (paths[:, :, used] @ self._rate[used]).T
        ratio, added = np.ones((len(self.rows), len(paths))), np.zeros((len(self.rows), len(paths)))
        for move, kept, interest in zip(self._timing @ moves, self._kept, self._interest[1:], strict=True):
            ratio *= kept @ _between(_SPEED_RUNGS, move)
            added += interest * ratio
        premium = self._premium @ _between(_PRICE_RUNGS, moves[-1])
        added += (ratio - 1) * premium - self._interest[1:].sum(axis=0)
        return added * self._timeline.fx_growth(self._currency, paths)


def _speeds(pools: Pools, mortgage_rate: MortgageRate) -> Floats:
    """Rung x pool x month: the share that prepays if the mortgage rate moves by each rung from today on."""
    from risk.pricing.engines.mortgages import kernels

    days = rate_days(pools.months)
    rates = np.nan_to_num(mortgage_rate.past(days), nan=mortgage_rate.today)
    shares = pools.fast_share(mortgage_rate)
    shifted = rates + np.outer(_SPEED_RUNGS / 100, days > pools.day)
    model = fitted_parameters()
    return np.array(
        [kernels.on_one_path(model, pools.borrowers, pools.start, each, shares)[0] for each in shifted]
    )


def _unpaid(pricer: Pricer) -> Floats:
    """By position: the value of what an aged pricer has yet to be paid."""
    count, day = len(pricer.values), pricer.snapshot.day
    flows = (each.unpacked() for each in pricer._valuation.flows)
    return sum((each.times(each.pay > day).totals(count) for each in flows), np.zeros(count))


def _between(rungs: Floats, moves: Floats) -> Floats:
    """Shift x move: the weights that interpolate linearly between the shifts `rungs`."""
    return np.array([np.interp(moves, rungs, unit) for unit in np.eye(len(rungs))])
