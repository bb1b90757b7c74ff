"""Draws paths of any drivers.

For the first 20 days, up to the "join", a path is a sum of random shocks with the covariance of the
short-horizon forecast, so the two agree there. After the join that covariance gives way to the long-run one,
and policy cycles and mean reversion set in. Every path has its own stochastic volatility. It also has its own
draw of the uncertain parameters: long-run volatility, the speed of the dynamics, and the mean.

All of that is linear in the shocks, so paths come in antithetic pairs at half the cost. The two non-linear
steps come last: the lower bound on yields, and the compounding of drivers that move in proportion to their
level.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.core.errors import InputError, listing
from risk.factors.dynamics.bounds import LowerBound, compress_near_bound, flatten_steep_curves, lower_bounds
from risk.factors.dynamics.drift import Drift, central_moves
from risk.factors.dynamics.evidence import JOIN, PathEstimates
from risk.factors.dynamics.priors import PRIORS, SERIES_HALFLIVES, YEAR, Priors, daily_rate
from risk.factors.dynamics.rates import RateDynamics
from risk.market.market import Market
from risk.market.risk_factors import RiskFactor

_LONGEST_STEP = 22  # business days; a longer one is taken in parts
_CHUNK_PATHS, _CHUNK_CELLS = 2048, 2**22
_LEAST_SHARE = 0.01  # the share of today's covariance below which it is no longer drawn
_BOUND_ZONE = 50.0  # bp above the lower bound, within which yields slow down


class Chunk(NamedTuple):
    """A batch of `paths` paths. The `seed` and the batch's `number` determine its random draws."""

    seed: int
    number: int
    paths: int


