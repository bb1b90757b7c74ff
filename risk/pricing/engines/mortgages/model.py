"""Expected payments of pools that follow the prepayment model, today and in scenarios."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.core.parallel import run_tasks
from risk.pricing.engines.mortgages.cohorts import CohortWeights, on_grid
from risk.pricing.engines.mortgages.pools import Pools
from risk.pricing.engines.mortgages.prepayment import Borrowers, fitted_parameters, rate_days
from risk.pricing.engines.mortgages.rates import MortgageRate, Paths, blend, reading_days
from risk.pricing.flows import DateFactors, ModelShocks, PathModel

_WORTH_THREADS = 200_000  # pools times months


@dataclass(frozen=True)
class Simulation:
    """The cohorts of some pools on Hull-White paths.

    `forward` is the forward mortgage rate of each month from `start`, and `reads` has the days ahead whose
    discount factors give it. `sigma` is the short rate's volatility, and `per_bp` is its change for 1 bp of
    the key swaption's volatility.
    """

    cohorts: Borrowers
    mix: CohortWeights
    start: int
    forward: Floats
    reads: Ints
    paths: Paths
    sigma: float
    per_bp: float

    @classmethod
    def of(
        cls, pools: Pools, mortgage_rate: MortgageRate, mean_reversion: float, sigma: float, per_bp: float
    ) -> "Simulation":
        """Set the pools up on a day's mortgage rate."""
        days = rate_days(pools.months)
        cohorts, mix = on_grid(pools.borrowers, pools.fast_share(mortgage_rate), pools.start)
        forward = np.nan_to_num(mortgage_rate.forward(days), nan=mortgage_rate.today)
        # No scenario moves the rate of a month whose borrowers have already applied for their new loans.
        reads = reading_days(days - pools.day) * (days >= pools.day)
        paths = Paths(days - pools.day, mean_reversion)
        return cls(cohorts, mix, pools.start, forward, reads, paths, sigma, per_bp)

    @cached_property
    def _unshocked(self) -> tuple[Floats, Floats]:
        """The paths at today's volatility. Most runs use them, and they are most of a small book's cost."""
        return self.paths.at(self.sigma)

    def run(self, rate_changes: Floats | float = 0.0, vol_shock: float = 0.0) -> Floats:
        """The shares of the cohorts that are left, as `kernels.on_paths` gives them."""
        from risk.pricing.engines.mortgages import kernels

        sigma = max(self.sigma + self.per_bp * vol_shock, 0.0)
        noise, weights = self.paths.at(sigma) if vol_shock else self._unshocked
        rates = noise + (self.forward + rate_changes)[:, None]
        return kernels.on_paths(fitted_parameters(), self.cohorts, self.start, rates, weights)

    def payments(self, left: Floats, opening: Floats, closing: Floats) -> Floats:
        """Pool x month, from a run and the scheduled balances. `opening` includes the month's interest."""
        from risk.pricing.engines.mortgages import kernels

        return kernels.payments(left, self.mix, opening, closing)


@dataclass(frozen=True)
class PoolModel(PathModel):
    """A batch of pools, which all load on the same volatilities.

    `today` is the run with no shocks. `opening` and `closing` are the scheduled amounts as present values,
    pool x month, and `pay` has the days on which they fall, calendar x month.
    """

    simulation: Simulation
    today: Floats
    opening: Floats
    closing: Floats
    calendar: Ints
    pay: Ints

    def changes(self, shocks: ModelShocks, factors: DateFactors) -> Floats:
        """Run the cohorts once for each scenario, and pass over the pools' months without storing them."""
        from risk.pricing.engines.mortgages import kernels

        simulation, ahead = self.simulation, np.maximum(self.pay - shocks.day, 0)
        rate_changes = blend(shocks.discount[self.ahead.searchsorted(simulation.reads)])
        days, place = np.unique(ahead, return_inverse=True)
        by_day = factors(days, days, days)

        def summed(k: int) -> Floats:
            left = simulation.run(rate_changes[:, k], shocks.vol[0, k])
            left -= self.today
            weights = np.ascontiguousarray(by_day[place, k].transpose(0, 2, 1))
            scheduled = self.opening, self.closing, self.calendar
            return kernels.summed_payments(
                left, simulation.mix, *scheduled, weights, shocks.spread[:, k] / 1e4, ahead / 365
            )

        changes = np.zeros((len(self.opening), *by_day.shape[1:]))
        moved = np.flatnonzero(rate_changes.any(axis=0) | (shocks.vol[0] != 0)).tolist()
        each = run_tasks(summed, moved) if self.opening.size > _WORTH_THREADS else map(summed, moved)
        for k, change in zip(moved, each, strict=True):
            changes[:, k] = change
        return changes
