"""Measures what a market's history says about its drivers' moves over months, before any prior is applied."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from risk.core.arrays import Floats
from risk.core.errors import InputError
from risk.factors.covariance import Forecast, Unquoted
from risk.factors.covariance.factored import matrix_root
from risk.factors.covariance.model import LONGEST_LAG, running_sum
from risk.factors.dynamics.priors import YEAR
from risk.factors.forecast import THROUGH_THE_CYCLE
from risk.market.curve import Curve
from risk.market.market import Market
from risk.market.risk_factors import VOL, RiskFactor

JOIN = LONGEST_LAG
"""The number of business days for which paths follow the short-horizon forecast alone.

That day is called the join. After it, the long-run dynamics set in.
"""

MOST_NEEDED = 2 * YEAR
"""The history must be as long as the horizon, up to this many business days."""

_LEAST_COVERAGE = 0.94  # a calendar year holds fewer than 252 moves: about 244 in Japan
_LEAST_SUMS = 12  # the fewest non-overlapping periods behind the long-run covariance
_TREND_DAYS = YEAR // 2


@dataclass(frozen=True, eq=False)
class Innovations:
    """The covariance of one day's random shocks: `root.T @ root`, plus any `specific`**2 on the diagonal."""

    root: Floats
    specific: Floats | None

    @classmethod
    def daily(cls, root: Floats, specific: Floats | None, days: int) -> "Innovations":
        """From a root and standard deviations over `days`."""
        return cls(root / np.sqrt(days), None if specific is None else specific / np.sqrt(days))

    @property
    def variances(self) -> Floats:
        """By driver."""
        return (self.root**2).sum(axis=0) + (0 if self.specific is None else self.specific**2)

    def draw(self, random: np.random.Generator, count: int) -> Floats:
        """Normal draws, driver x path."""
        moves = self.root.T @ random.standard_normal((len(self.root), count))
        if self.specific is not None:
            moves += self.specific[:, None] * random.standard_normal(moves.shape)
        return moves


@dataclass(frozen=True, eq=False)
class PathEstimates:
    """The measurements behind a model of paths.

    Attributes
    ----------
    labels : list of str
        The drivers that are simulated: whole curves, and any that the wanted drivers depend on.
    layout : Unquoted
        How the wanted drivers follow from those.
    curves, columns : dict by curve name
        Today's curve, and where its tenors lie among `labels`.
    current, long_run : Innovations
        The daily covariance by the short-horizon forecast, and that from monthly moves in the whole history.
    years : float
        The length of that history.
    trends : array by driver
        The move over the last half year.
    levels : array by driver
        Today's level in the unit of its moves, if it moves in proportion to that level, or else 0.
    notes : list of str
        About the history. They name scheduled events only if the horizon ends by the join.
    """

    labels: list[str]
    layout: Unquoted
    curves: dict[str, Curve]
    columns: dict[str, slice]
    current: Innovations
    long_run: Innovations
    years: float
    trends: Floats
    levels: Floats
    notes: list[str]

    @classmethod
    def of(
        cls, market: Market, drivers: Sequence[str], horizon: int, stated: Mapping[str, float] | None = None
    ) -> "PathEstimates":
        """Measure these drivers up to the market's date, for paths of `horizon` business days."""
        join, snapshot = min(horizon, JOIN), market.snapshot()
        needed = {*drivers, *Forecast.of(market, drivers, join, stated=stated).layout.inputs}
        tenors = {name: snapshot.curve_drivers(name) for name in snapshot.curves}
        simulated_curves = [name for name, own in tenors.items() if needed.intersection(own)]
        whole = list(
            dict.fromkeys([*(label for name in simulated_curves for label in tenors[name]), *drivers])
        )
        forecast = Forecast.of(market, whole, join, stated=stated)
        past, layout = forecast.past, forecast.layout
        days = len(past.moves) * past.days_per_period
        if past.drivers and days < _LEAST_COVERAGE * min(horizon, MOST_NEEDED):
            raise InputError(
                f"The history up to {market.as_of} covers {days:,.0f} business days, and paths of "
                f"{horizon:,} days need {min(horizon, MOST_NEEDED):,}: as many as the horizon, up to two "
                f"years. Load a longer history, or choose a horizon of at most {days:,.0f} days."
            )
        labels = list(dict.fromkeys([*layout.inputs, *(name for name in stated or () if name in drivers)]))
        inputs = replace(forecast, drivers=labels, unquoted=replace(layout, drivers=labels, links={}))
        place = {label: column for column, label in enumerate(labels)}
        trends = np.zeros(len(labels))
        trends[: len(past.drivers)] = past.moves[-max(round(_TREND_DAYS / past.days_per_period), 1) :].sum(
            axis=0
        )
        levels = 100 * inputs.one_percent(labels)
        for label in labels:
            if RiskFactor.parse(label).kind is VOL and not levels[place[label]]:
                levels[place[label]] = max(snapshot.levels.get(label, 0), 0)
        # Drivers with stated volatilities count as inputs from here on.
        links = {label: legs for label, legs in layout.links.items() if label in drivers}
        return cls(
            labels,
            Unquoted(list(drivers), labels, (), links),
            {name: snapshot.curves[name] for name in simulated_curves},
            {name: slice(place[tenors[name][0]], place[tenors[name][-1]] + 1) for name in simulated_curves},
            Innovations.daily(*inputs.root, join),
            _long_run(replace(inputs, horizon=JOIN, model=THROUGH_THE_CYCLE)),
            days / YEAR,
            trends,
            levels,
            forecast.notes() if horizon <= JOIN else forecast.history_notes(),
        )


def _long_run(forecast: Forecast) -> Innovations:
    """The covariance of monthly moves, which markets' different closing hours do not blur."""
    past = forecast.past
    lag = max(min(round(forecast.periods), len(past.moves) // _LEAST_SUMS), 1)
    sums = running_sum(past.moves, lag)[lag - 1 :]
    weights = forecast.model.weights(len(sums))
    every = slice(None, None, -max(lag // 4, 1))  # sums that overlap by more add next to nothing
    weights = weights[every] / weights[every].sum() * forecast.periods / lag
    rows = np.sqrt(weights)[:, None] * sums[every]
    rows = forecast.with_defaults(rows, forecast.layout.fitted(rows, JOIN))
    if len(rows) < rows.shape[1]:
        return Innovations.daily(rows, np.sqrt(forecast.specific), JOIN)
    return Innovations.daily(matrix_root(rows.T @ rows + np.diag(forecast.specific)), None, JOIN)