@dataclass(frozen=True, eq=False)
class DriverDynamics:
    """A model of the cumulative moves of `drivers` after each of `days` business days.

    It holds no market, so it is cheap to send to a worker. `centre` is the central path, step x simulated
    driver, and `bounds` each curve's lower bound in percent. A curve's volatility depends on its height above
    `usual_bounds`, the default bounds, so that a user's own bound does not change it.
    """

    evidence: PathEstimates
    days: Ints
    centre: Floats
    bounds: dict[str, float]
    usual_bounds: dict[str, float]
    priors: Priors = PRIORS

    @classmethod
    def of(
        cls,
        market: Market,
        drivers: Sequence[str],
        days: Sequence[int] | Ints,
        *,
        drift: Drift = "none",
        lower_bound: LowerBound = None,
        stated: Mapping[str, float] | None = None,
    ) -> "DriverDynamics":
        """The model on a market's date, for drivers by their own labels. `stated` is as in `Forecast`."""
        offsets = np.asarray(days, dtype=int)
        if not len(offsets) or (np.diff(offsets, prepend=0) <= 0).any():
            raise InputError(f"The steps are at days {listing(offsets, 6)}. Give rising days from 1 on.")
        evidence = PathEstimates.of(market, drivers, int(offsets[-1]), stated)
        centre = central_moves(market, evidence, offsets, drift)
        lowest = {
            name: float((curve.quotes + np.minimum(centre[:, evidence.columns[name]], 0) / 100).min())
            for name, curve in evidence.curves.items()
        }
        usual = lower_bounds(market, {name: curve.quotes.min() for name, curve in evidence.curves.items()})
        return cls(evidence, offsets, centre, lower_bounds(market, lowest, lower_bound), usual)

    @property
    def drivers(self) -> Sequence[str]:
        """The labels of the last axis of `draw`."""
        return self.evidence.layout.drivers

    def chunks(self, paths: int, seed: int) -> list[Chunk]:
        """Split the paths into tasks. The split does not depend on the executor, so nor do the figures."""
        cells = len(self.days) * max(len(self.evidence.labels), len(self.drivers), 1)
        size = 2 * max(min(_CHUNK_PATHS, _CHUNK_CELLS // cells) // 2, 1)
        starts = enumerate(range(0, paths, size))
        return [Chunk(seed, number, min(size, paths - start)) for number, start in starts]

    def draw(self, chunk: Chunk) -> Floats:
        """Equally likely moves from today, path x step x driver: percent for shares and FX, otherwise bp."""
        pairs = (chunk.paths + 1) // 2
        moves = np.empty((len(self.days), len(self.evidence.labels), 2 * pairs))
        for step, state in enumerate(self._walk(np.random.default_rng([chunk.seed, chunk.number]), pairs)):
            self._write_moves(state, self.centre[step], moves[step])
        for name, curve in self.evidence.curves.items():
            flatten_steep_curves(curve, moves[:, self.evidence.columns[name]])
        return self.evidence.layout.to_drivers(moves[:, :, : chunk.paths].transpose(2, 0, 1))

    def notes(self) -> list[str]:
        """What a reader should know about the history and the assumptions."""
        notes = list(self.evidence.notes)
        if self.evidence.curves and self.days[-1] > JOIN:
            notes.append(
                f"Beyond {JOIN} days, curves follow {self.evidence.years:.1f} years of their own history, "
                "blended with cycles and volatilities measured on four long histories."
            )
        if bounded := [f"{name} {bound:.2f}%" for name, bound in self.bounds.items() if np.isfinite(bound)]:
            notes.append(f"Yields stay above a lower bound: {listing(bounded, 8)}.")
        return notes

    @cached_property
    def _rates(self) -> RateDynamics:
        return RateDynamics.of(self.evidence, self.usual_bounds, self.priors)

    @cached_property
    def _grid(self) -> Ints:
        """The days through which paths are stepped: today, the join, `days`, and more in any long gap."""
        marks = np.union1d([0, min(JOIN, self.days[-1])], self.days)
        parts = [np.linspace(a, b, -((a - b) // _LONGEST_STEP) + 1) for a, b in pairwise(marks)]
        return np.unique(np.concatenate(parts).round().astype(int))

    @cached_property
    def _half_steps(self) -> dict[int, Floats]:
        """By the length of a step, the expected change over half of it per unit of the rates' state."""
        from scipy.linalg import expm

        generator, lengths = self._rates.generator, np.unique(np.diff(self._grid)).tolist()
        return {days: expm(generator * days / 2) - np.eye(len(generator)) for days in lengths}

    @cached_property
    def _series_kinds(self) -> "_Series":
        return _Series.of(self.evidence, self._rates.gains.shape[1])

    def _walk(self, random: np.random.Generator, count: int) -> Iterator["_State"]:
        """The linear state of `count` paths at each of `days`."""
        evidence, rates, priors, kinds = self.evidence, self._rates, self.priors, self._series_kinds
        tenors, wanted = rates.gains.shape[1], set(self.days.tolist())
        # Each path's own parameters, which it keeps throughout.
        uncertainty = priors.size_uncertainty / np.sqrt(max(priors.credibility(evidence.years), 0.25))
        size = _lognormal(uncertainty, random.standard_normal(count))
        speed = random.uniform(1 - priors.speed_uncertainty, 1 + priors.speed_uncertainty, count)
        sample_days = (evidence.years + priors.mean_years) * YEAR
        mean = rates.long_run.draw(random, count) / np.sqrt(sample_days)
        # Its state: log volatility, the rates and their cycles, and the other drivers.
        log_volatility = random.standard_normal(count)
        curves = np.zeros((len(rates.generator), count))
        curves[tenors:] = rates.under_way[:, None] * random.standard_normal((len(rates.gains), count))
        series = np.zeros((len(evidence.labels) - tenors, count))
        # `variance_days` counts days' worth of current and long-run variance since the join, for compounding.
        at_join, variance_days = series, np.zeros((2, count))
        variances = np.array([evidence.current.variances, rates.long_run.variances])[:, tenors + kinds.prices]
        for start, end in pairwise(self._grid.tolist()):
            days, is_after_join = end - start, start >= JOIN
            if start:
                persistence = np.exp(-daily_rate(priors.clustering_halflife) * days)
                change = np.sqrt(1 - persistence**2) * random.standard_normal(count)
                log_volatility = persistence * log_volatility + change
            scale = _lognormal(priors.clustering, log_volatility) * np.sqrt(days)
            # The weight of today's covariance in mid-step. The long-run covariance has the rest.
            since_join = start + days / 2 - JOIN if is_after_join else 0
            share = np.exp(-daily_rate(priors.forecast_halflife) * since_join)
            share = share if share > _LEAST_SHARE else 0
            scales = np.sqrt(share) * scale, np.sqrt(1 - share) * scale * size
            if is_after_join:
                shocks = rates.long_run.draw(random, count)
                shocks *= scales[1]
                shocks += days * mean
                if share:
                    shocks += scales[0] * evidence.current.draw(random, count)
                pace = speed * onset(start, end)
                # The shock arrives in mid-step, between the two halves of the drift.
                curves += pace * (self._half_steps[days] @ curves)
                decay = np.exp(-kinds.reversion * days / 2)[:, None]
                series = decay * (decay * series + shocks[tenors:])
                variance_days = variance_days + np.square(scales)
                # The uncertain mean adds a variance that grows with the square of time.
                variance_days[1] += ((end - JOIN) ** 2 - (start - JOIN) ** 2) / sample_days
            else:
                shocks = scale * evidence.current.draw(random, count)
                at_join = series = series + shocks[tenors:]
            curves[:tenors] += shocks[:tenors]
            curves[tenors:] += rates.gains @ shocks[:tenors]
            if is_after_join:
                curves += pace * (self._half_steps[days] @ curves)
            if end in wanted:
                yield _State(curves[:tenors], series, at_join[kinds.prices], variances.T @ variance_days)

    def _write_moves(self, state: "_State", centre: Floats, moves: Floats) -> None:
        """Fill `moves`, driver x path, from the state and its negative, and apply the non-linear steps."""
        tenors, kinds = len(state.rates), self._series_kinds
        moves[:tenors, 0::2], moves[tenors:, 0::2] = state.rates, state.series
        np.negative(moves[:, 0::2], out=moves[:, 1::2])
        for name, curve in self.evidence.curves.items():
            own = self.evidence.columns[name]
            if np.isfinite(self.bounds[name]):
                room = 100 * (curve.quotes - self.bounds[name]) + centre[own]
                compress_near_bound(moves[own], room[:, None], _BOUND_ZONE)
            moves[own] += centre[own, None]
        series = moves[tenors:]
        if len(kinds.proportional):
            levels = self.evidence.levels[tenors:][kinds.proportional, None]
            series[kinds.proportional] = levels * np.expm1(series[kinds.proportional] / levels)
        if len(kinds.prices):
            # Up to the join a return is symmetric, as in the forecast. Later ones compound, with no drift.
            first = np.repeat(state.prices_at_join, 2, axis=1)
            first[:, 1::2] *= -1
            later = (series[kinds.prices] - first) / 100 - np.repeat(state.price_variances, 2, axis=1) / 2e4
            compress_near_bound(first, np.array(100.0), np.inf)
            growth = 1 + centre[tenors:][kinds.prices, None] / 100
            series[kinds.prices] = growth * (100 + first) * np.exp(later) - 100


class _State(NamedTuple):
    """Driver x path sums of shocks. Prices also have their sum up to the join, and their variance since."""

    rates: Floats
    series: Floats
    prices_at_join: Floats
    price_variances: Floats


class _Series(NamedTuple):
    """For the drivers that are not rates: each one's daily rate of reversion, and which of them compound.

    `prices` are the places of shares and FX rates, and `proportional` those of the spreads and volatilities
    that move in proportion to their level.
    """

    reversion: Floats
    prices: Ints
    proportional: Ints

    @classmethod
    def of(cls, evidence: PathEstimates, first: int) -> "_Series":
        kinds = [RiskFactor.parse(label).kind for label in evidence.labels[first:]]
        reversion = np.array([daily_rate(SERIES_HALFLIVES.get(kind.name, np.inf)) for kind in kinds])
        prices = np.array([kind.relative for kind in kinds], dtype=bool)
        return cls(reversion, np.flatnonzero(prices), np.flatnonzero(~prices & (evidence.levels[first:] > 0)))


def _lognormal(deviation: float, draws: Floats) -> Floats:
    """Lognormal multipliers of volatility whose mean square is 1, so that the mean variance is unchanged."""
    return np.exp(deviation * draws - deviation**2)


def onset(start: float, end: float) -> float:
    """The mean strength of cycles and reversion between two days after the join.

    The strength rises in a straight line from 0 at the join to 1 twenty days later. Without that ramp, a bill
    that has been still for months would gain more risk on day 21 than in the twenty days before.
    """
    since = np.array([start, end]) - JOIN
    rising = np.minimum(since, JOIN)
    return float(np.diff(rising**2 / (2 * JOIN) + since - rising)[0] / (end - start))
